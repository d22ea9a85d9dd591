"""PC-stable: a graph from tests of conditional independence.

1. Skeleton. From the complete graph, remove each edge whose ends are independent given some of the
   neighbours of one of them: first none, then one, and so on up to five.
2. V-structures. Where a - m - b has no edge from a to b, and m is not in their separating set,
   direct both edges into m.
3. Direct what follows by Meek's rules, and then the rest, so that the result is one DAG.

With n variables of at most d neighbours, the sets of size k take up to n * d * C(d - 1, k) tests.
See Colombo and Maathuis, Order-Independent Constraint-Based Causal Structure Learning, 2014.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import combinations, compress, islice
from typing import NamedTuple

import numpy as np

from ...reasoning._base.limits import require_time
from ...reasoning._base.progress import progress
from ...reasoning._jit.compiler import Flags
from .graphs import Constraints
from .independence import ROWS_PER_FREEDOM, Hypothesis, IndependenceTest
from .information_equivalence import Accepted, Pair, Proxies, determines

_MOST_GIVEN = 5
_TESTS_AT_ONCE = 5000


class _SeparatingSet(NamedTuple):
    p_value: float
    given: list[int]


_NOT_SEPARATED = _SeparatingSet(0.0, [])


def pc_stable(test: IndependenceTest, constraints: Constraints) -> Flags:
    skeleton, separators = _skeleton(test, constraints)
    return constraints.orient(skeleton, _v_structures(test, skeleton, separators))


def _skeleton(
    test: IndependenceTest, constraints: Constraints
) -> tuple[Flags, dict[Pair, _SeparatingSet]]:
    """The pairs that stay adjacent, and the best separating set of each that a test parted."""
    adjacent = constraints.allowed | constraints.allowed.T
    optional = ~(constraints.required | constraints.required.T)
    proxies = Proxies(test, constraints)
    separators: dict[Pair, _SeparatingSet] = {}
    for size in range(_MOST_GIVEN + 1):
        if size >= adjacent.sum(axis=1).max():
            break
        # The graph is fixed for the round, so that the order of the tests does not matter.
        parted: dict[Pair, _SeparatingSet] = {}
        ever_given: defaultdict[Pair, set[int]] = defaultdict(set)
        for batch in _accepted(test, adjacent & optional, adjacent, size):
            for _, (*given, x, y) in batch:
                ever_given[x, y].update(given)
            _keep_best(parted, proxies.without_masked(batch))
        for x, y in parted:
            adjacent[x, y] = adjacent[y, x] = False
            proxies.separated_by[x, y] = proxies.separated_by[y, x] = ever_given[x, y]
        separators |= parted
    return adjacent, separators


def _v_structures(
    test: IndependenceTest, skeleton: Flags, separators: dict[Pair, _SeparatingSet]
) -> list[Pair]:
    """The edges into colliders, those of the highest p-value first."""
    unshielded = [
        (a, middle, b)
        for middle, neighbours in enumerate(skeleton)
        for a, b in combinations(neighbours.nonzero()[0].tolist(), 2)
        if not skeleton[a, b]
    ]
    ends = {(a, b) for a, _, b in unshielded}
    # Pairs that are forbidden both ways were never tested, yet their sets tell colliders too.
    for size in range(_MOST_GIVEN + 1):
        untested = np.zeros_like(skeleton)
        for a, b in ends - separators.keys():
            untested[a, b] = untested[b, a] = True
        for batch in _accepted(test, untested, skeleton, size) if untested.any() else ():
            _keep_best(separators, batch)
    # A set that all but determines one of the three separates the ends, however the edges point.
    fixes = cache(partial(determines, test.index))
    colliders = [
        (separator.p_value, a, middle, b)
        for a, middle, b in unshielded
        if (separator := separators.get((a, b)))
        and middle not in separator.given
        and not (separator.given and any(fixes(*separator.given, v) for v in (a, middle, b)))
    ]
    return [(end, middle) for _, a, middle, b in sorted(colliders, reverse=True) for end in (a, b)]


def _keep_best(separators: dict[Pair, _SeparatingSet], accepted: list[Accepted]) -> None:
    for p_value, (*given, x, y) in accepted:
        earlier = separators.get((x, y), _NOT_SEPARATED)
        separators[x, y] = max(earlier, _SeparatingSet(p_value, given))


def _accepted(
    test: IndependenceTest, tested: Flags, adjacent: Flags, size: int
) -> Iterator[list[Accepted]]:
    """In batches, the hypotheses that stand, of each `tested` pair given `size` neighbours."""
    ends = zip(adjacent.sum(axis=1).tolist(), tested.sum(axis=1).tolist(), strict=True)
    count = sum(pairs * math.comb(degree - 1, size) for degree, pairs in ends if pairs)
    require_time(
        count * (5e-6 + test.seconds_to_count),
        f"PC's next {count:,} tests",
        "Lower significance, use the default method",
    )
    pairs = np.argwhere(np.triu(tested)).tolist()
    with progress(f"Testing, given {size}", len(pairs)) as advance:
        waiting = _hypotheses(test, pairs, adjacent, size, advance)
        while hypotheses := list(islice(waiting, _TESTS_AT_ONCE)):
            p_values = test.p_values(hypotheses)
            results = zip(p_values.tolist(), hypotheses, strict=True)
            yield list(compress(results, (p_values > test.significance).tolist()))


def _hypotheses(
    test: IndependenceTest,
    pairs: list[list[int]],
    adjacent: Flags,
    size: int,
    advance: Callable[[int], object],
) -> Iterator[Hypothesis]:
    """Each pair, given each set of that many neighbours of one of them."""
    # A test that has a number needs no strata.
    cards, rows = np.where(test.is_number, 0, test.index.cards).tolist(), test.index.total_weight
    neighbours = [row.nonzero()[0].tolist() for row in adjacent]
    # The fewest strata that the rest of a set can have, to pass over tests that lack the rows.
    fewest = [math.prod(sorted(cards[v] for v in near)[: size - 1]) for near in neighbours if size]
    for x, y in pairs:
        if size:
            needed = ROWS_PER_FREEDOM * max(cards[x] - 1, 0) * max(cards[y] - 1, 0)
            sides = (
                [v for v in neighbours[a] if v != b and needed * fewest[a] * cards[v] <= rows]
                for a, b in ((x, y), (y, x))
            )
            yield from {(*given, x, y) for side in sides for given in combinations(side, size)}
        else:
            yield x, y
        advance(1)
