r"""The one read-out: Owen's integral along the diagonal of the unit cube.

For the multilinear extension :math:`F` of a game, the Shapley interaction index of a set
:math:`T` of :math:`k` players is

.. math:: I_T = \int_0^1 \partial_T F(t, \dots, t) \, dt .

The integrand is a polynomial of degree at most :math:`n - k`, so a quadrature rule with
enough points gives the integral exactly. In code it is ``weights @ derivatives``. Below come that
sum, then what it asks of :math:`F`, and last the rules that give the points and the weights.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cache
from itertools import combinations, product
from math import ceil, comb, log, sqrt
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike

from tnshap_edu._support.common import (
    Array,
    Indices,
    checked_order,
    player_names,
    slices,
    whole_number,
)
from tnshap_edu._support.progress import watched
from tnshap_edu.explanation import Explanation, by_subset

CHUNK = 2**21  # numbers held at once for a batch of points, which bounds the memory
RULES = {"gauss": "Gauss–Legendre", "chebyshev": "Chebyshev–Vandermonde"}


def integrate(
    extension: "Extension",
    order: int,
    rule: str = "gauss",
    *,
    n_points: int | None = None,
    subsets: ArrayLike | None = None,
) -> Array:
    """Owen's integral for the sets of exactly ``order`` players.

    Parameters
    ----------
    extension : Extension
        The multilinear extension to read out.
    order : int
        The number of players in each set.
    rule : "gauss" or "chebyshev"
        The quadrature rule. Both are exact, and Gauss's needs half the points.
    n_points : int, optional
        By default, enough to be exact to rounding. With fewer, the result is approximate.
    subsets : array of shape (count, order), optional
        The sets to score. By default all of them, in dictionary order.

    Returns
    -------
    array of shape (count,)
        The Shapley interaction index of each set.

    Examples
    --------
    >>> from tnshap_edu import games
    >>> from tnshap_edu.networks.table import Table
    >>> integrate(Table(games.glove(1, 2).table()), order=1) * 6
    array([4., 1., 1.])
    """
    n = extension.n_players
    if n_points is None and rule == "gauss":
        n_points = enough_points(n, order)
    t, weights = quadrature(n, order, rule, n_points)
    diagonal = np.outer(t, np.ones(n))  # one row (t, ..., t) for each point
    if subsets is None:
        n_sets = comb(n, checked_order(order, n))
        integrals = np.zeros(n_sets)
        for part in watched(slices(len(t), CHUNK // n_sets), "Reading out"):
            integrals += weights[part] @ extension.derivatives(diagonal[part], order)
    else:
        chosen = _checked(subsets, n, order)
        integrals = weights @ corner_differences(extension, diagonal, chosen)
    if not np.isfinite(integrals).all():
        raise ValueError("the extension is not finite on the diagonal; its values may overflow")
    return integrals


class Extension(ABC):
    """A multilinear extension :math:`F`: all that the read-out needs to know of a game.

    A subclass sets ``n_players`` and writes :meth:`evaluate`. If it knows a faster way
    than corner differences, it also overrides :meth:`derivatives`.
    """

    n_players: int
    description = "a multilinear extension"

    @abstractmethod
    def evaluate(self, z: Array) -> Array:
        """:math:`F` at each row of a float array of shape (batch, n_players)."""

    def derivatives(self, z: Array, order: int) -> Array:
        """The mixed partials of all sets of ``order`` players, shape (batch, n choose order)."""
        return corner_differences(self.evaluate, z, all_subsets(self.n_players, order))

    def __call__(self, z: ArrayLike) -> Array:
        """Evaluate :math:`F` at rows of probabilities, or the game at rows of booleans."""
        points = np.asarray(z, dtype=float)
        if points.ndim != 2 or points.shape[1] != self.n_players:
            raise ValueError(f"z needs shape (batch, {self.n_players}), got {points.shape}")
        return self.evaluate(points)

    def explain(
        self, order: int = 2, *, names: Iterable[Any] | None = None, rule: str = "gauss"
    ) -> Explanation:
        """Read off orders 1 to ``order``, exactly for the game that this extension holds."""
        n = self.n_players
        labels = player_names(names, n)
        orders = [integrate(self, k, rule) for k in range(1, checked_order(order, n) + 1)]
        base_value, prediction = self([np.zeros(n), np.ones(n)]).tolist()
        method = f"Owen's integral on {self.description} ({RULES[rule]})"
        return Explanation(by_subset(n, orders), labels, base_value, prediction, method, queries=0)


def corner_differences(extension: Callable[[Array], Array], z: Array, subsets: Indices) -> Array:
    r"""Differentiate a multilinear function exactly, from its values alone.

    :math:`F` is a straight line in each :math:`z_i`, so its slope is its value at 1 minus
    its value at 0. Doing that for each of the :math:`k` players in :math:`T` gives

    .. math:: \partial_T F(z) = \sum_{c \in \{0,1\}^k} (-1)^{k - |c|} F(z \text{ with } z_T = c).

    Takes ``z`` of shape (batch, n) and ``subsets`` of shape (count, k), and returns shape
    (batch, count).
    """
    count, k = subsets.shape
    derivatives = np.zeros((len(z), count))
    for part in slices(count, CHUNK // z.size):
        for corner in product([0, 1], repeat=k):
            sign = (-1) ** (k - sum(corner))
            values = extension(_moved(z, subsets[part], corner))
            derivatives[:, part] += sign * values.reshape(len(z), -1)
    return derivatives


def _moved(z: Array, subsets: Indices, corner: tuple[int, ...]) -> Array:
    """A copy of each point for each set, with that set's coordinates put at the corner."""
    copies = np.repeat(z[:, None], len(subsets), axis=1)  # point, set, player
    np.put_along_axis(copies, subsets[None], corner, axis=2)
    return copies.reshape(-1, z.shape[1])


