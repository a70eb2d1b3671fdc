r"""Recover a tensor train from chosen queries, by cross interpolation.

Cut the players in two. The game is then a matrix, with a row for each *prefix* (who is present
before the cut) and a column for each *suffix*. If that matrix has rank :math:`r`, then every row
is a mixture (a linear combination) of :math:`r` rows :math:`I`, and :math:`r` columns :math:`J`
reveal the mixture. These rows and columns are the *pivots*. For a prefix p and a suffix s,

.. math:: v(p, s) = v(p, J) \; v(I, J)^{-1} \; v(I, s) .

A core lists the mixtures for the last cut's pivot prefixes, each continued by one player. The
method is Oseledets and Tyrtyshnikov's (2010); Ballester-Ripoll (2022) used it for Shapley values.
"""

import numpy as np

from tnshap_edu._support.common import Array, Coalitions, whole_number
from tnshap_edu.games import Game
from tnshap_edu.networks.train import TensorTrain

ROUNDING = 1e-12  # a miss below this share of the largest value is only rounding error


def cross_train(game: Game, *, budget: int, rank: int, seed: int = 0) -> TensorTrain:
    """Query a game at most ``budget`` times, and return a train with bonds of at most ``rank``.

    An eighth of the budget buys random test coalitions, which ``seed`` draws. Each sweep takes
    new columns from the tests that the last train missed most, until none is missed or the budget
    is spent. The least budget, 3 n rank², pays for the tests and one sweep. A game needs many times
    that if random coalitions seldom reach some of its states. Of all the sweeps' trains, the best
    on the tests is returned.

    >>> game = Game(lambda present: present @ [1, 2, 3, 4, 5, 6], 6)
    >>> cross_train(game, budget=100, rank=2).explain().values.round(3)
    array([1., 2., 3., 4., 5., 6.])
    """
    n, rank = game.n_players, whole_number(rank, "rank")
    budget = whole_number(budget, "budget", least=max(4, 3 * n * rank**2))
    limit = game.queries + budget
    tests = draw_tests(n, max(2, budget // 8), np.random.default_rng(seed))
    values = game(tests)

    trains, errors = [], []
    misses = np.abs(values)  # before the first sweep, we predict 0 for every test
    kept = [np.empty((0, n - k), bool) for k in range(1, n)]  # no suffix yet, at any cut
    per_column = 2 * n * rank  # a sweep's queries: each of n cuts has 2 rank rows
    n_new = 2 * rank  # suffixes in a sweep; twice what is needed, since some will show nothing new
    while game.queries + rank * per_column <= limit:
        affordable = (limit - game.queries) // per_column
        worst_first = tests[np.argsort(-misses, kind="stable")]
        suffixes = []
        for k, old in enumerate(kept, start=1):
            count = min(affordable, len(old) + n_new)
            suffixes.append(first_distinct(np.vstack([old, worst_first[:, k:]]), count))
        train, kept = sweep(game, suffixes, rank)
        misses = np.abs(train(tests) - values)
        trains.append(train)
        errors.append(np.mean(misses))
        if misses.max() <= 100 * ROUNDING * np.abs(values).max():
            break  # every test is right to rounding, which the solves may magnify
    return trains[np.argmin(errors)]


def sweep(
    game: Game, suffixes: list[Coalitions], rank: int
) -> tuple[TensorTrain, list[Coalitions]]:
    """Build a train from left to right, with ``suffixes[k]`` as the columns after player ``k``.

    Also returns the suffixes that became pivots at each of those n - 1 cuts.
    """
    cores, kept = [], []
    prefixes = np.zeros((1, 0), dtype=bool)  # before player 0
    for columns in suffixes:
        rows = continued(prefixes)
        block = query_block(game, rows, columns)
        pivot_rows, pivot_columns = choose_pivots(block, rank)
        # Solve mixtures @ pivots = shown.
        shown = block[:, pivot_columns]
        pivots = shown[pivot_rows]
        mixtures = np.linalg.lstsq(pivots.T, shown.T)[0].T
        cores.append(mixtures.reshape(len(prefixes), 2, -1))
        kept.append(columns[pivot_columns])
        prefixes = rows[pivot_rows]
    # With the last player, a prefix is a whole coalition.
    cores.append(game(continued(prefixes)).reshape(-1, 2, 1))
    return TensorTrain(cores), kept


def choose_pivots(matrix: Array, rank: int) -> tuple[list[int], list[int]]:
    """Pick at most ``rank`` rows, and as many columns, from which to rebuild a matrix.

    >>> choose_pivots(np.array([[1.0, 2.0], [3.0, 6.0]]), rank=2)
    ([1], [1])
    """
    rows, columns, rest = [], [], matrix
    for _ in range(rank):
        i, j = map(int, np.unravel_index(np.abs(rest).argmax(), rest.shape))
        if abs(rest[i, j]) <= ROUNDING * np.abs(matrix).max():
            break
        rows.append(i)
        columns.append(j)
        rest = rest - np.outer(rest[:, j], rest[i] / rest[i, j])
    return rows or [0], columns or [0]  # a bond cannot have size 0, even for a matrix of zeros


def continued(prefixes: Coalitions) -> Coalitions:
    """Each prefix twice: without the next player, and with it.

    >>> continued(np.array([[True, False]])).astype(int)
    array([[1, 0, 0],
           [1, 0, 1]])
    """
    return np.array([[*prefix, present] for prefix in prefixes for present in (False, True)])


def query_block(game: Game, prefixes: Coalitions, suffixes: Coalitions) -> Array:
    """The game's value where each of these rows meets each of these columns."""
    joined = [np.concatenate([prefix, suffix]) for prefix in prefixes for suffix in suffixes]
    return game(joined).reshape(len(prefixes), len(suffixes))


def first_distinct(suffixes: Coalitions, count: int) -> Coalitions:
    """The first ``count`` different suffixes, since a repeated column shows nothing new."""
    distinct: dict[bytes, Coalitions] = {}
    for suffix in suffixes:
        distinct[suffix.tobytes()] = suffix
        if len(distinct) == count:
            break
    return np.array(list(distinct.values()))


def draw_tests(n_players: int, count: int, rng: np.random.Generator) -> Coalitions:
    """The empty and the full coalition, and then random ones, with every size equally likely."""
    chances = np.concatenate([[0, 1], rng.random(count - 2)])  # of being present, for each test
    return rng.random((count, n_players)) < chances[:, None]
