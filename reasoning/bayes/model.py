"""A network checked and numbered for the engine."""

import math
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.display import format_number
from ...datasets._base.errors import InputError, TooLarge, UnknownLabel, shown
from ...datasets._base.threads import collector_paused
from ...datasets.conventions import DEFAULT_CONVENTIONS
from ...datasets.intervals import RealLine, state_codebook
from ...datasets.labels import BLANK, UNKNOWN, Codebook, one_or_many
from ...datasets.sample_design import SampleDesign
from .._base.limits import bytes_text, current_limits
from .._jit.compiler import Floats
from .cpt import CPT, describe_row, normalised, shaped_table
from .exact.engine import Engine
from .exact.tables import Tables, pack_tables
from .hybrid import Hybrid, hybrid_of
from .noisy_max import NoisyMax, chain_links, full_table
from .provenance import Provenance
from .regression_nodes import LinearGaussian, Logistic, Regression, require_categorical

Node = CPT | NoisyMax | LinearGaussian | Logistic

_SMALL_ANSWER = 1e6  # bytes, which no limit refuses


class Cycle(InputError):
    """Edges that lead in a circle. File readers use a variable on it to find a line."""

    variable: Hashable


class Model:
    """Variables numbered in the order given, with their labels, tables and engine.

    The engine has more variables, numbered after these: the inner links of each noisy node. For a
    regression it has a stand-in: a uniform table without parents.
    """

    conventions = DEFAULT_CONVENTIONS  # of the table that it was fitted to
    provenance = Provenance()
    # The rows themselves, for effects. They are never saved, pickled or handed to another network.
    training: tuple[pd.DataFrame, SampleDesign] | None = None

    @collector_paused()
    def __init__(self, nodes: Iterable[Node]) -> None:
        nodes = list(nodes) if isinstance(nodes, Iterable) else []
        if not nodes or not all(isinstance(node, Node) for node in nodes):
            raise InputError("A network is built from a list of one or more CPT objects or nodes.")
        self.names = Codebook([node.name for node in nodes], "variable", "the network")
        self.parents = [parent_codes(node, self.names) for node in nodes]
        self.states = list(map(_states_of, nodes))
        self.continuous = [v for v, node in enumerate(nodes) if isinstance(node, LinearGaussian)]
        self.regressions: dict[int, Regression] = {}
        self.noisy = {v: node for v, node in enumerate(nodes) if isinstance(node, NoisyMax)}
        self.chains: dict[int, range] = {}
        order = parents_first(self.parents, self.names)
        families = [[*parents, v] for v, parents in enumerate(self.parents)]
        for v, node in enumerate(nodes):
            if isinstance(node, LinearGaussian):
                self.regressions[v] = node._checked(self.parent_states(v))
            elif isinstance(node, Logistic):
                self.regressions[v] = node._checked(self.states[v], self.parent_states(v))
            elif self.continuous:
                remedy = "A table cannot depend on a number: make this a Logistic node."
                require_categorical(node.name, node.parents, self.parent_states(v), remedy)
        tables = [
            shaped_table(node, self.states[v], self.parent_states(v))
            if isinstance(node, CPT)
            else np.empty(0)
            for v, node in enumerate(nodes)
        ]
        for v in self.regressions:
            families[v], tables[v] = [v], np.full(len(self.states[v]), 1 / len(self.states[v]))
        for v, node in self.noisy.items():
            # The chain starts at the leak. Each link adds a parent, and the last is the node.
            chain = self.chains[v] = range(len(tables), len(tables) + len(node.causes))
            links = zip(chain, self.parents[v], [*chain[1:], v], strict=True)
            *inner_families, families[v] = map(list, links)
            *inner_tables, tables[v] = chain_links(node, self.parent_states(v))
            families += [[chain[0]], *inner_families]
            tables += [np.array(node.leak), *inner_tables]
        order = [member for v in order for member in (*self.chains.get(v, ()), v)]
        self.engine = Engine(self._normalised(pack_tables(families, tables, order), nodes))

    def _normalised(self, net: Tables, nodes: list[Any]) -> Tables:
        """All rows are checked at once, since most tables are too small to repay a call."""
        rows = (net.value_start[1:] - net.value_start[:-1]) // net.cards

        def describe(row: int) -> tuple[str, Hashable, int]:
            v = int(np.searchsorted(rows.cumsum(), row, "right"))
            place = row - int(rows[:v].sum())
            return describe_row(nodes[v], self.parent_states(v), place), nodes[v].name, place

        values = normalised(net.values, net.cards.repeat(rows), describe)
        return net if values is net.values else net.with_values(values)

    @cached_property
    def hybrid(self) -> Hybrid:
        return hybrid_of(self.engine.net, self.parents, self.regressions)

    @cached_property
    def constants(self) -> dict[int, float]:
        """The continuous variables that have just one value, as after an intervention."""
        roots = ((v, self.regressions[v]) for v in self.continuous if not self.parents[v])
        return {
            v: float(x.intercept) for v, x in roots if isinstance(x, LinearGaussian) and not x.sd
        }

    def is_continuous(self, v: int) -> bool:
        return isinstance(self.states[v], RealLine)

    def category(self, name: Any) -> int:
        """The number of a variable that has states."""
        if self.is_continuous(v := self.names.code(name)):
            raise InputError(
                f"{shown(self.names.labels[v])} is continuous, and has no states. Ask for its "
                "mean, sd or quantile, for the probability of a range, or to predict it."
            )
        return v

    def categories(self, names: Any) -> list[int]:
        """As `variables`, of those that have states."""
        numbers = self.variables(names)
        for v in numbers if self.continuous else ():
            self.category(self.names.labels[v])
        return numbers

    @cached_property
    def all_categories(self) -> list[int]:
        return [v for v in range(len(self.names)) if not self.is_continuous(v)]

    def require_tables(self, what: str) -> None:
        for v in self.regressions:
            raise InputError(
                f"{what} needs a table for every variable, and {shown(self.names.labels[v])} has "
                "none. Use `discretise` to make a network that does."
            )

    def parent_states(self, v: int) -> list[Codebook]:
        return [self.states[parent] for parent in self.parents[v]]

    def table(self, v: int) -> Floats:
        """Shaped (*parents, states), for a noisy node too."""
        if v in self.noisy:
            return full_table(self.noisy[v], self.parent_states(v))
        return self.engine.net.table(v)

    def node(self, v: int) -> Node:
        """With a copy of its normalised table."""
        if v in self.noisy or v in self.regressions:
            return self.noisy.get(v) or self.regressions[v]
        parents = tuple([self.names.labels[parent] for parent in self.parents[v]])
        table = self.table(v).copy()
        table.flags.writeable = False
        states = self.states[v]
        return CPT._of_checked(self.names.labels[v], states.labels, table, parents, states.summary)

    def variables(self, names: Any, least: int = 1) -> list[int]:
        """The numbers of one named variable or several, which must differ."""
        if not isinstance(names, list) and (v := self.names.find(names)) >= 0:
            return [v]
        numbers = list(map(self.names.find, given := one_or_many(names)))
        if BLANK in (distinct := set(numbers)) or UNKNOWN in distinct:
            self.names.code(given[numbers.index(min(numbers))])  # raises
        if len(numbers) < least or len(distinct) < len(numbers):
            raise InputError(f"Name one or more variables, each once, not {shown(names)}.")
        return numbers

    def is_named_blank(self, v: int, value: Any) -> bool:
        """Whether a value, such as -999, stood for a blank in the table that it was fitted to."""
        if not self.conventions.blanks or not isinstance(value, str | Real):
            return False
        cell = pd.Series([value])
        return self.conventions.blanked(cell, self.states[v].labels) is not cell

    def require_value(self, v: int, value: Any) -> None:
        if self.is_named_blank(v, value):
            raise UnknownLabel(
                f"{shown(value)} stands for a blank, and is no value of "
                f"{shown(self.names.labels[v])}. Give a value, or leave the variable out."
            )

    @cached_property
    def state_index(self) -> pd.MultiIndex:
        """Every (variable, state), in order."""
        pairs = [(v, label) for v in self.all_categories for label in self.states[v].labels]
        if not pairs:
            raise InputError("Every variable is continuous. Ask for a mean, an sd or a quantile.")
        owners, labels = zip(*pairs, strict=True)
        if any(isinstance(label, bool) for label in labels):
            # An index holds True and 1 as one label, so one of them has to be text.
            numbers = {label for label in labels if not isinstance(label, bool)}
            labels = tuple(str(x) if isinstance(x, bool) and x in numbers else x for x in labels)
        level = {label: code for code, label in enumerate(dict.fromkeys(labels))}
        levels: list[Any] = [
            self.names.index(),
            pd.Index(list(level), dtype=object, tupleize_cols=False),
        ]
        codes: list[Any] = [owners, [level[label] for label in labels]]
        return pd.MultiIndex(levels, codes, names=["variable", "state"])

    def index(self, variables: Sequence[int]) -> pd.Index:
        """Every setting of some variables, with the last changing fastest."""
        if len(variables) == 1:
            return self.states[variables[0]].index(self.names.labels[variables[0]])
        levels: list[Any] = [self.index([v]) for v in variables]
        shape = [len(level) for level in levels]
        codes: list[Any] = [
            np.tile(
                np.arange(size, dtype=_code_type(size)).repeat(math.prod(shape[i + 1 :])),
                math.prod(shape[:i]),
            )
            for i, size in enumerate(shape)
        ]
        return pd.MultiIndex(levels, codes, names=[x.name for x in levels], verify_integrity=False)

    def require_room(self, variables: Sequence[int], copies: int = 1) -> None:
        """Refuses a joint answer that, with its index, would pass the memory limit.

        The caller holds `copies` of its numbers, beside the engine's.
        """
        if len(variables) < 2:
            return
        sizes = [len(self.states[v]) for v in variables]
        cells = math.prod(map(float, sizes))
        needed = cells * (8 * (copies + 1) + sum(_code_type(size).itemsize for size in sizes))
        if needed > _SMALL_ANSWER and needed > (allowed := current_limits().memory_for(needed)):
            raise TooLarge(
                f"The joint of {len(sizes)} variables has {format_number(cells, 3)} cells and "
                f"needs {bytes_text(needed)} of memory, and the limit is {bytes_text(allowed)}. "
                "Ask for fewer variables, for their marginals or their most probable setting, or "
                "raise the limit with `limits` (--memory)."
            )


