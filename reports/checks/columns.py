"""Tables prepared for scikit-learn with pandas alone, so that our encoder is checked too."""

from typing import Any

import numpy as np
import pandas as pd

from ...datasets.labels import column_named, is_blank


def plain_columns(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    """The model's columns: floats where it saw numbers, and categoricals elsewhere."""
    columns = {}
    for name, book in zip(model.schema_.names.labels, model.schema_.categories, strict=True):
        column = column_named(X, name).reset_index(drop=True)
        if book is not None:
            column = column.astype(object).astype("category")
            column = column.cat.remove_categories(list(filter(is_blank, column.cat.categories)))
        elif column.dtype.kind in "mM":
            zero: Any = (
                pd.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else pd.Timedelta(0)
            )
            column = (column - zero) / pd.Timedelta(seconds=1)
        else:
            column = pd.Series(column.to_numpy(float, na_value=np.nan))
        columns[name] = column
    return pd.DataFrame(columns)


def class_positions(model: Any, y: pd.Series) -> Any:
    """Each row's place in the model's `classes_`, or -1."""
    return pd.Index(model.classes_).get_indexer(pd.Index(y.tolist()))
