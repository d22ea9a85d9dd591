"""Counts of new rows against a profile. They add up, so a file may come in any blocks."""

from typing import NamedTuple, Self

import numpy as np

from ...datasets._base.errors import UnseenCategory
from ...datasets.encoded import Encoded
from ...datasets.labels import BLANK
from ...reasoning._jit.compiler import Floats, Ints
from .profile import Profile, extremes, spread_rows

COMPARED = slice(0, -1, 2)  # the quantiles at which two distributions are compared
_BLOCK_CELLS = 1 << 16


class Tally(NamedTuple):
    rows: int
    blanks: Ints  # by column; unseen labels are not among them
    unseen: UnseenCategory | None
    # By side (low, high) and numeric column:
    ends: Floats  # the furthest value
    outside: Ints  # the cells beyond the range of training
    far: Ints  # and beyond its fences
    # Of all the rows, or of a sample:
    sampled: Ints  # by column: the known cells
    up_to: Ints  # by numeric column and compared quantile: the cells that are no more than it
    label_counts: Ints

    @classmethod
    def of(cls, profile: Profile, table: Encoded, most_sampled: int | None = None) -> Self:
        schema, numbers, rows = profile.schema, table.numbers, len(table)
        ends = extremes(numbers) if rows else np.full((2, len(numbers)), np.nan)
        (least, greatest), (lowest, highest) = profile.range, profile.fences
        blanks = np.zeros(len(schema.names), np.int64)
        outside, far = np.zeros((2, 2, len(numbers)), np.int64)
        odd = np.flatnonzero(~((ends[0] >= least) & (ends[1] <= greatest)))
        if len(odd) and rows:
            counts = _count_odd(numbers, odd, np.array([least, greatest, lowest, highest]), ends)
            blanks[np.flatnonzero(schema.numeric)[odd]] = counts[0]
            outside[:, odd], far[:, odd] = counts[1:3], counts[3:]
        categorical = np.flatnonzero(~schema.numeric)
        for slot in np.flatnonzero(table.codes.min(axis=1, initial=0) == BLANK):
            blanks[categorical[slot]] = np.count_nonzero(table.codes[slot] == BLANK)
        for name, cells in table.unseen.cells.items() if table.unseen else ():
            blanks[schema.names.code(name)] -= cells
        if most_sampled and rows > most_sampled:
            chosen = spread_rows(rows, most_sampled)
            table = Encoded(schema, numbers[:, chosen], table.codes[:, chosen])
        return cls(rows, blanks, table.unseen, ends, outside, far, *_distribution(profile, table))

    def plus(self, later: Self) -> Self:
        return type(self)(
            self.rows + later.rows,
            self.blanks + later.blanks,
            later.unseen.joined(self.unseen) if later.unseen else self.unseen,
            np.array([np.fmin(self.ends[0], later.ends[0]), np.fmax(self.ends[1], later.ends[1])]),
            *map(np.add, self[4:], later[4:]),
        )


def _count_odd(numbers: Floats, slots: Ints, limits: Floats, ends: Floats) -> Ints:
    """For those columns: the blanks, then the cells beyond each limit. It mends NaN in `ends`."""
    counts, size = np.zeros((5, len(slots)), np.int64), 1 + _BLOCK_CELLS // len(slots)
    least, greatest, lowest, highest = limits[:, slots, None]
    has_blanks = np.isnan(ends[0, slots]).any()
    for first in range(0, numbers.shape[1], size):
        block = np.ascontiguousarray(numbers[slots, first : first + size])
        if has_blanks:
            counts[0] += _row_sums(block != block)
            ends[0, slots] = np.fmin(ends[0, slots], np.fmin.reduce(block, axis=1))
            ends[1, slots] = np.fmax(ends[1, slots], np.fmax.reduce(block, axis=1))
        column, row = np.divmod(
            np.flatnonzero((block < least) | (block > greatest)), block.shape[1]
        )
        cells = block[column, row]
        for kind, limit in enumerate((least, greatest, lowest, highest), 1):
            is_beyond = cells < limit[column, 0] if kind % 2 else cells > limit[column, 0]
            counts[kind] += np.bincount(column[is_beyond], minlength=len(slots))
    return counts


def _distribution(profile: Profile, table: Encoded) -> tuple[Ints, Ints, Ints]:
    schema, edges = profile.schema, profile.quantiles.values[:, COMPARED, None]
    known, up_to = np.zeros(len(schema.names), np.int64), np.zeros(edges.shape[:2], np.int64)
    size = 1 + _BLOCK_CELLS // max(len(edges), 1)
    for first in range(0, len(table) if len(edges) else 0, size):
        block = np.ascontiguousarray(table.numbers[:, first : first + size])
        up_to += _row_sums(block[:, None] <= edges)
        known[schema.numeric] += _row_sums(block == block)
    is_known = table.codes != BLANK
    known[~schema.numeric] = _row_sums(is_known)
    labels = table.codes + profile.label_starts[:-1][~schema.numeric, None]
    return known, up_to, np.bincount(labels[is_known], minlength=len(profile.label_counts))


def _row_sums(flags: np.ndarray) -> Ints:
    """Several times as quick as `sum`, which widens every flag."""
    sums: Ints = np.bitwise_count(np.packbits(flags, axis=-1)).sum(axis=-1, dtype=np.int64)
    return sums
