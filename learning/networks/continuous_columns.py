"""Which of a table's columns stay numbers, and what those numbers are."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, shown, warn
from ...datasets._base.lazy_imports import nx
from ...datasets._base.types import Label
from ...datasets.conventions import Conventions
from ...datasets.intervals import Intervals, RealLine
from ...datasets.kinds import is_numeric, unit_of
from ...datasets.labels import BLANK, UNKNOWN, Codebook, one_or_many, row_name
from ...datasets.text_columns import read_states
from ...reasoning import BayesNet
from ...reasoning._jit.compiler import Floats
from ...reasoning.bayes.exact.engine import Engine
from ...reasoning.bayes.exact.queries import Query, QueryKind
from .discrete_table import DiscreteTable, TableEncoder
from .discretisation import bins_by_column
from .em import unfitted_tables
from .fitted_network import parents_and_order
from .states import known_states

Continuous: TypeAlias = bool | Iterable[Label] | None
"""Whether to keep numeric columns as numbers, or the names of those to keep so."""

_MOST_ENTRIES = 4_000_000
_MOST_SECONDS = 2.0  # by the planner's reckoning, which depends on no clock


def named_in(continuous: Continuous) -> list[Label]:
    return [] if isinstance(continuous, bool | np.bool_ | None) else one_or_many(continuous)


def resolved(
    continuous: Continuous, given: tuple[Any, Any], is_unsaid: bool, on_dask: bool
) -> bool | list[Label]:
    """True, or the names. By default they come from the `given` structure and start."""
    names = named_in(continuous)
    is_all = isinstance(continuous, bool | np.bool_) and bool(continuous)
    if continuous is None:
        names = [name for net in given if isinstance(net, BayesNet) for name in net.continuous]
        if is_all := is_unsaid and not on_dask and is_too_wide_in_bins(given[0]):
            warn(
                "In bins this graph would be too large for exact answers, so its numbers are kept "
                "continuous. Give continuous=False to bin them all the same."
            )
    if on_dask and (is_all or names):
        raise InputError("Continuous variables are fitted in memory. Give the rows' `compute()`.")
    return is_all or names


def continuous_variables(
    continuous: Continuous, table: DiscreteTable, encoder: TableEncoder
) -> set[int]:
    if continuous is True:
        binned = ((v, x) for v, x in enumerate(table.states) if isinstance(x, Intervals))
        cut = {v for v, x in binned if x.unit == "numbers" and x.summary}
        return cut - bins_by_column(encoder.bins, table.names)[0].keys()
    chosen = set(map(table.names.code, named_in(continuous)))
    for name in encoder.named():
        if name != encoder.target and table.names.find(name) in chosen:
            raise InputError(f"{shown(name)} is in continuous, and in bins or categorical too.")
    return chosen


def is_too_wide_in_bins(graph: Any) -> bool:
    """Whether a learned graph has bins, and tables too large to hold or to ask for marginals."""
    states = known_states(graph) if isinstance(graph, nx.DiGraph) else {}
    has_bins = any(isinstance(x, Intervals) and x.unit == "numbers" for x in states.values())
    if not has_bins or len(states) < len(graph):
        return False
    cards = [len(x) for x in states.values()]
    parents, order = parents_and_order(graph, Codebook(states))
    if sum(math.prod(cards[x] for x in (v, *xs)) for v, xs in enumerate(parents)) > _MOST_ENTRIES:
        return True
    engine = Engine(unfitted_tables(np.array(cards), parents, order))
    everything = Query(QueryKind.MARGINALS, tuple(range(len(cards))))
    plan = engine.plan(everything, np.zeros(len(cards), np.int64))
    return plan is None or plan.seconds(1) > _MOST_SECONDS


def graph_for_bins(learn: Callable[..., nx.DiGraph[Label]]) -> nx.DiGraph[Label]:
    """The default graph, or if only that is too wide in bins, one that is learned on them."""
    if is_too_wide_in_bins(graph := learn()):
        sparser = learn(method="hill_climbing", bins={})
        return graph if is_too_wide_in_bins(sparser) else sparser
    return graph


def read_numbers(
    frame: pd.DataFrame, table: DiscreteTable, chosen: Collection[int], conventions: Conventions
) -> dict[int, Floats]:
    """By variable, with NaN for blanks."""
    positions, numbers = table.names.locate(frame.columns), {}
    for v in sorted(chosen):
        name = shown(table.names.labels[v])
        if v not in positions:
            raise InputError(f"{name} has no column, and a hidden variable cannot be continuous.")
        line, column = RealLine(name), frame.iloc[:, positions[v]]
        if is_numeric(column) and unit_of(column) != "numbers":
            raise InputError(f"{name} holds {unit_of(column)}. To be continuous it needs numbers.")
        understood, codes = read_states(column, line, conventions)
        if ((codes == UNKNOWN) & (known := table.codes[v] != BLANK)).any():
            row = int(np.argmax((codes == UNKNOWN) & known))
            where = row_name(column.index, row)
            raise InputError(f"Column {name}, {where}: {line.why_unknown(column.iloc[row])}")
        numbers[v] = np.where(known, line.numbers(understood), np.nan)
    return numbers


def real_line(name: Any, values: Floats, frequencies: Floats) -> RealLine:
    """With a summary of these `value_counts`. Unlike a bin, it suffers from a code like -999."""
    line = RealLine(shown(name))
    if len(values) > 3:
        ends = values[[0, -1]]
        inner = line.with_histogram(values[1:-1], frequencies[1:-1])
        for code in ends[inner.locate_values(ends) == UNKNOWN]:
            warn(
                f"Column {shown(name)} has {code:g}, far from its other values, and it is fitted "
                "as a number. If it is a code, make it blank."
            )
    return line.with_histogram(values, frequencies)
