"""Array types, and the small helpers that every layer shares."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import comb
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Coalitions = NDArray[np.bool_]
Indices = NDArray[np.intp]
Subset = tuple[int, ...]

MAX_SCORES = 2_000_000  # all triples of 200 players fit; all quadruples do not


def whole_number(value: Any, what: str, least: int = 1) -> int:
    """Return ``value`` as an ``int``, or say why it is no whole number of at least ``least``.

    >>> whole_number(1e3, "budget")
    1000
    """
    whole = isinstance(value, Integral) or isinstance(value, float) and value.is_integer()
    if isinstance(value, bool) or not whole or value < least:
        raise ValueError(f"{what} must be a whole number of at least {least}, got {value!r}")
    return int(value)


def slices(count: int, step: int) -> list[slice]:
    """Cut ``count`` rows into one or more batches of ``step``, or of 1 if that is 0.

    >>> slices(3, 2)
    [slice(0, 2, None), slice(2, 3, None)]
    """
    step = max(1, step)
    return [slice(start, min(start + step, count)) for start in range(0, max(1, count), step)]


def as_numpy(given: Any) -> np.ndarray:
    """Any array as NumPy's. A tensor's floats become doubles, since NumPy lacks some of theirs."""
    if is_a(given, "torch", "Tensor"):
        given = given.detach().cpu()
        given = given.double() if given.is_floating_point() else given
    return np.asarray(given)


def real_array(values: Any, what: str) -> Array:
    """Copy ``values`` into an array of floats, or say that they are not all finite and real."""
    given = as_numpy(values)
    if np.iscomplexobj(given) or not np.isfinite(array := given.astype(float)).all():
        raise ValueError(f"{what} must hold finite real numbers")
    return array


def real_answers(given: Any, count: int) -> tuple[Array, float]:
    """A model's ``count`` answers as floats, and the relative rounding of their own type."""
    epsilon = 0.0
    if is_a(given, "torch", "Tensor") and given.is_floating_point():
        epsilon = sys.modules["torch"].finfo(given.dtype).eps
    values = as_numpy(given)
    if values.shape not in [(count,), (count, 1)]:
        raise ValueError(
            f"a game must return one number a coalition: for {count} coalitions "
            f"it returned shape {values.shape}"
        )
    if values.dtype.kind not in "biufO":
        raise ValueError(f"a game's values must be real numbers, got dtype {values.dtype}")
    if values.dtype.kind == "f":
        epsilon = max(epsilon, float(np.finfo(values.dtype).eps))
    return values.reshape(count).astype(np.float64), epsilon


def checked_order(order: int, n_players: int) -> int:
    """Return the highest order to compute, or refuse one with too many subsets to list.

    No subset is larger than the set of all players, so a higher order is lowered to that.
    """
    order = min(whole_number(order, "order"), n_players)
    count = 0
    for k in range(1, order + 1):
        count += comb(n_players, k)
        if count > MAX_SCORES:
            raise ValueError(
                f"order {order} of {n_players} players has more scores than the limit of "
                f"{MAX_SCORES:,}. Use order={k - 1} or less, or group the players."
            )
    return order


def player_names(names: Iterable[Any] | None, n_players: int) -> tuple[str, ...]:
    """Return one distinct name a player; by default ``x0``, ``x1`` and so on."""
    if names is None:
        return tuple(f"x{i}" for i in range(n_players))
    labels = tuple(str(name) for name in names)
    if len(labels) != n_players:
        raise ValueError(f"got {len(labels)} names for {n_players} players")
    if len(set(labels)) < n_players:
        repeated = [name for name, count in Counter(labels).items() if count > 1]
        raise ValueError(f"each player needs its own name, but these repeat: {repeated}")
    return labels


def is_a(value: Any, library: str, kind: str) -> bool:
    """Test for a library's type without importing it: if it is not loaded, this is not one."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, getattr(module, kind))


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional library, so that its absence names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        # Naming this interpreter makes pip add to the copy of the package that is running.
        raise ModuleNotFoundError(
            f"{error.name} is not installed. Run: "
            f'"{sys.executable}" -m pip install "tnshap-edu[{extra}]"',
            name=error.name,
        ) from error
