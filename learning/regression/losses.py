"""The losses of the regressions, each summed over the rows. Scores are by output and row."""

from typing import NamedTuple

import numpy as np

from ...reasoning._jit.compiler import Floats
from .._base.targets import Target


class Loss(NamedTuple):
    """With its first and second derivatives by each score."""

    total: float
    residuals: Floats
    curvatures: Floats


def loss_at(scores: Floats, target: Target) -> Loss:
    """Half the squared error of numbers, or the log loss of classes. It overwrites `scores`."""
    of_rows = _squared if target.classes is None else _logistic if len(scores) == 1 else _softmax
    losses, residuals, curvatures = of_rows(scores, target)
    if (weights := target.weights) is None:
        return Loss(float(losses.sum()), residuals, curvatures)
    return Loss(float(losses @ weights), residuals * weights, curvatures * weights)


def null_scores(target: Target) -> Floats:
    """The best intercepts, if no input says anything. A target of numbers is centred already."""
    if target.classes is None:
        return np.zeros(1)
    logs: Floats = np.log(np.bincount(target.values, target.weights, target.class_count) + 1e-9)
    return np.diff(logs) if len(logs) == 2 else logs - logs.mean()


def _squared(scores: Floats, target: Target) -> tuple[Floats, Floats, Floats]:
    scores -= target.values
    return scores[0] ** 2 / 2, scores, np.ones_like(scores)


def _logistic(scores: Floats, target: Target) -> tuple[Floats, Floats, Floats]:
    signs = 1.0 - 2.0 * target.values
    scores *= signs  # the log odds of the wrong class
    odds = np.exp(np.minimum(scores, 600))
    right = 1 / (1 + odds)
    losses = np.maximum(-np.log(right), scores)
    odds *= right
    return losses[0], odds * signs, odds * right


def _softmax(scores: Floats, target: Target) -> tuple[Floats, Floats, Floats]:
    """Classes are given no curvature in common. Their own is raised, to be right on average."""
    classes, rows = scores.shape
    scores -= scores.max(axis=0)
    true = target.values * np.int64(rows) + np.arange(rows)
    losses = -scores.take(true)
    probabilities = np.exp(scores, out=scores)
    totals = probabilities.sum(axis=0)
    probabilities /= totals
    curvatures = 1 - probabilities
    curvatures *= probabilities
    curvatures *= classes / (classes - 1)
    probabilities.reshape(-1)[true] -= 1
    return losses + np.log(totals), probabilities, curvatures
