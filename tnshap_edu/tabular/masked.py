r"""From a model and rows to games: absent features take the baseline's values.

With a background sample :math:`\bar x^{(1)}, \dots, \bar x^{(B)}` in place of one baseline,

.. math:: v(S) = \frac{1}{B} \sum_b f(x_S, \bar x^{(b)}_{\setminus S}) .

One *query* is one value of such a game, so it shows the model :math:`B` rows.
"""

from copy import copy
from functools import partial
from typing import Any

import numpy as np

from tnshap_edu._support import guard, progress, queries
from tnshap_edu._support.common import Coalitions, Indices, player_names, slices
from tnshap_edu._support.tolerance import agree
from tnshap_edu.tabular import rows as tables
from tnshap_edu.tabular.predictor import Predictor

BATCH_ROWS, BATCH_CELLS = 2**13, 2**21  # the most that a model is shown at once
FEW = 8  # background rows, up to which each is shown alone whenever a query is asked alone


class MaskedModel:
    """A model, adapted once, with some rows and a baseline: one game per row.

    Attributes
    ----------
    pool : table
        The ``n_rows`` rows, above the baseline's, whose ``shares`` say how much each counts.
    moves : array of shape (row, feature)
        False where a feature equals the whole baseline, and so can change nothing.
    batches, mixes : bool
        Whether a check has found that queries may share a batch, or that they may not.
    """

    overhead = 9  # the queries that the check takes

    def __init__(
        self, model: Any, rows: Any, baseline: Any, output: Any = None, what: str = "rows"
    ) -> None:
        self.predictor = copy(model) if isinstance(model, Predictor) else Predictor(model, output)
        self.predictor.example, self.batches, self.mixes = rows, False, False
        self.pool, weights = tables.pool(rows, baseline, self.predictor.owner, what)
        self.n_rows, self.shares = len(self.pool) - len(weights), weights / weights.sum()
        self.labels = tables.labels_of(self.pool)
        self.names = player_names(self.labels, self.pool.shape[1])
        self.inputs = tables.inputs_of(self.pool[: self.n_rows])
        self.moves = np.column_stack([self._differs(c) for c in tables.columns_of(self.pool)])
        self.batch_rows = min(BATCH_ROWS, BATCH_CELLS // len(self.names) + 1)

    def _differs(self, column: np.ndarray) -> list[bool]:
        values = tables.plain(column)
        if column.dtype == object:  # a model may tell one kind of missing value from another
            values = [type(c) if v is None else v for v, c in zip(values, column, strict=True)]
        rows, background = values[: self.n_rows], values[self.n_rows :]
        varies = background.count(background[0]) < len(background)
        return [varies or value != background[0] for value in rows]

    @property
    def output(self) -> str:
        """Which output is explained, and on which scale."""
        return self.predictor.description

    def with_rows(self, rows: Any) -> "MaskedModel":
        """The games of other rows, with the same model, baseline and route."""
        table = tables.aligned(tables.as_table(rows, "rows"), self.labels, len(self.names), "rows")
        table = table if self.labels else np.asarray(table)
        other = MaskedModel(self.predictor, table, self.pool[self.n_rows :])
        other.predictor, other.shares = self.predictor, self.shares
        other.batches, other.mixes = self.batches, self.mixes
        return other

    def check(self, budget: int | None = None, needed: int = 0) -> None:
        """Verify the game of the row in which most features move, and leave ``needed`` unspent."""
        members = {name: [i] for i, name in enumerate(self.names)}
        busiest = RowGame(self, members, int(self.moves.sum(axis=1).argmax()))
        self.batches = guard.verify(busiest, budget, needed).shortcut is not None

    def values(self, rows: Indices, present: Coalitions) -> np.ndarray:
        """Pay for the value of coalition ``present[q]`` in the game of row ``rows[q]``."""

        def describe(q: int) -> str:
            names = ", ".join(np.compress(present[q], self.names))
            return f"the coalition {{{names}}} of row {rows[q]}"

        way, step = (self.together, None) if self.batches else (self.alone, 1)
        return queries.ask(way, rows, present, step=step, describe=describe)

    def answers(self, sources: Indices) -> np.ndarray:
        """The model's answers to the rows that :func:`~tnshap_edu.tabular.rows.pick` makes."""
        return self.predictor(tables.pick(self.pool, sources))

    def together(self, rows: Indices, present: Coalitions) -> Any:
        """The shortcut: show the model the masked rows of many queries at once."""
        total, means = len(rows) * len(self.shares), np.zeros(len(rows))
        for batch in progress.watched(slices(total, self.batch_rows), "Querying"):
            query, other = np.divmod(np.arange(batch.start, batch.stop), len(self.shares))
            sources = np.where(present[query], rows[query, None], self.n_rows + other[:, None])
            weighted = self.shares[other] * self.answers(sources)
            means[query[0] : query[-1] + 1] += np.bincount(query - query[0], weighted)
        return self.predictor.rounded(means)

    def alone(self, rows: Indices, present: Coalitions) -> Any:
        """The slow route, for one query: each masked row as the model answers it by itself."""
        if present.all():  # every background row then gives the same masked row
            return self.predictor.rounded(self.answers(np.full(present.shape, rows[0])))
        sources = np.where(present, rows[0], np.arange(self.n_rows, len(self.pool))[:, None])
        parts = slices(len(sources), self.batch_rows)
        answers = np.concatenate([self._as_if_alone(sources[part]) for part in parts])
        return self.predictor.rounded(self.shares[None] @ answers)

    def _as_if_alone(self, sources: Indices) -> np.ndarray:
        """Many rows may share a batch if its lowest, middle and highest answers repeat alone."""
        if len(sources) > FEW and not self.mixes:
            found = queries.attempt(self.answers, sources)
            if found is not None:
                tried = found.argsort()[[0, len(found) // 2, -1]]
                if agree(self._as_if_alone(sources[tried]), found[tried]):
                    return found
        return np.concatenate([self.answers(source[None]) for source in sources])

    def own(self, row: int) -> Any:
        """The model's answer to one row by itself, in the form that the caller gave."""
        table = tables.pick(self.pool, np.full((1, len(self.names)), row))
        rows = self.predictor.example
        given = tables.untouched_row(rows, row, table) if tables.is_foreign(rows) else None
        return self.predictor.rounded(self.predictor(table, given))


class RowGame(guard.GuardedGame):
    """The game of one row, whose players are the ``members``: features under a name."""

    def __init__(self, masked: MaskedModel, members: dict[str, list[int]], row: int = 0) -> None:
        self.masked, self.row = masked, row
        self.player_of = np.full(len(masked.names), -1)  # -1: the feature stays at the baseline
        for player, features in enumerate(members.values()):
            self.player_of[features] = player
        alone, together = partial(self._by, masked.alone), partial(self._by, masked.together)
        own = partial(masked.own, row)
        super().__init__(alone, [together], own, len(members), members, output=masked.output)

    def first_shortcut(self, prediction: float, room: float) -> guard.Way | None:
        before = queries.spent()
        shortcut = super().first_shortcut(prediction, room)
        was_tried = queries.spent() > before
        self.masked.mixes = was_tried and shortcut is None
        return shortcut

    def _by(self, way: Any, present: Coalitions) -> Any:
        shown = present[:, self.player_of] & (self.player_of >= 0)
        values = way(np.full(len(present), self.row), shown)
        self.output = self.masked.output  # a class is named only once the model has answered
        return values
