"""Variables' states, as graphs and networks carry them from one step of learning to the next."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, listed, shown
from ...datasets._base.lazy_imports import nx
from ...datasets.histograms import value_counts
from ...datasets.intervals import Intervals, intervals_between, state_codebook
from ...datasets.kinds import as_numbers, is_numeric, unit_of
from ...datasets.labels import UNKNOWN, Codebook, Codes
from ...datasets.whole_numbers import WHOLE_NUMBERS, WholeNumbers
from ...reasoning import BayesNet
from ...reasoning._jit.compiler import Floats
from .discrete_table import DiscreteTable
from .graphs import Structure


def graph_with_states(
    table: DiscreteTable, marked: nx.DiGraph[Any], order: Iterable[Any]
) -> nx.DiGraph[Any]:
    graph: nx.DiGraph[Any] = nx.DiGraph(**marked.graph)
    for name in order:
        states = table.states[table.names.code(name)]
        graph.add_node(name, states=list(states.labels))
        if _are_whole(states.labels) and not isinstance(states, WholeNumbers):
            graph.nodes[name]["categorical"] = True
    graph.add_edges_from(marked.edges(data=True))
    return graph


def known_states(structure: Structure | str | None) -> dict[Any, Codebook]:
    if isinstance(structure, BayesNet):
        model = structure._model
        return {model.names.labels[v]: model.states[v] for v in model.all_categories}
    known = {}
    for name, fields in structure.nodes.items() if isinstance(structure, nx.Graph) else ():
        if "states" in fields:
            labels = list(fields["states"])
            are_numbers = _are_whole(labels) and not fields.get("categorical")
            kind = WHOLE_NUMBERS if are_numbers else None
            known[name] = state_codebook(labels, shown(name), kind)
    return known


def with_earlier_numbers(table: DiscreteTable, net: BayesNet, rows: float | None) -> DiscreteTable:
    """The bins also remember what the network's do, which may be rescaled to so many `rows`."""
    states = list(table.states)
    for v, (later, earlier) in enumerate(zip(table.states, net._model.states, strict=True)):
        if isinstance(later, Intervals) and later.summary and earlier.summary:
            summary = earlier.summary if rows is None else earlier.summary.rescaled(rows)
            if later.summary is not earlier.summary:  # as it is if the table has no numbers
                summary = summary.merged(later.summary, later.locate_numbers)
            states[v] = later.with_summary(summary)
    return replace(table, states=tuple(states))


def carried_bins(structure: Structure | str, names: Codebook) -> dict[int, Intervals]:
    """By position among `names`. Where the states are numbers, each gets a bin to itself."""
    bins = {}
    for name, states in known_states(structure).items():
        if isinstance(states, Intervals):
            bins[names.find(name)] = states
        elif states and is_numeric(values := pd.Series(states.labels)):
            numbers = np.sort(as_numbers(values))
            cuts = numbers[:-1] / 2 + numbers[1:] / 2
            bins[names.find(name)] = Intervals(intervals_between(cuts, unit_of(values)))
    return bins


def in_carried_bins(
    states: Intervals, name: Hashable, numbers: Floats, unit: str
) -> tuple[Codebook, Codes]:
    if unit != states.unit:
        raise InputError(
            f"Column {shown(name)} holds {unit}, but its bins in the structure hold {states.unit}. "
            "Give it bins of its own."
        )
    if (codes := states.locate_numbers(numbers)).min(initial=0) == UNKNOWN:
        value = states.as_values(numbers[[codes.argmin()]]).iloc[0]
        raise InputError(
            f"Column {shown(name)}: {shown(value)} is in none of its bins, "
            f"{listed(states.labels, 3)}. Give it bins that cover its values."
        )
    return states.with_histogram(*value_counts(numbers)), codes


def _are_whole(labels: Iterable[Any]) -> bool:
    return all(isinstance(x, int | np.integer) and not isinstance(x, bool) for x in labels)
