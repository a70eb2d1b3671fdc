r"""The two usual estimators of Shapley values. Neither builds a model of the whole game.

Permutation sampling averages what each player adds over random orders of arrival. KernelSHAP finds
the shares :math:`b` that add up to the payout and, over a sample of coalitions, minimise

.. math:: \sum_S w_{|S|} \Bigl(v(S) - v(\emptyset) - \sum_{i \in S} b_i\Bigr)^2, \qquad
    w_s = \frac{1}{s \, (n - s) \binom{n}{s}} .
"""

from math import comb

import numpy as np

from tnshap_edu._support.common import Array, Coalitions, Indices, whole_number
from tnshap_edu.explanation import Explanation, by_subset
from tnshap_edu.games import Game, all_coalitions


def permutation_shap(game: Game, *, budget: int, seed: int = 0) -> Explanation:
    """Average what each player adds over random orders of arrival (Castro et al., 2009).

    Nobody and everybody are queried once, and each order costs n - 1 queries more. ``budget``
    caps the queries, and ``seed`` draws the orders. Returns the Shapley values, with the
    standard errors of their means.

    >>> permutation_shap(Game(lambda present: present @ [1, 2, 3], 3), budget=6).values
    array([1., 2., 3.])
    """
    n, rng = game.n_players, np.random.default_rng(seed)
    budget = whole_number(budget, "budget", least=2 * n)  # two orders
    n_orders = (budget - 2) // (n - 1) if n > 1 else 2
    base_value, prediction = game([np.zeros(n), np.ones(n)]).tolist()

    orders = [rng.permutation(n) for _ in range(n_orders)]
    added = [contributions(game, o, base_value, prediction) for o in orders]
    values = np.mean(added, axis=0)
    errors = np.std(added, axis=0, ddof=1) / np.sqrt(n_orders)

    return Explanation(
        scores=by_subset(n, [values]),
        names=game.names,
        base_value=base_value,
        prediction=prediction,
        method="permutation sampling",
        queries=2 + n_orders * (n - 1),
        errors=by_subset(n, [errors]),
        output=game.output,
    )


def contributions(game: Game, arrival: Indices, base_value: float, prediction: float) -> Array:
    """What each player adds on arriving, if player ``i`` is number ``arrival[i]`` to arrive."""
    n = game.n_players
    so_far = np.arange(1, n)[:, None]
    path = arrival < so_far  # the first player, the first two, ...
    worths = np.concatenate([[base_value], game(path) if n > 1 else [], [prediction]])
    steps = np.diff(worths)
    return steps[arrival]  # in the order of the players


def kernel_shap(game: Game, *, budget: int, seed: int = 0, refits: int = 50) -> Explanation:
    """Fit a plain sum by weighted least squares (Lundberg and Lee, 2017).

    Each coalition is queried with its complement (Covert and Lee, 2021). ``budget`` caps the
    queries, and one that pays for the whole table gives the exact values. ``seed`` draws the
    coalitions. Returns the Shapley values. Their standard errors are the spread of ``refits``
    bootstrap regressions, and need at least two such pairs of queries per player.

    >>> kernel_shap(Game(lambda present: present @ [1, 2, 3], 3), budget=8).values.round(9)
    array([1., 2., 3.])
    """
    n, rng = game.n_players, np.random.default_rng(seed)
    if n == 1:  # there is nothing to share
        return permutation_shap(game, budget=budget)
    budget = whole_number(budget, "budget", least=min(2 * n + 2, 2**n))
    base_value, prediction = game([np.zeros(n), np.ones(n)]).tolist()
    payout = prediction - base_value

    halves = draw_pairs(n, budget // 2 - 1, rng)
    coalitions = np.concatenate([halves, ~halves])
    gains = game(coalitions) - base_value
    sizes = coalitions.sum(axis=1)
    per_size = np.bincount(sizes)  # those drawn share the total weight of their size
    weights = 1 / (sizes * (n - sizes) * per_size[sizes])
    values = best_sum(coalitions, gains, weights, payout)

    factors = random_factors(coalitions, refits, rng)
    refitted = [best_sum(coalitions, gains, weights * factor, payout) for factor in factors]
    errors = np.std(refitted, axis=0)

    return Explanation(
        scores=by_subset(n, [values]),
        names=game.names,
        base_value=base_value,
        prediction=prediction,
        method="KernelSHAP with paired sampling",
        queries=2 + len(coalitions),
        errors=by_subset(n, [errors]),
        output=game.output,
    )


def best_sum(coalitions: Coalitions, gains: Array, weights: Array, payout: float) -> Array:
    """The shares that add up to ``payout`` and best predict each coalition's gain.

    A gain is a worth minus the base value. Each share is an equal part of the payout plus a
    transfer, less the mean transfer, which keeps the sum fixed. Adding one number to all transfers
    then changes nothing, and ``lstsq`` returns the shortest solution, whose mean is zero.
    """
    fraction = coalitions.mean(axis=1)  # of the players who are present
    unexplained = gains - fraction * payout  # by equal shares
    centred = coalitions - fraction[:, None]
    root = np.sqrt(weights)  # lstsq squares each row's residual
    design, target = root[:, None] * centred, root * unexplained
    # Without rcond, rounding could add a huge number to all the transfers.
    transfers = np.linalg.lstsq(design, target, rcond=1e-10)[0]
    return payout / coalitions.shape[1] + transfers


def random_factors(coalitions: Coalitions, refits: int, rng: np.random.Generator) -> Array:
    """Factors for the weights, which imitate drawing another sample: shape (refit, coalition).

    A coin drops or doubles each coalition, together with its complement: a factor of 1 - 1 or
    1 + 1. But if all coalitions of a size were drawn, another sample would hold the same ones. So
    we shrink the change until its variance is the fraction of that size's coalitions not drawn.
    """
    n, sizes = coalitions.shape[1], coalitions.sum(axis=1).tolist()
    per_size = np.bincount(sizes).tolist()
    not_drawn = np.array([1 - per_size[size] / comb(n, size) for size in sizes])
    coins = rng.choice([-1, 1], (refits, len(coalitions) // 2))
    for_both_halves = np.hstack([coins, coins])
    return 1 + for_both_halves * np.sqrt(not_drawn)


def draw_pairs(n_players: int, n_pairs: int, rng: np.random.Generator) -> Coalitions:
    """Draw distinct pairs of a coalition and its complement. Return the one without player 0.

    Each size is drawn in proportion to the total weight of its coalitions.
    """
    half = 2 ** (n_players - 1)  # the rows of the table that lack player 0, the empty one first
    if n_pairs >= half - 1:  # the budget pays for every pair
        return all_coalitions(n_players)[1:half]
    sizes = np.arange(1, n_players)
    chances = 1 / (sizes * (n_players - sizes))
    drawn: set[tuple[bool, ...]] = set()
    while len(drawn) < n_pairs:
        for size in rng.choice(sizes, n_pairs - len(drawn), p=chances / chances.sum()):
            side = rng.permutation(n_players) < size  # a random coalition of this size
            without_first = ~side if side[0] else side
            drawn.add(tuple(without_first.tolist()))
    return np.array(sorted(drawn))
