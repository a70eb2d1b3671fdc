"""The binary tree of :mod:`tnshap_edu.reference.mapped_tree`, for features of any kind."""

import numpy as np

from tnshap_edu import owen
from tnshap_edu._support.common import Array
from tnshap_edu._support.progress import watched
from tnshap_edu.networks.tree import TensorTree
from tnshap_edu.reference import mapped_tree
from tnshap_edu.tabular.cohort.lifts import Lift
from tnshap_edu.tabular.cohort.queries import Queries

SWEEPS, RIDGE = 20, 0.03  # the pull of the ridge starts 300 times as strong, and fades
REFIT_RANK = 4  # a sweep takes time as the sixth power of the rank


class Tree:
    """One lift of the given ``kind`` per feature, under cores with bonds of size ``rank``."""

    def __init__(
        self, anchors: Array, kind: str, rank: int, rng: np.random.Generator, refit: bool
    ) -> None:
        rank = min(rank, REFIT_RANK) if refit else rank
        self.description = f"a binary tree with a {kind.replace('fourier', 'Fourier')} lift"
        self.lifts = [Lift(column, kind) for column in anchors.swapaxes(0, 1)]
        self.absent = self.lifted(anchors[-1:])
        self.cores = mapped_tree.starting_tree(self.lifted(anchors), rank, rng)
        self.targets = mapped_tree.adding_tree(self.absent, rank)

    def lifted(self, places: Array) -> list[Array]:
        """One array of shape (row, lift) per feature."""
        return [lift(places[:, i]) for i, lift in enumerate(self.lifts)]

    def legs(self, queries: Queries) -> list[Array]:
        """What each leaf receives at each query."""
        lifted = self.lifted(queries.anchors)
        return [vectors[picks] for vectors, picks in zip(lifted, queries.picks.T, strict=True)]

    def predict(self, queries: Queries) -> Array:
        """The network's answers to the queries."""
        return mapped_tree.upwards(self.cores, self.legs(queries))[-1][:, 0]

    def train(self, queries: Queries) -> None:
        """Sweep by alternating least squares."""
        legs = self.legs(queries)
        for ridge in watched(np.geomspace(300 * RIDGE, RIDGE, SWEEPS), "Sweeping"):
            mapped_tree.sweep(self.cores, self.targets, legs, queries.values, ridge)

    def scores(self, places: Array, order: int) -> list[Array]:
        """Read each row out as an ordinary tree, whose leaves hold absent and present."""
        n = len(self.lifts)
        merges = [(2 * j, 2 * j + 1) for j in range(n - 1)]
        trees = []
        for shown in zip(*self.lifted(places), strict=True):
            legs = zip(self.absent, shown, self.cores, strict=False)
            leaves = [np.vstack([absent, present]) @ leaf for absent, present, leaf in legs]
            trees.append(TensorTree([*leaves, *self.cores[n:]], merges))
        return [np.array([owen.integrate(tree, k) for tree in trees]) for k in range(1, order + 1)]
