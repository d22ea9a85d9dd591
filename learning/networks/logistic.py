"""Fitting a logistic node by Newton's method.

Weak normal priors on the standardised coefficients keep them finite where the states are separable.
With p parents and k states, a step costs (p * k)^2 for each row, and one linear solve.

See Gelman, Jakulin, Pittau and Su 2008, A weakly informative default prior distribution for
logistic and other regression models.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ...datasets._base.errors import TooLarge, shown
from ...reasoning._base.jobs import run_job
from ...reasoning._jit.compiler import Flags, Floats, Ints, kernel
from ...reasoning.bayes.regression_nodes import Logistic
from ...reasoning.bayes.uncertainty.fit import RegressionFit
from .design import Columns, Design, whitened

_INTERCEPT_SD, _SLOPE_SD, _EFFECT_SD = 10.0, 2.5, 1.5
_PLAIN_WIDENING = 1e3  # of those, for what is all but maximum likelihood
_MOST_COEFFICIENTS = 6000
_MOST_STEPS = 200
_LEAST_GAIN = 1e-7


class Optimum(NamedTuple):
    """In standardised units."""

    coefficients: Floats  # by column and state
    hessian: Floats
    precisions: Floats  # of the priors


def fit_logistic(
    design: Design, columns: Columns, weights: Floats, start: Optimum | None
) -> tuple[Logistic, float, Optimum]:
    """With its rows' log likelihood, and the optimum for another fit to `start` from."""
    name, states = (
        design.variables.names.labels[design.child],
        design.variables.states[design.child],
    )
    own, shape = 1 + len(design.numbers), (design.width, len(states))
    if (size := math.prod(shape)) > _MOST_COEFFICIENTS:
        raise TooLarge(
            f"{shown(name)} would need {size:,} coefficients, and the limit is "
            f"{_MOST_COEFFICIENTS:,}. Give it fewer parents, or none that is continuous."
        )
    places, values = design.entries(columns)
    classes, weights = columns[design.child].astype(np.int64), np.array(weights)
    sds = np.r_[_INTERCEPT_SD, [_SLOPE_SD] * (own - 1), [_EFFECT_SD] * (design.width - own)]
    precisions = (sds * (_PLAIN_WIDENING if design.is_plain else 1)).repeat(len(states)) ** -2.0

    def expand(point: Floats) -> tuple[float, Floats, Floats]:
        """The penalised log loss, with its gradient and its Hessian."""
        loss, gradient = np.zeros(1), np.zeros(shape)
        blocks = np.zeros((design.width, design.width, len(states) ** 2))
        arguments = values, places, classes, weights, point.reshape(shape), loss, gradient, blocks
        seconds = 2e-10 * len(weights) * ((own + len(places)) * len(states)) ** 2
        run_job(partial(_add_derivatives, *arguments), seconds, "Fitting")
        half = blocks.reshape(*blocks.shape[:2], len(states), -1).swapaxes(1, 2).reshape(size, size)
        hessian = np.tril(half) + np.tril(half, -1).T + np.diag(precisions)
        penalty = precisions * point
        return loss[0] + penalty @ point / 2, gradient.ravel() + penalty, hessian

    first, logs = np.zeros(shape), np.log(np.bincount(classes, weights, len(states)) + 0.5)
    first[0] = logs - logs.mean()
    loss, gradient, hessian = expand(point := (start.coefficients if start else first).ravel())
    step = np.linalg.solve(hessian, gradient)
    for _ in range(_MOST_STEPS):
        if step @ gradient < _LEAST_GAIN:
            break
        if (trial := expand(point - step))[0] < loss:
            point, (loss, gradient, hessian) = point - step, trial
            step = np.linalg.solve(hessian, gradient)
        else:
            step = step / 4
    best = point.reshape(shape)
    node = Logistic(name, states, *design.raw_terms(best - best[:, :1]))
    return node, precisions @ point**2 / 2 - loss, Optimum(best, hessian, precisions)


def logistic_uncertainty(design: Design, optimum: Optimum) -> RegressionFit:
    """Laplace's approximation to the posterior."""
    root, shares = whitened(optimum.hessian, optimum.hessian, optimum.precisions)
    root = root.reshape(*optimum.coefficients.shape, -1)
    intercept, terms = design.raw_terms(root - root[:, :1])
    parts = [x.reshape(-1, len(shares)) for x in (*terms.values(), intercept)]
    return RegressionFit(np.concatenate(parts), shares, None)


@kernel
def _add_derivatives(
    values: Floats,
    places: Ints,
    classes: Ints,
    weights: Floats,
    coefficients: Floats,
    loss: Floats,
    gradient: Floats,
    blocks: Floats,
    stop: Flags,
) -> None:
    """`blocks` gets the Hessian's lower triangle: for each pair of columns, a matrix by state."""
    own, size, states = len(values), len(values) + len(places), coefficients.shape[1]
    columns, entries = np.arange(size), np.ones(size)
    scores, curvature = np.empty(states), np.empty(states * states)
    for row, weight in enumerate(weights):
        if stop[0]:
            return
        for i in range(own):
            entries[i] = values[i, row]
        for i in range(own, size):
            columns[i] = places[i - own, row]
        largest, total = -np.inf, 0.0
        for k in range(states):
            scores[k] = 0.0
            for i in range(size):
                scores[k] += entries[i] * coefficients[columns[i], k]
            largest = max(largest, scores[k])
        loss[0] += weight * (largest - scores[classes[row]])
        for k in range(states):
            scores[k] = math.exp(scores[k] - largest)
            total += scores[k]
        loss[0] += weight * math.log(total)
        for k in range(states):
            p = scores[k] / total
            for other in range(states):
                curvature[k * states + other] = -weight * p / total * scores[other]
            curvature[k * states + k] += weight * p
            for i in range(size):
                gradient[columns[i], k] += weight * entries[i] * (p - (k == classes[row]))
        for i in range(size):
            for j in range(i + 1):
                product = entries[i] * entries[j]
                for cell in range(states * states):
                    blocks[columns[i], columns[j], cell] += product * curvature[cell]
