"""Fitting to rows that stay on Dask's workers. Only counts and tables travel."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, warn
from ...datasets.conventions import Conventions
from ...datasets.kinds import id_like_columns, positions_of
from ...datasets.labels import BLANK, Codebook
from ...datasets.sample_design import SampleDesign, unit_weight
from ...reasoning._base.dask_partitions import first_rows, mapped, paired, reduced
from ...reasoning._base.seeds import generator
from ...reasoning._jit.compiler import Floats
from ...reasoning.bayes.exact.tables import Tables
from .dask_states import column_states, part_weights
from .discrete_table import (
    DiscreteTable,
    TableEncoder,
    codes_in_known_states,
    sums_to_one,
    warn_of_unused,
)
from .sufficient_statistics import LocalRows, ObservedCounts

_MOST_COLLECTED = 1_000_000
_MOST_CONFIGURATIONS = 10_000  # in a table of proportions, which is told from cases in memory


def collect_rows(rows: Any, kept: Iterable[Hashable], random_state: Any) -> pd.DataFrame:
    """The rows in memory, or a sample if they are too many. A sample would hide row numbers."""
    if (count := len(rows)) > _MOST_COLLECTED:
        warn(
            f"The columns and any graph are chosen on about {_MOST_COLLECTED:,} of {count:,} rows."
        )
        seed = int(generator(random_state, "random_state").integers(2**31))
        rows = _without_ids(rows, kept).sample(frac=_MOST_COLLECTED / count, random_state=seed)
    frame: pd.DataFrame = rows.compute()
    return frame


def collect_with_design(
    rows: Any, design: SampleDesign, kept: Iterable[Hashable], random_state: Any
) -> tuple[pd.DataFrame, SampleDesign]:
    """`collect_rows`, with any weights and groups that they have."""
    from dask.dataframe import from_delayed

    given = {role: x for role, x in design.arguments().items() if x is not None}
    names: dict[str, Any] = {role: f"<{role}>" for role in given}
    for role, column in given.items():
        parts = mapped(partial(_with_column, names[role]), paired(rows, column, role))
        rows = from_delayed(parts, rows._meta.assign(**{names[role]: column._meta}))
    frame = collect_rows(rows, [*kept, *names.values()], random_state)
    return SampleDesign.read(frame, **names)


def _with_column(name: str, part: tuple[pd.DataFrame, Any]) -> pd.DataFrame:
    return part[0].assign(**{name: part[1].array})


def _without_ids(rows: Any, kept: Iterable[Hashable]) -> Any:
    """They are told from the first rows."""
    others = list(rows.columns.delete(sorted(positions_of(rows._meta, kept))))
    unused = id_like_columns(first_rows(rows[others])) if others else {}
    warn_of_unused(unused, len(rows.columns))
    return rows.drop(columns=list(unused))


class DaskTable:
    """A Dask DataFrame and its weights, before they are encoded."""

    def __init__(self, rows: Any, design: SampleDesign) -> None:
        if design.groups is not None:
            raise InputError("Groups are allowed for in memory. Give the rows' `compute()`.")
        role = "sample_weight" if design.survey is None else "survey_weight"
        weights = design.arguments()[role]
        self._rows, self._parts = rows, paired(rows, weights, role)
        self._scale, self.may_be_distribution = 1.0, False
        if weights is None:
            return
        total, squares, count = reduced(_weight_and_rows, self._parts, _summed)
        if design.survey is not None:
            self._scale = total / squares if squares else 1.0
        else:
            self._scale = 1 / unit_weight(count, total)
            self.may_be_distribution = sums_to_one(total) and len(rows) <= _MOST_CONFIGURATIONS

    def states(
        self, encoder: TableEncoder, kept: Iterable[Hashable], known: Mapping[Any, Codebook]
    ) -> tuple[list[Any], dict[Any, Codebook]]:
        """The columns to use, and their states."""
        meta = _without_ids(self._rows, [*kept, *encoder.named()])._meta
        return list(meta.columns), column_states(meta, self._parts, encoder, known, self._scale)

    def make_rows(self, table: DiscreteTable, net: Tables, conventions: Conventions) -> "DaskRows":
        from dask import persist

        variables = replace(table, codes=table.codes[:, :0])
        encode = partial(_local_rows, variables, net, conventions, self._scale)
        return DaskRows(persist(*mapped(encode, self._parts)))


def _weight_and_rows(part: tuple[pd.DataFrame, Any]) -> tuple[Any, ...]:
    weights = part_weights(part)
    return weights.sum(), weights @ weights, np.count_nonzero(weights)


def _local_rows(
    variables: DiscreteTable,
    net: Tables,
    conventions: Conventions,
    scale: float,
    part: tuple[pd.DataFrame, Any],
) -> LocalRows:
    rows = part[0]
    codes = np.full((len(variables.names), len(rows)), BLANK, np.int16)
    for row, name, states in zip(codes, variables.names.labels, variables.states, strict=True):
        if name in rows.columns:
            found, row[:] = codes_in_known_states(rows[name], states, conventions)
            if len(found) > len(states):  # The kernels would write out of bounds.
                raise InputError(
                    f"Column {name} changed while it was being read. Persist the rows."
                )
    return LocalRows(net, codes, scale * part_weights(part))


class DaskRows:
    """`Rows` that are `LocalRows` on the workers."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._parts = parts

    @cached_property
    def observed(self) -> ObservedCounts:
        counts: ObservedCounts = reduced(attrgetter("observed"), self._parts, ObservedCounts.pooled)
        if not counts.weight:
            raise InputError("There are no rows, or none with a weight above zero.")
        return counts

    def expected_counts(self, values: Floats) -> tuple[Floats, float]:
        e_step = methodcaller("expected_counts", values)
        expected, log_likelihood = reduced(e_step, self._parts, _summed)
        return expected, log_likelihood


def _summed(parts: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    return tuple(map(sum, zip(*parts, strict=True)))
