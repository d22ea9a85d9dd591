"""Searches for a path. Each takes `max_nodes` to expand, a `time_limit` in seconds, and `trace`."""

import math
from typing import Any, TypedDict, Unpack

import numpy as np

from ...datasets.errors import InputError, require_count, require_number
from .loops.best_first import best_first
from .loops.deepening import deepening
from .loops.two_way import two_way
from .results import SearchResult
from .running import deterministic, run_loop, runs_compiled


class Options(TypedDict, total=False):
    max_nodes: int | None
    time_limit: float | None
    trace: bool


def breadth_first(problem: Any, **options: Unpack[Options]) -> SearchResult:
    """A path with the fewest steps, whatever they cost."""
    return run_loop(best_first, problem, (0, 0, 1), "Breadth-first search", False, **options)


def depth_first(problem: Any, **options: Unpack[Options]) -> SearchResult:
    """Some path. It follows first successors as far as they go, and expands no state twice."""
    return run_loop(best_first, problem, (0, 0, -1), "Depth-first search", False, **options)


def uniform_cost(problem: Any, **options: Unpack[Options]) -> SearchResult:
    """A cheapest path, by Dijkstra's method."""
    return run_loop(best_first, problem, (1, 0, 0), "Uniform-cost search", True, **options)


def greedy(problem: Any, **options: Unpack[Options]) -> SearchResult:
    """Some path, found by following the heuristic alone."""
    return run_loop(best_first, problem, (0, 1, 0), "Greedy search", False, **options)


def astar(problem: Any, *, weight: float = 1, **options: Unpack[Options]) -> SearchResult:
    """A cheapest path, if the heuristic never overestimates (Hart, Nilsson and Raphael, 1968).

    With a `weight` above 1 on the heuristic, it costs at most that many times the cheapest.
    """
    require_number("weight", weight, least=0)
    method = "A*" if weight == 1 else f"A* with weight {weight:g}"
    return run_loop(best_first, problem, (1, weight, 0), method, weight <= 1, **options)


def depth_limited(problem: Any, depth: int, **options: Unpack[Options]) -> SearchResult:
    """Some path of at most `depth` steps. If longer ones went untried, the search has stopped."""
    require_count("depth", depth, least=0)
    settings = True, depth, depth
    return run_loop(deepening, problem, settings, "Depth-limited search", False, "bound", **options)


def iterative_deepening(problem: Any, **options: Unpack[Options]) -> SearchResult:
    """A path with the fewest steps, in memory that grows only with its length."""
    settings = True, 0, math.inf
    return run_loop(deepening, problem, settings, "Iterative deepening", False, "bound", **options)


def ida_star(problem: Any, **options: Unpack[Options]) -> SearchResult:
    """What A* finds, in memory that grows only with the path. It suits costs of few values."""
    return run_loop(deepening, problem, (False, 0, math.inf), "IDA*", True, "bound", **options)


def bidirectional(problem: Any, **options: Unpack[Options]) -> SearchResult:
    """A cheapest path, from both ends. The problem needs `predecessors`, and `goal` or `goals`."""
    own: Any = deterministic(problem)
    goals = own.goals if hasattr(own, "goals") else [own.goal] if hasattr(own, "goal") else None
    if goals is None or not hasattr(own, "predecessors"):
        raise InputError(
            "Bidirectional search needs a goal or goals, and a method predecessors(state) that "
            "gives (action, earlier state, cost)."
        )
    settings: tuple[Any, Any] = own.predecessors, goals
    if runs_compiled(own, options.get("trace", False)):
        settings = own._reverse, np.array(list(map(own._code, goals)), np.int64)
    return run_loop(two_way, own, settings, "Bidirectional search", True, **options)
