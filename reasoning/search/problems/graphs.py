"""Any networkx graph as a search problem."""

import ctypes
import math
from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any

import numpy as np
import pandas as pd
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ....datasets.errors import InputError, require_choice, shown
from ...compute.compiling import Floats, Ints, u
from ..protocol import ReversibleProblem, callback
from .prepared import METRICS, PreparedGraph

# The goal array holds the kind of heuristic, two figures for it, the number of goals, the goals in
# order, and any table of the heuristic.
_NONE, _TABLE, _PYTHON, _MANHATTAN, _EUCLIDEAN, _CHEBYSHEV = range(6)
_HEAD = 4
_Estimator = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64)


class GraphProblem(ReversibleProblem):
    """A path through a graph: directed or not, with parallel edges or not.

    Args:
        graph: a networkx graph, or a `PreparedGraph` to share between searches.
        goal: a node, a list or set of them, or a function that tells them.
        heuristic: a function of a node, or as in networkx of a node and the goal; a dict, in which
            an absent node counts 0; or "euclidean", "manhattan" or "chebyshev".
        weight: as for `PreparedGraph`.

    >>> import networkx as nx
    >>> from priorly.reasoning.search import astar
    >>> roads = nx.Graph([("s", "t", {"km": 9}), ("s", "m", {"km": 2}), ("m", "t", {"km": 3})])
    >>> found = astar(GraphProblem(roads, "s", "t", weight="km"))
    >>> found.path, found.cost
    (['s', 'm', 't'], 5)
    """

    def __init__(
        self, graph: Any, start: Any, goal: Any, heuristic: Any = None, weight: Any = "weight"
    ) -> None:
        if isinstance(graph, PreparedGraph) and weight not in ("weight", graph.weight):
            raise InputError("A prepared graph has its weights already. Prepare it again.")
        own = graph if isinstance(graph, PreparedGraph) else PreparedGraph(graph, weight)
        self._prepared, self._size, self.graph = own, len(own.nodes), own.graph
        if own.has(goal) or not (callable(goal) or isinstance(goal, list | set | frozenset)):
            numbers = [own.number(goal)]
        else:
            numbers = sorted(
                {*map(own.number, filter(goal, own.nodes) if callable(goal) else goal)}
            )
        self.goals = [own.nodes[number] for number in numbers]
        self.solvable, self._function = bool(numbers), None
        data, head, table = own.data, [_NONE, 0, 0], np.empty(0)
        if isinstance(heuristic, str):
            require_choice("heuristic", heuristic, METRICS)
            data, rate = own.placed(heuristic)
            axes = (len(data) - len(own.data)) // len(own.nodes)
            head = [_MANHATTAN + list(METRICS).index(heuristic), axes, _bits(rate)]
        elif isinstance(heuristic, Mapping | pd.Series):
            head[0], table = _TABLE, np.zeros(len(own.nodes))
            guesses = dict(heuristic.items())
            table[list(map(own.number, guesses))] = list(guesses.values())
        elif heuristic is not None:
            self._function = _of_one_node(heuristic, self.goals)
            self._estimator = _for_kernels(self._function, own.nodes)
            head[:2] = _PYTHON, ctypes.cast(self._estimator, ctypes.c_void_p).value or 0
        task = np.concatenate([[*head, len(numbers), *numbers], table.view(np.int64)])
        callbacks = _successors, _is_goal, _heuristic
        super().__init__(start, *callbacks, data=data, goal=task, branching=own.most_neighbours)

    @property
    def _reverse(self) -> Ints:
        return self._prepared.reverse

    def _code(self, state: Any) -> int:
        return self._prepared.number(state)

    def _state(self, code: int) -> Any:
        return self._prepared.nodes[code]

    def _action(self, state: Any, child: Any) -> Any:
        return self._prepared.action(state, child)

    def _cost(self, cost: float) -> Any:
        return int(cost) if self._prepared.are_whole and cost < 2**53 else cost

    def heuristic(self, state: Any) -> Any:
        return super().heuristic(state) if self._function is None else self._function(state)


def _bits(number: float) -> int:
    return int(np.float64(number).view(np.int64))


def _of_one_node(heuristic: Any, goals: list[Any]) -> Callable[[Any], Any]:
    if not callable(heuristic):
        raise InputError(f"heuristic must be a function, a dict or a name, not {shown(heuristic)}.")
    try:
        parameters = signature(heuristic).parameters.values()
        count = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
        count += 2 * any(p.kind == Parameter.VAR_POSITIONAL for p in parameters)
    except ValueError:  # Some built-in functions do not say.
        count = 1
    if count < 2:
        return heuristic  # type: ignore[no-any-return]
    if len(goals) == 1:
        goal = goals[0]
        return lambda node: heuristic(node, goal)
    return lambda node: min((heuristic(node, goal) for goal in goals), default=0)


def _for_kernels(function: Callable[[Any], Any], nodes: list[Any]) -> Any:
    def estimate(number: int) -> float:
        try:
            return float(function(nodes[number]))
        except Exception:  # NaN ends the search, which then calls the function again to raise it.
            return math.nan

    return _Estimator(estimate)


@intrinsic  # type: ignore[untyped-decorator]
def _call(context: Any, address: Any, number: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = ir.FunctionType(ir.DoubleType(), [ir.IntType(64)])
        return builder.call(builder.inttoptr(arguments[0], function.as_pointer()), arguments[1:])

    return types.float64(types.int64, types.int64), write


@intrinsic  # type: ignore[untyped-decorator]
def _real(context: Any, bits: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.DoubleType())

    return types.float64(types.int64), write


@callback
def _successors(state: int, data: Ints, states: Ints, costs: Floats) -> int:
    first, count = data[u(state)], (data[u(state + 1)] - data[u(state)]) >> 1
    for i in range(count):
        states[i], costs[i] = data[u(first + 2 * i)], _real(data[u(first + 2 * i + 1)])
    return int(count)


@callback
def _is_goal(state: int, data: Ints, goal: Ints) -> bool:
    low, high = _HEAD, _HEAD + goal[3]
    while low < high:
        middle = (low + high) >> 1
        if goal[middle] == state:
            return True
        low, high = (middle + 1, high) if goal[middle] < state else (low, middle)
    return False


@callback
def _heuristic(state: int, data: Ints, goal: Ints) -> Any:
    kind, axes = goal[0], goal[1]
    if kind == _NONE or not goal[3]:
        return 0.0
    if kind == _TABLE:
        return _real(goal[_HEAD + goal[3] + state])
    if kind == _PYTHON:
        return _call(goal[1], state)
    places, nearest = data[data[0] - 1], math.inf
    for end in range(_HEAD, _HEAD + goal[3]):
        total = 0.0
        for axis in range(places, places + axes):
            gap = abs(_real(data[axis + state * axes]) - _real(data[axis + goal[end] * axes]))
            total = (
                max(total, gap)
                if kind == _CHEBYSHEV
                else total + gap * (gap if kind == _EUCLIDEAN else 1)
            )
        nearest = min(nearest, total)
    return _real(goal[2]) * (math.sqrt(nearest) if kind == _EUCLIDEAN else nearest)
