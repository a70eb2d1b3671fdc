"""The one guard: a game must give the same answer twice, and a shortcut the model's own answer.

To mask an input changes how a model is called: in batches, on converted rows, on a part of a
graph. Any of those can change its answer without an error. So each shortcut is held to the slow
route, which asks one coalition at a time, and that is held to the model on the user's own input.

:func:`verify` does so before a method starts. A result that claims to be exact also passes
:func:`~tnshap_edu._support.repeats.confirm` afterwards.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from tnshap_edu._support import queries
from tnshap_edu._support.budget import affords, left
from tnshap_edu._support.common import Array, Coalitions
from tnshap_edu._support.tolerance import agree, same
from tnshap_edu.games import Game, all_rows, as_coalitions, coalitions_at

Way = Callable[[Coalitions], Any]


RANDOM = (
    "the model gave two different answers to one input, {:.8g} and {:.8g}, so it defines no game. "
    "Is dropout still on, or does it draw noise or shots? Pass a torch module itself or call its "
    "eval(), fix the seed inside a function, or return the mean."
)
UNFAITHFUL = (
    "the model gives {:.8g} for the input as you passed it, but {:.8g} for a copy of it with "
    "nothing masked. It may need its input in another form. Wrap it in a function that converts "
    "the input, and that answers each input of a batch as it would alone."
)


class GuardedGame(Game):
    """A game that is made from a model, with shortcuts that are used only if they agree with it.

    Parameters
    ----------
    alone : function of coalitions
        The slow route that is right. It is given one coalition at a time, with shape (1, n).
    shortcuts : sequence of functions of coalitions
        Routes that take whole batches, with the fastest first.
    own : function of no arguments
        Calls the model on the user's input, in the form that they gave it. It returns the
        explained number as a NumPy scalar or a tensor, in the model's own precision.
    n_players, names, output
        As in :class:`~tnshap_edu.games.Game`.

    Examples
    --------
    The shortcut subtracts its batch's mean, so the slow route is taken.

    >>> slow = lambda present: present @ [1, 2]
    >>> fast = lambda present: slow(present) - slow(present).mean()
    >>> game = GuardedGame(slow, [fast], own=lambda: 3.0, n_players=2)
    >>> game([[0, 1]]), game.queries
    (array([2.]), 10)
    """

    def __init__(
        self,
        alone: Way,
        shortcuts: Sequence[Way],
        own: Callable[[], Any],
        n_players: int,
        names: Iterable[Any] | None = None,
        *,
        output: str | None = None,
    ) -> None:
        super().__init__(alone, n_players, names, output=output)
        halves = np.arange(self.n_players) % 2 == 0
        self.trials = np.array([halves, ~halves, np.zeros_like(halves)])
        self.shortcuts, self.own = shortcuts, own
        self._route: Route | None = None

    @queries.resumable
    def __call__(self, coalitions: ArrayLike) -> Array:
        present = as_coalitions(coalitions, self.n_players)
        self._route = self._route or verify(self)
        return self._route.ask(present, step=queries.MAX_BATCH)

    def ask_own(self) -> float:
        """Pay for the model's answer to the user's own input."""

        def answer(_: Array) -> Any:
            self.queries += 1
            given = self.own()
            return given.reshape(1) if hasattr(given, "reshape") else [given]

        return queries.ask(answer, np.zeros(1), describe=lambda _: "the unmasked input")[0]

    def first_shortcut(self, prediction: float, room: float) -> Way | None:
        """The first shortcut that agrees with the slow route, of those that ``room`` pays for."""
        trials = np.vstack([np.ones(self.n_players, dtype=bool), self.trials])
        affordable = int(np.clip((room - len(self.trials)) / len(trials), 0, len(self.shortcuts)))
        if not affordable:
            return None
        real = np.append(prediction, Route(self).ask(self.trials))
        for shortcut in self.shortcuts[:affordable]:
            found = queries.attempt(Route(self, shortcut).answer, trials)
            if found is not None and agree(real, found):
                return shortcut
        return None


@dataclass(frozen=True)
class Route:
    """How one call asks a game: in batches by a ``shortcut``, or else one coalition at a time."""

    game: Game
    shortcut: Way | None = None
    prediction: float | None = None  # the full coalition's value, if it was given twice

    @property
    def n_players(self) -> int:
        return self.game.n_players

    def ask(self, coalitions: Coalitions, step: int | None = None) -> Array:
        """Pay for the values of these coalitions."""
        return self._ask(coalitions, lambda some: some, step)

    def table(self) -> Array:
        """Pay for the flattened value table, without holding all of its coalitions at once."""
        return self._ask(all_rows(self.n_players), lambda rows: coalitions_at(rows, self.n_players))

    def answer(self, present: Coalitions) -> Any:
        self.game.queries += len(present)
        return (self.shortcut or self.game.value)(present)

    def _ask(self, questions: np.ndarray, spell: Callable, step: int | None = None) -> Array:
        def describe(row: int) -> str:
            return f"the coalition {self.game.describe(spell(questions[row : row + 1])[0])}"

        step = step if self.shortcut else 1
        return queries.ask(lambda q: self.answer(spell(q)), questions, step=step, describe=describe)


def players_of(game: Any) -> int:
    """The number of players, if this is a game at all."""
    if not isinstance(game, Game):
        raise TypeError(
            f"this needs a Game, got {type(game).__name__}. Make one with Game(value, n), or with "
            "the game function of tabular or graphs."
        )
    return game.n_players


def verify(game: Game, budget: int | None = None, needed: int = 0) -> Route:
    """Check a game, and return the fastest route that is right.

    It costs 2 queries for a plain game and 9 for a model's, and leaves ``needed`` of the budget
    alone. A shortcut that the budget cannot pay to check is not taken.
    """
    model = game if isinstance(game, GuardedGame) else None
    slow = Route(game)
    # A plain game is defined on batches, so to ask it a batch is no shortcut.
    route = slow if model else Route(game, game.value)
    if game.trusted or not affords(needed + 2, budget):
        return route

    everyone = np.ones((1, game.n_players), dtype=bool)
    ask_directly = model.ask_own if model else lambda: slow.ask(everyone)[0]
    first, second = ask_directly(), slow.ask(everyone)[0]
    if not same(first, second):
        again = ask_directly() if model and affords(1, budget) else second
        if same(first, again):
            refuse(UNFAITHFUL, first, second)
        refuse(RANDOM, first, again)
    shortcut = model.first_shortcut(second, left(budget) - needed) if model else None
    return replace(route, shortcut=shortcut or route.shortcut, prediction=second)


def refuse(message: str, first: float, second: float) -> NoReturn:
    """Raise for two answers that contradict each other, and keep none for a second attempt."""
    queries.discard()
    raise ValueError(message.format(first, second))
