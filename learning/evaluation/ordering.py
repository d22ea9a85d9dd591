"""Columns of groups and of times, as the codes that folds are cut by."""

from typing import Any

import numpy as np
import pandas as pd

from ...datasets.errors import InputError, counted, shown
from ...datasets.kinds import as_dates, as_numbers, is_numeric
from ...datasets.labels import BLANK, Codebook, Codes, row_name
from ...reasoning.compute.compiling import Flags
from ..inputs import check_pairing


def is_filled(column: pd.Series) -> Flags:
    if column.dtype.kind in "iufmM":
        return column.notna().to_numpy()
    return np.not_equal(Codebook([]).learn(column)[1], BLANK)


def group_codes(values: Any, target: pd.Series) -> Codes:
    """Numbered in order of first appearance."""
    return pd.factorize(_column(values, target, "group"))[0].astype(np.int32)


def time_codes(values: Any, target: pd.Series) -> Codes:
    """Each row's place among the distinct times: numbers, dates, or ordered categories."""
    times = _column(values, target, "time")
    if isinstance(times.dtype, pd.CategoricalDtype):
        times = times.cat.codes if times.cat.ordered else times.astype(object)
    if not is_numeric(times) and (numbers := pd.to_numeric(times, errors="coerce")).notna().all():
        times = numbers  # such as years that a file declares as categories
    if not is_numeric(times):
        try:
            times = as_dates(times)
        except InputError:
            raise InputError(
                f"The time {shown(times.name)} holds text, whose order is unknown. Give numbers, "
                "dates like 2024-12-31, or ordered categories."
            ) from None
    exact = times if times.dtype.kind in "iumM" else as_numbers(times)
    return pd.factorize(exact, sort=True)[0].astype(np.int32)


def _column(values: Any, target: pd.Series, noun: str) -> pd.Series:
    if isinstance(values, str):
        raise InputError(f"Give each row's {noun}, as in frame[{shown(values)}], not its name.")
    check_pairing(target, values, noun)
    column: pd.Series = pd.Series(values)
    if (blank := ~is_filled(column)).any():
        raise InputError(
            f"The {noun} is blank in {counted(int(blank.sum()), 'row')}, first in "
            f"{row_name(column.index, int(blank.argmax()))}. Fill in or drop those rows."
        )
    return column
