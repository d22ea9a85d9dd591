"""Each variable's distribution in a network, beside that in a table.

A share is tested by the exact binomial, on as many cases as its weights and groups leave it. The
size of a gap is Cohen's h, which like a gap between means is in standard deviations.

See Cohen, Statistical Power Analysis for the Behavioral Sciences, 1988, chapter 6, and Korn and
Graubard, Confidence Intervals for Proportions with Small Expected Number of Positive Counts
Estimated from Survey Data, 1998.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betainc, ndtri, stdtr

from ...datasets._base.errors import TooLarge
from ...datasets.labels import BLANK
from ...reasoning import BayesNet, limits
from ...reasoning._base.limits import current_limits
from ...reasoning._jit.compiler import Floats
from ..evaluation.folds import Rows
from ..evaluation.uncertainty import Units
from .forecasts import Column, forecast

MEAN = "mean"
LEAST_EFFECT = 0.05
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_MOST_SAMPLES, _MOST_SAMPLED_CELLS = 200_000, 20_000_000
_SECONDS_FOR_A_QUERY = 2.0
_LEAST_UNITS = 10


class NetworkShares:
    """What a network expects before any evidence: exactly, or else by a sample from it."""

    def __init__(self, net: BayesNet, random: np.random.Generator) -> None:
        self.net, self._random = net, random
        self.samples = 0  # that any answer has rested on

    @cached_property
    def sample(self) -> pd.DataFrame:
        self.samples = min(_MOST_SAMPLES, _MOST_SAMPLED_CELLS // len(self.net.variables))
        return self.net.sample(self.samples, seed=self._random)

    @cached_property
    def _marginals(self) -> list[Floats]:
        with suppress(TooLarge), _quickly():
            if not self.net._model.regressions:
                ends = np.cumsum(list(map(len, self.net._model.states)))
                return np.split(self.net.marginals().to_numpy(), ends[:-1])
        return []

    def marginal(self, v: int) -> Floats:
        return self._marginals[v] if self._marginals else self._sampled([v])

    def joint(self, variables: list[int]) -> Floats:
        """Of categories, with the last changing fastest."""
        with suppress(TooLarge), _quickly():
            if self._marginals:
                names = [self.net._model.names.labels[v] for v in variables]
                return self.net.query(names).to_numpy(np.float64)
        return self._sampled(variables)

    def _sampled(self, variables: list[int]) -> Floats:
        shape = [len(self.net._model.states[v]) for v in variables]
        cells = np.ravel_multi_index([self.sample.iloc[:, v].cat.codes for v in variables], shape)
        return np.bincount(cells, minlength=math.prod(shape)) / len(cells)


def _quickly() -> Any:
    return limits(seconds=min(current_limits().seconds, _SECONDS_FOR_A_QUERY))


def compare_marginals(
    shares: NetworkShares, frame: pd.DataFrame, columns: dict[int, Column], units: Units
) -> pd.DataFrame:
    """A row for each state, and for a number's mean and each of five quantiles."""
    model, records = shares.net._model, []
    for v, column in columns.items():
        compare = _of_number if model.is_continuous(v) else _of_category
        blank = np.flatnonzero(column.codes <= BLANK)
        expected = _expected(shares.net, frame, blank, v)
        records += [
            (model.names.labels[v], *x) for x in compare(shares, v, column, expected, units)
        ]
    figures = ["network", "rows", "effect", "p_value"]
    table = pd.DataFrame(records, columns=["variable", "state", *figures], dtype=object)
    return table.astype(dict.fromkeys(figures, float))


def _expected(net: BayesNet, frame: pd.DataFrame, rows: Rows, v: int) -> Floats:
    """What the rest of each row says of its blank. The filled cells alone may be a biased few."""
    with suppress(TooLarge):
        if len(rows):
            return forecast(net, frame.take(rows), net._model.names.labels[v])
    return np.full((len(rows), len(net._model.states[v])), np.nan)


def _of_category(
    shares: NetworkShares, v: int, column: Column, expected: Floats, units: Units
) -> Iterator[tuple[Any, ...]]:
    blank, marginal = np.flatnonzero(column.codes <= BLANK), shares.marginal(v)
    states = shares.net._model.states[v].labels
    if units.are_cases:  # Every state then has the same number of them.
        filled = np.bincount(column.codes.clip(min=BLANK) + 1, units.weights, len(states) + 1)[1:]
        counts = filled + units.weights[blank] @ np.nan_to_num(expected)
        found, cases = counts / counts.sum(), _pooled(counts.sum(), shares.samples)
        yield from zip(states, marginal, found, *share_gap(marginal, found, cases), strict=True)
        return
    for code, state in enumerate(states):
        values = (column.codes == code).astype(np.float64)
        values[blank] = expected[:, code]
        yield state, *_share_test(marginal[code], values, units, shares.samples)


