r"""The sweep: every derivative of a circuit's extension, in two passes.

Write :math:`A_i[0]` and :math:`A_i[1]` for the transfer matrices of player :math:`i`'s absent
and present channels, and :math:`B_i = (1 - z_i) A_i[0] + z_i A_i[1]` for their mixture. Then

.. math:: F(z) = o^\top B_{n-1} \cdots B_0 \, \rho

is a tensor train along *time*, whose bond is the state. Its left environments are states
and its right environments are observables.
"""

from collections.abc import Iterator
from functools import reduce
from math import comb

import numpy as np

from tnshap_edu._support.common import Array, slices
from tnshap_edu._support.progress import watched
from tnshap_edu.networks.combinators import dictionary_order
from tnshap_edu.owen import Extension, all_subsets, least_points
from tnshap_edu.quantum.circuit import Circuit, NoShortcut
from tnshap_edu.quantum.pauli import ZERO, Channel, backward, forward
from tnshap_edu.threads import one_thread

MAX_NUMBERS = 2**28  # held at once: 2.1 GB
MAX_WORK = 3 * 10**10  # numbers updated: about ten minutes
BLOCK = 2**16  # numbers in one batch of states, so that it stays in the processor's cache


class Sweep(Extension):
    r"""A circuit's extension on a dense simulator, at :math:`O(4^q)` per step and point.

    ``circuit`` comes from :func:`gate_circuit` or :func:`feature_circuit`. Only the light cone
    of its observable is simulated, and :math:`q` counts the qubits in that. It is refused at
    once if sets of ``order`` players would take too much memory or time.

    Examples
    --------
    One X gate turns :math:`\langle Z \rangle` from 1 to -1, so :math:`F(z) = 1 - 2z`.

    >>> from tnshap_edu.quantum.circuit import Step
    >>> from tnshap_edu.quantum.pauli import PAULIS, Channel
    >>> flip = Step(player=0, present=(Channel(PAULIS[[1]], (0,)),))
    >>> Sweep(Circuit((flip,), np.array([[3]]), np.ones(1)))([[0.0], [0.25], [1.0]])
    array([ 1. ,  0.5, -1. ])
    """

    description = "the circuit's channels, by a sweep"

    def __init__(self, circuit: Circuit, order: int = 1) -> None:
        self.circuit = circuit.light_cone()
        self.n_players = len(circuit.players)
        self.size = 4**self.circuit.n_qubits
        self._check_size(order)
        self.start = reduce(np.kron, [ZERO] * self.circuit.n_qubits)[None]
        self.places = self.circuit.words @ 4 ** np.arange(self.circuit.n_qubits)[::-1]
        # What follows the last player is the same for every z, so it joins the observable once.
        self.steps, self.tail = list(self.circuit.steps), list[Channel]()
        while self.steps[-1].player is None:
            self.tail[:0] = self.steps.pop().present
        measured = np.bincount(self.places, circuit.coefficients, self.size).astype(float)
        self.observable = backward(self.tail, measured)

    def _check_size(self, order: int) -> None:
        held = self._held(order) * self.size
        work = least_points(self.n_players, order) * comb(self.n_players, order) * self.size
        if held > MAX_NUMBERS or work > MAX_WORK:
            raise NoShortcut(
                f"a dense sweep of {self.n_players} players on {self.circuit.n_qubits} qubits at "
                f"order {order} would pass its limit of {MAX_NUMBERS:.1e} numbers held or "
                f"{MAX_WORK:.0e} updated"
            )

    def _held(self, order: int) -> int:
        """Vectors in memory for one point: a state per player, and copies of the observables."""
        return self.n_players + 6 * sum(comb(self.n_players, k) for k in range(order))

    def _batches(self, z: Array, held: int) -> Iterator[Array]:
        step = min(BLOCK // self.size, 2**8 * BLOCK // (held * self.size))
        return (z[rows] for rows in watched(slices(len(z), step), "Sweeping"))

    def states(self, z: Array, before: list[Array] | None = None) -> Array:
        """Run up to the last player. ``before`` collects the state that each player meets."""
        state = self.start
        for step in self.steps:
            present = forward(step.present, state)
            if step.player is None:
                state = present
                continue
            if before is not None:
                before.append(state)
            absent = forward(step.absent, state)
            state = absent + z[:, step.player, None] * (present - absent)
        return state

    @one_thread()
    def means(self, z: Array) -> Array:
        """The expectation of each Pauli word of the observable, shape (batch, terms)."""
        finals = (forward(self.tail, self.states(part)) for part in self._batches(z, 1))
        return np.concatenate([final[:, self.places] for final in finals])

    def evaluate(self, z: Array) -> Array:
        return np.concatenate([self.states(part) @ self.observable for part in self._batches(z, 1)])

    @one_thread()
    def derivatives(self, z: Array, order: int) -> Array:
        self._check_size(order)
        parts = [self.partials(part, order) for part in self._batches(z, self._held(order))]
        subsets = np.array(self.circuit.players)[all_subsets(self.n_players, order)]
        return np.concatenate(parts)[:, dictionary_order(subsets)]

    def partials(self, z: Array, order: int) -> Array:
        """Carry the state forward and the observable backward, and meet at each player.

        ``carried[k]`` holds one observable for each way to differentiate ``k`` of the
        players passed so far, just as in ``train.mixed_partials``.
        """
        before: list[Array] = []
        self.states(z, before)
        carried = [np.zeros((len(z), 0, self.size))] * order  # point, set, word
        carried[0] = np.tile(self.observable, (len(z), 1, 1))
        finished = []
        for step in reversed(self.steps):
            present = [backward(step.present, each) for each in carried]
            if step.player is None:
                carried = present
                continue
            absent = [backward(step.absent, each) for each in carried]
            slopes = [on - off for on, off in zip(present, absent, strict=True)]
            finished.append((slopes[-1] @ before.pop()[:, :, None])[:, :, 0])
            presence = z[:, step.player, None, None]
            carried = [absent[k] + presence * slopes[k] for k in range(order)]
            for k in range(1, order):
                carried[k] = np.concatenate([slopes[k - 1], carried[k]], axis=1)
        return np.concatenate(finished[::-1], axis=1)
