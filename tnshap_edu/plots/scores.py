"""Pictures of values and pairs: those of one explanation, or their mean size over many."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from tnshap_edu._support.common import Array, Subset, whole_number
from tnshap_edu.explanation import Explanation
from tnshap_edu.plots import style
from tnshap_edu.plots.style import DIVERGING, GREY, INK, NEGATIVE, POSITIVE
from tnshap_edu.tabular.exports import of_one_kind
from tnshap_edu.tabular.mapped import RowScores
from tnshap_edu.tabular.rows import plain

OneOrMany = Explanation | Iterable[Explanation]


def waterfall(
    explanation: Explanation, order: int = 1, *, top: int = 10, ax: Axes | None = None
) -> Axes:
    """Walk from the base value to the prediction, one score at a time.

    The ``explanation`` is that of one row, and each label shows the feature's value if the
    explanation holds it. With ``order=2``, pairs get bars of their own and are
    taken out of their players' bars (k-SII), so nothing is counted twice. Beyond the ``top``
    largest, scores share one bar. An index that does not add up to the payout gets a last bar
    for what it leaves out. Returns the axes ``ax``, or new ones.
    """
    e = _stackable(explanation, order)
    shown = e.top(whole_number(top, "top"))
    labels, steps = [_with_inputs(e, s) for s in shown], [e.scores[s] for s in shown]
    if others := len(e.scores) - len(shown):
        labels.append(f"{others} more")
        steps.append(sum(e.scores.values()) - sum(steps))
    gap = e.prediction - e.base_value - sum(steps)
    if abs(gap) > 1e-5 * max(abs(e.prediction), abs(e.base_value), *map(abs, steps)):
        labels.append("not attributed")
        steps.append(gap)

    ends = e.base_value + np.cumsum(steps)
    ax = _bars(labels, steps, ends - steps, [e.errors.get(s, 0.0) for s in shown], ax)
    ax.vlines(ends[:-1], np.arange(len(steps) - 1), np.arange(1, len(steps)), GREY, linewidth=0.8)
    ax.axvline(e.base_value, color=GREY, linestyle=":", zorder=0)
    ax.axvline(e.prediction, color=INK, linestyle="--", linewidth=0.8, zorder=0)
    span = f"base value {e.base_value:.4g} (dotted) to prediction {e.prediction:.4g} (dashed)"
    ax.set_xlabel(f"{style.wrapped(e.output)}\n{span}" if e.output else span, parse_math=False)
    return ax


def bar(explanation: OneOrMany, order: int = 1, *, top: int = 12, ax: Axes | None = None) -> Axes:
    """The ``top`` largest scores of one ``order``, with whiskers of two standard errors.

    If ``explanation`` is a list, one per row, the bars are mean absolute scores. Returns the
    axes ``ax``, or new ones.
    """
    e, over = one_or_mean(explanation)
    shown = e.top(whole_number(top, "top"), available(e, order))
    errors = [e.errors.get(s, 0.0) for s in shown]
    labels, sizes = [e.label(s) for s in shown], [e.scores[s] for s in shown]
    ax = _bars(labels, sizes, 0.0, errors, ax, signed=not over)
    ax.axvline(0, color=INK, linewidth=0.8)
    count = sum(len(subset) == order for subset in e.scores)
    cut = f"largest {top} of {count}" if count > top else ""
    ax.set_xlabel(quantity(e, order, over, cut), parse_math=False)
    return ax


def heatmap(explanation: OneOrMany, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The pairs as a symmetric matrix, for the ``top`` players that interact most.

    If ``explanation`` is a list, one per row, the cells are mean absolute scores. Returns the
    axes ``ax``, or new ones.
    """
    e, over = one_or_mean(explanation)
    players, pairs = _strongest(e, top)
    labels = [style.wrapped(e.names[i], 24) for i in players]
    lines = max(label.count("\n") + 1 for label in labels)
    side = 2.4 + 0.17 * len(players) * lines + 0.06 * min(24, max(map(len, labels)))
    ax = style.axes(ax, side + 1, side)
    colours = (plt.get_cmap("Purples") if over else DIVERGING).with_extremes(bad="#DDDDDD")
    scale = style.signed_scale(np.nan_to_num(pairs))
    image = ax.imshow(pairs, cmap=colours, vmin=0 if over else scale.vmin, vmax=scale.vmax)
    ax.set_xticks(range(len(players)), labels, rotation=90, parse_math=False)
    ax.set_yticks(range(len(players)), labels, parse_math=False)
    plt.colorbar(image, ax=ax, shrink=0.8).set_label(quantity(e, 2, over), parse_math=False)
    return ax


def network(explanation: Explanation, *, top: int = 12, ax: Axes | None = None) -> Axes:
    """Players on a circle, sized by their values and joined by their interactions.

    It shows the ``top`` players of one ``explanation``, and returns the axes ``ax``, or new ones.
    """
    players, pairs = _strongest(explanation, top)
    pairs, values = np.nan_to_num(pairs), explanation.values[players]
    ax = style.axes(ax, 6.4, 4.6)
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(players)) / len(players)
    x, y = np.cos(angles), np.sin(angles)
    scale = style.signed_scale(pairs)
    for i, j in sorted(np.argwhere(np.triu(pairs)), key=lambda pair: abs(pairs[*pair])):
        shade = float(scale(pairs[i, j]))
        ax.plot(x[[i, j]], y[[i, j]], color=DIVERGING(shade), linewidth=14 * abs(shade - 0.5))
    sizes = 30 + 1000 * np.abs(style.signed_scale(values)(values) - 0.5)
    ax.scatter(x, y, sizes, np.where(values < 0, NEGATIVE, POSITIVE), edgecolors="white", zorder=3)
    for i, value, across, up in zip(players, values, x, y, strict=True):
        ax.text(
            1.17 * across,
            1.27 * up,
            f"{style.wrapped(explanation.names[i], 20)}\n{value:+.3g}",
            ha="center" if abs(across) < 0.2 else "left" if across > 0 else "right",
            va="center" if abs(up) < 0.9 else "baseline" if up > 0 else "center_baseline",
            parse_math=False,
        )
    ax.set(xlim=(-1.6, 1.6), ylim=(-1.5, 1.55), aspect="equal")
    ax.set_axis_off()
    key = plt.colorbar(ScalarMappable(scale, DIVERGING), ax=ax, shrink=0.7)
    key.set_label(quantity(explanation, 2), parse_math=False)
    return ax


