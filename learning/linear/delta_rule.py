"""The delta rule: gradient descent on one unit's squared error.

For each row x with the target t, the output is o = f(w . x), and w += learning_rate * (t - o) *
f'(w . x) * x. Batch mode makes the mean of these updates after each epoch. An epoch costs
O(rows * columns). See Widrow and Hoff, Adaptive Switching Circuits, 1960.
"""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_expit
from sklearn.utils.metaestimators import available_if

from ...datasets._base.errors import InputError, require_between, require_choice
from ...datasets._base.types import TableLike
from ...datasets.encoded import Encoded
from ...reasoning._base.dask_partitions import by_partition
from ...reasoning._base.seeds import Seed
from ...reasoning._jit.activations import (
    IDENTITY,
    RELU,
    SIGMOID,
    TANH,
    activate,
    activate_all,
    derivative,
)
from ...reasoning._jit.arithmetic import axpy, dot
from ...reasoning._jit.compiler import Flags, Floats, kernel, uint64
from ...reasoning._jit.random import shuffle
from .._base.estimators import TableRegressor, softmax
from .._base.targets import ClassWeight, Target
from ..vectors.scaling import freed_trends
from ..vectors.vectors import Vectors
from ..vectors.weight_learner import OnlineRegressor
from .base import LATEST, LinearClassifier, LinearUnits
from .epochs import (
    AT_LIMIT,
    DIVERGED,
    NO_ERROR,
    ROWS_AHEAD,
    STALLED,
    Schedule,
    add_row,
    net_input,
    read_ahead,
    row_weight,
)

_RATE_CUTS = 4
_RANGES = {IDENTITY: (-np.inf, np.inf), TANH: (-1.0, 1.0), RELU: (0.0, np.inf)}  # or 0 to 1


class _Descent(NamedTuple):
    activation: int
    is_batch: bool
    is_adaptive: bool  # whether the learning rate falls after a stall
    loss_floor: float  # Between separable classes the loss falls for ever, by less and less.


@kernel
def _train_delta_rule(
    vectors: Vectors,
    targets: Floats,
    weights: Floats,
    schedule: Schedule,
    descent: _Descent,
    losses: Floats,
    stop: Flags,
) -> tuple[int, int]:
    activation, is_batch, is_adaptive, loss_floor = descent
    order, batch_update = np.arange(len(targets)), np.empty(len(weights))
    rate, best, stalled_epochs, rate_cuts = schedule.learning_rate, np.inf, 0, 0
    for epoch in range(len(losses)):
        if schedule.shuffle_key >= 0:
            shuffle(order, schedule.shuffle_key, schedule.epochs_before + epoch)
        loss, batch_update[:] = 0.0, 0.0
        for turn in range(len(order)):
            if turn % ROWS_AHEAD == 0:
                losses[epoch] = read_ahead(vectors, targets, order[turn : turn + ROWS_AHEAD])
            row = uint64(order[turn])
            output = activate(activation, net_input(vectors, row, weights))
            error, weight = targets[row] - output, row_weight(schedule, row)
            loss += weight * error**2 / 2
            # A rectifier that is silent when it should fire would otherwise never learn.
            delta = error * (1.0 if activation == RELU else derivative(activation, output))
            if is_adaptive and activation in (IDENTITY, RELU):  # An outlier must not overshoot.
                numbers = vectors.numbers[row]
                squared_length = 1 + dot(numbers, numbers) + vectors.indices.shape[1]
                delta *= min(rate * weight, 1 / squared_length)
            else:
                delta *= weight if is_batch else rate * weight
            add_row(delta, vectors, row, batch_update if is_batch else weights)
        if is_batch:
            axpy(rate / len(order), batch_update, weights)
        losses[epoch] = loss = loss / len(order)
        if not np.isfinite(loss + dot(weights, weights)) or loss > 1e6 * (losses[0] + 1e-3):
            return epoch + 1, DIVERGED
        if loss < 1e-24 or stop[0]:
            return epoch + 1, NO_ERROR
        stalled_epochs += 1
        if loss < best - schedule.tol * (loss + loss_floor):
            best, stalled_epochs = loss, 0
        if stalled_epochs >= schedule.patience:
            if not is_adaptive or rate_cuts == _RATE_CUTS:
                return epoch + 1, STALLED
            rate, rate_cuts, stalled_epochs = rate / 4, rate_cuts + 1, 0
    return len(losses), AT_LIMIT


