"""The forward, backward and Viterbi recursions (Rabiner, 1989).

The forward and backward passes are one recursion, run in opposite directions. It rescales only now
and then, and reports if any chance that could matter came near to underflow. It can then be run
again in logarithms. Two, three and four states each get a copy of the loops, which then unroll.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..compute.compiling import Flags, Floats, Ints, inlined_part, kernel, kernel_part, u, whole

LEAST_EMISSION = 1e-140  # smaller ones are raised to this, which is below _AT_RISK
LEAST_TRANSITION = 1e-150
ALWAYS_REFILLED = 1e-50  # if no transition is smaller, a state's past cannot matter for long
_AT_RISK = 1e-130
_TIME_TO_RESCALE = 1e-20
_WORTH_LANES = 12  # states; fewer are quicker summed in a register
FINE, IMPOSSIBLE, NEEDS_LOGS = range(3)


class Trellis(NamedTuple):
    """In chances or in their logs. Step t emits the row `rows[t]` of `table`."""

    first: Floats
    matrix: Floats
    transposed: Floats
    table: Floats
    rows: Any


class Pass(NamedTuple):
    vectors: Floats  # each step's, before its emission
    scales: Floats  # what each was multiplied by


@kernel_part
def _log_sum(left: Floats, right: Floats) -> float:
    """The log of the sum of the products, from logs."""
    largest, total = -np.inf, 0.0
    for i in range(len(left)):
        largest = max(largest, left[i] + right[i])
    for i in range(len(left)):
        if left[i] + right[i] > largest - 40:
            total += math.exp(left[i] + right[i] - largest)
    return largest + math.log(total) if total > 1 else largest


@inlined_part
def _sweep(
    states: int, model: Trellis, steps: Any, watchful: bool, out: Pass, work: Floats, stop: Flags
) -> tuple[int, int, float]:
    weighed, current, log_total, scale, total = work[0], work[1], 0.0, 1.0, 1.0
    for step in range(steps[0], steps[1], steps[2]):
        emitted, kept = model.table[model.rows[u(step)]], out.vectors[u(step)]
        out.scales[u(step)], total, scale = scale, 0.0, 1.0
        for i in range(states):
            kept[i] = chance = current[i]
            weighed[i] = chance = chance * emitted[i]
            total += chance
        for i in range(states if watchful else 0):
            if 0 < weighed[i] < _AT_RISK or 0 < current[i] < _AT_RISK:
                return NEEDS_LOGS, step, 0.0
        if not _TIME_TO_RESCALE < total < 1 / _TIME_TO_RESCALE:
            if total < 1e-70 or stop[0]:
                return NEEDS_LOGS, step, 0.0
            log_total, scale, total = log_total + math.log(total), 1 / total, 1.0
            for i in range(states):
                weighed[i] *= scale
        _times_matrix(states, weighed, model, current)
    return FINE, 0, log_total + math.log(total)


@inlined_part
def _times_matrix(states: int, vector: Floats, model: Trellis, out: Floats) -> None:
    if states < _WORTH_LANES:
        for j in range(states):
            total = vector[0] * model.transposed[j, 0]
            for i in range(1, states):
                total += vector[u(i)] * model.transposed[j, u(i)]
            out[j] = total
        return
    for j in range(states):
        out[j] = 0
    for i in range(states):
        row, share = model.matrix[i], vector[i]
        for j in range(states):
            out[j] += share * row[j]


@kernel_part
def _sweep_in_logs(
    model: Trellis, steps: Any, out: Pass, work: Floats, stop: Flags
) -> tuple[int, int, float]:
    weighed, current, log_total, total = work[0], work[1][: len(model.first)], 0.0, 0.0
    for step in range(steps[0], steps[1], steps[2]):
        emitted, out.scales[step] = model.table[model.rows[step]], -total
        total = _log_sum(current, emitted)
        if total == -np.inf or stop[0]:
            return IMPOSSIBLE, step, 0.0
        for i in range(len(current)):
            out.vectors[step, i], weighed[i] = current[i], current[i] + emitted[i] - total
        for j in range(len(current)):
            current[j] = _log_sum(model.transposed[j], weighed)
        log_total += total
    return FINE, 0, log_total


@kernel_part
def _sweep_each(
    model: Trellis,
    starts: Ints,
    backward: bool,
    logs: bool,
    watchful: bool,
    out: Pass,
    totals: Floats,
    work: Floats,
    stop: Flags,
) -> tuple[int, int]:
    states = len(model.first)
    for sequence in range(len(totals)):
        begin, end = starts[sequence], starts[sequence + 1]
        steps = (end - 1, begin - 1, whole(-1)) if backward else (begin, end, whole(1))
        for i in range(states):
            work[1, i] = model.first[i]
        if logs:
            result = _sweep_in_logs(model, steps, out, work, stop)
        elif states == 2:
            result = _sweep(whole(2), model, steps, watchful, out, work, stop)
        elif states == 3:
            result = _sweep(whole(3), model, steps, watchful, out, work, stop)
        elif states == 4:
            result = _sweep(whole(4), model, steps, watchful, out, work, stop)
        else:
            result = _sweep(states, model, steps, watchful, out, work, stop)
        ending, step, totals[sequence] = result
        if ending != FINE:
            return ending, step
    return FINE, 0


@kernel
def sweep(
    model: Trellis,
    starts: Ints,
    backward: bool,
    logs: bool,
    watchful: bool,
    out: Pass,
    totals: Floats,
    stop: Flags,
) -> tuple[int, int]:
    """`totals` gets each sequence's log total. Returns how it ended, and at which step."""
    work = np.empty((2, len(model.first) + 8), np.float64)
    return _sweep_each(model, starts, backward, logs, watchful, out, totals, work, stop)


