"""A block of a table's rows, as text."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..errors import shown
from ..files import PathLike
from .strings import arrays

BLOCK_BYTES = 4 << 20


class Grid(NamedTuple):
    """Some rows of the columns that lie end to end in one Arrow array."""

    text: Any
    offsets: NDArray[np.int32]
    data: memoryview
    starts: NDArray[np.int64]  # of each column's first row here
    height: int

    @classmethod
    def of(cls, text: Any, width: int) -> Self:
        offsets, data = arrays(text)
        height = len(text) // max(1, width)
        return cls(text, offsets, data.data, np.arange(width) * height, height)

    def rows(self, start: int, stop: int) -> "Grid":
        start, stop = max(0, start), min(self.height, stop)
        return Grid(self.text, self.offsets, self.data, self.starts + start, max(0, stop - start))


@dataclass(frozen=True)
class Cells:
    """Text by column name, without outer spaces. An empty cell is "".

    Rows are cut and joined with no copy, and with no work for each column.

    `declared` has what the format itself says of a column: "numbers" that are written with a
    point, ISO "dates", "text", or its categories. `prose_lines` are those at the top that
    have a space after each separator, as a sentence has.
    """

    path: PathLike
    names: dict[str, int]  # with their places, in order
    grids: list[Grid]  # one below the other, and at least one
    lines: NDArray[np.int64]
    declared: dict[str, Any] = field(default_factory=dict)
    share_read: float = 1.0
    separator: str = ""
    prose_lines: Collection[int] = ()

    @classmethod
    def of(cls, path: PathLike, columns: dict[str, Any], *rest: Any) -> Self:
        grid = Grid.of(pa.concat_arrays(list(columns.values())), len(columns))
        return cls(path, placed(columns), [grid], *rest)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> Self:
        if len(lines := self.lines[rows]) == len(self):
            return self
        if not isinstance(rows, slice):
            text = self.end_to_end(self.names).filter(np.tile(rows, len(self.names)))
            return replace(self, grids=[Grid.of(text, len(self.names))], lines=lines)
        (start, stop, _), grids = rows.indices(len(self)), []
        for grid in self.grids:
            if start < grid.height and stop > 0:
                grids.append(grid.rows(start, stop))
            start, stop = start - grid.height, stop - grid.height
        return replace(self, grids=grids or [self.grids[0].rows(0, 0)], lines=lines)

    def column(self, name: str) -> Any:
        return self.end_to_end([name])

    def end_to_end(self, names: Iterable[str]) -> Any:
        """A copy of the columns in one Arrow array, so that one call can work on them all."""
        pieces = [
            grid.text.slice(grid.starts.item(place), grid.height)
            for place in map(self.names.__getitem__, names)
            for grid in self.grids
        ]
        return pa.concat_arrays(pieces or [pa.array([], pa.string())])

    def row(self, row: int) -> list[str]:
        for grid in self.grids:
            if row < grid.height:
                at = grid.starts + row
                spans = zip(grid.offsets[at].tolist(), grid.offsets[1:][at].tolist(), strict=True)
                return [str(grid.data[start:stop], "utf8") for start, stop in spans]
            row -= grid.height
        raise IndexError(row)

    def lists(self) -> list[list[str]]:
        """Each column in Python, for a few rows."""
        texts, width = [], len(self.names)
        for grid in self.grids:
            at = np.arange(grid.height)[:, None] + grid.starts
            texts += grid.text.take(at.ravel()).to_pylist()
        return [texts[place::width] for place in range(width)]

    def holds(self, texts: list[str]) -> list[bool]:
        """Whether each column has its text in some cell. Few even have it among their bytes."""
        found, names = [False] * len(texts), list(self.names)
        for grid in self.grids:
            starts, stops = (grid.offsets[grid.starts + row].tolist() for row in (0, grid.height))
            for place, (text, start, stop) in enumerate(zip(texts, starts, stops, strict=True)):
                if text.encode() in grid.data[start:stop].tobytes():
                    found[place] = text in self.column(names[place]).to_pylist()
        return found

    def is_filled(self, name: str) -> NDArray[np.bool_]:
        place = self.names[name]
        parts = (grid.offsets[grid.starts[place] :][: grid.height + 1] for grid in self.grids)
        return np.concatenate([offsets[1:] != offsets[:-1] for offsets in parts])

    def renamed(self, names: dict[str, str]) -> Self:
        """Only the columns that are given a name."""
        places = np.fromiter(map(self.names.__getitem__, names), np.intp)
        grids = [grid._replace(starts=grid.starts[places]) for grid in self.grids]
        declared = {names[old]: kind for old, kind in self.declared.items() if old in names}
        return replace(self, names=placed(names.values()), grids=grids, declared=declared)

    def cell(self, name: str, row: int) -> str:
        """The opening of a message about one cell."""
        text = shown(self.column(name)[row].as_py())
        return f"{self.path}, line {self.lines[row]}, column {shown(name)}: {text}"


def numbered(width: int) -> list[str]:
    return [f"column {number}" for number in range(1, width + 1)]


def placed(names: Iterable[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def joined(blocks: list[Cells]) -> Cells:
    if len(blocks) == 1:
        return blocks[0]
    return replace(
        blocks[-1],
        grids=[grid for block in blocks for grid in block.grids],
        lines=np.concatenate([block.lines for block in blocks]),
        declared={name: kind for block in blocks for name, kind in block.declared.items()},
    )
