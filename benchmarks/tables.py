"""Our estimators against shapiq 1.8.0's, at equal queries, on complete tables.

The groups shapiq, steep and tiers guided the design of the default fit. Those and the groups other
and aside guided its error bars. No choice was made on the fresh games.

A ratio is our mean relative error over that of the best rival on the same game and order. Guessing
zero, whose error is 1, counts as a rival. Coverage is the share of true scores within two standard
errors, among all scores and among the five largest estimates. Width is the median standard error
over the median real error, and worst is the largest error in standard errors. Lists hold order 1,
then order 2. With ``--peers``, the peers are measured afresh, except on tables that the input
folder's ``peer_errors.json`` lists.
"""

import json
from functools import partial

import numpy as np
from scipy.stats import gmean
from tqdm import tqdm

from benchmarks import harness, peers
from benchmarks.fresh_games import fresh_games, tier_games
from benchmarks.other_games import other_games
from benchmarks.steep_games import aside_games, design_games
from tnshap_edu import Game, exact, explain, reference
from tnshap_edu.metrics import relative_error
from tnshap_edu.resources import results

METHODS = {
    "gp": explain,
    "train": partial(explain, surrogate="train"),
    "tree": partial(explain, surrogate="tree"),
    "reference.kernel_fit": reference.kernel_fit,
    "reference.fit_train": lambda game, **given: reference.fit_train(
        game, rank=3, starts=1, **given
    ).explain(),
}
SEEDS = dict.fromkeys(METHODS, 1) | {"gp": 10}
FIRST_SEED = 100  # the scores were designed on smaller ones, but the bars saw these too
PEER_FILES = {  # the groups in each, and the seeds
    "tables_peers": (["shapiq", "other"], range(5)),
    "steep_peers": (["steep", "aside"], range(3)),
    "fresh_peers": (["tiers", "fresh"], range(3)),
}
LARGEST, ROUNDING = 5, 1e-12
DEFAULT_ONLY = ("tiers", "fresh")  # the groups that our other methods do not run on


def budget_of(n_players):
    return min(2 ** (n_players - 2), 40 * n_players)


def tabulated(game):
    return Game(partial(peers.look_up, game.table()), game.n_players, trusted=True)


def shapiq_tables():
    files = {path.stem: np.load(path) for path in sorted(harness.inputs().glob("games/*.npz"))}
    return {name: Game.from_table(f["coalitions"], f["values"]) for name, f in files.items()}


def peer_job(game, seeds, estimators):
    truths = [exact(game).of_order(k) for k in (1, 2)]
    return game.value, truths, budget_of(game.n_players), seeds, estimators


def published_errors():
    path = harness.inputs() / "games" / "peer_errors.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def peer_errors():
    """Each peer's error on each game."""
    stored = {name: errors for file in PEER_FILES for name, errors in results(file).items()}
    return stored | published_errors()


def best_rival(rivals, order):
    """The name and the error of the best peer, or of guessing zero if no peer beats that."""
    errors = rivals[f"order_{order}"] | {"guessing zero": 1.0}
    return min(errors.items(), key=lambda item: item[1])


def ratio(error, rivals, order):
    """Our error over the best rival's. Two errors of mere rounding are a tie."""
    return max(error, ROUNDING) / max(best_rival(rivals, order)[1], ROUNDING)


def players_who_matter(game):
    """How many players ever change the worth by more than a millionth of its range."""
    table = game.table()
    changes = [np.abs(np.diff(table, axis=i)).max() for i in range(game.n_players)]
    return np.sum(np.array(changes) > 1e-6 * np.ptp(table))


def judge(fits, truth, rivals, with_bars=True):
    """For orders 1 and 2: the error, its ratio to the best rival's, and how the bars hold."""
    assert all(e.queries <= rivals["budget"] for e in fits)
    found = {key: [] for key in ("error", "ratio", "coverage", "largest_covered", "width", "worst")}
    for k in (1, 2):
        real, estimates = truth.of_order(k), np.array([e.of_order(k) for e in fits])
        misses, bars = np.abs(estimates - real), np.array([e.errors_of_order(k) for e in fits])
        if with_bars:
            largest = np.argsort(-np.abs(estimates))[:, :LARGEST]
            inside = misses <= 2 * bars
            found["coverage"].append(inside.mean())
            found["largest_covered"].append(np.take_along_axis(inside, largest, 1).mean())
            found["worst"].append(np.max(misses / np.maximum(bars, 1e-16)))
            found["width"].append(np.median(bars) / max(np.median(misses), 1e-16))
        if np.abs(real).max() > 1e-12:  # a simple majority has no pairs, so no relative error
            found["error"].append(np.mean([relative_error(each, real) for each in estimates]))
            found["ratio"].append(ratio(found["error"][-1], rivals, k))
    return found


def row(game, rivals, methods):
    truth, found = exact(game), {}
    for name in methods:
        seeds = range(FIRST_SEED, FIRST_SEED + SEEDS[name])
        fits = [METHODS[name](game, budget=rivals["budget"], seed=seed) for seed in seeds]
        found[name] = judge(fits, truth, rivals, with_bars=name == "gp")
    return {
        "players": game.n_players,
        "players_who_matter": players_who_matter(game),
        "budget": rivals["budget"],
        "best_peer": [best_rival(rivals, k)[0] for k in (1, 2)],
        **found,
    }


def summary(judged):
    """Sum up one method's results on a group of games."""

    def over_games(statistic, key):
        columns = [[found[key][k] for found in judged if k < len(found[key])] for k in (0, 1)]
        return [statistic(np.array(column)) for column in columns if column]

    return {
        "median_ratio": over_games(np.median, "ratio"),
        "ratio": over_games(gmean, "ratio"),
        "worst_ratio": over_games(np.max, "ratio"),
        "wins": over_games(lambda ratios: np.sum(ratios < 1), "ratio"),
        "out_of": over_games(len, "ratio"),
        "coverage": over_games(np.mean, "coverage"),
        "worst_coverage": over_games(np.min, "coverage"),
        "largest_covered": over_games(np.mean, "largest_covered"),
        "median_width": over_games(np.median, "width"),
    }


def race(title, rivals):
    chosen, methods = group(title), ["gp"] if title in DEFAULT_ONLY else list(METHODS)
    rows = {name: row(game, rivals[name], methods) for name, game in tqdm(chosen.items())}
    summaries = {name: summary([found[name] for found in rows.values()]) for name in methods}
    return {"summary": summaries, "games": rows}


GROUPS = {
    "shapiq": shapiq_tables,
    "other": other_games,
    "steep": design_games,
    "aside": aside_games,
    "tiers": tier_games,
    "fresh": fresh_games,
}


def group(name):
    return {title: tabulated(game) for title, game in GROUPS[name]().items()}


def measure_peers(python, file):
    names, seeds = PEER_FILES[file]
    jobs = {
        title: peer_job(game, seeds, list(peers.QUICK))
        for name in names
        for title, game in group(name).items()
        if title not in published_errors()
    }
    harness.save(file, peers.measure(python, jobs))


def main():
    if python := peers.interpreter(__doc__):
        for file in PEER_FILES:
            measure_peers(python, file)
    races = {name: race(name, peer_errors()) for name in GROUPS}
    harness.save("tables", {"seeds": SEEDS, "first_seed": FIRST_SEED, **races})


if __name__ == "__main__":
    main()
