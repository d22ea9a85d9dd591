"""Writing CSV, TSV, Excel and Parquet tables."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow as pa

from .errors import FileError, listed, shown
from .files import PathLike, format_suffix, writing_bytes
from .frames import as_pandas, python_values
from .labels import factorize, index_name, with_index_as_columns
from .layout import PARQUET_SUFFIXES, SHEET_SUFFIXES, UNREAD_SUFFIXES, Dialect
from .sheets import write_sheet
from .threads import in_turn


def write_table(table: Any, path: PathLike) -> None:
    """Write a frame, or its chunks, as CSV, TSV, Excel or Parquet, by the suffix.

    The index is written too, unless it is whole numbers with no name. An old file stays until the
    new one is whole. Text is never a formula: in CSV and TSV, what a spreadsheet would run gets a
    leading apostrophe.
    """
    chunks = [table] if hasattr(table, "shape") or not isinstance(table, Iterable) else table
    write_arrow(_aligned(in_arrow(chunk, format_suffix(path)) for chunk in chunks), path)


def _aligned(tables: Iterable[Any]) -> Iterator[Any]:
    """Columns are matched by name to the first chunk's, which give the header."""
    names: list[str] = []
    for table in tables:
        names = names or table.column_names
        if odd := set(names) ^ set(table.column_names):
            raise FileError(f"Only some of the chunks have the columns {listed(sorted(odd))}.")
        yield table.select(names)


def write_arrow(tables: Iterable[Any], path: PathLike, dialect: Dialect | None = None) -> None:
    suffix = format_suffix(path)
    if suffix != ".xlsx" and suffix in (*SHEET_SUFFIXES, *UNREAD_SUFFIXES, ".arff"):
        raise FileError(f"{path}: {suffix} cannot be written. Use .csv, .tsv, .xlsx or .parquet.")
    with writing_bytes(path) as file:
        if suffix in PARQUET_SUFFIXES:
            _write_parquet(tables, file)
        elif suffix == ".xlsx":
            write_sheet(tables, file, dialect)
        else:
            write_delimited(tables, file, dialect, "\t" if suffix in (".tsv", ".tab") else None)


def in_arrow(table: Any, suffix: str = ".csv") -> Any:
    """What the format has no type for becomes the text that Python gives it."""
    frame = _with_labels(pd.DataFrame(as_pandas(table)))
    names = pd.Index(map(str, frame.columns))
    if names.empty:
        raise FileError("A table to be written needs at least one column.")
    if names.has_duplicates:
        raise FileError(f"Two columns are named {shown(names[names.duplicated()][0])}. Rename one.")
    if suffix not in PARQUET_SUFFIXES:
        kept = "iufbM" if suffix == ".xlsx" else "iuf"
        columns = [pa.array(c) if c.dtype.kind in kept else _as_text(c) for _, c in frame.items()]
        return pa.table(columns, names=list(names))
    frame = frame.set_axis(names, axis=1)
    for name, dtype in zip(names, frame.dtypes, strict=True):
        if isinstance(getattr(dtype, "categories", None), pd.IntervalIndex):
            frame[name] = frame[name].cat.rename_categories(str)
    try:
        return pa.Table.from_pandas(frame, preserve_index=False)
    except pa.ArrowException as error:
        raise FileError(f"Parquet cannot hold a column ({error}). Use .csv.") from None


def _with_labels(frame: pd.DataFrame) -> pd.DataFrame:
    names = list(frame.index.names)
    for place, name in enumerate(names):
        if (
            name is None
            and len(frame)
            and frame.index.get_level_values(place).dtype.kind not in "iu"
        ):
            names[place] = index_name([*frame.columns, *names])
    return with_index_as_columns(frame.rename_axis(names))


def _as_text(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.StringDtype):
        return pa.array(column)
    positions, distinct = factorize(column)
    labels = pa.array(map(str, distinct), pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(positions, mask=positions < 0), labels)


def _write_parquet(tables: Iterable[Any], file: Any) -> None:
    from pyarrow import parquet

    if (first := next(tables := iter(tables), None)) is None:
        raise FileError("A Parquet file needs at least one chunk, to know its columns.")
    schema = pa.schema(map(_roomy, first.schema), first.schema.metadata)
    coded = [own.name for own in schema if not pa.types.is_floating(own.type)]

    def write(table: Any) -> None:
        try:
            writer.write_table(table.cast(schema))
        except (pa.ArrowException, ValueError) as error:
            raise FileError(f"The chunks of a Parquet file must be alike ({error}).") from None

    with parquet.ParquetWriter(file, schema, use_dictionary=coded) as writer:
        list(in_turn(write, chain([first], tables), ahead=1))


def _roomy(field: Any) -> Any:
    """A later chunk may have more categories."""
    if not pa.types.is_dictionary(field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))


def write_delimited(
    tables: Iterable[Any], file: Any, dialect: Dialect | None = None, sep: str | None = None
) -> None:
    """New numbers are spelt like those that pass through, so that the file has one meaning."""
    has_commas = dialect is not None and dialect.decimal == ","
    sep = sep or (";" if has_commas or (dialect and dialect.separator == ";") else ",")

    def with_header() -> Iterator[Any]:
        for number, table in enumerate(tables):
            if number == 0:
                yield pa.table([[name] for name in table.column_names], names=table.column_names)
            yield table

    for lines in in_turn(partial(_lines, sep=sep, has_commas=has_commas), with_header()):
        file.write(lines)


def _lines(table: Any, sep: str, has_commas: bool) -> Any:
    import pyarrow.compute as pc

    from .reading.cells import all_text

    # Every separator, since a spreadsheet in another land splits on another.
    specials = ',;\t"\n\r'

    def field(cells: Any) -> Any:
        if pa.types.is_dictionary(cells.type):
            return field(cells.dictionary).take(cells.indices)
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            cells = cells.cast(pa.string())
            return pc.replace_substring(cells, ".", ",") if has_commas else cells
        if cells.type not in (pa.string(), pa.large_string(), pa.string_view()):
            values = map(_nested_as_text, python_values(cells))
            return field(_as_text(pd.Series(values, dtype=object)))
        cells = cells.cast(pa.string())
        text = all_text(cells)
        if any(sign in text for sign in b"=+-@\t\r"):
            is_formula = pc.is_in(pc.utf8_slice_codeunits(cells, 0, 1), pa.array("=+-@\t\r"))
            if is_formula.true_count:
                is_number = pc.match_substring_regex(cells, r"^[+-]?[\d.,]*([eE][+-]?\d+)?$")
                guarded = pc.binary_join_element_wise("'", cells, "")
                cells = pc.if_else(pc.and_not(is_formula, is_number), guarded, cells)
        if any(special in text for special in specials.encode()):
            quoted = pc.binary_join_element_wise(
                '"', pc.replace_substring(cells, '"', '""'), '"', ""
            )
            cells = pc.if_else(pc.match_substring_regex(cells, f"[{specials}]"), quoted, cells)
        return cells

    blanks_as_empty = pc.JoinOptions("replace", "")
    fields = [field(column.combine_chunks()) for column in table.columns]
    if len(fields) == 1:  # An empty line would be skipped by most readers.
        fields = [pc.if_else(pc.equal(fields[0].fill_null(""), ""), '""', fields[0])]
    fields[-1] = pc.binary_join_element_wise(fields[-1], "", "\n", options=blanks_as_empty)
    return all_text(pc.binary_join_element_wise(*fields, sep, options=blanks_as_empty))


def _nested_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, list | dict) else value
