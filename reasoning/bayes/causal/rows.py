"""The rows that an effect is estimated from, and what each stands for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ....datasets._base.errors import InputError, counted, warn
from ....datasets.frames import is_dask
from ....datasets.sample_design import SampleDesign
from ..._jit.compiler import Floats, Ints
from ..model import Model
from ..uncertainty.fit import Fit


@dataclass(frozen=True)
class Weighting:
    weights: Floats  # which total the effective number of cases
    cases: Floats  # the independent cases in each row: its count, or 1
    groups: Ints | None

    @classmethod
    def of(cls, design: SampleDesign) -> Self:
        ones = np.ones(design.rows)
        weights = ones if design.weights is None else design.weights
        return cls(weights, ones if design.counts is None else weights, design.groups)

    def take(self, rows: Any) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, weights=self.weights[rows], cases=self.cases[rows], groups=groups)

    def mean(self, values: Floats) -> Floats:
        return np.asarray(self.weights @ values / self.weights.sum())

    def design_effect(self, values: Floats) -> float:
        """By how much the groups raise the variance of a mean."""
        if self.groups is None:
            return 1.0
        deviations = self.weights * (values - self.mean(values))
        alone = (deviations**2 / self.cases).sum()
        return max(float((np.bincount(self.groups, deviations) ** 2).sum() / (alone or 1)), 1.0)

    def by_unit(self, values: Floats) -> Floats:
        """Scaled or summed so that the squares add up to the variance of the rows' total."""
        if self.groups is None:
            return np.asarray(values / np.sqrt(self.cases)[:, None])
        return np.column_stack([np.bincount(self.groups, column) for column in values.T])


class Rows(NamedTuple):
    frame: pd.DataFrame
    weighting: Weighting
    basis: str  # as in "It rests on ..."
    are_in_tables: bool = False  # if the network was fitted to them, as independent cases

    @classmethod
    def of(cls, frame: pd.DataFrame, design: SampleDesign, are_fitted: bool) -> Self:
        basis = counted(round(design.cases), "row")
        if design.survey is not None:
            basis += f", worth {design.size:,.0f} under survey weights"
        if design.groups is not None:
            basis += f", in {counted(int(design.groups.max()) + 1, 'group')}"
        are_plain = design.survey is None and design.groups is None
        return cls(frame, Weighting.of(design), basis, are_fitted and are_plain)


def rows_for(model: Model, fit: Fit | None, data: Any, weighting: dict[str, Any]) -> Rows | None:
    """The user's `data`, or else those that the network was fitted to, if it still has them."""
    is_weighted = any(x is not None for x in weighting.values())
    if data is None:
        if is_weighted:
            raise InputError("Weights and groups are those of data. Give it too.")
        return model.training and Rows.of(*model.training, are_fitted=True)
    if is_dask(data):
        raise InputError("An effect is estimated in memory. Give the rows' `compute()`.")
    if fit and not fit.is_whole:
        raise InputError("No rows follow a network that `do` has changed. Ask the one before it.")
    frame, design = SampleDesign.read(data, **weighting, variables=model.names.labels)
    if fit and fit.design and not is_weighted:
        raise InputError(
            f"The network was fitted to {fit.size()}. Give those with the data too, as "
            "survey_weight and groups (--weight, --group)."
        )
    if fit and not is_weighted and round(fit.effective_rows) != design.rows:
        warn(
            f"The network was fitted to {fit.size()}, and the data have {design.rows:,}. If they "
            "are counted rows, give sample_weight (--count)."
        )
    return Rows.of(frame, design, are_fitted=False)
