"""The direction of a curve, in words."""

import numpy as np
import pandas as pd

from ...datasets._base.display import format_number
from ...reasoning._jit.compiler import Floats

FLAT = "flat"
# As shares of a curve's range: the setback that a steady rise may have, and that a peak's side may.
_SETBACK, _WOBBLE = 0.15, 0.25
_STRONG_CORRELATION = 0.7


def direction_of_numbers(curve: pd.Series) -> str:
    """Of a curve by number or date, in order. A blank's value may come last.

    >>> [direction_of_numbers(pd.Series(x)) for x in ([1, 2, 1.9, 4], [1, 4, 2], [3, 1, 3, 0])]
    ['rises', 'peaks near 1', 'highest near 0, lowest near 3']
    """
    known, blank = curve[curve.index.notna()], curve[curve.index.isna()]
    margin = _SETBACK * np.ptp(curve.to_numpy())
    words = _shape(known) if np.ptp(known.to_numpy()) > margin else FLAT
    if (blank > known.max() + margin).any():
        return f"{words}; higher when blank"
    return f"{words}; lower when blank" if (blank < known.min() - margin).any() else words


def direction_of_labels(curve: pd.Series, wording: str = "for {}") -> str:
    """
    >>> direction_of_labels(pd.Series({"own": 0.1, "rent": 0.3}))
    'highest for rent, lowest for own'
    """
    if _is_flat(curve.to_numpy()):
        return FLAT
    return f"highest {wording.format(curve.idxmax())}, lowest {wording.format(curve.idxmin())}"


def _shape(curve: pd.Series) -> str:
    if _is_flat(values := curve.to_numpy(np.float64)):
        return FLAT
    values = (values - values.min()) / np.ptp(values)
    top, bottom = (_value_text(curve.index[place]) for place in (values.argmax(), values.argmin()))
    for heights, words in (values, "rises"), (-values, "falls"):
        if _largest_fall(heights) <= _SETBACK:
            return words
    for heights, words in (values, f"peaks near {top}"), (-values, f"dips near {bottom}"):
        peak = heights.argmax()
        up, down = heights[: peak + 1], heights[peak:][::-1]
        is_turn = heights[peak] - max(heights[0], heights[-1]) > _WOBBLE
        if is_turn and max(_largest_fall(up), _largest_fall(down)) <= _WOBBLE:
            return words
    trend = np.corrcoef(values, np.arange(len(values)))[0, 1]
    if abs(trend) > _STRONG_CORRELATION:
        return "mostly rises" if trend > 0 else "mostly falls"
    return f"highest near {top}, lowest near {bottom}"


def _is_flat(values: Floats) -> bool:
    return bool(np.ptp(values) <= 1e-9 * abs(values).max())


def _largest_fall(values: Floats) -> float:
    return float((np.maximum.accumulate(values) - values).max())


def _value_text(value: float | pd.Timestamp | pd.Timedelta) -> str:
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, pd.Timedelta):
        return str(value)
    return (
        f"{value:.0f}" if 1000 <= value < 10_000 else format_number(value, 3)
    )  # It may be a year.
