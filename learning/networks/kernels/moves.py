"""Choosing the edge to add, remove or reverse. Every matrix here is by child, then parent."""

from typing import Any

import numpy as np

from ....reasoning.compute.compiling import Flags, Floats, Ints, kernel, kernel_part, u, whole

NONE, TOGGLE, REVERSE = range(3)


@kernel_part
def _has(sets: Any, owner: int, member: int) -> Any:
    return (sets[owner, member >> 6] >> u(member & 63)) & u(1)


@kernel_part
def _find_descendants(edges: Flags, waiting: Ints, ready: Ints, near: Any, far: Any) -> None:
    """As sets of bits: `near` gets all of them, and `far` those two or more edges away."""
    size, count = len(edges), whole(0)
    for child in range(size):
        for parent in range(size):
            waiting[u(parent)] += edges[u(child), u(parent)]
    for v in range(size):
        ready[count] = v
        count += not waiting[v]
    for place in range(size):
        child = ready[place]
        for parent in range(size):
            if edges[u(child), u(parent)]:
                for word in range(near.shape[1]):
                    far[parent, word] |= near[child, word]
                    near[parent, word] |= near[child, word]
                near[parent, child >> 6] |= u(1) << u(child & 63)
                waiting[parent] -= 1
                ready[count] = parent
                count += not waiting[parent]


@kernel
def best_move(
    edges: Flags, gains: Floats, free: Flags, rested: Ints, move: int, record: float, tie: float
) -> tuple[int, int, int, float]:
    """A pair that rests until after this `move` may change only to beat the `record`."""
    size = len(edges)
    shape = size, (size + 63) >> 6
    near, far = np.zeros(shape, np.uint64), np.zeros(shape, np.uint64)
    _find_descendants(edges, np.zeros(size, np.int64), np.zeros(size + 1, np.int64), near, far)
    best, chosen = -np.inf, (whole(NONE), whole(0), whole(0))
    for child in range(size):
        for parent in range(size):
            gain, is_edge = gains[u(child), u(parent)], edges[u(child), u(parent)]
            if not (is_edge or gain > best + tie) or not free[child, parent]:
                continue
            least = record + tie if rested[child, parent] >= move else -np.inf
            if gain > max(best + tie, least) and (is_edge or not _has(near, child, parent)):
                best, chosen = gain, (whole(TOGGLE), parent, child)
            if is_edge and free[parent, child] and not _has(far, parent, child):
                gain += gains[parent, child]
                if gain > max(best + tie, least):
                    best, chosen = gain, (whole(REVERSE), parent, child)
    return chosen[0], chosen[1], chosen[2], best
