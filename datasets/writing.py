"""Writing CSV, TSV and Parquet tables."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import pandas as pd
import pyarrow as pa

from .errors import FileError
from .files import PathLike, format_suffix, writing_bytes
from .labels import factorize, with_index_as_columns
from .tables import PARQUET_SUFFIXES, UNSUPPORTED_SUFFIXES

_FORMULA = re.compile(r"(?![+-]?[\d.,]*([eE][+-]?\d+)?$)[=+\-@\t\r]")


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: PathLike) -> None:
    """Write a frame, or its chunks, as CSV, TSV or Parquet, by the suffix.

    A named index is written too. An old file stays until the new one is whole. In CSV and TSV,
    text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    suffix = format_suffix(path)
    if suffix in UNSUPPORTED_SUFFIXES:
        raise FileError(f"{path}: {suffix} files cannot be written. Use .csv, .tsv or .parquet.")
    chunks = map(with_index_as_columns, [table] if isinstance(table, pd.DataFrame) else table)
    with writing_bytes(path) as file:
        if suffix in PARQUET_SUFFIXES:
            _write_parquet(chunks, file, path)
        else:
            write_delimited(chunks, file, "\t" if suffix == ".tsv" else ",")


def _write_parquet(chunks: Iterable[pd.DataFrame], file: Any, path: PathLike) -> None:
    from pyarrow import parquet

    with ExitStack() as stack:
        writer = None
        for chunk in chunks:
            try:
                rows = pa.Table.from_pandas(chunk, preserve_index=False)
            except pa.ArrowException as error:
                raise FileError(
                    f"Parquet cannot hold a column of {path} ({error}). Use .csv."
                ) from None
            writer = writer or stack.enter_context(parquet.ParquetWriter(file, rows.schema))
            writer.write_table(rows)


def write_delimited(chunks: Iterable[pd.DataFrame], file: Any, sep: str = ",") -> None:
    """Write to an open binary file."""
    for number, chunk in enumerate(chunks):
        if number == 0:
            _write_rows(pd.DataFrame([list(map(str, chunk.columns))]), file, sep)
        _write_rows(chunk, file, sep)


def _write_rows(frame: pd.DataFrame, file: Any, sep: str) -> None:
    from pyarrow import csv

    needs_quotes = False

    def as_text(column: pd.Series) -> Any:
        nonlocal needs_quotes
        positions, distinct = factorize(column)
        texts = ["'" + text if _FORMULA.match(text) else text for text in map(str, distinct)]
        joined = "".join(texts)
        needs_quotes |= any(special in joined for special in (sep, '"', "\n", "\r"))
        return pa.array(texts, pa.string()).take(pa.array(positions, mask=positions < 0))

    columns = [pa.array(c) if c.dtype.kind in "iuf" else as_text(c) for _, c in frame.items()]
    style = "needed" if needs_quotes else "none"  # Arrow quotes all text or none.
    options = csv.WriteOptions(include_header=False, delimiter=sep, quoting_style=style)
    csv.write_csv(pa.table(columns, names=list(map(str, frame.columns))), file, options)
