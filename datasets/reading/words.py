"""Columns of labels, and the slips that people make in them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import FileError, shown, warn
from ..labels import have_loose_twins, loose_text
from .cells import Cells, all_text, arrays, blanked, glance, in_pandas
from .dates import ANY_DATE, looks_like_date
from .numerals import ANY_NUMBER, Numerals, first_misfit

BLANK_TOKENS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "#N/A", "<NA>")
# These can be real categories, but not among numbers or dates.
BLANK_AMONG_NUMBERS = (
    *("None", "none", "na", "NaT", "-", "."),
    *("#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"),
)

_SAMPLE_ROWS = 10_000
_MOST_LABELS = 10_000
_MOST_CODES, _MOST_STRAYS = 12, 3
_WITH_UNIT = r"^[+-]?\d[\d.,]*\s?[^\d\s]{1,4}$"
_DIGIT = re.compile(r"\d")
_OPENS_A_NUMBER = np.isin(np.arange(256), list(b"0123456789+-.,"))
_FIX = "Correct it, or name the column in categorical if that is meant."


def composed(cells: Any) -> Any:
    """One letter can be stored with its accent, or apart."""
    if all_text(cells).isascii():
        return cells
    coded = cells.dictionary_encode()
    texts = [unicodedata.normalize("NFC", text) for text in coded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(coded.indices)


class Words(NamedTuple):
    """A column of text with nulls for blanks, and its distinct labels unless they are many."""

    cells: Any
    labels: list[str] | None
    column: Any  # the same cells in pandas

    @classmethod
    def of(cls, cells: Any, blanks: Sequence[str]) -> Self:
        is_varied = (
            len(cells) > _SAMPLE_ROWS and len(cells[:_SAMPLE_ROWS].unique()) > _MOST_LABELS * 0.9
        )
        if is_varied or len(distinct := cells.unique()) > _MOST_LABELS + len(blanks) + 1:
            cells = composed(blanked(cells, blanks))
            return cls(cells, None, in_pandas(cells))
        labels = distinct.to_pylist()
        if found := {"", *blanks}.intersection(labels):
            labels = [label for label in labels if label not in found]
            cells = blanked(cells, sorted(found - {""}))
        if not unicodedata.is_normalized("NFC", "\n".join(labels)):
            cells = composed(cells)
            labels = cells.unique().drop_null().to_pylist()
        return cls(cells, labels, in_pandas(cells))

    def values(self, table: Cells, name: str) -> Any:
        """Booleans, or text in which a word has one spelling."""
        cells, labels, column = self
        if labels is None or _DIGIT.search("".join(labels[:20])):
            _check_for_strays(table, name, cells)
        if not labels:
            return column
        if len(labels) < 9 and {text.lower() for text in labels} <= {"true", "false"}:
            truths = pc.equal(pc.utf8_lower(cells), "true")
            return pd.array(truths.to_pandas(), "boolean" if truths.null_count else bool).copy()
        is_repetitive = len(labels) <= min(_MOST_LABELS, max(3, len(cells) / 2))
        if is_repetitive and have_loose_twins(labels):
            return in_pandas(_respelt(table, name, cells))
        return column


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
