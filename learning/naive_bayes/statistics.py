"""The sufficient statistics that naive Bayes keeps of each column, which add up over parts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import chdtrc

from ...datasets.labels import BLANK, Codes
from ...reasoning._base.limits import require_memory
from ...reasoning._jit.arithmetic import extremes, minus
from ...reasoning._jit.compiler import Floats, Ints, kernel, read_only, summing_part, uint64
from .._base.array_checks import is_array
from .._base.targets import Target

LEAST, GREATEST = range(2)  # the ends of a column's range


@dataclass(frozen=True)
class Counts:
    """A categorical column: rows by category and class."""

    table: Floats

    @classmethod
    def of(cls, codes: Codes, categories: int, target: Target) -> Self:
        y, classes = target.values, target.class_count
        require_memory(
            24.0 * categories * classes, "Counting a column", "Leave out id-like columns."
        )
        cells = (codes.astype(np.intp) - BLANK) * classes + y  # blanks land in a row of their own
        counts = np.bincount(cells, target.weights, minlength=(categories + 1) * classes)
        return cls(counts.reshape(-1, classes)[1:].astype(np.float64))

    def plus(self, earlier: Self, places: Ints) -> Self:
        table = self.table.copy()
        table[: len(earlier.table), places] += earlier.table
        return type(self)(table)

    def probabilities(self, alpha: float) -> Floats:
        """P(category | class) = (count + alpha) / (the class's count + alpha * categories).

        It is uniform for a class with no known cell, where an alpha of 0 would give 0 / 0.
        """
        smoothed = np.where(self.table.any(axis=0), self.table + alpha, 1.0)
        probabilities: Floats = smoothed / smoothed.sum(axis=0)
        return probabilities

    def p_value(self, unit_weight: float) -> float:
        """Of Pearson's chi-squared test that the category says nothing of the class."""
        table = self.table[self.table.any(axis=1)][:, self.table.any(axis=0)] / unit_weight
        if min(table.shape) < 2:
            return 1.0
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
        return float(chdtrc(freedom, ((table - expected) ** 2 / expected).sum()))

    @cached_property
    def _logs_by_alpha(self) -> dict[float, Floats]:
        return {}

    def log_probabilities(self, alpha: float) -> Floats:
        """With a last row of zeros, which BLANK picks."""
        if alpha not in self._logs_by_alpha:
            with np.errstate(divide="ignore"):
                logs = np.log(self.probabilities(alpha))
            self._logs_by_alpha[alpha] = np.vstack([logs, np.zeros(logs.shape[1])])
        return self._logs_by_alpha[alpha]


class Extremes(NamedTuple):
    """Each numeric column's least and greatest value, and the rows of each class that have them.

    A blank column has NaN for both. The rows of a constant one count only for the least.
    """

    values: Floats  # by end and column
    counts: Floats  # by end, column and class


@dataclass(frozen=True)
class Moments:
    """By numeric column and class: known cells, their mean and their squared deviations.

    Means are measured from `origin`, a value of the column, so that timestamps keep their digits.
    If there are `extremes`, the cells that those count are left out of the other fields.
    """

    origin: Floats
    count: Floats
    mean: Floats
    squares: Floats
    extremes: Extremes | None = None

    @cached_property
    def derived(self) -> dict[Any, Any]:
        """The densities that were made from these, by their settings."""
        return {}

    @classmethod
    def empty(cls, origin: Floats, classes: int, with_extremes: bool) -> Self:
        count, mean, squares = np.zeros((3, len(origin), classes))
        extremes = Extremes(np.full((2, len(origin)), np.nan), np.zeros((2, *count.shape)))
        return cls(origin, count, mean, squares, extremes if with_extremes else None)

    @classmethod
    def of(cls, numbers: Floats, target: Target, origin: Floats, with_extremes: bool) -> Self:
        """An `origin` of NaN is filled in."""
        y, moments = target.values, cls.empty(origin, target.class_count, with_extremes=True)
        weights = read_only(np.ones(len(y)) if target.weights is None else target.weights)
        starts = np.append(0, np.bincount(y, minlength=target.class_count).cumsum())
        sums = origin, moments.count, moments.mean, moments.squares, moments.extremes
        _accumulate(read_only(numbers), y, weights, starts, with_extremes, *sums)
        return moments if with_extremes else replace(moments, extremes=None)

    def plus(self, earlier: Self, slots: Ints, places: Ints) -> Self:
        """With the rows of `earlier`, whose columns are at `slots` and classes at `places`."""
        moved = self.empty(self.origin, self.count.shape[1], earlier.extremes is not None)
        cells, shift = np.ix_(slots, places), earlier.origin - self.origin[slots]
        moved.count[cells], moved.squares[cells] = earlier.count, earlier.squares
        moved.mean[cells] = earlier.mean + shift[:, None] * (earlier.count > 0)
        if not (self.extremes and moved.extremes and earlier.extremes):
            return self._pooled(moved.count, moved.mean, moved.squares)
        moved.extremes.values[:, slots] = earlier.extremes.values
        moved.extremes.counts[:, slots[:, None], places] = earlier.extremes.counts
        values = np.concatenate([self.extremes.values, moved.extremes.values])
        count = np.concatenate([self.extremes.counts, moved.extremes.counts])
        ends = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
        is_least = values == ends[LEAST]
        is_greatest = (values == ends[GREATEST]) & ~is_least
        at_ends = (np.array([is_least, is_greatest])[..., None] * count).sum(axis=1)
        inner = self._pooled(moved.count, moved.mean, moved.squares).including(
            values, count * ~(is_least | is_greatest)[..., None]
        )
        return replace(inner, extremes=Extremes(ends, at_ends))

    def including(self, values: Floats, count: Floats) -> Self:
        """With more cells: groups of one value for each column, and a count for each class."""
        offsets = np.where(np.isnan(values), 0, values - self.origin)[..., None]
        total = count.sum(axis=0)
        mean = ratio((count * offsets).sum(axis=0), total)
        return self._pooled(total, mean, (count * (offsets - mean) ** 2).sum(axis=0))

    def _pooled(self, count: Floats, mean: Floats, squares: Floats) -> Self:
        """Chan, Golub and LeVeque's rule for pooling two samples."""
        total, shift = self.count + count, self.mean - mean
        fraction = ratio(self.count, total)
        squares = self.squares + squares + shift**2 * count * fraction
        return type(self)(self.origin, total, mean + shift * fraction, squares)

    def means_and_variance(self) -> tuple[Floats, Floats]:
        """Each class's mean, or the column's if it has no known cell; and the column's variance."""
        total = row_sums(self.count)
        overall = ratio(row_sums(self.count * self.mean), total)
        squares = row_sums(self.squares + self.count * (self.mean - overall) ** 2)
        return np.where(self.count > 0, self.mean, overall), ratio(squares, total)

    def is_sound(self, columns: int, classes: int) -> bool:
        ends = self.extremes
        return (
            is_array(self.origin, np.float64, columns)
            and is_array(self.mean, np.float64, columns, classes)
            and bool(np.isfinite(self.origin[:, None] + self.mean).all())
            and all(are_counts(x, columns, classes) for x in (self.count, self.squares))
            and (ends is None or is_array(ends.values, np.float64, 2, columns))
            and (ends is None or are_counts(ends.counts, 2, columns, classes))
        )


def are_counts(array: Any, *shape: int) -> bool:
    return is_array(array, np.float64, *shape) and bool(((array >= 0) & (array < np.inf)).all())


def ratio(part: Any, whole: Any) -> Any:
    """With 0 for 0 / 0."""
    return part / np.maximum(whole, 5e-324)


def row_sums(by_class: Floats) -> Any:
    return by_class @ np.ones((by_class.shape[-1], 1))  # NumPy sums a short last axis slowly.


@summing_part
def _weighted_sums(
    cells: Floats, weights: Floats, least: float, greatest: float, centre: float
) -> tuple[float, float, float, tuple[float, float]]:
    """Of the cells between the extremes: weight, offsets, squares. Then each extreme's weight."""
    count, total, squares, at_least, at_greatest = 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(len(cells)):
        cell, weight = cells[i], weights[i]
        is_inner = (cell > least) & (cell < greatest)
        offset = minus(cell, centre) if is_inner else 0.0
        count += weight if is_inner else 0.0
        total, squares = total + weight * offset, squares + weight * offset * offset
        at_least += weight if cell == least else 0.0
        at_greatest += weight if cell == greatest else 0.0
    return count, total, squares, (at_least, at_greatest if least < greatest else 0.0)


@kernel
def _accumulate(
    numbers: Floats,
    y: Codes,
    weights: Floats,
    starts: Ints,
    with_extremes: bool,
    origin: Floats,
    counts: Floats,
    means: Floats,
    sums_of_squares: Floats,
    ends: Any,
) -> None:
    """A column's cells are first grouped by class, so that their sums vectorise."""
    order, filled = np.empty(len(y), np.uint64), starts.copy()
    cells, grouped_weights = np.empty(len(y)), np.empty(len(y))
    for row in range(len(y)):
        place = uint64(filled[uint64(y[row])])
        order[place], grouped_weights[place] = row, weights[row]
        filled[uint64(y[row])] += 1
    for slot in range(len(numbers)):
        column = numbers[slot]
        for row in range(len(y)):
            if not np.isnan(origin[slot]):
                break
            origin[slot] = column[row]
        origin[slot] = 0.0 if np.isnan(origin[slot]) else origin[slot]
        least, greatest = extremes(column) if with_extremes else (-np.inf, np.inf)
        ends.values[LEAST, slot], ends.values[GREATEST, slot] = least, greatest
        for place in range(len(y)):
            cells[place] = column[order[place]]
        for k in range(len(starts) - 1):
            in_class = cells[starts[k] : starts[k + 1]], grouped_weights[starts[k] : starts[k + 1]]
            count, total, _, at_ends = _weighted_sums(*in_class, least, greatest, origin[slot])
            ends.counts[LEAST, slot, k], ends.counts[GREATEST, slot, k] = at_ends
            if count:
                counts[slot, k], means[slot, k] = count, total / count
                # The centre is rounded, and the offsets' sum says by how much.
                centre = origin[slot] + total / count
                _, total, squares, _ = _weighted_sums(*in_class, least, greatest, centre)
                sums_of_squares[slot, k] = max(0.0, squares - total / count * total)
