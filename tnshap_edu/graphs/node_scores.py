"""Explain a graph model: a Shapley value for each node, and an interaction for each pair."""

from collections.abc import Iterable
from dataclasses import replace
from math import hypot
from typing import Any

from torch_geometric.data import Data

from tnshap_edu import api
from tnshap_edu._support.budget import covers_table
from tnshap_edu._support.common import checked_order, whole_number
from tnshap_edu._support.queries import resumable
from tnshap_edu.explanation import Explanation
from tnshap_edu.fit import Fitter, fit_surrogate
from tnshap_edu.fit.aligned import aligned_fitter
from tnshap_edu.fit.surrogates import refuse_unknown
from tnshap_edu.graphs.field import among_all_nodes, field_game
from tnshap_edu.graphs.forward_call import Model, Output
from tnshap_edu.graphs.node_game import MaskedNodes
from tnshap_edu.graphs.structure import edges

BLEND_UP_TO = 100  # nodes; beyond, an aligned network of a useful rank takes minutes


@resumable
def explain(
    model: Model,
    data: Data,
    order: int = 2,
    *,
    baseline: Any = 0.0,
    output: Output = None,
    budget: int | None = None,
    seed: int = 0,
    surrogate: str | Fitter | None = None,
    pairs: str = "all",
    players: Iterable[int] | None = None,
    hops: int | None = None,
) -> Explanation:
    """Explain one prediction of a PyTorch Geometric model, with the nodes as players.

    Parameters
    ----------
    model, data, baseline, output, players
        The game, as in :func:`game`.
    order : int
        Every set of 1 to ``order`` nodes gets a score.
    budget : int, optional
        The most coalitions to evaluate, the checks of the model included. By default up to
        14 players are enumerated, and more get 50 queries each.
    seed : int
        Decides which coalitions are queried.
    surrogate : "aligned", "gp", "train", "tree" or "cross", optional
        ``"aligned"`` is the network with the shape of the graph. By default, the game is
        enumerated if it fits the budget. Otherwise that network and the Gaussian process,
        ``"gp"``, are fitted to the same queries and averaged. On a receptive field, or above
        100 nodes, the default is the process alone.
    pairs : "all" or "edges"
        Keep every pair of nodes, or only those that an edge joins.
    hops : int, optional
        How far the model looks, if ``output`` names a node. By default, as many edges as
        PyTorch Geometric's layers run rounds. Only the nodes that near play, once the others
        have been checked for silence; these score 0. If they are not silent, every node plays.

    Returns
    -------
    Explanation
        With standard errors if it was fitted.

    Examples
    --------
    >>> import torch
    >>> data = Data(x=torch.tensor([2.0, 3.0, 4.0]), edge_index=torch.tensor([[0], [1]]))
    >>> e = explain(lambda x, edge_index: x[0] * x[1] + x[2], data, pairs="edges")
    >>> e.values, e[0, 1], len(e.scores)
    (array([3., 3., 4.]), 6.0, 4)
    """
    if pairs not in ("all", "edges"):
        raise ValueError(f'pairs must be "all" or "edges", got {pairs!r}')
    if pairs == "edges" and order not in (1, 2):
        raise ValueError(f'an edge joins two nodes, so pairs="edges" stops at order 2, not {order}')
    masked = MaskedNodes(model, data, baseline, output)
    players = None if players is None else list(players)
    node = masked.pick.index[0] if masked.pick.index and players is None else None
    e, near = explain_nodes(masked, players, node, hops, order, budget, seed, surrogate)
    if near is not None:
        e = among_all_nodes(e, near, masked.names)
    if pairs == "all":
        return e
    kept = [(i,) for i in range(e.n_players)] + (edges(data, players) if order == 2 else [])
    errors = {subset: e.errors.get(subset, 0.0) for subset in kept} if e.errors else {}
    return replace(e, scores={subset: e.scores[subset] for subset in kept}, errors=errors)


def explain_nodes(
    masked: MaskedNodes,
    players: list[int] | None,
    node: int | None,
    hops: int | None,
    order: int,
    budget: int | None,
    seed: int,
    surrogate: str | Fitter | None,
) -> tuple[Explanation, list[int] | None]:
    """Explain the game among ``players``, or else among the field of ``node``, and list that."""
    whole_number(order, "order")
    refuse_unknown(surrogate or "gp", "aligned")
    if hops is not None and node is None:
        raise ValueError("hops= is for one node's output: name the node, and leave out players=")
    hops = None if hops is None else whole_number(hops, "hops", least=0)

    found = None if node is None else field_game(masked, node, hops, order, budget)
    game, players = found or (masked.game(players), players)
    n, order = game.n_players, checked_order(order, game.n_players)
    average = surrogate is None and not found and n <= BLEND_UP_TO
    if surrogate == "aligned" or (average and not covers_table(n, budget)):
        fitter = aligned_fitter(n, edges(masked.graph, players))  # it may refuse, so it is first
        process = fit_surrogate(game, "gp", budget=budget, seed=seed)
        e = process.refit(fitter, seed=seed).explain(order, rule="chebyshev")
        e = blend(e, process.explain(order)) if average else e
    else:
        e = api.explain(game, order, budget=budget, seed=seed, surrogate=surrogate)
    if not found:
        return e, None
    return replace(e, method=f"{e.method} on a receptive field of {n} nodes"), players


def blend(aligned: Explanation, process: Explanation) -> Explanation:
    """Average two fits to the same queries, each weighted by one over its held-out squared error.

    The two err in different ways, so their errors partly cancel. Scores are linear in the
    game, so this is the read-out of the same average of the two surrogates. The standard errors
    follow :meth:`~tnshap_edu.fit.result.Fit.explain`, and the :math:`R^2` is a lower bound.
    """
    own, other = (max(1 - (e.held_out_r2 or 0.0), 1e-16) for e in (aligned, process))
    share = other / (own + other)
    moves = {s: share * (aligned.scores[s] - score) for s, score in process.scores.items()}
    return replace(
        process,
        scores={subset: process.scores[subset] + move for subset, move in moves.items()},
        errors={subset: hypot(process.errors[subset], move) for subset, move in moves.items()},
        method=f"{aligned.method} ({share:.0%}) and of a Gaussian process ({1 - share:.0%})",
        held_out_r2=1 - share * own - (1 - share) * other,
    )
