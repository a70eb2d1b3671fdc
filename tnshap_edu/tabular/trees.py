"""Read the trees of any library into flat arrays, and test rows against the paths to the leaves."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tnshap_edu._support import progress
from tnshap_edu._support.common import Array, Indices, slices
from tnshap_edu.tabular.leaves import add_scores, slot_bits

LEAF, CATEGORICAL, LESS_THAN = 0, 2, 2  # treelite's codes for two nodes and one comparison
PATTERNS = 2**18  # leaves times rows in one batch, which bounds the memory


class Trees:
    """The trees that add up to one ``output`` of a treelite model, with all nodes in one list.

    Rows are encoded as the trees see them. Their column ``c`` belongs to the player ``owners[c]``.
    """

    def __init__(self, model: Any, output: int) -> None:
        header = model.get_header_accessor().get_field
        target, label = divmod(output, header("num_class").max())
        # A tree adds to one target and class, or with -1 to all of them, from a vector per leaf.
        adds = np.isin(header("target_id"), [-1, target]) & np.isin(header("class_id"), [-1, label])
        trees = [model.get_tree_accessor(number).get_field for number in np.flatnonzero(adds)]

        def field(name: str) -> np.ndarray:
            return np.concatenate([tree(name) for tree in trees])

        kinds = [tree("node_type") for tree in trees]
        sizes = [len(nodes) for nodes in kinds]
        kind, root = np.concatenate(kinds), np.repeat(np.cumsum(sizes) - sizes, sizes)
        self.leaves, splits = np.flatnonzero(kind == LEAF), np.flatnonzero(kind != LEAF)
        self.left, right = root + field("cleft"), root + field("cright")
        self.parent = np.arange(len(kind))  # a root is its own parent
        self.parent[self.left[splits]] = self.parent[right[splits]] = splits

        self.column, self.missing_goes_left = field("split_index"), field("default_left") == 1
        cuts = field("threshold")
        self.cut = np.where(field("cmp") == LESS_THAN, np.nextafter(cuts, -np.inf), cuts)
        self.categories = {}  # for a split on categories: some codes, and whether they go right
        for number in np.unique(np.repeat(range(len(trees)), sizes)[kind == CATEGORICAL]):
            parts = "", "_begin", "_end", "_right_child"
            codes, begin, end, go_right = (trees[number](f"category_list{p}") for p in parts)
            for node in np.flatnonzero(kinds[number] == CATEGORICAL):
                listed = codes[begin[node] : end[node]].astype(float)
                self.categories[sum(sizes[:number]) + node] = listed, bool(go_right[node])

        height, width = header("leaf_vector_shape")
        entry = min(target, height - 1) * width + min(label, width - 1)
        values = np.concatenate([_values(tree, entry) for tree in trees], dtype=float)
        self.values = values / (len(trees) if header("average_tree_output").item() else 1)
        self.constant = float(header("base_scores")[output])
        self.description = f"{len(self.leaves):,} leaves of {len(trees):,} trees"

    def __call__(self, rows: Array) -> Array:
        batches = self._failures(rows, np.zeros(rows.shape[1], dtype=np.intp))
        constant = np.full(len(rows), self.constant)
        return sum((values @ (fails == 0) for values, _, fails in batches), start=constant)

    def read_out(self, pool: Array, shares: Array, owners: Indices, scores: list[Array]) -> None:
        """Add to the ``scores`` of the pool's first rows, against its last with these shares."""
        for values, players, fails in self._failures(pool, owners):
            row_fails, background_fails = np.hsplit(fails, [len(pool) - len(shares)])
            add_scores(scores, values, players, row_fails, background_fails, shares)

    def _failures(self, rows: Array, owners: Indices) -> Iterator[tuple[Array, Indices, Indices]]:
        """For each batch of leaves: their values, the player in each slot, and the patterns."""
        columns, step = np.ascontiguousarray(rows.T), PATTERNS // max(len(rows), 64) + 1
        for batch in progress.watched(slices(len(self.leaves), step), "Reading leaves"):
            climbed = [self.leaves[batch]]
            while len(climbed) == 1 or (self.parent[climbed[-1]] != climbed[-1]).any():
                climbed.append(self.parent[climbed[-1]])
            children, splits = np.array(climbed[:-1]), np.array(climbed[1:])  # step, leaf
            # A short path waits at its root, where it repeats its last player and tests nothing.
            players, slots = _slots(owners[self.column[splits]].T)
            bits = slot_bits(players.shape[1])[slots.T] * (children != splits)
            tested, test_of = np.unique(splits, return_inverse=True)
            goes_left = self._goes_left(tested, columns)
            must_go_left = self.left[splits] == children
            fails = np.zeros((children.shape[1], len(rows)), dtype=bits.dtype)
            for test, left, bit in zip(test_of, must_go_left, bits, strict=True):
                fails |= (goes_left[test] ^ left[:, None]).view(np.uint8) * bit[:, None]
            yield self.values[batch], players, fails

    def _goes_left(self, nodes: Indices, columns: Array) -> np.ndarray:
        """Which way each row goes at each of the nodes, shape (node, row)."""
        x = columns[self.column[nodes]]
        goes_left = x <= self.cut[nodes, None]
        for i in np.flatnonzero([node in self.categories for node in nodes.tolist()]):
            codes, go_right = self.categories[nodes[i]]
            goes_left[i] = np.isin(np.trunc(x[i]), codes) != go_right
        missing = np.isnan(x)
        return goes_left & ~missing | missing & self.missing_goes_left[nodes, None]


def _values(tree: Any, entry: int) -> Array:
    """The number at each leaf of one tree, or this ``entry`` of its vector."""
    is_leaf, vectors = tree("node_type") == LEAF, tree("leaf_vector")
    if len(vectors):
        return vectors[tree("leaf_vector_begin")[is_leaf].astype(np.intp) + entry]
    return tree("leaf_value")[is_leaf]


def _slots(asked: Indices) -> tuple[Indices, Indices]:
    """List each path's players once, in order, and find the slot of each step in that list."""
    paths, ranked = np.arange(len(asked))[:, None], asked.argsort(axis=1)
    slots = np.empty_like(ranked)
    slots[paths, ranked] = np.cumsum(np.diff(asked[paths, ranked], prepend=-1) > 0, axis=1) - 1
    players = np.zeros((len(asked), slots.max() + 1), dtype=np.intp)
    players[paths, slots] = asked
    return players, slots
