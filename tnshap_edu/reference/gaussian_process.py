r"""A plain Gaussian process: scores with standard errors, from one linear solve.

Suppose that the game's worths are jointly normal, and that two coalitions are less alike for each
player on whom they differ:

.. math:: \operatorname{Cov}(v(S), v(S')) = h \, \kappa(S, S'), \qquad
    \kappa(S, S') = \prod_i \gamma^{[s_i \ne s'_i]} .

A score :math:`I_T` is a weighted sum of worths, so it is normal too. Let the answers :math:`y` to
the queries have the covariance matrix :math:`h K`, and the covariances :math:`h \kappa_T` with the
score, whose prior variance is :math:`h \kappa_{TT}`. The score's posterior mean and variance are

.. math:: \hat I_T = \kappa_T^\top K^{-1} y, \qquad
    \sigma_T^2 = h \, (\kappa_{TT} - \kappa_T^\top K^{-1} \kappa_T) .

This model of a game, and its variances of Shapley values, are those of ShaplEIG (Rundel et al.).
"""

from collections.abc import Sequence

import numpy as np

from tnshap_edu import owen
from tnshap_edu._support.common import Array, Coalitions, checked_order, whole_number
from tnshap_edu.explanation import Explanation, by_subset
from tnshap_edu.games import Game
from tnshap_edu.reference.train_fit import draw_coalitions


def kernel_fit(
    game: Game,
    *,
    budget: int,
    order: int = 2,
    seed: int = 0,
    rates: Sequence[float] = (0.03, 0.1, 0.3, 1, 3, 10),
    noises: Sequence[float] = (1e-10, 1e-8, 1e-6, 1e-4, 1e-2, 1),
) -> Explanation:
    r"""Fit a Gaussian process to random queries, and read off scores with standard errors.

    Parameters
    ----------
    game : Game
        The game to explain.
    budget : int
        The most coalitions to query. The time is cubic in it.
    order : int
        Every set of 1 to ``order`` players gets a score.
    seed : int
        Decides which coalitions are queried.
    rates, noises : sequences of floats
        The beliefs to try, with :math:`\gamma = e^{-\text{rate} / n}`. The likeliest is kept.

    Returns
    -------
    Explanation
        With a standard error for each score.

    Examples
    --------
    >>> e = kernel_fit(Game(lambda present: present @ np.arange(10), 10), budget=100)
    >>> e.values[-3:].round(2)
    array([7., 8., 9.])
    """
    n = game.n_players
    order = checked_order(order, n)
    budget = whole_number(budget, "budget", least=min(2 * n + 2, 2**n))
    coalitions = draw_coalitions(n, budget, np.random.default_rng(seed))
    values = game(coalitions)
    y = values - values.mean()

    beliefs = [(np.exp(-rate / n), noise) for rate in rates for noise in noises]
    likeness, noise = min(beliefs, key=lambda belief: misfit(gram(coalitions, *belief), y))
    found = [posterior(coalitions, y, likeness, noise, k) for k in range(1, order + 1)]
    scores, errors = zip(*found, strict=True)

    return Explanation(
        scores=by_subset(n, scores),
        names=game.names,
        base_value=float(values[0]),  # the first query is the empty coalition
        prediction=float(values[-1]),
        method="a plain Gaussian process",
        queries=len(values),
        errors=by_subset(n, errors),
        output=game.output,
    )


def posterior(
    coalitions: Coalitions, y: Array, likeness: float, noise: float, order: int
) -> tuple[Array, Array]:
    """The mean and the standard error of every score of one order, given the answers ``y``."""
    matrix = gram(coalitions, likeness, noise)
    links = covariances(coalitions, likeness, order)  # query, score
    weights = np.linalg.solve(matrix, links)  # of each answer in each score
    means = y @ weights

    prior = prior_variance(coalitions.shape[1], likeness, order)
    explained = np.sum(links * weights, axis=0)
    variances = best_height(matrix, y) * (prior - explained)
    return means, np.sqrt(np.maximum(variances, 0))  # rounding may go below 0


def gram(coalitions: Coalitions, likeness: float, noise: float) -> Array:
    r"""The matrix :math:`K`, with :math:`\gamma` = ``likeness`` plus ``noise`` on its diagonal.

    >>> gram(np.array([[0, 0], [0, 1], [1, 1]], dtype=bool), likeness=0.5, noise=0)[0]
    array([1.  , 0.5 , 0.25])
    """
    present = coalitions.astype(float)
    absent = 1 - present
    differences = present @ absent.T + absent @ present.T  # players in one but not the other
    return likeness**differences + noise * np.eye(len(present))


def covariances(coalitions: Coalitions, likeness: float, order: int) -> Array:
    r"""The vectors :math:`\kappa_T`, by Owen's integral. Returns shape (query, set).

    As a game in :math:`S`, :math:`\kappa(S, S')` is a product with one factor per player.
    Differentiating in a player swaps its factor for that factor's slope.
    """
    n = coalitions.shape[1]
    sets = owen.all_subsets(n, order)  # set, member
    absent = np.where(coalitions, likeness, 1.0)  # query, player
    slope = np.where(coalitions, 1.0, likeness) - absent
    total = np.zeros((len(coalitions), len(sets)))
    for t, weight in zip(*owen.quadrature(n, order), strict=True):
        factor = absent + t * slope
        product = factor.prod(axis=1, keepdims=True)
        # For each member of a set, divide its factor out and put its slope in.
        swaps = (slope / factor)[:, sets].prod(axis=2)
        total += weight * product * swaps
    return total


def prior_variance(n_players: int, likeness: float, order: int) -> float:
    r"""The number :math:`\kappa_{TT}`: Owen's integral in both arguments of the kernel.

    Coalitions drawn at :math:`t` and :math:`t'` differ in a player with probability
    :math:`t + t' - 2 t t'`. A player of :math:`T` is differentiated in both, which gives
    :math:`2 (1 - \gamma)`.
    """
    t, weights = owen.quadrature(n_players, order)
    differ = np.add.outer(t, t) - 2 * np.outer(t, t)
    others = (1 - (1 - likeness) * differ) ** (n_players - order)  # the players outside T
    return float((2 * (1 - likeness)) ** order * weights @ others @ weights)


def best_height(matrix: Array, y: Array) -> float:
    """The height :math:`h` that makes the answers most probable."""
    return float(y @ np.linalg.solve(matrix, y)) / len(y)


def misfit(matrix: Array, y: Array) -> float:
    """Minus the log marginal likelihood, up to a constant: (N log h + log det K) / 2."""
    height = best_height(matrix, y) + 1e-300  # a constant game has the height 0
    log_determinant = np.linalg.slogdet(matrix).logabsdet
    return (len(y) * np.log(height) + log_determinant) / 2
