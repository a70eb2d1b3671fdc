"""Features of circuits: whatever the circuit, the values are those of enumeration."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pennylane as qp
import pytest
import torch
from pennylane import numpy as pnp

from tnshap_edu import Game, exact, quantum
from tnshap_edu.quantum import NoShortcut, explain_features, feature_circuit, feature_game
from tnshap_edu.quantum.examples import device, random_circuit

X, BASELINE = np.array([0.9, -1.3, 2.1, 0.4]), np.array([0.2, 0.5, -0.3, 1.1])
WEIGHTS = np.random.default_rng(0).normal(size=(1, 4, 3))
WIRES = range(4)
HERMITIAN = np.array([[1, 2j, 0, 1], [-2j, 0, 1, 0], [0, 1, -1, 3], [1, 0, 3, 2]])


def embed(x):
    qp.AngleEmbedding(x, WIRES, rotation="Y")


def mix():
    qp.StronglyEntanglingLayers(WEIGHTS, WIRES)


def qnode(encode=embed, measure=None, name="default.qubit"):
    def circuit(x):
        encode(x)
        mix()
        return measure(x) if measure else qp.expval(qp.Z(0) @ qp.X(2) + 0.5 * qp.Y(1))

    return qp.QNode(circuit, device(name))


def by_hand(model, x=X, baseline=BASELINE):
    """Enumeration that does not pass through the package's own game."""
    return exact(Game(lambda rows: [model(np.where(r, x, baseline)) for r in rows], len(x)), 3)


def assert_same(e, truth, atol=1e-12):
    found = [e.base_value, e.prediction, *(e.scores[s] for s in truth.scores)]
    wanted = [truth.base_value, truth.prediction, *truth.scores.values()]
    np.testing.assert_allclose(found, wanted, rtol=0, atol=atol)


def each(gate):
    return lambda x: [gate(x, i) for i in WIRES]


def after(more):
    return lambda x: (embed(x), more(x))


def feed_forward(x, **options):
    embed(x)
    bit = qp.measure(0, **options)
    qp.cond(bit, qp.RX, qp.RZ)(0.7, wires=1)


def conditional_feature(x):
    qp.RY(x[0], 0), qp.RY(x[1], 1)
    a, b = qp.measure(0), qp.measure(1)
    qp.cond(a & ~b, qp.RX)(x[2], wires=2)


MULTILINEAR = {
    "default embedding is RX": qnode(lambda x: qp.AngleEmbedding(x, WIRES)),
    "scaled": qnode(lambda x: embed(2.5 * x + WEIGHTS[0, :, 0])),
    "non-linear": qnode(lambda x: embed(np.arctan(x**2))),
    "pennylane numpy": qnode(lambda x: embed(pnp.tensor(WEIGHTS[0, :, 0]) * pnp.sin(x))),
    "reversed": qnode(lambda x: embed(x[::-1])),
    "diagonal matrix": qnode(lambda x: embed(np.diag([1.0, 2, 3, 4]) @ x)),
    "two gates in a row": qnode(each(lambda x, i: (qp.RY(x[i], i), qp.S(i), qp.RX(x[i], i)))),
    "three in one Rot": qnode(lambda x: (qp.H(0), qp.Rot(*x[:3], 0), qp.RX(x[3], 2))),
    "two-qubit gates": qnode(each(lambda x, i: qp.IsingXY(x[i], [i, (i + 2) % 4]) and qp.H(i))),
    "unused features": qnode(lambda x: qp.RY(x[2], 1)),
    "no feature at all": qnode(lambda x: None),
    "between layers": qnode(each(lambda x, i: (mix(), qp.RZ(x[i], 0)))),
    "state preparation": qnode(lambda x: (qp.StatePrep([0.6, 0, 0, 0.8j], [3, 1]), embed(x))),
    "basis state": qnode(lambda x: (qp.BasisState(np.array([1, 0, 1, 1]), WIRES), embed(x))),
    "markers": qnode(after(lambda x: (qp.Barrier(), qp.Snapshot(), qp.GlobalPhase(x[0] * x[1])))),
    "wide gates": qnode(after(lambda x: (qp.MultiControlledX(WIRES), qp.QFT(WIRES)))),
    "noise": qnode(after(lambda x: qp.AmplitudeDamping(0.3, 1)), name="default.mixed"),
    "a feature sets the noise": qnode(
        each(lambda x, i: qp.BitFlip(np.sin(x[i]) ** 2, i)), name="default.mixed"
    ),
    "inserted noise": qp.noise.insert(qnode(name="default.mixed"), qp.PhaseDamping, 0.1),
    "compiled": qp.compile(qnode()),
    "deferred measurement": qp.defer_measurements(qnode(partial(feed_forward, reset=True))),
    "Hermitian": qnode(measure=lambda x: qp.expval(qp.Hermitian(HERMITIAN, [2, 0]) + qp.Z(1))),
    "projector": qnode(measure=lambda x: qp.expval(qp.Projector([1, 0], [3, 1]))),
    "Hamiltonian": qnode(
        measure=lambda x: qp.expval(qp.Hamiltonian([2, 3, 1], [qp.I(0), qp.H(1), qp.Z("idle")]))
    ),
    "lightning": qp.QNode(qnode().func, qp.device("lightning.qubit", wires=6, seed=0)),
}


