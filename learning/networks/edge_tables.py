"""Edges as users write them down: pairs, a from/to table, or bnlearn's model string."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, listed, shown
from ...datasets._base.lazy_imports import nx
from ...datasets._base.types import Label
from ...datasets.frames import converted
from ...datasets.labels import is_blank, loose_text, row_name
from ...reasoning import BayesNet

FIRM = 0.9  # the `direction` from which the resamples agree on an arc
_ENDS = (("from", "to"), ("parent", "child"), ("source", "target"))
_FAMILY = re.compile(r"\[([^][|]+)(?:\|([^][|]+))?]")


def edge_graph(edges: Any, subject: str = "A structure") -> nx.DiGraph[Label]:
    """A new graph of the edges, with any marks that they have. It may have cycles."""
    if isinstance(edges, BayesNet):
        return edges.graph
    if isinstance(edges, nx.Graph):
        if not edges.is_directed():
            raise InputError("The graph's edges need directions. Give a DiGraph.")
        return nx.DiGraph(edges)
    if isinstance(edges := converted(edges), pd.DataFrame):
        return _of_table(edges, subject)
    if isinstance(edges, str) and edges.strip() and not _FAMILY.sub("", edges).strip():
        families = _FAMILY.findall(edges)
        graph: nx.DiGraph[Label] = nx.DiGraph()
        graph.add_nodes_from(child for child, _ in families)
        graph.add_edges_from((x, child) for child, xs in families for x in xs.split(":") if x)
        return graph
    is_many = isinstance(edges, Iterable) and not isinstance(edges, str | dict)
    pairs = list(edges) if is_many else [edges]
    for pair in pairs:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(
                f"{subject} is given as (parent, child) pairs or a from/to table, not "
                f"{shown(pair)}."
            )
    return nx.DiGraph([(parent, child) for parent, child in pairs])


def _of_table(table: pd.DataFrame, subject: str) -> nx.DiGraph[Label]:
    """Of a pair that is listed both ways with a `direction`, the likelier way is kept."""
    columns = {loose_text(name): column for name, column in table.items()}
    graph: nx.DiGraph[Label] = nx.DiGraph()
    graph.add_edges_from(arcs := list(zip(*_ends(table, columns, subject), strict=True)))
    for name in columns.keys() & {"strength", "direction"} if "strength" in columns else ():
        shares = pd.to_numeric(columns[name], errors="coerce").astype(np.float64)
        if shares.dropna().between(0, 1).all():  # bnlearn's other strengths are scores.
            given = zip(arcs, shares.tolist(), strict=True)
            nx.set_edge_attributes(graph, {arc: x for arc, x in given if x >= 0}, name)
            if name == "direction" and (shares.empty or shares.notna().any()):
                graph.graph["learned"] = True  # It is the bootstrap's, even if no row is left.
    for name in columns.keys() & {"undecided", "doubtful"}:
        for arc, mark in zip(arcs, columns[name], strict=True):
            if not is_blank(mark) and loose_text(mark) not in ("false", "no", "0", "0.0"):
                graph.edges[arc][name] = True
    for (a, b), direction in nx.get_edge_attributes(graph, "direction").items():
        if graph.get_edge_data(b, a, {}).get("direction", -1) >= direction:
            graph.remove_edge(a, b)
        elif direction < FIRM:
            graph.edges[a, b]["undecided"] = True
    return graph


def _ends(table: pd.DataFrame, columns: dict[str, pd.Series], subject: str) -> list[list[Any]]:
    named = [[columns[x] for x in ends] for ends in _ENDS if columns.keys() >= set(ends)]
    if not named and table.shape[1] != 2:
        raise InputError(
            f"{subject} as a table needs the columns from and to, or parent and child, or just "
            f"two columns. It has {listed(table.columns)}."
        )
    ends = named[0] if named else [column for _, column in table.items()]
    for column in ends:
        for row in np.flatnonzero(column.astype(object).map(is_blank)).tolist():
            raise InputError(
                f"{subject} has a blank {shown(column.name)} in {row_name(table.index, row)}. An "
                "edge needs both ends."
            )
    return [column.tolist() for column in ends]
