"""Constraint solving beside python-constraint2 and CP-SAT. Times include building the model.

Each peer runs under several settings and is given its best time. A run that passes the cap is
stopped and counted at the cap, so its ratio is a lower bound.
"""

import importlib
import math
import multiprocessing
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import constraint as pc
import networkx as nx
import numpy as np
from common import CORPUS, arguments, header, row, timed, times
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
QUICK = 0.03  # Shorter runs are repeated.
# All-different groups, each with its offsets or None, over domains that are ranges.
Model = tuple[dict[Any, range], list[tuple[list[Any], Any]]]


def queens_model(n: int) -> Model:
    columns = list(range(n))
    offsets = None, columns, [-column for column in columns]
    return dict.fromkeys(columns, range(n)), [(columns, own) for own in offsets]


def queens_by_predicates(n: int) -> CSP:
    problem = CSP(dict.fromkeys(range(n), range(n)))
    for x, y in combinations(range(n), 2):
        problem.require([x, y], lambda a, b, gap=y - x: a - b not in (0, gap, -gap))
    return problem


def colouring_model(graph: Any, colours: int) -> Model:
    return dict.fromkeys(graph, range(colours)), [(list(edge), None) for edge in graph.edges]


def sudoku_model(cells: list[int]) -> Model:
    side = math.isqrt(len(cells))
    box, grid = math.isqrt(side), np.arange(len(cells)).reshape(side, side)
    boxes = grid.reshape([box] * 4).swapaxes(1, 2).reshape(side, side)
    domains = {k: range(v, v + 1) if v else range(1, side + 1) for k, v in enumerate(cells)}
    return domains, [(group, None) for group in np.vstack([grid, grid.T, boxes]).tolist()]


def by_python_constraint(model: Model, every: bool, solver: Any) -> int:
    problem = pc.Problem(solver())
    for variable, values in model[0].items():
        problem.addVariable(variable, list(values))
    pairs: dict[tuple[Any, Any], set[int]] = {}
    for group, offsets in model[1]:
        if offsets is None:
            problem.addConstraint(pc.AllDifferentConstraint(), group)
        for (x, a), (y, b) in combinations(zip(group, offsets or (), strict=False), 2):
            pairs.setdefault((x, y), set()).add(b - a)
    for pair, gaps in pairs.items():  # It has no all-different with offsets.
        problem.addConstraint(lambda x, y, gaps=gaps: x - y not in gaps, pair)
    return len(problem.getSolutions()) if every else int(problem.getSolution() is not None)


class Collector(cp_model.CpSolverSolutionCallback):
    def __init__(self, variables: dict[Any, Any]) -> None:
        super().__init__()
        self.variables, self.found = variables, []

    def on_solution_callback(self) -> None:
        self.found.append({name: self.value(x) for name, x in self.variables.items()})


def by_cp_sat(model: Model, every: bool, workers: int) -> int:
    built, solver = cp_model.CpModel(), cp_model.CpSolver()
    variables = {x: built.new_int_var(own[0], own[-1], "") for x, own in model[0].items()}
    for group, offsets in model[1]:
        terms = [variables[x] for x in group]
        terms = [x + k for x, k in zip(terms, offsets, strict=True)] if offsets else terms
        if len(terms) == 2:
            built.add(terms[0] != terms[1])
        else:
            built.add_all_different(terms)
    solver.parameters.num_workers = 1 if every else workers
    solver.parameters.enumerate_all_solutions = every
    solver.solve(built, collector := Collector(variables))
    return len(collector.found) if every else int(bool(collector.found))


PEERS = (
    [
        partial(by_python_constraint, solver=solver)
        for solver in (pc.BacktrackingSolver, pc.OptimizedBacktrackingSolver)
    ],
    [partial(by_cp_sat, workers=workers) for workers in (1, 0)],  # 0 is every core
)


def best_time(work: Callable[[], Any]) -> tuple[float, Any]:
    seconds, answer = timed(work, 1)
    return min(seconds, timed(work, 3)[0]) if seconds < QUICK else seconds, answer


def capped(work: Callable[[], int], expected: int, cap: float) -> float:
    """In a process of its own, so that it can be stopped."""
    ours, theirs = multiprocessing.Pipe()

    def run() -> None:
        theirs.send("started")
        theirs.send(first := timed(work, 1))
        theirs.send(min(first[0], timed(work, 3)[0]) if first[0] < QUICK else first[0])

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    ours.recv()
    seconds, answer = math.inf, expected
    if ours.poll(cap + QUICK):
        answer, seconds = ours.recv()[1], ours.recv()
    process.kill()
    process.join()
    assert answer == expected
    return seconds


def measure(build: Callable[[], CSP], model: Model, every: bool = False) -> list[float]:
    """Our seconds, then each peer's."""
    work = (lambda: list(solutions(build()))) if every else (lambda: solve(build()).assignment)
    seconds, answer = best_time(work)
    found, problem = answer if every else [answer] * (answer is not None), build()
    assert not any(map(problem.broken, found))
    results = [seconds]
    for settings in PEERS:
        best = math.inf
        for peer in settings:
            best = min(best, capped(partial(peer, model, every), len(found), min(best, CAP)))
        results.append(best if best < CAP else math.inf)
    return results


