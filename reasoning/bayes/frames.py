"""DataFrames as rows of evidence."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from ...datasets._base.errors import (
    InputError,
    UnknownLabel,
    counted,
    listed,
    require_choice,
    shown,
    warn,
)
from ...datasets._base.threads import map_columns
from ...datasets.frames import columns_at, converted
from ...datasets.intervals import RealLine
from ...datasets.labels import (
    BLANK,
    FILE_LINE,
    UNKNOWN,
    Codebook,
    Codes,
    row_name,
    with_index_as_columns,
)
from ...datasets.text_columns import read_states, state_codes
from ...datasets.whole_numbers import WholeNumbers
from .._jit.compiler import Flags, Floats, Ints, kernel, read_only
from .exact.queries import Query, QueryKind
from .findings import Findings
from .imputation import filled_column
from .model import Model
from .raw_numbers import as_likelihoods

OnUnknown = Literal["raise", "missing"]
OnImpossible = Literal["raise", "nan"]

_SLICE_ROWS = 1 << 18
_FEW_ROWS = 20
_MOST_SPELLING_PAIRS = 100_000
_BLANKED_BY_PANDAS = {"None", "NA", "N/A", "n/a", "null", "NULL", "NaN", "nan"}


class Between(NamedTuple):
    """The numbers of a column that fall between its variable's states."""

    states: WholeNumbers
    numbers: Floats
    weights: Floats  # for each number, a likelihood of the states
    codes: Codes  # for each row, its number's place counted from 1, or 0 if it has none


class Rows(NamedTuple):
    """The variables that a frame has columns for, and a row of codes for each."""

    model: Model
    variables: Ints
    codes: Codes
    between: dict[int, Between]  # by variable; these cells are BLANK in `codes`
    numbers: dict[int, Floats]  # by continuous variable, with NaN for blanks

    def on_children(self, findings: Findings) -> tuple[Ints, Codes]:
        """A number between states is observed on an added child, whose state 0 tells nothing."""
        if not self.between:
            return self.variables, self.codes
        children = [
            findings.add_node([v], np.c_[np.ones(len(between.states)), between.weights.T], "")
            for v, between in self.between.items()
        ]
        codes = np.vstack([self.codes, *(between.codes for between in self.between.values())])
        return np.r_[self.variables, children], codes

    def columns_with_blanks(self) -> dict[int, Flags]:
        """By place in `variables`."""
        places = np.flatnonzero(self.codes.min(axis=1, initial=0) == BLANK).tolist()
        return {i: blank for i in places if (blank := self.blanks(i)).any()}

    def blanks(self, i: int) -> Flags:
        """The rows that say nothing of `variables[i]`."""
        blank: Flags = self.codes[i] == BLANK
        between = self.between.get(int(self.variables[i]))
        return blank & (between.codes == 0) if between else blank

    def observe(self, findings: Findings, row: int) -> Findings:
        """Adds what a row says of the categories."""
        for v, code in zip(self.variables.tolist(), self.codes[:, row].tolist(), strict=True):
            if code != BLANK and v not in self.numbers:
                findings.observe(v, code)
            elif v in self.between and (place := self.between[v].codes[row] - 1) >= 0:
                text = f"{self.model.names.labels[v]}={self.between[v].numbers[place]:g}"
                findings.weigh(v, self.between[v].weights[place], text)
        return findings


def named_rows(
    model: Model, rows: Any, target: int | None = None, *, keep_blank_columns: bool = False
) -> pd.DataFrame:
    """An array's columns are the variables in order, with or without the target."""
    rows = converted(rows)
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        variables = list(range(len(model.names)))
        if rows.shape[1] == len(variables) - 1 and target is not None:
            del variables[target]
        if rows.shape[1] != len(variables):
            names = [model.names.labels[v] for v in variables]
            raise InputError(
                f"An array needs a column for each of {listed(names)}, in "
                f"that order, and this has {rows.shape[1]:,}. Give a DataFrame to name its columns."
            )
        # Objects stay as they are: turning them into pandas' text would cost more than scoring.
        kind = object if rows.dtype == object else None
        if kind and not keep_blank_columns:
            rows, variables = _without_blank_columns(model, rows, variables)
        names = [model.names.labels[v] for v in variables]
        of_names: Any = None if keep_blank_columns else object
        columns = pd.Index(names, dtype=of_names, tupleize_cols=False)
        return pd.DataFrame(rows, None, columns, kind, copy=False)
    if not isinstance(rows, pd.DataFrame):
        raise InputError(
            f"Rows must be a DataFrame with columns named after the variables, not a "
            f"{type(rows).__name__}. For one case, use query."
        )
    return rows


