"""What a search may say of its path, and what a multigraph's weight function is given."""

from functools import partial

import networkx as nx
import numpy as np
import pytest

from priorly.datasets import InputError
from priorly.reasoning.search import (
    GraphProblem,
    TravellingSalesman,
    astar,
    bidirectional,
    ida_star,
    lrta_star,
    sma_star,
)

INFORMED = [astar, partial(astar, trace=True), ida_star, partial(sma_star, memory=50), lrta_star]


def detour():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([("s", "t", 9), ("s", "m", 2), ("m", "t", 3)])
    return graph


@pytest.mark.parametrize("search", INFORMED)
@pytest.mark.parametrize("form", [dict, lambda guesses: lambda node: guesses.get(node, 0)])
def test_an_overestimate_on_the_path_is_named(search, form):
    found = search(GraphProblem(detour(), "s", "t", form({"s": 50, "m": 30})))
    assert not found.optimal
    assert found.overestimate.state in ("s", "m")
    assert "A cheaper path may exist" in repr(found)


def test_an_estimate_at_the_goal_is_an_overestimate():
    assert astar(GraphProblem(detour(), "s", "t", {"t": 1})).overestimate == ("t", 1, 0)


def test_an_agent_remembers_what_its_earlier_walks_showed():
    found = lrta_star(GraphProblem(detour(), "s", "t", {"m": 30}))
    assert (found.converged, found.optimal, found.overestimate) == (True, False, ("m", 30, 3))


@pytest.mark.parametrize("search", INFORMED)
@pytest.mark.parametrize("seed", range(12))
def test_only_true_overestimates_are_reported(search, seed):
    random, graph = (
        np.random.default_rng(seed),
        nx.connected_watts_strogatz_graph(9, 4, 0.5, seed=seed),
    )
    for *_, edge in graph.edges(data=True):
        edge["weight"] = random.uniform(0.1, 3)
    true = nx.single_source_dijkstra_path_length(graph, 5)
    for scales in (np.ones(9), random.random(9)):
        assert search(GraphProblem(graph, 0, 5, {x: true[x] * scales[x] for x in true})).optimal
    guesses = {x: cost * random.uniform(0.5, 3) for x, cost in true.items()}
    found = search(GraphProblem(graph, 0, 5, guesses))
    if found.overestimate:
        assert found.overestimate.estimate > true[found.overestimate.state]
    else:
        assert guesses[0] <= found.cost


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize(
    "weight",
    [
        lambda u, v, edges: min(edge["km"] for edge in edges.values()),
        lambda u, v, edges: sum(edge["km"] for edge in edges.values()) + u,
        lambda u, v, edges: edges[0]["km"] if len(edges) < 3 else None,
    ],
)
def test_a_multigraphs_weight_function_as_in_networkx(kind, weight):
    random, graph = np.random.default_rng(0), kind()
    graph.add_weighted_edges_from(random.integers(8, size=(50, 3)).tolist(), "km")
    for goal, cost in nx.single_source_dijkstra_path_length(graph, 0, weight=weight).items():
        for search in (astar, bidirectional):
            assert search(GraphProblem(graph, 0, goal, weight=weight)).cost == cost
    assert TravellingSalesman(graph, [0], weight).stops == (0,)


def test_a_function_of_one_parallel_edge_is_refused():
    graph = nx.MultiDiGraph([(0, 1, {"km": 5}), (0, 1, {"km": 2}), (1, 2, {"km": 1})])
    for weight in (lambda u, v, edge: edge["km"], lambda u, v, edge: edge.get("km", 1)):
        with pytest.raises(InputError, match=r"edges\.values"):
            GraphProblem(graph, 0, 2, weight=weight)
    found = astar(GraphProblem(graph, 0, 2, weight=lambda u, v, edges: len(edges)))
    assert found.actions == [(1, None), (2, 0)]
