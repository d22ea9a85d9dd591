"""Joins variables to their constraints, and finds the independent components."""

from typing import Any

from ...compute.compiling import Ints, inlined_part, kernel
from .domains import worth
from .layout import DIFFERENT, LARGEST, NOT_QUEUED, NOT_SUM, NOTHING, Store


@inlined_part
def _waits_for_one_value(constraint: Any, counts_values: bool) -> bool:
    if constraint.guard != NOTHING or constraint.kind != DIFFERENT:
        return bool(constraint.kind == NOT_SUM and constraint.guard == NOTHING)
    is_countable = constraint.last - constraint.first > 2 and constraint.high - constraint.low < 64
    return not (counts_values and is_countable)


@kernel
def link(store: Store, counts_values: bool) -> None:
    """Fills in the watchers, the first weights and the span of each all-different."""
    variables = store.variables
    for c, constraint in enumerate(store.constraints):
        constraint.next = NOT_QUEUED
        if constraint.kind == DIFFERENT:
            constraint.low, constraint.high = LARGEST, -LARGEST
        for t in range(constraint.first, constraint.last + (constraint.guard != NOTHING)):
            term = store.terms[t]
            term.constraint, variable = c, variables[term.variable]
            variable.watch_end += 1
            variable.weight += 1
            if constraint.kind == DIFFERENT and t < constraint.last and variable.count:
                constraint.low = min(constraint.low, worth(store, term, variable.low))
                constraint.high = max(constraint.high, worth(store, term, variable.count - 1))
    end = 0
    for variable in variables:
        end += variable.watch_end
        variable.watch = variable.watch_end = end
        variable.high, variable.size = variable.count - 1, variable.count
        variable.saved, variable.hint, variable.next = NOTHING, NOTHING, NOT_QUEUED
        variable.weight = max(variable.weight, 1)
    for waits in range(1, -1, -1):
        for variable in variables:
            variable.watch_fixed = variable.watch
        for t in range(len(store.terms) - 1, -1, -1):
            term = store.terms[t]
            if _waits_for_one_value(store.constraints[term.constraint], counts_values) == waits:
                variables[term.variable].watch -= 1
                store.watchers[variables[term.variable].watch] = t


@kernel
def fill_words(store: Store) -> None:
    for variable in store.variables:
        for index in range((variable.count + 63) >> 6 if variable.word >= 0 else 0):
            word, left = store.words[variable.word + index], variable.count - 64 * index
            word.bits, word.saved = -1 if left >= 64 else ~(-1 << left), NOTHING


@inlined_part
def _leader(leaders: Ints, x: int) -> int:
    while leaders[x] != x:
        leaders[x] = leaders[leaders[x]]
        x = leaders[x]
    return x


@kernel
def find_components(store: Store, leaders: Ints) -> None:
    """Turns each variable's own index into that of the first variable in its component."""
    for term in store.terms:
        head = store.terms[store.constraints[term.constraint].first]
        a, b = _leader(leaders, term.variable), _leader(leaders, head.variable)
        leaders[max(a, b)] = min(a, b)
    for x in range(len(leaders)):
        leaders[x] = leaders[leaders[x]]
