"""An effect, with intervals for its difference and its ratio.

Each mean has its own interval, from a beta distribution if it is a probability. They are joined by
the method of variance estimates recovery, so that no bound passes what is possible.

See Zou and Donner 2008, Construction of confidence limits about effect measures.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....datasets._base.display import Summarised
from ....datasets._base.types import Label
from ..._jit.compiler import Floats
from ..uncertainty.bounds import beta_bounds
from .standardisation import Means


class Contrast(NamedTuple):
    estimate: float
    low: float
    high: float
    ratio: float
    ratio_low: float
    ratio_high: float


NO_DIFFERENCE = Contrast(0.0, 0.0, 0.0, 1.0, 1.0, 1.0)


def spanning(contrasts: Iterable[Contrast]) -> Contrast:
    """With no estimate of its own."""
    values = np.array(list(contrasts))
    lowest, highest = (Contrast(*x.tolist()) for x in (values.min(axis=0), values.max(axis=0)))
    return Contrast(
        math.nan, lowest.low, highest.high, math.nan, lowest.ratio_low, highest.ratio_high
    )


@np.errstate(all="ignore")
def contrast(means: Means, is_event: bool, level: float) -> Contrast:
    """The default prior weakens every link of a chain, so its pull is taken out of the estimate.

    The interval holds those with and without it.
    """
    values = near = means.unpulled(is_event)
    if is_event:  # A probability of 0 or 1 could have no variance.
        near = values.clip(means.values / 2, 0.5 + means.values / 2)
    contrasts = [_contrast(means._replace(values=x), is_event, level) for x in (means.values, near)]
    difference, ratio = float(values[1] - values[0]), float(values[1] / values[0])
    ratio = ratio if values.min() >= 0 else math.nan
    if np.isfinite(means.covariance).all():
        contrasts.append(Contrast(*[difference] * 3, *[ratio if values.any() else 1.0] * 3))
    return spanning(contrasts)._replace(estimate=difference, ratio=ratio)


@np.errstate(all="ignore")
def _contrast(means: Means, is_event: bool, level: float) -> Contrast:
    from scipy.special import ndtri, stdtrit

    values, sds = means.values, np.sqrt(means.covariance.diagonal().clip(0))
    margins = stdtrit(means.freedom, (1 + level) / 2) * sds
    bounds = np.array([values - margins, values + margins])
    if is_event:
        low, high = beta_bounds(values, 1 - values, (margins / ndtri((1 + level) / 2)) ** 2, level)
        bounds = np.array([np.minimum(low, values), np.maximum(high, values)])
    correlation = np.clip(means.covariance[0, 1] / sds.prod(), -1, 1) if sds.all() else 0.0

    def difference(values: Floats, bounds: Floats) -> Floats:
        first, second = abs(bounds - values).T
        squares = first[::-1] ** 2 + second**2 - 2 * correlation * first[::-1] * second
        reach = np.sqrt(squares.clip(0))
        return np.asarray(values[1] - values[0] + np.array([0, -reach[0], reach[1]]))

    ratios = np.exp(difference(np.log(values), np.log(bounds)))
    return Contrast(*difference(values, bounds).tolist(), *ratios.tolist())


@dataclass(frozen=True, repr=False, eq=False)
class Effect(Summarised):
    """What setting a treatment to one value, and not another, does to an outcome.

    Attributes
    ----------
    estimate : float
        The mean or the probability under the second value, less that under the first. It is NaN
        if there is no single answer, as when arcs are `undecided`.
    low, high : float
        Its interval, which spans those of all the `alternatives`. They are NaN if the network was
        not fitted to rows.
    ratio, ratio_low, ratio_high : float
        The second over the first, and its interval. They are NaN if a mean is negative, or may be.
    level : float
        The intervals' probability.
    means : pandas.Series
        The mean or the probability under each of the two values.
    method : {"back-door", "front-door", "no path", "undecided"}
        How the graph identifies it.
    adjustment_set : tuple
        The variables that block the back-door paths, beside any conditions. If arcs are
        `undecided`, those that any alternative needs.
    mediators : tuple
        Those that the front door goes through.
    overlap : float
        The share of the rows that have the like of them under both values. NaN if there are none.
    undecided : tuple of pairs
        The learned arcs whose directions change the answer.
    alternatives : pandas.DataFrame
        For each way that those can point, its `estimate`, `low`, `high` and `adjustment_set`.
    notes : tuple of str
        The finding in words, and what it rests on.
    """

    estimate: float
    low: float
    high: float
    ratio: float
    ratio_low: float
    ratio_high: float
    level: float
    means: pd.Series
    method: str
    notes: tuple[str, ...]
    adjustment_set: tuple[Label, ...] = ()
    mediators: tuple[Label, ...] = ()
    overlap: float = math.nan
    undecided: tuple[tuple[Label, Label], ...] = ()
    alternatives: pd.DataFrame | None = None

    @property
    def found(self) -> bool:
        """Whether the graph has a path from the treatment to the outcome, or may have."""
        return self.method != "no path"

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        if self.alternatives is not None:
            sets = [", ".join(map(str, x)) for x in self.alternatives["adjustment_set"]]
            return list(self.notes), self.alternatives.assign(adjustment_set=sets)
        rows = {
            "difference": (self.estimate, self.low, self.high),
            "ratio": (self.ratio, self.ratio_low, self.ratio_high),
        }
        table = pd.DataFrame(rows.values(), list(rows), ["estimate", "low", "high"])
        return list(self.notes), table.dropna(subset="estimate").dropna(axis=1, how="all")
