"""A table file of any format but Parquet, as blocks of named cells."""

import os
from collections.abc import Iterator

from ..errors import FileError, TooLarge
from ..files import MOST_TABLE_BYTES, PathLike, format_suffix
from ..labels import Codebook
from ..layout import SHEET_SUFFIXES, UNREAD_SUFFIXES, Layout
from .arff import arff_blocks
from .cells import Cells, joined
from .delimited import delimited_blocks
from .outline import outlined


def cell_blocks(path: PathLike, layout: Layout, wanted: Codebook | None) -> Iterator[Cells]:
    suffix = format_suffix(path)
    if suffix in UNREAD_SUFFIXES:
        raise FileError(f"{path}: {suffix} files cannot be read. Unpack it, or save it as CSV.")
    if suffix in SHEET_SUFFIXES:
        from .workbooks import sheet_blocks

        return outlined(sheet_blocks(path, layout), layout, wanted)
    if suffix == ".arff":
        return arff_blocks(path, layout)
    return outlined(delimited_blocks(path, layout), layout, wanted)


def all_cells(path: PathLike, layout: Layout, wanted: Codebook | None) -> Cells:
    _require_small(path, os.path.getsize(path))
    blocks, size = [], 0
    for block in cell_blocks(path, layout, wanted):
        blocks.append(block)
        size += sum(len(grid.data) + len(grid.text) for grid in block.grids)
        _require_small(path, size)
    return joined(blocks)


def _require_small(path: PathLike, size: int) -> None:
    if size > MOST_TABLE_BYTES:
        raise TooLarge(
            f"{path} holds more than the limit of {MOST_TABLE_BYTES >> 20:,} MB of text. "
            "Save it as Parquet. The commands score and predict take files of any size."
        )
