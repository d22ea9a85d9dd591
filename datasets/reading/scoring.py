"""A file's rows as a model reads them, a block at a time."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from ..errors import require_choice, shown
from ..files import PathLike
from ..frames import from_arrow
from ..intervals import states_book
from ..labels import FILE_LINE, Codebook
from ..layout import Dialect, Layout, is_parquet
from .cells import Cells
from .columns import Spelling
from .parquet import parquet_blocks
from .sources import cell_blocks
from .strings import blanked, in_pandas


class Batch(NamedTuple):
    written: Any  # an Arrow table of the cells as the file has them
    frame: pd.DataFrame
    share_read: float
    dialect: Dialect | None = None  # of cells that are text


class ModelColumns:
    """The model fixes each column's kind: its states, "numbers" or "dates"."""

    def __init__(self, states: Mapping[Any, Any], layout: Layout) -> None:
        self.names, self._layout, self._spelling = Codebook(states), layout, Spelling(layout)
        self._kinds = [_kind(name, own) for name, own in states.items()]

    def frame(self, cells: Cells, with_others: bool) -> pd.DataFrame:
        """Indexed by the file's lines. The other columns keep their names, and if asked, text."""
        codes = {name: self.names.find(name) for name in cells.names}
        kinds = {name: self._kinds[code] for name, code in codes.items() if code >= 0}
        values = self._spelling.expected(cells, kinds)
        columns = {
            name: values[name]
            if name in values
            else with_others and in_pandas(cells.column(name))[0]
            for name in cells.names
        }
        return pd.DataFrame(columns, pd.Index(cells.lines, name=FILE_LINE), copy=False)

    def batches(self, path: PathLike) -> Iterator[Batch]:
        if not is_parquet(path):
            dialect = None
            for cells in cell_blocks(path, self._layout, self.names):
                written = pa.table({name: blanked(cells.column(name), ()) for name in cells.names})
                dialect = dialect or Dialect(
                    cells.separator, self._spelling.decimal_mark(cells), len(cells.names)
                )
                yield Batch(written, self.frame(cells, False), cells.share_read, dialect)
            return
        done = 0
        for table, share_read in parquet_blocks(path, self._layout):
            columns = {
                name: from_arrow(own) if self.names.find(name) >= 0 else False
                for name, own in zip(table.column_names, table.columns, strict=True)
            }
            frame = pd.DataFrame(columns, pd.RangeIndex(len(table)), copy=False)
            yield Batch(table, frame.set_axis(frame.index + done), share_read)
            done += len(table)


def _kind(name: Any, states: Any) -> Any:
    if isinstance(states, str):
        require_choice(f"The kind of {shown(name)}", states, ("numbers", "dates"))
        return states
    return states_book(states, shown(name))
