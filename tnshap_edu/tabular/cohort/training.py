"""Train a tree or a sum of waves, with the smaller refits that give its errors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tnshap_edu._support.common import Array, Coalitions, Indices
from tnshap_edu._support.progress import watched
from tnshap_edu.tabular.cohort.errors import Judged, judge, left_out
from tnshap_edu.tabular.cohort.queries import Queries
from tnshap_edu.tabular.cohort.trees import Tree
from tnshap_edu.tabular.cohort.waves import Waves

RIDGES = 10.0 ** np.arange(4)  # for the rows' own terms; held-out queries choose one


class Trained:
    """Networks that all rows share, plus a sum over the features for each masked row."""

    def __init__(self, networks: list[Tree | Waves], own_terms: Array) -> None:
        self.networks, self.description = networks, networks[0].description
        self.own_terms = own_terms  # network, anchor, feature

    def predict(self, queries: Queries) -> Array:
        """The answers for new rows, which have no terms of their own."""
        return _less_the_fit([network.predict(queries) for network in self.networks])

    def scores(self, places: Array, order: int, anchors: Indices) -> list[Array]:
        """Owen's integral at each order from 1, with shape (1 + refit, row, subset)."""
        found = zip(*(network.scores(places, order) for network in self.networks), strict=True)
        values, *interactions = map(np.array, found)
        return [*map(_less_the_fit, [values + self.own_terms[:, anchors], *interactions])]


def _less_the_fit(found: Any) -> Array:
    return np.array([found[0], *(refit - found[0] for refit in found[1:])], dtype=float)


def train_and_judge(
    make: Callable[[bool], Tree | Waves], queries: Queries, held: Coalitions
) -> Judged:
    """Train without the ``held`` queries. ``make(is_refit)`` gives an untrained network."""
    taught = ~np.vstack([held, held | left_out(queries)])
    taught[~taught.any(axis=1)] = True  # with two or three queries, none can be spared
    networks = [make(number > 0) for number in range(len(taught))]
    for network, chosen in zip(watched(networks, "Fitting"), taught, strict=True):
        network.train(queries.only(chosen))
    misses = np.array([queries.values - network.predict(queries) for network in networks])

    def held_out_error(ridge: float) -> float:
        _, rest = _own_terms(queries, taught[0], misses[0], ridge)
        return float(np.mean(rest[held] ** 2))

    ridge = min(RIDGES, key=held_out_error)
    mended = [_own_terms(queries, *each, ridge) for each in zip(taught, misses, strict=True)]
    own_terms, misses = map(np.array, zip(*mended, strict=True))
    noise = np.full(len(queries.anchors), np.mean(misses[0] ** 2))
    noise[-1] = 0  # it enters by a row's own terms, and a new row has none
    return judge(Trained(networks, own_terms), queries, held, misses[:, held], noise)


def _own_terms(
    queries: Queries, taught: Coalitions, misses: Array, ridge: float
) -> tuple[Array, Array]:
    """Regress each row's ``taught`` misses on its coalitions. Return the slopes and the rest."""
    slopes, rest = np.zeros(queries.anchors.shape[:2]), misses.copy()
    for row in np.unique(queries.rows[taught]):
        own = np.flatnonzero(queries.rows == row)
        design = np.column_stack([queries.present[own] - 0.5, np.ones(len(own))])
        seen = design * taught[own, None]
        gram = seen.T @ seen + ridge * np.eye(design.shape[1])
        line = np.linalg.solve(gram, seen.T @ misses[own])
        slopes[row] = line[:-1]
        rest[own] -= design @ line
    return slopes, rest
