"""Columns of text turned into the values that they spell, or that a model expects."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ..errors import FileError, warn
from ..intervals import Intervals
from ..labels import Codebook
from ..layout import Layout
from ..threads import map_columns
from .cells import Cells, blanked, first_match
from .dates import Dates, first_non_date
from .numerals import Numerals, first_misfit, has_digit
from .words import BLANK_AMONG_NUMBERS, BLANK_TOKENS, composed, read_words


class Spelling:
    """How one file writes numbers, dates and blanks. What one block shows holds for the next."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._blanks = BLANK_TOKENS if layout.blanks is None else tuple(map(str, layout.blanks))
        self._blank_numbers = [
            float(text) for text in self._blanks if re.fullmatch(r"-?\d+(\.\d+)?", text)
        ]
        self._marks: dict[str, str] = {}  # by column, once a cell has depended on it
        self._orders: dict[str, bool] = {}  # likewise, whether the day comes first

    def inferred(self, table: Cells, text: Collection[str]) -> dict[str, pd.Series]:
        """Each column in the type that its cells spell. Those in `text` stay as written."""

        def examine(name: str) -> Any:
            declared = table.declared.get(name)
            if name in text or declared == "text" or isinstance(declared, tuple):
                return None
            if declared is None and self._opens_with_words(table.columns[name]):
                return None
            cells = self._figures(table, name)
            if cells.null_count == len(cells) and declared is None:
                return None
            numerals = (
                None if declared == "dates" else Numerals.of(cells, self._marks_for(table, name))
            )
            if numerals is None:
                return Dates.of(cells)
            return None if declared is None and numerals.are_codes else numerals

        names = list(table.columns)
        forms = dict(zip(names, map_columns(examine, names, len(table)), strict=True))
        values = self._numbers(table, {n: x for n, x in forms.items() if isinstance(x, Numerals)})
        if table.separator == "," and not self._layout.decimal:
            for name in (name for name, mark in self._marks.items() if mark == ","):
                warn(
                    f"{table.cell(name, first_match(table.columns[name], ','))} is read with a "
                    "decimal comma. If it is a list, name the column in categorical."
                )
        dates = {name: form for name, form in forms.items() if isinstance(form, Dates)}
        for name, column in self._dates(table, dates).items():
            if (row := _first_lost(column, dates[name])) < 0:
                values[name] = column
            else:
                warn(f"{table.cell(name, row)} is in no calendar, so the column is read as text.")
        return {
            name: values[name] if name in values else self._labels(table, name, name in text)
            for name in names
        }

    def expected(self, table: Cells, kinds: Mapping[str, Any]) -> dict[str, pd.Series]:
        """The columns that a model reads: "numbers", "dates", or a codebook of its states."""
        numerals, dates, values = {}, {}, {}
        for name, kind in kinds.items():
            if isinstance(kind, Intervals) and first_match(table.columns[name], r"^[(\[].*, ") < 0:
                kind = kind.unit if kind.unit in ("numbers", "dates") else kind
            if isinstance(kind, Codebook):
                values[name] = self._states(table, name, kind)
                continue
            cells, marks = self._figures(table, name), self._marks_for(table, name)
            if kind == "numbers":
                numerals[name] = Numerals.of(cells, marks) or _refuse(
                    table, name, first_misfit(cells, marks), "a number"
                )
            else:
                dates[name] = Dates.of(cells) or _refuse(
                    table, name, first_non_date(cells), "a date"
                )
        for name, column in self._dates(table, dates).items():
            if (row := _first_lost(column, dates[name])) >= 0:
                _refuse(table, name, row, "a date in the order of the other rows")
            values[name] = column
        return values | self._numbers(table, numerals)

    def decimal_mark(self, table: Cells) -> str | None:
        """That of the whole file, if it is given, shown by its numbers, or safe to assume."""
        if self._layout.decimal:
            # A sheet's own numbers have points, whatever its text has.
            return self._layout.decimal if table.separator or self._layout.decimal == "." else None
        columns = (Numerals.of(self._figures(table, name)) for name in table.columns)
        shown = {own.marks for own in columns if own and own.has_mark} - {".,"}
        if shown == {"."} or (shown == {","} and table.separator not in ("", ",")):
            return min(shown)
        return None if shown or table.separator == ";" else "."

    def _opens_with_words(self, cells: Any) -> bool:
        others = (*self._blanks, *BLANK_AMONG_NUMBERS)
        return any(
            text and text not in others and not has_digit(text) for text in cells[:5].to_pylist()
        )

    def _figures(self, table: Cells, name: str) -> Any:
        return blanked(table.columns[name], (*self._blanks, *BLANK_AMONG_NUMBERS))

    def _marks_for(self, table: Cells, name: str) -> str:
        return "." if table.declared.get(name) == "numbers" else self._layout.decimal or ".,"

    def _labels(self, table: Cells, name: str, as_written: bool) -> pd.Series:
        declared = table.declared.get(name)
        declared = (
            None if declared == "numbers" else declared
        )  # A sheet's may have words among them.
        has_own_blanks = declared is not None and self._layout.blanks is None
        cells = blanked(table.columns[name], () if has_own_blanks else self._blanks)
        if isinstance(declared, tuple):
            kept = [label for label in declared if has_own_blanks or label not in self._blanks]
            return pd.Series(cells.dictionary_encode().to_pandas().cat.set_categories(kept))
        if as_written or declared:
            return pd.Series(composed(cells).to_pandas())
        return read_words(table, name, cells)

    def _states(self, table: Cells, name: str, states: Codebook) -> pd.Series:
        """A token that is a state is never a blank."""
        blanks = [token for token in self._blanks if states.find(token) < 0]
        coded = table.columns[name].dictionary_encode()
        labels = blanked(coded.dictionary, blanks)
        is_label = labels.is_valid().to_numpy(zero_copy_only=False)
        codes = np.where(is_label, is_label.cumsum() - 1, -1).astype(np.int32)
        kind = pd.CategoricalDtype(pd.Index(labels.drop_null().to_pandas()))
        column = pd.Categorical.from_codes(
            codes.take(coded.indices.to_numpy()), dtype=kind, validate=False
        )
        return pd.Series(column, copy=False)

    def _numbers(self, table: Cells, columns: Mapping[str, Numerals]) -> dict[str, pd.Series]:
        marked = {name: own for name, own in columns.items() if own.has_mark}
        shown = {own.marks for name, own in marked.items() if name not in table.declared}
        shown = (shown | set(self._marks.values())) - {".,"}
        for name, own in marked.items():
            mark = own.marks if len(own.marks) == 1 else self._marks.get(name)
            mark = mark or _likelier_mark(table, name, own, shown)
            if self._marks.setdefault(name, mark) != mark:
                raise FileError(
                    f"{table.cell(name, first_misfit(own.cells, self._marks[name]))} has another "
                    "decimal mark than earlier rows seemed to. Give decimal as ',' or '.'."
                )
        names = list(columns)
        values = map_columns(
            lambda name: columns[name].values(self._marks.get(name, ".")), names, len(table)
        )
        if self._blank_numbers:  # -999 is also written -999.0
            values = [column.mask(column.isin(self._blank_numbers)) for column in values]
        return dict(zip(names, values, strict=True))

    def _dates(self, table: Cells, columns: Mapping[str, Dates]) -> dict[str, pd.Series]:
        for name, own in columns.items():
            if name not in self._orders and (order := own.day_first) is not None:
                self._orders[name] = order
        shown, values = set(self._orders.values()), {}
        for name, own in columns.items():
            order = (
                self._orders.get(name) if self._layout.dayfirst is None else self._layout.dayfirst
            )
            if order is None and len(shown) == 1:
                order = self._orders[name] = min(shown)
            elif order is None and (row := own.first_in_doubt) >= 0:
                raise FileError(
                    f"{table.cell(name, row)} could start with the day or the month. Say which "
                    "with dayfirst=True or False (--dayfirst or --monthfirst)."
                )
            if own.first_short_year >= 0:
                warn(f"{table.path}: years of two digits in {name} are read as 1969 to 2068.")
            values[name] = own.values(bool(order))
        return values


def _likelier_mark(table: Cells, name: str, column: Numerals, shown: set[str]) -> str:
    """For numbers like 1.234. Files with semicolons mostly come from lands of decimal commas.

    Between commas, "1,2" may be a list, which says nothing of other columns' points.
    """
    has_semicolons = table.separator == ";"
    may_be_list = table.separator == "," and first_match(column.cells, r"\.") >= 0
    if (shown == {","} and not may_be_list) or (shown == {"."} and not has_semicolons):
        return min(shown)
    doubts_points = shown == {","} or (has_semicolons and shown != {"."})
    row = first_match(column.cells, "[.,]" if doubts_points else ",")
    if row >= 0:
        raise FileError(
            f"{table.cell(name, row)} could have decimals or thousands. Give the decimal mark "
            "with decimal=',' or '.' (--decimal)."
        )
    return "."


def _first_lost(column: pd.Series, dates: Dates) -> int:
    return int(pc.index(pc.and_(dates.cells.is_valid(), column.isna().to_numpy()), True).as_py())


def _refuse(table: Cells, name: str, row: int, kind: str) -> Any:
    raise FileError(
        f"{table.cell(name, max(row, 0))} is not {kind}, as the model needs. "
        "Correct it or leave it blank."
    )
