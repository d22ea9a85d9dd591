"""States that are intervals, which raw numbers and dates find."""

import copy
import datetime
import math
from collections.abc import Iterable
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._base.errors import InputError, listed, shown, warn
from .histograms import Floats, Histogram
from .kinds import as_numbers, is_numeric, unit_of
from .labels import BLANK, UNKNOWN, Codebook, Codes, as_number, factorize
from .whole_numbers import MISSING_CODES, WHOLE_NUMBERS, WholeNumbers

# Dates and durations have no infinity. Their outer intervals end as far away as pandas 2 can hold
# (from 1700 to 2262, or 100,000 days either way), or else just beyond the data.
_OUTER_SECONDS = {"dates": (-8520336000, 9214646400), "durations": (-864e7, 864e7)}
_LARGEST = 1e100  # Squares of larger numbers could overflow.
_FEW_CUTS = 16  # Comparing with each is then quicker than a search.


def state_codebook(labels: Iterable[Any], owner: str, summary: Any = None) -> Codebook:
    """A variable's states: `Intervals` if they are intervals of one kind that do not overlap.

    `summary` is that of the codebook that the labels came from.
    """
    labels = tuple(labels)
    if summary == WHOLE_NUMBERS:
        return WholeNumbers(labels, "state", owner)
    if not _are_bins(labels):
        return Codebook(labels, "state", owner)
    states = Intervals(labels, "state", owner)
    if summary is not None and (
        len(summary.counts) != len(labels) or (states.locate_numbers(summary.values) < 0).any()
    ):
        raise InputError(f"The summary of {owner} does not fit its bins. Remove it, or refit.")
    return states.with_summary(summary)


def _are_bins(labels: tuple[Any, ...]) -> bool:
    if not labels or not all(isinstance(label, pd.Interval) for label in labels):
        return False
    try:
        return not pd.IntervalIndex(labels).is_overlapping
    except (TypeError, ValueError):
        return False  # They are of several kinds, and so are only labels.


def is_fitted_bins(states: Codebook) -> bool:
    """Whether they are bins that were cut from raw numbers, and so hide part of them."""
    return type(states) is Intervals and states.summary is not None


def summary_to_json(summary: Any) -> Any:
    return summary.to_json() if isinstance(summary, Histogram) else summary


def summary_from_json(written: Any) -> Any:
    return written if written in (None, WHOLE_NUMBERS) else Histogram.from_json(written)


def checked_cuts(cuts: Any) -> Floats:
    try:
        given = np.array(cuts, np.float64)
    except (TypeError, ValueError):
        given = np.array([np.nan])
    if given.ndim != 1 or np.isnan(given).any() or (np.diff(given) <= 0).any():
        raise InputError(f"Cuts must be rising numbers, not {shown(cuts)}.")
    return given[np.isfinite(given)]


def intervals_between(
    cuts: NDArray[np.float64], unit: str, zone: Any = None, data: Any = ()
) -> list[Any]:
    """Intervals, closed on the right, that cover everything. Dates and durations are in seconds."""
    if unit == "numbers":
        ends: Any = [-math.inf, *map(float, cuts), math.inf]
    else:
        low, high = _OUTER_SECONDS[unit]
        low = min(low, np.fmin.reduce(data, initial=0.0) - 1)
        high = max(high, np.ceil(np.fmax.reduce(data, initial=0.0)))
        ticks = np.unique(np.rint(np.array([low, *cuts, high]) * 1e6).astype(np.int64))
        ends = pd.Index(ticks.view("datetime64[us]" if unit == "dates" else "timedelta64[us]"))
        ends = ends.tz_localize("UTC").tz_convert(zone) if zone else ends
    return [pd.Interval(left, right) for left, right in pairwise(ends)]


def in_zone(column: pd.Series, zone: Any) -> pd.Series:
    """Times without a zone are taken to be in this one."""
    if zone is None or getattr(column.dtype, "tz", None) is not None:
        return column
    local = (
        column
        if column.dtype.kind == "M"
        else pd.to_datetime(column.astype(str).where(column.notna()), format="ISO8601")
    )
    if local.dt.tz is not None:
        return local
    return local.dt.tz_localize(
        zone, ambiguous=np.ones(len(local), bool), nonexistent="shift_forward"
    )


