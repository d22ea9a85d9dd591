"""A network's answers beside what the rows that are like each one show."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ....datasets._base.display import format_number
from ....datasets._base.types import Label
from ....datasets.intervals import RealLine
from ....learning.validation.forecasts import Column, quantities_in
from ....reasoning._jit.compiler import Flags, Floats, Ints
from ...study import Study
from ..measures import (
    Measure,
)

MOST_LEVELS = 20
_GAP, _TRIFLE = 2.5, 0.02  # in standard errors, and in standard deviations


@dataclass(frozen=True)
class Comparison:
    """A measure in the network and in the rows."""

    study: Study
    measure: Measure
    columns: dict[int, Column]

    @cached_property
    def _values(self) -> Floats:
        """For each of its names, what each row shows. A blank is NaN."""
        model = self.study.net._model
        column = self.columns[v := model.names.code(self.measure.variable)]
        if not self.measure.is_mean:
            is_in = column.codes == np.array(self.measure.states)[:, None]
            return np.where(column.codes < 0, np.nan, is_in)
        numbers = quantities_in(model.states[v], column)
        return np.where(column.codes < 0, np.nan, np.nan if numbers is None else numbers)[None]

    def _weighed(self, chosen: Flags | bool) -> tuple[Ints, Floats]:
        """Those of the chosen rows that show the measure, and their weights."""
        design = self.study.design
        weights = np.ones(design.rows) if design.weights is None else design.weights
        known = np.flatnonzero(chosen & ~np.isnan(self._values[0]) & (weights > 0))
        return known, weights[known]

    def observed(self, chosen: Flags | bool) -> Floats:
        known, weights = self._weighed(chosen)
        means: Floats = self._values[:, known] @ weights / (weights.sum() or math.nan)
        return means

    def given(self, evidence: Any, chosen: Flags | bool = True) -> pd.DataFrame:
        """`Measure.given`, with the `rows` that are like the evidence, and what they `observed`."""
        table, design = self.measure.given(evidence), self.study.design
        known, weights = self._weighed(chosen)
        if not len(known):
            return table.assign(rows=0, observed=math.nan, differs=False)
        values, observed = self._values[:, known], self.observed(chosen)
        cases = weights.sum() if design.counts is not None else len(known)
        variances = np.array(
            [self._variance(x, known, weights) for x in values - observed[:, None]]
        )
        # A few rows may all be alike by chance, so their own variance is not enough.
        p = table["estimate"].to_numpy()
        if self.measure.is_mean:
            spread = np.nanvar(self._values)
            allowed = _GAP * np.sqrt(variances + spread / cases**2)
        else:
            spread = p * (1 - p)
            allowed = _GAP * np.sqrt(np.maximum(variances, spread / cases)) + 1 / cases
        allowed += _TRIFLE * np.sqrt(spread)
        return table.assign(
            rows=round(cases), observed=observed, differs=abs(observed - p) > allowed
        )

    def _variance(self, residuals: Floats, known: Ints, weights: Floats) -> float:
        design, shares = self.study.design, weights / weights.sum()
        if design.groups is not None:
            return float((np.bincount(design.groups[known], shares * residuals) ** 2).sum())
        if design.counts is not None:
            return float(shares @ residuals**2 / weights.sum())
        return float(shares**2 @ residuals**2)

    def by(self, name: Label) -> pd.DataFrame:
        parts = [
            self.given({name: value}, chosen).reset_index().assign(variable=str(name), level=level)
            for level, value, chosen in self._levels(name)
        ]
        return pd.concat(parts, ignore_index=True)

    def _levels(self, name: Label) -> Iterator[tuple[str, Any, Flags]]:
        """Its commonest states, or for a number each quarter of the rows, at their mean."""
        model = self.study.net._model
        states, (codes, numbers) = model.states[v := model.names.code(name)], self.columns[v]
        if not isinstance(states, RealLine):
            counts = np.bincount(codes[codes >= 0], minlength=len(states))
            for code in np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS]):
                yield _level(states.labels[code]), states.labels[code], codes == code
            return
        assert numbers is not None
        quarters = np.searchsorted(np.nanquantile(numbers, [0.25, 0.5, 0.75]), numbers)
        for quarter in np.unique(quarters[codes >= 0]):
            inside = numbers[chosen := (quarters == quarter) & (codes >= 0)]
            mean, low, high = (
                format_number(x, 3) for x in (inside.mean(), inside.min(), inside.max())
            )
            yield mean + f" ({low} to {high})" * (low != high), float(inside.mean()), chosen


def _level(state: Any) -> str:
    """A state, or a bin of numbers in words."""
    is_bin = isinstance(state, pd.Interval) and isinstance(state.left, float)
    if not is_bin or state.closed != "right" or state.left == -state.right == -math.inf:
        return str(state)
    low, high = f"{state.left:.12g}", f"{state.right:.12g}"
    if math.isinf(state.left):
        return f"up to {high}"
    return f"over {low}" if math.isinf(state.right) else f"{low} to {high}"
