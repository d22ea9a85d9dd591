"""Reading CSV, TSV and Parquet tables."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from .errors import FileError, counted, require_choice, warn
from .files import PathLike, format_suffix
from .labels import FILE_LINE, Codebook, one_or_many, with_index_as_columns

PARQUET_SUFFIXES = (".parquet", ".pq")
UNSUPPORTED_SUFFIXES = (".xlsx", ".xls", ".ods", ".arff", ".json", ".zip")


def read_table(
    path: PathLike,
    *,
    categorical: Iterable[str] = (),
    states: Mapping[Any, Iterable[Hashable] | None] | None = None,
    blanks: Collection[str] | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skiprows: int = 0,
    header: bool = True,
) -> pd.DataFrame:
    """Read a CSV, TSV (either may be gzipped) or Parquet file.

    Args:
        categorical: columns to read as categories, whatever they hold.
        states: the states of a model's variables, such as `net.all_states`, to score the file
            with it. Cells then stay as they are written, a token that is a state is never a
            blank, and the index holds each row's line in the file. None marks a numeric column.
        blanks: the tokens that mean "not observed", besides an empty cell.
        sep, decimal, encoding: for when the file does not make them plain.
        skiprows: the number of lines above the header.
        header: without one, the columns are named "column 1", "column 2" and so on.
    """
    require_choice("decimal", decimal, (None, ".", ","))
    suffix = format_suffix(path)
    if suffix in UNSUPPORTED_SUFFIXES:
        raise FileError(f"{path}: {suffix} files cannot be read. Save it as CSV or Parquet.")
    if suffix in PARQUET_SUFFIXES:
        frame = _read_parquet(path)
        return frame.astype(dict.fromkeys(_own_names(categorical, frame.columns), "category"))

    # Arrow's compute functions are slow to import, and a query needs none of them.
    from .cell_values import BLANK_TOKENS, infer_values, labels_of, read_numbers
    from .delimited import NO_HEADER_HINT, Cells, read_cells

    cells = read_cells(path, sep, encoding, skiprows, header)
    blanks = BLANK_TOKENS if blanks is None else one_or_many(blanks)
    if states is not None:
        variables = Codebook(states)
        books = [None if labels is None else Codebook(labels) for labels in states.values()]
        known = {name: books[code] for name in cells.columns if (code := variables.find(name)) >= 0}
        numerals = {name: cells.columns[name] for name, book in known.items() if book is None}
        labelled = dict.fromkeys(cells.columns) | read_numbers(
            path, Cells(numerals, cells.lines), blanks, decimal
        )
        for name in cells.columns.keys() - numerals.keys():
            book, column = known.get(name), cells.columns[name]
            labelled[name] = column.to_pandas() if book is None else labels_of(column, book, blanks)
        return pd.DataFrame(labelled, copy=False).set_axis(pd.Index(cells.lines, name=FILE_LINE))
    text = _own_names(categorical, cells.columns)
    frame = pd.DataFrame(infer_values(path, cells, text, blanks, decimal), copy=False)
    _warn_of_missing_header(path, frame, NO_HEADER_HINT)
    return frame.astype(dict.fromkeys(text, "category"))


def _own_names(wanted: Iterable[str], columns: Iterable[str]) -> list[str]:
    names = Codebook(columns, "column", "the table")
    return [names.labels[names.code(name)] for name in one_or_many(wanted)]


def _warn_of_missing_header(path: PathLike, frame: pd.DataFrame, hint: str) -> None:
    """Without a header the first row would be lost in silence."""
    like_values = [
        name
        for name, column in frame.items()
        if (column.dtype.kind == "f" and str(name).lstrip("-").replace(".", "", 1).isdigit())
        or (column.head(200).astype(str) == name).any()
    ]
    if len(like_values) > frame.shape[1] / 2:
        warn(
            f"{path}: the names of {counted(len(like_values), 'column')} look like values. " + hint
        )


def _read_parquet(path: PathLike) -> pd.DataFrame:
    try:
        with open(path, "rb") as file:
            return with_index_as_columns(pd.read_parquet(file)).reset_index(drop=True)
    except pa.ArrowException:
        raise FileError(f"{path} is not a whole Parquet file. Export it again.") from None
