"""The nodes of a sum of trees, and the way of many rows down them."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....datasets.labels import Codes
from ....reasoning._jit.compiler import (
    UNCOUNTED,
    Flags,
    Floats,
    Ints,
    inlined_part,
    int64,
    kernel,
    uint64,
)

# Fewer rows than this are not worth a loop of their own at a node.
_CROWD = 12
_uncounted: Any = partial(kernel, **UNCOUNTED)  # Counting references to slices is slow.


class SumNodes(NamedTuple):
    """All the trees' nodes, tree after tree. Two children are adjacent, and after their parent."""

    roots: Ints  # by tree, and then the number of nodes
    output: Ints  # by tree: the first of the outputs that its leaves add to
    column: Codes  # negative in a leaf
    link: Codes  # a split's left child, or a leaf's row in `values`
    threshold: Floats  # larger numbers go right; for categories, the set's first bit in `sets`
    blank_right: Flags
    weight: Floats  # of the training rows
    values: Floats  # by row and output; leaves may share a row
    sets: NDArray[np.uint8]  # a bit for each group of categories, set if it goes right
    is_category: Flags  # by column


@inlined_part
def _bit(sets: NDArray[np.uint8], place: int) -> Any:
    return int64(sets[uint64(place >> 3)]) >> (place & 7) & 1


@inlined_part
def goes_right(nodes: SumNodes, node: int, cell: float) -> Any:
    """1 or 0, without a jump that the processor could guess wrongly."""
    threshold, is_known = nodes.threshold[uint64(node)], int64(cell == cell)
    right = int64(cell > threshold)
    if len(nodes.sets):
        in_set = int64(nodes.is_category[uint64(nodes.column[uint64(node)])]) & is_known
        right ^= (right ^ _bit(nodes.sets, int64(threshold + cell) & -in_set)) & in_set
    return right | (int64(nodes.blank_right[uint64(node)]) & ~is_known)


@inlined_part
def _partition(
    nodes: SumNodes, node: int, cells: Floats, set_bytes: int, rows: Any, parted: Any
) -> int:
    """Copies the rows with those that go left first, and returns their number."""
    threshold, blank_right = nodes.threshold[node], nodes.blank_right[node]
    left, last = 0, len(rows) - 1
    if 0 < set_bytes < 8:  # The set fits in a word, with the blanks' side in its last bit.
        word = int64(blank_right) << 63
        for byte in range(set_bytes):
            word |= int64(nodes.sets[(int64(threshold) >> 3) + byte]) << 8 * byte
        for place, row in enumerate(rows):
            parted[uint64(left)] = parted[uint64(last - place + left)] = row
            cell = cells[row]
            left += ~word >> int64(cell if cell < 63.0 else 63.0) & 1
    elif set_bytes:
        for place, row in enumerate(rows):
            parted[uint64(left)] = parted[uint64(last - place + left)] = row
            cell = cells[row]
            left += 1 - (_bit(nodes.sets, int64(threshold + cell)) if cell == cell else blank_right)
    elif blank_right:
        for place, row in enumerate(rows):
            parted[uint64(left)] = parted[uint64(last - place + left)] = row
            left += cells[row] <= threshold
    else:
        for place, row in enumerate(rows):
            parted[uint64(left)] = parted[uint64(last - place + left)] = row
            left += not cells[row] > threshold
    return left


@inlined_part
def _descend(nodes: SumNodes, cells: Floats, rows: Any, reached: Any) -> None:
    """Takes rows from the splits that they have reached to their leaves.

    They take a step each in turn, so that their waits for memory overlap.
    """
    count = len(rows)
    while count:
        kept = 0
        for row in rows[:count]:
            node = reached[row]
            cell = cells[uint64(nodes.column[node]), row]
            reached[row] = nodes.link[node] + goes_right(nodes, node, cell)
        for row in rows[:count]:
            rows[uint64(kept)] = row
            kept += nodes.column[reached[row]] >= 0
        count = kept


@_uncounted
def add_leaves(
    nodes: SumNodes,
    set_bytes: Ints,
    first_tree: int,
    last_tree: int,
    cells: Floats,
    rows: NDArray[np.uint32],
    totals: Floats,
    space: NDArray[np.uint32],
) -> None:
    """Adds to the `totals` of some rows the values of their leaves.

    Near the root, a node parts all its rows in one tight loop. Where they have thinned out, they
    are left to `_descend`. `space` has seven rows, as long as those of `cells`.
    """
    count, width = len(rows), nodes.values.shape[1]
    lists = space[:3]  # two that are parted into each other, and the stragglers
    reached, pending = space[3], space[4:]
    for tree in range(first_tree, last_tree):
        for place in range(count):
            lists[0, place] = rows[place]
        node, side, low, high, waiting, stragglers = nodes.roots[tree], 0, 0, count, 0, 0
        while True:
            here, column = lists[side, low:high], nodes.column[node]
            if column < 0:
                for row in here:
                    reached[row] = node
            elif high - low < _CROWD:
                for row in here:
                    reached[row], lists[2, uint64(stragglers)] = node, row
                    stragglers += 1
            else:
                side = 1 - side
                there = lists[side, low:high]
                middle = low + _partition(
                    nodes, node, cells[column], set_bytes[column], here, there
                )
                node = int64(nodes.link[node])
                if middle < high:
                    pending[0, waiting], pending[1, waiting] = node + 1, side
                    pending[2, waiting] = high
                    waiting += 1
                high = middle
                continue
            if not waiting:
                break
            waiting -= 1
            node, side = int64(pending[0, waiting]), int64(pending[1, waiting])
            low, high = high, int64(pending[2, waiting])
        _descend(nodes, cells, lists[2, :stragglers], reached)
        output = uint64(nodes.output[tree])
        if width == 1:
            for row in rows:
                totals[row, output] += nodes.values[uint64(nodes.link[reached[row]]), 0]
        else:
            for row in rows:
                leaf = uint64(nodes.link[reached[row]])
                for k in range(width):
                    totals[row, output + uint64(k)] += nodes.values[leaf, uint64(k)]


@kernel
def add_up_weights(column: Codes, link: Codes, weight: Floats) -> None:
    """Gives each split the weight of its two children."""
    for node in range(len(column) - 1, -1, -1):
        if column[node] >= 0:
            weight[node] = weight[link[node]] + weight[link[node] + 1]
