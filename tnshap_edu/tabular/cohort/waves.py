r"""A low-rank CP network, whose fit takes time linear in the queries.

.. math:: \hat f(x) = \sum_i h_{0i}(x_i) + \sum_r c_r \cos\Big(b_r + \sum_i h_{ri}(x_i)\Big)

A cosine of a sum is the real part of :math:`e^{\mathrm{i} b_r} \prod_i e^{\mathrm{i} h_{ri}}`,
a product with one factor per feature. Each feature learns two curves from its ramps, and every
:math:`h_{ri}` mixes those two. All are zero at the baseline, so an absent feature adds nothing.
"""

import numpy as np

from tnshap_edu import owen
from tnshap_edu._support.common import Array, Coalitions, slices
from tnshap_edu._support.progress import watched
from tnshap_edu.tabular.cohort.lifts import Lift
from tnshap_edu.tabular.cohort.queries import Queries
from tnshap_edu.tabular.mapped import product_scores

BATCH = 256  # queries per step
PASSES, LEAST_STEPS = 40, 1500  # over the queries
RATE = 0.02  # of Adam. The heights learn ten times more slowly, or a few waves would take over
DECAY = 0.05  # pulls the curves back to their start, where the queries say little
BENDS = 0.15  # the size of a ramp beside the straight line, which is thus learned first
POINTS = 12  # of Gauss–Legendre. Exact up to 24 features, and far within the fit's error beyond


class Waves:
    """The network above with ``rank`` waves, in single precision. A refit is made cheaper."""

    def __init__(self, anchors: Array, rank: int, rng: np.random.Generator, refit: bool) -> None:
        rank, self.passes, self.points = (min(rank, 32), 4, 4) if refit else (rank, PASSES, POINTS)
        self.description = f"a CP network of {rank} waves with a learned lift"
        self.lifts = [Lift(column, "learned") for column in anchors.swapaxes(0, 1)]
        self.nobody, self.rng = anchors[-1:], rng
        self.units = np.ones(len(self.lifts))
        lifted = self.lifted(anchors)
        self.units = np.sqrt(np.mean(lifted[:, :, 0] ** 2, axis=1)).clip(min=0.1)
        n, _, size = lifted.shape
        self.start = np.zeros((n, size, 2), np.float32)  # a straight line, and a wobbly one
        self.start[:, 0, 0] = 1
        self.start[:, 1:, 1] = rng.normal(0, 0.5, (n, size - 1))
        self.curves = self.start.copy()
        mixing = rng.normal(size=(n, 2, 1 + rank)) * np.array([[0.75], [0.25]]) / np.sqrt(n)
        self.mixing = mixing.reshape(2 * n, -1).astype(np.float32)  # column 0 is the plain sum
        self.phases = np.float32(2 * np.pi) * rng.random(1 + rank, np.float32)
        self.phases[0] = 0
        self.heights = np.zeros(rank, np.float32)

    def lifted(self, places: Array) -> Array:
        """Each lift less the baseline's, without the constant: shape (feature, row, lift)."""
        legs = [lift(places[:, i]) - lift(self.nobody[:, i]) for i, lift in enumerate(self.lifts)]
        lifted = np.zeros((len(legs), len(places), max(leg.shape[1] for leg in legs) - 1), "f")
        for padded, leg, unit in zip(lifted, legs, self.units, strict=True):
            padded[:, 0] = leg[:, 1] / unit
            padded[:, 1 : leg.shape[1] - 1] = BENDS * leg[:, 2:]
        return lifted

    def forward(self, legs: Array, present: Coalitions) -> tuple[Array, Array, Array, Array]:
        """For a batch of queries: the curves' values, the angles, their cosines and the output."""
        shown = (legs @ self.curves) * present.T[:, :, None]
        shown = shown.swapaxes(0, 1).reshape(len(present), -1)
        angles = shown @ self.mixing + self.phases
        cosines = np.cos(angles[:, 1:])
        return shown, angles, cosines, angles[:, 0] + cosines @ self.heights

    def predict(self, queries: Queries) -> Array:
        """The network's answers to the queries."""
        lifted = self.lifted(queries.anchors)
        batches = slices(len(queries.rows), BATCH)
        outputs = (self.forward(lifted[:, queries.rows[b]], queries.present[b]) for b in batches)
        return np.concatenate([output for *_, output in outputs])

    def gradients(self, legs: Array, present: Coalitions, values: Array) -> list[Array]:
        """Of half the mean squared miss, in the curves, the mixing, the phases and the heights."""
        shown, angles, cosines, output = self.forward(legs, present)
        misses = (output - values.astype(np.float32)) / len(values)
        by_angle = np.sin(angles)
        by_angle[:, 1:] *= -self.heights
        by_angle[:, 0] = 1
        by_angle *= misses[:, None]
        by_shown = (self.mixing @ by_angle.T).reshape(len(legs), 2, -1) * present.T[:, None]
        return [(by_shown @ legs).mT, shown.T @ by_angle, by_angle.sum(axis=0), misses @ cosines]

    def train(self, queries: Queries) -> None:
        """Descend by Adam, with a rate that warms up and then fades to zero."""
        lifted = self.lifted(queries.anchors)
        parts = [self.curves, self.mixing, self.phases, self.heights]
        means, squares = ([np.zeros_like(part) for part in parts] for _ in range(2))
        steps = max(LEAST_STEPS, self.passes * len(queries.rows) // BATCH)
        for step in watched(range(steps), "Descending"):
            batch = queries.only(self.rng.integers(len(queries.rows), size=BATCH))
            slopes = self.gradients(lifted.take(batch.rows, axis=1), batch.present, batch.values)
            rate = RATE * min(1, (step + 1) / 100) * (1 - step / steps)
            for part, slope, mean, square in zip(parts, slopes, means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope**2 - square)
                part -= (rate / 10 if part is self.heights else rate) * mean / (square**0.5 + 1e-8)
            self.curves -= rate * DECAY * (self.curves - self.start)

    def scores(self, places: Array, order: int) -> list[Array]:
        """Owen's integral at each order from 1, with shape (row, subset)."""
        n = len(self.lifts)
        curves = self.lifted(places) @ self.curves.astype(float)
        angles = (curves @ self.mixing.reshape(n, 2, -1)).transpose(1, 2, 0)  # row, term, feature
        weights = self.heights * np.exp(1j * self.phases[1:].astype(float))
        points = min(self.points, owen.least_points(n, 1))
        scores = product_scores(weights, np.ones(n), np.exp(1j * angles[:, 1:]), order, points)
        scores[0] += angles[:, 0]
        return scores
