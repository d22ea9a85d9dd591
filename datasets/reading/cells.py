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
    return replace(blocks[-1], columns=columns, lines=np.concatenate([b.lines for b in blocks]))


def blanked(cells: Any, tokens: Sequence[str]) -> Any:
    """With nulls for empty cells and for the tokens."""
    is_blank = pc.is_in(cells, pa.array(["", *tokens])) if tokens else pc.equal(cells, "")
    return pc.if_else(is_blank, None, cells) if is_blank.true_count else cells


def first_match(cells: Any, pattern: str) -> int:
    """The first row that matches, or -1."""
    return int(pc.index(pc.match_substring_regex(cells, pattern), True).as_py())


def first_mismatch(cells: Any, pattern: str) -> int:
    return int(pc.index(pc.match_substring_regex(cells, pattern), False).as_py())


def all_text(cells: Any) -> bytes:
    """The cells' bytes end to end, which are much quicker to search than each in turn."""
    _, offsets, data = cells.buffers()
    ends = np.frombuffer(offsets, np.int32)[[cells.offset, cells.offset + len(cells)]]
    return bytes(data[ends[0] : ends[1]].to_pybytes()) if data else b""
