"""Numbers as people write them."""

import re
from contextlib import suppress
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from ..frames import from_arrow
from .plain import Plain, plain_numbers
from .strings import all_text, first_match, first_mismatch, glance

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
_FITS = {mark: re.compile(pattern).match for mark, pattern in _WITH_MARK.items()}
_DIGIT = re.compile(rf"\d|(?i:^[+-]?inf)|{_ACCOUNTANTS_ZERO}")
_NEVER_IN_A_NUMBER = re.compile(r"^(?![+\u2212-]?inf).*[a-df-z/:]|\d-\d", re.IGNORECASE | re.ASCII)
_GLANCE_ROWS = 50


def looks_like_number(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text))


class Numerals(NamedTuple):
    """A column of numbers, and the decimal marks under which every cell is one."""

    cells: Any  # None once `plain` is sure, so that a long file's text is not held twice
    marks: str
    has_mark: bool  # a point or a comma, so that the choice matters
    plain: Any = None  # the values under a point, if they came with the test

    @classmethod
    def of(cls, cells: Any, marks: str = ".,") -> Self | None:
        """None if some cell is not a number. Blanks are null."""
        if not may_be_numbers(glance(cells)):
            return None
        (plain,) = plain_numbers(cells)
        if plain and (numerals := cls.of_plain(plain, marks)):
            return numerals
        text = all_text(cells)
        if not text.translate(None, b"0123456789"):
            return cls(cells, marks, False)
        has_mark = b"." in text or b"," in text
        for tidy in (False, True):
            cells = tidied(cells) if tidy else cells
            if fitting := "".join(mark for mark in marks if _all_fit(cells, mark)):
                return cls(cells, fitting, has_mark)
        return None

    @classmethod
    def of_plain(cls, plain: Plain, marks: str) -> Self | None:
        cells, values, has_point, has_fraction = plain
        if has_point and "." not in marks:
            return None
        if has_point and marks != "." and (has_fraction or not _all_fit(cells, ",")):
            marks = "."
        return cls(cells if has_point and marks != "." else None, marks, has_point, values)

    @property
    def is_blank(self) -> bool:
        return self.plain is None and self.cells.null_count == len(self.cells)

    @property
    def are_codes(self) -> bool:
        if self.plain is not None:
            return False
        is_padded = pc.and_(pc.starts_with(self.cells, "0"), pc.ascii_is_decimal(self.cells))
        is_long = pc.greater(pc.binary_length(self.cells), 18)
        return first_match(self.cells.filter(pc.or_(is_padded, is_long)), _CODE) >= 0

    def values(self, mark: str) -> Any:
        """A NumPy array, or pandas' own for long whole numbers with blanks."""
        if self.plain is not None and (mark == "." or not self.has_mark):
            return self.plain
        cells, text = self.cells, all_text(self.cells)
        for old, new in (("," if mark == "." else ".", ""), (",", "."), ("+", "")):
            if old.encode() in text:
                cells = pc.replace_substring(cells, old, new)
                text = all_text(cells)
        longest = pc.max(pc.binary_length(cells)).as_py() or 0
        if not text.translate(None, b"0123456789-") and longest <= 18 + (b"-" in text):
            with suppress(pa.ArrowInvalid):
                return from_arrow(cells.cast(pa.int64())).array.copy()
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def may_be_numbers(texts: list[str]) -> bool:
    return all(map(_DIGIT.search, texts)) and not any(map(_NEVER_IN_A_NUMBER.search, texts))


def _all_fit(cells: Any, mark: str) -> bool:
    return (
        all(map(_FITS[mark], glance(cells, _GLANCE_ROWS)))
        and first_mismatch(cells, _WITH_MARK[mark]) < 0
    )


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
