"""Figures, which are numbers, dates and durations, as people write them."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..frames import from_arrow
from ..time_zones import SAMPLED_TIMES
from .cells import TYPED_POINT
from .strings import Mask, matches, text_bytes

MANY = 12  # More distinct figures than this are measurements, and no longer a list of categories.

_END = r"([eE][+-]?\d+|%)?"
_TYPED = rf"(\d+{TYPED_POINT}\d*|{TYPED_POINT}\d+){_END}|(?i:inf|infinity)"
_PLAIN = {".": r"(\d+\.?\d*|\.\d+)", ",": r"(\d*,)?\d+"}
_GROUPED = {".": r"(,\d\d\d?)*,\d{3}(\.\d+)?", ",": r"(\.\d{3})+(,\d+)?"}  # India's too
_WITH_MARK = {
    mark: rf"^[+-]?({plain}{_END}|[1-9]\d{{0,2}}{_GROUPED[mark]}%?|{_TYPED})$"
    for mark, plain in _PLAIN.items()
}
_CURRENCY = "[$€£¥₹]"
_OPENING = rf"[-+(\u2212]?({_CURRENCY} *[-(]?)? ?"
_FIGURE = rf"{_OPENING}[.,]?\d[\d.,'\u2019\s{TYPED_POINT}]*{_END}\s?{_CURRENCY}?[)-]?"
looks_like_number = re.compile(_FIGURE).fullmatch

_MONTHS = (
    *("jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?"),
    *("aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?"),
)
_MONTH, _DAY = rf"(?:{'|'.join(_MONTHS)})\.?", r"(\d\d?)(?:st|nd|rd|th|\.)?"
_SPACE = "[ \u00a0\u202f]"
_ZONE = r" ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)"
_CLOCK = rf"(?:t|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:{_SPACE}?[ap]m)?"
_TIME = rf"(?:{_CLOCK}(?:{_ZONE})?)?$"
# With two digits for the year, only 1/2/10 and 01.02.10: 1.2.10 is a version and 10-10-20 a code.
_SHORT_OPENING = r"\d\d?/\d\d?/|(?:[0-2]\d|3[01])\.(?:0\d|1[0-2])\."
_IN_FIGURES = rf"(?:\d\d?[-./]\d\d?[-./]\d{{4}}|(?:{_SHORT_OPENING})\d\d)"
_NAMED = rf"{_DAY}[ -]{_MONTH},?[ -](?:\d\d){{1,2}}|{_MONTH} {_DAY},? \d{{4}}"
_DATE = rf"(?i)^(?:\d{{4}}[-./]\d\d?[-./]\d\d?|{_IN_FIGURES}|{_NAMED}){_TIME}"
_AFTERNOON, _MIDNIGHT = r"[ t](0?\d|1[01]):[\d:.]+ ?pm", r"[ t]12:[\d:.]+ ?am"
_ISO = r"^\d{4}-\d\d?-\d\d?($|[t ]\d\d:[\d:.]+(z|[+-][\d:]+)?$)"

_FULL_DURATION = r"(?:-?\d+ days?,? \+?|-)?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?|P(?:\d+D)?T\d[\dHMS.]+"
_HOURS_AND_MINUTES = r"-?\d+:[0-5]\d"
_IN_UNITS = r"(?:\d[\d.]* ?(?:days?|hours?|hrs?|h|minutes?|min|seconds?|sec) ?)+(?:\d+[ms] ?)*"
_DURATION = rf"^(?:{_FULL_DURATION}|{_HOURS_AND_MINUTES}|{_IN_UNITS}|P\d+D)$"

looks_like_date, looks_like_duration = re.compile(_DATE).match, re.compile(_DURATION).match


@dataclass
class Figures:
    """What a column's texts spell, as "numbers", "dates" or "durations". Each mask is by text."""

    kind: str
    values: Any  # missing where a text does not fit
    fits: Any = None  # None if the column is plain, and the values are by row
    way: Any = None  # the decimal mark or date order, if it makes a difference
    shown: Any = None  # the way that the texts themselves show, if they do
    doubtful: int = 0  # where they do not, the place of one that reads in two ways
    are_labels: bool = False  # whether they would not survive as values, or are a short list
    remark: str = ""  # what had to be assumed, with {} for the columns
    has_unit: Any = None  # a time zone or a % sign
    zoned_times: Any = ()  # some of those with a zone, each at the offset that it was written with
    no_values: Any = None
    words: Any = None  # those that are neither values nor blanks, if there are any
    rows: Any = None  # the values by row
    fault: str = ""  # why they cannot be trusted


