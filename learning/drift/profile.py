"""What a model keeps of its training columns, one by one: blanks, quantiles and label counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ...datasets._base.errors import collected_warnings
from ...datasets.encoded import Encoded, encode_table, learn_table, locate_columns
from ...datasets.labels import BLANK, Codebook
from ...datasets.schema import Schema
from ...reasoning._jit.compiler import Flags, Floats, Ints

# Closer together in the tails, where a small change of share is as clear as a large one elsewhere.
LEVELS = np.sin(np.linspace(0, np.pi / 2, 21)) ** 2
MEDIAN = len(LEVELS) // 2
COMPARED = slice(0, -1, 2)  # the levels at which two distributions are compared
# At every other one a tie is not counted as below, so that a common value has both its sides seen.
IS_STRICT = np.arange(len(LEVELS[COMPARED])) % 2 == 1
SAMPLED_ROWS = 1024  # give the quantiles. The least, the greatest and the counts are of all rows.

_LEAST_LEEWAY, _MOST_LEEWAY_TOWARDS_ZERO = 2, 6
_ROWS_TO_SHOW_A_TAIL, _ROWS_TO_SHOW_A_SIGN = 800, 50
_YEAR, _YEARS_BEFORE_AND_AFTER = 365.25 * 86_400, np.array([[10], [50]])
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_BLOCK_CELLS, _TRANSPOSED_ROWS, _FOLDED_ROWS = 1 << 17, 5000, 256


class Quantiles(NamedTuple):
    """By numeric column and level. A column that is all blank has NaN."""

    values: Floats  # from the least to the greatest
    under: Floats  # the share of the known cells that are less than the value
    up_to: Floats  # and that are no more than it

    @classmethod
    def of(cls, sample: Floats) -> Self:
        ordered = np.array(sample, order="C")
        ordered.sort()
        known = count_flags(ordered == ordered)[:, None]
        values = np.take_along_axis(ordered, np.rint(LEVELS * (known - 1)).astype(np.intp), axis=1)
        marks = np.hstack([values, np.nextafter(values, np.inf)])
        ranks = np.reshape(list(map(np.ndarray.searchsorted, ordered, marks)), marks.shape)
        return cls(values, *np.hsplit(ranks / np.maximum(known, 1), 2))

    @classmethod
    def pooled(cls, parts: Sequence[Self], known: Ints) -> Self:
        """`known` is by part and column. Values are picked, not averaged, so that ties survive."""
        points = np.sort(np.hstack([part.values for part in parts]))
        weights = known / np.maximum(known.sum(axis=0), 1)
        shares = np.nan_to_num([part._shares_at(points) for part in parts])
        under, up_to = (shares * weights[:, None, :, None]).sum(axis=0)
        last = np.maximum(np.count_nonzero(points == points, axis=1) - 1, 0)[:, None]
        places = np.minimum((up_to[:, None] < LEVELS[:, None]).sum(axis=2), last)
        places[:, -1:] = last
        return cls(*(np.take_along_axis(x, places, axis=1) for x in (points, under, up_to)))

    def _shares_at(self, points: Floats) -> Any:
        """`under` and `up_to` there, with the cells between two values spread evenly."""
        after = (self.values[:, None] <= points[:, :, None]).sum(axis=2)
        left, right = np.maximum(after - 1, 0), np.minimum(after, len(LEVELS) - 1)
        rows = np.arange(len(points))[:, None]
        start, width = self.values[rows, left], self.values[rows, right] - self.values[rows, left]
        along = (points - start) / np.where(width > 0, width, np.inf)
        up_to = self.up_to[rows, left] * (1 - along) + self.under[rows, right] * along
        return np.array([np.where(points == start, self.under[rows, left], up_to), up_to]) * (
            after > 0
        )


@dataclass(frozen=True, eq=False)
class Profile:
    """It holds no row: of a numeric column only 21 of its values, and of the others counts."""

    schema: Schema
    rows: int
    known: Ints  # by column: the cells that are not blank
    quantiles: Quantiles
    label_counts: Ints  # for one categorical column after another
    texts: tuple[int, ...] = ()  # the columns of sentences, whose numbers are their lengths
    group_size: float = 1.0  # the rows that count as one in a test, since they are one subject's

    @classmethod
    def of(cls, table: Encoded) -> Self:
        schema, numbers, rows = table.schema, table.numbers, len(table)
        cards, known = schema.cards[~schema.numeric], np.full(len(schema.names), rows)
        counts = [
            np.bincount(codes - BLANK, minlength=card + 1)[1:]
            for codes, card in zip(table.codes, cards, strict=True)
        ]
        known[~schema.numeric] = [x.sum() for x in counts]
        ends, blanks = extremes(numbers)
        known[schema.numeric] -= blanks
        if rows > SAMPLED_ROWS:
            numbers = np.hstack([numbers[:, spread_rows(rows, SAMPLED_ROWS - 2)], ends.T])
        label_counts = np.concatenate([np.empty(0, np.int64), *counts])
        return cls(schema, rows, known, Quantiles.of(numbers), label_counts)

    @classmethod
    def with_texts(cls, frame: pd.DataFrame, texts: Codebook, categorical: Any = None) -> Self:
        """For a learner of text, which reads the frame itself, and gives any warnings."""
        places = tuple(locate_columns(texts, frame))
        with collected_warnings():
            table = learn_table(Schema.unfitted(frame), _measured(frame, places), categorical)
        return replace(cls.of(table), texts=places)

    def read_texts(self, frame: pd.DataFrame) -> Encoded:
        """New rows, as `with_texts` read those of training."""
        places = locate_columns(self.schema.names, frame)
        with collected_warnings():
            return encode_table(self.schema, _measured(frame, [places[p] for p in self.texts]))

    @classmethod
    def pooled(cls, profiles: Sequence[Self | None], schema: Schema | None = None) -> Self | None:
        """That of all their rows, unless one is lacking. A schema must cover each of theirs."""
        if len(given := [x for x in profiles if x]) < len(profiles):
            return None
        schema = schema or Schema.pooled([profile.schema for profile in given])
        parts = [profile._under(schema) for profile in given]
        known = np.array([part.known for part in parts])
        return cls(
            schema,
            sum(part.rows for part in parts),
            known.sum(axis=0),
            Quantiles.pooled([part.quantiles for part in parts], known[:, schema.numeric]),
            np.sum([part.label_counts for part in parts], axis=0),
            given[0].texts,
            max(profile.group_size for profile in given),
        )

    def _under(self, schema: Schema) -> Self:
        if schema is self.schema:
            return self
        own, places = self.schema, list(map(schema.names.code, self.schema.names.labels))
        known = np.zeros(len(schema.names), np.int64)
        known[places] = self.known
        quantiles = np.full((3, schema.numeric.sum(), len(LEVELS)), np.nan)
        quantiles[:, schema.slots[places][own.numeric]] = self.quantiles
        wider = type(self)(
            schema,
            self.rows,
            known,
            Quantiles(*quantiles),
            np.zeros(schema.cards.clip(0).sum(), np.int64),
        )
        for position, (place, book) in enumerate(zip(places, own.categories, strict=True)):
            if book and (whole := schema.categories[place]):
                is_extended = whole.labels[: len(book)] == book.labels
                codes = slice(len(book)) if is_extended else list(map(whole.code, book.labels))
                wider.counts(place)[codes] = self.counts(position)
        return wider

    @cached_property
    def label_starts(self) -> Ints:
        """By column, and one more: where its `label_counts` start."""
        return np.append(0, self.schema.cards.clip(0).cumsum())

    @cached_property
    def label_columns(self) -> Ints:
        """The column of each of `label_counts`."""
        return np.arange(len(self.known)).repeat(np.diff(self.label_starts))

    @cached_property
    def numeric_positions(self) -> Ints:
        return np.flatnonzero(self.schema.numeric)

    @cached_property
    def range(self) -> Floats:
        """The least and the greatest of each numeric column. A text may have any length."""
        ends = self.quantiles.values[:, [0, -1]].T.copy()
        ends[:, np.isin(self.numeric_positions, self.texts)] = [[-np.inf], [np.inf]]
        return ends

    @cached_property
    def fences(self) -> Floats:
        """Beyond these, even one value is taken for a fault.

        New rows often pass the ends of a sample, and by more if it is small or has a long tail.
        """
        values, known = self.quantiles.values, self.known[self.schema.numeric]
        ends, are_dates = self.range, np.isin(self.numeric_positions, self.schema.dates)
        tails = abs(ends - values[:, MEDIAN])
        is_long, is_amount = tails > 3 * tails[::-1], (ends[0] >= 0) & ~are_dates
        leeway = _LEAST_LEEWAY + _ROWS_TO_SHOW_A_TAIL * (1 + 3 * is_long) / np.maximum(known, 1)
        leeway[0, is_amount] = leeway[0, is_amount].clip(max=_MOST_LEEWAY_TOWARDS_ZERO)
        margins = np.maximum(leeway * tails, _LEAST_LEEWAY * (ends[1] - ends[0]))
        margins[:, are_dates] = np.maximum(margins[:, are_dates], _YEAR * _YEARS_BEFORE_AND_AFTER)
        fences: Floats = ends + [[-1], [1]] * np.where(margins > 0, margins, np.inf)
        # Counts and amounts have no negative values, however near they come.
        is_count = (values == np.rint(values)).all(axis=1) | (ends[0] == 0)
        is_skewed = (tails[1] > 2 * tails[0]) & (known >= 4 * _ROWS_TO_SHOW_A_SIGN)
        is_amount &= (is_count & (known >= _ROWS_TO_SHOW_A_SIGN)) | is_skewed
        fences[0, is_amount] = fences[0, is_amount].clip(min=0)
        return fences

    @cached_property
    def marks(self) -> Floats:
        """By numeric column, where a tally counts the cells that are no greater.

        They are the ends of its range, its fences, infinity, and the compared quantiles.
        """
        limits = np.vstack([self.range, self.fences, np.full(len(self.range[0]), np.inf)])
        limits[:4:2] = np.nextafter(limits[:4:2], -np.inf)
        values = self.quantiles.values[:, COMPARED]
        return np.hstack([limits.T, np.where(IS_STRICT, np.nextafter(values, -np.inf), values)])

    @cached_property
    def shares_below(self) -> Floats:
        """By numeric column and compared level."""
        _, under, up_to = self.quantiles
        return np.where(IS_STRICT, under[:, COMPARED], up_to[:, COMPARED])

    def counts(self, position: int | np.integer) -> Ints:
        """Of a categorical column's labels."""
        return self.label_counts[self.label_starts[position] : self.label_starts[position + 1]]

    @property
    def blank_shares(self) -> Floats:
        return 1 - self.known / self.rows

    def draw(self, count: int, random: np.random.Generator) -> Encoded:
        """Rows in which each column is spread as in training, but on its own: a Latin hypercube."""
        schema, levels = self.schema, (np.arange(count) + 0.5) / count
        numbers = np.full((len(self.quantiles.values), count), np.nan)
        codes = np.full((len(schema.names) - len(numbers), count), BLANK, np.int32)
        for position in np.flatnonzero(self.known):
            slot, shares = schema.slots[position], levels * self.rows / self.known[position]
            rows = random.permutation(count)[: np.searchsorted(shares, 1)]
            if schema.numeric[position]:
                values, under, up_to = (x[slot] for x in self.quantiles)
                ends = np.maximum.accumulate(np.c_[under, up_to].ravel())
                numbers[slot, rows] = np.interp(shares[: len(rows)], ends, values.repeat(2))
            else:
                ends = self.counts(position).cumsum() / self.known[position]
                codes[slot, rows] = ends.searchsorted(shares[: len(rows)])
        return Encoded(schema, numbers, codes)

    def is_sound(self) -> bool:
        schema, shape = self.schema, (int(self.schema.numeric.sum()), len(LEVELS))
        return (
            len(self.known) == len(schema.names)
            and 0 <= self.known.min() <= self.known.max() <= self.rows
            and self.rows > 0
            and self.group_size >= 1
            and set(self.texts) <= set(range(len(self.known)))
            and all(x.shape == shape for x in self.quantiles)
            and len(self.label_counts) == self.label_starts[-1]
            and self.label_counts.min(initial=0) >= 0
            and all(self.counts(p).sum() == self.known[p] for p in np.flatnonzero(~schema.numeric))
        )


