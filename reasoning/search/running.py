"""Running a search within its limits."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...datasets.errors import InputError, require_count, require_number
from ..compute.budget import current_limits
from ..compute.compiling import Flags
from ..compute.jobs import NEVER_STOP, run_job
from .loops import shared
from .loops.deepening import deepening
from .protocol import (
    CompiledProblem,
    Problem,
    ReadyProblem,
    checked,
    explained,
    require_cost,
    require_estimate,
    unboxed,
    unboxed_moves,
)
from .results import Route, SearchResult

_LIMITS = {
    shared.NODES: "max_nodes",
    shared.HALTED: "time_limit",
    shared.MEMORY: "memory",
    shared.DEPTH: "depth",
}
_NO_PATH = {*_LIMITS, shared.UNSOLVABLE}
_COMPILED_NODE_BYTES, _PYTHON_NODE_BYTES = 250, 450
_UNLIMITED = 1 << 62
# A run of so few nodes is quicker than waking a thread, and one of so few moves needs no Ctrl-C.
_BRIEF_NODES, _BRIEF_MOVES = 1000, 4_000_000


class Allowance:
    """The limits of one run, whose clock starts now."""

    def __init__(self, most: int | None, time_limit: float | None, name: str = "max_nodes") -> None:
        if most is not None:
            require_count(name, most, least=0)
        if time_limit is not None and time_limit != math.inf:
            require_number("time_limit", time_limit, least=0)
        self.most, self._name = _UNLIMITED if most is None else min(most, _UNLIMITED), name
        self.time_limit = math.inf if time_limit is None else time_limit
        self.restart()

    def restart(self) -> None:
        self._started = time.perf_counter()
        self._deadline = self._started + self.time_limit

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
        return max(done / self.most, self.seconds / self.time_limit)

    @contextmanager
    def alarm(self, stop: Any) -> Iterator[None]:
        """Sets the flag at the deadline, for a loop that cannot read a clock."""
        if self._deadline == math.inf:
            yield
            return
        wait = min(self._deadline - time.perf_counter(), threading.TIMEOUT_MAX)
        stop[0] |= wait <= 0
        timer = threading.Timer(wait, stop.__setitem__, (0, True))
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def most_stored(problem: Problem, nodes_each: int = 1) -> int:
    """How many states fit in memory, if they are the size of the start."""
    parts = problem.start if isinstance(problem.start, tuple) else ()
    size = sys.getsizeof(problem.start) + sum(map(sys.getsizeof, parts))
    return _most_that_fit(nodes_each * (_PYTHON_NODE_BYTES + size))


def _most_that_fit(bytes_each: int) -> int:
    return int(min(current_limits().memory_for(math.inf) / bytes_each, _UNLIMITED))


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


class Method(NamedTuple):
    """A loop with the settings that make it one kind of search."""

    name: str
    loop: Any
    settings: tuple[Any, ...]
    is_optimal: bool = False
    is_informed: bool = False


def run(
    method: Method,
    problem: Any,
    *,
    max_nodes: int | None = None,
    time_limit: float | None = None,
    trace: bool = False,
) -> SearchResult:
    allowance, problem = Allowance(max_nodes, time_limit), deterministic(problem)
    is_compiled = runs_compiled(problem, trace)
    if not problem.solvable:
        outcome: Any = shared.UNSOLVABLE, [], 0, 0, [], []
    elif is_compiled:
        outcome = _compiled(method, problem, allowance)
    else:
        outcome = _interpreted(method, problem, allowance, trace)
    status, path, expanded, peak, nodes, steps = outcome
    states, _, costs = route = Route.through([] if status in _NO_PATH else path)
    if is_compiled:
        states = problem._states(states)
        route = Route(states, problem._actions(states[:-1], states[1:]), costs)
    if status == shared.BAD_COST:
        require_cost(min(costs[-1] - costs[-2], -5e-324), *states[-2:])
    if status == shared.BAD_ESTIMATE:
        require_estimate(problem.heuristic(states[-1]), states[-1])  # as it gave it
        require_estimate(path[-1][4], states[-1])
    return SearchResult(
        method.name,
        "stopped" if status in _LIMITS else "solved" if status == shared.SOLVED else "unsolvable",
        _LIMITS.get(status),
        expanded,
        allowance.seconds,
        method.is_optimal and status == shared.SOLVED,
        Route(states, route.actions, problem._costs(costs)) if is_compiled else route,
        peak,
        nodes if trace else None,
        steps if trace else None,
        "bound" if method.loop is deepening else "priority",
    )


def _interpreted(method: Method, problem: Problem, allowance: Allowance, keep: bool) -> Any:
    heuristic, is_goal, stop = problem.heuristic, problem.is_goal, [False]

    def estimate(state: Any, _: Any, __: Any) -> Any:
        return guess if type(guess := heuristic(state)) is int else unboxed(guess)

    with allowance.alarm(stop), explained(problem):
        return method.loop.py_func(
            *(None, estimate, lambda state, _, __: is_goal(state)),
            *(partial(unboxed_moves, problem.successors), None, problem.start, 0, 0, None, None),
            *(allowance.most, most_stored(problem), stop, keep, *method.settings),
        )


def _compiled(method: Method, problem: CompiledProblem, allowance: Allowance) -> Any:
    settings = [
        own if isinstance(own, bool | np.ndarray) else float(own) for own in method.settings
    ]
    calls_python = method.is_informed and problem._in_python is not None
    entry = shared.compiled(method.loop, calls_python, *map(type, settings))
    callbacks = shared.addressed(problem._callbacks, not isinstance(problem, ReadyProblem))
    stored, start = _most_that_fit(_COMPILED_NODE_BYTES), problem._code(problem.start)
    outcomes = []
    allowance.restart()  # Compiling does not count.

    def search(stop: Flags, most: int = allowance.most) -> None:
        with allowance.alarm(stop), problem._task() as goal:
            outcomes.append(
                entry(
                    *(*callbacks, problem._data, goal, start, 0.0, problem._size),
                    *(*problem._room(), most, stored, stop, False, *settings),
                )
            )

    if calls_python:  # The user's function may need this thread, and lets Ctrl-C in by itself.
        search(np.zeros(1, np.bool_))
        return outcomes[0]
    if isinstance(problem, ReadyProblem) and allowance.time_limit == math.inf:
        # A heuristic may measure to every goal.
        affordable = _BRIEF_MOVES // (problem._branching * len(problem._goals))
        brief = max(problem._size * (problem._size <= affordable), min(_BRIEF_NODES, affordable))
        search(NEVER_STOP, min(brief, allowance.most))
        if outcomes[0][0] != shared.NODES or allowance.most <= brief:
            return outcomes[0]
    run_job(search, math.inf, "Searching")
    return outcomes[-1]
