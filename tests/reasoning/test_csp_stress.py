"""CSP solvers from threads and forks, under Ctrl-C, past their limits, and by brute force."""

import pickle
import subprocess
import sys
from itertools import combinations, product
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import stress
from stress import assert_refused_quickly, assert_shareable, assert_stops_on_ctrl_c

from priorly.datasets import TooLarge
from priorly.reasoning import csp
from priorly.reasoning.csp import CSP, graph_coloring, n_queens

HARD = graph_coloring(nx.mycielski_graph(8), 7)  # It has no solution, and no short proof.


def all_solutions(problem, **options):
    return list(csp.solutions(problem, **options))


def test_a_problem_is_shared():
    problem = graph_coloring(nx.petersen_graph(), ["red", "green", "blue"])
    problem.require([0, 2], lambda a, b: a <= b)
    problem.forbid(3, ["red"], penalty=2)
    assert_shareable(
        lambda case: (
            csp.solve(problem, seed=case).assignment,
            csp.min_conflicts(problem, seed=case).assignment,
            csp.count_solutions(problem).count,
            csp.solve_by_decomposition(problem).cost,
        )
    )


@pytest.mark.parametrize(
    "solver",
    [csp.solve, csp.min_conflicts, csp.count_solutions, csp.minimal_conflict, all_solutions],
)
def test_ctrl_c(solver):
    solver(n_queens(4))
    assert_stops_on_ctrl_c(lambda: solver(HARD, time_limit=30), after=0.1)


@pytest.mark.parametrize("solver", [csp.arc_consistency, csp.solve_by_decomposition])
def test_ctrl_c_while_tabulating(solver):
    problem = CSP(dict.fromkeys(range(200), range(900)))
    for x in range(199):
        problem.require([x, x + 1], lambda a, b, x=x: a + b > x)
    solver(n_queens(4))
    assert_stops_on_ctrl_c(lambda: solver(problem, time_limit=30), after=0.1)


def market_split():
    """Few variables, and hours of branching (Cornuejols and Dawande, 1998)."""
    problem = CSP(dict.fromkeys(range(50), range(2)) | {"slack": csp.Real(0, 0.25)})
    for row in np.random.default_rng(0).integers(100, size=(6, 50)).tolist():
        problem.linear(dict(enumerate(row)) | {"slack": 1}, "==", sum(row) // 2)
    return problem


def test_ctrl_c_does_not_wait_for_scipy():
    problem = market_split()
    assert csp.solve(problem, max_nodes=3).limit == "max_nodes"
    # The abandoned solver goes on to its time limit, so it is left in a process of its own.
    script = (
        "from priorly.reasoning import csp; import pickle, stress, sys, scipy.optimize\n"
        "problem = pickle.load(sys.stdin.buffer)\n"
        "csp.solve(problem, max_nodes=1)\n"
        "for solver in (csp.solve, csp.minimal_conflict):\n"
        "    stress.assert_stops_on_ctrl_c(lambda: solver(problem, time_limit=20))"
    )
    folder = Path(stress.__file__).parent
    subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(problem), cwd=folder, check=True
    )


@pytest.mark.parametrize(
    ("work", "words"),
    [
        (lambda: CSP({"x": range(2**62)}), "Narrow it"),
        (lambda: n_queens(10**9), "queens"),
        (lambda: csp.solve(n_queens(16_000)), "This search"),
        (lambda: n_queens(20_000).graph, "constraint graph"),
        (lambda: csp.solve_by_decomposition(n_queens(12)), "50,000,000 cells"),
    ],
)
def test_limits_refuse_quickly(work, words):
    assert_refused_quickly(work, words)


def test_a_weight_past_any_float_is_refused():
    problem = CSP({"x": csp.Real(0, 1)})
    problem.linear({"x": 10**400}, "<=", 10**399)
    with pytest.raises(TooLarge, match="Change the units"):
        csp.solve(problem)


@pytest.mark.parametrize("seed", range(15))
def test_trees_and_forward_checking_equal_brute_force(seed):
    random, tree = np.random.default_rng(seed), nx.random_labeled_tree(5, seed=seed)
    problem, prices = CSP(dict.fromkeys(range(5), range(3))), random.integers(-5, 6, 5)
    allowed = {edge: random.random((3, 3)) < 0.6 for edge in tree.edges}
    for edge, table in allowed.items():
        problem.allow(edge, np.argwhere(table))
    problem.minimize(dict(enumerate(prices)))
    rows = product(range(3), repeat=5)
    fitting = [x for x in rows if all(own[x[a], x[b]] for (a, b), own in allowed.items())]
    assert csp.solve_tree(problem).cost == min((prices @ x for x in fitting), default=None)
    left = {x: [0, 1, 2] for x in range(5)} | {0: [1]}
    for (a, b), table in allowed.items():
        if 0 in (a, b):
            left[a + b] = np.flatnonzero(table[1] if a == 0 else table[:, 1]).tolist()
    pruned = csp.forward_check(problem, {0: 1})
    assert pruned.consistent == all(left.values())
    assert not pruned or pruned.domains == left


@pytest.mark.parametrize("seed", range(10))
def test_a_decomposition_covers_each_edge_and_keeps_each_variable_together(seed):
    graph = nx.gnm_random_graph(14, 12 + 3 * seed, seed)
    forest = csp.tree_decomposition(graph_coloring(graph, 3))
    assert nx.is_forest(forest)
    assert all(any({*edge} <= bag for bag in forest) for edge in graph.edges)
    assert all(nx.is_connected(forest.subgraph(bag for bag in forest if x in bag)) for x in graph)


@pytest.mark.parametrize("seed", range(10))
def test_real_optima_equal_the_best_corner(seed):
    random = np.random.default_rng(seed)
    rows, bounds = random.integers(-3, 6, (3, 2)), random.integers(1, 9, 3)
    problem, prices = CSP(dict.fromkeys("xy", csp.Real(0, 4))), random.integers(1, 9, 2)
    for row, bound in zip(rows, bounds, strict=True):
        problem.linear(dict(zip("xy", row, strict=True)), "<=", bound)
    problem.maximize(dict(zip("xy", prices, strict=True)))
    rows, bounds = np.vstack([rows, np.eye(2), -np.eye(2)]), np.append(bounds, [4, 4, 0, 0])
    pairs = map(list, combinations(range(len(rows)), 2))
    corners = [np.linalg.lstsq(rows[pair], bounds[pair])[0] for pair in pairs]
    best = max(prices @ at for at in corners if (rows @ at <= bounds + 1e-9).all())
    assert csp.solve(problem).cost == pytest.approx(best)
