"""The ways in which files give a table, each turned into an array shaped (*parents, states)."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from ...datasets.errors import InputError, counted, shown
from ...datasets.labels import Codebook
from ..compute.compiling import Floats
from .scanner import Span, numbers_or_none

_NUMBERS_AT_A_TIME = 1 << 15
_CHARACTERS_AT_A_TIME = 1 << 17


class Family(NamedTuple):
    """A variable and its parents, once the states of them all are known."""

    name: str
    states: tuple[str, ...]
    parents: Sequence[str]
    parent_states: Sequence[tuple[str, ...]]
    shape: tuple[int, ...]
    rows: int


@dataclass
class Table:
    """A table as a file gives it. Nothing is built until every table's size has been checked."""

    span: Span

    def entries(self, family: Family) -> int:
        return math.prod(family.shape)

    def fill(self, family: Family) -> Floats:
        """With the entries in the order of `family.shape`, though not always in that shape."""
        raise NotImplementedError

    def row_span(self, family: Family, row: int) -> Span:
        return self.span


@dataclass
class Listed(Table):
    """Row after row, with the last parent changing fastest."""

    parsed: Floats | None = field(default=None, kw_only=True)

    def fill(self, family: Family) -> Floats:
        count = math.prod(family.shape)
        if self.parsed is not None and self.parsed.size == count:
            return self.parsed
        return self.span.numbers(family.name, count)

    def row_span(self, family: Family, row: int) -> Span:
        return self.span.word(row * len(family.states))


def parse_together(tables: Iterable[Table | None]) -> None:
    """Most tables are too short to repay a call. A fault is left for `fill` to find and name."""
    batches: list[list[Listed]] = []
    room = 0
    for table in tables:
        if isinstance(table, Listed) and table.parsed is None:
            if (length := table.span.end - table.span.start + 1) > room:
                batches.append([])
                room = _CHARACTERS_AT_A_TIME
            if length <= room:
                batches[-1].append(table)
                room -= length
    for batch in batches:
        numbers = _with_ends([table.span.text for table in batch])
        if numbers is not None and len(ends := np.isnan(numbers).nonzero()[0]) == len(batch):
            for table, (before, end) in zip(batch, pairwise([-1, *ends.tolist()]), strict=True):
                table.parsed = numbers[before + 1 : end]


@dataclass
class Outcomes(Table):
    """A certain state for each setting of the parents."""

    code: Callable[[str], int] | None = None

    def fill(self, family: Family) -> Floats:
        words = self.span.words(family.rows)
        if len(words) != family.rows:
            raise self.span.error(
                f"{shown(family.name)} needs {counted(family.rows, 'resulting state')}, "
                "one for each setting of its parents."
            )
        code, codes = self.code or Codebook(family.states, "state", shown(family.name)).code, {}
        for word in dict.fromkeys(words):
            try:
                codes[word] = code(word)
            except InputError as error:
                raise self.span.word(words.index(word)).error(str(error)) from None
        table = np.zeros((family.rows, len(family.states)))
        table[np.arange(family.rows), [codes[word] for word in words]] = 1
        return table


