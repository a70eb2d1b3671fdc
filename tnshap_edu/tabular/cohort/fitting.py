"""Spend a budget on a cohort's masked rows, and fit one network to all of them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tnshap_edu._support.budget import left, require
from tnshap_edu._support.common import Array, checked_order, whole_number
from tnshap_edu._support.queries import epsilon, resumable, spent
from tnshap_edu.explanation import Explanation
from tnshap_edu.tabular.cohort.encoding import ABSENT, Ruler
from tnshap_edu.tabular.cohort.errors import Judged
from tnshap_edu.tabular.cohort.explaining import Cohort, fingerprint
from tnshap_edu.tabular.cohort.kernel import Kernel
from tnshap_edu.tabular.cohort.lifts import LIFTS
from tnshap_edu.tabular.cohort.queries import MOST_STEPS, Queries, choose_queries, spread_out
from tnshap_edu.tabular.cohort.training import train_and_judge
from tnshap_edu.tabular.cohort.trees import Tree
from tnshap_edu.tabular.cohort.waves import Waves
from tnshap_edu.tabular.mapped import count_scores
from tnshap_edu.tabular.masked import MaskedModel
from tnshap_edu.tabular.rows import columns_of
from tnshap_edu.threads import one_thread

MAX_FEATURES = 500
MAX_SOLVED = 8000  # queries of a kernel or a tree; the kernel's matrix then takes 512 MB
MAX_QUERIES = 400_000  # of the waves
MAX_ANCHORS = 2000
MOST_HELD = 2000  # queries, and at most a tenth, that a tree or the waves are not trained on
LEAST_PER_ROW = 11  # queries beside its prediction, for each row that is masked
TREE_RANK, MAX_TREE_RANK = 6, 12  # at the limit, a node has 1,728 entries to solve for
WAVES, MAX_WAVES = 128, 2048
NARROW = 20  # features, up to which the default budget stays with the kernel
SAMPLE = 16  # rows that stand for the cohort in its summary


def fit_cohort(
    model: Any,
    rows: Any,
    baseline: Any,
    *,
    output: Any = None,
    budget: int | None = None,
    seed: int = 0,
    surrogate: str | None = None,
    lift: str | None = None,
    rank: int | None = None,
) -> Cohort:
    """Fit one feature-mapped network around many rows, to explain them with no more queries.

    Up to 8,000 queries, the network is a kernel regression. With more, a low-rank CP network is
    fitted to them all, and is kept if it misses held-out queries by less than the kernel does.
    If the call breaks off, the exception's ``resume()`` finishes it.

    Parameters
    ----------
    model, baseline, output
        As in :func:`~tnshap_edu.tabular.feature_game.explain`.
    rows : array, DataFrame or list of rows
        Numbers, categories and missing values, in up to 500 features.
    budget : int, optional
        The most queries to spend on all rows together. A few check the model, one goes to the
        base value and one to each row's prediction. The fit takes up to 400,000, or 8,000 for a
        tree. By default it gets 1,000 to 4,000, and past 20 features up to 100,000.
    seed : int
        Draws the queries and the network's start.
    surrogate : "gp", "cp" or "tree", optional
        The network's shape. The first two name the default, which is the more accurate.
    lift : "polynomial", "fourier" or "learned", optional
        The lift of a binary tree, and so a request for one.
    rank : int, optional
        The size of a tree's bonds, by default 6. Without a tree, it asks for the low-rank
        network with this many waves, whatever the budget.

    Returns
    -------
    Cohort
        Its ``explain`` reads rows out, and it prints the error to expect.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(30, 3))
    >>> cohort = fit_cohort(lambda x: x[:, 0] * x[:, 1] + x[:, 2], rows, baseline=0)
    >>> cohort.explain([[1.0, 0.8, -0.5]])[0].values.round(2)
    array([ 0.4,  0.4, -0.5])
    """
    lift, rank = _checked_network(surrogate, lift, rank)
    masked = MaskedModel(model, rows, baseline, output)
    return _fitted(masked, budget=budget, seed=seed, lift=lift, rank=rank)


def explain_cohort(
    masked: MaskedModel, order: int, budget: int | None, seed: int
) -> list[Explanation]:
    """Fit a cohort to the rows of an adapted model, and explain those rows."""
    n = len(masked.names)
    count_scores(2 * masked.n_rows, n, checked_order(order, n))
    return _fitted(masked, budget=budget, seed=seed).explain(masked.pool[: masked.n_rows], order)


@resumable
def _fitted(
    masked: MaskedModel,
    budget: int | None,
    seed: int,
    lift: str | None = None,
    rank: int | None = None,
) -> Cohort:
    n, rng = len(masked.names), np.random.default_rng(seed)
    if n > MAX_FEATURES:
        raise ValueError(
            f"a cohort's limit is {MAX_FEATURES} features, got {n}; use tabular.explain with groups"
        )
    rulers, places = _measure(masked)
    moves = places[:, :, 1] != ABSENT
    distinct = {fingerprint(x): row for row, x in enumerate(places) if moves[row].any()}
    members = np.array([*distinct.values()] or [0])  # a row equal to the baseline needs no query
    spare = _spare(masked, budget, len(members))

    # A selection of the rows, the anchors, is masked. The others are asked for their prediction.
    most = MAX_SOLVED if lift else MAX_QUERIES
    count = int(np.clip(min(spare, most) // LEAST_PER_ROW, 1, MAX_ANCHORS))
    anchors = members[spread_out(places[members], count, rng)]
    others = np.setdiff1d(members, anchors)
    sources, present = choose_queries(places[anchors], min(1 + len(anchors) + spare, most), rng)
    asked = np.concatenate([anchors[sources], others])
    shown = np.vstack([present, np.ones((len(others), n), dtype=bool)])
    answers = masked.values(asked, shown)

    values = answers[: len(sources)]
    mean, scale = float(values.mean()), float(values.std()) or 1.0
    with_baseline = np.vstack([places[anchors], [[ruler.absent for ruler in rulers]]])
    queries = Queries(with_baseline, sources, present, (values - mean) / scale)
    fit = _best_fit(queries, lift, rank, rng)

    whole = np.flatnonzero((shown >= moves[asked]).all(axis=1))  # the queries that mask nothing
    numbers = dict(zip(anchors, range(len(fit.ratios) - 1), strict=False))
    return Cohort(
        names=masked.names,
        labels=masked.labels,
        rulers=rulers,
        base_value=float(values[0]),
        queries=spent(),
        output=masked.output,
        model=masked,
        fit=fit,
        known={
            fingerprint(places[asked[q]]): (numbers.get(asked[q], -1), answers[q]) for q in whole
        },
        sample=places[rng.permutation(members)[:SAMPLE]],
        steps=rng.permutation(n) % MOST_STEPS,
        mean=mean,
        scale=scale,
        rounding=epsilon() / 2 * float(np.abs(answers).max()),
    )


@one_thread()
def _best_fit(
    queries: Queries, lift: str | None, rank: int | None, rng: np.random.Generator
) -> Judged:
    """The network that was asked for, or else the one that misses held-out queries the least."""
    size, anchors = len(queries.rows), queries.anchors
    is_chosen = (lift or rank) and queries.values.any()  # the kernel holds a constant exactly
    if size <= MAX_SOLVED and not is_chosen:
        return Kernel(queries).judged()
    held = np.arange(size) >= size - np.clip(size // 10, 1, MOST_HELD)  # the last to be dealt
    make: Callable[[bool], Tree | Waves] = partial(Waves, anchors, rank or WAVES, rng)
    if lift:
        make = partial(Tree, anchors, lift, rank or TREE_RANK, rng)
    trained = train_and_judge(make, queries, held)
    if is_chosen:
        return trained
    kernel = Kernel(queries.only(~held).first(MAX_SOLVED, MAX_SOLVED // LEAST_PER_ROW))
    misses = queries.values[held] - kernel.predict(queries.only(held))[0]
    return kernel.judged() if np.mean(misses**2) <= trained.misfit else trained


def _checked_network(
    surrogate: str | None, lift: str | None, rank: int | None
) -> tuple[str | None, int | None]:
    """The lift of the tree, if one is asked for, and the rank."""
    if surrogate not in (None, "gp", "cp", "tree"):
        raise ValueError(
            f"a cohort's surrogate is 'gp', 'cp' or 'tree', got {surrogate!r}. Any other fits the "
            "game of one row, so pass it to tabular.explain."
        )
    if lift is not None and (lift not in LIFTS or surrogate in ("gp", "cp")):
        raise ValueError(f"only the tree has a choice of lift, from {list(LIFTS)}; got {lift!r}")
    lift = lift or ("polynomial" if surrogate == "tree" else None)
    if rank is not None:
        rank, limit = whole_number(rank, "rank", least=2), MAX_TREE_RANK if lift else MAX_WAVES
        if rank > limit:
            raise ValueError(f"the limit for this network's rank is {limit}, got {rank}")
    return lift, rank


def _measure(masked: MaskedModel) -> tuple[list[Ruler], Array]:
    """One ruler a feature, and the places of the rows."""
    dtypes = getattr(masked.pool, "dtypes", [None] * len(masked.names))
    rulers, places = [], []
    for column, dtype in zip(columns_of(masked.pool), dtypes, strict=True):
        rulers.append(Ruler(column, masked.n_rows, categorical=str(dtype) == "category"))
        places.append(rulers[-1].places(column[: masked.n_rows]))
    return rulers, np.stack(places, axis=1)


def _spare(masked: MaskedModel, budget: int | None, n_rows: int) -> int:
    """Check the model. Return the queries left after that, the base value and the predictions."""
    n = len(masked.names)
    least = masked.overhead + 1 + n_rows + min(4 * n, n_rows * (2**n - 2))
    require(least, budget, f"{n_rows} distinct rows of {n} features")
    masked.check()
    if budget is not None:
        return int(left(budget)) - 1 - n_rows
    per_row, most = (max(40, 4 * n), 4000) if n <= NARROW else (9 * n, 100_000)
    return int(np.clip(n_rows * per_row, 1000, most))
