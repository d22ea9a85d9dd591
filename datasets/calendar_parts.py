"""The hour, weekday and month of a date, as categorical columns after a table's own."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .encoded import Encoded
from .labels import BLANK, Codebook, Codes
from .schema import Part, Schema
from .time_zones import clock_seconds

_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"
CYCLES: dict[str, tuple[Any, ...]] = {
    "hour": tuple(range(24)),
    "weekday": tuple(_WEEKDAYS.split()),
    "month": tuple(_MONTHS.split()),
}
_HOUR, _DAY, _FIRST_WEEKDAY = 3600, 86_400, 3  # 1970 began on a Thursday.


def cycle_places(table: Encoded, position: int) -> dict[str, NDArray[np.int64]]:
    """For a column of dates: each row's place in each cycle by the local clock, or BLANK."""
    schema = table.schema
    seconds = table.numbers[schema.slots[position]]
    blank, zone = np.isnan(seconds), schema.conventions.zone(schema.names.labels[position])
    days, time = np.divmod(
        clock_seconds(np.floor(np.where(blank, 0, seconds)).astype(np.int64), zone), _DAY
    )
    months = days.view("M8[D]").astype("M8[M]").view(np.int64)
    places = {"hour": time // _HOUR, "weekday": (days + _FIRST_WEEKDAY) % 7, "month": months % 12}
    return {cycle: np.where(blank, BLANK, x) for cycle, x in places.items()}


def learn_parts(table: Encoded, parts: Iterable[Part], earlier: Schema | None = None) -> Encoded:
    """The table with those parts. Their categories are any `earlier` ones, and then the new."""
    if not (parts := tuple(parts)):
        return table
    known = {} if earlier is None else earlier.part_categories
    places, books = _places_of(table, parts), {}
    for part, column in zip(parts, places, strict=True):
        labels = CYCLES[part.cycle]
        met = np.flatnonzero(np.bincount(column - BLANK)[1:])
        before = known[part].labels if part in known else ()
        books[part] = Codebook(dict.fromkeys([*before, *(labels[place] for place in met)]))
    return _appended(table, table.schema.with_parts(books), places)


def encode_parts(table: Encoded, schema: Schema) -> Encoded:
    """A table of the schema's `inputs`, with its parts."""
    return _appended(table, schema, _places_of(table, schema.parts)) if schema.parts else table


def are_sound_parts(schema: Schema) -> bool:
    first = len(schema.names) - len(schema.parts)
    return first > 0 and all(
        0 <= part.source < first
        and schema.units[part.source] == "dates"
        and schema.numeric[part.source]
        and book is not None
        and set(book.labels) <= set(CYCLES[part.cycle])
        for part, book in zip(schema.parts, schema.categories[first:], strict=True)
    )


def _places_of(table: Encoded, parts: tuple[Part, ...]) -> list[NDArray[np.int64]]:
    by_date = {source: cycle_places(table, source) for source in {part.source for part in parts}}
    return [by_date[part.source][part.cycle] for part in parts]


def _appended(table: Encoded, schema: Schema, places: list[NDArray[np.int64]]) -> Encoded:
    books = schema.part_categories.items()
    codes = [
        _nearest_codes(part.cycle, book.labels).take(column)
        for (part, book), column in zip(books, places, strict=True)
    ]
    whole = replace(table, schema=schema, codes=np.vstack([table.codes, *codes]))
    if "orders" in vars(table):
        vars(whole)["orders"] = table.orders
    return whole


@lru_cache(256)
def _nearest_codes(cycle: str, labels: tuple[Any, ...]) -> Codes:
    """By place, and last for BLANK. One that training lacked takes the nearest around the cycle.

    A blank would get the average month, but July is more like June. A tie goes to the one before.
    """
    size = len(CYCLES[cycle])
    if not labels:
        return np.full(size + 1, BLANK, np.int32)
    behind = np.subtract.outer(np.arange(size), list(map(CYCLES[cycle].index, labels))) % size
    return np.append(np.minimum(behind, size - behind + 0.5).argmin(axis=1), BLANK).astype(np.int32)
