"""Running a search within its limits."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np

from ...datasets.errors import InputError, require_count, require_number
from ..compute.budget import current_limits
from ..compute.compiling import Flags
from ..compute.jobs import run_job
from .loops import shared
from .protocol import CompiledProblem, Problem, checked, require_cost, require_estimate
from .results import Node, SearchResult

_LIMITS = {
    shared.NODES: "max_nodes",
    shared.HALTED: "time_limit",
    shared.MEMORY: "memory",
    shared.DEPTH: "depth",
}
_COMPILED_NODE_BYTES, _PYTHON_NODE_BYTES = 250, 700
_UNLIMITED = 1 << 62


class Allowance:
    """The limits of one run, whose clock starts now."""

    def __init__(self, most: int | None, time_limit: float | None, name: str = "max_nodes") -> None:
        if most is not None:
            require_count(name, most, least=0)
        if time_limit is not None:
            require_number("time_limit", time_limit, least=0)
        self.most, self._name = _UNLIMITED if most is None else min(most, _UNLIMITED), name
        self._started = time.perf_counter()
        self._deadline = math.inf if time_limit is None else self._started + time_limit

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def reached(self, done: int) -> str | None:
        """The limit that forbids one more step, if any."""
        if done >= self.most:
            return self._name
        return "time_limit" if time.perf_counter() >= self._deadline else None

    def share_used(self, done: int) -> float:
        if self._deadline == math.inf:
            return done / self.most
        return max(done / self.most, self.seconds / (self._deadline - self._started))

    @contextmanager
    def alarm(self, stop: Any) -> Iterator[None]:
        """Sets the flag at the deadline, for a loop that cannot read a clock."""
        if self._deadline == math.inf:
            yield
            return
        wait = min(self._deadline - time.perf_counter(), threading.TIMEOUT_MAX)
        timer = threading.Timer(wait, stop.__setitem__, (0, True))
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def most_stored(node_bytes: float = _PYTHON_NODE_BYTES) -> int:
    return int(min(current_limits().memory_for(math.inf) / node_bytes, _UNLIMITED))


def deterministic(problem: Any) -> Problem:
    own = checked(problem)
    if not own.deterministic:
        raise InputError(
            "This problem's actions have several outcomes, and a path would count on luck. Use "
            "and_or_search, or a BeliefProblem without percepts."
        )
    return own


def runs_compiled(problem: Problem, trace: bool) -> bool:
    """A trace is made of the user's states, so it runs the same loop as Python."""
    return isinstance(problem, CompiledProblem) and not trace and problem._runs_compiled()


def run_loop(
    loop: Any,
    problem: Any,
    settings: tuple[Any, ...],
    method: str,
    optimal: bool,
    ranked_by: str = "priority",
    *,
    max_nodes: int | None = None,
    time_limit: float | None = None,
    trace: bool = False,
) -> SearchResult:
    allowance, problem = Allowance(max_nodes, time_limit), deterministic(problem)
    outcome: Any = shared.UNSOLVABLE, [], 0, 0, [], []
    if problem.solvable and runs_compiled(problem, trace):
        outcome = _compiled(loop, problem, settings, allowance)
    elif problem.solvable:
        outcome = _interpreted(loop, problem, settings, allowance, trace)
    status, path, expanded, peak, nodes, steps = outcome
    if status == shared.BAD_COST:
        require_cost(min(path[-1][3] - path[-2][3], -5e-324), path[-2][0], path[-1][0])
    if status == shared.BAD_ESTIMATE:
        require_estimate(problem.heuristic(path[-1][0]), path[-1][0])  # It may raise by itself.
        require_estimate(path[-1][4], path[-1][0])
    return SearchResult(
        method,
        "stopped" if status in _LIMITS else "solved" if status == shared.SOLVED else "unsolvable",
        _LIMITS.get(status),
        expanded,
        allowance.seconds,
        peak,
        optimal and status == shared.SOLVED,
        path if status == shared.SOLVED else [],
        nodes if trace else None,
        steps if trace else None,
        ranked_by,
    )


def _interpreted(
    loop: Any, problem: Problem, settings: tuple[Any, ...], allowance: Allowance, keep: bool
) -> Any:
    heuristic, is_goal, stop = problem.heuristic, problem.is_goal, [False]
    with allowance.alarm(stop):
        return loop.py_func(
            *(None, lambda state, *_: heuristic(state), lambda state, *_: is_goal(state)),
            *(problem.successors, None, problem.start, 0, 0, 0),
            *(allowance.most, most_stored(), stop, keep, *settings),
        )


def _compiled(loop: Any, problem: Any, settings: tuple[Any, ...], allowance: Allowance) -> Any:
    settings = tuple(own if isinstance(own, bool | np.ndarray) else float(own) for own in settings)
    entry, outcomes = shared.compiled(loop, *map(type, settings)), []
    callbacks = list(map(shared.addressed, problem._callbacks, shared.SIGNATURES))
    stored, start = most_stored(_COMPILED_NODE_BYTES), problem._code(problem.start)

    def run(stop: Flags) -> None:
        with allowance.alarm(stop):
            outcomes.append(
                entry(
                    *(*callbacks, problem._data, problem._goal, start, 0.0, problem._size),
                    *(problem._branching, allowance.most, stored, stop, False, *settings),
                )
            )

    run_job(run, math.inf, "Searching")
    status, path, *rest = outcomes[0]
    return status, _decoded(problem, path), *rest


def _decoded(problem: CompiledProblem, path: list[Node]) -> list[Node]:
    states = [problem._state(node[0]) for node in path]
    actions = [None, *(problem._action(*pair) for pair in pairwise(states))]
    return [
        (state, parent, action, problem._cost(cost), estimate, depth)
        for state, action, (_, parent, _, cost, estimate, depth) in zip(
            states, actions, path, strict=True
        )
    ]
