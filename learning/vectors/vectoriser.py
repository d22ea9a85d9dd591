"""Rows as vectors of numbers: scaled, one-hot, and with blanks filled in."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...datasets.encoded import Encoded
from ...datasets.errors import InputError, listed
from ...datasets.labels import BLANK, Codes
from ...datasets.schema import Schema
from ...reasoning.compute.budget import require_memory
from ...reasoning.compute.compiling import Floats, Ints, kernel, read_only, u
from ..soundness import all_within, has_form
from .scaling import Scaling, table_scaling

_FEW_CATEGORIES = 64
_MOST_CATEGORIES = 1000
_NONE = -1
_FARTHEST = 1e150


@dataclass(frozen=True, eq=False)
class Vectoriser:
    """The numeric columns come first, then an input for each category, then the blanks' flags.

    A blank takes its column's training mean, and raises a flag if training had blanks there.
    """

    scaling: Scaling
    starts: Ints  # by categorical column: its first entry in `places`
    places: Ints  # by category: its input. Rare ones may share one.
    shares: Floats  # by category: its share of the known training cells
    flags: Ints  # by numeric and then categorical column: its input, if any
    width: int

    @classmethod
    def learn(cls, table: Encoded, scale: str | None, plain: bool = False) -> Self:
        """With `plain`, every category has its own input and no blank has a flag."""
        scaling, cards = table_scaling(table, scale), table.schema.cards[~table.schema.numeric]
        width, places, shares, blanks = (
            len(table.numbers),
            [],
            [],
            list((scaling.known > 0) & (scaling.known < len(table))),
        )
        for codes, card in zip(table.codes, cards, strict=True):
            counts = np.bincount(codes - BLANK, minlength=card + 1)
            own = np.arange(card) if plain or card <= _FEW_CATEGORIES else _pooled(counts[1:])
            places.append(width + own)
            shares.append(counts[1:] / max(1, len(table) - counts[0]))
            blanks.append(0 < counts[0] < len(table))
            width += int(own.max(initial=-1)) + 1
        flagged = np.array(blanks, bool) & (not plain)
        return cls(
            scaling,
            np.append(0, cards.cumsum()),
            np.concatenate([np.empty(0, np.int64), *places]),
            np.concatenate([np.empty(0), *shares]),
            np.where(flagged, width + flagged.cumsum() - 1, _NONE),
            width + int(flagged.sum()),
        )

    def extended(self, table: Encoded, before: Schema, scale: str | None) -> Self:
        """For more rows: the scales take them in, and new categories get new inputs."""
        schema = table.schema
        if (changed := schema.numeric != before.numeric).any():
            names = listed([schema.names.labels[p] for p in np.flatnonzero(changed)])
            raise InputError(f"The first rows had only blanks in {names}. Start with more rows.")
        cards = schema.cards[~schema.numeric]
        ends = self.starts[1:].repeat(cards - np.diff(self.starts))
        return replace(
            self,
            scaling=table_scaling(table, scale, self.scaling),
            starts=np.append(0, cards.cumsum()),
            places=np.insert(self.places, ends, self.width + np.arange(len(ends))),
            shares=np.insert(self.shares, ends, 0),
            width=self.width + len(ends),
        )

    def __call__(self, table: Encoded) -> Floats:
        require_memory(
            8.0 * len(table) * self.width,
            f"A matrix of {len(table):,} rows and {self.width:,} inputs",
            "Leave out columns with many categories, or work on fewer rows at a time.",
        )
        out = np.zeros((len(table), self.width))
        arrays: tuple[Any, ...] = (
            table.numbers,
            table.codes,
            *self.scaling[:3],
            self.starts,
            self.places,
            self.shares,
            self.flags,
        )
        if not _fill(out, *map(read_only, arrays)):
            raise InputError("A number is too far from those in training to work with. Check it.")
        return out

    def names(self, schema: Schema) -> list[str]:
        names = [*map(str, schema.numeric_names), *[""] * (self.width - len(self.scaling.mean))]
        columns = zip(schema.names.labels, schema.categories, strict=True)
        others = {name: book for name, book in columns if book is not None}
        for start, (name, book) in zip(self.starts, others.items(), strict=False):
            for place, label in zip(self.places[start:], book.labels, strict=False):
                names[place] = f"{name} is rare" if names[place] else f"{name} = {label}"
        for name, flag in zip([*schema.numeric_names, *others], self.flags, strict=True):
            if flag != _NONE:
                names[flag] = f"{name} is blank"
        return names

    def is_sound(self, schema: Schema) -> bool:
        numeric, cards = int(schema.numeric.sum()), schema.cards[~schema.numeric]
        return (
            all(has_form(figure, np.float64, numeric) for figure in self.scaling)
            and has_form(self.starts, np.int64, len(cards) + 1)
            and np.array_equal(self.starts, np.append(0, cards.cumsum()))
            and has_form(self.places, np.int64, cards.sum())
            and has_form(self.shares, np.float64, cards.sum())
            and has_form(self.flags, np.int64, len(schema.names))
            and self.width >= numeric
            and all_within(self.places, 0, self.width)
            and all_within(self.flags, _NONE, self.width)
        )


def _pooled(counts: Ints) -> Any:
    """Categories seen once, and those beyond the commonest thousand, share the last input."""
    kept = np.zeros(len(counts), bool)
    kept[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]] = True
    kept &= counts > 1
    return np.where(kept, kept.cumsum() - 1, kept.sum())


@kernel
def _fill(
    out: Floats,
    numbers: Floats,
    codes: Codes,
    origin: Floats,
    factor: Floats,
    mean: Floats,
    starts: Ints,
    places: Ints,
    shares: Floats,
    flags: Ints,
) -> bool:
    within_reach = True
    for first in range(0, len(out), 64):  # rows that stay in the cache while columns go by
        last = min(first + 64, len(out))
        for slot in range(len(numbers)):
            for row in range(first, last):
                number = numbers[slot, u(row)]
                if np.isnan(number):
                    number = mean[slot]
                    if flags[slot] != _NONE:
                        out[row, flags[slot]] = 1
                out[u(row), slot] = scaled = (number - origin[slot]) * factor[slot]
                within_reach &= abs(scaled) < _FARTHEST
        for slot in range(len(codes)):
            for row in range(first, last):
                if codes[slot, u(row)] != BLANK:
                    out[u(row), u(places[u(starts[slot] + codes[slot, u(row)])])] = 1
                    continue
                for category in range(starts[slot], starts[slot + 1]):
                    out[u(row), u(places[u(category)])] += shares[u(category)]
                if flags[len(numbers) + slot] != _NONE:
                    out[row, flags[len(numbers) + slot]] = 1
    return within_reach
