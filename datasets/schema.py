"""What a learner remembers of its training table, and the arrays it works on."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .errors import InputError, UnseenCategory, listed, shown, warn
from .kinds import as_numbers, is_numeric, positions_of
from .labels import BLANK, UNKNOWN, Codebook, column_names
from .threads import map_columns

# int32 codes with BLANK for a category; float64 with NaN for a numeric column.
Column = NDArray[Any]


@dataclass(frozen=True)
class Schema:
    """Column names, and for each column its categories, or None if it is numeric.

    A column that has been blank throughout has no categories, and may yet turn out numeric.
    """

    names: Codebook
    categories: tuple[Codebook | None, ...]
    units: tuple[str, ...]  # of a numeric column: "numbers", "dates" or "durations"

    @classmethod
    def unfitted(cls, frame: pd.DataFrame) -> Self:
        return cls(column_names(frame), (Codebook([]),) * frame.shape[1], ("",) * frame.shape[1])

    def learn(
        self, frame: pd.DataFrame, categorical: Iterable[Hashable] | None
    ) -> tuple[Self, list[Column]]:
        """This schema extended by the frame's new categories, and the frame's columns."""
        columns = self._select(frame)
        named = positions_of(pd.DataFrame(columns=self.names.index()), categorical)

        def learn_column(position: int) -> tuple[Codebook | None, Column]:
            book, column = self.categories[position], columns[position]
            if book is None or (
                not book and position not in named and is_numeric(column) and column.notna().any()
            ):
                return None, self._numbers(position, column)
            return book.learn(column)

        learned = map_columns(learn_column, range(len(columns)), len(frame))
        books = tuple(book for book, _ in learned)
        units = tuple(
            old or ("" if book is not None else _unit_of(column))
            for old, book, column in zip(self.units, books, columns, strict=True)
        )
        return type(self)(self.names, books, units), [column for _, column in learned]

    def encode(self, frame: pd.DataFrame) -> list[Column]:
        """The frame's columns in training order. Unseen categories are blanked, with a warning."""
        columns = self._select(frame)
        unseen: dict[int, str] = {}

        def encode_column(position: int) -> Column:
            book, column = self.categories[position], columns[position]
            if book is None:
                return self._numbers(position, column)
            codes = book.encode(column)
            if codes.min(initial=0) == UNKNOWN:
                unknown = codes == UNKNOWN
                unseen[position] = f"{listed(column[unknown].unique(), 3)} in {shown(column.name)}"
                codes[unknown] = BLANK
            return codes

        encoded = map_columns(encode_column, range(len(columns)), len(frame))
        if unseen:
            examples = "; ".join(unseen[position] for position in sorted(unseen)[:5])
            more = f"; and others in {len(unseen) - 5} more columns" if len(unseen) > 5 else ""
            warn(
                f"Categories not seen in training count as blank: {examples}{more}.", UnseenCategory
            )
        return encoded

    def quantity(self, position: int, number: float) -> str:
        """A number from a numeric column, as the user would write it."""
        if self.units[position] == "numbers":
            return f"{number:.15g}"
        ticks = round(number * 1e6)
        is_date = self.units[position] == "dates"
        return str(
            pd.Timestamp(ticks, unit="us") if is_date else pd.Timedelta(np.timedelta64(ticks, "us"))
        )

    def _numbers(self, position: int, column: pd.Series) -> Column:
        unit = self.units[position]
        if unit and unit != _unit_of(column) and column.notna().any():
            raise InputError(
                f"Column {shown(column.name)} held {unit} in training, but is now of type "
                f"{column.dtype}. Convert it."
            )
        return as_numbers(column)

    def _select(self, frame: pd.DataFrame) -> list[pd.Series]:
        positions = self.names.locate(frame.columns)
        missing = [name for code, name in enumerate(self.names.labels) if code not in positions]
        if missing:
            raise InputError(
                f"The table lacks columns that the model was fitted on: {listed(missing)}. "
                "Add them, blank if they are unknown."
            )
        columns = [column for _, column in frame.items()]
        return [columns[positions[code]] for code in range(len(self.names))]


def _unit_of(column: pd.Series) -> str:
    return {"M": "dates", "m": "durations"}.get(column.dtype.kind, "numbers")
