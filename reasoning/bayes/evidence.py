"""Evidence in the user's terms, turned into findings.

A likelihood is Pearl's virtual evidence, and a fixed marginal follows Jeffrey's rule. Each
becomes a weight on a variable's states. The weights for fixed marginals cost one more query, for
the joint posterior of their variables.

See Chan and Darwiche 2005, On the revision of probabilistic beliefs using uncertain evidence.
"""

import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any, get_args

import numpy as np
import pandas as pd

from ...datasets._base.errors import ImpossibleEvidence, InputError, listed, shown, warn
from ...datasets.intervals import Intervals, RealLine
from ...datasets.labels import BLANK, UNKNOWN
from .._jit.compiler import Flags, Floats
from .comparisons import where_compared
from .continuous.hybrid_findings import HybridFindings
from .cpt import by_state, distribution
from .findings import Finding, Findings
from .model import Model
from .propositions import Comparison, Proposition, Var
from .raw_numbers import observe_numbers, require_comparable, where_among

_SETS_OF_STATES = (list, set, frozenset, tuple, range, np.ndarray, pd.Index)
_MOST_FITTING_ROUNDS = 20_000
_HUGE = 1e100  # for the open end of an interval


def to_findings(
    model: Model, evidence: object, likelihood: object = None, fixed_marginals: object = None
) -> Findings:
    """Checks the three arguments of `Distribution.query`, and enters them."""
    findings = HybridFindings(model) if model.regressions else Findings(model)
    add_evidence(findings, evidence)
    for v, values in by_variable(model, likelihood, "A likelihood").items():
        subject = f"likelihood of {shown(model.names.labels[v])}"
        model.category(model.names.labels[v])
        weights = by_state(values, model.states[v], f"The {subject}")
        if not (np.isfinite(weights).all() and weights.min() >= 0):
            raise InputError(f"The {subject} must be finite and not negative, not {shown(values)}.")
        findings.weigh(v, weights, f"the {subject}")
    if fixed := by_variable(model, fixed_marginals, "A fixed marginal"):
        _fix_marginals(findings, fixed)
    return findings


def by_variable(model: Model, given: object, subject: str) -> dict[int, Any]:
    """A user's dict, with the variables' numbers as its keys."""
    if given is None:
        return {}
    if not isinstance(given, dict | Mapping | pd.Series):
        raise InputError(f"{subject} must be a dict by variable, not {shown(given)}.")
    code = model.names.code
    coded = {code(name): value for name, value in given.items()}
    if len(coded) < len(given):
        model.names.locate(given.keys())
        raise InputError(f"{subject} names a variable twice. Keep one.")
    return coded


def add_evidence(findings: Findings, evidence: object, *, is_event: bool = False) -> None:
    """Adds a proposition, or a mapping from variables to a state or a list of states.

    As evidence a number tells its bin. As an event it is only its share of that bin.
    """
    model = findings.model
    if isinstance(evidence, Proposition):
        _assume(findings, evidence, is_event)
        return
    for v, value in by_variable(model, evidence, "Evidence").items():
        code = model.states[v].find(value)
        if not is_event and model.is_named_blank(v, value):
            code, name = BLANK, shown(model.names.labels[v])
            warn(f"{shown(value)} is read as blank, so {name} is not observed.")
        is_binned = isinstance(model.states[v], Intervals)
        if code >= 0 and not (is_binned and is_event) and not model.is_continuous(v):
            findings.observe(v, code)
            if is_binned:
                findings.values[v] = [value]
        elif code != BLANK:
            _assume(findings, _stating(model, v, value), is_event)


def event_states(findings: Findings, event: object) -> tuple[int, Flags] | None:
    """A variable, added if need be, and its states in which an event holds. None if it is empty."""
    statement = as_proposition(findings.model, event)
    return None if statement is None else _as_states(findings, statement)


def as_proposition(model: Model, event: object) -> Proposition | None:
    """None if it says nothing."""
    if isinstance(event, Proposition):
        return event
    given = by_variable(model, event, "An event").items()
    parts = [_stating(model, v, x) for v, x in given if model.states[v].find(x) != BLANK]
    return reduce(operator.and_, parts) if parts else None


def _stating(model: Model, v: int, value: Any) -> Proposition:
    """What an entry of a dict of evidence says."""
    variable = Var(model.names.labels[v])
    if model.is_continuous(v) and isinstance(value, pd.Interval):
        low, high = max(value.left, -_HUGE), min(value.right, _HUGE)
        above = variable >= low if value.closed_left else variable > low
        return above & (variable <= high if value.closed_right else variable < high)
    is_set = isinstance(value, _SETS_OF_STATES) and model.states[v].find(value) == UNKNOWN
    return variable.isin(value) if is_set else variable == value


def _observe_continuous(findings: Findings, equality: Proposition) -> bool:
    """Adds the value of a continuous variable, and says whether it was one."""
    model = findings.model
    states = model.states[v := model.names.code(*equality.variables)]
    if not isinstance(states, RealLine) or len(equality.states) != 1:
        return False
    assert isinstance(findings, HybridFindings)
    model.require_value(v, *equality.states)
    findings.observe_number(v, states.checked(*equality.states))
    return True


