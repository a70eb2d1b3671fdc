r"""CP networks: sums of products, with one factor a player in each product.

``factors`` has shape (rank, n_players, 2), and ``factors[r, i]`` holds the two numbers
:math:`a_{ri}[0]` (absent) and :math:`a_{ri}[1]` (present). With one weight a term,

.. math:: F(z) = \sum_r c_r \prod_i \bigl((1 - z_i)\, a_{ri}[0] + z_i\, a_{ri}[1]\bigr).

The name is short for "canonical polyadic". The players need no order, as they do in a train.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy

from tnshap_edu import owen
from tnshap_edu._support.common import Array, real_array, slices

CACHED = 2**16  # terms in one pass over the players, few enough to stay in the cache
TINY = 1e-18  # times the slope, stands in for a factor of zero so that it can be divided out


def evaluate(weights: Array, factors: Array, z: Array) -> Array:
    """:math:`F` at each row of ``z``. Here and below, the network may hold complex numbers."""
    values = np.empty(len(z), dtype=factors.dtype)
    for rows in slices(len(z), CACHED // max(1, len(weights))):
        terms = np.ones((len(z[rows]), len(weights)), dtype=factors.dtype)
        for i, presence in enumerate(z[rows].T):
            terms *= np.stack([1 - presence, presence], axis=1) @ factors[:, i].T
        values[rows] = terms @ weights
    return values


def subset_sums(weights: Array, ratios: Array, order: int) -> Array:
    r"""Compute :math:`\sum_r c_r \prod_{i \in T} x_{ri}` for every set of ``order`` columns.

    All pairs take one matrix product. Larger sets fix their first member and recurse. Axes in
    front of the terms are a batch.

    >>> subset_sums(np.array([1.0]), np.array([[2.0, 3.0, 5.0]]), order=2)
    array([ 6., 10., 15.])
    """
    n = ratios.shape[-1]
    if order == 1:
        return (weights[..., None, :] @ ratios)[..., 0, :]
    if order == 2:
        above_diagonal = np.arange(n)[:, None] < np.arange(n)
        return ((weights[..., None] * ratios).mT @ ratios)[..., above_diagonal]
    starting_with = [
        subset_sums(weights * ratios[..., i], ratios[..., i + 1 :], order - 1)
        for i in range(n - order + 1)
    ]
    return np.concatenate(starting_with, axis=-1)


def mixed_partials(weights: Array, factors: Array, z: Array, order: int) -> Array:
    r"""Differentiate a CP network for every set of ``order`` players.

    Differentiating in :math:`z_i` swaps the factor :math:`b_{ri}(z_i)` for its slope, so

    .. math:: \partial_T F(z) = \sum_r c_r \prod_i b_{ri}
        \prod_{i \in T} \frac{a_{ri}[1] - a_{ri}[0]}{b_{ri}} .

    All pairs cost :math:`O(n^2 \chi)` for each row of ``z``. The result has shape
    (batch, n choose order), with the sets in dictionary order.
    """
    absent, slopes = factors[:, :, 0].copy(), factors[:, :, 1] - factors[:, :, 0]
    partials = []
    for presence in z:
        products, ratios = products_and_ratios(absent, slopes, presence)
        partials.append(subset_sums(weights * products, ratios, order))
    return np.array(partials)


def products_and_ratios(absent: Array, slopes: Array, z: Array) -> tuple[Array, Array]:
    """Each term's product at one point, and each of its slopes over its factor."""
    mixed = absent + z * slopes
    if mixed.all():
        return mixed.prod(axis=-1), slopes / mixed
    mixed = np.where(mixed == 0, TINY * slopes, mixed)
    return mixed.prod(axis=-1), slopes / np.where(mixed == 0, 1, mixed)


def enough_points(factors: Array, order: int) -> int:
    r"""Count the Gauss–Legendre points that integrate every term to rounding error.

    Along the diagonal, a term is a product of lines :math:`m_i + (t - 1/2)\, d_i`. Its part of
    degree :math:`j` is at most :math:`D^j / j!` times its value at the centre, where
    :math:`D = \sum_i |d_i / 2 m_i|`. Gentle factors thus need far fewer points than others.

    >>> gentle = np.tile([0.99, 1.01], (1, 200, 1))
    >>> enough_points(gentle, order=1), owen.enough_points(200, order=1)
    (12, 69)
    """
    least = owen.enough_points(factors.shape[1], order)
    if not (factors > 0).all():
        return least
    absent, present = factors[..., 0], factors[..., 1]
    steepness = np.abs((present - absent) / (present + absent)).sum(axis=1).max(initial=0)
    degrees = 2 * np.arange(1, least + 1)
    too_few = xlogy(degrees, steepness) - gammaln(degrees + 1) > np.log(1e-16)
    return min(least, 1 + int(too_few.sum()))


class CP(owen.Extension):
    """A game held as a weighted sum of products.

    Parameters
    ----------
    weights : array of shape (rank,)
        The weight of each term.
    factors : array of shape (rank, n_players, 2)
        Each term's factor for each player, when absent and when present.

    Examples
    --------
    One term holds the game that pays 6 when the first two players are both present.

    >>> CP([6], [[[0, 1], [0, 1], [1, 1]]]).explain().values
    array([3., 3., 0.])
    """

    description = "a CP network"

    def __init__(self, weights: ArrayLike, factors: ArrayLike) -> None:
        self.weights, self.factors = real_array(weights, "weights"), real_array(factors, "factors")
        shape = self.factors.shape
        if len(shape) != 3 or shape[2] != 2 or not shape[1] or self.weights.shape != shape[:1]:
            raise ValueError(
                "a CP network needs weights of shape (rank,) and factors of shape "
                f"(rank, n_players, 2), got {self.weights.shape} and {shape}"
            )
        self.rank, self.n_players = shape[:2]

    def __repr__(self) -> str:
        return f"CP network of {self.n_players} players with rank {self.rank}"

    @property
    def n_parameters(self) -> int:
        """The number of entries in the weights and the factors."""
        return self.weights.size + self.factors.size

    def evaluate(self, z: Array) -> Array:
        return evaluate(self.weights, self.factors, z)

    def derivatives(self, z: Array, order: int) -> Array:
        return mixed_partials(self.weights, self.factors, z, order)
