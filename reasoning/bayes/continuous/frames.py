"""Scoring, filling and drawing the rows of a frame, on a network with regression nodes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....datasets._base.errors import EstimatedAnswer, counted, require_choice, warn
from ....datasets.intervals import RealLine
from ....datasets.labels import BLANK
from ..._base.limits import require_memory
from ..._jit.compiler import Floats
from ..exact.queries import LIKELIHOOD, Query
from ..frames import OnImpossible, OnUnknown, Rows, encode_frame, impossible_row, likeliest
from ..imputation import filled_column, filled_numbers
from ..model import Model
from .forward_sampling import draw_rows
from .hybrid_findings import HybridFindings
from .many_rows import answer_rows
from .row_solver import UNRELIABLE
from .workspace import Cells


class Scores(NamedTuple):
    values: Floats  # a row's expectations, or else its log likelihood; NaN if it is impossible
    attrs: dict[Any, Any]  # which say so, if any are estimates


def score_frame(
    model: Model,
    frame: pd.DataFrame,
    query: Query,
    on_unknown: OnUnknown,
    on_impossible: OnImpossible,
) -> Scores:
    """For a target, whose column is ignored, its probabilities or its mean."""
    rows = encode_frame(model, frame, query.variables, on_unknown)
    scores = solve_frame(
        rows, frame.index, list(query.variables), query == LIKELIHOOD, on_impossible
    )
    for v in query.variables:
        if isinstance(states := model.states[v], RealLine):
            states.announce_negative(scores.values)
    return scores


def impute_frame(
    model: Model, frame: pd.DataFrame, on_unknown: OnUnknown, on_impossible: OnImpossible
) -> pd.DataFrame:
    """Each blank gets its posterior mean, or its likeliest state."""
    rows = encode_frame(model, frame, (), on_unknown)
    blanks = rows.columns_with_blanks()
    targets = rows.variables[list(blanks)].tolist()
    scores = solve_frame(rows, frame.index, targets, False, on_impossible)
    ends = np.cumsum([len(model.states[v]) for v in targets])
    filled, positions = frame.copy(), model.names.locate(frame.columns)
    conventions = model.conventions.for_scoring(frame)
    parts = np.split(scores.values, ends, axis=1)
    for (i, blank), v, posteriors in zip(blanks.items(), targets, parts, strict=False):
        if v not in positions:  # An index is left as it is.
            continue
        column, states = frame.iloc[:, positions[v]], model.states[v]
        if isinstance(states, RealLine):
            low, high = states.summary.extremes if states.summary else (-np.inf, np.inf)
            means = posteriors[:, 0].clip(low, high)
            cells = filled_numbers(column, pd.Series(means), pd.Series(rows.numbers[v]), blank)
        else:
            codes = np.where(blank, likeliest(posteriors), rows.codes[i])
            cells = filled_column(column, states, conventions, codes, blank)
        filled.isetitem(positions[v], cells)
    filled.attrs |= scores.attrs
    return filled


def solve_frame(
    rows: Rows,
    index: pd.Index,
    targets: list[int],
    is_likelihood: bool,
    on_impossible: OnImpossible,
) -> Scores:
    require_choice("on_impossible", on_impossible, ("raise", "nan"))
    findings = HybridFindings(rows.model)
    variables, codes = rows.on_children(findings)
    net = findings.hybrid()
    needed = 8.0 * len(index) * (len(variables) + net.cards[targets].sum())
    require_memory(needed, "Scoring these rows", "Score fewer at once.")
    constants = {v: x for v, x in rows.model.constants.items() if v not in targets}
    variables = np.r_[variables, sorted(constants.keys() - set(variables))].astype(np.int64)
    values = np.full((len(variables), len(index)), np.nan)
    for cells, v, of_v in zip(values, variables.tolist(), codes, strict=False):
        cells[:] = rows.numbers[v] if v in rows.numbers else np.where(of_v == BLANK, np.nan, of_v)
    for place in np.flatnonzero(np.isin(variables, list(constants))):
        values[place, np.isnan(values[place])] = constants[variables[place]]
    answers = answer_rows(findings, Cells(variables, values), targets, is_likelihood)
    scores = answers.log_totals[:, None] if is_likelihood else answers.expectations
    if len(impossible := np.flatnonzero(answers.log_totals == -np.inf)):
        if on_impossible == "raise":
            findings = row_findings(rows, int(impossible[0]))
            if answers.ways[impossible[0]]:
                raise findings.unsupported(1 << 14)
            raise impossible_row(findings, index, impossible)
        scores[impossible] = np.nan
    if not (estimated := int(np.count_nonzero(answers.ways))):
        return Scores(scores, {})
    error, doubtful = float(answers.errors.max()), int((answers.ways == UNRELIABLE).sum())
    notice = EstimatedAnswer(
        f"No exact answer can be had for {counted(estimated, 'row')} of {len(index):,}. Those are "
        f"estimates from samples, with a Monte Carlo error of at most about {error:.2g}."
        + (f" NOT RELIABLE: {doubtful:,} rest on too few effective samples." if doubtful else "")
    )
    notice.errors = np.where(answers.ways, answers.errors, np.nan)
    warn(notice)
    return Scores(scores, {"estimated_rows": estimated, "stderr": error})


def row_findings(rows: Rows, row: int) -> HybridFindings:
    findings = HybridFindings(rows.model)
    rows.observe(findings, row)
    for v, numbers in rows.numbers.items():
        if not np.isnan(numbers[row]):
            findings.observe_number(v, float(numbers[row]))
    return findings


def sample_frame(
    findings: HybridFindings, key: int, first: int, rows: int
) -> tuple[pd.DataFrame, Floats]:
    """The samples from number `first` on, and their log weights."""
    model, problem = findings.model, findings.problem(())
    require_memory(
        9.0 * rows * len(model.names), f"A sample of {rows:,} rows", "Draw it with sample_chunks."
    )
    values, logs = draw_rows(problem.net, problem.values, key, first, rows, len(model.names))
    columns = {
        name: x if isinstance(states, RealLine) else states.decode(x.astype(np.int32))
        for name, states, x in zip(model.names.labels, model.states, values, strict=True)
    }
    index = pd.RangeIndex(first, first + rows)
    return pd.DataFrame(columns, index, model.names.index(), copy=False), logs
