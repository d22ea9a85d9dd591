"""The families that a search has scored, each with its neighbours, in a hash table.

A compiled search scores a small family on the spot. For one that is worth threads, or a score that
is not compiled, it returns to Python, and is called again once the family's row is filled.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...reasoning._jit.compiler import Flags, Floats, Ints, inlined_part, int64, kernel, kernel_part
from ...reasoning._jit.hash_table import slot_of
from ...reasoning._jit.random import splitmix64
from .counts import cell_count
from .mixed_score import Regressions, add_numbers, among_categories, bins_may_pay
from .scores import CountedScore, score_neighbours, seconds_to_score

_FAMILIES_KEPT = 1000  # for each variable
_MOST_SCORES_KEPT = 20_000_000


class FamilyCache(NamedTuple):
    keys: Ints  # by slot
    rows: Ints  # by slot: its row of `scores`
    scores: Floats  # as from `FamilyScore.neighbours`
    size: Ints  # an array of one: the rows in use


def usual_capacity(variables: int) -> int:
    return min(_FAMILIES_KEPT * variables, _MOST_SCORES_KEPT // variables)


def empty_cache(variables: int, capacity: int) -> FamilyCache:
    keys, rows = np.zeros((2, 2 << capacity.bit_length()), np.int64)
    return FamilyCache(keys, rows, np.empty((capacity, variables)), np.zeros(1, np.int64))


@kernel
def look_up(cache: FamilyCache, key: int) -> tuple[int, bool]:
    """The row for a key, and whether it is new. A full cache is emptied."""
    slot = slot_of(cache.keys, key)
    if cache.keys[slot]:
        return cache.rows[slot], False
    if cache.size[0] == len(cache.scores):
        for other in range(len(cache.keys)):
            cache.keys[other] = 0
        slot, cache.size[0] = slot_of(cache.keys, key), 0
    cache.keys[slot], cache.rows[slot] = key, cache.size[0]
    cache.size[0] += 1
    return cache.rows[slot], True


@kernel_part
def parent_key(child: int, parent: int) -> int:
    """What a parent adds to a family's key, by exclusive or. It is even."""
    return int64(splitmix64(child, parent)) & -2  # type: ignore[no-any-return]


@kernel
def family_key(parents: NDArray[np.int16], child: int) -> int:
    """A Zobrist hash. It is odd, and so never 0."""
    key = parent_key(child, child) | 1
    for parent in parents:
        key ^= parent_key(child, int64(parent))
    return key


@kernel_part
def drop_hopeless(
    tables: CountedScore | None,
    regressions: Regressions | None,
    parents: NDArray[np.int16],
    child: int,
    score: float,
    candidates: Flags,
) -> None:
    """Drops the categories whose penalty a perfect fit would not repay, given the family's score.

    See de Campos and Ji, Efficient Structure Learning of Bayesian Networks using Constraints, 2011.
    """
    if tables is not None and not _is_number(regressions, child):
        cards = tables.data.cards
        penalty = tables.formula.parameter_penalty * (cards[child] - 1)
        for parent in parents:
            penalty *= 1 if _is_number(regressions, int64(parent)) else cards[parent]
        for v in range(len(candidates) if penalty else 0):
            candidates[v] &= _is_number(regressions, v) or penalty * cards[v] < -score


@inlined_part
def _is_number(regressions: Regressions | None, v: int) -> bool:
    if regressions is None:
        return False
    return bool(regressions.is_number[v])


@kernel
def score_if_quick(
    tables: CountedScore | None,
    regressions: Regressions | None,
    parents: NDArray[np.int16],
    child: int,
    allowed: Flags,
    scores: Floats,
) -> bool:
    """Does what `FamilyScore.neighbours` does, given its `compiled`, or else says that it has not.

    Numba compiles only the branches whose arguments are not None.
    """
    size, is_category = len(scores), True
    family, candidates = np.empty(len(parents) + 1, np.int64), np.empty(size, np.bool_)
    by_bins, first, never_stop = np.empty(size), int64(0), np.zeros(1, np.bool_)
    for v in range(size):
        scores[v], by_bins[v], candidates[v] = -np.inf, -np.inf, allowed[v]
    for i in range(len(parents)):
        family[i], candidates[parents[i]] = parents[i], False
    family[-1], count = child, int64(0)
    for v in range(size):
        count += candidates[v]
    counted, extras = family, candidates
    if regressions is not None:
        is_category = not regressions.is_number[child]
        counted, extras = among_categories(regressions.is_number, family, candidates)
    if tables is not None:
        cells = cell_count(tables.data.levels, family)
        tries_bins = is_category and regressions is not None and bins_may_pay(tables, cells)
        cells = cells if tries_bins else cell_count(tables.data.levels, counted)
        if is_category and seconds_to_score(tables, cells, count) > tables.quick_seconds:
            return False
        if is_category:
            score_neighbours(tables, counted, extras, scores, first, first, size, never_stop)
        if tries_bins:
            score_neighbours(tables, family, candidates, by_bins, first, first, size, never_stop)
    elif is_category:
        return False
    if regressions is not None:
        add_numbers(regressions, family, candidates, by_bins, scores)
    return True
