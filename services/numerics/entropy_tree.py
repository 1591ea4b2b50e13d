"""A decision tree grown on histograms of binned columns and sparse flags.

A node's larger child takes over its parent's histogram, less that of the smaller child. Flags
split a few rows off at a time, so their long chains of nodes cost little.
"""

from typing import NamedTuple

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel, within_kernels

_LEAF = -1


class Binned(NamedTuple):
    """The binned columns are numbered first, then the flags."""

    bins: Ints  # (rows, binned columns), uint8, row-major
    indptr: Ints  # the flags that each row has, in CSR form, int64
    indices: Ints
    n_flags: int


class Nodes(NamedTuple):
    """A row goes to `child` if it has the flag or its bin is at most `cut`, else to `child + 1`."""

    column: Ints
    cut: Ints
    child: Ints
    totals: Floats  # (nodes, classes), the weight of the training rows


def grow(
    table: Binned,
    n_bins: Ints,
    rows: Ints,
    y: Ints,
    weights: Floats,
    n_classes: int,
    min_leaf: int,
    max_depth: int,
) -> Nodes:
    """Grow a tree on `rows`. `n_bins` has an entry for each binned column."""
    offsets = np.append(0, np.cumsum(np.append(n_bins, np.ones(table.n_flags, np.int64))))
    # Only the smaller child takes a new histogram, and it has at most half of the rows.
    levels = max(len(rows) // min_leaf, 1).bit_length() + 1
    histograms = np.zeros((levels, offsets[-1], n_classes + 1))
    # For each histogram, the columns that may still split its rows, ending with _LEAF.
    columns = np.tile(np.append(np.arange(len(offsets) - 1), _LEAF), (levels, 1))
    capacity = 2 * (len(rows) // min_leaf) + 1
    column, cut, child = np.full((3, capacity), _LEAF)
    nodes = Nodes(column, cut, child, np.zeros((capacity, n_classes)))
    labels, order = y.astype(np.int64), rows.astype(np.int64)
    used = _grow(
        table, offsets, order, labels, weights, min_leaf, max_depth, histograms, columns, nodes
    )
    return Nodes._make(array[:used].copy() for array in nodes)


@kernel
def node_risks(nodes: Nodes, shrinkage: float) -> Floats:
    """Hierarchical shrinkage: a small node's split moves the risk less."""
    risks = np.empty_like(nodes.totals)
    masses = nodes.totals.sum(axis=1)
    for label in range(risks.shape[1]):
        risks[0, label] = nodes.totals[0, label] / masses[0]
        for node in range(len(risks)):
            if nodes.child[node] != _LEAF:
                share = nodes.totals[node, label] / masses[node]
                trust = masses[node] / (masses[node] + shrinkage)
                for child in range(nodes.child[node], nodes.child[node] + 2):
                    change = nodes.totals[child, label] / masses[child] - share
                    risks[child, label] = risks[node, label] + trust * change
    return risks


@kernel
def leaves(nodes: Nodes, table: Binned) -> Ints:
    """The leaf of each row."""
    reached = np.zeros(len(table.bins), np.int64)
    n_binned = table.bins.shape[1]
    last_seen = np.full(table.n_flags, -1)  # the last row that had each flag
    for row in range(len(reached)):
        for entry in range(table.indptr[row], table.indptr[row + 1]):
            last_seen[table.indices[entry]] = row
        node = 0
        while nodes.child[node] != _LEAF:
            column = nodes.column[node]
            if column < n_binned:
                right = table.bins[row, column] > nodes.cut[node]
            else:
                right = last_seen[column - n_binned] != row
            node = nodes.child[node] + right
        reached[row] = node
    return reached


@kernel
def _grow(
    table: Binned,
    offsets: Ints,
    rows: Ints,
    y: Ints,
    weights: Floats,
    min_leaf: int,
    max_depth: int,
    histograms: Floats,
    columns: Ints,
    nodes: Nodes,
) -> int:
    """Fill `nodes` depth first, keeping each one's rows together, and return their number."""
    _tally(table, offsets, rows, y, weights, histograms[0])
    pending = [(0, 0, len(rows), 0, 0)]  # a node, its stretch of `rows`, its histogram and depth
    used = 1
    while pending:
        node, start, stop, level, depth = pending.pop()
        totals, present = nodes.totals[node], 0
        for row in rows[start:stop]:
            present += totals[y[row]] == 0
            totals[y[row]] += weights[row]
        if present < 2 or stop - start < 2 * min_leaf or depth == max_depth:
            continue
        column, cut = _best_split(
            histograms[level], columns[level], offsets, totals, stop - start, min_leaf
        )
        if column == _LEAF:
            continue

        middle = start + _partition(table, rows[start:stop], column, cut)
        nodes.column[node], nodes.cut[node], nodes.child[node] = column, cut, used
        small, large = (used, start, middle), (used + 1, middle, stop)
        if 2 * middle > start + stop:
            small, large = large, small
        used += 2
        parent, smaller, own = histograms[level], histograms[level + 1], columns[level]
        for at in range(len(own)):
            columns[level + 1, at] = own[at]
            if own[at] == _LEAF:
                break
        _subtract(smaller, smaller, own, offsets)
        _tally(table, offsets, rows[small[1] : small[2]], y, weights, smaller)
        _subtract(parent, smaller, own, offsets)
        pending.append((*large, level, depth + 1))
        pending.append((*small, level + 1, depth + 1))
    return used


@within_kernels
def _subtract(histogram: Floats, taken: Floats, columns: Ints, offsets: Ints) -> None:
    """In these columns alone; the others are never read again."""
    for column in columns:
        if column == _LEAF:
            break
        for slot in range(offsets[column], offsets[column + 1]):
            for label in range(histogram.shape[1]):
                histogram[slot, label] -= taken[slot, label]


@within_kernels
def _tally(
    table: Binned, offsets: Ints, rows: Ints, y: Ints, weights: Floats, histogram: Floats
) -> None:
    """Add each bin's weight in each class and, last, its number of rows."""
    n_binned, count = table.bins.shape[1], histogram.shape[1] - 1
    for row in rows:
        label, weight = y[row], weights[row]
        for column in range(n_binned):
            slot = offsets[column] + table.bins[row, column]
            histogram[slot, label] += weight
            histogram[slot, count] += 1
        for entry in range(table.indptr[row], table.indptr[row + 1]):
            slot = offsets[n_binned] + table.indices[entry]
            histogram[slot, label] += weight
            histogram[slot, count] += 1


@within_kernels
def _best_split(
    histogram: Floats, columns: Ints, offsets: Ints, totals: Floats, n_rows: int, min_leaf: int
) -> tuple[int, int]:
    """The column and cut that leave the least entropy; of equals, the first.

    A column that has no cut with `min_leaf` rows on each side has none further down the tree
    either, so it is taken out of `columns`.
    """
    n_classes = len(totals)
    left = np.zeros(n_classes + 1)
    least = _split_entropy(left, totals)
    rounding = 1e-10 * least
    best = (_LEAF, 0)
    kept = 0
    for column in columns:
        if column == _LEAF:
            break
        left.fill(0)
        can_split = False
        for slot in range(offsets[column], offsets[column + 1]):
            if histogram[slot, n_classes] == 0:
                continue
            for label in range(n_classes + 1):
                left[label] += histogram[slot, label]
            if min_leaf <= left[n_classes] <= n_rows - min_leaf:
                can_split = True
                entropy = _split_entropy(left, totals)
                if entropy < least - rounding:
                    least = entropy
                    # Cut halfway across the bins that are empty in this node.
                    above = slot + 1
                    while above < offsets[column + 1] and histogram[above, n_classes] == 0:
                        above += 1
                    best = (column, (slot + above - 1) // 2 - offsets[column])
        columns[kept] = column
        kept += can_split
    columns[kept] = _LEAF
    return best


@within_kernels
def _split_entropy(left: Floats, totals: Floats) -> float:
    """The entropy of each side times its weight, summed."""
    entropy = left_mass = right_mass = 0.0
    for label in range(len(totals)):
        right = totals[label] - left[label]
        entropy -= _x_log_x(left[label]) + _x_log_x(right)
        left_mass += left[label]
        right_mass += right
    return entropy + _x_log_x(left_mass) + _x_log_x(right_mass)


@within_kernels
def _x_log_x(x: float) -> float:
    return float(x * np.log(x)) if x > 0 else 0.0


@within_kernels
def _partition(table: Binned, rows: Ints, column: int, cut: int) -> int:
    """Move the rows that go left to the front, and count them."""
    n_binned, n_left = table.bins.shape[1], 0
    for position in range(len(rows)):
        row = rows[position]
        left = column < n_binned and table.bins[row, column] <= cut
        if column >= n_binned:
            for entry in range(table.indptr[row], table.indptr[row + 1]):
                left |= table.indices[entry] == column - n_binned
        if left:
            rows[position], rows[n_left] = rows[n_left], row
            n_left += 1
    return n_left
