"""What a network's graph implies, and the networks that reordering and intervening give.

An intervention replaces a variable's table by one that is certain and has no parents, in time
linear in the network. Reordering tests each pair of variables for d-separation, and then takes one
exact query for each new table.

See Pearl 2009, Causality, section 1.3.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, TooLarge, listed, shown
from ...datasets._base.types import Label
from ...datasets.intervals import RealLine
from ...datasets.labels import Codebook
from .._jit.compiler import Floats
from .cpt import CPT, distribution, normalised_rows
from .evidence import by_variable
from .exact.pruning import are_separated
from .findings import Findings
from .model import Model, Node
from .raw_numbers import set_to
from .regression_nodes import LinearGaussian

MOST_REORDERED_VARIABLES = 100
MOST_REORDERED_ENTRIES = 10_000_000


def parameter_count(model: Model) -> int:
    def count(v: int) -> int:
        free, parents = len(model.states[v]) - 1, model.parents[v]
        if v in model.noisy:
            return free * (1 + sum(map(len, model.noisy[v].causes.values())))
        if (node := model.regressions.get(v)) is None:
            return free * math.prod(map(len, model.parent_states(v)))
        terms = parents[len(parents) - len(node.coefficients) :]
        slopes = sum(map(model.is_continuous, terms))
        effects = sum(len(model.states[parent]) - 1 for parent in terms)
        if isinstance(node, LinearGaussian):
            return int(node.sd.size) * (2 + slopes) + effects
        return free * (1 + slopes + effects)

    return sum(map(count, range(len(model.names))))


def separate_sets(model: Model, first: object, second: object, given: object) -> list[list[int]]:
    """The three sets of an independence statement."""
    a, b, known = model.variables(first), model.variables(second), model.variables(given, least=0)
    if len(sides := {*a, *b}) < len(a) + len(b) or not sides.isdisjoint(known):
        raise InputError("A variable may be in only one of the two sides and the given ones.")
    return [a, b, known]


def d_separated(model: Model, first: object, second: object, given: object) -> bool:
    return _separated(model, *separate_sets(model, first, second, given))


def _separated(model: Model, first: list[int], second: list[int], known: list[int]) -> bool:
    named = np.fromiter(first + second + known, np.int64)
    net = model.engine.net
    if model.regressions:  # Their stand-ins have no parents.
        net = net._replace(family_start=model.hybrid.family_start, family=model.hybrid.family)
    return are_separated(net, named, len(first), len(first) + len(second))


def markov_blanket(model: Model, variable: Label) -> list[Label]:
    v = model.names.code(variable)
    families = ({*parents, child} for child, parents in enumerate(model.parents))
    members = set().union(*(family for family in families if v in family)) - {v}
    return [model.names.labels[member] for member in sorted(members)]


def intervened(model: Model, interventions: object) -> Iterator[Node]:
    """Pearl's mutilated network: a variable that is set loses its parents."""
    chosen = by_variable(model, interventions, "An intervention")
    for v in range(len(model.names)):
        yield _set_node(model, v, chosen[v]) if v in chosen else model.node(v)


def _set_node(model: Model, v: int, value: object) -> Node:
    name, states = model.names.labels[v], model.states[v]
    if isinstance(value, Node):
        labels = states.labels if isinstance(value, LinearGaussian) else tuple(value.states)
        is_like = isinstance(value, LinearGaussian) == model.is_continuous(v)
        if value.name != name or labels != states.labels or not is_like:
            raise InputError(f"A node for {shown(name)} must have its name, and the same states.")
        return value
    if isinstance(value, Mapping | pd.Series):
        if model.is_continuous(v):
            raise InputError(f"{shown(name)} is continuous. Give a number or a LinearGaussian.")
        return CPT(name, states, _mixture(states, value, f"The distribution of {shown(name)}"))
    model.require_value(v, value)
    if isinstance(states, RealLine):
        return LinearGaussian(name, states.checked(value), 0.0)
    return CPT(name, *set_to(states, value))


def _mixture(states: Codebook, shares: Any, subject: str) -> Floats:
    """A state that is not named has no share."""
    pairs = list(shares.items()) or [(states.labels[0], 0)]
    weights = distribution([share for _, share in pairs], Codebook(range(len(pairs))), subject)
    return np.asarray(weights @ [set_to(states, value)[1] for value, _ in pairs])


def reordered(model: Model, names: Iterable[Label]) -> Iterator[CPT]:
    """A variable's parents are the earlier ones that the others do not d-separate from it."""
    model.require_tables("Reordering")
    order, labels = model.variables(list(names)), model.names.labels
    if missing := [labels[v] for v in sorted({*range(len(labels))} - {*order})]:
        raise InputError(f"The order must name every variable. It lacks {listed(missing)}.")
    if len(order) > MOST_REORDERED_VARIABLES:
        raise TooLarge(
            f"Reordering takes at most {MOST_REORDERED_VARIABLES} variables, not {len(order):,}."
        )
    families, entries = [], 0
    for place, v in enumerate(order):
        earlier = order[:place]
        parents = [p for p in earlier if not _separated(model, [v], [p], [*{*earlier} - {p}])]
        families.append([*parents, v])
        entries += math.prod(len(model.states[member]) for member in families[-1])
        if entries > MOST_REORDERED_ENTRIES:
            raise TooLarge(
                f"In this order {shown(labels[v])} has {len(parents)} parents, and the tables pass "
                f"{MOST_REORDERED_ENTRIES:,} entries. Put causes before their effects."
            )
    for *parents, v in families:
        joint = Findings(model).posterior([*parents, v])
        table = normalised_rows(joint.reshape([len(model.states[m]) for m in (*parents, v)]))
        yield CPT(labels[v], model.states[v], table, [labels[p] for p in parents])
