"""Taking states out of a chain, by elimination without subtraction.

Chains that nearly fall apart then keep their digits (Grassmann, Taksar and Heyman, 1985).
"""

import numpy as np

from ...compute.compiling import Floats, kernel, kernel_part

_LEAST_BLOCK = 32


def censor(matrix: Floats, first: int) -> Floats:
    """Takes out states from the last down to `first`, in place, and returns each one's way out.

    Columns past the square are carried along. Most of the work is a matrix product for each block.
    """
    size = len(matrix)
    exits, block = np.zeros(size), max(_LEAST_BLOCK, int(3 * size**0.5))
    for high in range(size, first, -block):
        low = max(first, high - block)
        _censor_block(matrix, low, high, exits)
        if low > first:
            for columns in (slice(low), slice(size, None)):
                onward = matrix[low:high, columns] / exits[low:high, None]
                matrix[:low, columns] += matrix[:low, low:high] @ onward
    return exits


@kernel_part
def _add(row: Floats, share: float, other: Floats) -> None:
    for j in range(len(row) if share > 0 else 0):
        row[j] += share * other[j]


@kernel
def _censor_block(matrix: Floats, low: int, high: int, exits: Floats) -> None:
    """Updates only the block's own rows and columns."""
    size = len(matrix)
    for v in range(high - 1, low - 1, -1):
        own, total = matrix[v], 0.0
        for j in range(v):
            total += own[j]
        exits[v] = total
        for i in range(low, v):
            _add(matrix[i][:v], matrix[i, v] / total, own)
            _add(matrix[i][size:], matrix[i, v] / total, own[size:])
    _update_columns(matrix, low, high, exits)


@kernel_part
def _update_columns(matrix: Floats, low: int, high: int, exits: Floats) -> None:
    for top in range(0, low, 16):  # Several rows at once, so that none waits on its last update.
        for v in range(high - 1, low, -1):
            for i in range(top, min(top + 16, low)):
                _add(matrix[i][low:v], matrix[i, v] / exits[v], matrix[v][low:])


@kernel
def follow_exits(reduced: Floats, exits: Floats, first: int, ends: Floats) -> None:
    """Puts the states back. `ends` holds what each reaches at once, and gets what it ends in."""
    for v in range(first, len(ends)):
        own = ends[v]
        for j in range(first, v):
            for k in range(len(own) if reduced[v, j] > 0 else 0):
                own[k] += reduced[v, j] * ends[j, k]
        for k in range(len(own)):
            own[k] /= exits[v]


@kernel
def balance(reduced: Floats, exits: Floats, weights: Floats) -> None:
    """Puts the states back. The weights stay a distribution, so as not to overflow."""
    weights[0] = 1.0
    for v in range(1, len(weights)):
        inflow = 0.0
        for i in range(v):
            inflow += weights[i] * reduced[i, v]
        kept = exits[v] / (exits[v] + inflow)
        for i in range(v):
            weights[i] *= kept
        weights[v] = inflow / (exits[v] + inflow)
