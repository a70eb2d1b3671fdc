r"""The scores of trees' leaves, at a cost of rows *plus* background rows. The idea is Woodelf's.

A leaf is a product with one factor for each player on its path, whom we give a *slot*. A row's
*pattern* is an integer with a bit for each slot whose tests it fails. Against a background row, the
leaf needs present the :math:`p` slots that the background fails, and absent the :math:`q` that the
row fails. If a slot needs both, the leaf is zero. Otherwise a set of :math:`k` of those slots, of
which :math:`j` must be absent, gets the leaf's value times

.. math:: (-1)^j \int_0^1 t^{p - k + j} (1 - t)^{q - j} \, dt .

So only the patterns matter. We count the background's, score each pattern once, and look rows up.
"""

from collections.abc import Iterator
from functools import lru_cache
from math import comb

import numpy as np
from scipy import sparse, special

from tnshap_edu._support.common import Array, Indices, slices
from tnshap_edu.owen import CHUNK, all_subsets
from tnshap_edu.tabular.mapped import place_in_list

MAX_TABLE_SLOTS = 8  # the table of all pairs of patterns has 4 ** slots entries a set


def slot_bits(width: int) -> Indices:
    """The bit of each slot, in the smallest type that holds them all."""
    return np.array([2**slot for slot in range(width)], dtype=np.min_scalar_type(2**width - 1))


def unit_scores(
    absent: Indices, present: Indices, width: int, k: int
) -> Iterator[tuple[Indices, Indices, Array]]:
    """Score the sets of ``k`` slots, for leaves worth 1 that need these patterns of slots.

    Yields some of the leaves, their sets of shape (leaf, set, k), and the scores of those sets.

    >>> next(unit_scores(np.array([0b01]), np.array([0b10]), width=2, k=1))[2]
    array([[-0.5,  0.5]])
    """
    bits, needed = slot_bits(width), absent | present
    counts = np.bitwise_count(needed)
    for count in np.unique(counts[counts >= k]).tolist():
        alike, step = np.flatnonzero(counts == count), CHUNK // (k * comb(count, k)) + 1
        sets, powers = all_subsets(count, k), np.arange(count - k + 1)
        integrals = special.beta(powers[::-1] + 1, powers + 1)  # by the power of 1 - t
        for leaves in (alike[batch] for batch in slices(len(alike), step)):
            slots = np.nonzero(needed[leaves, None] & bits)[1].reshape(len(leaves), count)
            needs_absent = (absent[leaves, None] & bits[slots]) > 0
            q, j = needs_absent.sum(axis=1, keepdims=True), needs_absent[:, sets].sum(axis=2)
            yield leaves, slots[:, sets], (1 - 2 * (j & 1)) * integrals[q - j]


def add_scores(
    scores: list[Array],
    values: Array,
    players: Indices,
    row_fails: Indices,
    background_fails: Indices,
    shares: Array,
) -> None:
    """Add a batch of leaves to ``scores``, which has one array of shape (set, row) an order.

    ``players`` has shape (leaf, slot), and the two arrays of patterns (leaf, row).
    """
    width, n_pairs = players.shape[1], row_fails.shape[1] * len(shares)
    patterns_repeat = width <= MAX_TABLE_SLOTS and 4**width <= max(4**5, 16 * n_pairs)
    add = _by_table if patterns_repeat else _by_patterns_that_occur
    add(scores[:width], players, row_fails, background_fails, np.outer(values, shares))


def _by_table(
    scores: list[Array], players: Indices, rows: Indices, background: Indices, weights: Array
) -> None:
    """For short paths: multiply the counts of the background's patterns by one fixed table."""
    (n_leaves, width), n_players = players.shape, len(scores[0])
    starts = np.arange(n_leaves)[:, None] << width
    counts = np.bincount((starts + background).ravel(), weights.ravel(), n_leaves << width)
    looked_up = starts + rows
    for k, total in enumerate(scores, start=1):
        # An empty slot scores zero, so it does not matter where its sets are put.
        places = place_in_list(players[:, all_subsets(width, k)], n_players) % len(total)
        for table, place in zip(_table(width, k), places.T, strict=True):
            found = (counts.reshape(n_leaves, -1) @ table).take(looked_up)  # leaf, row
            credited, which = np.unique(place, return_inverse=True)
            adding = sparse.csc_array((np.ones(n_leaves), which, np.arange(n_leaves + 1)))
            total[credited] += adding @ found


@lru_cache(maxsize=32)
def _table(width: int, k: int) -> Array:
    """What a leaf worth 1 gives, with shape (set, background's pattern, row's pattern)."""
    patterns = np.arange(2**width)
    background, row = np.nonzero(patterns[:, None] & patterns == 0)
    table = np.zeros((comb(width, k), 2**width, 2**width))
    for pairs, sets, scores in unit_scores(row, background, width, k):
        table[place_in_list(sets, width), background[pairs, None], row[pairs, None]] = scores
    return table


def _by_patterns_that_occur(
    scores: list[Array], players: Indices, rows: Indices, background: Indices, weights: Array
) -> None:
    """For long paths: pair each distinct pattern of the rows with each of the background's."""
    firsts, kind_of = _distinct(background)
    merged = np.zeros(background.shape)  # a pattern's weight, at its first background row
    merged.flat[firsts] = np.bincount(kind_of, weights.ravel())
    firsts, kind_of = _distinct(rows)
    leaves, patterns = firsts // rows.shape[1], rows.flat[firsts]
    rows_of = sparse.csr_array((np.ones(rows.size), (kind_of, np.indices(rows.shape)[1].ravel())))
    counted, step = merged != 0, 2 * CHUNK // background.shape[1] + 1
    for some in slices(len(firsts), step):
        possible = (patterns[some, None] & background[leaves[some]] == 0) & counted[leaves[some]]
        kind, other = np.divmod(np.flatnonzero(possible), possible.shape[1])
        kind += some.start
        leaf = leaves[kind]
        for k, total in enumerate(scores, start=1):
            needs = patterns[kind], background[leaf, other]
            for pairs, sets, unit in unit_scores(*needs, players.shape[1], k):
                places = place_in_list(players[leaf[pairs, None, None], sets], len(scores[0]))
                found = merged[leaf[pairs], other[pairs], None] * unit
                entries = found.ravel(), (places.ravel(), kind[pairs].repeat(unit.shape[1]))
                by_row = (sparse.csr_array(entries, (len(total), len(firsts))) @ rows_of).tocoo()
                total[by_row.coords] += by_row.data


def _distinct(patterns: Indices) -> tuple[Indices, Indices]:
    """Number each leaf's distinct patterns. Return one place of each, and every place's number."""
    starts = np.arange(0, patterns.size, patterns.shape[1])
    ranked = (starts[:, None] + patterns.argsort(axis=1)).ravel()
    is_new = np.diff(patterns.flat[ranked], prepend=patterns.flat[0]) != 0
    is_new[starts] = True
    kind_of = np.empty_like(ranked)
    kind_of[ranked] = np.cumsum(is_new) - 1
    return ranked[is_new], kind_of
