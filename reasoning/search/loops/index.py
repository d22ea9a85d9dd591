"""From states to the numbers of their nodes.

The compiled form is a table and its number of bits. It starts as a hash table of (state, node + 1)
pairs, so that a short search in a large graph is cheap. If states are numbered from 0, it later
turns into a plain array, which has 0 bits.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from ...compute.compiling import Ints, u
from .shared import compiled_form, scattered

_FIRST_BITS = 8
_PLAIN_FROM = 16  # An array that is this many times the table's size is still the quicker.


def new_index() -> Any:
    return {}


@compiled_form(new_index)
def _new_index() -> Any:
    return np.zeros(2 << _FIRST_BITS, np.int64), np.int64(_FIRST_BITS)


@register_jitable(forceinline=True, _nrt=False)  # type: ignore[untyped-decorator]
def _place(table: Ints, bits: int, state: int) -> Any:
    """Where the state's node is, or would be."""
    if not bits:
        return u(state)
    at = scattered(state, bits) * u(2)
    while table[at + u(1)] and table[at] != state:
        at = at + u(2) & u(len(table) - 1)
    return at + u(1)


def find(index: Any, state: Any) -> Any:
    """The state's node, or -1."""
    return index.get(state, -1)


@compiled_form(find)
def _find(index: Any, state: Any) -> Any:
    return index[0][_place(index[0], index[1], state)] - 1


def enter(index: Any, state: Any, node: int) -> None:
    index[state] = node


@compiled_form(enter)
def _enter(index: Any, state: Any, node: int) -> None:
    table, bits = index
    at = _place(table, bits, state)
    table[at - u(bits > 0)] = state
    table[at] = node + 1


def has_room(index: Any, entries: int) -> Any:
    return True


@compiled_form(has_room)
def _has_room(index: Any, entries: int) -> Any:
    return not index[1] or 3 * entries <= len(index[0])


def widened(index: Any, entries: int, size: int) -> Any:
    return index


@compiled_form(widened)
def _widened(index: Any, entries: int, size: int) -> Any:
    old, bits = index
    while 3 * entries > 2 << bits:
        bits += 1
    bits = 0 if 0 < size <= _PLAIN_FROM << bits + 1 else bits
    wider = np.zeros(2 << bits if bits else size, np.int64), bits
    for at in range(0, len(old), 2):
        if old[at + 1]:
            enter(wider, old[at], old[at + 1] - 1)
    return wider
