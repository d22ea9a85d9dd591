"""The identification of effects, beside networkx's d-separation and pgmpy's posteriors."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import chain, combinations
from typing import Any

import networkx as nx
import numpy as np

from ...reasoning import BayesNet, NotIdentified, TooLarge
from ...reasoning.bayes.causal.identification import identify
from .pgmpy_peer import Peer
from .results import Comparison, worst_entry

_QUESTIONS = 3
_MOST_CANDIDATES = 8  # whose subsets are all tried
_MOST_CELLS = 4096


def check_identification(
    net: BayesNet, peer: Peer | None, random: np.random.Generator
) -> Iterator[Comparison]:
    """Each question is asked with every variable observed, and then without one that it needs."""
    graph: nx.DiGraph[Any] = nx.DiGraph(list(net.graph.edges))
    for treatment, outcome in _questions(graph, random):
        case = f"the effect of {treatment} on {outcome}"
        needed = identify(graph, treatment, {outcome}).adjustment_set
        is_valid = _is_valid(graph, treatment, outcome, set(needed))
        yield Comparison("adjustment set", case, "networkx", 1, is_valid)
        if peer:
            yield from _adjusted(net, peer, treatment, outcome, needed, case)
        candidates = (nx.ancestors(graph, outcome) - {treatment}) - set(needed[:1])
        if needed and len(candidates) <= _MOST_CANDIDATES:
            try:
                method = identify(graph, treatment, {outcome}, unobserved={needed[0]}).method
            except NotIdentified:
                method = "no path"
            sizes = range(len(candidates) + 1)
            subsets = chain.from_iterable(combinations(candidates, size) for size in sizes)
            exists = any(_is_valid(graph, treatment, outcome, set(x)) for x in subsets)
            case += f" has a back door without {needed[0]}"
            yield Comparison("adjustment set", case, "networkx", method == "back-door", exists)


def _questions(graph: nx.DiGraph[Any], random: np.random.Generator) -> Iterator[tuple[Any, Any]]:
    """Treatments that have causes come first, as only they can be confounded."""
    names = list(graph)
    causes = [names[i] for i in random.permutation(len(names)) if graph.out_degree(names[i])]
    for treatment in sorted(causes, key=lambda x: not graph.in_degree(x))[:_QUESTIONS]:
        near = list(nx.single_source_shortest_path_length(graph, treatment, 2))[1:]
        yield treatment, near[random.integers(len(near))]


def _is_valid(graph: nx.DiGraph[Any], treatment: Any, outcome: Any, held: set[Any]) -> bool:
    """Pearl's back-door criterion."""
    cut = graph.copy()
    cut.remove_edges_from(graph.out_edges(treatment))
    is_earlier = held.isdisjoint(nx.descendants(graph, treatment))
    return is_earlier and nx.is_d_separator(cut, treatment, outcome, held)


def _adjusted(
    net: BayesNet, peer: Peer, treatment: Any, outcome: Any, held: tuple[Any, ...], case: str
) -> Iterator[Comparison]:
    """The adjustment formula, on pgmpy's joint, must give what our intervention does."""
    family = [*held, treatment, outcome]
    shape = [len(net.states(name)) for name in family]
    if math.prod(shape) > _MOST_CELLS:
        return
    joint = peer.posterior(family, {}).reshape(-1, *shape[-2:])
    joint = joint[joint.sum(axis=(1, 2)) != 0]
    treated = joint.sum(axis=2, keepdims=True)
    for code in np.flatnonzero((treated[..., 0] > 0).all(axis=0))[:1]:
        formula = treated.sum(axis=(1, 2)) @ (joint[:, code] / treated[:, code])
        try:
            ours = net.do({treatment: net.states(treatment)[code]}).query([outcome])
        except (NotIdentified, TooLarge):
            return
        yield worst_entry("do", case, "pgmpy", ours, formula)
