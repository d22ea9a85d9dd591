"""What a network expects of a column, and how that compares with the column itself."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...datasets._base.types import Label
from ...datasets.intervals import Intervals, RealLine
from ...datasets.labels import BLANK, Codebook, Codes, as_number, with_index_as_columns
from ...datasets.text_columns import read_states
from ...datasets.whole_numbers import WholeNumbers
from ...reasoning import BayesNet
from ...reasoning._jit.compiler import Floats
from ...reasoning.bayes.frames import likeliest
from ..evaluation.metrics import METRICS, Predictions

STATED, HAPPENED = "stated", "happened"
"""Beside the metrics: a probability that a row was given, and whether its event came about."""


class Column(NamedTuple):
    """A variable's cells."""

    codes: Codes  # with BLANK, and UNKNOWN for what is no state
    numbers: Floats | None  # if it is continuous, or is binned and the cells are raw values


def read_columns(
    net: BayesNet, frame: pd.DataFrame, variables: list[int] | None = None
) -> dict[int, Column]:
    """By variable, of those that have a column."""
    model, columns = net._model, {}
    conventions = model.conventions.for_scoring(frame)
    frame = with_index_as_columns(frame, model.names)
    positions = model.names.locate(frame.columns)
    for v in sorted(positions) if variables is None else (v for v in variables if v in positions):
        states, numbers = model.states[v], None
        cells, codes = read_states(frame.iloc[:, positions[v]], states, conventions)
        if isinstance(states, Intervals):
            numbers = np.where(codes < 0, np.nan, states.numbers(cells))
            numbers = None if np.isnan(numbers[codes >= 0]).any() else numbers
        columns[v] = Column(codes, numbers)
    return columns


def forecast(net: BayesNet, frame: pd.DataFrame, target: Label) -> Floats:
    """For each row the target's probabilities, or in one column its mean. NaN if impossible."""
    ask = net.predict if target in net.continuous else net.predict_proba
    answers = ask(frame, target, on_unknown="missing", on_impossible="nan")
    return answers.to_numpy(np.float64).reshape(len(frame), -1)


def contributions(states: Codebook, actual: Column, expected: Floats) -> dict[str, Floats]:
    """By metric, what each row adds to its mean. It is NaN where there is nothing to compare."""
    scores: dict[str, Floats] = {}
    codes, nothing = actual.codes.clip(min=0), np.empty(0)
    if not isinstance(states, RealLine):
        rows, best = np.arange(len(codes)), likeliest(expected)
        classes = Predictions(codes, best, expected[rows, codes], nothing)
        scores |= {x: METRICS[x].contributions(classes) for x in ("accuracy", "log_loss")}
        event = 1 if len(states) == 2 else best
        scores |= {STATED: expected[rows, event], HAPPENED: (codes == event).astype(np.float64)}
    if (numbers := quantities_in(states, actual)) is not None:
        quantities = Predictions(numbers, expected @ _values_of(states), nothing, nothing)
        scores |= {x: METRICS[x].contributions(quantities) for x in ("rmse", "mae")}
    is_scored = (actual.codes > BLANK) & ~np.isnan(expected[:, 0])
    return {name: np.where(is_scored, x, np.nan) for name, x in scores.items()}


def quantities_in(states: Codebook, column: Column) -> Floats | None:
    """Its numbers, if the network can give a mean for them."""
    if not len(values := _values_of(states)):
        return None
    return values[column.codes.clip(min=0)] if isinstance(states, WholeNumbers) else column.numbers


def _values_of(states: Codebook) -> Floats:
    """What turns a `forecast` into a mean. It is empty for a variable that is no quantity."""
    if isinstance(states, RealLine):
        return np.ones(1)
    if isinstance(states, WholeNumbers) and len(states) > 2:
        values = np.array(list(map(as_number, states.labels)))  # Later rows can bring words.
        return values if np.isfinite(values).all() else np.empty(0)
    if isinstance(states, Intervals) and states.unit == "numbers" and (bins := states.summary):
        return np.where(bins.counts > 0, bins.means, states.representatives(bins).to_numpy())
    return np.empty(0)
