"""Fit once, explain many: one feature-mapped network for a whole cohort of rows."""

import pickle
from dataclasses import dataclass
from hashlib import blake2b
from math import comb
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tnshap_edu import owen
from tnshap_edu._support import progress
from tnshap_edu._support.common import Array, Coalitions, Indices, checked_order, slices
from tnshap_edu._support.queries import resumable, spent
from tnshap_edu._support.tolerance import agree
from tnshap_edu.explanation import Explanation
from tnshap_edu.tabular.cohort.encoding import ABSENT, Ruler
from tnshap_edu.tabular.cohort.errors import TINY, Judged, given_their_sum, noise_gain, walk_ratios
from tnshap_edu.tabular.cohort.queries import Queries, walks
from tnshap_edu.tabular.mapped import count_scores, one_per_row
from tnshap_edu.tabular.masked import MaskedModel
from tnshap_edu.tabular.rows import aligned, as_table, columns_of, inputs_of
from tnshap_edu.threads import one_thread

HELD = 2**16  # numbers in one batch of rows' derivatives, few enough to stay in the cache
PAIRS_PRINTED = 64  # with more features, the pairs' error takes too long for a summary


def fingerprint(places: Array) -> bytes:
    """A short name for one row."""
    return blake2b(places.tobytes(), digest_size=16).digest()


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """What :func:`fit_cohort` returns. It can be pickled, with its model if that can be.

    Attributes
    ----------
    names : tuple of str
        The features' names.
    base_value : float
        The real model at the baseline.
    queries : int
        Evaluations of the real game that the fit spent, for all rows together.
    output : str
        Which output of the model is explained, and on which scale.
    """

    names: tuple[str, ...]
    labels: list[Any] | None
    rulers: list[Ruler]
    base_value: float
    queries: int
    output: str
    model: MaskedModel | bytes | None  # bytes, once pickled, which are loaded only for new rows
    fit: Judged
    known: dict[bytes, tuple[int, float]]  # each row's anchor (or -1) and real prediction
    sample: Array  # the places of a few of the rows
    steps: Indices  # at which step of a new row's walks each feature comes in
    mean: float  # the network's zero of output
    scale: float  # and its unit
    rounding: float  # the most that the model's precision can have moved an answer

    @resumable
    def explain(
        self, rows: Any, order: int = 2, *, predictions: ArrayLike | None = None
    ) -> list[Explanation]:
        """Read out one explanation for each of the ``rows``, up to ``order``.

        The values always add up to the model's own prediction. A row of the cohort costs no
        query. A *new* row costs up to two a feature, and at most 31, which get its prediction
        and measure its errors. With the model's ``predictions``, one per row, it costs none,
        and has the wider errors of a typical new row. Each result's ``queries`` counts the fit
        and this call. A row that :meth:`covers` rejects is a ``ValueError``.
        """
        order, before = checked_order(order, len(self.names)), spent()
        table, places, covered = self._read(rows)
        self._refuse_far_rows(columns_of(table), covered)
        count_scores(2 * len(places), len(self.names), order)
        anchors, real = self._look_up(places)
        if predictions is not None:
            given = np.asarray(as_table(predictions, "predictions"), dtype=float).ravel()
            if len(given) != len(places) or not np.isfinite(given).all():
                raise ValueError(f"predictions must be {len(places)} finite numbers, one per row")
            real = np.where(np.isnan(real), given, real)
        walked = self._walk(rows, places, np.isnan(real))
        real = np.where(np.isnan(real), walked[:, 0, -1], real)
        scores, errors = self._read_out(order, places, anchors, real, walked)
        return one_per_row(
            scores,
            self.names,
            predictions=real,
            inputs=inputs_of(table),
            errors=errors,
            base_value=self.base_value,
            method=f"a cohort's fit of {self.description}",
            queries=self.queries + spent() - before,
            held_out_r2=self.held_out_r2,
            output=self.output,
        )

    def covers(self, rows: Any) -> Coalitions:
        """One boolean for each of the ``rows``: is it near enough to be explained?"""
        return np.all(self._read(rows)[2], axis=1)

    def expected_errors(self, order: int = 2) -> list[float]:
        """The relative error to expect in a row of the cohort, at each order up to ``order``.

        It is the length of a row's standard errors over that of its scores, as a median over a
        sample of the rows. Near 1, the scores of that order are noise, or truly all zero.
        """
        n, places = len(self.names), self.sample
        order = checked_order(order, n)
        unasked = self._walk(None, places, np.zeros(len(places), dtype=bool))
        found = self._read_out(order, places, *self._look_up(places), unasked)
        firsts = np.cumsum([0, *(comb(n, k) for k in range(1, order))])
        sizes, misses = (np.add.reduceat(part**2, firsts, axis=1) for part in found)
        return np.sqrt(np.median(misses / (sizes + 1e-300), axis=0).clip(max=1)).tolist()

    @property
    def description(self) -> str:
        """The network in words."""
        return self.fit.network.description

    @property
    def held_out_r2(self) -> float:
        """The network's :math:`R^2` on queries that it was not fitted to. It flatters."""
        return 1 - self.fit.misfit

    def __repr__(self) -> str:
        kinds = ["values", "pairs"][: 1 + (1 < len(self.names) <= PAIRS_PRINTED)]
        errors = self.expected_errors(len(kinds))
        expected = [f"  {kind}: {error:.1%}" for kind, error in zip(kinds, errors, strict=True)]
        head = f"Cohort of {len(self.known):,} rows, {self.queries:,} queries"
        return "\n".join([head, self.description, "Expected relative error", *expected])

    def __getstate__(self) -> dict[str, Any]:
        if not isinstance(self.model, MaskedModel):
            return vars(self)
        try:
            return vars(self) | {"model": pickle.dumps(self.model)}
        except (pickle.PicklingError, AttributeError, TypeError, RuntimeError):
            return vars(self) | {"model": None}

    def _walk(self, rows: Any, places: Array, is_new: Coalitions) -> Array:
        """The model along each new row's walks, shape (row, walk, coalition). NaN for the rest."""
        path = walks(self.steps)
        walked = np.full((len(places), *path.shape[:2]), np.nan)
        if not is_new.any():
            return walked
        model = pickle.loads(self.model) if isinstance(self.model, bytes) else self.model
        if model is None:
            raise ValueError(
                f"Row {is_new.argmax()} is new, and this cohort was saved without its model, which "
                "pickle could not hold. Pass the model's outputs for the rows as predictions=."
            )
        # Pay once for coalitions that differ in no moving feature, and once for the empty one.
        numbers = np.flatnonzero(is_new).repeat(walked[0].size)
        present = (
            np.tile(np.concatenate(path), (is_new.sum(), 1)) & (places[:, :, 1] != ABSENT)[numbers]
        )
        wanted = np.column_stack([numbers * present.any(axis=1), np.packbits(present, axis=1)])
        _, first, spots = np.unique(wanted, axis=0, return_index=True, return_inverse=True)
        answers = model.with_rows(rows).values(numbers[first], present[first])
        if not agree([self.base_value], answers[:1], spread=self.scale):
            raise ValueError(
                f"The model now gives {answers[0]:.8g} at the baseline, and gave "
                f"{self.base_value:.8g} when the cohort was fitted. Fit the cohort again."
            )
        walked[is_new] = answers[spots].reshape(-1, *path.shape[:2])
        return walked

    @one_thread()
    def _read_out(self, order: int, places: Array, *known: Any) -> tuple[Array, Array]:
        """Each row's scores and errors, a few rows at a time."""
        n = len(self.names)
        n_scores = count_scores(len(places), n, order)
        found = np.empty((2, len(places), n_scores))
        step = max(8 if n > 24 else 1, HELD // (max(n_scores, 100) * owen.least_points(n, 1)))
        for rows in progress.watched(slices(len(places), step), "Reading out"):
            found[:, rows] = self._batch(order, places[rows], *(part[rows] for part in known))
        return found[0], found[1]

    def _batch(
        self, order: int, places: Array, anchors: Indices, real: Array, walked: Array
    ) -> tuple[Array, Array]:
        """The scores and the errors of a few rows, in the model's units."""
        moves = places[:, :, 1] != ABSENT
        found = self.fit.network.scores(places, order, anchors)
        sums = (found[0] * moves).sum(axis=2)
        gaps = (real - self.base_value) / self.scale - sums[0]
        ratios = self._ratios(places, anchors, gaps**2 / np.mean(sums[1:] ** 2 + TINY, 0), walked)
        scores, errors = [], []
        for k, stack in enumerate(found, start=1):
            sets = owen.all_subsets(len(self.names), k)
            possible = moves[:, sets].all(axis=2)
            ratio = ratios[int(k > 1)][:, sets].max(axis=2)  # as doubtful as any of its members
            variances = ratio * self.fit.variances(stack[1:], anchors)
            floor = self.fit.noise[anchors, None] * noise_gain(len(self.names), k)
            if k > 1:  # if most interactions hold still, what is left is structure and not noise
                floor = np.minimum(floor, np.median(variances, axis=1, keepdims=True))
            variances = np.maximum(variances, floor) + TINY
            if k == 1:
                stack[0], variances = given_their_sum(stack[0], possible * variances, gaps)
            error = np.hypot(self.scale * np.sqrt(variances), 2 ** (k - 1) * self.rounding)
            scores.append(possible * self.scale * stack[0])
            errors.append(possible * error)
        return np.hstack(scores), np.hstack(errors)

    def _ratios(self, places: Array, anchors: Indices, of_sum: Array, walked: Array) -> Array:
        """The ratios for values and for interactions, with shape (2, row, feature)."""
        pooled = self.fit.ratios[anchors]
        by_row = np.where(anchors < 0, (of_sum + pooled) / 2, pooled)
        ratios = np.tile(by_row[:, None], (2, 1, len(self.names)))
        if len(new := np.flatnonzero(~np.isnan(walked[:, 0, 0]))):
            path, real = np.concatenate(walks(self.steps)), (walked[new] - self.mean) / self.scale
            shown = np.vstack([places, [[ruler.absent for ruler in self.rulers]]])
            asked = Queries(shown, new.repeat(len(path)), np.tile(path, (len(new), 1)), real)
            guesses = self.fit.network.predict(asked).reshape(-1, *real.shape)
            by_step = walk_ratios(real - guesses[0], guesses[1:])
            ratios[:, new] = np.take(by_step, self.steps, axis=2)
        return ratios

    def _look_up(self, places: Array) -> tuple[Indices, Array]:
        """Each row's anchor, or -1, and its real prediction, or NaN."""
        anchors, real = np.array([self.known.get(fingerprint(x), (-1, np.nan)) for x in places]).T
        real[(places[:, :, 1] == ABSENT).all(axis=1)] = self.base_value
        return anchors.astype(np.intp), real

    def _read(self, rows: Any) -> tuple[Any, Array, Coalitions]:
        """The rows as a table, their places, and whether the cohort covers each value."""
        table = aligned(as_table(rows, "rows"), self.labels, len(self.names), "rows")
        places = list(map(Ruler.places, self.rulers, columns_of(table)))
        covered = list(map(Ruler.covers, self.rulers, places))
        return table, np.stack(places, axis=1), np.column_stack(covered)

    def _refuse_far_rows(self, columns: list[np.ndarray], covered: Coalitions) -> None:
        if len(far := np.argwhere(~covered)):
            (row, i), count = far[0], len(set(far[:, 0]))
            ruler, value = self.rulers[i], columns[i][row : row + 1].tolist()[0]
            span = f" (it spans {ruler.low:.4g} to {ruler.high:.4g})" * ruler.has_numbers
            raise ValueError(
                f"Row {row} has {self.names[i]} = {value!r}, and the cohort has nothing like "
                f"it{span}. cohort.covers(rows) rejects {count} of these {len(covered)} rows. "
                "Fit a cohort that includes such rows, or use tabular.explain for them."
            )
