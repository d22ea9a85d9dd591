"""What the loops call. Each helper has a meaning in Python, and another for Numba.

A node is a tuple of its state, parent's number, action, cost, heuristic and depth.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import overload, register_jitable

from ...compute.compiling import Function, u

SOLVED, UNSOLVABLE, NODES, HALTED, MEMORY, DEPTH, BAD_COST, BAD_ESTIMATE = range(8)
OPEN, CLOSED, REPLACED = range(3)
# Sums of the same costs in another order differ by this much.
ROUNDING = 1e-13

_INT, _FLOAT, _FLAG = types.int64, types.float64, types.boolean
_INTS, _FLOATS = _INT[::1], _FLOAT[::1]
SIGNATURES = {
    "successors": _INT(_INT, _INTS, _INTS, _FLOATS),
    "heuristic": _FLOAT(_INT, _INTS, _INTS),
    "is_goal": _FLAG(_INT, _INTS, _INTS),
}
# Every loop starts with these: the callbacks, data, goal, start, a zero cost, the number of states
# or 0, the most successors, the limits on expanded and stored nodes, a stop flag, and `keep`.
_COMMON = (
    *map(types.FunctionType, SIGNATURES.values()),
    *(_INTS, _INTS, _INT, _FLOAT, _INT, _INT, _INT, _INT, _FLAG[::1], _FLAG),
)


@cache
def compiled(loop: Any, *own: type) -> Callable[..., Any]:
    """With its signature spelt out, a loop that takes callbacks stays in the disk cache."""
    kinds = {int: _INT, float: _FLOAT, bool: _FLAG, np.ndarray: _INTS}
    entry: Callable[..., Any] = loop.compile((*_COMMON, *(kinds[kind] for kind in own)))
    return entry


def compiled_form(helper: Any, inline: str = "never") -> Callable[[Function], Function]:
    """Makes the decorated function what `helper` means in a compiled loop."""

    def register(form: Function) -> Function:
        options = {"no_cfunc_wrapper": True, "forceinline": True}
        overload(helper, jit_options=options, strict=False, inline=inline)(lambda *kinds: form)
        return form

    return register


@register_jitable(forceinline=True)  # type: ignore[untyped-decorator]
def scattered(state: int, bits: int) -> Any:
    """Fibonacci hashing, to a number of so many bits."""
    return u(state) * u(0x9E3779B97F4A7C15) >> u(64 - bits)


def moves(successors: Any, data: Any, state: Any, room: Any) -> Any:
    """(action, state, cost) for each successor. For a Python problem, `data` is the function."""
    return data(state)


@compiled_form(moves, inline="always")  # A compiled function cannot return an iterator.
def _moves(successors: Any, data: Any, state: Any, room: Any) -> Any:
    states, costs = room
    return zip(range(successors(state, data, states, costs)), states, costs)  # noqa: B905


@register_jitable  # type: ignore[untyped-decorator]
def lineage(nodes: Any, number: int) -> Any:
    """The nodes from a root down to this one."""
    path = nodes[:0]
    while number >= 0:
        path.append(nodes[number])
        number = nodes[number][1]
    path.reverse()
    return path


@lru_cache(maxsize=64)
def addressed(function: Any, role: str) -> Any:
    """A callback compiled for its role, in the form that is quickest to pass."""
    wanted = SIGNATURES[role]
    function.compile(wanted)
    if function.overloads[wanted.args].signature != wanted:  # An earlier call fixed another result.
        function = numba.njit(wanted)(function.py_func)
    return function
