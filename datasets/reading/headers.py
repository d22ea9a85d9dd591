"""Whether a table's first row holds names or values."""

import re
from collections import Counter
from itertools import islice, pairwise

from ..labels import Codebook
from .cells import Cells
from .dates import looks_like_date
from .numerals import looks_like_number
from .words import BLANK_AMONG_NUMBERS, BLANK_TOKENS

SAMPLE_ROWS = 300
HEADER_HINT = "Say which it is with header=True or False (--header or --no-header)."

_SAMPLE_CELLS = 20_000
_LEAST_ROWS, _GLANCE_ROWS = 5, 15
_SENTENCE_WORDS = 5
_DIGIT = re.compile(r"\d")
_BLANKS = frozenset(("", *BLANK_TOKENS, *BLANK_AMONG_NUMBERS))


def is_header(top: Cells, known: Codebook | None, default: bool = True) -> bool | None:
    """None if the signs conflict, and `default` if there are none."""
    first = top.row(0)
    if first == ["", "0"]:  # pandas, for a Series with no name
        return True
    if known is not None and any(known.find(text) >= 0 for text in first):
        return True
    rows = min(SAMPLE_ROWS, max(_GLANCE_ROWS, _SAMPLE_CELLS // len(first)))
    below = top[1:rows]
    if _has_clear_names(first, below):
        return True
    others = list(zip(*below.lists(), strict=True))
    if heads_figures(first, below):
        others = [row for row in others if list(row) != first]
    signs = [
        _sign(text, [row[place] for row in others if row[place] not in _BLANKS])
        for place, text in enumerate(first)
    ]
    count = Counter(signs)
    names, values = count["name"] + count["rare"], count["value"]
    if count["name"] and values <= names:
        return True
    if names or values:
        return None if names == values or count["name"] else names > values
    numbers = [text for text, sign in zip(first, signs, strict=True) if sign == "number"]
    return _are_steps(numbers) if numbers else default


def _has_clear_names(first: list[str], below: Cells) -> bool:
    """A few columns mostly settle it: only a cell that recurs, or a sentence, tells against."""
    clear = [
        (text, name)
        for text, name, recurs in zip(first, below.names, below.holds(first), strict=True)
        if not recurs and len(text.split()) < _SENTENCE_WORDS
    ]
    signs = (
        _sign(text, [x for x in below.column(name).to_pylist() if x not in _BLANKS])
        for text, name in clear
    )
    names = (sign for sign in signs if sign in ("name", "rare"))
    return any(islice(names, len(first) - len(clear), None))


def are_names(row: list[str]) -> bool:
    """Whether a row has only words. pandas and R leave their first column unnamed."""
    return len(row) > 1 and not any(map(_is_figure, row)) and _BLANKS.isdisjoint(row[1:])


def heads_figures(first: list[str], below: Cells) -> bool:
    """Whether a row of only words stands above numbers, so that its copies are not data either."""
    return are_names(first) and any(map(_are_mostly_figures, below[:_GLANCE_ROWS].lists()))


def _sign(first: str, others: list[str]) -> str:
    """What one column suggests of its first cell: "name", "rare", "value", "number" or nothing."""
    if first in _BLANKS or not others:
        return ""
    some = others[:_GLANCE_ROWS]
    if _are_mostly_figures(some):
        return "number" if _is_figure(first) else "value" if first in others else "name"
    if first in others:
        return "value"
    if sum(len(text.split()) for text in some) >= _SENTENCE_WORDS * len(some):
        return "value" if len(first.split()) >= _SENTENCE_WORDS else "rare"
    # Few of the column's labels occur only once, so a new one would be a surprise.
    singles = sum(n == 1 for n in Counter(others).values())
    return "rare" if len(others) >= _LEAST_ROWS and singles <= len(others) / 50 else ""


def _are_mostly_figures(texts: list[str]) -> bool:
    if not _DIGIT.search("".join(texts)):
        return False
    return sum(map(_is_figure, texts)) > len(texts) / 2


def _is_figure(text: str) -> bool:
    return looks_like_number(text) or looks_like_date(text)


def _are_steps(texts: list[str]) -> bool:
    """Years, or a long or zero-based count, as columns are often named."""
    if not all(text.isdecimal() and len(text) < 10 for text in texts):
        return len(texts) > 2 and all(map(looks_like_date, texts))
    numbers = list(map(int, texts))
    steps = {after - before for before, after in pairwise(numbers)}
    if len(steps) != 1 or min(steps) < 1:
        return False
    return len(numbers) > 4 or 1900 <= numbers[0] <= 2100 or (numbers[0], min(steps)) == (0, 1)
