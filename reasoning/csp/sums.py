"""Linear sums in 64-bit whole numbers, with no overflow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ...datasets.errors import TooLarge
from .kernels.layout import LARGEST
from .values import Domain, Exact, common_unit


@dataclass(frozen=True)
class WholeSum:
    """The sum is `constant + unit * total`, where `total` adds up steps times places or entries.

    If that would not fit, the tables are rounded and `total` may be out by up to `error`.
    """

    constant: Exact
    unit: Exact
    steps: list[int]
    tables: list[list[int] | None]
    least: int
    most: int
    error: int

    def most_for(self, total: int) -> Exact:
        """The most that the sum can be at this total."""
        return self.constant + self.unit * (total + self.error)

    def bounds(self, relation: str, bound: Exact) -> tuple[int, int]:
        """Of `total`. Under !=, both are the one total to avoid."""
        target = bound - self.constant
        target = target if self.unit == 1 else Fraction(target) / self.unit
        below, above = math.floor(target), math.ceil(target)
        under, over = self.least - 1, self.most + 1
        low, high = {
            "==": (above, below),
            "!=": (above, above) if above == below else (over, over),
            "<=": (under, below),
            "<": (under, above - 1),
            ">=": (above, over),
            ">": (below + 1, over),
        }[relation]
        return min(max(low - self.error, under), over), min(max(high + self.error, under), over)


def whole_sum(weights: Sequence[Exact], domains: Sequence[Domain]) -> WholeSum:
    """Over weights that are not zero."""
    pairs = list(zip(weights, domains, strict=True))
    constant = sum(weight * domain.start for weight, domain in pairs)
    unit, steps = common_unit([weight * d.step if d.reach else 0 for weight, d in pairs])
    tables = [domain.table for domain in domains]
    spans = [step * domain.reach for step, domain in zip(steps, domains, strict=True)]
    error, size = 0, sum(map(abs, spans))
    if size > LARGEST:
        if any(domain.is_wide for domain in domains):
            raise TooLarge(
                f"A sum over long ranges takes more than {LARGEST:.2g} steps from its least value "
                "to its greatest. Narrow the ranges, or round the weights."
            )
        coarser = 2 * size // LARGEST + 1
        rounded = [
            [abs(step) * entry // coarser for entry in domain.table or range(domain.size or 1)]
            for step, domain in zip(steps, domains, strict=True)
        ]
        steps = [-1 if step < 0 else 1 for step in steps]
        spans = [step * table[-1] for step, table in zip(steps, rounded, strict=True)]
        unit, error, tables = unit * coarser, len(steps) + 1, list(rounded)
    least, most = sum(min(span, 0) for span in spans), sum(max(span, 0) for span in spans)
    return WholeSum(constant, unit, [step or 1 for step in steps], tables, least, most, error)
