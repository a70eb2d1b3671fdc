"""Probes, the prompt game, packing and the generated statements. No language model is needed."""

import subprocess
import sys
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

from tnshap_edu import Game, exact, explain, probes
from tnshap_edu.probes import bilinear, statements
from tnshap_edu.probes.packing import packs


def planted(seed, width=32, count=1500):
    rng = np.random.default_rng(seed)
    h = rng.normal(size=(2, count, width))
    labels = (h @ np.linalg.qr(rng.normal(size=(width, 2)))[0]).prod(axis=-1) > 0
    return h[0], labels[0], h[1], labels[1]


@pytest.mark.parametrize("seed", range(5))
def test_only_the_bilinear_probe_reads_a_product(seed):
    h, labels, unseen, truth = planted(seed)
    assert np.mean(probes.fit_bilinear(h, labels, seed=seed).predict(unseen) == truth) > 0.92
    assert abs(np.mean(probes.fit_linear(h, labels).predict(unseen) == truth) - 0.5) < 0.06


@pytest.mark.parametrize("scale", [1e-200, 1e-6, 1e6, 1e200, np.logspace(-5, 5, 32)])
def test_units_and_offsets_do_not_matter(scale):
    h, labels, unseen, truth = planted(0)
    probe = probes.fit_bilinear(scale * (h + 50), labels)
    assert np.mean(probe.predict(scale * (unseen + 50)) == truth) > 0.92
    np.testing.assert_allclose(np.linalg.norm(probe.steer(scale * unseen, 2), axis=1), 2)


@pytest.mark.parametrize(
    "concept",
    [
        lambda h: h[:, 0] + h[:, 1] > 0.5,
        lambda h: (h[:, 0] + 1) * (h[:, 1] - 0.5) > 0,
        lambda h: h[:, 0] * h[:, 1] + 0.7 * h[:, 2] * h[:, 3] > 0,
        lambda h: h[:, 0] ** 2 + h[:, 1] ** 2 > 1.4,
    ],
    ids=["linear", "off centre", "two products", "ring"],
)
def test_reweighting_keeps_the_terms_that_are_needed(concept):
    h, _, unseen, _ = planted(1, width=16)
    assert np.mean(probes.fit_bilinear(h, concept(h)).predict(unseen) == concept(unseen)) > 0.92


def test_linear_probe_is_logistic_regression():
    h = planted(2, width=5, count=200)[0]
    h = (h - h.mean(axis=0)) / h.std(axis=0)
    labels = h[:, 0] + np.random.default_rng(0).normal(size=200) > 0.3
    theirs = LogisticRegression(C=0.5, tol=1e-8).fit(h, labels).decision_function(h)
    np.testing.assert_allclose(probes.fit_linear(h, labels, penalty=2).score(h), theirs, atol=0.01)


def test_gradients_match_finite_differences():
    h, labels, unseen, _ = planted(3, width=4, count=60)
    probe = probes.fit_bilinear(h, labels)
    slope = approx_fprime(unseen[0], probe.score)
    np.testing.assert_allclose(probe.gradient(unseen[0]), slope, atol=1e-5)
    theta, rest = np.linspace(-1, 1, 21), (h, 2.0 * labels - 1, np.arange(1.0, 6))
    slope = approx_fprime(theta, lambda theta: bilinear._loss(theta, *rest)[0])
    np.testing.assert_allclose(bilinear._loss(theta, *rest)[1], slope, atol=1e-4)


def test_quadratic_term_is_the_pair_interaction():
    h, labels, unseen, _ = planted(4, width=6, count=100)
    probe, pieces = probes.fit_bilinear(h, labels), unseen[:5]
    truth = exact(Game(lambda present: probe.score(present @ pieces), 5), order=3)
    feeds = pieces @ probe.u @ probe.v.T @ pieces.T
    np.testing.assert_allclose(truth.of_order(2), (feeds + feeds.T)[np.triu_indices(5, 1)])
    np.testing.assert_allclose(truth.of_order(3), 0, atol=1e-10)


@pytest.mark.parametrize("classes", [(0, 1), (-1, 1), ("false", "true")])
def test_predictions_come_in_the_callers_labels(classes):
    h, labels, _, _ = planted(5, width=4, count=200)
    named = np.array(classes)[labels.astype(int)]
    probe = probes.fit_bilinear(pd.DataFrame(h), pd.Series(named))
    assert np.mean(probe.predict(h.tolist()) == named) > 0.92


def test_fit_is_repeatable_and_changes_nothing():
    h, labels, _, _ = planted(6, width=4, count=100)
    h[:, 3] = 0.1  # constant, up to the rounding of its mean
    kept = h.copy()
    first, second = (probes.fit_bilinear(h, labels, seed=3) for _ in range(2))
    np.testing.assert_array_equal(h, kept)
    np.testing.assert_array_equal(first.score(h), second.score(h + [0, 0, 0, 9]))