@qp.transform
def squared(tape):
    return [tape], lambda results: results[0] ** 2


OTHERS = {
    "math.sin": qnode(each(lambda x, i: qp.RY(math.sin(x[i]), i))),
    "clipped": qnode(lambda x: embed(np.clip(x, 0, 1))),
    "an exponent": qnode(each(lambda x, i: qp.pow(qp.X(i), float(x[i])))),
    "measured and reset": qnode(partial(feed_forward, reset=True)),
    "conditional feature": qnode(conditional_feature),
    "re-uploading": qnode(lambda x: (embed(x), mix(), embed(x))),
    "one feature on two wires": qnode(lambda x: embed([x[0], x[0], x[2], x[3]])),
    "IQP": qnode(lambda x: qp.IQPEmbedding(x, WIRES)),
    "amplitudes": qnode(lambda x: qp.AmplitudeEmbedding(x, [0, 1], normalize=True)),
    "a sum of two": qnode(lambda x: qp.RY(x[0] + x[1], 0)),
    "a dense layer": qnode(lambda x: embed(WEIGHTS[0] @ x[:3])),
    "normalised": qnode(lambda x: embed(x / np.linalg.norm(x))),
    "zero at the baseline": qnode(lambda x: qp.RY(np.prod(x - BASELINE), 0)),
    "zero at both ends": qnode(lambda x: qp.RY((x[0] - BASELINE[0]) * (x[1] - X[1]), 0)),
    "a hidden exponent": qnode(lambda x: qp.pow(qp.X(0), (x[0] - BASELINE[0]) * (x[1] - X[1]))),
    "a rare angle": qnode(lambda x: qp.RY(1.0 * (x[0] > 0.5 and x[1] > 0 and x[2] > 0), 0)),
    "a rare gate": qnode(after(lambda x: x[0] > 0.5 and x[1] > 0 and qp.H(0))),
    "a chosen wire": qnode(lambda x: qp.H(int(x[0] > 0.5) + int(x[1] > 0))),
    "basis embedding": qnode(lambda x: qp.BasisEmbedding((x > 0.45).astype(int), WIRES)),
    "observable": qnode(measure=lambda x: qp.expval(x[0] * qp.Z(0))),
    "variance": qnode(measure=lambda x: qp.var(qp.Z(0))),
    "purity": qnode(measure=lambda x: qp.purity([0])),
    "a measured bit": qnode(measure=lambda x: qp.expval(qp.measure(0))),
    "postselection": qnode(partial(feed_forward, postselect=1)),
    "post-processing": lambda x: np.tanh(3 * qnode()(x)),
    "post-processing transform": squared(qnode()),
    "several tapes": qp.transforms.split_non_commuting(
        qnode(measure=lambda x: qp.expval(qp.X(0) + qp.Z(0)))
    ),
    "noisy device": qp.QNode(
        qnode().func, qp.noise.insert(device("default.mixed"), qp.BitFlip, 0.1, position="end")
    ),
    "batch of one": qnode(lambda x: embed(x[None])),
}


@pytest.mark.parametrize("name", MULTILINEAR)
def test_multilinear_circuits_take_the_sweep_and_the_train_agrees(name):
    model = MULTILINEAR[name]
    truth, e = by_hand(model), explain_features(model, X, BASELINE, 3)
    assert "sweep" in e.method and e.queries == 8 and not e.errors
    assert_same(e, truth)
    if name != "wide gates":
        assert_same(quantum.FeatureTrain(feature_circuit(model, X, BASELINE)).explain(3), truth)


