"""Parquet files and folders, whose columns have their own types."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import dataset, parquet

from ..errors import FileError
from ..files import PathLike
from ..frames import from_arrow
from ..labels import index_name
from ..layout import Layout

_BLOCK_CELLS = 1 << 21
_BUFFER_BYTES = 1 << 18


def read_parquet(path: PathLike, layout: Layout) -> pd.DataFrame:
    with _refusing(path, layout):
        table = _source(path).to_table()
        about = table.schema.pandas_metadata or {}
        table = _with_labels(table, about, 0)
        # pandas' notes restore its own types, and here must leave the index among the columns.
        notes = {"pandas": json.dumps(about | {"index_columns": [], "column_indexes": []})}
        frame: pd.DataFrame = from_arrow(table.replace_schema_metadata(notes if about else None))
        return frame.set_axis(table.column_names, axis=1)


def parquet_blocks(path: PathLike, layout: Layout) -> Iterator[tuple[Any, float]]:
    """Arrow tables of a few rows, however large the files' row groups, and the share read."""
    with _refusing(path, layout):
        source = _source(path)
        about, total = source.schema.pandas_metadata or {}, source.count_rows()
        rows, done = 1 + _BLOCK_CELLS // max(8, len(source.schema)), 0
        for part in source.get_fragments():
            folders = dataset.get_partition_keys(part.partition_expression)
            file = parquet.ParquetFile(part.path, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            for batch in file.iter_batches(rows, use_threads=False):
                columns = [
                    batch[own.name]
                    if own.name in batch.schema.names
                    else pa.repeat(pa.scalar(folders.get(own.name), own.type), len(batch))
                    for own in source.schema
                ]
                table = _with_labels(pa.table(columns, schema=source.schema), about, done)
                done += len(batch)
                yield table.replace_schema_metadata(), done / total


def _source(path: PathLike) -> Any:
    """A folder's files go in the order of their numbers, with the columns of them all."""
    place = str(Path(path).resolve(strict=True))
    if not Path(place).is_dir():
        return dataset.dataset(place)
    found = dataset.dataset(place, partitioning="hive")
    if not found.files:
        raise FileError(f"{path} is a folder with no Parquet files. Give a file's name.")
    parts = sorted(
        found.get_fragments(), key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), part.path)
    )
    schemas = [found.schema, *(part.physical_schema for part in parts)]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    return dataset.FileSystemDataset(parts, schema, found.format, found.filesystem)


def _with_labels(table: Any, about: dict[str, Any], first_row: int) -> Any:
    """pandas' index as the first columns, unless it only numbers the rows and has no name."""
    for level in reversed(about.get("index_columns", [])):
        if isinstance(level, dict):
            name = level["name"]
            values = pa.array(level["start"] + level["step"] * (first_row + np.arange(len(table))))
        else:
            name = None if level.startswith("__index_level_") else level
            values, table = table[level], table.drop_columns(level)
        if name is None and not pa.types.is_integer(values.type):
            name = index_name(table.column_names)
        if name is not None and name not in table.column_names:
            table = table.add_column(0, str(name), values)
    return table


@contextmanager
def _refusing(path: PathLike, layout: Layout) -> Iterator[None]:
    if layout.blanks is not None:
        raise FileError(f"{path}: Parquet marks its own blanks, so blanks cannot be given.")
    try:
        yield
    except FileNotFoundError:
        raise
    except (pa.ArrowException, OSError) as error:
        reason = str(error).rpartition(": ")[2].rstrip(". ")
        raise FileError(f"{path} cannot be read as Parquet ({reason}). Export it again.") from None
