"""A frame as the two arrays that learners work on."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._base.errors import InputError, UnseenCategory, listed, shown, warn
from ._base.threads import map_columns
from .conventions import Conventions
from .frames import columns_at
from .kinds import as_numbers, is_numeric, unit_of
from .labels import BLANK, UNKNOWN, Codebook, Codes, factorize, one_or_many
from .schema import Schema
from .text_columns import (
    dates_in_text,
    learned_codes,
    numbers_in_text,
    read_for_model,
    state_codes,
    with_decimal_mark,
)
from .time_zones import column_zone, in_zone, without_zone

# int32 codes with BLANK for a category; float64 with NaN for a numeric column.
Column = NDArray[Any]

_UTC = ("UTC", "+00:00")


@dataclass(frozen=True)
class Encoded:
    """Each array has a row for each column of its kind. `numbers` may be the caller's memory."""

    schema: Schema
    numbers: NDArray[np.float64]
    codes: Codes
    unseen: UnseenCategory | None = field(default=None, kw_only=True)  # what was blanked

    def __len__(self) -> int:
        return int(self.numbers.shape[1])

    def take(self, rows: NDArray[np.integer]) -> Self:
        return type(self)(self.schema, self.numbers.take(rows, 1), self.codes.take(rows, 1))

    def select(self, inputs: NDArray[np.integer]) -> Self:
        """Some of the user's columns, with their calendar parts."""
        if len(inputs) == len(self.schema.inputs.names):
            return self
        positions = self.schema.with_parts_of(inputs)
        numeric, slots = self.schema.numeric[positions], self.schema.slots[positions]
        numbers, codes = self.numbers[slots[numeric]], self.codes[slots[~numeric]]
        part = type(self)(self.schema.select(inputs), numbers, codes)
        if "orders" in vars(self):
            vars(part)["orders"] = self.orders[slots[numeric]]
        return part

    def contiguous(self) -> Self:
        """With each column in one run of memory."""
        if self.numbers.flags.c_contiguous:
            return self
        return type(self)(self.schema, np.ascontiguousarray(self.numbers), self.codes)

    @cached_property
    def orders(self) -> Codes:
        """For each numeric column, the rows in its order, with blanks last."""
        orders = np.empty(self.numbers.shape, np.int32)

        def sort_column(slot: int) -> None:
            orders[slot] = np.argsort(self.numbers[slot])

        map_columns(sort_column, range(len(orders)), len(self))
        return orders


def learn_table(
    schema: Schema, frame: pd.DataFrame, categorical: Iterable[Hashable] | None
) -> Encoded:
    """The frame under the inputs of `schema`, which are extended by its new categories."""
    earlier, schema = schema, schema.inputs
    named = set() if categorical is None else set(map(schema.names.code, one_or_many(categorical)))
    undecided = [not book and p not in named for p, book in enumerate(schema.categories)]
    # A model's blanks hold for later rows. Its first rows are taken as they are.
    known = schema.conventions if any(schema.units) or any(schema.categories) else Conventions()
    split = _SplitFrame(schema, frame, undecided, known)

    books: list[Codebook | None] = [None] * len(schema.names)
    units = [unit or "numbers" for unit in schema.units]

    for position, flags in zip(split.truths, split.flags, strict=True):
        trues, units[position] = np.count_nonzero(flags), schema.units[position]
        met = compress((np.False_, np.True_), (trues < len(flags), trues > 0))
        if (book := schema.categories[position]) is not None:
            labels = [*book.labels, *(truth for truth in met if not book or truth not in book)]
            books[position] = Codebook(labels, *book.wording)

    texts: dict[int, pd.Series] = {}
    dated: dict[int, tuple[pd.Series, Conventions]] = {}  # the columns that turn out to be dates

    def learn_column(position: int, column: pd.Series) -> Column:
        book = schema.categories[position]
        if book is None:
            return _numbers(column, earlier, position, known)
        if undecided[position] and (read := dates_in_text(column)):
            units[position], dated[position] = "dates", read
            return as_numbers(read[0])
        if undecided[position] and is_numeric(column) and column.notna().any():
            units[position] = unit_of(column)
            if units[position] == "dates":
                dated[position] = column, Conventions()
            return _numbers(column, earlier, position, known)
        found, codes = learned_codes(column, book, known)
        if undecided[position] and (spelt := numbers_in_text(column, found.labels)) is not None:
            units[position], texts[position] = unit_of(spelt), column
            return as_numbers(spelt)
        books[position], units[position] = found, schema.units[position]
        return codes

    learned = split.map_others(learn_column)
    conventions = with_decimal_mark(schema.conventions, map(texts.__getitem__, sorted(texts)))
    for position, (dates, written) in sorted(dated.items()):
        conventions = conventions.with_dates_of(written)
        name, zone = schema.names.labels[position], column_zone(dates)
        if zone not in _UTC or not conventions.zone(name):  # A file's times were moved to UTC.
            conventions = conventions.with_zone(name, zone)
    return split.stack(Schema(schema.names, tuple(books), tuple(units), conventions), learned)


