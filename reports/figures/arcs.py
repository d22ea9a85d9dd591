"""How arcs are drawn: by their strength, without an arrow if undecided, or as a difference."""

from collections import Counter
from collections.abc import Collection
from numbers import Real
from typing import Any

import networkx as nx
import pandas as pd

from ...datasets.frames import converted
from ...datasets.labels import Codebook
from ...learning.networks.edge_tables import edge_graph
from .style import LINES, MUTED

Looks = dict[tuple[Any, Any], dict[str, Any]]

_MOST_NUMBERED = 80  # More numbers than this could not be matched to their arcs.
# Each kind of difference has a look of its own, for readers who cannot tell colours.
_CHANGES: dict[str, tuple[str, dict[str, Any], str]] = {
    "shared": ("", {"color": MUTED}, "thin and unmarked"),
    "added": ("+", {"color": LINES[2], "penwidth": 2.4}, "thick, marked +"),
    "missing": ("", {"color": LINES[1], "style": "dashed"}, "dashed"),
    "reversed": (
        "R",
        {"color": LINES[4], "penwidth": 2.4, "arrowhead": "empty", "arrowsize": 0.9},
        "hollow arrow, marked R",
    ),
}


def is_edges(subject: object) -> bool:
    if isinstance(subject, list | tuple | set | frozenset | nx.reportviews.OutEdgeView):
        return all(isinstance(x, tuple | list) and len(x) == 2 for x in subject)
    return isinstance(table := converted(subject), pd.DataFrame) and table.shape[1] > 1


def as_drawn_graph(edges: Any) -> Any:
    """Unlike a network's graph, it may have cycles, and edges that go both ways."""
    if isinstance(edges, nx.Graph):
        return edges
    graph = edge_graph(edges, "A graph")
    if nx.get_edge_attributes(graph, "direction"):  # It is the bootstrap's table.
        graph.graph["learned"] = True
    return graph


def arcs_among(graph: Any, nodes: Collection[Any]) -> Looks:
    """Each joined pair once, with its attributes. One that goes both ways is `undecided`."""
    arcs: Looks = {}
    for a, b, marks in graph.edges(nodes, data=True):
        if b in nodes and (b, a) not in arcs:
            both_ways = not graph.is_directed() or (a != b and graph.has_edge(b, a))
            arcs[a, b] = marks | {"undecided": both_ways or bool(marks.get("undecided"))}
    return arcs


def styled(graph: Any, nodes: Collection[Any]) -> tuple[Looks, list[str]]:
    """Graphviz's attributes for each arc among the nodes, and the sentences of their legend."""
    arcs, is_learned = arcs_among(graph, nodes), bool(graph.graph.get("learned"))
    looks: Looks = {
        arc: {"dir": "none" if x["undecided"] else "forward"} for arc, x in arcs.items()
    }
    legend = []
    if graph.is_directed() and any(x["undecided"] for x in arcs.values()):
        legend.append("A line without an arrow is undecided: it may point either way.")
    if is_learned and not all(
        x["undecided"] or x.get("change") == "missing" for x in arcs.values()
    ):
        legend.append("Arrows that were learned from data need not be causes.")
    if "changes" in graph.graph:
        for arc, marks in arcs.items():
            sign, line, _ = _CHANGES[marks["change"]]
            looks[arc] |= line | ({"label": f" {sign}", "fontcolor": line["color"]} if sign else {})
        return looks, [*_changes_in_words(graph.graph["changes"]), *legend]
    strengths = {arc: x["strength"] for arc, x in arcs.items() if _is_share(x.get("strength"))}
    is_numbered = len(arcs) <= _MOST_NUMBERED
    for arc, strength in strengths.items():
        looks[arc]["penwidth"] = round(0.4 + 2.2 * strength**2, 2)
        if is_numbered:
            looks[arc] |= {"label": f" {strength:.2f}", "fontsize": 9}
    if strengths:
        shown_by = "Widths and numbers" if is_numbered else "Widths"
        meaning = ": the share of resamples that join a pair" if is_learned else ""
        legend.append(f"{shown_by} are strengths{meaning}.")
    return looks, legend


def difference(graph: Any, reference: Any) -> Any:
    """Both graphs in one, in which each arc has the `change` that leads from `reference`.

    A pair that either leaves undecided is shared, and is drawn as `graph` has it.
    """
    names = Codebook(graph, "variable")
    others = list(reference)
    spelling = {others[place]: names.labels[v] for v, place in names.locate(others).items()}
    reference = nx.relabel_nodes(reference, spelling)
    ours, theirs = arcs_among(graph, graph), arcs_among(reference, reference)
    both: Any = nx.DiGraph(learned=graph.graph.get("learned"))
    both.add_nodes_from([*graph, *reference])
    for (a, b), marks in ours.items():
        change = "shared" if (a, b) in theirs or (b, a) in theirs else "added"
        if a != b and (b, a) in theirs and not (marks["undecided"] or theirs[b, a]["undecided"]):
            change = "reversed"
        both.add_edge(a, b, undecided=marks["undecided"], change=change)
    for (a, b), marks in theirs.items():
        if (a, b) not in ours and (b, a) not in ours:
            both.add_edge(a, b, undecided=marks["undecided"], change="missing")
    both.graph["changes"] = Counter(change for *_, change in both.edges(data="change"))
    return both


def _changes_in_words(counts: Counter[str]) -> list[str]:
    meanings = {
        "shared": "in both graphs",
        "added": "only in this graph",
        "missing": "only in the other",
        "reversed": "the other way in the other",
    }
    return [
        f"{counts[change]:,} {change}, {meanings[change]}: {look}."
        for change, (*_, look) in _CHANGES.items()
    ]


def _is_share(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= 1
