"""Which columns are categories, which are numbers, and which only identify rows."""

import re
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from ._base.errors import InputError, shown
from ._base.types import Label, TableLike
from .conventions import Conventions
from .frames import as_pandas, columns_at
from .labels import column_names, factorize, is_blank, one_or_many, row_name
from .text_columns import dates_in_text, may_hold_numbers, numbers_in_text, with_decimal_mark

_NUMBER_CONTENTS = {"integer", "floating", "mixed-integer-float", "decimal"}
_TIME_CONTENTS = {"date": "dates", "datetime": "dates", "timedelta": "durations"}
# Far under 1, since it is worked out as if the columns were independent.
_LEAST_EXPECTED_PAIRS = 1e-4
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|no|number))$|[a-z](Id|ID)$")


def is_numeric(column: pd.Series) -> bool:
    """Numbers, dates and durations are numeric; text, booleans and categoricals are not."""
    if _holds_objects(dtype := column.dtype):
        return types.infer_dtype(column, skipna=True) in _NUMBER_CONTENTS | _TIME_CONTENTS.keys()
    return _is_numeric_type(dtype)


def _holds_objects(dtype: Any) -> bool:
    return dtype.type is np.object_


def _is_numeric_type(dtype: Any) -> bool:
    return dtype.kind in "iufcmM" or isinstance(dtype, pd.PeriodDtype) or dtype.type is Decimal


def column_kinds(frame: TableLike, categorical: Iterable[Label] | None = None) -> pd.Series:
    """Tell which columns a learner would take for numbers, and which for categories.

    Numbers, decimals, dates and durations are numeric. Booleans and categoricals are categories.
    So is text, unless it spells dates, or more than 12 different numbers or durations. Text that is
    nothing but whole numbers, as from ``astype(str)``, stays categories.

    Parameters
    ----------
    frame : DataFrame
        A pandas, Polars or Arrow table, or a NumPy array.
    categorical : iterable of labels, optional
        Columns that are categories, whatever they hold.

    Returns
    -------
    Series
        By column, "numeric" or "category".

    Raises
    ------
    InputError
        If a name in `categorical` is not a column, or text has a stray word among many numbers.

    Examples
    --------
    >>> import pandas as pd
    >>> from priorly.datasets import column_kinds
    >>> frame = pd.DataFrame({"age": [30], "class": [3], "sex": ["f"]})
    >>> column_kinds(frame, categorical=["class"]).tolist()
    ['numeric', 'category', 'category']
    """
    table = with_numbers(as_pandas(frame), categorical)
    named = positions_of(table, categorical)
    numeric = [
        is_numeric(table.iloc[:, position]) if _holds_objects(dtype) else _is_numeric_type(dtype)
        for position, dtype in enumerate(table.dtypes.tolist())
    ]
    kinds = ["numeric" if x and p not in named else "category" for p, x in enumerate(numeric)]
    return pd.Series(kinds, index=table.columns, name="kind")


def with_numbers(frame: pd.DataFrame, categorical: Iterable[Hashable] | None) -> pd.DataFrame:
    """With text that spells dates or many numbers as those. Where such text is codes after all, it
    becomes a categorical, so that no part of the rows is judged otherwise."""
    named, read = positions_of(frame, categorical), frame
    texts = [p for p, dtype in enumerate(frame.dtypes) if dtype.kind in "OU" and p not in named]
    for position, column in zip(texts, columns_at(frame, set(texts)), strict=True):
        if dated := dates_in_text(column):
            read = frame.copy(deep=False) if read is frame else read
            read.isetitem(position, dated[0].array)
            Conventions.attached(read).with_dates_of(dated[1]).attach(read)
        elif may_hold_numbers(column):
            numbers = numbers_in_text(column)
            read = frame.copy(deep=False) if read is frame else read
            typed = column.astype("category") if numbers is None else numbers
            read.isetitem(position, typed.array)
            if numbers is not None:
                with_decimal_mark(Conventions.attached(read), [column]).attach(read)
    return read


def positions_of(frame: pd.DataFrame, names: Iterable[Hashable] | None) -> set[int]:
    return set() if names is None else set(map(column_names(frame).code, one_or_many(names)))


def unit_of(column: pd.Series) -> str:
    """What a numeric column holds: "numbers", "dates" or "durations"."""
    if _holds_objects(column.dtype):
        return _TIME_CONTENTS.get(types.infer_dtype(column, skipna=True), "numbers")
    kind = "M" if isinstance(column.dtype, pd.PeriodDtype) else column.dtype.kind
    return {"M": "dates", "m": "durations"}.get(kind, "numbers")


def as_dates(column: pd.Series) -> pd.Series:
    """Text that is in ISO order."""
    dates = pd.to_datetime(column.astype(object), errors="coerce", utc=True, format="ISO8601")
    for row in np.flatnonzero(dates.isna() & column.notna()):
        if not is_blank(column.iloc[row]):
            raise InputError(
                f"Column {shown(column.name)}, {row_name(column.index, int(row))}: "
                f"{shown(column.iloc[row])} is not a date like 2024-12-31. Correct it or leave it "
                "blank."
            )
    return dates


