"""The corrected resampled t-test, its intervals, and Holm's adjustment of p-values.

Folds share most of their training rows, so their scores are not independent. The variance of their
mean is taken as that of the scores, times 1 / folds + test rows / training rows. It costs one pass
over the held-out rows.

See Nadeau and Bengio, Inference for the Generalization Error, 2003, and Holm, A Simple Sequentially
Rejective Multiple Test Procedure, 1979.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtr, stdtrit

from ...reasoning._jit.compiler import Flags, Floats
from .folds import FoldPlan, Rows
from .metrics import Metric

SIGNIFICANCE = 0.05


class _Mean(NamedTuple):
    value: float
    variance: float
    freedom: float  # degrees of it


class Units(NamedTuple):
    """What the rows of a mean weigh, and which are independent of each other: groups, or rows."""

    codes: Rows  # by row: its unit
    weights: Floats  # by row
    cases: Floats  # by unit: 1, or in a table of counts the independent cases that it stands for

    @classmethod
    def of(cls, codes: Rows, weights: Floats | None = None, cases: Floats | None = None) -> Self:
        weights = np.ones(len(codes)) if weights is None else weights
        return cls(codes, weights, np.ones(codes.max() + 1) if cases is None else cases.clip(min=1))

    def take(self, rows: Rows | Flags) -> Self:
        return self._replace(codes=self.codes[rows], weights=self.weights[rows])

    @property
    def size(self) -> float:
        return float(self.cases[np.flatnonzero(np.bincount(self.codes))].sum())

    @property
    def are_cases(self) -> bool:
        """Whether each weight is just so many independent cases."""
        return self.size == float(self.weights.sum())

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))

    def variance(self, deviations: Floats) -> float:
        """Of a mean. For rows that are alike in weight, it is their variance over n."""
        sums = np.bincount(self.codes, self.weights * deviations) / self.weights.sum()
        size = self.size
        return float((sums**2 / self.cases[: len(sums)]).sum() * size / max(1, size - 1))


class CorrectedTTest(NamedTuple):
    """For a metric's contributions from the held-out rows, in the order of their folds."""

    folds: Units
    units: Units
    overlap: float  # test rows over training rows

    @classmethod
    def of(cls, plan: FoldPlan, rows: int) -> Self:
        folds = plan.folds
        tested = np.concatenate([fold.test for fold in folds])
        numbers = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
        units = tested if plan.groups is None else plan.groups[tested].astype(np.intp)
        trained = sum(rows - len(f.test) if f.train is None else len(f.train) for f in folds)
        return cls(Units.of(numbers), Units.of(units), len(tested) / trained)

    def take(self, rows: Flags) -> Self:
        return self._replace(folds=self.folds.take(rows), units=self.units.take(rows))

    def first(self, rows: int) -> Self:
        """For a model that was stopped after so many rows. Its few folds count as one test set."""
        if rows == len(self.units.codes):
            return self
        units = self.units.take(np.arange(rows))
        return self._replace(folds=Units.of(np.zeros(rows, np.intp)), units=units)

    def mean(self, contributions: Floats) -> _Mean:
        value, folds = self.units.mean(contributions), self.folds.size
        between_folds = self.folds.variance(contributions - value) * (1 + folds * self.overlap)
        # A few folds can agree by luck, so the variance is never put below that of the rows.
        variance = max(between_folds, self.units.variance(contributions - value))
        return _Mean(value, variance, folds - 1 or self.units.size - 1 or 1)

    def margin(self, contributions: Floats) -> float:
        """Half the width of a symmetric interval about their mean."""
        _, variance, freedom = self.mean(contributions)
        return float(stdtrit(freedom, 1 - SIGNIFICANCE / 2) * np.sqrt(variance))

    def interval(
        self, contributions: Floats, metric: Metric, effective_share: float = 1.0
    ) -> tuple[float, float]:
        """Wilson's for a share, on as many rows as its variance implies; else on a log scale."""
        value, variance, freedom = self.mean(contributions)
        t = stdtrit(freedom, 1 - SIGNIFICANCE / 2)
        if not metric.is_share:
            factor = np.exp(t * np.sqrt(variance) / value) if value else 1.0
            return (value / factor) ** metric.power, (value * factor) ** metric.power
        value = float(np.clip(value, 0, 1))
        if min(value, 1 - value) < 1e-12:  # No spread was seen, and overlap about halves the rows.
            t2_over_n = t**2 / max(1, self.units.size * effective_share / 2)
        else:
            t2_over_n = t**2 * variance / (value * (1 - value))
        middle, scale = value + t2_over_n / 2, 1 + t2_over_n
        half = np.sqrt(t2_over_n * (value * (1 - value) + t2_over_n / 4))
        low, high = (middle - half) / scale, (middle + half) / scale
        return float(np.clip(low, 0, value)), float(np.clip(high, value, 1))

    def p_value(self, lead: Floats) -> float:
        """The one-sided p-value of a lead in each row's contribution."""
        value, variance, freedom = self.mean(lead)
        if not variance:
            return 0.5 if not value else float(value < 0)
        return float(stdtr(freedom, -value / np.sqrt(variance)))


def holm(p_values: Floats, others: int = 0) -> Floats:
    """p-values that allow for there being several. Blanks stay blank, and do not count.

    `others` counts further tests, whose p-values were larger.

    >>> holm(np.array([0.04, 0.01, 0.03])).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted, tests_left = np.full(len(p_values), np.nan), others + np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(p_values[order] * tests_left)
    return adjusted.clip(max=1)
