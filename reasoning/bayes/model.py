"""A network checked and numbered for the engine."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ...datasets.errors import InputError, shown
from ...datasets.labels import Codebook, one_or_many
from .cpt import CPT, checked_table
from .engine.layout import pack_tables
from .engine.solver import Engine


class Model:
    """Variables numbered parents first, with their labels, tables and engine."""

    def __init__(self, cpts: Iterable[CPT]) -> None:
        cpts = list(cpts)
        if not cpts or not all(isinstance(cpt, CPT) for cpt in cpts):
            raise InputError("A network is built from a list of one or more CPT objects.")
        given = Codebook([cpt.name for cpt in cpts], "variable", "the network")
        parents = [_parent_codes(cpt, given) for cpt in cpts]
        order = _parents_first(parents, given)
        self.names = Codebook([given.labels[code] for code in order], "variable", "the network")
        self.given_order = [self.names.code(name) for name in given.labels]
        self.parents = [[self.given_order[parent] for parent in parents[code]] for code in order]
        self.states = [Codebook(cpts[c].states, "state", shown(cpts[c].name)) for c in order]
        tables = [
            checked_table(cpts[code], self.states[v], [self.states[p] for p in self.parents[v]])
            for v, code in enumerate(order)
        ]
        self.engine = Engine(pack_tables([[*own, v] for v, own in enumerate(self.parents)], tables))

    def cpt(self, v: int) -> CPT:
        net = self.engine.net
        values = net.values[net.value_start[v] : net.value_start[v + 1]]
        table = values.reshape(net.cards[[*self.parents[v], v]])
        parents = [self.names.labels[parent] for parent in self.parents[v]]
        return CPT(self.names.labels[v], self.states[v].labels, table, parents)

    def variables(self, names: Any) -> list[int]:
        """The numbers of one named variable or several, which must differ."""
        if not isinstance(names, list) and (v := self.names.find(names)) >= 0:
            return [v]
        numbers = [self.names.code(name) for name in one_or_many(names)]
        if not numbers or len(set(numbers)) < len(numbers):
            raise InputError(f"Name one or more variables, each once, not {shown(names)}.")
        return numbers


def _parent_codes(cpt: CPT, names: Codebook) -> list[int]:
    codes = [names.find(parent) for parent in cpt.parents]
    for parent, code in zip(cpt.parents, codes, strict=True):
        if code < 0:
            raise InputError(
                f"A parent of {shown(cpt.name)} has no table. {names.why_unknown(parent)}"
            )
        if codes.count(code) > 1:
            raise InputError(f"{shown(cpt.name)} names its parent {shown(parent)} twice.")
    return codes


def _parents_first(parents: list[list[int]], names: Codebook) -> list[int]:
    try:
        return list(TopologicalSorter(dict(enumerate(parents))).static_order())
    except CycleError as error:
        cycle = " -> ".join(str(names.labels[code]) for code in error.args[1])
        raise InputError(f"The network has a cycle: {cycle}. Remove one of these edges.") from None
