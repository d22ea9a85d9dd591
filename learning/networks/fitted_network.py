"""A network made from a table of states, which remembers its counts and its prior."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, counted, shown
from ...datasets._base.lazy_imports import nx
from ...datasets._base.types import Label
from ...datasets.labels import Codebook
from ...reasoning import CPT, BayesNet
from ...reasoning._jit.compiler import Floats
from ...reasoning.bayes.exact.tables import Tables
from ...reasoning.bayes.model import Node
from .discrete_table import DiscreteTable
from .em import EM, unfitted_tables
from .priors import Prior
from .sufficient_statistics import LocalRows, Rows

RowsFactory = Callable[[DiscreteTable, Tables], Rows]


class FittedNetwork(BayesNet):
    """A `BayesNet` that remembers how it was fitted, as `fit_network` and `update_network` give.

    A saved file keeps only the network, without the counts, the prior or the trace.

    Attributes
    ----------
    trace : tuple of float
        The log likelihood of the rows, plus each pseudocount times the log of its entry. Under EM
        it has the start's and each step's, and never falls. The steps that chose the default
        prior are not in it. With continuous variables it is the log likelihood alone.
    converged : bool
        False if EM stopped at `max_iter`.

    Notes
    -----
    Raw values are evidence for any variable whose states are intervals. Dates as text are in ISO
    order, and a time without a zone is in that of the intervals.

    Each bin remembers its number of rows and their mean, and the count of each common value: one
    with five rows and 0.5% of them all. Whole numbers or days that span at most 200 are all
    counted. The column's range is noted to two digits. No row is kept. This summary is saved with
    the network, and `update_network` adds to it. With a binned variable:

    - A number as evidence, in `do` or in a scored row stands for its bin, as do several in one bin.
    - `impute` gives the likeliest bin's mean, rounded if the column was of whole numbers or days.
    - In an event, a negation, or evidence of numbers in several bins, each number has its share of
      its bin's rows. If the summary cannot tell that share, it raises. Intervals, and runs of
      whole numbers that fill them, are always answered.
    - A comparison such as ``Var("age") > 60`` takes its share of a bin, as `mean` describes.
    - A code of nines, such as -99 or 999, raises if it is further from the range than the range is
      wide, or is negative where no row was. Any other number has the outer bin.
    - A value that was named as a blank when the table was read is not observed. In `do`, an event
      or a proposition it raises.

    Intervals that were written by hand or come from another program have no summary, so `impute`
    gives intervals and an event must name them.

    Where the states are three or more whole numbers, and the column is not categorical, a number
    between two of them is interpolated: with doses of 20 and 40, a dose of 25 is three parts 20 and
    one part 40. A number up to one step beyond an end, where the step is the gap at that end,
    counts as that end. Both give a warning, in queries, scored frames and `do`. Such a number has
    no probability as an event. Anything further raises, and so do a code such as -999 and a
    fraction between consecutive numbers.

    Examples
    --------
    >>> import pandas as pd
    >>> from priorly.learning import fit_network
    >>> net = fit_network(pd.DataFrame({"coin": list("HHHT")}), [], pseudocount=1)
    >>> net.counts("coin").to_numpy().tolist(), net.pseudocounts("coin").to_numpy().tolist()
    ([[3.0, 1.0]], [[1.0, 1.0]])
    """

    __slots__ = ("_counts", "_prior", "_pseudocounts", "_rows", "converged", "trace")

    def __init__(
        self,
        nodes: Iterable[Node],
        counts: list[Floats],
        prior: Prior,
        pseudocounts: list[Floats],
        trace: Iterable[float],
        converged: bool,
        rows: float,
    ) -> None:
        super().__init__(nodes)
        self._rows = rows
        self._counts, self._prior, self._pseudocounts = counts, prior, pseudocounts
        self.trace, self.converged = tuple(trace), converged

    def counts(self, variable: Label) -> pd.DataFrame:
        """The rows behind each entry of a table, without the prior. Under EM they are expected.

        Parameters
        ----------
        variable : label
            The table's variable.

        Returns
        -------
        pandas.DataFrame
            Laid out like ``table(variable)``.

        Raises
        ------
        UnknownLabel
            If the network has no such variable.
        InputError
            If its node is a regression.
        """
        return self._like_table(variable, self._counts)

    def pseudocounts(self, variable: Label) -> pd.DataFrame:
        """What the prior adds to each of a table's `counts`.

        Each row of the table is in proportion to the sum of the two.

        Parameters
        ----------
        variable : label
            The table's variable.

        Returns
        -------
        pandas.DataFrame
            Laid out like ``table(variable)``.

        Raises
        ------
        UnknownLabel
            If the network has no such variable.
        InputError
            If its node is a regression.
        """
        return self._like_table(variable, self._pseudocounts)

    def _like_table(self, variable: Label, arrays: list[Floats]) -> pd.DataFrame:
        if (v := self._model.names.code(variable)) in self._model.regressions:
            raise InputError(f"{shown(variable)} is a regression, and has no counts. See `table`.")
        table, values = self.table(variable), arrays[v]
        return pd.DataFrame(values.reshape(table.shape), table.index, table.columns, copy=True)

    def __reduce__(self) -> tuple[Any, ...]:
        _, (nodes,), state = super().__reduce__()
        fields = nodes, self._counts, self._prior, self._pseudocounts, self.trace, self.converged
        return FittedNetwork, (*fields, self._rows), state

    def __repr__(self) -> str:
        steps = f", by {counted(len(self.trace) - 1, 'EM step')}" if len(self.trace) > 1 else ""
        state = "" if self.converged else " that did not converge"
        return f"{super().__repr__()[:-1]}; fitted to {self._rows:,.6g} rows{steps}{state}>"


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
    earlier: Mapping[Any, Floats] | None = None,
) -> FittedNetwork:
    """`earlier` has counts from other rows, for states that the table's extend."""
    names = table.names
    parents, order = parents_and_order(dag, names)
    net = unfitted_tables(table.cards, parents, order)
    before = net._replace(values=np.zeros(len(net.values)))
    for name, old in (earlier or {}).items():
        before.table(names.code(name))[tuple(map(slice, old.shape))] = old
    first = None if start is None else _values_of(start, table, net)

    def prior_for(counts: Floats) -> Floats:
        return prior.pseudocounts(net, table, counts + before.values) + before.values

    def by_variable(values: Floats) -> list[Floats]:
        return list(map(net._replace(values=values).table, range(len(names))))

    fit = em.fit(net, make_rows(table, net), prior_for, first, prior.is_fitted)
    tables, counts = by_variable(fit.values), by_variable(fit.counts + before.values)
    pseudocounts = by_variable(fit.prior - before.values)
    nodes = [
        CPT(name, table.states[v], tables[v], [names.labels[p] for p in parents[v]])
        for v, name in enumerate(names.labels)
    ]
    return FittedNetwork(
        nodes, counts, prior, pseudocounts, fit.trace, fit.converged, counts[0].sum()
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
