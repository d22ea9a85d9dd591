from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from corpus import corpus_file
from scipy import stats
from scipy.special import gammaln
from sklearn.metrics import mutual_info_score

from priorly.datasets import InputError, example_path
from priorly.learning import (
    edge_confidence,
    equivalence_class,
    learn_structure,
    structure_distance,
    structure_score,
)
from priorly.learning.networks import family_cache, hill_climbing, order_search, pc, scores
from priorly.learning.networks.discrete_table import TableEncoder
from priorly.learning.networks.graphs import Constraints
from priorly.learning.networks.independence import IndependenceTest
from priorly.reasoning import limits, read_network

SPRINKLER, ASIA = (read_network(example_path(name)) for name in ("sprinkler", "asia"))
ROWS = ASIA.sample(5000, seed=0)
METHODS = ["order_search", "hill_climbing", "pc", "chow_liu", "tan", "naive"]


def every_graph(names):
    pairs = list(combinations(names, 2))
    for ways in product((0, 1, -1), repeat=len(pairs)):
        graph = nx.DiGraph([pair[::way] for pair, way in zip(pairs, ways, strict=True) if way])
        graph.add_nodes_from(names)
        if nx.is_directed_acyclic_graph(graph):
            yield graph


def related(random, rows, cards):
    common = random.integers(0, 50, rows)
    columns = {
        f"v{i}": np.where(random.random(rows) < 0.5, common, random.integers(0, 50, rows)) % card
        for i, card in enumerate(cards)
    }
    return pd.DataFrame(columns).astype("category")


def slow_score(frame, graph, score):
    total = 0
    for name in frame:
        family = [*graph.predecessors(name), name]
        counts = (
            frame.groupby(family, observed=False)
            .size()
            .to_numpy()
            .reshape(-1, frame[name].nunique())
        )
        if score == "bic":
            total += -len(counts) * (counts.shape[1] - 1) * np.log(len(frame)) / 2
            total -= sum(row.sum() * stats.entropy(row) for row in counts if row.any())
        else:
            prior = 1 if score == "k2" else 10 / counts.size
            total += (gammaln(counts + prior) - gammaln(prior)).sum()
            total -= (
                gammaln((counts + prior).sum(axis=1)) - gammaln(prior * counts.shape[1])
            ).sum()
    return total


@pytest.mark.parametrize("score", ["bic", "bdeu", "k2"])
def test_scores_from_their_definitions(score):
    """Few states are counted in bits, and many row by row."""
    random = np.random.default_rng(0)
    for rows in (63, 64, 700, 17_000):
        frame = related(random, rows, random.choice([1, 2, 3, 5, 19], 5))
        graph = nx.DiGraph(
            [
                pair
                for pair in combinations(random.permutation(frame.columns), 2)
                if random.random() < 0.6
            ]
        )
        graph.add_nodes_from(frame)
        assert structure_score(frame, graph, score) == pytest.approx(
            slow_score(frame, graph, score), rel=1e-11
        )


def test_the_search_finds_the_best_of_all_graphs():
    random = np.random.default_rng(0)
    for score in ("bic", "bdeu", "k2"):
        frame = related(random, 300, [2, 4, 2, 3])
        best = max(structure_score(frame, graph, score) for graph in every_graph(frame.columns))
        assert structure_score(frame, learn_structure(frame, score=score), score) == pytest.approx(
            best
        )


def test_the_default_ends_on_a_sparse_prior():
    def sparse_score(graph):
        families = ([*graph.predecessors(v)] for v in frame)
        parameters = sum(3 * 4 ** len(parents) for parents in families)
        price = parameters * np.log(len(frame) / 2 / np.pi) / 2 + len(graph.edges) * np.log(3)
        return structure_score(frame, graph, "log_likelihood") - price

    differs = 0
    for rows in (60, 90, 130, 190):
        frame = related(np.random.default_rng(rows), rows, [4, 4, 4])
        best = max(map(sparse_score, every_graph(frame.columns)))
        assert sparse_score(learn_structure(frame)) == pytest.approx(best)
        differs += sparse_score(learn_structure(frame, score="bic")) < best - 1e-6
    assert differs


def test_many_unrelated_columns_get_hardly_any_edges():
    frame = pd.DataFrame(np.random.default_rng(0).random((1000, 60)) < 0.5)
    assert len(learn_structure(frame).edges) <= 1
    assert len(learn_structure(frame, score="bic").edges) >= 10


def test_resamples_do_not_depend_on_threads():
    frame = ROWS[:400].mask(np.random.default_rng(0).random((400, 8)) < 0.02)
    with limits(threads=1):
        expected = edge_confidence(frame, 6)
    with limits(threads=3):
        pd.testing.assert_frame_equal(edge_confidence(frame, 6), expected)


