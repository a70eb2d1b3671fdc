"""The one place that pays for queries, counts them, and keeps them when a call breaks off.

A front door is marked ``@resumable``, and sends every query through :func:`ask`. The answers go
into a ledger that belongs to that one call, so a new call never meets an old answer. If the call
fails, its exception gets a method ``resume``, which runs the call again with the same ledger. A
door asks the same questions in the same order each time, so the second run finds its answers
there, and pays only for those that are missing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar
from zlib import crc32

import numpy as np

from tnshap_edu._support.common import Array, real_answers
from tnshap_edu._support.progress import watched

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

LEAST_BATCH, MAX_BATCH = 16, 2**14


@dataclass
class Entry:
    """The answers to one :func:`ask`, with NaN where one is missing."""

    checksum: int
    answers: Array
    failed: bool = False


@dataclass
class Ledger:
    """What one call has bought, and how far its present attempt has come."""

    entries: list[Entry] = field(default_factory=list)
    epsilon: float = 0.0
    turn: int = 0
    spent: int = 0

    def entry_for(self, questions: tuple[np.ndarray, ...]) -> Entry:
        """The next entry, if it is for these questions, and otherwise a blank one."""
        count = len(questions[0])
        checksum = hash((count, *(crc32(np.ascontiguousarray(part).data) for part in questions)))
        if self.turn == len(self.entries) or self.entries[self.turn].checksum != checksum:
            self.entries[self.turn :] = [Entry(checksum, np.full(count, np.nan))]
        self.turn += 1
        self.spent += count
        return self.entries[self.turn - 1]


_ledger: ContextVar[Ledger | None] = ContextVar("ledger", default=None)


def ask(
    value: Callable[..., Any],
    *questions: np.ndarray,
    step: int | None = None,
    describe: Callable[[int], str] = "query {}".format,
) -> Array:
    """Return ``value(*questions)``, one finite number a row, and count each row as a query.

    The rows are asked ``step`` at a time. By default a batch is a sixteenth of the job, which is
    the most that a failure can lose. ``describe`` names the row of a bad answer.
    """
    ledger = _current()
    answers = ledger.entry_for(questions).answers
    step = step or int(np.clip(ledger.spent // 16, LEAST_BATCH, MAX_BATCH))
    # Not `slices`: with a step of 1, its list would be far larger than the answers.
    for start in watched(range(0, len(answers), step), "Querying"):
        missing = start + np.flatnonzero(~np.isfinite(answers[start : start + step]))
        if len(missing) == 0:
            continue
        with _using(None):  # a model that calls this package keeps accounts of its own
            given = value(*(part[missing] for part in questions))
        answers[missing], precision = real_answers(given, len(missing))
        ledger.epsilon = max(ledger.epsilon, precision)
        for row in missing[~np.isfinite(answers[missing])]:
            raise ValueError(f"the value of {describe(row)} is {answers[row]}, which is not finite")
    return answers.copy()


def attempt(value: Callable[..., Any], *questions: np.ndarray) -> Array | None:
    """Ask a shortcut in one batch, and return ``None`` if the model cannot be called that way."""
    ledger = _current()
    turn = ledger.turn
    if turn < len(ledger.entries) and ledger.entries[turn].failed:
        ledger.entry_for(questions)  # a resumed call must take the route that it took before
        return None
    try:
        with _using(ledger):
            return ask(value, *questions, step=MAX_BATCH)
    except OSError:  # a lost connection says nothing about the shortcut
        raise
    except Exception:  # a model that was not written for a shortcut may fail in any manner
        ledger.entries[turn].failed = True
        return None


def spent() -> int:
    """The queries of the running call so far, those of its earlier attempts included."""
    return _current().spent


def epsilon() -> float:
    """The relative rounding of the coarsest type that this call's answers have come in."""
    return _current().epsilon


def discard() -> None:
    """Drop this call's answers, because they contradict each other."""
    for entry in _current().entries:
        entry.answers[:] = np.nan


def resumable(door: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Give a front door a ledger. A door that another door calls shares the outer one's."""

    @wraps(door)
    def call(*args: Any, **options: Any) -> Result:
        if _ledger.get() is not None:
            return door(*args, **options)
        # A second attempt must find the same arguments, and draw the same coalitions.
        arguments = [_listed(argument) for argument in args]
        options = {name: _listed(option) for name, option in options.items()}
        if "seed" in options:
            options["seed"] = _repeatable(options["seed"])
        return Call(door, arguments, options, Ledger())()

    return call


@dataclass(repr=False)
class Call:
    """Finish a call that broke off, and pay only for the answers that are missing."""

    door: Callable[..., Any]
    arguments: list[Any]
    options: dict[str, Any]
    ledger: Ledger

    def __call__(self) -> Any:
        self.ledger.turn = self.ledger.spent = 0
        try:
            with _using(self.ledger):
                return self.door(*self.arguments, **self.options)
        except BaseException as error:
            vars(error)["resume"] = self
            held = sum(int(np.isfinite(entry.answers).sum()) for entry in self.ledger.entries)
            if held:
                self._keep_inputs()
                error.add_note(
                    f"This exception holds {held:,} answers. Its resume() finishes the call, and "
                    "pays only for the rest. In a notebook, run: import sys; "
                    "sys.last_value.resume()"
                )
            raise

    def _keep_inputs(self) -> None:
        """Copy every argument but the first. That is the model, which the user may now mend."""
        model = next(iter(signature(self.door).parameters))
        self.arguments[1:] = map(_as_it_is_now, self.arguments[1:])
        for name in self.options.keys() - {model}:
            self.options[name] = _as_it_is_now(self.options[name])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # an exception must still reach another process; a model may not


def _current() -> Ledger:
    return _ledger.get() or Ledger()


@contextmanager
def _using(ledger: Ledger | None) -> Iterator[None]:
    token = _ledger.set(ledger)
    try:
        yield
    finally:
        _ledger.reset(token)


def _repeatable(seed: Any) -> Any:
    """A seed that gives the same draws each time that it is used."""
    try:
        rng = np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise ValueError(f"seed must be a whole number of at least 0, got {seed!r}") from None
    return int(rng.integers(2**31)) if seed is None or seed is rng else seed


def _listed(argument: Any) -> Any:
    return list(argument) if isinstance(argument, Iterator) else argument


def _as_it_is_now(argument: Any) -> Any:
    """A copy of a row or a graph, so that a later edit cannot part it from its answers."""
    with suppress(Exception):  # what cannot be copied must not hide the error being raised
        return deepcopy(argument)
    return argument
