"""The ends of an interval, from an answer and its variance.

A probability gets the beta distribution with that mean and variance, which for one entry of a table
is its exact posterior. If it is a product of many loose terms, its log odds are taken to be normal
instead. An unbounded mean gets Student's t.

See Van Allen, Singh, Greiner and Hooper 2008, Quantifying the uncertainty of a belief net response.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._jit.compiler import Flags, Floats

# As under Jeffreys's prior, what no row had is still worth half a case.
LEAST_CASES = 0.5
_ROUNDING = 1e-7  # an sd of the log odds
_ROUGH = 0.5  # a variance of the log odds
_SLIGHT = 0.02  # An interval that stays this near 0 or 1 is not worth refining.
_MOST_EXACT = 2000  # quantiles. More are interpolated, to a thousandth of the interval's width.
_GRID = np.linspace(1e-4, LEAST_CASES**-0.5, 64)  # of 1 / sqrt(cases)


class Spread(NamedTuple):
    """By answer. `compounded` tells a product of loose entries from one loose entry."""

    variances: Floats
    prior_parts: Floats  # of the variances
    compounded: Floats  # the part from all but the chief table, if each entry had a case or more
    freedom: Floats | None = None  # Satterthwaite's

    @property
    def prior_shares(self) -> Floats:
        return self.prior_parts / np.maximum(self.variances, 1e-300)


def others(probabilities: Floats) -> Floats:
    """One less each, along the last axis, with all the digits of a small remainder."""
    is_top = probabilities > 0.9999
    if not is_top.any():
        return 1 - probabilities
    return np.where(is_top, (probabilities * ~is_top).sum(-1, keepdims=True), 1 - probabilities)


def probability_bounds(p: Floats, spread: Spread, level: float) -> tuple[Floats, Flags]:
    """Of distributions along the last axis: the two ends along a first, and which are rough."""
    rest = others(p)
    ends, rough = beta_bounds(p, rest, spread.variances, level), is_rough(p, rest, spread)
    if rough.any():
        ends = np.where(rough, _logit_bounds(p, rest, spread, level), ends)
    return ends, rough


def beta_bounds(p: Floats, rest: Floats, variances: Floats, level: float) -> Floats:
    """The low and the high ends, along a first axis. `rest` is 1 - p."""
    from scipy.special import betaincinv

    total = p * rest / np.maximum(variances, 1e-300) - 1
    cases = np.maximum(np.array([p, rest]) * total, LEAST_CASES)
    is_certain = variances <= (_ROUNDING * p * rest) ** 2
    if p.size > _MOST_EXACT:
        ends = _interpolated(cases, level)
    else:
        tails = np.array([0.5 - level / 2, 0.5 + level / 2]).reshape(2, *[1] * p.ndim)
        a, b = np.where(is_certain, 1, cases)
        ends = betaincinv(a, b, tails)
    return np.where(is_certain, p, ends)


def is_rough(p: Floats, rest: Floats, spread: Spread) -> Flags:
    """Whether an answer's log odds are a sum of loose terms, whose tails the beta would miss."""
    scale = p * rest
    rough: Flags = spread.compounded > _ROUGH * scale**2
    if rough.any():
        rough &= 2 * _log_odds_sds(scale, spread) > np.log(_SLIGHT / np.maximum(scale, 1e-300))
    return rough


def _logit_bounds(p: Floats, rest: Floats, spread: Spread, level: float) -> Floats:
    """As `beta_bounds`, if the log odds are normal."""
    from scipy.special import expit, ndtri

    reach = ndtri(0.5 + level / 2) * _log_odds_sds(p * rest, spread)
    return np.asarray(expit(np.log(p.clip(1e-300) / rest.clip(1e-300)) + np.array([-reach, reach])))


def _log_odds_sds(scale: Floats, spread: Spread) -> Floats:
    """A single entry with hardly a case would make the first-order variance far too large."""
    return np.sqrt(np.minimum(spread.variances, 4 * spread.compounded)) / np.maximum(scale, 1e-300)


def _interpolated(cases: Floats, level: float) -> Floats:
    from scipy.ndimage import map_coordinates
    from scipy.special import expit

    places = np.nan_to_num((cases**-0.5 - _GRID[0]) / (_GRID[1] - _GRID[0]))
    low, high = (
        map_coordinates(_standard_lows(level), x, order=1, mode="nearest")
        for x in (places, places[::-1])
    )
    centres, sds = np.log(cases[0] / cases[1]), np.sqrt((1 / cases).sum(axis=0))
    return np.asarray(expit(centres + sds * np.array([low, -high])))


@lru_cache(8)
def _standard_lows(level: float) -> Floats:
    """On the grid, the low end's log odds less the mean's, in sds."""
    from scipy.special import betaincinv, logit

    a, b = _GRID[:, None] ** -2, _GRID**-2
    lows = logit(betaincinv(a, b, 0.5 - level / 2))
    return np.asarray((lows - np.log(a / b)) / np.sqrt(1 / a + 1 / b))


def student_bounds(
    means: Floats, variances: Floats, freedom: Floats | None, level: float
) -> Floats:
    """The low and the high ends, along a first axis."""
    from scipy.special import stdtrit

    # Rounded, so that many rows need few quantiles.
    distinct, kinds = np.unique(np.round(0.0 if freedom is None else 1 / freedom, 4), False, True)
    factors = stdtrit(1 / np.maximum(distinct, 1e-9), 0.5 + level / 2)[kinds]
    reach = np.sqrt(variances) * factors
    return np.array([means - reach, means + reach])
