"""Rows as vectors, without the zeros of their one-hot inputs."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...datasets.labels import Codes
from ...reasoning._base.limits import require_memory
from ...reasoning._jit.compiler import Floats, Ints, kernel

NO_INPUT = -1
FIRST_BLANK = -2
_CELLS_AT_ONCE = 1 << 21


class Vectors(NamedTuple):
    """A row's first inputs are its `numbers`, and the others are 0 unless `indices` names them.

    An index is an input that is 1, or NO_INPUT, or FIRST_BLANK - c for a blank in categorical
    column c, whose inputs then take their `means`.
    """

    numbers: Floats
    indices: Codes  # by row: one for each categorical column, then for each missing indicator
    spans: Ints  # by categorical column: its first input with a mean, and the one past its last
    means: Floats  # by input

    @property
    def n_rows(self) -> int:
        return len(self.numbers)

    @property
    def n_inputs(self) -> int:
        return len(self.means)

    def take(self, rows: NDArray[np.integer] | slice) -> Self:
        numbers, indices = map(np.ascontiguousarray, (self.numbers[rows], self.indices[rows]))
        return self._replace(numbers=numbers, indices=indices)

    def dot(self, weights: Floats) -> Floats:
        """The product with a matrix that has a row for each input."""
        product: Floats = self.numbers @ weights[: self.numbers.shape[1]]
        _add_rows(self.indices, self.by_index(weights), product)
        return product

    def by_index(self, weights: Floats) -> Floats:
        """Negative indices count from the end, where the blanks and NO_INPUT have their rows."""
        blanks = [self.means[a:b] @ weights[a:b] for a, b in self.spans[::-1].tolist()]
        return np.ascontiguousarray(np.vstack([weights, *blanks, np.zeros(weights.shape[1])]))

    def sums_by_group(self, groups: NDArray[Any], n_groups: int, weights: Floats) -> Floats:
        """By group and input."""
        shift = len(self.spans) + 1  # The negative indices are counted at the end.
        width = self.n_inputs + shift
        sums, ends = np.zeros((n_groups, width)), np.bincount(groups, None, n_groups).cumsum()
        for group, rows in enumerate(np.split(np.argsort(groups, kind="stable"), ends[:-1])):
            by_cell = weights[rows].repeat(self.indices.shape[1])
            counts = np.bincount(self.indices.take(rows, 0).ravel() + shift, by_cell, width)
            sums[group] = np.roll(counts, -shift)
            sums[group, : self.numbers.shape[1]] = weights[rows] @ self.numbers.take(rows, 0)
        for column, (first, last) in enumerate(self.spans):
            sums[:, first:last] += np.outer(sums[:, FIRST_BLANK - column], self.means[first:last])
        return sums[:, : self.n_inputs]

    def sum_of_squares(self, weights: Floats | None = None) -> float:
        blanks = [(self.means[first:last] ** 2).sum() for first, last in self.spans[::-1]]
        by_index = np.concatenate([np.ones(self.n_inputs), blanks, [0]])
        by_row = np.einsum("ij,ij->i", self.numbers, self.numbers)
        _add_rows(self.indices, by_index[:, None], by_row[:, None])
        return float(by_row.sum() if weights is None else by_row @ weights)

    def dense(self) -> Floats:
        if self.n_inputs == self.numbers.shape[1]:
            return self.numbers
        require_memory(
            8.0 * self.n_rows * self.n_inputs,
            f"A matrix of {self.n_rows:,} rows and {self.n_inputs:,} inputs",
            "Leave out columns with many categories, or work on fewer rows at a time.",
        )
        out, is_one = np.zeros((self.n_rows, self.n_inputs)), self.indices >= 0
        out[:, : self.numbers.shape[1]] = self.numbers
        out.ravel()[(self.indices + self.n_inputs * np.arange(self.n_rows)[:, None])[is_one]] = 1
        for column in np.flatnonzero(~is_one[:, : len(self.spans)].all(axis=0)):
            inputs = slice(*self.spans[column])
            out[~is_one[:, column], inputs] = self.means[inputs]
        return out

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Some rows at a time, dense."""
        size = 1 + _CELLS_AT_ONCE // max(1, self.n_inputs)
        for first in range(0, self.n_rows, size):
            yield (rows := slice(first, first + size)), self.take(rows).dense()


@kernel
def _add_rows(indices: Codes, by_index: Floats, out: Floats) -> None:
    for row in range(len(out)):
        for index in indices[row]:
            for k in range(out.shape[1]):
                out[row, k] += by_index[index, k]
