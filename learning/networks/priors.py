"""What is added to each count: the user's pseudocounts, or a prior fitted to the counts."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from ...datasets._base.errors import InputError, require_between, require_number, shown
from ...datasets._base.types import ByLabel
from ...datasets.intervals import state_codebook
from ...datasets.labels import Codebook
from ...reasoning._jit.compiler import Floats
from ...reasoning.bayes.cpt import CPT, by_state, shaped_table
from ...reasoning.bayes.exact.tables import Tables
from ...reasoning.bayes.fitted import FittedNetwork
from ...reasoning.bayes.uncertainty.fit import TableFit
from .discrete_table import DiscreteTable
from .hierarchical_prior import hierarchical_prior

Pseudocounts: TypeAlias = "float | ByLabel[object] | None"
"""What to add to every count, or by variable what to add to its table. None is the default."""

_LABELLED = (Mapping, pd.Series)


@dataclass(frozen=True)
class Prior:
    """The prior that was asked for, in the arguments of `fit_network`."""

    pseudocount: Pseudocounts
    equivalent_sample_size: float | None

    @classmethod
    def of(cls, net: FittedNetwork) -> Self:
        """That of a network's tables."""
        fits = zip(net.variables, net._fit.nodes, strict=True)
        given = {name: fit.given for name, fit in fits if isinstance(fit, TableFit)}
        numbers = {x if x is None else math.nan if x.ndim else x.item() for x in given.values()}
        is_one = len(numbers) == 1 and math.nan not in numbers
        size = net._fit.equivalent_sample_size
        return cls(None if size else numbers.pop() if is_one else given, size)

    @property
    def is_fitted(self) -> bool:
        """Whether any of it depends on the counts."""
        given = self.pseudocount
        by_variable = given.values() if isinstance(given, Mapping) else [given]
        return self.equivalent_sample_size is None and any(x is None for x in by_variable)

    def is_plain_for(self, names: Codebook, v: int) -> bool:
        """Whether a regression is to be fitted by maximum likelihood."""
        given: Any = self.pseudocount
        if isinstance(given, Mapping):
            given = {names.code(name): x for name, x in given.items()}.get(v)
            if given is not None and not (is_scalar(given) and given == 0):
                raise InputError(
                    f"{shown(names.labels[v])} is a regression, and has no counts to add to. Give "
                    "it 0 for maximum likelihood, or None."
                )
        return self.equivalent_sample_size is None and bool(is_scalar(given) and given == 0)

    def pseudocounts(self, net: Tables, table: DiscreteTable, counts: Floats) -> Floats:
        """Laid out like `net.values` and `counts`."""
        given = self._given(net, table)
        prior = net._replace(values=np.empty(len(counts)))
        if any(x is None for x in given):
            prior = hierarchical_prior(net._replace(values=counts), table.names)
        for v, pseudocounts in enumerate(given):
            if pseudocounts is not None:
                prior.table(v)[:] = pseudocounts
        return prior.values

    def table_fits(
        self, net: Tables, table: DiscreteTable, counts: Floats, prior: Floats, lost: Floats
    ) -> list[TableFit]:
        """What each table keeps of these arrays, which are laid out like `net.values`."""

        def by_row(values: Floats, v: int) -> Floats:
            # Rounded, so that the empty rows of a table have one strength, which a file holds once.
            return np.asarray(net._replace(values=values).table(v).sum(axis=-1).round(10))

        has_lost = lost.any()
        return [
            TableFit(
                net._replace(values=counts).table(v),
                given,
                by_row(prior, v) if given is None else None,
                np.asarray(by_row(lost, v).round(3)) if has_lost else None,
            )
            for v, given in enumerate(self._given(net, table))
        ]

    def _given(self, net: Tables, table: DiscreteTable) -> list[Floats | None]:
        """By variable, pseudocounts that broadcast to its table, or None for the default prior."""
        if self.equivalent_sample_size is not None:
            require_between("equivalent_sample_size", self.equivalent_sample_size, 0)
            return list(map(np.array, self.equivalent_sample_size / np.diff(net.value_start)))
        if self.pseudocount is None:
            return [None] * len(net.cards)
        if not isinstance(self.pseudocount, Mapping):
            require_number("pseudocount", self.pseudocount, least=0)
            return [np.array(self.pseudocount, np.float64)] * len(net.cards)
        given: list[Floats | None] = [np.array(1.0)] * len(net.cards)
        for name, x in self.pseudocount.items():
            family = net.members(v := table.names.code(name)).tolist()
            given[v] = None if x is None else _collapsed(_given_pseudocounts(x, table, family))
        return given


def _collapsed(values: Floats) -> Floats:
    """With one entry along each axis on which they do not vary, so that new states can share it."""
    for axis in range(values.ndim):
        if (values == (first := values.take([0], axis))).all():
            values = first
    return np.array(values.reshape(()) if values.size == 1 else values)


def _given_pseudocounts(given: Any, table: DiscreteTable, family: Sequence[int]) -> Floats:
    """A number or array that fits the table, one row by state, or rows by the parents' states."""
    *parents, name = (table.names.labels[v] for v in family)
    books = [state_codebook(table.states[v].labels, shown(table.names.labels[v])) for v in family]
    subject, shape = f"The pseudocounts of {shown(name)}", tuple(map(len, books))
    if isinstance(given, pd.Series) and given.index.nlevels > 1:
        given = _unstacked(given, table.names, name)
    if isinstance(given, list | tuple) and any(isinstance(row, _LABELLED) for row in given):
        given = [by_state(row, books[-1], subject) for row in given]
    elif isinstance(given, _LABELLED) and all(map(is_scalar, dict(given.items()).values())):
        given = by_state(given, books[-1], subject)
    elif isinstance(given, (*_LABELLED, pd.DataFrame)):
        given = shaped_table(CPT(name, books[-1].labels, given, parents), books[-1], books[:-1])
    try:
        counts = np.broadcast_to(np.asarray(given, np.float64), shape)
    except (TypeError, ValueError):
        raise InputError(f"{subject} must be a number, or fit the shape {shape}.") from None
    if not np.all((counts >= 0) & (counts < np.inf)):
        raise InputError(f"{subject} must be finite and not negative.")
    return counts


def _unstacked(counts: pd.Series, names: Codebook, name: Hashable) -> pd.DataFrame:
    """As from `value_counts`, which leaves out what never occurred."""
    levels = [level for level in counts.index.names if names.find(level) == names.code(name)]
    return counts.unstack(levels[0] if levels else -1, fill_value=0)
