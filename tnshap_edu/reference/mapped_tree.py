r"""TN-SHAP (Heidari, Li and Rabusseau, 2026): one feature-mapped binary tree for many rows.

.. math:: \hat f(x) = W\big(\xi(x_0), \dots, \xi(x_{n-1})\big)

:func:`tn_shap` takes four steps: query masked rows, lift each feature, fit the cores of
:math:`W`, and read each row out. The functions below it are those steps' parts.

The cores stand in one list. Core ``i < n`` is the *leaf* of feature ``i``, of shape (lift, up).
Core ``n + j`` is a *node* of shape (left, right, up), whose children are the cores ``2j`` and
``2j + 1``. So with four features, core 4 joins 0 and 1, core 5 joins 2 and 3, and core 6 joins
4 and 5. The last core is the root, and its ``up`` has size 1.

The authors' code learns :math:`\xi` and the cores by gradient descent, on scaled inputs. Here
:math:`\xi` is a polynomial, and alternating least squares fits the cores to masked rows.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import ArrayLike

from tnshap_edu._support.common import Array, checked_order, whole_number
from tnshap_edu.explanation import Explanation
from tnshap_edu.owen import Extension


def tn_shap(
    model: Callable[[Array], ArrayLike],
    rows: ArrayLike,
    baseline: ArrayLike,
    *,
    budget: int,
    rank: int,
    order: int = 2,
    seed: int = 0,
    degree: int = 4,
    sweeps: int = 20,
    ridges: tuple[float, float] = (10.0, 1e-3),
) -> list[Explanation]:
    """Fit one tree around all the ``rows``, and read each row out at Chebyshev points.

    The ``model`` maps a table of numbers to one number per row, and absent features take the
    values of the one ``baseline`` row. The ``seed`` draws the start and the ``budget`` queries.
    Bonds have size ``rank``, the lift has the given ``degree``, and over the ``sweeps`` the ridge
    fades between the two ``ridges``. Returns each row's scores up to ``order``, without errors.
    """
    rows, baseline = _checked(rows, baseline, budget, rank, order)
    n_rows, n = rows.shape
    rng = np.random.default_rng(seed)

    # 1. Query. The rows take turns, and each query draws its own probability of being present.
    present = rng.random((budget, n)) < rng.random((budget, 1))
    present[:n_rows] = True  # the first queries are the rows' predictions
    present[-1] = False  # and the last is the baseline's
    masked = np.where(present, rows[np.arange(budget) % n_rows], baseline)
    values = np.asarray(model(masked), float).reshape(budget)
    if not np.isfinite(values).all():
        raise ValueError("the model's outputs must be finite")

    # 2. Lift. Rescale each feature to [-1, 1], and take its Legendre polynomials.
    low = masked.min(axis=0)
    width = np.ptp(masked, axis=0)
    width[width == 0] = 1  # a feature that never changes

    def lift(x: Array) -> Array:
        return legvander(2 * (x - low) / width - 1, degree)

    lifted = lift(masked)  # query, feature, lift
    legs = [lifted[:, i] for i in range(n)]

    # 3. Fit, to answers of mean 0 and variance 1. A constant changes no score.
    y = (values - values.mean()) / (values.std() or 1)
    cores = starting_tree(legs, rank, rng)
    targets = adding_tree(legs, rank)
    for ridge in np.geomspace(*ridges, sweeps):
        sweep(cores, targets, legs, y, ridge)
    cores[-1] *= values.std()

    # 4. Read out. Only the vectors on the legs differ from row to row.
    found = []
    for x, prediction in zip(rows, values[:n_rows], strict=True):
        extension = RowExtension(cores, lift(baseline), lift(x))
        e = extension.explain(order, rule="chebyshev")
        found.append(replace(e, base_value=values[-1], prediction=prediction, queries=budget))
    return found


def upwards(cores: list[Array], legs: list[Array]) -> list[Array]:
    """What each core sends to its parent, for legs of shape (batch, lift)."""
    n = len(legs)
    up = [legs[i] @ cores[i] for i in range(n)]
    for j, node in enumerate(cores[n:]):
        products = outer(up[2 * j], up[2 * j + 1])  # batch, left * right
        matrix = node.reshape(-1, node.shape[2])  # left * right, up
        up.append(products @ matrix)
    return up


def outer(left: Array, right: Array) -> Array:
    """Row by row, every product of an entry of ``left`` with one of ``right``."""
    products = left[:, :, None] * right[:, None, :]
    return products.reshape(len(left), -1)


def sweep(
    cores: list[Array], targets: list[Array], legs: list[Array], y: Array, ridge: float
) -> None:
    """Refit each core to ``y``, in place. The ridge pulls it towards its entry in ``targets``."""
    n = len(legs)
    up = upwards(cores, legs)

    def refit(c: int, down: Array) -> None:
        """Refit core c after its children. ``down`` is its environment."""
        if c < n:
            below = legs[c]
        else:
            left, right = 2 * (c - n), 2 * (c - n) + 1
            above = np.einsum("qu,lru->qlr", down, cores[c], optimize=True)  # query, left, right
            refit(left, np.einsum("qlr,qr->ql", above, up[right]))
            refit(right, np.einsum("qlr,ql->qr", above, up[left]))
            below = outer(up[left], up[right])
        design = outer(below, down)  # the output is design @ entries
        gram = design.T @ design + ridge * np.eye(cores[c].size)
        entries = np.linalg.solve(gram, design.T @ y + ridge * targets[c].ravel())
        cores[c] = entries.astype(float).reshape(cores[c].shape)
        up[c] = below @ entries.reshape(below.shape[1], -1)  # from the new core

    root = len(cores) - 1
    refit(root, down=np.ones((len(y), 1)))  # nothing is above the root


class RowExtension(Extension):
    """One row's multilinear extension: mask after the lift, then contract."""

    description = "a feature-mapped binary tree"

    def __init__(self, cores: list[Array], absent: Array, present: Array) -> None:
        self.cores = cores
        self.absent, self.present = absent, present  # feature, lift
        self.n_players = len(present)

    def evaluate(self, z: Array) -> Array:
        z = z[:, :, None]  # point, feature, 1
        mixed = (1 - z) * self.absent + z * self.present
        legs = [mixed[:, i] for i in range(self.n_players)]
        return upwards(self.cores, legs)[-1][:, 0]