@pytest.mark.parametrize("name", OTHERS)
def test_other_circuits_are_enumerated_and_say_why(name):
    e = explain_features(OTHERS[name], X, BASELINE, 3)
    assert e.method.startswith("enumeration, because") and e.queries >= 16
    assert_same(e, by_hand(OTHERS[name]))
    with pytest.raises(NoShortcut):
        explain_features(OTHERS[name], X, BASELINE, route="sweep")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("route", ["sweep", "train"])
def test_random_circuits_agree_at_orders_one_to_three(seed, route):
    model, (x, b) = random_circuit(5, 15, seed), np.random.default_rng(seed).normal(size=(2, 5))
    e = explain_features(model, x, b, 3, route=route)
    assert_same(e, exact(feature_game(model, x, b), 3))


def parity(x):
    qp.RY(x[0], "left"), qp.RY(x[1], "right")
    return qp.expval(qp.Z("left") @ qp.Z("right"))


PARITY = qp.QNode(parity, qp.device("default.qubit", wires=["idle", "right", "left"], seed=0))
ANGLES = [np.pi / 2, np.pi / 3]


@pytest.mark.parametrize(
    ("model", "x", "baseline"),
    [
        (PARITY, ANGLES, 0),
        (PARITY, tuple(ANGLES), [0, 0]),
        (PARITY, pnp.array(ANGLES, requires_grad=True), np.zeros(2, dtype=int)),
        (PARITY, torch.tensor(ANGLES, dtype=torch.float64, requires_grad=True), torch.zeros(2)),
        (PARITY, pd.Series(ANGLES, ["a", "b"]), {"b": 0, "a": 0}),
        (qp.set_shots(PARITY, 10), ANGLES, 0),
        (qp.set_shots(PARITY, 10).update(mcm_method="one-shot"), ANGLES, 0),
        (partial(qp.QNode(lambda w, x, k: parity(w * k * x), device()), 2, k=0.5), ANGLES, 0),
        (qp.QNode(lambda x: [parity(x)], device()), ANGLES, 0),
    ],
)
def test_input_as_people_hold_it(model, x, baseline):
    e = explain_features(model, x, baseline)
    assert "sweep" in e.method
    np.testing.assert_allclose([*e.values, e[0, 1]], [-0.75, -0.25, 0.5], atol=1e-14)


def test_names_come_from_x_and_the_baseline_is_matched_by_name():
    e = explain_features(PARITY, {"a": 1, "b": 2}, pd.Series({"b": 2.0, "a": 0.5}))
    assert e["b"] == 0 and e.inputs == (1, 2)
    assert e["a"] == pytest.approx((np.cos(1) - np.cos(0.5)) * np.cos(2))


def test_single_precision_torch_weights_are_widened_and_left_alone():
    weights = torch.tensor(WEIGHTS, dtype=torch.float32, requires_grad=True)

    def circuit(x, weights):
        embed(x)
        qp.StronglyEntanglingLayers(weights, WIRES)
        return qp.expval(weights[0, 0, 0] * qp.Z(0) + qp.X(1))

    model = qp.QNode(circuit, device(), interface="torch")
    e = explain_features(partial(model, weights=weights), X, BASELINE, 3)
    doubled = weights.detach().double().numpy()
    assert "sweep" in e.method and weights.grad is None
    assert_same(e, by_hand(partial(qp.QNode(circuit, device()), weights=doubled)))


def test_torch_code_gets_torch_input():
    model = qnode(lambda x: embed(torch.tanh(x)))
    e = explain_features(model, torch.tensor(X), torch.tensor(BASELINE), 3)
    assert_same(e, by_hand(qnode(lambda x: embed(np.tanh(x)))))


def test_a_torch_layer_takes_a_numpy_row():
    model = qp.QNode(lambda inputs, scale: parity(scale * inputs), device())
    layer = qp.qnn.TorchLayer(model, {"scale": ()}, torch.nn.init.ones_)
    np.testing.assert_allclose(explain_features(layer, ANGLES, 0).values, [-0.75, -0.25], atol=1e-6)


def test_features_at_their_baseline_get_zero_and_block_nothing():
    model, x = qnode(after(lambda x: qp.RX(x[0] * x[1], 1))), np.where([1, 1, 0, 0], BASELINE, X)
    e = explain_features(model, x, BASELINE, 3)
    assert "sweep" in e.method and not e.values[:2].any()
    assert_same(e, by_hand(model, x))
    assert not any(explain_features(model, X, X).scores.values())


