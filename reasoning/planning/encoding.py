"""A ground task as the arrays that the kernels read."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np

from .conditions import Condition, literals_in
from .formulas import Cost
from .grounding import GroundTask
from .kernels.layout import BUCKETS, MOST_COST, Moves, Relaxed, Scratch


class Encoded:
    """
    Attributes:
        facts: the bit of each literal that has one, and of each disjunction.
        scale: what costs have been multiplied by.
    """

    def __init__(self, task: GroundTask, counting_steps: bool = False) -> None:
        operators = task._operators
        self.facts: dict[Any, int] = {2 * fact: bit for bit, fact in enumerate(task._matter, 1)}
        conditions = [task._goal, *(own.precondition for own in operators)]
        conditions += [condition for own in operators for condition, _ in own.effects[1:]]
        for literal in literals_in(tuple(dict.fromkeys(chain.from_iterable(conditions)))):
            self.facts.setdefault(literal, len(self.facts) + 1)
        facts = self.facts
        self._rules: list[tuple[list[int], int]] = []
        needs, adds, deletes, first = [], [], [], [0]
        for operator in operators:
            for condition, literals in operator.effects:
                needs.append(self._bits(operator.precondition + condition))
                adds.append([facts[own] for own in literals if own in facts])
                deletes.append([facts[own ^ 1] for own in literals if own & 1])
            first.append(len(needs))
        goal = self._bits(task._goal)
        self._rules.append((goal, len(facts) + 1))
        self.size = len(facts) + 2
        needs += [own for own, _ in self._rules]
        adds += [[head] for _, head in self._rules]
        first.append(len(needs))

        true = [0, *(facts.get(2 * own + (own not in task._initial), 0) for own in task._matter)]
        bits = np.zeros(-(-self.size // 64) * 64, np.bool_)
        bits[true] = True
        self.start = np.packbits(bits, bitorder="little").view("<u8").astype(np.uint64)

        self.scale, prices = _scaled([own.cost for own in operators], self.size)
        costs = np.append(np.ones(len(prices)) if counting_steps else prices, 0).astype(np.int64)
        owner = np.repeat(np.arange(len(costs), dtype=np.uint32), np.diff(first))
        need_lists, add_lists = _packed(needs), _packed(adds)
        users, makers = _inverted(need_lists, self.size), _inverted(add_lists, self.size)
        sizes = np.diff(need_lists[: len(needs) + 1]).astype(np.int32)
        starts = np.array(first, np.uint32)
        self.relaxed = Relaxed(
            need_lists, add_lists, users, makers, owner, starts, sizes, costs[owner]
        )
        # An action is looked at only in states that have its key, so that should be a rare fact.
        rank = (np.diff(users[: self.size + 1]) + len(needs) * bits[: self.size]).tolist()
        keys = _packed([[min(needs[effect], key=rank.__getitem__)] for effect in first[:-2]])
        negation = np.array([0, *(facts.get(2 * own + 1, 0) for own in task._matter)], np.uint32)
        self.moves = Moves(_packed(deletes), negation, _inverted(keys, self.size), prices)

    def _bits(self, condition: Condition) -> list[int]:
        return [self.facts.get(part) or self._derived(part) for part in condition] or [0]

    def _derived(self, options: tuple[Condition, ...]) -> int:
        bodies = list(map(self._bits, options))
        head = self.facts[options] = len(self.facts) + 1
        self._rules += [(body, head) for body in bodies or [[head]]]
        return head

    def scratch(self) -> Scratch:
        effects, entries = len(self.relaxed.sizes), len(self.relaxed.adds) + self.size
        return Scratch(
            value=np.zeros(self.size, np.int64),
            via=np.zeros(self.size, np.uint32),
            marks=np.zeros(self.size, np.uint32),
            stack=np.zeros(1 << self.size.bit_length(), np.uint32),
            waiting=np.zeros(effects, np.int32),
            left=np.zeros(effects, np.int64),
            support=np.zeros(effects, np.uint32),
            cut=np.zeros(entries, np.uint32),
            used=np.zeros(len(self.relaxed.first), np.int64),
            links=np.zeros(BUCKETS + 2 * entries, np.uint32),
            heap=np.empty((entries, 3)),
        )


def _scaled(costs: list[Cost], facts: int) -> tuple[Fraction, Any]:
    """Costs as the smallest whole numbers in the same ratios, so that sums and ties are exact.

    If those are too large, the heuristics round down, which keeps them admissible.
    """
    distinct = {cost for cost in costs if cost} or {1}
    most = Fraction(MOST_COST // (2 * facts)) / max(distinct)
    scale = Fraction(
        math.lcm(*{cost.denominator for cost in distinct}),
        math.gcd(*{cost.numerator for cost in distinct}),
    )
    if scale > most:  # A power of two changes no digits.
        scale = Fraction(2) ** math.floor(math.log2(most))
    prices = {cost: float(cost * scale) for cost in (0, *distinct)}
    return scale, np.array([prices[cost] for cost in costs], np.float64)


def _packed(lists: Sequence[list[int]]) -> Any:
    starts = np.cumsum([len(lists) + 1, *map(len, lists)])
    return np.concatenate([starts, np.fromiter(chain.from_iterable(lists), np.int64)]).astype("u4")


def _inverted(lists: Any, size: int) -> Any:
    """For each item, the lists that hold it."""
    starts, items = lists[: lists[0]], lists[lists[0] :]
    holders = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    ends = np.cumsum(np.append(size + 1, np.bincount(items, minlength=size)))
    return np.concatenate([ends, holders[np.argsort(items, kind="stable")]]).astype("u4")