def _assume(findings: Findings, proposition: Proposition, is_event: bool) -> None:
    """Each side of a conjunction is a finding of its own."""
    pending, seen = [proposition], set()
    while pending:
        part = pending.pop()
        if part in seen:
            continue
        seen.add(part)
        if part.operator == "&":
            pending += reversed(part.parts)
            continue
        if part.operator == "in" and (
            _observe_continuous(findings, part)
            or (_has_states(findings, part) and observe_numbers(findings, part, is_event))
        ):
            continue
        v, holds = _as_states(findings, part)
        if v < len(findings.model.names) and holds.sum() == 1:
            findings.observe(v, int(holds.argmax()))
        elif isinstance(findings, HybridFindings) and v in findings.thresholds and holds.sum() == 1:
            findings.items.append(Finding(v, int(holds.argmax()), part.text))
        else:
            findings.weigh(v, holds.astype(np.float64), part.text)


def _has_states(findings: Findings, statement: Proposition) -> bool:
    model = findings.model
    return not any(model.is_continuous(model.names.code(name)) for name in statement.variables)


def _as_states(findings: Findings, proposition: Proposition) -> tuple[int, Flags]:
    """A variable, added if need be, and those of its states in which the proposition holds."""
    model = findings.model
    done: dict[Proposition, tuple[int, Flags]] = {}

    def gate(a: int, b: int, truth: Flags, name: str) -> tuple[int, Flags]:
        if a == b:
            return a, np.diagonal(truth)
        table = np.stack([~truth, truth], axis=-1).astype(np.float64)
        return findings.add_node([a, b], table, name), np.array([False, True])

    pending = [proposition]  # A stack, since a fold of thousands of terms is as deep as it is long.
    while pending:
        part = pending[-1]
        inner = part.parts
        if waiting := [operand for operand in inner if operand not in done]:
            pending += waiting
            continue
        if pending.pop() in done:
            continue
        if part.operator in ("in", "same") and not _has_states(findings, part):
            raise InputError(
                f"{part.text} is about single values of a continuous variable, which have no "
                "probability. Compare it by < or >, or give one value as evidence."
            )
        if part.operator in get_args(Comparison):
            done[part] = where_compared(findings, part)
        elif part.operator == "in":
            done[part] = where_among(findings, part)
        elif part.operator == "same":
            a, b = map(model.names.code, part.variables)
            require_comparable(model.states[a], model.states[b], part)
            matches = [model.states[b].find(state) for state in model.states[a].labels]
            done[part] = gate(a, b, np.equal.outer(matches, range(len(model.states[b]))), part.text)
        elif part.operator == "~":
            done[part] = done[inner[0]][0], ~done[inner[0]][1]
        else:
            (a, first), (b, second) = done[inner[0]], done[inner[1]]
            join = np.logical_and if part.operator == "&" else np.logical_or
            done[part] = gate(a, b, join.outer(first, second), part.text)
    return done[proposition]


def _fix_marginals(findings: Findings, fixed: dict[int, Any]) -> None:
    """Jeffrey's rule: finds the weights under which each variable has its marginal.

    With several variables that takes iterative proportional fitting, on their joint posterior.
    """
    model = findings.model
    model.categories(names := [model.names.labels[v] for v in fixed])
    subjects = [f"fixed marginal of {shown(name)}" for name in names]
    wanted = [
        distribution(values, model.states[v], f"The {subject}")
        for (v, values), subject in zip(fixed.items(), subjects, strict=True)
    ]
    model.require_room(list(fixed))
    joint = findings.posterior(list(fixed)).reshape([len(goal) for goal in wanted])
    weights: list[Floats] = [np.ones(len(goal)) for goal in wanted]
    for _ in range(min(_MOST_FITTING_ROUNDS, max(200, 10**9 // joint.size))):
        gap = 0.0
        for axis, goal in enumerate(wanted):
            along = np.moveaxis(joint, axis, -1)
            marginal = along.sum(axis=tuple(range(joint.ndim - 1)))
            if np.any((marginal == 0) & (goal > 0)):
                raise ImpossibleEvidence(
                    f"The {subjects[axis]} gives weight to a state that the other evidence rules "
                    "out. Give that state 0, or remove the other evidence."
                )
            ratio = np.divide(goal, marginal, out=np.zeros(len(goal)), where=goal > 0)
            along *= ratio
            weights[axis] *= ratio / (weights[axis] * ratio).max()
            gap = max(gap, abs(marginal - goal).max())
        if gap < 1e-13:
            for v, fitted, subject in zip(fixed, weights, subjects, strict=True):
                findings.weigh(v, fitted, f"the {subject}")
            return
        if any(w[goal > 0].min() < 1e-300 for w, goal in zip(weights, wanted, strict=True)):
            break
    raise ImpossibleEvidence(
        f"The fixed marginals of {listed(names)} could not be met together: they stay "
        f"{gap:.2g} off. Change one of them."
    )
