"""Tests of the independences that a graph claims: its local Markov property.

Each variable should be independent of each non-descendant, given its parents. PC's quick tests
pick out the suspects. They assume full tables, straight lines and independent rows, so a suspect
then gets a test that does not:

- Among categories, the G statistic is set against its mean and variance in tables that are drawn
  with the same margins.
- With numbers, survey weights or groups, both sides are regressed on the cells, lines and curves
  of what is given. The products of their residuals should then average 0, by a sandwich variance
  (the generalised covariance measure). It misses a relation that cancels out across the cells.

See Tsamardinos and Borboudakis, Permutation Testing Improves Bayesian Network Learning, 2010, and
Shah and Peters, The Hardness of Conditional Independence Testing and the Generalised Covariance
Measure, 2020.
"""

import math
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...datasets._base.lazy_imports import nx
from ...datasets.labels import BLANK, Codebook
from ...datasets.sample_design import SampleDesign
from ...reasoning._base.limits import require_time
from ...reasoning._base.progress import progress
from ...reasoning.bayes.model import Model
from ..networks.discrete_table import DiscreteTable
from ..networks.independence import ROWS_PER_FREEDOM, Hypothesis, IndependenceTest
from .forecasts import Column
from .robust_tests import RobustTest

MOST_ROWS = 100_000
_MOST_SUSPECTS = 2000
_FALSE_SUSPECTS = 20  # that chance may bring


class Independences(NamedTuple):
    suspects: pd.DataFrame  # with p-values that are not yet adjusted
    cleared: int
    untested: int


def examine_independences(
    model: Model,
    columns: dict[int, Column],
    design: SampleDesign,
    significance: float,
    random: np.random.Generator,
) -> Independences:
    variables = list(columns)
    place = {v: i for i, v in enumerate(variables)}
    claims = [tuple(map(place.__getitem__, claim)) for claim in _claims(model, columns)]
    claims.sort(key=len)
    records, suspects = [], []
    if claims:
        table = _table(model, columns, design)
        if table.rows > MOST_ROWS:
            rows = np.sort(random.choice(table.rows, MOST_ROWS, replace=False))
            table, design = table.take(rows), design.take(rows)
        table = table.without_constant_numbers()
        suspects = _suspects(table, claims, significance)
        test, labels = RobustTest(table, design, random), [model.names.labels[v] for v in variables]
        with progress("Testing", min(len(suspects), _MOST_SUSPECTS)) as advance:
            for *given, x, y in sorted(suspects[:_MOST_SUSPECTS], key=lambda claim: claim[:-2]):
                if found := test(x, y, tuple(given)):
                    records.append((labels[x], labels[y], [labels[v] for v in given], *found))
                advance(1)
    figures = ["cases", "effect", "p_value"]
    tested = pd.DataFrame(records, columns=["first", "second", "given", *figures], dtype=object)
    tested = tested.astype(dict.fromkeys(figures, float))
    return Independences(tested, len(claims) - len(suspects), len(suspects) - len(records))


def _claims(model: Model, seen: Collection[int]) -> Iterator[Hypothesis]:
    """Each is what is given, a non-descendant, and the variable."""
    graph: nx.DiGraph[int] = nx.empty_graph(len(model.names), nx.DiGraph)
    graph.add_edges_from((p, v) for v, parents in enumerate(model.parents) for p in parents)
    below = {v: nx.descendants(graph, v) for v in graph}
    barren = {v for v in graph if v not in seen and below[v].isdisjoint(seen)}
    givens = {y: _separator(graph, y, seen, below[y] | barren) for y in seen}
    for y, given in givens.items():
        for x in sorted(set(seen) - below[y] - {y, *given}):
            if x < y or givens[x] != given:  # Otherwise it is the same claim as x's.
                yield (*given, x, y)


def _separator(
    graph: "nx.DiGraph[int]", y: int, seen: Collection[int], left_out: set[int]
) -> list[int]:
    """Its parents. One without a column gives way to its own Markov blanket."""
    reached, waiting = {y}, list(graph.pred[y])
    while waiting:
        if (v := waiting.pop()) not in reached and v not in seen:
            children = [child for child in graph.succ[v] if child not in left_out]
            waiting += [*children, *(p for child in (v, *children) for p in graph.pred[child])]
        reached.add(v)
    return sorted(v for v in reached - {y} if v in seen)


def _table(model: Model, columns: dict[int, Column], design: SampleDesign) -> DiscreteTable:
    """Named by place. A continuous variable has its quartiles for states."""
    encoded, numbers = {}, {}
    for place, (v, (codes, values)) in enumerate(columns.items()):
        encoded[place] = model.states[v], codes.clip(min=BLANK)
        if values is not None:
            numbers[place] = values
        if values is not None and model.is_continuous(v):
            quartiles = np.searchsorted(np.nanquantile(values, [0.25, 0.5, 0.75]), values)
            encoded[place] = Codebook(range(4)), np.where(codes < 0, BLANK, quartiles)
    table = DiscreteTable.of(encoded, len(encoded[0][1]))
    return DiscreteTable(table.names, table.states, table.codes, design.weights, numbers)


def _suspects(
    table: DiscreteTable, claims: list[Hypothesis], significance: float
) -> list[Hypothesis]:
    """The worst first, and last those that have too few rows for a quick test."""
    test = IndependenceTest(table, "g", significance)
    require_time(len(claims) * test.seconds_to_count, "Testing independences", "Give fewer columns")
    p_values = np.concatenate([test.p_values(list(alike)) for _, alike in groupby(claims, len)])
    level = min(significance, _FALSE_SUSPECTS / len(claims))

    def urgency(i: int) -> tuple[float, float]:
        needed = ROWS_PER_FREEDOM * math.prod(float(table.cards[v]) for v in claims[i])
        return max(needed, table.total_weight), p_values[i]

    return [claims[i] for i in sorted(np.flatnonzero(p_values < level).tolist(), key=urgency)]
