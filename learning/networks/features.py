"""The columns of a table as the features of linear models.

- A category has an indicator for each state but its commonest.
- A number is standardised. If it is skewed, capped or mostly zeros, its normal scores may stand in
  for it: the quantiles of a Gaussian at its ranks, with ties at their middle rank. They do so if a
  few rows would otherwise decide its correlations, or if the table is more nearly linear in them
  and the skew is not that of its blanks.
- Where a line would miss most of what a number tells of another variable, as with a U shape, that
  pair also has indicators for the number's bins.

It costs a sort of each number, and a few matrix products on at most 20,000 rows.

See Liu, Lafferty and Wasserman, The Nonparanormal, 2009, and Andrews, Ramsey and Cooper, Learning
High-Dimensional Directed Acyclic Graphs with Mixed Data-Types, 2019.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from ...datasets._base.threads import map_columns
from ...datasets.histograms import value_counts
from ...reasoning._jit.compiler import Flags, Floats, Ints
from .discrete_table import DiscreteTable

_MOST_INDICATORS = 64  # for one category. Its rarer states count as its commonest.
_MOST_INDICATORS_IN_ALL = 3000
_ROWS_TO_CHOOSE_ON = 20_000
_CELLS_AT_ONCE = 1 << 21
# Bounds on the share of a column's variance that its normal scores leave unexplained.
_GAUSSIAN_SHORTFALL = 15  # over the rows. A Gaussian sample has about 3.
_WILD_SHORTFALL = 0.4  # An exponential has 0.18, and the standard lognormal 0.42.
_WILD_LEVERAGE = 0.05  # the share of the variance that one row has
_SELECTING_Z = 5.0
_LEAST_CURVE = 0.02  # the share of a variance that bins must add


class _Standardised(NamedTuple):
    numbers: Floats
    log_deviation: float
    rows: float  # that are not blank


@dataclass(frozen=True)
class Features:
    """Each variable has a block of features: its number, if it has one, and then its indicators."""

    table: DiscreteTable
    numbers: dict[int, Floats]  # by variable: standardised, with NaN for a blank
    log_deviations: Floats  # by variable: what standardising took out
    indicated: list[Ints]  # by variable: the states that have indicators
    is_curved: Flags  # by child and parent: whether the child depends on the number's bins too

    @classmethod
    def of(cls, table: DiscreteTable) -> "Features":
        """Choose the features of a table that has `numbers`."""
        size, variables = len(table.names), list(map(table.names.code, table.numbers))
        sample = slice(None, None, math.ceil(table.rows / _ROWS_TO_CHOOSE_ON))
        numbers, log_deviations = {}, np.zeros(size)
        selects = _selections(table, sample)
        columns = _linearised(table, sample, np.asarray(selects[variables].any(axis=1)))
        for v, column in zip(variables, columns, strict=True):
            numbers[v], log_deviations[v], _ = column
        states = _states_to_indicate(table)
        of_categories = [x[:0] if v in numbers else x for v, x in enumerate(states)]
        straight = cls(table, numbers, log_deviations, of_categories, np.zeros((size, size), bool))
        is_curved = _curved_pairs(straight, states, sample)
        is_curved[:, variables] &= ~selects  # There a blank at the mean would bend a line.
        indicated = [states[v] if is_curved[:, v].any() else of_categories[v] for v in range(size)]
        return replace(straight, indicated=indicated, is_curved=is_curved)

    @property
    def is_number(self) -> Flags:
        return np.isin(np.arange(len(self.indicated)), list(self.numbers))

    @property
    def sizes(self) -> Ints:
        """The number of features in each variable's block."""
        return np.array([(v in self.numbers) + len(x) for v, x in enumerate(self.indicated)])

    @property
    def starts(self) -> Ints:
        return np.cumsum(sizes := self.sizes) - sizes

    @property
    def widths(self) -> Ints:
        """By child and parent: how many of the parent's features the child's model has."""
        return np.where(self.is_number & ~self.is_curved, 1, self.sizes)

    def extremes(self) -> Floats:
        """By variable: the greatest square of its standardised number or indicators."""
        extremes, weights = np.zeros(len(self.indicated)), self.table.weights
        for v, (codes, states) in enumerate(zip(self.table.codes, self.indicated, strict=True)):
            if v in self.numbers:
                extremes[v] = np.fmax.reduce(abs(self.numbers[v])) ** 2
            if len(states):
                counts = np.bincount(codes + 1, weights)[1:]
                extremes[v] = max(extremes[v], counts.sum() / max(counts[states[-1]], 1) - 1)
        return extremes

    def block(self, rows: slice) -> Floats:
        """By feature and row, with NaN for a blank."""
        codes = self.table.codes[:, rows]
        block = np.empty((self.sizes.sum(), codes.shape[1]))
        for v, (start, states) in enumerate(zip(self.starts.tolist(), self.indicated, strict=True)):
            if v in self.numbers:
                block[start], start = self.numbers[v][rows], start + 1
            if len(states):
                indicators = block[start : start + len(states)]
                indicators[:] = codes[v] == states[:, None]
                indicators[:, codes[v] < 0] = np.nan
        return block

    def spans(self) -> Iterator[slice]:
        """Of rows, each small enough for a `block`."""
        step = max(1000, _CELLS_AT_ONCE // int(self.sizes.sum()))
        return (slice(first, first + step) for first in range(0, self.table.rows, step))


def normal_scores(numbers: Floats, weights: Floats | None) -> Floats:
    """The Gaussian quantile at each number's middle rank. NaN stays NaN."""
    values, counts = value_counts(numbers, weights)
    places = np.unique(numbers, return_inverse=True)[1]  # NaN comes last.
    scores: Floats = np.append(_scores_of_values(counts), np.nan)[places.clip(max=len(values))]
    return scores


def _scores_of_values(counts: Floats) -> Floats:
    middles = (counts.cumsum() - counts / 2) / counts.sum()
    scores: Floats = scipy.special.ndtri(middles.clip(1e-15, 1 - 1e-15))
    return scores


def _standardised(numbers: Floats, weights: Floats | None) -> _Standardised:
    is_known = ~np.isnan(numbers)
    known, weights = numbers[is_known], None if weights is None else weights[is_known]
    scale = abs(known).max() or 1.0  # so that no square overflows
    mean = np.average(known := known / scale, weights=weights)
    deviation = math.sqrt(np.average((known - mean) ** 2, weights=weights)) or 1.0
    rows = len(known) if weights is None else weights.sum()
    return _Standardised((numbers / scale - mean) / deviation, math.log(deviation * scale), rows)


def _shortfall(numbers: Floats, weights: Floats | None) -> float:
    """One less the Shapiro-Francia statistic of standardised numbers."""
    values, counts = value_counts(numbers, weights)
    scores = _scores_of_values(counts)
    scores -= scores @ counts / counts.sum()
    spread = scores**2 @ counts * counts.sum()
    return float(1 - (scores * values @ counts) ** 2 / spread) if spread else 0.0


def _linearised(table: DiscreteTable, sample: slice, is_selected: Flags) -> list[_Standardised]:
    """Each of the table's numbers, as it is or as normal scores, and standardised."""
    weights, given = table.weights, list(table.numbers.values())
    columns = map_columns(lambda x: _standardised(x, weights), given, table.rows)
    shortfalls = np.array(
        map_columns(lambda x: _shortfall(x.numbers, weights), columns, table.rows)
    )
    rows = np.array([x.rows for x in columns])
    leverages = np.array([np.fmax.reduce(abs(x.numbers)) ** 2 for x in columns]) / rows
    is_skewed = shortfalls > np.minimum(_GAUSSIAN_SHORTFALL / rows, _WILD_SHORTFALL)
    is_wild = is_skewed & ((shortfalls > _WILD_SHORTFALL) | (leverages > _WILD_LEVERAGE))
    is_skewed &= is_wild | ~is_selected  # Such blanks skew what they leave.

    def ranked(column: int) -> _Standardised:
        return _standardised(normal_scores(given[column], weights), weights)

    def linearity(candidates: list[_Standardised]) -> float:
        """Twice the information that linear relations hold, with a ridge for want of rows."""
        block = _centred(np.array([x.numbers[sample] for x in candidates]), table, sample)
        ridge = np.eye(len(block)) * len(block) / min(table.total_weight, _ROWS_TO_CHOOSE_ON)
        return -float(np.linalg.slogdet(block @ block.T + ridge)[1])

    all_ranked, skewed = list(columns), np.flatnonzero(is_skewed).tolist()
    for column, scores in zip(skewed, map_columns(ranked, skewed, table.rows), strict=True):
        all_ranked[column] = scores
        if is_wild[column]:
            columns[column] = scores
    if (is_skewed & ~is_wild).any() and linearity(all_ranked) > linearity(columns) + 1e-9:
        return all_ranked
    return columns


def _selections(table: DiscreteTable, sample: slice) -> Flags:
    """By variable and number: whether the one is blank more often as the other rises, or falls."""
    is_blank = table.codes[:, sample] < 0
    selects = np.zeros((len(is_blank), len(table.numbers)), bool)
    if (gappy := np.flatnonzero(is_blank.any(axis=1))).size:
        numbers = np.array([_standardised(x, None).numbers[sample] for x in table.numbers.values()])
        blanks = _centred(is_blank[gappy].astype(np.float64), table, sample)
        correlations = blanks @ _centred(numbers, table, sample).T
        rows = table.total_weight * is_blank.shape[1] / table.rows
        selects[gappy] = correlations**2 * rows > _SELECTING_Z**2
    return selects


def _centred(block: Floats, table: DiscreteTable, sample: slice) -> Floats:
    """Rows of length 1 whose products are correlations, with each blank at its feature's mean."""
    weights = np.ones(block.shape[1]) if table.weights is None else table.weights[sample]
    is_known = ~np.isnan(block)
    block = np.where(is_known, block, 0)
    block -= (block @ weights / (is_known @ weights).clip(min=1e-300))[:, None]
    block *= is_known * np.sqrt(weights)
    block /= np.sqrt(np.einsum("ij,ij->i", block, block)).clip(min=1e-9)[:, None]
    return block


def _states_to_indicate(table: DiscreteTable) -> list[Ints]:
    """Of each variable, those that occur, from the second commonest on."""
    states = []
    for codes in table.codes:
        counts = np.bincount(codes + 1, table.weights)[1:]
        states.append(np.argsort(-counts, kind="stable")[1 : np.count_nonzero(counts)])
    sizes, most = np.array([len(x) for x in states]), _MOST_INDICATORS
    while sizes.clip(max=most).sum() > _MOST_INDICATORS_IN_ALL:
        most -= 1
    return [x[:most] for x in states]


def _curved_pairs(straight: Features, states: list[Ints], sample: slice) -> Flags:
    """By child and parent: whether the number's bins add more than its line tells, and pay."""
    table, starts, sizes = straight.table, straight.starts, straight.sizes
    features = _centred(straight.block(sample), table, sample)
    rows = table.total_weight * features.shape[1] / table.rows
    owners = np.repeat(np.eye(len(sizes)), sizes, axis=0)  # by feature and variable
    is_curved, numbers = np.zeros_like(straight.is_curved), list(straight.numbers)
    most = max(len(states[v]) for v in numbers)
    for parents in np.array_split(
        numbers, math.ceil(len(numbers) * features.shape[1] / _CELLS_AT_ONCE)
    ):
        codes = table.codes[parents, None, sample]
        wanted = np.full((len(parents), most, 1), -2)
        for row, v in zip(wanted, parents, strict=True):
            row[: len(states[v]), 0] = states[v]
        bins: Floats = np.where(codes < 0, np.nan, codes == wanted).reshape(-1, features.shape[1])
        bins = _centred(bins, table, sample).reshape(len(parents), most, features.shape[1])
        basis = np.concatenate([features[starts[parents], None], bins], axis=1)
        products = np.tensordot(basis, features, (2, 1))
        slopes = np.linalg.solve(basis @ basis.mT + 1e-9 * np.eye(most + 1), products)
        by_line = products[:, 0] ** 2 @ owners
        by_bins = (slopes * products).sum(axis=1) @ owners - by_line
        price = sizes * most * math.log(max(rows, 2)) + 2 * math.log(len(sizes))
        is_curved[:, parents] = (
            by_bins > np.maximum(by_line, np.maximum(price / rows, _LEAST_CURVE))
        ).T
    np.fill_diagonal(is_curved, False)
    return is_curved
