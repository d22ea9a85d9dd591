"""Tests of conditional independence that hold up under sparse tables, curves, weights and groups.

`independences` describes them, and gives their sources.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import chdtrc, xlogy

from ...datasets.sample_design import SampleDesign
from ...reasoning._jit.compiler import Floats, Ints
from ..networks.counts import MOST_CELLS
from ..networks.discrete_table import DiscreteTable
from ..networks.features import normal_scores
from ..networks.independence import ROWS_PER_FREEDOM
from .splits import units_of

_LEAST_CASES = 10  # beyond those that the regression uses up
_MOST_INDICATORS = 12
_CELLS_TO_DRAW, _LEAST_DRAWS, _MOST_DRAWS = 20_000, 10, 100
_MOST_CASES_TO_DRAW = 1e9  # NumPy's limit
_KNOTS = (-1.3, -0.5, 0.5, 1.3)  # in normal scores
_LEAST_VARIANCE = 1e-5  # A feature that is determined is independent of all else.


class Dependence(NamedTuple):
    cases: float
    effect: float  # a partial correlation, or the one that would carry as much information
    p_value: float


class RobustTest:
    """The table's variables are named by their places."""

    def __init__(
        self, table: DiscreteTable, design: SampleDesign, random: np.random.Generator
    ) -> None:
        self._table, self._random = table, random
        self._units = units_of(design, table.rows)
        self._is_plain = self._units.are_cases
        self._scores = cache(lambda v: normal_scores(table.numbers[v], table.weights))
        self._cells = lru_cache(2)(self._cells_of)
        self._regression = lru_cache(2)(self._regression_on)

    def __call__(self, x: int, y: int, given: tuple[int, ...]) -> Dependence | None:
        """On the rows that have them all. It is None if those are too few."""
        members = [*given, x, y]
        rows = np.flatnonzero(self._table.codes[members].min(axis=0) >= 0)
        if self._units.weights[rows].sum() < _LEAST_CASES:
            return None
        if not self._is_plain or any(v in self._table.numbers for v in members):
            return self._of_residuals(x, y, given, rows)
        return self._of_counts(x, y, self._cells(given)[rows], rows)

    def _cells_of(self, variables: tuple[int, ...]) -> Ints:
        """A number for each setting that occurs."""
        cells = np.zeros(self._table.rows, np.int64)
        for v in variables:
            cells = pd.factorize(cells * (self._table.cards[v] + 1) + self._table.codes[v] + 1)[0]
        return cells

    def _of_counts(self, x: int, y: int, strata: Ints, rows: Ints) -> Dependence | None:
        shape = int(strata.max()) + 1, *self._table.cards[[x, y]].tolist()
        if math.prod(shape) > MOST_CELLS:
            return None
        weights = self._units.weights[rows]
        cells = np.ravel_multi_index((strata, *self._table.codes[[x, y]][:, rows]), shape)
        counts = np.bincount(cells, weights, math.prod(shape)).reshape(shape)
        statistic = _g_statistics(counts).sum()
        mean, variance = _null_moments(counts, self._random)
        scale = max(1.0, variance / mean / 2) if mean else 1.0
        p_value = chdtrc(max(1.0, mean / scale), statistic / scale)
        return Dependence(weights.sum(), _correlation((statistic - mean) / counts.sum()), p_value)

    def _of_residuals(
        self, x: int, y: int, given: tuple[int, ...], rows: Ints
    ) -> Dependence | None:
        units = self._units.take(rows)
        cases, regression = units.weights.sum(), self._regression(given, rows.tobytes())
        if (freedom := cases - regression.rank) < _LEAST_CASES:
            return None
        features = self._features(x, rows), self._features(y, rows)
        if x in self._table.numbers:  # to find a U shape too
            features = np.c_[features[0], features[0] ** 2], features[1]
        sides = [_whitened(regression.residuals(f), units.weights) for f in features]
        products = _products(*sides)
        if not products.shape[1]:
            return Dependence(cases, 0.0, 1.0)
        correlations = units.weights @ products / cases
        # Two rare states may never meet, and their products then seem to vary too little.
        least = np.minimum.outer(*(list(map(units.variance, side.T)) for side in sides)).ravel()
        variances = np.maximum(list(map(units.variance, products.T)), least.clip(min=1 / cases))
        statistic = (correlations**2 / variances).sum() * freedom / cases
        shared = (correlations**2).sum() - variances.sum() * cases / freedom
        return Dependence(
            cases, math.sqrt(np.clip(shared, 0, 1)), chdtrc(len(correlations), statistic)
        )

    def _features(self, v: int, rows: Ints) -> Floats:
        if v in self._table.numbers:
            return np.asarray(self._scores(v)[rows, None])
        return _indicators(self._table.codes[v, rows])

    def _regression_on(self, given: tuple[int, ...], rows_as_bytes: bytes) -> "_Regression":
        """A mean for each cell. A number also has curves, and slopes by the categories' cell."""
        rows, numbers = np.frombuffer(rows_as_bytes, np.intp), self._table.numbers
        weights, cells = self._units.weights[rows], self._cells(given)[rows]
        of_categories = self._cells(tuple(v for v in given if v not in numbers))[rows]
        if len(np.unique(cells)) > weights.sum() / _LEAST_CASES:
            cells = of_categories
        columns = [np.empty((len(rows), 0))]
        for v in filter(numbers.__contains__, given):
            scores, line = self._features(v, rows), _standardised(numbers[v][rows, None])
            columns += [line, scores, (scores - _KNOTS).clip(min=0)]
            columns += [line * _indicators(of_categories), _indicators(self._table.codes[v, rows])]
        basis = np.hstack(columns)
        basis = _whitened(basis - _cell_means(basis, cells, weights), weights, 1e-9)
        return _Regression(cells, basis, weights, len(np.unique(cells)) + basis.shape[1])


