"""How a table's file wrote its blanks, numbers and dates, which a model of it remembers."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from ._base.lazy_imports import pd

_ATTRIBUTE = "priorly conventions"
_NUMBER = re.compile(r"[+-]?\d+(\.\d+|,\d\d?)?([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Conventions:
    """`read_table` leaves them in its frame's `attrs`, where fitting finds them.

    Attributes
    ----------
    blanks
        The tokens that were named as blanks, or None for the usual ones.
    decimal, dayfirst
        As they were given or shown, or None if nothing depended on them.
    other_decimal, other_order
        The columns that were written the other way, each with its mark or order.
    percentages, zoned
        The columns of shares with a % sign, and of times with a zone.
    has_summary
        Whether a row summed or averaged the others.
    clocks
        The columns of times with a zone, each with the name of that zone.
    """

    blanks: tuple[str, ...] | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    other_decimal: tuple[tuple[str, str], ...] = ()
    other_order: tuple[tuple[str, bool], ...] = ()
    percentages: tuple[str, ...] = ()
    zoned: tuple[str, ...] = ()
    has_summary: bool = False
    clocks: tuple[tuple[str, str], ...] = ()

    def to_json(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        values = ((field.name, getattr(self, field.name), field.default) for field in fields(self))
        return {name: value for name, value, default in values if value != default}

    @classmethod
    def from_json(cls, written: dict[str, Any]) -> Self:
        """Raises ValueError or TypeError for what `to_json` could not have written."""
        read = cls(**{name: _tuples(value) for name, value in written.items()})
        words = *read.percentages, *read.zoned, *dict(read.clocks).values()
        if (
            not {read.decimal, *dict(read.other_decimal).values()} <= {None, ".", ","}
            or not {read.dayfirst, *dict(read.other_order).values()} <= {None, True, False}
            or not isinstance(read.blanks, tuple | None)
            or not all(isinstance(x, str) for x in (*(read.blanks or ()), *words))
        ):
            raise ValueError("the record of how its table was read is damaged")
        return read

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        """As text, since pandas copies `attrs` deeply at every step."""
        if written := self.to_json():
            frame.attrs[_ATTRIBUTE] = json.dumps(written)
        return frame

    @classmethod
    def attached(cls, table: object) -> Self:
        written = table.attrs.get(_ATTRIBUTE) if isinstance(table, pd.DataFrame) else None
        return cls() if written is None else cls.from_json(json.loads(written))

    @classmethod
    def of_training(cls, table: Any) -> Self:
        """A number that was read as a blank but stands in the rows again, as after `fillna`, is
        a value to the model that learns from them."""
        attached = cls.attached(table)
        if not attached.blank_numbers:
            return attached
        numbers = table.select_dtypes("number", exclude="timedelta")
        back = {x for x in attached.blank_numbers if (numbers == x).any(axis=None)}
        kept = (x for x in attached.blanks or () if _number(x) not in back)
        return replace(attached, blanks=tuple(kept) or None)

    def updated(self, later: Conventions) -> Conventions:
        """What later options say holds. Their blanks are added, unless they say there are none."""
        blanks = self.blanks if later.blanks is None else later.blanks
        if self.blanks and later.blanks:
            blanks = tuple(dict.fromkeys(self.blanks + later.blanks))
        return replace(
            self,
            blanks=blanks,
            decimal=later.decimal or self.decimal,
            dayfirst=self.dayfirst if later.dayfirst is None else later.dayfirst,
        )

    def zone(self, column: object) -> str | None:
        return dict(self.clocks).get(str(column))

    def with_zone(self, column: object, zone: str | None) -> Conventions:
        clocks = dict(self.clocks) | {str(column): zone}
        return replace(self, clocks=tuple((name, x) for name, x in clocks.items() if x))

    def with_dates_of(self, other: Conventions) -> Conventions:
        """With the orders and zones that it has for further columns."""
        orders = dict(other.other_order) | dict(self.other_order)
        clocks = dict(other.clocks) | dict(self.clocks)
        return replace(self, other_order=tuple(orders.items()), clocks=tuple(clocks.items()))

    def for_scoring(self, table: object) -> Conventions:
        """A model's conventions, with any blanks that were named when these rows were read."""
        named = Conventions.attached(table).blanks
        return self if named is None else self.updated(Conventions(named))

    @property
    def blank_numbers(self) -> list[float]:
        """They match by value: -999 is also written -999.0."""
        return [number for number in map(_number, self.blanks or ()) if number is not None]

    @property
    def keeps_usual_blanks(self) -> bool:
        """Among labels, named words replace `NA` and the like. Named numbers are added to them."""
        return self.blanks is None or 0 < len(self.blanks) == len(self.blank_numbers)

    def without_numbers(self, values: Any) -> Any:
        """An array of numbers without those that are named as blanks."""
        is_named = self.blanks and self.blank_numbers
        return self.blanked(pd.Series(values, copy=False)).values if is_named else values

    def blanked(self, column: pd.Series, states: Container[Any] = ()) -> pd.Series:
        """The column without the named blanks, but for any that are among a model's states."""
        if not self.blanks or column.dtype.kind in "bmM":
            return column
        tokens = [x for x in (*self.blanks, *self.blank_numbers) if x not in states]
        is_numeric = column.dtype.kind in "iuf"
        is_blank = column.isin([x for x in tokens if not (is_numeric and isinstance(x, str))])
        return column.mask(is_blank) if is_blank.any() else column


DEFAULT_CONVENTIONS = Conventions()


class States(dict[Any, Any]):
    """By column, a model's states, with the `conventions` of the table that it was fitted to.

    It is a dict. Give it to `read_table` as `states`, to read a file as the model does.

    Attributes
    ----------
    conventions : Conventions
        That table's blanks, decimal mark and date order.
    """

    def __init__(self, states: Mapping[Any, Any], conventions: Conventions) -> None:
        super().__init__(states)
        self.conventions = conventions


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
