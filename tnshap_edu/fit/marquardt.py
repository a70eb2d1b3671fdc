"""Fit the cores of any tensor network by Levenberg–Marquardt, given only its Jacobian."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from tnshap_edu._support.common import Array, slices
from tnshap_edu.fit.gp.settings import DRIFT

Jacobian = Callable[[Sequence[Array], Array], Sequence[Array]]

BLOCK = 2**23  # entries of the Jacobian held at once


@dataclass(frozen=True)
class Problem:
    """What a fitter is given.

    Attributes
    ----------
    coalitions : array of zeros and ones, shape (batch, n_players)
        The coalitions that were queried.
    values : array of shape (batch,)
        The targets, scaled to mean 0 and variance 1.
    weights : array of shape (batch,)
        How much each squared error counts.
    affinity : array of shape (n_players, n_players)
        A first estimate of how strongly each pair interacts, for arranging the players.
    rng : numpy.random.Generator
        For the random part of the starting cores.
    previous : Extension or None
        What the fitter returned earlier, at this rank or a lower one.
    rehearsal : bool
        True if the values are made up, and the call only asks whether the rank is affordable.
    """

    coalitions: Array
    values: Array
    weights: Array
    affinity: Array
    rng: np.random.Generator
    previous: Any = None
    rehearsal: bool = False


def grow(old: Sequence[Array], new: Sequence[Array]) -> list[Array]:
    """Copy each old core into the leading corner of a new one that is at least as large.

    ``old`` and ``new`` list the cores in the same order. Returns the grown cores.

    >>> grow([np.array([[7.0]])], [np.eye(2)])
    [array([[7., 0.],
           [0., 1.]])]
    """
    grown = [core.copy() for core in new]
    for small, large in zip(old, grown, strict=True):
        large[tuple(map(slice, small.shape))] = small
    return grown


def linearise(
    cores: Sequence[Array], jacobian: Jacobian, problem: Problem
) -> Iterator[tuple[Array, Array]]:
    """Yield the weighted Jacobian and residuals, a block of rows at a time.

    A network is linear in each core, so its value is any one core times its own derivative.
    """
    for rows in slices(len(problem.values), BLOCK // sum(core.size for core in cores)):
        root = np.sqrt(problem.weights[rows])
        blocks = jacobian(cores, problem.coalitions[rows])
        slopes = np.hstack([block.reshape(len(root), -1) for block in blocks]) * root[:, None]
        yield slopes, root * problem.values[rows] - slopes[:, : cores[0].size] @ cores[0].ravel()


def least_squares(
    cores: Sequence[Array], jacobian: Jacobian, problem: Problem, steps: int = 30
) -> list[Array]:
    r"""Adjust all cores at once to lower the weighted squared error.

    With the entries of all cores in :math:`\theta`, residuals :math:`r` and Jacobian :math:`J`,
    each step solves

    .. math:: (J^\top J + (\lambda + \mu) I)\, \delta = J^\top r - \lambda (\theta - \theta_0).

    The damping :math:`\mu` rises until the step helps. The ridge :math:`\lambda` follows the mean
    squared residual, so it tames a noisy game and fades on one that the network can hold.
    For :math:`N` queries and :math:`P` entries, a step costs :math:`O(N P^2 + P^3)`.

    It starts from ``cores``, differentiates them with ``jacobian(cores, z)``, fits them to
    ``problem`` in at most ``steps`` steps, and returns the new cores.
    """
    if problem.rehearsal:
        return list(cores)
    cuts = np.cumsum([core.size for core in cores])[:-1]
    theta = start = np.concatenate([core.ravel() for core in cores])

    def unpack(theta: Array) -> list[Array]:
        return [p.reshape(c.shape) for p, c in zip(np.split(theta, cuts), cores, strict=True)]

    def measure(theta: Array) -> tuple[float, list[tuple[Array, Array]]]:
        """The squared error, and the Jacobian too if it is one block, for the next step to use."""
        error, blocks = 0.0, []
        with np.errstate(all="ignore"):  # a wild step may overflow, and is then refused
            for count, block in enumerate(linearise(unpack(theta), jacobian, problem)):
                residuals = block[1]
                error += float(residuals @ residuals)
                blocks = [block] if count == 0 else []
        return error, blocks

    (error, blocks), damping = measure(theta), 1.0
    for _ in range(steps):
        ridge = error / max(1, problem.weights.sum()) / DRIFT**2
        loss = error + ridge * np.sum((theta - start) ** 2)
        curvature, downhill = np.zeros((len(theta), len(theta))), ridge * (start - theta)
        for slopes, residuals in blocks or linearise(unpack(theta), jacobian, problem):
            curvature += slopes.T @ slopes
            downhill += slopes.T @ residuals
        diagonal = curvature.diagonal() + ridge + 1e-12 * curvature.max()
        for _ in range(12):
            np.fill_diagonal(curvature, diagonal + damping)
            trial = theta + cho_solve(cho_factor(curvature, check_finite=False), downhill)
            error, blocks = measure(trial)
            gain = loss - error - ridge * np.sum((trial - start) ** 2)
            if gain > 0:
                break
            damping *= 5
        else:
            break
        theta, damping = trial, damping / 5
        if gain < 1e-3 * loss or error < 1e-24:
            break
    return unpack(theta)