class Intervals(Codebook):
    """States that are bins. A raw number, date or duration finds the one that holds it.

    >>> ages = Intervals(intervals_between(np.array([18, 65]), "numbers"))
    >>> ages.find(18), ages.find("70.5"), ages.find("(18.0, 65.0]"), ages.find("old")
    (0, 2, 1, -2)
    """

    summary: Histogram | None = None

    def __init__(self, labels: Iterable[Any], noun: str = "label", owner: str = "the list") -> None:
        super().__init__(labels, noun, owner)
        ends = [x.left for x in self.labels] + [x.right for x in self.labels]
        if isinstance(ends[0], Real):
            self.unit, self._zone, numbers = "numbers", None, np.array(ends, np.float64)
        else:
            times = pd.Series(ends)
            self.unit, self._zone = unit_of(times), getattr(times.dtype, "tz", None)
            numbers = as_numbers(times)
        left, right = numbers.reshape(2, -1)
        self._order = np.argsort(right)
        first = self.labels[0]
        self._lowest = (left if first.closed_left else np.nextafter(left, np.inf))[self._order]
        self._highest = (right if first.closed_right else np.nextafter(right, -np.inf))[self._order]
        self._have_gaps = (np.nextafter(self._highest[:-1], np.inf) < self._lowest[1:]).any()

    def locate_numbers(self, numbers: NDArray[np.float64]) -> Codes:
        cuts = self._highest[:-1]
        place: Any = (
            np.greater(numbers, cuts[:, None]).sum(axis=0, dtype=np.uint8)
            if len(cuts) < _FEW_CUTS
            else np.searchsorted(cuts, numbers)
        )
        lowest = self._lowest[place if self._have_gaps else 0]
        outside = np.flatnonzero(~((numbers >= lowest) & (numbers <= self._highest[-1])))
        codes: Codes = self._order.astype(np.int32).take(place)
        codes[outside] = np.where(np.isnan(numbers[outside]), BLANK, UNKNOWN)
        return codes

    def locate_values(self, numbers: Floats) -> Codes:
        """As `locate_numbers`, but a code such as -999, far from the fitted rows, is UNKNOWN."""
        codes = self.locate_numbers(numbers)
        if self.summary and self.unit == "numbers":
            low, high = self.summary.extremes.tolist()
            floor = 2 * low - high if low < 0 else max(2 * low - high, 0)
            far = np.flatnonzero((numbers < floor) | (numbers > 2 * high - low))
            if len(far := far[numbers[far] != 99]):  # That is too often a real age or price.
                codes[far[np.isin(numbers[far], MISSING_CODES)]] = UNKNOWN
        return codes

    def find(self, label: Any) -> int:
        code = super().find(label)
        if code != UNKNOWN or math.isnan(number := self._as_number(label)):
            return code
        return int(self.locate_values(np.array([number]))[0])

    def number(self, label: Any) -> float:
        """A raw value as a number. It is NaN for a label that names an interval, or nothing."""
        return self._as_number(label) if super().find(label) == UNKNOWN else math.nan

    def numbers(self, column: pd.Series) -> Floats:
        """The `number` of each cell."""
        if is_numeric(column) and unit_of(column) == self.unit:
            return as_numbers(in_zone(column, self._zone))
        positions, distinct = factorize(column)
        return np.array([*map(self.number, distinct), math.nan]).take(positions)

    def _as_number(self, label: Any) -> float:
        """NaN if it is another kind of thing. Dates as text must be in ISO order."""
        if self.unit == "numbers":
            return as_number(label)
        try:
            if self.unit == "dates" and isinstance(label, str | datetime.date | np.datetime64):
                moment = (
                    pd.to_datetime(label.strip(), format="ISO8601")
                    if isinstance(label, str)
                    else pd.Timestamp(label)
                )
                return float(as_numbers(in_zone(pd.Series([moment]), self._zone))[0])
            if self.unit == "durations" and isinstance(label, datetime.timedelta | np.timedelta64):
                return pd.Timedelta(label).total_seconds()
        except (ValueError, OverflowError):
            pass
        return math.nan

    def with_summary(self, summary: Histogram | None) -> Self:
        states = copy.copy(self)
        states.summary = summary
        return states

    def with_histogram(self, values: Floats, frequencies: Floats) -> Self:
        """With a summary of these `value_counts`, if there are any. Each must lie in a bin."""
        if not len(values):
            return self
        firsts = np.searchsorted(values, self._lowest).tolist()
        ends = np.searchsorted(values, self._highest, "right").tolist()
        spans = [slice(firsts[i], ends[i]) for i in np.argsort(self._order)]
        return self.with_summary(Histogram.of(values, frequencies, spans, self.unit != "numbers"))

    def bounds(self) -> tuple[Floats, Floats]:
        """By code, the least and the greatest number in each bin."""
        rank = np.argsort(self._order)
        return self._lowest[rank], self._highest[rank]

    def representatives(self, summary: Histogram) -> pd.Series:
        """By code, the mean of a bin's values, rounded as they were. An empty bin gives its
        middle or, if it is an outer one, its inner end."""
        lowest, highest = self.bounds()
        seen = summary.means[summary.counts > 0]
        middles = lowest.clip(min=np.minimum(seen.min(), highest)) / 2
        middles += highest.clip(max=np.maximum(seen.max(), lowest)) / 2
        means = [float(f"{mean:.14g}") for mean in summary.means]  # without the sum's rounding
        values = np.where(summary.counts > 0, means, middles).clip(lowest, highest)
        if step := summary.step:
            rounded = np.rint(values / step) * step
            rounded += step * ((rounded < lowest).astype(int) - (rounded > highest))
            values = np.where((lowest <= rounded) & (rounded <= highest), rounded, values)
        return self.as_values(values)

    def as_values(self, numbers: Floats) -> pd.Series:
        """The reverse of `numbers`."""
        if self.unit == "numbers":
            return pd.Series(numbers)
        spans = np.rint(numbers * 1e6).astype("timedelta64[us]")
        if self.unit == "durations":
            return pd.Series(spans)
        dates = pd.Series(np.datetime64(0, "us") + spans)
        return dates.dt.tz_localize("UTC").dt.tz_convert(self._zone) if self._zone else dates

    def encode(self, column: pd.Series) -> Codes:
        if is_numeric(column) and unit_of(column) == self.unit:
            return self.locate_values(self.numbers(column))
        return super().encode(column)

    def why_a_code(self, label: object) -> str:
        """For an unknown label that a bin would hold, and otherwise empty."""
        if not self.summary or self.locate_numbers(np.array([self._as_number(label)]))[0] < 0:
            return ""
        low, high = self.summary.extremes
        return (
            f"{shown(label)} looks like a code for a blank, since {self._owner} was fitted to "
            f"numbers between {low:g} and {high:g}. Make it blank, or if it is real, give a number "
            "next to it."
        )

    def why_unknown(self, label: object) -> str:
        kind = {"numbers": "number", "dates": "date like 2024-12-31"}.get(self.unit, "duration")
        hint = f"A {kind} within one of them will do."
        return self.why_a_code(label) or f"{super().why_unknown(label)} {hint}"


