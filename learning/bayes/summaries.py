"""What naive Bayes keeps of each column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...datasets.labels import BLANK, Codes
from ...reasoning.compute.arithmetic import sum_of_known
from ...reasoning.compute.budget import require_memory
from ...reasoning.compute.compiling import Floats, Ints, kernel, read_only, u

_ROWS_AT_ONCE = 1024  # so that their sums stay in the cache


@dataclass(frozen=True)
class Counts:
    """A categorical column: rows by category and class."""

    table: Floats

    @classmethod
    def of(cls, codes: Codes, categories: int, y: Codes, classes: int) -> Self:
        require_memory(
            24.0 * categories * classes, "Counting a column", "Leave out id-like columns."
        )
        cells = (codes.astype(np.intp) - BLANK) * classes + y  # blanks land in a row of their own
        counts = np.bincount(cells, minlength=(categories + 1) * classes)
        return cls(counts.reshape(-1, classes)[1:].astype(np.float64))

    def plus(self, earlier: Self, places: Ints) -> Self:
        table = self.table.copy()
        table[: len(earlier.table), places] += earlier.table
        return type(self)(table)

    def probabilities(self, alpha: float) -> Floats:
        smoothed = np.where(self.table.any(axis=0), self.table + alpha, 1.0)
        probabilities: Floats = smoothed / smoothed.sum(axis=0)
        return probabilities

    def logs(self, alpha: float) -> Floats:
        """With a last row of zeros, which BLANK picks. They are kept for the next call."""
        kept_for, logs = vars(self).get("_logs", (None, self.table))
        if kept_for != alpha:
            logs = np.zeros((len(self.table) + 1, self.table.shape[1]))
            with np.errstate(divide="ignore"):
                np.log(self.probabilities(alpha), out=logs[:-1])
            vars(self)["_logs"] = alpha, logs
        return logs  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Moments:
    """By numeric column and class: known cells, their mean and their squared deviations.

    Means are measured from `origin`, a value of the column, so that timestamps keep their digits.
    """

    origin: Floats
    count: Floats
    mean: Floats
    squares: Floats

    @classmethod
    def of(cls, numbers: Floats, y: Codes, classes: int, origin: Floats) -> Self:
        """An `origin` of NaN is filled in."""
        count, mean, squares = np.zeros((3, len(numbers), classes))
        starts = np.append(0, np.bincount(y, minlength=classes).cumsum())
        _accumulate(read_only(numbers), y, starts, origin, count, mean, squares)
        return cls(np.nan_to_num(origin), count, mean, squares)

    def plus(self, earlier: Self, slots: Ints, places: Ints) -> Self:
        """Chan, Golub and LeVeque's rule for pooling two samples."""
        count, mean, squares = before = np.zeros((3, *self.count.shape))
        moved = earlier.mean + (earlier.origin - self.origin[slots])[:, None] * (earlier.count > 0)
        before[:, slots[:, None], places] = earlier.count, moved, earlier.squares
        shift, share = self.mean - mean, self.count / np.maximum(count + self.count, 1)
        squares += self.squares + shift**2 * count * share
        return type(self)(self.origin, count + self.count, mean + shift * share, squares)

    def normals(self, smoothing: float) -> tuple[Floats, Floats]:
        """Means and variances. A class with no known cell gets the whole column's."""
        total, seen = np.maximum(self.count.sum(axis=1, keepdims=True), 1), self.count > 0
        overall = (self.count * self.mean).sum(axis=1, keepdims=True) / total
        spread = (self.squares + self.count * (self.mean - overall) ** 2).sum(
            axis=1, keepdims=True
        ) / total
        variance = np.where(seen, self.squares / np.maximum(self.count, 1), spread)
        return np.where(seen, self.mean, overall), variance + smoothing * spread

    def log_densities(
        self, numbers: Floats, smoothing: float, slots: slice = slice(None)
    ) -> Floats:
        """By class and row, summed over the columns."""
        mean, variance = (figure[slots] for figure in self.normals(smoothing))
        out = np.zeros((mean.shape[1], numbers.shape[1]))
        _add_log_densities(
            read_only(numbers[slots]), read_only(self.origin[slots]), mean, variance, out
        )
        return out


@kernel
def _accumulate(
    numbers: Floats,
    y: Codes,
    starts: Ints,
    origin: Floats,
    count: Floats,
    mean: Floats,
    squares: Floats,
) -> None:
    """A column's cells are first grouped by class, so that their sums vectorise."""
    order, cells, filled = np.empty(len(y), np.uint64), np.empty(len(y)), starts.copy()
    for row in range(len(y)):
        order[u(filled[u(y[row])])] = row
        filled[u(y[row])] += 1
    for slot in range(len(numbers)):
        column = numbers[slot]
        for row in range(len(y)):
            if not np.isnan(origin[slot]):
                break
            origin[slot] = column[row]
        for place in range(len(y)):
            cells[place] = column[order[place]]
        for k in range(len(starts) - 1):
            own = cells[starts[k] : starts[k + 1]]
            known, total, _ = sum_of_known(own, origin[slot])
            if known:
                count[slot, k], mean[slot, k] = known, total / known
                # The centre is rounded, and the offsets' sum says by how much.
                _, total, spread = sum_of_known(own, origin[slot] + total / known)
                squares[slot, k] = max(0.0, spread - total / known * total)


@kernel
def _add_log_densities(
    numbers: Floats, origin: Floats, mean: Floats, variance: Floats, out: Floats
) -> None:
    for first in range(0, out.shape[1], _ROWS_AT_ONCE):
        for slot in range(len(numbers)):
            cells, zero = numbers[slot][first : first + _ROWS_AT_ONCE], origin[slot]
            for k in range(len(out) if variance[slot, 0] else 0):  # A constant column says nothing.
                sums, centre = out[k][first:], mean[slot, k]
                constant, scale = (
                    -0.5 * np.log(2 * np.pi * variance[slot, k]),
                    (2 * variance[slot, k]) ** -0.5,
                )
                for i in range(len(cells)):
                    deviation = ((cells[i] - zero) - centre) * scale
                    sums[i] += constant - deviation * deviation if cells[i] == cells[i] else 0.0