class _Regression(NamedTuple):
    cells: Ints
    basis: Floats  # whitened, and of mean 0 in each cell
    weights: Floats
    rank: int

    def residuals(self, features: Floats) -> Floats:
        features = features - _cell_means(features, self.cells, self.weights)
        slopes = self.basis.T * self.weights @ features / self.weights.sum()
        return np.asarray(features - self.basis @ slopes)


def _standardised(numbers: Floats) -> Floats:
    numbers = numbers / (abs(numbers).max() or 1.0)
    return np.asarray((numbers - numbers.mean()) / (numbers.std() or 1.0))


def _indicators(codes: Ints) -> Floats:
    """By row, for the commonest states."""
    counts = np.bincount(codes)
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_INDICATORS, (counts > 0).sum())]
    return np.asarray(codes[:, None] == commonest, np.float64)


def _cell_means(values: Floats, cells: Ints, weights: Floats) -> Floats:
    """By row."""
    sums = np.asarray(csr_array((weights, (cells, np.arange(len(cells))))) @ values)
    return np.asarray(sums[cells] / np.bincount(cells, weights)[cells, None])


def _whitened(features: Floats, weights: Floats, least: float = _LEAST_VARIANCE) -> Floats:
    variances, axes = np.linalg.eigh(features.T * weights @ features / weights.sum())
    return np.asarray(features @ (axes[:, variances > least] / variances[variances > least] ** 0.5))


def _products(first: Floats, second: Floats) -> Floats:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def _correlation(g_for_each_case: float) -> float:
    """That of two Gaussians with the same mutual information (Linfoot's)."""
    return math.sqrt(-math.expm1(-max(g_for_each_case, 0.0)))


def _expected(counts: Floats) -> Floats:
    across, down = counts.sum(axis=-1, keepdims=True), counts.sum(axis=-2, keepdims=True)
    return np.asarray(across * down / across.sum(axis=-2, keepdims=True).clip(min=1e-300))


def _g_statistics(counts: Floats) -> Floats:
    """Of the tables in the last two axes."""
    ratios = counts / _expected(counts).clip(min=1e-300)
    return np.asarray(2 * xlogy(counts, ratios).sum(axis=(-2, -1))).clip(min=0)


def _null_moments(counts: Floats, random: np.random.Generator) -> tuple[float, float]:
    """The mean and variance of G: those of chi squared in full strata, and else by drawing."""
    expected = _expected(counts)
    heights, widths = ((counts.sum(axis=axis) > 0).sum(axis=1) for axis in (2, 1))
    freedoms = (heights - 1).clip(min=0) * (widths - 1)
    is_sparse = ((expected > 0) & (expected < ROWS_PER_FREEDOM)).any(axis=(1, 2)) & (freedoms > 0)
    is_sparse &= counts.sum(axis=(1, 2)) < _MOST_CASES_TO_DRAW / 2
    mean = float(freedoms[~is_sparse].sum())
    if not is_sparse.any():
        return mean, 2 * mean
    sparse = np.maximum(np.rint(counts[is_sparse]), counts[is_sparse] > 0).astype(np.int64)
    draws = int(np.clip(_CELLS_TO_DRAW // sparse.size, _LEAST_DRAWS, _MOST_DRAWS))
    statistics = _g_statistics(_shuffled(sparse, draws, random))
    variance = statistics.var(axis=0, ddof=1).sum() * (1 + 1 / draws)
    return mean + statistics.mean(axis=0).sum(), 2 * mean + variance


def _shuffled(counts: Ints, draws: int, random: np.random.Generator) -> Floats:
    """By draw, random tables with the same margins. SciPy's `random_table` takes one at a time."""
    tables = np.zeros((draws, *counts.shape))
    in_columns = np.tile(counts.sum(axis=1), (draws, 1, 1))
    for i in np.flatnonzero(counts.any(axis=(0, 2))):
        in_row, later = np.tile(counts[:, i].sum(axis=1), (draws, 1)), in_columns.sum(axis=2)
        for j in np.flatnonzero(counts.any(axis=(0, 1))):
            later -= in_columns[..., j]
            tables[..., i, j] = cell = random.hypergeometric(in_columns[..., j], later, in_row)
            in_row -= cell
            in_columns[..., j] -= cell
    return tables
