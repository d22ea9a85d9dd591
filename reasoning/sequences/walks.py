"""Running a chain, and taking states out of one."""

from typing import Any

import numpy as np

from ..compute.compiling import Floats, kernel, u


def cumulative(rows: Floats) -> Floats:
    """Rounding must not leave room above the last possible outcome."""
    sums: Floats = rows.cumsum(axis=1)
    sums[sums >= sums[:, -1:]] = 2.0
    return sums


def walk(rows: Floats, uniforms: Floats) -> Any:
    """States drawn from the row of the state before. The last row is the start's."""
    states = np.empty(len(uniforms), np.int32)
    _draw(cumulative(rows), uniforms, states, True)
    return states


def draw_from_rows(rows: Floats, states: Any, uniforms: Floats) -> Any:
    drawn = states.copy()
    _draw(cumulative(rows), uniforms, drawn, False)
    return drawn


@kernel
def _draw(sums: Floats, uniforms: Floats, states: Any, is_chain: bool) -> None:
    previous = len(sums) - 1
    for step in range(len(states)):
        row, low, size = sums[u(previous if is_chain else states[step])], 0, sums.shape[1]
        while size > 1:
            half = size >> 1
            low, size = low + half * (row[u(low + half - 1)] <= uniforms[step]), size - half
        states[step] = previous = low


def censor(matrix: Floats, first: int, end: int) -> Floats:
    """Takes out states from the last down to `first`, in place, and returns each one's way out.

    This is elimination without subtraction (Grassmann, Taksar and Heyman, 1985), so that chains
    which nearly fall apart keep their digits. Columns from `end` on are carried along.
    """
    exits = np.zeros(end)
    _censor(matrix, first, end, exits)
    return exits


@kernel
def _censor(matrix: Floats, first: int, end: int, exits: Floats) -> None:
    for v in range(end - 1, first - 1, -1):
        own = matrix[v]
        for j in range(v):
            exits[v] += own[j]
        for i in range(v):
            row, share = matrix[i], matrix[i, v] / exits[v]
            for j in range(v if share > 0 else 0):
                row[j] += share * own[j]
            for j in range(end, len(own) if share > 0 else 0):
                row[j] += share * own[j]
