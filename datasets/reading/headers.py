"""Whether a row at the top of a table holds names, values, or remarks on the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from ..blanks import means_no_value
from ..labels import Codebook
from .numerals import looks_like_number
from .times import looks_like_date, looks_like_duration

Rows = list[list[str]]

_LEAST_ROWS, _GLANCE_ROWS, _MOST_REMARK_ROWS = 5, 15, 3
_SENTENCE_WORDS = 5
_DIGIT = re.compile(r"\d")
_NEARLY_A_FIGURE = re.compile(r"(?i)(?:[<>≤≥~#]=? ?[\d.]+|\d+(?:\+|[a-z]{2,})|[+-]?inf)$")
_THOUSANDS = re.compile(r"\(?[$€£]?'?000s?\)?$")  # a unit, though it looks like a figure


def is_header(rows: Rows, known: Codebook | None, default: bool = True) -> bool | None:
    """Whether the first row names the columns. None if the signs conflict, `default` with none."""
    first = rows[0]
    if first == ["", "0"]:  # pandas, for a Series with no name
        return True
    if known is not None and any(known.find(text) >= 0 for text in first):
        return True
    signs = _signs(first, [x for x in rows if x != first] if heads_figures(rows) else rows[1:])
    count = Counter(signs)
    names, values = count["name"] + count["rare"], count["value"]
    if count["name"] and values <= names:
        return True
    if names or values:
        return None if names == values or count["name"] else names > values
    numbers = [text for text, sign in zip(first, signs, strict=True) if sign == "number"]
    return _are_steps(numbers) if numbers else default


def remark_count(rows: Rows) -> int:
    """The rows of units or questions that open these."""
    counts = range(min(_MOST_REMARK_ROWS, len(rows) - 2), 0, -1)
    return next(
        (n for n in counts if all(_is_remark(rows[k], rows[n:], k > 0) for k in range(n))), 0
    )


def _is_remark(row: list[str], below: Rows, follows_one: bool) -> bool:
    """Whether no cell of a row belongs in its column, and most clearly do not."""
    signs, asks, is_alike = Counter[str](), any(x.endswith("?") for x in row), False
    for text, *others in zip(row, *below, strict=True):
        if means_no_value(text):
            continue
        if _is_figure(text) or text in others:
            return False
        is_question = text.endswith("?") and not any(own.endswith("?") for own in others)
        signs[sign := "name" if is_question else _sign(text, others)] += 1
        is_alike |= sign != "name" and _shape(text) in map(_shape, others)
    odd = signs["name"] + signs["rare"]
    if signs["name"]:
        is_most = (odd == signs.total() and len(row) > 1) or odd > max(1, signs.total() - odd)
        return is_most and (asks or follows_one or not is_alike)
    # A real row may have a rare label or two, but hardly three, or a different phrase in each.
    are_phrases = len({text for text in row if " " in text}) > 1
    return odd == len(row) > 1 and (len(set(row)) > 2 or are_phrases or follows_one)


def _shape(text: str) -> tuple[bool, ...]:
    return text[:1].isupper(), text[:1].islower(), " " in text, bool(_DIGIT.search(text))


def may_be_names(rows: Rows) -> bool:
    """Whether the first row is distinct words that do not recur. pandas leaves one unnamed."""
    row = rows[0]
    if any(map(_is_figure, row)) or any(map(means_no_value, row[1:])):
        return False
    return len(set(row)) == len(row) and "value" not in _signs(row, rows[1:])


def lone_labels(rows: Rows) -> int:
    """The columns in which the first cell stands alone, while others of its shape recur."""
    return sum(
        sum(n == 1 and _shape(x) == _shape(first) for x, n in Counter(others).items())
        <= len(others) / 50
        for first, *others in zip(*rows, strict=True)
        if not means_no_value(first)
    )


def heads_figures(rows: Rows, distinct: int = 0) -> bool:
    """Whether a row of only words stands above numbers, so that its copies are not data either."""
    columns = (own for own in zip(*rows[1:_GLANCE_ROWS], strict=True) if len(set(own)) > distinct)
    return not any(map(_is_figure, rows[0])) and any(map(_are_mostly_figures, columns))


def _signs(row: list[str], below: Rows) -> list[str]:
    return [_sign(text, others) for text, *others in zip(row, *below, strict=True)]


def _sign(first: str, column: list[str]) -> str:
    """What one column suggests of its first cell: "name", "rare", "value", "number" or nothing."""
    blanks = set(filter(means_no_value, set(column[: 2 * _GLANCE_ROWS])))
    if means_no_value(first) or not (others := [text for text in column if text not in blanks]):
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


def _are_mostly_figures(texts: Sequence[str]) -> bool:
    return bool(_DIGIT.search("".join(texts))) and sum(map(_is_figure, texts)) > len(texts) / 2


@lru_cache(1 << 12)
def _is_figure(text: str) -> bool:
    tests = looks_like_number, looks_like_date, looks_like_duration, _NEARLY_A_FIGURE.match
    return any(test(text) for test in tests) and not _THOUSANDS.match(text)


def _are_steps(texts: list[str]) -> bool:
    """Years, or a long or zero-based count, as columns are often named."""
    if not all(text.isdecimal() and len(text) < 10 for text in texts):
        return len(texts) > 2 and all(map(looks_like_date, texts))
    numbers = list(map(int, texts))
    steps = {after - before for before, after in pairwise(numbers)}
    if len(steps) != 1 or min(steps) < 1:
        return False
    return len(numbers) > 4 or 1900 <= numbers[0] <= 2100 or (numbers[0], min(steps)) == (0, 1)
