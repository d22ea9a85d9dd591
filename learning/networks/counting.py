"""Counting the settings of a few variables.

A variable with blanks has one more level, its last. Small tables are counted from a bit for each
row and level, 64 rows at a time; large ones row by row.
"""

from typing import Any, NamedTuple

import numpy as np

from ...reasoning.compute.arithmetic import bit_count
from ...reasoning.compute.compiling import Floats, Ints, kernel, kernel_part, read_only, u
from .discrete import Discrete

_MOST_LEVELS_IN_BITS = 16
_MOST_CELLS_IN_BITS = 400
_WORDS_AT_ONCE = 256
_ROWS_AT_ONCE = 4096


class Columns(NamedTuple):
    codes: Any  # int16, with BLANK
    cards: Ints
    levels: Ints
    bits: Any  # uint64, a row for each level of each variable that has few
    first_bits: Ints  # by variable, or -1


def columns_of(table: Discrete) -> Columns:
    levels = table.cards + (table.codes.min(axis=1) < 0)
    in_bits = np.where(levels <= _MOST_LEVELS_IN_BITS, levels, 0)
    bits = np.zeros((in_bits.sum(), -(-table.rows // 64)), np.uint64)
    columns = Columns(
        read_only(table.codes),
        table.cards,
        levels,
        bits,
        np.where(in_bits, in_bits.cumsum() - in_bits, -1),
    )
    _set_bits(columns)
    return columns


@kernel
def _set_bits(columns: Columns) -> None:
    for v in range(len(columns.cards)):
        for row in range(columns.codes.shape[1] if columns.first_bits[v] >= 0 else 0):
            level = _level(columns.codes[v, row], columns.cards[v])
            columns.bits[u(columns.first_bits[v] + level), u(row >> 6)] |= u(1) << u(row & 63)


@kernel_part
def _level(code: int, card: int) -> int:
    return card if code < 0 else code


@kernel_part
def cell_count(levels: Ints, family: Ints) -> float:
    cells = 1.0
    for v in family:
        cells *= levels[v]
    return cells


@kernel_part
def _suits_bits(columns: Columns, family: Ints, extra: int) -> Any:
    suits = cell_count(columns.levels, family) * columns.levels[extra] <= _MOST_CELLS_IN_BITS
    for v in family:
        suits &= columns.first_bits[v] >= 0
    return suits and columns.first_bits[extra] >= 0


@kernel_part
def _common_bits(left: Any, right: Any) -> int:
    total = 0
    for i in range(len(left)):
        total += bit_count(left[i] & right[i])
    return total


@kernel_part
def _intersect(out: Any, left: Any, right: Any) -> None:
    for i in range(len(out)):
        out[i] = left[i] & right[i]


@kernel_part
def _count_bits(
    columns: Columns, family: Ints, extras: Ints, starts: Ints, masks: Any, counts: Floats
) -> None:
    bits = columns.bits
    for first in range(0, bits.shape[1], _WORDS_AT_ONCE):
        words, cells = min(_WORDS_AT_ONCE, bits.shape[1] - first), 1
        for i in range(words):
            masks[0, i] = ~u(0)
        for v in family[::-1]:  # Each variable in turn becomes the slowest axis.
            for level in range(columns.levels[v] - 1, -1, -1):
                for cell in range(cells):
                    _intersect(
                        masks[level * cells + cell][:words],
                        masks[cell],
                        bits[columns.first_bits[v] + level][first:],
                    )
            cells *= columns.levels[v]
        for e in range(len(extras)):
            for level in range(
                columns.levels[extras[e]] if _suits_bits(columns, family, extras[e]) else 0
            ):
                own, start = (
                    bits[columns.first_bits[extras[e]] + level][first:],
                    starts[e] + level * cells,
                )
                for cell in range(cells):
                    counts[start + cell] += _common_bits(masks[cell][:words], own)


@kernel_part
def _count_rows(
    columns: Columns, family: Ints, extras: Ints, starts: Ints, places: Any, counts: Floats
) -> None:
    cells = np.int64(cell_count(columns.levels, family))
    for first in range(0, columns.codes.shape[1], _ROWS_AT_ONCE):
        own = places[: min(_ROWS_AT_ONCE, columns.codes.shape[1] - first)]
        for i in range(len(own)):
            own[i] = 0
        for v in family:
            codes, card, levels = columns.codes[v][first:], columns.cards[v], columns.levels[v]
            for i in range(len(own)):
                own[i] = own[i] * levels + _level(codes[i], card)
        for e in range(len(extras)):
            if not _suits_bits(columns, family, extras[e]):
                codes, card, start = (
                    columns.codes[extras[e]][first:],
                    columns.cards[extras[e]],
                    starts[e],
                )
                for i in range(len(own)):
                    counts[u(start + _level(codes[i], card) * cells + own[i])] += 1


@kernel
def count_with_each(
    columns: Columns, family: Ints, extras: Ints, starts: Ints, counts: Floats
) -> None:
    """Adds to `counts`, from each of `starts`, the table of (that extra, *family), last fastest."""
    by_bits = 0
    for extra in extras:
        by_bits += _suits_bits(columns, family, extra)
    if by_bits:
        masks = np.empty((np.int64(cell_count(columns.levels, family)), _WORDS_AT_ONCE), np.uint64)
        _count_bits(columns, family, extras, starts, masks, counts)
    if by_bits < len(extras):
        _count_rows(columns, family, extras, starts, np.empty(_ROWS_AT_ONCE, np.int32), counts)


@kernel
def count_known(
    codes: Any,
    cards: Ints,
    family_start: Ints,
    family: Ints,
    value_start: Ints,
    weights: Floats,
    counts: Floats,
) -> None:
    """Adds each row's weight to the table of every family that it has in full."""
    places = np.empty(_ROWS_AT_ONCE, np.int64)
    for first in range(0, len(weights), _ROWS_AT_ONCE):
        own, shares = places[: min(_ROWS_AT_ONCE, len(weights) - first)], weights[first:]
        for table in range(len(cards)):
            for i in range(len(own)):
                own[i] = 0
            for v in family[family_start[table] : family_start[table + 1]]:
                cells, card = codes[v][first:], cards[v]
                for i in range(len(own)):
                    own[i] = -1 if (own[i] < 0) | (cells[i] < 0) else own[i] * card + cells[i]
            for i in range(len(own)):
                if own[i] >= 0:
                    counts[u(value_start[table] + own[i])] += shares[i]
