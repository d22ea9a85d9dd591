"""Undecided arcs, a user's edits to them, tables of edges, and the averaged network."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from priorly.datasets import InputError
from priorly.learning import (
    BayesNetClassifier,
    averaged_network,
    edge_confidence,
    fit_network,
    learn_structure,
    structure_score,
    update_network,
)
from priorly.learning.networks.directions import settle
from priorly.reasoning import read_network, write_network
from priorly.reasoning.bayes.provenance import note_found


def drawn(effects, rows=2000, seed=0):
    """Binary columns. `effects` has what each parent adds to its child's probability."""
    random, columns = np.random.default_rng(seed), {}
    graph = nx.DiGraph(list(effects))
    for v in nx.topological_sort(graph):
        shift = sum(effects[x, v] * (columns[x] - 0.5) for x in graph.predecessors(v))
        columns[v] = (random.random(rows) < 0.5 + shift).astype(int)
    return pd.DataFrame(columns)


CHAIN = drawn({("a", "b"): 0.6, ("b", "c"): 0.6, ("c", "d"): 0.6})
COLLIDER = drawn({("a", "c"): 0.4, ("b", "c"): 0.4, ("c", "d"): 0.6})


def decided(graph):
    return {a + b for a, b, undecided in graph.edges(data="undecided") if not undecided}


def pairs(graph):
    return set(map(frozenset, graph.edges))


def claim(graph, a, b):
    graph.remove_edges_from([(a, b), (b, a)])
    graph.add_edge(a, b)
    return graph


@pytest.mark.parametrize("method", ["order_search", "hill_climbing", "pc"])
def test_colliders_and_constraints_decide_arcs(method):
    assert decided(learn_structure(COLLIDER, method)) == {"ac", "bc", "cd"}
    assert decided(learn_structure(CHAIN, method)) == set()
    assert decided(learn_structure(CHAIN, method, required=[("b", "c")])) == {"bc", "cd"}
    assert decided(learn_structure(CHAIN, method, forbidden=[("b", "c")])) == {"cb", "ba"}
    assert decided(learn_structure(CHAIN, method, tiers=["a", list("bcd")])) == {"ab", "bc", "cd"}


@pytest.mark.parametrize("method", ["chow_liu", "tan", "naive"])
def test_a_fixed_shape_decides_nothing(method):
    graph = learn_structure(COLLIDER, method, target="c", required=[("c", "d")])
    assert graph.graph["learned"]
    assert decided(fit_network(COLLIDER, graph).graph) == {"cd"}


def test_a_weak_collider_decides_nothing():
    counts = pd.DataFrame(product([0, 1], repeat=3), columns=list("abc"))
    share = 0.5 + 0.5 * (counts["a"] - 0.5) + 0.09 * (counts["b"] - 0.5)
    counts["n"] = np.where(counts["c"], share, 1 - share) * 500
    assert decided(few := learn_structure(counts, sample_weight="n")) == set()
    assert decided(fit_network(counts, few, sample_weight="n").graph) == set()
    many = learn_structure(counts.assign(n=counts["n"] * 20), sample_weight="n")
    assert pairs(few) == pairs(many)
    assert decided(many) == {"ac", "bc"}


def test_a_gap_in_a_dense_graph_makes_no_collider():
    """Five numbers with every edge, in which the paths from a to e happen to cancel."""
    precision = np.full((5, 5), 0.4) + 0.6 * np.eye(5)
    covariance = np.linalg.inv(precision)
    given = [1, 2]
    covariance[0, 4] = covariance[4, 0] = covariance[0, given] @ np.linalg.solve(
        covariance[np.ix_(given, given)], covariance[given, 4]
    )
    rows = np.random.default_rng(0).multivariate_normal(np.zeros(5), covariance, 20_000)
    graph = learn_structure(pd.DataFrame(rows, columns=list("abcde")))
    assert list(nx.dag.v_structures(graph))
    assert decided(graph) == set()


def test_marks_last_through_fitting_updating_and_saving(tmp_path):
    graph = learn_structure(CHAIN, required=[("b", "c")])
    net = update_network(fit_network(CHAIN, graph), CHAIN)
    write_network(net, tmp_path / "net.json")
    loaded = read_network(tmp_path / "net.json").graph
    assert loaded.graph["learned"]
    assert decided(loaded) == {"bc", "cd"}
    assert decided(fit_network(CHAIN, claim(loaded, "b", "a")).graph) == {"ba", "bc", "cd"}
    assert not fit_network(CHAIN, list(graph.edges)).graph.graph