def _of_number(
    shares: NetworkShares, v: int, column: Column, expected: Floats, units: Units
) -> Iterator[tuple[Any, ...]]:
    assert column.numbers is not None
    drawn, is_blank = shares.sample.iloc[:, v].to_numpy(), column.codes <= BLANK
    filled = column.numbers.copy()
    filled[is_blank] = expected[:, 0]
    known, filled = units.take(~np.isnan(filled)), filled[~np.isnan(filled)]
    mean, spread = known.mean(filled), drawn.std() or abs(drawn[0]) * 1e-9 or 1e-300
    variance = max(known.variance(filled - mean), spread**2 / known.weights.sum())
    t = abs(mean - drawn.mean()) / (math.sqrt(variance + spread**2 / len(drawn)) or spread)
    effect = abs(mean - drawn.mean()) / spread
    yield MEAN, drawn.mean(), mean, effect, 2 * stdtr(max(known.size - 1, 1), -t)
    cuts = np.quantile(drawn, _QUANTILES).round(2 - math.floor(math.log10(spread)))
    if not (column.numbers[~is_blank] % 1).any():  # A whole number stands for those near it.
        cuts = np.floor(cuts) + 0.5
    for cut in np.unique(cuts) if drawn.std() and np.ptp(column.numbers[~is_blank]) else ():
        share, values = (drawn <= cut).mean(), (column.numbers <= cut).astype(np.float64)
        # Blanks fall on whichever side suits the network.
        if blanks := units.mean(is_blank.astype(np.float64)):
            values[is_blank] = np.clip((share - units.mean(values)) / blanks, 0, 1)
        yield f"at most {cut:.12g}", *_share_test(share, values, units, len(drawn))


def _share_test(
    network: float, values: Floats, units: Units, samples: int
) -> tuple[float, float, float, float]:
    """The network's share, the rows', the size of the gap, and its p-value."""
    if (is_unknown := np.isnan(values)).any():
        values, units = values[~is_unknown], units.take(~is_unknown)
    share, cases = units.mean(values), float(units.weights.sum())
    if min(units.take(values > 0).size, units.take(values < 1).size) < _LEAST_UNITS:
        # So few cannot show how alike a group's rows are, so they are taken to be the same.
        cases = min(cases, 1 / units.variance(np.ones(len(values))))
    elif variance := units.variance(values - share):
        cases = min(cases, units.mean((values - share) ** 2) / variance)
    cases = _pooled(cases, samples)
    effect, p_value = map(float, share_gap(np.array(network), np.array(share), cases))
    if units.size < len(values):  # The variance is itself estimated, from so many groups.
        p_value = float(2 * stdtr(max(units.size - 1, 1), float(ndtri(p_value / 2))))
    return network, share, effect, p_value


def _pooled(cases: float, samples: int) -> float:
    """The cases that have the variance of both the rows and any sample from the network."""
    return 1 / (1 / cases + 1 / samples) if samples else cases


def share_gap(network: Floats, rows: Floats, cases: float) -> tuple[Floats, Floats]:
    """The size of each gap between two shares, and its two-sided p-value."""
    network, rows = network.clip(0, 1), rows.clip(0, 1)
    hits, misses = rows * cases, (1 - rows) * cases
    so_many = np.where(hits > 0, betainc(hits, misses + 1, network), 1)
    so_few = np.where(misses > 0, betainc(misses, hits + 1, 1 - network), 1)
    effect = 2 * abs(np.arcsin(np.sqrt(network)) - np.arcsin(np.sqrt(rows)))
    return effect, np.minimum(1, 2 * np.minimum(so_many, so_few))


def shift_of(shares: Floats, towards: Floats, effect: float) -> Floats:
    """How far each share moves in a gap of that size."""
    angles = np.arcsin(np.sqrt(shares)) + np.where(towards > shares, effect, -effect) / 2
    return np.asarray(abs(np.sin(angles.clip(0, math.pi / 2)) ** 2 - shares)).clip(min=1e-12)
