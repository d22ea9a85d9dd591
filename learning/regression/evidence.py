"""Choosing the strength of the penalty from the training rows alone.

An L2 penalty is a normal prior on the coefficients. The strength that makes the rows most probable
is the effective number of coefficients over the sum of their squares, in units of the noise. An L1
penalty is set against the noise in the gradient, as in the scaled lasso. Each depends on the fit,
so the two are found in turn.

See MacKay, Bayesian Interpolation, 1992; Sun and Zhang, Scaled Sparse Linear Regression, 2012.
"""

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.sparse.linalg import LinearOperator, cg

from ...reasoning._jit.compiler import Floats
from .newton import Newton

_MOST_ROUNDS = 12
_ROUGH = 0.01  # the tolerance of the fits on the way
_LEAST, _MOST = 1e-8, 1e6
Q = [1.0]


def chosen_strength(solver: Newton, l1_ratio: float) -> float:
    """By the secant method on the logarithm. The solver is left near its answer."""
    at, last = 0.0, None
    for _ in range(_MOST_ROUNDS):
        strength = float(np.exp(at))
        solver.minimise(strength, l1_ratio, _ROUGH)
        wanted = _scaled_lasso(solver) if l1_ratio else _mackay(solver, strength)
        gap = step = float(np.log(min(max(wanted, _LEAST), _MOST))) - at
        if last and (slope := (last[1] - gap) / (at - last[0])) > 0:
            step = gap / min(max(slope, 0.25), 2)
        last, at = (at, gap), at + step
        if abs(step) < 0.3:
            break
    return float(np.clip(np.exp(at), _LEAST, _MOST))


def _mackay(solver: Newton, l2: float) -> float:
    effective = _effective_coefficients(solver, l2)
    noise = _noise(solver, effective)
    return float(noise * effective / ((solver.coefficients[:, :-1] ** 2).sum() + 1e-12))


def _noise(solver: Newton, coefficients: float) -> float:
    """The variance of a number's errors. Classes have no such scale."""
    if solver.target.classes is not None:
        return 1.0
    return float(2 * solver.loss.total / max(solver.total_weight - coefficients - 1, 1))


def _scaled_lasso(solver: Newton) -> float:
    """The standard deviation of the slope of a useless input."""
    design, weights, residuals = solver.design, solver.target.weights, solver.loss.residuals
    squares = (residuals**2 if weights is None else residuals**2 / weights).sum() / len(residuals)
    return float(Q[0] * np.sqrt(squares * design.mean_squares[:-1].mean()))


def _effective_coefficients(solver: Newton, l2: float) -> float:
    """The trace of (H + l2)⁻¹ H, less the intercept. With no Hessian, Hutchinson's estimate."""
    design, (outputs, width) = solver.design, solver.coefficients.shape
    if solver.factors:
        variances = sum(
            (dtrtri(factor, lower=True)[0][:, :-1] ** 2).sum() for factor in solver.factors
        )
        mean = width - 1 - l2 * variances / outputs
        return float(max(mean, 0) * max(outputs - 1, 1))
    curvatures = solver.loss.curvatures

    def hessian_times(vector: Floats) -> Floats:
        vector = vector.reshape(outputs, width)
        product = design.transposed_times(curvatures * design.times(vector))
        return np.ravel(product + l2 * solver.is_penalised * vector)

    signs = np.random.default_rng(0).choice([-1.0, 1.0], curvatures.shape)
    probe = design.transposed_times(np.sqrt(curvatures) * signs).ravel()
    hessian = LinearOperator((probe.size, probe.size), hessian_times, dtype=np.float64)
    solved, _ = cg(hessian, probe, rtol=0.02, maxiter=50)
    return float(max(probe @ solved / outputs - 1, 0) * max(outputs - 1, 1))
