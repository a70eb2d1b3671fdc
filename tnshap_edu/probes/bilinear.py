"""Probes: small classifiers that read a concept from a model's activations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit

from tnshap_edu._support.common import Array, real_array, whole_number
from tnshap_edu.threads import one_thread

ROUNDS = 4  # of fitting and then reweighting the penalty
STOP = {"maxiter": 100, "ftol": 1e-6}


@dataclass(frozen=True, eq=False)
class Probe:
    r"""A fitted probe. Its methods take one vector or a batch of shape (batch, width).

    Attributes
    ----------
    bias, w, u, v, centre
        The :math:`b`, :math:`w`, :math:`u_r`, :math:`v_r` and :math:`c` of the score
        :math:`b + w \cdot g + \sum_r (u_r \cdot g)(v_r \cdot g)`, where :math:`g = h - c`.
        ``u`` and ``v`` have shape (width, rank).
    classes : pair of labels
        A positive score predicts the second.

    Examples
    --------
    The probe :math:`p(h) = h_0 h_1` has the gradient :math:`(h_1, h_0)`.

    >>> zero, axes = np.zeros(2), np.eye(2)
    >>> probe = Probe(0.0, zero, axes[:, :1], axes[:, 1:], zero)
    >>> probe.score([[3, 4]]), probe.gradient([[3, 4]]), probe.steer([[3, 4]], norm=10)
    (array([12.]), array([[4., 3.]]), array([[8., 6.]]))
    """

    bias: float
    w: Array
    u: Array
    v: Array
    centre: Array
    classes: Any = (False, True)

    def score(self, activations: ArrayLike) -> Array:
        """The log-odds :math:`p(h)` of the second class."""
        g = self._centred(activations)
        return self.bias + g @ self.w + ((g @ self.u) * (g @ self.v)).sum(axis=-1)

    def predict(self, activations: ArrayLike) -> np.ndarray:
        """The likelier class, in the labels that the probe was fitted to."""
        return np.asarray(self.classes)[(self.score(activations) > 0).astype(int)]

    def gradient(self, activations: ArrayLike) -> Array:
        r"""The gradient of the score at each vector.

        .. math:: \nabla p(h) = w + \sum_r (v_r \cdot g) \, u_r + (u_r \cdot g) \, v_r
        """
        g = self._centred(activations)
        return self.w + (g @ self.v) @ self.u.T + (g @ self.u) @ self.v.T

    def steer(self, activations: ArrayLike, norm: float) -> Array:
        """The push of length ``norm`` along the gradient; zero where the probe is flat."""
        slope = self.gradient(activations)
        length = np.hypot.reduce(slope, axis=-1, keepdims=True, initial=0)  # never overflows
        return norm * slope / np.where(length > 0, length, 1)

    def _centred(self, activations: ArrayLike) -> Array:
        h = real_array(activations, "activations")
        if h.shape[-1:] != self.centre.shape:
            raise ValueError(
                f"this probe reads vectors of width {len(self.w)}, got shape {h.shape}"
            )
        return h - self.centre


def fit_linear(activations: ArrayLike, labels: ArrayLike, *, penalty: float | None = None) -> Probe:
    """Logistic regression: :func:`fit_bilinear` with no products, and the same arguments.

    >>> fit_linear([[0.0], [1.0], [4.0], [5.0]], ["no", "no", "yes", "yes"]).predict([[9.0]])
    array(['yes'], dtype='<U3')
    """
    return fit_bilinear(activations, labels, rank=0, penalty=penalty)


@one_thread()
def fit_bilinear(
    activations: ArrayLike,
    labels: ArrayLike,
    *,
    rank: int = 2,
    seed: int = 0,
    penalty: float | None = None,
) -> Probe:
    """Fit a probe with ``rank`` products, by logistic regression with a ridge penalty.

    Each coordinate is first centred and scaled to unit variance, so the units of the
    activations do not matter. A term that the concept does not need would fit noise. So we fit
    a few times, and each time a term's penalty grows in proportion to how much less it varies
    than the largest term. One step of L-BFGS costs :math:`O(batch \\cdot width \\cdot rank)`.

    Parameters
    ----------
    activations : array of shape (batch, width)
        The vectors to learn from.
    labels : array of shape (batch,)
        Any two values: booleans, 0 and 1, -1 and 1, or strings.
    rank : int
        The number of products.
    seed : int
        Fixes the starting point.
    penalty : float, optional
        Multiplies half the squared weights, against the loss summed over the batch. By default
        :math:`\\sqrt{batch \\cdot width} / 50`, which grows as the pull of pure noise does.

    Returns
    -------
    Probe

    Examples
    --------
    No straight line separates "the signs agree" from "the signs differ". One product does.

    >>> h = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]] * 5)
    >>> fit_bilinear(h, h[:, 0] == h[:, 1]).predict([[2, 3], [-2, 3]])
    array([ True, False])
    """
    h = real_array(activations, "activations")
    if h.ndim != 2 or not h.size:
        raise ValueError(f"activations need shape (batch, width), got {h.shape}")
    classes, y = _two_classes(labels, len(h))
    rank = whole_number(rank, "rank", least=0)
    if penalty is not None and not 0 < penalty < np.inf:
        raise ValueError(f"penalty must be positive and finite, got {penalty}")
    centre, reach = h.mean(axis=0), np.ptp(h, axis=0)
    varies = reach > 1e-12 * np.abs(centre)  # a constant coordinate gets no weight
    spread = np.full(len(centre), np.inf)
    spread[varies] = reach[varies] * ((h - centre)[:, varies] / reach[varies]).std(axis=0)
    g = (h - centre) / spread
    penalty = penalty or np.sqrt(len(h) * max(1, varies.sum())) / 50

    # A product has no gradient at zero, so it starts small and random.
    start = np.random.default_rng(seed).normal(size=(len(centre), 1 + 2 * rank))
    start[:, 0] = 0
    theta = np.append(0.0, start * 0.1 / np.sqrt(len(centre)))
    ridge = np.full(1 + 2 * rank, float(penalty))  # one for each column of (w, u, v)
    for _ in range(ROUNDS if rank else 1):
        theta = minimize(_loss, theta, (g, y, ridge), "L-BFGS-B", jac=True, options=STOP).x
        weights = theta[1:].reshape(len(centre), -1)
        gw, gu, gv = np.split(g @ weights, [1, 1 + rank], axis=1)
        sizes = np.hstack([gw, gu * gv, gu * gv]).var(axis=0) + 1e-12
        ridge = penalty * np.minimum(sizes.max() / sizes, len(h))
    w, u, v = np.split(weights / spread[:, None], [1, 1 + rank], axis=1)
    return Probe(float(theta[0]), w[:, 0], u, v, centre, classes)


def _loss(theta: Array, g: Array, y: Array, ridge: Array) -> tuple[float, Array]:
    """The penalised logistic loss and its gradient. ``theta`` holds b, then (w, u, v)."""
    weights = theta[1:].reshape(g.shape[1], -1)
    gw, gu, gv = np.split(g @ weights, [1, 1 + len(ridge) // 2], axis=1)
    margin = y * (theta[0] + gw[:, 0] + (gu * gv).sum(axis=1))
    loss = np.logaddexp(0, -margin).sum() + np.sum(ridge * weights**2) / 2
    slope = (-y * expit(-margin))[:, None]  # of the loss, in each row's score
    gradient = (np.hstack([slope, slope * gv, slope * gu]).T @ g).T + ridge * weights
    return loss, np.append(slope.sum(), gradient)


def _two_classes(labels: Any, batch: int) -> tuple[np.ndarray, Array]:
    """The two labels in order, and -1 or 1 for each row."""
    given = np.asarray(labels)
    if given.shape not in [(batch,), (batch, 1)]:
        raise ValueError(f"got {batch} activations but labels of shape {given.shape}")
    if any(label is None or label != label for label in given.flat):
        raise ValueError("some labels are missing (None or NaN); leave those rows out")
    classes, which = np.unique(given.ravel(), return_inverse=True)
    if len(classes) != 2:
        raise ValueError(f"a probe needs exactly two classes, but the labels have {len(classes)}")
    return classes, 2.0 * which - 1
