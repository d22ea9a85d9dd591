"""The search of cumulative histograms for the best split.

A split may serve several outputs, and in a symmetric tree several leaves. Each pair of leaf and
output has a histogram, and the split's gain is the sum of theirs.
"""

import math
from typing import Any

import numpy as np

from ....reasoning._jit.compiler import Ints, inlined_part, int64, kernel_part, uint64
from ....reasoning._jit.random import uniform
from .histograms import bin_sums, first_with, mass, unpack
from .structures import LEAF, Features, Search

_LEAST_HESSIAN = 1e-3  # in a leaf
_ROUNDING = 1e-6  # of a node's own term: a gain this small may be nothing but rounding
_PRIOR_ROWS = 10.0  # by which a category's mean gradient is shrunk
_FEW_BINS = 16  # With more, the bound on a numeric feature's gain is seldom low enough.


@inlined_part
def _draw(settings: Any, cursor: Any, count: int) -> Any:
    cursor.draws += 1
    return int64(uniform(settings.key, cursor.draws) * count)


@inlined_part
def least_mass(total: int, rows: int, settings: Any, cursor: Any) -> Any:
    """Of each side of a split."""
    of_rows = total * (settings.min_samples_leaf - 0.5) / (rows + 1e-6)
    return int64(max(of_rows, _LEAST_HESSIAN * cursor.hessian_scale)) + 1


@kernel_part
def find_split(
    features: Features,
    search: Search,
    settings: Any,
    cursor: Any,
    histograms: Ints,
    rows: int,
    node: Any,
    goes_right: Any,
) -> None:
    """Sets the node's split, if any gains, and which of its feature's bins go right."""
    drawn, total = search.features, mass(histograms, features.starts[1] - 1)
    least, l2 = least_mass(total, rows, settings, cursor), settings.l2 * cursor.hessian_scale
    best, tried = -math.inf, 0
    for place in range(len(drawn)):
        if tried >= settings.max_features and node.feature != LEAF:
            break
        if settings.max_features < len(drawn):
            other = place + _draw(settings, cursor, len(drawn) - place)
            drawn[place], drawn[other] = drawn[other], drawn[place]
        feature = drawn[place]
        start, end = features.starts[feature], features.starts[feature + 1]
        is_category, can_split = features.is_category[feature], False
        if len(histograms) == 1 and (is_category or end - start <= _FEW_BINS):
            bound, filled = _gain_bound(histograms, start, end, l2)
            if bound - is_category * max(filled - 2, 0) * cursor.dispersion <= best:
                tried += filled > 1
                continue
        lefts, first, last, blanks, optimism = histograms, start, end, mass(histograms, start), 0.0
        if is_category:
            prior = _PRIOR_ROWS * total / rows / settings.width + 1
            lefts, first, blanks = search.candidates[: len(histograms)], int64(0), 0
            last = _sort_categories(histograms, start, end, settings.width, prior, search)
            optimism = max(last - 2, 0) * cursor.dispersion  # what sorting gains from mere noise
        for blank_right in range(2 if blanks else 1):
            low = first_with(lefts, first, last, least + blanks * blank_right)
            high = first_with(lefts, first, last, total - least + blanks * blank_right + 1)
            if low >= high:
                continue
            step, can_split = int64(1), True
            if high - low > settings.max_thresholds and not is_category:
                step = (high - low - 1) // settings.max_thresholds + 1
                low += _draw(settings, cursor, step)
            moved = start if blank_right else -1
            gain, found = _best_place(lefts, low, high, step, moved, last - 1, l2, search.gains)
            if gain <= 0 or gain - optimism <= best:
                continue
            best, node.gain, node.feature, node.bin = gain - optimism, gain, feature, found - first
            # What the node has not seen goes with most of its rows.
            goes_right[0] = blank_right if blanks else 2 * mass(lefts, found) < total
            if is_category:
                for b in range(end - start):
                    goes_right[b] = goes_right[0]
                for i in range(last):
                    goes_right[search.bins[i]] = i > found
        tried += can_split
    if node.feature != LEAF and not features.is_category[node.feature]:
        start, end = features.starts[node.feature], features.starts[node.feature + 1]
        after = first_with(
            histograms, start + node.bin, end, mass(histograms, start + node.bin) + 1
        )
        if node.bin:  # In a gap between the two sides' numbers, the middle is fairest.
            node.bin = end - start - 1 if after == end else (node.bin + after - start - 1) >> 1
        last_left = node.bin
        for b in range(1, end - start):
            goes_right[uint64(b)] = b > last_left


