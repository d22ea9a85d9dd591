"""Numbers as people write them."""

import re
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..frames import from_arrow
from .cells import all_text, first_match, first_mismatch

_EXPONENT = r"([eE][+-]?\d+)?"
_INFINITE = "(?i:inf|infinity)"
_WITH_MARK = {
    ".": rf"^[+-]?((\d+\.?\d*|\.\d+){_EXPONENT}|{_INFINITE}|[1-9]\d{{0,2}}(,\d{{3}})+(\.\d+)?)$",
    ",": rf"^[+-]?((\d*,)?\d+{_EXPONENT}|{_INFINITE}|[1-9]\d{{0,2}}(\.\d{{3}})+(,\d+)?)$",
}
ANY_NUMBER = "|".join(_WITH_MARK.values())
# Postcodes and long serial numbers would not survive as numbers.
_CODE = r"^(0\d+|-?\d{19,})$"
_CURRENCY = "[$€£¥₹]"
_FIGURE = re.compile(
    rf"[-+(\u2212]?({_CURRENCY} *\(?)? ?[.,]?\d[\d.,'\s]*{_EXPONENT}\s?({_CURRENCY}|[%)])?"
)
_ACCOUNTANTS_ZERO = f"^({_CURRENCY} *-|- *{_CURRENCY})$"
_GLANCE_ROWS = 50


def looks_like_number(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text))


@dataclass(frozen=True)
class Numerals:
    """A column of numbers, and the decimal marks under which every cell is one."""

    cells: Any
    marks: str
    has_mark: bool  # a point or a comma, so that the choice matters
    floats: Any = None  # under a point, if they came with the test

    @classmethod
    def of(cls, cells: Any, marks: str = ".,") -> Self | None:
        """None if some cell is not a number. Blanks are null."""
        if not all(map(has_digit, cells[:10].drop_null().to_pylist())):
            return None
        text = all_text(cells)
        if not text.translate(None, b"0123456789"):
            return cls(cells, marks, False)
        has_mark = b"." in text or b"," in text
        if "." in marks and b"." in text and (floats := _plain_floats(cells)) is not None:
            return cls(cells, marks if _all_fit(cells, ",") else ".", True, floats)
        for tidy in (False, True):
            cells = tidied(cells) if tidy else cells
            if fitting := "".join(mark for mark in marks if _all_fit(cells, mark)):
                return cls(cells, fitting, has_mark)
        return None

    @property
    def are_codes(self) -> bool:
        if self.floats is not None:
            return False
        is_padded = pc.and_(pc.starts_with(self.cells, "0"), pc.ascii_is_decimal(self.cells))
        is_long = pc.greater(pc.binary_length(self.cells), 18)
        return first_match(self.cells.filter(pc.or_(is_padded, is_long)), _CODE) >= 0

    def values(self, mark: str) -> pd.Series:
        if mark == "." and self.floats is not None:
            return pd.Series(self.floats.to_numpy(zero_copy_only=False, writable=True), copy=False)
        cells, text = self.cells, all_text(self.cells)
        for old, new in (("," if mark == "." else ".", ""), (",", "."), ("+", "")):
            if old.encode() in text:
                cells = pc.replace_substring(cells, old, new)
                text = all_text(cells)
        if text.translate(None, b"0123456789-") or (
            pc.max(pc.binary_length(cells)).as_py() or 0
        ) > 18 + (b"-" in text):
            return pd.Series(
                cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True), copy=False
            )
        try:
            whole = cells.cast(pa.int64())
        except pa.ArrowInvalid:
            return pd.Series(cells.cast(pa.float64()).to_pandas())
        column: pd.Series = from_arrow(whole)
        return column


def has_digit(text: str) -> bool:
    return bool(re.search(rf"\d|(?i:^[+-]?inf)|{_ACCOUNTANTS_ZERO}", text))


def _plain_floats(cells: Any) -> Any:
    """Several times as quick as a pattern, for the usual column."""
    try:
        cells[:_GLANCE_ROWS].cast(pa.float64())
        floats = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return None if pc.is_nan(floats).true_count else floats


def _all_fit(cells: Any, mark: str) -> bool:
    return all(first_mismatch(own, _WITH_MARK[mark]) < 0 for own in (cells[:_GLANCE_ROWS], cells))


def first_misfit(cells: Any, marks: str) -> int:
    """The row at which a column stops being numbers under any one of the marks."""
    cells = tidied(cells)
    return max(first_mismatch(cells, _WITH_MARK[mark]) for mark in marks)


def tidied(cells: Any) -> Any:
    """Without wide digits, spaced thousands, one currency's sign, or accountants' minuses."""
    coded = cells.dictionary_encode()
    texts = pc.replace_substring(pc.utf8_normalize(coded.dictionary, "NFKC"), "\u2212", "-")
    texts = pc.if_else(
        pc.match_substring_regex(coded.dictionary, r"\p{No}"), coded.dictionary, texts
    )
    if len(set(re.findall(_CURRENCY, all_text(texts).decode()))) == 1:
        texts = pc.replace_substring_regex(texts, _ACCOUNTANTS_ZERO, "0")
        texts = pc.replace_substring_regex(texts, f"^([-(]?){_CURRENCY} *| *{_CURRENCY}$", r"\1")
    if first_mismatch(texts, r"^\(") >= 0:
        texts = pc.replace_substring_regex(texts, r"^\((\d.*)\)$", r"-\1")
    if first_match(texts, r"\d[.,]\d") >= 0:  # 2- alone may be a grade
        texts = pc.replace_substring_regex(texts, r"^(\d.*\d|\d)-$", r"-\1")
    is_spaced = pc.match_substring_regex(
        texts, r"^[+-]?[1-9]\d{0,2}([ '\x{2019}]\d{3})+([.,]\d+)?$"
    )
    joined = pc.replace_substring_regex(texts, r"[ '\x{2019}]", "")
    return pc.if_else(is_spaced, joined, texts).take(coded.indices)
