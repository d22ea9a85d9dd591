"""The families of the search over orders: rows of a cache, and the steps from one to the next.

A row has a score for the family, and for each that differs from it by one parent. It is filled only
as far as is asked, so a later round that allows more parents scores only those.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...reasoning._jit.compiler import Flags, Ints, inlined_part, int64, kernel, kernel_part
from .family_cache import FamilyCache, empty_cache, family_key, look_up, parent_key

UNSCORED = -1


class Families(NamedTuple):
    """The cache, and what each of its rows is."""

    cache: FamilyCache
    parents: NDArray[np.int16]  # as many as `sizes` has, in rising order
    children: Ints
    keys: Ints
    sizes: Ints  # the number of parents
    is_tried: Flags  # by row and variable: whether it has been a candidate
    is_scored: Flags  # with every candidate that the present rules allow
    unscored: Ints  # an array of one: the row that a step has asked for
    wanted: Flags  # by variable: the candidates that this row lacks


def no_families(variables: int, capacity: int) -> Families:
    return Families(
        cache=empty_cache(variables, capacity),
        parents=np.empty((capacity, variables), np.int16),
        children=np.empty(capacity, np.int64),
        keys=np.empty(capacity, np.int64),
        sizes=np.empty(capacity, np.int64),
        is_tried=np.zeros((capacity, variables), bool),
        is_scored=np.zeros(capacity, bool),
        unscored=np.array([UNSCORED]),
        wanted=np.empty(variables, bool),
    )


def add_graph(families: Families, edges: Flags) -> Ints:
    return np.array([add_family(families, x.nonzero()[0].tolist(), v) for v, x in enumerate(edges)])


def add_family(families: Families, parents: list[int], child: int) -> int:
    """Its row, which is not scored yet."""
    key = family_key(np.array(parents, np.int16), child)
    row, _ = look_up(families.cache, key)
    families.parents[row, : len(parents)], families.sizes[row] = parents, len(parents)
    families.children[row], families.keys[row], families.cache.scores[row] = child, key, -np.inf
    return row


def parent_list(families: Families, row: int) -> list[int]:
    return families.parents[row, : families.sizes[row]].tolist()  # type: ignore[no-any-return]


@kernel
def charge(families: Families, cards: Ints, for_parameter: float, for_edge: float) -> None:
    """Takes penalties off every score in the cache."""
    for row in range(families.cache.size[0]):
        child, scores = families.children[row], families.cache.scores[row]
        penalty = for_parameter * (cards[child] - 1)
        for parent in families.parents[row, : families.sizes[row]]:
            penalty *= cards[parent]
        for v in range(len(scores)):
            factor, edges = float(cards[v]), families.sizes[row] + 1
            if v == child or has_parent(families, row, v):
                factor, edges = (1.0, edges - 1) if v == child else (1 / factor, edges - 2)
            scores[v] -= penalty * factor + for_edge * edges
            families.is_tried[row, v] &= scores[v] > -np.inf  # It may be hopeless no longer.


@kernel_part
def find_wanted(families: Families, allowed: Flags, row: int) -> bool:
    """Notes which allowed candidates a row lacks, and says whether it needs scoring."""
    child, is_tried = families.children[row], families.is_tried[row]
    lacks = not is_tried[child]
    for v in range(len(is_tried)):
        families.wanted[v] = allowed[child, v] and not is_tried[v]
        is_tried[v] |= families.wanted[v]
        lacks |= families.wanted[v]
    is_tried[child] = families.is_scored[row] = True
    return lacks


@kernel_part
def toggled(families: Families, row: int, parent: int) -> int:
    """The family with a parent added or removed. If it is unscored, that is asked for."""
    if families.cache.size[0] == len(families.keys):
        return UNSCORED
    child = families.children[row]
    key = families.keys[row] ^ parent_key(child, parent)
    other, is_new = look_up(families.cache, key)
    if families.is_scored[other]:
        return other
    families.unscored[0], scores = other, families.cache.scores
    for variable in range(scores.shape[1] if is_new else 0):
        scores[other, variable] = -np.inf
    if not families.is_tried[other, child]:
        scores[other, child] = scores[row, parent]
    if not is_new:
        return UNSCORED
    parents, size = families.parents[other], int64(0)
    for v in families.parents[row, : families.sizes[row]]:
        parents[size], size = v, size + (v < parent)
    parents[size], size = parent, size + (not has_parent(families, row, parent))
    for v in families.parents[row, : families.sizes[row]]:
        parents[size], size = v, size + (v > parent)
    families.children[other], families.keys[other], families.sizes[other] = child, key, size
    return UNSCORED


@inlined_part
def gains_from(families: Families, row: int, parent: int) -> bool:
    scores = families.cache.scores
    return bool(scores[row, parent] > scores[row, families.children[row]])


@inlined_part
def has_parent(families: Families, row: int, v: int) -> bool:
    found = False
    for i in range(families.sizes[row]):
        found |= families.parents[row, i] == v
    return found
