"""Contingency tables of a few variables, alone and with each of many others.

A variable's levels are its states and, if it has blanks, one more for them. Small tables are
counted in a bitmap index, which has a bit for each row and level: a cell's count is the number of
bits that its levels share, at a cost of cells * rows / 64. Large tables are counted row by row.

Equal rows are merged first, and their weights added. A whole weight is a sum of powers of two, so
the row gets a bit for each, in a word whose bits all count as that power. Rows with other weights
have no bitmaps.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...reasoning._jit.arithmetic import axpy, sum_of
from ...reasoning._jit.bits import bit_count
from ...reasoning._jit.compiler import (
    Flags,
    Floats,
    Ints,
    inlined_part,
    int64,
    kernel,
    kernel_part,
    uint64,
)
from .discrete_table import DiscreteTable

Bitmaps: TypeAlias = NDArray[np.uint64]

MOST_CELLS = 1 << 20  # in a family's table
MOST_CELLS_BY_BITMAP = 600  # that need counting. More cost as much as a pass over the rows.
_MOST_LEVELS_BY_BITMAP = 32
_MOST_BITS_PER_ROW = 6
_NO_LEVEL = -2
_WORDS_AT_ONCE = 160
_ROWS_AT_ONCE = 4096


class BitmapIndex(NamedTuple):
    """A table of codes, with a bitmap of rows for each level of each variable that has few."""

    codes: NDArray[np.int16]  # by variable and row, with BLANK
    weights: Floats  # by row
    total_weight: float
    cards: Ints  # the number of states of each variable
    levels: Ints
    bitmaps: Bitmaps  # by level and word
    powers: Bitmaps  # by word: each of its bits counts as two to this power
    first_bitmap: Ints  # by variable, or -1
    totals: Ints  # by level: its rows


def bitmap_index(table: DiscreteTable) -> BitmapIndex:
    levels = table.cards + (table.codes.min(axis=1) < 0)
    codes, weights = _merged_rows(table, levels)
    rows, powers = _rows_by_bit(weights)
    indexed = np.where((levels <= _MOST_LEVELS_BY_BITMAP) & (len(rows) > 0), levels, 0)
    first, is_padding = np.where(indexed, indexed.cumsum() - indexed, -1), np.flatnonzero(rows < 0)
    bitmaps = np.empty((indexed.sum(), len(powers)), np.uint64)
    for v in np.flatnonzero(indexed).tolist():
        wanted, cells = np.arange(levels[v], dtype=np.int16), codes[v].take(rows)
        wanted[table.cards[v] :], cells[is_padding] = -1, _NO_LEVEL
        packed = np.packbits(cells == wanted[:, None], axis=1)
        bitmaps[first[v] : first[v] + levels[v]] = packed.view(np.uint64)
    return BitmapIndex(
        codes=codes,
        weights=weights,
        total_weight=table.total_weight,
        cards=table.cards,
        levels=levels,
        bitmaps=bitmaps,
        powers=powers,
        first_bitmap=first,
        totals=(np.bitwise_count(bitmaps) << powers).sum(axis=1, dtype=np.int64),
    )


def _merged_rows(table: DiscreteTable, levels: Ints) -> tuple[NDArray[np.int16], Floats]:
    """Sorted by the variables that fit in one key, which also puts a cell's rows in fewer words."""
    keys = np.zeros(table.rows, np.int64)
    for v in np.flatnonzero(np.log2(levels).cumsum() < 62).tolist():
        keys *= levels[v]
        keys += table.codes[v]
    order = np.argsort(keys)
    codes = table.codes.take(order, 1)
    is_first = np.append(True, (codes[:, 1:] != codes[:, :-1]).any(axis=0))
    weights = np.ones(table.rows) if table.weights is None else table.weights[order]
    merged = np.add.reduceat(weights, np.flatnonzero(is_first))
    return codes if is_first.all() else codes.compress(is_first, 1), merged