def test_equivalence_classes_by_brute_force():
    classes = {}
    for graph in every_graph("abcd"):
        colliders = {
            (a, v, b)
            for v in graph
            for a, b in combinations(sorted(graph.pred[v]), 2)
            if a not in nx.all_neighbors(graph, b)
        }
        classes.setdefault(
            (frozenset(map(frozenset, graph.edges)), frozenset(colliders)), []
        ).append(graph)
    assert len(classes) == 185
    for members in classes.values():
        union = {edge for graph in members for edge in graph.edges}
        assert all(set(equivalence_class(graph).edges) == union for graph in members)
    assert structure_distance([("a", "b"), ("c", "b")], [("a", "b"), ("b", "c"), ("c", "d")]) == 3


@pytest.mark.parametrize("method", ["order_search", "hill_climbing", "pc"])
@pytest.mark.parametrize("blanks", [0, 0.2])
def test_a_known_network_is_recovered(method, blanks):
    frame = SPRINKLER.sample(20_000, seed=0)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < blanks)
    assert structure_distance(learn_structure(frame, method), SPRINKLER) == 0


@pytest.mark.parametrize("blanks", [0, 0.1])
def test_alarm(blanks):
    net = read_network(corpus_file("networks/alarm.bif.gz"))
    frame = net.sample(20_000, seed=0)
    graph = learn_structure(frame.mask(np.random.default_rng(0).random(frame.shape) < blanks))
    assert structure_distance(graph, net) <= 12
    assert structure_score(frame, graph) > structure_score(
        frame, learn_structure(frame, "hill_climbing", tabu=0, n_restarts=0)
    )


@pytest.mark.parametrize(
    ("method", "score"), [("order_search", "bic"), ("hill_climbing", "bdeu"), ("pc", "bic")]
)
def test_blanks_earn_a_column_nothing(method, score):
    """One noise column is mostly blank, and another is blank just when the person smokes."""
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.choice(list("abc"), (5000, 2)), columns=["sparse", "telling"])
    noise = noise.mask(
        np.column_stack(
            [random.random(5000) < 0.9, (ROWS["smoke"] == "yes") & (random.random(5000) < 0.8)]
        )
    )
    graph = learn_structure(ROWS.join(noise), method, score=score, significance=0.001)
    assert graph.degree["sparse"] == graph.degree["telling"] == 0
    assert "bronc" in nx.all_neighbors(graph, "smoke")


@pytest.mark.parametrize("method", METHODS)
def test_column_order_does_not_matter(method):
    frame = ROWS.mask(np.random.default_rng(0).random(ROWS.shape) < 0.05)[:800]
    graphs = [learn_structure(frame.iloc[:, ::step], method, target="lung") for step in (1, -1)]
    assert set(graphs[0].edges) == set(graphs[1].edges)
    assert list(graphs[1]) == list(frame)[::-1]


@pytest.mark.parametrize("method", METHODS)
def test_constraints_hold(method):
    graph = learn_structure(
        ROWS,
        method,
        target="lung",
        required=[("asia", "xray")],
        forbidden=[("smoke", "bronc"), ("bronc", "smoke")],
        tiers=[["dysp"], ["lung", "bronc"]],
        max_parents=2,
    )
    assert nx.is_directed_acyclic_graph(graph)
    assert graph.has_edge("asia", "xray")
    assert not {("smoke", "bronc"), ("bronc", "smoke"), ("bronc", "dysp"), ("lung", "dysp")} & set(
        graph.edges
    )
    assert max(degree for _, degree in graph.in_degree) <= 2
    assert len(graph.edges) > 4


def test_trees_are_maximum_spanning_trees():
    def weight(a, b, given):
        return sum(
            len(part) * mutual_info_score(part[a], part[b]) for _, part in frame.groupby(given)
        )

    frame = related(np.random.default_rng(0), 500, [2, 3, 4, 6, 5, 3, 2])
    for method, names, given in (
        ("chow_liu", frame.columns, np.zeros(500)),
        ("tan", frame.columns[1:], frame["v0"]),
    ):
        pairs = nx.Graph(
            [(a, b, {"weight": weight(a, b, given)}) for a, b in combinations(names, 2)]
        )
        graph = learn_structure(frame, method, target="v0")
        assert nx.is_arborescence(graph.subgraph(names))
        assert set(map(frozenset, graph.subgraph(names).edges)) == set(
            map(frozenset, nx.maximum_spanning_tree(pairs).edges)
        )
    assert graph.out_degree["v0"] == 6


@pytest.mark.parametrize("test", ["g", "chi_squared"])
@pytest.mark.quick
def test_independence_as_in_scipy(test):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, [3, 4, 2, 3], (400, 4))).mask(
        random.random((400, 4)) < 0.1
    )
    parts = [
        stats.chi2_contingency(
            pd.crosstab(part[0], part[1]), False, "log-likelihood" if test == "g" else None
        )
        for _, part in frame.dropna().groupby([2, 3])
    ]
    expected = stats.chi2.sf(sum(part.statistic for part in parts), sum(part.dof for part in parts))
    assert IndependenceTest(TableEncoder().read(frame, (), {}), test, 0.01).p_values(
        [(2, 3, 0, 1)]
    )[0] == pytest.approx(expected)


