"""Graphs as users give them and as matrices, `edges[parent, child]`, and constraints on them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, Union

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, listed, require_count, shown
from ...datasets._base.lazy_imports import nx
from ...datasets._base.types import Label
from ...datasets.labels import Codebook, one_or_many
from ...reasoning import BayesNet
from ...reasoning._jit.compiler import Flags, Floats
from .cpdag import extension
from .directions import mark_learned
from .edge_tables import FIRM, edge_graph

Pairs: TypeAlias = Iterable[tuple[Label, Label]]

Edges: TypeAlias = Union[Pairs, "pd.DataFrame"]
"""Pairs of a parent and its child, or a table of them with the columns from and to."""

Structure: TypeAlias = Union["nx.DiGraph[Any]", BayesNet, Edges, str]
"""A directed graph without cycles. A string is bnlearn's, such as "[A][B|A][C|A:B]"."""

_LEANING = 0.6  # the `direction` below which an arc points whichever way makes no collider


def as_graph(structure: Structure, subject: str = "A structure") -> nx.DiGraph[Label]:
    """A new graph. The bootstrap's table of edges becomes a learned one."""
    graph = edge_graph(structure, subject)
    if isinstance(structure, BayesNet) and (search := structure._model.provenance.search):
        graph.graph["search"] = search
    if not isinstance(structure, nx.Graph) and nx.get_edge_attributes(graph, "direction"):
        names = Codebook(graph, "node")
        skeleton, free = as_matrix(graph.edges, names), Constraints.of(names, (), (), (), None)
        graph = oriented(skeleton, *shares_of(graph, names), names, free)
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [edge[0] for edge in nx.find_cycle(graph)]
        raise InputError(
            f"The edges make a cycle: {' -> '.join(map(str, [*cycle, cycle[0]]))}. Remove one."
        )
    return graph


def shares_of(votes: nx.DiGraph[Label], names: Codebook) -> tuple[Floats, Floats]:
    """By parent and child: the `strength`, or NaN if it has none, and the `direction`, or 1."""
    strengths, directions = np.zeros((2, len(names), len(names)))
    for parent, child, marks in votes.edges(data=True):
        a, b = names.code(parent), names.code(child)
        strengths[a, b] = strengths[b, a] = marks.get("strength", np.nan)
        directions[a, b] = marks.get("direction", 1.0)
        directions[b, a] = 1 - directions[a, b]
    return strengths, directions


def oriented(
    skeleton: Flags,
    strengths: Floats,
    directions: Floats,
    names: Codebook,
    constraints: Constraints,
    guide: Flags | bool = False,
    may_be_firm: Flags | bool = True,
) -> nx.DiGraph[Label]:
    """A learned DAG, from the bootstrap's shares.

    The firm arcs are placed first, then those of the `guide`, and then those that lean one way.
    Stronger ones come earlier, and one that would close a cycle is turned and left undecided.
    """
    ranks = np.select([directions >= FIRM, np.asarray(guide), directions > _LEANING], [3, 2, 1])
    support = ranks + np.nan_to_num(strengths, nan=1) * directions / 2
    arcs = np.argwhere(ranks)
    preferred = arcs[np.argsort(-support[tuple(arcs.T)], kind="stable")]
    skeleton = skeleton | constraints.required
    edges = constraints.orient(skeleton | skeleton.T, preferred)
    graph: nx.DiGraph[Label] = nx.DiGraph()
    graph.add_nodes_from(names.labels)
    for a, b in np.argwhere(edges).tolist():
        marks = {"strength": float(strengths[a, b])} if strengths[a, b] > 0 else {}
        graph.add_edge(names.labels[a], names.labels[b], **marks)
    firm = edges & ((directions >= FIRM) & may_be_firm | ~constraints.either_way.T)
    mark_learned(graph, names, edges, firm, np.maximum(directions, directions.T) > _LEANING)
    return graph


def as_matrix(pairs: Pairs, names: Codebook) -> Flags:
    edges = np.zeros((len(names), len(names)), bool)
    for parent, child in pairs:
        edges[names.code(parent), names.code(child)] = True
    return edges


def as_pairs(edges: Flags, names: Codebook) -> Pairs:
    return [(names.labels[parent], names.labels[child]) for parent, child in np.argwhere(edges)]


def topological_order(edges: Flags) -> list[int]:
    """Parents before their children, by Kahn's algorithm."""
    order: list[int] = []
    parents_left = edges.sum(axis=0)
    while len(ready := np.flatnonzero(parents_left == 0)):
        order += ready.tolist()
        parents_left -= edges[ready].sum(axis=0)
        parents_left[ready] = -1
    return order


@dataclass(frozen=True)
class Constraints:
    """Background knowledge, which every search obeys."""

    required: Flags
    allowed: Flags
    max_parents: int
    unclaimed: Flags | bool = False  # Those required arcs whose direction the user left open.

    @classmethod
    def of(
        cls,
        names: Codebook,
        required: Edges,
        forbidden: Edges,
        tiers: Sequence[Iterable[Label]],
        max_parents: int | None,
    ) -> Self:
        wanted, banned = as_graph(required, "required"), edge_graph(forbidden, "forbidden")
        needed = as_matrix(wanted.edges, names)
        allowed = ~(as_matrix(banned.edges, names) | _undecided(banned, names).T)
        np.fill_diagonal(allowed, False)
        rank = np.full(len(names), np.nan)
        for number, tier in enumerate(map(one_or_many, tiers)):
            members = [names.code(name) for name in tier]
            if not np.isnan(rank[members]).all():
                raise InputError(f"A column of {listed(tier)} is in two tiers. Keep one.")
            rank[members] = number
        allowed &= ~(rank[:, None] > rank)
        for parent, child in as_pairs(needed & ~allowed, names):
            raise InputError(
                f"The edge {parent} -> {child} is required, but it is forbidden or goes against "
                "the tiers."
            )
        most = len(names) if max_parents is None else max_parents
        require_count("max_parents", most, least=0)
        for v in np.flatnonzero(needed.sum(axis=0) > most):
            raise InputError(
                f"{shown(names.labels[v])} has more required parents than max_parents, {most}."
            )
        return cls(needed, allowed & ~needed.T, int(most), _undecided(wanted, names) & allowed.T)

    @property
    def either_way(self) -> Flags:
        """The arcs that might be true, as far as the user has said."""
        return np.asarray(self.allowed | np.transpose(self.unclaimed))

    def orient(self, skeleton: Flags, preferred: Iterable[Iterable[int]]) -> Flags:
        """A DAG on the skeleton. Where the `preferred` arcs conflict, the earlier wins."""
        one_way = np.argwhere(skeleton & ~self.allowed.T)
        arcs = [*np.argwhere(self.required), *one_way, *preferred]
        return extension(skeleton, arcs, self.allowed, self.max_parents)


def _undecided(graph: nx.DiGraph[Label], names: Codebook) -> Flags:
    return as_matrix((arc for arc, marks in graph.edges.items() if marks.get("undecided")), names)
