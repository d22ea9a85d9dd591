"""Where a transition matrix leads in the end: its classes, their balance, and absorption."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..compute.compiling import Flags, Floats, Ints
from .kernels.censoring import balance, censor, follow_exits
from .rare_moves import balanced_in_logs, ends_in_logs

# Underflow loses up to 1e-308 of a move, which cannot add up to anything in this many steps.
_MOST_STEPS = 1e250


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
            weights = _balanced(self._matrix[members].take(members, 1))
            row[members] = weights / weights.sum()
        return rows

    def absorbed(self) -> tuple[Ints, Floats]:
        """The transient states, and for each its chance of each closed class, then its steps."""
        transient = np.flatnonzero(~self.closed[self.labels])
        parts = self._matrix, self.closed_members, transient
        ends = _ends(_timed(*parts), count := len(self.closed_members))
        return transient, ends if _is_sound(ends) else ends_in_logs(_timed(*parts), count)


def _balanced(matrix: Floats) -> Floats:
    """In proportion to the stationary distribution of one class."""
    reduced, weights = matrix.copy(), np.empty(len(matrix))
    with np.errstate(all="ignore"):
        balance(reduced, exits := censor(reduced, 1), weights)
        if (weights * exits)[1:].min(initial=1) > 1 / _MOST_STEPS:
            return weights
    # A vanishing tail is harmless, unless another well lies behind it.
    if np.isfinite(weights).all():
        is_top = np.arange(len(matrix)) == weights.argmax()
        if _is_sound(_ends(_timed(matrix, [np.flatnonzero(is_top)], np.flatnonzero(~is_top)), 1)):
            return weights
    return balanced_in_logs(matrix)


def _timed(matrix: Floats, groups: list[Ints], others: Ints) -> Floats:
    """Each group as one first state, then the others, and a column for the time a move takes."""
    count, size, rows = len(groups), len(groups) + len(others), matrix[others]
    timed = np.zeros((size, size + 1))
    for number, members in enumerate(groups):
        timed[count:, number] = rows[:, members].sum(axis=1)
    timed[count:, count:size], timed[count:, size] = rows.take(others, 1), 1
    return timed


def _ends(timed: Floats, count: int) -> Floats:
    with np.errstate(all="ignore"):
        exits = censor(timed, count)
    ends = timed.take([*range(count), -1], 1)
    follow_exits(timed, exits, count, ends)
    return ends[count:]


def _is_sound(ends: Floats) -> bool:
    return bool(ends[:, -1].max(initial=0) < _MOST_STEPS)