def test_bootstrap_confidence():
    frame = SPRINKLER.sample(2000, seed=0).assign(
        noise=np.random.default_rng(0).integers(0, 2, 2000)
    )
    edges = edge_confidence(frame, 30).set_index(["parent", "child"])
    strong = edges[edges["strength"] > 0.9]
    assert set(map(frozenset, strong.index)) == set(map(frozenset, SPRINKLER.graph.edges))
    assert sorted(strong["direction"].round(1)) == pytest.approx([0.5, 0.5, 1, 1], abs=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("smoke", "lung"), ("lung", "smoke")]}, "cycle"),
        ({"required": [("smoke", "lung")], "tiers": [["lung"], ["smoke"]]}, "required, but"),
        ({"required": [("smoke", "lung")], "max_parents": 0}, "more required parents"),
        ({"forbidden": [("smok", "lung")]}, "Did you mean 'smoke'"),
        ({"required": ("smoke", "lung")}, "pairs"),
        ({"method": "tan"}, "needs a target"),
        ({"score": "aic"}, "score must be one of"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        learn_structure(ROWS, **options)


@pytest.mark.parametrize("score", ["bdeu", "k2"])
def test_sparse_noise_gets_no_more_edges_than_full_noise(score):
    random, edges = np.random.default_rng(0), 0
    for _ in range(3):
        noise = pd.DataFrame(random.integers(0, 3, (2000, 8)))
        edges += len(
            learn_structure(
                noise.mask(random.random(noise.shape) < np.linspace(0, 0.95, 8)), score=score
            ).edges
        )
    assert edges <= 1


@pytest.mark.quick
def test_a_search_takes_any_family_score():
    """This one has no compiled form, and pays only for the edges of one graph."""
    truth = np.triu(np.random.default_rng(0).random((6, 6)) < 0.5, 1)

    class Agreement:
        compiled, tolerance = (None, None), 1e-9

        def neighbours(self, child, parents, candidates):
            is_right = np.isin(range(6), parents) == truth[:, child]
            return is_right.sum() + np.where(is_right, -1.0, 1.0) * (np.arange(6) != child)

    anything = Constraints(np.zeros_like(truth), ~np.eye(6, dtype=bool), 5)
    options = {"restarts": 3, "stop_early": False, "random": np.random.default_rng(0)}
    found = hill_climbing.hill_climbing(Agreement(), anything, truth.T, tabu=3, **options)
    np.testing.assert_array_equal(found, truth)
    found = order_search.order_search(Agreement(), anything, truth.T, **options)
    np.testing.assert_array_equal(found, truth)


@pytest.mark.quick
def test_restarts_end_early_only_by_default(monkeypatch):
    shaken, shake = [], hill_climbing._perturb
    monkeypatch.setattr(hill_climbing, "_perturb", lambda *x: shaken.append(1) or shake(*x))
    frame = SPRINKLER.sample(2000, seed=0)
    full = learn_structure(frame, "hill_climbing", n_restarts=100)
    assert len(shaken) == 100
    assert structure_distance(learn_structure(frame, "hill_climbing"), full) == 0
    assert 108 <= len(shaken) < 130


def test_pc_passes_over_only_the_tests_that_lack_the_rows(monkeypatch):
    sizes, run = [], IndependenceTest.p_values
    monkeypatch.setattr(IndependenceTest, "p_values", lambda *x: sizes.append(len(x[1])) or run(*x))
    frame = related(np.random.default_rng(0), 900, [2, 2, 4, 4, 8, 8, 16, 2, 6])
    quick, few = learn_structure(frame, "pc"), sum(sizes)
    monkeypatch.setattr(pc, "ROWS_PER_FREEDOM", 0)
    assert set(learn_structure(frame, "pc").edges) == set(quick.edges)
    assert sum(sizes) - few > 1.5 * few


@pytest.mark.parametrize("method", METHODS[:2])
def test_forgetting_the_families_met_changes_no_climb(method, monkeypatch):
    frame = related(np.random.default_rng(0), 900, [2, 2, 4, 4, 3, 3, 2, 2, 6])
    expected = set(learn_structure(frame, method, n_restarts=0).edges)
    monkeypatch.setattr(family_cache, "_FAMILIES_KEPT", 1)
    assert set(learn_structure(frame, method, n_restarts=0).edges) == expected


@pytest.mark.parametrize(
    "options", [{}, {"max_parents": 1}, {"method": "hill_climbing", "score": "k2", "tabu": 300}]
)
def test_a_search_is_the_same_whoever_scores_its_families(options, monkeypatch):
    frame = related(np.random.default_rng(1), 900, [2, 2, 4, 4, 3, 3, 2, 2, 6])
    expected = set(learn_structure(frame, **options).edges)
    monkeypatch.setattr(scores, "SECONDS_WORTH_A_THREAD", 0)
    assert set(learn_structure(frame, **options).edges) == expected
