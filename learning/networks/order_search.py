"""A search over orders of the variables, as in BOSS and FLOP.

Given an order, each variable takes its parents from those before it, so no cycle can arise.

1. Grow-shrink finds those parents. From the ones that it had, it adds or removes the parent that
   raises the score most, until none does.
2. The first order takes next whichever variable those before it explain best.
3. Reinsertion slides a variable each way through the order until the score has fallen once or
   twice, and leaves it where that is highest. Passing a variable changes at most their two
   families, and seldom either. A variable is tried again only once a family near it has changed.
4. A restart reverses a few neighbouring edges of the graph, each by a tuck of the order, and
   reinserts again (iterated local search). After as many in vain as there are variables, one
   reverses many edges, and the search goes on from there even if that is worse.

With n variables, a reinsertion costs n look-ups, and n more for each family that it meets. A family
is scored together with its neighbours, each once, and that is most of the cost. So a round of
restarts takes parents only from within two edges, and after it every parent is considered again,
also from none, since several stand-ins can keep a true parent out.

See Andrews, Ramsey, Sanchez-Romero, Camchong and Kummerfeld, Fast Scalable and Accurate Discovery
of DAGs Using the Best Order Score Search and Grow-Shrink Trees, 2023; Wienöbst, Henckel and
Weichwald, Embracing Discrete Search, 2025; and for the tuck Lam, Andrews and Ramsey, Greedy
Relaxations of the Sparsest Permutation Algorithm, 2022.

`order_search` takes and gives matrices by parent, then child. The others here are by child first. A
family is its row in the cache. A step that meets a new one asks for its score and gives up, and is
then taken again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...reasoning._base.jobs import raise_if_stopped
from ...reasoning._base.progress import progress
from ...reasoning._base.seeds import new_key
from ...reasoning._jit.compiler import (
    Flags,
    Floats,
    Ints,
    bool_,
    inlined_part,
    int64,
    kernel,
    kernel_part,
    uint64,
)
from ...reasoning._jit.random import splitmix64
from .families import (
    UNSCORED,
    Families,
    add_family,
    add_graph,
    charge,
    find_wanted,
    gains_from,
    has_parent,
    no_families,
    parent_list,
    toggled,
)
from .family_cache import (
    drop_hopeless,
    score_if_quick,
    usual_capacity,
)
from .graphs import Constraints, topological_order
from .mixed_score import Regressions
from .scores import CountedScore, DiscreteScore, FamilyScore

_RESTARTS = 20  # for each variable
_WIDE = 300  # variables
# Each round's span of the restarts, and the falls that end a slide in it. The first is short, since
# the first graph has many needless edges, and so a variable has many others within two.
_ROUNDS = (0.0, 0.1, 2), (0.1, 0.5, 1), (0.5, 1.0, 1)
_USUAL_TUCKS = 6  # the most in a restart, unless it is doubled
_PERCENT_DOUBLED = 30
_STEPS_BETWEEN_PAUSES = 500  # for Ctrl-C


class _Rules(NamedTuple):
    allowed: Flags
    required: Flags
    max_parents: int
    tolerance: float
    falls: int  # of the score, which end a slide. With 0 a reinsertion only chooses parents.
    restarts: int
    patience: int
    key: int  # of the random numbers


# A record, unlike a tuple, can be changed in a kernel.
_NUMBERS = [
    ("turn", np.int64),  # the variable that is being reinserted
    ("placed", np.int64),  # the length of the first order so far
    ("scored", np.int64),  # the first and least families that are scored so far
    ("base_score", np.float64),
    ("last_rise", np.int64),  # the restart that found the base score
    ("best_score", np.float64),
    ("reinsertions", np.int64),
    ("restarts", np.int64),
    ("last_gain", np.int64),  # the restart that found the best score
    ("draws", np.int64),  # the random numbers used
]


class _State(NamedTuple):
    """A search, which lasts over several calls of its kernel."""

    now: Any  # a record of _NUMBERS
    order: Ints
    places: Ints  # by variable: twice its place in the order, so that one can stand between two
    families: Ints  # by variable
    least_families: Ints  # by variable: with only its required parents
    is_stale: Flags  # by variable: whether those before it have changed since its grow-shrink
    is_waiting: Flags  # by variable: to be reinserted
    slid: Ints  # by place: the reinserted variable's family there, once it is known
    passed: Ints  # by place: the family of the variable there, once that one has passed it
    gains: Floats  # by place: what the graph's score gains with that variable there
    required_to_place: Ints  # by variable: its required parents that are not placed yet
    base_order: Ints  # what restarts start from
    base_families: Ints
    best_order: Ints
    best_families: Ints


def usual_restarts(variables: int) -> int:
    """A restart costs in proportion to the variables, so very many of them get fewer each."""
    return min(_RESTARTS * variables, _RESTARTS * _WIDE**2 // variables)


def order_search(
    score: FamilyScore,
    constraints: Constraints,
    start: Flags,
    *,
    restarts: int,
    stop_early: bool,
    patience: int = 2,
    last_score: DiscreteScore | None = None,
    random: np.random.Generator,
) -> Flags:
    """The best graph found from `start`.

    With `stop_early` a round ends at three times the restarts that its last gain took, and
    `patience` more for each variable. The last round is on `last_score`, which is `score` with
    surcharges. One for edges makes local maxima deeper, so no search starts on it.
    """
    size, restarts = len(start), int(min(restarts, 2**61))
    everywhere = _Rules(
        allowed=constraints.allowed.T.copy(),
        required=constraints.required.T.copy(),
        max_parents=min(constraints.max_parents, size),
        tolerance=score.tolerance,
        falls=0,
        restarts=0,
        patience=patience * size if stop_early else restarts,
        key=new_key(random),
    )

    with progress("Searching", size + restarts) as advance:
        search = _Search(score, start.T, everywhere.required, advance)
        search.walk(everywhere)
        for first, last, falls in _ROUNDS if restarts or last_score else _ROUNDS[:1]:
            if last_score and last == 1:
                search.change_score(last_score)
            count = round(last * restarts) - round(first * restarts)
            allowed = everywhere.allowed & _within_two_edges(search.edges)
            search.walk(
                everywhere._replace(
                    allowed=allowed, falls=falls, restarts=count, key=new_key(random)
                )
            )
            search.walk(everywhere)
    return search.edges.T.copy()


def _within_two_edges(edges: Flags) -> Flags:
    near = (edges | edges.T | np.eye(len(edges), dtype=bool)).astype(np.float32)
    return near @ near > 0


class _Search:
    """The best graph so far, and the families met on the way."""

    def __init__(
        self, score: FamilyScore, start: Flags, required: Flags, advance: Callable[[float], None]
    ) -> None:
        self.score, self.edges, self.advance = score, start, advance
        self.families = no_families(len(start), usual_capacity(len(start)) + 5 * len(start))
        self.order = np.array(topological_order(start.T))
        self.rows = self.least_rows = add_graph(self.families, required)
        if (start != required).any():
            self.rows = add_graph(self.families, start)

    def change_score(self, score: DiscreteScore) -> None:
        charge(self.families, score.compiled[0].data.cards, *score.surcharges)
        self.score = score

    def walk(self, rules: _Rules) -> None:
        """Runs the compiled search to its end, scoring the families that it asks for."""
        families, state = self.families, _initial_state(self, rules)
        families.is_scored[:] = False
        done, has_ended, last_full = state.now.placed, False, None
        while not has_ended:
            raise_if_stopped()
            has_ended = _search(state, families, rules, *self.score.compiled)
            if (row := families.unscored[0]) != UNSCORED:
                child, parents = int(families.children[row]), parent_list(families, row)
                scores = families.cache.scores[row]
                found = self.score.neighbours(child, parents, families.wanted)
                np.maximum(scores, found, out=scores)
            if families.cache.size[0] == len(families.keys):
                step = state.now.placed, state.now.reinsertions, state.is_stale.sum()
                families, last_full = _forget(families, state, grow=step == last_full), step
            self.advance(state.now.placed + state.now.restarts - done)
            done = state.now.placed + state.now.restarts
        self.families, self.rows, self.order = families, state.best_families, state.best_order
        self.edges = np.zeros_like(self.edges)
        for child, row in enumerate(self.rows.tolist()):
            self.edges[child, parent_list(families, row)] = True


def _initial_state(search: _Search, rules: _Rules) -> _State:
    """A graph that has more than the required edges gives the first order."""
    start, rows = search.edges, search.rows
    size, order, places = len(start), search.order.copy(), np.full(len(start), 2 * len(start))
    if is_ordered := bool((start != rules.required).any()):
        places[order] = 2 * np.arange(size)
    now = np.zeros(1, _NUMBERS).view(np.recarray)[0]
    now.placed, now.base_score, now.best_score = size * is_ordered, -np.inf, -np.inf
    return _State(
        now=now,
        order=order,
        places=places,
        families=rows.copy(),
        least_families=search.least_rows,
        is_stale=np.full(size, is_ordered),
        is_waiting=np.ones(size, bool),
        slid=np.full(size, UNSCORED),
        passed=np.full(size, UNSCORED),
        gains=np.zeros(size),
        required_to_place=rules.required.sum(axis=1),
        base_order=order.copy(),
        base_families=rows.copy(),
        best_order=order.copy(),
        best_families=rows.copy(),
    )


def _forget(old: Families, state: _State, grow: bool) -> Families:
    """Keeps only the families of the graphs in hand. It grows if one step filled it."""
    new = no_families(len(state.order), len(old.keys) * (1 + grow))
    for rows in (state.best_families, state.base_families, state.families, state.least_families):
        for child, row in enumerate(rows.tolist()):
            rows[child] = add_family(new, parent_list(old, row), child)
            new.cache.scores[rows[child]] = old.cache.scores[row]
            new.is_tried[rows[child]], new.is_scored[rows[child]] = old.is_tried[row], True
    state.slid[:] = UNSCORED
    return new


@kernel
def _search(
    state: _State,
    families: Families,
    rules: _Rules,
    tables: CountedScore | None,
    regressions: Regressions | None,
) -> bool:
    """Takes steps, and scores what they ask for. It is true at the end, and false for a pause."""
    found = np.empty(len(state.order))
    for _ in range(_STEPS_BETWEEN_PAUSES):
        families.unscored[0] = UNSCORED
        if state.now.scored < 2 * len(state.order):
            rows = state.families if state.now.scored % 2 else state.least_families
            families.unscored[0] = rows[state.now.scored // 2]
            state.now.scored += 1
        elif state.now.placed < len(state.order):
            _place_next(state, families, rules)
        elif _is_any(state.is_stale):
            _refit_stale(state, families, rules)
        elif _is_any(state.is_waiting):
            while not state.is_waiting[state.now.turn]:
                state.now.turn = (state.now.turn + 1) % len(state.order)
            _reinsert(state, families, rules, state.now.turn)
        else:
            _keep_the_better(state, families, rules)
            if state.now.restarts >= min(rules.restarts, 3 * state.now.last_gain + rules.patience):
                return True
            state.now.restarts += 1
            _perturb(state, families, rules)
        row = families.unscored[0]
        if row != UNSCORED and find_wanted(families, rules.allowed, row):
            child, scores = families.children[row], families.cache.scores[row]
            parents, wanted = families.parents[row, : families.sizes[row]], families.wanted
            drop_hopeless(tables, regressions, parents, child, scores[child], wanted)
            scores[child] = -np.inf  # A neighbour's score of it may be only an estimate.
            if not score_if_quick(tables, regressions, parents, child, wanted, found):
                return False
            for v in range(len(found)):
                scores[v] = max(scores[v], found[v])
    families.unscored[0] = UNSCORED
    return False


@kernel_part
def _is_any(flags: Flags) -> bool:
    found = False
    for i in range(len(flags)):
        found |= flags[i]
    return found


@kernel_part
def _grow_shrink(families: Families, rules: _Rules, places: Ints, row: int, thorough: bool) -> int:
    """The family that `row` climbs to, among the variables before its child, or UNSCORED.

    If it is `thorough`, or can have no more parents, it also exchanges one for another.
    """
    child, scores = families.children[row], families.cache.scores
    for v in families.parents[row, : families.sizes[row]]:
        if places[v] > places[child]:
            row = toggled(families, row, int64(v))
            if row == UNSCORED:
                return row
    while True:
        better, v = row, _best_change(families, rules, places, row, int64(-1), scores[row, child])
        if v >= 0:
            better = toggled(families, row, v)
        elif thorough or families.sizes[row] == rules.max_parents:
            better = _best_exchange(families, rules, places, row)
        if better == UNSCORED:
            return better
        if scores[better, child] <= scores[row, child] + rules.tolerance:
            return row
        row = better


@kernel_part
def _best_change(
    families: Families, rules: _Rules, places: Ints, row: int, barred: int, least: float
) -> int:
    """The parent to add or remove for the highest score above `least`, or -1."""
    child = families.children[row]
    best: int = int64(-1)
    scores = families.cache.scores[row]
    may_add = families.sizes[row] < rules.max_parents
    for v in range(len(scores)):
        if scores[v] > least + rules.tolerance and places[v] < places[child] and v != barred:
            may_change = not rules.required[child, v] if has_parent(families, row, v) else may_add
            if may_change:
                best, least = v, scores[v]
    return best


@kernel_part
def _best_exchange(families: Families, rules: _Rules, places: Ints, row: int) -> int:
    """The best family with one parent in place of another, or `row` itself, or UNSCORED."""
    child, scores = families.children[row], families.cache.scores
    best, added, least = row, int64(-1), scores[row, child]
    for i in range(families.sizes[row]):
        parent = int64(families.parents[row, i])
        if not rules.required[child, parent]:
            without = toggled(families, row, parent)
            if without == UNSCORED:
                return without
            v = _best_change(families, rules, places, without, parent, least)
            if v >= 0:
                best, added, least = without, v, scores[without, v]
    if added < 0:
        return row
    return toggled(families, best, added)


@kernel_part
def _place_next(state: _State, families: Families, rules: _Rules) -> None:
    """Extends the first order by the variable that gains most from those placed so far."""
    placed, scores = state.now.placed, families.cache.scores
    best, best_gain = int64(-1), -np.inf
    for v in state.order[placed:]:
        if state.is_stale[v]:  # The last one placed may be a parent.
            state.places[v] = 2 * placed - 1
            row = _grow_shrink(families, rules, state.places, state.families[v], bool_(False))
            state.places[v] = 2 * len(state.order)
            if row == UNSCORED:
                return
            state.families[v], state.is_stale[v] = row, False
    for place in range(placed, len(state.order)):
        v = state.order[place]
        gain = scores[state.families[v], v] - scores[state.least_families[v], v]
        if not state.required_to_place[v] and gain > best_gain + rules.tolerance:
            best, best_gain = place, gain
    chosen = state.order[best]
    state.order[best], state.order[placed] = state.order[placed], chosen
    state.places[chosen], state.now.placed = 2 * placed, placed + 1
    for v in state.order[placed + 1 :]:
        state.required_to_place[v] -= rules.required[v, chosen]
        is_free = not state.required_to_place[v]
        wants = rules.required[v, chosen] or gains_from(families, state.families[v], chosen)
        state.is_stale[v] = is_free and wants


@kernel_part
def _refit_stale(state: _State, families: Families, rules: _Rules) -> None:
    """Runs grow-shrink wherever the order has changed."""
    for v in range(len(state.order)):
        if state.is_stale[v]:
            row = _grow_shrink(families, rules, state.places, state.families[v], bool_(False))
            if row == UNSCORED:
                return
            _set_family(state, families, v, row, bool_(True))
            state.is_stale[v] = False


@kernel_part
def _set_family(state: _State, families: Families, child: int, row: int, wakes: bool) -> None:
    """If it `wakes` them, the child and its old and new parents wait to be reinserted."""
    old, state.families[child] = state.families[child], row
    if wakes and row != old:
        state.is_waiting[child] = True
        for family in (old, row):
            for i in range(families.sizes[family]):
                state.is_waiting[families.parents[family, i]] = True


@kernel_part
def _reinsert(state: _State, families: Families, rules: _Rules, v: int) -> None:
    """Moves a variable to its best place."""
    if state.slid[state.places[v] // 2] == UNSCORED:
        _defer(state, families, v)
        row = _grow_shrink(families, rules, state.places, state.families[v], bool_(True))
        afresh, scores = row, families.cache.scores
        if row != UNSCORED and not rules.falls:
            afresh = _grow_shrink(
                families, rules, state.places, state.least_families[v], bool_(False)
            )
        if afresh == UNSCORED:
            return
        row = afresh if scores[afresh, v] > scores[row, v] + rules.tolerance else row
        _set_family(state, families, v, row, bool_(True))
        state.slid[state.places[v] // 2], state.gains[state.places[v] // 2] = row, 0.0
    home = state.places[v] // 2
    for step in range(-1, 2, 2):
        has_slid = _slide(state, families, rules, home, step)
        state.places[v] = 2 * home
        if not has_slid:
            return
    best = _best_place(state, rules, home)
    step, is_uphill = 1 if best > home else -1, state.gains[best] > rules.tolerance
    _set_family(state, families, v, state.slid[best], is_uphill)
    for place in range(home + step, best + step, step):
        other = state.order[place]
        _set_family(state, families, other, state.passed[place], is_uphill)
        state.order[place - step], state.places[other] = other, 2 * (place - step)
    state.order[best], state.places[v], state.is_waiting[v] = v, 2 * best, False
    state.now.reinsertions += 1
    for place in range(len(state.order)):
        state.slid[place] = UNSCORED


@kernel_part
def _best_place(state: _State, rules: _Rules, home: int) -> int:
    """Among equals it draws one, so that the search wanders through equivalent graphs."""
    best, best_gain, ties = home, 0.0, 1
    for place in range(len(state.order)):
        if state.slid[place] == UNSCORED or place == home:
            continue
        if state.gains[place] > best_gain + rules.tolerance:
            best, best_gain, ties = place, state.gains[place], 1
        elif state.gains[place] > best_gain - rules.tolerance / len(state.order):
            ties += 1
            best = best if _draw(state, rules, ties) else place
    return best


@kernel_part
def _defer(state: _State, families: Families, v: int) -> None:
    """Moves a variable and its descendants to the end, so that any other could be its parent."""
    order, deferred, count = state.order, state.passed, int64(1)  # `passed` is free meanwhile.
    deferred[0], end = v, 2 * len(order)
    first, state.places[v] = state.places[v] // 2, end
    for place in range(first + 1, len(order)):
        other, is_descendant = order[place], False
        row = state.families[other]
        for parent in families.parents[row, : families.sizes[row]]:
            is_descendant |= state.places[parent] == end
        if is_descendant:
            deferred[count], count, state.places[other] = other, count + 1, end
        else:
            order[place - count], state.places[other] = other, 2 * (place - count)
    for i in range(count):
        place = len(order) - count + i
        order[place], state.places[deferred[i]] = deferred[i], 2 * place


@kernel_part
def _slide(state: _State, families: Families, rules: _Rules, home: int, step: int) -> bool:
    """Fills `slid`, `passed` and `gains` in one direction, and says whether it could finish."""
    v, scores, falls = state.order[home], families.cache.scores, 0
    for place in range(home + step, len(state.order) if step > 0 else -1, step):
        other, previous = state.order[place], place - step
        if falls == rules.falls or rules.required[v, other] or rules.required[other, v]:
            break
        if state.slid[place] == UNSCORED:
            state.places[v], change = 2 * place + step, 0.0
            own, theirs = state.slid[previous], state.families[other]
            if has_parent(families, own, other) if step < 0 else gains_from(families, own, other):
                own = _grow_shrink(families, rules, state.places, own, bool_(False))
                if own == UNSCORED:
                    return False
                change += scores[own, v] - scores[state.slid[previous], v]
            if gains_from(families, theirs, v) if step < 0 else has_parent(families, theirs, v):
                theirs = _grow_shrink(families, rules, state.places, theirs, bool_(False))
                if theirs == UNSCORED:
                    return False
                change += scores[theirs, other] - scores[state.families[other], other]
            state.slid[place], state.passed[place] = own, theirs
            state.gains[place] = state.gains[previous] + change
        falls += state.gains[place] < state.gains[previous] - rules.tolerance
    return True


@kernel_part
def _keep_the_better(state: _State, families: Families, rules: _Rules) -> None:
    """Makes the present graph the base of restarts if it is as good, or else goes back to that."""
    score = 0.0
    for v in range(len(state.order)):
        score += families.cache.scores[state.families[v], v]
    is_best = score > state.now.best_score + rules.tolerance
    if is_best:
        state.now.best_score, state.now.last_gain = score, state.now.restarts
    if score > state.now.base_score + rules.tolerance:
        state.now.base_score, state.now.last_rise = score, state.now.restarts
    for v in range(len(state.order)):
        if is_best:
            state.best_order[v], state.best_families[v] = state.order[v], state.families[v]
        if score > state.now.base_score - rules.tolerance:
            state.base_order[v], state.base_families[v] = state.order[v], state.families[v]
        state.order[v], state.families[v] = state.base_order[v], state.base_families[v]
        state.places[state.order[v]] = 2 * v


@kernel_part
def _perturb(state: _State, families: Families, rules: _Rules) -> None:
    """Reverses some edges on a random walk, which starts from each variable in turn."""
    size, most = len(state.order), _USUAL_TUCKS
    v, state.now.turn = state.now.restarts % size, _draw(state, rules, size)
    while most < size and _draw(state, rules, int64(100)) < _PERCENT_DOUBLED:
        most *= 2
    tucks = 1 + _draw(state, rules, int64(most))
    if state.now.restarts > state.now.last_rise + size:  # It is stuck, and leaves for good.
        tucks, state.now.base_score = 2 * size, -np.inf
    for _ in range(tucks):
        neighbour, count = v, int64(0)
        for other in range(size):
            if _is_edge(state, families, other, v) or _is_edge(state, families, v, other):
                count += 1
                neighbour = neighbour if _draw(state, rules, count) else other
        if count:
            here, there = state.places[v] // 2, state.places[neighbour] // 2
            _tuck(state, families, rules, min(here, there), max(here, there))
        if _draw(state, rules, int64(2)):
            v = neighbour


@kernel_part
def _tuck(state: _State, families: Families, rules: _Rules, first: int, last: int) -> None:
    """Moves the variable at `last`, with its ancestors, before the one at `first`."""
    order, moved, count = state.order, state.passed, int64(1)  # `passed` is free meanwhile.
    moved[0] = order[last]
    for place in range(last - 1, first - 1, -1):
        for i in range(count):
            if place == first and rules.required[moved[i], order[first]]:
                return
            if place > first and _is_edge(state, families, order[place], moved[i]):
                moved[count], count = order[place], count + 1
                break
    passed = int64(0)
    for place in range(last, first - 1, -1):
        state.is_stale[order[place]] = True
        if passed < count and order[place] == moved[passed]:
            passed += 1
        else:
            order[place + passed] = order[place]
    for i in range(count):
        order[first + i] = moved[count - 1 - i]
    for place in range(first, last + 1):
        state.places[order[place]] = 2 * place


@inlined_part
def _is_edge(state: _State, families: Families, parent: int, child: int) -> bool:
    return has_parent(families, state.families[child], parent)


@inlined_part
def _draw(state: _State, rules: _Rules, count: int) -> int:
    """A random whole number below `count`."""
    state.now.draws += 1
    bits = splitmix64(rules.key, state.now.draws) >> uint64(32)
    return int64(bits * uint64(count) >> uint64(32))  # type: ignore[no-any-return]