def test_one_feature_and_a_circuit_that_changes_its_input():
    def circuit(x):
        x *= 2
        qp.RY(x[0], 0)
        return qp.expval(qp.Z(0))

    x, state = np.array([np.pi / 2]), repr(np.random.get_state())  # noqa: NPY002
    assert explain_features(qp.QNode(circuit, device()), x, 0).values == pytest.approx([-2])
    assert x == np.pi / 2 and repr(np.random.get_state()) == state  # noqa: NPY002


def test_a_needle_among_many_features_is_noticed():
    def circuit(x):
        for i in range(30):
            qp.RY(x[i], 0), qp.H(0)
        qp.RX(np.prod(x[:15]) * np.prod(1 - x[15:]), 0)  # moves in one coalition of 2^30
        return qp.expval(qp.Z(0))

    with pytest.raises(NoShortcut, match="several features"):
        quantum.feature_circuit(qp.QNode(circuit, device()), np.ones(30), 0)


def test_untraceable_code_is_never_taken_for_multilinear():
    def circuit(x):
        for i in range(30):
            qp.RY(x[i], i)
        if x[:15].all() and not x[15:].any():  # in one coalition of 2^30
            qp.X(0)
        return qp.expval(qp.Z(0))

    with pytest.raises(ValueError, match="cannot be traced.*22 qubits"):
        explain_features(qp.QNode(circuit, device()), np.ones(30), 0)


def test_many_reuploaded_features_are_fitted_with_error_bars():
    def circuit(x):
        qp.RY(x.sum(), 0)
        return qp.expval(qp.Z(0))

    x = np.linspace(0.02, 0.2, 15)
    e = explain_features(qp.QNode(circuit, device()), x, 0, 1, budget=150)
    truth = exact(Game(lambda present: np.cos(present @ x), 15), 1)
    assert "several features" in e.method and e.queries <= 150 and e.error(0) > 0
    np.testing.assert_allclose(e.values, truth.values, atol=0.01)


NOISE = np.random.default_rng(0)
READOUT = qp.device("default.mixed", wires=4, readout_prob=0.1, seed=0)


@pytest.mark.parametrize(
    ("model", "x", "baseline", "message"),
    [
        (qnode(measure=lambda x: (qp.expval(qp.Z(0)), qp.expval(qp.Z(1)))), X, 0, "one number"),
        (qnode(measure=lambda x: qp.probs(0)), X, 0, "one number"),
        (qnode(lambda x: qp.RY(x, 0)), X, 0, "batch of 4"),
        (lambda x: x[:2], X, 0, "one number"),
        (qp.QNode(qnode().func, READOUT), X, 0, "BitFlip"),
        (qnode(lambda x: qp.RY(NOISE.normal(), 0)), X, 0, "different answers"),
        (qnode(lambda x: qp.RandomLayers(WEIGHTS[0], WIRES, seed=None)), X, 0, "different answers"),
        (lambda x: qp.set_shots(PARITY, 999)(x), [1, 2], 0.5, "different answers"),
        (PARITY, [ANGLES, ANGLES], 0, "one row"),
        (PARITY, ANGLES, [0, 0, 0], "baseline"),
        (PARITY, [1, np.nan], 0, "finite"),
        (PARITY, ["a", "b"], 0, "real numbers"),
        (PARITY, {"a": 1, "b": 2}, {"a": 0, "c": 0}, "'b', 'c'"),
        (qnode(lambda x: qp.RY(x[0] * np.inf, 0)), X, 1, "not finite"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_what_cannot_be_explained_is_refused(model, x, baseline, message):
    with pytest.raises(ValueError, match=message):
        explain_features(model, x, baseline)


def test_coefficient_tensor_reproduces_the_circuit_or_refuses():
    model, x = random_circuit(3, 9), X[:3]
    tensor = quantum.coefficient_tensor(model, 3)
    assert np.einsum("abc,a,b,c", tensor, *quantum.lift(x)) == pytest.approx(model(x), abs=1e-13)
    with pytest.raises(ValueError, match="not multilinear"):
        quantum.coefficient_tensor(lambda x: PARITY([x[0], x[0]]), 1)
    with pytest.raises(ValueError, match="limit is 9"):
        quantum.coefficient_tensor(model, 20)
