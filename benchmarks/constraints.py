"""Published constraint problems, beside python-constraint2 and CP-SAT.

Times include building the model. Each peer runs under several settings and is given its best time.
A run that passes the cap is stopped and counted at the cap, so its ratio is a lower bound.
"""

import importlib
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
from cases.constraints import (
    CP_SAT,
    PYTHON_CONSTRAINT,
    QUICK,
    Model,
    capped,
    colouring_model,
    queens_model,
)
from common import CORPUS, arguments, duration, header, row, timed, times
from ortools.sat.python import cp_model

from priorly.reasoning.csp import (
    CSP,
    graph_coloring,
    min_conflicts,
    n_queens,
    solutions,
    solve,
    sudoku,
)

CAP = 2.0
SUDOKUS = 20


def sudoku_model(cells: list[int]) -> Model:
    side = math.isqrt(len(cells))
    box, grid = math.isqrt(side), np.arange(len(cells)).reshape(side, side)
    boxes = grid.reshape([box] * 4).swapaxes(1, 2).reshape(side, side)
    domains = {k: range(v, v + 1) if v else range(1, side + 1) for k, v in enumerate(cells)}
    return domains, [(group, None) for group in np.vstack([grid, grid.T, boxes]).tolist()]


def best_time(work: Callable[[], Any]) -> tuple[float, Any]:
    seconds, answer = timed(work, 1)
    return min(seconds, timed(work, 3)[0]) if seconds < QUICK else seconds, answer


def measure(build: Callable[[], CSP], model: Model, every: bool = False) -> list[float]:
    """Our seconds, then each peer's."""
    work = (lambda: list(solutions(build()))) if every else (lambda: solve(build()).assignment)
    seconds, answer = best_time(work)
    found, problem = answer if every else [answer] * (answer is not None), build()
    assert not any(map(problem.broken, found))
    results = [seconds]
    for settings in (PYTHON_CONSTRAINT, CP_SAT):
        best = math.inf
        for peer in settings:
            taken, count = capped(partial(peer, model, every), min(best, CAP))
            assert count in (None, len(found))
            best = min(best, taken)
        results.append(best if best < CAP else math.inf)
    return results


def report(name: str, runs: list[list[float]]) -> float:
    """Prints the mean times, and returns the ratio to python-constraint2."""
    ours, *peers = np.array(runs).T
    cells, ratios = [duration(ours.mean())], []
    for peer in peers:
        mean, over = np.minimum(peer, CAP).mean(), "over " if np.isinf(peer).any() else ""
        ratios.append(float(mean / ours.mean()))
        cells.append(over + times(ratios[-1]))
    row(name, *cells)
    return ratios[0]


def colouring(name: str, graph: Any, colours: int) -> float:
    build = partial(graph_coloring, graph, colours)
    name += f", {colours} colours" + ("" if solve(build()) else " (impossible)")
    return report(name, [measure(build, colouring_model(graph, colours))])


def published(seed: int) -> None:
    title = f"Published problems, with each peer's run capped at {CAP:g} s"
    header(title, "Problem", "Time", "python-constraint2", "CP-SAT")
    lines = (CORPUS / "puzzles/sudoku/top95.txt").read_text().replace(".", "0").split()
    chosen = np.random.default_rng(seed).choice(lines, SUDOKUS, replace=False)
    boards = [list(map(int, line)) for line in chosen]
    runs = [measure(partial(sudoku, cells), sudoku_model(cells)) for cells in boards]
    ratios = [report(f"{SUDOKUS} of the top95 Sudokus, each", runs)]
    folder = CORPUS / "puzzles/dimacs"
    for line in (folder / "chromatic_numbers.txt").read_text().splitlines():
        name, colours = line.split()
        rows = map(str.split, (folder / f"{name}.col").read_text().splitlines())
        graph = nx.Graph((int(r[1]), int(r[2])) for r in rows if r[:1] == ["e"])
        ratios += [colouring(name, graph, int(colours) - fewer) for fewer in (0, 1)]
    runs = [measure(partial(n_queens, 10), queens_model(10), every=True)]
    ratios.append(report("10 queens, all solutions", runs))
    mean, least = statistics.geometric_mean(ratios), min(ratios)
    print(f"\nAgainst python-constraint2: geometric mean {times(mean)}, least {times(least)}.")


def fewest_clashes(graph: Any) -> tuple[CSP, Any]:
    problem, model = CSP(dict.fromkeys(graph, range(3))), cp_model.CpModel()
    has = {x: [model.new_bool_var("") for _ in range(3)] for x in graph}
    clashes = {edge: model.new_bool_var("") for edge in graph.edges}
    for own in has.values():
        model.add_exactly_one(own)
    for (x, y), clash in clashes.items():
        problem.compare(x, "!=", y, penalty=1)
        for a, b in zip(has[x], has[y], strict=True):
            model.add_bool_or(~a, ~b, clash)
    model.minimize(sum(clashes.values()))
    return problem, model


def knapsack(weights: list[int], prices: list[int]) -> tuple[CSP, Any]:
    problem, model = CSP(dict.fromkeys(range(len(weights)), (0, 1))), cp_model.CpModel()
    problem.linear(dict(enumerate(weights)), "<=", sum(weights) // 2)
    problem.maximize(dict(enumerate(prices)))
    packed = [model.new_bool_var("") for _ in weights]
    model.add(cp_model.LinearExpr.weighted_sum(packed, weights) <= sum(weights) // 2)
    model.maximize(cp_model.LinearExpr.weighted_sum(packed, prices))
    return problem, model


def optima(seed: int) -> None:
    title = f"Best solution within {CAP:g} s, without building the model; † marks a proved optimum"
    header(title, "Problem", "priorly", "Time", "CP-SAT, every core", "Time")
    items = np.random.default_rng(seed).integers(10, 100, (2, 200)).tolist()
    cases = {"Knapsack of 200, greatest value": knapsack(*items)}
    for nodes in (20, 200):
        graph = nx.gnm_random_graph(nodes, 4 * nodes, seed)
        cases[f"3 colours for {nodes} nodes, fewest clashes"] = fewest_clashes(graph)
    importlib.import_module("scipy.optimize")  # Nor is CP-SAT's import timed.
    for name, (problem, model) in cases.items():
        ours, solver = solve(problem, time_limit=CAP), cp_model.CpSolver()
        solver.parameters.max_time_in_seconds = CAP
        is_proved = solver.solve(model) == cp_model.OPTIMAL
        assert not (ours.optimal and is_proved) or ours.cost == solver.objective_value
        row(
            name,
            f"{ours.cost:,}{'†' * ours.optimal}",
            duration(ours.seconds),
            f"{solver.objective_value:,.0f}{'†' * is_proved}",
            duration(solver.wall_time),
        )


def large(seed: int) -> None:
    header("Many queens", "Queens", "Solver", "Time", "Steps")
    min_conflicts(n_queens(8))
    for solver, n in ((solve, 1000), (min_conflicts, 1_000_000)):
        started = time.perf_counter()
        result = solver(n_queens(n), seed=seed)
        seconds, rows = time.perf_counter() - started, np.array([*result.assignment.values()])
        assert all(len(np.unique(rows + k * np.arange(n))) == n for k in (-1, 0, 1))
        row(f"{n:,}", f"`{solver.__name__}`", duration(seconds), f"{result.nodes:,}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (published, optima, large)}
    options = arguments(__doc__, list(parts))
    solve(n_queens(8))
    for part_name in options.names:
        parts[part_name](options.seed)
