"""Fitting a linear Gaussian node by least squares, from the Gram matrices of its design.

Weak normal priors keep the effects of rare states finite, and draw each setting's own line towards
the shared one. It takes one pass over the rows, and then time cubic in the design's columns.

See Koller and Friedman 2009, Probabilistic Graphical Models, section 17.2.4.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...datasets._base.errors import InputError, shown
from ...reasoning._jit.compiler import Floats
from ...reasoning.bayes.regression_nodes import LinearGaussian
from ...reasoning.bayes.uncertainty.fit import RegressionFit
from .design import Columns, Design, whitened

_LEAST_RIDGE = 1e-10  # for each row, which is enough to settle collinear columns
_LEAST_VARIANCE = 1e-10  # as a share of the column's own
_OWN_SLOPE_SD = 0.5  # of the prior on how one setting's standardised slopes differ from the rest's
_POOLED_ROWS = 2.0  # that the pooled variance counts as, in each setting's
_MOST_SETTINGS = 256


class LeastSquares(NamedTuple):
    """In standardised units."""

    coefficients: Floats  # by setting and column
    variances: Floats  # by setting
    log_likelihood: float
    bic: float
    free: Floats  # by setting: its rows, less the coefficients that they pay for
    penalties: Floats  # on each shared coefficient, and last on a setting's departures
    pooled: float  # the variance


def least_squares(design: Design, by: Sequence[int], grams: Floats) -> LeastSquares | None:
    """Each setting of `by` has its own intercept, slopes and variance, drawn towards shared ones.

    None if there are no more rows than coefficients.
    """
    rows, own, size = grams[:, 0, 0], 1 + len(design.numbers), design.width
    seen = np.diagonal(grams.sum(axis=0)) > 0
    effects = sum(seen[span].sum() - 1 for v, span in design.spans.items() if v not in by)
    free = (rows - own - effects * rows / max(rows.sum(), 1e-300)).clip(0)
    if free.sum() <= 1e-6:
        return None
    least, pooled = _LEAST_RIDGE * rows.sum(), 1.0
    for _ in range(3 if design.spans else 1):  # The priors weigh as the noise does.
        ridge = least if design.is_plain else max(pooled, least)
        penalties = np.r_[0, np.full(own - 1, least), np.full(size - own, ridge)]
        # The settings' departures from the shared line are eliminated first.
        local = grams[:, :own, :own] + np.eye(own) * ridge / _OWN_SLOPE_SD**2
        departures = np.linalg.solve(local, grams[:, :own]) * bool(by)
        reduced = (grams - grams[:, :, :own] @ departures).sum(axis=0)
        shared = np.linalg.solve(reduced[:size, :size] + np.diag(penalties), reduced[:size, size])
        residual = np.tile(np.r_[-shared, 1], (len(grams), 1))  # the child, less its mean
        residual[:, :own] -= departures @ residual[0]
        squares = np.einsum("si,sij,sj->s", residual, grams, residual).clip(0)
        pooled = max(squares.sum() / (rows if design.is_plain else free).sum(), _LEAST_VARIANCE)
    variances = (
        _variances(squares, rows, free, pooled, design.is_plain) if by else np.array([pooled])
    )
    log_likelihood = -0.5 * (rows @ np.log(2 * math.pi * variances) + (squares / variances).sum())
    parameters = np.count_nonzero(rows) * (own + 1) + effects
    bic = log_likelihood - 0.5 * parameters * math.log(rows.sum())
    penalties = np.r_[penalties, ridge / _OWN_SLOPE_SD**2]
    fit = -residual[:, :size], variances, float(log_likelihood), float(bic)
    return LeastSquares(*fit, free, penalties, pooled)


def _variances(
    squares: Floats, rows: Floats, free: Floats, pooled: float, is_plain: bool
) -> Floats:
    """Shrunken as logs, so that a quiet setting can stay far quieter than the others."""
    own = squares / np.maximum(rows if is_plain else free, 1e-300)
    # A value that never varied in n rows may yet do so, about once in as many.
    own = np.where(own > _LEAST_VARIANCE, own, pooled / (1 + rows))
    trust = free > 0 if is_plain else free / (free + _POOLED_ROWS)
    variances: Floats = np.where(free > 0, own, pooled) ** trust * pooled ** (1.0 - trust)
    return variances.clip(_LEAST_VARIANCE)


def choose_by(design: Design, columns: Columns, weights: Floats) -> list[int]:
    """The categorical parents whose settings earn regressions of their own, greedily by BIC."""

    def bic(by: list[int]) -> float:
        settings = math.prod(design.shape(by))
        if settings > _MOST_SETTINGS or settings * design.width**2 > 1e7:
            return -math.inf
        fit = least_squares(design, by, design.grams(columns, weights, by))
        return fit.bic if fit else -math.inf

    by: list[int] = []
    best = bic(by) if design.spans else 0.0
    while scores := {v: bic([*by, v]) for v in design.spans if v not in by}:
        v = max(scores, key=scores.__getitem__)
        if not scores[v] > best > -math.inf:
            break
        by, best = [*by, v], scores[v]
    return [v for v in design.spans if v in by]


def fit_gaussian(design: Design, by: Sequence[int], grams: Floats) -> tuple[LinearGaussian, float]:
    """With the log likelihood of its rows."""
    names, states, _, centres, scales = design.variables
    name, scale, shape = names.labels[design.child], scales[design.child], design.shape(by)
    if (fit := least_squares(design, by, grams)) is None:
        raise InputError(
            f"{shown(name)} has a number in only {grams[:, 0, 0].sum():,.0f} rows, which cannot "
            "fit its coefficients and an sd. Give it fewer parents, or do not make it continuous."
        )
    intercept, terms = _raw_terms(design, by, fit.coefficients.T)
    terms |= {names.labels[v]: terms[names.labels[v]].reshape(shape) for v in design.numbers}
    means, sds = centres[design.child] + intercept, scale * np.sqrt(fit.variances)
    labels = [names.labels[v] for v in by]
    node = LinearGaussian(name, means.reshape(shape), sds.reshape(shape), terms, labels)
    log_likelihood = fit.log_likelihood - grams[:, 0, 0].sum() * math.log(scale)
    return node._with_summary(states[design.child].summary), log_likelihood


def _raw_terms(
    design: Design, by: Sequence[int], coefficients: Floats
) -> tuple[Floats, dict[Any, Floats]]:
    """From an array by column and setting: intercepts and slopes by setting, effects by state."""
    intercept, terms = design.raw_terms(design.variables.scales[design.child] * coefficients)
    labels, settings = design.variables.names.labels, np.indices(design.shape(by))
    for v, codes in zip(by, settings.reshape(len(by), len(intercept)), strict=True):
        intercept = intercept + terms.pop(labels[v])[codes, 0]
    return intercept, {k: x[:, 0] if x.ndim > intercept.ndim else x for k, x in terms.items()}


def gaussian_uncertainty(design: Design, by: Sequence[int], grams: Floats) -> RegressionFit:
    """The covariance of what `fit_gaussian` gives. The sds are independent of the rest."""
    fit = least_squares(design, by, grams)
    assert fit
    size, own, settings = design.width, (1 + len(design.numbers)) * bool(by), len(grams)
    # The shared coefficients come first, and then each setting's departures from them.
    priors = np.r_[fit.penalties[:-1], fit.penalties[-1].repeat(own * settings)]
    curvature, information = np.diag(priors), np.diag(priors * fit.pooled)
    for s, (gram, variance) in enumerate(zip(grams, fit.variances, strict=True)):
        columns = np.r_[:size, :own]
        places = np.r_[:size, size + s * own : size + (s + 1) * own]
        block, at = gram[columns[:, None], columns], (places[:, None], places)
        curvature[at] += block
        information[at] += block * variance
    root, shares = whitened(curvature, information, priors * fit.pooled)
    coefficients = root[:size, None].repeat(settings, axis=1)
    coefficients[:own] += root[size:].reshape(settings, own, len(shares)).swapaxes(0, 1)
    intercept, terms = _raw_terms(design, by, coefficients)
    lent = _POOLED_ROWS if by and not design.is_plain else 0.0
    free = np.maximum(fit.free + lent, 1)
    sds = design.variables.scales[design.child] * np.sqrt(fit.variances)
    of_own = np.zeros((settings, 2, len(shares) + settings))
    of_own[:, 0, :-settings], of_own[:, 1, -settings:] = intercept, np.diag(sds / np.sqrt(2 * free))
    of_terms = np.concatenate([root[:0], *terms.values()])
    of_terms = np.c_[of_terms, np.zeros((len(of_terms), settings))]
    whole = np.r_[of_terms, of_own.reshape(2 * settings, -1)]
    return RegressionFit(whole, np.r_[shares, lent / free], float(free.mean()))
