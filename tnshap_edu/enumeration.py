r"""The judge: every index straight from its definition, as a sum over all coalitions.

Each index of a set :math:`T` is a weighted mean of the differences :math:`\Delta_T v(S)`
over the coalitions :math:`S` that avoid :math:`T`, and the weight depends only on sizes. For one
player :math:`i`, that is Shapley's formula,

.. math:: \phi_i = \sum_{S \not\ni i} \frac{v(S \cup \{i\}) - v(S)}{n \binom{n - 1}{|S|}} .

The first three functions are that sum, and :func:`exact` pays for the table that it needs.
Nothing here is shared with :mod:`~tnshap_edu.owen`, which is why it can check it.
"""

from collections.abc import Iterator
from math import comb

import numpy as np

from tnshap_edu._support import queries
from tnshap_edu._support.common import Array, Subset, checked_order
from tnshap_edu._support.guard import players_of
from tnshap_edu._support.progress import watched
from tnshap_edu._support.repeats import checked_table
from tnshap_edu._support.tolerance import rounding_of, with_rounding
from tnshap_edu.explanation import Explanation, subsets
from tnshap_edu.games import MAX_TABLE_PLAYERS, Game

INDICES = ("SII", "k-SII", "STII", "Banzhaf", "Moebius")
MAX_DIFFERENCES = 2 * 10**10  # about a minute: order 4 of 24 players, or any order of 20


def weighted_means(table: Array, n: int, order: int, index: str = "SII") -> dict[Subset, float]:
    """The score of every set of 1 to ``order`` players, from the flattened value table."""
    weights = {}
    for k in range(1, min(order, n) + 1):
        sizes = np.bitwise_count(np.arange(2 ** (n - k)))  # of the coalitions of the others
        weights[k] = size_weights(index, n, k, order)[sizes]
    scores = dict.fromkeys(subsets(n, order), 0.0)
    for subset, difference in watched(differences(table, n, order), "Summing", len(scores)):
        scores[subset] = float(weights[len(subset)] @ difference)
    return scores


def size_weights(index: str, n_players: int, k: int, order: int) -> Array:
    """The weight of one coalition of each size 0 to n - k, in the score of k players.

    >>> size_weights("SII", n_players=3, k=1, order=1) * 6
    array([2., 1., 2.])
    """
    others = n_players - k
    sizes = range(others + 1)
    if index == "SII":  # every size counts the same
        return np.array([1 / ((others + 1) * comb(others, s)) for s in sizes])
    if index == "Banzhaf":  # every coalition counts the same
        return np.full(others + 1, 0.5**others)
    if index == "STII" and k == order:  # the top order takes what the lower ones leave
        return np.array([k / (n_players * comb(n_players - 1, s)) for s in sizes])
    return np.array([float(s == 0) for s in sizes])  # Moebius: the empty coalition alone


def differences(
    table: Array, n_players: int, order: int, subset: Subset = ()
) -> Iterator[tuple[Subset, Array]]:
    r"""Yield each set :math:`T` with the flat table of :math:`\Delta_T v`.

    Taking the difference in one more player halves the table, and every larger set
    starts from its parent's result.
    """
    for i in range(subset[-1] + 1 if subset else 0, n_players):
        split = table.reshape(2 ** (i - len(subset)), 2, -1)  # players before i, i, after i
        difference = (split[:, 1] - split[:, 0]).ravel()
        yield (*subset, i), difference
        if len(subset) + 1 < order:
            yield from differences(difference, n_players, order, (*subset, i))


@queries.resumable
def exact(
    game: Game, order: int = 2, *, index: str = "SII", budget: int | None = None
) -> Explanation:
    """Explain a game by evaluating all :math:`2^n` coalitions, for up to 25 players.

    Parameters
    ----------
    game : Game
        The game to explain.
    order : int
        Every set of 1 to ``order`` players gets a score.
    index : str
        ``"SII"`` (Shapley values and the Shapley interaction index), ``"k-SII"``,
        ``"STII"`` (Shapley–Taylor), ``"Banzhaf"`` or ``"Moebius"``.
    budget : int, optional
        The most queries to spend. Unless the game is ``trusted``, about 10 to 70 go to checking
        that it is not random, and that it answers in a batch as it does alone.

    Returns
    -------
    Explanation
        It has errors only if the game's values are rounded so coarsely that the scores suffer.

    Examples
    --------
    Three players who are all needed each get a third, and each pair interacts by a half.

    >>> from tnshap_edu import games
    >>> e = exact(games.unanimity(3))
    >>> e.values.round(3), e[0, 1]
    (array([0.333, 0.333, 0.333]), 0.5)
    """
    if index not in INDICES:
        raise ValueError(f"unknown index {index!r}; choose from {INDICES}")
    order = checked_order(order, players_of(game))
    refuse_long_sums(game.n_players, order)
    if index == "k-SII":
        return exact(game, order, budget=budget).k_sii()
    table, remark = checked_table(game, budget)
    found = Explanation(
        scores=weighted_means(table, game.n_players, order, index),
        names=game.names,
        base_value=float(table[0]),
        prediction=float(table[-1]),
        method="enumeration" + remark,
        queries=queries.spent(),
        index=index,
        output=game.output,
    )
    return with_rounding(found, rounding_of(table))


def refuse_long_sums(n: int, order: int) -> None:
    """Refuse, before any query is spent, a call whose sums would take too long."""
    work = sum(comb(n, k) * 2 ** (n - k) for k in range(1, min(order, n) + 1))
    if n <= MAX_TABLE_PLAYERS and work > MAX_DIFFERENCES:  # past that, the table refuses
        raise ValueError(
            f"order {order} of {n} players needs {work:.1e} differences, and the limit is "
            f"{MAX_DIFFERENCES:.0e}. Lower the order, or group the players."
        )