def _measured(frame: pd.DataFrame, places: Sequence[int]) -> pd.DataFrame:
    """With each text in those columns replaced by its length."""
    frame = frame.copy(deep=False)
    for place in places:
        texts = frame.iloc[:, place].astype("string").str.strip()
        lengths = texts.str.len().to_numpy(np.float64, na_value=0)
        frame.isetitem(place, np.where(lengths > 0, lengths, np.nan))
    return frame


def spread_rows(rows: int, count: int) -> Ints:
    """Evenly over a table, but at no fixed step, which could meet every Monday."""
    return (np.arange(count) * _GOLDEN_RATIO % 1 * rows).astype(np.int64)


def blocks(numbers: Floats) -> Iterator[tuple[slice, Floats]]:
    """Some columns' slots and some of their cells, few enough to stay in the cache."""
    width, rows = numbers.shape
    length = min(rows, _BLOCK_CELLS if numbers.flags.c_contiguous else _TRANSPOSED_ROWS)
    columns = _BLOCK_CELLS // max(length, 1)
    for first, slot in product(range(0, rows, max(length, 1)), range(0, width, columns)):
        yield (slots := slice(slot, slot + columns)), numbers[slots, first : first + length]


def extremes(numbers: Floats) -> tuple[Floats, Ints]:
    """The least and the greatest of each numeric column, and its count of blanks."""
    ends, blanks = np.full((2, len(numbers)), np.nan), np.zeros(len(numbers), np.int64)
    if not numbers.flags.c_contiguous and numbers.shape[1] > 8 * _FOLDED_ROWS:
        # An array lies by rows. Taking many as one is several times as quick as transposing it.
        rows, rest = np.split(numbers.T, [numbers.shape[1] // _FOLDED_ROWS * _FOLDED_ROWS])
        folded = rows.reshape(-1, _FOLDED_ROWS * len(numbers))
        fewer = np.reshape([folded.min(axis=0), folded.max(axis=0)], (-1, len(numbers)))
        numbers = numbers if np.isnan(fewer).any() else np.vstack([fewer, rest]).T
    for slots, block in blocks(numbers):
        block = np.ascontiguousarray(block)  # NumPy is slow along a short last axis.
        least, greatest = block.min(axis=1), block.max(axis=1)
        if np.isnan(least).any():
            least, greatest = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
            blanks[slots] += count_flags(np.isnan(block))
        ends[:, slots] = np.fmin(ends[0, slots], least), np.fmax(ends[1, slots], greatest)
    return ends, blanks


def count_flags(flags: Flags) -> Ints:
    """Along the last axis. It is several times as quick as `sum`, which widens every flag."""
    sums: Ints = np.bitwise_count(np.packbits(flags, axis=-1)).sum(axis=-1, dtype=np.int64)
    return sums
