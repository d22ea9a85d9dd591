"""Runs a plan over blocks of rows, with the row as the innermost axis of every varying factor.

Nothing underflows. Each factor carries a bound on how many powers of two its positive entries
lie from 1. Past `_MOST_REACH` it is rescaled, row by row, so the product of two factors is
always a normal float and a zero is a true zero. A row whose entries lie too far apart for any
scale is marked with NaN, for the caller to run again in logarithms.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...compute.compiling import Flags, Floats, Ints, kernel, kernel_part, u, whole
from .layout import ANSWER, FINDING, OBSERVED, ONE, PRODUCT, TABLE, Steps, Tables

_MOST_REACH = 480.0
_TILE = 256  # a step's fastest axes are unrolled into lists of about this many offsets
_LOG_2 = math.log(2.0)


class _Scratch(NamedTuple):
    strides: Ints  # by variable, in the output and the two inputs
    loops: Ints  # a step's variables, fastest first, and their counters
    tile: Ints  # offsets into the output and the two inputs
    base: Ints  # by lane: where its slice of a table begins
    extremes: Floats  # by lane: a factor's largest and smallest positive entries


@kernel_part
def _scalar_tile(work: Floats, tile: Ints, size: int, out: int, a: int, b: int) -> None:
    for j in range(size):
        work[u(out + tile[0, j])] += work[u(a + tile[1, j])] * work[u(b + tile[2, j])]


@kernel_part
def _log_tile(work: Floats, tile: Ints, size: int, out: int, a: int, b: int) -> None:
    for j in range(size):
        term, total = work[u(a + tile[1, j])] + work[u(b + tile[2, j])], work[u(out + tile[0, j])]
        if total > -np.inf:
            term = max(term, total) + math.log1p(math.exp(-abs(term - total)))
        work[u(out + tile[0, j])] = term


@kernel_part
def _lanes_tile(
    work: Floats, tile: Ints, size: int, out: int, a: int, b: int, lanes: int, b_varies: bool
) -> None:
    for j in range(size):
        at_out, at_a, at_b = u(out + tile[0, j]), u(a + tile[1, j]), u(b + tile[2, j])
        if b_varies:
            for lane in range(u(lanes)):
                work[at_out + lane] += work[at_a + lane] * work[at_b + lane]
        elif work[at_b] != 0:
            factor = work[at_b]
            for lane in range(u(lanes)):
                work[at_out + lane] += work[at_a + lane] * factor


@kernel_part
def _gather_tile(
    work: Floats, tile: Ints, size: int, out: int, values: Floats, a: int, base: Ints, lanes: int
) -> None:
    for j in range(size):
        at_out, at_a = u(out + tile[0, j]), a + tile[1, j]
        for lane in range(u(lanes)):
            work[at_out + lane] = values[u(at_a + base[lane])]


@kernel_part
def _set_strides(steps: Steps, step: int, cards: Ints, lanes: int, strides: Ints, row: int) -> None:
    stride = lanes if steps.varies[step] else 1
    for axis in range(steps.kept[step] - 1, -1, -1):
        strides[row, steps.axes[step, axis]] = stride
        stride *= cards[steps.axes[step, axis]]


@kernel_part
def _arrange_loops(steps: Steps, step: int, cards: Ints, lanes: int, scratch: _Scratch) -> Any:
    """Orders the loops and unrolls the fastest. Returns their number and the tile's size.

    Summed axes come early, so that an output is finished while it is in the cache, but after a
    short run of outputs, so that each addition need not wait for the one before.
    """
    loops, tile, strides = scratch.loops, scratch.tile, scratch.strides
    kept, spanned = steps.kept[step], steps.spanned[step]
    early, run = 0, lanes
    while early < kept and run < 8:
        early += 1
        run *= cards[steps.axes[step, kept - early]]
    for i in range(spanned):
        if i < early:
            axis = kept - 1 - i
        elif i < early + spanned - kept:
            axis = spanned - 1 - (i - early)
        else:
            axis = spanned - 1 - i
        loops[0, i], loops[1, i] = steps.axes[step, axis], 0
    unrolled, size = 0, 1
    tile[0, 0] = tile[1, 0] = tile[2, 0] = 0
    while unrolled < spanned and (size == 1 or size * cards[loops[0, unrolled]] <= _TILE):
        v = loops[0, unrolled]
        for row in range(3):
            for j in range(size, size * cards[v]):
                tile[row, j] = tile[row, u(j - size)] + strides[row, v]
        size *= cards[v]
        unrolled += 1
    return unrolled, size


@kernel_part
def _sweep(
    net: Tables,
    steps: Steps,
    step: int,
    work: Floats,
    starts: tuple[int, int, int],
    lanes: int,
    b_varies: bool,
    logs: bool,
    scratch: _Scratch,
    stop: Flags,
) -> None:
    """Visits every setting of a step's axes, with the strides already set."""
    loops, tile, strides = scratch.loops, scratch.tile, scratch.strides
    unrolled, size = _arrange_loops(steps, step, net.cards, lanes, scratch)
    out, a, b = starts
    while not stop[0]:
        if steps.kind[step] == TABLE:
            _gather_tile(work, tile, size, out, net.values, a, scratch.base, lanes)
        elif logs:
            _log_tile(work, tile, size, out, a, b)
        elif lanes == 1:
            _scalar_tile(work, tile, size, out, a, b)
        else:
            _lanes_tile(work, tile, size, out, a, b, lanes, b_varies)
        for i in range(unrolled, steps.spanned[step]):
            v = loops[0, i]
            move = 1 if loops[1, i] + 1 < net.cards[v] else -loops[1, i]
            loops[1, i] += move
            out, a, b = (
                out + move * strides[0, v],
                a + move * strides[1, v],
                b + move * strides[2, v],
            )
            if move == 1:
                break
        else:
            return


