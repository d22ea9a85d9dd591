"""CSV and TSV files split into named columns of text, with each row's line in the file."""

import csv
import io
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from .errors import FileError, counted, shown
from .files import PathLike, format_suffix, read_text

MOST_BYTES = 2000 << 20
_SEPARATORS = ",;\t|"
_QUOTED = r'"(?:[^"]++|"")*+"'
NO_HEADER_HINT = "If the file has no header, say so with header=False (--no-header)."
_TITLE_HINT = "If a title stands above the header, skip it with skiprows."


@dataclass(frozen=True)
class Cells:
    """A table's cells by column name, as Arrow text without outer spaces."""

    columns: dict[str, Any]
    lines: NDArray[np.int64]


def read_cells(
    path: PathLike, sep: str | None, encoding: str | None, skiprows: int, header: bool
) -> Cells:
    stream = io.StringIO(read_text(path, encoding, MOST_BYTES), newline=None)
    lines = ((number, line) for number, line in enumerate(stream, 1) if number > skiprows)
    for header_line, first in lines:  # noqa: B007
        if declared := re.fullmatch("sep=(.)\n", first):  # as Excel writes it
            sep = sep or declared[1]
        elif first.strip(_SEPARATORS + " \n"):
            break
    else:
        raise FileError(f"{path} is empty. It needs a header line and rows.")
    body = (first + stream.read()).rstrip("\n") + "\n"
    stream.close()
    sep = sep or ("\t" if format_suffix(path) in (".tsv", ".tab") else _sniff(path, body))
    if len(sep) != 1 or not sep.isascii() or sep in '"\n\r':
        raise FileError(f"The separator must be one ASCII character, not {shown(sep)}.")
    columns, starts = _split(path, body, sep, header_line)
    trimmed = [pc.utf8_trim_whitespace(column) for column in columns]
    if re.search("'[-=+@]", body):  # The apostrophe that keeps text from being a formula goes.
        trimmed = [pc.replace_substring_regex(column, "^'([-=+@])", r"\1") for column in trimmed]
    if not header:
        names = (f"column {number}" for number in range(1, len(trimmed) + 1))
        return Cells(
            {name: c.combine_chunks() for name, c in zip(names, trimmed, strict=True)}, starts
        )
    return Cells(_name_columns(path, trimmed, header_line), starts[1:])


def _sniff(path: PathLike, body: str) -> str:
    line = re.search(f"^.*[{_SEPARATORS}].*", body[:100_000], re.MULTILINE)
    try:
        return csv.Sniffer().sniff(line[0][:2000], _SEPARATORS).delimiter if line else ","
    except csv.Error:
        raise FileError(f"{path}: the separator is unclear. Give it with sep.") from None


def _check_quotes(path: PathLike, body: str, sep: str, header_line: int) -> tuple[str, bool]:
    """The text to parse, and whether its quotes enclose fields.

    A parser would let one stray quote swallow the rows after it.
    """
    if '"' not in body:
        return body, False
    ends = re.escape(sep) + r"\n"
    fields = re.match(f'(?:(?: *+{_QUOTED} *+|(?! *+")[^{ends}]*+)[{ends}])*+', body)
    assert fields
    if fields.end() == len(body):
        if f'{sep} "' in body:
            body = re.sub(f"(?<![^{ends}]) *+({_QUOTED})", r"\1", body)
        return body, True
    if sep == "\t":  # Plain TSV has no quoting, so its quotes are text.
        return body, False
    line = header_line + body.count("\n", 0, fields.end())
    raise FileError(
        f"{path}, line {line}: a field opens with a quote but does not end with one. "
        'Close it, and write a quote inside it as "".'
    )


def _split(
    path: PathLike, body: str, sep: str, header_line: int
) -> tuple[list[Any], NDArray[np.int64]]:
    """The columns, header included, and the line on which each record starts."""
    body, quoted = _check_quotes(path, body, sep, header_line)
    header = re.match(f"(?:{_QUOTED}|[^\n])*+" if quoted else ".*", body)
    assert header
    width = (re.sub(_QUOTED, "", header[0]) if quoted else header[0]).count(sep) + 1
    names = [str(position) for position in range(width)]
    misfits: list[Any] = []

    def set_aside(record: Any) -> str:
        if not misfits or not misfits[-1].text.strip(sep + " \t"):
            misfits.append(record)
        return "skip"

    data = body.encode()
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=sep,
            quote_char=quoted and '"',
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    kept = np.ones(len(table) + len(misfits), bool)
    kept[[record.number - 1 for record in misfits]] = False
    heights = np.ones(len(kept), np.int64)
    if quoted and body.count("\n") > len(kept):
        heights[kept] += sum(pc.count_substring(c, "\n").to_numpy() for c in table.columns)
    starts = header_line + np.cumsum(heights) - heights
    if misfits and (record := misfits[-1]).text.strip(sep + " \t"):
        raise FileError(
            f"{path}, line {starts[record.number - 1]}: {counted(record.actual_columns, 'field')}, "
            f"but the header on line {header_line} has {width}. Mend the line, or put quotes "
            f"around a value that holds {shown(sep)}. {_TITLE_HINT}"
        )
    starts = starts[kept]
    if width > 1 and "\n\n" in body:  # In a lone column, an empty line is a blank cell.
        line_lengths = np.diff(np.flatnonzero(np.frombuffer(data, np.uint8) == 10), prepend=-1)
        is_record = line_lengths[starts - header_line] > 1
        table, starts = table.filter(is_record), starts[is_record]
    return table.columns, starts


def _name_columns(path: PathLike, columns: list[Any], header_line: int) -> dict[str, Any]:
    named: dict[str, Any] = {}
    where = f"{path}, line {header_line}"
    for position, column in enumerate(columns):
        name, cells = column[0].as_py(), column[1:].combine_chunks()
        if not name and not pc.any(pc.not_equal(cells, "")).as_py():
            continue  # a spreadsheet's padding
        if not name and position:  # pandas and R leave their first column unnamed
            raise FileError(f"{where}: column {position + 1} has no name. Name it. {_TITLE_HINT}")
        if name in named:
            raise FileError(
                f"{where}: two columns are named {shown(name)}. Rename one. {NO_HEADER_HINT}"
            )
        named[name or "Unnamed: 0"] = cells
    return named
