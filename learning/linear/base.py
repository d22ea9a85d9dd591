"""What the perceptron and the delta rule share: a layer of linear units."""

from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from ...datasets._base.errors import require_count
from ...datasets._base.types import TableLike
from ...datasets.encoded import Encoded
from ...reasoning._base.jobs import Job, run_jobs
from ...reasoning._jit.compiler import Flags, Floats, writable
from .._base.array_checks import is_array
from .._base.estimators import TableClassifier, decision_values
from .._base.targets import Target
from ..vectors.vectors import Vectors
from ..vectors.weight_learner import OnlineClassifier, WeightLearner, output_count
from .epochs import AT_LIMIT, DIVERGED, Schedule

# A unit's running weights: the latest, and the perceptron's updates times their step numbers.
LATEST, TIMED_UPDATES = range(2)
_NEVER = 2**62


class LinearUnits(WeightLearner):
    """One unit for a number or two classes; otherwise one for each class against the rest."""

    learning_rate: float | str
    n_iter_no_change: int | None

    _running_weights: Floats  # by unit, LATEST or TIMED_UPDATES, and input
    _weights: Floats  # by unit, with the bias last
    _rows_seen: list[int]
    _converged_endings: ClassVar[tuple[int, ...]]

    def _schedule(self, vectors: Vectors, weights: Floats | None, one_epoch: bool) -> Schedule:
        raise NotImplementedError

    def _train_unit(
        self,
        unit: int,
        vectors: Vectors,
        targets: Floats,
        schedule: Schedule,
        losses: Floats,
        stop: Flags,
    ) -> tuple[int, int]:
        """Runs an epoch for each of `losses` at most. Returns their number, and why it ended."""
        raise NotImplementedError

    def _unit_targets(self, target: Target, unit: int) -> Floats:
        raise NotImplementedError

    def _final_weights(self, unit: int, ending: int) -> Floats:
        weights: Floats = self._running_weights[unit, LATEST]
        return weights

    def _initialise_weights(self, target: Target, random: np.random.Generator) -> None:
        units = output_count(target.class_count)
        self._running_weights = np.zeros((units, 2, self._vectoriser.n_inputs + 1))
        self._rows_seen = [0] * units

    def _add_inputs(self, inputs: int) -> None:
        self._running_weights = np.insert(self._running_weights, [-1] * inputs, 0, axis=2)

    def _schedule_with(
        self, learning_rate: float, usual_patience: int, shuffle: bool, weights: Floats | None
    ) -> Schedule:
        if self.n_iter_no_change is not None:
            require_count("n_iter_no_change", self.n_iter_no_change, least=1)
        patience = _NEVER if self.tol is None else int(self.n_iter_no_change or usual_patience)
        key = self._shuffle_key if shuffle else -1
        rate, tol = float(learning_rate), float(self.tol or 0)
        by_row = np.empty(0) if weights is None else writable(weights)
        return Schedule(rate, tol, patience, key, self.n_iter_, by_row)

    def _train(self, vectors: Vectors, target: Target, one_epoch: bool) -> None:
        self._running_weights = np.array(self._running_weights, order="C")
        schedule = self._schedule(vectors, target.weights, one_epoch)
        units = len(self._running_weights)
        losses = np.zeros((units, 1 if one_epoch else self.max_iter))
        epochs, endings = [0] * units, [AT_LIMIT] * units

        def train(unit: int, stop: Flags) -> None:
            targets = self._unit_targets(target, unit)
            run = self._train_unit(unit, vectors, targets, schedule, losses[unit], stop)
            epochs[unit], endings[unit] = run

        # Few epochs are usual, but work that could be long must go where Ctrl-C can stop it.
        epoch_seconds = 5e-10 * (vectors.numbers.size + vectors.indices.size + 10 * vectors.n_rows)
        seconds = epoch_seconds * max(min(losses.shape[1], 20), losses.shape[1] / 500)
        run_jobs((Job(partial(train, n), seconds, 0, 1) for n in range(units)), "Training", units)
        if DIVERGED in endings:
            self._raise_diverged("learning_rate")
        self._rows_seen = [self._rows_seen[n] + epochs[n] * vectors.n_rows for n in range(units)]
        for curve, length in zip(losses, epochs, strict=True):
            curve[length : max(epochs)] = curve[length - 1]
        self.loss_curve_ = self.loss_curve_ + losses[:, : max(epochs)].mean(axis=0).tolist()
        self.converged_ = all(ending in self._converged_endings for ending in endings)
        self._weights = np.array([self._final_weights(n, endings[n]) for n in range(units)])

    def _net_inputs(self, table: Encoded) -> Floats:
        nets: Floats = self._vectoriser(table).dot(self._weights[:, :-1].T)
        nets += self._weights[:, -1]
        return nets

    def weights(self) -> pd.DataFrame:
        """The weights by name, in the columns' own units.

        Returns
        -------
        DataFrame
            A row for each input and for the bias, and a column for each unit.
        """
        self._require_fitted()
        weights, scaling = self._weights * self._target_unit, self._vectoriser.scaling
        numbers = weights[:, : len(scaling.factor)]
        numbers *= scaling.factor
        weights[:, -1] += self._target_scaling.origin - numbers @ scaling.origin
        units = getattr(self, "classes_", ["weight"])[-len(weights) :]
        inputs = pd.Index([*self._vectoriser.names(self.schema_), "bias"], name="input")
        return pd.DataFrame(weights.T, inputs, units)

    @property
    def coef_(self) -> Floats:
        """The weights in the columns' own units: by unit and input, or for a regressor by input."""
        coefficients: Floats = self.weights().to_numpy()[:-1].T
        return coefficients if hasattr(self, "classes_") else coefficients.ravel()

    @property
    def intercept_(self) -> Floats:
        """Each unit's bias, in the columns' own units."""
        return np.array(self.weights().iloc[-1], np.float64)

    def _is_sound(self) -> bool:
        classes, n_inputs = len(getattr(self, "classes_", ())), self._vectoriser.n_inputs + 1
        units = output_count(classes)
        return (
            super()._is_sound()
            and len(self._rows_seen) == units
            and is_array(self._running_weights, np.float64, units, 2, n_inputs)
            and is_array(self._weights, np.float64, units, n_inputs)
        )


class LinearClassifier(TableClassifier, OnlineClassifier, LinearUnits):
    def _negative_target(self) -> float:
        """What a unit should give for the other classes. For its own it is 1."""
        raise NotImplementedError

    def _midpoint(self) -> float:
        """The net input at which a unit is undecided."""
        return 0.0

    def _unit_targets(self, target: Target, unit: int) -> Floats:
        positive = unit if len(self._running_weights) > 1 else 1
        return np.where(target.values == positive, 1.0, self._negative_target())

    def _scores(self, table: Encoded) -> Floats:
        nets = self._net_inputs(table) - self._midpoint()
        if len(self._weights) > 1:
            return nets
        return np.hstack([-nets / 2, nets / 2])[:, : len(self.classes_)]

    def decision_function(self, X: TableLike) -> Floats:
        """Each unit's net input, less that at which it is undecided.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            For two classes, one number that is positive for the second.
        """
        return decision_values(self._scores(self._read_rows(X)))
