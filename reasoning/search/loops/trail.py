"""The states on the present path. Only the newest is ever taken away.

Numba's own set can hang after many removals, so the compiled form is a table of chains.
"""

from typing import Any

import numpy as np

from .shared import compiled_form, scattered

_BITS = 12


def new_trail() -> Any:
    return set()


@compiled_form(new_trail)
def _new_trail() -> Any:
    return np.zeros(1 << _BITS, np.int64), [(0, 0)]


def advance(trail: Any, state: Any) -> None:
    trail.add(state)


@compiled_form(advance)
def _advance(trail: Any, state: Any) -> None:
    (heads, links), slot = trail, scattered(state, _BITS)
    links.append((state, heads[slot]))
    heads[slot] = len(links) - 1


def retreat(trail: Any, state: Any) -> None:
    trail.remove(state)


@compiled_form(retreat)
def _retreat(trail: Any, state: Any) -> None:
    heads, links = trail
    heads[scattered(state, _BITS)] = links.pop()[1]


def has_passed(trail: Any, state: Any) -> Any:
    return state in trail


@compiled_form(has_passed)
def _has_passed(trail: Any, state: Any) -> Any:
    heads, links = trail
    link = heads[scattered(state, _BITS)]
    while link and links[link][0] != state:
        link = links[link][1]
    return link != 0
