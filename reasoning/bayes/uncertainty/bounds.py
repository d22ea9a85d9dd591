"""The ends of an interval, from an answer and its variance.

A probability gets the beta distribution with that mean and variance, which for one entry of a table
is its exact posterior. An unbounded mean gets Student's t.

See Van Allen, Singh, Greiner and Hooper 2008, Quantifying the uncertainty of a belief net response.
"""

from functools import lru_cache

import numpy as np

from ..._jit.compiler import Floats

# As under Jeffreys's prior, what no row had is still worth half a case.
LEAST_CASES = 0.5
_MOST_CASES = 1e12
_MOST_EXACT = 2000  # quantiles. More are interpolated, to a thousandth of the interval's width.
_GRID = np.linspace(1e-4, LEAST_CASES**-0.5, 64)  # of 1 / sqrt(cases)


def matched_cases(p: Floats, others: Floats, variances: Floats) -> Floats:
    """The two parameters of the beta distribution, along a first axis. `others` is 1 - p."""
    total = p * others / np.maximum(variances, 1e-300) - 1
    return np.array([p * total, others * total])


def probability_bounds(p: Floats, others: Floats, variances: Floats, level: float) -> Floats:
    """The low and the high ends, along a first axis."""
    from scipy.special import betaincinv

    cases = np.maximum(matched_cases(p, others, variances), LEAST_CASES)
    is_certain = cases.min(axis=0) > _MOST_CASES
    is_certain |= variances == 0
    if p.size > _MOST_EXACT:
        ends = _interpolated(cases, level)
    else:
        tails = np.array([0.5 - level / 2, 0.5 + level / 2]).reshape(2, *[1] * p.ndim)
        ends = betaincinv(cases[0], cases[1], tails)
    return np.where(is_certain, p, ends)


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
