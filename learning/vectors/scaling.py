"""Standard and min-max scaling, and bounds that keep some columns within their training range.

Every new row is later than the training rows. Scaled by their spread, a date a year on would
outweigh all the other columns in a distance or a weighted sum. So would a new value in a column
that has hardly shown a spread.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from ...datasets._base.errors import require_choice
from ...datasets.encoded import Encoded
from ...datasets.kinds import require_squarable
from ...reasoning._jit.arithmetic import extremes, sum_of, sum_of_known
from ...reasoning._jit.compiler import Floats, kernel, read_only, uint64
from .._base.array_checks import is_array

SCALES = ("standard", "minmax", None)
UNBOUNDED = np.array([[-np.inf], [np.inf]])
_EXCEPTIONS_PER_UNIT = 5
_TREND_LEVEL = 0.001
_ROWS_AT_ONCE = 1024  # which stay in the cache while the columns go by


class Cells(NamedTuple):
    """Numbers by column and row, in whichever order they lie, so that they need no copy."""

    flat: Floats
    column_step: int
    row_step: int
    n_rows: int


def flattened(numbers: Floats) -> Cells:
    columns, rows = numbers.shape
    if numbers.flags.c_contiguous:
        return Cells(read_only(numbers.ravel()), rows, 1, rows)
    return Cells(read_only(numbers.ravel("F")), 1, columns, rows)


class Scaling(NamedTuple):
    """By numeric column. A cell becomes (cell - origin) * factor."""

    origin: Floats
    factor: Floats  # 0 for a constant column, which says nothing
    mean: Floats
    sum_of_squares: Floats  # of the deviations from the mean
    n_known: Floats
    minimum: Floats
    maximum: Floats
    modes: Floats | None = None  # a value that fills nearly every cell, and its count; else zeros

    @property
    def std(self) -> Floats:
        return np.sqrt(self.sum_of_squares / np.maximum(self.n_known, 1))

    @property
    def least_spread(self) -> Floats:
        """For a nearly constant column, whose deviation is too small to divide by. Otherwise 0."""
        _, mode_count = (0, 0) if self.modes is None else self.modes
        exceptions = self.n_known - mode_count
        least = (self.maximum - self.minimum) / np.maximum(exceptions / _EXCEPTIONS_PER_UNIT, 1)
        return np.where((least > self.std) & (10 * exceptions <= self.n_known), least, 0)

    def is_sound(self, columns: int) -> bool:
        *statistics, modes = self
        return all(is_array(statistic, np.float64, columns) for statistic in statistics) and (
            modes is None or is_array(modes, np.float64, 2, columns)
        )


def scaling_of(
    numbers: Floats,
    scale: str | None,
    earlier: Scaling | None = None,
    weights: Floats | None = None,
) -> Scaling:
    """For these rows together with any that gave an `earlier` one. `weights` count as repeats."""
    require_choice("scale", scale, SCALES)
    mean, squares, count, low, high = np.zeros((5, len(numbers)))
    if weights is not None:
        numbers, weights = numbers.compress(weights > 0, axis=1), weights[weights > 0]
    _describe(flattened(numbers), mean, squares, count, low, high)
    if weights is not None:
        is_known = ~np.isnan(numbers)
        offsets, count = np.where(is_known, numbers - mean[:, None], 0), is_known @ weights
        shift = offsets @ weights / np.where(count > 0, count, 1)
        mean, squares = mean + shift, ((offsets - shift[:, None]) * is_known) ** 2 @ weights
    if earlier:
        shift, fraction = mean - earlier.mean, count / np.maximum(count + earlier.n_known, 1)
        squares += earlier.sum_of_squares + shift**2 * earlier.n_known * fraction
        mean, count = earlier.mean + shift * fraction, count + earlier.n_known
        low, high = np.fmin(low, earlier.minimum), np.fmax(high, earlier.maximum)
    scaling = Scaling(np.zeros_like(mean), np.ones_like(mean), mean, squares, count, low, high)
    if scale is None:
        return scaling
    origin, spread = (
        (mean, scaling.std) if scale == "standard" else (np.nan_to_num(low), high - low)
    )
    return scaling._replace(origin=origin, factor=1 / np.where(spread > 0, spread, np.inf))


def table_scaling(
    table: Encoded,
    scale: str | None,
    earlier: Scaling | None = None,
    damped: bool = True,
    weights: Floats | None = None,
) -> Scaling:
    """If `damped`, a nearly constant column spans one unit, or one for every five exceptions.

    A flag that is set once in n rows is √n deviations out, and would outweigh every other column.
    """
    numbers = table.numbers
    with np.errstate(all="ignore"):
        scaling = scaling_of(numbers, scale, earlier, weights)
    require_squarable(np.c_[scaling.minimum, scaling.maximum], table.schema.numeric_names)
    if scale is None or not damped:
        return scaling
    modes = np.zeros((2, len(numbers)))
    by_row = np.ones(len(table)) if weights is None else weights
    _find_modes(flattened(numbers), read_only(by_row), modes)
    if earlier and (before := earlier.modes) is not None:
        (mode, count), (earlier_mode, earlier_count) = modes, before
        count += earlier_count * (earlier_mode == mode)
        modes = np.where(earlier_count > count, before, modes)
    scaling = scaling._replace(modes=modes)
    least = scaling.least_spread
    np.divide(1, least, out=scaling.factor, where=least * scaling.factor > 1)
    return scaling


def bounds_of(table: Encoded, scaling: Scaling) -> Floats | None:
    """The least and the greatest value of each numeric column, infinite if it is not bounded."""
    schema, is_bounded = table.schema, scaling.least_spread > 0
    if "dates" in schema.units:
        is_bounded |= np.equal(schema.units, "dates")[schema.numeric] & (scaling.n_known > 0)
    if not is_bounded.any():
        return None
    return np.where(is_bounded, [scaling.minimum, scaling.maximum], UNBOUNDED)


def widened(earlier: Floats | None, bounds: Floats | None) -> Floats | None:
    """The later `bounds`, but a column that was free stays free."""
    if earlier is None or bounds is None:
        return None
    return np.where(np.isinf(earlier), earlier, bounds)


def freed_trends(
    bounds: Floats, numbers: Floats, slopes: Floats, nets: Floats, error: Callable[[Floats], float]
) -> Floats:
    """Frees each column without whose slope an F-test finds the mean squared `error` larger."""
    degrees, bounds = len(nets) - 2, bounds.copy()
    critical = (1 + fdtri(1, degrees, 1 - _TREND_LEVEL) / max(degrees, 1)) * error(nets.copy())
    for slot in np.flatnonzero(np.isfinite(bounds[0])):
        cells = numbers[:, slot]
        if error(nets - slopes[slot] * (cells - cells.mean())) > critical:
            bounds[:, [slot]] = UNBOUNDED
    return bounds


def clipped(table: Encoded, bounds: Floats | None) -> Encoded:
    if bounds is None:
        return table
    return Encoded(table.schema, table.numbers.clip(*bounds[:, :, None]), table.codes)


def are_bounds(bounds: Floats | None, columns: int) -> bool:
    return bounds is None or is_array(bounds, np.float64, 2, columns)


@kernel
def _run_of(cells: Cells, slot: int, first: int, buffer: Floats) -> Floats:
    """A column's cells from the `first` on, as many as the buffer holds."""
    run = buffer[: min(len(buffer), cells.n_rows - first)]
    start = slot * cells.column_step + first * cells.row_step
    for row in range(len(run)):
        run[row] = cells.flat[uint64(start + row * cells.row_step)]
    return run


