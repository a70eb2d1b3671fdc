"""Cooperative games: a number for every coalition of players.

A coalition is a row of booleans, and a batch of them has shape (batch, n_players).
A value table has shape (2, ..., 2). Player ``i`` is its axis ``i``, with 0 for absent and
1 for present, so in the flattened table player 0 is the most significant bit.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tnshap_edu._support.common import (
    Array,
    Coalitions,
    Indices,
    player_names,
    real_answers,
    whole_number,
)

MAX_TABLE_PLAYERS = 25  # a table of 2^25 values takes 268 MB


class Game:
    """A game :math:`v`: the worth :math:`v(S)` of every coalition :math:`S` of some players.

    Parameters
    ----------
    value : callable
        Maps a boolean array of shape (batch, n_players) to an array of shape (batch,).
    n_players : int
        The number of players.
    names : sequence of str, optional
        One distinct name per player.
    output : str, optional
        What a value is, and on which scale, such as ``"probability of 'spam'"``.
    trusted : bool
        Whether ``value`` is known not to be random. If not, a few coalitions are asked again.

    Attributes
    ----------
    queries : int
        The number of coalitions evaluated so far.

    Examples
    --------
    >>> game = Game(lambda present: present.sum(axis=1) ** 2, n_players=3)
    >>> game([[1, 0, 1], [1, 1, 1]])
    array([4., 9.])
    >>> game.queries
    2
    """

    def __init__(
        self,
        value: Callable[[Coalitions], ArrayLike],
        n_players: int,
        names: Iterable[Any] | None = None,
        *,
        output: str | None = None,
        trusted: bool = False,
    ) -> None:
        if not callable(value):
            raise TypeError("value must be a function of coalitions; for a table use from_table")
        self.value = value
        self.n_players = whole_number(n_players, "n_players")
        self.names = player_names(names, self.n_players)
        self.output = output
        self.trusted = trusted
        self.queries = 0

    def __repr__(self) -> str:
        return f"Game of {self.n_players} players"

    def __call__(self, coalitions: ArrayLike) -> Array:
        """Evaluate a batch of coalitions, given as rows of booleans or of zeros and ones."""
        present = as_coalitions(coalitions, self.n_players)
        self.queries += len(present)
        return self._finite(self.value(present.copy()), present)

    def table(self) -> Array:
        """Evaluate all :math:`2^n` coalitions, and return a table of shape (2, ..., 2)."""
        return _in_batches(self).reshape((2,) * self.n_players)

    def describe(self, coalition: Coalitions) -> str:
        """Write a coalition as the set of its members' names."""
        members = ", ".join(self.names[i] for i in np.flatnonzero(coalition))
        return f"{{{members}}}" if members else "{} (the empty one)"

    @classmethod
    def from_table(
        cls, coalitions: ArrayLike, values: ArrayLike, names: Iterable[Any] | None = None
    ) -> "Game":
        """Make a game from all :math:`2^n` coalitions, in any order, and their values.

        >>> Game.from_table([[1, 1], [0, 0], [1, 0], [0, 1]], [9, 1, 2, 3]).table()
        array([[1., 3.],
               [2., 9.]])
        """
        present, given = as_coalitions(coalitions), np.asarray(values)
        n_players = present.shape[1]
        table = np.empty(len(all_rows(n_players)))
        game = cls(lambda batch: table[_rows_of(batch)], n_players, names, trusted=True)
        if given.shape not in [(len(present),), (len(present), 1)]:
            raise ValueError(f"got {len(present)} coalitions but values of shape {given.shape}")
        rows = _rows_of(present)
        _refuse_gaps(game, rows)
        table[rows] = game._finite(given, present)
        return game

    def _finite(self, given: Any, coalitions: Coalitions) -> Array:
        values, _ = real_answers(given, len(coalitions))
        for row in np.flatnonzero(~np.isfinite(values)):
            raise ValueError(
                f"the value of the coalition {self.describe(coalitions[row])} is {values[row]}, "
                "which is not finite"
            )
        return values


def all_coalitions(n_players: int) -> Coalitions:
    """List every coalition, in the order of the flattened value table.

    >>> all_coalitions(2).astype(int).tolist()
    [[0, 0], [0, 1], [1, 0], [1, 1]]
    """
    return coalitions_at(all_rows(n_players), n_players)


def airport(costs: Sequence[float], names: Iterable[Any] | None = None) -> Game:
    """Each aircraft needs a runway of some cost, and a coalition pays for the longest."""
    needs = _amounts(costs, "costs")
    return Game(lambda present: (present * needs).max(axis=1), len(needs), names, trusted=True)


