"""Polars, Arrow and NumPy tables as the pandas frames that everything else works on."""

from typing import Any

import numpy as np
import pandas as pd

from .errors import InputError


def library_of(table: object) -> str:
    """Where an object's class comes from, told without importing that library."""
    return type(table).__module__.partition(".")[0]


def is_dask(table: object) -> bool:
    return library_of(table) in ("dask", "dask_expr")


def converted(table: Any) -> Any:
    """A Polars or Arrow table or column, or a structured array, in pandas. All else as it is."""
    if library_of(table) == "polars":
        return (table.collect() if hasattr(table, "collect") else table).to_pandas()
    if library_of(table) == "pyarrow":
        return table.to_pandas()
    if isinstance(table, np.ndarray) and table.dtype.names:
        return pd.DataFrame(table)
    if is_dask(table):
        raise InputError(
            "This works on rows in memory, not on Dask's. Call compute() on them, or on a sample."
        )
    return table


def as_pandas(table: Any) -> Any:
    """Any table as a frame, or column as a Series. A plain array's columns are numbered."""
    table = converted(table)
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return pd.DataFrame(table, copy=False).infer_objects()
    if not isinstance(table, pd.DataFrame | pd.Series):
        raise InputError(
            f"Give the rows as a pandas or Polars DataFrame, or a NumPy array of rows and "
            f"columns, not a {type(table).__name__}."
        )
    return table
