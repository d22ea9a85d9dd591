"""Where a binned variable's value lies within its bin.

A bin's common values have the shares that they had in the fitted rows. The rest of it has the
distribution of greatest entropy that its ends and its mean allow, which is a truncated exponential.
"""

from typing import NamedTuple, Self

import numpy as np

from ...datasets.histograms import Histogram
from ...datasets.intervals import Intervals
from .._jit.compiler import Floats

_FLAT = 1e-3  # a tilt below which the formulas lose more digits than their series do


class Pieces(NamedTuple):
    """The stretch of numbers that each state of a node stands for. A single value has no width."""

    node: int
    lows: Floats
    highs: Floats
    tilts: Floats  # by how much the log density rises from the low end to the high

    @classmethod
    def of_values(cls, node: int, values: Floats) -> Self:
        return cls(node, values, values, np.zeros(len(values)))

    @classmethod
    def of_bins(cls, node: int, states: Intervals, summary: Histogram) -> Self:
        """For a node with a state for each listed value, and then one for the rest of each bin."""
        from scipy.optimize import brentq

        starts, ends = states.bounds()
        lows, highs = (np.clip(extreme, starts, ends) for extreme in summary.extremes)
        listed = summary.values * summary.frequencies
        sums = summary.counts * summary.means
        sums = sums - np.bincount(states.locate_numbers(summary.values), listed, len(sums))
        tilts = np.zeros(len(sums))
        for i in np.flatnonzero((summary.unlisted > 0) & (highs > lows)):
            place = (sums[i] / summary.unlisted[i] - lows[i]) / (highs[i] - lows[i])
            place = min(max(place, 1e-12), 1 - 1e-12)
            tilts[i] = brentq(lambda t, x=place: _mean_place(t) - x, -2 / place, 2 / (1 - place))
        rests = cls(node, lows, highs, tilts)
        values = cls.of_values(node, summary.values)
        return cls(node, *map(np.concatenate, zip(values[1:], rests[1:], strict=True)))

    def share_below(self, x: float) -> Floats:
        """The part of each piece that is at most x."""
        place = (x >= self.highs).astype(float)
        inside = (self.lows < x) & (x < self.highs)
        place[inside] = (x - self.lows[inside]) / (self.highs - self.lows)[inside]
        rises, fall = self.tilts > 0, -np.maximum(abs(self.tilts), 1e-100)
        near_peak = np.expm1(fall * np.where(rises, 1 - place, place)) / np.expm1(fall)
        return np.asarray(np.where(rises, 1 - near_peak, near_peak))

    def at_ranks(self, ranks: Floats) -> Floats:
        """By piece, the numbers that have these parts of it below them."""
        rises, fall = self.tilts[:, None] > 0, -np.maximum(abs(self.tilts), 1e-100)[:, None]
        from_peak = np.log1p(np.where(rises, 1 - ranks, ranks) * np.expm1(fall)) / fall
        places = np.where(rises, 1 - from_peak, from_peak)
        return np.asarray(self.lows[:, None] + (self.highs - self.lows)[:, None] * places)

    def split(self, x: float, node: int) -> tuple[Self, Floats]:
        """With any piece that holds x cut in two, and the table of the new pieces given the old."""
        cut = np.flatnonzero((self.lows < x) & (x < self.highs))
        below, count = self.share_below(x)[cut], len(self.lows)
        table = np.eye(count, count + len(cut))
        table[cut, cut], table[cut, count + np.arange(len(cut))] = below, 1 - below
        place = (x - self.lows[cut]) / (self.highs - self.lows)[cut]
        lows, highs = np.r_[self.lows, np.full(len(cut), x)], np.r_[self.highs, self.highs[cut]]
        tilts = np.r_[self.tilts, self.tilts[cut] * (1 - place)]
        highs[cut], tilts[cut] = x, self.tilts[cut] * place
        return type(self)(node, lows, highs, tilts), table

    def each(self) -> tuple[Floats, Floats]:
        """The mean and the variance within each piece."""
        widths, tilts = self.highs - self.lows, np.maximum(abs(self.tilts), _FLAT)
        means = self.lows + widths * _mean_place(self.tilts)
        return means, widths**2 * (1 / tilts**2 - np.exp(-tilts) / np.expm1(-tilts) ** 2)

    def moments(self, probabilities: Floats) -> tuple[float, float]:
        """The mean and the variance."""
        means, variances = self.each()
        mean = probabilities @ means
        return float(mean), float(probabilities @ (variances + (means - mean) ** 2))

    def quantile(self, probabilities: Floats, q: float) -> float:
        """The least x that has at least so much probability at or below it."""
        from scipy.optimize import brentq

        def excess(x: float) -> float:
            return float(probabilities @ self.share_below(x)) - q * (1 - 1e-12)

        ends = np.unique(np.r_[self.lows, self.highs])
        place = next((i for i, x in enumerate(ends) if excess(x) >= 0), len(ends) - 1)
        if not place or excess(before := np.nextafter(ends[place], -np.inf)) <= 0:
            return float(ends[place])
        return float(brentq(excess, ends[place - 1], before, xtol=1e-300, rtol=1e-14))


def _mean_place(tilts: Floats) -> Floats:
    """The mean of a truncated exponential on [0, 1]."""
    steep = np.maximum(abs(tilts), _FLAT)
    past_middle = np.where(steep > _FLAT, -1 / np.expm1(-steep) - 1 / steep - 0.5, abs(tilts) / 12)
    place: Floats = 0.5 + np.sign(tilts) * past_middle
    return place
