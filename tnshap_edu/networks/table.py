"""The multilinear extension of a whole value table: a network of one tensor."""

import numpy as np
from numpy.typing import ArrayLike

from tnshap_edu._support.common import Array, real_array, slices
from tnshap_edu.owen import CHUNK, Extension


def as_table(values: ArrayLike) -> Array:
    """Check a value table of shape (2, ..., 2), as ``Game.table()`` returns it."""
    table = np.asarray(values)
    if set(table.shape) != {2}:
        raise ValueError(
            f"a value table needs shape (2, ..., 2), one axis a player, got {table.shape}. "
            "For a game, pass game.table()."
        )
    return real_array(table, "a value table")


def extension(table: Array, z: Array) -> Array:
    r"""Average the players out of a table, one at a time, for each row of ``z``.

    .. math:: F(z) = \sum_S v(S) \prod_{i \in S} z_i \prod_{i \notin S} (1 - z_i)

    Each step halves the table, so a row costs :math:`O(2^n)`.

    >>> extension(np.array([[0.0, 0.0], [0.0, 8.0]]), np.array([[0.5, 0.25]]))
    array([1.])
    """
    rest = table.reshape(1, -1)
    for presence in z.T[:, :, None]:
        absent, present = np.split(rest, 2, axis=1)
        rest = (1 - presence) * absent + presence * present
    return rest[:, 0]


class Table(Extension):
    """The multilinear extension of a value table of shape (2, ..., 2)."""

    description = "the value table"

    def __init__(self, table: ArrayLike) -> None:
        self.table = as_table(table)
        self.n_players = self.table.ndim

    def evaluate(self, z: Array) -> Array:
        parts = slices(len(z), CHUNK // self.table.size)
        return np.concatenate([extension(self.table, z[part]) for part in parts])
