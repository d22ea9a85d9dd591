"""Sweeps, and the values of a single policy. Nothing here promises accuracy: bounds judge it."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from ....compute.compiling import Floats, Ints
from ..kernels.sweeping import sweep
from ..moves import Moves

_OUTCOMES_AT_ONCE = 2e7  # Python gets to see Ctrl-C between calls.
_MOST_DENSE, _FIRST_SWEEPS, _MOST_KRYLOV_STEPS = 150, 200, 300
_MOST_BAND_WORK = 2e10


def sweeps(
    moves: Moves, discount: float, values: Floats, chosen: Ints, turns: range, enough: float
) -> tuple[int, float, float]:
    """As the kernel. Where nothing ends, values far from the truth differ from it by a constant."""
    centred = not moves.can_end
    fresh = np.empty_like(values) if centred else values
    at_once = max(1, int(_OUTCOMES_AT_ONCE / (len(moves.targets) + 20)))
    for first in turns[::at_once]:
        last = min(first + at_once, turns.stop)
        turn, change, offset = sweep(
            *moves.arrays, discount, values, fresh, chosen, centred, first, last, enough
        )
        if change <= enough:
            break
    return turn, change, offset


def policy_values(policy: Moves, discount: float, guess: Floats, enough: float) -> Floats:
    """For one choice in each state: directly if that is cheap, and otherwise by iteration."""
    values, size = guess.copy(), policy.size
    if size > _MOST_DENSE:
        turns, chosen = range(_FIRST_SWEEPS), np.empty(size, np.int64)
        _, change, offset = sweeps(policy, discount, values, chosen, turns, enough)
        values[:-1] += offset
        if change <= max(enough, policy.noise(values)):
            return values
    with suppress(np.linalg.LinAlgError, RuntimeError), np.errstate(all="ignore"):  # singular
        solved = np.append(_solved(policy, discount, values[:-1], enough), 0.0)
        misses = [abs(policy.worths(x, discount) - x[:-1]).max() for x in (solved, values)]
        if misses[0] <= max(misses[1], policy.noise(solved)) and abs(solved).max() < 1e200:
            return solved
    return values


def _solved(policy: Moves, discount: float, guess: Floats, enough: float) -> Any:
    if policy.size <= _MOST_DENSE:
        system = np.eye(policy.size) - discount * policy.matrix.toarray()[:, :-1]
        return np.linalg.solve(system, policy.rewards)
    system = sparse.eye_array(policy.size, format="csr") - discount * policy.matrix[:, :-1]
    if _band_work(system) <= _MOST_BAND_WORK:
        return linalg.splu(system.tocsc()).solve(policy.rewards)
    return linalg.bicgstab(
        system, policy.rewards, guess, rtol=1e-15, atol=enough, maxiter=_MOST_KRYLOV_STEPS
    )[0]


def _band_work(system: Any) -> float:
    """What factorising might cost. A few hubs, such as a state to restart in, add little."""
    links = sparse.csr_array(abs(system) + abs(system.T))
    hubs = np.argsort(-np.diff(links.indptr), kind="stable")[:20]
    rest = np.delete(np.arange(links.shape[0]), hubs)
    links = links[rest][:, rest]
    places = csgraph.reverse_cuthill_mckee(links, symmetric_mode=True).argsort()
    entries, widths = links.tocoo(), np.zeros(len(rest))
    np.maximum.at(widths, entries.row, (places[entries.row] - places[entries.col]).astype(float))
    return float(widths @ widths)
