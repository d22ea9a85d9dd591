"""What the trees may split on: the binned columns, and target statistics for many categories.

See Prokhorenkova and others, CatBoost: Unbiased Boosting with Categorical Features, 2018.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...datasets.encoded import Encoded
from ...datasets.labels import Codes
from ...reasoning._jit.compiler import Flags, Floats
from .._base.targets import Target
from ..binning.bins import MAX_BINS, Binned, Bytes, bin_numbers, quantile_edges
from .kernels.structures import WORD, Features

_MANY_CATEGORIES = 32
_STATISTIC_BINS = 32
_MOST_STATISTICS = 8  # of one column: one for each of the commonest classes
_PRIOR_ROWS = 2.0


class _Statistic(NamedTuple):
    """A category's mean of some outcome, shrunk towards that of all the rows."""

    codes: Codes  # with the blanks' last
    outcome: Floats  # by row, less its mean
    edges: Floats


class FeatureSet:
    """The table's columns are the first features, and their target statistics follow."""

    def __init__(self, table: Encoded, target: Target, weights: Floats, max_bins: int) -> None:
        self._binned, self._weights = Binned.of(table, max_bins), weights
        self._statistics: list[_Statistic] = []
        schema, sizes = table.schema, self._binned.sizes.tolist()
        columns = list(range(len(sizes)))
        # By feature that comes from categories: each code's bin, and last the blanks'.
        self.category_bins = dict(self._binned.category_bins)
        for column in self._binned.category_bins:
            if sizes[column] <= min(_MANY_CATEGORIES, max_bins):
                continue
            card = int(schema.cards[column])
            codes = table.codes[schema.slots[column]] % np.int32(card + 1)
            totals = np.bincount(codes, weights, card + 1) + _PRIOR_ROWS
            for outcome in _outcomes(target, weights):
                means = np.bincount(codes, weights * outcome, card + 1) / totals
                edges = quantile_edges(means[codes], _STATISTIC_BINS)
                self._statistics.append(_Statistic(codes, outcome, edges))
                self.category_bins[len(columns)] = bin_numbers(means, edges)
                columns.append(column)
                sizes.append(len(edges))
        self.columns, self.sizes = np.array(columns), np.array(sizes)  # by feature
        self.has_blanks = self._binned.cells.min(axis=1) == 0  # by column
        self.edges = np.zeros((len(columns), MAX_BINS + 1))  # by feature and bin
        for column, edges in self._binned.edges.items():
            self.edges[column, : len(edges)] = edges
        self.bytes_each = 2 * len(columns) * len(table) if self._statistics else 0  # for a booster
        self._shared = None if self._statistics else self._with_cells(self._binned.cells)

    def features(self, is_held_out: Flags, key: int) -> Features:
        """A row's statistics are of the rows before it in a random order, but none held out."""
        if self._shared is not None:
            return self._shared
        shuffled = np.random.default_rng(key).permutation(len(is_held_out))
        shuffled = shuffled[np.argsort(is_held_out[shuffled], kind="stable")]
        weights = np.where(is_held_out, 0, self._weights)
        added = [_ordered_bins(statistic, shuffled, weights) for statistic in self._statistics]
        return self._with_cells(np.vstack([self._binned.cells, *added]))

    def _with_cells(self, cells: Bytes) -> Features:
        count, rows = cells.shape
        words = np.zeros((-(-count // WORD), rows, WORD), np.uint8)
        for first in range(0, rows, 16384):  # A block's words stay in the cache.
            for feature in range(count):
                block = slice(first, first + 16384)
                words[feature // WORD, block, feature % WORD] = cells[feature, block]
        starts = np.cumsum([0, *self.sizes, *[1] * (-count % WORD + 1)])
        is_category = np.isin(np.arange(count), list(self._binned.category_bins))
        return Features(cells, words.view(np.uint64)[:, :, 0], starts, is_category)

    def groups(self, column: int) -> tuple[NDArray[Any], dict[int, Bytes]]:
        """Categories that no feature tells apart are a group, and those like blanks are -1.

        It gives each category's group, and by feature each group's bin.
        """
        features = np.flatnonzero(self.columns == column).tolist()
        bins = np.array([self.category_bins[feature] for feature in features])
        if len(features) == 1:
            every = np.arange(1, max(self.sizes[column], 2), dtype=np.uint8)
            return bins[0, :-1].astype(int) - 1, {column: every}
        distinct, groups = np.unique(bins, axis=1, return_inverse=True)
        groups = np.where(groups == groups[-1], -1, groups)[:-1]
        return groups, dict(zip(features, distinct, strict=True))


def _outcomes(target: Target, weights: Floats) -> list[Floats]:
    outcomes = [target.values]
    if target.classes is not None:
        commonest = np.argsort(-np.bincount(target.values, weights), kind="stable")
        most = _MOST_STATISTICS if len(commonest) > 2 else 1
        outcomes = [target.values == code for code in commonest[:most]]
    return [outcome - np.average(outcome, weights=weights) for outcome in outcomes]


def _ordered_bins(statistic: _Statistic, shuffled: NDArray[Any], weights: Floats) -> Bytes:
    order = shuffled[np.argsort(statistic.codes[shuffled], kind="stable")]
    counts = np.bincount(statistic.codes)
    firsts = (counts.cumsum() - counts).repeat(counts)

    def sums_before(amounts: Floats) -> Any:
        running = amounts.cumsum() - amounts
        return running - running[firsts]

    weights, means = weights[order], np.empty(len(order))
    means[order] = sums_before(weights * statistic.outcome[order]) / (
        sums_before(weights) + _PRIOR_ROWS
    )
    return bin_numbers(means, statistic.edges)
