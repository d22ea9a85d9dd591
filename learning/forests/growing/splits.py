"""The best two-way split of a node by one column, from a histogram of its rows' ranks.

The bins divide the range of ranks in the node itself, so they get finer with depth, and in the end
any two values can be told apart. Nothing is sorted.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....reasoning._jit.bits import trailing_zeros
from ....reasoning._jit.compiler import Floats, Ints, inlined_part, int64, uint64

Ranks = NDArray[np.int32]  # from 1, with 0 for a blank
MOST_BINS = 1024
ROWS, WEIGHT, SUMS = range(3)  # a bin's fields; there is a sum for each output
_FEW_BINS = 64  # Which of them are filled fits in a word.


class Node(NamedTuple):
    """The rows of the node that is being split. Its outputs are its classes, or else one number."""

    weights: Floats
    amounts: Floats  # with one output: each row's weight times its deviation from the mean
    outputs: Ranks  # with more: each row's own
    shares: Floats  # by output
    weight: float
    least_rows: float  # on each side


class Histogram(NamedTuple):
    bins: Floats  # by bin and field; all zero between uses
    filled: Ints  # the bins that have rows
    left: Floats  # by output
    starts: Ranks  # by row: where its bin is


@inlined_part
def _fill(histogram: Histogram, node: Node, ranks: Ranks, below: int, shift: int) -> int:
    """Returns a bit for each filled bin, if there are few."""
    bins, fields, is_filled = histogram.bins, uint64(SUMS + len(node.shares)), int64(0)
    for row in range(len(ranks)):
        number = max(0, ranks[row] - below >> shift)
        is_filled |= int64(1) << (number & _FEW_BINS - 1)
        start, weight = uint64(number) * fields, node.weights[row]
        bins[start + uint64(ROWS)] += 1
        bins[start + uint64(WEIGHT)] += weight
        if len(node.shares) == 1:
            bins[start + uint64(SUMS)] += node.amounts[row]
        else:
            bins[start + uint64(SUMS + node.outputs[row])] += weight
    return int(is_filled)


@inlined_part
def _fill_many(
    histogram: Histogram, node: Node, ranks: Ranks, below: int, shift: int, size: int
) -> None:
    """Likewise, for one output and many rows to each of `size` bins.

    An addition waits for the last one to its bin, so rows take four copies of the bins in turn.
    """
    bins, starts, length = histogram.bins, histogram.starts, size * (SUMS + 1)
    last_copy = 3 if 4 * size <= MOST_BINS else 0
    for row in range(len(ranks)):
        number = max(np.int32(0), np.int32(np.int32(ranks[row] - below) >> np.int32(shift & 31)))
        starts[row] = number * (SUMS + 1) + (row & last_copy) * length
    for row in range(len(ranks)):
        start = uint64(np.uint32(starts[row]))
        bins[start + uint64(ROWS)] += 1
        bins[start + uint64(WEIGHT)] += node.weights[row]
        bins[start + uint64(SUMS)] += node.amounts[row]
    for copy in range(last_copy):
        for cell in range(length):
            other = uint64((copy + 1) * length + cell)
            bins[cell], bins[other] = bins[cell] + bins[other], 0


@inlined_part
def _score(squares: float, rows: float, weight: float, node: Node) -> float:
    """The gain, from one side's squared deviations, rows and weight."""
    # The floor keeps rounding from making a very light side look good.
    score = squares / (weight * max(node.weight - weight, 1e-9 * node.weight))
    is_allowed = (rows >= node.least_rows) & (rows <= len(node.weights) - node.least_rows)
    return score if is_allowed else -1.0


@inlined_part
def gain_of_side(histogram: Histogram, node: Node, side: Ranks) -> float:
    """The gain from setting these of the node's rows apart."""
    weight, amount, sums, width = 0.0, 0.0, histogram.left, len(node.shares)
    if width == 1:
        for row in side:
            weight, amount = weight + node.weights[uint64(row)], amount + node.amounts[uint64(row)]
        return _score(amount * amount, float(len(side)), weight, node)
    for k in range(width):
        sums[k] = 0
    for row in side:
        weight += node.weights[uint64(row)]
        sums[uint64(node.outputs[uint64(row)])] += node.weights[uint64(row)]
    squares = 0.0
    for k in range(width):
        squares += (sums[k] - weight * node.shares[k]) ** 2
    return _score(squares, float(len(side)), weight, node)


@inlined_part
def _scan(histogram: Histogram, node: Node, filled: Ints) -> tuple[float, int]:
    """The best score, and the last bin on its left, as these bins go left one by one."""
    bins, left, width = histogram.bins, histogram.left, len(node.shares)
    best, best_bin, rows, weight, amount = -1.0, 0, 0.0, 0.0, 0.0
    if width > 1:
        for k in range(width):
            left[k] = 0
    for number in filled:
        start = uint64(number * (SUMS + width))
        rows += bins[start + uint64(ROWS)]
        weight += bins[start + uint64(WEIGHT)]
        if width == 1:
            amount += bins[start + uint64(SUMS)]
            squares = amount * amount
        else:
            squares = 0.0
            for k in range(width):
                left[k] += bins[start + uint64(SUMS + k)]
                squares += (left[k] - weight * node.shares[k]) ** 2
        score = _score(squares, rows, weight, node)
        best_bin = number if score > best else best_bin
        best = max(best, score)
    return best, best_bin


@inlined_part
def best_split(
    histogram: Histogram, node: Node, ranks: Ranks, extent: tuple[int, int, int]
) -> tuple[float, int, bool]:
    """The gain, the highest rank that goes left, and whether blanks go right.

    `extent` is the lowest rank, the one before the lowest that is known, and the highest. The gain
    is the fall in variance or Gini impurity, and is negative if there is no split.
    """
    lowest, before, highest = extent
    span = highest - before - 1
    most_bins = min(MOST_BINS, max(_FEW_BINS, len(ranks) >> 3))
    shift = int64(0)
    while span >> shift > most_bins - 2:
        shift += 1
    below = before + 1 - (1 << shift)
    size = (span >> shift) + 2
    filled, count, fields = histogram.filled, 0, SUMS + len(node.shares)
    is_crowded = fields == SUMS + 1 and len(ranks) >= max(32, 6 * size)
    if is_crowded:
        _fill_many(histogram, node, ranks, below, shift, size)
    is_filled = int64(0) if is_crowded else _fill(histogram, node, ranks, below, shift)
    if is_crowded or size > _FEW_BINS:
        for number in range(size):
            filled[uint64(count)] = number
            count += histogram.bins[uint64(number * fields + ROWS)] > 0
    else:
        while is_filled:
            filled[uint64(count)] = trailing_zeros(is_filled)
            is_filled, count = is_filled & is_filled - 1, count + 1
    gain, last_bin, blank_right = -1.0, 0, False
    for skipped in range(1 + (lowest == 0)):  # Without the blanks' bin, they stay on the right.
        score, number = _scan(histogram, node, filled[skipped : count - 1])
        if score > gain:
            gain, last_bin, blank_right = score, number, skipped == 1
    for number in filled[:count]:
        start = uint64(number * fields)
        if fields == SUMS + 1:
            histogram.bins[start] = histogram.bins[start + uint64(1)] = 0
            histogram.bins[start + uint64(SUMS)] = 0
        else:
            for field in range(fields):
                histogram.bins[start + uint64(field)] = 0
    return gain, before + (last_bin << shift), blank_right
