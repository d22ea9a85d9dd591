"""What boosting is to learn: the loss, and the target in the kernels' terms."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...reasoning._jit.compiler import Floats
from .._base.targets import Target
from .kernels.structures import LOGISTIC, SOFTMAX, SQUARED_ERROR

_LEAST_WEIGHT = 1e-30  # so that float32 holds it
_LEAST_SHARE = 1e-12  # of a class, so that its log odds are finite


class Problem(NamedTuple):
    """A quantity is brought within -1 to 1, so that float32 holds its gradients."""

    loss: int
    target: Floats
    weights: NDArray[np.float32]  # with a mean of 1
    is_weighted: bool
    baseline: Floats  # by output: the best constant score
    origin: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, target: Target) -> Self:
        values, given = target.values.astype(np.float64), target.weights
        weights = np.ones(len(values), np.float32)
        if given is not None:
            weights[:] = np.maximum(given / given.mean(), _LEAST_WEIGHT)
        if target.classes is None:
            mean = float(np.average(values, weights=weights))
            unit = float(abs(values - mean).max()) or 1.0
            scaled = (values - mean) / unit
            return cls(SQUARED_ERROR, scaled, weights, given is not None, np.zeros(1), mean, unit)
        totals = np.bincount(target.values, weights, max(target.class_count, 2))
        logs = np.log(np.maximum(totals / len(values), _LEAST_SHARE))
        loss, baseline = (LOGISTIC, np.diff(logs)) if len(logs) == 2 else (SOFTMAX, logs)
        return cls(loss, values, weights, given is not None, baseline)

    @property
    def evidence(self) -> float:
        """How many rows' worth the losses tell: fewer with a rare class, more with many classes."""
        rarity = 1 / math.cosh(self.baseline[0] / 2) ** 2 if self.loss == LOGISTIC else 1
        return len(self.target) * len(self.baseline) * rarity

    def total_loss(self, all_scores: Floats, rows: NDArray[np.intp]) -> float:
        """The weighted sum of some rows' squared errors or log losses."""
        scores, target = all_scores.take(rows, axis=1), self.target[rows]
        if self.loss == SQUARED_ERROR:
            losses = ((scores[0] - target) * self.unit) ** 2
        elif self.loss == LOGISTIC:
            against = scores[0] * (1 - 2 * target)
            losses = np.maximum(against, 0) + np.log1p(np.exp(-abs(against)))
        else:
            scores -= scores.max(axis=0)
            actual = scores[target.astype(int), np.arange(len(rows))]
            losses = np.log(np.exp(scores).sum(axis=0)) - actual
        return float((losses * self.weights[rows]).sum())
