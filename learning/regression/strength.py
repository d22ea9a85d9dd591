"""Choosing the strength of the penalty from the training rows.

An L2 penalty is a normal prior on the coefficients. The strength that makes the rows most probable
is the effective number of coefficients over the sum of their squares, in units of the noise. That
depends on the fit, so the two are found in turn. See MacKay, Bayesian Interpolation, 1992.

It needs the Hessian, and says little about words. Those, very wide tables, L1 penalties and
grouped rows are cross-validated instead, from a strong penalty down.
"""

import math

import numpy as np
from scipy.linalg.lapack import dtrtri

from .._base.groups import target_ranks
from .losses import loss_at
from .newton import Newton

_MOST_ROUNDS = 14
_ROUGH = 0.02  # the tolerance of the fits on the way
_LEAST, _MOST = 1e-8, 1e6
_FOLDS, _ENOUGH_HELD_OUT = 5, 800


def chosen_strength(solver: Newton, l1_ratio: float, has_words: bool) -> float:
    """The solver is left near the fit for it."""
    if l1_ratio or has_words or solver.target.groups is not None or not solver.has_hessian:
        return _by_cross_validation(solver, l1_ratio)
    at, last = 0.0, None  # the secant method, on the logarithm
    for _ in range(_MOST_ROUNDS):
        solver.minimise(math.exp(at), 0, _ROUGH)
        gap = step = math.log(min(max(_mackay(solver, math.exp(at)), _LEAST), _MOST)) - at
        if last and (slope := (last[1] - gap) / (at - last[0])) > 0:
            step = gap / min(max(slope, 0.25), 2)
        last, at = (at, gap), at + step
        if abs(step) < 0.3:
            break
    return min(max(math.exp(at), _LEAST), _MOST)


def _mackay(solver: Newton, l2: float) -> float:
    slopes, noise = solver.coefficients[:, :-1], 1.0
    variances = sum((dtrtri(factor, lower=True)[0][:, :-1] ** 2).sum() for factor in solver.factors)
    # Of many classes, one's coefficients follow from the others'.
    effective = max(slopes.shape[1] - l2 * variances / len(slopes), 0) * max(len(slopes) - 1, 1)
    if solver.target.classes is None:
        noise = 2 * solver.loss / max(solver.total_weight - effective - 1, 1)
    return float(noise * effective / ((slopes**2).sum() + 1e-12))


def _by_cross_validation(solver: Newton, l1_ratio: float) -> float:
    """Each fold has its share of every class. A long table needs only one of them."""
    design, target = solver.design, solver.target
    if design.n_rows < 2 * _FOLDS:
        return 1.0
    ranks = target_ranks(target.values, target.groups, np.random.default_rng(0))
    folds, tests, units = [], [], int(ranks.max()) + 1
    for fold in range(min(_FOLDS, units, math.ceil(_FOLDS * _ENOUGH_HELD_OUT / units))):
        train, test = np.flatnonzero(ranks % _FOLDS != fold), np.flatnonzero(ranks % _FOLDS == fold)
        folds.append(Newton(design.take(train), target.take(train), 1000))
        tests.append((design.take(test), target.take(test)))
    strength, ratio, rounds = 9 * design.mean_squares[:-1].sum() + _LEAST, 3, 8
    if l1_ratio:  # The least that leaves every coefficient at zero.
        null = loss_at(design.times(solver.null_coefficients()), target).residuals
        steepest = abs(design.transposed_times(null)).max() + _LEAST
        strength, ratio, rounds = min(steepest / l1_ratio, max(steepest, strength)), 2, 14
    best, least, misses = strength, np.inf, 0
    for _ in range(rounds):
        loss = 0.0
        for fitted, (rows, answers) in zip(folds, tests, strict=True):
            fitted.minimise(strength, l1_ratio, _ROUGH)
            loss += loss_at(rows.times(fitted.coefficients), answers).total
        misses += 1
        if loss < least * (1 - 1e-4):
            best, least, misses = strength, loss, 0
            solver.coefficients = np.mean([fitted.coefficients for fitted in folds], axis=0)
        if misses == 3 or loss > 1.01 * least:
            break
        strength /= ratio
    return float(best)