def _without_blank_columns(model: Model, rows: Any, variables: list[int]) -> tuple[Any, list[int]]:
    """An array needs a column for a variable that is never observed, but encoding it is waste."""
    blank = pd.isna(rows[:_FEW_ROWS]).all(axis=0)
    for i in np.flatnonzero(blank).tolist() if len(rows) > _FEW_ROWS else ():
        is_suspect = not _BLANKED_BY_PANDAS.isdisjoint(model.states[variables[i]].labels)
        blank[i] = not is_suspect and pd.isna(rows[:, i]).all()
    kept = np.flatnonzero(~blank).tolist()
    if len(kept) in (0, len(variables)):
        return rows, variables
    return rows[:, kept], [variables[i] for i in kept]


def score_frame(
    model: Model,
    frame: pd.DataFrame,
    query: Query,
    on_unknown: OnUnknown,
    on_impossible: OnImpossible,
) -> Floats:
    """Each row's answer to a JOINT query, for which its targets' columns are ignored."""
    rows = encode_frame(model, frame, query.variables, on_unknown)
    return solve_frame(rows, frame.index, query, on_impossible)


def solve_frame(rows: Rows, index: pd.Index, query: Query, on_impossible: OnImpossible) -> Floats:
    require_choice("on_impossible", on_impossible, ("raise", "nan"))
    findings = Findings(rows.model)
    variables, codes = rows.on_children(findings)
    answers = findings.engine.solve_rows(query, variables, codes)
    if on_impossible == "raise" and np.isnan(answers.min(initial=0)):
        impossible = np.flatnonzero(np.isnan(answers[:, 0]))
        first = rows.observe(Findings(rows.model), int(impossible[0]))
        raise impossible_row(first, index, impossible)
    return answers


def impossible_row(first: Findings, index: pd.Index, impossible: Ints) -> InputError:
    """The error for some rows, from the findings of the first."""
    where = row_name(index, int(impossible[0]))
    return first.impossibility(
        f"{where[0].upper()}{where[1:]}: ",
        f" To get NaN for such rows ({len(impossible):,} here), set on_impossible to 'nan'.",
    )


def impute_frame(
    model: Model, frame: pd.DataFrame, on_unknown: OnUnknown, on_impossible: OnImpossible
) -> pd.DataFrame:
    """One MAP query for all the columns that have blanks. A row's observed cells fix the rest."""
    rows = encode_frame(model, frame, (), on_unknown)
    blanks = rows.columns_with_blanks()
    query = Query(QueryKind.MAP, tuple(rows.variables[list(blanks)].tolist()))
    answers = solve_frame(rows, frame.index, query, on_impossible)
    possible = ~np.isnan(answers[:, 0])
    filled, positions = frame.copy(), model.names.locate(frame.columns)
    conventions = model.conventions.for_scoring(frame)
    for (i, blank), v, best in zip(blanks.items(), query.variables, answers.T[1:], strict=True):
        if v in positions:  # An index is left as it is.
            codes = np.where(possible & blank, best, rows.codes[i]).astype(np.int32)
            column = frame.iloc[:, positions[v]]
            filled.isetitem(
                positions[v], filled_column(column, model.states[v], conventions, codes, blank)
            )
    return filled


