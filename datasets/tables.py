"""Reading a whole table from a file."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from .files import PathLike
from .labels import Codebook, one_or_many
from .layout import Layout, is_parquet
from .threads import collector_paused

_MOST_BLOCKS = 100  # Past this, pandas is slow unless a copy joins the columns of a type.


@collector_paused()
def read_table(
    path: PathLike,
    *,
    categorical: Iterable[str] = (),
    states: Mapping[Any, Iterable[Hashable]] | None = None,
    blanks: Collection[str | float] | None = None,
    sep: str | None = None,
    quotes: bool | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    skiprows: int = 0,
    header: bool | Literal["infer"] | None = "infer",
    names: Sequence[str] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or ARFF file (any may be gzipped), a workbook's sheet, or Parquet.

    Args:
        categorical: columns to read as categories, whatever they hold.
        states: the states of a model's variables, such as `net.all_states`, to score the file
            with it. Cells then stay as they are written, a token that is a state is never a
            blank, and the index holds each row's line in the file. "numbers" or "dates" may
            stand in place of a column's states.
        blanks: the tokens that mean "not observed", besides an empty cell.
        sep, quotes, decimal, dayfirst, encoding: for when the file does not make them plain.
            A `sep` of " " is any run of spaces and tabs.
        skiprows: the number of lines to skip at the top.
        header: whether the first row names the columns. By default its cells are compared with
            the rest. Without it, the columns are "column 1" and so on, or `names`.
        sheet: by default, a workbook's first that holds a table.
    """
    layout = Layout(
        *(None if blanks is None else one_or_many(blanks), sep, quotes, decimal, dayfirst),
        *(encoding, skiprows, False if header is None else header, names, sheet),
    )
    # Arrow's readers are slow to import, and a query needs none of them.
    if is_parquet(path):
        from .reading.parquet import read_parquet

        frame = read_parquet(path, layout)
        return _with_categories(frame, _own_names(categorical, frame.columns))
    from .reading.columns import Spelling
    from .reading.scoring import ModelColumns
    from .reading.sources import all_cells

    if states is not None:
        model = ModelColumns(states, layout)
        cells = all_cells(path, layout, model.names)
        return model.frame(cells, with_others=True)
    cells = all_cells(path, layout, None)
    text = _own_names(categorical, cells.names)
    columns = Spelling(layout).inferred(cells, set(text))
    return _with_categories(_frame(columns, len(cells)), text)


def _frame(columns: dict[str, Any], rows: int) -> pd.DataFrame:
    kinds = [own.dtype for own in columns.values()]
    is_wide = sum(not isinstance(kind, pd.StringDtype) for kind in kinds) > _MOST_BLOCKS
    if is_wide and isinstance(kinds[0], np.dtype) and len(set(kinds)) == 1:
        return pd.DataFrame(np.array(list(columns.values())).T, columns=list(columns), copy=False)
    return pd.DataFrame(columns, pd.RangeIndex(rows), copy=is_wide)


def _with_categories(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return frame.astype(dict.fromkeys(names, "category")) if names else frame


def _own_names(wanted: Iterable[str], columns: Iterable[str]) -> list[str]:
    if not (wanted := one_or_many(wanted)):
        return []
    names = Codebook(columns, "column", "the table")
    return [names.labels[names.code(name)] for name in wanted]
