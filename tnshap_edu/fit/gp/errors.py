"""Standard errors: the posterior's variances, corrected by how far the process really misses.

A posterior variance trusts a belief that was tuned on the same queries. So each query is left out
in turn, which shows the real miss there, and how far that miss would move each score. Where the
belief rules an effect out, nothing moves, so the misses are also counted without any belief.
"""

from math import comb

import numpy as np

from tnshap_edu import owen
from tnshap_edu._support.common import Array, Indices
from tnshap_edu.fit.gp import settings
from tnshap_edu.fit.gp.kernels import Spikes
from tnshap_edu.fit.gp.posterior import Process

MAX_COVARIANCES = 10**6  # between queries and scores; past it, only a sample of each is used


class Jackknife:
    """A process's squared misses at queries left out in turn, and what they say of its scores."""

    def __init__(self, process: Process) -> None:
        n, m, sizes = process.n_players, len(process.values), process.coalitions.sum(axis=1)
        self.process, self.count = process, max(settings.TARGETS, n, MAX_COVARIANCES // m)
        rows = np.argsort(sizes)[np.linspace(0, m - 1, min(m, self.count)).round().astype(np.intp)]
        self.alone = process.whiten(np.equal.outer(np.arange(m), rows).astype(float))
        self.forecasts = 1 / np.sum(self.alone**2, axis=0)
        self.squares, self.sizes = (process.alpha[rows] * self.forecasts) ** 2, sizes[rows]
        # For each size from 0 to n: the share that was not queried, and its mean squared miss.
        asked, both = np.bincount(np.r_[sizes, n - sizes]), np.r_[self.sizes, n - self.sizes]
        self.unknown = np.array([1 - int(asked[size]) / comb(n, size) for size in range(n + 1)])
        shares = np.tile(self.squares, 2) / np.bincount(both)[both]
        self.by_size: Array = np.where(self.unknown > 0, np.bincount(both, shares, n + 1), 0)

    def believed(self, subsets: Indices, steep: bool) -> Array:
        """The posterior's variances, half dealt out anew by the moves, and scaled by the misses.

        A sample may hold none of the rare large misses, so it can only widen the bars. Around a
        cliff it can narrow them too, since the edge inflates the belief and moves few scores.
        """
        news = self.process.whiten(self.process.cross(self.process.coalitions, subsets))
        influences = self.unknown[self.sizes, None] * (self.alone.T @ news) ** 2  # query, score
        moves, variances = self.squares @ influences, self.process.variances(subsets, news)
        weighted = moves.sum() / (np.sum(self.forecasts @ influences) or 1)
        surprise = max(weighted * np.mean(self.squares / self.forecasts), 0 if steep else 1)
        return surprise * (variances + moves * variances.sum() / (moves.sum() or 1)) / 2

    def unforeseen(self, subsets: Indices) -> Array:
        """The mean of two variances that need no belief.

        In one, every unqueried pair misses on its own, as far as the others of its size do. The
        other is that of a plain mean of the misses, since an effect so small can hide among them.
        """
        queried = 2 * Spikes(self.by_size**0.5).cross(self.process.coalitions, subsets)
        unqueried = 2 * Spikes(self.by_size).prior(subsets) - np.sum(queried**2, axis=0)
        weights = self.unknown[self.sizes]
        return (unqueried + weights @ self.squares / (weights.sum() or 1) / len(queried)) / 2


def standard_errors(process: Process, order: int, steep: bool) -> Array:
    """The standard error of every score of this order. ``steep`` is true around a cliff.

    Each costs :math:`O(m^2)`. When there are very many, only representatives are computed, and the
    others are interpolated by their relevance.
    """
    subsets, jackknife = owen.all_subsets(process.n_players, order), Jackknife(process)
    rows, relevance = process.representatives(subsets, jackknife.count), process.relevance(subsets)
    known = jackknife.believed(subsets[rows], steep) + jackknife.unforeseen(subsets[rows])
    variances = np.interp(relevance, relevance[rows], known)
    variances[rows] = known
    shared = (1 - settings.SHARED) * variances + settings.SHARED * variances.mean()
    widening = settings.WIDENING[order % 2] * (settings.CLIFF_WIDENING[order % 2] if steep else 1)
    return process.scale * np.sqrt(widening * shared)


def sum_error(process: Process, order: int) -> float:
    """The standard error of the sum of all scores that add one player to a set of this order.

    The sum is the set's difference with all others present, less that with all absent. So it
    depends on this part at the set's own subsets alone, and those are often all known.
    """
    found, sizes = Jackknife(process), range(1, order + 1)
    variance = sum(comb(order, size) * found.unknown[size] * found.by_size[size] for size in sizes)
    return 2 * process.scale * variance**0.5
