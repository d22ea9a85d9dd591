"""Prediction intervals from held-out errors, by normalised conformal prediction.

Errors often grow with the prediction, and are often larger on one side. So each is divided by the
usual error on its side at its prediction. A new row's quotient is as likely to take any rank among
the held-out ones, and so a quantile of theirs bounds it.

See Lei, G'Sell, Rinaldo, Tibshirani and Wasserman, Distribution-Free Predictive Inference for
Regression, 2018, and Vovk, Cross-Conformal Predictors, 2015.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...datasets._base.display import format_number
from ...datasets._base.errors import Drift, InputError, counted, require_between
from ...reasoning._jit.compiler import Floats
from .weights import effective_rows

_POINTS = 1000  # of the scores' distribution
_PARTS = 10  # for cross-fitting
_MOST_BINS = 20
_LEEWAY = 0.5  # of the targets' range
_ROWS_TO_SHOW_A_FLOOR = 3
_PRIOR_ROWS = 8.0  # by which a bin's two sides are drawn together


def floor_of(predicted: Floats, actual: Floats) -> float:
    """0 for a count or an amount: a target that is never negative, even where that is predicted."""
    return 0.0 if actual.min() >= 0 and (predicted < 0).sum() >= _ROWS_TO_SHOW_A_FLOOR else -np.inf


class Spread(NamedTuple):
    """The usual error below and above a prediction, which between the knots is interpolated."""

    knots: Floats
    below: Floats
    above: Floats

    @classmethod
    def of(cls, predicted: Floats, errors: Floats, weights: Floats) -> Self:
        """The predictions are sorted, and the weights average 1."""
        count = int(np.clip(np.sqrt(len(errors) / 10), 1, _MOST_BINS))
        cuts = predicted[np.arange(1, count) * len(errors) // count]
        bins = np.unique(np.searchsorted(cuts, predicted, "right"), return_inverse=True)[1]
        rows, sizes = np.bincount(bins, weights), weights * abs(errors)
        usual = (np.bincount(bins, sizes) + 0.1 * sizes.mean() + 1e-300) / (rows + 0.1)
        sides = np.array([np.bincount(bins, sizes * side) for side in (errors < 0, errors > 0)])
        sides = (sides + _PRIOR_ROWS * usual) / (rows / 2 + _PRIOR_ROWS)
        knots = np.bincount(bins, weights * predicted) / rows
        if len(knots) > 1 and predicted[-1] > knots[-1]:
            # The last bin is often a long tail, along which the errors go on growing.
            earlier = -1 - max(1, len(knots) // 3)
            slope = max(0, (1 - usual[earlier] / usual[-1]) / (knots[-1] - knots[earlier]))
            sides = np.c_[sides, sides[:, -1] * (1 + slope * (predicted[-1] - knots[-1]))]
            knots = np.append(knots, predicted[-1])
        return cls(knots, *sides)

    def at(self, predicted: Floats) -> tuple[Floats, Floats]:
        below, above = (np.interp(predicted, self.knots, x) for x in (self.below, self.above))
        return below, above


class Errors(NamedTuple):
    """What is kept of a regressor's held-out errors."""

    spread: Spread
    scores: Floats  # rising: errors over their spread
    covered: Floats  # the share of the rows with that score or less
    rows: float  # effective
    least: float  # 0 if no target is negative, and otherwise -inf
    floor: float  # of the predictions
    zeros: float  # their share of the targets
    ends: Floats  # the least and the greatest target or held-out prediction

    @classmethod
    def of(
        cls, predicted: Floats, actual: Floats, weights: Floats, groups: NDArray[np.integer] | None
    ) -> Self:
        floor, zeros = floor_of(predicted, actual), float(np.average(actual == 0, weights=weights))
        ends = np.array([min(actual.min(), predicted.min()), max(actual.max(), predicted.max())])
        predicted = predicted.clip(min=floor)
        rows, order = effective_rows(weights, groups), np.argsort(predicted, kind="stable")
        predicted, errors = predicted[order], (actual - predicted)[order]
        weights = weights[order] / weights.mean()
        # A spread that had seen a row would make its error look smaller than a new row's.
        parts = (np.arange(len(order)) if groups is None else groups[order]) % _PARTS
        scores = np.empty(len(order))
        for part in np.unique(parts):
            own = parts == part
            rest = own if own.all() else ~own
            below, above = Spread.of(predicted[rest], errors[rest], weights[rest]).at(
                predicted[own]
            )
            scores[own] = abs(errors[own]) / np.where(errors[own] < 0, below, above)
        rising = np.argsort(scores)
        covered = np.cumsum(weights[rising])
        covered /= covered[-1]
        kept = np.unique(np.searchsorted(covered, 1 - np.linspace(0, 1, _POINTS) ** 2))
        kept = kept if len(scores) > _POINTS else np.arange(len(scores))
        spread, least = Spread.of(predicted, errors, weights), -np.inf if actual.min() < 0 else 0.0
        return cls(spread, scores[rising[kept]], covered[kept], rows, least, floor, zeros, ends)

    def interval(self, predicted: Floats, level: float) -> tuple[Floats, Floats]:
        require_between("level", level, 0, 1)
        needed = level * (1 + 1 / self.rows) - 1e-12
        if needed > 1:
            digits = max(2, math.ceil(math.log10(self.rows)))
            most = math.floor(self.rows / (self.rows + 1) * 10**digits) / 10**digits
            raise InputError(
                f"A level of {level} needs {math.ceil(level / (1 - level) - 1e-6):,} held-out rows "
                f"or groups. This model's count for {format_number(self.rows, 3)}, which "
                f"supports a level of at most {most}."
            )
        score = self.scores[np.searchsorted(self.covered, needed)]
        below, above = self.spread.at(predicted := predicted.clip(min=self.floor))
        low = (predicted - score * below).clip(min=np.where(predicted < 0, -np.inf, self.least))
        if self.zeros > 1 - level:  # An end just short of 0 would miss them all.
            low = np.where((low > 0) & (low < predicted / 2), 0, low)
        return low, predicted + score * above

    def count_unlike(self, predicted: Floats) -> int:
        """The predictions that are far beyond every target, or negative where none was."""
        least, greatest = self.ends + np.ptp(self.ends) * np.array([-_LEEWAY, _LEEWAY])
        least = max(least, 0) if self.ends[0] >= 0 else least
        return int(np.count_nonzero((predicted < least) | (predicted > greatest)))

    def unlike_notice(self, rows: int) -> Drift:
        least, greatest = (format_number(x, 3) for x in self.ends.clip(min=self.floor))
        return Drift(
            f"In {counted(rows, 'row')} the prediction is well outside the range of {least} to "
            f"{greatest} that training had, and may be wrong. Look for unusual values there."
        )

    def is_sound(self) -> bool:
        spread, scores = np.array(self.spread), np.array([self.scores, self.covered])
        return (
            bool(np.isfinite(spread).all() and (spread[1:].min() >= 0) and scores.min() >= 0)
            and bool((np.diff(scores) >= 0).all() and self.covered[-1] == 1)
            and 1 <= self.rows < np.inf
            and self.least <= 0
            and self.floor <= 0
            and self.ends.shape == (2,)
        )
