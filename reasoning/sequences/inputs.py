"""Labelled matrices and sequences, as users give them."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...datasets.errors import InputError, UnknownLabel, shown
from ...datasets.frames import converted
from ...datasets.labels import UNKNOWN, Codebook, Codes, one_or_many, row_name
from ..bayes.cpt import distribution
from ..compute.compiling import Floats

_SEQUENCES = (list, tuple, np.ndarray, pd.Series, pd.DataFrame, pd.Categorical)


def rows_of(matrix: Any) -> Any:
    """A mapping from states to rows if the matrix has labels, and otherwise a list of rows."""
    if isinstance(matrix, pd.DataFrame):
        if matrix.index.has_duplicates:
            raise InputError(
                f"The row {shown(matrix.index[matrix.index.duplicated()][0])} is given twice."
            )
        return dict(matrix.iterrows())
    if isinstance(matrix, Mapping):
        return matrix
    if not isinstance(matrix, Iterable) or isinstance(matrix, str):
        raise InputError(
            f"A matrix is an array, a DataFrame or a dict of rows, not {shown(matrix)}."
        )
    return list(matrix)


def row_labels(rows: Any) -> list[Any]:
    return list(rows) if isinstance(rows, Mapping) else list(range(len(rows)))


def column_labels(rows: Any) -> list[Any]:
    every = list(rows.values() if isinstance(rows, Mapping) else rows)
    if all(isinstance(row, Mapping | pd.Series) for row in every):
        return list(dict.fromkeys(label for row in every for label in row.keys()))  # noqa: SIM118
    return list(range(np.size(every[0])))


def checked_row(row: Any, labels: Codebook, subject: str) -> Floats:
    """A labelled row may leave out its zeros."""
    if isinstance(row, Mapping | pd.Series):
        given = {labels.labels[labels.code(label)]: value for label, value in row.items()}
        row = dict.fromkeys(labels.labels, 0.0) | given if len(given) == len(row) else row
    return distribution(row, labels, subject)


def checked_matrix(rows: Any, states: Codebook, columns: Codebook, subject: str) -> Floats:
    by_code = (
        {states.code(state): row for state, row in rows.items()}
        if isinstance(rows, Mapping)
        else dict(enumerate(rows))
    )
    if len(by_code) != len(states) or len(rows) != len(states) or not len(states):
        raise InputError(
            f"The {subject} matrix needs one row for each of the {len(states):,} states, not "
            f"{len(rows):,}."
        )
    return np.array(
        [
            checked_row(by_code[code], columns, f"The {subject} row of {shown(state)}")
            for code, state in enumerate(states.labels)
        ]
    )


def as_sequences(given: Any) -> list[Any]:
    """One sequence, a list of them, or the groups of a groupby."""
    if isinstance(given, list) and given and hasattr(given[0], "shape"):
        given = list(map(converted, given))
    given = converted(given)
    if isinstance(given, pd.api.typing.SeriesGroupBy | pd.api.typing.DataFrameGroupBy):
        named = one_or_many(given.keys) if isinstance(given.keys, list | Hashable) else []
        keys = [
            key
            for key in named
            if isinstance(key, Hashable) and isinstance(given, pd.api.typing.DataFrameGroupBy)
        ]
        return [group.drop(columns=keys, errors="ignore") if keys else group for _, group in given]
    if (
        isinstance(given, pd.Series)
        and given.dtype == object
        and given.map(type).isin([list, np.ndarray]).all()
    ):
        return given.tolist()
    if not (
        isinstance(given, list | tuple)
        and len(given)
        and all(isinstance(x, _SEQUENCES) for x in given)
    ):
        return [given]
    if all(isinstance(x, tuple) for x in given):
        raise InputError(
            "Tuples could be states or sequences. Give several sequences as lists, or one as a "
            "Series."
        )
    return list(given)


def as_column(sequence: Any) -> pd.Series:
    sequence = converted(sequence)
    if isinstance(sequence, pd.DataFrame) and sequence.shape[1] == 1:
        return sequence.iloc[:, 0]
    if isinstance(sequence, np.ndarray) and sequence.shape[1:] == (1,):
        sequence = sequence[:, 0]
    if (
        getattr(sequence, "ndim", 1) != 1
        or not isinstance(sequence, Iterable)
        or isinstance(sequence, str | Mapping | set)
    ):
        raise InputError(
            "A sequence is a list, a Series or a flat array, with a value for each step."
        )
    return sequence if isinstance(sequence, pd.Series) else pd.Series(sequence, copy=False)


def joined(sequences: list[Any]) -> tuple[Any, Any]:
    """Series or frames end to end, and where each starts and the last ends. Empty ones go."""
    kept = [sequence for sequence in sequences if len(sequence)]
    if not kept:
        raise InputError("The sequence has no steps.")
    return kept[0] if len(kept) == 1 else pd.concat(kept), np.cumsum(
        [0, *map(len, kept)], dtype=np.int64
    )


def joined_columns(sequences: list[Any]) -> tuple[pd.Series, Any]:
    """As `joined`, without the cost of a Series for each of many arrays."""
    if (
        len(sequences) > 1
        and all(type(x) is np.ndarray and x.ndim == 1 and len(x) for x in sequences)
        and len({x.dtype for x in sequences}) == 1
    ):
        return pd.Series(np.concatenate(sequences), copy=False), np.cumsum(
            [0, *map(len, sequences)], dtype=np.int64
        )
    return joined(list(map(as_column, sequences)))


def codes_of(column: pd.Series, labels: Codebook) -> Codes:
    """With BLANK for a gap."""
    is_positions = (
        labels.labels == tuple(range(len(labels)))
        and isinstance(column.dtype, np.dtype)
        and column.dtype.kind in "iu"
    )
    if is_positions and 0 <= column.to_numpy().min(initial=0) <= column.to_numpy().max(
        initial=0
    ) < len(labels):
        return column.to_numpy().astype(np.int32)
    codes = labels.encode(column)
    if codes.min(initial=0) == UNKNOWN:
        step = int(codes.argmin())
        raise UnknownLabel(
            f"At {row_name(column.index, step)}: {labels.why_unknown(column.iloc[step])}"
        )
    return codes