def encode_table(schema: Schema, frame: pd.DataFrame) -> Encoded:
    """The schema's inputs, from a frame. Unseen categories are blanked, with a warning."""
    fitted, schema = schema, schema.inputs
    known = schema.conventions.for_scoring(frame)
    split = _SplitFrame(schema, frame, [book is None for book in schema.categories], known)
    unseen: dict[int, tuple[Any, list[object]]] = {}

    def encode_column(position: int, column: pd.Series) -> Column:
        if (book := schema.categories[position]) is None:
            return _numbers(column, fitted, position, known)
        codes = state_codes(column, book, known)
        if np.count_nonzero(unknown := codes == UNKNOWN):
            places, labels = factorize(column)  # It is quicker than pandas' mask.
            unseen[position] = unknown, [labels[x] for x in pd.unique(places[unknown])[:4]]
            codes[unknown] = BLANK
        return codes

    encoded = split.map_others(encode_column)
    is_new = split.truth_codes(schema) == UNKNOWN
    for place in np.flatnonzero(is_new.any(axis=0)):
        flags = split.flags[place]
        if (unknown := np.where(flags, is_new[1, place], is_new[0, place])).any():
            unseen[split.truths[place]] = unknown, list(pd.unique(flags[unknown]))
    if not unseen:
        return split.stack(schema, encoded)
    named = {schema.names.labels[position]: unseen[position] for position in sorted(unseen)}
    rows = int(np.logical_or.reduce([unknown for unknown, _ in named.values()]).sum())
    examples = {name: some for name, (_, some) in named.items()}
    cells = {name: int(np.count_nonzero(unknown)) for name, (unknown, _) in named.items()}
    warn(notice := UnseenCategory.of(rows, examples, cells))
    return replace(split.stack(schema, encoded), unseen=notice)


def encode_array(schema: Schema, array: Any) -> Encoded | None:
    """Finite floats for a schema of plain numbers, without the cost of a frame. Otherwise None."""
    if not (type(array) is np.ndarray and array.dtype == np.float64 and array.flags.forc):
        return None
    if (
        array.shape[1:] != (len(schema.names),)
        or set(schema.units) != {"numbers"}
        or not _all_finite(array)
    ):
        return None
    return Encoded(schema, array.T, np.empty((0, len(array)), np.int32))


def _all_finite(numbers: NDArray[np.float64]) -> bool:
    """It may say no for huge numbers."""
    return math.isfinite(np.einsum("ij->", numbers))


def locate_columns(names: Codebook, frame: pd.DataFrame) -> list[int]:
    """Where the frame has each of a model's columns."""
    positions = names.locate(frame.columns)
    if len(positions) < len(names):
        missing = [name for code, name in enumerate(names.labels) if code not in positions]
        raise InputError(
            f"The table lacks columns that the model was fitted on: {listed(missing)}. "
            "Add them, blank if they are unknown."
        )
    return [positions[code] for code in range(len(names))]


