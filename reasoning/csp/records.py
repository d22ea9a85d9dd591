"""Constraints as the arrays that the kernels read."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ..compute.compiling import Ints
from .kernels import layout
from .kernels.layout import DIFFERENT, NOTHING

Worth = tuple[Sequence[Any], Sequence[Any], Sequence[int]]  # the terms' bases, steps and tables

_FIELDS = "kind", "first", "last", "low", "high", "table", "rows", "guard"
_UNUSED = [np.empty(0, kind) for kind in (layout.WORD, layout.CHANGE, layout.BLOCK, layout.MATCH)]


class Records:
    """
    Attributes:
        plain: how many of the first records are all-differents of places, without details.
        arities: of each record.
    """

    def __init__(self) -> None:
        self.plain, self._length = 0, 0
        self.arities: list[int] = []
        self._others: list[tuple[int, ...]] = []
        self._variables: list[int] = []
        self._bases: list[Any] = []  # These three are of the others' terms alone.
        self._steps: list[Any] = []
        self._tables: list[int] = []
        self._numbers: list[Ints] = []
        self._kept: dict[int, tuple[int, list[int]]] = {}

    def begin_with(self, arities: list[int], variables: list[int]) -> None:
        """The plain records, with their scopes end to end."""
        self.plain, self.arities, self._variables = len(arities), arities, variables

    def add(
        self,
        kind: int,
        scope: list[int],
        guard: int,
        worth: Worth | None = None,
        details: tuple[int, int, int, int] = (0, 0, 0, 0),
    ) -> None:
        """`details` is low, high, table and rows."""
        first, size = len(self._variables), len(scope)
        self._others.append((kind, first, first + size, *details, guard))
        self.arities.append(size)
        bases, steps, tables = worth or ([0] * size, [1] * size, [NOTHING] * size)
        self._variables += scope
        self._bases += bases
        self._steps += steps
        self._tables += tables
        if guard != NOTHING:
            self._variables.append(guard)
            self._bases.append(0)
            self._steps.append(1)
            self._tables.append(NOTHING)

    def keep(self, numbers: Any) -> int:
        """Where they will start in the store's `numbers`."""
        self._numbers.append(np.asarray(numbers, np.int64).ravel())
        self._length += len(self._numbers[-1])
        return self._length - len(self._numbers[-1])

    def keep_once(self, table: list[int] | None) -> int:
        if table is None:
            return NOTHING
        if id(table) not in self._kept:  # It is held, so that its id stays its own.
            self._kept[id(table)] = self.keep(table), table
        return self._kept[id(table)][0]

    def of_kind(self, kind: int) -> list[int]:
        return [c for c, row in enumerate(self._others, self.plain) if row[0] == kind]

    def store(self, sizes: list[int], spare_numbers: int = 0) -> layout.Store:
        """For domains of these sizes, without the arrays that only backtracking needs."""
        variables = np.zeros(len(sizes), layout.VARIABLE)
        variables["count"], variables["word"] = sizes, NOTHING
        constraints = np.zeros(len(self.arities), layout.CONSTRAINT)
        terms = np.zeros(len(self._variables), layout.TERM)
        terms["variable"], terms["step"], terms["table"] = self._variables, 1, NOTHING
        if self.plain:
            own, ends = constraints[: self.plain], list(accumulate(self.arities[: self.plain]))
            own["kind"], own["guard"], own["last"] = DIFFERENT, NOTHING, ends
            own["first"][1:] = own["last"][:-1]
        if self._others:
            own = constraints[self.plain :]
            for field, column in zip(_FIELDS, np.array(self._others, np.int64).T, strict=True):
                own[field] = column
            own = terms[len(terms) - len(self._steps) :]
            own["base"], own["step"], own["table"] = self._bases, self._steps, self._tables
        numbers = np.concatenate([*self._numbers, np.zeros(spare_numbers, np.int64)])
        state, watchers = np.zeros(1, layout.STATE)[0], np.empty(len(terms), np.int64)
        return layout.Store(state, variables, constraints, terms, watchers, numbers, *_UNUSED)
