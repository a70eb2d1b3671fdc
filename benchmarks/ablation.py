"""What each part of the default fit buys, adding them one at a time.

The games, the budgets and the measures are those of ``benchmarks.tables``, on the two groups that
guided the design, with two seeds. The first step is ``reference.kernel_fit``.
"""

from unittest.mock import patch

from tqdm import tqdm

from benchmarks import harness, tables
from benchmarks.steep_games import design_games
from tnshap_edu import exact, owen, reference
from tnshap_edu.fit import fit_surrogate
from tnshap_edu.fit.gp import settings, survey

SEEDS = (tables.FIRST_SEED, tables.FIRST_SEED + 1)
NO_CLIFF = {"CLIFF_TRIED": 0, "SATURATED": 1}
STEPS = {  # what is still switched off after each
    "two parts, tuned mixture": NO_CLIFF | {"SWEEPS": 0, "FIRST_ROUND": 0.85, "CANDIDATES": 0},
    "chosen queries": NO_CLIFF | {"SWEEPS": 0},
    "sparse terms": NO_CLIFF,
    "sigmoid": {"SWEEPS": settings.SWEEPS},
}


def believed(process, order, steep):
    """The posterior's own standard errors, with no correction."""
    subsets = owen.all_subsets(process.n_players, order)
    news = process.whiten(process.cross(process.coalitions, subsets))
    return process.scale * process.variances(subsets, news) ** 0.5


def ladder(game, rivals):
    truth, budget = exact(game), rivals["budget"]
    found = {"plain process": [reference.kernel_fit(game, budget=budget, seed=s) for s in SEEDS]}
    for step, changes in STEPS.items():
        with (
            patch.multiple(settings, **changes),
            patch.object(survey, "standard_errors", believed),
        ):
            fits = [fit_surrogate(game, budget=budget, seed=seed) for seed in SEEDS]
            found[step] = [fit.explain() for fit in fits]
    found["corrected bars"] = [fit.explain() for fit in fits]
    return {step: tables.judge(each, truth, rivals) for step, each in found.items()}


def main():
    rivals, results = tables.peer_errors(), {}
    for group, chosen in {"shapiq": tables.shapiq_tables(), "steep": design_games()}.items():
        rows = [ladder(tables.tabulated(game), rivals[name]) for name, game in tqdm(chosen.items())]
        results[group] = {step: tables.summary([row[step] for row in rows]) for step in rows[0]}
    harness.save("ablation", results)


if __name__ == "__main__":
    main()
