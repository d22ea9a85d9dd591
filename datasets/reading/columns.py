"""Columns of text turned into the values that they spell, or that a model expects."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, filterfalse
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import FileError, warn
from ..files import format_suffix
from ..intervals import Intervals
from ..labels import Codebook
from ..layout import SHEET_SUFFIXES, Layout
from ..threads import map_columns
from .cells import Cells
from .dates import Dates, first_non_date, looks_like_date
from .numerals import Numerals, first_misfit, may_be_numbers
from .plain import look_plain, plain_numbers
from .strings import all_text, blanked, first_match, in_pandas
from .words import BLANK_AMONG_NUMBERS, BLANK_TOKENS, WORDS_AT_A_TIME, Words, composed

_CELLS_AT_A_TIME = 1 << 16
# A sheet's own numbers never end so. Such a cell is text, and often a version or a section.
_TRAILING_ZERO = r"^\d{1,15}\.\d*0$"

_Openings = dict[str, list[str]]


class Spelling:
    """How one file writes numbers, dates and blanks. What one block shows holds for the next."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._blanks = BLANK_TOKENS if layout.blanks is None else tuple(map(str, layout.blanks))
        self._figure_blanks = (*self._blanks, *BLANK_AMONG_NUMBERS)
        self._not_figures = {"", *self._figure_blanks}
        self._blank_numbers = [
            float(text) for text in self._blanks if re.fullmatch(r"-?\d+(\.\d+)?", text)
        ]
        self._marks: dict[str, str] = {}  # by column, once a cell has depended on it
        self._orders: dict[str, bool] = {}  # likewise, whether the day comes first

    def inferred(self, table: Cells, text: Collection[str]) -> dict[str, Any]:
        """Each column in the type that its cells spell. Those in `text` stay as written."""
        openings = self._openings(table)
        forms = self._forms(table, text, openings)
        if format_suffix(table.path) in SHEET_SUFFIXES and not self._layout.decimal:
            forms |= self._typed_as_text(table, forms)
        values = self._numbers(table, {n: x for n, x in forms.items() if isinstance(x, Numerals)})
        if table.separator == "," and not self._layout.decimal:
            for name in (name for name, mark in self._marks.items() if mark == ","):
                warn(
                    f"{table.cell(name, first_match(table.column(name), ','))} is read with a "
                    "decimal comma. If it is a list, name the column in categorical."
                )
        dates = {name: form for name, form in forms.items() if isinstance(form, Dates)}
        for name, column in self._dates(table, dates).items():
            if (row := _first_lost(column, dates[name])) < 0:
                values[name] = column
            else:
                warn(f"{table.cell(name, row)} is in no calendar, so the column is read as text.")
        return {
            name: values[name]
            if name in values
            else self._labels(table, name, forms.get(name), openings[name])
            for name in table.names
        }

    def expected(self, table: Cells, kinds: Mapping[str, Any]) -> dict[str, Any]:
        """The columns that a model reads: "numbers", "dates", or a codebook of its states."""
        kinds = {name: _kind_in(table, name, kind) for name, kind in kinds.items()}
        numbers = [name for name in kinds if kinds[name] == "numbers"]
        numerals = self._numerals(table, numbers, self._openings(table))
        dates, values = {}, {}
        for name, kind in kinds.items():
            if isinstance(kind, Codebook):
                values[name] = self._states(table, name, kind)
            elif name not in numerals:
                cells = self._figures(table, name)
                if kind == "numbers":
                    marks = self._marks_for(table, name)
                    _refuse(table, name, first_misfit(cells, marks), "a number")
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
        columns = self._numerals(
            replace(table, declared={}), table.names, self._openings(table)
        ).values()
        shown = {own.marks for own in columns if own.has_mark} - {".,"}
        if shown == {"."} or (shown == {","} and table.separator not in ("", ",")):
            return min(shown)
        return None if shown or table.separator == ";" else "."

    def _forms(self, table: Cells, text: Collection[str], openings: _Openings) -> dict[str, Any]:
        """Numerals, Dates or Words, for each column whose kind is not yet text or categories."""
        declared = table.declared
        names = [
            name
            for name in table.names
            if name not in text and declared.get(name) in (None, "numbers", "dates")
        ]
        numerals = self._numerals(table, [x for x in names if declared.get(x) != "dates"], openings)
        forms: dict[str, Any] = {}
        dated = set()
        for name in names:
            is_open, own = name not in declared, numerals.get(name)
            if own and not (is_open and own.is_blank):
                if not (is_open and own.are_codes):
                    forms[name] = own
            elif not is_open or all(map(looks_like_date, openings[name])):
                dated.add(name)

        def read(group: list[str]) -> Sequence[Dates | Words]:
            if (name := group[0]) in dated:
                cells = self._figures(table, name)
                is_blank = cells.null_count == len(cells) and name not in declared
                if not is_blank and (dates := Dates.of(cells)):
                    return [dates]
            return Words.of(table.end_to_end(group), len(group), self._blanks)

        worded = [name for name in names if name not in forms and name not in dated]
        groups = [[name] for name in names if name in dated]
        return forms | _each(table, groups + _groups(table, worded, WORDS_AT_A_TIME), read)

    def _numerals(
        self, table: Cells, names: Collection[str], openings: _Openings
    ) -> dict[str, Numerals]:
        """Those of these columns in which every cell is a number or a blank."""

        def read_together(group: list[str]) -> list[Numerals | None]:
            found = []
            plains = plain_numbers(table.end_to_end(group), len(group), self._figure_blanks)
            for name, plain in zip(group, plains, strict=True):
                own = Numerals.of_plain(plain, self._marks_for(table, name)) if plain else None
                found.append(own or read_alone(name))
            return found

        def read_alone(name: str) -> Numerals | None:
            return Numerals.of(self._figures(table, name), self._marks_for(table, name))

        plain = [name for name in names if look_plain(openings[name])]
        found = _each(table, _groups(table, plain, _CELLS_AT_A_TIME), read_together)
        others = [x for x in names if x not in found and may_be_numbers(openings[x])]
        found |= zip(others, map_columns(read_alone, others, len(table), least=2), strict=True)
        return {name: found[name] for name in names if found.get(name)}

    def _openings(self, table: Cells) -> _Openings:
        """Each column's first cells but for blanks, which rule out most kinds."""
        is_blank = self._not_figures.__contains__
        texts = (list(filterfalse(is_blank, own)) for own in table[:3].lists())
        return dict(zip(table.names, texts, strict=True))

    def _figures(self, table: Cells, name: str) -> Any:
        return blanked(table.column(name), self._figure_blanks)

    def _typed_as_text(self, table: Cells, forms: Mapping[str, Any]) -> dict[str, None]:
        """A sheet's columns in which a text cell such as 1.10 would not survive as a number."""
        kept: dict[str, None] = {}
        for name, own in forms.items():
            has_points = isinstance(own, Numerals) and own.has_mark and "." in own.marks
            if has_points and (row := first_match(table.column(name), _TRAILING_ZERO)) >= 0:
                warn(
                    f"{table.cell(name, row)} is text in the sheet, so the column is read as text. "
                    "To read it as numbers, give decimal='.' or ',' (--decimal)."
                )
                kept[name] = None
        return kept

    def _marks_for(self, table: Cells, name: str) -> str:
        return "." if table.declared.get(name) == "numbers" else self._layout.decimal or ".,"

    def _labels(self, table: Cells, name: str, form: Any, opening: list[str]) -> Any:
        """`form` is None for text that stays as written."""
        declared = table.declared.get(name, "numbers")
        if form is not None and declared == "numbers":  # A sheet's may have words among them.
            if not isinstance(form, Words):
                (form,) = Words.of(table.column(name), 1, self._blanks)
            return form.values(table, name, opening)
        has_own_blanks = declared != "numbers" and self._layout.blanks is None
        cells = blanked(table.column(name), () if has_own_blanks else self._blanks)
        if isinstance(declared, tuple):
            kept = [label for label in declared if has_own_blanks or label not in self._blanks]
            codes = pc.index_in(cells, pa.array(kept, pa.string())).fill_null(-1).to_numpy()
            return pd.Categorical.from_codes(codes.copy(), pd.Index(kept), validate=False)
        return in_pandas(composed(cells))[0]

    def _states(self, table: Cells, name: str, states: Codebook) -> Any:
        """A token that is a state is never a blank."""
        coded = table.column(name).dictionary_encode()
        labels, codes = coded.dictionary, coded.indices.to_numpy().copy()
        is_label = np.array(
            [
                x != "" and (x not in self._blanks or states.find(x) >= 0)
                for x in labels.to_pylist()
            ],
            bool,
        )
        if not is_label.all():
            labels = labels.filter(is_label)
            codes = np.where(is_label, is_label.cumsum() - 1, -1).astype(np.int32).take(codes)
        kind = pd.CategoricalDtype(pd.Index(in_pandas(labels)[0]))
        return pd.Categorical.from_codes(codes, dtype=kind, validate=False)

    def _numbers(self, table: Cells, columns: Mapping[str, Numerals]) -> dict[str, Any]:
        marked = {name: own for name, own in columns.items() if own.has_mark}
        shown = {own.marks for name, own in marked.items() if name not in table.declared}
        shown = (shown | set(self._marks.values())) - {".,"}
        for name, own in marked.items():
            mark = own.marks if len(own.marks) == 1 else self._marks.get(name)
            mark = mark or _likelier_mark(table, name, own, shown)
            if self._marks.setdefault(name, mark) != mark:
                row = first_misfit(self._figures(table, name), self._marks[name])
                raise FileError(
                    f"{table.cell(name, row)} has another decimal mark than earlier rows seemed "
                    "to. Give decimal as ',' or '.'."
                )
        names, is_parsed = list(columns), all(own.plain is not None for own in columns.values())
        values = map_columns(
            lambda name: columns[name].values(self._marks.get(name, ".")),
            names,
            0 if is_parsed else len(table),
        )
        if self._blank_numbers:  # -999 is also written -999.0
            values = [x.mask(x.isin(self._blank_numbers)).array for x in map(pd.Series, values)]
        return dict(zip(names, values, strict=True))

    def _dates(self, table: Cells, columns: Mapping[str, Dates]) -> dict[str, Any]:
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
            if own.has_short_years:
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


