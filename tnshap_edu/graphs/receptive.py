r"""Exact scores for a large graph, if the model is a sum of local terms.

After :math:`\ell` rounds of message passing, a node's vector depends only on its *receptive
field* :math:`N_u`, the nodes within :math:`\ell` edges. A sum over the nodes and a linear head
then give :math:`v(S) = \sum_u g_u(S \cap N_u)`, a sum of games that are small enough to list.
Muschalik et al. (2025) build their GraphSHAP-IQ on this fact.
"""

from collections.abc import Iterable

import networkx as nx
import numpy as np
from torch_geometric.data import Data

from tnshap_edu._support import queries
from tnshap_edu._support.common import Array, Coalitions, checked_order, whole_number
from tnshap_edu._support.guard import Route, players_of, verify
from tnshap_edu._support.progress import watched
from tnshap_edu._support.tolerance import agree
from tnshap_edu.enumeration import weighted_means
from tnshap_edu.explanation import Explanation, subsets
from tnshap_edu.games import Game, all_coalitions
from tnshap_edu.graphs.structure import as_networkx

MAX_QUERIES = 2**24
CHUNK = 2**14  # coalitions that are spelt out at once
Piece = tuple[list[int], Array]  # a field, and a value table with one axis for each of its nodes


def receptive_fields(data: Data, hops: int) -> list[list[int]]:
    """The sets of nodes within ``hops`` edges of a node, without those that lie inside another.

    >>> import torch
    >>> path = Data(x=torch.ones(4, 1), edge_index=torch.tensor([[0, 1, 2], [1, 2, 3]]))
    >>> receptive_fields(path, hops=1)
    [[0, 1, 2], [1, 2, 3]]
    """
    graph, hops = as_networkx(data), whole_number(hops, "hops", least=0)
    fields = {frozenset(near) for _, near in nx.all_pairs_shortest_path_length(graph, hops)}
    return sorted(sorted(field) for field in fields if not any(field < other for other in fields))


def peel(route: Route, fields: list[list[int]]) -> list[Piece]:
    """One table per field, which holds what the earlier ones leave over."""
    pieces: list[Piece] = []
    for field in watched(fields, "Enumerating fields"):
        remainders = []
        for inside in np.array_split(all_coalitions(len(field)), 1 + 2 ** len(field) // CHUNK):
            coalitions = np.zeros((len(inside), route.n_players), dtype=bool)
            coalitions[:, field] = inside
            remainders.append(route.ask(coalitions) - _total(pieces, coalitions))
        pieces.append((field, np.concatenate(remainders).reshape([2] * len(field))))
    return pieces


@queries.resumable
def exact_by_fields(game: Game, data: Data, hops: int, order: int = 2) -> Explanation:
    r"""Enumerate each receptive field, and add up the scores.

    The cost is :math:`\sum_u 2^{|N_u|}` queries in place of :math:`2^n`. The sum of the pieces
    is tested on 32 coalitions of all sizes, and a game that it does not match is refused.

    Parameters
    ----------
    game : Game
        The masked-node game of a model with sum or mean pooling and a linear head.
    data : torch_geometric.data.Data
        The game's graph.
    hops : int
        The model's rounds of message passing.
    order : int
        Every set of 1 to ``order`` nodes gets a score.

    Returns
    -------
    Explanation
    """
    n = players_of(game)
    order, fields = checked_order(order, n), receptive_fields(data, hops)
    if len(data.x) != n:
        raise ValueError(f"the graph has {len(data.x)} nodes, but the game has {n} players")
    if sum(2 ** len(field) for field in fields) > MAX_QUERIES:
        raise ValueError(
            f"the largest field has {max(map(len, fields))} nodes, so listing the fields would "
            f"pass the limit of {MAX_QUERIES:,} queries. Use graphs.explain with a budget."
        )
    route = verify(game)
    pieces = peel(route, fields)

    tests = np.random.default_rng(0).random((32, n)) < np.linspace(0, 1, 32)[:, None]
    values, sums = route.ask(tests), _total(pieces, tests)
    spent, gap = queries.spent(), np.abs(values - sums).max()
    if not agree(values, sums, np.ptp(values) * len(fields) ** 0.5):  # each piece is rounded
        raise ValueError(
            f"this game is no sum over fields of {hops} hops: the sum misses by {gap:.2g}. "
            "The model needs sum or mean pooling, a linear head, and no more rounds than hops."
        )

    scores = dict.fromkeys(subsets(n, order), 0.0)
    for field, table in pieces:
        for subset, score in weighted_means(table.ravel(), len(field), order).items():
            scores[tuple(field[i] for i in subset)] += score
    base_value, prediction = values[[0, -1]].tolist()
    method = "enumeration of receptive fields"
    return Explanation(
        scores, game.names, base_value, prediction, method, spent, output=game.output
    )


def _total(pieces: Iterable[Piece], coalitions: Coalitions) -> Array:
    total, present = np.zeros(len(coalitions)), coalitions.T.astype(np.uint8)
    for field, table in pieces:
        total += table[tuple(present[field])]
    return total