@inlined_part
def _term(sums: int, l2: Any) -> Any:
    """Twice the fall in loss that a leaf with these sums gives."""
    gradient, hessian = unpack(sums)
    return gradient * gradient / (hessian + l2)


@inlined_part
def _gain_bound(histograms: Ints, start: int, end: int, l2: float) -> tuple[float, int]:
    """No split gains more than a leaf for each bin would. It also counts the bins with rows."""
    terms, filled, before = np.float32(0), 0, 0
    for place in range(uint64(start), uint64(end)):
        sums, before = histograms[0, place] - before, histograms[0, place]
        terms, filled = terms + _term(sums, np.float32(1e-3)), filled + (sums != 0)
    return terms * (1 + 10 * _ROUNDING) - _term(before, np.float32(l2 + 1e-3)), filled


@kernel_part
def _best_place(
    lefts: Ints, low: int, high: int, step: int, blanks: int, whole: int, l2: float, gains: Any
) -> tuple[float, Any]:
    """The greatest gain and its first place. The sums at the place `blanks`, if any, go right."""
    count, floor, penalty = (high - low - 1) // step + 1, 0.0, np.float32(l2 + 1e-3)
    # Whole vectors are quicker than a ragged end, so the loops run on into spare places.
    computed, compared = (count + 7) & -8 if step == 1 and count > 2 else count, (count + 31) & -32
    for i in range(computed):
        gains[i] = 0
    for k in range(len(lefts)):
        total, moved = lefts[k, whole], lefts[k, blanks] if blanks >= 0 else 0
        parent = _term(total, penalty)
        floor += _ROUNDING * parent
        for i in range(computed):
            left = lefts[k, uint64(low + i * step)] - moved
            gains[i] += _term(left, penalty) + _term(total - left, penalty) - parent
    # Positive floats are in the order of their bits, and the last eight give way to the place.
    top = np.int32(0)
    for i in range(compared):
        bits = np.int32(np.float32(gains[i]).view(np.int32) & ~255 | 255 - i)
        top = max(top, bits if np.int32(i) < np.int32(count) else np.int32(0))
    place = 255 - (top & 255)
    if top == 0 or gains[place] <= floor:
        return 0.0, low
    return np.float64(gains[place]), low + place * step


@kernel_part
def _sort_categories(
    histograms: Ints, start: int, end: int, width: int, prior: float, search: Search
) -> int:
    """Orders the bins that have rows, and sums them in that order. Returns their number.

    The order is by their shrunk mean gradient, beyond their leaves', in the output that they differ
    most in.
    """
    bins, keys, excess, hessians = search.bins, search.keys[0], search.keys[1], search.keys[2]
    widest, size = -1.0, end - start
    for output in range(width):
        for b in range(size):
            excess[b] = hessians[b] = 0
        for k in range(output, len(histograms), width):
            leaf_gradient, leaf_hessian = unpack(histograms[k, end - 1])
            mean = leaf_gradient / (leaf_hessian + 1.0)
            for b in range(size):
                gradient, hessian = unpack(bin_sums(histograms, k, start, b))
                excess[b] += gradient - mean * hessian
                hessians[b] += hessian
        spread = 0.0
        for b in range(size):
            spread += excess[b] * excess[b] / (hessians[b] + prior)
        for b in range(size if spread > widest else 0):
            keys[b], widest = excess[b] / (hessians[b] + prior), spread
    present = 0
    for b in range(size):
        if hessians[b]:
            place = present
            while place and keys[uint64(bins[uint64(place - 1)])] > keys[b]:
                bins[uint64(place)] = bins[uint64(place - 1)]
                place -= 1
            bins[place], present = b, present + 1
    for k in range(len(histograms)):
        running = 0
        for i in range(present):
            running += bin_sums(histograms, k, start, bins[i])
            search.candidates[k, i] = running
    return present
