"""Feature-mapped networks are read out exactly, as enumeration confirms."""

import tracemalloc
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest
import shap
import torch
import xgboost
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import ensemble, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)

from tnshap_edu import Game, exact, tabular
from tnshap_edu.tabular import leaves, mapped, trees

RNG = np.random.default_rng(0)
ROWS = RNG.integers(0, 6, (300, 5)) / 10  # tenths, which single precision rounds
TARGET = np.sin(9 * ROWS[:, 0]) + 9 * ROWS[:, 1] * ROWS[:, 2] * ROWS[:, 3] - ROWS[:, 4]
CLASSES = np.digitize(TARGET, [-0.2, 0.5])
GAPS = np.where(RNG.random(ROWS.shape) < 0.15, np.nan, ROWS)
# Trees cut at a value of the data, or half way between two, so these rows tie with many cuts.
TIES = np.vstack([ROWS[:2], ROWS[2:5] + 0.05, np.float32(ROWS[5:8]) + np.float32(0.05)])
FEW = {"n_estimators": 4, "random_state": 0}
XGB = {"n_jobs": 1, **FEW}
LGB = {"verbose": -1, **XGB}


def assert_exact(found, model, rows, baseline, order=3, output=None, tolerance=1e-9):
    assert len(found) == len(rows)
    for i, e in enumerate(found):
        truth = exact(tabular.game(model, rows[i : i + 1], baseline, output=output), order)
        assert dict(e.scores) == pytest.approx(dict(truth.scores), abs=tolerance)
        ends = [truth.base_value, truth.prediction]
        assert [e.base_value, e.prediction] == pytest.approx(ends, abs=tolerance)
        assert (e.names, e.output, dict(e.errors)) == (truth.names, truth.output, {})


@pytest.mark.parametrize("kind", [float, complex])
def test_a_batch_of_sums_of_products_agrees_with_enumeration(kind):
    rng = np.random.default_rng(0)
    absent, present = rng.normal(size=(2, 3, 4, 5)).astype(kind)
    if kind is complex:
        present = np.exp(1j * present)
    absent[0, 0, 1] = present[0, 0, 1] = 0  # a term that is always zero
    absent[1, 1, 2] = -present[1, 1, 2]  # and a factor that is zero at the middle point
    weights = rng.normal(size=4)
    scores = np.hstack(mapped.product_scores(weights, absent, present, order=4))
    names = tuple("abcde")
    shared = {"base_value": 0.0, "method": "", "queries": 0}
    for row, e in enumerate(mapped.one_per_row(scores, names, predictions=[0] * 3, **shared)):

        def value(s, row=row):
            return (np.where(s[:, None], present[row], absent[row]).prod(axis=2) @ weights).real

        assert dict(e.scores) == pytest.approx(dict(exact(Game(value, 5), 4).scores), abs=1e-12)


def powers(x, d=3):
    return x[:, None] ** np.arange(d)


def random_cores(sizes):
    bonds = [1, *[3] * (len(sizes) - 1), 1]
    return [RNG.normal(size=shape) for shape in zip(bonds, sizes, bonds[1:], strict=False)]


@pytest.mark.parametrize("baseline", [0, ROWS[9], ROWS[9:12]])
def test_a_train_of_your_own_is_exact_at_every_order(baseline):
    sizes = [1, 2, 3, 4, 2]
    cores = random_cores(sizes)

    def model(rows):
        lifts = [powers(rows[:, i], d) for i, d in enumerate(sizes)]
        return np.einsum("apb,bqc,crd,dse,etf,mp,mq,mr,ms,mt->m", *cores, *lifts, optimize=True)

    train = tabular.MappedTrain(cores, [partial(powers, d=d) for d in sizes])
    found = train.explain(ROWS[:2], baseline, order=5)
    assert_exact(found, model, ROWS[:2], baseline, order=5)
    assert found[0].queries == 0


