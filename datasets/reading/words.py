"""Columns of labels, and the slips that people make in them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence, Sized
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import FileError, shown, warn
from ..labels import have_loose_twins, loose_text
from .cells import Cells
from .dates import ANY_DATE, looks_like_date
from .numerals import ANY_NUMBER, Numerals, first_misfit
from .strings import all_text, arrays, blanked, glance, in_pandas, is_filled

BLANK_TOKENS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "#N/A", "<NA>")
# These can be real categories, but not among numbers or dates.
BLANK_AMONG_NUMBERS = (
    *("None", "none", "na", "NaT", "-", "."),
    *("#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"),
)

_SAMPLE_ROWS = 10_000
WORDS_AT_A_TIME = 2 * _SAMPLE_ROWS  # so that a column longer than its sample goes alone
_TRUTHS = frozenset(("true", "false"))
_MOST_LABELS = 10_000
_MOST_CODES, _MOST_STRAYS = 12, 3
_WITH_UNIT = r"^[+-]?\d[\d.,]*\s?[^\d\s]{1,4}$"
_DIGIT = re.compile(r"\d")
_OPENS_A_NUMBER = np.isin(np.arange(256), list(b"0123456789+-.,"))
_FIX = "Correct it, or name the column in categorical if that is meant."


def composed(cells: Any) -> Any:
    """One letter can be stored with its accent, or apart."""
    if (text := all_text(cells)).isascii() or unicodedata.is_normalized("NFC", text.decode()):
        return cells
    coded = cells.dictionary_encode()
    texts = [unicodedata.normalize("NFC", text) for text in coded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(coded.indices)


class Words(NamedTuple):
    """A column of text, and what its bytes or those of its neighbours leave possible."""

    column: Any  # in pandas
    group: Any  # Arrow text with nulls for blanks, in which the column lies at `start`
    start: int
    may_have_digits: bool
    may_have_twins: bool

    @classmethod
    def of(cls, cells: Any, count: int, blanks: Sequence[str]) -> list[Self]:
        """Of columns that lie end to end, so that many short ones cost no more than one."""
        rows, text = len(cells) // count, all_text(kept := blanked(cells, blanks))
        is_ascii, may_have_twins = text.isascii(), False
        if (count == 1 and _is_varied(cells)) or _is_spelt_one_way(kept, text):
            kept = kept if is_ascii else composed(kept)
        else:
            distinct = kept.unique().drop_null()
            if composed(distinct) is not distinct:
                distinct = (kept := composed(kept)).unique().drop_null()
            if count > 1 or _are_repetitive(distinct, rows):
                may_have_twins = have_loose_twins(distinct.to_pylist())
        may_have_digits = count == 1 or not is_ascii or any(x in text for x in b"0123456789")
        return [
            cls(column, kept, place * rows, may_have_digits, may_have_twins)
            for place, column in enumerate(in_pandas(kept, count))
        ]

    def values(self, table: Cells, name: str, opening: list[str]) -> Any:
        """Booleans, or text in which a word has one spelling."""
        may_be_truths = not opening or opening[0].lower() in _TRUTHS
        if not (self.may_have_digits or self.may_have_twins or may_be_truths):
            return self.column
        cells = self.group.slice(self.start, len(table))
        if self.may_have_digits:
            _check_for_strays(table, name, cells)
        if not (self.may_have_twins or may_be_truths):
            return self.column
        labels = cells.unique().drop_null().to_pylist()
        if 0 < len(labels) < 9 and {text.lower() for text in labels} <= _TRUTHS:
            trues = pa.array([text for text in labels if text.lower() == "true"], pa.string())
            truths = pc.is_in(cells, trues).to_numpy(zero_copy_only=False, writable=True)
            return pd.arrays.BooleanArray(truths, ~is_filled(cells)) if cells.null_count else truths
        if self.may_have_twins and _are_repetitive(labels, len(cells)) and have_loose_twins(labels):
            return in_pandas(_respelt(table, name, cells))[0]
        return self.column


def _are_repetitive(labels: Sized, rows: int) -> bool:
    """Otherwise a column is free text, in which no spelling is the usual one."""
    return len(labels) <= min(_MOST_LABELS, max(3, rows / 2))


def _is_varied(cells: Any) -> bool:
    return len(cells) > _SAMPLE_ROWS and len(cells[:_SAMPLE_ROWS].unique()) > _MOST_LABELS * 0.9


def _is_spelt_one_way(cells: Any, text: bytes) -> bool:
    """Whether the bytes alone show that no two labels are loose twins.

    They do if all is in lower case, in upper case or capitalised, with nothing else to ignore.
    """
    offsets, data = arrays(cells)
    own = np.frombuffer(text, np.uint8)
    if not text or b"_" in text or b"." in text or own.view(np.int8).min() < ord(" "):
        return not text
    if b" " in text and ((is_space := own == ord(" "))[1:] & is_space[:-1]).any():
        return False
    capitals = np.count_nonzero(own - ord("A") < 26)
    if not capitals or own.max() < ord("a"):
        return True
    initials = data.take(offsets[:-1][offsets[1:] > offsets[:-1]])
    opening_capitals = np.count_nonzero(initials - ord("A") < 26)
    return bool(opening_capitals == capitals and initials.max() < ord("a"))


def _respelt(table: Cells, name: str, cells: Any) -> Any:
    counts = pc.value_counts(cells.drop_null())
    commonest_first = pc.array_sort_indices(counts.field("counts"), "descending")
    groups = defaultdict(list)
    for label in counts.field("values").take(commonest_first).to_pylist():
        groups[loose_text(label)].append(label)
    slips = [spellings for spellings in groups.values() if len(spellings) > 1]
    usual, odd, *_ = slips[0]
    opening = table.cell(name, pc.index(cells, odd).as_py())
    if not all(_is_word(label) for spellings in slips for label in spellings):
        warn(f"{opening} and {shown(usual)} are read as different categories. {_FIX}")
        return cells
    warn(f"{opening} is read as {shown(usual)}. Name the column in categorical to keep them apart.")
    respelt = {label: spellings[0] for spellings in groups.values() for label in spellings}
    return pa.array(respelt.values()).take(pc.index_in(cells, pa.array(respelt.keys())))


def _is_word(label: str) -> bool:
    """Letter case means nothing in a word, as it does in a code such as Aa, mW or AAbb."""
    letters = re.sub(r"[\W\d_]", "", label).lower()
    usual_forms = (label.lower(), label.upper(), label.title(), label.capitalize())
    return label in usual_forms and (len(set(letters)) > 2 or letters in ("no", "on", "off", "ok"))


def _is_mostly_numbers(sample: Any, most: float) -> bool:
    offsets, data = arrays(sample)
    infinities = all_text(sample).lower().count(b"inf")
    if np.count_nonzero(_OPENS_A_NUMBER.take(data.take(offsets[:-1]))) + infinities < most:
        return False
    numbers = pc.match_substring_regex(sample, ANY_NUMBER).true_count
    with_units = sample.filter(pc.match_substring_regex(sample, _WITH_UNIT))
    return bool(numbers + len(with_units) * (len(pc.unique(with_units)) > _MOST_CODES) >= most)


def _is_mostly_dates(sample: Any, most: float) -> bool:
    starts = range(0, len(sample), max(10, len(sample) // 4))
    if not any(looks_like_date(text) for start in starts for text in glance(sample[start:])):
        return False
    return bool(pc.match_substring_regex(sample, ANY_DATE).true_count >= most)


def _check_for_strays(table: Cells, name: str, cells: Any) -> None:
    """A stray word among numbers or dates would turn the whole column into categories."""
    sample = cells[:_SAMPLE_ROWS].drop_null() if cells.null_count else cells[:_SAMPLE_ROWS]
    some = glance(sample, 20)
    if len(some) < 4 or len(list(filter(_DIGIT.search, some))) < len(some) / 2:
        return
    most = min(len(sample) - 1, 0.9 * len(sample))
    if _is_mostly_numbers(sample, most):
        kind, pattern = "number", ANY_NUMBER
    elif _is_mostly_dates(sample, most):
        kind, pattern = "date", ANY_DATE
    else:
        return
    fits = pc.match_substring_regex(cells, pattern)
    if (row := pc.index(fits, False).as_py()) < 0:
        if kind == "number" and not Numerals.of(cells):
            stray = table.cell(name, max(0, first_misfit(cells, ".,")))
            warn(f"{stray} has another decimal mark, so the column is read as categories. {_FIX}")
        return
    strays = len(pc.unique(cells.filter(pc.invert(fits))))
    problem = f"{table.cell(name, row)} is not a {kind}"
    advice = _FIX if row else f"{_FIX} If that line is the header, use skiprows."
    if strays <= _MOST_STRAYS and len(pc.unique(sample)) - strays > _MOST_CODES:
        raise FileError(
            f"{problem}, unlike the rest. {advice} If it means a blank, list it in blanks."
        )
    warn(f"{problem}, so the column is read as categories. {advice}")
