"""Where a network's arcs came from, and so how far they can be read as causes."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from ...datasets._base.errors import require_number
from ...datasets._base.types import Label
from ...datasets.label_json import label_from_json, label_to_json

if TYPE_CHECKING:
    import networkx as nx

Arc = tuple[Label, Label]


@dataclass(frozen=True)
class Provenance:
    """A networkx graph carries it in the attributes "learned", "undecided" and "strength"."""

    is_learned: bool = False  # A missing arc is then only one that was not found.
    undecided: tuple[Arc, ...] = ()  # The data and the constraints allow these either way.
    strengths: Mapping[Arc, float] = field(default_factory=dict)  # shares of resampled graphs

    @classmethod
    def of(cls, graph: nx.DiGraph[Any]) -> Self:
        arcs = [((parent, child), marks) for parent, child, marks in graph.edges(data=True)]
        return cls(
            bool(graph.graph.get("learned")),
            tuple(arc for arc, marks in arcs if marks.get("undecided")),
            {arc: float(marks["strength"]) for arc, marks in arcs if "strength" in marks},
        )

    def mark(self, graph: nx.DiGraph[Any]) -> None:
        if self.is_learned:
            graph.graph["learned"] = True
        for arc in self.undecided:
            graph.edges[arc]["undecided"] = True
        for arc, strength in self.strengths.items():
            graph.edges[arc]["strength"] = strength

    def without_parents(self, children: Collection[Label]) -> Provenance:
        strengths = {arc: x for arc, x in self.strengths.items() if arc[1] not in children}
        undecided = tuple(arc for arc in self.undecided if arc[1] not in children)
        return Provenance(self.is_learned, undecided, strengths)

    def to_json(self) -> dict[str, Any]:
        """Empty for a graph that was given."""
        fields = {
            "learned": self.is_learned,
            "undecided": [list(map(label_to_json, arc)) for arc in self.undecided],
            "strengths": [[*map(label_to_json, arc), x] for arc, x in self.strengths.items()],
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
        undecided = tuple(arc(*pair) for pair in fields.get("undecided", ()))
        return cls(bool(fields.get("learned")), undecided, strengths)