def test_the_fit_runs_on_one_thread(monkeypatch):
    seen, loss = set(), bilinear._loss

    def spy(*arguments):
        seen.update(pool["num_threads"] for pool in blas.info())
        return loss(*arguments)

    blas = ThreadpoolController().select(user_api="blas")
    monkeypatch.setattr(bilinear, "_loss", spy)
    with blas.limit(limits=2):
        probes.fit_linear(np.eye(2), [0, 1])
    assert seen == {1}


def test_constant_activations_give_the_majority_and_no_push():
    probe = probes.fit_bilinear(np.ones((4, 3)), [1, 1, 1, 0])
    assert probe.predict(np.ones(3)) == 1
    assert not probe.steer(np.ones(3), 1).any()


@pytest.mark.parametrize(
    ("h", "labels", "options", "message"),
    [
        (np.eye(3), [0, 1], {}, "3 activations"),
        (np.eye(3), [0, 1, 2], {}, "two classes"),
        (np.eye(3), [1, 1, 1], {}, "two classes"),
        (np.eye(3), [1, 1, np.nan], {}, "missing"),
        (np.eye(3), ["a", "b", None], {}, "missing"),
        (np.ones((2, 3, 4)), [0, 1], {}, "batch, width"),
        ([[1], [np.inf]], [0, 1], {}, "finite"),
        (np.eye(2), [0, 1], {"rank": -1}, "rank"),
        (np.eye(2), [0, 1], {"penalty": 0}, "penalty"),
    ],
)
def test_bad_training_data_is_named(h, labels, options, message):
    with pytest.raises(ValueError, match=message):
        probes.fit_bilinear(h, labels, **options)


def test_wrong_width_is_named():
    with pytest.raises(ValueError, match="width 2"):
        probes.fit_linear(np.eye(2), [0, 1]).score(np.ones((5, 1)))


def test_interval_is_students():
    values = np.random.default_rng(0).normal(size=(7, 3))
    mean, half = probes.mean_interval(values, 0.9)
    theirs = stats.ttest_1samp(values, 0).confidence_interval(0.9)
    np.testing.assert_allclose([mean - half, mean + half], theirs)
    with pytest.raises(ValueError, match="two rows"):
        probes.mean_interval([1.0])


def lengths(prompts):
    return [len(prompt) for prompt in prompts]


def test_prompt_game_keeps_text_as_typed():
    seen = []
    game = probes.game(lambda p: seen.extend(p) or lengths(p), ["{}", "b"], template='{"a": {}}')
    game.table()
    assert seen == ['{"a": }', '{"a": b}', '{"a": {}}', '{"a": {} b}']


def test_prompt_game_matches_absent_texts_by_name():
    parts, absent = {"a": "xxxx", "b": "yy"}, {"b": "", "a": "x"}
    game = probes.game(lengths, parts, absent=absent, separator="", output="length")
    e = explain(game)
    assert e.output == "length"
    assert (e["a"], e["b"], e.base_value, e.queries) == (3, 2, 1, game.queries)


def test_repeated_words_are_separate_players():
    assert probes.game(lengths, iter(["the", "cat", "the"])).names == ("the [0]", "cat", "the [2]")


@pytest.mark.parametrize(
    ("parts", "options", "message"),
    [
        ("one string", {}, "split"),
        ({"a", "b"}, {}, "in order"),
        ([], {}, "one or more"),
        (["a", 3], {}, "strings"),
        (["a"], {"template": "no slot"}, "exactly one"),
        (["a", "b"], {"absent": ["x"]}, "1 absent"),
        ({"a": "x"}, {"absent": {"c": "y"}}, "same players"),
    ],
)
def test_bad_parts_are_refused_before_any_query(parts, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        probes.game(lambda _: pytest.fail("queried"), parts, **options)


@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=7)),
    st.integers(0, 20),
    st.integers(1, 3),
)
def test_each_token_of_a_pack_sees_exactly_its_own_prompt(prompts, size, own):
    rows = []
    for pack in packs(prompts, size, own):
        tokens, visible = np.array(pack.tokens), pack.visible()
        assert len(tokens) <= size or len(pack.rows) == 1
        for row, path in zip(pack.rows, pack.paths, strict=True):
            for k, place in enumerate(path):
                assert tokens[visible[place]].tolist() == prompts[row][: k + 1]
            for place in path[-own:]:  # so steering it touches no other prompt
                assert sum(place in other for other in pack.paths) == 1
        rows += pack.rows
    assert sorted(rows) == list(range(len(prompts)))


def test_a_shared_beginning_runs_once():
    (pack,) = packs([[1, 2, 3, 4], [1, 2], [1, 2, 3, 5], [1, 2, 3, 4]], 100)
    assert len(pack.tokens) == 3 + 4


def test_no_word_or_pair_of_words_gives_a_statements_truth_away():
    data, balance = statements.generate(), Counter()
    assert len(set(data.texts)) == 512
    assert [" not " in text for text in data.texts] == data.negated.tolist()
    for text, true in zip(data.texts, data.true, strict=True):
        words = text.split()
        for key in [*words, *combinations(words, 2)]:
            balance[key] += 1 if true else -1
    assert not any(balance.values())


def test_import_needs_no_torch():
    code = "import sys, tnshap_edu.probes; assert not {'torch', 'transformers'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
