"""Where a transition matrix leads in the end: its classes, their balance, and absorption."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..compute.compiling import Flags, Floats, Ints
from .kernels.censoring import balance, censor


class Classes:
    """Communicating classes, numbered in the order of their first states."""

    labels: Ints  # by state
    closed: Flags  # by class

    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix
        if matrix.min() > 0:
            self.labels, self.closed = np.zeros(len(matrix), np.int64), np.ones(1, bool)
            return
        from scipy.sparse.csgraph import connected_components

        sources, targets = self._moves()
        count, found = connected_components(self._graph(sources, targets), connection="strong")
        self.labels, self.closed = pd.factorize(found)[0], np.ones(count, bool)
        left, entered = self.labels.take(sources), self.labels.take(targets)
        self.closed[left[left != entered]] = False

    def _moves(self) -> tuple[Any, Any]:
        is_move = self._matrix > 0
        states, counts = np.arange(len(is_move), dtype=np.int32), np.count_nonzero(is_move, axis=1)
        return states.repeat(counts), np.broadcast_to(states, is_move.shape)[is_move]

    def _graph(self, sources: Any, targets: Any) -> Any:
        from scipy.sparse import csr_array

        starts = sources.searchsorted(np.arange(len(self._matrix) + 1, dtype=np.int32))
        parts = np.ones(len(targets)), targets, starts.astype(np.int32)
        return csr_array(parts, shape=self._matrix.shape)

    @cached_property
    def closed_members(self) -> list[Ints]:
        return [np.flatnonzero(self.labels == number) for number in np.flatnonzero(self.closed)]

    def periods(self) -> Ints:
        """By class: what divides the length of every cycle, or 0 if it has none."""
        from scipy.sparse.csgraph import dijkstra

        sources, targets = self._moves()
        inside = self.labels[sources] == self.labels[targets]
        sources, targets = sources[inside], targets[inside]
        roots = np.unique(self.labels, return_index=True)[1]
        graph = self._graph(sources, targets)
        depth = dijkstra(graph, indices=roots, min_only=True).astype(np.int64)
        periods = np.zeros(len(self.closed), np.int64)
        np.gcd.at(periods, self.labels[sources], depth[sources] + 1 - depth[targets])
        return periods

    def stationary(self) -> Floats:
        """A distribution for each closed class."""
        rows = np.zeros((len(self.closed_members), len(self._matrix)))
        for row, members in zip(rows, self.closed_members, strict=True):
            reduced, weights = self._matrix[members].take(members, 1), np.empty(len(members))
            balance(reduced, censor(reduced, 1), weights)
            row[members] = weights / weights.sum()
        return rows

    def absorbed(self) -> tuple[Ints, Floats]:
        """The transient states, and for each its chance of each closed class, then its steps."""
        from scipy.linalg import solve_triangular

        transient, count = np.flatnonzero(~self.closed[self.labels]), len(self.closed_members)
        size, rows = count + len(transient), self._matrix[transient]
        reduced = np.zeros((size, size + 1))
        for number, members in enumerate(self.closed_members):
            reduced[count:, number] = rows[:, members].sum(axis=1)
        reduced[count:, count:size] = rows.take(transient, 1)
        reduced[count:, size] = 1  # the time that a move takes
        exits = censor(reduced, count)
        system = -reduced[count:, count:size]  # Subtracting these only adds.
        np.fill_diagonal(system, exits[count:])
        ends = reduced[count:, [*range(count), size]]
        return transient, solve_triangular(system, ends, lower=True, check_finite=False)
