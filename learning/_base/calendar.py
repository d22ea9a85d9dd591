"""Which calendar parts of a table's dates are worth learning from.

The weekday of a birth is noise, and noise misleads neighbours and costs every learner something.
So a part must pass an F-test: the target, less what the table's own columns explain, must differ
between its values. Rows of one moment count once, since they may be one subject's.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import fdtrc

from ...datasets.calendar_parts import CYCLES, cycle_places
from ...datasets.encoded import Encoded
from ...datasets.labels import BLANK
from ...datasets.schema import Part
from ...reasoning._jit.compiler import Floats
from .targets import Target

SIGNIFICANCE = 0.005
_MOST_ROWS, _MOST_CLASSES, _MOST_NUMBERS = 10_000, 8, 30
_ROWS_PER_TERM = 10
# Rush hours on working days can leave every weekday the same mean, so the pair is tested too.
_TESTED = ("hour",), ("weekday",), ("month",), ("hour", "weekday")


def every_part(dates: list[int]) -> list[Part]:
    return [Part(position, cycle) for position in dates for cycle in CYCLES]


def possible_parts(table: Encoded) -> list[Part]:
    """For the first rows of a stream, which show only that dates have no time of day."""
    return [
        part
        for part in every_part(table.schema.dates)
        if part.cycle != "hour" or cycle_places(table, part.source)["hour"].max() > 0
    ]


def telling_parts(table: Encoded, target: Target) -> list[Part]:
    """The parts that say something of the target."""
    if not table.schema.dates:
        return []
    if len(table) > _MOST_ROWS:
        rows = np.random.default_rng(0).choice(len(table), _MOST_ROWS, replace=False)
        table, target = table.take(rows), target.take(rows)
    residuals = _residuals(table, _responses(target))
    if target.classes is None:  # A part that acts together with another column changes the spread.
        residuals = np.vstack([residuals, abs(residuals)])
    return [
        Part(position, cycle)
        for position in table.schema.dates
        for cycle in _telling_cycles(table, position, residuals)
    ]


def best_parts(parts: list[Part], score: Callable[[list[Part]], float]) -> list[Part]:
    """Backward elimination: a part goes if the score is higher without it. So may all at once."""
    if not parts:
        return parts
    best = score(parts)
    for part in reversed(parts):
        fewer = [x for x in parts if x != part]
        if (found := score(fewer)) > best:
            best, parts = found, fewer
    return [] if parts and score([]) > best else parts


def _responses(target: Target) -> Floats:
    """By row: the quantity, or whether it is of each of the commonest classes."""
    if target.classes is None:
        return np.array([target.values / (abs(target.values).max() or 1)])
    commonest = np.argsort(-np.bincount(target.values), kind="stable")
    tested = commonest[: 1 if len(commonest) == 2 else _MOST_CLASSES]
    return np.array([target.values == code for code in tested], np.float64)


def _residuals(table: Encoded, responses: Floats) -> Floats:
    """Less each category's mean, and then the least-squares fit of the most correlated numbers."""
    most_terms = len(table) // _ROWS_PER_TERM
    residuals: Floats = responses - responses.mean(axis=1, keepdims=True)
    for codes, card in zip(table.codes, table.schema.cards[~table.schema.numeric], strict=True):
        if card <= most_terms // 2:
            residuals -= _means(codes - BLANK, residuals)[:, codes - BLANK]
    known = ~np.isnan(table.numbers)
    numbers = np.where(known, table.numbers, 0)
    numbers /= np.maximum(abs(numbers).max(axis=1, keepdims=True), 1e-300)
    numbers = (numbers - (numbers.sum(axis=1) / np.maximum(known.sum(axis=1), 1))[:, None]) * known
    numbers /= np.maximum(np.linalg.norm(numbers, axis=1, keepdims=True), 1e-300)
    strongest = np.argsort(-abs(numbers @ residuals.T).max(axis=1), kind="stable")
    numbers = numbers[strongest[: min(most_terms, _MOST_NUMBERS)]]
    residuals -= np.linalg.lstsq(numbers @ numbers.T, numbers @ residuals.T)[0].T @ numbers
    return residuals


def _telling_cycles(table: Encoded, position: int, residuals: Floats) -> list[str]:
    """Forward selection: each effect that is found is taken out, which may uncover a weaker one."""
    seconds = table.numbers[table.schema.slots[position]]
    rows = np.flatnonzero(~np.isnan(seconds))
    if not len(rows):
        return []
    _, firsts, moments = np.unique(seconds[rows], return_index=True, return_inverse=True)
    places = {cycle: x[rows[firsts]] for cycle, x in cycle_places(table, position).items()}
    residuals, found = _means(moments, residuals[:, rows]), set[str]()
    # Once all is explained, what is left is rounding and the errors of the fit, and no effect.
    floor = residuals.var(axis=1) / 20 + 1e-20
    groups = {
        cycles: np.ravel_multi_index([places[x] for x in cycles], [len(CYCLES[x]) for x in cycles])
        for cycles in _TESTED
        if all(len(np.unique(places[x])) > 1 for x in cycles)
    }
    while groups:
        # A pair has its members' effects in it, so it is tried only after them.
        passed = [x for x in groups if _p_value(groups[x], residuals, floor) < SIGNIFICANCE]
        if not passed:
            break
        group = groups.pop(passed[0])
        residuals = residuals - _means(group, residuals)[:, group]
        found.update(passed[0])
    return [cycle for cycle in CYCLES if cycle in found]


def _means(groups: Any, responses: Floats) -> Floats:
    """By response and group."""
    sizes = np.maximum(np.bincount(groups), 1)
    return np.array([np.bincount(groups, response) / sizes for response in responses])


def _p_value(groups: Any, responses: Floats, floor: Floats) -> float:
    """Of a one-way analysis of variance, with Bonferroni's correction for the responses."""
    rows, levels = len(groups), np.count_nonzero(np.bincount(groups))
    if rows <= levels:
        return 1.0
    within = (responses - _means(groups, responses)[:, groups]).var(axis=1)
    between = np.maximum(responses.var(axis=1) - within, 0)
    ratio = between / np.maximum(within, floor) * (rows - levels) / (levels - 1)
    return float(fdtrc(levels - 1, rows - levels, ratio.max()) * len(responses))
