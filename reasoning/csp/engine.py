"""Drives the compiled search, a slice at a time, and serves it between slices."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...datasets.errors import InputError, require_choice, shown
from ..bayes.sampling.rows import Seed, generator
from ..compute.budget import require_memory
from ..compute.compiling import Ints
from .effort import Effort, LimitReached
from .encoding import Encoding
from .kernels import layout
from .kernels.layout import ASKING, AT_LIMIT, EXHAUSTED, FOUND, LARGEST, NOTHING, PAUSED
from .kernels.linking import fill_words, find_components, link
from .kernels.searching import assign, rewind, search
from .refuting import sums_clash
from .tabulating import allowed_rows, distinct, tabulate
from .tracing import Tracer, places_left

# Some hundredths of a second, after which Python sees Ctrl-C and the clock.
WORK_PER_SLICE = 3_000_000
_INFERENCES = ["none", "forward", "arc", "strong"]
_ORDERS = ["static", "mrv", "degree", "mrv+degree", "weighted"]
_FIRST_PATIENCE = 100
_MOST_ANSWERED = 2**22


@dataclass(frozen=True)
class Strategy:
    order: str = "weighted"
    inference: str = "strong"
    lcv: bool = False
    seed: Seed = 0

    def __post_init__(self) -> None:
        require_choice("order", self.order, _ORDERS)
        require_choice("inference", self.inference, _INFERENCES)
        if self.lcv not in (True, False):
            raise InputError(f"lcv must be True or False, not {shown(self.lcv)}.")


def random_key(seed: Seed) -> int:
    is_plain = type(seed) is int and 0 <= seed < LARGEST
    return seed if is_plain else int(generator(seed).integers(LARGEST))  # type: ignore[return-value]


class Engine:
    """`symmetric` lets it skip solutions that only rename the values of another.

    A predicate left in Python is asked about at most `call_limit` combinations at once, or about
    the values of its last variable.
    """

    def __init__(
        self,
        encoding: Encoding,
        strategy: Strategy,
        effort: Effort,
        *,
        symmetric: bool = True,
        call_limit: int | None = None,
    ) -> None:
        self.encoding, self._effort = encoding, effort
        self.is_strong = strategy.inference == "strong"
        self._restarts = strategy.order == "weighted"
        call_limit = call_limit or (100_000 if strategy.inference == "arc" else 64)
        self.store = self._new_store(call_limit)
        state = self.state = self.store.state
        state["inference"] = _INFERENCES.index(strategy.inference)
        state["order"], state["lcv"] = _ORDERS.index(strategy.order), strategy.lcv
        state["seed"], state["waking"] = random_key(strategy.seed), state["inference"] >= layout.ARC
        state["symmetric"] = symmetric and self.is_strong and encoding.is_symmetric
        state["changed"] = state["due"] = state["later"] = NOTHING
        state["objective"] = len(encoding.sources) - 1 if encoding.cost else NOTHING
        count = len(encoding.domains)
        leaders = np.arange(count)
        find_components(self.store, leaders)
        self._leaders = leaders
        self.members = np.arange(count)
        self.decisions = np.zeros(count + 64 * self._wide + 1, layout.DECISION)
        self.tallies = np.zeros(count + 1 if state["symmetric"] else 1, np.int64)
        self.found = np.empty((0, count), np.int64)
        self._tracer = Tracer(encoding, effort)
        self._slow_at = self._refuted_at = NOTHING

    def _new_store(self, call_limit: int) -> layout.Store:
        encoding = self.encoding
        arities = [len(c.scope) for c in encoding.sources if c is not None]
        widths = np.array([0 if d.is_wide else (d.size + 63) >> 6 for d in encoding.domains], int)
        self._wide = sum(domain.is_wide for domain in encoding.domains)
        self._answer_room = 0
        if calls := encoding.calls:
            arity = max(len(constraint.scope) for _, constraint in calls)
            call_limit = max(min(call_limit, _MOST_ANSWERED // arity), 1)
            self._answer_room = arity * max(call_limit, 256, 64 * int(widths.max()))
        self._answer_room += 2 * max(arities, default=0)
        words, count = int(widths.sum()), len(widths)
        require_memory(200.0 * (words + count), "This search", "Narrow the domains.")
        store = encoding.store(self._answer_room)
        shift = max(4, count.bit_length() // 2)
        store.variables["word"] = np.where(widths > 0, np.cumsum(widths) - widths, NOTHING)
        store.variables["block"] = np.arange(count) >> shift
        # Room for the levels that one turn of the search can open.
        margin = 4 * (words + count) + 4
        store.state["shift"], store.state["margin"] = shift, margin
        store.state["call_limit"] = call_limit
        store = store._replace(
            words=np.empty(words, layout.WORD),
            trail=np.empty(2 * margin + 1024, layout.CHANGE),
            blocks=np.zeros((count >> shift) + 1, layout.BLOCK),
        )
        link(store, self.is_strong)
        fill_words(store)
        return store

    def start(self, given: dict[int, int] | None = None) -> bool:
        """Propagates from the first domains. False if that shows there is no solution."""
        self.state["failed"] = NOTHING
        if not self.store.variables["count"].all():
            return False
        rewind(self.store, 0, True)
        for x, place in (given or {}).items():
            assign(self.store, x, place)
        self.focus(0, 0)
        self._slow_at = self._refuted_at = NOTHING
        self.state["phase"], self.state["tracing"] = layout.PROPAGATE, self._effort.is_tracing
        self._tracer.begin(self.store)
        is_alive = self.run(1) == FOUND
        self.keep()
        return is_alive

    def components(self) -> list[tuple[int, int]]:
        """Groups `members` by component, and returns the span of each."""
        if not self._leaders.any():
            return [(0, len(self.members))] if len(self.members) else []
        self.members = np.argsort(self._leaders, kind="stable")
        blocks = np.arange(len(self.members)) >> int(self.state["shift"])
        self.store.variables["block"][self.members] = blocks
        starts = np.flatnonzero(np.diff(self._leaders[self.members], prepend=-1)).tolist()
        return list(zip(starts, [*starts[1:], len(self.members)], strict=True))

    def focus(self, first: int, last: int) -> None:
        """The next run searches this span of `members`."""
        state = self.state
        state["first"], state["last"], state["phase"] = first, last, layout.CHOOSE
        state["retry"], state["patience"] = NOTHING, _FIRST_PATIENCE
        state["fresh"] = state["solutions"] = state["restarts"] = state["dead_ends"] = 0
        state["restart_at"] = _FIRST_PATIENCE if self._restarts else LARGEST
        shift = int(state["shift"])
        self.store.blocks["stale"][first >> shift : (last >> shift) + 1] = True
        self.tallies[: last - first + 1] = 0

    def keep(self) -> None:
        """Later searches start from the domains as they are now."""
        rewind(self.store, int(self.state["top"]), False)

    def first_solution(self, most_nodes: int = LARGEST) -> int:
        """FOUND, with the solution in `places`; EXHAUSTED; or AT_LIMIT after `most_nodes`."""
        if not self.start():
            return EXHAUSTED
        spans = self.components() if self.is_strong else [(0, len(self.members))]
        is_free = self.store.variables["watch"] == self.store.variables["watch_end"]
        last_node = min(int(self.state["nodes"]) + most_nodes, LARGEST)
        for first, last in spans:
            if self.is_strong and is_free[self.members[first]]:
                continue
            self.focus(first, last)
            if (outcome := self.run(1, last_node)) != FOUND:
                return outcome
            self.keep()
        return FOUND

    @property
    def places(self) -> Ints:
        return np.array(self.store.variables["low"])

    def run(self, wanted: int, last_node: int = LARGEST) -> int:
        """Until it has FOUND so many since `focus`, is EXHAUSTED, or is AT_LIMIT at `last_node`.

        It is also PAUSED if `found` holds solutions, so that none waits for a slow one.
        """
        state, effort = self.state, self._effort
        state["wanted"] = wanted
        while True:
            nodes, dead_ends, restarts = state["nodes"], state["dead_ends"], state["restarts"]
            state["max_nodes"] = min(last_node, nodes + effort.most - effort.nodes)
            state["work"] = -WORK_PER_SLICE
            outcome = search(self.store, self.members, self.decisions, self.found, self.tallies)
            effort.nodes += int(state["nodes"] - nodes)
            effort.dead_ends += int(state["dead_ends"] - dead_ends)
            effort.restarts += int(state["restarts"] - restarts)
            if outcome in (FOUND, EXHAUSTED):
                return outcome
            if outcome == ASKING:
                self._answer()
            elif outcome == layout.STEPPED:
                self._tracer.record(self.store, self.decisions)
            elif outcome == layout.TRAIL_FULL:
                trail = self.store.trail
                require_memory(3.0 * trail.nbytes, "This search", "Narrow the domains.")
                self.store = self.store._replace(trail=np.empty(2 * len(trail), layout.CHANGE))
                self.store.trail.view(np.int64)[: trail.nbytes // 8] = trail.view(np.int64)
            elif outcome == PAUSED:
                self._refute_if_creeping()
            if state["stored"]:
                return PAUSED
            if outcome == AT_LIMIT and effort.nodes < effort.most:
                return AT_LIMIT
            if outcome == AT_LIMIT:
                raise LimitReached
            effort.check_time()

    def _answer(self) -> None:
        """Tabulates a predicate over the values that are left, for the kernel to use once."""
        store, c = self.store, int(self.state["asked"])
        constraint: Any = self.encoding.sources[c]
        scope = [self.encoding.index[variable] for variable in distinct(constraint)]
        places = [places_left(store, x) for x in scope]
        values = [
            [self.encoding.domains[x].labels[place] for place in own]
            for x, own in zip(scope, places, strict=True)
        ]
        rows = allowed_rows(tabulate(constraint, values, self._effort), list(map(len, places)))
        for column, own in zip(rows.T, places, strict=True):
            column[:] = own[0] if len(own) == 1 else np.take(own, column)
        at, record = len(store.numbers) - self._answer_room, store.constraints[c]
        store.numbers[at : at + rows.size] = rows.ravel()
        record["table"], record["rows"], self.state["answered"] = at, len(rows), True

    def _refute_if_creeping(self) -> None:
        """Under x < y and y < x, bounds close in by one at a time, which on a range takes ages."""
        state = self.state
        moment = int(state["nodes"] + state["dead_ends"])
        is_slow, self._slow_at = self._slow_at == moment, moment
        if is_slow and self._refuted_at != moment and state["phase"] == layout.PROPAGATE:
            self._refuted_at = moment
            if self._wide and sums_clash(self.store, min(self._effort.seconds_left, 1.0)):
                state["phase"] = layout.BACKTRACK

    def count(self) -> int:
        """The solutions since `focus`, with those that symmetry skipped."""
        state = self.state
        if not state["symmetric"]:
            return int(self.tallies[0])
        values = self.encoding.domains[0].size
        tallies = self.tallies[: min(values, int(state["last"] - state["first"])) + 1].tolist()
        return sum(tally * math.perm(values, used) for used, tally in enumerate(tallies) if tally)
