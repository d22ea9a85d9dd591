"""Hill climbing over graphs, with a tabu list and restarts."""

import numpy as np

from ...reasoning.compute.compiling import Flags, Floats
from ...reasoning.compute.progress import progress
from .graphs import Constraints
from .kernels.moves import NONE, REVERSE, best_move
from .scores import Scorer

Parents = list[tuple[int, ...]]  # by child, sorted
Pairs = list[tuple[int, int]]  # (child, parent)

MOST_RESTARTS = 100  # unless a number is asked for
_PATIENCE = 2  # restarts in a row that may find nothing, for each edge
_SHAKEN = 3  # neighbours whose edges a restart may take away too
_SHARE_BARRED = 0.7
_MOST_GAINS_KEPT = 20_000_000


def climb(
    scorer: Scorer,
    rules: Constraints,
    first: Flags,
    tabu: int,
    restarts: int,
    may_give_up: bool,
    random: np.random.Generator,
) -> Flags:
    """Each restart takes the best graph so far, and frees a few neighbouring variables."""
    search = _Search(scorer, rules, [tuple(own.nonzero()[0].tolist()) for own in first.T])
    best_score = search.run(tabu, [])
    best, last_gain = search.parents.copy(), 0
    with progress("Searching", restarts) as advance:
        for restart in range(restarts if (search.edges & search.free).any() else 0):
            if may_give_up and restart - last_gain > _PATIENCE * sum(map(len, best)):
                break
            # The same climb would follow, so for a while most edges may come back only reversed.
            barred = [pair for pair in search.shake(random) if random.random() < _SHARE_BARRED]
            score = search.run(tabu, barred)
            last_gain = restart if score > best_score + search.tie else last_gain
            if score > best_score - search.tie:
                best, best_score = search.parents.copy(), max(score, best_score)
            search.become(best)
            advance(1)
    return search.edges.T.copy()


class _Search:
    """A graph, and what each change to it would gain. Its matrices are by child, then parent."""

    def __init__(self, scorer: Scorer, rules: Constraints, parents: Parents) -> None:
        self._scorer, self._most_parents, size = scorer, rules.most_parents, len(parents)
        self._allowed, self.free = rules.allowed.T.copy(), ~rules.required.T.copy()
        self._known: dict[tuple[int, tuple[int, ...]], tuple[float, Floats]] = {}
        self._peaks: set[int] = set()  # hashes of those that have been walked on from
        self.parents: Parents = [()] * size
        self.edges, self._gains = np.zeros((size, size), bool), np.empty((size, size))
        self._scores = [0.0] * size
        # The move after which each pair may change again.
        self._rested, self._move = np.zeros((size, size), np.int64), 0
        for child, own in enumerate(parents):
            self._set(child, own)
        # Equivalent graphs score alike, but for rounding.
        self.tie = 1e-11 * (1 + abs(sum(self._scores)))

    def _set(self, child: int, parents: tuple[int, ...]) -> None:
        if (known := self._known.get((child, parents))) is None:
            has_room = len(parents) < self._most_parents
            scores = self._scorer.around(child, parents, self._allowed[child] if has_room else None)
            own, scores[child] = float(scores[child]), -np.inf
            if len(self._known) * len(scores) > _MOST_GAINS_KEPT:
                self._known.clear()
            known = self._known[child, parents] = own, scores - own
        for parent in self.parents[child]:
            self.edges[child, parent] = False
        for parent in parents:
            self.edges[child, parent] = True
        self.parents[child], (self._scores[child], self._gains[child]) = parents, known

    def _toggle(self, child: int, parent: int) -> None:
        self._set(child, tuple(sorted({parent}.symmetric_difference(self.parents[child]))))

    def become(self, parents: Parents) -> None:
        for child, own in enumerate(parents):
            if own != self.parents[child]:
                self._set(child, own)

    def shake(self, random: np.random.Generator) -> Pairs:
        """Takes away the edges of a variable and of some of its neighbours."""
        links = self.edges | self.edges.T
        joined = np.flatnonzero(links.any(axis=0))
        centre = int(joined[random.integers(len(joined))]) if len(joined) else 0
        random.shuffle(near := links[centre].nonzero()[0].tolist())
        freed = {centre, *near[: random.integers(_SHAKEN + 1)]}
        taken: Pairs = []
        for child, own in enumerate(self.parents):
            if child in freed or not freed.isdisjoint(own):
                lost = [p for p in own if (child in freed or p in freed) and self.free[child, p]]
                taken += [(child, parent) for parent in lost]
                self._set(child, tuple(parent for parent in own if parent not in lost))
        return taken

    def _is_known_peak(self) -> bool:
        """Most restarts climb back to a peak from which the same walk would follow again."""
        is_known = (peak := hash(tuple(self.parents))) in self._peaks
        self._peaks.add(peak)
        return is_known

    def run(self, tabu: int, barred: Pairs) -> float:
        """Ends at the best graph met, going on for `tabu` moves past each peak. Gives its score.

        The `barred` edges wait until the first peak.
        """
        score = best_score = sum(self._scores)
        best, stalled, tie = self.parents.copy(), 0, self.tie
        self._move += tabu  # Nothing rests any more.
        for pair in barred:
            self.free[pair] = False
        while True:
            self._move += 1
            kind, parent, child, gain = best_move(
                self.edges,
                self._gains,
                self.free,
                self._rested,
                self._move,
                best_score - score,
                tie,
            )
            if barred and (kind == NONE or gain <= tie):
                for pair in barred:
                    self.free[pair] = True
                barred = []
                continue
            stalled = 0 if score + gain > best_score + tie else stalled + 1
            if kind == NONE or stalled > tabu or (stalled == 1 and self._is_known_peak()):
                break
            score += gain
            self._toggle(child, parent)
            if kind == REVERSE:
                self._toggle(parent, child)
            if gain <= tie:
                self._rested[parent, child] = self._rested[child, parent] = self._move + tabu
            if not stalled:
                best, best_score = self.parents.copy(), score
        self.become(best)
        return best_score
