"""What a learner remembers of its training table's columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._base.errors import InputError, shown
from .conventions import DEFAULT_CONVENTIONS, Conventions, States
from .labels import Codebook, column_names, sorted_labels
from .time_zones import zone_named

NUMERIC = -1


class Part(NamedTuple):
    """A column that is made from a date."""

    source: int  # the position of the date
    cycle: str  # "hour", "weekday" or "month"


@dataclass(frozen=True)
class Schema:
    """Column names, and for each column its categories, or None if it is numeric.

    A column that has been blank throughout has no categories, and may yet turn out numeric.
    The last columns are any calendar `parts`, and the others are the user's `inputs`.
    """

    names: Codebook
    categories: tuple[Codebook | None, ...]
    units: tuple[str, ...]  # of a numeric column: "numbers", "dates" or "durations"
    conventions: Conventions = DEFAULT_CONVENTIONS
    parts: tuple[Part, ...] = ()

    @classmethod
    def unfitted(cls, frame: pd.DataFrame) -> Self:
        width, conventions = frame.shape[1], Conventions.of_training(frame)
        return cls(column_names(frame), (Codebook([]),) * width, ("",) * width, conventions)

    @classmethod
    def of_numbers(cls, names: Codebook) -> Self:
        return cls(names, (None,) * len(names), ("numbers",) * len(names))

    @classmethod
    def pooled(cls, schemas: Sequence[Self]) -> Self:
        """That of a whole table, from those of its partitions."""
        inputs, books, units = [schema.inputs for schema in schemas], [], []
        for position, name in enumerate(inputs[0].names.labels):
            met = [schema.categories[position] for schema in inputs]
            kinds = {schema.units[position] for schema in inputs} - {""}
            if len(kinds) + any(met) > 1:
                raise InputError(
                    f"Column {shown(name)} holds {min(kinds)} in only some partitions. Convert it."
                )
            books.append(None if kinds else _union(met))
            units.append(min(kinds, default=""))
        conventions = inputs[0].conventions
        for schema in inputs:
            conventions = conventions.with_dates_of(schema.conventions)
        parts = dict.fromkeys(part for schema in schemas for part in schema.parts)
        whole = cls(inputs[0].names, tuple(books), tuple(units), conventions)
        return whole.with_parts(
            {part: _union(schema.part_categories.get(part) for schema in schemas) for part in parts}
        )

    @cached_property
    def cards(self) -> NDArray[np.int64]:
        """By column: its number of categories, or NUMERIC."""
        return np.array([NUMERIC if x is None else len(x) for x in self.categories], np.int64)

    @cached_property
    def numeric(self) -> NDArray[np.bool_]:
        return np.equal(self.cards, NUMERIC)

    @cached_property
    def slots(self) -> NDArray[np.int64]:
        """By column: its place among the columns of its kind."""
        return np.where(self.numeric, self.numeric.cumsum(), (~self.numeric).cumsum()) - 1

    @cached_property
    def numeric_names(self) -> list[Any]:
        return list(compress(self.names.labels, self.numeric))

    @cached_property
    def dates(self) -> list[int]:
        """The positions of the columns of dates."""
        return [position for position, unit in enumerate(self.units) if unit == "dates"]

    @property
    def inputs(self) -> Self:
        """Without the calendar parts."""
        return self._without_parts if self.parts else self

    @cached_property
    def _without_parts(self) -> Self:
        own = slice(-len(self.parts))
        names = Codebook(self.names.labels[own], *self.names.wording)
        return type(self)(names, self.categories[own], self.units[own], self.conventions)

    @cached_property
    def sources(self) -> NDArray[np.int64]:
        """By column: the input that it is, or is a part of."""
        return np.array([*range(len(self.inputs.names)), *(x.source for x in self.parts)], np.int64)

    @cached_property
    def part_categories(self) -> dict[Part, Any]:
        return dict(zip(self.parts, self.categories[len(self.inputs.names) :], strict=True))

    def with_parts(self, categories: Mapping[Part, Codebook]) -> Self:
        """These inputs, and after them the parts, named like "when (hour)"."""
        if not categories:
            return self
        names = dict.fromkeys(self.names.labels)
        for source, cycle in categories:
            name = f"{self.names.labels[source]} ({cycle})"
            while name in names:
                name += "*"
            names[name] = None
        return replace(
            self,
            names=Codebook(names, *self.names.wording),
            categories=(*self.categories, *categories.values()),
            units=self.units + ("",) * len(categories),
            parts=tuple(categories),
        )

    def with_parts_of(self, inputs: NDArray[np.integer]) -> NDArray[np.int64]:
        """The positions of some inputs, and then those of their parts."""
        parts = enumerate(self.parts, len(self.inputs.names))
        return np.array([*inputs, *(p for p, part in parts if part.source in inputs)], np.int64)

    def by_input(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values whose last axis is by column, with each part's added to its date's."""
        first = len(self.inputs.names)
        sums = values[..., :first].copy() if self.parts else values
        for position, part in enumerate(self.parts, first):
            sums[..., part.source] += values[..., position]
        return sums

    @property
    def all_states(self) -> States:
        """By input, its categories, or else its unit."""
        columns = zip(self.inputs.names.labels, self.categories, self.units, strict=False)
        states = {name: unit if book is None else list(book.labels) for name, book, unit in columns}
        return States(states, self.conventions)

    def select(self, inputs: Iterable[int]) -> Self:
        """Those inputs, with their parts."""
        places = {int(position): place for place, position in enumerate(inputs)}
        kept = [(self.names.labels[p], self.categories[p], self.units[p]) for p in places]
        names, categories, units = zip(*kept, strict=True)
        book = Codebook(names, "column", "the table")
        return type(self)(book, categories, units, self.conventions).with_parts(
            {
                Part(places[source], cycle): labels
                for (source, cycle), labels in self.part_categories.items()
                if source in places
            }
        )

    def quantity(self, position: int, number: float) -> str:
        """A number from a numeric column, as the user would write it."""
        if self.units[position] == "numbers":
            return f"{number:.15g}"
        ticks = round(number * 1e6)
        if self.units[position] == "durations":
            return str(pd.Timedelta(np.timedelta64(ticks, "us")))
        zone = self.conventions.zone(self.names.labels[position])
        return str(pd.Timestamp(ticks, unit="us", tz=zone_named(zone) if zone else None))


def _union(books: Iterable[Codebook | None]) -> Codebook:
    return Codebook(sorted_labels({label for book in books if book for label in book.labels}))
