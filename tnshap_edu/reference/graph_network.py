r"""TN-SHAP-G (Heidari and Rabusseau, 2026): a tensor network with the shape of a graph.

Node :math:`i` has a core :math:`A_i` of shape (2, rank, ..., rank): absent or present, then one
axis per bond at that node. With :math:`B_i = (1 - z_i) A_i[0] + z_i A_i[1]`,

.. math:: F(z) = \sum_{\text{a value on each bond}} \ \prod_i B_i[\text{the bonds at } i].

The method queries the game, fits the cores to the answers, and reads the scores off :math:`F`.
The paper trains the cores by gradient descent. Here alternating least squares does it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tnshap_edu._support.common import Array, checked_order, whole_number
from tnshap_edu.explanation import Explanation
from tnshap_edu.games import Game
from tnshap_edu.owen import Extension
from tnshap_edu.reference.train_fit import draw_coalitions

Tensor = tuple[Array, list[int]]  # an array (axis 0 is the batch), and each other axis's bond
MAX_ENTRIES = 1024  # the most numbers that a tensor may hold for one coalition


def tn_shap_g(
    game: Game,
    edges: Iterable[Sequence[int]],
    *,
    budget: int,
    rank: int,
    order: int = 2,
    seed: int = 0,
    sweeps: int = 100,
    starts: int = 4,
    ridges: tuple[float, float] = (0.1, 1e-8),
) -> Explanation:
    """Fit a network shaped like the graph to random queries, and read it at Chebyshev points.

    Each of the ``edges``, a pair of the ``game``'s players, is a bond of size ``rank``. We query
    ``budget`` coalitions and fit ``starts`` networks, all drawn at random from ``seed``. The best
    fit gives a score to every set of up to ``order`` players. Each fit makes ``sweeps`` sweeps,
    during which the damping of a step shrinks from the first of ``ridges`` to the second.
    """
    n, edges, rng = game.n_players, list(edges), np.random.default_rng(seed)
    _check_sizes(n, budget, rank, order, starts)
    networks = [GraphNetwork(n, edges, rank, rng) for _ in range(starts)]

    # Query the game. The first coalition is the empty one, and the last is the full one.
    z = draw_coalitions(n, budget, rng).astype(float)
    values = game(z)
    scale = values.std() or 1.0
    targets = (values - values.mean()) / scale

    # Fit every start, since one may stall, and keep the best. Every second one starts as noise.
    for network in networks[1::2]:
        network.randomise(rng)  # suits a game that is nothing like a constant
    for network in networks:
        for ridge in np.geomspace(*ridges, sweeps):
            network.sweep(z, targets, ridge)
    errors = [np.var(network(z) - targets) for network in networks]  # var ignores a constant
    best = networks[np.argmin(errors)]
    best.cores[0] *= scale  # F is linear in each core, so this restores the game's units

    # Read out. The fit may be off by a constant, so v(empty) and v(full) come from the game.
    found = best.explain(order, names=game.names, rule="chebyshev")
    return replace(
        found, base_value=values[0], prediction=values[-1], queries=len(z), output=game.output
    )


def join(first: Tensor, second: Tensor) -> Tensor:
    """Multiply two tensors, and sum over the bonds that they share."""
    (a, a_bonds), (b, b_bonds) = first, second
    every = sorted({*a_bonds, *b_bonds})
    shared = set(a_bonds) & set(b_bonds)
    still_open = [bond for bond in every if bond not in shared]

    def axes(bonds: list[int]) -> list[int]:
        """Labels for einsum: 0 for the batch, and a small number for each bond."""
        return [0] + [1 + every.index(bond) for bond in bonds]

    operands: list[Any] = [a, axes(a_bonds), b, axes(b_bonds), axes(still_open)]
    return np.einsum(*operands, optimize=True), still_open


class GraphNetwork(Extension):
    """One core per node and one bond per edge. It starts near the constant function 1.

    From ``Extension`` it inherits ``explain``, and ``network(z)``, which calls ``evaluate``."""

    description = "a graph-aligned network"

    def __init__(
        self, n_players: int, edges: Iterable[Sequence[int]], rank: int, rng: np.random.Generator
    ) -> None:
        self.n_players, self.rank = n_players, rank
        self.order, self.bonds = plan(n_players, edges, rank)
        self.cores = []
        for own in self.bonds:
            core = 0.1 * rng.normal(size=[2] + [rank] * len(own))
            every_bond_at_0 = [0] * len(own)
            for presence in (0, 1):  # these two entries alone would give F = 1
                core[presence, *every_bond_at_0] = 1
            self.cores.append(core)

    def randomise(self, rng: np.random.Generator) -> None:
        """Start again, from cores that are all noise."""
        self.cores = [rng.normal(size=core.shape) / np.sqrt(self.rank) for core in self.cores]

    def mixed(self, i: int, z: Array) -> Tensor:
        """:math:`B_i`, the core averaged over its node's presence, for each row of ``z``."""
        presence = np.column_stack([1 - z[:, i], z[:, i]])
        return np.tensordot(presence, self.cores[i], axes=1), self.bonds[i]

    def evaluate(self, z: Array) -> Array:
        """Join the nodes one by one, until no bond is left open."""
        values = []
        for part in np.array_split(z, 1 + len(z) // 1000):  # a part at a time, to save memory
            taken = nothing(len(part))
            for i in self.order:
                taken = join(taken, self.mixed(i, part))
            values.append(taken[0])
        return np.concatenate(values)

    def sweep(self, z: Array, values: Array, ridge: float) -> None:
        """Improve each core in turn, with the others fixed."""
        afters = [nothing(len(z))]  # the part after each node, from the last node to the first
        for i in reversed(self.order[1:]):
            afters.append(join(afters[-1], self.mixed(i, z)))

        before = nothing(len(z))
        for i in self.order:
            # Its open bonds are those of node i. Both lists are sorted, so their axes match.
            environment, _ = join(before, afters.pop())
            self.improve(i, z, environment.reshape(len(z), -1), values, ridge)
            before = join(before, self.mixed(i, z))

    def improve(self, i: int, z: Array, environment: Array, values: Array, ridge: float) -> None:
        """Take one damped step of least squares in the entries of core ``i``."""
        present = z[:, [i]]
        design = np.hstack([(1 - present) * environment, present * environment])
        residual = values - design @ self.cores[i].ravel()
        design -= design.mean(axis=0)  # so no step is spent on a constant, which changes no score
        damping = ridge * len(z) * np.eye(design.shape[1])
        step = np.linalg.solve(design.T @ design + damping, design.T @ residual)
        self.cores[i] += step.reshape(self.cores[i].shape)


def nothing(batch: int) -> Tensor:
    """The product of no cores: the number 1, with no bond."""
    return np.ones(batch), []


def plan(
    n_players: int, edges: Iterable[Sequence[int]], rank: int
) -> tuple[list[int], list[list[int]]]:
    """An order of the nodes that keeps few bonds open, and each node's bonds, numbered by edge.

    Separate parts get an extra bond, a bridge, since F could otherwise only be their product.
    """
    pairs = sorted({(min(i, j), max(i, j)) for i, j in edges if i != j})
    if not all(i >= 0 and j < n_players for i, j in pairs):
        raise ValueError(f"an edge joins two players from 0 to {n_players - 1}")
    bonds = [[b for b, pair in enumerate(pairs) if i in pair] for i in range(n_players)]

    order: list[int] = []
    open_bonds: set[int] = set()  # between the nodes taken and the nodes waiting
    while len(order) < n_players:
        waiting = [i for i in range(n_players) if i not in order]
        neighbours = [i for i in waiting if open_bonds & set(bonds[i])]
        candidates = neighbours or waiting  # no bond is open at the start, or when a part is done
        # Taking a node closes those of its bonds that were open, and opens the others.
        open_after = {i: open_bonds.symmetric_difference(bonds[i]) for i in candidates}
        node = min(candidates, key=lambda i: len(open_after[i]))
        if order and not neighbours:  # this node starts another part
            bridge = (order[-1], node)
            return plan(n_players, [*pairs, bridge], rank)
        order.append(node)
        open_bonds = open_after[node]

        width = max(len(open_bonds), len(bonds[node]))  # of the part taken, or of this node's core
        if rank**width > MAX_ENTRIES:
            raise ValueError(
                f"node {node} needs {rank}^{width} entries, and the limit is {MAX_ENTRIES:,}. "
                "Lower the rank, or leave out some edges."
            )
    return order, bonds


def _check_sizes(n_players: int, budget: int, rank: int, order: int, starts: int) -> None:
    whole_number(budget, "budget", least=min(2 * n_players + 2, 2**n_players))
    whole_number(rank, "rank")
    whole_number(starts, "starts")
    checked_order(order, n_players)
