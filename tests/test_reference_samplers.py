"""The two samplers converge to enumeration, keep to their budgets, and know their errors."""

import numpy as np
import pytest

from tnshap_edu import Game, exact, games
from tnshap_edu.metrics import relative_error
from tnshap_edu.reference import kernel_shap, permutation_shap

both = pytest.mark.parametrize("sampler", [permutation_shap, kernel_shap])
WEIGHTS = np.linspace(-1, 2, 10)


def smooth():
    return Game(lambda present: 5 + np.tanh(present @ WEIGHTS / 3), 10)


@both
@pytest.mark.parametrize(("n", "budget"), [(1, 2), (2, 4), (3, 9), (10, 101), (40, 500)])
def test_a_sum_is_recovered_within_the_budget(sampler, n, budget):
    worths = np.arange(n) - 1.5
    names = [f"p{i}" for i in range(n)]
    game = Game(lambda present: 7 + present @ worths, n, names, output="price")
    e = sampler(game, budget=budget)
    np.testing.assert_allclose(e.values, worths, atol=1e-9)
    assert e.queries == game.queries <= budget
    assert (e.order, e.names, e.base_value, e.output) == (1, game.names, 7, "price")


@both
def test_errors_fall_with_the_budget_and_the_bars_match_them(sampler):
    truth = exact(smooth(), 1).values
    typical = []
    for budget in (200, 800):
        runs = [sampler(smooth(), budget=budget, seed=seed) for seed in range(12)]
        misses = np.abs([e.values - truth for e in runs])
        bars = np.array([e.errors_of_order(1) for e in runs])
        assert np.mean(misses <= 2 * bars) > 0.85
        assert np.median(bars) < 3 * np.median(misses)
        assert all(np.isclose(e.values.sum(), truth.sum()) for e in runs)
        typical.append(np.median([relative_error(e.values, truth) for e in runs]))
    assert typical[1] < 0.7 * typical[0]  # four times the queries should halve the error


@pytest.mark.parametrize("n", [2, 3, 6, 7])
def test_kernel_shap_on_the_whole_table_is_exact(n):
    game = games.random(n)
    e = kernel_shap(game, budget=10**6)
    np.testing.assert_allclose(e.values, exact(game, 1).values, atol=1e-10)
    assert e.queries == 2**n and e.errors_of_order(1).max() < 1e-10


def test_complements_cancel_every_pair():
    bonuses = np.random.default_rng(0).normal(size=(12, 12))
    game = Game(lambda present: np.sum(present @ bonuses * present, axis=1), 12)
    np.testing.assert_allclose(kernel_shap(game, budget=80).values, exact(game, 1).values)


@both
def test_the_seed_decides_the_sample(sampler):
    first, again, other = (sampler(smooth(), budget=80, seed=s).values for s in (1, 1, 2))
    assert np.array_equal(first, again) and not np.allclose(first, other)


@both
def test_a_small_budget_is_refused_before_any_query(sampler):
    game = smooth()
    with pytest.raises(ValueError, match="budget must be .* at least 2"):
        sampler(game, budget=15)
    assert game.queries == 0