@pytest.mark.parametrize("continuous", [None, list("abcd")])
def test_settling_one_arc_settles_what_follows(continuous):
    for arc, expected in (("ab", {"ab", "bc", "cd"}), ("dc", {"dc", "cb", "ba"})):
        graph = claim(learn_structure(CHAIN), *arc)
        assert decided(fit_network(CHAIN, graph, continuous=continuous).graph) == expected
        assert decided(graph) == {arc}


def test_other_edits_settle_nothing_else():
    added = claim(learn_structure(CHAIN.assign(x=[0, 0, 1, 1] * 500)), "x", "b")
    contradicted = claim(claim(learn_structure(CHAIN), "a", "b"), "d", "c")
    triangle = drawn({("a", "b"): 0.5, ("b", "c"): 0.4, ("a", "c"): 0.4})
    removed = claim(learn_structure(triangle, tiers=["a", list("bc")]), "a", "b")
    removed.remove_edge("a", "c")
    for graph, expected in ((added, {"xb"}), (contradicted, {"ab", "dc"}), (removed, {"ab"})):
        before = set(graph.edges)
        settle(graph)
        assert (decided(graph), set(graph.edges)) == (expected, before)


def equivalents(graph):
    def colliders(dag):
        return {(frozenset((a, b)), c) for a, c, b in nx.dag.v_structures(dag)}

    every = map(nx.DiGraph, product(*([arc, arc[::-1]] for arc in graph.edges)))
    own = colliders(graph)
    return [set(x.edges) for x in every if nx.is_directed_acyclic_graph(x) and colliders(x) == own]


@pytest.mark.parametrize("seed", range(12))
def test_settling_agrees_with_enumeration(seed):
    random = np.random.default_rng(seed)
    arcs = random.permutation(list(combinations("abcde", 2)))[:7].tolist()
    dags = equivalents(learned := nx.DiGraph(map(tuple, arcs)))
    fixed = set.intersection(*dags)
    note_found(learned, learned.edges)
    nx.set_edge_attributes(learned, dict.fromkeys(learned.edges - fixed, True), "undecided")
    for arc in set.union(*dags) - fixed:
        if nx.is_directed_acyclic_graph(graph := claim(learned.copy(), *arc)):
            settle(graph)
            left = [dag for dag in dags if arc in dag]
            assert set(graph.edges) in left
            assert decided(graph) == set(map("".join, set.intersection(*left)))


@pytest.mark.parametrize(
    "edges",
    [
        pd.DataFrame({"To": ["c", "c"], "note": "", "FROM": ["a", "b"]}),
        pd.DataFrame({"child": ["c", "c"], "parent": ["a", "b"]}),
        pd.DataFrame({"target": ["c", "c"], "source": ["a", "b"], "strength": [-80.0, -9.5]}),
        pd.DataFrame([["a", "c"], ["b", "c"]]),
        "[a][b][c|a:b]",
    ],
)
def test_edges_as_a_table(edges):
    arcs = [("a", "c"), ("b", "c")]
    assert list(fit_network(COLLIDER, edges).graph.edges(data=True)) == [(*x, {}) for x in arcs]
    assert structure_score(COLLIDER, edges) == structure_score(COLLIDER, arcs)
    assert set(arcs) <= set(learn_structure(CHAIN, required=edges).edges)
    assert not set(arcs) & set(learn_structure(COLLIDER, forbidden=edges).edges)


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (pd.DataFrame({"x": ["a"], "y": ["b"], "z": [1]}), "columns from and to"),
        (pd.DataFrame({"from": ["a", "b"], "to": ["b", None]}), "blank 'to' in row 1"),
        (pd.DataFrame({"from": ["a", "b"], "to": ["b", "a"]}), "cycle"),
        ("a -> b", "pairs or a from/to table"),
    ],
)
def test_bad_tables_of_edges(edges, message):
    with pytest.raises(InputError, match=message):
        fit_network(CHAIN, edges)


def test_the_bootstraps_table_is_a_graph():
    strong = edge_confidence(CHAIN, 10).query("strength > 0.8")
    graph = fit_network(CHAIN, strong).graph
    assert graph.graph["learned"]
    assert decided(graph) == set()
    assert not list(nx.dag.v_structures(graph))
    assert [x for *_, x in graph.edges(data="strength")] == [1, 1, 1]
    assert decided(learn_structure(CHAIN, required=strong)) == set()
    assert not pairs(learn_structure(CHAIN, forbidden=strong)) & pairs(graph)
    assert decided(fit_network(CHAIN, nx.to_pandas_edgelist(graph)).graph) == set()


