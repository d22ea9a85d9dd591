"""The one loop behind value iteration, policy iteration and what lies between."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from ....compute.budget import current_limits
from ....compute.compiling import Floats, Ints
from ....compute.progress import progress
from ..moves import ROUNDOFF, Moves
from .bounds import error_by_steps, greedy
from .linear import policy_values, sweeps
from .loops import can_end, toward
from .undiscounted import reduced

_OUTCOMES_BETWEEN_CHECKS = 1e8


@dataclass(frozen=True)
class Method:
    policy_sweeps: float  # after each improvement: none, some, or infinity for a full solution
    tol: float
    max_iter: float


@dataclass(frozen=True, eq=False)
class Found:
    values: Floats
    choices: Ints
    error: float
    iterations: int
    obstacle: str  # what ended the work, if the error is above the tolerance


def solve(moves: Moves, discount: float, method: Method) -> Found:
    if discount == 1:
        reduction = reduced(moves)
        found = _iterate(reduction.moves, discount, method)
        values, choices = reduction.values(found.values), reduction.choices(found.choices)
        return replace(found, values=values, choices=choices)
    if moves.absorbing.any():
        moves = moves.ending(moves.absorbing[moves.owners], moves.rewards / (1 - discount))
    return _iterate(moves, discount, method)


def _from_below(moves: Moves, discount: float, tol: float) -> tuple[Floats, Ints]:
    """Values that backups raise. From above, a cheap loop would look best for very long."""
    values = np.zeros(moves.size + 1)
    if discount == 1:
        chosen = toward(moves, np.ones(len(moves.rewards), np.bool_), [moves.size])
        return policy_values(moves.only(chosen), discount, values, tol / 100), chosen
    if moves.can_end:
        best = np.maximum.reduceat(moves.rewards, moves.firsts[:-1])
        goes_on = moves.targets[moves.starts[:-1]] < moves.size
        goes_on = np.logical_or.reduceat(goes_on, moves.firsts[:-1])
        values[:-1] = min(best.min(), best[goes_on].min(initial=0) / (1 - discount))
    return values, moves.firsts[:-1].copy()


def _iterate(moves: Moves, discount: float, method: Method) -> Found:
    values, chosen = _from_below(moves, discount, method.tol)
    deadline = time.monotonic() + current_limits().seconds
    most_at_once = 1 if method.policy_sweeps else _OUTCOMES_BETWEEN_CHECKS / len(moves.targets)
    enough = method.tol * (0.9 * (1 - discount) if discount < 1 else 1e-3)
    turn, least, least_at, earlier = 0, math.inf, 0, chosen.copy()
    with progress("Solving", 1) as advance:
        while True:
            last = int(min(turn + max(1, min(turn + 64, most_at_once)), method.max_iter))
            turn, change, offset = sweeps(
                moves, discount, values, chosen, range(turn, last), enough
            )
            noise = moves.noise(values, change + abs(offset) * (1 - discount))
            if change < least:
                if change > enough > 0 and least < math.inf:
                    advance(0.2 * math.log(least / change) / math.log(least / enough))
                least, least_at = change, turn
            is_stuck = turn > 2 * least_at + 20 and change <= 1e4 * noise
            obstacle = (
                "rounding" if change <= noise / 16 or is_stuck
                else "max_iter" if turn >= method.max_iter
                else "time" if time.monotonic() > deadline
                else ""
            )  # fmt: skip
            if change <= enough or obstacle:
                error = math.inf
                if discount < 1:
                    error = (discount * change + noise) / (1 - discount)
                    error += 4 * ROUNDOFF * abs(offset)
                if error > method.tol and moves.can_end:
                    error = min(error, error_by_steps(moves, discount, values))
                if error <= method.tol or obstacle:
                    chosen = greedy(moves, discount, values)
                    values[:-1] += offset
                    return Found(values, chosen, error, turn, obstacle)
                enough = change * max(method.tol / error / 2, 1e-3)
            if method.policy_sweeps == math.inf:
                if discount == 1:  # Inexact values could favour a policy that never ends.
                    chosen = np.where(can_end(moves, chosen), chosen, earlier)
                    earlier = chosen.copy()
                values = policy_values(moves.only(chosen), discount, values, enough / 4)
                values[:-1] -= 0 if moves.can_end else values[0]
            elif method.policy_sweeps:
                turns = range(turn, turn + int(method.policy_sweeps))
                close = max(enough / 4, change / 100)
                sweeps(moves.only(chosen), discount, values, chosen, turns, close)