def test_a_train_takes_torch_parameters_and_lifts():
    cores = [torch.nn.Parameter(torch.tensor(core).float()) for core in random_cores([2] * 5)]
    learned = torch.nn.Sequential(torch.nn.Unflatten(0, (-1, 1)), torch.nn.Linear(1, 2))
    waves = [
        lambda x: torch.stack([x.cos(), x.sin()], dim=1),
        lambda x: np.stack([np.cos(x), np.sin(x)], axis=1),
    ]
    values = []
    for lift in [*waves, learned]:
        train = tabular.MappedTrain(cores, lift)
        found = train.explain(torch.tensor(ROWS[:2]), ROWS[9:11])
        assert_exact(found, train, ROWS[:2], ROWS[9:11], order=2, tolerance=1e-4)
        values.append(found[0].values)
    assert_allclose(values[0], values[1], atol=1e-4)


@pytest.mark.parametrize(
    ("cores", "lift", "message"),
    [
        ([np.ones((1, 3))] * 2, powers, r"core 0 needs shape \(left, d, right\)"),
        ([np.ones((1, 3, 2))] * 2, powers, "core 1 has a left bond of 1"),
        ([np.ones((1, 2, 1))] * 2, powers, "lift of feature 0 has shape"),
        ([np.ones((1, 3, 1))] * 2, [powers], "one per core"),
        ([np.ones((1, 3, 1))] * 3, powers, "2 features for 3 cores"),
        ([np.ones((1, 3, 1))] * 2, lambda x: powers(x) * np.nan, "finite"),
    ],
)
def test_a_faulty_train_is_refused_with_the_cause(cores, lift, message):
    with pytest.raises(ValueError, match=message):
        tabular.MappedTrain(cores, lift).explain([[1, 2]], 0)


def margin(model):
    return partial(model.predict, output_margin=True)


def score(model):
    return model.decision_function


def itself(model):
    return model


@pytest.mark.parametrize(
    ("estimator", "target", "method", "output"),
    [
        (tree.DecisionTreeRegressor(random_state=0), TARGET, itself, None),
        (tree.DecisionTreeClassifier(max_depth=5), CLASSES, itself, 2),
        (ensemble.RandomForestClassifier(**FEW), CLASSES, itself, 1),
        (ensemble.RandomForestClassifier(**FEW), ROWS > 0.2, itself, 3),
        (ensemble.ExtraTreesRegressor(**FEW), np.c_[TARGET, CLASSES], itself, 1),
        (ensemble.HistGradientBoostingRegressor(max_iter=4), TARGET, itself, None),
        (ensemble.HistGradientBoostingClassifier(max_iter=4), CLASSES > 0, score, 0),
        (xgboost.XGBRegressor(**XGB), TARGET, itself, None),
        (xgboost.XGBRegressor(**XGB), TARGET, xgboost.XGBRegressor.get_booster, None),
        (xgboost.XGBClassifier(**XGB), CLASSES, margin, 2),
        (lightgbm.LGBMRegressor(**LGB), TARGET, itself, None),
        (lightgbm.LGBMClassifier(**LGB), CLASSES, score, 1),
        (make_pipeline(StandardScaler(), xgboost.XGBRegressor(**XGB)), TARGET, itself, None),
    ],
)
def test_trees_are_exact_with_missing_values_and_ties(estimator, target, method, output):
    model = method(estimator.fit(GAPS, target))
    rows, background = np.vstack([TIES[::3], GAPS[10:12]]), np.vstack([TIES[1::3], GAPS[20:24]])
    assert np.isnan(rows).any() and np.isnan(background).any()
    found = tabular.as_network(model, output=output).explain(rows, background, order=3)
    single = isinstance(
        estimator[-1] if hasattr(estimator, "steps") else estimator, xgboost.XGBModel
    )
    assert_exact(found, model, rows, background, output=output, tolerance=2e-6 if single else 1e-9)


