"""Where to cut a numeric column."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy

from ...datasets.errors import InputError, require_choice, require_count, shown
from ...datasets.intervals import Intervals, in_zone, intervals_between
from ...datasets.kinds import as_numbers
from ...datasets.labels import BLANK, Codebook, Codes
from ...reasoning.compute.budget import require_memory
from ...reasoning.compute.compiling import Floats

BINNINGS = ("quantile", "uniform", "mdl")
_DEFAULT_BINS = 4


def bins_by_column(bins: Any, names: Codebook) -> tuple[dict[int, Any], Any]:
    """What `bins` asks for some columns, by their positions, and what it asks for the rest."""
    if isinstance(bins, Mapping):
        return {names.code(name): own for name, own in bins.items()}, _DEFAULT_BINS
    return {}, _DEFAULT_BINS if bins is None else bins


@dataclass(frozen=True)
class Binning:
    """`bins` is their number, or else the cuts themselves. Each bin includes its upper end."""

    bins: Any
    method: str
    classes: Codes | None = None
    weights: Floats | None = None

    def apply(self, numbers: Floats, unit: str, zone: Any = None) -> tuple[Codebook, Codes]:
        require_choice("binning", self.method, BINNINGS)
        if not np.ndim(self.bins):
            cuts = self.cuts(numbers, rounded=unit == "numbers")
        elif unit == "numbers":
            cuts = _given(self.bins)
        else:
            given = pd.Series(
                (pd.to_datetime if unit == "dates" else pd.to_timedelta)(list(self.bins))
            )
            cuts = _given(as_numbers(in_zone(given, zone)))
        states = Intervals(intervals_between(cuts, unit, zone, numbers))
        return states, states.locate_numbers(numbers)

    def cuts(self, numbers: Floats, rounded: bool = True) -> Floats:
        require_count("bins", self.bins, least=1)
        known = (
            ~np.isnan(numbers) if self.weights is None else ~np.isnan(numbers) & (self.weights > 0)
        )
        if self.weights is None and self.method != "mdl":  # which is quicker without the places
            values, counts = np.unique(numbers[known], return_counts=True)
        else:
            values, places = np.unique(numbers[known], return_inverse=True)
            weights = np.ones(len(places)) if self.weights is None else self.weights[known]
            counts = np.bincount(places, weights)
        if len(values) < 2:
            return np.empty(0)
        if self.method == "uniform":
            shares = np.arange(1, self.bins) / self.bins
            return np.unique(values[0] * (1 - shares) + values[-1] * shares)
        after = []
        if self.method == "mdl":
            if self.classes is None:
                raise InputError(
                    "binning='mdl' cuts where the classes change, so it needs a target."
                )
            classes = self.classes[known]
            after = _by_description_length(
                places, np.maximum(classes, 0), weights * (classes != BLANK)
            )
        # A column that tells nothing alone may do so together with others.
        after = after or _by_quantile(counts, self.bins)
        return np.array([_between(values[i], values[i + 1], rounded) for i in after], np.float64)


def _given(cuts: Any) -> Floats:
    try:
        given = np.array(cuts, np.float64)
    except (TypeError, ValueError):
        given = np.array([np.nan])
    if given.ndim != 1 or np.isnan(given).any() or (np.diff(given) <= 0).any():
        raise InputError(f"Cuts must be rising numbers, not {shown(cuts)}.")
    return given[np.isfinite(given)]


def _between(lower: float, upper: float, rounded: bool) -> float:
    """Near the middle, with few digits."""
    middle = lower / 2 + upper / 2
    near = (float(f"{middle:.{digits}g}") for digits in range(1 if rounded else 17, 18))
    return next((x for x in near if abs(x - middle) <= upper / 8 - lower / 8 and x < upper), lower)


def _by_quantile(counts: Any, bins: int) -> list[int]:
    """The values to cut after. What a very common value leaves is shared out anew."""
    if len(counts) <= bins:
        return list(range(len(counts) - 1))
    below, cuts = counts.cumsum(), [-1]
    for left in range(bins, 1, -1):
        first, used = cuts[-1] + 1, below[cuts[-1]] if len(cuts) > 1 else 0
        if first < len(counts) - 1:
            cuts.append(
                first + int(abs(below[first:-1] - used - (below[-1] - used) / left).argmin())
            )
    return cuts[1:]


def _by_description_length(places: Any, classes: Codes, weights: Floats) -> list[int]:
    """Fayyad and Irani's rule (1993): cut where entropy falls most, while that pays for itself."""
    width, distinct = int(classes.max()) + 1, int(places.max()) + 1
    require_memory(48.0 * distinct * width, "Binning a column by class", "Use binning='quantile'.")
    below = np.zeros((width, distinct + 1))
    below[:, 1:] = (
        np.bincount(classes.astype(np.intp) * distinct + places, weights, width * distinct)
        .reshape(width, -1)
        .cumsum(axis=1)
    )
    cuts, pending = [], [(0, distinct)]
    while pending:
        first, last = pending.pop()
        whole = below[:, last] - below[:, first]
        if last - first < 2 or np.count_nonzero(whole) < 2 or whole.sum() < 2:
            continue
        lefts = below[:, first + 1 : last] - below[:, [first]]
        after = _bits(lefts) + _bits(np.maximum(whole[:, None] - lefts, 0))
        best = int(np.argmax(after < after.min() + 1e-9))
        parts = np.column_stack([whole, lefts[:, best], whole - lefts[:, best]])
        present = np.count_nonzero(parts, axis=0)
        price = (
            np.log2(whole.sum() - 1)
            + np.log2(float(3 ** min(int(present[0]), 600) - 2))
            + max(0, present[0] - 600) * np.log2(3)
        )
        price -= (present * _bits(parts) / np.maximum(parts.sum(axis=0), 1e-300)) @ [1, -1, -1]
        if _bits(whole) - after[best] > price:
            cuts.append(first + best)
            pending += [(first, first + best + 1), (first + best + 1, last)]
    return sorted(cuts)


def _bits(counts: Any) -> Any:
    """Rows times entropy, for counts by class along the first axis."""
    rows = counts.sum(axis=0)
    xlogy = scipy.special.xlogy  # loaded on first use
    return (xlogy(rows, rows) - xlogy(counts, counts).sum(axis=0)) / np.log(2)
