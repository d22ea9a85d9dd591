"""The two-class problem, by sequential minimal optimisation.

Each point has a coefficient between `low` and `high`, one of which is 0, and they sum to 0. A
point's residual is its sign less the decision value without the bias. Each step moves the best pair
by the second-order rule of Fan, Chen and Lin (2005).
"""

from typing import Any, NamedTuple

import numpy as np

from ...datasets.errors import InputError
from ...reasoning.compute.arithmetic import dot, ordered_bits
from ...reasoning.compute.compiling import Flags, Floats, Ints, kernel, kernel_part
from .similarity import RBF, Similarity, finish, similarities, weighted_sums

MOST_POINTS = 1 << 22
_STEPS_BETWEEN_LOOKS = 1000
_CACHED_VALUES = 1 << 25
_NOBODY = -(2**63)


class Solution(NamedTuple):
    coefficients: Floats
    bias: float
    steps: int
    converged: bool


class _Active(NamedTuple):
    """The points that may still move, and some rows of their similarities."""

    points: Floats
    by_input: Floats
    low: Floats
    high: Floats
    coefficients: Floats
    residuals: Floats
    cache: Any  # float32
    slot_of: Ints  # by point, or -1
    owners: Ints  # by slot; then the slot to use next


def solve(
    similarity: Similarity, points: Floats, bounds: Floats, tol: float, most_steps: int, stop: Flags
) -> Solution:
    """`bounds` is each point's largest coefficient, with the sign of its class."""
    low, high, signs = np.minimum(bounds, 0), np.maximum(bounds, 0), np.sign(bounds)
    coefficients, residuals = np.zeros(len(points)), signs.copy()
    members, active, steps = np.arange(len(points)), None, 0
    memory = np.empty(min(len(points) ** 2, max(_CACHED_VALUES, 2 * len(points))), np.float32)
    while not stop[0]:
        if active is None:
            own = [array[members] for array in (low, high, coefficients, residuals)]
            active = _activate(points[members], own, memory)
        allowed = min(_STEPS_BETWEEN_LOOKS, most_steps - steps)
        taken = _take_steps(similarity, active, tol, allowed, stop)
        steps += taken
        coefficients[members], residuals[members] = active.coefficients, active.residuals
        is_over = taken < allowed or steps >= most_steps
        if is_over and len(members) < len(points):
            resting = np.setdiff1d(np.arange(len(points)), members, assume_unique=True)
            residuals[resting] = signs[resting] - _decisions(
                similarity, points[resting], points, coefficients, stop
            )
            members, active = np.arange(len(points)), None
        can_rise, can_fall, current = (
            coefficients[members] < high[members],
            coefficients[members] > low[members],
            residuals[members],
        )
        top, bottom = current[can_rise].max(initial=-np.inf), current[can_fall].min(initial=np.inf)
        if not np.isfinite(current).all():
            raise InputError(
                "The kernel's values overflow. Scale the inputs, or lower gamma or degree."
            )
        if is_over and (active is not None or top - bottom < tol or steps >= most_steps):
            free = current[can_rise & can_fall]
            bias = free.mean() if len(free) else (top + bottom) / 2
            return Solution(coefficients, float(bias), steps, steps < most_steps)
        # Points at a bound that no pair would move are set aside until the rest are done.
        in_play = (can_rise & (current >= bottom)) | (can_fall & (current <= top))
        if len(members) > 200 and 1 < in_play.sum() < 0.7 * len(members):
            members, active = members[in_play], None
    return Solution(coefficients, 0.0, steps, False)


def _activate(points: Floats, figures: list[Floats], memory: Any) -> _Active:
    count = len(points)
    slots = min(count, len(memory) // count)
    cache, owners = memory[: slots * count].reshape(slots, count), np.append(np.full(slots, -1), 0)
    return _Active._make([points, points.T.copy(), *figures, cache, np.full(count, -1), owners])


def _decisions(
    similarity: Similarity, queries: Floats, points: Floats, coefficients: Floats, stop: Flags
) -> Floats:
    support, out = np.flatnonzero(coefficients), np.zeros((len(queries), 1, 1))
    starts = np.array([0, len(support)])
    weighted_sums(
        similarity,
        queries,
        points[support].T.copy(),
        coefficients[None, support],
        starts,
        out,
        0,
        len(queries),
        stop,
    )
    return out.ravel()


@kernel_part
def _cached_row(
    similarity: Similarity, active: _Active, point: int, in_use: int, scratch: Floats
) -> Any:
    if active.slot_of[point] < 0:
        slots = len(active.cache)
        slot = active.owners[slots]
        if active.owners[slot] == in_use:
            slot = (slot + 1) % slots
        if active.owners[slot] >= 0:
            active.slot_of[active.owners[slot]] = -1
        active.slot_of[point], active.owners[slot], active.owners[slots] = (
            slot,
            point,
            (slot + 1) % slots,
        )
        similarities(similarity, active.points[point], active.by_input, scratch)
        row = active.cache[slot]
        for i in range(len(scratch)):
            row[i] = scratch[i]
    return active.slot_of[point]


@kernel_part
def _ranked(value: float, point: int) -> Any:
    """A value and its point in one integer, so that finding the best vectorises."""
    return (ordered_bits(np.float64(value).view(np.int64)) & -MOST_POINTS) | point


@kernel
def _take_steps(
    similarity: Similarity, active: _Active, tol: float, allowed: int, stop: Flags
) -> int:
    """Returns how many it took before no pair was more than `tol` from right."""
    low, high, coefficients, residuals = (
        active.low,
        active.high,
        active.coefficients,
        active.residuals,
    )
    count = len(low)
    scratch, own = np.empty(count, np.float64), np.empty(count, np.float64)
    for k in range(count):
        own[k] = 0.0 if similarity.kind == RBF else dot(active.points[k], active.points[k])
    finish(similarity, own)
    for step in range(allowed):
        top, bottom = _NOBODY, _NOBODY
        for k in range(count):
            top = max(top, _ranked(residuals[k], k) if coefficients[k] < high[k] else _NOBODY)
            bottom = max(bottom, _ranked(-residuals[k], k) if coefficients[k] > low[k] else _NOBODY)
        i = top & (MOST_POINTS - 1)
        if (
            top == _NOBODY
            or bottom == _NOBODY
            or stop[0]
            or not residuals[i] - residuals[bottom & (MOST_POINTS - 1)] >= tol
        ):
            return step
        row_i, best = active.cache[_cached_row(similarity, active, i, i, scratch)], _NOBODY
        residual, own_i = residuals[i], own[i]
        for k in range(count):
            gap, curvature = residual - residuals[k], own_i + own[k] - 2 * row_i[k]
            gain = _ranked(gap * gap / (curvature if curvature > 1e-12 else 1e-12), k)
            best = max(best, gain if (coefficients[k] > low[k]) & (gap > 0) else _NOBODY)
        j = best & (MOST_POINTS - 1)
        row_j = active.cache[_cached_row(similarity, active, j, i, scratch)]
        rise, fall = high[i] - coefficients[i], coefficients[j] - low[j]
        change = min(
            rise, fall, (residual - residuals[j]) / max(own_i + own[j] - 2 * row_i[j], 1e-12)
        )
        coefficients[i] = high[i] if change == rise else coefficients[i] + change
        coefficients[j] = low[j] if change == fall else coefficients[j] - change
        for k in range(count):
            residuals[k] -= change * (np.float64(row_i[k]) - np.float64(row_j[k]))
    return allowed
