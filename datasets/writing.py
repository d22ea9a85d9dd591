"""Writing CSV, TSV, Excel and Parquet tables."""

import datetime
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from .errors import FileError, TooLarge, shown
from .files import PathLike, format_suffix, writing_bytes
from .frames import as_pandas
from .labels import factorize, with_index_as_columns
from .layout import PARQUET_SUFFIXES, SHEET_SUFFIXES, UNREAD_SUFFIXES

Writer = Callable[[Iterable[Any], Any], None]  # of Arrow tables, to an open binary file

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
# A spreadsheet keeps 15 digits, and no leading zeros.
_SHEET_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
_SHEET_DATE = re.compile(r"(19[1-9]|[2-9]\d\d)\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?", re.ASCII)


def write_table(table: Any, path: PathLike) -> None:
    """Write a frame, or its chunks, as CSV, TSV, Excel or Parquet, by the suffix.

    A named index is written too. An old file stays until the new one is whole. Text is never a
    formula: in CSV and TSV, what a spreadsheet would run gets a leading apostrophe.
    """
    is_one = hasattr(table, "shape") or not isinstance(table, Iterable)
    is_parquet = format_suffix(path) in PARQUET_SUFFIXES
    write_arrow((in_arrow(chunk, is_parquet) for chunk in ([table] if is_one else table)), path)


def write_arrow(tables: Iterable[Any], path: PathLike) -> None:
    write = writer_for(path)
    with writing_bytes(path) as file:
        write(tables, file)


def writer_for(path: PathLike) -> Writer:
    suffix = format_suffix(path)
    if suffix in PARQUET_SUFFIXES:
        return _write_parquet
    if suffix == ".xlsx":
        return _write_sheet
    if suffix in (*SHEET_SUFFIXES, *UNREAD_SUFFIXES, ".arff"):
        raise FileError(f"{path}: {suffix} cannot be written. Use .csv, .tsv, .xlsx or .parquet.")
    return partial(write_delimited, sep="\t" if suffix in (".tsv", ".tab") else ",")


def in_arrow(table: Any, keep_types: bool = False) -> Any:
    """Unless types are kept, all but numbers become the text that Python gives them."""
    frame = with_index_as_columns(pd.DataFrame(as_pandas(table)))
    if not keep_types:
        columns = [pa.array(c) if c.dtype.kind in "iuf" else _as_text(c) for _, c in frame.items()]
        return pa.table(columns, names=list(map(str, frame.columns)))
    try:
        return pa.Table.from_pandas(frame.rename(columns=str), preserve_index=False)
    except pa.ArrowException as error:
        raise FileError(f"Parquet cannot hold a column ({error}). Use .csv.") from None


def _as_text(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.StringDtype):
        return pa.array(column)
    positions, distinct = factorize(column)
    labels = pa.array(map(str, distinct), pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(positions, mask=positions < 0), labels)


def _write_parquet(tables: Iterable[Any], file: Any) -> None:
    from pyarrow import parquet

    with ExitStack() as stack:
        writer = None
        for table in tables:
            if writer is None:
                schema = pa.schema(map(_roomy, table.schema), table.schema.metadata)
                coded = [own.name for own in schema if not pa.types.is_floating(own.type)]
                writer = stack.enter_context(
                    parquet.ParquetWriter(file, schema, use_dictionary=coded)
                )
            try:
                writer.write_table(table.cast(schema))
            except (pa.ArrowException, ValueError) as error:
                raise FileError(f"The chunks of a Parquet file must be alike ({error}).") from None


def _roomy(field: Any) -> Any:
    """A later chunk may have more categories."""
    if not pa.types.is_dictionary(field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))


def write_delimited(tables: Iterable[Any], file: Any, sep: str = ",") -> None:
    from .threads import in_turn

    def with_header() -> Iterator[Any]:
        for number, table in enumerate(tables):
            if number == 0:
                yield pa.table([[name] for name in table.column_names], names=table.column_names)
            yield table

    for lines in in_turn(partial(_lines, sep=sep), with_header()):
        file.write(lines)


