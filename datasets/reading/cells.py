"""A block of a table's rows, as text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import shown
from ..files import PathLike
from ..threads import map_columns

BLOCK_BYTES = 4 << 20

_TEXT = pa.array([""]).to_pandas().dtype


@dataclass(frozen=True)
class Cells:
    """Arrow text by column name, without outer spaces. An empty cell is "".

    `declared` has what the format itself says of a column: "numbers" that are written with a
    point, ISO "dates", "text", or its categories. `prose_lines` are those at the top that
    have a space after each separator, as a sentence has.
    """

    path: PathLike
    columns: dict[str, Any]
    lines: NDArray[np.int64]
    declared: dict[str, Any] = field(default_factory=dict)
    share_read: float = 1.0
    separator: str = ""
    prose_lines: Collection[int] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> Self:
        if isinstance(rows, slice) and len(self.lines[rows]) == len(self):
            return self
        columns = {
            name: cells[rows] if isinstance(rows, slice) else cells.filter(rows)
            for name, cells in self.columns.items()
        }
        return replace(self, columns=columns, lines=self.lines[rows])

    def row(self, row: int) -> list[str]:
        return [cells[row].as_py() for cells in self.columns.values()]

    def renamed(self, names: dict[str, str]) -> Self:
        """Only the columns that are given a name."""
        columns = {new: self.columns[old] for old, new in names.items()}
        declared = {new: self.declared[old] for old, new in names.items() if old in self.declared}
        return replace(self, columns=columns, declared=declared)

    def cell(self, name: str, row: int) -> str:
        """The opening of a message about one cell."""
        text = shown(self.columns[name][row].as_py())
        return f"{self.path}, line {self.lines[row]}, column {shown(name)}: {text}"


def numbered(width: int) -> list[str]:
    return [f"column {number}" for number in range(1, width + 1)]


def joined(blocks: list[Cells]) -> Cells:
    """The list is emptied, so that the text is not held twice."""
    if len(blocks) == 1:
        return blocks.pop()
    lines = np.concatenate([block.lines for block in blocks])
    declared = {name: kind for block in blocks for name, kind in block.declared.items()}
    parts = {name: [block.columns[name] for block in blocks] for name in blocks[0].columns}
    whole, names = replace(blocks[-1], columns={}, lines=lines, declared=declared), list(parts)
    blocks.clear()
    columns = map_columns(lambda name: pa.concat_arrays(parts.pop(name)), names, len(lines))
    return replace(whole, columns=dict(zip(names, columns, strict=True)))


def blanked(cells: Any, tokens: Sequence[str]) -> Any:
    """With nulls for empty cells and for the tokens."""
    offsets, data = arrays(cells)
    is_kept = offsets[1:] != offsets[:-1]
    kept = cells
    if tokens and len(data):  # Few cells even end like a token.
        is_ending, known = _lookup(tuple(tokens))
        if (may_be := is_ending.take(data.take(offsets[1:] - 1)) & is_kept).any():
            found = pc.is_in(cells.filter(_mask(may_be)), known)
            if found.true_count:  # Their bytes go too, for those who search all at once.
                is_kept[may_be] = ~found.to_numpy(zero_copy_only=False)
                kept = cells.filter(_mask(is_kept))
                offsets = np.append(
                    np.int32(0), (np.diff(offsets) * is_kept).cumsum(dtype=np.int32)
                )
    if is_kept.all():
        return cells
    buffers = [_mask(is_kept).buffers()[1], pa.py_buffer(offsets), kept.buffers()[2]]
    return pa.Array.from_buffers(cells.type, len(cells), buffers)


def _mask(flags: NDArray[np.bool_]) -> Any:
    bits = pa.py_buffer(np.packbits(flags, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(flags), [None, bits])


@lru_cache(64)
def _lookup(tokens: tuple[str, ...]) -> tuple[NDArray[np.bool_], Any]:
    is_ending = np.zeros(256, bool)
    is_ending[[token.encode()[-1] for token in tokens if token]] = True
    return is_ending, pa.array(tokens, pa.string())


def is_filled(cells: Any) -> NDArray[np.bool_]:
    offsets = arrays(cells)[0]
    return np.not_equal(offsets[1:], offsets[:-1])


def glance(cells: Any, rows: int = 10) -> list[str]:
    """The first few cells but for blanks. Python tests them before Arrow compiles a pattern."""
    return list(filter(None, cells.slice(0, rows).to_pylist()))


def in_pandas(cells: Any) -> Any:
    if isinstance(_TEXT, pd.StringDtype):  # half the fixed cost
        return _TEXT.__from_arrow__(cells)  # type: ignore[attr-defined]
    return cells.to_pandas().array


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
