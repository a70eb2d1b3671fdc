"""A feature-mapped tensor train of the user's own."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tnshap_edu import owen
from tnshap_edu._support import progress
from tnshap_edu._support.common import Array, as_numpy, is_a, real_array
from tnshap_edu._support.torch_call import module_of
from tnshap_edu.networks.train import TensorTrain
from tnshap_edu.tabular.mapped import MappedNetwork
from tnshap_edu.tabular.masked import MaskedModel
from tnshap_edu.tabular.predictor import through_torch
from tnshap_edu.tabular.rows import as_table, columns_of

Lift = Callable[[Any], Any]


class MappedTrain(MappedNetwork):
    r"""A model of your own that is a tensor train of lifted features, or MPS.

    .. math:: f(x) = \prod_{i=0}^{n-1} A_i[\xi_i(x_i)],

    where :math:`A_i[\xi] = \sum_p \xi_p \, A_i[p]`, and the matrices stand in order.

    Call it on rows for :math:`f`. Its ``explain(rows, baseline, order=2)`` takes the arguments of
    :func:`explain_rows`, and gives one exact explanation per row.

    Parameters
    ----------
    cores : sequence of NumPy arrays or torch parameters
        ``cores[i]`` has shape (left, d, right), and the two outermost bonds have size 1. The
        physical dimension d may differ between features. The values are copied.
    lift : function, or one per feature
        Maps m values of a feature, shape (m,), to shape (m, d). It may be written for NumPy
        or for torch, and may be a torch module.

    Examples
    --------
    The model :math:`(1 + x_0)(1 + 2 x_1)`, with the lift :math:`(1, x)`:

    >>> cores = [np.array([[[1], [1]]]), np.array([[[1], [2]]])]
    >>> model = MappedTrain(cores, lambda x: np.column_stack([x**0, x]))
    >>> model.explain([[1, 3]], baseline=0)[0].values
    array([4., 9.])
    """

    description = "a feature-mapped train"

    def __init__(self, cores: Iterable[Any], lift: Lift | Iterable[Lift]) -> None:
        given = list(cores)
        self.cores = [as_numpy(core).copy() for core in given]
        for i, core in enumerate(self.cores):
            if core.ndim != 3 or not core.size:
                raise ValueError(f"core {i} needs shape (left, d, right), got {core.shape}")
        # An ordinary train checks the bonds, and that the entries are real and finite.
        TensorTrain(core.sum(axis=1, keepdims=True).repeat(2, axis=1) for core in self.cores)
        self.model, self.example = self, given[0]  # a lift for torch gets this dtype and device
        shared = callable(lift) and not is_a(lift, "torch.nn", "ModuleList")
        self.lifts: list[Any] = [lift] * len(given) if shared else list(lift)  # type: ignore[arg-type]
        if len(self.lifts) != len(given) or not all(map(callable, self.lifts)):
            raise ValueError(f"lift must be one function, or {len(given)}: one per core")

    def __repr__(self) -> str:
        ranks = tuple(core.shape[2] for core in self.cores[:-1])
        return f"MappedTrain of {len(self.cores)} features with ranks {ranks}"

    def __call__(self, rows: Any) -> Array:
        lifted = self._lifted(as_table(rows, "rows"))
        left = np.ones((len(lifted[0]), 1))
        for core, vectors in zip(self.cores, lifted, strict=True):
            left = np.einsum("mp,mpr->mr", vectors, np.tensordot(left, core, axes=1))
        return left[:, 0]

    def read_out(self, masked: MaskedModel, scores: list[Array], budget: int | None) -> Array:
        lifted, outputs = self._lifted(masked.pool), self(masked.pool)
        for row in progress.watched(range(masked.n_rows), "Reading out"):
            for other, share in enumerate(masked.shares, start=masked.n_rows):
                # With two lifts on each leg, the cores are those of an ordinary train.
                legs = zip(lifted, self.cores, strict=True)
                train = TensorTrain(vectors[[other, row]] @ core for vectors, core in legs)
                for k, total in enumerate(scores, start=1):
                    total[:, row] += share * owen.integrate(train, k)
        return np.append(outputs[: masked.n_rows], masked.shares @ outputs[masked.n_rows :])

    def _lifted(self, table: Any) -> list[Array]:
        """For each feature, the lifts of its values, with shape (row, d)."""
        if table.shape[1] != len(self.cores):
            raise ValueError(f"got {table.shape[1]} features for {len(self.cores)} cores")
        lifted = []
        for i, (lift, column) in enumerate(zip(self.lifts, columns_of(table), strict=True)):
            vectors = as_numpy(_applied(lift, column.copy(), self.example))
            shape = len(column), self.cores[i].shape[1]
            if vectors.shape != shape:
                raise ValueError(f"the lift of feature {i} has shape {vectors.shape}, not {shape}")
            lifted.append(real_array(vectors, f"the lift of feature {i}"))
        return lifted


def _applied(lift: Lift, column: np.ndarray, example: Any) -> Any:
    if module_of(lift) is not None:
        return through_torch(lift, column, example)
    try:
        return lift(column)
    except (TypeError, AttributeError):  # as torch's functions answer an array
        if "torch" not in sys.modules or column.dtype.kind not in "biuf":
            raise
        return through_torch(lift, column.astype(float), example)
