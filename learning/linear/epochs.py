"""What the compiled epochs of the perceptron and of the delta rule share.

A unit's weights have an entry for each input, and then the bias.
"""

from typing import NamedTuple

from ...reasoning._jit.arithmetic import axpy, dot
from ...reasoning._jit.compiler import Floats, Ints, inlined_part, uint64
from ..vectors.vectors import FIRST_BLANK, NO_INPUT, Vectors

AT_LIMIT, STALLED, NO_ERROR, DIVERGED = range(4)  # why training ended
ROWS_AHEAD = 32


class Schedule(NamedTuple):
    learning_rate: float
    tol: float  # the share of the loss that counts as an improvement
    patience: int  # the epochs without one that make a stall
    shuffle_key: int  # negative to keep the rows in order
    epochs_before: int
    row_weights: Floats  # empty if the rows count alike


@inlined_part
def row_weight(schedule: Schedule, row: int) -> float:
    return schedule.row_weights[row] if len(schedule.row_weights) else 1.0


@inlined_part
def net_input(vectors: Vectors, row: int, weights: Floats) -> float:
    """w . x + bias"""
    net: float = dot(vectors.numbers[row], weights) + weights[len(vectors.means)]
    for index in vectors.indices[row]:
        if index >= 0:
            net += weights[uint64(index)]
        elif index < NO_INPUT:
            span = vectors.spans[FIRST_BLANK - index]
            net += dot(vectors.means[span[0] : span[1]], weights[span[0] :])
    return net


@inlined_part
def add_row(step: float, vectors: Vectors, row: int, weights: Floats) -> None:
    """w += step * x, where the bias has an input of 1."""
    axpy(step, vectors.numbers[row], weights)
    for index in vectors.indices[row]:
        if index >= 0:
            weights[uint64(index)] += step
        elif index < NO_INPUT:
            span = vectors.spans[FIRST_BLANK - index]
            axpy(step, vectors.means[span[0] : span[1]], weights[span[0] :])
    weights[len(vectors.means)] += step


@inlined_part
def read_ahead(vectors: Vectors, targets: Floats, rows: Ints) -> float:
    """Brings some shuffled rows into the cache together, so that their waits for memory overlap.

    The sum means nothing, but the caller must store it, or the compiler would drop the reads.
    """
    total = 0.0
    for row in rows:
        numbers, indices = vectors.numbers[uint64(row)], vectors.indices[uint64(row)]
        part = targets[uint64(row)] + (indices[0] if len(indices) else 0)
        for i in range(0, len(numbers), 8):
            part += numbers[i]
        total += part + (numbers[-1] if len(numbers) else 0.0)
    return total
