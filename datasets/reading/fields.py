"""A block of CSV cut into its fields, which Arrow then gathers column by column.

Arrow's own CSV reader is slower at this, and several times so on a wide table.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..files import byte_count
from .strings import arrays, by_column

AFTER_QUOTE = rb'(?:[^"]++|"")*+"'
QUOTED = b'"' + AFTER_QUOTE

_QUOTE, _LINE_END, _SPACE = b'"\n '
_JOINT, _HIDDEN_QUOTE = b"\xfe", b"\xff"  # which UTF-8 never has
_END_OF_RECORD = re.compile(rb'[^"]*+"(?:[^"\n]++|"[^"]*+")*+\n')  # from inside quotes

_Bits = NDArray[np.integer[Any]]  # a flag for each byte, 64 to a word


class Fields(NamedTuple):
    text: Any  # Arrow strings over the block's bytes: a field, the gap after it, a field...
    firsts: NDArray[np.intp]  # each record's first field
    widths: NDArray[np.intp]
    bounds: NDArray[np.intp]  # where each record starts in the block, and the last ends

    @classmethod
    def of(cls, block: bytes, sep: bytes, quoted: bool) -> Self:
        """The block ends a line. If it is `quoted`, its quotes must only enclose."""
        data = np.frombuffer(block, np.uint8)
        is_line_end, is_end = data == _LINE_END, data == ord(sep)
        is_end |= is_line_end
        if quoted:
            quotes = _bits(is_quote := data == _QUOTE)
            inside = _after_odd_count(quotes)
            is_end &= _flags(~inside, len(data))
        ends = is_end.nonzero()[0]
        edges = np.concatenate([[0], is_line_end.take(ends).nonzero()[0] + 1])
        bounds = np.concatenate([[0], ends.take(edges[1:] - 1) + 1])
        data = np.frombuffer(block.replace(_HIDDEN_QUOTE, b'"'), np.uint8)
        if quoted:
            is_enclosed = is_quote.take(ends - 1)
            if (seconds := quotes & inside & _after(quotes)).any():
                doubles = _flags(seconds, len(data)).nonzero()[0]
                data, ends = np.delete(data, doubles), ends - doubles.searchsorted(ends)
        offsets = np.empty(2 * len(ends) + 1, np.int32)
        offsets[0], offsets[1::2] = 0, ends
        np.add(offsets[1::2], 1, out=offsets[2::2])
        if quoted:
            offsets[:-1:2] += is_enclosed
            offsets[1::2] -= is_enclosed
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        text = pa.Array.from_buffers(pa.string(), 2 * len(ends), buffers)
        return cls(text, edges[:-1], edges[1:] - edges[:-1], bounds)

    def columns(self, records: Any, width: int) -> Any:
        """Those of some records, end to end."""
        firsts = (2 * self.firsts[records]).astype(np.int32)
        at = np.arange(0, 2 * width, 2, dtype=np.int32)[:, None] + firsts
        return pc.take(self.text, at.ravel(), boundscheck=False)


def in_pieces(text: bytes, size: int, quoted: bool) -> Iterator[tuple[bytes, bool]]:
    """Whole records of about this size in all, and whether they are the last."""
    start = 0
    while start < len(text):
        stop = text.find(b"\n", start + size) + 1 or len(text)
        if quoted and stop < len(text) and byte_count(memoryview(text)[start:stop], b'"') % 2:
            stop = _END_OF_RECORD.match(text, stop).end()  # type: ignore[union-attr]
        yield text[start:stop], stop == len(text)
        start = stop


def quotes_only_enclose(text: bytes, sep: bytes) -> bool:
    """Whether quotes pair up, each at a field's very edge or doubled, as programs write them."""
    data = np.frombuffer(text, np.uint8)
    quotes = _bits(data == _QUOTE)
    marks = quotes | _bits(data == ord(sep)) | _bits(data == _LINE_END)
    inside = _after_odd_count(quotes)
    strays = quotes & inside & _after(~marks) | _after(quotes & ~inside) & ~marks
    return not (strays.any() or int(inside[-1]) >> 63)


def requoted(text: bytes, sep: bytes) -> bytes:
    """So that quotes only enclose: one amid a field is hidden, and spaces after one go."""
    if quotes_only_enclose(text, sep):
        return text
    ends, pad = re.escape(sep) + b"\n", b"" if sep == b" " else b" *+"
    parts = re.split(rb'("(?<![^%b]")%b)%b(?=[%b])' % (ends, AFTER_QUOTE, pad, ends), text)
    parts[::2] = _JOINT.join(parts[::2]).replace(b'"', _HIDDEN_QUOTE).split(_JOINT)
    return b"".join(parts)


def trimmed(cells: Any, width: int) -> Any:
    """Columns end to end, without their cells' outer spaces."""
    offsets, data = arrays(cells)
    if not len(data):
        return cells
    rows, signed = len(cells) // width, data.view(np.int8)  # What is not ASCII is below a space.
    is_padded = by_column(np.minimum, signed, offsets[::rows]) <= _SPACE
    if is_padded.any():
        starts, stops = (x.reshape(width, rows)[is_padded] for x in (offsets[:-1], offsets[1:]))
        edges = np.minimum(signed.take(starts, mode="clip"), signed.take(stops - 1))
        is_padded[is_padded] = edges.min(axis=1) <= _SPACE
    if not is_padded.any():
        return cells
    columns = (cells.slice(place * rows, rows) for place in range(width))
    return pa.concat_arrays(
        [
            pc.utf8_trim_whitespace(x) if has else x
            for x, has in zip(columns, is_padded, strict=True)
        ]
    )


def _bits(flags: NDArray[np.bool_]) -> _Bits:
    packed = np.packbits(flags, bitorder="little").tobytes()
    return np.frombuffer(packed + bytes(-len(packed) % 8), "<u8")


def _flags(bits: _Bits, count: int) -> NDArray[np.bool_]:
    return np.unpackbits(bits.view(np.uint8), count=count, bitorder="little").view(bool)


def _after(bits: _Bits) -> _Bits:
    moved = bits << 1
    moved[1:] |= bits[:-1] >> 63
    return moved


def _after_odd_count(bits: _Bits) -> _Bits:
    """For quotes: from each that opens, up to the one that closes."""
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits ^ bits << shift
    bits[1:] ^= -np.bitwise_xor.accumulate(bits[:-1] >> 63)
    return bits
