r"""Networks shaped like a graph: one core a node, and one bond an edge.

``bonds`` is a list of pairs of nodes. ``cores[i]`` has shape (2, rank, ..., rank). Its first
axis is absent or present, and it has one more axis for each bond at node ``i``, in the order
of that list. With :math:`B_i = (1 - z_i) A_i[0] + z_i A_i[1]`, the extension is

.. math:: F(z) = \sum_{\text{a value on each bond}} \ \prod_i B_i[\text{the bonds at } i].
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from tnshap_edu._support.common import Array, real_array, slices, whole_number
from tnshap_edu.networks import contraction
from tnshap_edu.owen import CHUNK, Extension

Bond = tuple[int, int]
MAX_MULTIPLICATIONS = 10**7  # for one value of F; this also bounds the memory, at about 0.4 GB


def legs_of(n_players: int, bonds: Iterable[Sequence[int]]) -> list[list[int]]:
    """For each node, the numbers of its bonds.

    >>> legs_of(4, [(0, 1), (1, 2)])
    [[0], [0, 1], [1], []]
    """
    legs: list[list[int]] = [[] for _ in range(n_players)]
    for number, bond in enumerate(bonds):
        if len(bond) != 2 or bond[0] == bond[1] or not all(0 <= i < n_players for i in bond):
            raise ValueError(f"a bond joins two nodes from 0 to {n_players - 1}, got {bond}")
        for node in bond:
            legs[node].append(number)
    return legs


def cost(n_players: int, bonds: Sequence[Bond], rank: int) -> int:
    """The multiplications in one contraction, found without making any core.

    >>> cost(3, [(0, 1), (1, 2), (0, 2)], rank=10)
    1100
    """
    return contraction.plan(legs_of(n_players, bonds), [rank] * len(bonds)).multiplications


class AlignedNetwork(Extension):
    """A game held as a tensor network with the shape of a graph.

    Parts that no bond joins are multiplied, so a sum over them needs a bridge;
    :func:`tnshap_edu.fit.aligned.layout` adds those.

    Examples
    --------
    Two nodes and one bond of size 2 hold :math:`F(z) = 1 + 6 z_0 z_1`.

    >>> cores = [[[1, 0], [1, 2]], [[1, 0], [1, 3]]]
    >>> e = AlignedNetwork(cores, [(0, 1)]).explain()
    >>> e.values, e[0, 1]
    (array([3., 3.]), 6.0)
    """

    description = "a graph-aligned network"

    def __init__(self, cores: Iterable[ArrayLike], bonds: Iterable[Bond]) -> None:
        self.cores = [real_array(core, f"core {i}") for i, core in enumerate(cores)]
        self.bonds = list(bonds)
        self.n_players = whole_number(len(self.cores), "the number of cores")
        legs = legs_of(self.n_players, self.bonds)
        sizes: dict[int, int] = {}
        for i, core in enumerate(self.cores):
            if core.shape[:1] != (2,) or core.ndim != 1 + len(legs[i]) or not core.size:
                raise ValueError(
                    f"core {i} needs an axis of size 2 and one for each of its {len(legs[i])} "
                    f"bonds, got shape {core.shape}"
                )
            for bond, size in zip(legs[i], core.shape[1:], strict=True):
                if sizes.setdefault(bond, size) != size:
                    raise ValueError(
                        f"the bond {self.bonds[bond]} has size {sizes[bond]} at one end "
                        f"and {size} at the other"
                    )
        self.ranks = tuple(sizes[bond] for bond in range(len(self.bonds)))
        self.plan = contraction.plan(legs, self.ranks)
        if self.plan.multiplications > MAX_MULTIPLICATIONS:
            raise ValueError(
                f"one contraction of this network would pass the limit of {MAX_MULTIPLICATIONS:,} "
                "multiplications. Use fewer or smaller bonds."
            )

    def __repr__(self) -> str:
        return f"AlignedNetwork of {self.n_players} nodes and {len(self.bonds)} bonds"

    @property
    def n_parameters(self) -> int:
        """The number of entries in all the cores."""
        return sum(core.size for core in self.cores)

    def evaluate(self, z: Array) -> Array:
        parts = (mix(self.cores, _presence(rows)) for rows in self._chunks(z))
        return np.concatenate([contraction.contract(mixed, self.plan)[-1] for mixed in parts])

    def derivatives(self, z: Array, order: int) -> Array:
        # Differentiating in z_i swaps the mixture (1 - z_i, z_i) for (-1, 1). We do that to all
        # but the last player of a set, and one gradient then serves every choice of the last.
        columns = []
        for others in combinations(range(self.n_players - 1), order - 1):
            parts = []
            for rows in self._chunks(z):
                presence = _presence(rows)
                presence[list(others)] = [[-1.0], [1.0]]
                parts.append(gradient(self.cores, presence, self.plan))
            columns.append(np.concatenate(parts)[:, max(others, default=-1) + 1 :])
        return np.concatenate(columns, axis=1)

    def jacobian(self, cores: Sequence[Array], z: Array) -> list[Array]:
        """With ``cores`` in place of its own, the derivative of :math:`F` in each of them.

        Returns one array a core, of shape (batch, 2, rank, ..., rank).
        """
        parts = []
        for presence in map(_presence, self._chunks(z)):
            around = contraction.environments(mix(cores, presence), self.plan)
            pairs = zip(presence, around, strict=True)
            parts.append([np.einsum("sb,...b->s...b", p, e, order="C") for p, e in pairs])
        whole = [np.concatenate(b, -1) for b in zip(*parts, strict=True)] if parts[1:] else parts[0]
        return [np.moveaxis(block, -1, 0) for block in whole]

    def _chunks(self, z: Array) -> Iterator[Array]:
        return (z[rows] for rows in slices(len(z), CHUNK // self.plan.entries))


def mix(cores: Sequence[Array], presence: Array) -> list[Array]:
    """The :math:`B_i`, with the batch last, from weights of shape (n_players, 2, batch)."""
    pairs = zip(cores, presence, strict=True)
    return [(core.reshape(2, -1).T @ p).reshape(*core.shape[1:], p.shape[1]) for core, p in pairs]


def gradient(cores: Sequence[Array], presence: Array, plan: contraction.Plan) -> Array:
    r"""Differentiate the extension for every node, in one pass forwards and one back.

    Only one factor holds :math:`z_i`. So with :math:`E_i` the rest of the network,

    .. math:: \partial_i F(z) = \langle A_i[1] - A_i[0], \ E_i \rangle .

    Returns shape (batch, n_players).
    """
    around = contraction.environments(mix(cores, presence), plan)
    slopes = [
        np.tensordot(core[1] - core[0], outside, axes=core.ndim - 1)
        for core, outside in zip(cores, around, strict=True)
    ]
    return np.stack(slopes, axis=1)


def _presence(z: Array) -> Array:
    return np.ascontiguousarray(np.stack([1 - z.T, z.T], axis=1))  # i s b