@kernel_part
def _slice_table(
    net: Tables, v: int, roles: Ints, columns: Ints, block: Any, lanes: int, scratch: _Scratch
) -> None:
    """Sets the strides of table v's free axes, and each lane's offset along the observed ones."""
    base = scratch.base
    for lane in range(lanes):
        base[lane] = 0
    stride = 1
    for position in range(net.family_start[v + 1] - 1, net.family_start[v] - 1, -1):
        member = net.family[position]
        scratch.strides[1, member] = stride
        if roles[member] == OBSERVED:
            column = u(columns[member])
            for lane in range(lanes):
                base[lane] += stride * block[column, lane]
        stride *= net.cards[member]


@kernel_part
def _rescale(factor: Floats, lanes: int, extremes: Floats, log_scales: Floats) -> float:
    """Brings each lane's largest entry near 1 by a power of two, and returns the new reach."""
    for lane in range(lanes):
        extremes[0, lane], extremes[1, lane] = 0.0, np.inf
    for start in range(0, len(factor), lanes):
        for lane in range(lanes):
            entry = factor[u(start + lane)]
            extremes[0, lane] = max(extremes[0, lane], entry)
            extremes[1, lane] = min(extremes[1, lane], entry if entry > 0 else np.inf)
    lowest = 0.5
    for lane in range(lanes):
        exponent = math.frexp(extremes[0, lane])[1]
        scale = math.ldexp(1.0, -max(exponent, -1000))
        log_scales[lane] += max(exponent, -1000) * _LOG_2
        if extremes[1, lane] * scale < 2.0**-_MOST_REACH:
            scale, log_scales[lane] = 0.0, np.nan
        else:
            lowest = min(lowest, extremes[1, lane] * scale)
        extremes[0, lane] = scale
    for start in range(0, len(factor), lanes):
        for lane in range(lanes):
            factor[u(start + lane)] *= extremes[0, lane]
    return -math.log2(lowest)


@kernel_part
def _normalise(work: Floats, start: int, stride: int, logs: bool, answer: Floats) -> float:
    """Writes one row's factor as a distribution, and returns the log of its total."""
    shift, total = 0.0, 0.0
    if logs:
        shift = -np.inf
        for i in range(len(answer)):
            shift = max(shift, work[u(start + i * stride)])
        if shift == -np.inf:
            shift = 0.0
    for i in range(len(answer)):
        entry = work[u(start + i * stride)]
        answer[i] = math.exp(entry - shift) if logs else entry
        total += answer[i]
    for i in range(len(answer)):
        answer[i] /= total
    return shift + math.log(total)


