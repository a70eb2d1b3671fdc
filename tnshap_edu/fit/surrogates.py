"""From a budget of queries to a fitted surrogate."""

import numpy as np

from tnshap_edu._support import guard, progress, queries
from tnshap_edu._support.budget import fit_queries, least_for_fit, require
from tnshap_edu._support.common import whole_number
from tnshap_edu._support.repeats import confirm
from tnshap_edu._support.tolerance import rounding_of
from tnshap_edu.fit.answers import Answers
from tnshap_edu.fit.cross import cross_game
from tnshap_edu.fit.gp.survey import Survey, survey_answers, survey_game
from tnshap_edu.fit.ranks import Fitted, Fitter, fit_network, refuse_if_costly
from tnshap_edu.fit.residual import Residual
from tnshap_edu.fit.result import Fit
from tnshap_edu.fit.sampling import sample_pairs
from tnshap_edu.fit.shapes import fit_train, fit_tree
from tnshap_edu.games import Game

FITTERS: dict[str, Fitter] = {"train": fit_train, "tree": fit_tree}


@queries.resumable
def fit_surrogate(
    game: Game,
    surrogate: str | Fitter = "gp",
    *,
    budget: int | None = None,
    seed: int = 0,
    rank: int | None = None,
    order: int = 2,
) -> Fit:
    """Query a game at most ``budget`` times, and fit a surrogate to the answers.

    If the game fails on the way, or you interrupt it, the exception's ``resume()`` finishes the
    call, and pays only for the queries that are left.

    Parameters
    ----------
    game : Game
        Of up to 1,000 players.
    surrogate : "gp", "cross", "train", "tree" or a fitter
        ``"gp"`` is a Gaussian process, which suits smooth games; ``"cp"`` also names it.
        ``"cross"`` suits long games of low rank r, with the players in their given order. It
        stops once it has the game, within :math:`12 n r^2` queries. The others are networks that
        are fitted to random queries.
    budget : int, optional
        By default 50 queries per player, up to 10,000. The least is :math:`2n + 2`. A fit's cost
        is cubic in the queries, so it spends at most 25,000, and past 4,096 at most a quarter of
        the table. ``"cross"`` has 768 per player by default, needs :math:`3n + 6`, and spends at
        most 2,000,000.
    seed : int
        Decides which coalitions are drawn, and where a network's cores start.
    rank : int, optional
        The bond of a train, a tree or a fitter's network. By default held-out queries choose it.
    order : int
        With 1, the Gaussian process spends its queries and its time on the Shapley values alone.

    Returns
    -------
    Fit
        Call its ``explain`` for the scores.

    Examples
    --------
    >>> game = Game(lambda present: present @ np.arange(8), 8)
    >>> fit = fit_surrogate(game, "train", budget=60)
    >>> fit
    Fit of a tensor train of rank 2 to 60 queries
    >>> fit.surrogate([[0, 0, 0, 1, 0, 0, 0, 1]]).round(3)
    array([10.])
    """
    refuse_unknown(surrogate)
    fitter = surrogate if callable(surrogate) else FITTERS.get(surrogate)
    n, order = guard.players_of(game), whole_number(order, "order")
    interpolate = surrogate == "cross" and n > 1  # one player has no cut
    to_start = min(3 * n + 6, 2**n) if interpolate else 0
    require(to_start, budget, f"cross interpolation of {n} players")
    least = max(to_start, least_for_fit(n, budget))
    if rank is not None:
        if fitter is None:
            raise ValueError(f'{surrogate!r} finds its own rank; pass one with "train" or "tree"')
        rank = whole_number(rank, "rank")
        refuse_if_costly(fitter, n, fit_queries(n, budget) // 2, rank)

    survey: Survey | Residual
    fitted: Fitted | None
    route = guard.verify(game, budget, needed=least)
    if interpolate:
        survey, fitted = cross_game(route, budget, seed)
    else:
        survey = _survey(route, budget, order, seed, at_random=fitter is not None)
        fitted = fit_network(fitter, survey, rank, seed) if fitter else None
    return Fit(survey, game.names, queries.spent(), game.output, rounding_of(survey.values), fitted)


def refuse_unknown(surrogate: str | Fitter, *further: str) -> None:
    """Refuse a name that is no surrogate, neither here nor among a domain's ``further`` ones."""
    names = [*further, "gp", "cross", *FITTERS]
    if not callable(surrogate) and surrogate not in (*names, "cp"):
        raise ValueError(f"unknown surrogate {surrogate!r}; choose from {names}")


def _survey(
    route: guard.Route, budget: int | None, order: int, seed: int, at_random: bool
) -> Survey:
    """Spend the budget on random pairs, or else on those that the Gaussian process chooses."""
    n, rng = route.n_players, np.random.default_rng(seed)
    n_pairs = fit_queries(n, budget) // 2
    with progress.bar("Querying", 2 * n_pairs, "queries") as bar:
        if at_random:
            answers = Answers.none(n)
            answers.ask(route, sample_pairs(n, n_pairs, rng), bar)
            survey = survey_answers(answers)
        else:
            survey = survey_game(route, n_pairs, order, rng, bar)
    if survey.complete:  # the result will have no errors, so the game must not be random
        asked = np.vstack([survey.pairs, ~survey.pairs])
        confirm(route, survey.values.ravel()[np.lexsort(asked.T[::-1])], budget)
    return survey
