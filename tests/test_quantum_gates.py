"""Gates as players, the 2PM recipe, and the diagram."""

import numpy as np
import pennylane as qp
import pytest
import torch

from tnshap_edu import exact, owen, plots
from tnshap_edu.quantum import Recipe, Sweep, explain_gates, gate_circuit, gate_game
from tnshap_edu.quantum.examples import QAOA_PUBLISHED, device, qaoa, random_circuit

WEIGHTS = np.random.default_rng(0).normal(size=(2, 4, 3))


def assert_same(e, truth):
    assert e.names == truth.names
    found = [e.base_value, e.prediction, *e.scores.values()]
    wanted = [truth.base_value, truth.prediction, *truth.scores.values()]
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-12)


def qnode(gates, name="default.qubit", measure=qp.expval):
    def circuit():
        qp.RY(0.8, 0), qp.RX(0.5, 1)
        gates()
        qp.CNOT([1, 0])
        return measure(qp.Z(0) + 0.5 * qp.X(0) @ qp.Y(1))

    return qp.QNode(circuit, device(name))


def feed_forward(**options):
    qp.cond(qp.measure(0, **options), qp.RY)(1.1, wires=1)
    qp.H(0)


def prepared():
    qp.StatePrep(np.arange(16) / np.linalg.norm(np.arange(16)), [3, 0, 2, 1])
    qp.H(3), qp.Toffoli([3, 0, 1])
    return qp.expval(qp.X(1) @ qp.Z(3))


@qp.transform
def squared(tape):
    return [tape], lambda results: results[0] ** 2


CIRCUITS = {
    "template": (qnode(lambda: qp.StronglyEntanglingLayers(WEIGHTS, range(4))), 4),
    "markers": (qnode(lambda: (qp.Barrier([0, 1]), qp.Snapshot(), qp.GlobalPhase(0.3))), 3),
    "identity and named wire": (qnode(lambda: (qp.I(0), qp.H("a"), qp.CY(["a", 1]))), 6),
    "outside the light cone": (qnode(lambda: qp.H(7)), 4),
    "adjoint and control": (qnode(lambda: (qp.adjoint(qp.T(0)), qp.ctrl(qp.SX(1), 0, 0))), 5),
    "noise": (qnode(lambda: qp.ThermalRelaxationError(0.1, 9, 7, 2, 1), "default.mixed"), 4),
    "inserted noise": (qp.noise.insert(qnode(list, "default.mixed"), qp.BitFlip, 0.1), 7),
    "deferred measurement": (qp.defer_measurements(qnode(feed_forward)), 6),
    "state preparation": (qp.QNode(prepared, device()), 3),
    "late preparation": (qnode(lambda: qp.StatePrep([0.6, 0.8], 1)), 4),
    "its own shots": (qp.set_shots(qnode(list), 5), 3),
}
OTHERS = {
    "feed forward": qnode(lambda: feed_forward(reset=True)),
    "variance": qnode(list, measure=qp.var),
    "postselection": qnode(lambda: qp.measure(0, postselect=0)),
    "transform": squared(qnode(list)),
    "noisy device": qp.QNode(
        qnode(list).func, qp.noise.insert(device("default.mixed"), qp.BitFlip, 0.1)
    ),
}


@pytest.mark.parametrize("name", CIRCUITS)
def test_the_sweep_agrees_with_pennylane(name):
    model, n_players = CIRCUITS[name]
    e = explain_gates(model, order=3)
    assert "sweep" in e.method and e.n_players == n_players
    assert e.prediction == pytest.approx(qp.set_shots(model, None)(), abs=1e-13)
    assert_same(e, exact(gate_game(model), 3))


@pytest.mark.parametrize("name", OTHERS)
def test_other_circuits_are_enumerated(name):
    e = explain_gates(OTHERS[name])
    assert e.method.startswith("enumeration, because")
    assert e.prediction == pytest.approx(OTHERS[name](), abs=1e-13)
    assert_same(e, exact(gate_game(OTHERS[name]), 1))


