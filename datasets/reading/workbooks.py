"""A sheet of an Excel or OpenDocument workbook."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..errors import FileError, TooLarge, listed, shown, warn
from ..files import MOST_TABLE_BYTES, PathLike, format_suffix
from ..labels import Codebook
from ..layout import Layout
from . import cells
from .cells import Cells, numbered
from .outline import MOST_TITLE_ROWS

_BLOCK_CELLS = 1 << 20
_UNSAVED_FORMULA = re.compile(rb"</f>(?:<v ?/>|<v></v>|</c>)")


def sheet_blocks(path: PathLike, layout: Layout) -> Iterator[Cells]:
    """Every row from the first that holds anything, headers and titles too, in numbered columns."""
    with open(path, "rb") as file:
        try:
            if zipfile.is_zipfile(file):
                _check_archive(path, zipfile.ZipFile(file))
            file.seek(0)
            merges = format_suffix(path) != ".ods"
            book = CalamineWorkbook.from_filelike(file)
            sheet = _choose(path, book, layout.sheet, merges)
        except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
            raise FileError(
                f"{path} cannot be read as a workbook ({error}). Save it again, without a "
                "password or stray cells far from the table."
            ) from None
    rows = _rows(sheet, sheet.merged_cell_ranges if merges else [], layout.skiprows)
    if (first := next(rows, None)) is None:
        raise FileError(f"{path}: the sheet {shown(sheet.name)} is empty.")
    rows = chain([first], rows)
    # The top rows go alone, since below them most columns hold one type.
    size, names = MOST_TITLE_ROWS + 1, numbered(sheet.width)
    while True:
        lines, values, texts, declared = [], [], {}, {}
        for line, row in islice(rows, size):
            lines.append(line)
            values += row
        if not lines:
            return
        for place, name in enumerate(names):
            texts[name], has_fractions = _texts(values[place :: len(names)])
            # The sheet's own numbers have no doubtful marks, whatever its text has.
            if has_fractions:
                declared[name] = "numbers"
        yield Cells.of(path, texts, np.array(lines), declared, lines[-1] / (sheet.end[0] + 1))
        size = 1 + _BLOCK_CELLS // len(names)


def _check_archive(path: PathLike, archive: zipfile.ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > MOST_TABLE_BYTES:
        raise TooLarge(f"{path} unzips to more than the limit of {MOST_TABLE_BYTES >> 20:,} MB.")
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            with archive.open(name) as part:
                if _UNSAVED_FORMULA.search(part.read(cells.BLOCK_BYTES)):
                    warn(
                        f"{path} has formulas without saved results, which are read as blank. "
                        "Open it in a spreadsheet program and save it."
                    )
                    return


def _choose(path: PathLike, book: Any, asked: str | None, merges: bool) -> Any:
    """By default the first visible sheet that is more than a column of notes."""
    if asked is not None:
        names = Codebook(book.sheet_names, "sheet", str(path))
        return book.get_sheet_by_index(names.code(asked), load_merged_cells=merges)
    sheets = [
        book.get_sheet_by_name(own.name, load_merged_cells=merges)
        for own in book.sheets_metadata
        if own.typ == SheetTypeEnum.WorkSheet and own.visible == SheetVisibleEnum.Visible
    ]
    if not sheets:
        raise FileError(f"{path} has no visible sheet of cells. Name one with sheet.")
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1]
    chosen, *others = tables or sorted(sheets, key=lambda sheet: -sheet.height)[:1]
    if others:
        warn(
            f"{path}: read the sheet {shown(chosen.name)}, not {listed([x.name for x in others])}. "
            "Choose one with sheet."
        )
    return chosen


def _rows(sheet: Any, merged: list[Any], skipped: int) -> Iterator[tuple[int, list[Any]]]:
    """With their numbers. A cell that is merged down its column stands in each of its rows."""
    if sheet.start is None:
        return
    repeats: dict[int, list[int]] = {}
    for (first, left), (last, right) in merged:
        if left == right and 0 <= left - sheet.start[1] < sheet.width:
            for row in range(first + 1, min(last, sheet.end[0]) + 1):
                repeats.setdefault(row, []).append(left - sheet.start[1])
    above, has_begun = [""] * sheet.width, False
    for row, values in enumerate(sheet.iter_rows()):
        if values[0] != "" or values.count("") < len(values):
            for column in repeats.get(row, ()):
                values[column] = above[column]
            above, has_begun = values, has_begun or row >= skipped
        if has_begun:
            yield row + 1, values


def _texts(values: Sequence[Any]) -> tuple[Any, bool]:
    """A column as text, and whether it has numbers that are not whole."""
    kinds = set(map(type, values))
    if kinds == {str}:
        return pc.utf8_trim_whitespace(pa.array(values, pa.string())), False
    if kinds == {float}:
        numbers = np.array(values) + 0.0  # not -0.0
        sizes = abs(numbers[numbers != 0])
        if ((sizes >= 1e-4) & (sizes < 1e10)).all():  # Arrow spells these as Python does.
            texts = pa.array(numbers).cast(pa.string())
            return texts, bool((sizes != np.floor(sizes)).any())
    has_fractions = float in kinds and any(type(x) is float and not x.is_integer() for x in values)
    return pa.array(list(map(_text, values)), pa.string()), has_fractions


def _text(value: Any) -> str:
    if type(value) is float:
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
    if type(value) is str:
        return value.strip()
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)