def available(e: Explanation, order: int) -> int:
    """Return the order, if the explanation has scores of it."""
    if not isinstance(e, Explanation):
        raise TypeError("this plot shows one explanation; for many, use bar, heatmap or summary")
    if whole_number(order, "order") > e.order:
        raise ValueError(f"this plot needs order {order}, but the explanation has order {e.order}")
    return order


def quantity(e: Explanation, order: int, *notes: str) -> str:
    """An axis label: which scores, of which output. Draw it with ``parse_math=False``."""
    index = "Shapley value" if order == 1 else "Shapley interaction index"
    index = index if e.index == "SII" else f"{e.index}, order {order}"
    lines = [index, style.wrapped(f"for the {e.output}")] if e.output else [index]
    joined = " ".join(lines) if sum(map(len, lines)) < 36 else "\n".join(lines)
    return f"{joined}\n({', '.join(filter(None, notes))})" if any(notes) else joined


def one_or_mean(given: OneOrMany) -> tuple[Explanation, str]:
    """One explanation as it is, or the mean absolute scores of many, with a note that says so."""
    if isinstance(given, Explanation):
        return given, ""
    rows = of_one_kind(given)
    total = sum(map(np.abs, score_arrays(rows)), start=np.zeros(len(rows[0].scores)))
    sizes = dict(zip(rows[0].scores, total / len(rows), strict=True))
    return replace(rows[0], scores=sizes, errors={}), f"mean absolute over {len(rows):,} rows"


def score_arrays(rows: list[Explanation]) -> Iterator[Array]:
    """Each row's scores in the first row's order. One table of them all could take gigabytes."""
    for e in rows:
        if isinstance(e.scores, RowScores):
            yield e.scores.row
        else:
            yield np.array([e.scores[subset] for subset in rows[0].scores])


def _with_inputs(e: Explanation, subset: Subset) -> str:
    """Name a set of players, as in ``bmi = 31.4 × smoker = yes``."""
    if e.inputs is None:
        return e.label(subset)
    return " × ".join(f"{e.names[i]} = {_written(e.inputs[i])}" for i in subset)


def _written(value: Any) -> str:
    if isinstance(value, tuple):  # a group of features
        return ", ".join(map(_written, value[:3])) + (", …" if len(value) > 3 else "")
    if plain(np.fromiter([value], dtype=object)) == [None]:  # also NaN, and pandas' marks
        return "missing"
    if not isinstance(value, float | np.floating):
        return str(value)
    return format(value, ".0f" if 1000 <= abs(float(value)) < 1e12 else ".4g")


def _stackable(e: Explanation, order: int) -> Explanation:
    """The scores up to ``order``, in a form whose sum counts nothing twice."""
    available(e, order)
    e = replace(e, scores={s: score for s, score in e.scores.items() if len(s) <= order})
    return e.k_sii() if e.index == "SII" else e


def _bars(
    labels: list[str],
    steps: list[float],
    starts: Array | float,
    errors: list[float],
    ax: Axes | None,
    signed: bool = True,
) -> Axes:
    labels = [style.wrapped(label) for label in labels]
    lines = max(label.count("\n") + 1 for label in labels)
    width = 5.6 + 0.07 * min(40, max(map(len, labels)))
    ax = style.axes(ax, width, 1.2 + len(labels) * (0.11 + 0.17 * lines))
    whiskers = 2 * np.pad(errors, (0, len(steps) - len(errors))) if any(errors) else None
    colours = [NEGATIVE if step < 0 else POSITIVE if signed else style.PURPLE for step in steps]
    bars = ax.barh(range(len(steps)), steps, 0.7, starts, color=colours, xerr=whiskers, ecolor=INK)
    noise = 1e-12 * max(map(abs, steps))
    texts = [
        format(step, "+.3g" if signed else ".3g") if abs(step) > noise else "0" for step in steps
    ]
    ax.bar_label(bars, texts, padding=3, fontsize="small", bbox={"color": "white", "pad": 0})
    ax.set_yticks(range(len(steps)), labels, parse_math=False)
    ax.use_sticky_edges = False
    ax.margins(x=0.16, y=0.03)
    ax.yaxis.set_inverted(True)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _strongest(e: Explanation, top: int) -> tuple[list[int], Array]:
    """The players that interact most, and their matrix of pairs, NaN where there is no score."""
    available(e, 2)
    pairs = np.full((e.n_players, e.n_players), np.nan)
    for subset, score in e.scores.items():
        if len(subset) == 2:
            pairs[subset] = pairs[subset[::-1]] = score
    strength = np.nansum(pairs**2, axis=1)
    players = sorted(np.argsort(-strength, kind="stable")[: whole_number(top, "top")].tolist())
    return players, pairs[np.ix_(players, players)]
