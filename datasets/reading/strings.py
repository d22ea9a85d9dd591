"""Quick looks at an Arrow array of text, mostly through its bytes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_TEXT = pa.array([""]).to_pandas().dtype


def blanked(cells: Any, tokens: Sequence[str]) -> Any:
    """With nulls for empty cells and for the tokens."""
    offsets = arrays(cells)[0]
    is_kept = offsets[1:] != offsets[:-1]
    kept = cells
    if tokens and len(rows := rows_among(cells, tokens)):
        is_kept[rows] = False  # Their bytes go too, for those who search all at once.
        kept = cells.filter(_mask(is_kept))
        offsets = np.append(np.int32(0), (np.diff(offsets) * is_kept).cumsum(dtype=np.int32))
    if is_kept.all():
        return cells
    buffers = [_mask(is_kept).buffers()[1], pa.py_buffer(offsets), kept.buffers()[2]]
    return pa.Array.from_buffers(cells.type, len(cells), buffers)


def trimmed(cells: Any, width: int) -> Any:
    """Columns end to end, without their cells' outer spaces."""
    offsets, data = arrays(cells)
    if not len(data):
        return cells
    rows, signed = len(cells) // width, data.view(np.int8)  # What is not ASCII is below a space.
    is_padded = by_column(np.minimum, signed, offsets[::rows]) <= ord(" ")
    if is_padded.any():
        starts, stops = (x.reshape(width, rows)[is_padded] for x in (offsets[:-1], offsets[1:]))
        edges = np.minimum(signed.take(starts, mode="clip"), signed.take(stops - 1))
        is_padded[is_padded] = edges.min(axis=1) <= ord(" ")
    if not is_padded.any():
        return cells
    columns = (cells.slice(place * rows, rows) for place in range(width))
    return pa.concat_arrays(
        [
            pc.utf8_trim_whitespace(x) if has else x
            for x, has in zip(columns, is_padded, strict=True)
        ]
    )


def rows_among(cells: Any, tokens: Sequence[str]) -> NDArray[np.intp]:
    """Where the tokens stand, but for an empty one. Few cells have a token's length and end."""
    offsets, data = arrays(cells)
    if not len(data):
        return np.zeros(0, np.intp)
    endings, known = _lookup(tuple(tokens))
    lengths = (offsets[1:] - offsets[:-1]).astype(np.uint8)
    ends = data.take(np.subtract(offsets[1:], 1, dtype=np.intp)).tobytes()
    may_be = np.frombuffer(ends.translate(endings), np.uint8) >> (lengths & 7) & 1
    rows: NDArray[np.intp] = may_be.view(bool).nonzero()[0]
    if not len(rows):
        return rows
    return rows.compress(pc.is_in(cells.take(rows), known).to_numpy(zero_copy_only=False))


def _mask(flags: NDArray[np.bool_]) -> Any:
    bits = pa.py_buffer(np.packbits(flags, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(flags), [None, bits])


@lru_cache(64)
def _lookup(tokens: tuple[str, ...]) -> tuple[bytes, Any]:
    """By last byte, a bit for the length of each token that ends in it."""
    endings, filled = bytearray(256), list(filter(None, tokens))
    for token in map(str.encode, filled):
        endings[token[-1]] |= 1 << len(token) % 8
    return bytes(endings), pa.array(filled, pa.string())


def by_column(reduction: np.ufunc, values: NDArray[Any], edges: NDArray[np.int32]) -> Any:
    """Over the bytes of columns that lie end to end. One without any gives zero."""
    has_text = edges[1:] > edges[:-1]
    found = np.zeros(len(has_text), values.dtype)
    found[has_text] = reduction.reduceat(values[: edges[-1]], edges[:-1][has_text])
    return found


def is_filled(cells: Any) -> NDArray[np.bool_]:
    offsets = arrays(cells)[0]
    return np.not_equal(offsets[1:], offsets[:-1])


def glance(cells: Any, rows: int = 10) -> list[str]:
    """The first few cells but for blanks. Python tests them before Arrow compiles a pattern."""
    return list(filter(None, cells.slice(0, rows).to_pylist()))


def in_pandas(cells: Any, count: int = 1) -> list[Any]:
    """The columns that lie end to end in the cells."""
    is_text = isinstance(_TEXT, pd.StringDtype)  # It then has half the fixed cost.
    whole = _TEXT.__from_arrow__(cells) if is_text else cells.to_pandas().array
    rows = len(cells) // count
    return [whole] if count == 1 else [whole[n * rows : (n + 1) * rows] for n in range(count)]


def first_match(cells: Any, pattern: str) -> int:
    """The first row that matches, or -1."""
    return int(pc.index(pc.match_substring_regex(cells, pattern), True).as_py())


def first_mismatch(cells: Any, pattern: str) -> int:
    return int(pc.index(pc.match_substring_regex(cells, pattern), False).as_py())


def all_text(cells: Any) -> bytes:
    """The cells' bytes end to end, which are much quicker to search than each in turn."""
    offsets, data = arrays(cells)
    return data[offsets[0] : offsets[-1]].tobytes()


def arrays(cells: Any) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each cell starts and the last ends, and the bytes."""
    _, offsets, data = cells.buffers()
    starts = np.frombuffer(offsets or bytes(4), np.int32, len(cells) + 1, 4 * cells.offset)
    return starts, np.frombuffer(data or b"", np.uint8)
