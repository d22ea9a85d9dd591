"""Fitting a network's tables to a table of states."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...datasets._base.errors import InputError, shown
from ...datasets._base.lazy_imports import nx
from ...datasets._base.types import Label
from ...datasets.labels import Codebook
from ...reasoning import CPT, BayesNet
from ...reasoning._jit.compiler import Floats
from ...reasoning.bayes.exact.tables import Tables
from ...reasoning.bayes.fitted import FittedNetwork
from ...reasoning.bayes.uncertainty.fit import Fit, TableFit
from .discrete_table import DiscreteTable
from .em import EM, unfitted_tables
from .missing_information import lost_cases
from .priors import Prior
from .sufficient_statistics import LocalRows, Rows

__all__ = ["FittedNetwork", "RowsFactory", "fit_tables", "local_rows", "parents_and_order"]

RowsFactory = Callable[[DiscreteTable, Tables], Rows]


def local_rows(table: DiscreteTable, net: Tables, weights: Floats | None = None) -> Rows:
    return LocalRows(net, table.codes, weights)


def parents_and_order(dag: nx.DiGraph[Label], names: Codebook) -> tuple[list[list[int]], list[int]]:
    """Each variable's parents, and an order that has parents first."""
    parents = [
        [names.code(p) for p in dag.predecessors(name)] if name in dag else []
        for name in names.labels
    ]
    unconnected = [name for name in names.labels if name not in dag]
    return parents, [names.code(name) for name in (*nx.topological_sort(dag), *unconnected)]


def fit_tables(
    table: DiscreteTable,
    dag: nx.DiGraph[Label],
    prior: Prior,
    em: EM,
    make_rows: RowsFactory = local_rows,
    start: BayesNet | None = None,
    earlier: Mapping[Any, TableFit] | None = None,
) -> FittedNetwork:
    """`earlier` has counts from other rows, for states that the table's extend."""
    names = table.names
    parents, order = parents_and_order(dag, names)
    net = unfitted_tables(table.cards, parents, order)
    before, lost = (net._replace(values=np.zeros(len(net.values))) for _ in range(2))
    for name, old in (earlier or {}).items():
        v, place = names.code(name), tuple(map(slice, old.counts.shape))
        before.table(v)[place] = old.counts
        lost.table(v)[place][..., 0] = 0 if old.lost is None else old.lost
    first = None if start is None else _values_of(start, table, net)

    def prior_for(counts: Floats) -> Floats:
        return prior.pseudocounts(net, table, counts + before.values) + before.values

    fit = em.fit(net, rows := make_rows(table, net), prior_for, first, prior.is_fitted)
    tables = net._replace(values=fit.values)
    if rows.observed.has_blanks:
        lost.values[:] += lost_cases(tables, fit.counts, rows)
    counts, pseudocounts = fit.counts + before.values, fit.prior - before.values
    fits = prior.table_fits(net, table, counts, pseudocounts, lost.values)
    nodes = [
        CPT(name, table.states[v], tables.table(v), [names.labels[p] for p in parents[v]])
        for v, name in enumerate(names.labels)
    ]
    size, trace = float(fits[0].counts.sum()), tuple(fit.trace)
    return FittedNetwork(
        nodes, Fit(tuple(fits), size, trace, bool(fit.converged), prior.equivalent_sample_size)
    )


def _values_of(start: BayesNet, table: DiscreteTable, net: Tables) -> Floats:
    """The tables of `start`, laid out like `net.values`. An unconnected variable needs none."""
    values, model = [], start._model
    model.require_tables("A start for a network of tables")
    for v, name in enumerate(table.names.labels):
        family = [table.names.labels[member] for member in net.members(v)]
        given = [*start.parents(name), name] if model.names.find(name) >= 0 else []
        if not given and len(family) == 1:
            values.append(np.full(net.cards[v], 1 / net.cards[v]))
        elif set(given) == set(family) and len(start.states(name)) == net.cards[v]:
            axes = [given.index(member) for member in family]
            values.append(model.table(model.names.code(name)).transpose(axes).ravel())
        else:
            raise InputError(
                f"start must give {shown(name)} the same parents and states as the graph and the "
                "rows do."
            )
    return np.concatenate(values)
