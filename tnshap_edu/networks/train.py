r"""Tensor trains: one core a player, in a row.

``cores[i]`` has shape (left, 2, right). Its slices ``cores[i][:, 0]`` and ``cores[i][:, 1]``
are the matrices :math:`A_i[0]` (absent) and :math:`A_i[1]` (present), and a coalition is
worth the product of one matrix from each core. The two outermost bonds have size 1.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from tnshap_edu._support.common import Array, real_array, whole_number
from tnshap_edu.games import MAX_TABLE_PLAYERS
from tnshap_edu.owen import Extension

MAX_VOTING_ENTRIES = 2 * 10**8  # 1.6 GB of cores


def voting_cores(seats: Sequence[int], quota: int) -> list[Array]:
    """Write a weighted vote as a train whose bond is the tally so far, capped at the quota.

    >>> TensorTrain(voting_cores([2, 1, 1], 3)).explain(order=1).values * 6
    array([4., 1., 1.])
    """
    quota = whole_number(quota, "quota", least=0)
    whole_number(len(seats), "the number of voters")
    cores, tallies, entries = [], np.array([0]), 0
    for count in seats:
        after = np.minimum(tallies[:, None] + [0, whole_number(count, "seats", least=0)], quota)
        tallies = np.unique(after)
        entries += after.size * len(tallies)
        _refuse_too_many(entries)
        cores.append(after[:, :, None] == tallies)  # a 1 from each old tally to its new one
    cores[-1] = cores[-1] @ (tallies == quota)[:, None]
    return [core.astype(float) for core in cores]


def left_environments(cores: Sequence[Array], z: Array) -> list[Array]:
    r"""The row vectors :math:`L_i = B_0 \cdots B_{i-1}`. The last of the n + 1 is :math:`F(z)`."""
    left = [np.ones((len(z), 1))]
    for core, presence in zip(cores, z.T[:, :, None], strict=True):
        left.append((1 - presence) * (left[-1] @ core[:, 0]) + presence * (left[-1] @ core[:, 1]))
    return left


def gradient(cores: Sequence[Array], z: Array) -> Array:
    r"""Differentiate a train's extension for every player, in two sweeps.

    Only one factor of :math:`F(z) = B_0 \cdots B_{n-1}` holds :math:`z_i`, so

    .. math:: \partial_i F(z) = L_i \, (A_i[1] - A_i[0]) \, R_i ,

    with :math:`L_i` and :math:`R_i` the products before and after it. Sharing them costs
    :math:`O(n \chi^2)` for each row of ``z``, and the result has the shape of ``z``.

    Examples
    --------
    The slopes of :math:`F(z) = (1 + z_0)(1 + 3 z_1)` at :math:`z = (1, 0)`:

    >>> cores = [np.array([[[1.0], [2.0]]]), np.array([[[1.0], [4.0]]])]
    >>> gradient(cores, np.array([[1.0, 0.0]]))
    array([[1., 6.]])
    """
    left = left_environments(cores, z)
    right = np.ones((len(z), 1))
    slopes = np.empty(z.shape)
    for i in reversed(range(len(cores))):
        absent, present = right @ cores[i][:, 0].T, right @ cores[i][:, 1].T
        slopes[:, i] = np.einsum("bl,bl->b", left[i], present - absent)
        right = absent + z[:, i, None] * (present - absent)
    return slopes


def mix(core: Array, presence: Array) -> Array:
    """:math:`B_i = (1 - z_i) A_i[0] + z_i A_i[1]` for a batch, shape (batch, left, right)."""
    return np.tensordot(np.stack([1 - presence, presence], axis=1), core, axes=(1, 1))


def mixed_partials(cores: Sequence[Array], z: Array, order: int) -> Array:
    r"""Differentiate a train's extension for every set of ``order`` players, in two sweeps.

    The sweep from the right carries, in ``right[k]``, one environment for each way to
    differentiate ``k`` of the players passed so far. The next player either stays out of
    such a set or joins it, and closing with the left environment finishes the sets in
    which it comes first. All pairs cost :math:`O(n^2 \chi^2)` for each row of ``z``.

    Returns shape (batch, n choose order), with the sets in dictionary order.
    """
    left = left_environments(cores, z)
    right = [np.ones((len(z), 0, 1))] * order  # batch, set, bond
    right[0] = np.ones((len(z), 1, 1))  # only the empty set exists yet
    finished = []
    for i in reversed(range(len(cores))):
        slope = cores[i][:, 1] - cores[i][:, 0]
        closing = left[i] @ slope  # batch, bond
        finished.append(np.einsum("bsr,br->bs", right[-1], closing))
        mixed = mix(cores[i], z[:, i]).transpose(0, 2, 1)
        for k in reversed(range(1, order)):
            right[k] = np.concatenate([right[k - 1] @ slope.T, right[k] @ mixed], axis=1)
        right[0] = right[0] @ mixed
    return np.concatenate(finished[::-1], axis=1)


class TensorTrain(Extension):
    """A game held as a tensor train, also called a matrix product state.

    Examples
    --------
    A sum needs a bond of 2, whatever its length: one slot for the total and one for a 1.

    >>> from tnshap_edu import Game
    >>> table = Game(lambda present: present @ [1, 2, 3, 4, 5], 5).table()
    >>> train = TensorTrain.from_table(table)
    >>> train.ranks, train.explain().values
    ((2, 2, 2, 2), array([1., 2., 3., 4., 5.]))
    """

    description = "a tensor train"

    def __init__(self, cores: Iterable[ArrayLike]) -> None:
        self.cores = [real_array(core, f"core {i}") for i, core in enumerate(cores)]
        self.n_players = whole_number(len(self.cores), "the number of cores")
        bond = 1
        for i, core in enumerate(self.cores):
            if core.ndim != 3 or core.shape[1] != 2 or not core.size:
                raise ValueError(f"core {i} needs shape (left, 2, right), got {core.shape}")
            if core.shape[0] != bond:
                reason = f"core {i - 1} has a right bond of {bond}" if i else "a train starts at 1"
                raise ValueError(f"core {i} has a left bond of {core.shape[0]}, but {reason}")
            bond = core.shape[2]
        if bond != 1:
            raise ValueError(f"the last core has a right bond of {bond}, but a train ends at 1")

    def __repr__(self) -> str:
        return f"TensorTrain of {self.n_players} players with ranks {self.ranks}"

    @classmethod
    def from_table(
        cls, table: ArrayLike, *, rank: int | None = None, tolerance: float = 0.0
    ) -> "TensorTrain":
        """Compress a table of shape (2, ..., 2) by TT-SVD.

        The error is at most ``tolerance`` times the table's norm, unless that needs a bond
        above ``rank``. With neither, the train equals the table to rounding.
        """
        from tnshap_edu.networks import compression  # only those who compress need to load it

        return cls(compression.tt_svd(compression.as_table(table), rank, tolerance))

    def round(self, *, rank: int | None = None, tolerance: float = 0.0) -> "TensorTrain":
        """Compress as :meth:`from_table` would, without ever forming the table.

        The table's norm counts all coalitions alike. With many players it then barely sees the
        nearly empty and nearly full ones, on which Shapley values depend. So past 25 players,
        ``rank`` and ``tolerance`` apply in a norm that counts all sizes alike.
        """
        from tnshap_edu.networks import compression

        if self.n_players > MAX_TABLE_PLAYERS:
            return TensorTrain(compression.round_by_size(self.cores, rank, tolerance))
        return TensorTrain(compression.round_cores(self.cores, rank, tolerance))

    @property
    def ranks(self) -> tuple[int, ...]:
        """The sizes of the n - 1 inner bonds."""
        return tuple(core.shape[2] for core in self.cores[:-1])

    @property
    def n_parameters(self) -> int:
        """The number of entries in all the cores."""
        return sum(core.size for core in self.cores)

    def evaluate(self, z: Array) -> Array:
        return left_environments(self.cores, z)[-1][:, 0]

    def derivatives(self, z: Array, order: int) -> Array:
        return gradient(self.cores, z) if order == 1 else mixed_partials(self.cores, z, order)


def _refuse_too_many(entries: int) -> None:
    if entries > MAX_VOTING_ENTRIES:
        raise ValueError(
            f"these seats give too many different tallies: the train would pass its limit "
            f"of {MAX_VOTING_ENTRIES:,} entries. Count the seats in coarser units."
        )
