"""A row of totals at the foot of a table, and any notes below it."""

import re

import numpy as np
import pandas as pd

from ..errors import warn
from .cells import Cells
from .numerals import Numerals
from .strings import blanked
from .words import BLANK_AMONG_NUMBERS, BLANK_TOKENS

MOST_FOOTER_ROWS = 10

_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def without_totals(rows: Cells, is_whole: bool) -> Cells:
    """A row that is called a total goes if some column bears that out. It may be a firm's name."""
    for row in range(len(rows) - 1, max(1, len(rows) - 1 - MOST_FOOTER_ROWS), -1):
        texts = zip(rows.names, rows.row(row), strict=True)
        filled = [(name, text) for name, text in texts if text]
        if len(filled) < 2:
            continue
        if not _TOTAL.fullmatch(filled[0][1]):
            break
        if any(_ends_in_sum(rows[: row + 1], name, is_whole) for name, _ in filled[1:]):
            notes = " and the notes below" if row + 1 < len(rows) else ""
            warn(f"{rows.path}: left out the totals on line {rows.lines[row]}{notes}.")
            return rows[:row]
        if rows.column(filled[0][0])[:row].index(filled[0][1]).as_py() < 0:
            warn(
                f"{rows.cell(filled[0][0], row)} is kept as a row, since it is not the sum of "
                "the others. Remove it if it is a summary."
            )
        break
    return rows


def _ends_in_sum(rows: Cells, name: str, is_whole: bool) -> bool:
    """Of a long file only the last rows are at hand, and a total is more than their sum."""
    cells = blanked(rows.column(name), (*BLANK_TOKENS, *BLANK_AMONG_NUMBERS))
    if (numerals := Numerals.of(cells)) is None:
        return False
    for mark in numerals.marks:
        numbers = pd.Series(numerals.values(mark)).astype(float)
        others, last = numbers.iloc[:-1], numbers.iloc[-1]
        if (others.abs() > 0).sum() > 1 and (
            np.isclose(others.sum(), last, rtol=1e-3)
            or (not is_whole and others.min() >= 0 and last > others.sum())
        ):
            return True
    return False