def adding_tree(legs: list[Array], rank: int) -> list[Array]:
    """A tree that only adds. Entry (slot) 0 of each bond holds a 1, and any other holds a sum."""
    leaves = [np.zeros((leg.shape[1], rank)) for leg in legs]
    for leaf in leaves:
        leaf[0, 0] = 1  # entry 0 of every lift is the constant 1

    node = np.zeros((rank, rank, rank))  # left, right, up
    for slot in range(rank):
        node[slot, 0, slot] = 1  # the left child's slot, times the right child's 1
        node[0, slot, slot] = 1  # plus the left child's 1, times the right child's slot

    cores = leaves + [node.copy() for _ in range(len(legs) - 1)]
    cores[-1] = cores[-1][..., [1]]  # the root passes on one number, the sum in slot 1
    return cores


def starting_tree(legs: list[Array], rank: int, rng: np.random.Generator) -> list[Array]:
    """The adding tree with some noise, without which every slot but the first would hold 0."""
    n = len(legs)
    cores = adding_tree(legs, rank)
    for leg, leaf in zip(legs, cores[:n], strict=True):
        noise = 0.3 * rng.normal(size=leaf.shape)
        mean_output = leg.mean(axis=0) @ noise
        # Row 0 multiplies the lift's constant 1, so this keeps even a long sum near 0.
        noise[0] -= mean_output
        leaf[:, 1:] += noise[:, 1:]  # slot 0 keeps its 1
    for node in cores[n:]:
        node += 0.1 * rng.normal(size=node.shape)
    return cores


def _checked(
    rows: ArrayLike, baseline: ArrayLike, budget: int, rank: int, order: int
) -> tuple[Array, Array]:
    """The rows and the baseline as arrays. Refuse what cannot work, before any query."""
    rows = np.atleast_2d(np.asarray(rows, float))
    baseline = np.broadcast_to(np.asarray(baseline, float), rows.shape[1])
    if not (np.isfinite(rows).all() and np.isfinite(baseline).all()):
        raise ValueError("the rows and the baseline must be finite")
    whole_number(budget, "budget", least=len(rows) + 2)
    whole_number(rank, "rank", least=2)
    checked_order(order, rows.shape[1])
    return rows, baseline