@kernel
def _find_modes(cells: Cells, weights: Floats, modes: Floats) -> None:
    """Boyer and Moore's majority vote, given up once no value can fill nine cells in ten."""
    most_losses, buffer = sum_of(weights) / 10, np.empty(_ROWS_AT_ONCE)
    votes = np.zeros((modes.shape[1], 3))
    for first in range(0, cells.n_rows, _ROWS_AT_ONCE):
        for slot, vote in enumerate(votes):
            leader, lead, losses = vote[0], vote[1], vote[2]
            if losses > most_losses:
                continue
            for row, cell in enumerate(_run_of(cells, slot, first, buffer)):
                weight = weights[uint64(first + row)]
                if cell == leader:
                    lead += weight
                elif not np.isnan(cell):
                    lead, losses = lead - weight, losses + min(lead, weight)
                    if lead < 0:
                        leader, lead = cell, -lead
                    if losses > most_losses:
                        break
            vote[0], vote[1], vote[2] = leader, lead, losses
    for slot, vote in enumerate(votes):
        if vote[2] <= most_losses:
            modes[0, slot] = vote[0]
            for row in range(cells.n_rows):
                is_mode = cells.flat[slot * cells.column_step + row * cells.row_step] == vote[0]
                modes[1, slot] += weights[row] * is_mode


@kernel
def _describe(
    cells: Cells, mean: Floats, squares: Floats, count: Floats, low: Floats, high: Floats
) -> None:
    """Each run's sums are merged into its column's, as by Chan, Golub and LeVeque."""
    buffer, low[:], high[:] = np.empty(_ROWS_AT_ONCE), np.nan, np.nan
    for first in range(0, cells.n_rows, _ROWS_AT_ONCE):
        for slot in range(len(mean)):
            run = _run_of(cells, slot, first, buffer)
            least, greatest = extremes(run)
            known, total, _ = sum_of_known(run, least)
            if known:
                middle, share = least + total / known, known / (count[slot] + known)
                shift = middle - mean[slot]
                squares[slot] += sum_of_known(run, middle)[2] + share * count[slot] * shift * shift
                mean[slot], count[slot] = mean[slot] + share * shift, count[slot] + known
                low[slot], high[slot] = np.fmin(low[slot], least), np.fmax(high[slot], greatest)