@pytest.mark.parametrize(
    ("estimator", "target", "method", "output"),
    [
        (make_pipeline(StandardScaler(), svm.SVR(C=5)), TARGET, itself, None),
        (make_pipeline(MinMaxScaler(), svm.SVC()), np.where(TARGET > 0, "y", "n"), score, "n"),
        (KernelRidge(kernel="rbf"), np.c_[TARGET, CLASSES], itself, 1),
        (svm.NuSVR(gamma=1e5), TARGET, itself, None),  # its factors underflow to zero
        (ensemble.GradientBoostingClassifier(**FEW), CLASSES, score, 2),
    ],
)
def test_labelled_rows_and_a_weighted_background(estimator, target, method, output):
    frame = pd.DataFrame(ROWS, columns=list("abcde"))
    model, rows = method(estimator.fit(frame, target)), frame.iloc[:2, ::-1]
    background = shap.kmeans(frame, 3)
    network = tabular.as_network(model, output=output)
    found = network.explain(rows, background, order=3)
    assert_exact(found, model, rows, background, output=output)
    assert_allclose(network(rows), [e.prediction for e in found], atol=1e-9)
    assert found[1].inputs == tuple(ROWS[1])


def test_early_stopping_is_respected():
    model = xgboost.XGBRegressor(n_estimators=50, n_jobs=1, early_stopping_rounds=3)
    model.fit(ROWS, TARGET, eval_set=[(ROWS, TARGET / 2)], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    found = tabular.as_network(model).explain(ROWS[:1], 0, order=3)
    assert_exact(found, model, ROWS[:1], 0, tolerance=2e-6)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (xgboost.XGBClassifier(**XGB), "output_margin=True"),
        (ensemble.GradientBoostingClassifier(**FEW), "decision_function"),
        (xgboost.XGBRegressor(objective="count:poisson", **XGB), "raw score"),
        (ensemble.HistGradientBoostingRegressor(max_iter=2, loss="poisson"), "does not give it"),
        (lightgbm.LGBMClassifier(**LGB), "raw_score=True"),
        (xgboost.XGBRegressor(booster="gblinear", **XGB), "treelite cannot read"),
        (make_pipeline(PCA(), svm.SVR()), "behind a PCA"),
        (svm.SVR(kernel="poly"), "neither trees nor"),
        (ensemble.AdaBoostRegressor(**FEW), "treelite cannot read"),
        (make_pipeline(make_column_transformer((KNNImputer(), [0, 1])), svm.SVR()), "behind a Col"),
        (make_pipeline(FunctionTransformer(np.fliplr), svm.SVR()), "behind a Function"),
    ],
)
def test_what_is_no_network_is_refused_with_what_is(estimator, message):
    with pytest.raises(ValueError, match=f"{message}.*as_network holds"):
        tabular.as_network(estimator.fit(np.round(10 * ROWS), CLASSES), output=0)


def test_scikit_learns_early_stopping_is_respected():
    model = ensemble.GradientBoostingRegressor(n_estimators=500, n_iter_no_change=2, tol=0.05)
    model.set_params(random_state=0).fit(ROWS, TARGET)
    forest = ensemble.RandomForestRegressor(**FEW).fit(ROWS, TARGET).set_params(n_estimators=900)
    assert model.n_estimators_ < 100
    for stopped in (model, forest):
        assert_exact(tabular.as_network(stopped).explain(ROWS[:1], 0, 3), stopped, ROWS[:1], 0)
    assert model.n_estimators == 500


@pytest.mark.parametrize("slots", [0, 8])
def test_the_table_and_the_patterns_that_occur_agree_with_enumeration(slots, monkeypatch):
    monkeypatch.setattr(leaves, "MAX_TABLE_SLOTS", slots)
    monkeypatch.setattr(leaves, "CHUNK", 64)
    monkeypatch.setattr(trees, "PATTERNS", 3000)
    model = ensemble.ExtraTreesRegressor(2, random_state=0).fit(ROWS, TARGET)
    rows = ROWS[[0, 1, 0, 2]]
    found = tabular.as_network(model).explain(rows, ROWS[[2, 5, 6, 5]], order=5)
    assert_exact(found, model, rows, ROWS[[2, 5, 6, 5]], order=5)


