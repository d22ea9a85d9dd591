"""Hill climbing over directed acyclic graphs, with a tabu list and restarts.

Each move adds, removes or reverses the edge that raises the score most. At a local maximum the
search goes on for `tabu` more moves, which may not be undone meanwhile. A restart takes some edges
from the best graph so far, and climbs again. A move rescores only the one or two families that it
changes, from a cache if it can, and choosing it costs the square of the number of variables.

See Koller and Friedman, Probabilistic Graphical Models, 2009, section 18.4.

`hill_climbing` takes and gives matrices by parent, then child. The others here are by child first.
"""

from typing import NamedTuple

import numpy as np

from ...reasoning._base.jobs import raise_if_stopped
from ...reasoning._base.progress import progress
from ...reasoning._base.seeds import new_key
from ...reasoning._jit.compiler import Flags, Floats, Ints, int64, kernel, kernel_part, uint64
from ...reasoning._jit.random import shuffle, splitmix64
from .counts import Bitmaps
from .family_cache import (
    FamilyCache,
    empty_cache,
    family_key,
    look_up,
    score_if_quick,
    usual_capacity,
)
from .graphs import Constraints
from .mixed_score import Regressions
from .scores import CountedScore, FamilyScore

_PATIENCE = 2  # restarts in a row that may find nothing, for each edge
_MOVES_BETWEEN_PAUSES = 100  # for Ctrl-C
_MOST_FREED = 3  # neighbours whose edges a restart may take away too
_PERCENT_BARRED = 70
_STALE = 0
_ENDED, _PAUSED = -1, -2
_NO_MOVE, _ADD_OR_REMOVE, _REVERSE = range(3)


class _Rules(NamedTuple):
    allowed: Flags
    optional: Flags  # not required
    max_parents: int
    tabu: int
    tolerance: float


class _State(NamedTuple):
    """A climb, which lasts over several calls of its kernel. So a number is an array of one."""

    edges: Flags
    peak: Flags  # the best graph of this climb
    free: Flags  # the edges that are neither required nor barred
    tabu_until: Ints  # by edge: the last move in which it may not change
    gains: Floats  # by edge: from adding or removing it
    scores: Floats  # by child
    keys: Ints  # by child: a hash of its family, or _STALE if its score and gains are out of date
    moves: Ints
    stalled: Ints  # the moves since the peak
    has_barred: Flags
    peak_score: Floats
    to_beat: Floats  # the peak's score, if the last move was to pass it


class _Move(NamedTuple):
    kind: int
    parent: int
    child: int
    gain: float


def hill_climbing(
    score: FamilyScore,
    constraints: Constraints,
    start: Flags,
    *,
    tabu: int,
    restarts: int,
    stop_early: bool,
    random: np.random.Generator,
) -> Flags:
    """The best graph found. With `stop_early` the restarts end after many in vain."""
    rules = _Rules(
        allowed=constraints.allowed.T.copy(),
        optional=~constraints.required.T.copy(),
        max_parents=min(constraints.max_parents, len(start)),
        tabu=int(min(tabu, 2**31)),
        tolerance=score.tolerance,
    )
    state = _initial_state(start.T, rules)
    cache = empty_cache(len(start), usual_capacity(len(start)))  # It also keeps the peaks reached.
    best_score = _climb(state, cache, rules, score)
    best, last_gain = state.peak.copy(), 0
    with progress("Searching", restarts) as advance:
        for restart in range(restarts if (best & rules.optional).any() else 0):
            if stop_early and restart - last_gain > _PATIENCE * np.count_nonzero(best):
                break
            _perturb(state, best, rules.tabu, new_key(random))
            peak_score = _climb(state, cache, rules, score)
            if peak_score > best_score + rules.tolerance:
                last_gain = restart
            if peak_score > best_score - rules.tolerance:
                best, best_score = state.peak.copy(), max(peak_score, best_score)
            advance(1)
    return best.T.copy()


def _initial_state(edges: Flags, rules: _Rules) -> _State:
    return _State(
        edges=edges.copy(),
        peak=edges.copy(),
        free=rules.optional.copy(),
        tabu_until=np.zeros(edges.shape, np.int64),
        gains=np.empty(edges.shape),
        scores=np.empty(len(edges)),
        keys=np.full(len(edges), _STALE, np.int64),
        moves=np.zeros(1, np.int64),
        stalled=np.zeros(1, np.int64),
        has_barred=np.zeros(1, bool),
        peak_score=np.zeros(1),
        to_beat=np.array([-np.inf]),
    )