def _parse_numbers(texts: Any, mark: Any) -> Figures:
    """Under this decimal mark, or else under that which fits more of the texts."""
    fits = {key: matches(texts, pattern) for key, pattern in _WITH_MARK.items()}
    if len(texts) - texts.null_count > max(map(np.count_nonzero, fits.values())):
        texts = _tidied_numerals(texts)
        fits = {key: matches(texts, pattern) for key, pattern in _WITH_MARK.items()}
    lead = int(np.count_nonzero(fits["."])) - int(np.count_nonzero(fits[","]))
    shown = "," if lead < 0 else "." if (fits["."] != fits[","]).any() else None
    # In doubt, a mark is first taken to set off decimals.
    mark = mark or shown or ("," if (fits["."] & fits[","] & matches(texts, ",")).any() else ".")
    numerals = pc.if_else(fits[mark], texts, None)
    is_marked = matches(numerals, "[.,]")
    values = _number_array(numerals, mark)
    # Postcodes, diagnoses and serial numbers would not survive as numbers.
    are_codes = matches(numerals, r"^0\d" if is_marked.any() else r"^0\d|^-?\d{19,}$").any()
    if values.dtype.kind == "f":
        are_codes |= matches(numerals.filter(np.isinf(values)), r"\d").any()
    # A 15 among 12% and 9% has lost its sign, or else they are the strays.
    if (is_share := matches(numerals, "%")).any():
        fits[mark] &= ~min(~is_share & (abs(values) > 1), is_share, key=np.count_nonzero)
    way, doubtful = (mark, int(is_marked.argmax())) if is_marked.any() else (shown and mark, 0)
    found = Figures("numbers", values, fits[mark], way, shown, doubtful)
    return replace(found, are_labels=bool(are_codes), has_unit=is_share)