def report(name: str, runs: list[list[float]]) -> float:
    """Prints the mean times, and returns the ratio to python-constraint2."""
    ours, *peers = np.array(runs).T
    cells, ratios = [f"{1000 * ours.mean():,.2f}"], []
    for peer in peers:
        mean, over = np.minimum(peer, CAP).mean(), "over " if np.isinf(peer).any() else ""
        ratios.append(float(mean / ours.mean()))
        cells += [f"{over}{1000 * mean:,.2f}", over + times(ratios[-1])]
    row(name, *cells)
    return ratios[0]


def table(title: str) -> None:
    title += f": milliseconds, with each peer's run capped at {CAP:g} s"
    header(title, "Problem", "priorly", "python-constraint2", "Ratio", "CP-SAT", "Ratio")


def colouring(name: str, graph: Any, colours: int) -> float:
    build = partial(graph_coloring, graph, colours)
    name += f", {colours} colours" + ("" if solve(build()) else " (impossible)")
    return report(name, [measure(build, colouring_model(graph, colours))])


def queens(n: int, every: bool) -> float:
    name = f"{n} queens, {'all solutions' if every else 'one solution'}"
    return report(name, [measure(partial(n_queens, n), queens_model(n), every)])


def sudokus(name: str, boards: list[list[int]]) -> float:
    return report(name, [measure(partial(sudoku, cells), sudoku_model(cells)) for cells in boards])


def published(seed: int) -> None:
    table("Published problems")
    lines = (CORPUS / "puzzles/sudoku/top95.txt").read_text().replace(".", "0").split()
    ratios = [sudokus("top95 Sudokus, each", [list(map(int, line)) for line in lines])]
    folder = CORPUS / "puzzles/dimacs"
    for line in (folder / "chromatic_numbers.txt").read_text().splitlines():
        name, colours = line.split()
        rows = map(str.split, (folder / f"{name}.col").read_text().splitlines())
        graph = nx.Graph((int(r[1]), int(r[2])) for r in rows if r[:1] == ["e"])
        ratios += [colouring(name, graph, int(colours) - fewer) for fewer in (0, 1)]
    dimacs = statistics.geometric_mean(ratios[1:])
    ratios.append(queens(10, every=True))
    mean, least = statistics.geometric_mean(ratios), min(ratios)
    print(f"\nAgainst python-constraint2: geometric mean {times(mean)}, least {times(least)}.")
    print(f"DIMACS alone: geometric mean {times(dimacs)}.")


def others(seed: int) -> None:
    table("Other problems")
    random = np.random.default_rng(seed)
    queens(8, every=True)
    queens(60, every=False)
    runs = [measure(partial(queens_by_predicates, 60), queens_model(60))]
    report("60 queens, with a predicate for each pair", runs)
    r, c = np.indices((16, 16))
    full = ((4 * (r % 4) + r // 4 + c) % 16).ravel()
    board = (random.permutation(16)[full] + 1) * (random.random(256) < 0.4)
    sudokus("16x16 Sudoku, 40% given", [board.tolist()])
    colouring("Random graph, 200 nodes, 440 edges", nx.gnm_random_graph(200, 440, seed), 3)
    colouring("Random graph, 70 nodes, 600 edges", nx.gnm_random_graph(70, 600, seed), 6)
    colouring("Chain of 10,000", nx.path_graph(10_000), 3)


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
    title = f"Best solution within {CAP:g} s, without building the model; * marks a proved optimum"
    header(title, "Problem", "priorly", "Seconds", "CP-SAT, every core", "Seconds")
    items = np.random.default_rng(seed).integers(10, 100, (2, 200)).tolist()
    cases = {"Knapsack of 200, greatest value": knapsack(*items)}
    for nodes in (20, 40, 200):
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
            f"{ours.cost:,}{'*' * ours.optimal}",
            f"{ours.seconds:.3f}",
            f"{solver.objective_value:,.0f}{'*' * is_proved}",
            f"{solver.wall_time:.3f}",
        )


def large(seed: int) -> None:
    header("Many queens", "Queens", "Solver", "Seconds", "Steps")
    min_conflicts(n_queens(8))
    for solver, sizes in ((solve, (1000, 2000)), (min_conflicts, (100_000, 1_000_000))):
        for n in sizes:
            started = time.perf_counter()
            result = solver(n_queens(n), seed=seed)
            seconds, rows = time.perf_counter() - started, np.array([*result.assignment.values()])
            assert all(len(np.unique(rows + k * np.arange(n))) == n for k in (-1, 0, 1))
            row(f"{n:,}", f"`{solver.__name__}`", f"{seconds:.2f}", f"{result.nodes:,}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (published, others, optima, large)}
    options = arguments(__doc__, list(parts))
    solve(n_queens(8))
    for part_name in options.names:
        parts[part_name](options.seed)
