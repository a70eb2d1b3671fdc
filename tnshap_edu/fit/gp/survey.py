"""Spend a budget in rounds: query, learn what suits the game, and query again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any

import numpy as np

from tnshap_edu import owen
from tnshap_edu._support.common import Array
from tnshap_edu._support.guard import Route
from tnshap_edu.fit.answers import Answers, deviation, held_out
from tnshap_edu.fit.gp import settings
from tnshap_edu.fit.gp.belief import EVEN, ODD, SIGNS, Belief
from tnshap_edu.fit.gp.cliff import Cliff, fit_cliff
from tnshap_edu.fit.gp.errors import standard_errors, sum_error
from tnshap_edu.fit.gp.likelihood import tune
from tnshap_edu.fit.gp.next_queries import is_saturated, most_informative, where_it_misses
from tnshap_edu.fit.gp.posterior import Process
from tnshap_edu.fit.gp.sparse_terms import sharpened
from tnshap_edu.fit.sampling import sample_pairs, smaller_members, without
from tnshap_edu.networks.combinators import Mirror, Sum
from tnshap_edu.networks.cp import CP


@dataclass
class Survey(Answers):
    """The queries, and all that they told us. The game is ``centre`` plus its two parts.

    Attributes
    ----------
    centre : float
    processes : the even and the odd :class:`~tnshap_edu.fit.gp.posterior.Process`
    cliffs : dict
        For a part that needs one, a cliff whose own such part is added to the process.
    misses : array of shape (2, held out)
        The errors at the last pairs, as predicted from the earlier ones alone.
    """

    centre: float
    processes: list[Process]
    cliffs: dict[int, Cliff]
    misses: Array

    def mean(self) -> owen.Extension:
        """The posterior mean, which passes through every query."""
        constant = CP([self.centre], np.ones((1, self.pairs.shape[1], 2)))
        terms: list[tuple[float, owen.Extension]] = [(1, constant)]
        terms += [(1, process.mean()) for process in self.processes]
        for part, cliff in self.cliffs.items():
            terms += [(0.5, cliff), (0.5 * SIGNS[part], Mirror(cliff))]
        return Sum(terms, "a Gaussian process" + (" around a sigmoid" if self.cliffs else ""))

    @property
    def rank(self) -> int:
        """The number of rank-one terms in the mean. Each network has its mirror image's too."""
        return 2 * (sum(p.rank for p in self.processes) + sum(c.rank for c in self.cliffs.values()))

    def scores(self, order: int, rule: str = "gauss") -> Array:
        """The posterior mean of every score of this order."""
        part = order % 2
        steep = owen.integrate(self.cliffs[part], order, rule) if part in self.cliffs else 0
        return steep + self.processes[part].scores(order, rule)

    def errors(self, order: int) -> Array:
        """Their standard errors."""
        errors = standard_errors(self.processes[order % 2], order, order % 2 in self.cliffs)
        rounding = 1e-12 * np.ptp(self.values)
        return np.zeros_like(errors) if self.complete else np.hypot(errors, rounding)

    def sum_error(self, order: int) -> float:
        """That of the sum of all scores that add one player to a given set of this order."""
        return sum_error(self.processes[(order + 1) % 2], order)


@dataclass(frozen=True)
class Lesson:
    """What one round learnt. The next round starts its tuning from here."""

    plain: Belief | None = None  # about the game itself
    steep: Belief | None = None  # about what a cliff leaves of it
    processes: Sequence[Process] = ()  # the better posterior of each part that is wanted
    cliffs: dict[int, Cliff] = field(default_factory=dict)  # for each part that keeps the cliff


def survey_game(
    route: Route, n_pairs: int, order: int, rng: np.random.Generator, bar: Any
) -> Survey:
    """Query ``n_pairs`` complementary pairs, half of them chosen for the scores up to ``order``."""
    n = route.n_players
    planned = min(n_pairs, int(np.clip(4 * n, settings.PLANNED, 2 * settings.PLANNED)))
    drawn = sample_pairs(n, n_pairs + settings.CANDIDATES, rng)
    answers, lesson = Answers.none(n), Lesson()
    answers.ask(route, drawn[: ceil(settings.FIRST_ROUND * planned)], bar)
    for stop in (planned - held_out(planned), planned):
        lesson = learn(answers, order, n_pairs, lesson)
        for cliff in lesson.cliffs.values():  # or it would be extrapolated to its largest values
            summit = without(smaller_members(cliff.summit()), answers.pairs)
            answers.ask(route, summit[: max(0, stop - len(answers.pairs))], bar)
        count = stop - len(answers.pairs)
        if count <= 0:
            continue
        candidates = without(drawn, answers.pairs)[: count + settings.CANDIDATES]
        if ODD in lesson.cliffs or is_saturated(answers.values):
            chosen = where_it_misses(lesson.processes, candidates, count, rng)
        else:
            chosen = most_informative(lesson.processes, candidates, count)
        answers.ask(route, candidates[chosen], bar)
    answers.ask(route, without(drawn, answers.pairs)[: n_pairs - planned], bar)
    return finish(answers, lesson, order)