def _groups(table: Cells, names: list[str], cells: int) -> list[list[str]]:
    """Columns that go together, up to so many cells at a time."""
    step = max(1, cells // max(1, len(table)))
    return [names[start : start + step] for start in range(0, len(names), step)]


def _each(
    table: Cells, groups: list[list[str]], read: Callable[[list[str]], Sequence[Any]]
) -> dict[str, Any]:
    """By name, what `read` finds in each column of the groups."""
    found = map_columns(read, groups, len(table), least=2)
    return dict(zip(chain(*groups), chain(*found), strict=True))


def _kind_in(table: Cells, name: str, kind: Any) -> Any:
    """A binned variable's cells are numbers or dates, unless some name an interval."""
    if not (isinstance(kind, Intervals) and kind.unit in ("numbers", "dates")):
        return kind
    cells = table.column(name)
    return (
        kind.unit if b", " not in all_text(cells) or first_match(cells, r"^[(\[].*, ") < 0 else kind
    )


def _first_lost(column: Any, dates: Dates) -> int:
    if np.count_nonzero(is_missing := column.isna()) == dates.cells.null_count:
        return -1
    return int(pc.index(pc.and_(dates.cells.is_valid(), is_missing), True).as_py())


def _refuse(table: Cells, name: str, row: int, kind: str) -> Any:
    raise FileError(
        f"{table.cell(name, max(row, 0))} is not {kind}, as the model needs. "
        "Correct it or leave it blank."
    )