def _climb(state: _State, cache: FamilyCache, rules: _Rules, score: FamilyScore) -> float:
    """Runs the tabu search to its end, scoring the families that it asks for."""
    while True:
        raise_if_stopped()
        child, row = _tabu_search(state, cache, rules, *score.compiled)
        if child == _ENDED:
            return float(state.peak_score[0])
        if child != _PAUSED:
            parents = state.edges[child].nonzero()[0].tolist()
            cache.scores[row] = score.neighbours(child, parents, rules.allowed[child])


@kernel
def _tabu_search(
    state: _State,
    cache: FamilyCache,
    rules: _Rules,
    tables: CountedScore | None,
    regressions: Regressions | None,
) -> tuple[int, int]:
    """Gives _ENDED, _PAUSED, or a child whose family Python must score and its row in the cache."""
    for _ in range(_MOVES_BETWEEN_PAUSES):
        for child in range(len(state.edges)):
            if state.keys[child] == _STALE:
                parents, count = np.empty(len(state.edges), np.int16), int64(0)
                for v in range(len(parents)):
                    parents[count], count = v, count + state.edges[child, v]
                parents = parents[:count]
                key = family_key(parents, child)
                row, is_new = look_up(cache, key)
                allowed, scores = rules.allowed[child], cache.scores[row]
                if is_new and not score_if_quick(
                    tables, regressions, parents, child, allowed, scores
                ):
                    return child, row
                _set_family(state, child, key, scores, rules.max_parents)
        shortfall, tolerance = _shortfall(state), rules.tolerance
        if state.peak_score[0] <= state.to_beat[0]:  # Rounding promised it, and could for ever.
            _copy(state.edges, state.peak)
            return _ENDED, 0
        state.moves[0], state.to_beat[0] = state.moves[0] + 1, -np.inf
        move = _best_move(state, shortfall + tolerance, tolerance)
        is_uphill = move.gain > tolerance
        if state.has_barred[0] and not is_uphill:  # Barred edges wait for the first local maximum.
            _copy(rules.optional, state.free)
            state.has_barred[0] = False
            continue
        state.stalled[0] = 0 if move.gain > shortfall + tolerance else state.stalled[0] + 1
        if state.stalled[0] == 0:
            state.to_beat[0] = state.peak_score[0]
        if state.stalled[0] == 1:
            _copy(state.edges, state.peak)
            _, is_new = look_up(cache, _graph_key(state))
            if not is_new:  # Most restarts return to a peak, from which the same moves follow.
                return _ENDED, 0
        if move.kind == _NO_MOVE or state.stalled[0] > rules.tabu:
            return _ENDED, 0
        _toggle(state, move.child, move.parent)
        if move.kind == _REVERSE:
            _toggle(state, move.parent, move.child)
        if not is_uphill:
            state.tabu_until[move.child, move.parent] = state.moves[0] + rules.tabu
            state.tabu_until[move.parent, move.child] = state.moves[0] + rules.tabu
    return _PAUSED, 0


@kernel
def _best_move(state: _State, aspiration: float, tolerance: float) -> _Move:
    """The first of the best moves that make no cycle. A tabu one must gain over `aspiration`."""
    edges, gains, size = state.edges, state.gains, len(state.edges)
    shape = size, (size + 63) // 64
    descendants, indirect = np.zeros(shape, np.uint64), np.zeros(shape, np.uint64)
    children_left, ready = np.zeros(size, np.int64), np.zeros(size + 1, np.int64)
    _find_descendants(edges, children_left, ready, descendants, indirect)
    best = _Move(int64(_NO_MOVE), int64(0), int64(0), -np.inf)
    for child in range(size):
        for parent in range(size):
            gain, is_edge = gains[child, uint64(parent)], edges[child, uint64(parent)]
            if not (is_edge or gain > best.gain + tolerance) or not state.free[child, parent]:
                continue
            least = aspiration if state.tabu_until[child, parent] >= state.moves[0] else -np.inf
            is_acyclic = is_edge or not _contains(descendants, child, parent)
            if is_acyclic and gain > max(best.gain + tolerance, least):
                best = _Move(int64(_ADD_OR_REMOVE), parent, child, gain)
            if is_edge and state.free[parent, child] and not _contains(indirect, parent, child):
                gain += gains[parent, child]
                if gain > max(best.gain + tolerance, least):
                    best = _Move(int64(_REVERSE), parent, child, gain)
    return best


