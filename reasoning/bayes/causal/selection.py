"""The rows and columns that answer a question, weighted to stand for the rows that have blanks.

Cells are taken to be missing at random, as in fitting. One column after another, the rows that have
it are weighted by the inverse of their probability of that, given the columns that they do show.

See Seaman and White 2013, Review of inverse probability weighting for dealing with missing data.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ....datasets._base.errors import InputError, listed, shown, warn
from ....datasets._base.types import Label
from ....datasets.intervals import Intervals
from ..._jit.compiler import Flags, Floats
from ..propositions import Proposition
from .additive_model import AdditiveModel, Columns
from .observations import Observations
from .question import Question
from .rows import Rows, Weighting
from .standardisation import Sample

_NEAREST_SHARE, _LEAST_NEAREST = 0.1, 50
_LEAST_BLANK = 0.02  # of the rows. Fewer can do little harm.
_LEAST_PROBABILITY, _SIGNIFICANCE = 0.02, 0.01
_CASES_FOR_A_STATE, _MANY_STATES = 15, 20
_OUTCOME = -1


class NoOverlap(InputError):
    """One of the treatments has no rows to compare."""


class Selection(NamedTuple):
    sample: Sample
    notes: list[str]  # on the rows that were left out
    unweighted: Sample | None  # the same, if it was weighted for blanks


def select(
    question: Question, source: Rows, covariates: Iterable[Label], auxiliaries: Iterable[Label]
) -> Selection:
    """Blanks may depend on the `auxiliaries` too."""
    model, weighting, t = question.model, source.weighting, question.treatment
    code = model.names.code
    held = sorted(map(code, {*covariates, *question.conditioned}))
    needed = {t, *held, *map(code, question.outcomes)}
    others = sorted(set(map(code, auxiliaries)) - needed)
    rows = Observations(model, source.frame, [*needed, *others])
    columns = {v: rows.covariate(v) for v in held}
    columns[t], values, is_dose = _treatment(question, rows)
    numbers = {*filter(rows.is_scale, [*held, *others]), *[t] * is_dose}
    outcome = question.outcome
    y = rows.quantity(outcome) if isinstance(outcome, int) else rows.truth(outcome)
    meets, settings = weighting.weights > 0, {}
    for part in _conjuncts(question.conditions):
        v = code(part.variables[0]) if part.operator == "in" and len(part.states) == 1 else -1
        if v in numbers and not math.isnan(number := rows.number(v, *part.states)):
            settings[v] = number
        else:
            meets &= rows.truth(part) != 0
    whole = Sample(t, values, columns, numbers, y, question.is_event, weighting, meets, settings)
    whole, shown_too = whole.take(meets), {v: rows.covariate(v)[meets] for v in others}
    is_known = ~np.isnan(sum((whole.columns[v] for v in held), np.zeros(len(whole.outcome))))
    _require_rows(question, whole.take(is_known))
    sample, is_weighted = _without_blanks(whole, held, shown_too)
    is_used = is_known & ~np.isnan(whole.outcome + whole.columns[t])
    meeting, used = round(whole.weighting.cases.sum()), round(whole.weighting.cases[is_used].sum())
    notes = [f"Of those, {meeting:,} meet the conditions."]
    notes *= len(question.conditioned) > len(settings)
    if used < meeting:
        blank = [
            model.names.labels[v] for v in sorted(needed) if np.isnan(rows.codes[v][meets]).any()
        ]
        notes.append(
            f"Only {used:,} could be compared, for blanks in {listed(blank)}. "
            + (
                "Those blanks follow other columns, so the rows were weighted to make up for them."
                if is_weighted
                else f"The other {meeting - used:,} are taken to be like them."
            )
        )
    coefficients = sum(len(np.unique(sample.columns[v])) for v in held if v not in numbers)
    if question.is_event and coefficients > max(used / _CASES_FOR_A_STATE, _MANY_STATES):
        notes.append("So few rows for each state leave part of the confounding. Merge rare states.")
        warn(notes[-1])
    unweighted = _near_settings(whole.take(is_known)) if is_weighted else None
    return Selection(_near_settings(sample), notes, unweighted)


def _treatment(question: Question, rows: Observations) -> tuple[Floats, tuple[float, ...], bool]:
    """Its column and its two values, and whether they are numbers on a scale."""
    t, states = question.treatment, question.model.states[question.treatment]
    values = tuple(rows.number(t, x) for x in question.values)
    is_between = min(map(states.find, question.values)) < 0
    if not np.isnan(values).any() and (rows.is_scale(t) or is_between):
        return rows.numbers[t], values, True
    compared = list(map(states.code, question.values))
    arms = np.argsort([*compared, *(x for x in range(len(states)) if x not in compared)])
    return rows.by_state(t, arms.astype(float)), (0, 1), False


def _conjuncts(statement: Proposition | None) -> Iterator[Proposition]:
    if statement is not None and statement.operator == "&":
        for part in statement.parts:
            yield from _conjuncts(part)
    elif statement is not None:
        yield statement


def _require_rows(question: Question, sample: Sample) -> None:
    treated = sample.columns[sample.treatment][sample.compared]
    arms = () if sample.treatment in sample.numbers else question.values
    lacking = [value for arm, value in enumerate(arms) if arm not in treated]
    cases = sample.weighting.cases[sample.compared].sum()
    if lacking or len(np.unique(treated)) < 2 or cases < len(sample.columns) + 3:
        which = f" with {question.name}={shown(lacking[0])}" if lacking else ""
        where = "" if question.conditions is None else f" where {question.conditions}"
        raise NoOverlap(
            f"Treated and untreated rows do not overlap: too few rows{which}{where} have the "
            "outcome and all that must be adjusted for."
        )
    if (groups := sample.weighting.groups) is not None:
        sides = [treated == arm for arm in range(len(arms))] or [np.ones(len(treated), bool)]
        if min(len(np.unique(groups[sample.compared][side])) for side in sides) < 4 - len(sides):
            raise InputError(
                "There are too few groups to tell the treatment's effect from theirs: each value "
                "needs at least two."
            )
    states = (question.model.states[question.model.names.code(x)] for x in question.outcomes)
    is_scale = any(isinstance(x, Intervals) for x in states)
    if question.is_event and is_scale and not np.nansum(sample.outcome):
        raise InputError(f"No row has {question.outcome}. Compare it with a number by < or >.")


def _without_blanks(sample: Sample, held: list[int], auxiliaries: Columns) -> tuple[Sample, bool]:
    """And whether it weighted them.

    A blank outcome that follows only the treatment and the covariates needs no weights: the
    regression allows for it, and its row still counts in the average.
    """
    cells = {**sample.columns, **auxiliaries, _OUTCOME: sample.outcome}
    numbers = {*sample.numbers, *[_OUTCOME] * (not sample.is_binary)}
    kept, weights = np.ones(len(sample.outcome), bool), sample.weighting.weights.copy()
    for v in (*held, sample.treatment, _OUTCOME):
        is_seen = ~np.isnan(cells[v])
        left = replace(sample.weighting, weights=weights).take(kept)
        is_moot = v == _OUTCOME and not auxiliaries
        probabilities = None
        if not is_moot and left.mean(1.0 * ~is_seen[kept]) >= _LEAST_BLANK:
            causes = {x: _filled(cells[x][kept], x in numbers) for x in cells if x != v}
            harmless = sample.columns if v == _OUTCOME else ()
            probabilities = _propensities(is_seen[kept], causes, numbers, harmless, left)
        if probabilities is not None:
            weights[kept] /= probabilities.clip(_LEAST_PROBABILITY)
        if probabilities is not None or v in held:
            kept &= is_seen
    given = sample.weighting.weights
    if np.array_equal(weights, given):
        return sample.take(kept), False
    weights *= given[kept].sum() / weights[kept].sum()
    return replace(sample, weighting=replace(sample.weighting, weights=weights)).take(kept), True


def _filled(column: Floats, is_number: bool) -> Floats:
    """A blank is the mean of numbers, or a state of its own."""
    is_blank = np.isnan(column)
    known = column[~is_blank] if not is_blank.all() else np.zeros(1)
    return np.where(is_blank, known.mean() if is_number else known.max() + 1, column)


def _propensities(
    is_seen: Flags,
    causes: Columns,
    numbers: Collection[Any],
    harmless: Collection[Any],
    weighting: Weighting,
) -> Floats | None:
    """None unless the `causes` tell significantly more than the `harmless` ones among them."""
    from scipy.special import chdtrc

    y, fits, deviances = is_seen.astype(float), [], []
    weights = weighting.weights / weighting.design_effect(y)
    for columns in ({v: causes[v] for v in harmless}, causes):
        model = AdditiveModel.chosen(columns, numbers, y, weights, is_binary=True)
        fits.append(fit := model.fit(model.matrix(columns, len(y)), y, weights))
        deviances.append(
            -2 * weights @ np.log(np.where(is_seen, fit.means, 1 - fit.means) + 1e-300)
        )
    freedom = max(len(fits[1].coefficients) - len(fits[0].coefficients), 1)
    is_telling = chdtrc(freedom, max(float(deviances[0] - deviances[1]), 0.0)) < _SIGNIFICANCE
    return fits[1].means if is_telling else None


def _near_settings(sample: Sample) -> Sample:
    """No row may have the very number of a condition, so the nearest ones stand for it."""
    if not sample.settings:
        return sample
    columns, weights = sample.columns, sample.weighting.weights
    gaps = [((columns[v] - x) / (columns[v].std() or 1)) ** 2 for v, x in sample.settings.items()]
    order = np.argsort(distances := np.sum(gaps, axis=0))
    wanted = min(max(_NEAREST_SHARE * weights.sum(), _LEAST_NEAREST), weights.sum() / 2)
    furthest = distances[order[np.searchsorted(weights[order].cumsum(), wanted)]]
    return replace(sample, population=distances <= furthest)