class _SplitFrame:
    """A frame's plain numbers and truths as two blocks, which is quick, and the rest one by one."""

    def __init__(
        self, schema: Schema, frame: pd.DataFrame, may_be_numeric: list[bool], known: Conventions
    ) -> None:
        places, types = locate_columns(schema.names, frame), frame.dtypes.tolist()
        plain = [
            position
            for position, place in enumerate(places)
            if may_be_numeric[position]
            and schema.units[position] in ("", "numbers")
            and isinstance(types[place], np.dtype)
            and types[place].kind in "iuf"
        ]
        block = _block(frame, [places[position] for position in plain])
        if plain and not _all_finite(block):  # An infinite or empty column needs a closer look.
            usual = np.isfinite([np.fmin.reduce(block, 1), np.fmax.reduce(block, 1)]).all(axis=0)
            if not usual.all():
                plain, block = np.compress(usual, plain).tolist(), block[usual]
        if known.blank_numbers:
            block = np.where(np.isin(block, known.blank_numbers), np.nan, block)
        self._plain, self._block = plain, block
        self.truths = [
            position
            for position, book in enumerate(schema.categories)
            if book is not None and isinstance(types[places[position]], np.dtypes.BoolDType)
        ]
        self.flags = _block(frame, [places[position] for position in self.truths], bool)
        rest = set(range(len(places))).difference(plain, self.truths)
        self._frame, self._others = frame, dict(sorted((places[p], p) for p in rest))

    def map_others(self, work: Callable[[int, pd.Series], Column]) -> list[Column]:
        """Each Series is let go at once, since thousands would keep the garbage collector busy."""
        pairs = zip(self._others.values(), columns_at(self._frame, self._others), strict=True)
        return map_columns(lambda pair: work(*pair), pairs, len(self._frame))

    def truth_codes(self, schema: Schema) -> Codes:
        """Those of False, and those of True, by column of `flags`."""
        books = [schema.categories[position] for position in self.truths]
        found = [
            [x.find(truth) if x else UNKNOWN for x in books] for truth in (np.False_, np.True_)
        ]
        return np.array(found, np.int32)

    def stack(self, schema: Schema, others: list[Column]) -> Encoded:
        numeric, rows = int(schema.numeric.sum()), self._block.shape[1]
        numbers, codes = self._block, np.empty((len(schema.names) - numeric, rows), np.int32)
        if numeric > len(numbers):
            numbers = np.empty((numeric, rows))
            numbers[schema.slots[self._plain]] = self._block
        if self.truths:
            false, true = self.truth_codes(schema).clip(BLANK)[:, :, None]
            codes[schema.slots[self.truths]] = false + (true - false) * self.flags
        slots = schema.slots.tolist() if others else []
        for position in reversed(self._others.values()):  # Each is let go once it is copied.
            of_kind = numbers if schema.categories[position] is None else codes
            of_kind[slots[position]] = others.pop()
        return Encoded(schema, numbers, codes)


def _numbers(column: pd.Series, schema: Schema, position: int, known: Conventions) -> Column:
    unit = schema.units[position]
    if unit and column.dtype.kind in "OU" and not is_numeric(column):
        column = read_for_model(column, unit, known)
    column = known.blanked(column) if unit in ("", "numbers") else column
    if unit and unit != unit_of(column) and column.notna().any():
        raise InputError(
            f"Column {shown(column.name)} held {unit} in training, but is now of type "
            f"{column.dtype}. Convert it."
        )
    if unit == "dates" and column.notna().any():
        column = _on_training_clock(column, schema, position)
    return as_numbers(column)


def _on_training_clock(dates: pd.Series, schema: Schema, position: int) -> pd.Series:
    """Where only one of training and these dates has a zone, the other is taken to share it."""
    zone = schema.conventions.zone(name := schema.names.labels[position])
    has_parts = any(part.source == position for part in schema.parts)
    if zone and not column_zone(dates):
        return in_zone(dates, zone)
    if not zone and has_parts and (own := column_zone(dates)):
        warn(
            f"Column {shown(name)} had no time zone in training, so its hours and days are read "
            f"by the clock of {own}. If training had another clock, convert the column to that."
        )
        return without_zone(dates)
    return dates


def _block(frame: pd.DataFrame, places: list[int], dtype: type = np.float64) -> NDArray[Any]:
    if not places:
        return np.empty((0, len(frame)))
    chosen = frame if places == list(range(frame.shape[1])) else frame.take(places, axis=1)
    block = chosen.to_numpy(dtype).T
    return block if block.flags.forc else np.ascontiguousarray(block)
