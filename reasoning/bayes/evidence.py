"""Evidence in the user's terms, turned into findings for the engine."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...datasets.errors import ImpossibleEvidence, InputError, shown
from ...datasets.labels import BLANK, UNKNOWN, Codebook
from ..compute.compiling import Floats
from .cpt import by_state
from .engine.layout import append_tables, pack_tables
from .engine.solver import Engine
from .model import Model

_SETS_OF_STATES = (list, set, frozenset, tuple, range, np.ndarray, pd.Index)


@dataclass
class Findings:
    """Observed states, and weights on states. Each weight becomes an observed child."""

    model: Model
    observed: dict[int, int] = field(default_factory=dict)
    weights: list[tuple[int, Floats, str]] = field(default_factory=list)

    def add(self, evidence: Any) -> None:
        for v, value in _by_variable(self.model, evidence, "Evidence").items():
            states = self.model.states[v]
            code = states.find(value)
            if code >= 0:
                self.observed[v] = code
            elif code == UNKNOWN and isinstance(value, _SETS_OF_STATES):
                self._allow(v, states, value)
            elif code != BLANK:
                states.code(value)

    def _allow(self, v: int, states: Codebook, values: Any) -> None:
        allowed = np.zeros(len(states))
        allowed[[states.code(value) for value in values]] = 1
        labels = [states.labels[code] for code in np.flatnonzero(allowed)]
        self.weights.append((v, allowed, f"{self.model.names.labels[v]} in {shown(labels)}"))

    def add_likelihood(self, likelihood: Any) -> None:
        for v, values in _by_variable(self.model, likelihood, "A likelihood").items():
            subject = f"The likelihood of {shown(self.model.names.labels[v])}"
            weights = by_state(values, self.model.states[v], subject)
            if not (np.isfinite(weights).all() and weights.min() >= 0):
                raise InputError(f"{subject} must be finite and not negative, not {shown(values)}.")
            self.weights.append((v, weights / (weights.max() or 1), "t" + subject[1:]))

    def solve(self, targets: Sequence[int], needs_likelihood: bool = False) -> tuple[Floats, float]:
        engine, observed = self.model.engine, self.observed
        if self.weights:
            children = range(len(self.model.names), len(self.model.names) + len(self.weights))
            families = [(v, child) for (v, _, _), child in zip(self.weights, children, strict=True)]
            extra = pack_tables(families, [weights[:, None] for _, weights, _ in self.weights])
            engine = Engine(append_tables(engine.net, extra))
            observed = observed | dict.fromkeys(children, 0)
        return engine.solve(targets, observed, needs_likelihood)

    def posterior(self, targets: Sequence[int]) -> Floats:
        posterior, log_total = self.solve(targets)
        if log_total == -math.inf:
            raise ImpossibleEvidence(self.why_impossible())
        return posterior

    def why_impossible(self) -> str:
        """Names findings that conflict, none of which can be left out."""
        conflict = Findings(self.model, dict(self.observed), list(self.weights))
        for v in self.observed:
            state = conflict.observed.pop(v)
            if conflict.solve([])[1] > -math.inf:
                conflict.observed[v] = state
        names, states = self.model.names.labels, self.model.states
        parts = [f"{names[v]}={shown(states[v].labels[x])}" for v, x in conflict.observed.items()]
        parts += [text for _, _, text in conflict.weights]
        return (
            f"The evidence has probability zero: {', '.join(parts)}. Correct or remove a finding."
        )


def _by_variable(model: Model, given: Any, subject: str) -> dict[int, Any]:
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