def survey_answers(answers: Answers) -> Survey:
    """Fit the process to queries that something else chose."""
    m = len(answers.pairs)
    first = answers.subset(np.arange(min(m - held_out(m), settings.PLANNED)))
    return finish(answers, learn(first, 2, m, Lesson()), 2)


def finish(answers: Answers, lesson: Lesson, order: int) -> Survey:
    """Conclude. A saturated game has few telling answers, so tune once more on the last of them."""
    found = conclude(answers, lesson)
    if not is_saturated(answers.values):
        return found
    m, misses = len(answers.pairs), found.misses
    del found  # its factors may be large
    hardest = np.argsort(-np.abs(misses).max(axis=0))[: held_out(settings.PLANNED)]
    rows = np.union1d(np.arange(len(lesson.processes[0].values)), m - held_out(m) + hardest)
    lesson = learn(answers.subset(rows), order, m, lesson)
    return replace(conclude(answers, lesson), misses=misses)


def learn(answers: Answers, order: int, n_pairs: int, earlier: Lesson) -> Lesson:
    """Tune a process with a cliff and one without, and keep the better for each part.

    The values depend on the odd part alone and the pairs on the even part, so a cliff that helps
    only the pairs is never forced on the values.
    """
    wanted = [ODD] if order == 1 else [EVEN, ODD]
    plain, processes, errors = tuned(answers, wanted, n_pairs, earlier.plain)
    found = fit_cliff(answers, to_beat=settings.CLIFF_TRIED * np.hypot.reduce(errors))
    if found is None:
        return Lesson(plain, earlier.steep, processes, {})
    cliff, rest = found
    steep, rivals, rival_errors = tuned(
        Answers(answers.pairs, rest), wanted, n_pairs, earlier.steep
    )
    cliffs: dict[int, Cliff] = {}
    for place, part in reversed(list(enumerate(wanted))):  # the odd part decides first
        allowed = settings.CLIFF_FOLLOWED if cliffs else settings.CLIFF_KEPT
        if rival_errors[place] < allowed * errors[place]:
            processes[place], cliffs[part] = rivals[place], cliff
    return Lesson(plain, steep, processes, cliffs)


def tuned(
    answers: Answers, wanted: list[int], n_pairs: int, start: Belief | None
) -> tuple[Belief, list[Process], list[float]]:
    """A belief, its posteriors of the wanted parts, and their errors at a query left out."""
    m, n = answers.pairs.shape
    parts = normalised(split(answers.values)[1])[0]
    steps = settings.LATER_STEPS if start else settings.STEPS
    affordable = settings.EFFORT * n_pairs // m**2
    start = start or Belief.first_guess(n, parts)
    belief = tune(answers.pairs, {p: parts[p] for p in wanted}, start, min(steps, affordable))
    processes = [condition(belief, answers, part) for part in wanted]
    inner = slice(min(1, m - 1), None)  # the two ends are always known
    return belief, processes, [p.scale * deviation(p.left_out()[0][inner]) for p in processes]


def conclude(answers: Answers, lesson: Lesson) -> Survey:
    """Condition on all the answers, and see how well the earlier ones predict the last."""
    assert lesson.plain
    pairs, values = answers.pairs, answers.values
    found = fit_cliff(answers) if lesson.cliffs else None
    cliffs, processes, targets = {}, [], []
    for part in (EVEN, ODD):
        if found and lesson.steep and part in lesson.cliffs:
            cliff, rest = found
            cliffs[part] = cliff
            processes.append(condition(lesson.steep, Answers(pairs, rest), part))
            targets.append(values - [cliff.at(pairs), cliff.at(~pairs)])
        else:
            processes.append(condition(lesson.plain, answers, part))
            targets.append(values)
    start = len(pairs) - held_out(len(pairs))
    processes = sharpened(processes, start)
    even, odd = (process.later_misses(start) for process in processes)
    for part in cliffs:  # the process has seen the cliff's held-out misses, not what it leaves
        processes[part].pass_through(split(targets[part])[1][part])
    centre, misses = split(targets[EVEN])[0], np.array([even + odd, even - odd])
    return Survey(pairs, values, centre, processes, cliffs, misses)


def split(values: Array) -> tuple[float, Array]:
    """A typical value, and the even and the odd part of paired values around it.

    >>> split(np.array([[0.0, 1.0, 3.0], [8.0, 5.0, 3.0]]))
    (3.0, array([[ 1.,  0.,  0.],
           [-4., -2.,  0.]]))
    """
    centre = float(np.median(values[0] / 2 + values[1] / 2))
    own, complement = (values - centre) / 2
    parts = np.array([own + complement, own - complement])
    if np.abs(parts[EVEN]).max() <= 2 * np.spacing(np.abs(values).max()):  # rounding alone
        parts[EVEN] = 0
    return centre, parts


def normalised(parts: Array) -> tuple[Array, Array]:
    """Divide each part by its largest size, and return those sizes too."""
    scales = np.abs(parts).max(axis=1)
    return parts / np.where(scales > 0, scales, 1)[:, None], scales


def condition(belief: Belief, answers: Answers, part: int) -> Process:
    """The posterior of one part."""
    parts, scales = normalised(split(answers.values)[1])
    return Process(belief.mixture(part), answers.pairs, parts[part], SIGNS[part], scales[part])
