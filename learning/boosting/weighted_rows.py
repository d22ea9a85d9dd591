"""The rows that a weighted table stands for."""

import numpy as np
import pandas as pd

from ...datasets.encoded import Encoded
from .._base.targets import Target

_FEW_ROWS, _MOST_COUNTED_ROWS = 500, 20_000
_MOST_REPEATS = 200_000


def rows_to_fit(table: Encoded, target: Target) -> tuple[Encoded, Target]:
    """Without the rows of no weight. A table of counts has its rows repeated instead.

    Holding out one of its rows would take every case of that kind from the training rows.
    """
    if (weights := target.weights) is None:
        return table, target
    if _are_counts(table, target):
        counts = weights / weights[weights > 0].min() if (weights % 1).any() else weights
        repeats = np.ceil(counts * min(1, _MOST_REPEATS / counts.sum())).astype(int)
        rows = np.arange(len(table)).repeat(repeats)
        cases = target.take(rows)._replace(weights=weights[rows] / repeats[rows])
        if cases.groups is None:  # They are not copies.
            cases = cases._replace(groups=np.arange(len(rows)))
        return table.take(rows), cases
    rows = np.flatnonzero(weights)
    return (table, target) if len(rows) == len(table) else (table.take(rows), target.take(rows))


def _are_counts(table: Encoded, target: Target) -> bool:
    """Whether most rows share their inputs with another, and the weights seem to count cases.

    They do if they are whole and the table is small, or if no two rows have the same target too.
    """
    if target.weights is None or len(table) > _MOST_COUNTED_ROWS:
        return False
    are_whole = not (target.weights % 1).any()
    if target.classes is None and not are_whole:  # Quantities differ anyway.
        return False
    cells = pd.DataFrame(np.vstack([table.numbers, table.codes]).T)
    if cells.duplicated(keep=False).mean() <= 0.5:
        return False
    is_small = are_whole and len(table) <= _FEW_ROWS
    return is_small or not cells.assign(y=target.values).duplicated().any()
