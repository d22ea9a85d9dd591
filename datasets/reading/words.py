"""Columns of labels, and the slips that people make in them."""

import re
import unicodedata
from collections import defaultdict
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import FileError, shown, warn
from ..labels import loose_text
from .cells import Cells, all_text
from .dates import ANY_DATE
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
_FIX = "Correct it, or name the column in categorical if that is meant."


def composed(cells: Any) -> Any:
    """One letter can be stored with its accent, or apart."""
    if all_text(cells).isascii():
        return cells
    coded = cells.dictionary_encode()
    texts = [unicodedata.normalize("NFC", text) for text in coded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(coded.indices)


def read_words(table: Cells, name: str, cells: Any) -> pd.Series:
    """Booleans, or text in which a word has one spelling. Blanks are null."""
    cells = composed(cells)
    sample = cells[:_SAMPLE_ROWS].drop_null()
    _check_for_strays(table, name, cells, sample)
    if len(pc.unique(sample)) > _MOST_LABELS * 0.9:
        return pd.Series(cells.to_pandas())
    counts = pc.value_counts(cells.drop_null())
    labels = counts.field("values")
    if 0 < len(labels) < 9 and {text.lower() for text in labels.to_pylist()} <= {"true", "false"}:
        truths = pc.equal(pc.utf8_lower(cells), "true")
        return pd.Series(truths.to_pandas(), dtype="boolean" if truths.null_count else bool)
    if len(labels) <= min(_MOST_LABELS, max(3, len(cells) / 2)):
        commonest_first = labels.take(pc.array_sort_indices(counts.field("counts"), "descending"))
        cells = _respelt(table, name, cells, commonest_first.to_pylist())
    return pd.Series(cells.to_pandas())


def _respelt(table: Cells, name: str, cells: Any, labels: list[str]) -> Any:
    groups = defaultdict(list)
    for label in labels:
        groups[loose_text(label)].append(label)
    slips = [spellings for spellings in groups.values() if len(spellings) > 1]
    if not slips:
        return cells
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


def _check_for_strays(table: Cells, name: str, cells: Any, sample: Any) -> None:
    """A stray word among numbers or dates would turn the whole column into categories."""
    some = sample[:20].to_pylist()
    if len(some) < 4 or sum(bool(re.search(r"\d", text)) for text in some) < len(some) / 2:
        return
    most = min(len(sample) - 1, 0.9 * len(sample))
    numbers = pc.match_substring_regex(sample, ANY_NUMBER).true_count
    with_units = sample.filter(pc.match_substring_regex(sample, _WITH_UNIT))
    numbers += len(with_units) * (len(pc.unique(with_units)) > _MOST_CODES)
    if numbers >= most:
        kind, pattern = "number", ANY_NUMBER
    elif pc.match_substring_regex(sample, ANY_DATE).true_count >= most:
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
