"""CSV and TSV files split into columns of text, a block at a time."""

import csv
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import FileError, TooLarge, counted, listed, shown
from ..files import MOST_LINE_BYTES, PathLike, byte_count, format_suffix, utf8_blocks
from ..layout import Layout
from ..threads import in_turn
from . import cells
from .cells import Cells, Grid, joined
from .outline import LONE_HINT, MOST_TITLE_ROWS, TITLE_HINT
from .strings import is_filled, trimmed

MOST_COLUMNS = 100_000

_PIECE_BYTES = 1 << 20  # whose arrays stay in the cache, and in memory that is at hand
_PIECE_BYTES_A_COLUMN = 1 << 10
_PIECES_AHEAD = 8  # so that the threads have work while the next block is read
_SEPARATORS = "\t;|,"  # A comma as steady as another of these is a decimal mark, or in text.
_MARKS = _SEPARATORS.encode()
_NOT_MARKS = bytes(set(range(256)) - set(_MARKS + b"\n"))
_SNIFFED_LINES = re.compile(rb"(?:.*+\n?){0,200}+")
_AFTER_QUOTE = rb'(?:[^"]++|"")*+"'
_QUOTED = b'"' + _AFTER_QUOTE
_END_OF_RECORD = re.compile(rb'[^"]*+"(?:[^"\n]++|"[^"]*+")*+\n')  # from inside quotes
_QUOTED_FIELD = re.compile(rb'"(?<![^%b\n ]")%b' % (_MARKS, _AFTER_QUOTE))
_RECORD = {True: rb'(?:[^"\n]++|%b|")++' % _QUOTED, False: rb".++"}  # by whether quotes count

_Job = Callable[[], tuple[Cells, bool]]


def delimited_blocks(path: PathLike, layout: Layout) -> Iterator[Cells]:
    """Every row, headers and titles too, in numbered columns."""
    pieces = []
    for piece, ends_block in in_turn(operator.call, _jobs(path, layout), ahead=_PIECES_AHEAD):
        pieces.append(piece)
        if ends_block:
            yield joined(pieces)
            pieces = []


def _jobs(path: PathLike, layout: Layout) -> Iterator[_Job]:
    splitter, text, line, sep = None, b"", 1, layout.sep
    for block, share_read, is_last in utf8_blocks(path, layout.encoding, cells.BLOCK_BYTES):
        text += block
        if splitter is None:
            opening = rb"(?:.*\n){0,%d}+" % max(0, layout.skiprows + 1 - line)
            top = re.match(opening + rb"(?:sep=(.[\x80-\xbf]*)\n|[%b ]*+\n)*+" % _MARKS, text)
            assert top
            text, line = text[top.end() :], line + top[0].count(b"\n")
            sep = sep or (top[1] or b"").decode()
            if not text:
                continue
            splitter = _Splitter(path, sep or _sniff(path, text), layout, line)
        if is_last and (text[-1:] != b"\n" or text[-2:] == b"\n\n"):
            text = text.rstrip(b"\n") + b"\n"
        whole, text = splitter.cut(text, is_last)
        if whole:
            yield from splitter.jobs(whole, share_read)
    if splitter is None:
        raise FileError(f"{path} is empty. It needs a header line and rows.")


def _sniff(path: PathLike, text: bytes) -> str:
    """From the separators alone, outside quotes, on the first lines that have any."""
    is_tsv = format_suffix(path) in (".tsv", ".tab")
    others = [mark for mark in b"\t;|" if mark in text]
    top = _opening(_SNIFFED_LINES, text) if is_tsv or others else b""
    if not is_tsv and not any(mark in top for mark in others):
        return ","
    marks = _QUOTED_FIELD.sub(b"", top).translate(None, _NOT_MARKS).decode()
    if is_tsv and (b"\t" in text or marks.partition("\n")[0] == ""):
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


def _opening(pattern: re.Pattern[bytes], text: bytes) -> bytes:
    match = pattern.match(text)
    return match[0] if match else b""


def _numbers_its_rows(records: list[re.Match[bytes]], sep: bytes) -> bool:
    """As R's write.table does, in a first column that has no place in the header."""
    rows = [record[0] for record in records[1:]]
    if all(row.endswith(sep) for row in rows):  # Then the last field is the odd one.
        return False
    return all(re.match(rb'"\d+"' + re.escape(sep), row) for row in rows)


