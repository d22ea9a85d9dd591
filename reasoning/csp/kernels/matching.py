"""Whether the terms of an all-different can each have a value of their own, by augmenting paths."""

from typing import Any

from ...compute.compiling import kernel_part, u
from .domains import extremes, has, next_place, worth
from .layout import LARGEST, NOTHING, Store

# Then it gives up for now, so that Ctrl-C is seen. The next call goes on from the matches made.
_MOST_WORK = 20_000_000


@kernel_part
def can_match(store: Store, constraint: Any) -> bool:
    """Terms keep their matches between calls. One with a value for every term needs none."""
    state, numbers, terms = store.state, store.numbers, constraint.last - constraint.first
    matches, origin, end = store.matches, LARGEST, -LARGEST
    for t in range(constraint.first, constraint.last):
        term = store.terms[u(t)]
        if store.variables[u(term.variable)].size < terms:
            low, high = extremes(store, term)
            origin, end = min(origin, low), max(end, high)
    span, deadline = end - origin + 1, state.work + _MOST_WORK
    if span <= 0 or span > state.most_matched:
        return True
    # For each value: its owner, and the last search to reach it. Then the queue of terms.
    owners, seen, queue = state.scratch, state.scratch + span, state.scratch + 2 * span
    for at in range(owners, queue):
        numbers[u(at)] = NOTHING
    state.work += span + terms
    for t in range(constraint.first, constraint.last):
        term, match = store.terms[u(t)], matches[u(t)]
        variable = store.variables[u(term.variable)]
        is_kept = variable.size < terms and has(store, variable, match.place)
        if is_kept and numbers[u(owners + worth(store, term, match.place) - origin)] == NOTHING:
            numbers[u(owners + worth(store, term, match.place) - origin)] = t
        else:
            match.place = NOTHING
    for root in range(constraint.first, constraint.last):
        term = store.terms[u(root)]
        if matches[u(root)].place != NOTHING or store.variables[u(term.variable)].size >= terms:
            continue
        head, tail, t, place, is_free = queue, queue + 1, root, NOTHING, False
        numbers[u(queue)], matches[u(root)].reached_from = root, NOTHING
        while head < tail and not is_free:
            t, head = numbers[u(head)], head + 1
            term = store.terms[u(t)]
            variable = store.variables[u(term.variable)]
            place = variable.low
            while place <= variable.high:
                value, state.work = worth(store, term, place) - origin, state.work + 1
                if numbers[u(seen + value)] != root:
                    numbers[u(seen + value)], owner = root, numbers[u(owners + value)]
                    is_free = owner == NOTHING
                    if is_free:
                        break
                    rival = matches[u(owner)]
                    rival.reached_from, rival.reached_at = t, place
                    numbers[u(tail)], tail = owner, tail + 1
                place = next_place(store, variable, place + 1)
        if not is_free:
            return False
        while t != NOTHING:
            term, match = store.terms[u(t)], matches[u(t)]
            match.place, numbers[u(owners + worth(store, term, place) - origin)] = place, t
            t, place = match.reached_from, match.reached_at
        if state.work > deadline:
            break
    return True
