"""The read-out against enumeration, at its threshold and past the reach of a table."""

import numpy as np
import pytest

from tnshap_edu import TensorTrain, exact, games, owen
from tnshap_edu.networks.combinators import BySize
from tnshap_edu.networks.table import Table


@pytest.mark.parametrize("rule", owen.RULES)
@pytest.mark.parametrize("make", [Table, TensorTrain.from_table])
@pytest.mark.parametrize("n", [1, 2, 3, 6, 9])
def test_orders_1_to_3_agree_with_enumeration(n, make, rule):
    game = games.random(n, seed=n)
    found, truth = make(game.table()).explain(3, rule=rule), exact(game, 3)
    assert found.scores == pytest.approx(truth.scores, rel=0, abs=1e-12)
    assert found.base_value == pytest.approx(truth.base_value)
    assert found.prediction == pytest.approx(truth.prediction)


@pytest.mark.parametrize("make", [Table, TensorTrain.from_table])
def test_every_order_in_small_chunks(make, monkeypatch):
    monkeypatch.setattr(owen, "CHUNK", 20)
    monkeypatch.setattr("tnshap_edu.networks.table.CHUNK", 20)
    game = games.random(6)
    assert make(game.table()).explain(6).scores == pytest.approx(exact(game, 6).scores, abs=1e-12)


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("n", [6, 7])
def test_one_point_fewer_is_not_exact(n, order):
    game = games.random(n)
    found = owen.integrate(Table(game.table()), order, n_points=owen.least_points(n, order) - 1)
    assert np.abs(found - exact(game, order).of_order(order)).max() > 1e-4


@pytest.mark.parametrize("rule", owen.RULES)
def test_unanimity_of_200_players(rule):
    e = TensorTrain([[[[0], [1]]]] * 200).explain(rule=rule)
    np.testing.assert_allclose(e.values, 1 / 200, rtol=1e-10)
    np.testing.assert_allclose(e.of_order(2), 1 / 199, rtol=1e-10)


def test_chosen_subsets():
    game = games.random(5)
    found = owen.integrate(Table(game.table()), 2, subsets=[(3, 1), (0, 4)])
    np.testing.assert_allclose(found, [exact(game)[1, 3], exact(game)[0, 4]])
    assert owen.integrate(Table(game.table()), 2, subsets=[]).shape == (0,)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 2, "subsets": [(1, 1)]}, "2 different players"),
        ({"order": 2, "subsets": [(0, 3)]}, "from 0 to 2"),
        ({"order": 4}, "no set of order 4"),
        ({"order": 1, "rule": "simpson"}, "unknown rule"),
        ({"order": 1, "n_points": 0}, "n_points"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        owen.integrate(Table(np.ones((2, 2, 2))), **options)


@pytest.mark.parametrize("n", [100, 200, 400])
@pytest.mark.parametrize("order", [1, 2])
def test_a_long_game_needs_far_fewer_than_half_as_many_points_as_players(n, order):
    """A game of size alone can have any slope that a game can, and its scores are plain means."""
    worths = np.random.default_rng(n).choice([-1.0, 1.0], n + 1)
    differences, m = np.diff(worths, order), n - order
    assert owen.enough_points(n, order) < min(5 * n**0.5, owen.least_points(n, order))

    def error(points):
        found = owen.integrate(BySize(worths), order, n_points=points)[0]
        return abs(found - differences.mean()) / np.abs(differences).max()

    assert error(None) < 1e-13
    for points in (int(1.5 * m**0.5), int(3 * m**0.5)):
        assert 1e-15 < error(points) < 4 * (1 + m / 4 / points) * np.exp(-2 * points**2 / m)
