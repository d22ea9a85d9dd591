"""PC-stable (Colombo and Maathuis, 2014): an edge goes once some variables explain it away."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, compress, count, islice

import numpy as np
import scipy

from ...datasets.errors import require_between, require_choice
from ...reasoning.compute.budget import require_time
from ...reasoning.compute.compiling import Flags, Floats, Ints
from ...reasoning.compute.jobs import run_spans
from ...reasoning.compute.progress import progress
from .graphs import Constraints, forced_arrow
from .kernels.counting import Columns
from .kernels.testing import ROWS_PER_FREEDOM, dependences

Test = tuple[int, ...]  # the variables given, and then the two

_MOST_GIVEN = 5
_TESTS_AT_ONCE = 5000
_SECONDS_FOR_A_ROW = 5e-10


def independence(columns: Columns, tests: Sequence[Test], test: str) -> Floats:
    """The p-values, each on the rows that have all of its variables. The tests are of one size."""
    results, seconds = np.empty((2, len(tests))), 5e-7 + _SECONDS_FOR_A_ROW * columns.codes.shape[1]
    work = partial(dependences, columns, np.array(tests, np.int64), test == "g", results)
    run_spans(work, len(tests), seconds, "Testing")
    return np.where(results[0], scipy.special.chdtrc(*results), 1.0)


def pc_stable(columns: Columns, rules: Constraints, test: str, significance: float) -> Flags:
    require_choice("test", test, ("chi_squared", "g"))
    require_between("significance", significance, 0, 1)
    joined, pinned = rules.allowed | rules.allowed.T, rules.required | rules.required.T
    separators: dict[tuple[int, int], tuple[float, list[int]]] = {}
    for size in count():
        # Neighbours are fixed for the round, so that the order of the tests does not matter.
        neighbours = [row.nonzero()[0].tolist() for row in joined]
        if size > min(_MOST_GIVEN, max(map(len, neighbours)) - 1):
            break
        pairs = np.argwhere(np.triu(joined & ~pinned)).tolist()
        _require_affordable(joined.sum(axis=1), joined & ~pinned, size, columns.codes.shape[1])
        with progress(f"Testing, given {size}", len(pairs)) as advance:
            waiting = _tests(columns, pairs, neighbours, size, advance)
            while tests := list(islice(waiting, _TESTS_AT_ONCE)):
                chances = independence(columns, tests, test)
                passed = zip(chances.tolist(), tests, strict=True)
                for chance, (*given, x, y) in compress(passed, (chances > significance).tolist()):
                    joined[x, y] = joined[y, x] = False
                    separators[x, y] = max(separators.get((x, y), (0.0, [])), (chance, given))
    colliders = [
        (separators[a, b][0], a, middle, b)
        for middle, near in enumerate(joined)
        for a, b in combinations(near.nonzero()[0].tolist(), 2)
        if (a, b) in separators and middle not in separators[a, b][1]
    ]
    return _orient(
        joined,
        rules,
        [edge for _, a, m, b in sorted(colliders, reverse=True) for edge in ((a, m), (b, m))],
    )


def _require_affordable(degrees: Ints, tested: Flags, size: int, rows: int) -> None:
    ends = zip(degrees.tolist(), tested.sum(axis=1).tolist(), strict=True)
    tests = sum(pairs * math.comb(degree - 1, size) for degree, pairs in ends if pairs)
    require_time(
        tests * (5e-6 + _SECONDS_FOR_A_ROW * rows),
        f"PC's next {tests:,} tests",
        "Lower significance, use the method hill_climbing",
    )


def _tests(
    columns: Columns,
    pairs: list[list[int]],
    neighbours: list[list[int]],
    size: int,
    advance: Callable[[int], object],
) -> Iterator[Test]:
    """Each pair, given each set of that many neighbours of one of them."""
    cards, rows = columns.cards.tolist(), columns.codes.shape[1]
    # The fewest settings that the rest of a set can have, to pass over tests that lack the rows.
    fewest = (
        [math.prod(sorted(cards[v] for v in own)[: size - 1]) for own in neighbours] if size else []
    )
    for x, y in pairs:
        if size:
            needed = ROWS_PER_FREEDOM * (cards[x] - 1) * (cards[y] - 1)
            sides = (
                [v for v in neighbours[a] if v != b and needed * fewest[a] * cards[v] <= rows]
                for a, b in ((x, y), (y, x))
            )
            yield from {(*given, x, y) for side in sides for given in combinations(side, size)}
        else:
            yield x, y
        advance(1)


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