def test_a_path_may_test_more_features_than_an_integer_has_bits():
    rows = np.vstack([1 - np.eye(70), np.ones((3, 70))])
    all_of_them = tree.DecisionTreeRegressor().fit(rows, rows.prod(axis=1))
    (e,) = tabular.as_network(all_of_them).explain(np.ones(70), 0)
    assert_allclose([e.values, e.of_order(2)[:70]], [[1 / 70] * 70, [1 / 69] * 70])


def test_a_tree_with_no_split_scores_zero():
    (e,) = tabular.as_network(tree.DecisionTreeRegressor().fit(ROWS, [3] * 300)).explain(ROWS[0], 0)
    assert (e.prediction, e.base_value, any(e.scores.values())) == (3, 3, False)


def test_a_deep_forest_is_read_in_bounded_memory():
    rows = np.random.default_rng(0).normal(size=(3000, 20))
    model = ensemble.ExtraTreesRegressor(2, random_state=0).fit(rows, np.sin(rows).prod(axis=1))
    network = tabular.as_network(model)
    tracemalloc.start()
    found = network.explain(rows[:2], rows, order=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 3000 * 2  # less than two bytes for each leaf and background row
    assert found[0].values.sum() == pytest.approx(found[0].prediction - found[0].base_value)


def shops():
    """Text and numbered categories, with missing values and an order that is not sorted."""
    table = pd.DataFrame({"size": GAPS[:, 0], "age": ROWS[:, 3]})
    towns = np.array(["Zug", "Genève", "Bern", "Biel", "Chur", None])[(10 * ROWS[:, 1]).astype(int)]
    table.insert(1, "town", pd.Categorical(towns, ["Zug", "Genève", "Bern", "Chur", "Biel"]))
    return table.assign(shop=pd.Categorical((100 * ROWS[:, 2]).astype(int) + 5))


def encoded(encoder, model, **options):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), FunctionTransformer(np.log1p))
    columns = (encoder, ["town", "shop"]), (numbers, ["size"])
    return make_pipeline(
        make_column_transformer(*columns, remainder="passthrough", **options), model
    )


@pytest.mark.parametrize(
    "estimator",
    [
        lightgbm.LGBMRegressor(min_data_per_group=5, **LGB),
        xgboost.XGBRegressor(enable_categorical=True, **XGB),
        ensemble.HistGradientBoostingRegressor(max_iter=4),
        encoded(OneHotEncoder(), ensemble.RandomForestRegressor(**FEW)),
        encoded(OneHotEncoder(), xgboost.XGBRegressor(**XGB), sparse_threshold=1),
        encoded(OneHotEncoder(drop="first"), svm.SVR()),
        encoded(OrdinalEncoder(), lightgbm.LGBMRegressor(**LGB)).set_output(transform="pandas"),
        encoded(TargetEncoder(), make_pipeline(SelectKBest(f_regression, k=3), svm.SVR())),
        GridSearchCV(encoded(OneHotEncoder(), tree.DecisionTreeRegressor()), {}, cv=2),
    ],
)
def test_categories_and_steps_that_treat_each_column_alone(estimator):
    table = shops()
    model = estimator.fit(table, TARGET + np.sin(40 * ROWS[:, 1]) + np.cos(30 * ROWS[:, 2]))
    gaps = table[table.isna().any(axis=1)]
    rows, background = pd.concat([table[:2], gaps[:2]]), pd.concat([table[4:8], gaps[2:6]])
    rows["town"] = rows["town"].cat.reorder_categories(["Bern", "Biel", "Chur", "Genève", "Zug"])
    found = tabular.explain_rows(model, rows.iloc[:, ::-1], background, order=3)
    assert "exact network" in found[0].method
    assert_exact(found, model, rows, background, tolerance=2e-6)


@pytest.mark.parametrize("level", [0, 1e5])
@pytest.mark.parametrize(("hold", "missing"), [(sparse.csr_array, np.nan), (np.array, 0)])
def test_zeros_that_xgboost_takes_for_missing(hold, missing, level):
    rows = hold(ROWS)
    model = xgboost.XGBRegressor(missing=missing, **XGB).fit(
        rows, level + 9 * (ROWS[:, 0] == 0) + TARGET
    )
    found = tabular.explain_rows(model, rows[:4], rows[9:15], 3)
    assert "exact network" in found[0].method
    truth = [tabular.explain(model, rows[i : i + 1], rows[9:15]).values for i in range(4)]
    assert_allclose([e.values for e in found], truth, atol=1e-5 + level * 1e-6)