@inlined_part
def _combine(
    states: int,
    model: Trellis,
    forward: Floats,
    backward: Pass,
    is_last: Flags,
    sums: Any,
    first: int,
    last: int,
    work: Floats,
) -> None:
    (moves, by_row), weighed, ahead, is_smoothed = sums, work[0], work[1], len(backward.vectors) > 0
    for step in range(first, last):
        own, emitted, total = forward[u(step)], model.table[model.rows[u(step)]], 0.0
        later = backward.vectors[u(step)] if is_smoothed else work[2]
        for i in range(states):
            weighed[i] = chance = own[i] * emitted[i]
            total += chance * later[i]
        total = 1 / total
        for i in range(states):
            own[i] = weighed[i] * later[i] * total
        if len(by_row):
            row = by_row[model.rows[u(step)]]
            for i in range(states):
                row[i] += own[i]
        if len(moves) and not is_last[u(step)]:
            emitted, later = model.table[model.rows[u(step + 1)]], backward.vectors[u(step + 1)]
            total *= backward.scales[u(step)]
            for j in range(states):
                ahead[j] = emitted[j] * later[j] * total
            for i in range(states):
                row, share = moves[i], weighed[i]
                for j in range(states):
                    row[j] += share * ahead[j]


@kernel_part
def _combine_in_logs(
    model: Trellis,
    forward: Floats,
    backward: Pass,
    is_last: Flags,
    sums: Any,
    first: int,
    last: int,
    work: Floats,
) -> None:
    (moves, by_row), states = sums, len(model.first)
    weighed = work[0][:states]
    for step in range(first, last):
        later = backward.vectors[step] if len(backward.vectors) else work[2]
        for i in range(states):
            weighed[i] = forward[step, i] + model.table[model.rows[step], i]
        total = _log_sum(weighed, later)
        for i in range(states):
            forward[step, i] = math.exp(weighed[i] + later[i] - total)
            if len(by_row):
                by_row[model.rows[step], i] += forward[step, i]
            for j in range(states if len(moves) and not is_last[step] else 0):
                onward = model.table[model.rows[step + 1], j] + backward.vectors[step + 1, j]
                moves[i, j] += math.exp(
                    weighed[i] + model.matrix[i, j] + onward + backward.scales[step] - total
                )