def voting(seats: Sequence[float], quota: float, names: Iterable[Any] | None = None) -> Game:
    """A coalition is worth 1 if its seats reach the quota, and 0 otherwise."""
    weights = _amounts(seats, "seats")
    # Shares such as 0.1 + 0.7 fall short of 0.8 by rounding alone.
    needed = _amounts([quota], "quota")[0] * (1 - 1e-14)
    return Game(lambda present: present @ weights >= needed, len(weights), names, trusted=True)


def glove(n_left: int, n_right: int) -> Game:
    """Each player owns one left or one right glove, and a coalition is worth its pairs."""
    n_left, n_right = whole_number(n_left, "n_left"), whole_number(n_right, "n_right")
    names = [f"left {i}" for i in range(n_left)] + [f"right {i}" for i in range(n_right)]

    def pairs(present: Coalitions) -> Array:
        return np.minimum(present[:, :n_left].sum(axis=1), present[:, n_left:].sum(axis=1))

    return Game(pairs, n_left + n_right, names, trusted=True)


def unanimity(n_players: int, subset: Iterable[int] | None = None) -> Game:
    """A coalition is worth 1 if it holds all of ``subset`` (by default, everyone)."""
    members = list(range(n_players) if subset is None else subset)
    if not set(members) <= set(range(n_players)):
        raise ValueError(f"subset must hold players from 0 to {n_players - 1}, got {members}")
    return Game(lambda present: present[:, members].all(axis=1), n_players, trusted=True)


def random(n_players: int, seed: int | np.random.Generator = 0) -> Game:
    """A game with no structure at all: every value is an independent standard normal."""
    coalitions = all_coalitions(n_players)
    return Game.from_table(coalitions, np.random.default_rng(seed).normal(size=len(coalitions)))


def _in_batches(game: Game) -> Array:
    """``game(all_coalitions(n))``, a batch at a time, so that an interrupt loses little."""
    from tnshap_edu._support.queries import ask, resumable

    n = game.n_players
    return resumable(ask)(lambda rows: game(coalitions_at(rows, n)), all_rows(n))


def _refuse_gaps(game: Game, rows: Indices) -> None:
    counts, faults = np.bincount(rows, minlength=2**game.n_players), []
    for fault, wrong in [("repeated", counts > 1), ("missing", counts == 0)]:
        for coalition in coalitions_at(np.flatnonzero(wrong)[:1], game.n_players):
            faults.append(f"the coalition {game.describe(coalition)} is {fault}")
    if faults:
        raise ValueError(
            f"a table needs each of its {len(counts)} rows once, but {' and '.join(faults)}"
        )


def _amounts(values: Sequence[float], what: str) -> Array:
    amounts = np.array(values, dtype=float)
    if amounts.ndim != 1 or not np.all(np.isfinite(amounts) & (amounts >= 0)):
        raise ValueError(f"{what} must be finite and not negative, got {values}")
    return amounts


def as_coalitions(coalitions: ArrayLike, n_players: int | None = None) -> Coalitions:
    """Read rows of booleans, or of zeros and ones, as a batch of coalitions."""
    rows = np.asarray(coalitions)
    if rows.ndim != 2:
        raise ValueError(
            f"coalitions need shape (batch, n_players), got {rows.shape}. Pass a row of booleans "
            "for each coalition; for just one, use game([row])[0]."
        )
    if n_players not in (None, rows.shape[1]):
        raise ValueError(f"coalitions need {n_players} columns, got {rows.shape[1]}")
    if rows.dtype != bool and not np.isin(rows, [0, 1]).all():
        raise ValueError("a coalition holds only 0 or False (absent) and 1 or True (present)")
    return rows.astype(bool, copy=False)


def all_rows(n_players: int) -> Indices:
    """Number the coalitions. Written in binary, a number is its coalition."""
    if n_players > MAX_TABLE_PLAYERS:
        raise ValueError(
            f"{n_players} players have 2^{n_players} coalitions, and the limit for listing them "
            f"is {MAX_TABLE_PLAYERS} players. Use explain(game, budget=...) to fit a surrogate."
        )
    return np.arange(2**n_players)


def coalitions_at(rows: Indices, n_players: int) -> Coalitions:
    """The coalitions at some rows of the flattened table: each row number's binary digits."""
    bits = np.unpackbits(rows.astype(">u4").view(np.uint8)).reshape(len(rows), 32)
    return bits[:, 32 - n_players :].astype(bool)


def _rows_of(coalitions: Coalitions) -> Indices:
    rows = np.zeros(len(coalitions), dtype=np.intp)
    for present in coalitions.T:
        rows = 2 * rows + present
    return rows
