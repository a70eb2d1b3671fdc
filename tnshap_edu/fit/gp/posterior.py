r"""A Gaussian process on the odd or the even part of a game.

Given the part's values :math:`y` at :math:`m` pairs, with Gram matrix :math:`K = L L^\top`, the
posterior mean is :math:`\sum_j \alpha_j k(\cdot, S_j)` for :math:`\alpha = K^{-1} y`. A score is
linear in the game, so its posterior variance is :math:`\operatorname{Var} I_T - \|L^{-1} c_T\|^2`,
where :math:`c_T` holds its covariances with the queries.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular

from tnshap_edu import owen
from tnshap_edu._support.common import Array, Coalitions, Indices, slices
from tnshap_edu.fit.gp.belief import Mixture
from tnshap_edu.fit.gp.kernels import Monomials, Product, Spikes, lower_strips
from tnshap_edu.networks.combinators import Mirror, Sum
from tnshap_edu.networks.cp import CP, enough_points

TILE = 256  # the side of a block of the Gram matrix that is computed at once, within the cache


class Process:
    """The posterior of the part of a game for which ``f(complement) = sign * f(coalition)``.

    Parameters
    ----------
    kernels : list of (amplitude, kernel)
    coalitions : boolean array of shape (m, n_players)
        The smaller member of each queried pair.
    values : array of shape (m,)
    sign : 1 for the even part, and -1 for the odd part
    scale : float
        The unit that ``values`` and the kernels are measured in.
    """

    def __init__(
        self, kernels: Mixture, coalitions: Coalitions, values: Array, sign: int, scale: float
    ) -> None:
        self.kernels, self.coalitions, self.values = kernels, coalitions, values
        self.sign, self.scale, self.n_players = sign, scale, coalitions.shape[1]
        gram = self.lower_gram(coalitions)
        upper = cholesky(gram.T, overwrite_a=True, check_finite=False)  # in place, in this layout
        self.factor, self.alpha = upper.T, cho_solve((upper, False), values, check_finite=False)
        self.weights = self.alpha  # of the mean

    def gram(self, left: Coalitions, right: Coalitions) -> Array:
        """The prior covariance of the part between two batches."""
        total = np.zeros((len(left), len(right)))
        for rows, columns in product(slices(len(left), TILE), slices(len(right), TILE)):
            tile = total[rows, columns]
            for amplitude, kernel in self.kernels:
                tile += amplitude * kernel.gram(left[rows], right[columns], self.sign)
        return total

    def lower_gram(self, coalitions: Coalitions) -> Array:
        """The same within one batch. Only the lower triangle is sure to be filled."""
        total = np.zeros((len(coalitions), len(coalitions)))
        for rows, columns in lower_strips(len(coalitions), TILE):
            total[rows, columns] = self.gram(coalitions[rows], coalitions[columns])
        return total

    def cross(self, coalitions: Coalitions, subsets: Indices) -> Array:
        """The prior covariance of the part with the scores of ``subsets``."""
        total = np.zeros((len(coalitions), len(subsets)))
        for amplitude, kernel in self.kernels:
            own = mirrored = kernel.cross(coalitions, subsets)
            if isinstance(kernel, Product) and kernel.tilt:  # the others treat complements alike
                mirrored = self.sign * kernel.cross(~coalitions, subsets)
            total += 2 * amplitude * (own + mirrored)
        return total

    def whiten(self, covariances: Array) -> Array:
        """Apply :math:`L^{-1}`, which turns the queries into independent pieces of news."""
        return solve_triangular(self.factor, covariances, lower=True, check_finite=False)

    def later_misses(self, start: int) -> Array:
        """The errors, in the game's units, at the queries from ``start`` on, given the others."""
        return self.scale * self.factor[start:, start:] @ self.whiten(self.values)[start:]

    def left_out(self) -> tuple[Array, Array]:
        """The error at each query if it alone is left out, and the variance forecast for it."""
        inverse = lapack.dtrtri(self.factor.T)[0]
        precisions = np.einsum("pq,pq->p", inverse, inverse)  # the diagonal of K^-1
        return self.alpha / precisions, 1 / precisions

    def pass_through(self, part: Array) -> None:
        """Move the mean onto other values, in the game's units. The errors stay as they were."""
        self.weights = cho_solve((self.factor.T, False), part / (self.scale or 1))

    def variances(self, subsets: Indices, news: Array) -> Array:
        """The scores' posterior variances, given ``news = whiten(cross(coalitions, subsets))``."""
        prior = sum(4 * amplitude * kernel.prior(subsets) for amplitude, kernel in self.kernels)
        explained = np.sum(news**2, axis=0)
        return np.maximum(prior - explained, 1e-15 * prior)  # the subtraction's own rounding

    def relevance(self, subsets: Indices) -> Array:
        """How much each set's members matter together, on a log scale. Own terms rank first."""
        rates = next(kernel.rates for _, kernel in self.kernels if isinstance(kernel, Product))
        own = [k.prior(subsets) > 0 for _, k in self.kernels if isinstance(k, Monomials)]
        return np.log(rates)[subsets].sum(axis=1) + 100 * np.sum(own, axis=0)

    def representatives(self, subsets: Indices, count: int) -> Indices:
        """Pick up to ``count`` rows: the most relevant sets, and an even spread of the others."""
        ranked = np.argsort(self.relevance(subsets), kind="stable")
        if len(ranked) <= count:
            return ranked
        spread = np.linspace(0, len(ranked) - count // 2 - 1, count // 2).astype(np.intp)
        return np.r_[ranked[spread], ranked[-(count // 2) :]]

    def networks(self, order: int | None = None) -> Iterator[owen.Extension]:
        """Yield networks whose sum :math:`h` gives the mean, as ``scale * (h + sign * mirror)``.

        Given an ``order``, they leave out the quirks that no score of that order can feel.
        """
        for amplitude, kernel in self.kernels:
            weights = amplitude * self.weights
            if isinstance(kernel, Product) and kernel.tilt:
                both = np.vstack([self.coalitions, ~self.coalitions])
                yield kernel.network(both, np.r_[weights, self.sign * weights])
            elif order and isinstance(kernel, Spikes):
                felt = kernel.felt(self.coalitions, order)
                yield kernel.network(self.coalitions[felt], 2 * weights[felt])
            else:
                yield kernel.network(self.coalitions, 2 * weights)

    @property
    def rank(self) -> int:
        """The number of rank-one terms in :meth:`networks`."""
        return sum(network.rank for network in self.networks() if isinstance(network, CP))

    def scores(self, order: int, rule: str = "gauss") -> Array:
        """Owen's integral of the mean, for an order of this part's parity.

        A network and its mirror image then score the same, so only one is read out.
        """
        total = []
        for network in self.networks(order):
            n_points = None
            if isinstance(network, CP) and rule == "gauss":
                n_points = enough_points(network.factors, order)
            total.append(owen.integrate(network, order, rule, n_points=n_points))
        return 2 * self.scale * np.sum(total, axis=0)

    def mean(self) -> Sum:
        """The posterior mean, which passes through every query."""
        half = Sum((self.scale, network) for network in self.networks())
        return Sum([(1, half), (self.sign, Mirror(half))])
