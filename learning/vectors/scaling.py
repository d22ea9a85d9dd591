"""Putting numeric columns on a common scale."""

from typing import NamedTuple

import numpy as np

from ...datasets.encoded import Encoded
from ...datasets.errors import require_choice
from ...datasets.kinds import require_squarable
from ...reasoning.compute.arithmetic import extremes, sum_of_known
from ...reasoning.compute.compiling import Floats, kernel, read_only

SCALES = ("standard", "minmax", None)


class Scaling(NamedTuple):
    """By numeric column. A cell becomes (cell - origin) * factor."""

    origin: Floats
    factor: Floats  # 0 for a constant column, which says nothing
    mean: Floats
    squares: Floats  # of the deviations from the mean
    known: Floats  # cells
    low: Floats
    high: Floats


def scaling_of(numbers: Floats, scale: str | None, earlier: Scaling | None = None) -> Scaling:
    """For these rows together with any that gave an `earlier` one."""
    require_choice("scale", scale, SCALES)
    mean, squares, known, low, high = figures = np.zeros((5, len(numbers)))
    _describe(read_only(numbers), figures)
    if earlier:
        shift, share = mean - earlier.mean, known / np.maximum(known + earlier.known, 1)
        squares += earlier.squares + shift**2 * earlier.known * share
        mean, known = earlier.mean + shift * share, known + earlier.known
        low, high = np.fmin(low, earlier.low), np.fmax(high, earlier.high)
    origin, spread = (
        (mean, np.sqrt(squares / np.maximum(known, 1)))
        if scale == "standard"
        else (np.nan_to_num(low), high - low)
    )
    if scale is None:
        origin, spread = np.zeros_like(mean), np.ones_like(mean)
    return Scaling(
        origin, 1 / np.where(spread > 0, spread, np.inf), mean, squares, known, low, high
    )


def table_scaling(table: Encoded, scale: str | None, earlier: Scaling | None = None) -> Scaling:
    with np.errstate(all="ignore"):
        scaling = scaling_of(table.numbers, scale, earlier)
    require_squarable(np.column_stack([scaling.low, scaling.high]), table.schema.numeric_names)
    return scaling


@kernel
def _describe(numbers: Floats, figures: Floats) -> None:
    for slot in range(len(numbers)):
        low, high = extremes(numbers[slot])
        known, total, _ = sum_of_known(numbers[slot], low)
        figures[2, slot] = known
        figures[3, slot], figures[4, slot] = (low, high) if known else (np.nan, np.nan)
        if known:
            figures[0, slot] = mean = low + total / known
            figures[1, slot] = sum_of_known(numbers[slot], mean)[2]
