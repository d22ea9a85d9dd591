"""The one encoder between users' labels and the small integer codes used inside."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import compress, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .deferred import pa, pd
from .errors import InputError, UnknownLabel, listed, shown
from .frames import one_chunk

Codes = NDArray[np.int32]

BLANK = -1
UNKNOWN = -2
FILE_LINE = "line in the file"  # names the index of a table that was read for scoring

_LOWER = bytes(range(256)).lower()
_GAPS = b"_" + bytes(code for code in range(128) if chr(code).isspace())
_TRAILING_ZEROS = re.compile(r"([+-]?\d+)(?:\.0*|(\.\d*[1-9])0*)")


def loose_text(label: object) -> str:
    """The text on which labels match when they are not equal.

    >>> loose_text(" TRUE "), loose_text(1.0), loose_text("0.50"), loose_text("Very_high.")
    ('true', '1', '0.5', 'very high')
    """
    return _without_idle_end(_folded(str(label)))


def have_loose_twins(texts: Sequence[str]) -> bool:
    """Whether two have the same `loose_text`. Most lists differ even without their gaps."""
    whole = "\0".join(texts)
    bare = (whole if whole.isascii() else _folded(whole)).encode().translate(_LOWER, _GAPS)
    keys: Sequence[Any] = bare.split(b"\0")
    if b"." in bare:
        keys = [key.rstrip(b".0") for key in keys]
    if len(keys) == len(texts):
        if len(set(keys)) == len(keys):
            return False
        counts = Counter(keys)
        texts = [text for text, key in zip(texts, keys, strict=True) if counts[key] > 1]
    return len(set(map(loose_text, texts))) < len(texts)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).replace("_", " ").split()).casefold()


def _without_idle_end(text: str) -> str:
    if text.endswith(".") and text[-2:-1].isalpha():
        return text[:-1]
    number = _TRAILING_ZEROS.fullmatch(text)
    return number[1] + (number[2] or "") if number else text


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
    return positions, distinct.tolist()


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


def in_order(labels: Iterable[Any]) -> list[Any]:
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

    Labels match exactly, else by one unambiguous match on `loose_text`. `noun` and `owner`
    word the errors: a "state" of "'Mood'".

    >>> book = Codebook(["TRUE", "FALSE"])
    >>> book.code(False), book.encode(pd.Series(["true", None, "maybe"])).tolist()
    (1, [0, -1, -2])
    """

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

    def learn(self, column: pd.Series) -> tuple[Self, Codes]:
        """This codebook with the column's new labels appended in order, and the column's codes."""
        positions, distinct = _factorize_used(column)
        met: Iterable[Any] = distinct
        if isinstance(column.dtype, pd.CategoricalDtype):
            occurs = np.zeros(len(distinct) + 1, bool)
            occurs[positions] = True
            met = compress(distinct, occurs.tolist())
        new = in_order([x for x in met if x not in self._exact and not is_blank(x)])
        book = type(self)([*self.labels, *new], self._noun, self._owner)
        return book, _translate(positions, map(book._exact.get, distinct, repeat(BLANK)))

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        matches: dict[str, list[int]] = {}
        for code, label in enumerate(self.labels):
            matches.setdefault(loose_text(label), []).append(code)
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
        matches = self._loose.get(loose_text(label), ())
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
        return [self.labels[code] for text in texts for code in self._loose[text]]

    def why_unknown(self, label: object) -> str:
        nearest = self.nearest(label)
        hint = f" Did you mean {' or '.join(map(shown, nearest))}?" if nearest else ""
        article = "an" if self._noun[0] in "aeio" else "a"
        return (
            f"{shown(label)} is not {article} {self._noun} of {self._owner}.{hint} "
            f"The {self._noun}s are {listed(self.labels)}."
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
