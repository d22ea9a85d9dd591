"""CSV and TSV files split into columns of text, a block at a time."""

import csv
import operator
import re
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import FileError, TooLarge, counted, listed, shown
from ..files import MOST_LINE_BYTES, PathLike, format_suffix, text_blocks
from ..layout import Layout
from ..threads import in_turn
from . import cells
from .cells import Cells, numbered
from .outline import LONE_HINT, MOST_TITLE_ROWS, TITLE_HINT

_SEPARATORS = "\t;|,"  # A comma as steady as another of these is a decimal mark, or in text.
_SNIFFED_LINES = 200
_QUOTED = r'"(?:[^"]++|"")*+"'
MOST_COLUMNS = 100_000


def delimited_blocks(path: PathLike, layout: Layout) -> Iterator[Cells]:
    """Every row, headers and titles too, in numbered columns."""
    jobs = _jobs(path, layout)
    yield next(jobs)()  # Most files are one block, and need no threads.
    yield from in_turn(operator.call, jobs)


def _jobs(path: PathLike, layout: Layout) -> Iterator[Callable[[], Cells]]:
    splitter, text, line, sep = None, "", 1, layout.sep
    for block, share_read, is_last in text_blocks(path, layout.encoding, cells.BLOCK_BYTES):
        text += block
        if splitter is None:
            opening = f"(?:.*\n){{0,{max(0, layout.skiprows + 1 - line)}}}+"
            top = re.match(f"{opening}(?:sep=(.)\n|[{_SEPARATORS} ]*+\n)*+", text)
            assert top
            text, line, sep = text[top.end() :], line + top[0].count("\n"), sep or top[1]
            if not text:
                continue
            splitter = _Splitter(path, sep or _sniff(path, text), layout, line)
        text = text.rstrip("\n") + "\n" if is_last else text
        whole, text = splitter.cut(text, is_last)
        if whole:
            yield splitter.job(whole, share_read)
    if splitter is None:
        raise FileError(f"{path} is empty. It needs a header line and rows.")


def _sniff(path: PathLike, text: str) -> str:
    """From the separators alone, outside quotes, on the first lines that have any."""
    top = "\n".join(text.split("\n", _SNIFFED_LINES)[:_SNIFFED_LINES])
    top = re.sub(f"(?<![^{_SEPARATORS}\n ]){_QUOTED}", "", top)
    marks = re.sub(f"[^{_SEPARATORS}\n]+", "", top)
    if format_suffix(path) in (".tsv", ".tab") and ("\t" in text or marks.startswith("\n")):
        return "\t"
    if len(found := set(marks) - {"\n"}) < 2:
        return min(found, default=",")
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(marks, _SEPARATORS).delimiter
    except csv.Error:
        raise FileError(
            f"{path}: the separator is unclear, since its lines differ in their numbers of "
            f"{listed(sorted(found))}. Give it with sep. {TITLE_HINT}"
        ) from None


def _numbers_its_rows(records: list[re.Match[str]], sep: str) -> bool:
    """As R's write.table does, in a first column that has no place in the header."""
    rows = [record[0] for record in records[1:]]
    if all(row.endswith(sep) for row in rows):  # Then the last field is the odd one.
        return False
    return all(re.match(f'"\\d+"{re.escape(sep)}', row) for row in rows)