@kernel_part
def _combine_any(
    model: Trellis,
    forward: Floats,
    backward: Pass,
    is_last: Flags,
    logs: bool,
    sums: Any,
    first: int,
    last: int,
    work: Floats,
) -> None:
    states = len(model.first)
    if logs:
        _combine_in_logs(model, forward, backward, is_last, sums, first, last, work)
    elif states == 2:
        _combine(whole(2), model, forward, backward, is_last, sums, first, last, work)
    elif states == 3:
        _combine(whole(3), model, forward, backward, is_last, sums, first, last, work)
    elif states == 4:
        _combine(whole(4), model, forward, backward, is_last, sums, first, last, work)
    else:
        _combine(states, model, forward, backward, is_last, sums, first, last, work)


@kernel
def combine(
    model: Trellis,
    forward: Floats,
    backward: Pass,
    is_last: Flags,
    logs: bool,
    sums: Any,
    first: int,
    last: int,
    stop: Flags,
) -> None:
    """Turns `forward` into posteriors, which are filtered if `backward` is empty.

    `sums` has two arrays that may be empty. One gets the expected transitions, unless in `logs`
    still to be multiplied by the matrix. The other gets the posteriors by the row of the table.
    """
    work = np.full((3, len(model.first) + 8), 0.0 if logs else 1.0)
    _combine_any(model, forward, backward, is_last, logs, sums, first, last, work)


@inlined_part
def _best_moves(states: int, model: Trellis, before: Any, work: Floats, stop: Flags) -> int:
    """Leaves the last step's scores in `work`. Returns the step at which none was left, or -1."""
    scores, current, origins = work[0], work[1], work[2]
    for step in range(len(model.rows)):
        emitted, kept, is_possible = model.table[model.rows[step]], before[step], False
        for i in range(states):
            scores[i] = score = current[i] + emitted[i]
            is_possible |= score > -np.inf
        if not is_possible or stop[0]:
            return step
        if states < _WORTH_LANES:
            for j in range(states):
                most, origin = scores[0] + model.transposed[j, 0], 0
                for i in range(1, states):
                    score = scores[u(i)] + model.transposed[j, u(i)]
                    origin += (i - origin) * (score > most)
                    most = score if score > most else most
                current[j], kept[j] = most, origin
            continue
        for j in range(states):
            current[j], origins[j] = -np.inf, 0
        for i in range(states):
            row, own = model.matrix[i], scores[i]
            for j in range(states):
                score, most, origin = own + row[j], current[j], origins[j]
                current[j], origins[j] = (
                    (score if score > most else most),
                    (i if score > most else origin),
                )
        for j in range(states):
            kept[j] = np.int32(origins[j])
    return -1


@kernel_part
def _viterbi(
    model: Trellis, before: Any, path: Any, work: Floats, stop: Flags
) -> tuple[float, int]:
    states = len(model.first)
    for i in range(states):
        work[1, i] = model.first[i]
    if states == 2:
        failure = _best_moves(whole(2), model, before, work, stop)
    elif states == 3:
        failure = _best_moves(whole(3), model, before, work, stop)
    elif states == 4:
        failure = _best_moves(whole(4), model, before, work, stop)
    else:
        failure = _best_moves(states, model, before, work, stop)
    if failure >= 0:
        return -np.inf, failure
    state = 0
    for i in range(states):
        state = i if work[0, i] > work[0, state] else state
    best = work[0, state]
    for step in range(len(path) - 1, -1, -1):
        path[u(step)] = state
        state = before[u(max(step - 1, 0)), u(state)]
    return best, 0


@kernel
def viterbi(model: Trellis, before: Any, path: Any, stop: Flags) -> tuple[float, int]:
    """All in logs. Returns the path's, or minus infinity and the step at which it became so."""
    return _viterbi(model, before, path, np.empty((3, len(model.first) + 8), np.float64), stop)
