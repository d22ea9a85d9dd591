"""What the trees may split on: the binned columns, and target statistics for many categories.

See Prokhorenkova and others, CatBoost: Unbiased Boosting with Categorical Features, 2018.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...datasets.encoded import Encoded
from ...datasets.labels import Codes
from .._base.groups import Groups
from ..binning.bins import BLANK_BIN, MAX_BINS, Binned, Bytes, bin_numbers, quantile_edges
from .bundles import bundled
from .kernels.statistics import running_means
from .kernels.structures import SOFTMAX
from .problem import Problem

_MANY_CATEGORIES = 32
_STATISTIC_BINS = 32
_MOST_STATISTICS = 8  # of one column: one for each of the commonest classes
_PRIOR_ROWS = 2.0
_ROWS_WORTH_TWO_ORDERS = 1_000_000


class FeatureSet:
    """The table's columns are the first features, and their target statistics follow.

    A statistic is a category's shrunk mean target. In training, a row's is of the rows before it in
    a random order, less those of its own group. Each order gives one of the `variants`.
    """

    def __init__(
        self,
        table: Encoded,
        problem: Problem,
        max_bins: int,
        key: int,
        row_groups: Callable[[], Groups | None],
    ) -> None:
        binned, schema = Binned.of(table, max_bins), table.schema
        columns, sizes = list(range(len(binned.sizes))), binned.sizes.tolist()
        # By feature that comes from categories: each code's bin, and last the blanks'.
        self.category_bins = dict(binned.category_bins)
        many = [x for x in binned.category_bins if sizes[x] > min(_MANY_CATEGORIES, max_bins)]
        count = 2 if many and len(table) <= _ROWS_WORTH_TWO_ORDERS else 1
        added: list[list[Bytes]] = [[] for _ in range(count)]
        for column in many:
            size = int(schema.cards[column]) + 1
            codes = table.codes[schema.slots[column]] % np.int32(size)
            statistics = _statistics(codes, size, problem, key + column, count, row_groups())
            for bins, bin_count, cells in statistics:
                self.category_bins[len(columns)] = bins
                columns.append(column)
                sizes.append(bin_count)
                for variant, some in zip(added, cells, strict=True):
                    variant.append(some)
        self.columns, self.sizes = np.array(columns), np.array(sizes)  # by feature
        self.has_blanks = binned.cells.min(axis=1) == BLANK_BIN  # by column
        self.edges = np.zeros((len(columns), MAX_BINS + 1))  # by feature and bin
        for column, edges in binned.edges.items():
            self.edges[column, : len(edges)] = edges
        is_category = np.isin(np.arange(len(columns)), list(binned.category_bins))
        is_category &= self.sizes > 3  # Thresholds can part two categories and blanks in every way.
        tables = [np.vstack([binned.cells, *some]) if some else binned.cells for some in added]
        lowest = {feature: int(bins[0]) for feature, bins in self.category_bins.items()}
        zeros = [lowest.get(feature, BLANK_BIN + 1) for feature in range(len(columns))]
        self.variants = [bundled(cells, self.sizes, zeros, is_category) for cells in tables]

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


def _random_order(
    codes: Codes, groups: Groups | None, random: np.random.Generator
) -> tuple[Groups, Any]:
    """With each group's rows together. And for each row, the first of its group and category."""
    if groups is None:
        return random.permutation(len(codes)), slice(None)
    keys = random.permutation(groups.max() + 1)[groups] * (int(codes.max()) + 1) + codes
    _, firsts, members = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(members, kind="stable"), firsts[members]


def _statistics(
    codes: Codes, size: int, problem: Problem, key: int, orders: int, groups: Groups | None
) -> Iterator[tuple[Bytes, int, list[Bytes]]]:
    """Of each statistic: the categories' bins, the number of bins, and by order the rows' bins."""
    target, weights, random = problem.target, problem.weights, np.random.default_rng(key)
    totals = np.bincount(codes, weights, size) + _PRIOR_ROWS
    commonest = np.argsort(-problem.baseline, kind="stable")[:_MOST_STATISTICS]
    for code in commonest:
        outcome = 1.0 * (target == code) if problem.loss == SOFTMAX else target
        outcome = outcome - np.average(outcome, weights=weights)
        means = np.bincount(codes, weights * outcome, size) / totals
        edges, cells = quantile_edges(means[codes], _STATISTIC_BINS), []
        for _ in range(orders):
            prior, running = (np.zeros(size), np.full(size, _PRIOR_ROWS)), outcome.copy()
            order, firsts = _random_order(codes, groups, random)
            running_means(order, codes, running, weights, *prior)
            cells.append(bin_numbers(running[firsts], edges))
        yield bin_numbers(means, edges), len(edges), cells
