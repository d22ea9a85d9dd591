"""Design effects: how many rows of a grouped table tell as much as one independent row.

An estimate is a sum over the rows. Its design effect is its variance with the terms of each group
added first (the sandwich estimator), over its variance if the rows were independent. For a pair of
variables the terms are the products of their features, and for a node its residuals. Several
features' effects are averaged, as in Rao and Scott's first-order correction.

A table's weights are divided by the effect that is common to its pairs: their lower quartile. Pairs
and nodes with more, such as those that never change within a person, are dealt with one by one.
Each costs a pass over the rows, or over about 50,000 of them.

See Rao and Scott, The Analysis of Categorical Data from Complex Sample Surveys, 1981, and Liang and
Zeger, Longitudinal Data Analysis Using Generalized Linear Models, 1986.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
import scipy

from ...datasets.intervals import Intervals
from ...reasoning._jit.compiler import Flags, Floats, Ints
from ...reasoning._jit.hash_table import distinct_rows
from .discrete_table import DiscreteTable
from .scores import FamilyScore

_MOST_INDICATORS = 4  # of a category: its commonest states
_MOST_PAIRS = 200
_MOST_ROWS, _LEAST_GROUPS = 50_000, 1000
_STANDARD_ERRORS = 2.5  # An effect that is nearer than this to a smaller one counts as that.


class DesignEffects:
    """Of a table whose rows have these group codes."""

    def __init__(self, table: DiscreteTable, groups: Ints) -> None:
        count, cases = int(groups.max()) + 1, table.total_weight
        if (share := max(_MOST_ROWS / table.rows, _LEAST_GROUPS / count)) < 1:
            rows = np.flatnonzero((np.random.default_rng(0).random(count) < share)[groups])
            table, groups = table.take(rows), groups[rows]
        self._table = table
        self._weights = np.ones(table.rows) if table.weights is None else table.weights
        places = groups, np.arange(table.rows)
        self._totals: Any = scipy.sparse.csr_array((self._weights, places))
        sizes = np.bincount(groups, self._weights / self._weights.sum())
        self._noise = 1 + _STANDARD_ERRORS * math.sqrt(2 * sizes @ sizes)
        self._features, self._of_pair = cache(self._features_of), cache(self._estimate_of_pair)
        varied = [v for v in range(len(table.names)) if self._features(v).any()]
        pairs = list(combinations(varied, 2))
        effects = [self._of_pair(*pair) for pair in pairs[:: 1 + len(pairs) // _MOST_PAIRS]]
        effects = effects or [self._effect(self._features(v)) for v in varied] or [1.0]
        self.common = self._at_least(_copies(table, groups), float(np.quantile(effects, 0.25)))
        self._log_rows = math.log(max(cases / self.common, 2))

    def discounted(self, table: DiscreteTable) -> DiscreteTable:
        """With its weights divided by the common effect."""
        weights = np.ones(table.rows) if table.weights is None else table.weights
        return table if self.common == 1 else replace(table, weights=weights / self.common)

    def of_pair(self, a: int, b: int) -> float:
        """What is left after the common effect, and so at least 1."""
        return self._at_least(self.common, self._of_pair(min(a, b), max(a, b))) / self.common

    def of_node(self, v: int, parents: Sequence[int]) -> float:
        """Likewise: that of its level given the parents, or that of their effects if it is more."""
        residuals, of_slopes = self._features(v), 0.0
        if parents:
            given, roots = np.hstack([*map(self._features, parents)]), self._weights[:, None] ** 0.5
            slopes = np.linalg.lstsq(given * roots, residuals * roots)[0]
            residuals = (residuals - given @ slopes) * (self._table.codes[v, :, None] >= 0)
            of_slopes = self._effect(_products(residuals, given))
        return self._at_least(self.common, max(self._effect(residuals), of_slopes)) / self.common

    def is_uneven(self, edges: Flags) -> bool:
        return any(self.of_pair(a, b) > 1 for a, b in np.argwhere(edges).tolist())

    def pruned(
        self, edges: Flags, required: Flags, score: FamilyScore, log_likelihood: FamilyScore
    ) -> Flags:
        """Without the edges that do not pay once their gain is divided by their own effect."""
        edges = edges.copy()
        for child, is_parent in enumerate(edges.T):
            while parents := np.flatnonzero(is_parent).tolist():
                effects = np.array([self.of_pair(child, v) for v in parents])
                if not (is_open := (effects > 1) & ~required[parents, child]).any():
                    break
                scores, fits = (x.neighbours(child, parents, None) for x in (score, log_likelihood))
                gains = fits[child] - fits[parents]
                penalties = gains - (scores[child] - scores[parents])
                # BIC charges the log of the rows, which are fewer too.
                penalties *= (1 - np.log(effects) / self._log_rows).clip(min=0.5)
                gains = np.where(is_open, gains / effects - penalties, np.inf)
                if not gains.min() < 0:
                    break
                is_parent[parents[gains.argmin()]] = False
        return edges

    def _at_least(self, least: float, estimate: float) -> float:
        return estimate if estimate > least * self._noise else least

    def _estimate_of_pair(self, a: int, b: int) -> float:
        return self._effect(_products(self._features(a), self._features(b)))

    def _effect(self, terms: Floats) -> float:
        terms = terms - np.average(terms, axis=0, weights=self._weights)
        independent = self._weights @ terms**2
        varies = independent > 1e-18 * self._weights.sum()
        grouped = ((self._totals @ terms[:, varies]) ** 2).sum(axis=0)
        return float(np.mean(grouped / independent[varies])) if varies.any() else 0.0

    def _features_of(self, v: int) -> Floats:
        """By row and feature, centred, with 0 for a blank. Bins are in order, so they are one."""
        codes = self._table.codes[v]
        known = codes >= 0
        if isinstance(self._table.states[v], Intervals):
            features = codes[:, None].astype(np.float64)
        else:
            counts = np.bincount(codes[known], self._weights[known], minlength=1)
            count = min(max(np.count_nonzero(counts) - 1, 1), _MOST_INDICATORS)
            states = np.argsort(-counts.round(6), kind="stable")[:count]
            features = (codes[:, None] == states).astype(np.float64)
        weights = self._weights * known
        centred: Floats = features - weights @ features / max(weights.sum(), 1e-300)
        centred[~known] = 0
        return centred


def _copies(table: DiscreteTable, groups: Ints) -> float:
    """The times that every case is repeated in its group.

    In a balanced panel many pairs have an effect under 1, which would hide some of the repeats.
    """
    kinds = distinct_rows(table.codes.T)[1]
    places = np.unique(groups * table.rows + kinds, return_inverse=True)[1]
    weights = table.weights
    are_counts = weights is not None and weights.sum() < 2**53 and not (weights % 1).any()
    times = np.bincount(places, weights if are_counts else None)
    return float(max(np.gcd.reduce(times.astype(np.int64)), 1))


def _products(first: Floats, second: Floats) -> Floats:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)
