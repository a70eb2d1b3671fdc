r"""Fit a tensor train to a game's values by alternating least squares.

A train is linear in each core. If a query picks the slice :math:`A_i[s]`, and :math:`L` and
:math:`R` are the products of the matrices that it picks before and after it, then

.. math:: \hat v = \sum_{l, r} L_l \, R_r \, A_i[s]_{lr} .

So with the other cores held still, the best core is the solution of a small regression.
"""

import numpy as np

from tnshap_edu._support.common import Array, Coalitions, whole_number
from tnshap_edu.games import Game, all_coalitions
from tnshap_edu.networks.train import TensorTrain


def fit_train(
    game: Game,
    *,
    budget: int,
    rank: int,
    seed: int = 0,
    sweeps: int = 100,
    starts: int = 12,
    floor: float = 0.3,
) -> TensorTrain:
    """Query ``budget`` different coalitions, and return a train with bonds of at most ``rank``.

    The fit can stall, so it makes ``sweeps`` sweeps from each of up to ``starts`` starts, and
    keeps the closest. ``seed`` draws the coalitions and the starts. Each miss is divided by about
    the size of its query's value, or by ``floor`` times the typical value if that is larger. The
    train has about n rank² unknowns, and needs several queries for each.

    >>> game = Game(lambda present: present @ [1, 2, 3, 4, 5, 6], 6)
    >>> fit_train(game, budget=50, rank=2).explain().values.round(3)
    array([1., 2., 3., 4., 5., 6.])
    """
    n, rng = game.n_players, np.random.default_rng(seed)
    rank, starts = whole_number(rank, "rank"), whole_number(starts, "starts")
    dampings = np.geomspace(1, 1e-8, whole_number(sweeps, "sweeps"))
    budget = whole_number(budget, "budget", least=min(2 * n + 2, 2**n))
    coalitions = draw_coalitions(n, budget, rng)
    values = game(coalitions)
    scale = np.sqrt(np.mean(values**2)) or 1.0
    sizes = np.sqrt((values / scale) ** 2 + floor**2)
    weights = 1 / sizes  # so that huge values do not dominate the fit

    trains, misses = [], []
    for start in range(starts):
        cores = near_constant(n, rank, rng)
        if start % 2:  # every second start is random, in case the game is far from a constant
            cores = [rng.normal(size=core.shape) / np.sqrt(rank) for core in cores]
        for damping in dampings:
            sweep(cores, coalitions, values / scale, weights, damping)
        trains.append(TensorTrain([scale * cores[0], *cores[1:]]))
        misses.append(np.linalg.norm(trains[-1](coalitions) - values))
        if misses[-1] <= 1e-8 * np.ptp(values):  # no start could do better
            break
    return trains[np.argmin(misses)]


def sweep(
    cores: list[Array], coalitions: Coalitions, values: Array, weights: Array, damping: float
) -> None:
    """Replace each core in turn, from left to right, by the best one given the others."""
    n = len(cores)
    right = {n - 1: np.ones((len(values), 1))}
    for i in range(n - 1, 0, -1):
        # Transposed, a core passes vectors from right to left.
        right[i - 1] = passed_on(right[i], cores[i].T, coalitions[:, i])

    # A weight scales both sides of its query's equation.
    left, targets = weights[:, None], weights * values
    for i in range(n):
        here = coalitions[:, i]
        cores[i] = best_core(cores[i], left, here, right[i], targets, damping)
        left = passed_on(left, cores[i], here)


def best_core(
    core: Array, left: Array, here: Coalitions, right: Array, values: Array, damping: float
) -> Array:
    """Minimise the mean squared error, plus ``damping`` times the core's squared change.

    ``left`` and ``right`` have a row for each query, and ``here`` says which hold the player.
    """
    choice = np.column_stack([~here, here])  # which slice each query uses
    design = np.einsum("ql,qs,qr->qlsr", left, choice, right)
    design = design.reshape(len(values), core.size)
    residuals = values - design @ core.ravel()
    gram = design.T @ design + len(values) * damping * np.eye(core.size)
    change = np.linalg.solve(gram, design.T @ residuals)
    return core + change.reshape(core.shape)


def passed_on(vectors: Array, core: Array, here: Coalitions) -> Array:
    """Multiply each query's vector by the slice of the core that this query picks."""
    return np.where(here[:, None], vectors @ core[:, 1], vectors @ core[:, 0])


def draw_coalitions(n_players: int, count: int, rng: np.random.Generator) -> Coalitions:
    """The 2n + 2 smallest and largest coalitions, and others of random sizes up to ``count``.

    They are sorted, so the empty one is first and the full one is last.
    """
    if count >= 2**n_players:
        return all_coalitions(n_players)
    alone, nobody = np.eye(n_players, dtype=bool), np.zeros(n_players, dtype=bool)
    small = np.vstack([alone, nobody])
    drawn = {tuple(row) for row in np.concatenate([small, ~small]).tolist()}
    while len(drawn) < count:
        size = rng.integers(1, n_players)
        drawn.add(tuple((rng.permutation(n_players) < size).tolist()))
    return np.array(sorted(drawn))


def near_constant(n_players: int, rank: int, rng: np.random.Generator) -> list[Array]:
    """The cores of the game that is always worth 1, plus noise, so that the full rank is used."""
    # A cut with i players on one side has a rank of at most 2^i.
    bonds = [min(rank, 2**i, 2 ** (n_players - i)) for i in range(n_players + 1)]
    cores = [0.1 * rng.normal(size=(bonds[i], 2, bonds[i + 1])) for i in range(n_players)]
    for core in cores:
        core[0, :, 0] += 1
    return cores
