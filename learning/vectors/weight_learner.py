"""The base classes of learners that adjust weights epoch by epoch: linear units and MLPs."""

from collections.abc import Hashable, Iterable
from typing import ClassVar, NoReturn, Self

import numpy as np

from ...datasets._base.errors import (
    InputError,
    NotConverged,
    listed,
    require_choice,
    require_count,
    require_number,
    shown,
    warn,
)
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.encoded import Encoded
from ...reasoning._base.seeds import Seed, generator, new_key
from ...reasoning._jit.activations import ACTIVATIONS
from ...reasoning._jit.compiler import Floats
from .._base.estimators import TableLearner
from .._base.inputs import as_cases
from .._base.targets import Target
from .scaling import Scaling, scaling_of
from .vectoriser import Vectoriser
from .vectors import Vectors


def output_count(n_classes: int) -> int:
    """One output serves a number or two classes. More classes have one each."""
    return n_classes if n_classes > 2 else 1


class WeightLearner(TableLearner):
    """It turns rows into vectors and standardises a numeric target. Subclasses train on those."""

    scale: str | None
    max_iter: int
    tol: float | None
    shuffle: bool
    random_state: Seed

    activation: str

    loss_curve_: list[float]
    converged_: bool
    _vectoriser: Vectoriser
    _target_scaling: Scaling
    _damps_rare_values: ClassVar[bool] = True

    def _initialise_weights(self, target: Target, random: np.random.Generator) -> None:
        raise NotImplementedError

    def _add_inputs(self, inputs: int) -> None:
        """Gives weights of zero to new inputs."""
        raise NotImplementedError

    def _train(self, vectors: Vectors, target: Target, one_epoch: bool) -> None:
        raise NotImplementedError

    def _scales_target(self, target: Target) -> bool:
        return target.classes is None

    def _activation_code(self, excluded: str = "") -> int:
        require_choice("activation", self.activation, [x for x in ACTIVATIONS if x != excluded])
        return ACTIVATIONS[self.activation]

    @property
    def n_iter_(self) -> int:
        """The number of epochs so far."""
        return len(self.loss_curve_)

    def _learn(self, table: Encoded, target: Target) -> None:
        require_count("max_iter", self.max_iter, least=1)
        if self.tol is not None:
            require_number("tol", self.tol, least=0)
        table, target = as_cases(table, target)
        self._initialise(table, target)
        if target.weights is not None:  # Steps then keep their usual size.
            target = target._replace(weights=target.weights / target.weights.mean())
        self._train(self._vectoriser(table), self._scaled(target), one_epoch=False)
        if not self.converged_ and self.n_iter_ >= self.max_iter and self.tol is not None:
            warn(f"{type(self).__name__} {self._unconverged_message()}", NotConverged)

    def _unconverged_message(self) -> str:
        return f"was still improving after max_iter={self.max_iter} epochs. Raise max_iter."

    def _initialise(self, table: Encoded, target: Target) -> None:
        random = generator(self.random_state, "random_state")
        self._vectoriser = Vectoriser.learn(
            table, self.scale, damped=self._damps_rare_values, weights=target.weights
        )
        self._shuffle_key = new_key(random)
        self.loss_curve_, self.converged_ = [], False
        self._scale_target(target, None)
        self._initialise_weights(target, random)

    def _scale_target(self, target: Target, earlier: Scaling | None) -> None:
        scale = "standard" if self._scales_target(target) else None
        values = target.values[None].astype(np.float64)
        self._target_scaling = scaling_of(values, scale, earlier, target.weights)

    @property
    def _target_unit(self) -> float:
        return float(1 / (self._target_scaling.factor[0] or np.inf))

    def _scaled(self, target: Target) -> Target:
        scaling = self._target_scaling
        return target._replace(values=(target.values - scaling.origin) * scaling.factor)

    def _unscaled(self, outputs: Floats) -> Floats:
        return outputs * self._target_unit + self._target_scaling.origin

    def _learn_more(self, table: Encoded, target: Target, earlier: Self | None) -> None:
        if earlier is None:
            self._initialise(table, target)
        elif target.classes is not None and len(target.classes) > len(earlier.classes_):
            new = listed([label for label in target.classes if label not in earlier.classes_])
            raise InputError(
                f"The classes {new} are new. Name them all in the first call's classes."
            )
        else:
            self._vectoriser = self._vectoriser.extended(
                table, earlier.schema_, self.scale, target.weights
            )
            self._scale_target(target, self._target_scaling)
            self._add_inputs(self._vectoriser.n_inputs - earlier._vectoriser.n_inputs)
        self._train(self._vectoriser(table), self._scaled(target), one_epoch=True)

    def _is_sound(self) -> bool:
        return self._vectoriser.is_sound(self.schema_) and self._target_scaling.is_sound(1)

    def _raise_diverged(self, setting: str) -> NoReturn:
        advice = "" if self.scale else ", or scale the inputs"
        raise InputError(
            f"Training diverged with a learning rate of {shown(getattr(self, setting))}. Lower "
            f"{setting}{advice}."
        )


class OnlineClassifier(WeightLearner):
    def partial_fit(
        self,
        X: TableLike,
        y: ColumnLike,
        classes: Iterable[Hashable] | None = None,
        sample_weight: ColumnLike | None = None,
    ) -> Self:
        """Train for one epoch on more rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            More rows. Scales follow all the rows so far, and new categories get new inputs.
        y : array-like of shape (n_rows,)
            Each row's target.
        classes : list of labels, optional
            Every class. The first call needs it, unless its rows have them all.
        sample_weight : array-like of shape (n_rows,), optional
            Multiplies each row's step as it stands, so keep the weights near 1.

        Returns
        -------
        self
            The fitted learner.

        Raises
        ------
        InputError
            If a class is new, or training diverges. The learner stays as it was.
        """
        return self._partial_fit(X, y, classes, sample_weight)


class OnlineRegressor(WeightLearner):
    def partial_fit(
        self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None
    ) -> Self:
        """Train for one epoch on more rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            More rows. Scales follow all the rows so far, and new categories get new inputs.
        y : array-like of shape (n_rows,)
            Each row's target.
        sample_weight : array-like of shape (n_rows,), optional
            Multiplies each row's step as it stands, so keep the weights near 1.

        Returns
        -------
        self
            The fitted learner.

        Raises
        ------
        InputError
            If training diverges. The learner stays as it was.
        """
        return self._partial_fit(X, y, weights=sample_weight)
