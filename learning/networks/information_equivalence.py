"""Columns that are proxies for each other, which tests of independence cannot tell apart.

A column and its code each explain the other's edges away, so plain PC removes both. Here one of
them keeps the edge. That costs a few more tests for each edge that is removed.

See Lemeire, Meganck, Cartella and Liu, Conservative Independence-Based Causal Structure Learning
in Absence of Adjacency Faithfulness, 2012.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from .counts import BitmapIndex, complete_case_counts
from .graphs import Constraints
from .independence import Hypothesis, IndependenceTest

Pair = tuple[int, int]
Accepted = tuple[float, Hypothesis]  # with its p-value

_MOST_UNEXPLAINED = 0.1


def determines(index: BitmapIndex, *variables: int) -> bool:
    """Whether knowing the others removes nine tenths of the errors in guessing the last.

    That is Goodman and Kruskal's lambda. It allows for a code that has a few slips.
    """
    if (counts := complete_case_counts(index, np.array(variables, np.int64))) is None:
        return False
    counts = counts.reshape(-1, counts.shape[-1])
    errors = counts.sum() - counts.max(axis=1).sum()
    return bool(errors < _MOST_UNEXPLAINED * (counts.sum() - counts.sum(axis=0).max()))


class Proxies:
    """Overrules a test in which a variable is masked by a proxy with a lesser claim to the edge.

    A variable given is a proxy if independence is also accepted with their places swapped.
    """

    def __init__(self, test: IndependenceTest, constraints: Constraints) -> None:
        self._test, self._required = test, constraints.required | constraints.required.T
        self._allowed = constraints.allowed | constraints.allowed.T
        # For each pair that earlier rounds have parted, every variable that was given.
        self.separated_by: dict[Pair, set[int]] = {}
        # One order for all edges keeps them on the same proxy. The last key counts first.
        keys = (
            -np.arange(len(self._allowed)),  # a name that sorts earlier
            [test.index.weights[x >= 0].sum() for x in test.index.codes],  # fewer blanks
            constraints.allowed.sum(axis=1),  # more possible children
            self._required.sum(axis=1),  # more required edges
            -test.index.cards,  # fewer states
        )
        self._priority: list[int] = np.argsort(np.lexsort(keys)).tolist()

    def without_masked(self, accepted: list[Accepted]) -> list[Accepted]:
        """Each pair's best hypothesis or, if that is masked, all of its others that are not."""
        best = {members[-2:]: (p_value, members) for p_value, members in sorted(accepted)}
        masked = self._masked([members for _, members in best.values()])
        others = [(p, members) for p, members in accepted if best[members[-2:]][1] in masked]
        masked |= self._masked([members for _, members in others])
        return [(p, members) for p, members in (*best.values(), *others) if members not in masked]

    def _masked(self, hypotheses: Sequence[Hypothesis]) -> set[Hypothesis]:
        swaps = [
            (members, (*(v for v in members[:-2] if v != rival), x, rival, y))
            for members in hypotheses
            for x, y in (members[-2:], members[:-3:-1])
            for rival in members[:-2]
            if self._has_priority(x, rival, y)
        ]
        if not swaps:
            return set()
        p_values = self._test.p_values([swapped for _, swapped in swaps])
        return {members for members, _ in compress(swaps, p_values > self._test.significance)}

    def _has_priority(self, x: int, rival: int, y: int) -> bool:
        """Whether the edge to y belongs to x, if the rival could as well have it."""
        if (rival, y) in self.separated_by:
            return x in self.separated_by[rival, y]
        is_ahead = self._priority[x] > self._priority[rival] or not self._allowed[rival, y]
        return is_ahead and not self._required[rival, y]
