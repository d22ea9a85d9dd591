"""Calibration: how often an event happened, by the probability that it was given.

It rests on three sums in each of ten bins, so the blocks of a long table can be added up.

See Guo, Pleiss, Sun and Weinberger, On Calibration of Modern Neural Networks, 2017.
"""

import math

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from ...reasoning._jit.compiler import Flags, Floats

_BINS = 10


def calibration_bins(probabilities: Floats) -> NDArray[np.intp]:
    return np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], probabilities)


def calibration_sums(
    probabilities: Floats, happened: Flags | Floats, weights: Floats | None = None
) -> Floats:
    """In ten bins of equal width: the rows, those in which it happened, and those expected."""
    bins = calibration_bins(probabilities)
    rows = np.ones(len(bins)) if weights is None else weights
    parts = rows, rows * np.asarray(happened, np.float64), rows * probabilities
    return np.array([np.bincount(bins, x, _BINS) for x in parts], np.float64)


def reliability(sums: Floats) -> pd.DataFrame:
    """From `calibration_sums`, with Clopper and Pearson's 95% intervals."""
    rows, hits, expected = sums[:, sums[0] > 0]
    table = pd.DataFrame({"predicted": expected / rows, "observed": hits / rows})
    low, high = clopper_pearson(hits, rows)
    return table.assign(low=low, high=high, rows=np.rint(rows).astype(np.int64))


def clopper_pearson(hits: Floats, rows: Floats) -> tuple[Floats, Floats]:
    misses = rows - hits
    low = np.where(hits > 0, scipy.special.betaincinv(hits, misses + 1, 0.025), 0)
    return low, np.where(misses > 0, scipy.special.betaincinv(hits + 1, misses, 0.975), 1)


def calibration_error(sums: Floats) -> tuple[float, float]:
    """From `calibration_sums`: the expected calibration error, and its mean by chance alone."""
    rows, hits, expected = sums[:, sums[0] > 0]
    deviations = np.sqrt((expected * (1 - expected / rows)).clip(min=0))
    by_chance = math.sqrt(2 / math.pi) * deviations.sum()
    return float(abs(hits - expected).sum() / rows.sum()), float(by_chance / rows.sum())
