"""One call for a test set: an exact network, enumeration or a cohort, whichever applies first."""

from contextlib import suppress
from typing import Any

import numpy as np

from tnshap_edu._support import guard, progress, queries
from tnshap_edu._support.budget import affords, covers_table
from tnshap_edu._support.common import Array, Coalitions, Indices, checked_order, slices
from tnshap_edu._support.repeats import MIXES, ask_again
from tnshap_edu._support.tolerance import rounding_of, with_rounding
from tnshap_edu.enumeration import refuse_long_sums, weighted_means
from tnshap_edu.explanation import Explanation, subsets
from tnshap_edu.games import Game
from tnshap_edu.tabular.cohort import explain_cohort
from tnshap_edu.tabular.exact_models import ExactNetwork, NoNetwork
from tnshap_edu.tabular.mapped import MappedNetwork, count_scores, explain_by, one_per_row
from tnshap_edu.tabular.masked import MaskedModel

ENUMERATED_ROWS = 2**23  # without a budget, the most rows that enumeration shows the model


def explain_rows(
    model: Any,
    rows: Any,
    baseline: Any,
    order: int = 2,
    *,
    output: Any = None,
    budget: int | None = None,
    seed: int = 0,
) -> list[Explanation]:
    """Explain many rows, exactly where that is possible. Each result's ``method`` says how.

    A model that :func:`as_network` can hold is read out as a network, if that agrees with it. Any
    other is enumerated if that is affordable, and otherwise fitted as by :func:`fit_cohort`.
    If the call breaks off, the exception's ``resume()`` finishes it.

    Parameters
    ----------
    model, baseline, order, output
        As in :func:`explain`. The model may also be a :class:`MappedTrain`.
    rows : table
        Of any kind that :func:`explain` takes.
    budget : int, optional
        The most queries for all the rows together. Without one, rows are enumerated if each
        has at most 14 features that differ from the baseline, and the model is shown at most
        8 million rows in all.
    seed : int
        Decides a cohort's queries.

    Returns
    -------
    list of Explanation
        One per row. Their ``queries`` is the total for the call.

    Examples
    --------
    >>> found = explain_rows(lambda rows: rows.prod(axis=1), [[1, 2], [3, 4]], baseline=0)
    >>> found[1].values, found[1].method
    (array([6., 6.]), 'enumeration')
    """
    if isinstance(model, MappedNetwork) and output is None:
        return explain_by(MaskedModel(model.model, rows, baseline), model, order, budget)
    return _explain_rows(MaskedModel(model, rows, baseline, output), order, budget, seed=seed)


@queries.resumable
def _explain_rows(
    masked: MaskedModel, order: int, budget: int | None, seed: int
) -> list[Explanation]:
    order = checked_order(order, len(masked.names))
    count_scores(masked.n_rows, len(masked.names), order)
    with suppress(NoNetwork):
        return explain_by(masked, ExactNetwork(masked.predictor), order, budget)
    counts = masked.moves.sum(axis=1).tolist()
    cost = sum(2**count for count in counts)
    few = budget is not None or cost * len(masked.shares) <= ENUMERATED_ROWS
    if few and covers_table(max(counts), budget) and affords(cost, budget):
        return _enumerated(masked, order, budget)
    return explain_cohort(masked, order, budget, seed)


def _enumerated(masked: MaskedModel, order: int, budget: int | None) -> list[Explanation]:
    """Enumerate each row's game, over the features that differ from the baseline."""
    n = len(masked.names)
    refuse_long_sums(int(masked.moves.sum(axis=1).max()), order)
    tables, remark = _tables(masked, budget)
    places = {subset: place for place, subset in enumerate(subsets(n, order))}
    scores = np.zeros((masked.n_rows, len(places)))
    for row, table in enumerate(progress.watched(tables, "Summing")):
        kept = np.flatnonzero(masked.moves[row]).tolist()
        for subset, score in weighted_means(table, len(kept), order).items():
            scores[row, places[tuple(kept[i] for i in subset)]] = score
    found = one_per_row(
        scores,
        masked.names,
        predictions=[table[-1] for table in tables],
        inputs=masked.inputs,
        base_value=float(tables[0][0]),
        method="enumeration" + remark,
        queries=queries.spent(),
        output=masked.output,
    )
    return [with_rounding(e, rounding_of(table)) for e, table in zip(found, tables, strict=True)]


def _tables(masked: MaskedModel, budget: int | None) -> tuple[list[Array], str]:
    """Each row's flattened value table, and a remark if the budget left too little to check them.

    Laid end to end, the tables are asked and checked as if they were the table of one game.
    """
    later = masked.moves[:, ::-1].cumsum(axis=1)[:, ::-1] - masked.moves  # each feature's digit
    starts = np.append(0, np.cumsum(2 ** masked.moves.sum(axis=1)))
    size, digits = int(starts[-1]), int(starts[-1]).bit_length()

    def spelt(places: Indices) -> tuple[Indices, Coalitions]:
        rows = np.searchsorted(starts, places, side="right") - 1
        return rows, masked.moves[rows] & ((places - starts[rows])[:, None] >> later[rows] & 1 > 0)

    def ask_all() -> Array:
        batches = progress.watched(slices(size, queries.MAX_BATCH), "Rows")
        return np.concatenate([masked.values(*spelt(np.arange(b.start, b.stop))) for b in batches])

    def by(way: Any) -> guard.Way:  # a coalition of that one game is a place, written in binary
        return lambda binary: way(*spelt(binary @ 2 ** np.arange(digits)[::-1] % size))

    masked.check(budget, needed=size)
    for _ in range(2):
        values = ask_all()
        shortcut = by(masked.together) if masked.batches else None
        route = guard.Route(Game(by(masked.alone), digits), shortcut)
        clash, remark = ask_again(route, np.resize(values, 2**digits), budget)
        if clash is None:
            break
        if not affords(size, budget):
            guard.refuse(MIXES, *clash)
        masked.batches, masked.mixes = False, True
    return np.split(values, starts[1:-1]), remark
