"""Which arcs of a learned graph have a known direction, as marks on a networkx graph.

An arc is "undecided" if it may point either way. It is also "doubtful" if turning it might make or
break a collider, so that settling its neighbours does not settle it. The graph's "found" has the
arcs as they were learned, which tells a user's edits from the data's findings.

See Meek, Causal Inference and Causal Explanation with Background Knowledge, 1995.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...datasets._base.lazy_imports import nx
from ...datasets.labels import Codebook
from ...reasoning._jit.compiler import Flags
from ...reasoning.bayes.provenance import found_arcs, note_found
from .cpdag import close_by_meeks_rules, compelled, extension, in_colliders, nonadjacent


def mark_learned(
    graph: nx.DiGraph[Any], names: Codebook, edges: Flags, firm: Flags, doubtful: Flags
) -> None:
    """The `edges` that are not `firm` are undecided, and doubtful too if they seem compelled."""
    doubtful = doubtful | compelled(edges, ~firm.T)
    for a, b in np.argwhere(edges & ~firm).tolist():
        marks = graph.edges[names.labels[a], names.labels[b]]
        marks["undecided"] = True
        if doubtful[a, b]:
            marks["doubtful"] = True
    graph.graph["learned"] = True
    note_found(graph, graph.edges)
    _settle_by_paths(graph)


def settle(graph: nx.DiGraph[Any]) -> None:
    """Decides whatever follows from the directions that a user has settled.

    Undecided arcs are turned where they would make a collider that the data did not show. Meek's
    rules rest on the data's word on colliders, so they pass over a pair that was joined or parted
    by hand. If the settled directions contradict that word, nothing is drawn from it.
    """
    names, arcs = Codebook(graph), graph.edges(data=True)
    if not any(marks.get("undecided") for *_, marks in arcs):
        return

    def matrix(pairs: Any) -> Flags:
        flags = np.zeros((len(names), len(names)), bool)
        for a, b in pairs:
            flags[names.code(a), names.code(b)] = True
        return flags

    edges, found = matrix(graph.edges), matrix(found_arcs(graph) or ())
    apart, known = nonadjacent(edges | found), edges & (found | found.T)
    directed = known & matrix((a, b) for a, b, x in arcs if not x.get("undecided"))
    free = known & ~directed & matrix((a, b) for a, b, x in arcs if not x.get("doubtful"))
    undirected = free | free.T
    close_by_meeks_rules(directed, undirected, apart)
    turned = edges
    if (directed & ~edges).any():
        turned = _turned(edges & ~free, directed, undirected, free, apart)
    colliders = in_colliders(turned & (found | found.T), apart)
    is_sound = turned.sum() == edges.sum() and not (colliders & (free | free.T)).any()
    for a, b in np.argwhere(free).tolist():
        arc = names.labels[a], names.labels[b]
        marks = graph.edges[arc]
        if not is_sound:
            marks["doubtful"] = True
            continue
        if not undirected[a, b]:
            del marks["undecided"]
        if turned[b, a]:
            graph.remove_edge(*arc)
            graph.add_edges_from([(*arc[::-1], marks)])
    _settle_by_paths(graph)


def _turned(fixed: Flags, directed: Flags, undirected: Flags, free: Flags, apart: Flags) -> Flags:
    """The `free` arcs keep their ways if Meek's rules let them. A cycle loses one of its arcs."""
    directed, undirected = directed.copy(), undirected.copy()
    for a, b in np.argwhere(free).tolist():
        if undirected[a, b]:
            directed[a, b], undirected[a, b], undirected[b, a] = True, False, False
            close_by_meeks_rules(directed, undirected, apart)
    edges = fixed | directed
    return extension(edges | edges.T, np.argwhere(edges), edges, len(edges))


def _settle_by_paths(graph: nx.DiGraph[Any]) -> None:
    """An arc beside a path of decided ones would make a cycle if it were turned."""
    decided: nx.DiGraph[Any] = nx.DiGraph()
    decided.add_nodes_from(graph)
    decided.add_edges_from((a, b) for a, b, x in graph.edges(data=True) if not x.get("undecided"))
    for a, b, marks in graph.edges(data=True):
        if decided.has_edge(a, b) or nx.has_path(decided, a, b):
            marks.pop("undecided", None)
            marks.pop("doubtful", None)