def test_a_table_with_no_edge_left_is_still_learned():
    assert fit_network(CHAIN, edge_confidence(CHAIN, 2)[:0]).graph.graph["learned"]


def test_a_classifiers_arcs_are_no_causes():
    model = BayesNetClassifier().fit(CHAIN[list("abc")], CHAIN["d"])
    assert (len(model.network_.graph.edges), decided(model.network_.graph)) == (5, set())


def test_bnlearns_table_lists_both_directions():
    rows = [("a", "c", 1, 0.95), ("c", "a", 1, 0.05), ("c", "d", 0.9, 0.5), ("d", "c", 0.9, 0.5)]
    graph = fit_network(
        COLLIDER, pd.DataFrame(rows, None, ["from", "to", "strength", "direction"])
    ).graph
    assert (set(graph.edges), decided(graph)) == ({("a", "c"), ("c", "d")}, {"ac"})


def test_averaging_once_or_in_two_steps():
    rows = COLLIDER.assign(x=np.random.default_rng(1).normal(size=len(COLLIDER)))
    graph = averaged_network(rows, 20)
    again = averaged_network(rows, confidence=edge_confidence(rows, 20))
    assert dict(graph.edges.items()) == dict(again.edges.items())
    assert decided(graph) == {"ac", "bc", "cd"}
    assert (graph.graph["n_resamples"], len(graph.nodes["x"]["states"])) == (20, 4)
    assert fit_network(rows, graph).graph.edges["c", "d"] == {"strength": 1.0}


def test_the_threshold_is_scutari_and_nagarajans():
    strengths = [1, 0.95, 0.92, 0.44, 0.3, 0.1]
    table = pd.DataFrame(combinations("abcd", 2), columns=["from", "to"])
    table = table.assign(strength=strengths, direction=0.5)
    grid = np.linspace(0, 1, 1001)
    distribution = (np.array(strengths)[:, None] <= grid).mean(axis=0)
    nearest = grid[abs(distribution - grid[:, None]).sum(axis=1).argmin()]
    graph = averaged_network(CHAIN, confidence=table)
    assert graph.graph["threshold"] == np.quantile(strengths, nearest, method="inverted_cdf")
    sizes = [len(averaged_network(CHAIN, threshold=x, confidence=table).edges) for x in (0.3, 1)]
    assert (len(graph.edges), sizes) == (3, [4, 1])
    with pytest.raises(InputError, match="threshold"):
        averaged_network(CHAIN, threshold=85)
    with pytest.raises(InputError, match="strength and a direction"):
        averaged_network(CHAIN, confidence=table.drop(columns="strength"))


def test_an_average_has_no_cycle_and_obeys_the_constraints():
    rows = [("a", "b", 1, 1), ("b", "c", 0.99, 1), ("c", "a", 0.95, 1), ("d", "c", 0.92, 1)]
    table = pd.DataFrame(rows, columns=["parent", "child", "strength", "direction"])
    assert set(averaged_network(CHAIN, confidence=table).edges) == set(
        map(tuple, ["ab", "bc", "ac", "dc"])
    )
    graph = averaged_network(CHAIN, confidence=table, max_parents=1, forbidden=[("c", "d")])
    assert max(dict(graph.in_degree).values()) == 1
    assert nx.is_directed_acyclic_graph(graph)
    assert not graph.has_edge("c", "d")


def test_averaging_noise_adds_no_edges():
    noise = pd.DataFrame(np.random.default_rng(0).integers(3, size=(60, 20)))
    table = edge_confidence(noise, 20, n_restarts=0)
    plain, mended = (averaged_network(noise, threshold=x, confidence=table) for x in (0.5, None))
    assert len(mended.edges) <= len(learn_structure(noise).edges) < len(plain.edges)


def test_a_learned_networks_graph_keeps_its_marks_through_graphml(tmp_path):
    rows = pd.DataFrame({"a": list("xy") * 20, "b": list("uv") * 20})
    nx.write_graphml(fit_network(rows).graph, tmp_path / "graph.graphml")
    net = fit_network(rows, nx.read_graphml(tmp_path / "graph.graphml"))
    assert [marks["undecided"] for marks in net.graph.edges.values()] == [True]
