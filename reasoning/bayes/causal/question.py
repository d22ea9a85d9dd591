"""A question about an effect, checked, and the rows that can answer it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ....datasets._base.errors import InputError, listed, shown, warn
from ....datasets._base.types import Label
from ....datasets.intervals import Intervals
from ....datasets.labels import BLANK
from ..._jit.compiler import Flags, Floats
from ..comparisons import state_values
from ..evidence import as_proposition
from ..model import Model
from ..propositions import Proposition, Var
from ..raw_numbers import set_to
from .observations import Observations
from .rows import Weighting
from .standardisation import Sample

_LEAST_BLANK = 0.02  # of the rows. Fewer can do little harm.
_UNLIKE = (
    "The outcome differs in the rows that have a blank to adjust for. If that is why they are "
    "blank, or the treatment acts differently on them, the effect is biased."
)
_NEAREST_SHARE, _LEAST_NEAREST = 0.1, 50


@dataclass(frozen=True)
class Question:
    model: Model
    treatment: int
    values: tuple[Any, Any]
    outcome: int | Proposition  # a quantity, or an event
    conditions: Proposition | None

    @classmethod
    def of(cls, model: Model, treatment: Label, outcome: Any, values: Any, given: Any) -> Self:
        v = model.names.code(treatment)
        question = cls(
            model,
            v,
            _values(model, v, values),
            _outcome(model, outcome),
            as_proposition(model, given),
        )
        outcomes, conditioned = question.outcomes, question.conditioned
        if question.name in outcomes | conditioned or outcomes & conditioned:
            raise InputError(
                "The treatment, the outcome and the conditions must not share a variable."
            )
        return question

    @property
    def name(self) -> Label:
        name: Label = self.model.names.labels[self.treatment]
        return name

    @property
    def outcomes(self) -> set[Label]:
        if isinstance(self.outcome, int):
            return {self.model.names.labels[self.outcome]}
        return self._names_in(self.outcome)

    @property
    def conditioned(self) -> set[Label]:
        return set() if self.conditions is None else self._names_in(self.conditions)

    @property
    def is_event(self) -> bool:
        return isinstance(self.outcome, Proposition)

    @property
    def asked(self) -> Any:
        """The outcome as a network's calls take it."""
        return self.outcome if self.is_event else self.outcomes.pop()

    @property
    def outcome_text(self) -> str:
        return f"P({self.outcome})" if self.is_event else f"the mean of {self.asked}"

    def _names_in(self, statement: Proposition) -> set[Label]:
        names = self.model.names
        own = {names.labels[names.code(name)] for name in statement.variables}
        return own.union(*map(self._names_in, statement.parts))

    def sample(
        self, frame: pd.DataFrame, weighting: Weighting, covariates: Iterable[Label]
    ) -> tuple[Sample, list[str]]:
        """With a sentence on any rows that blanks keep out."""
        code = self.model.names.code
        held = sorted(map(code, {*covariates, *self.conditioned}))
        rows = Observations(self.model, frame, [self.treatment, *held, *map(code, self.outcomes)])
        columns, numbers = {v: rows.covariate(v) for v in held}, set(filter(rows.is_scale, held))
        values = tuple(rows.number(self.treatment, x) for x in self.values)
        states = self.model.states[self.treatment]
        is_between = min(map(states.find, self.values)) < 0
        if not np.isnan(values).any() and (rows.is_scale(self.treatment) or is_between):
            columns[self.treatment], numbers = (
                rows.numbers[self.treatment],
                {self.treatment, *numbers},
            )
        else:
            first, second = map(states.code, self.values)
            arms = np.argsort([first, second, *sorted({*range(len(states))} - {first, second})])
            columns[self.treatment], values = (
                rows.by_state(self.treatment, arms.astype(float)),
                (0, 1),
            )
        outcome = self.outcome
        y = rows.quantity(outcome) if isinstance(outcome, int) else rows.truth(outcome)
        meets, settings = weighting.weights > 0, {}
        for part in _conjuncts(self.conditions):
            v = code(part.variables[0]) if part.operator == "in" and len(part.states) == 1 else -1
            if v in numbers and not math.isnan(number := rows.number(v, *part.states)):
                settings[v] = number
            else:
                meets &= rows.truth(part) != 0
        is_known = meets & ~np.isnan(sum((columns[v] for v in held), np.zeros(len(y))))
        sample = Sample(
            self.treatment, values, columns, numbers, y, self.is_event, weighting, meets, settings
        ).take(is_known)
        self._require_rows(sample)
        is_used = is_known & ~np.isnan(y + columns[self.treatment])
        meeting, used = (round(weighting.cases[x].sum()) for x in (meets, is_used))
        is_narrowed = len(self.conditioned) > len(settings)
        notes = [f"Of those, {meeting:,} meet the conditions."] * is_narrowed
        if used < meeting:
            blank = [v for v, x in rows.codes.items() if np.isnan(x[meets]).any()]
            notes.append(
                f"Only {used:,} could be compared, for blanks in "
                f"{listed([self.model.names.labels[v] for v in blank])}. The other "
                f"{meeting - used:,} are taken to be like them."
            )
        if _differ(y, is_known, meets & ~np.isnan(y), weighting):
            warn(_UNLIKE)
            notes.append(_UNLIKE)
        return _near_settings(sample), notes

    def _require_rows(self, sample: Sample) -> None:
        treated = sample.columns[self.treatment][sample.compared]
        is_number = self.treatment in sample.numbers
        cases = sample.weighting.cases[sample.compared]
        lacking = (
            [] if is_number else [x for arm, x in enumerate(self.values) if arm not in treated]
        )
        if lacking or len(np.unique(treated)) < 2 or cases.sum() < len(sample.columns) + 3:
            which = f" with {self.name}={shown(lacking[0])}" if lacking else ""
            where = "" if self.conditions is None else f" where {self.conditions}"
            raise NoOverlap(
                f"Treated and untreated rows do not overlap: too few rows{which}{where} have the "
                "outcome and all that must be adjusted for."
            )


