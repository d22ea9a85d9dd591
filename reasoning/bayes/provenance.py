"""Where a network's arcs came from, and so how far they can be read as causes."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from ...datasets._base.errors import require_number
from ...datasets._base.types import Label
from ...datasets.label_json import label_from_json, label_to_json
from ...datasets.labels import one_or_many

if TYPE_CHECKING:
    import networkx as nx

Arc = tuple[Label, Label]


def note_found(graph: nx.DiGraph[Any], arcs: Iterable[Arc]) -> None:
    graph.graph["found"] = json.dumps(sorted([str(a), str(b)] for a, b in arcs))


def found_arcs(graph: nx.DiGraph[Any]) -> frozenset[Arc] | None:
    """As they were learned, before any edits, among the nodes that it still has."""
    if not isinstance(text := graph.graph.get("found"), str):
        return None
    nodes = {str(name): name for name in graph}
    return frozenset((nodes[a], nodes[b]) for a, b in json.loads(text) if {a, b} <= nodes.keys())


@dataclass(frozen=True)
class Provenance:
    """A networkx graph carries it as attributes of its own and of its edges."""

    is_learned: bool = False  # A missing arc is then only one that was not found.
    undecided: tuple[Arc, ...] = ()  # The data and the constraints allow these either way.
    strengths: Mapping[Arc, float] = field(default_factory=dict)  # shares of resampled graphs
    doubtful: tuple[Arc, ...] = ()  # those undecided ones that may make or break a collider
    hidden: tuple[Label, ...] = ()  # the variables that were fitted without a column
    found: frozenset[Arc] | None = None  # the arcs as they were learned, before any edits
    tiers: tuple[tuple[Label, ...], ...] = ()  # those that the search was given
    search: Mapping[str, Any] | None = field(default=None, compare=False)  # It is not saved.

    @classmethod
    def of(cls, graph: nx.DiGraph[Any]) -> Self:
        arcs = [((parent, child), marks) for parent, child, marks in graph.edges(data=True)]
        undecided = tuple(arc for arc, marks in arcs if marks.get("undecided"))
        search = graph.graph.get("search")
        return cls(
            is_learned=bool(graph.graph.get("learned")),
            undecided=undecided,
            strengths={arc: float(marks["strength"]) for arc, marks in arcs if "strength" in marks},
            doubtful=tuple(arc for arc in undecided if graph.edges[arc].get("doubtful")),
            found=found_arcs(graph),
            tiers=tuple(tuple(one_or_many(x)) for x in (search or {}).get("tiers", ())),
            search=search,
        )

    def mark(self, graph: nx.DiGraph[Any]) -> None:
        """With plain values alone, so that the graph can be written as GraphML."""
        if self.is_learned:
            graph.graph["learned"] = True
        if self.found is not None:
            note_found(graph, self.found)
        for name, arcs in (("undecided", self.undecided), ("doubtful", self.doubtful)):
            for arc in arcs:
                graph.edges[arc][name] = True
        for arc, strength in self.strengths.items():
            graph.edges[arc]["strength"] = strength

    def without_parents(self, children: Collection[Label]) -> Provenance:
        strengths = {arc: x for arc, x in self.strengths.items() if arc[1] not in children}
        undecided = tuple(arc for arc in self.undecided if arc[1] not in children)
        doubtful = tuple(arc for arc in self.doubtful if arc[1] not in children)
        return replace(self, undecided=undecided, strengths=strengths, doubtful=doubtful)

    def to_json(self) -> dict[str, Any]:
        """Empty for a graph that was given."""
        fields = {
            "learned": self.is_learned,
            "undecided": [list(map(label_to_json, arc)) for arc in self.undecided],
            "strengths": [[*map(label_to_json, arc), x] for arc, x in self.strengths.items()],
            "doubtful": [list(map(label_to_json, arc)) for arc in self.doubtful],
            "hidden": list(map(label_to_json, self.hidden)),
            "tiers": [list(map(label_to_json, tier)) for tier in self.tiers],
            "found": sorted(([*map(label_to_json, arc)] for arc in self.found or ()), key=repr),
        }
        return {name: value for name, value in fields.items() if value}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any], arcs: Collection[Arc]) -> Self:
        def arc(parent: Any, child: Any) -> Arc:
            if (pair := (label_from_json(parent), label_from_json(child))) not in arcs:
                raise ValueError(f"{pair[0]} -> {pair[1]} is marked, but is no arc")
            return pair

        strengths = {arc(parent, child): x for parent, child, x in fields.get("strengths", ())}
        for strength in strengths.values():
            require_number("A strength", strength, least=0)
        pairs = fields.get("found", ())
        found = frozenset((label_from_json(a), label_from_json(b)) for a, b in pairs)
        return cls(
            is_learned=bool(fields.get("learned")),
            undecided=tuple(arc(*pair) for pair in fields.get("undecided", ())),
            strengths=strengths,
            doubtful=tuple(arc(*pair) for pair in fields.get("doubtful", ())),
            hidden=tuple(map(label_from_json, fields.get("hidden", ()))),
            tiers=tuple(tuple(map(label_from_json, tier)) for tier in fields.get("tiers", ())),
            found=found if fields.get("learned") else None,
        )
