"""The ways that a learned graph's undecided arcs could point, as far as they bear on an effect.

An effect depends on the graph only through the treatment's parents. So it is enough to try each set
of its undecided neighbours as parents, and to complete the graph around that set (IDA).

References
----------
- Maathuis, Kalisch and Buhlmann 2009, Estimating high-dimensional intervention effects from
  observational data.
- Dor and Tarsi 1992, A simple algorithm to construct a consistent extension of a partially
  oriented graph.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Set
from itertools import combinations
from typing import Any

from ....datasets._base.errors import NotIdentified
from ....datasets._base.lazy_imports import nx
from ....datasets._base.types import Label
from ..provenance import Arc

_MOST_ARCS = 10


def undecided_arcs(graph: nx.DiGraph[Any]) -> list[Arc]:
    return [arc for arc, marks in graph.edges.items() if marks.get("undecided")]


def open_arcs(graph: nx.DiGraph[Any], treatment: Label, outcomes: Set[Label]) -> list[Arc]:
    """The undecided arcs by which the treatment might reach an outcome."""
    possible = _either_way(graph)
    possible.remove_node(treatment)
    reaching = {*outcomes}.union(*(nx.ancestors(possible, name) for name in outcomes))
    return [x for x in undecided_arcs(graph) if treatment in x and not reaching.isdisjoint(x)]


def possible_descendants(graph: nx.DiGraph[Any], name: Label, parents: Set[Label]) -> set[Label]:
    """Of a variable that has these parents."""
    possible = _either_way(graph)
    decided = nx.restricted_view(graph, [name], undecided_arcs(graph))
    possible.remove_nodes_from({*parents}.union(*(nx.ancestors(decided, x) for x in parents)))
    return nx.descendants(possible, name)


def _either_way(graph: nx.DiGraph[Any]) -> nx.DiGraph[Any]:
    both: nx.DiGraph[Any] = nx.create_empty_copy(graph)
    both.add_edges_from([*graph.edges, *(arc[::-1] for arc in undecided_arcs(graph))])
    return both


def orientations(
    graph: nx.DiGraph[Any], treatment: Label, arcs: Collection[Arc]
) -> Iterator[tuple[list[Arc], nx.DiGraph[Any]]]:
    """Each way to direct these `arcs` at the treatment, with a whole graph that has it."""
    if len(arcs) > _MOST_ARCS:
        raise unsettled("This effect", arcs)
    neighbours = [a if b == treatment else b for a, b in arcs]
    fixed = [x for x, marks in graph.pred[treatment].items() if not marks.get("undecided")]
    for size in range(len(neighbours) + 1):
        for chosen in combinations(neighbours, size):
            if not _is_new_collider(graph, treatment, chosen, fixed):
                directed = [(x, treatment) if x in chosen else (treatment, x) for x in neighbours]
                if (extended := _extension(graph, directed)) is not None:
                    yield directed, extended


def _is_new_collider(
    graph: nx.DiGraph[Any], child: Label, chosen: Collection[Label], fixed: Collection[Label]
) -> bool:
    """Where an arc is doubtful, the data say little of its colliders either."""

    def is_firm(name: Label) -> bool:
        marks = graph.pred[child].get(name) or graph.succ[child].get(name) or {}
        return not marks.get("doubtful")

    return any(
        not (graph.has_edge(a, b) or graph.has_edge(b, a))
        and not (graph.has_edge(a, child) and graph.has_edge(b, child))
        for a in filter(is_firm, chosen)
        for b in filter(is_firm, (*chosen, *fixed))
        if a != b
    )


def _extension(graph: nx.DiGraph[Any], directed: list[Arc]) -> nx.DiGraph[Any] | None:
    """Takes off one sink after another, preferring any that makes no new collider."""
    left = _either_way(graph)
    left.remove_edges_from(arc[::-1] for arc in directed)
    extended: nx.DiGraph[Any] = nx.create_empty_copy(graph)

    def harms(name: Label) -> bool:
        return _is_new_collider(graph, name, list(left.succ[name]), list(left.pred[name]))

    while left:
        sinks = (x for x in left if left.succ[x].keys() <= left.pred[x].keys())
        if (first := next(sinks, None)) is None:
            return None
        sink = next((x for x in sinks if not harms(x)), first) if harms(first) else first
        extended.add_edges_from(left.in_edges(sink))
        left.remove_node(sink)
    return extended


def arcs_text(arcs: Iterable[Arc], sign: str = "-") -> str:
    return ", ".join(f"{a} {sign} {b}" for a, b in arcs)


SETTLE = "Settle what you know with tiers, required or forbidden (--tier, --require, --forbid)."


def unsettled(subject: str, arcs: Iterable[Arc], remedy: str = "") -> NotIdentified:
    return NotIdentified(
        f"{subject} depends on directions that the data leave undecided: {arcs_text(arcs)}. "
        f"{SETTLE}{remedy}"
    )
