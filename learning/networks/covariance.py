"""The correlations of a table's features, by EM for a multivariate Gaussian if there are blanks.

The E step replaces a row's blanks by their regression on its other cells, and adds the covariance
that this leaves out. The M step takes the moments. With f features, a step costs f * f for each row
that has blanks, and the cube of their number for each pattern. Complete rows are summed once.

See Dempster, Laird and Rubin, Maximum Likelihood from Incomplete Data via the EM Algorithm, 1977,
and Little and Rubin, Statistical Analysis with Missing Data, chapter 11.
"""

from typing import NamedTuple

import numpy as np

from ...reasoning._base.limits import require_time
from ...reasoning._base.progress import progress
from ...reasoning._jit.compiler import Flags, Floats, Ints
from .features import Features

_MOST_STEPS = 30
_TOLERANCE = 0.02  # in standard errors of a correlation
_CELLS_AT_ONCE = 1 << 22
RIDGE = 1e-8  # added to each variance, so that collinear features can be regressed on


class Correlations(NamedTuple):
    """All that linear scores and tests need of a table."""

    matrix: Floats  # by feature and feature
    starts: Ints  # by variable: its first feature
    widths: Ints  # by child and parent: the parent's features in the child's model
    shared_rows: Floats  # by variable and variable: the rows that have both
    rows: float


def correlations(features: Features) -> Correlations:
    """The correlation matrix of the features, made positive definite, and where they lie in it."""
    table, sizes = features.table, features.sizes
    weights = np.ones(table.rows) if table.weights is None else table.weights
    shared_rows = np.full((len(sizes), len(sizes)), table.total_weight)
    if table.codes.min() < 0:
        shared_rows[:] = 0
        for span in features.spans():
            shared_rows += _moments(table.codes[:, span] >= 0, weights[span])[1:, 1:]
    covariance = _covariance(features, weights)
    deviations = np.sqrt(covariance.diagonal().clip(min=1e-300))
    matrix = covariance / deviations / deviations[:, None]
    np.fill_diagonal(matrix, 1 + RIDGE)
    return Correlations(matrix, features.starts, features.widths, shared_rows, table.total_weight)


def _covariance(features: Features, weights: Floats) -> Floats:
    size, total = int(features.sizes.sum()), weights.sum()
    complete, gappy = np.zeros((size + 1, size + 1)), []
    sums, squares, known = np.zeros((3, size))
    for span in features.spans():
        block = features.block(span)
        is_blank = np.isnan(block)
        if (has_blank := is_blank.any(axis=0)).any():
            gappy.append(_by_pattern(block[:, has_blank].T, weights[span][has_blank]))
            complete += _moments(block[:, ~has_blank], weights[span][~has_blank])
            block[is_blank] = 0
        else:
            complete += _moments(block, weights[span])
        sums += block @ weights[span]
        squares += block**2 @ weights[span]
        known += ~is_blank @ weights[span]
    if not gappy:
        return _mean_and_covariance(complete)[1]
    seconds = 1e-10 * sum(len(x.cells) * size**2 for x in gappy)
    seconds += 1e-9 * sum(len(y.blanks) * y.blanks.shape[1] ** 3 for x in gappy for y in x.patterns)
    require_time(5 * seconds, "Allowing for the blanks", "Leave out the emptiest columns")
    mean = sums / known
    variances = (squares / known - mean**2).clip(min=1e-12)
    covariance, units = np.diag(variances), np.sqrt(np.outer(variances, variances))
    # A prior of one row keeps the regressions sound where features outnumber rows.
    prior = np.diag(variances) * max(1 / total, 1e-9)
    with progress("Allowing for blanks", _MOST_STEPS * len(gappy)) as advance:
        for _ in range(_MOST_STEPS):
            moments, precision = complete.copy(), np.linalg.inv(covariance + prior)
            for rows in gappy:
                moments += _expected_moments(rows, mean, precision)
                advance(1)
            previous, (mean, covariance) = covariance, _mean_and_covariance(moments)
            if (abs(covariance - previous) / units).max() < _TOLERANCE / np.sqrt(total):
                break
    return covariance


class _Patterns(NamedTuple):
    """Patterns of blanks that have the same number of rows, and of blanks."""

    rows: Ints  # by pattern
    blanks: Ints  # by pattern: the features that it lacks
    weights: Floats  # by pattern: of all its rows


class _GappyRows(NamedTuple):
    cells: Floats  # by row and feature, with NaN for a blank
    weights: Floats
    patterns: list[_Patterns]


def _by_pattern(cells: Floats, weights: Floats) -> _GappyRows:
    is_blank = np.isnan(cells := np.ascontiguousarray(cells))
    packed = np.packbits(is_blank, axis=1)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, pattern_of, repeats = np.unique(keys, return_inverse=True, return_counts=True)
    order, starts, groups = np.argsort(pattern_of, kind="stable"), repeats.cumsum() - repeats, []
    shapes = np.column_stack([repeats, is_blank[order[starts]].sum(axis=1)])
    for height, count in np.unique(shapes, axis=0).tolist():
        alike = starts[(shapes == (height, count)).all(axis=1)]
        for part in np.array_split(alike, 1 + (len(alike) - 1) * count**2 // _CELLS_AT_ONCE):
            rows = order[part[:, None] + np.arange(height)]
            blanks = is_blank[rows[:, 0]].nonzero()[1].reshape(-1, count)
            groups.append(_Patterns(rows, blanks, weights[rows].sum(axis=1)))
    return _GappyRows(cells, weights, groups)


def _expected_moments(gappy: _GappyRows, mean: Floats, precision: Floats) -> Floats:
    """The E step. Given the rest, a row's blanks have their block of the precision as theirs."""
    size, cells = len(mean), gappy.cells - mean
    cells[np.isnan(cells)] = 0
    pulls, left_out = cells @ precision, np.zeros(size**2)
    for rows, blanks, weights in gappy.patterns:
        block = blanks[:, :, None] * size + blanks[:, None, :]
        places = rows[:, :, None] * size + blanks[:, None, :]
        covariances = np.linalg.inv(precision.take(block))
        cells.put(places, -pulls.take(places) @ covariances)
        np.add.at(left_out, block.ravel(), (covariances * weights[:, None, None]).ravel())
    cells += mean
    moments = _moments(cells.T, gappy.weights)
    moments[1:, 1:] += left_out.reshape(size, size)
    return moments


def _moments(block: Floats | Flags, weights: Floats) -> Floats:
    """The weighted sums of products of a constant 1 and the features, which are rows."""
    roots = np.sqrt(weights)
    scaled, moments = block * roots, np.empty((len(block) + 1, len(block) + 1))
    moments[1:, 1:] = scaled @ scaled.T
    moments[0] = moments[:, 0] = np.append(weights.sum(), scaled @ roots)
    return moments


def _mean_and_covariance(moments: Floats) -> tuple[Floats, Floats]:
    mean = moments[0, 1:] / moments[0, 0]
    return mean, moments[1:, 1:] / moments[0, 0] - np.outer(mean, mean)
