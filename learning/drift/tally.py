"""Counts of new rows against a profile. They add up, so a file may come in any blocks."""

from typing import NamedTuple, Self

import numpy as np

from ...datasets._base.errors import UnseenCategory
from ...datasets.encoded import Encoded
from ...datasets.labels import BLANK
from ...reasoning._jit.compiler import Floats, Ints
from .profile import Profile, blocks, count_flags, extremes


class Tally(NamedTuple):
    """The first axis of `ends`, `outside` and `far` is the side: low, and then high."""

    rows: int
    unseen: UnseenCategory | None
    ends: Floats  # by numeric column: the furthest value
    known: Ints  # by column: the cells that are neither blank nor unseen
    outside: Ints  # by numeric column: the cells beyond the range of training
    far: Ints  # and beyond its fences
    below: Ints  # by numeric column and compared level: the cells below its quantile
    label_counts: Ints

    @classmethod
    def of(cls, profile: Profile, table: Encoded) -> Self:
        numeric, marks = profile.schema.numeric, profile.marks
        counts = np.zeros(marks.shape, np.int64)
        for slots, block in blocks(table.numbers):
            counts[slots] += count_flags(
                np.ascontiguousarray(block)[:, None] <= marks[slots, :, None]
            )
        beyond, numbers_known = counts[:, :4].T, counts[:, 4]
        beyond[1::2] = numbers_known - beyond[1::2]
        starts = profile.label_starts[:-1][~numeric]
        blank_places = starts + np.arange(len(starts))  # each before its column's labels
        places = table.codes + (blank_places - BLANK)[:, None]
        cells = np.bincount(places.ravel(), minlength=len(profile.label_counts) + len(starts))
        known = np.empty(len(numeric), np.int64)
        known[numeric], known[~numeric] = numbers_known, len(table) - cells[blank_places]
        return cls(
            len(table),
            table.unseen,
            extremes(table.numbers)[0],
            known,
            beyond[:2],
            beyond[2:],
            counts[:, 5:],
            np.delete(cells, blank_places),
        )

    def plus(self, later: Self) -> Self:
        return type(self)(
            self.rows + later.rows,
            later.unseen.joined(self.unseen) if later.unseen else self.unseen,
            np.array([np.fmin(self.ends[0], later.ends[0]), np.fmax(self.ends[1], later.ends[1])]),
            *map(np.add, self[3:], later[3:]),
        )

    def blanks(self, profile: Profile) -> Ints:
        """By column."""
        blanks = self.rows - self.known
        for name, cells in self.unseen.cells.items() if self.unseen else ():
            blanks[profile.schema.names.code(name)] -= cells
        return blanks
