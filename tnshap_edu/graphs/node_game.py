"""The masked-node game: absent nodes take the baseline's features, and the edges stay."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from tnshap_edu._support.common import Coalitions, slices
from tnshap_edu._support.guard import GuardedGame, Way
from tnshap_edu._support.torch_call import cached_layers, evaluating, module_of
from tnshap_edu.games import Game
from tnshap_edu.graphs import forward_call
from tnshap_edu.graphs.forward_call import Model, Output, Pick, whole_numbers
from tnshap_edu.graphs.structure import one_graph

ROWS = 2**14  # nodes and arcs, over all the coalitions of one vectorised call
ENTRIES = 2**22  # node features, likewise


def game(
    model: Model,
    data: Data,
    *,
    baseline: Any = 0.0,
    output: Output = None,
    players: Iterable[int] | None = None,
) -> Game:
    r"""Make the game :math:`v(S) = f(G, X_S)` whose players are the nodes of one graph.

    Row :math:`i` of :math:`X_S` is the node's own if :math:`i \in S`, else the baseline's.
    The model only ever sees one graph, so it cannot mix coalitions up. A function is called
    once per coalition. A torch module runs many at once, if ``torch.vmap`` can vectorise it.
    To choose otherwise, set the model's attribute ``vectorise`` to True or False.

    Parameters
    ----------
    model : torch module or function
        With ``forward(x, edge_index, batch)``, ``forward(x, edge_index)`` or ``forward(data)``.
        Other arguments, such as ``edge_attr``, are taken from ``data`` by name. The model
        runs in evaluation mode, on its own device and in its own precision.
    data : torch_geometric.data.Data
        The graph. If it has a list ``names``, they name the players.
    baseline : number, or array of shape (features,) or (nodes, features)
        The features of an absent node. Integer features stay integers if the baseline is
        whole, so for an embedding it names a category.
    output : int, (node, class) or function, optional
        The number to explain, if the model returns several. A function receives the model's
        result, as in ``lambda logits: logits.softmax(-1)[0, 1]``.
    players : sequence of int, optional
        The nodes that play. The others keep their features. By default, all nodes play.

    Returns
    -------
    Game
        Before its first answer, it spends up to 9 queries on checking the model.

    Examples
    --------
    >>> data = Data(x=torch.tensor([2.0, 3.0, 4.0]), edge_index=torch.tensor([[0], [1]]))
    >>> v = game(lambda x, edge_index: x[0] * x[1] + x[2], data)
    >>> v([[1, 1, 0], [0, 1, 1]])
    array([6., 4.])
    """
    return MaskedNodes(model, data, baseline, output).game(players)


class MaskedNodes:
    """A model, one graph and a baseline. ``call`` replaces the usual way to call the model."""

    def __init__(
        self, model: Model, data: Data, baseline: Any, output: Output, call: Model | None = None
    ) -> None:
        self.graph, self.pick = forward_call.placed(one_graph(data), model), Pick(output)
        self.call = call or forward_call.caller(model, self.graph)
        self.description = self.pick.described(getattr(model, "output_name", "model's output"))
        self.features, self.baseline = _common_form(self.graph.x, baseline)
        n, names = len(self.features), self.graph.get("names")
        if not isinstance(names, list | tuple) or not len(names) == len(set(map(str, names))) == n:
            names = [f"node {i}" for i in range(n)]
        self.names = tuple(map(str, names))
        self.vectorise = getattr(model, "vectorise", module_of(model) is not None)
        # The search for caches takes 0.1 s, and the package's own models are known to have none.
        ours = str(getattr(model, "__module__", "")).startswith("tnshap_edu.graphs")
        unseen = [] if ours else cached_layers()
        self.evaluating = partial(evaluating, model, hidden=True, also=unseen)

    def game(self, players: Any = None, faster: Sequence[Way] = ()) -> Game:
        """The game among some of the nodes, with the others present; by default among all."""
        n = len(self.names)
        rule = f"players must be different nodes from 0 to {n - 1}"
        nodes = whole_numbers(range(n) if players is None else players, rule)
        if not nodes or len(set(nodes) & set(range(n))) < len(nodes):
            raise ValueError(f"{rule}, got {nodes}")
        vectorised = [partial(self.values, True, nodes)] if self.vectorise else []
        return GuardedGame(
            alone=partial(self.values, False, nodes),
            shortcuts=[*faster, *vectorised],
            own=lambda: self.number(self.graph.x),
            n_players=len(nodes),
            names=[self.names[node] for node in nodes],
            output=self.description,
        )

    def on_subgraph(self, kept: list[int], node: int, players: list[int]) -> list[Way]:
        """Shortcuts for one node's output, which show the model only the ``kept`` nodes."""

        def call(graph: Data) -> Tensor:
            row = self.call(graph)[kept.index(node)]
            return row.expand(len(self.names), *row.shape)  # where ``output`` expects it

        def values(vectorise: bool, coalitions: Coalitions) -> Tensor:
            part = copy.copy(self)
            part.graph = one_graph(self.graph.subgraph(self.graph.edge_index.new_tensor(kept)))
            part.features, part.baseline, part.call = self.features[kept], self.baseline[kept], call
            return part.values(vectorise, np.searchsorted(kept, players).tolist(), coalitions)

        return [partial(values, way) for way in ([True, False] if self.vectorise else [False])]

    def masked(self, present: Coalitions) -> Tensor:
        """The features for each row of ``present``, with the absent nodes at the baseline."""
        mask = torch.as_tensor(present, device=self.features.device)
        mask = mask.reshape(*mask.shape, *[1] * (self.features.ndim - 1))
        return torch.where(mask, self.features, self.baseline)

    def result(self, x: Tensor) -> Any:
        """All that the model returns, for the graph with these features."""
        graph = copy.copy(self.graph)
        graph.x = x
        for name, value in graph.items():
            if torch.is_tensor(value):
                graph[name] = value.clone()  # the model may write to its input
        with self.evaluating():
            return self.call(graph)

    def number(self, x: Tensor) -> Tensor:
        """The explained number, for the graph with these features."""
        return self.pick(self.result(x))

    def values(self, vectorise: bool, nodes: list[int], coalitions: Coalitions) -> Tensor:
        """The explained number for each coalition of ``nodes``."""
        n, values = len(self.features), []
        most = min(ROWS // (n + self.graph.num_edges), ENTRIES // self.features.numel())
        for rows in slices(len(coalitions), most if vectorise else 1):
            present = np.ones((len(coalitions[rows]), n), dtype=bool)
            present[:, nodes] = coalitions[rows]
            x = self.masked(present)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "There is a performance drop")  # vmap then loops
                values.append(torch.vmap(self.number)(x) if vectorise else self.number(x[0])[None])
        return torch.cat(values).cpu()


def _common_form(features: Tensor, baseline: Any) -> tuple[Tensor, Tensor]:
    """The features and the baseline in one shape and one dtype that truncates neither."""
    try:
        given = baseline if torch.is_tensor(baseline) else torch.tensor(np.array(baseline, float))
        absent = given.detach().cpu().broadcast_to(features.shape)
    except (RuntimeError, TypeError, ValueError) as error:
        raise ValueError(
            f"baseline must be a number, or have shape {tuple(features.shape[1:])} or "
            f"{tuple(features.shape)}"
        ) from error
    if not features.is_floating_point() and (absent.to(features.dtype) != absent).any():
        features = features.to(torch.get_default_dtype())
    return features, absent.to(features)
