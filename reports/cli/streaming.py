"""Adding a model's answers to a table of any length, a block of rows at a time."""

import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ...datasets.delimiting import write_delimited
from ...datasets.errors import FileError, InputError, collected_warnings, listed
from ...datasets.files import format_suffix
from ...datasets.layout import Layout
from ...datasets.reading.scoring import Batch, ModelColumns
from ...datasets.threads import in_turn
from ...datasets.writing import in_arrow, write_arrow
from ...reasoning.compute.progress import progress
from ...reasoning.partitions import Pool
from .output import show_json_rows
from .reading import Reading, about

Answer = Callable[[pd.DataFrame], pd.DataFrame]

_MOST_ROWS = 1 << 17
_MOST_SHEET_ROWS = 1 << 13  # Sheets are slow to write, and progress should show.
_MOST_ANSWERS = 1 << 21


def answered(
    path: Path,
    reading: Reading,
    states: Mapping[Any, Any],
    answer: Answer,
    width: int,
    client: Any,
    output: Path | None,
) -> Iterator[tuple[Batch, pd.DataFrame]]:
    """Each block, and its `width` columns of answers.

    With a Dask client, this process reads and writes and the workers answer.
    """
    model = ModelColumns(states, Layout(**reading.arguments))
    most = _MOST_SHEET_ROWS if format_suffix(output or "") == ".xlsx" else _MOST_ROWS
    batches = _sliced(model.batches(path), max(1, min(most, _MOST_ANSWERS // width)))
    if (first := next(batches, None)) is None:
        raise FileError(f"{path} has a header but no rows.")
    sent: deque[Batch] = deque()

    def frames() -> Iterator[pd.DataFrame]:
        for batch in chain([first], batches):
            sent.append(batch)
            yield batch.frame

    work = _Noting(answer)
    results = map(work, frames()) if client is None else _on(client, work, frames())
    met: set[type] = set()
    # Work that is done in one block shows its own progress.
    bar = progress("Scoring", 1) if first.share_read != 1 else nullcontext(lambda _: None)
    with bar as advance, about(path):
        done = 0.0
        for added, noted in results:
            batch = sent.popleft()
            for message in noted:
                if type(message) not in met:
                    warnings.warn(message, stacklevel=1)
            met.update(map(type, noted))
            yield batch, added
            advance(batch.share_read - done)
            done = batch.share_read


class _Noting:
    """Hands back the warnings too, since they may arise on another machine."""

    def __init__(self, answer: Answer) -> None:
        self._answer = answer

    def __call__(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Warning]]:
        with collected_warnings() as noted:
            return self._answer(frame), noted


def _on(client: Any, work: _Noting, frames: Iterable[pd.DataFrame]) -> Iterator[Any]:
    threads = sum(client.nthreads().values())
    return in_turn(work, frames, Pool(client, work), ahead=min(32, 2 * threads))


def _sliced(batches: Iterable[Batch], rows: int) -> Iterator[Batch]:
    before = 0.0
    for written, frame, share_read, dialect in batches:
        for start in range(0, len(frame), rows):
            left = max(0, len(frame) - start - rows) / len(frame)
            share = share_read - left * (share_read - before)
            yield Batch(
                written.slice(start, rows), frame.iloc[start : start + rows], share, dialect
            )
        before = share_read


def write_answered(
    blocks: Iterator[tuple[Batch, pd.DataFrame]], source: Path, output: Path | None, as_json: bool
) -> None:
    suffix = ".parquet" if as_json else format_suffix(output or "")
    first = next(blocks)
    dialect = first[0].dialect

    def tables() -> Iterator[Any]:
        for (written, *_), added in chain([first], blocks):
            if taken := [name for name in added.columns if name in written.column_names]:
                raise InputError(
                    f"{source} already has the columns {listed(taken)}. Rename or remove them."
                )
            own = in_arrow(added, suffix)
            names = [*written.column_names, *own.column_names]
            yield pa.table([*written.columns, *own.columns], names)

    rows = show_json_rows(tables()) if as_json else tables()
    if output:
        write_arrow(rows, output, dialect)
    elif as_json:
        for _ in rows:
            pass
    else:
        write_delimited(rows, sys.stdout.buffer, dialect)
