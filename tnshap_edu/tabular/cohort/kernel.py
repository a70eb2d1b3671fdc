r"""Kernel regression on masked rows: the feature-mapped CP network for few queries.

Two masked rows are alike to the degree :math:`k(u, u') = \prod_i k_i(u_i, u'_i)`, with

.. math:: k_i = \exp(-a_i d^2 - b_i d - c_i [\text{the tags differ}])

for a gap :math:`d` between their positions. The regression on the queries :math:`u^{(q)}` is

.. math:: \hat f(u) = \sum_q \alpha_q \prod_i k_i(u_i, u^{(q)}_i),

a sum of products with one factor per feature. So it is a CP network with one term per query,
and its lift :math:`\xi(x_i)` lists the likeness of :math:`x_i` to each row of the cohort.
"""

from functools import partial

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import minimize

from tnshap_edu._support.common import Array, Indices, slices
from tnshap_edu._support.progress import watched
from tnshap_edu.tabular.cohort.encoding import NUMBER, distances
from tnshap_edu.tabular.cohort.errors import Judged, judge, left_out
from tnshap_edu.tabular.cohort.queries import Queries
from tnshap_edu.tabular.cohort.read_out import kernel_scores

TUNED_ON = 700  # queries that choose the rates; the cost is cubic in this number
FLOOR = 1e-13  # keeps a factor above zero, so that it can be divided out again
ROUGH_POINTS = 4  # of Gauss–Legendre, for the deviations, of which only the size matters


def tune(anchors: Array, picks: Indices, values: Array) -> tuple[Array, float]:
    """Choose the rates (a, b, c) of each feature, and a noise level, by marginal likelihood.

    Query ``q`` shows feature ``i`` at the place ``anchors[picks[q, i], i]``.
    """
    used, picks = np.unique(picks, return_inverse=True)
    count, n = picks.shape
    places = anchors[used].transpose(1, 0, 2)
    apart = distances(places[:, :, None], places[:, None])  # way, feature, anchor, anchor
    shows = np.eye(len(used))[picks]  # query, feature, anchor
    flat = shows.reshape(count, -1)
    has_numbers = (places[:, :, 1] == NUMBER).any(axis=1)
    usual = np.array([[0.2], [0.1], [0.03]]) / n * np.where(has_numbers, 1, [[1], [1], [10]])
    start = np.log([*usual.ravel(), 1e-4])

    def loss(logs: Array) -> tuple[float, Array]:
        rates, noise = np.exp(logs[:-1]).reshape(3, n), np.exp(logs[-1])
        tables = np.einsum("wi,wiab->iab", rates, apart)
        gram = np.exp(-tables[np.arange(n), picks].reshape(count, -1) @ flat.T)
        root = cholesky(gram + noise * np.eye(count), lower=True, check_finite=False)
        inverse = _inverse(root.copy(order="F"))
        weights = inverse @ values
        height = weights @ values / count + 1e-30
        by_entry = (inverse - np.outer(weights, weights) / height) / 2
        by_table = shows.transpose(1, 2, 0) @ (
            ((by_entry * gram) @ flat).reshape(shows.shape).transpose(1, 0, 2)
        )
        slopes = [*(-rates * np.einsum("iab,wiab->wi", by_table, apart)).ravel()]
        slopes.append(noise * np.trace(by_entry))
        misfit = count / 2 * np.log(height) + np.log(np.diag(root)).sum()
        return misfit + np.sum((logs - start) ** 2) / 8, slopes + (logs - start) / 4

    bounds = [(log - 14, log + 9) for log in start]
    best = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 25, "maxfun": 30}).x
    return np.exp(best[:-1]).reshape(3, n), float(np.exp(best[-1]))


def _inverse(root: Array) -> Array:
    """The inverse of ``root @ root.T``, in the memory of ``root``."""
    inverse = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    for column in range(len(inverse)):
        inverse[column, column:] = inverse[column:, column]
    return inverse.T


class Kernel:
    """The regression through N queries, in :math:`O(N^3)`."""

    description = "a CP network with a kernel lift"

    def __init__(self, queries: Queries) -> None:
        self.queries = queries = queries.only(np.argsort(queries.rows, kind="stable"))
        first = queries.only(slice(TUNED_ON))
        self.rates, self.ridge = tune(first.anchors, first.picks, first.values)
        gram = self.likeness(queries)
        gram[np.diag_indices(len(gram))] += self.ridge
        self.root = cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
        self.weights = cho_solve((self.root, True), queries.values, check_finite=False)[None]

    def lift(self, places: Array) -> Array:
        """The likeness of each row's features to each anchor's, shape (anchor, player, row)."""
        apart = distances(places.transpose(1, 0, 2), self.queries.anchors[:, :, None])
        return FLOOR + (1 - FLOOR) * np.exp(-np.einsum("wi,waib->aib", self.rates, apart))

    def likeness(self, others: Queries) -> Array:
        """The kernel between other queries and those of the fit, shape (other, query)."""
        picks = self.queries.picks
        places = np.take_along_axis(others.anchors, others.picks[..., None], axis=0)
        kernel = np.empty((len(places), len(picks)))
        for batch in watched(slices(len(places), 16), "Comparing rows"):
            lifted = self.lift(places[batch])
            product = np.ones((len(picks), lifted.shape[2]))
            for i, shown in enumerate(picks.T):
                product *= lifted[:, i].take(shown, axis=0)
            kernel[batch] = product.T
        return kernel

    def predict(self, queries: Queries) -> Array:
        """The answers to the queries, with shape (1 + refit, query)."""
        return self.weights @ self.likeness(queries).T

    def scores(self, places: Array, order: int, anchors: Indices) -> list[Array]:
        """Owen's integral at each order from 1, with shape (1 + refit, row, subset)."""
        absent = self.lift(self.queries.anchors[-1:])
        read = partial(kernel_scores, absent, self.lift(places) - absent, self.queries, order)
        fit, deviations = read(self.weights[:1], None), read(self.weights[1:], ROUGH_POINTS)
        return [np.concatenate(both) for both in zip(fit, deviations, strict=True)]

    def judged(self) -> Judged:
        r"""Add the refits, and find the misses at each query if it is left out.

        With :math:`P = K^{-1}`, leaving out the queries :math:`B` takes :math:`P_{:B} P_{BB}^{-1}
        P_{B:}` from :math:`P`, and misses them by :math:`P_{BB}^{-1} \alpha_B`. For one query
        that is :math:`\alpha_q / P_{qq}`. So nothing has to be fitted again.
        """
        inverse, weights = _inverse(self.root), self.weights[0]
        del self.root  # the inverse has overwritten it, and a cohort keeps neither
        misses, deviations = [weights / inverse.diagonal()], []
        for out in watched(left_out(self.queries), "Fitting"):
            block = inverse[np.ix_(out, out)]
            missed = np.linalg.solve(block, weights[out])
            deviations.append(-missed @ inverse[out])
            links = inverse[np.ix_(out, ~out)]
            taken = (links * np.linalg.solve(block, links)).sum(axis=0)
            misses.append(weights + deviations[-1])
            misses[-1][~out] /= inverse.diagonal()[~out] - taken
            misses[-1][out] = missed
        self.weights = np.array([weights, *deviations])
        noise = np.full(len(self.queries.anchors), np.mean((self.ridge * weights) ** 2))
        return judge(self, self.queries, np.ones(len(weights), dtype=bool), np.array(misses), noise)
