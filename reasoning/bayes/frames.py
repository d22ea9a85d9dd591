"""DataFrames as rows of evidence."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from ...datasets.errors import (
    ImpossibleEvidence,
    InputError,
    UnknownLabel,
    counted,
    listed,
    require_choice,
    shown,
    warn,
)
from ...datasets.labels import BLANK, UNKNOWN, Codebook, Codes, row_name
from ...datasets.threads import map_columns
from ..compute.compiling import Floats, Ints
from .evidence import Findings
from .model import Model

OnUnknown = Literal["raise", "missing"]
OnImpossible = Literal["raise", "nan"]

_SLICE_ROWS = 1 << 18
_BLANKED_BY_PANDAS = {"None", "NA", "N/A", "n/a", "null", "NULL", "NaN", "nan"}


def score_frame(
    model: Model,
    frame: pd.DataFrame,
    targets: Sequence[int],
    on_unknown: OnUnknown,
    on_impossible: OnImpossible,
) -> Floats:
    """Each row's posterior over the targets or, with no targets, its log probability."""
    require_choice("on_impossible", on_impossible, ("raise", "nan"))
    variables, codes = encode_frame(model, frame, targets, on_unknown)
    answers = model.engine.solve_rows(targets, variables, codes)
    if on_impossible == "raise" and np.isnan(answers.min(initial=0)):
        impossible = np.flatnonzero(np.isnan(answers[:, 0]))
        row = int(impossible[0])
        cells = zip(variables.tolist(), codes[:, row].tolist(), strict=True)
        findings = Findings(model, {v: code for v, code in cells if code >= 0})
        raise ImpossibleEvidence(
            f"{row_name(frame.index, row).replace('row', 'Row', 1).replace('line', 'Line', 1)}: "
            f"{findings.why_impossible()} To get NaN for such rows "
            f"({len(impossible):,} here), set on_impossible to 'nan'."
        )
    return answers


def encode_frame(
    model: Model, frame: pd.DataFrame, ignored: Sequence[int], on_unknown: OnUnknown
) -> tuple[Ints, Codes]:
    """The variables that the frame has columns for, and a row of codes for each."""
    require_choice("on_unknown", on_unknown, ("raise", "missing"))
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"Rows must be a DataFrame with columns named after the variables, not a "
            f"{type(frame).__name__}. For one case, use query."
        )
    positions = model.names.locate(frame.columns)
    _check_other_columns(model, frame, positions)
    variables = sorted(positions.keys() - set(ignored))
    columns = [column for _, column in frame.items()]
    codes = np.empty((len(variables), len(frame)), np.int32)

    def encode_column(i: int) -> int:
        column, states = columns[positions[variables[i]]], model.states[variables[i]]
        for first in range(0, len(frame), _SLICE_ROWS):  # keeps the temporaries small
            rows = slice(first, first + _SLICE_ROWS)
            codes[i, rows] = states.encode(
                column.iloc[rows] if len(frame) > _SLICE_ROWS else column
            )
        return int(codes[i].min(initial=0))

    lowest = map_columns(encode_column, range(len(variables)), len(frame))
    for v, own, least in zip(variables, codes, lowest, strict=True):
        column, states = columns[positions[v]], model.states[v]
        if least == UNKNOWN and on_unknown == "raise":
            row = int(own.argmin())
            raise UnknownLabel(
                f"Column {shown(column.name)}, {row_name(frame.index, row)}: "
                f"{states.why_unknown(column.iloc[row])} "
                "To treat such cells as blank, set on_unknown to 'missing'."
            )
        if least == BLANK and frame.index.name != "line":
            _warn_if_pandas_blanked_a_state(column, states, own)
        if least == UNKNOWN:
            own[own == UNKNOWN] = BLANK
    return np.array(variables, np.int64), codes


def _check_other_columns(model: Model, frame: pd.DataFrame, positions: dict[int, int]) -> None:
    """A misspelt column would otherwise drop its evidence in silence."""
    others = frame.columns.delete(list(positions.values()))
    if not len(others):
        return
    if not positions:
        raise InputError(
            f"No column is a variable of the network. The columns are {listed(others)}; "
            f"the variables are {listed(model.names.labels)}. Rename the columns."
        )
    absent = Codebook(name for v, name in enumerate(model.names.labels) if v not in positions)
    slips = [
        f"{shown(name)} (did you mean {shown(nearest[0])}?)"
        for name in others[:200]
        if (nearest := absent.nearest(name, cutoff=0.75))
    ]
    if slips:
        warn(f"Ignored {counted(len(slips), 'column')} not in the network: {', '.join(slips[:8])}.")


def _warn_if_pandas_blanked_a_state(column: pd.Series, states: Codebook, codes: Codes) -> None:
    listed_states = column.cat.categories if column.dtype == "category" else ()
    for state in _BLANKED_BY_PANDAS.intersection(states.labels):
        if len(codes) > 20 and state not in listed_states and states.code(state) not in codes:
            warn(
                f"Column {shown(column.name)} has blanks but never the state {state!r}, which "
                "pandas reads as a blank. Read it with read_table(path, states=net.all_states)."
            )
