"""How often prediction intervals held the targets of rows that played no part in setting them.

An interval holds its share of the errors that it was made from by construction. So each fold's
rows are tried against intervals from the other folds' errors, or in time order the earlier ones'.
"""

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError
from ..calibration.conformal import Errors
from ..calibration.weights import effective_rows, wilson
from .evaluation_result import Evaluation
from .metrics import pool

_MOST_PARTS, _MOST_RANGES, _ROWS_IN_A_RANGE = 10, 5, 60


def coverage(evaluation: Evaluation, level: float) -> pd.DataFrame:
    """For all the winner's held-out rows, and then for each range of its predictions.

    It has the `least` and `most` prediction, the `rows`, the share `covered` with its 95% interval
    from `low` to `high`, and the intervals' median `width`.
    """
    rows = _tried(evaluation, level)
    count = min(_MOST_RANGES, len(rows) // _ROWS_IN_A_RANGE)
    ranges = rows.groupby(rows["predicted"].rank(pct=True).mul(count).map(np.ceil))
    parts = [rows, *(part for _, part in ranges if len(part) < len(rows))]
    return pd.DataFrame(map(_described, parts))


def coverage_in_time_order(evaluation: Evaluation, level: float) -> float | None:
    """Intervals from shuffled folds can be too narrow for rows that come later."""
    later, best = evaluation.time_scores, evaluation.best
    if later is None or evaluation._recent is not None or best not in later.summary.index:
        return None
    rows = later._first(best)
    low, high = evaluation.models[best]._errors.interval(rows.predicted, level)
    return float(np.average((low <= rows.actual) & (rows.actual <= high), weights=rows.weights))


def _tried(evaluation: Evaluation, level: float) -> pd.DataFrame:
    """The rows that the intervals were made from."""
    held_out, plan = evaluation.scores._first(evaluation.best), evaluation._experiment.plan
    if (recent := evaluation._recent) is not None:
        held_out, plan = pool(recent.runs), recent.experiment.plan
    predicted, actual = held_out.predicted, held_out.actual
    weights = np.ones(len(actual)) if held_out.weights is None else held_out.weights
    tested = np.concatenate([fold.test for fold in plan.folds if fold.repeat == 0])
    groups = None if plan.groups is None else plan.groups[tested]
    folds = np.searchsorted(held_out.fold_ends, np.arange(len(actual)), "right")
    parts = folds * _MOST_PARTS // (folds[-1] + 1)
    low, high = np.full((2, len(actual)), np.nan)
    for part in np.unique(parts):
        own, rest = parts == part, (parts != part) if plan.times is None else (parts < part)
        others = None if groups is None else groups[rest]
        if rest.any() and effective_rows(weights[rest], others) * (1 - level) >= level:
            errors = Errors.of(predicted[rest], actual[rest], weights[rest], others)
            low[own], high[own] = errors.interval(predicted[own], level)
    if np.isnan(low).all():
        raise InputError(f"There are too few held-out rows to test {level:.0%} intervals.")
    rows = {
        "predicted": predicted,
        "is_covered": (low <= actual) & (actual <= high),
        "width": high - low,
        "weight": weights,
        "group": np.arange(len(actual)) if groups is None else groups,
    }
    return pd.DataFrame(rows).dropna()


def _described(rows: pd.DataFrame) -> dict[str, float]:
    covered = float(np.average(rows["is_covered"], weights=rows["weight"]))
    low, high = wilson(covered, effective_rows(rows["weight"].to_numpy(), rows["group"].to_numpy()))
    return {
        "least": rows["predicted"].min(),
        "most": rows["predicted"].max(),
        "rows": len(rows),
        "covered": covered,
        "low": low,
        "high": high,
        "width": rows["width"].median(),
    }
