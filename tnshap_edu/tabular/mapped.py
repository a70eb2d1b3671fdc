r"""Feature-mapped networks: one network for a model, and so one extension for every row.

Feature :math:`i` enters the network as a vector :math:`\xi_i(x_i)`, its *lift*. Masking happens
after the lift. For the row :math:`x` and the baseline :math:`\bar x`, leg :math:`i` receives

.. math:: z_i \, \xi_i(x_i) + (1 - z_i) \, \xi_i(\bar x_i),

which is a straight line in :math:`z_i`. So the network is that row's multilinear extension, and
Owen's integral reads any row out with no query. Over a background the *games* are averaged.
Averaging the lifts would be another game, in which the features are independent.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import comb
from typing import Any

import numpy as np
from scipy import special

from tnshap_edu import owen
from tnshap_edu._support import queries
from tnshap_edu._support.common import Array, Indices, Subset, checked_order, slices
from tnshap_edu.explanation import Explanation, subsets
from tnshap_edu.networks.cp import products_and_ratios, subset_sums
from tnshap_edu.tabular.masked import MaskedModel
from tnshap_edu.threads import one_thread

HELD = 2**17  # factors held at once, few enough to stay in the cache
MAX_ALL_SCORES = 250_000_000  # for all rows together, which take 2 GB


def product_scores(
    weights: np.ndarray,
    absent: np.ndarray,
    present: np.ndarray,
    order: int,
    n_points: int | None = None,
) -> list[Array]:
    r"""Owen's integral for a batch of CP networks, which are sums of products.

    With the mixed factors :math:`m_{ri}(t) = (1 - t)\,a_{ri} + t\,p_{ri}`, differentiating in
    :math:`z_i` swaps one factor for its slope, so

    .. math:: I_T = \sum_t w_t \sum_r c_r \prod_i m_{ri}(t)
        \prod_{i \in T} \frac{p_{ri} - a_{ri}}{m_{ri}(t)} .

    Parameters
    ----------
    weights : array of shape (row, term) or (term,)
    absent, present : arrays that broadcast to (row, term, feature)
        The factors :math:`a` and :math:`p`. Of a complex network, the real part is read out.
    order : int
        The size of the largest sets to score.
    n_points : int, optional
        Gauss–Legendre points. By default, the fewest that are exact.

    Returns
    -------
    list of arrays
        For each order from 1, shape (row, subset), with the subsets in dictionary order.

    Examples
    --------
    One term pays 6 when both features are present.

    >>> product_scores(np.array([6.0]), np.zeros((1, 1, 2)), np.ones((1, 1, 2)), order=2)
    [array([[3., 3.]]), array([[6.]])]
    """
    absent, present = np.broadcast_arrays(absent, present)
    n_rows, n_terms, n = present.shape
    weights = np.broadcast_to(weights, (n_rows, n_terms))
    scores = [np.zeros((n_rows, comb(n, k))) for k in range(1, order + 1)]
    for rows in slices(n_rows, HELD // max(1, n_terms * n)):
        slopes = present[rows] - absent[rows]
        degree = np.count_nonzero(slopes, axis=2).max(initial=1)
        for t, weight in zip(*owen.quadrature(degree, 1, n_points=n_points), strict=True):
            products, ratios = products_and_ratios(absent[rows], slopes, t)
            terms = weight * weights[rows] * products
            for k, score in enumerate(scores[:n], start=1):
                score[rows] += subset_sums(terms, ratios, k).real
    return scores


def place_in_list(sets: Indices, n_players: int) -> Indices:
    """Where each sorted set, along the last axis, stands among all sets of its size.

    >>> place_in_list(np.array([[0, 1], [1, 3], [2, 3]]), 4)
    array([0, 4, 5])
    """
    k = sets.shape[-1]
    # later[j, i] counts the sets that agree up to member j, and there have a player after i.
    later = special.comb(n_players - 1 - np.arange(n_players), k - np.arange(k)[:, None])
    behind = sum(np.rint(later[j]).astype(np.intp)[sets[..., j]] for j in range(k))
    return np.asarray(comb(n_players, k) - 1 - behind)


class RowScores(Mapping[Subset, float]):
    """One row of an array, looked up by subset. All rows share ``places``, which saves memory."""

    def __init__(self, places: dict[Subset, int], row: Array) -> None:
        self.places, self.row = places, row

    def __getitem__(self, subset: Subset) -> float:
        return self.row.item(self.places[subset])

    def __iter__(self) -> Iterator[Subset]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)


def one_per_row(
    scores: Array,
    names: tuple[str, ...],
    *,
    predictions: Iterable[float],
    inputs: Sequence[tuple[Any, ...]] | None = None,
    errors: Array | None = None,
    **fields: Any,
) -> list[Explanation]:
    """Wrap ``scores`` and ``errors`` of shape (row, subset) as one explanation per row.

    The columns run through the orders from 1. ``fields`` are those that all the rows share.
    """
    listed = zip(subsets(len(names), len(names)), range(scores.shape[1]), strict=False)
    places = dict(listed)
    return [
        Explanation(
            scores=RowScores(places, scores[row]),
            errors={} if errors is None else RowScores(places, errors[row]),
            names=names,
            prediction=float(prediction),
            inputs=None if inputs is None else inputs[row],
            **fields,
        )
        for row, prediction in enumerate(predictions)
    ]


def count_scores(n_rows: int, n_features: int, order: int) -> int:
    """The number of scores in one row. Refuse so many rows that they would not fit in memory."""
    n_scores = sum(comb(n_features, k) for k in range(1, order + 1))
    if n_rows * n_scores > MAX_ALL_SCORES:
        raise ValueError(
            f"the results would hold {n_rows * n_scores:,} numbers, and the limit is "
            f"{MAX_ALL_SCORES:,}. Lower the order, or explain fewer rows at a time."
        )
    return n_scores


class MappedNetwork(ABC):
    """A model held as a feature-mapped network. A subclass evaluates it and reads it out."""

    description: str
    model: Any  # what the network stands for

    @abstractmethod
    def __call__(self, rows: Any) -> Array:
        """The network's output for each of the rows."""

    @abstractmethod
    def read_out(self, masked: MaskedModel, scores: list[Array], budget: int | None) -> Array:
        """Fill one array of shape (set, row) an order. Return the predictions and base value."""

    def explain(self, rows: Any, baseline: Any, order: int = 2) -> list[Explanation]:
        """Read out one exact explanation per row. The arguments are those of ``explain_rows``."""
        return explain_by(MaskedModel(self.model, rows, baseline), self, order, None)


@queries.resumable
def explain_by(
    masked: MaskedModel, network: MappedNetwork, order: int, budget: int | None
) -> list[Explanation]:
    """Explain the games of a model by the network that stands for it."""
    n = len(masked.names)
    order = checked_order(order, n)
    scores = np.zeros((count_scores(masked.n_rows, n, order), masked.n_rows))
    by_order = np.split(scores, np.cumsum([comb(n, k) for k in range(1, order)], dtype=int))
    with one_thread():
        *predictions, base_value = network.read_out(masked, by_order, budget).tolist()
    return one_per_row(
        scores.T,
        masked.names,
        predictions=predictions,
        inputs=masked.inputs,
        base_value=base_value,
        method=f"Owen's integral on an exact network ({network.description})",
        queries=queries.spent(),
        output=masked.output,
    )
