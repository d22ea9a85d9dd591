"""Parquet files, whose columns have their own types."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from ..errors import FileError
from ..files import PathLike
from ..labels import with_index_as_columns

_BLOCK_CELLS = 1 << 21
_BUFFER_BYTES = 1 << 18


def read_parquet(path: PathLike) -> pd.DataFrame:
    with _opened(path) as file:
        return with_index_as_columns(pd.read_parquet(file)).reset_index(drop=True)


def parquet_blocks(path: PathLike) -> Iterator[tuple[Any, float]]:
    """Arrow tables of a few rows, however large the file's row groups, and the share read."""
    with _opened(path) as file:
        source = parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        names = [
            name for name in source.schema_arrow.names if not name.startswith("__index_level_")
        ]
        rows, done = 1 + _BLOCK_CELLS // max(8, len(names)), 0
        for batch in source.iter_batches(rows, columns=names, use_threads=False):
            done += len(batch)
            yield pa.table(batch).replace_schema_metadata(), done / source.metadata.num_rows


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    with open(path, "rb") as file:
        try:
            yield file
        except (pa.ArrowException, OSError):
            raise FileError(f"{path} is not a whole Parquet file. Export it again.") from None