class DeltaRule(LinearUnits):
    """What the classifier and the regressor share."""

    mode: str
    _converged_endings = (NO_ERROR, STALLED)

    @property
    def _is_adaptive(self) -> bool:
        return self.learning_rate == "auto" and self.mode == "online"

    def _schedule(self, vectors: Vectors, weights: Floats | None, one_epoch: bool) -> Schedule:
        require_choice("mode", self.mode, ("online", "batch"))
        activation, is_batch = self._activation_code(), self.mode == "batch"
        if self.learning_rate == "auto":
            rate = _stable_rate(vectors, weights, is_batch) * (8 if activation == SIGMOID else 1)
            rate /= np.sqrt(1 + self._rows_seen[0] / 1000) if one_epoch and not is_batch else 1
        else:
            require_between("learning_rate, unless it is 'auto',", self.learning_rate, 0)
            rate = float(self.learning_rate)
        patience = min(10, 1 + 3000 // vectors.n_rows) if self._is_adaptive else 10
        return self._schedule_with(rate, patience, self.shuffle and not is_batch, weights)

    def _train_unit(
        self,
        unit: int,
        vectors: Vectors,
        targets: Floats,
        schedule: Schedule,
        losses: Floats,
        stop: Flags,
    ) -> tuple[int, int]:
        by_row = schedule.row_weights if len(schedule.row_weights) else None
        floor = 2 * _variance(targets, by_row) if isinstance(self, LinearClassifier) else 0.0
        descent = _Descent(self._activation_code(), self.mode == "batch", self._is_adaptive, floor)
        weights = self._running_weights[unit, LATEST]
        return _train_delta_rule(vectors, targets, weights, schedule, descent, losses, stop)


def _variance(values: Floats, weights: Floats | None) -> float:
    return float(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights))


def _stable_rate(vectors: Vectors, weights: Floats | None, is_batch: bool) -> float:
    """From the curvature of the squared error: its largest, or on one row its usual."""
    if not is_batch:
        return 0.25 / (1 + vectors.sum_of_squares() / vectors.n_rows)
    gram: Any
    roots = np.ones((vectors.n_rows, 1)) if weights is None else np.sqrt(weights)[:, None]
    if vectors.n_rows > vectors.n_inputs:
        blocks = (np.c_[block * roots[rows], roots[rows]] for rows, block in vectors.blocks())
        gram = sum(with_bias.T @ with_bias for with_bias in blocks)
    else:
        inputs = vectors.dense()
        gram = (inputs @ inputs.T + 1) * roots * roots.T
    return float(vectors.n_rows / np.linalg.eigvalsh(gram)[-1])


class DeltaRuleClassifier(LinearClassifier, DeltaRule):
    """Linear units for classes, trained by gradient descent on their squared error.

    Parameters
    ----------
    activation : str, default="sigmoid"
        "sigmoid" (or "logistic"), "identity" (Adaline), "threshold", "piecewise_linear" (net + ½,
        clipped to 0 and 1), "tanh" or "relu". Only the sigmoid gives probabilities. A threshold or
        a rectifier passes its error straight through.
    mode : {"online", "batch"}, default="online"
        Change the weights after each row, or after each epoch by the rows' mean change.
    learning_rate : float or "auto", default="auto"
        A constant, or one that suits the inputs and, online, falls when the loss stalls.
        Divergence is an error.
    max_iter : int, default=10000
        The most epochs. Reaching it gives a `NotConverged` warning, unless `tol` is None.
    tol : float or None, default=0.001
        The loss has stalled once it has not fallen by about this much in `n_iter_no_change` epochs.
        With None, training runs for `max_iter`.
    n_iter_no_change : int, optional
        By default 10, or fewer on a large table with an automatic online rate.
    shuffle : bool, default=True
        Take the rows in a new random order in each epoch.
    scale : {"standard", "minmax"} or None, default="standard"
        How numbers are scaled. A constant column is then ignored, and a nearly constant one is
        damped, so that a rare flag does not outweigh the other columns.
    random_state : int, Generator or None, default=0
        For the order of the rows.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    coef_ : ndarray of shape (n_units, n_inputs)
        The weights, in the columns' own units. More than two classes have a unit each.
    intercept_ : ndarray of shape (n_units,)
        The biases.
    loss_curve_ : list of float
        The training loss in each epoch.
    n_iter_ : int
        The number of epochs.
    converged_ : bool
        Whether training ended by its own rule, before `max_iter`.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Widrow and Hoff, Adaptive Switching Circuits, 1960.

    Examples
    --------
    >>> from priorly.learning import DeltaRuleClassifier
    >>> model = DeltaRuleClassifier().fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[3], [7]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        *,
        activation: str = "sigmoid",
        mode: str = "online",
        learning_rate: float | str = "auto",
        max_iter: int = 10_000,
        tol: float | None = 1e-3,
        n_iter_no_change: int | None = None,
        shuffle: bool = True,
        scale: str | None = "standard",
        random_state: Seed = 0,
        class_weight: ClassWeight = None,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.activation = activation
        self.mode = mode
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.shuffle = shuffle
        self.scale = scale
        self.random_state = random_state
        self.class_weight = class_weight
        self.categorical = categorical

    def _negative_target(self) -> float:
        return -1.0 if self._activation_code() in (IDENTITY, TANH) else 0.0

    def _midpoint(self) -> float:
        return 0.5 * (self._activation_code() == RELU)

    @available_if(lambda self: self.activation in ("sigmoid", "logistic"))  # type: ignore[untyped-decorator]
    @by_partition
    def predict_proba(self, X: TableLike) -> Floats:
        """The units' outputs, scaled to add up to 1. Only the sigmoid has this method.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        scores = self._scores(self._read_rows(X))
        if len(self._weights) == 1:
            return softmax(scores)
        probabilities = softmax(log_expit(scores))
        rows, best = np.arange(len(scores)), scores.argmax(axis=1)
        # Outputs can saturate alike.
        probabilities[rows, best] = np.nextafter(probabilities[rows, best], 1)
        return probabilities


