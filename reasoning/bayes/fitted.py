"""A network that remembers its counts and its prior."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any, Self

import pandas as pd

from ...datasets._base.errors import InputError, counted, shown
from ...datasets._base.types import Label
from .._jit.compiler import Floats
from .evidence import by_variable
from .model import Model, Node
from .network import BayesNet
from .uncertainty.fit import Fit, TableFit
from .uncertainty.posterior import Posterior


class FittedNetwork(BayesNet):
    """A `BayesNet` that remembers how it was fitted, as `fit_network` and `update_network` give.

    Its counts and its prior give `credible_interval` and `predict_interval`. A JSON file keeps
    them, and other formats keep only the network. It holds its rows for `effect`, in memory only.

    Parameters
    ----------
    nodes : iterable of nodes
        As for `BayesNet`.
    fit : Fit
        Their counts, priors and covariances, which fitting or `read_network` supplies.

    Notes
    -----
    Raw values are evidence for any variable whose states are intervals. Dates as text are in ISO
    order, and a time without a zone is in that of the intervals.

    Each bin remembers its number of rows and their mean, and the count of each common value: one
    with five rows and 0.5% of them all. Whole numbers or days that span at most 200 are all
    counted. The column's range is noted to two digits. This summary, but no row, is saved with the
    network, and `update_network` adds to it. With a binned variable:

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

    __slots__ = ("_fit", "_known_posterior")

    def __init__(self, nodes: Iterable[Node], fit: Fit) -> None:
        super().__init__(nodes)
        self._fit = fit

    @property
    def trace(self) -> tuple[float, ...]:
        """The log likelihood of the rows, plus each pseudocount times the log of its entry.

        Under EM it has the start's and each step's, and never falls. The steps that chose the
        default prior are not in it. With continuous variables it is the log likelihood alone.
        """
        return self._fit.trace

    @property
    def converged(self) -> bool:
        """False if EM stopped at `max_iter`."""
        return self._fit.converged

    @property
    def effective_rows(self) -> float:
        """The number of independent rows that it rests on, after any weights and groups."""
        return self._fit.effective_rows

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
            If its node is a regression, or was set by `do`.
        """
        return self._like_table(variable, self._table_fit(variable).counts)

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
            If its node is a regression, or was set by `do`.
        """
        table = self._model.table(self._model.names.code(variable))
        return self._like_table(variable, self._table_fit(variable).pseudocounts(table))

    def _table_fit(self, variable: Label) -> TableFit:
        fit = self._fit.nodes[self._model.names.code(variable)]
        if not isinstance(fit, TableFit):
            why = "was set by `do`" if fit is None else "is a regression"
            raise InputError(f"{shown(variable)} {why}, and has no counts. See `table`.")
        return fit

    def _like_table(self, variable: Label, values: Floats) -> pd.DataFrame:
        table = self.table(variable)
        return pd.DataFrame(values.reshape(table.shape), table.index, table.columns, copy=True)

    @wraps(BayesNet.do)
    def do(self, interventions: Any) -> FittedNetwork:
        model = super().do(interventions)._model
        chosen = by_variable(model, interventions, "An intervention")
        return self._of(model, self._fit.after_setting(chosen))

    @classmethod
    def _of(cls, model: Model, fit: Fit) -> Self:
        net = cls.__new__(cls)
        net._model, net._fit = model, fit
        return net

    def _posterior(self) -> Posterior:
        if not hasattr(self, "_known_posterior"):
            self._known_posterior = Posterior(self._model, self._fit)
        return self._known_posterior

    def _with_design(self, rows: int, reason: str, effects: Mapping[Label, float]) -> Self:
        """For a network that has just been fitted to so many rows, with weights that shrink them.

        `effects` has any further design effect of a variable, by which its node's variance grows.
        """
        by_code = {self._model.names.code(name): float(x) for name, x in effects.items()}
        self._fit = replace(self._fit, design=(int(rows), reason), design_effects=by_code)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        _, (nodes,), state = super().__reduce__()
        return FittedNetwork, (nodes, self._fit), state

    def __repr__(self) -> str:
        steps = f", by {counted(len(self.trace) - 1, 'EM step')}" if len(self.trace) > 1 else ""
        state = "" if self.converged else " that did not converge"
        return f"{super().__repr__()[:-1]}; fitted to {self._fit.size()}{steps}{state}>"
