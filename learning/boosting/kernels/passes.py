"""The passes over a shard of the rows: gradients, histograms, partitions and leaves' values."""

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
    LOGISTIC,
    SQUARED,
    SQUARED_ERROR,
    WORD,
    Features,
    Rows,
)


@kernel_part
def differentiate(loss: int, target: Floats, scores: Floats, first: int, gradients: Any) -> None:
    """The loss's first and second derivatives, for the rows from `first` that `target` is of."""
    low, count, outputs = uint64(first), uint64(len(target)), len(scores)
    if loss == SQUARED_ERROR:
        for i in range(count):
            gradients[0, 0, low + i], gradients[0, 1, low + i] = scores[0, low + i] - target[i], 1
    elif loss == LOGISTIC:
        for i in range(count):
            tail = decay(abs(scores[0, low + i]))
            likelier = 1 / (1 + tail)
            probability = likelier if scores[0, low + i] >= 0 else tail * likelier
            gradients[0, 0, low + i] = probability - target[i]
            gradients[0, 1, low + i] = tail * likelier * likelier
    else:
        _differentiate_softmax(target, scores, low, gradients, outputs)


@inlined_part
def _differentiate_softmax(
    target: Floats, scores: Floats, low: Any, gradients: Any, outputs: int
) -> None:
    """The last output's hessians serve as scratch, for the largest score and then for the sum."""
    count, scratch = uint64(len(target)), gradients[outputs - 1, 1][low:]
    for k in range(outputs):
        for i in range(count):
            scratch[i] = max(scratch[i], scores[k, low + i]) if k else scores[k, low + i]
    for k in range(outputs):
        for i in range(count):
            gradients[k, 0, low + i] = decay(abs(scratch[i] - scores[k, low + i]))
    for k in range(outputs):
        for i in range(count):
            scratch[i] = gradients[k, 0, low + i] + (scratch[i] if k else np.float32(0))
    for k in range(outputs):
        for i in range(count):
            probability = gradients[k, 0, low + i] / scratch[i]
            gradients[k, 0, low + i] = probability - np.float32(target[i] == k)
            gradients[k, 1, low + i] = probability * (1 - probability) * (outputs / (outputs - 1))


@summing_part
def weigh(gradients: Any, hessians: Any, weights: Floats, sums: Floats) -> None:
    """Multiplies the derivatives by the rows' weights, and adds them up."""
    absolute = hessian = squared = 0.0
    for i in range(len(weights)):
        g, h = gradients[i] * weights[i], hessians[i] * weights[i]
        gradients[i], hessians[i] = g, h
        absolute, hessian, squared = absolute + abs(g), hessian + h, squared + g * g
    sums[ABSOLUTE], sums[HESSIAN], sums[SQUARED] = absolute, hessian, squared


@kernel_part
def pack(gradients: Any, hessians: Any, cursor: Any, packed: Ints) -> None:
    """A hessian is rounded up, so that every row counts for something."""
    gradient_scale, hessian_scale = cursor.gradient_scale, cursor.hessian_scale
    for i in range(len(packed)):
        gradient = int64(np.int32(np.rint(gradients[i] * gradient_scale)))
        packed[i] = (gradient << 32) + int64(np.int32(hessians[i] * hessian_scale)) + 1


@kernel_part
def sample_rows(first: int, is_held_out: Any, share: float, key: int, order: Rows) -> int:
    """Lists a shard's rows with the sampled ones first, and returns their number."""
    sampled, last, cut = 0, len(order) - 1, uint64(share * 2.0**32)
    for i in range(len(order)):
        order[uint64(sampled)] = order[uint64(last - i + sampled)] = first + i
        is_drawn = share == 1 or splitmix64(key, first + i) >> uint64(32) < cut
        sampled += is_drawn & ~is_held_out[i]
    return sampled


@kernel_part
def partition(cells: Any, goes_right: Any, rows: Rows, spare: Rows) -> int:
    """Puts the rows that go left first, each side in its old order, and returns their number."""
    left = right = uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        is_right = uint64(goes_right[cells[row]])
        rows[left] = spare[right] = row
        left, right = left + (is_right ^ uint64(1)), right + is_right
    moved = rows[left:]
    for i in range(len(moved)):
        moved[i] = spare[i]
    return int(int64(left))


@kernel_part
def count_rows(features: Features, rows: Rows, packed: Ints, histogram: Ints) -> None:
    """Adds the rows to a histogram, eight features at a time, whose bins fit the fastest cache."""
    for word in range(len(features.words)):
        words, starts = features.words[word], features.starts[WORD * word :]
        a, b = histogram[starts[0] :], histogram[starts[1] :]
        c, d = histogram[starts[2] :], histogram[starts[3] :]
        if len(features.cells) - WORD * word <= WORD // 2:
            for row in rows:
                _count_four(words[row], packed[row], a, b, c, d)
            continue
        e, f = histogram[starts[4] :], histogram[starts[5] :]
        g, h = histogram[starts[6] :], histogram[starts[7] :]
        for row in rows:
            cells, amount = words[row], packed[row]
            _count_four(cells, amount, a, b, c, d)
            _count_four(cells >> uint64(32), amount, e, f, g, h)


@inlined_part
def _count_four(cells: Any, amount: int, a: Ints, b: Ints, c: Ints, d: Ints) -> None:
    a[cells & uint64(255)] += amount
    b[cells >> uint64(8) & uint64(255)] += amount
    c[cells >> uint64(16) & uint64(255)] += amount
    d[cells >> uint64(24) & uint64(255)] += amount


@kernel_part
def add_value(rows: Rows, value: float, scores: Floats) -> None:
    for row in rows:
        scores[row] += value


@summing_part
def total_weight(rows: Rows, weights: Floats) -> float:
    total = 0.0
    for row in rows:
        total += weights[row]
    return total
