"""Where to cut a numeric column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import xlogy

from ...datasets.errors import InputError, require_choice, require_count, shown
from ...datasets.labels import BLANK, Codes
from ...reasoning.compute.budget import require_memory
from ...reasoning.compute.compiling import Floats

BINNINGS = ("quantile", "uniform", "mdl")


def choose_cuts(numbers: Floats, bins: Any, binning: str, classes: Codes | None) -> Floats:
    """`bins` is their number, or else the cuts themselves. Each bin includes its upper end."""
    require_choice("binning", binning, BINNINGS)
    if np.ndim(bins):
        return _given(bins)
    require_count("bins", bins, least=1)
    if binning == "mdl" and classes is None:
        raise InputError("binning='mdl' cuts where the classes change, so it needs a target.")
    known = (
        ~np.isnan(numbers)
        if classes is None or binning != "mdl"
        else ~np.isnan(numbers) & (classes != BLANK)
    )
    values, places, counts = (
        np.unique(numbers[known], return_inverse=True, return_counts=True)
        if binning == "mdl"
        else _tallied(numbers[known])
    )
    if len(values) < 2:
        return np.empty(0)
    if binning == "uniform":
        shares = np.arange(1, bins) / bins
        return np.unique(values[0] * (1 - shares) + values[-1] * shares)
    if classes is not None and binning == "mdl":
        after = _by_description_length(places, classes[known], len(values))
    else:
        after = _by_quantile(counts, bins)
    return np.array([_between(values[i], values[i + 1]) for i in after], np.float64)


def _tallied(numbers: Floats) -> tuple[Any, None, Any]:
    values, counts = np.unique(numbers, return_counts=True)
    return values, None, counts


def _given(cuts: Sequence[float]) -> Floats:
    try:
        given = np.array(cuts, np.float64)
    except (TypeError, ValueError):
        given = np.array([np.nan])
    if given.ndim != 1 or np.isnan(given).any() or (np.diff(given) <= 0).any():
        raise InputError(f"Cuts must be rising numbers, not {shown(cuts)}.")
    return given[np.isfinite(given)]


def _between(lower: float, upper: float) -> float:
    """The middle, without the stray digits of binary fractions."""
    middle = lower / 2 + upper / 2
    return next((x for x in (float(f"{middle:.12g}"), middle) if lower <= x < upper), lower)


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


def _by_description_length(places: Any, classes: Codes, distinct: int) -> list[int]:
    """Fayyad and Irani's rule (1993): cut where entropy falls most, while that pays for itself."""
    width = int(classes.max()) + 1
    require_memory(48.0 * distinct * width, "Binning a column by class", "Use binning='quantile'.")
    below = np.zeros((width, distinct + 1))
    below[:, 1:] = (
        np.bincount(classes.astype(np.intp) * distinct + places, minlength=width * distinct)
        .reshape(width, -1)
        .cumsum(axis=1)
    )
    cuts, pending = [], [(0, distinct)]
    while pending:
        first, last = pending.pop()
        whole = below[:, last] - below[:, first]
        if last - first < 2 or np.count_nonzero(whole) < 2:
            continue
        lefts = below[:, first + 1 : last] - below[:, [first]]
        after = _bits(lefts) + _bits(whole[:, None] - lefts)
        best = int(np.argmax(after < after.min() + 1e-9))
        parts = np.column_stack([whole, lefts[:, best], whole - lefts[:, best]])
        present = np.count_nonzero(parts, axis=0)
        price = (
            np.log2(whole.sum() - 1)
            + np.log2(float(3 ** min(int(present[0]), 600) - 2))
            + max(0, present[0] - 600) * np.log2(3)
        )
        price -= (present * _bits(parts) / parts.sum(axis=0)) @ [1, -1, -1]
        if _bits(whole) - after[best] > price:
            cuts.append(first + best)
            pending += [(first, first + best + 1), (first + best + 1, last)]
    return sorted(cuts)


def _bits(counts: Any) -> Any:
    """Rows times entropy, for counts by class along the first axis."""
    rows = counts.sum(axis=0)
    return (xlogy(rows, rows) - xlogy(counts, counts).sum(axis=0)) / np.log(2)
