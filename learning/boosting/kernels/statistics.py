"""Ordered target statistics, in which no row's own target has a part."""

from typing import Any

from ....datasets.labels import Codes
from ....reasoning._jit.compiler import Floats, Ints, kernel


@kernel
def running_means(
    order: Ints, codes: Codes, outcome: Floats, weights: Any, sums: Floats, totals: Floats
) -> None:
    """Replaces each row's outcome by the mean of its category's rows that come before it.

    `sums` and `totals` are by category, and start as the prior's.
    """
    for row in order:
        code, amount = codes[row], outcome[row] * weights[row]
        outcome[row] = sums[code] / totals[code]
        sums[code] += amount
        totals[code] += weights[row]
