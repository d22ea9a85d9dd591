"""The one encoder between users' labels and the small integer codes used inside."""

from __future__ import annotations

import difflib
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import compress, repeat
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._base.errors import InputError, UnknownLabel, listed, shown
from ._base.lazy_imports import pa, pd
from .frames import one_chunk

Codes = NDArray[np.int32]

BLANK = -1
UNKNOWN = -2
FILE_LINE = "line in the file"  # names the index of a table that was read for scoring

_NUMBER = re.compile(r"[+-]?(?:0|[1-9]\d*)(?:\.\d*)?(?:[eE][+-]?\d+)?", re.ASCII)
_TRUTHS = {"true": True, "false": False}
# These name the parts of a table or a model. All else is data, in which letter case may count.
_NAMES = ("column", "variable", "parent", "node", "decision", "free decision", "name", "player")
_OUR_NAMES = ("model", "setting", "sheet", "table", "file")


def loose_text(label: object) -> str:
    """The text on which names match when they are not equal.

    >>> loose_text(" TRUE "), loose_text("Very_high.")
    ('true', 'very high')
    """
    return _tidied(str(label)).casefold().removeprefix("# ")  # NumPy puts that before a header.


def label_key(label: object) -> str:
    """The text on which labels match. Letter case means nothing in a word, as it does in a code.

    >>> [label_key(label) for label in ("Male", "NO", "AA", "mW", "AAbb")]
    ['male', 'no', 'AA', 'mW', 'AAbb']
    """
    text = _tidied(str(label))
    letters = "".join(filter(str.isalpha, text)).lower()
    if len(letters) < 3:
        is_word = letters in ("no", "on", "ok", "up")
    else:  # A genotype has each letter twice.
        is_word = letters[0] != letters[1] or (len(set(letters)) > 2 and letters[2] != letters[3])
    is_usual = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return text.casefold() if is_word and is_usual else text


def _tidied(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).replace("_", " ").split())
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def _spelt_value(text: str) -> Any:
    """The number or truth that a text spells, or None."""
    if _NUMBER.fullmatch(text := text.strip()):
        return int(text) if len(text) < 100 and text.lstrip("+-").isdecimal() else float(text)
    return _TRUTHS.get(text.lower())


def as_number(label: object) -> float:
    """The finite number that a label is or spells, and otherwise NaN."""
    if isinstance(label, bool) or not isinstance(label, str | Real | Decimal):
        return math.nan
    try:
        return number if math.isfinite(number := float(label)) else math.nan
    except (ValueError, OverflowError):
        return math.nan


def is_blank(value: Any) -> bool:
    """Whether a value means "not observed": None, NaN, NA, NaT or empty text."""
    if isinstance(value, str):
        return not value.strip()
    return not isinstance(value, int) and pd.isna(value) is True


def factorize(column: pd.Series) -> tuple[NDArray[np.integer], list[Any]]:
    """Each cell's position among the column's distinct values (-1 if missing), and the values."""
    values: Any = column.array
    if isinstance(values, pd.Categorical):
        return values.codes, as_list(values.categories)
    if isinstance(values, pd.arrays.ArrowStringArray) and len(values):
        # pandas makes the same call, and then takes several times as long to wrap a short result.
        coded = one_chunk(values.__arrow_array__().dictionary_encode())
        positions = coded.indices
        if coded.null_count:
            positions = positions.fill_null(pa.scalar(-1, pa.int32()))
        return positions.to_numpy(), coded.dictionary.to_pylist()
    try:
        positions, distinct = values.factorize()
    except (TypeError, NotImplementedError):
        raise InputError(
            f"Column {shown(column.name)} holds lists or other values that cannot be labels. "
            "Convert them to text or leave the column out."
        ) from None
    is_plain = isinstance(distinct, pd.arrays.NumpyExtensionArray)  # whose own loop is in Python
    return positions, list(np.asarray(distinct)) if is_plain else distinct.tolist()


def as_list(index: pd.Index) -> list[Any]:
    """Several times as quick as `tolist` on text."""
    values: Any = index.values
    if isinstance(values, pd.arrays.ArrowStringArray):
        texts = values.__arrow_array__()
        if not texts.null_count:
            return list(texts.to_pylist())
    return index.tolist()