class _Splitter:
    def __init__(self, path: PathLike, sep: str, layout: Layout, line: int) -> None:
        if len(sep) != 1 or not sep.isascii() or sep in '"\n\r':
            raise FileError(f"The separator must be one ASCII character, not {shown(sep)}.")
        self._path, self._sep, self._line, self._first_line = path, sep, line, line
        self._may_have_title, self._width = layout.header is not False, 0
        # Plain TSV has no quoting. Its first field that opens with a quote will tell.
        self._quotes = True if layout.quotes is None and sep != "\t" else layout.quotes

    def cut(self, text: str, is_last: bool) -> tuple[str, str]:
        """The whole records, and the start of one that goes on in the next block.

        A parser would let one stray quote swallow the rows after it, so quotes are checked first.
        """
        if self._sep == " ":
            text = re.sub(f"({_QUOTED})|[ \t]+", lambda run: run[1] or " ", text)
            text = re.sub("(?m)^ | $", "", text)
        sep = f"\\x{ord(self._sep):02x}"
        pad = "" if self._sep == " " else " *"
        if self._quotes is False or '"' not in text:
            return text, ""
        if self._quotes is None and not re.search(f'(?m)(?:^|{sep}) *"', text):
            return text, ""
        field = f'{pad}(?:"(?:[^"]|"")*"{pad}|[^" {sep}\\n][^{sep}\\n]*|)'
        if pc.match_substring_regex(text, f"^(?:{field}[{sep}\\n])*$").as_py():
            self._quotes = True
            return text, ""
        field = field.replace("*", "*+")  # Python's engine must be kept from backtracking.
        records = re.match(f"((?:(?:{field}{sep})*+{field}\n)*+)(?:{field}{sep})*+", text)
        assert records
        is_open = re.compile(' *+"(?:[^"]++|"")*+').fullmatch(text, records.end())
        if is_open and not is_last and len(text) - records.end(1) < MOST_LINE_BYTES:
            self._quotes = self._quotes or ('"' in records[1] or None)
            return records[1], text[records.end(1) :]
        if self._quotes is None:
            self._quotes = False
            return text, ""
        line = self._line + text.count("\n", 0, records.end())
        raise FileError(
            f"{self._path}, line {line}: a field opens with a quote but does not end with one. "
            'Close it, and write a quote inside it as "". If quotes are only text in this file, '
            "say so with quotes=False (--no-quotes)."
        )

    def job(self, text: str, share_read: float) -> Callable[[], Cells]:
        """The work that is left once the blocks before this one no longer matter."""
        sep, quoted = self._sep, bool(self._quotes) and '"' in text
        if quoted and ' "' in text and sep != " ":
            text = re.sub(f"(?<![^{re.escape(sep)}\n]) *+({_QUOTED})", r"\1", text)
        if not self._width:
            text = self._measure(text, quoted)
        data = text.encode()
        line_ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 10)
        line, self._line = self._line, self._line + len(line_ends)
        parse = partial(self._parse, data, quoted, line, np.diff(line_ends, prepend=-1))
        return lambda: self._cells(text, quoted, *parse(), share_read)

    def _cells(
        self, text: str, quoted: bool, columns: list[Any], lines: Any, share_read: float
    ) -> Cells:
        sep = self._sep
        if " " in text or not text.isascii() or (sep != "\t" and "\t" in text) or quoted:
            columns = list(map(pc.utf8_trim_whitespace, columns))
        if "'" in text and re.search("'[-=+@]", text):  # It kept text from being a formula.
            columns = [pc.replace_substring_regex(own, "^'([-=+@])", r"\1") for own in columns]
        return Cells(self._path, numbered(columns), lines, {}, share_read, separator=sep)

    def _measure(self, text: str, quoted: bool) -> str:
        """Finds the table's width, and pads out any short lines of title above it."""
        record = f"(?:{_QUOTED}|[^\n])++" if quoted else ".+"
        top = list(islice(re.finditer(record, text), 5 * MOST_TITLE_ROWS))
        widths = [(re.sub(_QUOTED, "", x[0]) if quoted else x[0]).count(self._sep) + 1 for x in top]
        usual = statistics.mode(reversed(widths))
        titles = widths.index(usual)
        if titles == 1 and widths[0] == usual - 1 and _numbers_its_rows(top, self._sep):
            self._width = usual
            return self._sep + text
        if not self._may_have_title or max(widths[:titles], default=0) > max(1, usual / 2):
            titles = 0
        self._width = widths[titles]
        if self._width > MOST_COLUMNS:
            raise TooLarge(f"{self._path} has more than the limit of {MOST_COLUMNS:,} columns.")
        for title, width in reversed(list(zip(top[:titles], widths, strict=False))):
            text = text[: title.end()] + self._sep * (usual - width) + text[title.end() :]
        return text

    def _parse(
        self, data: bytes, quoted: bool, line: int, line_lengths: Any
    ) -> tuple[list[Any], Any]:
        """The columns, and the line on which each record starts."""
        sep, names = self._sep, list(map(str, range(self._width)))
        misfits: list[Any] = []

        def set_aside(record: Any) -> str:
            if not misfits or not misfits[-1].text.strip(sep + " \t"):
                misfits.append(record)
            return "skip"

        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=sep,
                quote_char=quoted and '"',
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
        kept = np.ones(len(table) + len(misfits), bool)
        kept[[record.number - 1 for record in misfits]] = False
        heights = np.ones(len(kept), np.int64)
        if len(line_lengths) > len(kept):
            heights[kept] += sum(pc.count_substring(c, "\n").to_numpy() for c in table.columns)
        starts = np.cumsum(heights) - heights
        if misfits and (record := misfits[-1]).text.strip(sep + " \t"):
            raise FileError(
                f"{self._path}, line {line + starts[record.number - 1]}: "
                f"{counted(record.actual_columns, 'field')}, but the table that starts on line "
                f"{self._first_line} has {self._width}. Mend the line, or put quotes around a "
                f"value that holds {shown(sep)}. {LONE_HINT if self._width == 1 else TITLE_HINT}"
            )
        starts = starts[kept]
        # In a lone column, an empty line is a blank cell.
        if self._width > 1 and not (is_record := line_lengths[starts] > 1).all():
            table, starts = table.filter(is_record), starts[is_record]
        starts += line
        return [
            own.chunk(0) if own.num_chunks == 1 else own.combine_chunks() for own in table
        ], starts
