"""From states to the numbers of their nodes.

The compiled form is a list of three figures and a table. That starts as a hash table of (state,
node + 1) pairs, so that a short search in a large graph is cheap. If states are numbered from 0, it
later turns into a plain array of node + 1, which has 0 bits.
"""

from typing import Any

from numba.extending import register_jitable

from .forms import compiled_form, inlined, items_of, scattered

_BITS, _ROOM, _SIZE, _HEAD = range(4)
_FIRST_BITS = 8
_PLAIN_FROM = 32  # An array that has this many times the table's places is still the quicker.


def new_index(size: int) -> Any:
    return {}


@compiled_form(new_index)
def _new_index(size: int) -> Any:
    index = [_FIRST_BITS - 1, 0, size]
    widen(index)
    return index


@register_jitable(no_cfunc_wrapper=True)  # type: ignore[untyped-decorator]
def widen(index: Any) -> None:
    old, size, bits = index[_HEAD:], index[_SIZE], index[_BITS] + 1
    bits = 0 if 0 < size <= _PLAIN_FROM << bits else bits
    del index[_HEAD:]
    index.extend([0] * (2 << bits if bits else size))
    index[_BITS], index[_ROOM] = bits, (2 << bits) // 3 if bits else size + 1
    for at in range(0, len(old), 2):
        if old[at + 1]:
            enter(index, old[at], old[at + 1] - 1)


@inlined
def _place(table: Any, state: int) -> int:
    """Where the state's node is, or would be."""
    bits = table[_BITS]
    if not bits:
        return _HEAD + state
    at = 2 * scattered(state, bits)
    while table[_HEAD + at + 1] and table[_HEAD + at] != state:
        at = at + 2 & (2 << bits) - 1
    return _HEAD + at + 1


def find(index: Any, state: Any) -> Any:
    """The state's node, or -1."""
    return index.get(state, -1)


@compiled_form(find)
def _find(index: Any, state: Any) -> Any:
    table = items_of(index)
    return table[_place(table, state)] - 1


def enter(index: Any, state: Any, node: int) -> Any:
    """True if the index is now full, and must be widened."""
    index[state] = node


@compiled_form(enter)
def _enter(index: Any, state: Any, node: int) -> Any:
    table = items_of(index)
    at = _place(table, state)
    table[_ROOM] -= not table[at]
    table[at - (table[_BITS] > 0)] = state
    table[at] = node + 1
    return not table[_ROOM]
