"""PC-stable (Colombo and Maathuis, 2014): an edge goes once some variables explain it away."""

import math
from itertools import combinations, count

import numpy as np
from scipy.special import chdtrc

from ...datasets.errors import TooLarge, require_between, require_choice
from ...reasoning.compute.budget import current_limits, seconds_text
from ...reasoning.compute.compiling import Flags
from ...reasoning.compute.progress import progress
from .graphs import Constraints, forced_arrow
from .kernels.counting import Columns
from .kernels.testing import dependence

_MOST_GIVEN = 5


def independence(columns: Columns, x: int, y: int, given: tuple[int, ...], test: str) -> float:
    """The p-value, on the rows that have all these variables."""
    statistic, freedom = dependence(columns, np.array([*given, x, y], np.int64), test == "g")
    return float(chdtrc(freedom, statistic)) if freedom else 1.0


def pc_stable(columns: Columns, rules: Constraints, test: str, significance: float) -> Flags:
    require_choice("test", test, ("chi_squared", "g"))
    require_between("significance", significance, 0, 1)
    joined, pinned = rules.allowed | rules.allowed.T, rules.required | rules.required.T
    separators: dict[tuple[int, int], tuple[float, tuple[int, ...]]] = {}
    for size in count():
        # Neighbours are fixed for the round, so that the order of the tests does not matter.
        neighbours, pairs = (
            [np.flatnonzero(row).tolist() for row in joined],
            np.argwhere(np.triu(joined & ~pinned)).tolist(),
        )
        if size > min(_MOST_GIVEN, max(map(len, neighbours)) - 1):
            break
        tests = sum(math.comb(len(neighbours[v]) - 1, size) for pair in pairs for v in pair)
        if (seconds := tests * (1e-5 + 5e-10 * columns.codes.shape[1])) > current_limits().seconds:
            raise TooLarge(
                f"PC would need {tests:,} more tests, or about {seconds_text(seconds)}. "
                "Lower significance, or use the method hill_climbing."
            )
        with progress(f"Testing, given {size}", len(pairs)) as advance:
            for x, y in pairs:
                options = {
                    given
                    for a, b in ((x, y), (y, x))
                    for given in combinations([v for v in neighbours[a] if v != b], size)
                }
                likeliest = max(
                    (
                        (independence(columns, x, y, given, test), given)
                        for given in sorted(options)
                    ),
                    default=(0.0, ()),
                )
                if likeliest[0] > significance:
                    joined[x, y], joined[y, x], separators[x, y] = False, False, likeliest
                advance(1)
    colliders = [
        (chance, a, middle, b)
        for (a, b), (chance, given) in separators.items()
        for middle in np.flatnonzero(joined[a] & joined[b]).tolist()
        if middle not in given
    ]
    return _orient(
        joined,
        rules,
        [edge for _, a, m, b in sorted(colliders, reverse=True) for edge in ((a, m), (b, m))],
    )


def _orient(joined: Flags, rules: Constraints, wanted: list[tuple[int, int]]) -> Flags:
    """A graph of the class found. Where the findings conflict, the earlier of `wanted` wins."""
    arrows, loose, reaches = np.zeros_like(joined), joined.copy(), np.eye(len(joined), dtype=bool)

    def point(a: int, b: int) -> bool:
        if (
            not (loose[a, b] and rules.allowed[a, b])
            or reaches[b, a]
            or arrows[:, b].sum() >= rules.most_parents
        ):
            return False
        arrows[a, b], loose[a, b], loose[b, a] = True, False, False
        reaches[reaches[:, a]] |= reaches[b]
        return True

    for a, b in [*np.argwhere(rules.required), *np.argwhere(loose & ~rules.allowed.T), *wanted]:
        point(a, b)
    while loose.any():
        a, b = forced_arrow(arrows, loose) or np.argwhere(loose)[0]
        if not (point(a, b) or point(b, a)):
            loose[a, b] = loose[b, a] = False
    return arrows