def _quotes_only_enclose(text: bytes, sep: bytes) -> bool:
    """Whether quotes pair up, each at a field's very edge or doubled, as programs write them."""
    data = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    if len(quotes) % 2:
        return False
    quotes[::2] -= 1  # Before the first byte stands the last, which ends a line.
    quotes[1::2] += 1
    return not data.take(quotes).tobytes().translate(None, sep + b'\n"')


def _in_pieces(text: bytes, size: int, quoted: bool) -> Iterator[tuple[bytes, bool]]:
    """Whole records of about this size in all, and whether they are the last."""
    start = 0
    while start < len(text):
        stop = text.find(b"\n", start + size) + 1 or len(text)
        if quoted and stop < len(text) and byte_count(memoryview(text)[start:stop], b'"') % 2:
            stop = _END_OF_RECORD.match(text, stop).end()  # type: ignore[union-attr]
        yield text[start:stop], stop == len(text)
        start = stop


class _Splitter:
    def __init__(self, path: PathLike, sep: str, layout: Layout, line: int) -> None:
        if len(sep) != 1 or not sep.isascii() or sep in '"\n\r':
            raise FileError(f"The separator must be one ASCII character, not {shown(sep)}.")
        self._path, self._sep, self._line, self._first_line = path, sep.encode(), line, line
        self._may_have_title = layout.header is not False
        self._names: dict[str, int] = {}
        self._only_enclose = True  # the quotes of the last block that had any
        self._prose_lines: list[int] = []
        # Plain TSV has no quoting. Its first field that opens with a quote will tell.
        self._quotes = True if layout.quotes is None and sep != "\t" else layout.quotes

    def cut(self, text: bytes, is_last: bool) -> tuple[bytes, bytes]:
        """The whole records, and the start of one that goes on in the next block.

        A parser would let one stray quote swallow the rows after it, so quotes are checked first.
        """
        if self._sep == b" ":
            text = re.sub(b"(%b)|[ \t]+" % _QUOTED, lambda run: run[1] or b" ", text)
            text = re.sub(b"(?m)^ | $", b"", text)
        if self._quotes is False or b'"' not in text:
            return text, b""
        self._only_enclose = _quotes_only_enclose(text, self._sep)
        if self._only_enclose:
            self._quotes = True
            return text, b""
        sep, pad = re.escape(self._sep), b"" if self._sep == b" " else b" *+"
        if self._quotes is None and not re.search(b'(?m)(?:^|%b) *"' % sep, text):
            return text, b""
        field = rb'%b(?:%b%b|[^" %b\n][^%b\n]*+|)' % (pad, _QUOTED, pad, sep, sep)
        fields = b"(?:%b%b)*+" % (field, sep)
        records = re.match(b"((?:%b%b\n)*+)%b" % (fields, field, fields), text)
        assert records
        is_open = re.compile(b' *+"(?:[^"]++|"")*+').fullmatch(text, records.end())
        whole, rest = records[1], text[records.end(1) :]
        if not rest or (is_open and not is_last and len(rest) < MOST_LINE_BYTES):
            self._quotes = self._quotes or (b'"' in whole or None)
            if pad and b' "' in whole:
                whole = re.sub(b"(?<![^%b\n]) *+(%b)" % (sep, _QUOTED), rb"\1", whole)
            return whole, rest
        if self._quotes is None:
            self._quotes = False
            return text, b""
        line = self._line + text.count(b"\n", 0, records.end())
        raise FileError(
            f"{self._path}, line {line}: a field opens with a quote but does not end with one. "
            'Close it, and write a quote inside it as "". If quotes are only text in this file, '
            "say so with quotes=False (--no-quotes)."
        )

    def jobs(self, text: bytes, share_read: float) -> Iterator[_Job]:
        """The work that is left once the blocks before this one no longer matter."""
        quoted = bool(self._quotes) and b'"' in text
        if not self._names:
            text, width = self._measure(text, quoted)
            if width > MOST_COLUMNS:
                raise TooLarge(f"{self._path} has more than the limit of {MOST_COLUMNS:,} columns.")
            self._names = cells.placed(cells.numbered(width))
        size = max(_PIECE_BYTES, _PIECE_BYTES_A_COLUMN * len(self._names))
        size = len(text) if quoted and not self._only_enclose else size
        for piece, is_last in _in_pieces(text, size, quoted):
            lines = range(self._line, self._line + byte_count(piece, b"\n"))
            self._line = lines.stop
            yield partial(self._cells, piece, quoted, lines, share_read, is_last)

    def _cells(
        self, text: bytes, quoted: bool, lines: range, share_read: float, ends_block: bool
    ) -> tuple[Cells, bool]:
        table, starts = self._parse(text, quoted, lines)
        chunks = [chunk for column in table.columns for chunk in column.chunks]
        columns = trimmed(pa.concat_arrays(chunks or [pa.array([], pa.string())]), len(self._names))
        if b"'" in text and re.search(b"'[-=+@]", text):  # It kept text from being a formula.
            columns = pc.replace_substring_regex(columns, "^'('*[-=+@])", r"\1")
        about = share_read, self._sep.decode(), self._prose_lines
        grid = Grid.of(columns, len(self._names))
        return Cells(self._path, self._names, [grid], starts, {}, *about), ends_block

    def _measure(self, text: bytes, quoted: bool) -> tuple[bytes, int]:
        """The text with any short lines of title padded out, and the table's width."""
        sep, count = self._sep, 5 * MOST_TITLE_ROWS
        top = _opening(re.compile(rb"(?:\n*+%b){0,%d}+" % (_RECORD[quoted], count)), text)
        lines = (re.sub(_QUOTED, b"x", top) if quoted else top).split(b"\n")
        widths = [line.count(sep) + 1 for line in lines if line] or [1]
        if b" " in top:
            self._prose_lines = [
                number
                for number, line in enumerate(lines[: MOST_TITLE_ROWS + 2], self._line)
                if 0 < line.count(sep + b" ") == line.count(sep)
            ]
        usual = Counter(reversed(widths)).most_common(1)[0][0]
        if not (titles := widths.index(usual)):
            return text, usual
        records = list(re.finditer(_RECORD[quoted], top))
        if titles == 1 and widths[0] == usual - 1 and _numbers_its_rows(records, sep):
            return sep + text, usual
        if not self._may_have_title or max(widths[:titles]) > max(1, usual / 2):
            return text, widths[0]
        for title, width in reversed(list(zip(records[:titles], widths, strict=False))):
            text = text[: title.end()] + sep * (usual - width) + text[title.end() :]
        return text, usual

    def _parse(self, text: bytes, quoted: bool, lines: range) -> tuple[Any, Any]:
        """An Arrow table, and the line on which each of its records starts."""
        sep, names, width = self._sep.decode(), list(self._names), len(self._names)
        misfits: list[Any] = []

        def set_aside(record: Any) -> str:
            if not misfits or not misfits[-1].text.strip(sep + " \t"):
                misfits.append(record)
            return "skip"

        table = pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(text) + 1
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
        starts = np.arange(lines.start, lines.stop)
        if len(table) < len(lines):
            kept = np.ones(len(table) + len(misfits), bool)
            kept[[record.number - 1 for record in misfits]] = False
            heights = np.ones(len(kept), np.int64)
            if len(lines) > len(kept):
                heights[kept] += sum(pc.count_substring(c, "\n").to_numpy() for c in table.columns)
            starts = lines.start + np.cumsum(heights) - heights
            if misfits and (record := misfits[-1]).text.strip(sep + " \t"):
                raise FileError(
                    f"{self._path}, line {starts[record.number - 1]}: "
                    f"{counted(record.actual_columns, 'field')}, but the table that starts on line "
                    f"{self._first_line} has {width}. Mend the line, or put quotes around a "
                    f"value that holds {shown(sep)}. {LONE_HINT if width == 1 else TITLE_HINT}"
                )
            starts = starts[kept]
        # In a lone column, an empty line is a blank cell.
        if width > 1 and not all(is_filled(chunk).all() for chunk in table.column(0).chunks):
            line_ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
            if not (is_record := np.diff(line_ends, prepend=-1)[starts - lines.start] > 1).all():
                table, starts = table.filter(is_record), starts[is_record]
        return table, starts