def _factorize_used(column: pd.Series) -> tuple[NDArray[np.integer], list[Any]]:
    """A few rows of a categorical column should not cost as much as all its categories."""
    kind = column.dtype
    if not isinstance(kind, pd.CategoricalDtype) or len(kind.categories) < len(column) + 200:
        return factorize(column)
    used, positions = np.unique(column.cat.codes, return_inverse=True)
    return positions - (used < 0).sum(), as_list(kind.categories[used[used >= 0]])


def _translate(positions: NDArray[np.integer], codes: Iterable[int]) -> Codes:
    return np.array([*codes, BLANK], np.int32).take(positions)


def sorted_labels(labels: Iterable[Any]) -> list[Any]:
    """Labels sorted naturally; a mixture that cannot be compared sorts by type, then text."""
    labels = list(labels)
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=lambda label: (type(label).__name__, str(label)))


def whole_if_possible(labels: Sequence[Any]) -> Sequence[Any]:
    """Blanks turn a column's whole numbers into floats. This turns them back."""
    is_whole = all(isinstance(label, float) and label.is_integer() for label in labels)
    return list(map(int, labels)) if is_whole else labels


class Codebook:
    """Distinct labels in a fixed order. A label's code is its place in that order.

    Labels match exactly, else by one unambiguous match on `label_key`, or for names on
    `loose_text`. A number or a truth also finds text that spells it, and the reverse, but text
    never finds other text by its value. `noun` and `owner` word the errors: a "state" of "'Mood'".

    >>> book = Codebook(["TRUE", "FALSE"])
    >>> book.code(False), book.encode(pd.Series(["true", None, "maybe"])).tolist()
    (1, [0, -1, -2])
    """

    summary: Any = None  # what a variable's states remember of a numeric column

    def __init__(self, labels: Iterable[Any], noun: str = "label", owner: str = "the list") -> None:
        self.labels: tuple[Any, ...] = tuple(labels)
        self._noun, self._owner = noun, owner
        try:
            self._exact = dict(zip(self.labels, range(len(self.labels)), strict=True))
        except TypeError:
            raise InputError(f"Each {noun} of {owner} must be text or a number.") from None
        if len(self._exact) < len(self.labels):
            twice = next(x for code, x in enumerate(self.labels) if self._exact[x] != code)
            raise InputError(f"The {noun} {shown(twice)} occurs twice in {owner}. Rename one.")

    @property
    def wording(self) -> tuple[str, str]:
        return self._noun, self._owner

    def __len__(self) -> int:
        return len(self.labels)

    def __contains__(self, label: object) -> bool:
        return self.find(label) >= 0

    def learn(self, column: pd.Series) -> tuple[Self, Codes]:
        """This codebook with the column's new labels appended in order, and the column's codes."""
        positions, distinct = _factorize_used(column)
        met: Iterable[Any] = distinct
        if isinstance(column.dtype, pd.CategoricalDtype):
            occurs = np.zeros(len(distinct) + 1, bool)
            occurs[positions] = True
            met = compress(distinct, occurs.tolist())
        new = sorted_labels([x for x in met if x not in self._exact and not is_blank(x)])
        book = type(self)([*self.labels, *new], self._noun, self._owner)
        return book, _translate(positions, map(book._exact.get, distinct, repeat(BLANK)))

    @cached_property
    def _key(self) -> Callable[[object], str]:
        return loose_text if self._noun in (*_NAMES, *_OUR_NAMES) else label_key

    @cached_property
    def _by_key(self) -> dict[Any, list[int]]:
        """By the key of each label, and by the value of any text that spells one."""
        matches: dict[Any, list[int]] = {}
        for code, label in enumerate(self.labels):
            matches.setdefault(self._key(label), []).append(code)
            if isinstance(label, str) and (value := _spelt_value(label)) is not None:
                matches.setdefault(value, []).append(code)
        return matches

    def find(self, label: Any) -> int:
        """The label's code, else BLANK or UNKNOWN."""
        try:
            return self._exact[label]
        except KeyError:
            if is_blank(label):
                return BLANK
        except TypeError:
            return UNKNOWN
        if isinstance(label, str):
            value = _spelt_value(label)
            if value is not None and value in self._exact:
                return self._exact[value]
        matches = self._by_key.get(label) if not isinstance(label, str) else None
        matches = matches or self._by_key.get(self._key(label), [])
        return matches[0] if len(matches) == 1 else UNKNOWN

    def code(self, label: Any) -> int:
        """The label's code. Raises `UnknownLabel` if it has none."""
        code = self.find(label)
        if code < 0:
            raise UnknownLabel(self.why_unknown(label))
        return code

    def encode(self, column: pd.Series) -> Codes:
        """A code per cell, with BLANK and UNKNOWN among them."""
        positions, distinct = _factorize_used(column)
        return _translate(positions, map(self.find, distinct))

    def locate(self, names: Iterable[Any]) -> dict[int, int]:
        """For each of our labels that is among `names`: its code and its position there."""
        names = as_list(names) if isinstance(names, pd.Index) else list(names)
        if list(map(self._exact.get, names)) == list(range(len(self))):
            return dict(enumerate(range(len(self))))
        exact = {self._exact[name] for name in names if name in self._exact}
        positions: dict[int, int] = {}
        for position, name in enumerate(names):
            code = self.find(name)
            if code < 0 or (code in exact and name not in self._exact):
                continue
            if code in positions:
                raise InputError(
                    f"Both {shown(names[positions[code]])} and {shown(name)} stand for the "
                    f"{self._noun} {shown(self.labels[code])}. Keep one."
                )
            positions[code] = position
        return positions

    def nearest(self, label: object, cutoff: float = 0.6) -> list[Any]:
        """The labels spelt most like this one, if any come close."""
        texts = difflib.get_close_matches(loose_text(label), self._loose, n=1, cutoff=cutoff)
        return [match for text in texts for match in self._loose[text]]

    @cached_property
    def _loose(self) -> dict[str, list[Any]]:
        labels: dict[str, list[Any]] = {}
        for label in self.labels:
            labels.setdefault(loose_text(label), []).append(label)
        return labels

    def why_unknown(self, label: object) -> str:
        nearest = self.nearest(label)
        hint = f" Did you mean {' or '.join(map(shown, nearest))}?" if nearest else ""
        article = "an" if self._noun[0] in "aeio" else "a"
        return (
            f"{shown(label)} is not {article} {self._noun} of {self._owner}.{hint} "
            f"The {self._noun}{'e' * self._noun.endswith('s')}s are {listed(self.labels)}."
        )

    def index(self, name: Hashable = None) -> pd.Index:
        """The labels as a new pandas index."""
        index: pd.Index = self._index.view()
        index.name = name
        return index

    @cached_property
    def _index(self) -> Any:
        return pd.Index(self.labels, tupleize_cols=False)

    def decode(self, codes: NDArray[np.integer]) -> pd.Categorical:
        """The labels of valid codes, or BLANK."""
        return pd.Categorical.from_codes(codes, dtype=self._dtype, validate=False)

    @cached_property
    def _dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(self.index())


def column_names(frame: pd.DataFrame) -> Codebook:
    return Codebook(as_list(frame.columns), "column", "the table")


def column_named(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    return frame.iloc[:, column_names(frame).code(name)]


def with_index_as_columns(frame: pd.DataFrame, names: Codebook | None = None) -> pd.DataFrame:
    """Named index levels hold data too: all of them, or those among `names`, become columns."""
    levels = [
        name
        for name in frame.index.names
        if name not in (None, FILE_LINE)
        and name not in as_list(frame.columns)
        and (names is None or names.find(name) >= 0)
    ]
    return frame.reset_index(levels).set_axis(frame.index) if levels else frame


def index_name(taken: Collection[Hashable]) -> str:
    """For an index of labels that has none of its own."""
    return next(name for n in range(len(taken) + 1) if (name := "index" + "_" * n) not in taken)


def one_or_many(names: Any) -> list[Any]:
    """Names as a list, where one name may be given bare."""
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


def row_name(index: pd.Index, position: int) -> str:
    """A row for a message. Tables read for scoring are indexed by their file's lines."""
    return f"{'line' if index.name == FILE_LINE else 'row'} {shown(index[position])}"
