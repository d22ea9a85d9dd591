"""Columns of text turned into blanks, numbers, booleans, dates and labels."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .delimited import Cells
from .errors import FileError, shown, warn
from .files import PathLike
from .labels import Codebook

BLANK_TOKENS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "#N/A", "<NA>")
# These can be real categories, but not among numbers.
_BLANK_AMONG_NUMBERS = ("None", "none", "na", "-", ".")

_PLAIN_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf))$"
_NUMBER_WITH_MARK = {
    ".": _PLAIN_NUMBER + r"|^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$",
    ",": r"^[+-]?(\d+(,\d+)?([eE][+-]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)$",
}
_ANY_NUMBER = "|".join(_NUMBER_WITH_MARK.values())
_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$"
# Postcodes and long serial numbers would not survive as numbers.
_CODE_NOT_NUMBER = r"^(0\d+|\d{19,})$"


def labels_of(cells: Any, states: Codebook, blanks: Collection[str]) -> pd.Series:
    """A column of a known model: a token that is a state is never a blank."""
    tokens = [token for token in blanks if states.find(token) < 0]
    column: pd.Series = _blank_out(cells, tokens).dictionary_encode().to_pandas()
    return column


def read_numbers(
    path: PathLike, cells: Cells, blanks: Collection[str], decimal: str | None
) -> dict[str, pd.Series]:
    """Columns that a model knows to be numeric."""
    columns = {}
    for name, column in cells.columns.items():
        column = _blank_out(column, [*blanks, *_BLANK_AMONG_NUMBERS])
        fits = pc.match_substring_regex(
            column, _NUMBER_WITH_MARK[decimal] if decimal else _ANY_NUMBER
        )
        if (row := pc.index(fits, False).as_py()) >= 0:
            raise FileError(
                f"{path}, line {cells.lines[row]}, column {shown(name)}: "
                f"{shown(column[row].as_py())} "
                "is not a number, as it was in training. Correct it or leave it blank."
            )
        columns[name] = pc.replace_substring_regex(column, r"^0+(\d+)$", r"\1")  # not a code
    return infer_values(path, Cells(columns, cells.lines), (), (), decimal)


def infer_values(
    path: PathLike,
    cells: Cells,
    text: Collection[str],
    blanks: Collection[str],
    decimal: str | None,
) -> dict[str, pd.Series]:
    """Each column in the type that its cells spell. Those in `text` stay text."""
    columns = {name: _blank_out(column, blanks) for name, column in cells.columns.items()}
    numerals = {
        name: _blank_out(column, _BLANK_AMONG_NUMBERS)
        for name, column in columns.items()
        if name not in text
    }
    marks = {name: _possible_marks(column, decimal) for name, column in numerals.items()}
    certain = {possible[0] for possible in marks.values() if len(possible) == 1}
    values = {}
    for name, column in columns.items():
        possible = marks.get(name)
        if not possible:
            values[name] = _text_or_booleans(path, name, column, cells, name in text)
            continue
        if len(possible) > 1 and len(certain) == 1:
            possible = list(certain)
        elif len(possible) > 1 and (row := _first_match(numerals[name], ",")) >= 0:
            raise FileError(
                f"{path}, line {cells.lines[row]}, column {shown(name)}: the comma in "
                f"{shown(column[row].as_py())} could mark decimals or thousands. "
                "Give decimal as ',' or '.'."
            )
        values[name] = _numbers(numerals[name], possible[0])
    return values


def _blank_out(cells: Any, tokens: Collection[str]) -> Any:
    return pc.if_else(pc.is_in(cells, pa.array(["", *tokens])), None, cells)


def _first_match(cells: Any, pattern: str) -> int:
    return int(pc.index(pc.match_substring_regex(cells, pattern), True).as_py())


def _possible_marks(cells: Any, decimal: str | None) -> list[str]:
    """The decimal marks under which every cell is a number."""
    distinct = pc.unique(cells).drop_null()
    if not len(distinct) or _first_match(distinct, _CODE_NOT_NUMBER) >= 0:
        return []
    return [
        mark
        for mark in decimal or ".,"
        if pc.all(pc.match_substring_regex(distinct, _NUMBER_WITH_MARK[mark])).as_py()
    ]


def _numbers(cells: Any, mark: str) -> pd.Series:
    cells = pc.replace_substring(pc.utf8_ltrim(cells, "+"), "," if mark == "." else ".", "")
    if _first_match(cells, r"[^\d-]|\d{19}") >= 0:
        return pd.Series(pc.replace_substring(cells, ",", ".").cast(pa.float64()).to_pandas())
    whole = cells.cast(pa.int64())
    too_long_for_floats = whole.null_count and pc.max(pc.abs(whole)).as_py() > 2**53
    column: pd.Series = whole.to_pandas(
        types_mapper=lambda _: pd.Int64Dtype() if too_long_for_floats else None
    )
    return column


def _text_or_booleans(
    path: PathLike, name: str, cells: Any, table: Cells, asked: bool
) -> pd.Series:
    if _first_match(cells, r"[^\x00-\x7f]") >= 0:
        coded = cells.dictionary_encode()  # One letter can be stored with its accent, or apart.
        composed = [unicodedata.normalize("NFC", text) for text in coded.dictionary.to_pylist()]
        cells = pa.array(composed).take(coded.indices)
    distinct = pc.unique(cells).drop_null()
    if not asked and len(distinct):
        if pc.all(pc.is_in(pc.utf8_lower(distinct), pa.array(["true", "false"]))).as_py():
            truths = pc.equal(pc.utf8_lower(cells), "true")
            return pd.Series(truths.to_pandas(), dtype="boolean" if truths.null_count else bool)
        if pc.all(pc.match_substring_regex(distinct, _ISO_DATE)).as_py():
            has_zones = _first_match(distinct, r":\d\d(\.\d+)?[Z+-]") >= 0
            dates = pd.to_datetime(
                cells.to_pandas(), errors="coerce", utc=has_zones, format="ISO8601"
            )
            if dates.isna().sum() == cells.null_count:
                return pd.Series(dates)
        _warn_of_slips(path, name, cells, distinct, table)
    return pd.Series(cells.to_pandas())


def _warn_of_slips(path: PathLike, name: str, cells: Any, distinct: Any, table: Cells) -> None:
    """A stray word among numbers, or one label in two spellings, changes what is learned."""
    is_number = pc.match_substring_regex(cells, _ANY_NUMBER)
    folded = pc.utf8_lower(distinct)
    if 0.9 <= pc.mean(is_number).as_py() < 1:
        row = pc.index(is_number, False).as_py()
        problem = "is not a number, so the whole column is read as categories"
    elif len(pc.unique(folded)) < len(distinct) <= len(cells) / 2:
        twice = next(text for text, count in Counter(folded.to_pylist()).items() if count > 1)
        spellings = distinct.filter(pc.equal(folded, twice))
        row = pc.index(cells, spellings[1]).as_py()
        problem = f"and {shown(spellings[0].as_py())} are read as different categories"
    else:
        return
    warn(
        f"{path}, line {table.lines[row]}, column {shown(name)}: {shown(cells[row].as_py())} "
        f"{problem}. Correct it, or name the column in categorical if that is meant."
    )
