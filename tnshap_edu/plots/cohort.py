"""Pictures with one dot for each explained row."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.patches import Patch
from scipy.stats import rankdata

from tnshap_edu._support.common import Array, whole_number
from tnshap_edu.explanation import Explanation, Player
from tnshap_edu.plots import scores, style
from tnshap_edu.tabular.exports import of_one_kind
from tnshap_edu.tabular.rows import plain

LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [style.BLUE, "#CFC3D6", style.RED])
JITTER = 0.25  # of the distance between two categories
MOST_KEYS = 15  # more categories get colours, but no legend


def summary(
    explanations: Iterable[Explanation], order: int = 1, *, top: int = 12, ax: Axes | None = None
) -> Axes:
    """A swarm of dots for each of the ``top`` players, with the largest mean score first.

    Each of the ``explanations`` is one dot, whose colour is the rank of that row's own value
    among the rows. It is grey for a category, a missing value or a group. With ``order=2``, each
    pair gets a swarm. Returns the axes ``ax``, or new ones.
    """
    rows = of_one_kind(explanations)
    first = rows[0]
    scores.available(first, order)
    sizes = scores.one_or_mean(rows)[0]
    sets = sizes.top(whole_number(top, "top"), order)
    column_of = {subset: column for column, subset in enumerate(first.scores)}
    columns = [column_of[subset] for subset in sets]
    table = np.array([row[columns] for row in scores.score_arrays(rows)])
    labels = [style.wrapped(first.label(subset)) for subset in sets]
    lines = max(label.count("\n") + 1 for label in labels)
    width = 5.6 + 0.06 * min(40, max(map(len, labels)))
    ax = style.axes(ax, width, 1.3 + len(labels) * (0.14 + 0.17 * lines))

    colours, coloured = LOW_TO_HIGH.with_extremes(bad=style.GREY), False
    for line, subset in enumerate(sets):
        values = [e.inputs[subset[0]] if e.inputs and order == 1 else None for e in rows]
        ranks = _ranks(values)
        coloured |= not np.isnan(ranks).all()
        heights = line + _swarm(table[:, line], np.ptp(table))
        ax.scatter(table[:, line], heights, 14, colours(ranks), linewidths=0)
    ax.axvline(0, color=style.INK, linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(labels)), labels, parse_math=False)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    count = sum(len(subset) == order for subset in first.scores)
    cut = f"largest {top} of {count}" if count > top else ""
    ax.set_xlabel(scores.quantity(first, order, f"{len(rows):,} rows", cut), parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    if coloured:
        _colour_key(ax, "the feature's value")
    return ax


def dependence(
    explanations: Iterable[Explanation],
    feature: Player,
    other: Player | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """A feature's score against its own value, with one dot for each of the ``explanations``.

    ``feature`` is a name or a position. With ``other``, the score is that of the pair, and the
    colour shows the other feature's value. Categories stand side by side, spread a little and in
    colours of their own. Whiskers are two standard errors. Rows that lack a number stand at the
    left edge. Returns the axes ``ax``, or new ones.
    """
    rows, players = of_one_kind(explanations), [feature] if other is None else [feature, other]
    heights, errors = [e[players] for e in rows], np.array([e.error(*players) for e in rows])
    names = rows[0].names
    at = [names.index(player) if isinstance(player, str) else player for player in players]
    if any(e.inputs is None for e in rows):
        raise ValueError("a dependence plot needs each row's inputs, as explain_rows gives them")
    values, others = ([(e.inputs or ())[i] for e in rows] for i in (at[0], at[-1]))
    ax = style.axes(ax, 5.2, 3.4)
    labels, across = _categories(values)
    if labels:
        ax.set_xticks(range(len(labels)), map(style.wrapped, labels), parse_math=False)
        across = across + np.random.default_rng(0).uniform(-JITTER, JITTER, len(rows))
    if errors.any():
        ax.errorbar(across, heights, 2 * errors, fmt="none", ecolor="#DDDDDD", zorder=0)

    kinds, shades = _categories(others)
    keys: list[tuple[Artist, str]] = []
    if kinds:
        palette = _palette(len(kinds))
        colours = palette[shades.astype(int)]
        if other is not None and len(kinds) <= MOST_KEYS:
            keys = [(Patch(color=c), kind) for c, kind in zip(palette, kinds, strict=True)]
    elif other is None:
        colours = to_rgba_array(style.BLUE)
    else:
        colours = LOW_TO_HIGH.with_extremes(bad=style.GREY)(_ranks(others))
        _colour_key(ax, style.wrapped(names[at[-1]]))
    ax.scatter(across, heights, 16, colours, linewidths=0)
    title = style.wrapped(names[at[-1]], 20) if keys else None
    if (gaps := np.isnan(across)).any():
        edge = np.full(gaps.sum(), 0.015), np.array(heights)[gaps]
        crosses = ax.plot(*edge, "x", color=style.GREY, transform=ax.get_yaxis_transform())
        keys.append((crosses[0], "missing"))
    if keys:
        legend = ax.legend(*zip(*keys, strict=True), title=title, loc=2, bbox_to_anchor=(1, 1))
        plt.setp([legend.get_title(), *legend.get_texts()], parse_math=False)
    ax.axhline(0, color=style.INK, linewidth=0.8, zorder=0)
    ax.set_xlabel(style.wrapped(names[at[0]]), parse_math=False)
    ax.set_ylabel(scores.quantity(rows[0], len(players)), parse_math=False)
    ax.set_title(style.wrapped(rows[0].label(tuple(at))), parse_math=False)
    return ax


def _categories(values: list[Any]) -> tuple[list[str], Array]:
    """The categories' names and each value's number among them; or no names, and the numbers."""
    known = plain(np.fromiter(values, dtype=object))
    given = [value for value in known if value is not None]
    if all(isinstance(value, Real) and not isinstance(value, bool) for value in given):
        return [], np.array(known, dtype=float)
    texts = ["missing" if value is None else str(value) for value in known]
    labels, numbers = np.unique(texts, return_inverse=True)
    return labels.tolist(), numbers.astype(float)


def _palette(count: int) -> Array:
    """A colour for each of ``count`` categories."""
    if count <= len(style.PALETTE):
        return to_rgba_array(style.PALETTE[:count])
    return plt.get_cmap("turbo")(np.linspace(0, 1, count))


def _colour_key(ax: Axes, label: str) -> None:
    key = plt.colorbar(ScalarMappable(cmap=LOW_TO_HIGH), ax=ax, aspect=35)
    key.set_ticks([0, 1], labels=["low", "high"])
    key.set_label(label, labelpad=-14, parse_math=False)


def _ranks(values: list[Any]) -> Array:
    """Each number's rank from 0 to 1, and NaN for anything else."""
    numbers = np.array([value if isinstance(value, Real) else np.nan for value in values], float)
    return (rankdata(numbers, nan_policy="omit") - 0.5) / max(1, np.sum(~np.isnan(numbers)))


def _swarm(values: Array, span: float) -> Array:
    """Stack dots that would overlap, above and below the line in turn."""
    bins = np.round(values / (span or 1) * 80)
    order = np.argsort(bins, kind="stable")
    depth = np.empty(len(values))
    depth[order] = np.arange(len(values)) - np.searchsorted(bins[order], bins[order])
    layers = np.ceil(depth / 2) * (-1) ** depth
    return 0.4 * layers / max(4, np.abs(layers).max())
