"""Applying actions to rows of bits, and finding a row again."""

from typing import Any

from ...compute.compiling import inlined_part, kernel_part, u, whole
from ...compute.lanes import lowest_bit
from .layout import Moves, Relaxed, Scratch, has, span


@inlined_part
def _set(state: Any, fact: Any) -> None:
    state[u(fact) >> u(6)] |= u(1) << (u(fact) & u(63))


@inlined_part
def _clear(state: Any, fact: Any) -> None:
    state[u(fact) >> u(6)] &= ~(u(1) << (u(fact) & u(63)))


@inlined_part
def _met(needs: Any, effect: Any, state: Any) -> bool:
    for at in span(needs, effect):  # noqa: SIM110 (Numba has no generator expressions)
        if not has(state, needs[at]):
            return False
    return True


@kernel_part
def applicable(task: Relaxed, moves: Moves, state: Any, found: Any) -> int:
    count = 0
    for word in range(len(state)):
        bits = state[word]
        while bits:
            for at in span(moves.keyed, 64 * word + lowest_bit(bits)):
                found[u(count)] = moves.keyed[at]
                count += _met(task.needs, u(task.first[moves.keyed[at]]), state)
            bits &= bits - u(1)
    return count


@kernel_part
def least_harmful(
    task: Relaxed, moves: Moves, work: Scratch, state: Any, stamp: int, found: Any
) -> Any:
    """Of the relaxed plan's actions that apply, that which deletes least of what the rest need."""
    count, wanted = 0, work.marks
    for place in range(applicable(task, moves, state, found)):
        found[u(count)] = found[place]
        count += work.used[found[place]] == stamp
    for fact in range(len(wanted)):
        wanted[fact] = 0
    for place in range(count):
        for at in span(task.needs, task.first[found[place]]):
            wanted[task.needs[at]] += 1
    best, least = whole(-1), whole(0)
    for place in range(count):
        harm = whole(0)
        for at in span(moves.deletes, task.first[found[place]]):
            harm += max(whole(wanted[moves.deletes[at]]) - 1, 0)
        if best < 0 or harm < least:
            best, least = whole(found[place]), harm
    return best


@kernel_part
def apply(task: Relaxed, moves: Moves, state: Any, action: int, child: Any) -> None:
    """Deletions go before additions. The action -1 only fills in the derived facts."""
    for word in range(len(state)):
        child[word] = state[word]
    if action >= 0:
        plain = u(task.first[action])
        for effect in span(task.first, action):
            if effect == plain or _met(task.needs, effect, state):
                for at in span(moves.deletes, effect):
                    _clear(child, moves.deletes[at])
                    _set(child, moves.negation[moves.deletes[at]])
        for effect in span(task.first, action):
            if effect == plain or _met(task.needs, effect, state):
                for at in span(task.adds, effect):
                    if task.adds[at] < len(moves.negation):
                        _set(child, task.adds[at])
                        _clear(child, moves.negation[task.adds[at]])
        child[0] |= u(1)
    for rule in span(task.first, len(moves.prices)):
        _clear(child, task.adds[task.adds[rule]])
    for rule in span(task.first, len(moves.prices)):
        if _met(task.needs, rule, child):
            _set(child, task.adds[task.adds[rule]])


@kernel_part
def locate(index: Any, nodes: Any, states: Any, row: int) -> Any:
    """The cell of the index that holds the node with these bits, or else -1."""
    state, mixed = states[row], u(0)
    for word in range(len(state)):
        mixed = (mixed ^ state[word]) * u(0x9E3779B97F4A7C15)
        mixed ^= mixed >> u(32)
    last = u(len(index) - 1)
    cell = mixed * u(0xBF58476D1CE4E5B9) >> u(32) & last
    while index[cell] >= 0:
        other, differ = states[nodes[index[cell]].state], u(0)
        for word in range(len(state)):
            differ |= other[word] ^ state[word]
        if not differ:
            break
        cell = cell + u(1) & last
    return whole(cell)
