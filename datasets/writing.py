"""Writing CSV, TSV and Parquet tables."""

import re
from typing import Any

import pandas as pd
import pyarrow as pa

from .errors import FileError
from .files import PathLike, format_suffix, writing_bytes
from .labels import factorize
from .tables import PARQUET_SUFFIXES, UNSUPPORTED_SUFFIXES

_FORMULA = re.compile(r"(?![+-]?[\d.]*([eE][+-]?\d+)?$)[=+\-@\t\r]")


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a frame's columns as CSV, TSV or Parquet, by the suffix.

    An old file stays until the new one is whole. In CSV and TSV, text that a spreadsheet would
    run as a formula gets a leading apostrophe.
    """
    suffix = format_suffix(path)
    if suffix in UNSUPPORTED_SUFFIXES:
        raise FileError(f"{path}: {suffix} files cannot be written. Use .csv, .tsv or .parquet.")
    with writing_bytes(path) as file:
        if suffix in PARQUET_SUFFIXES:
            frame.to_parquet(file, index=False)
        else:
            write_delimited(frame, file, "\t" if suffix == ".tsv" else ",")


def write_delimited(frame: pd.DataFrame, file: Any, sep: str = ",") -> None:
    """Write to an open binary file."""
    from pyarrow import csv

    needs_quotes = False

    def as_text(column: pd.Series) -> Any:
        nonlocal needs_quotes
        positions, distinct = factorize(column)
        texts = ["'" + text if _FORMULA.match(text) else text for text in map(str, distinct)]
        joined = "".join(texts)
        needs_quotes |= any(special in joined for special in (sep, '"', "\n", "\r"))
        return pa.array(texts, pa.string()).take(pa.array(positions, mask=positions < 0))

    header = [as_text(pd.Series([name])) for name in frame.columns]
    body = [pa.array(c) if c.dtype.kind in "iuf" else as_text(c) for _, c in frame.items()]
    # Arrow quotes all text or none.
    style = "needed" if needs_quotes else "none"
    for columns in (header, body):
        options = csv.WriteOptions(include_header=False, delimiter=sep, quoting_style=style)
        csv.write_csv(pa.table(columns, names=list(map(str, frame.columns))), file, options)
