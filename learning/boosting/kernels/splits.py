"""The search of a leaf's cumulative histogram for its best split."""

import math
from typing import Any

import numpy as np

from ....reasoning._jit.compiler import Ints, inlined_part, int64, kernel_part, uint64
from ....reasoning._jit.random import uniform
from .structures import LEAF, Features, Search, gradient_of, hessian_of

_LEAST_HESSIAN = 1e-3  # in a leaf
_ROUNDING = 1e-6  # of a node's own term: a gain this small may be nothing but rounding


@inlined_part
def draw(settings: Any, cursor: Any) -> float:
    cursor.draws += 1
    return uniform(settings.key, cursor.draws)


@inlined_part
def mass(histogram: Ints, place: int) -> int:
    """The hessians up to a bin, over all the outputs. They stand in for the number of rows."""
    total = 0
    for k in range(len(histogram)):
        total += histogram[k, uint64(place)] & 0x7FFFFFFF
    return total


@kernel_part
def find_split(
    features: Features, search: Search, settings: Any, cursor: Any, node: Any, goes_right: Any
) -> None:
    """Sets the node's split. For one on categories, it sets which bins go right too."""
    histogram, drawn = search.histograms[node.histogram], search.features
    total = mass(histogram, int64(features.starts[1]) - 1)
    least = int64(total * (settings.min_samples_leaf - 0.5) / node.rows) + 1
    least = max(least, int64(min(_LEAST_HESSIAN * cursor.hessian_scale, 2.0**40)))
    l2, best, tried = np.float32(settings.l2 * cursor.hessian_scale), -math.inf, 0
    for place in range(len(drawn)):
        if settings.max_features < len(drawn):
            other = place + int64(draw(settings, cursor) * (len(drawn) - place))
            drawn[place], drawn[other] = drawn[other], drawn[place]
        feature = drawn[place]
        start, end = int64(features.starts[feature]), int64(features.starts[feature + 1])
        blanks, is_category, can_split = (
            mass(histogram, start),
            features.is_category[feature],
            False,
        )
        for blank_right in range(2 if blanks and not is_category else 1):
            optimism = 0.0
            if is_category:
                present = _sort_categories(
                    histogram, start, end, settings, cursor, total / node.rows, search
                )
                optimism = settings.category_penalty * max(present - 2, 0)
                lefts, first, last, shift = search.candidates, 0, present, 0
            else:
                lefts, first, last, shift = histogram, start, end, blanks * blank_right
            low = first_with(lefts, first, last, least + shift)
            high = first_with(lefts, low, last, total - least + shift + 1)
            if low >= high:
                continue
            step, can_split = 1, True
            if high - low > settings.max_thresholds and not is_category:
                step = (high - low - 1) // settings.max_thresholds + 1
                low += int64(draw(settings, cursor) * step)
            gain, found = _best_candidate(
                lefts, low, high, step, start if blank_right else -1, last - 1, l2, search.gains
            )
            if gain <= 0:
                continue
            score = gain - optimism * cursor.dispersion
            if settings.noise:
                score = math.sqrt(max(score, 0.0)) + settings.noise * math.sqrt(
                    cursor.dispersion
                ) * (draw(settings, cursor) + draw(settings, cursor) - 1)
            if score > best:
                best, node.gain, node.feature, node.bin = score, gain, feature, found - first
                node.score = score
                is_right_heavier = 2 * mass(lefts, found) < total
                node.blank_right = blank_right if blanks else is_right_heavier
                if is_category:
                    for b in range(end - start):
                        goes_right[b] = is_right_heavier
                    for i in range(last):
                        goes_right[search.bins[i]] = i > found
        tried += can_split
        if tried >= settings.max_features and node.feature != LEAF:
            break


@inlined_part
def first_with(cumulative: Ints, low: int, high: int, least: int) -> int:
    """The first place with this much mass, or `high`. It bisects without branches."""
    count = high - low
    while count > 1:
        half = count >> 1
        low += half & ((mass(cumulative, low + half - 1) - least) >> 63)
        count -= half
    return low + (count > 0 and mass(cumulative, low) < least)


@inlined_part
def _term(sums: Any, l2: Any) -> Any:
    """Twice the fall in loss that a leaf with these sums gives."""
    return gradient_of(sums) * gradient_of(sums) / (hessian_of(sums) + l2 + np.float32(1e-3))


@kernel_part
def _best_candidate(
    lefts: Ints, low: int, high: int, step: int, blanks: int, whole: int, l2: Any, gains: Any
) -> tuple[float, int]:
    """The greatest gain and its first place. The sums at the place `blanks`, if any, go right."""
    count, floor = (high - low - 1) // step + 1, 0.0
    for k in range(len(lefts)):
        sums, total = lefts[k, low:], lefts[k, whole]
        moved, parent = lefts[k, blanks] if blanks >= 0 else 0, _term(total, l2)
        floor += _ROUNDING * parent
        if step == 1:  # A loop of its own, since only this one vectorises.
            for i in range(count):
                left = sums[i] - moved
                gain = _term(left, l2) + _term(total - left, l2) - parent
                gains[i] = gains[i] + gain if k else gain
        else:
            for i in range(count):
                left = sums[uint64(i * step)] - moved
                gain = _term(left, l2) + _term(total - left, l2) - parent
                gains[i] = gains[i] + gain if k else gain
    # Positive floats are in the order of their bits, and the last eight give way to the place.
    top = np.int32(0)
    for i in range(count):
        top = max(top, np.int32(np.float32(gains[i]).view(np.int32) & ~255 | 255 - i))
    place = 255 - (top & 255)
    if top == 0 or gains[place] <= floor:
        return 0.0, low
    return np.float64(gains[place]), low + place * step


@kernel_part
def _sort_categories(
    histogram: Ints,
    start: int,
    end: int,
    settings: Any,
    cursor: Any,
    row_mass: float,
    search: Search,
) -> int:
    """Orders the bins that have rows, and sums them in that order. Returns their number.

    The order is by the mean gradient of the output that they differ most in, shrunk to the node's.
    """
    bins, keys, prior = (
        search.bins,
        search.keys,
        settings.category_smoothing * row_mass / len(histogram) + 1,
    )
    chosen, widest = 0, -1.0
    for k in range(len(histogram) if len(histogram) > 1 else 0):
        spread, before, mean = 0.0, 0, _mean(histogram[k, end - 1])
        for place in range(start, end):
            sums, before = histogram[k, place] - before, histogram[k, place]
            spread += (gradient_of(sums) - mean * hessian_of(sums)) ** 2 / (
                hessian_of(sums) + prior
            )
        if spread > widest:
            chosen, widest = k, spread
    present, before, mean = 0, 0, _mean(histogram[chosen, end - 1])
    for b in range(end - start):
        sums, before = histogram[chosen, start + b] - before, histogram[chosen, start + b]
        if sums:
            key, i = (
                (gradient_of(sums) - mean * hessian_of(sums)) / (hessian_of(sums) + prior),
                present,
            )
            while i and keys[uint64(i - 1)] > key:
                keys[uint64(i)], bins[uint64(i)] = keys[uint64(i - 1)], bins[uint64(i - 1)]
                i -= 1
            keys[i], bins[i] = key, b
            present += 1
    for k in range(len(histogram)):
        running = 0
        for i in range(present):
            place = start + bins[i]
            running += histogram[k, place] - (histogram[k, place - 1] if bins[i] else 0)
            search.candidates[k, i] = running
    return present


@inlined_part
def _mean(sums: int) -> float:
    return float(gradient_of(sums) / (hessian_of(sums) + 1.0))
