"""A block of a table's rows, as text."""

import unicodedata
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..files import PathLike
from ..strings import Mask, is_filled, text_array, text_bytes, trimmed

BLOCK_BYTES = 1 << 20
# It stands for the point in a number that the format itself holds as one, as a sheet does.
# Such a number reads the same under either decimal mark, and says nothing of the text beside it.
OWN_POINT = "\x02"
_OUTER_COLUMNS = 30


@dataclass(frozen=True)
class Cells:
    """Arrow text by column name, as it was written. A null is R's own unquoted NA.

    Attributes:
        declared: what the format says of some columns: "numbers", "dates", "text", or their
            categories.
        odd_lines: the lines at the top that are laid out unlike the rest: a "comment", one that
            only opens with a "hash", one that is "short" of fields, or one that is "spaced".
        header: the columns' names as they were written, once there are names.
        values: a sheet's own values, in rows and columns.
    """

    path: PathLike
    columns: dict[str, Any]
    lines: NDArray[np.int64]
    share_read: float = 1.0
    separator: str = ""
    declared: dict[str, Any] = field(default_factory=dict)
    odd_lines: dict[int, str] = field(default_factory=dict)
    header: tuple[str, ...] = ()
    values: NDArray[np.object_] | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | Mask) -> Self:
        if len(lines := self.lines[rows]) == len(self):
            return self
        if isinstance(rows, slice):
            start = rows.indices(len(self))[0]
            columns = {name: own.slice(start, len(lines)) for name, own in self.columns.items()}
        else:
            kept = pa.array(rows)
            columns = {name: own.filter(kept) for name, own in self.columns.items()}
        values = None if self.values is None else self.values[rows]
        return replace(self, columns=columns, lines=lines, values=values)

    def without(self, lines: list[int]) -> Self:
        return self[~np.isin(self.lines, lines)]

    def rows(self, which: slice = slice(None)) -> list[list[str]]:
        """A few rows, without outer spaces."""
        columns = (own[which].to_pylist() for own in self.columns.values())
        return [
            ["NA" if x is None else x.strip().replace(OWN_POINT, ".") for x in row]
            for row in zip(*columns, strict=True)
        ]

    def narrowed(self) -> Self:
        """A wide table's outer columns, which are enough to judge its rows by."""
        names = list(self.columns)
        some = names[:_OUTER_COLUMNS] + names[_OUTER_COLUMNS:][-_OUTER_COLUMNS:]
        return self.renamed(dict(zip(some, some, strict=True)))

    def may_hold_figures(self, name: str) -> bool:
        return self.declared.get(name) in (None, "numbers", "dates")

    def is_filled(self, name: str) -> Mask:
        return is_filled(trimmed(self.columns[name]))

    def renamed(self, names: dict[str, str]) -> Self:
        """Only the columns that are given a name."""
        values = None if self.values is None else self.values[:, [x in names for x in self.columns]]
        declared = {names[own]: kind for own, kind in self.declared.items() if own in names}
        columns = {name: self.columns[own] for own, name in names.items()}
        return replace(self, columns=columns, declared=declared, values=values)


def with_points(cells: Any) -> Any:
    has_own = (text_bytes(cells) == ord(OWN_POINT)).any()
    return pc.replace_substring(cells, OWN_POINT, ".") if has_own else cells


def tidied(cells: Any) -> Any:
    """Without outer spaces, and with one form of a space, a line's end and an accented letter."""
    text = text_bytes(cells := with_points(trimmed(cells))).tobytes()
    for old, new in (("\r\n", "\n"), ("\N{NO-BREAK SPACE}", " ")):
        cells = pc.replace_substring(cells, old, new) if old.encode()[:1] in text else cells
    if text.isascii() or unicodedata.is_normalized("NFC", text.decode()):
        return cells
    return text_array([x and unicodedata.normalize("NFC", x) for x in cells.to_pylist()])


def numbered(width: int) -> list[str]:
    return [f"column {number}" for number in range(1, width + 1)]


def joined(first: Cells, last: Cells) -> Cells:
    columns = {x: pa.concat_arrays([first.columns[x], own]) for x, own in last.columns.items()}
    values = None if last.values is None else np.vstack([first.values, last.values])  # type: ignore[list-item]
    return replace(last, columns=columns, lines=np.append(first.lines, last.lines), values=values)