def _number_array(numerals: Any, mark: str) -> Any:
    """A NumPy array, or pandas' nullable one for long whole numbers with blanks."""
    written = text_bytes(numerals).tobytes()
    thousands = "," if mark == "." else "."
    # By its exponent, 7.5% is the very float that 0.075 is.
    for old, new in ((thousands, ""), (",", "."), (TYPED_POINT, "."), ("+", ""), ("%", "e-2")):
        if old.encode() in written:
            numerals = pc.replace_substring(numerals, old, new)
    if not text_bytes(numerals).tobytes().translate(None, b"0123456789-"):
        with suppress(pa.ArrowInvalid):
            whole = from_arrow(numerals.cast(pa.int64()))
            return whole.to_numpy(copy=True) if isinstance(whole.dtype, np.dtype) else whole.array
    return numerals.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def _tidied_numerals(texts: Any) -> Any:
    """Without wide digits, spaced thousands, one currency's sign, or accountants' minuses."""
    if text_bytes(texts).max(initial=0) > 127:
        plain = pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "\u2212", "-")
        texts = pc.if_else(matches(texts, r"\p{No}"), texts, plain)  # 10² is not 102
    written = text_bytes(texts).tobytes().decode()
    sign = max(_CURRENCY[1:-1], key=written.count)
    has_marks = matches(texts, r"\d[.,]\d").any()  # (1) or 2- alone may be a grade.
    may_be_debts = "(" in written and (has_marks or matches(texts, r"^[^(]").any())
    for is_needed, pattern, replacement in (
        (sign in written, f"^([{sign}] *-|- *[{sign}])$", "0"),
        (sign in written, f"^([-+(]?)[{sign}] *| *[{sign}]$", r"\1"),
        (may_be_debts, r"^\((\d.*)\)$", r"-\1"),
        ("-" in written and has_marks, r"^(\d.*\d|\d)-$", r"-\1"),
        (" %" in written, " %$", "%"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement) if is_needed else texts
    if not any(gap in written for gap in " '\u2019"):
        return texts
    is_spaced = matches(texts, r"^[+-]?[1-9]\d{0,2}([ '\x{2019}]\d{3})+([.,]\d+)?$")
    return pc.if_else(is_spaced, pc.replace_substring_regex(texts, r"[ '\x{2019}]", ""), texts)


def parse_dates(texts: Any, dayfirst: Any) -> Figures:
    """In this order, or else in that which the texts show. Times with zones are moved to UTC."""
    texts = pc.ascii_lower(pc.if_else(matches(texts, _DATE), texts, None))
    shown, doubtful, remark, hours = None, -1, "", None
    has_zone = matches(texts, f"{_CLOCK}{_ZONE}$")
    if np.count_nonzero(matches(texts, _ISO)) < len(texts) - texts.null_count:
        if (is_in_figures := matches(texts, f"^{_IN_FIGURES}")).any():
            shown, doubtful = _date_order(texts, is_in_figures)
        if matches(texts, rf"^(?:{_SHORT_OPENING}|{_DAY}[ -]{_MONTH},?[ -])\d\d{_TIME}").any():
            remark = "years of two digits in {} are read as 1950 to 2049"
        dayfirst = shown if dayfirst is None else dayfirst
        texts = pc.replace_substring_regex(texts, _SPACE, " ")
        hours = 12 * (matches(texts, _AFTERNOON).astype(int) - matches(texts, _MIDNIGHT))
        texts = _in_iso_order(texts, bool(dayfirst))
    iso = pc.ascii_upper(texts).to_numpy(zero_copy_only=False)
    utc = bool(has_zone.any())
    dates = pd.to_datetime(iso, errors="coerce", utc=utc, format="ISO8601", cache=False)
    dates = dates if hours is None else dates + hours.astype("timedelta64[h]")
    way = None if shown is None and doubtful < 0 else bool(dayfirst)
    found = Figures("dates", dates.array, dates.notna(), way, shown, doubtful)
    zoned = np.flatnonzero(has_zone & found.fits)
    zoned = zoned[:: 1 + len(zoned) // SAMPLED_TIMES]
    found.zoned_times = [dates[row].tz_convert(pd.Timestamp(iso[row]).tz) for row in zoned]
    return replace(found, remark=remark, has_unit=has_zone)


def _date_order(texts: Any, is_in_figures: Mask) -> tuple[bool | None, int]:
    """Whether dates like 31/01/2024 show that the day is first, and else one that is in doubt."""
    parts = pc.extract_regex(texts.filter(is_in_figures), r"^(?P<a>\d+)(?P<mark>\D)(?P<b>\d+)")
    first, second = (parts.field(part).cast("int64").to_numpy() for part in "ab")
    if lead := int((first > 12).sum()) - int((second > 12).sum()):
        return lead > 0, -1
    if matches(parts.field("mark"), r"\.").any():  # No country puts the month first with points.
        return True, -1
    places = np.flatnonzero(is_in_figures)[first != second]
    return None, int(places[0]) if len(places) else -1


def _in_iso_order(texts: Any, dayfirst: bool) -> Any:
    named = [(rf"\b{name}\b\.?", f"m{number}") for number, name in enumerate(_MONTHS, 1)]
    for pattern, replacement in (
        (r"^(\d\d?)[-./](\d\d?)[-./](\d+)", r"y\3-\2-\1" if dayfirst else r"y\3-\1-\2"),
        (r"^(\d{4})[-./](\d+)[-./](\d+)", r"y\1-\2-\3"),
        *(named if matches(texts, "[a-z]{3}").any() else ()),
        (rf"^{_DAY}[ -]m(\d+),?[ -](\d+)", r"y\3-\2-\1"),
        (rf"^m(\d+) {_DAY},? (\d+)", r"y\3-\1-\2"),
        (r"^y([5-9]\d)-", r"y19\1-"),
        (r"^y(\d\d)-", r"y20\1-"),
        (r"^y([\d-]+),? *", r"\1 "),
        (r" ?[ap]m| t?$", ""),
        (r" ?(utc|gmt|z)$", "z"),
        (r" ([+-])", r"\1"),
        (r" t", " "),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _parse_durations(texts: Any, _: Any) -> Figures:
    """A few like 16:10 or 30 days may as well be ratios or terms, and so are codes."""
    texts = pc.if_else(fits := matches(texts, _DURATION), texts, None)
    are_codes = int(fits.sum()) <= MANY and not matches(texts, f"^(?:{_FULL_DURATION})$").any()
    is_short = matches(texts, f"^{_HOURS_AND_MINUTES}$")
    if is_short.any() and (is_full := fits & ~is_short).any():  # Beside 1:02:03, is 58:10 minutes?
        texts = pc.if_else(max(is_short, is_full, key=np.count_nonzero), texts, None)
    remark = "times like 1:30 in {} are read as hours and minutes" if is_short.any() else ""
    texts = pc.replace_substring_regex(texts, f"^{_HOURS_AND_MINUTES}$", r"\0:00")
    texts = pc.replace_substring(texts, "hrs", "hr")
    durations = pd.to_timedelta(texts.to_numpy(zero_copy_only=False), errors="coerce")
    fits = durations.notna()
    return Figures("durations", durations.array, fits, are_labels=are_codes, remark=remark)


KINDS = {"dates": looks_like_date, "durations": looks_like_duration, "numbers": looks_like_number}
PARSERS = {"dates": parse_dates, "durations": _parse_durations, "numbers": _parse_numbers}