def as_numbers(column: pd.Series) -> NDArray[np.float64]:
    """The column as finite floats, with NaN for blanks. Dates and durations are in seconds."""
    values: Any = column
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {shown(column.name)}.")
    if (unit := unit_of(column)) == "dates":
        values = column.dt.start_time if isinstance(column.dtype, pd.PeriodDtype) else column
        values = pd.to_datetime(values, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    elif unit == "durations":
        values = pd.to_timedelta(column)
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    elif values.dtype.kind not in "iuf":
        values = pd.to_numeric(column.astype(object), errors="coerce")
        for row in np.flatnonzero(values.isna() & column.notna()):
            if not is_blank(column.iloc[row]):
                raise _not_a_number(column, int(row))
    numbers: NDArray[np.float64] = values.to_numpy(np.float64, na_value=np.nan)
    infinite = np.isinf(numbers)
    if infinite.any():
        raise _not_a_number(column, int(infinite.argmax()))
    return numbers


def _not_a_number(column: pd.Series, row: int) -> InputError:
    return InputError(
        f"Column {shown(column.name)}, {row_name(column.index, row)}: {shown(column.iloc[row])} "
        "is not a finite number. Correct it or leave it blank."
    )


def require_squarable(numbers: NDArray[np.float64], names: Sequence[Hashable]) -> None:
    """Variances and distances need the squares of each row of `numbers` to fit a float."""
    largest = np.fmax(np.fmax.reduce(numbers, 1, initial=0), -np.fmin.reduce(numbers, 1, initial=0))
    for slot in np.flatnonzero((largest > 1e140) | ((largest > 0) & (largest < 1e-140))):
        raise InputError(
            f"Column {shown(names[int(slot)])} reaches {largest[slot]:.3g}, and its variance "
            "would not fit a float. Rescale it."
        )


def free_text_columns(frame: pd.DataFrame) -> list[Hashable]:
    """The columns of sentences: five words to a cell on average, and a third of them distinct."""
    found: list[Hashable] = []
    for name, column in frame.items():
        if column.dtype.kind == "O" and not _is_terse(column):
            known = column.dropna()
            cells = known.iloc[:: 1 + len(known) // 1000].tolist()
            words = sum(len(cell.split()) for cell in cells if isinstance(cell, str))
            if cells and words >= 5 * len(cells) and 3 * len(set(map(str, cells))) > len(cells):
                found.append(name)
    return found


def _is_terse(column: pd.Series) -> bool:
    """Whether a glance shows twenty texts or more, all of one or two words."""
    cells = np.asarray(column.array[:: 1 + len(column) // 60], object).tolist()
    words = [len(cell.split()) for cell in cells if isinstance(cell, str) and cell]
    return len(words) >= 20 and max(words) < 3


def id_like_columns(frame: TableLike) -> dict[Label, str]:
    """Find the columns that name rows instead of describing them.

    Categories do so if they have more than 20 values and more than half of the cells are
    distinct, or if all of eight or more cells are. Eight or more whole numbers do so if they all
    differ, and either form an unbroken run (unless they could be years) or have a name like
    ``customer_id``.

    Parameters
    ----------
    frame : DataFrame
        A pandas, Polars or Arrow table, or a NumPy array.

    Returns
    -------
    dict
        By column, the reason in words.

    Examples
    --------
    >>> import pandas as pd
    >>> from priorly.datasets import id_like_columns
    >>> id_like_columns(pd.DataFrame({"case": range(10), "age": [30, 40] * 5}))
    {'case': 'it numbers the rows'}
    """
    reasons = {name: _why_id_like(column) for name, column in as_pandas(frame).items()}
    return {name: reason for name, reason in reasons.items() if reason}


def why_id_like_labels(distinct: int, cells: int) -> str:
    is_id = distinct == cells >= 8 or distinct > max(20, cells / 2)
    return f"{distinct:,} values in {cells:,} cells" if is_id else ""


def _why_id_like(column: pd.Series) -> str:
    if not is_numeric(column):
        counts = np.bincount(np.add(factorize(column)[0], 1, dtype=np.intp))[1:]
        return why_id_like_labels(int(np.count_nonzero(counts)), int(counts.sum()))
    if unit_of(column) != "numbers" or column.dtype.kind == "c":
        return ""
    numbers = column.to_numpy(np.float64, na_value=np.nan)
    numbers = numbers[np.isfinite(numbers)]
    rows = len(numbers)
    if rows < 8 or (numbers != np.floor(numbers)).any():
        return ""
    if len(pd.unique(numbers[:100])) < min(rows, 100) and abs(numbers).max() < 2**53:
        return ""
    if column.nunique() != rows:
        return ""
    are_years = numbers.min() >= 1500 and numbers.max() <= 2200
    if np.ptp(numbers) == rows - 1 and not are_years:
        return "it numbers the rows"
    return "a different whole number in each row" if _ID_NAME.search(str(column.name)) else ""


def copied_rows(
    frame: pd.DataFrame, has_text: Any = None, chance_pairs: float = _LEAST_EXPECTED_PAIRS
) -> NDArray[np.intp] | None:
    """A number for each distinct row, if some rows are equal where chance would not make them so.

    Two people may well give the same few answers, but not the same dozen measurements, nor
    the same sentence: rows marked in `has_text` are copies whenever they are equal. Others are
    if chance would give fewer equal pairs than `chance_pairs`.
    """
    columns, rows, equal_pairs = [], np.zeros(len(frame), np.intp), len(frame) ** 2 / 2
    for _, column in frame.items():
        columns.append(positions := factorize(column)[0].astype(np.int32) + 1)
        rows, distinct = pd.factorize(rows * (positions.max() + 1) + positions)
        if len(distinct) == len(frame):  # The other columns cannot make two rows equal.
            return None
    firsts = np.unique(rows, return_index=True)[1]
    for positions in columns:  # among the distinct rows, since copies would inflate the estimate
        counts = np.bincount(positions[firsts])
        equal_pairs *= ((counts * (counts - 1.0)).sum() + 1) / (len(firsts) * (len(firsts) - 1) + 1)
    if equal_pairs >= chance_pairs:
        alone = len(frame) + np.arange(len(frame))
        rows = pd.factorize(np.where(False if has_text is None else has_text, rows, alone))[0]
    return rows if rows.max() + 1 < len(frame) else None
