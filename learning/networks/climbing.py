"""Hill climbing over graphs, with a tabu list and restarts."""

from typing import Any

import numpy as np

from ...reasoning.compute.compiling import Flags, Floats, Ints, kernel, kernel_part, u
from ...reasoning.compute.progress import progress
from .graphs import Constraints
from .scores import Scorer

_NONE, _TOGGLE, _REVERSE = range(3)
_SHAKEN = 3  # variables whose edges a restart takes away


def climb(
    scorer: Scorer,
    rules: Constraints,
    first: Flags,
    tabu: int,
    restarts: int,
    random: np.random.Generator,
) -> Flags:
    """Each restart takes the best graph so far, and frees a few neighbouring variables."""
    search = _Search(scorer, rules)
    best, best_score = search.run(first, tabu)
    with progress("Searching", restarts) as advance:
        for _ in range(restarts if (best & ~rules.required).any() else 0):
            start, joined = best.copy(), best | best.T
            freed = [random.choice(np.flatnonzero(joined.any(axis=0)))]
            freed += random.permutation(np.flatnonzero(joined[freed[0]]))[
                : random.integers(_SHAKEN + 1)
            ].tolist()
            start[freed], start[:, freed] = False, False
            # The same climb would follow, so for a while those edges may come back only reversed.
            edges, score = search.run(
                start | rules.required,
                tabu,
                barred=best & ~start & (random.random(best.shape) < 0.7),
            )
            if score > best_score - search.tie:
                best, best_score = edges, max(score, best_score)
            advance(1)
    return best


class _Search:
    def __init__(self, scorer: Scorer, rules: Constraints) -> None:
        self._scorer, self._rules, self._size = scorer, rules, len(rules.allowed)
        # Equivalent graphs score alike, but for rounding.
        self.tie = 1e-11 * (1 + abs(sum(scorer.family(v, ()) for v in range(self._size))))

    def _changes(self, edges: Flags, child: int) -> Floats:
        parents = np.flatnonzero(edges[:, child])
        candidates = (
            self._rules.allowed[:, child]
            & ~edges[:, child]
            & (len(parents) < self._rules.most_parents)
        )
        return self._scorer.changes(child, tuple(parents.tolist()), candidates)

    def run(self, start: Flags, tabu: int, barred: Flags | None = None) -> tuple[Flags, float]:
        """The best graph met, going on for `tabu` moves past each peak."""
        edges, free = start.copy(), ~self._rules.required
        gains = np.array([self._changes(edges, child) for child in range(self._size)])
        score = sum(
            self._scorer.family(v, np.flatnonzero(edges[:, v]).tolist()) for v in range(self._size)
        )
        best, best_score, stalled = edges.copy(), score, 0
        rested = np.zeros(edges.shape, np.int64)  # the move after which a pair may change again
        if barred is not None:
            free = free & ~barred
        for move in range(1, 1 << 62):
            kind, parent, child, gain = _best_move(
                edges, gains, free, rested, move, best_score - score, self.tie
            )
            stalled = 0 if score + gain > best_score + self.tie else stalled + 1
            if barred is not None and (kind == _NONE or gain <= self.tie):
                free, barred, stalled = ~self._rules.required, None, 0
                continue
            if kind == _NONE or stalled > tabu:
                break
            edges[parent, child], score = not edges[parent, child], score + gain
            gains[child] = self._changes(edges, child)
            if kind == _REVERSE:
                edges[child, parent] = True
                gains[parent] = self._changes(edges, parent)
            if gain <= self.tie:
                rested[parent, child] = rested[child, parent] = move + tabu
            if not stalled:
                best, best_score = edges.copy(), score
        return best, best_score


@kernel_part
def _has(sets: Any, owner: int, member: int) -> Any:
    return (sets[owner, member >> 6] >> u(member & 63)) & u(1)


@kernel_part
def _find_descendants(edges: Flags, waiting: Ints, ready: Ints, near: Any, far: Any) -> None:
    """As sets of bits: `near` gets all of them, and `far` those two or more edges away."""
    count = 0
    for v in range(len(edges)):
        for child in range(len(edges)):
            waiting[v] += edges[v, child]
        ready[count] = v
        count += not waiting[v]
    for place in range(len(edges)):
        child = ready[place]
        for parent in range(len(edges)):
            if edges[parent, child]:
                for word in range(near.shape[1]):
                    far[parent, word] |= near[child, word]
                    near[parent, word] |= near[child, word]
                near[parent, child >> 6] |= u(1) << u(child & 63)
                waiting[parent] -= 1
                ready[count] = parent
                count += not waiting[parent]


@kernel
def _best_move(
    edges: Flags, gains: Floats, free: Flags, rested: Ints, move: int, record: float, tie: float
) -> tuple[int, int, int, float]:
    """`gains` is by child, then parent. A resting pair may change only to beat the `record`."""
    size = len(edges)
    sets = np.zeros((2, size, (size + 63) >> 6), np.uint64)
    _find_descendants(
        edges, np.zeros(size, np.int64), np.zeros(size + 1, np.int64), sets[0], sets[1]
    )
    best, chosen = -np.inf, (_NONE, 0, 0)
    for child in range(size):
        for parent in range(size):
            gain, least = (
                gains[child, parent],
                record + tie if rested[parent, child] >= move else -np.inf,
            )
            if not free[parent, child]:
                continue
            if gain > max(best + tie, least) and (
                edges[parent, child] or not _has(sets[0], child, parent)
            ):
                best, chosen = gain, (_TOGGLE, parent, child)
            gain += gains[parent, child]
            if (
                edges[parent, child]
                and gain > max(best + tie, least)
                and free[child, parent]
                and not _has(sets[1], parent, child)
            ):
                best, chosen = gain, (_REVERSE, parent, child)
    return chosen[0], chosen[1], chosen[2], best