def _states_of(node: Node) -> Codebook:
    if isinstance(node, LinearGaussian):
        return RealLine(shown(node.name), node._summary)
    return state_codebook(node.states, shown(node.name), getattr(node, "_summary", None))


def _code_type(states: int) -> np.dtype[Any]:
    """The one that pandas would choose."""
    return np.min_scalar_type(-states - 2)


def parent_codes(node: Any, names: Codebook) -> list[int]:
    """The numbers of a node's parents, which must exist and differ."""
    codes: dict[int, None] = {}
    for parent in node.parents:
        code = names.find(parent)
        if code < 0:
            raise InputError(
                f"A parent of {shown(node.name)} has no table. {names.why_unknown(parent)}"
            )
        if code in codes:
            raise InputError(f"{shown(node.name)} names its parent {shown(parent)} twice.")
        codes[code] = None
    return list(codes)


def parents_first(parents: list[list[int]], names: Codebook) -> list[int]:
    """A topological order, which is the given one if that will do."""
    if all(parent < v for v, codes in enumerate(parents) for parent in codes):
        return list(range(len(parents)))
    try:
        return list(TopologicalSorter(dict(enumerate(parents))).static_order())
    except CycleError as error:
        members = [str(names.labels[code]) for code in error.args[1]]
        path = " -> ".join(members if len(members) <= 30 else [*members[:20], "...", members[0]])
        cycle = Cycle(f"The network has a cycle: {path}. Remove one of these edges.")
        cycle.variable = names.labels[error.args[1][0]]
        raise cycle from None
