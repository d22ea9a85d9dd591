"""The states and bins of a Dask DataFrame's columns, as the whole table in memory would have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from ...datasets._base.errors import InputError
from ...datasets.histograms import Histogram
from ...datasets.intervals import Intervals
from ...datasets.kinds import as_numbers, is_numeric, positions_of
from ...datasets.labels import Codebook, column_names
from ...reasoning._base.dask_partitions import reduced
from ...reasoning._jit.compiler import Floats
from .._base.inputs import checked_weights
from .discrete_table import TableEncoder, require_few
from .discretisation import bins_by_column

_SKETCH_POINTS = 50_000
_WINDOW = 25  # of those points each way, where a sketch is out by one for each round of pooling


@dataclass(frozen=True)
class ValueCounts:
    """A column's distinct values and the weight of each. In a sketch, each stands for a stretch."""

    values: pd.Series
    weights: Floats
    is_sketch: bool = False

    @classmethod
    def of(cls, column: pd.Series, weights: Floats, is_sketch: bool = False) -> Self:
        positions, distinct = column.factorize(sort=is_numeric(column))
        totals = np.bincount(positions + 1, weights, len(distinct) + 1)[1:].astype(np.float64)
        values = pd.Series(distinct, name=column.name)
        if not is_numeric(column):
            require_few(column.name, len(values))
        return cls(values, totals, is_sketch)

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        parts = [part for part in parts if len(part.values)] or parts[:1]
        columns = [part.values for part in parts]
        values = pd.concat(columns, ignore_index=True)
        if columns[0].dtype == "category" and values.dtype != "category":
            whole = union_categoricals(columns, sort_categories=True, ignore_order=True)
            values = pd.Series(whole, name=values.name)
        weights = np.concatenate([part.weights for part in parts])
        return cls.of(values, weights, any(part.is_sketch for part in parts))

    def thinned(self) -> Self:
        """With the least value, and the greatest of each stretch of equal weight."""
        if len(self.values) <= 2 * _SKETCH_POINTS:
            return self
        below = self.weights.cumsum()
        ends = np.searchsorted(below, np.linspace(0, below[-1], _SKETCH_POINTS))
        ends = np.unique([0, *ends.clip(max=len(below) - 1), len(below) - 1])
        values = self.values.take(ends).reset_index(drop=True)
        return type(self)(values, np.diff(below[ends], prepend=0), True)


def column_states(
    meta: pd.DataFrame,
    parts: Sequence[Any],
    encoder: TableEncoder,
    known: Mapping[Any, Codebook],
    scale: float,
) -> dict[Any, Codebook]:
    """For each column of `meta` that is not blank throughout. `scale` makes the weights counts.

    Cuts among very many numbers are found in a sketch, and then exactly from the rows near them.
    """
    if encoder.binning == "mdl":
        raise InputError(
            "binning='mdl' needs rows in memory. Give the cuts, or a graph from learn_structure."
        )
    names = column_names(meta)
    asked, plain = bins_by_column(encoder.bins, names)[0], positions_of(meta, encoder.categorical)

    def states_of(name: Any, counts: ValueCounts) -> Codebook:
        position = names.code(name)
        bins = None if isinstance(encoder.bins, Mapping) else encoder.bins
        one_column = replace(
            encoder,
            bins={name: asked[position]} if position in asked else bins,
            categorical=[name] * (position in plain),
            target=None,
            weights=scale * counts.weights,
        )
        fixed = {name: known[name]} if name in known else {}
        return one_column.read(counts.values.to_frame(name), [name], fixed).states[0]

    counted = reduced(partial(_count, names.labels), parts, _pool_thinly)
    states = {name: states_of(name, x) for name, x in counted.items() if len(x.values)}
    sketched = {
        n: x for n, x in states.items() if counted[n].is_sketch and isinstance(x, Intervals)
    }
    sketches = {
        name: (counted[name].values, _near_cuts(bins, counted[name].values))
        for name, bins in sketched.items()
        if name not in known or bins.labels != known[name].labels
    }
    if sketches and encoder.binning == "quantile":
        closer = reduced(partial(_count_closely, sketches), parts, _pool)
        states |= {name: states_of(name, counts) for name, counts in closer.items()}
    if sketched:  # A sketch has neither the means nor the counts of single values.
        bins: dict[Any, Any] = {name: states[name] for name in sketched}
        states |= reduced(partial(_summarise, bins, encoder, scale), parts, _pool_summaries)
    return dict(known) | states


def part_weights(part: tuple[pd.DataFrame, Any]) -> Floats:
    rows, weights = part
    return np.ones(len(rows)) if weights is None else checked_weights(weights, "A weight")


def _count(names: Sequence[Any], part: tuple[pd.DataFrame, Any]) -> dict[Any, ValueCounts]:
    weights = part_weights(part)
    return {name: ValueCounts.of(part[0][name], weights).thinned() for name in names}


def _near_cuts(states: Codebook, points: pd.Series) -> Any:
    is_cut = np.diff(states.encode(points), append=len(states) - 1) != 0
    return np.convolve(is_cut, np.ones(2 * _WINDOW + 1))[_WINDOW:-_WINDOW] > 0


def _count_closely(
    sketches: Mapping[Any, Any], part: tuple[pd.DataFrame, Any]
) -> dict[Any, ValueCounts]:
    """A value far from every cut counts as the top of its stretch."""
    counts_by_column = {}
    for name, (points, is_near) in sketches.items():
        exact = ValueCounts.of(part[0][name], part_weights(part))
        stretch = np.searchsorted(as_numbers(points), as_numbers(exact.values))
        stretch = stretch.clip(max=len(points) - 1)
        values = exact.values.where(is_near[stretch], points.take(stretch).reset_index(drop=True))
        counts_by_column[name] = ValueCounts.of(values, exact.weights)
    return counts_by_column


def _summarise(
    bins: Mapping[Any, Intervals],
    encoder: TableEncoder,
    scale: float,
    part: tuple[pd.DataFrame, Any],
) -> dict[Any, Any]:
    encoder = replace(encoder, weights=scale * part_weights(part))
    rows, _ = part
    return {n: encoder.with_states(x.with_summary(None), rows[n])[0] for n, x in bins.items()}


def _pool_summaries(parts: Sequence[dict[Any, Intervals]]) -> dict[Any, Intervals]:
    pooled = dict(parts[0])
    for name, states in pooled.items():
        if summaries := [summary for part in parts if (summary := part[name].summary)]:
            merge = partial(Histogram.merged, locate=states.locate_numbers)
            pooled[name] = states.with_summary(reduce(merge, summaries))
    return pooled


def _pool(parts: Sequence[dict[Any, ValueCounts]]) -> dict[Any, ValueCounts]:
    return {name: ValueCounts.pooled([part[name] for part in parts]) for name in parts[0]}


def _pool_thinly(parts: Sequence[dict[Any, ValueCounts]]) -> dict[Any, ValueCounts]:
    return {name: counts.thinned() for name, counts in _pool(parts).items()}
