"""What `explain` promises, on every surrogate."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit
from tqdm import tqdm

from tnshap_edu import Game, exact, explain, games
from tnshap_edu._support import budget, progress
from tnshap_edu._support.repeats import MOST_REPEATS
from tnshap_edu.fit import fit_surrogate
from tnshap_edu.fit.gp import settings
from tnshap_edu.fit.shapes import fit_train
from tnshap_edu.metrics import relative_error

SURROGATES = ["gp", "train", "tree"]


def smooth(n, scale=1.0, offset=0.0):
    rng = np.random.default_rng(0)
    inner, outer = rng.normal(size=(n, 2)) / np.sqrt(n), rng.normal(size=2)
    return Game(lambda present: offset + scale * np.tanh(present @ inner) @ outer, n)


def scores(e):
    return np.array(list(e.scores.values()))


@pytest.mark.parametrize("surrogate", SURROGATES)
def test_a_fit_is_accurate_efficient_and_exact_on_its_surrogate(surrogate):
    game, asked = smooth(9), []
    spy = Game(lambda present: asked.append(present) or game(present), 9, names="abcdefghi")
    fit = fit_surrogate(spy, surrogate, budget=151)
    e, truth = fit.explain(order=3), exact(game, order=3)
    assert e.queries == spy.queries == 150
    assert len(np.unique(np.vstack(asked[2:]), axis=0)) == 148  # after the two checks
    assert e.names == spy.names and e.held_out_r2 > 0.98
    assert (e.base_value, e.prediction) == pytest.approx((truth.base_value, truth.prediction))
    assert e.values.sum() == pytest.approx(truth.prediction - truth.base_value, abs=1e-13)
    assert e.scores == pytest.approx(exact(Game(fit.surrogate, 9), order=3).scores, abs=1e-8)
    assert e.scores == pytest.approx(fit.explain(order=3, rule="chebyshev").scores, abs=1e-8)
    assert relative_error(e.values, truth.values) < 0.02
    assert relative_error(e.of_order(2), truth.of_order(2)) < 0.25
    errors = np.array(list(e.errors.values()))
    assert np.mean(np.abs(scores(e) - scores(truth)) <= 2 * errors) > 0.85


@pytest.mark.parametrize("surrogate", ["gp", "train"])
def test_noise_gets_wide_errors_and_no_credit(surrogate):
    ratios, r2 = [], []
    for seed in range(4):
        game = games.random(9, seed)
        e = explain(game, budget=100, seed=seed, surrogate=surrogate)
        ratios += list((scores(e) - scores(exact(game))) / list(e.errors.values()))
        r2.append(e.held_out_r2)
    assert 0.4 < np.std(ratios) < 1.2 and np.mean(r2) < 0.1


def test_the_process_is_called_gp_and_answers_to_cp():
    new, old = (explain(smooth(7), budget=40, surrogate=name) for name in ("gp", "cp"))
    assert new.scores == old.scores and new.method == old.method and "(gp)" in old.method


@pytest.mark.parametrize("surrogate", ["gp", "train"])
def test_the_bars_of_k_sii_are_near_its_real_errors(surrogate):
    truth, misses, bars = exact(smooth(12), index="k-SII").values, [], []
    for seed in range(3):
        e = explain(smooth(12), budget=200, seed=seed, surrogate=surrogate).k_sii()
        misses.append(e.values - truth)
        bars.append(e.errors_of_order(1))
    assert 1 / 2 < np.linalg.norm(bars) / np.linalg.norm(misses) < 3


def test_defaults_enumerate_when_they_can():
    assert explain(smooth(14), order=1).method == "enumeration"
    assert explain(smooth(5), budget=32).method.startswith("enumeration")
    assert "Gaussian process" in explain(smooth(5), budget=31).method
    assert explain(smooth(15), order=1).queries == 750
    assert budget.fit_queries(40, 10**9) == budget.MAX_FIT_QUERIES
    assert budget.fit_queries(15, 30_000) == 2**13


@pytest.mark.parametrize("surrogate", SURROGATES)
@pytest.mark.filterwarnings("error")
class TestAwkwardGames:
    def test_nothing_differs(self, surrogate):
        e = explain(Game(lambda s: np.full(len(s), 0.1), 20), budget=90, surrogate=surrogate)
        assert not scores(e).any() and not any(e.errors.values())
        assert e.held_out_r2 == 1

    def test_additive(self, surrogate):
        amounts = np.linspace(-1, 2, 16)
        e = explain(Game(lambda s: 7 + s @ amounts, 16), budget=200, surrogate=surrogate)
        np.testing.assert_allclose(e.values, amounts, atol=1e-6)
        assert np.abs(e.of_order(2)).max() < 1e-6 and max(e.errors.values()) < 1e-4

    @pytest.mark.parametrize("n", [1, 2, 3, 5])
    def test_a_budget_that_covers_the_game(self, surrogate, n):
        game = smooth(n)
        e = explain(game, budget=1000, surrogate=surrogate)
        assert 2**n + 2 < e.queries == game.queries <= 2**n + 2 + MOST_REPEATS
        misses = np.abs(scores(e) - scores(exact(game)))  # which the errors now know exactly
        np.testing.assert_allclose(list(e.errors.values()), misses, atol=1e-9)
        assert misses.max() < (1e-9 if surrogate == "gp" or n == 1 else 0.05)

    def test_only_everyone_counts(self, surrogate):
        e = explain(games.unanimity(16), budget=100, surrogate=surrogate)
        np.testing.assert_allclose(e.values, 1 / 16, atol=1e-4)
        np.testing.assert_allclose(e.of_order(2), 1 / 15, atol=1e-3)

    def test_the_least_budget(self, surrogate):
        with pytest.raises(ValueError, match="least budget for 6 players is 14"):
            explain(smooth(6), budget=3, surrogate=surrogate)
        e = explain(smooth(6), budget=14, surrogate=surrogate)
        assert np.isfinite(scores(e)).all() and min(e.errors.values()) > 0

    @pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1e200, 0), (1, 1e9)])
    def test_units_do_not_matter(self, surrogate, scale, offset):
        e = explain(smooth(7, scale, offset), budget=60, surrogate=surrogate)
        truth = exact(smooth(7))
        assert relative_error(e.values / scale, truth.values) < 0.03
        assert e.held_out_r2 > 0.9 and 0 < e.error(0) / scale < 0.02

    def test_seeds(self, surrogate, capsys):
        state = repr(np.random.get_state())  # noqa: NPY002
        a, b, c = (explain(smooth(7), budget=30, seed=s, surrogate=surrogate) for s in (3, 3, 4))
        assert a.scores == b.scores != c.scores and a.errors == b.errors
        assert repr(np.random.get_state()) == state  # noqa: NPY002
        assert capsys.readouterr().err == ""


def test_null_players_are_found():
    inner = games.random(5)
    game = Game(lambda present: inner(present[:, :5]), 12)
    e = explain(game, budget=240)
    np.testing.assert_allclose(e.values, np.r_[exact(inner).values, np.zeros(7)], atol=1e-3)


def test_a_wide_game_at_order_three(monkeypatch):
    monkeypatch.setattr(settings, "PLANNED", 200)  # so that the last pairs are drawn at random
    amounts = np.linspace(0, 1, 40)
    e = explain(Game(lambda s: s @ amounts + 6 * s[:, :3].all(axis=1), 40), order=3, budget=700)
    np.testing.assert_allclose(e.values, amounts + 2 * (np.arange(40) < 3), atol=0.01)
    assert (e[0, 1], e[0, 1, 2], e[0, 5, 9]) == pytest.approx((3, 6, 0), abs=0.05)
    assert e.queries == 700


@pytest.mark.parametrize("surrogate", ["train", "tree"])
def test_partners_are_placed_together_and_the_rank_stays_low(surrogate):
    game = Game(lambda s: (s[:, :5] & s[:, 5:]) @ [1, -2, 3, 2, -1], 10)
    fit = fit_surrogate(game, surrogate, budget=240)
    assert fit.rank <= 3 and fit.held_out_r2 > 0.9999
    assert fit.explain().scores == pytest.approx(exact(game).scores, abs=1e-4)


@pytest.mark.parametrize("surrogate", ["train", "tree"])
def test_a_given_rank_is_kept_and_its_errors_own_up(surrogate):
    game = games.airport(np.arange(8.0))
    low, high = (fit_surrogate(game, surrogate, budget=100, rank=rank) for rank in (1, 3))
    assert (low.rank, high.rank) == (1, 3) and low.network.description == high.network.description
    assert low.explain().errors_of_order(2).mean() > high.explain().errors_of_order(2).mean()


def test_a_fitter_sees_held_out_queries_only_at_the_end():
    calls = []

    def fitter(problem, rank):
        calls.append((rank, len(problem.values), problem.previous is None))
        return fit_train(problem, rank) if rank == 2 else None

    explain(smooth(8), budget=82, surrogate=fitter)
    assert calls == [(2, 66, True), (3, 66, False), (2, 78, False)]


def test_long_work_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr("tqdm.tqdm", partial(tqdm, disable=False))
    explain(smooth(6), budget=20)
    assert "queries" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (200, {"order": 10}, "limit"),
        (5000, {"order": 1}, "limit for a fit is 1,000 players"),
        (20, {"budget": 99.5}, "whole number"),
        (20, {"budget": 0}, "least budget for 20 players is 42"),
        (20, {"order": 0}, "order"),
        (4, {"surrogate": "mps"}, "choose from"),
    ],
)
def test_refusals_come_before_any_query(n, options, message):
    game = smooth(n)
    with pytest.raises(ValueError, match=message):
        explain(game, **options)
    assert game.queries == 0


def test_other_refusals():
    with pytest.raises(TypeError, match="needs a Game"):
        explain(np.sum)
    with pytest.raises(ValueError, match="finds its own rank"):
        fit_surrogate(smooth(6), rank=3)
    for surrogate, rank in [("train", 64), ("tree", 16)]:
        game = smooth(30)
        with pytest.raises(ValueError, match="too costly"):
            fit_surrogate(game, surrogate, rank=rank)
        assert game.queries == 0
    with pytest.raises(ValueError, match="not finite"):
        explain(Game(lambda s: np.where(s[:, 0], 1, np.nan), 20), budget=100)


@pytest.mark.parametrize("surrogate", ["train", "tree"])
@pytest.mark.parametrize(
    "game", [Game(lambda s: 6 * s[:, 0] * s[:, 1] + 4 * s[:, 2], 3), games.random(5)]
)
def test_a_small_game_that_is_known_in_full_is_held_in_full(game, surrogate):
    assert explain(game, surrogate=surrogate).scores == pytest.approx(exact(game).scores, abs=1e-6)


W = np.arange(1, 17)
STEEP = {  # each with half the error that a plain Gaussian process makes, if a cliff can hold it
    "confident": (lambda s: expit(s @ W - 68), 0.16),
    "vote": (lambda s: s @ W >= 69, 0.175),
    "teams": (lambda s: (s.reshape(-1, 4, 4).sum(axis=2) >= 2).all(axis=1), 0.45),
    "heavy tail": (lambda s: np.exp(s @ (W - 8.5) / 4), 0.08),
}


@pytest.mark.parametrize("name", STEEP)
def test_error_bars_hold_on_steep_games(name):
    value, most = STEEP[name]
    truth, fits = exact(Game(value, 16)), [explain(Game(value, 16), seed=s) for s in range(3)]
    assert np.mean([relative_error(e.values, truth.values) for e in fits]) < most
    for k in (1, 2):
        misses = np.abs([e.of_order(k) - truth.of_order(k) for e in fits])
        bars = np.array([e.errors_of_order(k) for e in fits])
        assert np.mean(misses <= 2 * bars) >= 0.8
        assert np.median(bars) < np.abs(truth.values).mean(), "or they would cover anything"


def test_a_fit_around_a_cliff_is_exact_on_its_surrogate():
    game = Game(lambda s: expit(s @ W[:9] - 20) + 0.01 * s[:, 0] * s[:, 1], 9)
    fit = fit_surrogate(game, budget=200)
    e, pairs = fit.explain(order=3), fit.survey.pairs
    assert "sigmoid" in e.method and len(np.unique(np.vstack([pairs, ~pairs]), axis=0)) == 198
    np.testing.assert_allclose(fit.surrogate(pairs), fit.survey.values[0], atol=1e-8)
    assert e.scores == pytest.approx(exact(Game(fit.surrogate, 9), order=3).scores, abs=1e-8)


def test_a_cliff_that_fits_every_query_still_owns_up():
    game = games.voting(W[:13], 46)
    fits = [explain(game, order=1, budget=520, seed=seed) for seed in range(3)]
    misses = np.abs([e.values - exact(game, order=1).values for e in fits])
    assert np.mean(misses <= 2 * np.array([e.errors_of_order(1) for e in fits])) >= 0.8