class DeltaRuleRegressor(TableRegressor, OnlineRegressor, DeltaRule):
    """A linear unit for a number. With the identity activation it finds least squares.

    A date's slope is carried on beyond the dates of training only if the rows show it clearly: by
    an F-test, at p < 0.001.

    Parameters
    ----------
    activation : str, default="identity"
        Any of `DeltaRuleClassifier`. The target must be within its range.
    mode : {"online", "batch"}, default="online"
        Change the weights after each row, or after each epoch by the rows' mean change.
    learning_rate : float or "auto", default="auto"
        A constant, or one that suits the inputs and, online, falls when the loss stalls.
        Divergence is an error.
    max_iter : int, default=10000
        The most epochs. Reaching it gives a `NotConverged` warning, unless `tol` is None.
    tol : float or None, default=0.0001
        The loss has stalled once it has not fallen by this share in `n_iter_no_change` epochs.
        With None, training runs for `max_iter`.
    n_iter_no_change : int, optional
        By default 10, or fewer on a large table with an automatic online rate.
    shuffle : bool, default=True
        Take the rows in a new random order in each epoch.
    scale : {"standard", "minmax"} or None, default="standard"
        How numbers are scaled. Unless it is None, an identity unit's target is standardised too.
        No column is damped or kept within its range, since least squares is the same on any scale.
    random_state : int, Generator or None, default=0
        For the order of the rows.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    coef_ : ndarray of shape (n_inputs,)
        The weights, in the columns' own units.
    intercept_ : ndarray of shape (1,)
        The bias.
    loss_curve_ : list of float
        The training loss in each epoch.
    n_iter_ : int
        The number of epochs.
    converged_ : bool
        Whether training ended by its own rule, before `max_iter`.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Widrow and Hoff, Adaptive Switching Circuits, 1960.

    Examples
    --------
    >>> from priorly.learning import DeltaRuleRegressor
    >>> line = DeltaRuleRegressor().fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> line.coef_.round(3).tolist(), line.intercept_.round(3).tolist()
    ([2.0], [1.0])
    """

    # Least squares is the same on any scale, and would only be found more slowly.
    _damps_rare_values = False

    def __init__(
        self,
        *,
        activation: str = "identity",
        mode: str = "online",
        learning_rate: float | str = "auto",
        max_iter: int = 10_000,
        tol: float | None = 1e-4,
        n_iter_no_change: int | None = None,
        shuffle: bool = True,
        scale: str | None = "standard",
        random_state: Seed = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.activation = activation
        self.mode = mode
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.shuffle = shuffle
        self.scale = scale
        self.random_state = random_state
        self.categorical = categorical

    def _scales_target(self, target: Target) -> bool:
        return self.activation == "identity" and self.scale is not None

    def _unit_targets(self, target: Target, unit: int) -> Floats:
        low, high = _RANGES.get(self._activation_code(), (0, 1))
        if target.values.min() < low or target.values.max() > high:
            raise InputError(
                f"A {self.activation} neuron gives values from {low:g} to {high:g}, and the target "
                "goes beyond them. Rescale it, or use the identity activation."
            )
        return target.values

    def _train(self, vectors: Vectors, target: Target, one_epoch: bool) -> None:
        super()._train(vectors, target, one_epoch)
        if (bounds := self._vectoriser.bounds) is None:
            return

        def error(nets: Floats) -> float:
            return _variance(target.values - self._activated(nets), target.weights)

        weights = self._weights[0]
        nets = vectors.dot(weights[:-1, None]).ravel() + weights[-1]
        bounds = freed_trends(bounds, vectors.numbers, weights, nets, error)
        self._vectoriser = replace(self._vectoriser, bounds=bounds)

    def _activated(self, nets: Floats) -> Floats:
        activate_all(self._activation_code(), nets)
        return nets

    def _predictions(self, table: Encoded) -> Floats:
        return self._unscaled(self._activated(self._net_inputs(table).ravel()))