def all_subsets(n_players: int, order: int) -> Indices:
    """Every set of exactly ``order`` players, one a row, in dictionary order."""
    return np.array(list(combinations(range(n_players), order)), dtype=np.intp)


def quadrature(
    n_players: int, order: int, rule: str = "gauss", n_points: int | None = None
) -> tuple[Array, Array]:
    """A rule's points and weights; by default the fewest that are exact at this order."""
    least = least_points(n_players, order, rule)
    make = gauss_legendre if rule == "gauss" else chebyshev
    return make(least if n_points is None else n_points)


_legendre = cache(leggauss)  # it solves an eigenproblem, and fits ask for the same rule often


def gauss_legendre(n_points: int) -> tuple[Array, Array]:
    """Points and weights on [0, 1] that are exact up to degree ``2 * n_points - 1``.

    >>> gauss_legendre(2)
    (array([0.21132487, 0.78867513]), array([0.5, 0.5]))
    """
    points, weights = _legendre(whole_number(n_points, "n_points"))  # on [-1, 1]
    return (points + 1) / 2, weights / 2


def chebyshev(n_points: int) -> tuple[Array, Array]:
    r"""Points and weights on [0, 1] that are exact up to degree ``n_points - 1``.

    Interpolating values :math:`y` at the Chebyshev points means solving :math:`V c = y`
    with the Vandermonde matrix :math:`V`. If :math:`m` holds the integrals of the basis,
    the integral is :math:`m^\top V^{-1} y`, so the weights solve :math:`V^\top w = m`.
    The basis is the Chebyshev polynomials: with powers of :math:`t`, the condition number
    of :math:`V` would grow exponentially.

    >>> chebyshev(3)[1] * 9
    array([2., 5., 2.])
    """
    points = chebpts1(whole_number(n_points, "n_points"))  # on [-1, 1]
    vandermonde = chebvander(points, len(points) - 1)
    moments = [0.0 if degree % 2 else 2 / (1 - degree**2) for degree in range(len(points))]
    return (points + 1) / 2, np.linalg.solve(vandermonde.T, moments) / 2


def least_points(n_players: int, order: int, rule: str = "gauss") -> int:
    """The fewest points at which a rule is exact for every game, at exactly this order.

    >>> least_points(10, 1), least_points(10, 3), least_points(10, 1, "chebyshev")
    (5, 4, 10)
    """
    if rule not in RULES:
        raise ValueError(f"unknown rule {rule!r}; choose from {list(RULES)}")
    degree = n_players - whole_number(order, "order")
    if degree < 0:
        raise ValueError(f"{n_players} players have no set of order {order}")
    return degree // 2 + 1 if rule == "gauss" else degree + 1


def enough_points(n_players: int, order: int) -> int:
    r"""The Gauss–Legendre points that are exact, or fewer if their error is below rounding.

    A score is the mean of :math:`m + 1 = n - k + 1` numbers, one for each size of coalition. If
    none exceeds :math:`B`, then :math:`M` points err by at most
    :math:`4B (1 + m / 4M) e^{-2M^2 / m}`. This count keeps that below :math:`2^{-53}` of those
    numbers' mean size. The book's appendix on networks derives the bound.

    >>> enough_points(10, 1), enough_points(200, 1), enough_points(1000, 1)
    (5, 69, 159)
    """
    least = least_points(n_players, order)
    degree = max(1, n_players - order)
    return min(least, ceil(sqrt(degree * log(degree * 2**26.5))))


def _checked(subsets: ArrayLike, n_players: int, order: int) -> Indices:
    chosen = np.asarray(subsets)
    if chosen.size and (
        chosen.shape[1:] != (order,)
        or not np.isin(chosen, np.arange(n_players)).all()
        or not np.diff(np.sort(chosen)).all()
    ):
        raise ValueError(f"each subset needs {order} different players from 0 to {n_players - 1}")
    return chosen.astype(np.intp).reshape(-1, order)