class NoOverlap(InputError):
    """One of the treatments has no rows to compare."""


def _values(model: Model, v: int, values: Any) -> tuple[Any, Any]:
    states, name = model.states[v], shown(model.names.labels[v])
    if values is None:
        if len(states) != 2 or isinstance(states, Intervals):
            choices = "numbers" if isinstance(states, Intervals) else f"of {listed(states.labels)}"
            raise InputError(
                f"Say which values of {name} to compare: give two {choices} in values."
            )
        values = states.labels
    pair = list(values) if isinstance(values, list | tuple | np.ndarray | pd.Index) else []
    if len(pair) != 2 or any(states.find(x) == BLANK for x in pair) or pair[0] == pair[1]:
        raise InputError(f"values must be two different values of {name}, not {shown(values)}.")
    for value in pair:
        model.require_value(v, value)
        set_to(states, value)  # It refuses what is no value.
    return pair[0], pair[1]


def _outcome(model: Model, outcome: Any) -> int | Proposition:
    """A variable with two states stands for its second, unless they are other numbers than 0, 1."""
    if isinstance(outcome, Proposition | dict | pd.Series):
        if (event := as_proposition(model, outcome)) is None:
            raise InputError("The outcome is empty. Name a quantity or an event.")
        return event
    states = model.states[v := model.names.code(outcome)]
    name = model.names.labels[v]
    if isinstance(states, Intervals):
        if states.unit != "numbers":
            raise InputError(f"{shown(name)} holds {states.unit}. Compare it, to make an event.")
        return v
    try:
        values = state_values(states, name).tolist()
    except InputError:
        if len(states) != 2:
            raise InputError(
                f"{shown(name)} is not a quantity. Name an event, such as "
                f"{{{shown(name)}: {shown(states.labels[-1])}}}."
            ) from None
        values = [0, 1]
    return Var(name) == states.labels[values.index(1)] if sorted(values) == [0, 1] else v


def _conjuncts(statement: Proposition | None) -> Iterator[Proposition]:
    if statement is not None and statement.operator == "&":
        for part in statement.parts:
            yield from _conjuncts(part)
    elif statement is not None:
        yield statement


def _differ(y: Floats, is_whole: Flags, rows: Flags, weighting: Weighting) -> bool:
    """Whether the outcome differs, by three standard errors, where a covariate is blank."""
    sides = [(y[x], weighting.take(x)) for x in (rows & is_whole, rows & ~is_whole)]
    if min(side.weights.sum() for _, side in sides) < _LEAST_BLANK * weighting.weights[rows].sum():
        return False
    first, second = (side.mean(values) for values, side in sides)
    variance = y[rows].var() * sum(1 / side.weights.sum() for _, side in sides)
    return bool((first - second) ** 2 > 9 * variance)


def _near_settings(sample: Sample) -> Sample:
    """No row may have the very number of a condition, so the nearest ones stand for it."""
    if not sample.settings:
        return sample
    columns, weights = sample.columns, sample.weighting.weights
    gaps = [((columns[v] - x) / (columns[v].std() or 1)) ** 2 for v, x in sample.settings.items()]
    order = np.argsort(distances := np.sum(gaps, axis=0))
    wanted = min(max(_NEAREST_SHARE * weights.sum(), _LEAST_NEAREST), weights.sum() / 2)
    furthest = distances[order[np.searchsorted(weights[order].cumsum(), wanted)]]
    return sample.averaged_over(distances <= furthest)
