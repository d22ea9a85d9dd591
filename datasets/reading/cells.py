"""A block of a table's rows, as text."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import shown
from ..files import PathLike

BLOCK_BYTES = 4 << 20


@dataclass(frozen=True)
class Cells:
    """Arrow text by column name, without outer spaces. An empty cell is "".

    `declared` has what the format itself says of a column: "numbers" that are written with a
    point, ISO "dates", "text", or its categories.
    """

    path: PathLike
    columns: dict[str, Any]
    lines: NDArray[np.int64]
    declared: dict[str, Any] = field(default_factory=dict)
    share_read: float = 1.0
    separator: str = ""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> Self:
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


def numbered(columns: Sequence[Any]) -> dict[str, Any]:
    return {f"column {number}": cells for number, cells in enumerate(columns, 1)}


def joined(blocks: Sequence[Cells]) -> Cells:
    if len(blocks) == 1:
        return blocks[0]
    columns = {
        name: pa.concat_arrays([block.columns[name] for block in blocks])
        for name in blocks[0].columns
    }
    lines = np.concatenate([block.lines for block in blocks])
    declared = {name: kind for block in blocks for name, kind in block.declared.items()}
    return replace(blocks[-1], columns=columns, lines=lines, declared=declared)


def blanked(cells: Any, tokens: Sequence[str]) -> Any:
    """With nulls for empty cells and for the tokens."""
    offsets, data = _arrays(cells)
    is_blank = offsets[1:] == offsets[:-1]
    if tokens and len(data):  # Few cells even start like a token.
        is_opening = np.zeros(256, bool)
        is_opening[[token.encode()[0] for token in tokens if token]] = True
        if (may_be := is_opening.take(data.take(offsets[:-1], mode="clip"))).any():
            found = pc.is_in(cells.filter(may_be), pa.array(tokens, pa.string()))
            is_blank[may_be] |= found.to_numpy(zero_copy_only=False)
    return pc.if_else(is_blank, None, cells) if is_blank.any() else cells


def first_match(cells: Any, pattern: str) -> int:
    """The first row that matches, or -1."""
    return int(pc.index(pc.match_substring_regex(cells, pattern), True).as_py())


def first_mismatch(cells: Any, pattern: str) -> int:
    return int(pc.index(pc.match_substring_regex(cells, pattern), False).as_py())


def all_text(cells: Any) -> bytes:
    """The cells' bytes end to end, which are much quicker to search than each in turn."""
    offsets, data = _arrays(cells)
    return data[offsets[0] : offsets[-1]].tobytes()


def _arrays(cells: Any) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each cell starts and the last ends, and the bytes."""
    _, offsets, data = cells.buffers()
    starts = np.frombuffer(offsets or bytes(4), np.int32, len(cells) + 1, 4 * cells.offset)
    return starts, np.frombuffer(data or b"", np.uint8)
