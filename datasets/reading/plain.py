"""Numbers as programs write them, which Arrow's own parser can vouch for."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .strings import arrays, blanked, by_column

_EXACT_DIGITS = 15  # of a float
_GLANCE_ROWS = 20
_PLAIN_TEXTS = re.compile(r"(?:-?[0-9]++\.?[0-9]*+(?:[eE][+-]?[0-9]++)?\n)*+")


class Plain(NamedTuple):
    cells: Any  # with nulls for blanks
    values: NDArray[Any]
    has_point: bool
    has_fraction: bool  # such as 1.5, whose point cannot mark thousands


def look_plain(texts: list[str]) -> bool:
    return bool(_PLAIN_TEXTS.fullmatch("\n".join([*texts, ""])))


def plain_numbers(cells: Any, count: int = 1, blanks: Sequence[str] = ()) -> list[Plain | None]:
    """Columns that lie end to end, so that many short ones cost no more than one.

    None is no verdict: the column, or another here, needs a closer look.
    """
    rows = len(cells) // count
    offsets, data = arrays(cells)
    highest = data[offsets[0] : offsets[-1]].max(initial=0)
    # A lone dash or point is rare, and will fail to parse.
    tokens = [x for x in blanks if x not in "-." and max(x.encode()) <= highest]
    offsets, data = arrays(cells := blanked(cells, tokens))
    if offsets[0] == offsets[-1]:
        return [None] * count
    data, edges = data[: offsets[-1]], offsets[::rows]
    is_plain = edges[1:] > edges[:-1]
    has_point = by_column(np.logical_or, data == ord("."), edges)
    has_letter = by_column(np.maximum, data, edges) > ord("9")
    if not has_point.all():
        is_plain &= has_point | ~(has_letter | _has_codes(offsets, data, count))
    if not is_plain.any():
        return [None] * count
    kind = np.int64 if (is_plain & ~has_point).all() else np.float64
    try:
        parsed = cells.cast(pa.from_numpy_dtype(kind))
    except pa.ArrowInvalid:
        return [None] * count
    if parsed.null_count:
        values = parsed.to_numpy(zero_copy_only=False, writable=True).reshape(count, rows)
    else:
        values = np.frombuffer(parsed.buffers()[1], kind, len(parsed)).reshape(count, rows)
    has_blanks = np.zeros(count, bool)
    if parsed.null_count or has_letter.any():
        is_blank = np.isnan(values)
        has_blanks = is_blank.any(axis=1)
        if np.count_nonzero(is_blank) > parsed.null_count:  # Some cell spells NaN.
            return [None] * count
    has_fraction = has_point & ~has_letter
    if has_fraction.any():
        some, ends = values[:, :_GLANCE_ROWS], offsets[1:].reshape(count, rows)[:, :_GLANCE_ROWS]
        is_odd = data.take(ends - len(".000"), mode="clip") != ord(".")
        has_fraction &= (is_odd & (some > np.floor(some))).any(axis=1)
    is_whole = ~(has_point | has_blanks)
    facts = (own.tolist() for own in (is_plain, is_whole, has_point, has_fraction))
    return [
        Plain(cells.slice(start, rows), own.astype(np.int64, copy=False) if whole else own, *marks)
        if plain
        else None
        for start, own, plain, whole, *marks in zip(
            range(0, len(cells), rows), values, *facts, strict=True
        )
    ]


def _has_codes(offsets: NDArray[np.int32], data: NDArray[np.uint8], count: int) -> Any:
    """By column, whether some cell has a leading zero or too many digits."""
    lengths = offsets[1:] - offsets[:-1]
    is_code = (data.take(offsets[:-1], mode="clip") == ord("0")) & (lengths > 1)
    return (is_code | (lengths > _EXACT_DIGITS)).reshape(count, -1).any(axis=1)