def encode_frame(
    model: Model, frame: pd.DataFrame, ignored: Sequence[int], on_unknown: OnUnknown
) -> Rows:
    """The codes of each column that is a variable, other than the `ignored` ones."""
    require_choice("on_unknown", on_unknown, ("raise", "missing"))
    conventions = model.conventions.for_scoring(frame)
    frame = with_index_as_columns(frame, model.names)
    positions = model.names.locate(frame.columns)
    _check_other_columns(model, frame, positions)
    variables = sorted(positions.keys() - set(ignored))
    code_rows = {positions[v]: i for i, v in enumerate(variables)}
    codes = np.empty((len(variables), len(frame)), np.int32)

    def encode_column(placed: tuple[int, pd.Series]) -> None:
        position, column = placed
        i = code_rows[position]
        states = model.states[variables[i]]
        for first in range(0, len(frame), _SLICE_ROWS):  # keeps the temporaries small
            rows = slice(first, first + _SLICE_ROWS)
            codes[i, rows] = state_codes(
                column.iloc[rows] if len(frame) > _SLICE_ROWS else column, states, conventions
            )

    # No column is kept: thousands of them would set the garbage collector searching.
    columns = zip(sorted(code_rows), columns_at(frame, code_rows), strict=True)
    map_columns(encode_column, columns, len(frame))
    between = {}
    for v, cells, least in zip(
        variables, codes, codes.min(axis=1, initial=0).tolist(), strict=True
    ):
        states = model.states[v]
        if least == BLANK and frame.index.name != FILE_LINE:
            _warn_if_pandas_blanked_a_state(frame, positions[v], states, cells)
        if least != UNKNOWN:
            continue
        column, unknown = frame.iloc[:, positions[v]], cells == UNKNOWN
        cells[unknown] = BLANK
        if isinstance(states, WholeNumbers):
            numbers = states.numbers(read_states(column, states, conventions)[0])
            if found := _between(model, v, states, np.where(unknown, numbers, np.nan)):
                between[v] = found
                unknown &= found.codes == 0
        if on_unknown == "raise" and unknown.any():
            row = int(unknown.argmax())
            raise UnknownLabel(
                f"Column {shown(column.name)}, {row_name(frame.index, row)}: "
                f"{states.why_unknown(column.iloc[row])} "
                "To treat such cells as blank, set on_unknown to 'missing'."
            )
    for found in between.values():
        found.states.announce(found.numbers)
    values = {}
    for v, cells in zip(variables, codes, strict=True) if model.continuous else ():
        if isinstance(states := model.states[v], RealLine):
            column = read_states(frame.iloc[:, positions[v]], states, conventions)[0]
            values[v] = np.where(cells == BLANK, np.nan, states.numbers(column))
            states.announce_far(values[v])
    return Rows(model, np.array(variables, np.int64), codes, between, values)


def _between(model: Model, v: int, states: WholeNumbers, numbers: Floats) -> Between | None:
    positions, distinct = pd.factorize(numbers)
    proportions = states.neighbours(distinct)
    if not (is_near := proportions.any(axis=1)).any():
        return None
    codes = np.append(is_near.cumsum() * is_near, 0).astype(np.int32)[positions]
    weights = as_likelihoods(Findings(model), v, proportions[is_near])
    return Between(states, distinct[is_near], weights, codes)


def _check_other_columns(model: Model, frame: pd.DataFrame, positions: dict[int, int]) -> None:
    """A misspelt column would otherwise drop its evidence in silence."""
    if len(positions) == frame.shape[1]:
        return
    used = set(positions.values())
    others = [name for place, name in enumerate(frame.columns.tolist()) if place not in used]
    if not positions:
        raise InputError(
            f"No column is a variable of the network. The columns are {listed(others)}; "
            f"the variables are {listed(model.names.labels)}. Rename the columns."
        )
    absent = Codebook(name for v, name in enumerate(model.names.labels) if v not in positions)
    checked = min(200, 1 + _MOST_SPELLING_PAIRS // len(absent)) if absent else 0
    slips = [
        f"{shown(name)} (did you mean {shown(nearest[0])}?)"
        for name in others[:checked]
        if (nearest := absent.nearest(name, cutoff=0.75))
    ]
    if slips:
        warn(f"Ignored {counted(len(slips), 'column')} not in the network: {', '.join(slips[:8])}.")


def _warn_if_pandas_blanked_a_state(
    frame: pd.DataFrame, place: int, states: Codebook, codes: Codes
) -> None:
    for state in _BLANKED_BY_PANDAS.intersection(states.labels) if len(codes) > _FEW_ROWS else ():
        column = frame.iloc[:, place]
        is_listed = column.dtype == "category" and state in column.cat.categories
        if not is_listed and states.code(state) not in codes:
            warn(
                f"Column {shown(column.name)} has blanks but never the state {state!r}, which "
                "pandas reads as a blank. Read it with read_table(path, states=net.all_states)."
            )


def likeliest(posteriors: Floats) -> Codes:
    """Each row's most probable state, or BLANK for a row of NaN."""
    codes = np.empty(len(posteriors), np.int32)
    _find_likeliest(read_only(posteriors), codes)
    return codes


@kernel
def _find_likeliest(posteriors: Floats, codes: Codes) -> None:
    for row in range(len(codes)):
        most, best = 0.0, BLANK
        for state in range(posteriors.shape[1]):
            most = max(most, posteriors[row, state])
        # States that differ only by rounding are tied, whatever plan the row happened to run on.
        for state in range(posteriors.shape[1] - 1, -1, -1):
            best = state if posteriors[row, state] >= most * (1 - 1e-12) else best
        codes[row] = best
