"""Numbers as programs write them, which Arrow's own parser can vouch for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .cells import arrays, blanked

_EXACT_DIGITS = 15  # of a float


class Plain(NamedTuple):
    cells: Any  # with nulls for blanks
    values: NDArray[Any]
    has_point: bool


def plain_numbers(columns: Sequence[Any], blanks: Sequence[str] = ()) -> list[Plain | None]:
    """Columns of one length, parsed end to end, so that many short ones cost no more than one.

    None is no verdict: the column, or another here, needs a closer look.
    """
    count, rows = len(columns), len(columns[0])
    cells = columns[0] if count == 1 else pa.concat_arrays(columns)
    offsets, data = arrays(cells)
    highest = data[offsets[0] : offsets[-1]].max(initial=0)
    # A lone dash or point is rare, and will fail to parse.
    tokens = [x for x in blanks if x not in "-." and max(x.encode()) <= highest]
    offsets, data = arrays(cells := blanked(cells, tokens))
    if offsets[0] == offsets[-1]:
        return [None] * count
    data, edges = data[: offsets[-1]], offsets[::rows]
    is_plain = edges[1:] > edges[:-1]
    has_point, has_letter = np.zeros((2, count), bool)
    starts = edges[:-1][is_plain]
    has_point[is_plain] = np.logical_or.reduceat(data == ord("."), starts)
    if highest > ord("9"):
        has_letter[is_plain] = np.maximum.reduceat(data, starts) > ord("9")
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
    is_whole = (~has_point & ~has_blanks).tolist()
    return [
        Plain(
            cells.slice(column * rows, rows),
            values[column].astype(np.int64, copy=False) if is_whole[column] else values[column],
            bool(has_point[column]),
        )
        if is_plain[column]
        else None
        for column in range(count)
    ]


def _has_codes(offsets: NDArray[np.int32], data: NDArray[np.uint8], count: int) -> Any:
    """By column, whether some cell has a leading zero or too many digits."""
    lengths = offsets[1:] - offsets[:-1]
    is_code = (data.take(offsets[:-1], mode="clip") == ord("0")) & (lengths > 1)
    return (is_code | (lengths > _EXACT_DIGITS)).reshape(count, -1).any(axis=1)
