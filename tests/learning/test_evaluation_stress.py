"""Evaluation and learning networks: odd tables, threads, forks, Ctrl-C and too much input."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy
from stress import assert_refused_quickly, assert_shareable, assert_stops_on_ctrl_c

from priorly.datasets import InputError, TooLarge, example_path
from priorly.learning import (
    BayesNetClassifier,
    NaiveBayesClassifier,
    cross_validate,
    edge_confidence,
    evaluate,
    fit_network,
    learn_structure,
    structure_score,
    update_network,
)
from priorly.learning.networks.discrete_table import TableEncoder
from priorly.learning.networks.scores import DiscreteScore
from priorly.reasoning import limits, read_network
from priorly.reports import draw

ASIA = read_network(example_path("asia"))
ROWS = ASIA.sample(600, seed=0)
GAPPY = ROWS.mask(np.random.default_rng(0).random(ROWS.shape) < 0.1)
X, Y = GAPPY.drop(columns="dysp"), ROWS["dysp"]


def alike(rows, columns, states=3):
    """Every column depends on every other."""
    random = np.random.default_rng(0)
    codes = random.integers(states, size=(rows, columns + 1), dtype=np.int8)
    return pd.DataFrame(np.where(random.random((rows, columns)) < 0.5, codes[:, :1], codes[:, 1:]))


def slow_fit(codes, child, parents):
    """Each row is predicted from the parents that it has, less what their presence tells."""
    codes = codes[:, codes[child] >= 0]
    has, total = codes[parents] >= 0, 0.0

    def fit(given, scored, teaching):
        if not scored.any():
            return 0.0
        settings = np.ravel_multi_index(
            [np.zeros(len(scored), int), *(codes[given] + 1)], [1, *[50] * len(given)]
        )
        settings = np.unique(settings, return_inverse=True)[1]
        own, taught = np.zeros((2, settings.max() + 1, 50))
        np.add.at(own, (settings[scored], codes[child, scored]), 1)
        np.add.at(taught, (settings[teaching], codes[child, teaching]), 1)
        return xlogy(own, taught / np.maximum(taught.sum(axis=1, keepdims=True), 1)).sum()

    for size in range(len(parents) + 1):
        for places in map(list, combinations(range(len(parents)), size)):
            at_least = has[places].all(axis=0)
            just = at_least & (has.sum(axis=0) == size)
            total += fit([parents[p] for p in places], just, at_least) - fit([], just, at_least)
            total += fit([], just, np.ones_like(just))
    return total


@pytest.mark.parametrize("rows", [1, 64, 65, 300, 8200])
def test_every_change_of_one_parent_scores_as_defined(rows):
    """With and without blanks, by bitmap and row by row."""
    random = np.random.default_rng(rows)
    for _ in range(3):
        cards = random.choice([1, 2, 2, 3, 5, 13, 40], 12)
        codes = (random.random((12, rows)) ** 2 * cards[:, None]).astype(int)
        blank = random.random(codes.shape) < random.choice([0, 0, 0.01, 0.4], (12, 1))
        codes[blank & (np.arange(rows) > 0)] = -1
        frame = pd.DataFrame(
            {v: pd.Categorical.from_codes(codes[v], range(cards[v])) for v in range(12)}
        )
        scorer = DiscreteScore(TableEncoder().read(frame, list(frame), {}), "log_likelihood")
        child, *parents = random.permutation(12)[: random.integers(1, 4)].tolist()
        wanted = random.random(12) < 0.7
        expected = [
            slow_fit(codes, child, sorted(set(parents) ^ {v} - {child}))
            if wanted[v] or v in (child, *parents)
            else -np.inf
            for v in range(12)
        ]
        np.testing.assert_allclose(scorer.neighbours(child, parents, wanted), expected, atol=1e-7)


def test_tables_too_large_to_count_at_once():
    frame = alike(3000, 6, states=90).astype("category")
    table = TableEncoder().read(frame, list(frame), {})
    scorer, everything = DiscreteScore(table, "bic"), np.ones(6, bool)
    alone = [scorer.neighbours(0, [1, v], None)[0] for v in range(2, 6)]
    np.testing.assert_allclose(scorer.neighbours(0, [1], everything)[2:], alone)
    assert np.isinf(scorer.neighbours(0, [1, 2], everything)[3:]).all()


@pytest.mark.parametrize("seed", range(4))
def test_no_single_change_improves_a_plain_climb(seed):
    frame = ASIA.sample(2000, seed=seed).iloc[:, 2:]
    graph = learn_structure(frame, "hill_climbing", tabu=0, n_restarts=0)
    best = structure_score(frame, graph)
    for pair in combinations(frame.columns, 2):
        for edges in ([], [pair], [pair[::-1]]):
            other = graph.copy()
            other.remove_edges_from([pair, pair[::-1]])
            other.add_edges_from(edges)
            if nx.is_directed_acyclic_graph(other):
                assert structure_score(frame, other) <= best + 1e-6


def test_the_graph_is_the_same_on_any_number_of_threads():
    frame = alike(60_000, 24, states=4)
    graphs = []
    for threads in (1, 3):
        with limits(threads=threads):
            graphs.append(list(learn_structure(frame, n_restarts=1).edges))
    assert graphs[0] == graphs[1]


def test_searching_and_fitting_are_shareable():
    methods, net = ["hill_climbing", "pc", "tan"], fit_network(ROWS, ASIA)
    assert_shareable(
        lambda case: list(learn_structure(GAPPY, methods[case], target="lung", n_restarts=2).edges),
        range(3),
    )
    assert_shareable(lambda case: update_network(net, GAPPY[case::2]).trace, range(2))


def test_a_classifier_and_an_evaluation_are_shareable():
    model = BayesNetClassifier().fit(X, Y)
    assert_shareable(lambda case: model.predict_proba(X[case::6]))
    result = evaluate(X.assign(y=Y), "y", models="naive-bayes", cv=2)
    assert_shareable(lambda _: (result.finding, result.learning_curve().to_numpy()), range(1))


@pytest.mark.parametrize(
    "work",
    [
        lambda rows: learn_structure(rows, n_restarts=len(rows)),
        lambda rows: learn_structure(rows, "pc"),
        lambda rows: edge_confidence(rows, len(rows), n_restarts=len(rows)),
        lambda rows: fit_network(
            rows, [("h", v) for v in rows], hidden={"h": 3}, tol=None, max_iter=len(rows)
        ),
        lambda rows: evaluate(rows, 0, models="naive-bayes", cv=2, n_repeats=1 + len(rows) // 100),
    ],
    ids=["climbing", "pc", "bootstrap", "em", "evaluate"],
)
def test_ctrl_c(work):
    rows = alike(40_000, 22, states=2)
    work(rows.iloc[:20, :3])
    assert_stops_on_ctrl_c(lambda: work(rows))


@pytest.mark.parametrize(
    ("work", "message", "error"),
    [
        (lambda: learn_structure(alike(50, 1001)), "at most 1,000 columns", TooLarge),
        (
            lambda: BayesNetClassifier().fit(np.eye(50, 20_000), np.arange(50) % 2),
            "at most 1,000 columns",
            TooLarge,
        ),
        (
            lambda: structure_score(alike(50, 45), [(v, 0) for v in range(1, 45)]),
            "1,048,576 cells",
            TooLarge,
        ),
        (lambda: fit_network(alike(50, 45), [(v, 0) for v in range(1, 45)]), "entries", TooLarge),
        (
            lambda: learn_structure(pd.DataFrame({"a": np.arange(100_000)}), categorical="a"),
            "32,000",
            TooLarge,
        ),
        (
            lambda: cross_validate(
                NaiveBayesClassifier(), np.ones((10_001, 1)), np.arange(10_001) % 2, cv="loo"
            ),
            "limit is 10,000",
            InputError,
        ),
        (
            lambda: evaluate(np.arange(400_000).reshape(-1, 2) // 4, 0, task="classification"),
            "too many classes",
            InputError,
        ),
        (lambda: draw(nx.path_graph(1001), max_nodes=1001), "at most 1,000", TooLarge),
        (lambda: draw(nx.complete_graph(70)), "at most 2,000 edges", TooLarge),
    ],
)
def test_limits(work, message, error):
    structure_score(ROWS, ASIA)
    assert_refused_quickly(work, message, error)


def test_states_that_no_table_has_room_for():
    for states, message in (([], "1 or more"), (10**9, "32,000")):
        with pytest.raises(InputError, match=message):
            fit_network(ROWS, [("h", "dysp")], hidden={"h": states})
    rows = alike(200, 3, states=5).astype("category")
    model = BayesNetClassifier().fit(rows, Y[:200])
    model.network_ = BayesNetClassifier().fit(rows == 0, Y[:200]).network_
    with pytest.raises(InputError, match="Fit the model again"):
        model.predict(rows)


def test_pc_refuses_a_round_that_would_take_too_long():
    learn_structure(ROWS, "pc")

    def work():
        with limits(seconds=0.1):
            learn_structure(alike(2000, 60), "pc")

    assert_refused_quickly(work, "tests would take")
