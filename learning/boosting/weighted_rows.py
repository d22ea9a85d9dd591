"""The rows that a weighted table stands for."""

import numpy as np
import pandas as pd

from ...datasets.encoded import Encoded
from .._base.targets import Target

_MOST_COUNTED_ROWS = 20_000
_MOST_REPEATS = 200_000


def rows_to_fit(table: Encoded, target: Target) -> tuple[Encoded, Target]:
    """Without the rows of no weight. A table of counts has its rows repeated instead.

    Holding out one of its rows would take every case of that kind from the training rows.
    """
    if (weights := target.weights) is None:
        return table, target
    if _are_counts(table, target):
        repeats = np.ceil(weights * min(1, _MOST_REPEATS / weights.sum())).astype(int)
        rows = np.arange(len(table)).repeat(repeats)
        return table.take(rows), target.take(rows)._replace(weights=weights[rows] / repeats[rows])
    rows = np.flatnonzero(weights)
    return (table, target) if len(rows) == len(table) else (table.take(rows), target.take(rows))


def _are_counts(table: Encoded, target: Target) -> bool:
    """Whole weights, on rows that all differ, but mostly in nothing but the target."""
    if target.weights is None or len(table) > _MOST_COUNTED_ROWS or (target.weights % 1).any():
        return False
    cells = pd.DataFrame(np.vstack([table.numbers, table.codes]).T)
    is_shared = cells.duplicated(keep=False)
    return bool(is_shared.mean() > 0.5 and not cells.assign(y=target.values).duplicated().any())
