"""What learners accept as X and y."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, column_or_1d

from ..datasets.errors import InputError, counted, shown, warn
from ..datasets.labels import BLANK, Codebook, Codes, row_name


def as_frame(X: Any) -> pd.DataFrame:
    """A frame as it is; an array or a list of rows with its columns numbered."""
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, list | tuple):
        X = np.array(X, object)  # NumPy would turn the numbers among strings into text
    return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False)).infer_objects()


def check_pairing(X: Any, y: Any) -> None:
    """Rows pair with targets by position, as in scikit-learn."""
    if len(X) != len(y):
        raise InputError(
            f"There are {counted(len(X), 'row')} but {counted(len(y), 'target value')}."
        )
    if (
        not isinstance(X, pd.DataFrame | pd.Series)
        or not isinstance(y, pd.Series)
        or X.index.equals(y.index)
    ):
        return
    shared = X.index.isin(y.index) if X.index.nlevels == y.index.nlevels else np.zeros(1, bool)
    # A target that is only numbered from 0 was most likely made to match by position.
    if shared.all() or (shared.any() and not y.index.equals(pd.RangeIndex(len(y)))):
        warn(
            "The rows and the target have index labels in different orders, and are paired by "
            "position. Pass y.loc[X.index] to pair them by label, or y.to_numpy() if this is meant."
        )


def as_target(X: Any, y: Any) -> pd.Series:
    """The target as a column with a value for each row."""
    if y is None:
        raise InputError("This learner requires y to be passed, but the target y is None.")
    if isinstance(y, str):
        raise InputError(f"y must hold the target's values, as in frame[{shown(y)}], not its name.")
    if not isinstance(y, pd.Series | pd.Categorical):
        y = column_or_1d(np.array(y, object) if isinstance(y, list | tuple) else y, warn=True)
    check_pairing(X, y)
    return pd.Series(y).infer_objects()


def encode_classes(target: pd.Series, known: Codebook | None = None) -> tuple[Codebook, Codes]:
    """The classes, after any that are `known` already, and each row's code."""
    classes, codes = (known or Codebook([])).learn(target)
    if codes.min(initial=0) == BLANK:
        raise InputError(
            f"The target is blank (NaN) in {counted(int((codes == BLANK).sum()), 'row')}, first in "
            f"{row_name(target.index, int(codes.argmin()))}. Fill in or drop those rows."
        )
    if target.dtype.kind in "fc" and not all(float(abs(x)).is_integer() for x in classes.labels):
        raise InputError(
            "Unknown label type: the target is continuous, and a classifier needs classes. "
            "Bin it, or make it a category if each value is a class."
        )
    return classes, codes


def label_array(labels: Any) -> NDArray[Any]:
    """Labels as an array that keeps their types."""
    return np.array(pd.Index(list(labels), tupleize_cols=False))
