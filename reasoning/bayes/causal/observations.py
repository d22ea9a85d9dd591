"""A table's rows as an effect needs them: raw numbers, and which rows meet a proposition."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ....datasets._base.errors import InputError, listed, shown
from ....datasets.intervals import Intervals
from ....datasets.labels import BLANK, as_number, with_index_as_columns
from ....datasets.text_columns import read_states
from ....datasets.whole_numbers import WholeNumbers
from ..._jit.compiler import Floats
from ..comparisons import state_values
from ..frames import encode_frame
from ..model import Model
from ..propositions import Proposition

_MOST_LEVELS = 6  # More whole numbers than this are taken as a scale.
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Observations:
    """Some of a network's variables in a frame, with NaN for blanks."""

    def __init__(self, model: Model, frame: pd.DataFrame, variables: Iterable[int]) -> None:
        frame, variables = with_index_as_columns(frame, model.names), sorted(set(variables))
        positions = model.names.locate(frame.columns)
        if lacking := [model.names.labels[v] for v in variables if v not in positions]:
            raise InputError(f"The rows have no column for {listed(lacking)}.")
        conventions = model.conventions.for_scoring(frame)
        rows = encode_frame(model, frame.iloc[:, [positions[v] for v in variables]], (), "raise")
        self.model, self.codes, self.numbers = model, {}, {}
        for v, codes in zip(variables, rows.codes, strict=True):
            self.codes[v] = np.where(codes == BLANK, np.nan, codes)
            if isinstance(states := model.states[v], Intervals | WholeNumbers):
                numbers = states.numbers(
                    read_states(frame.iloc[:, positions[v]], states, conventions)[0]
                )
                if not np.isnan(numbers[codes != BLANK]).any():  # The cells may be the bins.
                    self.numbers[v] = np.where(rows.blanks(variables.index(v)), np.nan, numbers)

    def is_scale(self, v: int) -> bool:
        states = self.model.states[v]
        return v in self.numbers and (isinstance(states, Intervals) or len(states) > _MOST_LEVELS)

    def covariate(self, v: int) -> Floats:
        return self.numbers[v] if self.is_scale(v) else self.codes[v]

    def quantity(self, v: int) -> Floats:
        if v in self.numbers:
            return self.numbers[v]
        return self.by_state(v, state_values(self.model.states[v], self.model.names.labels[v]))

    def number(self, v: int, value: Any) -> float:
        """NaN if it is no raw value of a numeric variable."""
        states = self.model.states[v]
        if v not in self.numbers:
            return math.nan
        return states.number(value) if isinstance(states, Intervals) else as_number(value)

    def truth(self, statement: Proposition) -> Floats:
        """1 or 0 for each row, or NaN where a cell that it names is blank."""
        parts = list(map(self.truth, statement.parts))
        if parts:
            join = np.minimum if statement.operator == "&" else np.maximum
            return 1 - parts[0] if statement.operator == "~" else np.asarray(join(*parts))
        v, *others = map(self.model.names.code, statement.variables)
        states, cells = self.model.states[v], self.numbers.get(v, self.codes[v])
        if others:
            matches = np.array([*map(self.model.states[others[0]].find, states.labels)], float)
            return 1 - np.sign(abs(self.by_state(v, matches) - self.codes[others[0]]))
        holds = np.zeros(len(cells), bool)
        for value in statement.states:
            number = self.number(v, value)
            if statement.operator != "in":
                number = number if v in self.numbers else as_number(value)
                if math.isnan(number):
                    raise InputError(f"In {statement.text}, {shown(value)} is not a number.")
                holds = _COMPARISONS[statement.operator](self.quantity(v), number)
            else:
                holds |= (
                    self.codes[v] == states.code(value) if math.isnan(number) else cells == number
                )
        return np.where(np.isnan(cells), np.nan, holds)

    def by_state(self, v: int, values: Floats) -> Floats:
        return np.asarray(np.r_[values, np.nan][np.nan_to_num(self.codes[v], nan=-1).astype(int)])
