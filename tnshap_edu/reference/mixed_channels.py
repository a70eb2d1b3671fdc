r"""TN-SHAP-Q: run a circuit with every gate mixed, and read off the gates' scores.

The players are gates, and an absent gate is the identity. A gate :math:`U_i` that is present
with probability :math:`z_i` acts on a density matrix :math:`\rho` as the *mixed channel*

.. math:: \rho \mapsto (1 - z_i) \, \rho + z_i \, U_i \, \rho \, U_i^\dagger .

The expectation :math:`\mathrm{tr}(O \rho)` after all these channels is a straight line in each
:math:`z_i`, and at the corners it is the game. So it is the multilinear extension, and nothing
is fitted. For :math:`P` gates, the Shapley values take two evaluations per gate at each of
:math:`M = \lceil P / 2 \rceil` points: :math:`2PM` in all.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from tnshap_edu._support.common import Array, Subset, whole_number
from tnshap_edu.explanation import Explanation
from tnshap_edu.owen import Extension, quadrature

Matrix = np.ndarray  # complex, of shape (2^q, 2^q) for q qubits


def tn_shap_q(
    gates: Sequence[Matrix],
    observable: Matrix,
    *,
    order: int = 1,
    shots: int | None = None,
    seed: int = 0,
) -> Explanation:
    """Attribute a circuit's expectation to its gates.

    Parameters
    ----------
    gates : sequence of arrays
        Unitary matrices on all the qubits, applied in order to the state (1, 0, ..., 0).
    observable : array
        A matrix of the same size that is Hermitian: it equals its conjugate transpose.
    order : int
        Every set of 1 to ``order`` gates gets a score.
    shots : int, optional
        Estimate each value of F as the mean of this many measurements. By default F is exact.
    seed : int
        Decides the outcomes of the shots.

    Returns
    -------
    Explanation
        ``queries`` counts values of F (2PM at order 1, plus no gates and all gates), or shots.
    """
    gates, observable = [np.asarray(gate) for gate in gates], np.asarray(observable)
    _check_circuit(gates, observable)
    names = [f"gate {i}" for i in range(len(gates))]
    if shots is None:
        circuit = MixedCircuit(gates, observable)
    else:
        circuit = MeasuredCircuit(gates, observable, whole_number(shots, "shots"), seed)
    found = circuit.explain(order, names=names)  # its slopes are owen.corner_differences of F
    if isinstance(circuit, MeasuredCircuit):
        errors = {subset: circuit.standard_error(subset) for subset in found.scores}
        found = replace(found, errors=errors)
    return replace(found, queries=circuit.runs, output="expectation")


def mixed_channel(rho: Matrix, gate: Matrix, presence: float) -> Matrix:
    """Apply ``gate`` to ``rho`` with probability ``presence``."""
    applied = gate @ rho @ gate.conj().T
    return (1 - presence) * rho + presence * applied


def mixed_state(gates: Sequence[Matrix], z: Array) -> Matrix:
    """The final density matrix, if gate i acts with chance ``z[i]``."""
    rho = np.zeros(gates[0].shape)
    rho[0, 0] = 1  # every qubit starts at 0
    for gate, presence in zip(gates, z, strict=True):
        rho = mixed_channel(rho, gate, presence)
    return rho


class MixedCircuit(Extension):
    """The extension F of the gate game. ``runs`` counts how often the circuit was run.

    Given ``evaluate``, which is F at each row of z, the base class supplies ``explain``.
    """

    description = "mixed channels"

    def __init__(self, gates: Sequence[Matrix], observable: Matrix):
        self.gates, self.observable = gates, observable
        self.n_players = len(gates)
        self.runs = 0

    def expectation(self, z: Array) -> float:
        self.runs += 1
        rho = mixed_state(self.gates, z)
        return np.trace(self.observable @ rho).real

    def evaluate(self, z: Array) -> Array:
        return np.array([self.expectation(row) for row in z])


class MeasuredCircuit(MixedCircuit):
    """The same extension, known only through the mean of ``shots`` measurements.

    A shot tosses a coin for each gate, runs the circuit, and returns an eigenvalue of the
    observable. Averaged over the coins, the one with eigenvector u has the chance u† rho u.
    """

    description = "shots of mixed channels"

    def __init__(self, gates: Sequence[Matrix], observable: Matrix, shots: int, seed: int):
        super().__init__(gates, observable)
        self.outcomes, self.eigenvectors = np.linalg.eigh(observable)
        self.shots, self.rng = shots, np.random.default_rng(seed)

    def probabilities(self, z: Array) -> Array:
        """The chance of each outcome in one shot."""
        rho, basis = mixed_state(self.gates, z), self.eigenvectors
        chances = np.diag(basis.conj().T @ rho @ basis).real
        chances = chances.clip(min=0)  # rounding can leave -1e-17
        return chances / chances.sum()

    def expectation(self, z: Array) -> float:
        self.runs += self.shots
        counts = self.rng.multinomial(self.shots, self.probabilities(z))
        return counts @ self.outcomes / self.shots

    def standard_error(self, subset: Subset) -> float:
        """A score sums independent means, so their variances add, with the weights squared."""
        variance = 0.0
        points, weights = quadrature(self.n_players, len(subset))
        for t, weight in zip(points, weights, strict=True):
            for corner in product([0, 1], repeat=len(subset)):
                z = np.full(self.n_players, t)
                z[list(subset)] = corner
                chances = self.probabilities(z)  # which only a simulator knows
                deviations = self.outcomes - chances @ self.outcomes
                shot_variance = chances @ deviations**2
                variance += weight**2 * shot_variance / self.shots
        return float(np.sqrt(variance))


def _check_circuit(gates: Sequence[Matrix], observable: Matrix) -> None:
    if observable.ndim != 2 or {gate.shape for gate in gates} != {observable.shape}:
        raise ValueError("give one or more gates, each a matrix of the observable's shape")
    if not np.allclose(observable, observable.conj().T):
        raise ValueError("the observable must be Hermitian")
    if not all(np.allclose(gate.conj().T @ gate, np.eye(len(gate)), atol=1e-6) for gate in gates):
        raise ValueError("each gate must be unitary")