@pytest.mark.parametrize("seed", range(2))
def test_random_circuits_agree_at_orders_one_to_three(seed):
    model = random_circuit(3, 7, seed)
    truth = exact(gate_game(model), 3)
    assert_same(explain_gates(model, order=3), truth)
    assert_same(explain_gates(model, order=3, route="train"), truth)


def test_the_published_qaoa_values():
    np.testing.assert_allclose(explain_gates(qaoa()).values, QAOA_PUBLISHED, rtol=0, atol=5e-5)


@pytest.mark.parametrize("name", ["template", "noise"])
def test_the_recipe_agrees_and_counts_its_evaluations(name):
    model, n = CIRCUITS[name]
    recipe = Recipe(gate_circuit(model))
    np.testing.assert_allclose(owen.integrate(recipe, 1), explain_gates(model).values, atol=1e-12)
    assert recipe.evaluations == 2 * n * -(-n // 2)
    # The result needs both ends. Six trials run both ways, and two runs check the QNode itself.
    assert explain_gates(model, route="recipe").queries == recipe.evaluations + 2 + 2 * 6 + 2


@pytest.mark.parametrize("order", [1, 2, 3])
def test_one_point_below_the_threshold_fails(order):
    def circuit():
        for angles in np.random.default_rng(1).uniform(0, 6, (7, 3)):
            qp.Rot(*angles, wires=0)
        return qp.expval(qp.Z(0))

    sweep = Sweep(gate_circuit(qp.QNode(circuit, device())))
    fewer = owen.integrate(sweep, order, n_points=owen.least_points(7, order) - 1)
    assert np.abs(fewer - owen.integrate(sweep, order)).max() > 1e-4


def test_arguments_in_any_form_and_single_precision():
    def circuit(angles):
        qp.RY(angles[0], "a"), qp.RX(angles[1], "a")
        return qp.expval(qp.Z("a"))

    model, angles = qp.QNode(circuit, device()), [0.5, 1.25]
    truth = exact(gate_game(model, (np.array(angles),)), 1)
    assert truth.names == ("0: RY(0.5) on a", "1: RX(1.25) on a")
    for args in [angles, [angles], np.float32(angles), (torch.tensor(angles, requires_grad=True),)]:
        assert_same(explain_gates(model, args), truth)


def test_gates_that_do_not_play_stay_on():
    model = CIRCUITS["inserted noise"][0]

    def is_gate(op):
        return not isinstance(op, qp.operation.Channel)

    e = explain_gates(model, players=is_gate)
    assert [name[0] for name in e.names] == ["0", "2", "4"]
    assert e.base_value == pytest.approx(0.8**2)
    assert_same(e, exact(gate_game(model, players=is_gate), 1))


def test_bad_requests_are_refused():
    with pytest.raises(TypeError, match="QNode"):
        explain_gates(lambda: 1.0)
    with pytest.raises(ValueError, match="no gate"):
        explain_gates(qp.QNode(lambda: qp.expval(qp.Z(0)), device()))
    with pytest.raises(ValueError, match="unknown route"):
        explain_gates(qaoa(), route="fast")
    with pytest.raises(ValueError, match="shots"):
        explain_gates(qaoa(), shots=0)
    with pytest.raises(ValueError, match="limit"):
        explain_gates(random_circuit(9, 200), order=2, route="sweep")


def test_diagram_colours_each_gate_by_its_value():
    e = explain_gates(qaoa())
    ax = plots.circuit_diagram(qaoa(), e)
    colours = {patch.get_gid(): patch.get_facecolor() for patch in ax.patches}
    scale = plots.style.signed_scale(e.values)
    assert all(colours[name] == plots.DIVERGING(scale(e[name])) for name in e.names)
    assert e.output in ax.get_title(loc="left").replace("\n", "")
    with pytest.raises(ValueError, match="not a gate of this circuit"):
        plots.circuit_diagram(qnode(list), e)


def test_diagram_draws_wire_names_as_typed():
    def circuit():
        qp.CRX(0.2, [0, "cost_$_per_$"])
        return qp.expval(qp.Z("cost_$_per_$"))

    model = qp.QNode(circuit, device())
    ax = plots.circuit_diagram(model, explain_gates(model))
    ax.figure.canvas.draw()
    assert "cost_$_per_$" in [text.get_text() for text in ax.texts]
