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
_TOGETHER = 128  # So many rows and their nodes stay in the nearest cache.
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
def _descend(nodes: SumNodes, cells: Floats, rows: Any, reached: Any, moving: Any) -> None:
    """Takes rows from the splits that they have reached to their leaves.

    They take a step each in turn, so that their waits for memory overlap.
    """
    count = len(rows)
    for place in range(count):
        moving[place] = place
    while count:
        kept = 0
        for place in moving[:count]:
            node = reached[place]
            cell = cells[uint64(nodes.column[node]), rows[place]]
            reached[place] = nodes.link[node] + goes_right(nodes, node, cell)
        for place in moving[:count]:
            moving[uint64(kept)] = place
            kept += nodes.column[reached[place]] >= 0
        count = kept


@inlined_part
def _add(values: Floats, leaf: int, totals: Floats, row: int, output: int) -> None:
    totals[row, uint64(output)] += values[uint64(leaf), 0]
    for k in range(1, values.shape[1]):
        totals[row, uint64(output + k)] += values[uint64(leaf), uint64(k)]


@_uncounted  # type: ignore[untyped-decorator]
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
    are left to `_descend`. `space` has eight rows, as long as those of `cells`.
    """
    lists, pending = space[:2], space[2:5]  # Each list is parted into the other.
    stragglers, reached, moving = space[5], space[6], space[7]
    for tree in range(first_tree, last_tree):
        for place in range(len(rows)):
            lists[0, place] = rows[place]
        node, output = nodes.roots[tree], nodes.output[tree]
        side, low, high, waiting, count = 0, 0, len(rows), 0, 0
        while True:
            here, column = lists[side, low:high], nodes.column[uint64(node)]
            if column < 0:
                for row in here:
                    _add(nodes.values, nodes.link[uint64(node)], totals, row, output)
            elif high - low < _CROWD:
                for row in here:
                    stragglers[uint64(count)], reached[uint64(count)] = row, node
                    count += 1
            else:
                side, there = 1 - side, lists[1 - side, low:high]
                middle = low + _partition(
                    nodes, node, cells[column], set_bytes[column], here, there
                )
                node = int64(nodes.link[uint64(node)])
                if middle < high:
                    pending[0, waiting], pending[1, waiting] = node + 1, side
                    pending[2, waiting], waiting = high, waiting + 1
                high = middle
                continue
            if count >= _TOGETHER or not waiting:
                _descend(nodes, cells, stragglers[:count], reached, moving)
                for place in range(count):
                    _add(
                        nodes.values, nodes.link[reached[place]], totals, stragglers[place], output
                    )
                count = 0
            if not waiting:
                break
            waiting -= 1
            node, side = int64(pending[0, waiting]), int64(pending[1, waiting])
            low, high = high, int64(pending[2, waiting])


@kernel
def add_up_weights(column: Codes, link: Codes, weight: Floats) -> None:
    """Gives each split the weight of its two children."""
    for node in range(len(column) - 1, -1, -1):
        if column[node] >= 0:
            weight[node] = weight[link[node]] + weight[link[node] + 1]
