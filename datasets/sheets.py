"""Writing an Excel sheet, in which text is never a formula."""

import datetime
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import chain
from tempfile import TemporaryDirectory
from typing import Any

from .errors import TooLarge, shown
from .frames import python_values
from .layout import Dialect

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767
# A sheet keeps 15 digits, no leading zeros, and no day before March 1900.
_LONGEST, _FIRST_YEAR = 10**15, 1901
_WHOLE = r"-?(0|[1-9]\d{0,14})"
_NUMBER = {
    ".": re.compile(rf"{_WHOLE}(\.\d+)?([eE][+-]\d\d?)?", re.ASCII),
    ",": re.compile(rf"({_WHOLE}|-?[1-9]\d{{0,2}}(\.\d{{3}}){{1,4}})(,\d+)?", re.ASCII),
    None: re.compile(_WHOLE, re.ASCII),
}
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?", re.ASCII)


def write_sheet(tables: Iterable[Any], file: Any, dialect: Dialect | None) -> None:
    from xlsxwriter import Workbook

    with TemporaryDirectory() as folder:
        book = Workbook(file, {"constant_memory": True, "tmpdir": folder})
        sheet, row = book.add_worksheet(), 0
        sheet.freeze_panes(1, 0)
        day, moment = (book.add_format({"num_format": "yyyy-mm-dd" + x}) for x in ("", " hh:mm:ss"))
        for table in tables:
            if max(row, 1) + len(table) > _MOST_ROWS or table.num_columns > _MOST_COLUMNS:
                raise TooLarge(
                    f"A sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns. "
                    "Use .csv or .parquet."
                )
            columns = [python_values(column) for column in table]
            if dialect:
                columns[: dialect.columns] = (
                    [text and _spelt(text, dialect.decimal) for text in texts]
                    for texts in columns[: dialect.columns]
                )
            sheet.set_column(0, table.num_columns - 1, 18)
            for values in chain([] if row else [table.column_names], zip(*columns, strict=True)):
                for column, value in enumerate(map(_storable, values)):
                    if isinstance(value, str) and value.startswith("<r>"):
                        # XlsxWriter would take it whole for its own markup.
                        sheet.write_rich_string(row, column, "<", "r", value[2:])
                    elif isinstance(value, str):
                        sheet.write_string(row, column, value)
                    elif isinstance(value, datetime.date):
                        is_day = str(value)[10:] in ("", " 00:00:00")
                        sheet.write_datetime(row, column, value, day if is_day else moment)
                    elif value is not None:
                        sheet.write(row, column, value)
                row += 1
        book.close()


def _spelt(text: str, decimal: str | None) -> Any:
    """The number, date or truth that a file's cell spells, where nothing is lost by that."""
    if _NUMBER[decimal].fullmatch(text):
        return float(text.replace(".", "").replace(",", ".") if decimal == "," else text)
    try:
        date = datetime.datetime.fromisoformat(text) if _DATE.fullmatch(text) else None
    except ValueError:
        return text
    if date and date.year >= _FIRST_YEAR:
        return date
    return {"true": True, "false": False}.get(text.lower(), text)


def _storable(value: Any) -> Any:
    """As it is if a cell has its type, and else as text."""
    if value is None or value == "" or value != value:
        return None
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, int | Decimal) and -_LONGEST < value < _LONGEST:
        return value
    is_date = isinstance(value, datetime.date) and value.year >= _FIRST_YEAR
    if is_date and getattr(value, "tzinfo", None) is None:
        return value
    if len(text := str(value)) > _MOST_CHARACTERS:
        raise TooLarge(f"{shown(text)} is longer than a sheet's cell can be. Use .csv.")
    return text
