"""Directions that a graph's colliders seem to fix, but that a nearly as good graph would not.

A CPDAG takes each edge, and each missing edge, as certain. Here three things are doubted:

1. A weak arc, whose removal costs little. It makes no collider.
2. An arc that costs little to turn, once its ends have chosen their parents again from both of
   their families. It may point either way, and the pairs that the new graph joins may be joined.
   Any arc can be turned at the price of more edges, which must then cancel exactly to mimic a
   collider. So a graph that only adds edges has a far smaller margin than one that trades them.
3. The gap between two variables that have many neighbours in common. A search tries many sets of
   those, and may find one by which the paths happen to cancel. Such a gap makes no collider.

Meek's rules then start from the colliders that are left. It costs about five families' scores for
each arc. The margins were chosen on simulated tables; `benchmarks/directions.py` measures them.

See Meek, Causal Inference and Causal Explanation with Background Knowledge, 1995.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...reasoning._jit.compiler import Flags
from .cpdag import close_by_meeks_rules, in_colliders, nonadjacent
from .graphs import Constraints, topological_order
from .scores import FamilyScore

_WEAK, _TRADING, _ADDING = 3.0, 10.0, 0.5  # margins of the score, in nats
_MANY_NEIGHBOURS = 3


class Directions(NamedTuple):
    firm: Flags
    doubtful: Flags  # These may make or break a collider.


def firm_directions(
    edges: Flags,
    score: FamilyScore,
    constraints: Constraints,
    design_effect: Callable[[int, int], float],
) -> Directions:
    """The arcs that point the same way in the graphs that are nearly tied with this one."""
    is_fixed, has_detour = edges & ~constraints.either_way.T, _detours(edges)
    shaky, joined = edges & constraints.unclaimed, edges | _crowded(edges)
    families = [set(np.flatnonzero(x).tolist()) for x in edges.T]
    scores = [score.neighbours(v, sorted(x), None) for v, x in enumerate(families)]
    for a, b in np.argwhere(edges).tolist():
        effect, of_a, of_b = design_effect(a, b), families[a], families[b] - {a}
        shaky[a, b] |= not scores[b][b] >= scores[b][a] + _WEAK * effect
        # Turning a covered arc gives an equivalent graph, and turning one with a detour a cycle.
        if is_fixed[a, b] or of_a == of_b or has_detour[a, b]:
            continue
        new_a, to_a = _grow_shrink(score, constraints, a, of_a | {b}, of_a | of_b)
        new_b, to_b = _grow_shrink(score, constraints, b, of_b, of_a | of_b)
        only_adds = to_a >= of_a and to_b >= of_b and (to_a, to_b) != (of_a | {b}, of_b)
        margin = _ADDING if only_adds else _TRADING * effect
        if new_a + new_b + margin > scores[a][a] + scores[b][b]:
            shaky[a, b] = joined[list(to_a), a] = joined[list(to_b), b] = True
    trusted, apart = edges & ~shaky, nonadjacent(joined)
    directed = in_colliders(trusted, apart) | (trusted & is_fixed)
    close_by_meeks_rules(directed, (trusted | trusted.T) & ~(directed | directed.T), apart)
    beside_gap = _paths(edges | edges.T, nonadjacent(edges) & ~apart) > 0
    return Directions(edges & (directed | is_fixed), edges & (shaky | beside_gap | beside_gap.T))


def _grow_shrink(
    score: FamilyScore, constraints: Constraints, child: int, parents: set[int], pool: set[int]
) -> tuple[float, set[int]]:
    """Adds or removes whichever of the pool gains most, until none does."""
    allowed, required = constraints.allowed[:, child], constraints.required[:, child]
    movable = [v for v in sorted(pool) if allowed[v] and not required[v]]
    while True:
        candidates = np.zeros_like(allowed)
        candidates[movable] = len(parents) < constraints.max_parents
        scores = score.neighbours(child, sorted(parents), candidates)
        best = max(movable, key=scores.__getitem__, default=child)
        if not scores[best] > scores[child] + score.tolerance:
            return scores[child], parents
        parents = parents ^ {best}


def _crowded(edges: Flags) -> Flags:
    """The pairs with many common neighbours, unless all of those are their children."""
    common = _paths(edges | edges.T, edges | edges.T)
    return (common >= _MANY_NEIGHBOURS) & (common > _paths(edges, edges.T))


def _paths(first: Flags, second: Flags) -> np.ndarray:
    """By start and end, the number of ways to take one step of each kind."""
    return np.asarray(first.astype(np.float32) @ second.astype(np.float32))


def _detours(edges: Flags) -> Flags:
    """Whether a path of two arcs or more leads from one variable to another."""
    detours = np.zeros_like(edges)
    for v in reversed(topological_order(edges)):
        detours[v] = (edges[edges[v]] | detours[edges[v]]).any(axis=0)
    return detours
