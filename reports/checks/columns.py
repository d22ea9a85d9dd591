"""Tables prepared for scikit-learn with pandas alone, so that our encoder is checked too."""

from typing import Any

import numpy as np
import pandas as pd

from ...datasets.kinds import unit_of
from ...datasets.labels import column_named
from ...datasets.text_columns import dates_in_text
from ...datasets.time_zones import zone_named

_SECOND = pd.Timedelta(seconds=1)
_PARTS: dict[str, Any] = {
    "hour": lambda dates: dates.hour,
    "weekday": lambda dates: dates.day_name(),
    "month": lambda dates: dates.month_name(),
}


def raw_columns(model: Any, X: pd.DataFrame) -> list[pd.Series]:
    """The table's columns that the model reads, and then the calendar parts that it made."""
    schema = model.schema_
    columns = [column_named(X, name) for name in schema.inputs.names.labels]
    for position in schema.dates:
        dates = columns[position]
        dates = dates.dt.start_time if isinstance(dates.dtype, pd.PeriodDtype) else dates
        dates = (dates_in_text(dates) or [dates])[0]
        zone = schema.conventions.zone(schema.names.labels[position]) or "+00:00"
        columns[position] = pd.to_datetime(dates, utc=True).dt.tz_convert(zone_named(zone))
    return columns + [_PARTS[cycle](columns[source].dt) for source, cycle in schema.parts]


def plain_columns(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    """The model's columns: floats where it saw numbers, and categoricals elsewhere."""
    schema, columns = model.schema_, {}
    for name, book, raw in zip(
        schema.names.labels, schema.categories, raw_columns(model, X), strict=True
    ):
        column = raw.reset_index(drop=True)
        if book is not None:
            labels = pd.Index(book.labels, dtype=object, tupleize_cols=False)
            codes = labels.get_indexer(pd.Index(column, dtype=object))
            column = pd.Series(pd.Categorical.from_codes(codes, labels))
        elif (unit := unit_of(column)) == "dates":
            column = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")) / _SECOND
        elif unit == "durations":
            column = pd.to_timedelta(column) / _SECOND
        else:
            column = pd.Series(column.to_numpy(float, na_value=np.nan))
        columns[name] = column
    return pd.DataFrame(columns)


def as_floats(column: pd.Series) -> Any:
    """Numbers, or categories' codes, with NaN for blanks."""
    values = column.cat.codes.where(column.notna()) if column.dtype == "category" else column
    return values.to_numpy(float)


def scaled(column: pd.Series, scale: str | None, filled: bool = False) -> Any:
    """With blanks `filled` by the mean, or not."""
    shifted = column - column.min()  # which keeps the digits of timestamps
    mean = column.min() + shifted.mean()
    cells = (column.fillna(mean).fillna(0) if filled else column).to_numpy()
    if scale is None or column.nunique() < 2:
        return cells * (scale is None)
    if scale == "minmax":
        return (cells - column.min()) / shifted.max()
    others = column.count() - column.value_counts().max()
    least = shifted.max() / max(others / 5, 1) if others <= column.count() / 10 else 0
    return (cells - mean) / max(shifted.std(ddof=0), least)


def plain_inputs(columns: pd.DataFrame, scale: str | None, plain: bool = False) -> Any:
    """The matrix that the manual says neurons and support vector machines see."""
    blocks, flags = [], []
    for _, column in sorted(columns.items(), key=lambda item: item[1].dtype == "category"):
        blank = column.isna().to_numpy()
        if column.dtype != "category":
            blocks.append(scaled(column, scale, filled=True)[:, None])
        else:
            block = _one_hot(column, plain)
            shares = block[~blank].sum(axis=0) / max(1, (~blank).sum())
            blocks.append(np.where(blank[:, None], shares, block))
        flags += [blank[:, None]] if blank.any() and not blank.all() and not plain else []
    return np.hstack(blocks + flags).astype(float)


def _one_hot(column: pd.Series, plain: bool) -> Any:
    counts = column.value_counts(sort=False).to_numpy()
    kept = np.arange(len(counts))
    if len(counts) > 64 and not plain:
        kept = kept[(counts > 1) & (pd.Series(-counts).rank(method="first") <= 1000)]
    block = column.cat.codes.to_numpy()[:, None] == kept
    return block if len(kept) == len(counts) else np.column_stack([block, ~block.any(axis=1)])