class RealLine(Intervals):
    """What a continuous variable has for states: one bin, so that it reads numbers alike."""

    def __init__(self, owner: str = "the variable", summary: Histogram | None = None) -> None:
        super().__init__([pd.Interval(-_LARGEST, _LARGEST)], "value", owner)
        if summary is not None and not (
            isinstance(summary, Histogram) and len(summary.counts) == 1
        ):
            raise InputError(f"The summary of {owner} is not one of numbers. Remove it, or refit.")
        self.summary = summary

    def find(self, label: Any) -> int:
        is_plain = isinstance(label, float) and abs(label) < _LARGEST and label % 1
        return 0 if is_plain else super().find(label)

    def why_unknown(self, label: object) -> str:
        return self.why_a_code(label) or (
            f"{self._owner} is continuous, and takes a finite number, not {shown(label)}."
        )

    def checked(self, label: object) -> float:
        """As a number."""
        self.code(label)
        if math.isnan(number := as_number(label)):
            raise InputError(self.why_unknown(label))
        self.announce_far(np.array([number]))
        return number

    def announce_negative(self, answers: Any) -> None:
        """A normal curve reaches below zero, even for a column that never did."""
        if self.summary and self.summary.extremes[0] >= 0 and np.any(answers < 0):
            warn(
                f"An answer for {self._owner} is negative, which no fitted row was: a normal curve "
                "suits it badly here. Fit its logarithm, or leave it in bins."
            )

    def announce_far(self, numbers: Floats) -> None:
        """A line that fits the rows may not hold far beyond them."""
        if self.summary:
            low, high = self.summary.extremes.tolist()
            margin = (high - low) / 2 + 1e-9 * abs(high)
            far = numbers[(numbers < low - margin) | (numbers > high + margin)]
            if len(far):
                warn(
                    f"{self._owner} was fitted to numbers between {low:g} and {high:g}, so the "
                    f"answer for {listed(np.unique(far).tolist(), 3)} is an extrapolation."
                )
