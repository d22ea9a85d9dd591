"""Dates as people write them."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .strings import arrays, first_match, first_mismatch, glance

_MONTHS = (
    *("jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?"),
    *("aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?"),
)
_MONTH, _DAY = rf"(?:{'|'.join(_MONTHS)})\.?", r"(\d\d?)(?:st|nd|rd|th|\.)?"
_SPACE = "[ \u00a0\u202f]"
_ZONE = r"(?: ?(?:z|utc|[+-]\d\d(?::?\d\d)?))?"
_TIME = rf"(?:(?:t|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:{_SPACE}?[ap]m)?{_ZONE})?$"
_ISO = r"\d{4}-\d\d?-\d\d?"
# With two digits for the year, only slashes: 1.2.10 is a version and 10-10-20 a code.
_IN_FIGURES = r"(?:\d\d?[-./]\d\d?[-./]\d{4}|\d\d?/\d\d?/\d\d)"
_NAMED = rf"{_DAY}[ -]{_MONTH},?[ -](?:\d\d){{1,2}}|{_MONTH} {_DAY},? \d{{4}}"
ANY_DATE = rf"(?i)^(?:\d{{4}}[-./]\d\d?[-./]\d\d?|{_IN_FIGURES}|{_NAMED}){_TIME}"
_IS_DATE = re.compile(ANY_DATE).match
_ISO_LENGTHS = np.isin(np.arange(28), (0, 10, 16, 19, *range(21, 27)))  # to days ... microseconds
_MICROSECONDS = pa.timestamp("us")
_UNIT = pd.to_datetime(["2000-01-01"]).unit


def looks_like_date(text: str) -> bool:
    return bool(_IS_DATE(text))


def first_non_date(cells: Any) -> int:
    return first_mismatch(cells, ANY_DATE)


@dataclass(frozen=True)
class Dates:
    """A column that has the form of dates. Blanks are null."""

    cells: Any
    coded: Any  # the same as a dictionary, so that each distinct cell is looked at once
    in_figures: Any  # the distinct cells like 01/02/2024, whose order may be in doubt
    plain: Any = None  # the values, if they came with the test

    @classmethod
    def of(cls, cells: Any) -> Self | None:
        if not all(map(looks_like_date, glance(cells))):
            return None
        if (plain := _plain_dates(cells)) is not None:
            return cls(cells, None, cells[:0], plain)
        coded = cells.dictionary_encode()
        texts = coded.dictionary
        if first_non_date(texts) >= 0:
            return None
        in_figures = texts.filter(pc.match_substring_regex(texts, f"^{_IN_FIGURES}"))
        return cls(cells, coded, in_figures)

    @property
    def day_first(self) -> bool | None:
        """The order that the figures show, if they do. With points, the day comes first."""
        for pattern, day_first in (
            (r"^(1[3-9]|[23]\d)\D", True),
            (r"^\d+\D(1[3-9]|[23]\d)\D", False),
            (r"^\d+\.", True),
        ):
            if len(self.in_figures) and first_match(self.in_figures, pattern) >= 0:
                return day_first
        return None

    @property
    def first_in_doubt(self) -> int:
        """A row that is another date in the other order, or -1."""
        for text in self.in_figures.to_pylist():
            first, second, _ = re.split("[-./]", text, maxsplit=2)
            if int(first) != int(second):
                return int(pc.index(self.cells, text).as_py())
        return -1

    @property
    def has_short_years(self) -> bool:
        pattern = rf"(?i)^(?:\d\d?/\d\d?/|{_DAY}[ -]{_MONTH},?[ -])\d\d{_TIME}"
        return self.plain is None and first_match(self.coded.dictionary, pattern) >= 0

    def values(self, day_first: bool) -> Any:
        """NaT for a day that no calendar has. Times with zones are moved to UTC."""
        if self.plain is not None:
            return self.plain
        texts, hours = pc.ascii_lower(self.coded.dictionary), None
        if first_mismatch(texts, rf"^{_ISO}($|[t ]\d\d:[\d:.]+(z|[+-][\d:]+)?$)") >= 0:
            texts = pc.replace_substring_regex(texts, _SPACE, " ")
            texts, hours = _in_iso_order(texts, day_first), _hours_to_add(texts)
        has_zones = first_match(texts, r":\d\d(\.\d+)?[z+-]") >= 0
        iso = pc.ascii_upper(texts).to_numpy(zero_copy_only=False)
        dates = pd.to_datetime(iso, errors="coerce", utc=has_zones, format="ISO8601", cache=False)
        dates = dates if hours is None else dates + hours.astype("timedelta64[h]")
        return dates.array.take(self.coded.indices.fill_null(-1).to_numpy(), allow_fill=True)


def _plain_dates(cells: Any) -> Any:
    """Arrow's own parser vouches for ISO dates without zones. Otherwise None."""
    if not _ISO_LENGTHS.take(np.diff(arrays(cells)[0]), mode="clip").all():
        return None
    try:
        cells[:10].cast(_MICROSECONDS)  # It is slow to fail.
        moments = cells.cast(_MICROSECONDS).to_numpy(zero_copy_only=False, writable=True)
        return pd.array(moments, copy=False).as_unit(_UNIT)
    except ValueError:
        return None


def _in_iso_order(texts: Any, day_first: bool) -> Any:
    named = [(rf"\b{name}\b\.?", f"m{number}") for number, name in enumerate(_MONTHS, 1)]
    for pattern, replacement in (
        (r"^(\d\d?)[-./](\d\d?)[-./](\d+)", r"y\3-\2-\1" if day_first else r"y\3-\1-\2"),
        (r"^(\d{4})[-./](\d+)[-./](\d+)", r"y\1-\2-\3"),
        *(named if first_match(texts, "[a-z]{3}") >= 0 else ()),
        (rf"^{_DAY}[ -]m(\d+),?[ -](\d+)", r"y\3-\2-\1"),
        (rf"^m(\d+) {_DAY},? (\d+)", r"y\3-\1-\2"),
        (r"^y(69|[7-9]\d)-", r"y19\1-"),  # as in POSIX
        (r"^y(\d\d)-", r"y20\1-"),
        (r"^y([\d-]+),? *", r"\1 "),
        (r" ?[ap]m| t?$", ""),
        (r" ?(utc|z)$", "z"),
        (r" ([+-])", r"\1"),
        (r" t", " "),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _hours_to_add(texts: Any) -> Any:
    """What turns a twelve-hour clock's time into a day's."""

    def matches(pattern: str) -> Any:
        return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)

    is_early = matches(r"[ t](0?\d|1[01]):[\d:.]+ ?pm")
    return np.where(is_early, 12, np.where(matches(r"[ t]12:[\d:.]+ ?am"), -12, 0))