@kernel
def _perturb(state: _State, graph: Flags, tabu: int, key: int) -> None:
    """Restarts from `graph`, without the edges of a random variable and of some neighbours."""
    size, count = len(graph), 0
    order, freed = np.empty(size, np.int64), np.zeros(size, np.bool_)
    for v in range(size):
        order[v] = v
    shuffle(order, key, int64(0))
    neighbours = int64(splitmix64(key, int64(1)) % uint64(_MOST_FREED + 1))
    for centre in order:  # The first that has an edge
        for other in order:
            if graph[centre, other] or graph[other, centre]:
                freed[centre], freed[other], count = True, count < neighbours, count + 1
        if count:
            break
    state.stalled[0], state.to_beat[0] = 0, -np.inf
    state.moves[0] += tabu  # Nothing is tabu any more.
    for child in range(size):
        for parent in range(size):
            is_edge = graph[child, parent]
            if is_edge and state.free[child, parent] and (freed[child] or freed[parent]):
                is_edge, draw = False, splitmix64(key, 2 + child * size + parent) % uint64(100)
                # The same climb would follow, so for a while most may come back only reversed.
                if draw < uint64(_PERCENT_BARRED):
                    state.free[child, parent], state.has_barred[0] = False, True
            if is_edge != state.edges[child, parent]:
                _toggle(state, child, parent)


@kernel_part
def _toggle(state: _State, child: int, parent: int) -> None:
    state.edges[child, parent], state.keys[child] = not state.edges[child, parent], _STALE


@kernel_part
def _shortfall(state: _State) -> float:
    """How far the graph's score is below the peak's. While the climb rises, it is the peak."""
    score = 0.0
    for family_score in state.scores:
        score += family_score
    if not state.stalled[0]:
        state.peak_score[0] = score
    return float(state.peak_score[0] - score)


@kernel_part
def _set_family(state: _State, child: int, key: int, scores: Floats, max_parents: int) -> None:
    state.keys[child], state.scores[child] = key, scores[child]
    parents, room = state.edges[child], max_parents
    for is_parent in parents:
        room -= is_parent
    for v in range(len(scores)):
        is_open = v != child and (parents[v] or room > 0)
        state.gains[child, v] = scores[v] - scores[child] if is_open else -np.inf


@kernel_part
def _graph_key(state: _State) -> int:
    key = uint64(0)
    for family in state.keys:
        key += splitmix64(family, len(state.keys))
    return int64(key) | 1  # type: ignore[no-any-return]


@kernel_part
def _find_descendants(
    edges: Flags, children_left: Ints, ready: Ints, descendants: Bitmaps, indirect: Bitmaps
) -> None:
    """Bit sets by variable, filled from the leaves up. `indirect` is by two or more edges."""
    size, count = len(edges), int64(0)
    for child in range(size):
        for parent in range(size):
            children_left[uint64(parent)] += edges[uint64(child), uint64(parent)]
    for v in range(size):
        ready[count] = v
        count += not children_left[v]
    for turn in range(size):
        child = ready[turn]
        for parent in range(size):
            if edges[uint64(child), uint64(parent)]:
                for word in range(descendants.shape[1]):
                    indirect[parent, word] |= descendants[child, word]
                    descendants[parent, word] |= descendants[child, word]
                descendants[parent, child >> 6] |= uint64(1) << uint64(child & 63)
                children_left[parent] -= 1
                ready[count] = parent
                count += not children_left[parent]


@kernel_part
def _contains(sets: Bitmaps, owner: int, member: int) -> bool:
    return bool(sets[owner, member >> 6] >> uint64(member & 63) & uint64(1))


@kernel_part
def _copy(source: Flags, target: Flags) -> None:
    """Numba takes seconds to compile `target[:] = source`."""
    for child in range(len(source)):
        for parent in range(len(source)):
            target[uint64(child), uint64(parent)] = source[uint64(child), uint64(parent)]
