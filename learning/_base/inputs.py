"""What learners accept as rows, targets and weights."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, column_or_1d

from ...datasets._base.errors import InputError, counted, require_between, shown, warn
from ...datasets._base.types import ColumnLike, Label, TableLike
from ...datasets.encoded import Encoded
from ...datasets.frames import converted
from ...datasets.sample_design import unit_weight
from ...reasoning._jit.compiler import Floats, Ints
from .targets import Target

RowLike: TypeAlias = Mapping[str, object] | Mapping[Label, object] | ColumnLike | TableLike
"""One row: its cells by column or in order, or a table of one row."""


def as_frame(X: Any) -> pd.DataFrame:
    """A frame as it is; an array or a list of rows with its columns numbered."""
    if isinstance(X := converted(X), pd.DataFrame):
        return X
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "iuf":
        return pd.DataFrame(X, copy=False)
    if isinstance(X, list | tuple):
        X = np.array(X, object)  # NumPy would turn the numbers among strings into text
    return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False)).infer_objects()


def row_count(X: Any) -> int:
    X = X if hasattr(X, "shape") else converted(X)
    return (
        int(X.shape[0]) if hasattr(X, "shape") else len(X if hasattr(X, "__len__") else np.array(X))
    )


def check_pairing(X: Any, y: Any, noun: str = "target") -> None:
    """Rows pair with targets by position, as in scikit-learn, unless their labels say otherwise."""
    if row_count(X) != len(y):
        raise InputError(
            f"There are {counted(row_count(X), 'row')} but {counted(len(y), f'{noun} value')}."
        )
    if (
        not isinstance(X, pd.DataFrame | pd.Series)
        or not isinstance(y, pd.Series)
        or X.index.equals(y.index)
    ):
        return
    shared = X.index.isin(y.index) if X.index.nlevels == y.index.nlevels else np.zeros(1, bool)
    if shared.all():  # One of them was sorted, or was numbered anew: either pairing may be meant.
        raise InputError(
            f"The rows and the {noun} have the same index labels in different orders. Give the "
            f"{noun} with .loc[X.index] to pair them by label, or .to_numpy() to pair by position."
        )
    # A target that is only numbered from 0 was most likely made to match by position.
    if shared.any() and not y.index.equals(pd.RangeIndex(len(y))):
        warn(
            f"The rows and the {noun} share only some index labels, and are paired by position. "
            "Use .to_numpy() if this is meant."
        )


def as_target(X: Any, y: Any) -> pd.Series:
    """The target as a column with a value for each row."""
    if y is None:
        raise InputError("This learner requires y to be passed, but the target y is None.")
    if isinstance(y, str):
        raise InputError(f"y must hold the target's values, as in frame[{shown(y)}], not its name.")
    y = converted(y)
    is_flat = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c"
    if not (is_flat or isinstance(y, pd.Series | pd.Categorical)):
        y = column_or_1d(np.array(y, object) if isinstance(y, list | tuple) else y, warn=True)
    check_pairing(X, y)
    column = y if isinstance(y, pd.Series) else pd.Series(y)
    return column.infer_objects() if column.dtype == object else column


def as_weights(X: Any, weights: Any, name: str) -> Floats | None:
    if weights is None:
        return None
    values = checked_weights(weights := converted(weights), name)
    check_pairing(X, weights if isinstance(weights, pd.Series) else values, name)
    if not values.any():
        raise InputError(f"{name} is zero in every row. At least one weight must be non-zero.")
    return values


def checked_weights(weights: Any, name: str) -> Floats:
    try:
        values = np.asarray(weights).astype(np.float64)
    except (TypeError, ValueError):
        values = np.zeros(())
    if values.ndim != 1:
        raise InputError(f"{name} must hold a number for each row.")
    if not np.all((values >= 0) & (values < 1e100)):
        raise InputError(f"{name} must be finite, and neither blank nor negative.")
    return values


def as_cases(table: Encoded, target: Target) -> tuple[Encoded, Target]:
    """Without the rows of weight 0, and with weights that are shares scaled up to be counts."""
    if target.weights is None:
        return table, target
    kept = np.flatnonzero(target.weights)
    target = target._replace(weights=target.weights / unit_weight(len(kept), target.weights.sum()))
    return (table, target) if len(kept) == len(table) else (table.take(kept), target.take(kept))


def count_or_fraction(name: str, value: Any, total: int) -> int:
    """How many of `total` a setting asks for: a count, a fraction, "sqrt", or None for all."""
    if value is None:
        return total
    if value == "sqrt":
        return int(np.sqrt(total))
    if isinstance(value, float) and 0 < value <= 1:
        return max(1, int(value * total))
    if isinstance(value, int | np.integer) and 0 < value <= total:
        return int(value)
    raise InputError(
        f"{name} must be a count from 1 to {total:,}, a fraction up to 1.0, or 'sqrt', "
        f"not {shown(value)}."
    )


def one_row(row: Any) -> Any:
    """A dict, a Series, a list of cells or a table of one row, as a table."""
    if isinstance(row := converted(row), Mapping | pd.Series):
        return pd.DataFrame([dict(row)])
    table = row if np.ndim(row) == 2 else [list(row)] if np.ndim(row) else [[row]]
    if row_count(table) != 1:
        raise InputError(f"Give one row, not {row_count(table):,}.")
    return table


def holdout_split(
    target: Target, fraction: float, random: np.random.Generator
) -> tuple[Ints, Ints]:
    """Rows to train on and rows to validate with, each with its share of every class."""
    require_between("validation_fraction", fraction, 0, 1)
    rows = random.permutation(len(target.values))
    rows = rows if target.weights is None else rows[target.weights[rows] > 0]
    if target.classes is not None:
        rows = rows[np.argsort(target.values[rows], kind="stable")]
    is_held_out = np.diff(np.floor(np.arange(len(rows) + 1) * fraction)) > 0
    if not is_held_out.any():
        raise InputError(
            f"A validation_fraction of {fraction} holds out none of {counted(len(rows), 'sample')}."
        )
    return np.sort(rows[~is_held_out]), np.sort(rows[is_held_out])
