"""The passes over the rows: gradients, histograms, partitions and the leaves' values."""

from typing import Any

import numpy as np

from ....reasoning._jit.arithmetic import decay
from ....reasoning._jit.compiler import (
    Floats,
    Ints,
    inlined_part,
    int64,
    kernel_part,
    summing_part,
    uint64,
)
from ....reasoning._jit.random import splitmix64
from .structures import (
    ABSOLUTE,
    HESSIAN,
    LEAF,
    LEFT_OUT,
    LOGISTIC,
    SAMPLED,
    SQUARED,
    SQUARED_ERROR,
    WORD,
    Examples,
    Features,
    Rows,
)

_CACHED_ROWS = 100_000
_BLOCK = 512


@kernel_part
def differentiate(
    loss: int, target: Floats, scores: Floats, first: int, last: int, gradients: Any, hessians: Any
) -> None:
    """The loss's first and second derivatives at some rows' scores."""
    rows, outputs = range(uint64(first), uint64(last)), len(scores)
    if loss == SQUARED_ERROR:
        for row in rows:
            gradients[0, row], hessians[0, row] = scores[0, row] - target[row], 1
    elif loss == LOGISTIC:
        for row in rows:
            tail = decay(abs(scores[0, row]))
            likelier = 1 / (1 + tail)
            gradients[0, row] = (likelier if scores[0, row] >= 0 else tail * likelier) - target[row]
            hessians[0, row] = tail * likelier * likelier
    else:
        largest, total = hessians[0], hessians[outputs - 1]  # They are free until the last loop.
        factor = np.float32(outputs / (outputs - 1))
        for row in rows:
            largest[row], total[row] = -np.inf, 0
        for k in range(outputs):
            for row in rows:
                largest[row] = max(largest[row], np.float32(scores[k, row]))
        for k in range(outputs):
            for row in rows:
                gradients[k, row] = decay(abs(largest[row] - scores[k, row]))
                total[row] += gradients[k, row]
        for k in range(outputs):
            for row in rows:
                probability = gradients[k, row] / total[row]
                gradients[k, row] = probability - (1.0 if target[row] == k else 0.0)
                hessians[k, row] = probability * (np.float32(1) - probability) * factor


@summing_part
def weigh(gradients: Any, hessians: Any, weights: Any, first: int, last: int, sums: Floats) -> None:
    """Multiplies some rows' derivatives by their weights, and adds them up."""
    for k in range(len(gradients)):
        absolute = hessian = squared = 0.0
        for row in range(uint64(first), uint64(last)):
            weight = np.float64(weights[row])
            g, h = gradients[k, row] * weight, hessians[k, row] * weight
            gradients[k, row], hessians[k, row] = g, h
            absolute, hessian, squared = absolute + abs(g), hessian + h, squared + g * g
        sums[k, ABSOLUTE], sums[k, HESSIAN], sums[k, SQUARED] = absolute, hessian, squared


@kernel_part
def pack(gradients: Any, hessians: Any, cursor: Any, first: int, last: int, packed: Ints) -> None:
    """A hessian is rounded up, so that every row counts for something."""
    gradient_scale, hessian_scale, output = (
        cursor.gradient_scale,
        cursor.hessian_scale,
        cursor.output,
    )
    for k in range(len(packed)):
        for row in range(uint64(first), uint64(last)):
            gradient = np.int32(np.rint(gradients[output + k, row] * gradient_scale))
            hessian = np.int32(hessians[output + k, row] * hessian_scale)
            packed[k, row] = (int64(gradient) << 32) + hessian + 1


@kernel_part
def sample_rows(
    is_held_out: Any, settings: Any, tree: int, first: int, last: int, order: Rows, span: Ints
) -> None:
    """Lists a shard's rows with the sampled ones first, and gives them to the root."""
    key, cut = int64(splitmix64(~settings.key, tree)), uint64(settings.subsample * 2.0**32)
    middle, takes_all = first, settings.subsample == 1
    for row in range(first, last):
        order[uint64(middle)] = order[uint64(last - 1 - row + middle)] = row
        is_drawn = takes_all or splitmix64(key, row) >> uint64(32) < cut
        middle += is_drawn & ~is_held_out[uint64(row)]
    span[SAMPLED, 0], span[SAMPLED, 1] = first, middle
    span[LEFT_OUT, 0], span[LEFT_OUT, 1] = middle, last


@kernel_part
def partition(
    cells: Any, goes_right: Any, order: Rows, spare: Rows, spans: Ints, parent: int, left: int
) -> None:
    """Shares a node's rows between its two children, each in their old order."""
    for kind in range(2):
        low, high = spans[parent, kind, 0], spans[parent, kind, 1]
        middle, moved = uint64(low), uint64(0)
        for place in range(uint64(low), uint64(high)):
            order[middle] = spare[moved] = row = order[place]
            is_right = uint64(goes_right[cells[row]])
            middle, moved = middle + (is_right ^ uint64(1)), moved + is_right
        for place in range(moved):
            order[middle + place] = spare[place]
        spans[left, kind, 0], spans[left, kind, 1] = low, middle
        spans[left + 1, kind, 0], spans[left + 1, kind, 1] = middle, high


@kernel_part
def count_rows(features: Features, all_rows: Rows, packed: Ints, histogram: Ints) -> None:
    """Adds the rows to a histogram, eight bundles at a time, whose bins fit the fastest cache."""
    is_scattered = (
        len(packed) > _CACHED_ROWS
        and len(all_rows) > 0
        and all_rows[-1] - all_rows[0] > 4 * len(all_rows)
    )
    for word in range(len(features.words)):
        words, first, starts = features.words[word], WORD * word, features.byte_starts
        low = starts[first], starts[first + 1], starts[first + 2], starts[first + 3]
        high = starts[first + 4], starts[first + 5], starts[first + 6], starts[first + 7]
        for block in range(0, len(all_rows), _BLOCK):
            rows = all_rows[block : block + _BLOCK]
            if is_scattered:  # In a loop this short, many waits for memory overlap.
                fetched = 0
                for row in rows:
                    fetched ^= int64(words[row]) ^ packed[row]
                histogram[-1] = fetched  # a spare bin
            if len(starts) - WORD - first <= WORD // 2:
                for row in rows:
                    _count_four(words[row], packed[row], low, histogram)
            else:
                for row in rows:
                    cells, amount = words[row], packed[row]
                    _count_four(cells, amount, low, histogram)
                    _count_four(cells >> uint64(32), amount, high, histogram)


@inlined_part
def _count_four(cells: Any, amount: int, starts: Any, histogram: Ints) -> None:
    for byte in range(4):
        histogram[uint64(starts[byte]) + (cells >> uint64(8 * byte) & uint64(255))] += amount


@kernel_part
def add_leaves(
    examples: Examples, shard: int, nodes: Any, values: Floats, is_weighted: int, output: int
) -> None:
    """Adds each leaf's values to its rows' scores, and weighs those rows."""
    for node in range(len(nodes)):
        weight = 0.0
        for kind in range(2 if nodes[node].left == LEAF else 0):
            rows = examples.order[
                examples.spans[shard, node, kind, 0] : examples.spans[shard, node, kind, 1]
            ]
            for k in range(values.shape[1]):
                value = values[node, k]
                for row in rows:
                    examples.scores[output + k, row] += value
            if is_weighted:
                for row in rows:
                    weight += examples.weights[row]
            else:
                weight += len(rows)
        examples.leaf_weights[shard, node] = weight