@kernel
def execute(
    net: Tables,
    steps: Steps,
    sequence: Ints,
    offsets: Floats,
    fixed_entries: int,
    roles: Ints,
    columns: Ints,
    codes: Any,
    rows: Ints,
    lanes: int,
    logs: bool,
    work: Floats,
    stop: Flags,
    answers: Floats,
    log_totals: Floats,
) -> None:
    """Fills in `answers` at `rows`, and a log total for each of `rows`.

    Variable v's codes are `codes[columns[v]]`. `work` holds both stores and 16 entries more.
    `logs` needs a single lane.
    """
    most_states = _TILE
    for card in net.cards:
        most_states = max(most_states, card)
    scratch = _Scratch(
        np.empty((3, len(roles)), np.int64),
        np.empty((2, steps.axes.shape[1]), np.int64),
        np.empty((3, most_states), np.int64),
        np.empty(lanes, np.int64),
        np.empty((2, lanes)),
    )
    block = np.empty((len(codes), lanes), np.int64)
    log_scales = np.zeros((2, lanes))  # of the fixed factors, and of each lane
    reach = np.empty(len(offsets))
    where = np.empty(len(offsets), np.int64)
    # Lanes start on a cache line.
    varying_start = fixed_entries + (-(whole(work.ctypes.data >> 3) + fixed_entries) & 7)
    for step in sequence:
        offset = int(offsets[step])
        where[step] = varying_start + offset * lanes if steps.varies[step] else offset
    zero, unit = (-np.inf, 0.0) if logs else (0.0, 1.0)

    for first in range(0, len(rows), lanes):
        filled = min(lanes, len(rows) - first)
        for column in range(len(codes)):
            for lane in range(lanes):
                block[column, lane] = codes[column, u(rows[u(first + min(lane, filled - 1))])]
        for lane in range(lanes):
            log_scales[1, lane] = 0.0
        for step in sequence:
            kind, a, b, varies = (
                steps.kind[step],
                steps.left[step],
                steps.right[step],
                steps.varies[step],
            )
            if stop[0] or (first and not varies):
                continue
            width = lanes if varies else 1
            factor = work[where[step] : where[step] + int(steps.size[step]) * width]
            reach[step] = 0.0
            if kind == ONE:
                factor[0] = unit
            elif kind == FINDING:
                for state in range(net.cards[a]):
                    for lane in range(lanes):
                        code = block[u(columns[a]), lane]
                        factor[u(state * lanes + lane)] = (
                            unit if (code < 0) | (code == state) else zero
                        )
            elif kind == ANSWER:
                stride = lanes if steps.varies[a] else 1
                for lane in range(filled):
                    row = rows[first + lane]
                    start = where[a] + lane * steps.varies[a]
                    log_total = _normalise(work, start, stride, logs, answers[row])
                    log_totals[first + lane] = log_total + log_scales[0, 0] + log_scales[1, lane]
            else:
                for axis in range(steps.spanned[step]):
                    for row in range(3):
                        scratch.strides[row, steps.axes[step, axis]] = 0
                _set_strides(steps, step, net.cards, lanes, scratch.strides, whole(0))
                if kind == PRODUCT:
                    if steps.varies[b] > steps.varies[a]:
                        a, b = b, a
                    _set_strides(steps, a, net.cards, lanes, scratch.strides, whole(1))
                    _set_strides(steps, b, net.cards, lanes, scratch.strides, whole(2))
                    for i in range(len(factor)):
                        factor[i] = zero
                    terms = 1.0
                    for axis in range(steps.kept[step], steps.spanned[step]):
                        terms *= net.cards[steps.axes[step, axis]]
                    # Sums can pass 1, but by no more than the number of their terms.
                    reach[step] = reach[a] + reach[b] + math.log2(terms)
                    starts = (where[step], where[a], where[b])
                else:
                    _slice_table(net, a, roles, columns, block, width, scratch)
                    reach[step] = net.reach[a]
                    starts = (where[step], net.value_start[a], where[step])
                _sweep(
                    net, steps, step, work, starts, width, steps.varies[b] == 1, logs, scratch, stop
                )
                if logs and kind == TABLE:
                    for i in range(len(factor)):
                        factor[i] = math.log(factor[i])
                elif not logs and reach[step] > _MOST_REACH:
                    reach[step] = _rescale(factor, width, scratch.extremes, log_scales[varies])