@dataclass
class Labelled(Table):
    """BIF's table: `whole` applies first, then `default`, then rows that name their setting.

    `whole` has the variable's own state changing slowest. `keys` and `texts` hold each row's
    setting and numbers, `labels` parts a key into so many labels, and `locate` finds a row again.
    """

    labels: Callable[[Any, int], Sequence[str]]
    locate: Callable[[int], Span]
    keys: list[Any] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    whole: Span | None = None
    default: Span | None = None

    def fill(self, family: Family) -> Floats:
        rows, width = family.rows, len(family.states)
        if self.whole and not (self.keys or self.default):
            numbers = self.whole.numbers(family.name, rows * width)
            return numbers.reshape(width, -1).T if rows > 1 else numbers
        step = _NUMBERS_AT_A_TIME // width + 1
        if (
            not (self.whole or self.default)
            and rows <= step
            and (usual := self._usual_keys(family))
        ):
            by_key = dict(zip(self.keys, self.texts, strict=True))
            texts = [by_key.pop(key, "") for key in usual]  # A missing row is then too short.
            if (parsed := _rows_or_none(texts, width)) is not None:
                return parsed
        places = self._places(family)
        table = np.empty((rows, width))
        if self.whole:
            table[:] = self.whole.numbers(family.name, table.size).reshape(width, -1).T
        if self.default:
            table[:] = self.default.numbers(family.name, width)
        for start in range(0, len(places), step):
            table[np.array(places[start : start + step])] = self._rows(family, start, step)
        if len(places) < rows and not (self.whole or self.default):
            given = set(places)
            at = np.unravel_index(next(i for i in range(rows) if i not in given), family.shape[:-1])
            setting = ", ".join(own[i] for own, i in zip(family.parent_states, at, strict=True))
            raise self.span.error(
                f"the row ({setting}) of {shown(family.name)} is missing. Add it."
            )
        return table

    def row_span(self, family: Family, row: int) -> Span:
        places = self._places(family)
        if row in places:
            return self.locate(places.index(row))
        return self.default or (self.whole or self.span).word(row if self.whole else 0)

    def _rows(self, family: Family, start: int, count: int) -> Floats:
        texts = self.texts[start : start + count]
        if (rows := _rows_or_none(texts, len(family.states))) is not None:
            return rows
        return np.array([self._row(family, start + i) for i in range(len(texts))])

    def _row(self, family: Family, row: int) -> Floats:
        numbers = numbers_or_none(self.texts[row])
        if numbers is not None and len(numbers) == len(family.states):
            return numbers
        return self.locate(row).numbers(family.name, len(family.states))

    def _places(self, family: Family) -> list[int]:
        """Where each row goes in the table."""
        if not self.keys:
            return []
        places: list[Any] = [None] * len(self.keys)
        if usual := self._usual_keys(family):
            places = list(map(dict(zip(usual, range(family.rows), strict=True)).get, self.keys))
        if None in places:
            members = zip(family.parents, family.parent_states, strict=True)
            books = [Codebook(states, "state", shown(name)) for name, states in members]
            places = [self._place(family, books, row) for row in range(len(places))]
        if len(set(places)) < len(places):
            first: dict[int, int] = {}
            row = next(i for i, place in enumerate(places) if first.setdefault(place, i) != i)
            setting = ", ".join(self.labels(self.keys[row], len(family.parents)))
            message = f"the row ({setting}) of {shown(family.name)} is given twice. Keep one."
            raise self.locate(row).error(message)
        return places

    def _usual_keys(self, family: Family) -> Iterator[str] | None:
        """Every row's key as most writers spell it, if the file has as many and as much text."""
        if len(self.keys) != family.rows:
            return None
        if family.rows >= 100:
            mean = sum(sum(map(len, states)) / len(states) for states in family.parent_states)
            if mean * family.rows > sum(map(len, self.keys)):
                return None
        return map(", ".join, product(*family.parent_states))

    def _place(self, family: Family, books: list[Codebook], row: int) -> int:
        labels, place = self.labels(self.keys[row], len(books)), 0
        if len(labels) != len(books):
            raise self.locate(row).error(
                f"a row of {shown(family.name)} must name one state for each of "
                f"{shown(list(family.parents))}."
            )
        try:
            for book, label in zip(books, labels, strict=True):
                place = place * len(book.labels) + book.code(label)
        except InputError as error:
            raise self.locate(row).error(str(error)) from None
        return place


def _with_ends(texts: list[str]) -> Floats | None:
    """The numbers of several texts, with a NaN after those of each."""
    return numbers_or_none(" nan ".join([*texts, ""]))


def _rows_or_none(texts: list[str], width: int) -> Floats | None:
    numbers = _with_ends(texts)
    if numbers is None or len(numbers) != len(texts) * (width + 1):
        return None
    if not all(map(math.isnan, numbers[width :: width + 1].tolist())):
        return None
    return numbers.reshape(-1, width + 1)[:, :width]
