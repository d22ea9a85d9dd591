"""The variance of answers, to first order in the tables' entries: the delta method.

The rows of the tables add their Dirichlet variances. Their slopes along the logit that the prior
leans on are summed by effect, and add one quadratic form for each table. The cost is that of the
entries in use, times the answers and the parents.

See Van Allen, Singh, Greiner and Hooper 2008, Quantifying the uncertainty of a belief net response.
"""

from typing import Any

import numpy as np

from ..._jit.compiler import Floats, Ints, inlined_part, kernel, uint64
from ..exact.tables import Tables
from .posterior import TablePosterior
from .table_gradients import Gradients

_WHOLE, _PRIOR, _COMPOUNDED = range(3)


def table_variances(net: Tables, posterior: TablePosterior, gradients: Gradients) -> Floats:
    """Three arrays by case and answer, as in `Spread`, for the fitted tables."""
    variances = np.zeros((3, *gradients.values.shape[:2]))
    # Plain arrays are passed far sooner than named tuples.
    layout = net.cards, net.family_start, net.family, net.value_start, net.values
    arrays: Any = *layout, *posterior, *gradients, variances
    _add_variances(*arrays)
    return variances


@kernel
def _add_variances(
    cards: Ints,
    family_start: Ints,
    family: Ints,
    value_start: Ints,
    values: Floats,
    totals: Floats,
    leans: Floats,
    centres: Floats,
    levels: Ints,
    covariance_start: Ints,
    covariances: Floats,
    tables: Ints,
    starts: Ints,
    entries: Ints,
    gradients: Floats,
    variances: Floats,
) -> None:
    cases, answers, _ = gradients.shape
    chief = np.zeros((cases, answers))  # the most that any table so far has compounded
    for i, v in enumerate(tables):
        if v >= len(levels) or totals[value_start[v]] == np.inf:
            continue
        states, width = cards[v], answers * cards[v]
        slopes, sums, by_effect = (
            np.zeros(width),
            np.zeros((answers, 3)),
            np.zeros(levels[v] * width),
        )
        is_used, used = np.zeros(levels[v], np.bool_), np.zeros(levels[v], np.int64)
        for case in range(cases):
            e, count = starts[i], 0
            # A row has all its entries in use, or just that of an observed state.
            is_whole = starts[i + 1] - e > 1 and entries[case, e + 1] - entries[case, e] == 1
            step = states if is_whole else 1
            while e < starts[i + 1]:
                row = (entries[case, e] - value_start[v]) // states
                first = value_start[v] + row * states
                for k in range(states):
                    is_free = is_whole or first + k == entries[case, e]
                    scale = 1 / max(values[uint64(first + k)], 1e-300) if is_free else 0.0
                    for answer in range(answers):
                        gradient = gradients[case, answer, uint64(e + k * is_whole)]
                        slopes[uint64(answer * states + k)] = gradient * scale
                _add_row(values, centres, first, totals[first], leans[first], slopes, sums)
                # The effects of the parents, from the last, and then the intercept.
                e, end, place = e + step, levels[v], family_start[v + 1] - 2
                while end > 0:
                    size = cards[family[place]] if end > 1 else 1
                    end, place = end - size, place - 1
                    level, row = end + row % size, row // size
                    if not is_used[level]:
                        is_used[level], used[count], count = True, level, count + 1
                    for j in range(width):
                        by_effect[uint64(level * width + j)] += slopes[uint64(j)]
            logit = covariances[covariance_start[v] : covariance_start[v + 1]]
            for answer in range(answers):
                shared = _logit_variance(logit, levels[v], states, used[:count], by_effect, answer)
                whole, prior, compounded = sums[answer]
                variances[_WHOLE, case, answer] += whole + shared
                variances[_PRIOR, case, answer] += prior + shared
                variances[_COMPOUNDED, case, answer] += min(compounded, chief[case, answer])
                chief[case, answer] = max(compounded, chief[case, answer])
                sums[answer, _WHOLE] = sums[answer, _PRIOR] = sums[answer, _COMPOUNDED] = 0.0
            for level in used[:count]:
                is_used[level] = False
                for j in range(width):
                    by_effect[uint64(level * width + j)] = 0.0


@inlined_part
def _add_row(
    values: Floats,
    centres: Floats,
    first: int,
    total: float,
    lean: float,
    slopes: Floats,
    sums: Floats,
) -> None:
    """Adds a row's own variance. Its `slopes` by the entries become those by the logit's scores."""
    states, share = len(slopes) // len(sums), 1 / (total + 1)
    for answer in range(len(sums)):
        mean = at_centre = spread = tempered = 0.0
        for k in range(states):
            slope = slopes[uint64(answer * states + k)]
            mean += slope * values[uint64(first + k)]
            at_centre += slope * centres[uint64(first + k)]
        for k in range(states):
            slope, value = slopes[uint64(answer * states + k)], values[uint64(first + k)]
            part = value * (slope - mean) ** 2
            spread, tempered = spread + part, tempered + part * min(value, share)
            slopes[uint64(answer * states + k)] = (
                lean * centres[uint64(first + k)] * (slope - at_centre)
            )
        sums[answer, _WHOLE] += spread * share
        sums[answer, _PRIOR] += spread * share * lean
        sums[answer, _COMPOUNDED] += tempered


@inlined_part
def _logit_variance(
    covariances: Floats, levels: int, states: int, used: Ints, by_effect: Floats, answer: int
) -> float:
    variance, is_full = 0.0, len(covariances) == states * levels**2
    width = len(by_effect) // max(levels, 1)
    for k in range(states):
        column = answer * states + k
        for i, a in enumerate(used):
            row, slope, moved = k * levels + a, by_effect[uint64(a * width + column)], 0.0
            for b in used[: i * is_full]:
                moved += (
                    covariances[uint64(row * levels + b)] * by_effect[uint64(b * width + column)]
                )
            variance += slope * (
                2 * moved + slope * covariances[row * levels + a if is_full else row]
            )
    return variance
