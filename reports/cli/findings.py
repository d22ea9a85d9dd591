"""Findings as they are typed: NAME=STATE, NAME=A|B for either, or a comparison like NAME>60."""

import operator
import re
from functools import reduce
from typing import Any, NamedTuple

import pandas as pd

from ...datasets import InputError
from ...datasets._base.errors import shown, warn
from ...datasets.conventions import DEFAULT_CONVENTIONS, Conventions
from ...datasets.intervals import state_codebook
from ...datasets.labels import Codebook, as_number, is_blank
from ...datasets.text_columns import read_for_model
from ...reasoning import BayesNet, Proposition, Var

_COMPARISON = re.compile(r"(.+)([<>]=?+)(.+)", re.DOTALL)
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Given(NamedTuple):
    values: dict[Any, Any]
    comparisons: list[Proposition]

    @property
    def evidence(self) -> dict[Any, Any] | Proposition:
        if not self.comparisons:
            return self.values
        equalities = [
            Var(name).isin(value) if isinstance(value, list) else Var(name) == value
            for name, value in self.values.items()
            if value is not None
        ]
        return reduce(operator.and_, [*equalities, *self.comparisons])


def parse_findings(net: BayesNet, texts: list[str]) -> Given:
    """Values are read as cells of a file. A state may itself look like a comparison: size=>=7.5."""
    model, given = net._model, Given({}, [])
    for text in texts:
        subject, _, state = text.partition("=")
        if subject not in model.names and (comparison := parse_comparison(net, text)) is not None:
            given.comparisons.append(comparison)
            continue
        if not state.strip():
            raise InputError(
                f"A finding is written NAME=STATE, or in quotes 'NAME>NUMBER', not {shown(text)}."
            )
        name = model.names.labels[v := model.names.code(subject)]
        if name in given.values:
            raise InputError(f"{shown(name)} is given twice. For either of two states, write A|B.")
        book = state_codebook(model.states[v].labels, shown(name))
        parts = state.split("|") if "|" in state and state not in book else [state]
        values = [
            _as_a_cell(x, name, book, model.conventions, model.is_continuous(v)) for x in parts
        ]
        given.values[name] = values if len(values) > 1 else values[0]
    return given


def parse_settings(net: BayesNet, texts: list[str]) -> dict[Any, Any]:
    """Interventions: NAME=VALUE."""
    settings, comparisons = parse_findings(net, texts)
    for comparison in comparisons:
        raise InputError(f"--do sets a variable to one value, and {comparison} is a range.")
    return settings


def parse_comparison(net: BayesNet, text: str) -> Proposition | None:
    """None if it is not written as one."""
    if not (match := _COMPARISON.fullmatch(text)) or "=" in match[1].replace("<=", ""):
        return None
    model, (subject, sign, bound) = net._model, match.groups()
    if subject not in model.names and _COMPARISON.fullmatch(subject):
        raise InputError(f"Write {shown(text)} as two findings, as in 'age>40' and 'age<60'.")
    name = model.names.labels[v := model.names.code(subject)]
    value = _read(bound.strip(), name, model.states[v], model.conventions)
    if is_blank(value):
        raise InputError(f"In {shown(text)}, {shown(bound)} is read as blank. Give a number.")
    comparison: Proposition = _OPERATORS[sign](Var(name), value)
    return comparison


def _as_a_cell(
    text: str, name: Any, states: Codebook, conventions: Conventions, is_continuous: bool
) -> Any:
    """What scoring would read there, if it is another value than the text alone would find."""
    if conventions == DEFAULT_CONVENTIONS and text in states:  # The table reader is slow to import.
        return as_number(text) if is_continuous else text
    if is_blank(value := _read(text, name, states, conventions)):
        warn(f"{shown(text)} is read as blank, so {shown(name)} is not observed.")
        return None
    return text if states.find(text) == states.find(value) and not is_continuous else value


def _read(text: str, name: Any, states: Codebook, conventions: Conventions) -> Any:
    cell = pd.Series([text], [f"{name}={text}"], name=name)
    return read_for_model(cell, states.labels, conventions).iloc[0]
