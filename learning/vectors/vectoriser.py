"""The encoder of rows as vectors of numbers: scaled, one-hot, and with blanks imputed."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ...datasets._base.errors import InputError, listed
from ...datasets.encoded import Encoded
from ...datasets.labels import BLANK, Codes
from ...datasets.schema import Schema
from ...reasoning._base.jobs import run_spans
from ...reasoning._jit.compiler import Flags, Floats, Ints, kernel, read_only, uint64, writable
from .._base.array_checks import all_within, is_array
from .scaling import (
    Cells,
    Scaling,
    are_bounds,
    bounds_of,
    clipped,
    flattened,
    table_scaling,
    widened,
)
from .vectors import FIRST_BLANK, NO_INPUT, Vectors

_FEW_CATEGORIES = 64
_MOST_CATEGORIES = 1000
_FARTHEST = 1e150


@dataclass(frozen=True, eq=False)
class Vectoriser:
    """The numeric columns come first, then an input for each category, then missing indicators.

    A blank takes its column's training mean, and sets an indicator if training had blanks there.
    """

    scaling: Scaling
    offsets: Ints  # by categorical column: its first entry in `inputs`
    inputs: Ints  # by category: its input. Rare ones may share one.
    frequencies: Floats  # by category: its share of the known training cells
    indicators: Ints  # by numeric and then categorical column: its input, if any
    n_inputs: int
    bounds: Floats | None = None  # that numbers are kept within

    @classmethod
    def learn(
        cls,
        table: Encoded,
        scale: str | None,
        plain: bool = False,
        damped: bool = True,
        pooled: bool = True,
        weights: Floats | None = None,
    ) -> Self:
        """Rare categories may be `pooled`. With `plain` none is, and no blank has an indicator."""
        scaling = table_scaling(table, scale, damped=damped, weights=weights)
        cards = table.schema.cards[~table.schema.numeric]
        n_inputs, inputs, frequencies = len(table.numbers), [], []
        gaps = (
            len(table) - scaling.n_known if weights is None else np.isnan(table.numbers) @ weights
        )
        blanks = ((scaling.n_known > 0) & (gaps > 0)).tolist()
        for codes, card in zip(table.codes, cards, strict=True):
            counts = np.bincount(codes - BLANK, weights, card + 1)
            is_pooled, known = pooled and not plain and card > _FEW_CATEGORIES, counts[1:].sum()
            local = _pool_rare(counts[1:]) if is_pooled else np.arange(card)
            inputs.append(n_inputs + local)
            frequencies.append(counts[1:] / (known or 1))
            blanks.append(counts[0] > 0 and known > 0)
            n_inputs += int(local.max(initial=-1)) + 1
        indicated = np.array(blanks, bool) & (not plain)
        return cls(
            scaling,
            np.append(0, cards.cumsum()),
            np.concatenate([np.empty(0, np.int64), *inputs]),
            np.concatenate([np.empty(0), *frequencies]),
            np.where(indicated, n_inputs + indicated.cumsum() - 1, NO_INPUT),
            n_inputs + int(indicated.sum()),
            bounds_of(table, scaling),
        )

    def extended(
        self, table: Encoded, before: Schema, scale: str | None, weights: Floats | None
    ) -> Self:
        """For more rows: the scales take them in, and new categories get new inputs."""
        schema = table.schema
        if (changed := schema.numeric != before.numeric).any():
            names = listed([schema.names.labels[p] for p in np.flatnonzero(changed)])
            raise InputError(f"The first rows had only blanks in {names}. Start with more rows.")
        cards = schema.cards[~schema.numeric]
        ends = self.offsets[1:].repeat(cards - np.diff(self.offsets))
        scaling = table_scaling(table, scale, self.scaling, self.scaling.modes is not None, weights)
        return replace(
            self,
            scaling=scaling,
            bounds=widened(self.bounds, bounds_of(table, scaling)),
            offsets=np.append(0, cards.cumsum()),
            inputs=np.insert(self.inputs, ends, self.n_inputs + np.arange(len(ends))),
            frequencies=np.insert(self.frequencies, ends, 0),
            n_inputs=self.n_inputs + len(ends),
        )

    def __call__(self, table: Encoded) -> Vectors:
        table = clipped(table, self.bounds)
        numbers = np.empty((len(table), len(self.scaling.mean)))
        indicated = np.flatnonzero(self.indicators != NO_INPUT)
        indices = np.empty((len(table), len(table.codes) + len(indicated)), np.int32)
        cells, is_too_far = (flattened(table.numbers), read_only(table.codes)), np.zeros(1, bool)
        scaling: Any = map(read_only, (self.scaling.origin, self.scaling.factor, self.scaling.mean))
        layout: Any = map(read_only, (self.offsets, self.inputs, self.indicators))
        fill = partial(_fill, numbers, indices, is_too_far, indicated, *cells, *scaling, *layout)
        run_spans(fill, len(table), 5e-10 * len(self.indicators), "Scaling", least=50_000)
        if is_too_far[0]:
            raise InputError("A number is too far from those in training to work with. Check it.")
        return Vectors(numbers, indices, *map(writable, self._blanks))

    @cached_property
    def _blanks(self) -> tuple[Ints, Floats]:
        """The `spans` and `means` of its vectors. Categories that came later have no share."""
        spans, is_seen = np.zeros((len(self.offsets) - 1, 2), np.int64), self.frequencies > 0
        columns = np.arange(len(spans)).repeat(np.diff(self.offsets))[is_seen]
        spans[:, 0] = self.n_inputs
        np.minimum.at(spans[:, 0], columns, self.inputs[is_seen])
        np.maximum.at(spans[:, 1], columns, self.inputs[is_seen] + 1)
        return spans, np.bincount(self.inputs, self.frequencies, self.n_inputs).astype(np.float64)

    def columns(self, schema: Schema) -> Ints:
        """By input: the position of its column."""
        positions, dense = np.argsort(~schema.numeric, kind="stable"), len(self.scaling.mean)
        columns, is_indicated = np.empty(self.n_inputs, np.int64), self.indicators != NO_INPUT
        columns[:dense] = positions[:dense]
        columns[self.inputs] = positions[dense:].repeat(np.diff(self.offsets))
        columns[self.indicators[is_indicated]] = positions[is_indicated]
        return columns

    def column_terms(self, table: Encoded, weights: Floats) -> Floats:
        """The product with a matrix that has a row for each input: by row, output and column."""
        vectors, positions = self(table), np.argsort(~table.schema.numeric, kind="stable")
        dense, by_index = len(table.numbers), vectors.by_index(weights)
        terms = np.zeros((len(table), weights.shape[1], len(positions)))
        terms[:, :, positions[:dense]] = vectors.numbers[:, None] * weights[:dense].T
        sources = [*positions[dense:], *positions[self.indicators != NO_INPUT]]
        for position, indices in zip(sources, vectors.indices.T, strict=True):
            terms[:, :, position] += by_index[indices]
        return terms

    def names(self, schema: Schema) -> list[str]:
        names = [*map(str, schema.numeric_names), *[""] * (self.n_inputs - len(self.scaling.mean))]
        columns = zip(schema.names.labels, schema.categories, strict=True)
        others = {name: book for name, book in columns if book is not None}
        for start, (name, book) in zip(self.offsets, others.items(), strict=False):
            for place, label in zip(self.inputs[start:], book.labels, strict=False):
                names[place] = f"{name} is rare" if names[place] else f"{name} = {label}"
        for name, indicator in zip([*schema.numeric_names, *others], self.indicators, strict=True):
            if indicator != NO_INPUT:
                names[indicator] = f"{name} is blank"
        return names

    def is_sound(self, schema: Schema) -> bool:
        numeric, cards = int(schema.numeric.sum()), schema.cards[~schema.numeric]
        return (
            self.scaling.is_sound(numeric)
            and is_array(self.offsets, np.int64, len(cards) + 1)
            and np.array_equal(self.offsets, np.append(0, cards.cumsum()))
            and is_array(self.inputs, np.int64, cards.sum())
            and is_array(self.frequencies, np.float64, cards.sum())
            and is_array(self.indicators, np.int64, len(schema.names))
            and self.n_inputs >= numeric
            and are_bounds(self.bounds, numeric)
            and all_within(self.inputs, 0, self.n_inputs)
            and all_within(self.indicators, NO_INPUT, self.n_inputs)
        )


def _pool_rare(counts: Any) -> Any:
    """Categories seen once, and those beyond the commonest thousand, share the last input."""
    kept = np.zeros(len(counts), bool)
    kept[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]] = True
    kept &= counts > 1
    return np.where(kept, kept.cumsum() - 1, kept.sum())


@kernel
def _fill(
    scaled: Floats,
    indices: Codes,
    is_too_far: Flags,
    indicated: Ints,
    cells: Cells,
    codes: Codes,
    origin: Floats,
    factor: Floats,
    mean: Floats,
    offsets: Ints,
    inputs: Ints,
    indicators: Ints,
    start: int,
    end: int,
    stop: Flags,
) -> None:
    """Fills some rows of `scaled` and `indices`, and flags a number that cannot be squared."""
    within_reach, numeric = True, scaled.shape[1]
    numbers, column_step, row_step, _ = cells
    for first in range(start, end, 64):  # rows that stay in the cache while columns go by
        rows = range(uint64(first), uint64(min(first + 64, end)))
        for slot in range(numeric):
            for row in rows:
                number = numbers[uint64(slot * column_step) + row * uint64(row_step)]
                number = mean[slot] if np.isnan(number) else number
                scaled[row, slot] = number = (number - origin[slot]) * factor[slot]
                within_reach &= abs(number) < _FARTHEST
        for slot in range(len(codes)):
            for row in rows:
                code = codes[slot, row]
                indices[row, slot] = (
                    FIRST_BLANK - slot if code == BLANK else inputs[uint64(offsets[slot] + code)]
                )
        for place in range(len(indicated)):
            column, slot = indicated[place], indicated[place] - numeric
            for row in rows:
                cell = uint64(column * column_step) + row * uint64(row_step)
                is_blank = np.isnan(numbers[cell]) if slot < 0 else codes[slot, row] == BLANK
                indices[row, len(codes) + place] = indicators[column] if is_blank else NO_INPUT
    if not within_reach:
        is_too_far[0] = True
