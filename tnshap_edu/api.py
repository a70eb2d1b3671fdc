"""The front door: enumerate a game if the budget allows, and otherwise fit a surrogate."""

from typing import TYPE_CHECKING

from tnshap_edu._support.budget import covers_table
from tnshap_edu._support.common import checked_order
from tnshap_edu._support.guard import players_of
from tnshap_edu._support.queries import resumable
from tnshap_edu.enumeration import exact
from tnshap_edu.explanation import Explanation
from tnshap_edu.games import Game

if TYPE_CHECKING:
    from tnshap_edu.fit import Fitter


@resumable
def explain(
    game: Game,
    order: int = 2,
    *,
    budget: int | None = None,
    seed: int = 0,
    surrogate: "str | Fitter | None" = None,
) -> Explanation:
    """Compute Shapley values and interactions, exactly or from a fitted surrogate.

    If the game fails on the way, or you interrupt the call, the exception keeps the answers so
    far. Its ``resume()`` finishes the call, and pays only for the rest.

    Parameters
    ----------
    game : Game
        The game to explain.
    order : int
        Every set of 1 to ``order`` players gets a score.
    budget : int, optional
        The most evaluations of the game to spend, checks and validation included. By default,
        games of up to 14 players are enumerated, and larger ones get 50 queries per player, up to
        10,000. A fit needs at least :math:`2n + 2` and spends at most 25,000.
    seed : int
        Decides which coalitions are queried.
    surrogate : "gp", "cross", "train", "tree" or a fitter, optional
        By default, the game is enumerated if its :math:`2^n` coalitions fit the budget. Otherwise
        it is ``"gp"``, a Gaussian process. ``"cross"`` is exact on long games of low rank.
        :func:`~tnshap_edu.fit.fit_surrogate` describes them all.

    Returns
    -------
    Explanation
        With standard errors, unless it is exact.

    Examples
    --------
    In a game where 20 players each add their own number, 200 queries are plenty.

    >>> import numpy as np
    >>> e = explain(Game(lambda present: present @ np.arange(20), 20), budget=200)
    >>> e.values[-3:].round(2), e.queries
    (array([17., 18., 19.]), 200)
    """
    order = checked_order(order, players_of(game))
    if surrogate is None and covers_table(game.n_players, budget):
        return exact(game, order, budget=budget)

    from tnshap_edu.fit import fit_surrogate  # the first thing that needs more than NumPy

    fit = fit_surrogate(game, surrogate or "gp", budget=budget, seed=seed, order=order)
    return fit.explain(order)
