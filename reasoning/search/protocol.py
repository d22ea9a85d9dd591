"""What a search problem is, in Python or compiled."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numba
import numpy as np

from ...datasets.errors import InputError, require_count, shown
from ..compute.compiling import Ints

Move = tuple[Any, Hashable, Any]  # an action, the state that it leads to, and its cost


class Problem:
    """Set `start`, write `successors`, and either set `goal` or write `is_goal`.

    States are hashable. Any object with these members will do, without this base.
    """

    start: Any
    goal: Any
    solvable = True  # False spares a search that is known to be in vain
    deterministic = True  # False if an action may be listed with several outcomes

    def successors(self, state: Any) -> Iterable[Move]:
        """(action, next state, cost) for each move. Ties go to the earlier."""
        raise InputError(f"{type(self).__name__} needs a method successors(state).")

    def is_goal(self, state: Any) -> bool:
        return bool(state == self.goal)

    def heuristic(self, state: Any) -> Any:
        """A guess at the cost that remains. Infinity marks a dead end."""
        return 0


class _Borrowed(Problem):
    def __init__(self, problem: object) -> None:
        members = (
            "start goal goals solvable deterministic successors predecessors is_goal heuristic"
        )
        vars(self).update({x: getattr(problem, x) for x in members.split() if hasattr(problem, x)})


def checked(problem: Any) -> Problem:
    if not (hasattr(problem, "start") and hasattr(problem, "successors")):
        hint = " Wrap a graph in GraphProblem(graph, start, goal)." * hasattr(problem, "edges")
        raise InputError(f"A problem needs a start and a method successors(state).{hint}")
    own = problem if isinstance(problem, Problem) else _Borrowed(problem)
    if getattr(own.is_goal, "__func__", None) is Problem.is_goal and not hasattr(own, "goal"):
        raise InputError("A problem needs a goal, or a method is_goal(state).")
    try:
        hash(own.start)
    except TypeError:
        raise InputError(
            f"States must be hashable, as tuples are, unlike {shown(own.start)}."
        ) from None
    return own


def require_cost(cost: Any, state: Any, child: Any) -> None:
    if not cost >= 0:
        raise InputError(
            f"The move between {shown(state)} and {shown(child)} costs {cost:.6g}. Search needs "
            "costs of zero or more."
        )


def require_estimate(estimate: Any, state: Any) -> None:
    if not estimate >= 0:
        raise InputError(f"The heuristic of {shown(state)} is {estimate}, not zero or more.")


def callback(function: Callable[..., Any]) -> Any:
    """For the ready problems, whose callbacks call nothing outside their own file."""
    return numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function)


@callback
def _no_estimate(state: int, data: Ints, goal: Ints) -> float:
    return 0.0


class CompiledProblem(Problem):
    """A problem whose states are 64-bit integers and whose functions Numba compiles.

    Args:
        successors: (state, data, states, costs) fills the two arrays, and returns how many it set.
        is_goal, heuristic: take (state, data, goal).
        data, goal: integers for the functions to read.
        branching: the most successors that a state has.
    """

    _size = 0  # if the codes are 0, 1, 2 and so on, their number

    def __init__(
        self,
        start: Any,
        successors: Any,
        is_goal: Any,
        heuristic: Any = None,
        *,
        data: Any = (),
        goal: Any = (),
        branching: int,
    ) -> None:
        require_count("branching", branching, least=1)
        self._callbacks = tuple(
            own if hasattr(own, "py_func") else numba.njit(boundscheck=True)(own)
            for own in (successors, heuristic or _no_estimate, is_goal)
        )
        self.start, self._branching = start, branching
        self._data, self._goal = (_integers(own) for own in (data, goal))
        self._code(start)

    def _code(self, state: Any) -> int:
        if not isinstance(state, int | np.integer) or not -(2**63) <= state < 2**63:
            raise InputError(f"A compiled problem's state is a 64-bit integer, not {shown(state)}.")
        return int(state)

    def _state(self, code: int) -> Any:
        return code

    def _action(self, state: Any, child: Any) -> Any:
        return child

    def _cost(self, cost: float) -> Any:
        return cost

    def _moves(self, state: Any, data: Any) -> Iterator[tuple[Any, Any]]:
        states, costs = np.empty(self._branching, np.int64), np.empty(self._branching)
        count = self._callbacks[0](self._code(state), data, states, costs)
        children = map(self._state, states[:count].tolist())
        return zip(children, map(self._cost, costs[:count].tolist()), strict=True)

    def successors(self, state: Any) -> list[Move]:
        return [(self._action(state, to), to, cost) for to, cost in self._moves(state, self._data)]

    def heuristic(self, state: Any) -> Any:
        return self._callbacks[1](self._code(state), self._data, self._goal)

    def is_goal(self, state: Any) -> bool:
        return bool(self._callbacks[2](self._code(state), self._data, self._goal))

    def _runs_compiled(self) -> bool:
        """A method that a subclass or an assignment has replaced must not be passed over."""
        methods = ("successors", "predecessors", "heuristic", "is_goal")
        return all(
            getattr(getattr(self, name), "__module__", "").startswith(__package__)
            for name in methods
            if hasattr(self, name)
        )


class ReversibleProblem(CompiledProblem):
    """`_reverse` is the data with every move turned round."""

    @property
    def _reverse(self) -> Ints:
        return self._data

    def predecessors(self, state: Any) -> list[Move]:
        return [(self._action(at, state), at, c) for at, c in self._moves(state, self._reverse)]


def _integers(values: Any) -> Ints:
    array = np.asarray(values)
    if array.size and array.dtype.kind not in "iub":
        raise InputError("data and goal hold integers. Scale any fractions.")
    return np.require(array.ravel(), np.int64, ["C", "W"])
