"""Greedy elimination orders, with each variable's fill-in kept up to date edge by edge.

See Koller and Friedman, Probabilistic Graphical Models, section 9.4.3.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...compute.compiling import Flags, Floats, Ints, kernel, kernel_part, whole
from .layout import KEEP, Tables

# Past a factor of this many entries, finishing the order would only refine a refusal.
HOPELESS_ENTRIES = 1e18

# Rows of `scores`: for each variable, its weight, the sum of its neighbours' weights, the
# weighted count of unjoined pairs of neighbours, and the log size of its clique.
_WEIGHT, _AROUND, _FILL, _LOG_SIZE, _LOG_CARD, _BIAS = range(6)


@kernel_part
def _join(links: Any, scores: Floats, a: int, b: int) -> None:
    if links[a, b >> 6] >> (b & 63) & 1:
        return
    weight_a, weight_b = scores[_WEIGHT, a], scores[_WEIGHT, b]
    shared = 0.0
    for word in range(links.shape[1]):
        bits = links[a, word] & links[b, word]
        while bits:
            common = word * 64 + trailing_zeros(bits)
            bits &= bits - 1
            shared += scores[_WEIGHT, common]
            scores[_FILL, common] -= weight_a * weight_b
    for v, other in ((a, b), (b, a)):
        scores[_FILL, v] += scores[_WEIGHT, other] * (scores[_AROUND, v] - shared)
        scores[_AROUND, v] += scores[_WEIGHT, other]
        scores[_LOG_SIZE, v] += scores[_LOG_CARD, other]
        links[v, other >> 6] |= 1 << (other & 63)


@kernel_part
def _join_all(links: Any, scores: Floats, members: Ints, count: int) -> None:
    for i in range(count):
        for j in range(i):
            _join(links, scores, members[i], members[j])


@kernel_part
def _eliminate(links: Any, scores: Floats, v: int, neighbours: Ints) -> int:
    """Removes v and joins its neighbours, which it lists and counts."""
    count = 0
    for word in range(links.shape[1]):
        bits = links[v, word]
        while bits:
            neighbours[count] = word * 64 + trailing_zeros(bits)
            bits &= bits - 1
            count += 1
    if scores[_FILL, v] > 0:
        _join_all(links, scores, neighbours, count)
    weight = scores[_WEIGHT, v]
    for i in range(count):
        a = neighbours[i]
        scores[_AROUND, a] -= weight
        outside = scores[_AROUND, a] - (scores[_AROUND, v] - scores[_WEIGHT, a])
        scores[_FILL, a] -= weight * outside
        scores[_LOG_SIZE, a] -= scores[_LOG_CARD, v]
        links[a, v >> 6] &= ~(1 << (v & 63))
    return count


@kernel_part
def _choose(scores: Floats, waiting: Ints, count: int, start: int, by_size: bool) -> int:
    """The place in `waiting` of the next variable. One that adds no edge is taken at once."""
    best, best_score = 0, np.inf
    for i in range(count):
        place = start + i if start + i < count else start + i - count
        v = waiting[place]
        if scores[_FILL, v] == 0:
            return place
        score = scores[_LOG_SIZE, v] * 1e-3
        score = (score + scores[_FILL, v] * (1e-7 if by_size else 1.0)) * scores[_BIAS, v]
        if score < best_score:
            best, best_score = place, score
    return best


@kernel
def order_variables(
    net: Tables, tables: Flags, present: Flags, stages: Ints, attempt: int, rank: Ints
) -> tuple[float, int]:
    """Fills in each present variable's `rank`; returns the cliques' total size and most axes.

    Attempts 0, 1 and 2 are weighted min-fill, min-fill and min-size. Later ones repeat these
    with a fixed pseudo-random bias on each variable.
    """
    variable = np.empty(len(present), np.int64)
    count = 0
    for v in range(len(present)):
        rank[v] = count if present[v] else -1  # a dense number, until the order is known
        variable[count] = v
        count += present[v]
    links = np.zeros((count, (count + 63) >> 6), np.int64)
    scores = np.zeros((6, count))
    members = np.empty(count, np.int64)
    waiting = np.empty(count, np.int64)
    place_of = np.empty(count, np.int64)
    for i in range(count):
        card = net.cards[variable[i]]
        scores[_WEIGHT, i] = 1 if attempt % 3 == 1 else card
        scores[_LOG_CARD, i] = scores[_LOG_SIZE, i] = math.log(card)
        noise = ((i + 1) * 2654435761 ^ attempt * 40503) * (2 * attempt + 1) * 48271 >> 13 & 1023
        scores[_BIAS, i] = 1 + (attempt > 2) * noise / (8192 if attempt % 3 == 2 else 2048)
    for v in range(len(tables)):
        if tables[v]:
            size = whole(0)
            for position in range(net.family_start[v], net.family_start[v + 1]):
                if present[net.family[position]]:
                    members[size] = rank[net.family[position]]
                    size += 1
            _join_all(links, scores, members, size)

    done, entries, width = 0, 0.0, 1
    for stage in range(KEEP):
        left, place = whole(0), whole(0)
        for i in range(count):
            if stages[variable[i]] == stage:
                waiting[left], place_of[i] = i, left
                left += 1
        while left:
            place = _choose(scores, waiting, left, place, attempt % 3 == 2)
            chosen = waiting[place]
            left -= 1
            waiting[place] = waiting[left]
            place_of[waiting[left]] = place
            entries += math.exp(scores[_LOG_SIZE, chosen])
            if entries > HOPELESS_ENTRIES:
                return np.inf, width
            size = _eliminate(links, scores, chosen, members)
            width = max(width, size + 1)
            rank[variable[chosen]] = done
            done += 1
            for i in range(size):  # Looking next where it is promising keeps chains linear.
                if scores[_FILL, members[i]] == 0 and stages[variable[members[i]]] == stage:
                    place = place_of[members[i]]
    for i in range(count):
        if stages[variable[i]] >= KEEP:
            rank[variable[i]] = done + stages[variable[i]] - KEEP
    return entries, max(width, count - done)
