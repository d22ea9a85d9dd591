"""Arithmetic on histograms of packed gradients and hessians, a row for each output."""

from typing import Any

import numpy as np

from ....reasoning._jit.compiler import Ints, inlined_part, kernel_part, uint64
from .structures import HESSIAN_BITS, Features


@inlined_part
def unpack(sums: int) -> tuple[Any, Any]:
    """The gradient and the hessian, as float32 so that eight fit a vector."""
    return np.float32(np.int32(sums >> 32)), np.float32(np.int32(sums & HESSIAN_BITS))


@inlined_part
def mass(cumulative: Ints, place: int) -> int:
    """The sum of the hessians up to a bin. It stands in for the number of rows."""
    total: int = cumulative[0, uint64(place)] & HESSIAN_BITS
    for k in range(1, len(cumulative)):
        total += cumulative[k, uint64(place)] & HESSIAN_BITS
    return total


@inlined_part
def bin_sums(cumulative: Ints, k: int, start: int, b: int) -> Any:
    """Of one bin of the feature at `start`."""
    return cumulative[k, uint64(start + b)] - (cumulative[k, uint64(start + b - 1)] if b else 0)


@kernel_part
def first_with(cumulative: Ints, low: int, high: int, least: int) -> int:
    """The first place with this much mass, or `high`. It bisects without branches."""
    count = high - low
    while count > 1:
        half = count >> 1
        low += half & ((mass(cumulative, low + half - 1) - least) >> 63)
        count -= half
    return low + (count > 0 and mass(cumulative, low) < least)


@kernel_part
def complete(
    histograms: Ints,
    features: Features,
    width: int,
    slot: int,
    first_spare: int,
    spares: int,
    parent: int,
) -> None:
    """Adds the other threads' slots to one, makes it cumulative, and takes it from its parent's."""
    starts = features.starts
    for k in range(width):
        row = slot * width + k
        for spare in range(first_spare, first_spare + spares):
            for place in range(histograms.shape[1]):
                histograms[row, place] += histograms[spare * width + k, place]
        total = 0
        for place in range(uint64(features.byte_starts[1])):
            total += histograms[row, place]
        for feature in range(len(features.lacking)):
            running = 0
            for place in range(uint64(starts[feature]), uint64(starts[feature + 1])):
                running += histograms[row, place]
                histograms[row, place] = running
            for place in range(uint64(features.lacking[feature]), uint64(starts[feature + 1])):
                histograms[row, place] += total - running
        for place in range(histograms.shape[1] if parent != slot else 0):
            histograms[parent * width + k, place] -= histograms[row, place]
