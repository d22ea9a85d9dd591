"""The training rows that a nearest-neighbour model keeps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...reasoning.compute.compiling import Floats, Ints
from .candidates import Found
from .index import Index
from .spaces import Space


@dataclass(frozen=True, eq=False)
class Memory:
    """The training rows that vote. Equal rows are one point."""

    space: Space
    points: Floats
    rows: Ints  # their positions in the training table
    point_of: Ints
    importance: Floats
    choices: Ints  # what each votes for: a class, or a place in `values`
    values: Floats
    by_mean: bool

    @cached_property
    def index(self) -> Index:
        return Index(
            self.points, self.space.metric if callable(self.space.metric) else self.space.measure
        )

    @cached_property
    def copies(self) -> Ints:
        return np.bincount(self.point_of, minlength=len(self.points))

    def ballots_of(self, rows: Any, voters: Ints, count: int) -> Any:
        """Sparse: what some rows vote for, added up by voter. A mean needs only two sums."""
        weights, choices = self.importance[rows], self.choices[rows]
        if not self.by_mean:
            return csr_array((weights, (voters, choices)), (count, len(self.values)))
        amounts = weights * (self.values[choices] - self.middle)
        return csr_array(
            np.column_stack([np.bincount(voters, x, count) for x in (weights, amounts)])
        )

    @cached_property
    def ballots(self) -> Any:
        return self.ballots_of(slice(None), self.point_of, len(self.points))

    @property
    def middle(self) -> float:
        return float(self.values[len(self.values) // 2])


def nearest_rows(memory: Memory, found: Found, k: int) -> tuple[Floats, Ints]:
    """From points to the first k rows at them."""
    listed = np.arange(found.points.shape[1]) < found.counts[:, None]
    points, queries = found.points[listed], np.nonzero(listed)[0]
    sizes = np.minimum(memory.copies[points], k)
    entry = np.arange(len(points)).repeat(sizes)
    within = np.arange(len(entry)) - (sizes.cumsum() - sizes)[entry]
    starts = memory.copies.cumsum() - memory.copies
    rows = np.argsort(memory.point_of, kind="stable")[starts[points[entry]] + within]
    queries, distances = queries[entry], found.distances[listed][entry]
    order = np.lexsort((rows, distances, queries))
    chosen = order[np.searchsorted(queries, np.arange(len(found.counts)))[:, None] + np.arange(k)]
    return distances[chosen], rows[chosen]
