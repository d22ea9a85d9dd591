"""A question about an effect, checked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ....datasets._base.errors import InputError, listed, shown
from ....datasets._base.types import Label
from ....datasets.intervals import Intervals
from ....datasets.labels import BLANK
from ..comparisons import state_values
from ..evidence import as_proposition
from ..model import Model
from ..propositions import Proposition, Var
from ..raw_numbers import set_to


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
