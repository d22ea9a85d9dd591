"""Bellman backups over every state."""

from typing import Any

import numpy as np

from ....compute.compiling import Floats, Ints, kernel, u


@kernel
def sweep(
    firsts: Ints,
    rewards: Floats,
    starts: Any,
    targets: Any,
    chances: Floats,
    discount: float,
    values: Floats,
    fresh: Floats,
    chosen: Ints,
    centred: bool,
    first_turn: int,
    last_turn: int,
    enough: float,
) -> tuple[int, float, float]:
    """Sweeps until the change is small enough. Gives the next turn, the change and an offset.

    If `fresh` is `values`, each backup sees those before it, and the direction alternates.
    Centred sweeps keep the first value at zero, and the change is half the range of the rises.
    Adding the offset then gives the middle of MacQueen's bounds.
    """
    size, change, offset = len(chosen), np.inf, 0.0
    for turn in range(first_turn, last_turn):
        low, high = np.inf, -np.inf
        origin, stride = (size - 1, -1) if turn % 2 and not centred else (0, 1)
        for place in range(size):
            state = u(origin + stride * place)
            best, best_choice = -np.inf, u(firsts[state])
            for choice in range(u(firsts[state]), u(firsts[state + u(1)])):
                ahead, outcome, end = 0.0, u(starts[choice]), u(starts[choice + u(1)])
                while outcome < end:
                    ahead += chances[outcome] * values[u(targets[outcome])]
                    outcome += u(1)
                worth = rewards[choice] + discount * ahead
                best_choice = choice if worth > best else best_choice
                best = worth if worth > best else best
            rise = best - values[state]
            low, high = rise if rise < low else low, rise if rise > high else high
            fresh[state], chosen[state] = best, best_choice
        change = high if high > -low else -low
        if centred:
            change, offset = (high - low) / 2, fresh[0]
            for place in range(size):
                values[place] = fresh[place] - offset
            offset += discount / (1 - discount) * (high + low) / 2
        if change <= enough:
            return turn + 1, change, offset
    return last_turn, change, offset
