"""Exclusive feature bundling: neighbours that are never set together are counted as one.

See Ke and others, LightGBM: A Highly Efficient Gradient Boosting Decision Tree, 2017.
"""

from itertools import pairwise

import numpy as np

from ...reasoning._jit.compiler import Flags, Ints
from ..binning.bins import MAX_BINS, Bytes
from .kernels.structures import WORD, Features

_BLOCK_ROWS = 16_384  # A block's words stay in the cache.


def bundled(cells: Bytes, sizes: Ints, zeros: list[int], is_category: Flags) -> Features:
    """A feature is set in a row where it is not in its bin of `zeros`.

    A bundle's byte is the place, among its features' bins, of the one that is set. So their zero
    bins lack rows, which subtraction gives back exactly.
    """
    starts = np.cumsum([0, *sizes, 2 * WORD])
    firsts = _first_features(cells, starts.tolist(), zeros)
    lacking, bundles = starts[1:-1].copy(), []
    for first, last in pairwise(firsts):
        places = cells[first]
        for feature in range(first + 1, last):
            moved = cells[feature] + np.uint8(starts[feature] - starts[first])
            places = places + (moved - places) * (cells[feature] != zeros[feature])
        if last - first > 1:
            lacking[first:last] = starts[first:last] + zeros[first:last]
        bundles.append(places)
    words = np.zeros((-(-len(bundles) // WORD), cells.shape[1], WORD), np.uint8)
    for row in range(0, cells.shape[1], _BLOCK_ROWS):
        block = slice(row, row + _BLOCK_ROWS)
        for number, places in enumerate(bundles):
            words[number // WORD, block, number % WORD] = places[block]
    byte_starts = np.append(starts[firsts[:-1]], starts[-2] + np.arange(WORD))
    return Features(
        cells, words.view(np.uint64)[:, :, 0], starts, byte_starts, lacking, is_category
    )


def _first_features(cells: Bytes, starts: list[int], zeros: list[int]) -> list[int]:
    """Of each bundle, and then the number of features."""
    firsts, is_taken = [0], cells[0] != zeros[0]
    for feature in range(1, len(cells)):
        is_set = cells[feature] != zeros[feature]
        if starts[feature + 1] - starts[firsts[-1]] > MAX_BINS + 1 or (is_set & is_taken).any():
            firsts.append(feature)
            is_taken = is_set
        else:
            is_taken |= is_set
    return [*firsts, len(cells)]