def _rows_by_bit(weights: Floats) -> tuple[Ints, Bitmaps]:
    """The row of each bit of a bitmap, or -1, and each word's power. They may have no words."""
    whole = weights.clip(max=2**40).astype(np.int64)
    if (whole != weights).any() or np.bitwise_count(whole).mean() > _MOST_BITS_PER_ROW:
        return np.empty(0, np.int64), np.empty(0, np.uint64)
    rows = [np.flatnonzero(whole >> power & 1) for power in range(int(whole.max()).bit_length())]
    rows = [np.append(x, np.full(-len(x) % 64, -1)) for x in rows]
    powers = np.arange(len(rows), dtype=np.uint64).repeat([len(x) // 64 for x in rows])
    return np.concatenate(rows), powers


def complete_case_counts(index: BitmapIndex, family: Ints) -> Floats | None:
    """The table of the rows that have every member, or None if it would be too large."""
    shape = index.levels[family].tolist()
    if math.prod(shape) > MOST_CELLS:
        return None
    counts = count_tables(index, family, 0, np.array([math.prod(shape)])).reshape(shape)
    return counts[tuple(map(slice, index.cards[family]))]


@kernel_part
def cell_count(levels: Ints, family: Ints) -> float:
    cells = 1.0
    for v in family:
        cells *= levels[v]
    return cells


@kernel
def count_tables(index: BitmapIndex, family: Ints, first: int, starts: Ints) -> Floats:
    """The family's table, last axis fastest, and then those of (extra, *family), all flat.

    The family's ends at `starts[0]`. That of the extra variable `first + e` lies from `starts[e]`
    to `starts[e + 1]`, and is skipped if those are equal.
    """
    cells, counts = starts[0], np.zeros(starts[-1])
    by_bitmap = cells <= MOST_CELLS_BY_BITMAP
    for v in family:
        by_bitmap &= index.first_bitmap[v] >= 0
    # By bitmap, each level of an extra but its first is counted.
    levels, places = np.empty((2, _MOST_LEVELS_BY_BITMAP * len(starts)), np.int64)
    by_rows, size, needs_rows = np.zeros(len(starts) - 1, np.bool_), int64(0), not by_bitmap
    for e in range(len(by_rows)):
        bitmap, width = index.first_bitmap[first + e], starts[e + 1] - starts[e]
        if width and (not by_bitmap or bitmap < 0 or width - cells > MOST_CELLS_BY_BITMAP):
            by_rows[e] = needs_rows = True
        elif width:
            for level in range(1, index.levels[first + e]):
                levels[size], places[size] = bitmap + level, starts[e] + level * cells
                size += 1
    if by_bitmap:
        masks = np.empty((cells + 2, _WORDS_AT_ONCE), np.uint64)
        _count_by_bitmap(index, family, levels[:size], places, masks[1:], masks[0], counts)
        for e in range(len(by_rows)):
            if starts[e] < starts[e + 1] and not by_rows[e]:
                _fill_first_level(counts[starts[e] : starts[e + 1]], counts[:cells])
    if needs_rows:
        work = np.empty((2, _ROWS_AT_ONCE), np.uint32)
        _count_by_rows(index, family, first, starts, by_bitmap, by_rows, work, counts)
    return counts


@kernel_part
def _count_by_bitmap(
    index: BitmapIndex,
    family: Ints,
    levels: Ints,
    places: Ints,
    masks: Bitmaps,
    words: Bitmaps,
    counts: Floats,
) -> None:
    """Counts each cell, and from each of the `places` each cell with that one of the `levels`."""
    cells, commonest = len(masks) - 1, int64(0)
    for start in range(0, index.bitmaps.shape[1], _WORDS_AT_ONCE):
        width = min(_WORDS_AT_ONCE, index.bitmaps.shape[1] - start)
        powers = index.powers[start:]
        _cell_masks(index, family, start, width, masks)
        for cell in range(cells):
            mask, total = masks[cell], int64(0)
            for word in range(width):
                total += _weight(mask[uint64(word)], powers[uint64(word)])
            counts[cell] += total
            if start == 0 and counts[cell] > counts[commonest]:
                commonest = cell
        for cell in range(cells if len(levels) else 0):
            if cell != commonest and counts[cell]:
                mask, sums = masks[cell][:width], counts[cell:]
                _add_shared_bits(index.bitmaps, powers, levels, start, mask, words, places, sums)
    for i in range(len(levels)):  # The commonest cell has the rows that the others leave.
        table = counts[places[i] : places[i] + cells]
        table[commonest] = index.totals[levels[i]] - sum_of(table)


@kernel_part
def _add_shared_bits(
    bitmaps: Bitmaps,
    powers: Bitmaps,
    levels: Ints,
    start: int,
    mask: Bitmaps,
    words: Bitmaps,
    places: Ints,
    sums: Floats,
) -> None:
    """The hot loop of structure learning. A rare cell skips the words that it is not in."""
    used = int64(0)
    for word in range(len(mask)):
        words[uint64(used)] = word
        used += mask[word] != 0
    for i in range(len(levels)):
        bitmap, shared = bitmaps[uint64(levels[i])][uint64(start) :], int64(0)
        if 2 * used > len(mask):
            for word in range(len(mask)):
                shared += _weight(bitmap[word] & mask[word], powers[word])
        else:
            for j in range(used):
                shared += _weight(bitmap[words[j]] & mask[words[j]], powers[words[j]])
        sums[uint64(places[i])] += shared


@inlined_part
def _weight(word: int, power: int) -> int:
    """Of the rows in a word. The mask tells the compiler that one instruction will shift it."""
    return bit_count(word) << (int64(power) & 63)  # type: ignore[no-any-return]


@kernel_part
def _cell_masks(index: BitmapIndex, family: Ints, start: int, width: int, masks: Bitmaps) -> None:
    """For some words, each cell's rows: the intersection of its levels' bitmaps."""
    every_row, cells = masks[-1], int64(1)
    for word in range(width):
        every_row[word] = ~uint64(0)
    for v in family[::-1]:  # Each in turn becomes the slowest axis.
        for level in range(index.levels[v] - 1, -1, -1):  # The first level overwrites its source.
            bitmap = index.bitmaps[index.first_bitmap[v] + level][start:]
            for cell in range(cells):
                source = every_row if v == family[-1] else masks[cell]
                target = masks[level * cells + cell]
                for word in range(width):
                    target[uint64(word)] = source[uint64(word)] & bitmap[uint64(word)]
        cells *= index.levels[v]


@kernel_part
def _fill_first_level(table: Floats, cells: Floats) -> None:
    """In an extra variable's table, it has the rows that the other levels leave."""
    for cell in range(len(cells)):
        table[cell] = cells[cell]
    for start in range(len(cells), len(table), len(cells)):
        axpy(-1.0, table[start : start + len(cells)], table)


@kernel_part
def _level(code: int, card: int) -> int:
    return card if code < 0 else code


@kernel_part
def _count_by_rows(
    index: BitmapIndex,
    family: Ints,
    first: int,
    starts: Ints,
    after_bitmaps: bool,
    by_rows: Flags,
    work: NDArray[np.uint32],
    counts: Floats,
) -> None:
    """The tables of the extras marked `by_rows`, and the family's unless the bitmaps gave it."""
    cell_of, places = work[0], work[1]
    for start in range(0, index.codes.shape[1], _ROWS_AT_ONCE):
        rows, weights = min(_ROWS_AT_ONCE, index.codes.shape[1] - start), index.weights[start:]
        for i in range(rows):
            cell_of[uint64(i)] = 0
        for v in family:
            codes, card, levels = index.codes[v][start:], index.cards[v], index.levels[v]
            for i in range(rows):
                cell_of[uint64(i)] = cell_of[uint64(i)] * levels + _level(codes[uint64(i)], card)
        for i in range(0 if after_bitmaps else rows):
            counts[uint64(cell_of[uint64(i)])] += weights[uint64(i)]
        for e in range(len(starts) - 1):
            table, cells = counts[starts[e] : starts[e + 1]], starts[0]
            if by_rows[e]:
                codes, card = index.codes[first + e][start:], index.cards[first + e]
                for i in range(rows):  # Apart from the next loop, this one vectorises.
                    places[uint64(i)] = _level(codes[uint64(i)], card) * cells + cell_of[uint64(i)]
                for i in range(rows):
                    table[places[uint64(i)]] += weights[uint64(i)]
