"""Evidence as the engine takes it: observed states, on a network with a few nodes added.

A weight on a variable's states is an observed child of it, and a proposition is a tree of logic
gates. A node that nothing observes is barren, so leaving a finding out removes it entirely.
"""

import copy
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, Self

import numpy as np

from ...datasets._base.errors import (
    ImpossibleEvidence,
    InputError,
    NoSamples,
    TooLarge,
    counted,
    shown,
)
from .._base.limits import current_limits, limits
from .._jit.compiler import Floats
from .exact.engine import Engine
from .exact.queries import LIKELIHOOD, POSSIBILITY, Answer, Query, QueryKind
from .exact.tables import append_tables, pack_tables
from .model import Model
from .within_bins import Pieces

_SECONDS_FOR_A_CHECK = 1.0


class Finding(NamedTuple):
    variable: int
    state: int
    text: str = ""  # for an added node; a variable of the network speaks for itself


class AddedNode(NamedTuple):
    family: list[int]  # its parents, and then its number
    table: Floats
    name: str


class Findings:
    """All the evidence of one query, and the network that it needs."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.items: list[Finding] = []
        self.added: list[AddedNode] = []
        # By binned variable: the values, in one bin, that it was seen among; a node for its value.
        self.values: dict[int, Sequence[Any]] = {}
        self.value_nodes: dict[int, int] = {}
        self.pieces: dict[int, Pieces] = {}  # by binned variable that a comparison has cut finer
        self._engine = model.engine
        self._observed: set[int] = set()

    def copy(self) -> "Findings":
        other = copy.copy(self)
        other.items, other.added, other._observed = [*self.items], [*self.added], {*self._observed}
        other.values, other.value_nodes = {**self.values}, {**self.value_nodes}
        other.pieces = {**self.pieces}
        return other

    def on(self, model: Model) -> Self:
        """The same findings, on a network that differs only in its numbers."""
        if model is self.model:
            return self
        other = copy.copy(self)
        other.model, other._engine, other.added = model, model.engine, [*self.added]
        return other

    def observe(self, v: int, state: int) -> None:
        if v in self._observed:
            weights = np.eye(1, len(self.model.states[v]), state)[0]
            self.weigh(v, weights, self.describe(Finding(v, state)))
        else:
            self._observed.add(v)
            self.items.append(Finding(v, state))

    def weigh(self, v: int, weights: Floats, text: str) -> None:
        """Enters a likelihood, as an observed child of the variable."""
        scaled = weights / (weights.max() or 1)
        self.items.append(Finding(self.add_node([v], scaled[:, None], text), 0, text))

    def next_node(self) -> int:
        return len(self.model.engine.net.cards) + len(self.added)

    def add_node(self, parents: list[int], table: Floats, name: str) -> int:
        number = self.next_node()
        self.added.append(AddedNode([*parents, number], table, name))
        return number

    def describe(self, finding: Finding) -> str:
        v, state, text = finding
        return text or f"{self.model.names.labels[v]}={shown(self.model.states[v].labels[state])}"

    @property
    def engine(self) -> Engine:
        """That of the network with the added nodes."""
        base = self.model.engine.net
        numbers = range(len(base.cards), len(base.cards) + len(self.added))
        if len(self._engine.net.cards) < numbers.stop:
            families, tables, _ = zip(*self.added, strict=True)
            self._engine = Engine(append_tables(base, pack_tables(families, tables, numbers)))
        return self._engine

    def states(self, items: Iterable[Finding] | None = None) -> dict[int, int]:
        """The observed states, by variable."""
        return {v: state for v, state, _ in (self.items if items is None else items)}

    def implied_states(self, items: Iterable[Finding] | None = None) -> dict[int, int]:
        """With the states that they force on the inner links of noisy nodes."""
        states = self.states(items)
        for v, chain in self.model.chains.items():
            if states.get(v) == 0:  # An absent effect is absent all along, which parts its causes.
                states.update(dict.fromkeys(chain, 0))
        return states

    def solve(self, query: Query, items: Iterable[Finding] | None = None) -> Answer:
        """The answer under these findings, or under `items` instead."""
        return self.engine.solve(query, self.implied_states(items))

    def in_tables(self, targets: Sequence[int]) -> "Findings":
        """Findings whose `engine` alone gives the targets' posterior."""
        return self

    def answer(self, query: Query) -> Answer:
        """As `solve`, but impossible evidence is an error."""
        answer = self.solve(query)
        self.require_possible(answer.log_total)
        return answer

    def posterior(self, targets: Sequence[int]) -> Floats:
        return self.answer(Query(QueryKind.JOINT, tuple(targets))).values

    def marginals(self) -> Floats:
        """Every categorical variable's posterior, end to end in the network's order."""
        query = Query(QueryKind.MARGINALS, tuple(self.model.all_categories))
        return self.answer(query).values[1:]

    def require_possible(self, log_total: float) -> None:
        if log_total == -math.inf:
            raise self.impossibility()

    def impossibility(self, before: str = "", after: str = "") -> ImpossibleEvidence:
        """An error that names findings which conflict, none of which can be left out."""
        conflict, size = self.items, len(self.items)
        while size > 1:
            size, start = (size + 1) // 2, 0
            while start < len(conflict):
                rest = conflict[:start] + conflict[start + size :]
                # Fewer findings can be too hard a problem. These ones then stay.
                if self._quick_log_total(POSSIBILITY, rest) == -math.inf:
                    conflict = rest
                else:
                    start += size
        texts = tuple(map(self.describe, conflict))
        error = ImpossibleEvidence(
            f"{before}The evidence has probability zero: {', '.join(texts)}. "
            f"Correct or remove {'one of these findings' if len(texts) > 1 else 'it'}.{after}"
        )
        error.findings = texts
        return error

    def is_possible(self) -> bool:
        """False if it would take long to tell. Impossible evidence is an error."""
        log_total = self._quick_log_total(POSSIBILITY, self.items)
        self.require_possible(log_total)
        return not math.isnan(log_total)

    def unsupported(self, samples: int) -> InputError:
        """The error for a sampler that found nothing, telling rare from impossible if it can."""
        log_total = self._quick_log_total(LIKELIHOOD, self.items)
        if log_total == -math.inf:
            return self.impossibility()
        verdict = "It is very rare or impossible. Check it, or draw more samples with 'auto'."
        if not math.isnan(log_total):
            probability = Decimal(log_total).exp()
            verdict = (
                f"It is rare but possible, at {probability:.2g}. Use query, or the method 'auto'."
            )
        return NoSamples(
            f"None of {counted(samples, 'sample')} agreed with the evidence. {verdict}"
        )

    def quick_prior(self, v: int) -> Floats:
        """A variable's distribution with nothing observed, or if that would take long, uniform."""
        answer = type(self)(self.model)._quick_answer(Query(QueryKind.JOINT, (v,)), [])
        card = len(self.model.states[v])
        return answer.values if answer else np.full(card, 1 / card)

    def _quick_log_total(self, query: Query, items: list[Finding]) -> float:
        """NaN if it would take long."""
        answer = self._quick_answer(query, items)
        return answer.log_total if answer else math.nan

    def _quick_answer(self, query: Query, items: list[Finding]) -> Answer | None:
        try:
            with limits(seconds=min(current_limits().seconds, _SECONDS_FOR_A_CHECK)):
                return self.solve(query, items)
        except TooLarge:
            return None
