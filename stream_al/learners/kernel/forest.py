"""Extremely randomised trees (Geurts 2006), grown all at once, a level at a time.

They only sort rows into leaves. A library's forest costs more to set up than these take to grow.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stream_al.arrays import Indices, Matrix, Vector

DEPTH = 8  # So that a leaf's path is one byte.
NODES = 1 << DEPTH
CANDIDATES = 24  # Random splits that each node chooses from. A multiple of 4, for `_sums`.
COLUMN_SLOTS = 4096
_SLOT_SHARES = (np.arange(COLUMN_SLOTS) + 0.5) / COLUMN_SLOTS

Leaves = NDArray[np.uint8]  # One row a tree, one column a case.


@dataclass(frozen=True)
class Forest:
    """Of t trees, the roots are nodes t to 2t - 1. Node i has the children 2i and 2i + 1.

    A node that did not split sends every row left.
    """

    columns: Indices
    thresholds: Vector
    depth: int

    @cached_property
    def trees(self) -> int:
        return len(self.columns) // NODES

    @cached_property
    def _columns(self) -> Indices:
        return self.columns.astype(np.intp)

    @cached_property
    def _splits(self) -> tuple[Indices, Indices, Vector, Indices]:
        """The nodes that split, their columns and thresholds, and every node's left child."""
        nodes = np.flatnonzero(self.thresholds < np.inf)
        return nodes, self._columns[nodes], self.thresholds[nodes], 2 * np.arange(self.trees << self.depth)

    def leaves(self, rows: Matrix) -> Leaves:
        if len(rows) == 1:
            return self._leaves_of_one(rows[0])[:, None]
        values, starts = rows.ravel(), np.arange(len(rows)) * rows.shape[1]
        nodes = np.arange(self.trees, 2 * self.trees)[:, None].repeat(len(rows), 1)
        for _ in range(self.depth):
            cells = self._columns.take(nodes, mode="wrap")  # All are in range, and this mode is the quickest.
            cells += starts
            right = values.take(cells, mode="wrap") > self.thresholds.take(nodes, mode="wrap")
            nodes += nodes
            nodes += right
        return nodes.astype(np.uint8)

    def _leaves_of_one(self, row: Vector) -> Leaves:
        """For one row it takes fewer calls to try every split at once, and then follow the outcomes."""
        splits, columns, thresholds, left = self._splits
        children = left.copy()
        children[splits[row.take(columns) > thresholds]] += 1
        nodes: Indices = np.arange(self.trees, 2 * self.trees)
        for _ in range(self.depth):
            nodes = children[nodes]
        return nodes.astype(np.uint8)


NO_FOREST = Forest(np.zeros(0, np.int16), np.zeros(0, np.float32), 0)


def shared_leaves(some: Leaves, others: Leaves) -> NDArray[np.uint8]:
    """For each pair of cases, the number of trees that put both in one leaf."""
    same = np.equal(some[:, :, None], others[:, None]).view(np.uint8)
    counts: NDArray[np.uint8] = np.add.reduce(same, axis=0, dtype=np.uint8)
    return counts


def grow(
    rows: Matrix, labels: Indices, bags: NDArray[np.bool_], priority: Vector, random: np.random.Generator
) -> tuple[Forest, Vector]:
    """The forest, and each column's gain in purity. `bags` marks each tree's rows.

    Columns are tried in proportion to their `priority`.
    """
    columns, thresholds = (
        np.zeros(len(bags) * NODES, np.int16),
        np.full(len(bags) * NODES, np.inf, np.float32),
    )
    gains = np.zeros(rows.shape[1])
    slots = (priority.cumsum() / priority.sum()).searchsorted(_SLOT_SHARES)
    by_label = np.argsort(labels, kind="stable")
    trees, members = np.nonzero(bags[:, by_label])
    nodes, members = (len(bags) + trees).astype(np.int16), by_label[members]
    depth = 0
    while depth < DEPTH and len(members):
        # The members are in order of node, and within a node in order of label.
        starts, sizes = _runs(nodes)
        mixed = labels[members[starts]] != labels[members[starts + sizes - 1]]
        if not mixed.any():
            break
        splitting, staying = nodes[starts[mixed]], mixed.repeat(sizes)
        nodes, members, sizes = nodes[staying], members[staying], sizes[mixed]
        tried = slots.take(random.integers(COLUMN_SLOTS, size=(len(sizes), CANDIDATES)))
        column, threshold, gain, right = _split(rows, members, labels[members], sizes, tried, random)
        columns[splitting], thresholds[splitting] = column, threshold
        gains += np.bincount(column, gain, len(gains))
        depth += 1
        if depth < DEPTH:
            nodes += nodes + right
            order = nodes.argsort(kind="stable")
            nodes, members = nodes[order], members[order]
    return Forest(columns, thresholds, depth), gains.clip(0)


def _runs(values: Indices) -> tuple[Indices, Indices]:
    """Where each run of equal values starts, and its length."""
    changes = np.empty(len(values) + 1, bool)
    changes[0] = changes[-1] = True
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    edges = changes.nonzero()[0]
    return edges[:-1], edges[1:] - edges[:-1]


def _split(
    rows: Matrix,
    members: Indices,
    labels: Indices,
    sizes: Indices,
    tried: Indices,
    random: np.random.Generator,
) -> tuple[Indices, Vector, Vector, NDArray[np.bool_]]:
    """Each node's best column, threshold and Gini gain, and for each member whether it goes right."""
    values, offsets = rows.ravel(), members * rows.shape[1]
    each, ends, size = np.arange(len(sizes)), sizes.cumsum(), sizes[:, None]
    starts, owners = ends - sizes, each.repeat(sizes)
    # A threshold lies between two members, one from each half of the node, so mostly of two classes.
    draws = random.random((3, *tried.shape), np.float32)
    half = (size / 2).astype(np.float32)
    first = values.take(offsets.take(starts[:, None] + (draws[0] * half).astype(np.intp)) + tried)
    second = values.take(offsets.take(ends[:, None] - 1 - (draws[1] * half).astype(np.intp)) + tried)
    cuts = first + (second - first) * draws[2]
    cells = tried.repeat(sizes, 0)
    cells += offsets[:, None]
    right = values.take(cells, mode="wrap") > cuts.repeat(sizes, 0)

    groups, counts = _runs(owners * (labels.max() + 1) + labels)
    on_right = _sums(right.astype(np.uint16), groups).astype(np.uint32)
    on_left, firsts = counts[:, None].astype(np.uint32) - on_right, groups.searchsorted(starts)
    right_size = _sums(on_right, firsts).astype(np.float32)
    purity = _sums(on_right * on_right, firsts).astype(np.float32) / np.maximum(right_size, 1)
    purity += _sums(on_left * on_left, firsts).astype(np.float32) / np.maximum(2 * half - right_size, 1)
    best = purity.argmax(1)
    gain = purity[each, best] - np.add.reduceat(counts * counts, firsts) / sizes
    return tried[each, best], cuts[each, best], gain, right[np.arange(len(members)), best[owners]]


def _sums(counts: Indices, starts: Indices) -> Indices:
    """Sum each run of rows. No count overflows, so several can be added as one 64-bit word."""
    sums: Indices = np.add.reduceat(counts.view(np.uint64), starts).view(counts.dtype)
    return sums