def _lines(table: Any, sep: str) -> Any:
    import pyarrow.compute as pc

    from .reading.cells import all_text

    def field(cells: Any) -> Any:
        if pa.types.is_dictionary(cells.type):
            return field(cells.dictionary).take(cells.indices)
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            return cells.cast(pa.string())
        if cells.type not in (pa.string(), pa.large_string(), pa.string_view()):
            return field(_as_text(pd.Series(map(_nested_as_text, cells.to_pylist()), dtype=object)))
        cells = cells.cast(pa.string())
        text = all_text(cells)
        if any(sign in text for sign in b"=+-@\t\r"):
            is_formula = pc.is_in(pc.utf8_slice_codeunits(cells, 0, 1), pa.array("=+-@\t\r"))
            if is_formula.true_count:
                is_number = pc.match_substring_regex(cells, r"^[+-]?[\d.,]*([eE][+-]?\d+)?$")
                guarded = pc.binary_join_element_wise("'", cells, "")
                cells = pc.if_else(pc.and_not(is_formula, is_number), guarded, cells)
        # Semicolons and tabs too, since a spreadsheet in another land splits on those.
        if any(special in text for special in b',;\t"\n\r'):
            quoted = pc.binary_join_element_wise(
                '"', pc.replace_substring(cells, '"', '""'), '"', ""
            )
            cells = pc.if_else(pc.match_substring_regex(cells, '[,;\t"\n\r]'), quoted, cells)
        return cells

    blanks_as_empty = pc.JoinOptions("replace", "")
    fields = [field(column.combine_chunks()) for column in table.columns]
    if len(fields) == 1:  # An empty line would be skipped by most readers.
        fields = [pc.if_else(pc.equal(fields[0].fill_null(""), ""), '""', fields[0])]
    fields[-1] = pc.binary_join_element_wise(fields[-1], "", "\n", options=blanks_as_empty)
    return all_text(pc.binary_join_element_wise(*fields, sep, options=blanks_as_empty))


def _nested_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, list | dict) else value


def _write_sheet(tables: Iterable[Any], file: Any) -> None:
    from xlsxwriter import Workbook

    with Workbook(file, {"constant_memory": True}) as book:
        sheet, row = book.add_worksheet(), 0
        day, moment = (book.add_format({"num_format": "yyyy-mm-dd" + x}) for x in ("", " hh:mm:ss"))
        for table in tables:
            if max(row, 1) + len(table) > _SHEET_ROWS or table.num_columns > _SHEET_COLUMNS:
                raise TooLarge(
                    f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. "
                    "Use .csv or .parquet."
                )
            if not row:
                for column, name in enumerate(table.column_names):
                    sheet.write_string(0, column, name)
                sheet.set_column(0, table.num_columns - 1, 18)
                sheet.freeze_panes(row := 1, 0)
            for values in zip(*(map(_sheet_value, c.to_pylist()) for c in table), strict=True):
                for column, value in enumerate(values):
                    if isinstance(value, str):
                        sheet.write_string(row, column, value)
                    elif isinstance(value, datetime.datetime):
                        is_day = value.time() == datetime.time()
                        sheet.write_datetime(row, column, value, day if is_day else moment)
                    elif value is not None:
                        sheet.write_number(row, column, value)
                row += 1


def _sheet_value(value: Any) -> Any:
    """Text that spells a number or a date becomes one, where nothing is lost by that."""
    if value is None or value == "" or value != value:
        return None
    if isinstance(value, float) and abs(value) < float("inf"):
        return value
    text = str(value)
    if len(text) > _CELL_CHARACTERS:
        raise TooLarge(f"{shown(text)} is longer than a sheet's cell can be. Use .csv.")
    if _SHEET_NUMBER.fullmatch(text):
        return float(text)
    try:
        return datetime.datetime.fromisoformat(text) if _SHEET_DATE.fullmatch(text) else text
    except ValueError:
        return text
