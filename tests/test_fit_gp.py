"""The Gaussian process's closed forms, against brute force, and its choices on awkward games."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from tnshap_edu import Game, exact, explain, games, owen
from tnshap_edu.fit import fit_surrogate
from tnshap_edu.fit.answers import Answers
from tnshap_edu.fit.gp import errors, likelihood, next_queries, posterior, survey
from tnshap_edu.fit.gp.belief import Belief
from tnshap_edu.fit.gp.cliff import Cliff
from tnshap_edu.fit.gp.kernels import Monomials
from tnshap_edu.fit.gp.sparse_terms import sharpened
from tnshap_edu.fit.sampling import sample_pairs
from tnshap_edu.games import all_coalitions


def small_case(n, m):
    rng = np.random.default_rng(0)
    guess = Belief.first_guess(n, np.ones((2, 1)))
    belief = guess.like(rng.normal(size=len(guess.flat())) / 2)
    return belief, sample_pairs(n, m, rng), rng.normal(size=(2, m))


def condition(belief, pairs, values):
    return [survey.condition(belief, Answers(pairs, values), part) for part in (0, 1)]


def variances(part, subsets):
    return part.variances(subsets, part.whiten(part.cross(part.coalitions, subsets)))


@pytest.mark.parametrize(("n", "count"), [(1, 5), (2, 5), (6, 20), (6, 99), (7, 64), (80, 300)])
def test_pairs_are_distinct_and_start_empty(n, count):
    pairs = sample_pairs(n, count, np.random.default_rng(0))
    assert len(np.unique(np.vstack([pairs, ~pairs]), axis=0)) == min(2 * count, 2**n)
    assert not pairs[0].any() and (2 * pairs.sum(axis=1) <= n).all()


@pytest.mark.parametrize("part", [0, 1])
def test_gradients_match_finite_differences(part, monkeypatch):
    monkeypatch.setattr(likelihood, "STRIP", 8)
    belief, pairs, values = small_case(6, 20)
    for loss in (likelihood.penalty, likelihood.Likelihood(pairs, part, values[0])):
        numeric = approx_fprime(belief.flat(), lambda t, loss=loss: loss(belief.like(t))[0], 1e-7)
        np.testing.assert_allclose(loss(belief)[1].flat(), numeric, atol=1e-4)


@pytest.mark.parametrize("part", [0, 1])
def test_the_likelihood_is_that_of_the_process(part, monkeypatch):
    monkeypatch.setattr(likelihood, "STRIP", 8)
    monkeypatch.setattr(posterior, "TILE", 6)
    belief, pairs, values = small_case(6, 20)
    process = condition(belief, pairs, values)[part]
    density = multivariate_normal(cov=process.gram(pairs, pairs)).logpdf(process.values)
    found = likelihood.Likelihood(pairs, part, process.values)(belief)[0]
    assert found == pytest.approx(-density - 10 * np.log(2 * np.pi))


def test_quirks_that_no_score_feels_are_left_out_of_the_read_out():
    for order, process in zip((2, 1), condition(*small_case(90, 200)), strict=True):
        assert list(process.networks(order))[-1].rank < 120
        everything = owen.integrate(process.mean(), order)
        np.testing.assert_allclose(process.scores(order), everything, atol=1e-13)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_posterior_matches_brute_force(order):
    n, m = 6, 12
    belief, everything, values = small_case(n, 32)
    own = Monomials([(0, 3), (1, 2, 4), (0, 1, 2, 5), (0, 2, 3, 4, 5)], np.arange(1, 5) / 9)
    kernels = [*belief.mixture(order % 2), (1.0, own)]
    fitted = posterior.Process(kernels, everything[:m], values[0, :m], (-1) ** order, scale=3.0)

    def scores_of(pair):  # of the game that is 1 at this coalition and ±1 at its complement
        rows = all_coalitions(n)
        table = (rows == pair).all(axis=1) + fitted.sign * (rows != pair).all(axis=1)
        return exact(Game.from_table(rows, table), order).of_order(order)

    linear = np.array([scores_of(pair) for pair in everything])
    prior = fitted.gram(everything, everything)
    gain = np.linalg.solve(prior[:m, :m], prior[:m]).T
    mean, covariance = fitted.scale * gain @ fitted.values, prior - gain @ prior[:m]
    np.testing.assert_allclose(fitted.mean()(everything), mean, atol=1e-10)
    np.testing.assert_allclose(fitted.scores(order), mean @ linear, atol=1e-10)
    found = variances(fitted, owen.all_subsets(n, order))
    np.testing.assert_allclose(found, np.diag(linear.T @ covariance @ linear), rtol=1e-7)


def test_closed_forms_match_leaving_each_query_out():
    belief, pairs, values = small_case(7, 20)
    odd, subsets = condition(belief, pairs, values)[1], owen.all_subsets(7, 1)
    others = [
        posterior.Process(odd.kernels, pairs[kept], odd.values[kept], -1, odd.scale)
        for kept in ~np.eye(20, dtype=bool)
    ]
    predicted = [other.mean()([pair])[0] for other, pair in zip(others, pairs, strict=True)]
    np.testing.assert_allclose(odd.left_out()[0], odd.values - predicted / odd.scale)
    moves = np.array([other.scores(1) - odd.scores(1) for other in others]) / odd.scale
    sizes = pairs.sum(axis=1)
    unknown = 1 - (np.bincount(sizes) / [1, 7, 21, 35])[sizes]
    found, own = errors.Jackknife(odd).believed(subsets, steep=True), variances(odd, subsets)
    jackknife = unknown @ moves**2
    np.testing.assert_allclose(
        2 * found / found.sum(), own / own.sum() + jackknife / jackknife.sum()
    )


@pytest.mark.parametrize(("n", "order"), [(6, 1), (6, 2), (7, 2), (7, 3)])
def test_the_variance_without_a_belief_sums_over_the_unqueried_pairs(n, order):
    belief, pairs, values = small_case(n, 2 ** (n - 1))
    process, rows = condition(belief, pairs[:24], values[:, :24])[order % 2], all_coalitions(n)
    squares, sizes, expected = process.left_out()[0] ** 2, pairs.sum(axis=1), 0
    for pair in pairs[24:]:
        table = (rows == pair).all(axis=1) + process.sign * (rows != pair).all(axis=1)
        weights = exact(Game.from_table(rows, table), order).of_order(order)
        expected += weights**2 * squares[sizes[:24] == pair.sum()].mean()
    unknown = 1 - np.bincount(sizes[:24]) / np.bincount(sizes)
    expected += np.average(squares, weights=unknown[sizes[:24]]) / 24
    found = errors.Jackknife(process).unforeseen(owen.all_subsets(n, order))
    np.testing.assert_allclose(found, expected / 2)


@pytest.mark.parametrize("steepness", [0.01, 1, 30])
def test_a_cliffs_network_is_its_formula(steepness):
    cliff = Cliff(2, -3, steepness, steepness * np.random.default_rng(0).normal(size=6))
    assert cliff.explain(3).scores == pytest.approx(exact(Game(cliff.at, 6), 3).scores, abs=1e-11)


def test_forecast_is_the_variance_that_a_query_removes():
    belief, pairs, values = small_case(7, 30)
    subsets = owen.all_subsets(7, 1)
    odd = [condition(belief, pairs[:m], values[:, :m])[1] for m in (10, 11, 12)]
    start, first, second = (variances(part, subsets).sum() for part in odd)
    forecast = next_queries.Forecast(odd[0], pairs[10:], count=1)
    assert forecast.gains()[0] == pytest.approx((start - first) / start)
    forecast.pick(0)
    assert forecast.gains()[1] == pytest.approx((first - second) / start)
    backwards = next_queries.Forecast(odd[0], pairs[[11, 10]], count=1)
    backwards.pick(1)
    assert backwards.gains()[0] == pytest.approx((first - second) / start)


def test_interpolated_errors_are_close(monkeypatch):
    even = condition(*small_case(30, 100))[0]
    monkeypatch.setattr(errors.Jackknife, "believed", lambda _, sets, steep: variances(even, sets))
    monkeypatch.setattr(errors.Jackknife, "unforeseen", lambda *_: 0)
    computed = errors.standard_errors(even, 2, steep=False)
    monkeypatch.setattr(errors, "MAX_COVARIANCES", 1)
    interpolated = errors.standard_errors(even, 2, steep=False)
    assert not np.allclose(interpolated, computed)
    ratios = np.abs(np.log(interpolated / computed))
    assert ratios.mean() < 0.06 and ratios.max() < 0.35


def test_sets_that_stand_out_get_their_own_terms():
    belief, pairs, noise = small_case(30, 300)
    planted = [(3, 17), (3, 17, 25), (8, 9)]
    values = [Monomials.features(side, planted) @ [5, 3, 4] for side in (pairs, ~pairs)]
    before = condition(belief.like(0 * belief.flat()), pairs, values + noise / 10)
    after = sharpened(list(before), rows=300)
    assert set(planted) <= {s for part in after for s in part.kernels[-2][1].subsets}
    truth = [{(3, 17): 20, (8, 9): 16}.get(tuple(s), 0) for s in owen.all_subsets(30, 2)]
    misses = [np.linalg.norm(parts[0].scores(2) - truth) for parts in (before, after)]
    assert misses[1] < misses[0] / 10

    plain = condition(belief.like(0 * belief.flat()), pairs, noise)
    assert sharpened(list(plain), rows=300) == plain


SEATS = np.random.default_rng(1).integers(1, 30, 16)


@pytest.mark.parametrize("seed", [0, 1, 11])
def test_a_cliff_that_helps_the_pairs_leaves_exact_values_exact(seed):
    game = Game(lambda s: np.maximum(s @ SEATS - SEATS.sum() / 2, 0), 16)
    fit = fit_surrogate(game, budget=640, seed=seed)
    np.testing.assert_allclose(fit.explain().values, SEATS / 2, atol=1e-9)
    np.testing.assert_allclose(fit.surrogate(fit.survey.pairs), fit.survey.values[0], atol=1e-6)
    np.testing.assert_allclose(fit.surrogate.explain(1).values, SEATS / 2, atol=1e-6)


@pytest.mark.parametrize("budget", [100, 640])
def test_values_are_exact_if_the_odd_part_is_a_sum_whatever_the_even_part(budget):
    noise = games.random(16, 0)
    e = explain(Game(lambda s: s @ SEATS + 20 * (noise(s) + noise(~s)), 16), budget=budget)
    np.testing.assert_allclose(e.values, SEATS, atol=1e-6)


def test_a_vote_without_an_even_part_has_no_pairs():
    e = explain(games.voting(np.arange(1, 15), 53), budget=560)
    assert "sigmoid" in e.method and not e.of_order(2).any()


def tiered_bill(present):
    return np.interp(present @ SEATS / SEATS.sum(), [0, 0.3, 0.6, 1], [0, 0.3, 0.9, 2.5])


def longest_path(present):
    """Each task waits for the second and the third before it."""
    ends = np.zeros(present.shape)
    for task in range(16):
        ready = ends[:, max(0, task - 3) : max(0, task - 1)].max(axis=1, initial=0)
        ends[:, task] = ready + present[:, task] * SEATS[task]
    return ends.max(axis=1)


def test_bars_cover_games_with_kinks_and_their_median_width_is_under_three():
    widths = []
    for value in (tiered_bill, longest_path):
        truth = exact(Game(value, 16))
        fits = [explain(Game(value, 16), budget=300, seed=seed) for seed in range(5)]
        for k in (1, 2):
            misses = np.abs([e.of_order(k) - truth.of_order(k) for e in fits])
            bars = np.array([e.errors_of_order(k) for e in fits])
            assert np.mean(misses <= 2 * bars) >= 0.9 and np.max(misses / bars) < 10
            widths.append(np.median(bars) / np.median(misses))
    assert np.median(widths) < 3


@pytest.mark.parametrize(
    "game", [games.airport(SEATS[:13]), Game(longest_path, 16)], ids=["largest", "longest path"]
)
def test_bars_cover_players_who_matter_only_when_the_others_are_absent(game):
    truth = exact(game)
    fits = [explain(game, budget=40 * game.n_players, seed=seed) for seed in range(5)]
    for k in (1, 2):
        misses = np.abs([e.of_order(k) - truth.of_order(k) for e in fits])
        bars = np.array([e.errors_of_order(k) for e in fits])
        assert np.mean(misses <= 2 * bars) >= 0.9 and np.max(misses / bars) < 15


@pytest.mark.parametrize(("order", "budget"), [(1, 40), (1, 300), (2, 150)])
def test_the_error_of_a_sum_of_scores_is_near_its_real_error(order, budget):
    game = Game(lambda s: np.tanh(s @ np.linspace(-1, 2, 12) / 2) + games.random(12)(s) / 20, 12)
    found = fit_surrogate(game, budget=budget).survey
    misses = found.scores(order + 1) - exact(game, 3).of_order(order + 1)
    larger = owen.all_subsets(12, order + 1)
    sums = [
        misses[np.isin(larger, s).sum(axis=1) == order].sum() for s in owen.all_subsets(12, order)
    ]
    real, error = np.sqrt(np.mean(np.square(sums))), found.sum_error(order)
    assert real / 3 - 1e-8 <= error <= 3 * real