def test_a_reading_that_is_wrong_only_between_the_rows_and_at_a_high_level_is_not_used():
    class Amended(tree.DecisionTreeRegressor):
        def predict(self, rows):
            return super().predict(rows) + 0.01 * (rows[:, 0] > rows[:, 1] + 0.5)

    model = Amended(max_depth=3).fit(ROWS, 1e9 + TARGET)
    found = tabular.explain_rows(model, np.ones((1, 5)), 0, 3)
    assert found[0].method == "enumeration"
    assert_exact(found, model, np.ones((1, 5)), 0, tolerance=1e-6)


def test_the_read_out_itself_is_held_to_the_model(monkeypatch):
    monkeypatch.setattr(trees, "add_scores", lambda *_: None)
    model = tree.DecisionTreeRegressor(max_depth=3).fit(ROWS, TARGET)
    assert tabular.explain_rows(model, ROWS[:3], 0)[0].method == "enumeration"


def test_a_read_out_that_is_interrupted_resumes_with_no_query(monkeypatch):
    model = tree.DecisionTreeRegressor(max_depth=3).fit(ROWS, TARGET)

    def interrupt(*arguments):
        leaves.add_scores(*arguments)  # which must not be counted twice
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as caught:
        patch.setattr(trees, "add_scores", interrupt)
        tabular.as_network(model).explain(ROWS[:2], ROWS[5:8], 3)
    with monkeypatch.context() as patch:
        patch.setattr(model, "tree_", None)  # any query would now fail
        found = caught.value.resume()
    assert_exact(found, model, ROWS[:2], ROWS[5:8])


def test_the_network_is_checked_against_the_model():
    model = tree.DecisionTreeRegressor(max_depth=3).fit(ROWS, TARGET)
    network = tabular.as_network(model)
    model.fit(ROWS, -TARGET)
    with pytest.raises(ValueError, match="differs from the model"):
        network.explain(ROWS[:2], 0)


def test_explain_rows_reads_a_network_when_the_model_is_one():
    model = ensemble.RandomForestRegressor(**FEW).fit(ROWS, TARGET)
    found = tabular.explain_rows(model, ROWS[:3], ROWS[9:12], 3)
    assert "exact network" in found[0].method
    assert_exact(found, model, ROWS[:3], ROWS[9:12])
    train = tabular.MappedTrain(random_cores([3] * 5), powers)
    assert "train" in tabular.explain_rows(train, ROWS[:3], 0, budget=0)[0].method


def test_explain_rows_enumerates_what_no_network_holds():
    classifier = xgboost.XGBClassifier(**XGB).fit(ROWS, CLASSES)
    found = tabular.explain_rows(classifier, ROWS[:3], 0, 3, output=1)
    assert_exact(found, classifier, ROWS[:3], 0, output=1, tolerance=1e-6)


def test_a_linear_booster_on_a_frame_is_enumerated():
    frame = pd.DataFrame(ROWS, columns=list("abcde"))
    model = xgboost.XGBRegressor(booster="gblinear", **XGB).fit(frame, TARGET)
    (e,) = tabular.explain_rows(model, frame[:1], 0)
    alone = model.predict(pd.DataFrame(np.diag(ROWS[0]), columns=frame.columns))
    assert_allclose(e.values, alone - e.base_value, atol=1e-6)


@pytest.mark.parametrize(("budget", "method"), [(20 * 32 + 17, "enumeration"), (400, "cohort")])
def test_explain_rows_keeps_to_its_budget_and_counts_its_queries(budget, method):
    seen = []

    def model(rows):
        seen.append(len(rows))
        return np.sin(rows.sum(axis=1))

    found = tabular.explain_rows(model, ROWS[:20], 0.25, budget=budget)
    assert method in found[0].method
    assert found[0].queries == sum(seen) <= budget
