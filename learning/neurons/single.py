"""Single neurons: the perceptron (Rosenblatt, 1958) and the delta rule (Widrow and Hoff, 1960)."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_expit
from sklearn.utils.metaestimators import available_if

from ...datasets.encoded import Encoded
from ...datasets.errors import (
    InputError,
    require_between,
    require_choice,
    require_count,
    require_number,
    shown,
)
from ...datasets.labels import Codebook, in_order
from ...datasets.schema import Schema
from ...reasoning.compute.compiling import Flags, Floats
from ...reasoning.compute.jobs import Job, run_jobs
from ..base import TableClassifier, TableRegressor, decision_values, normalised_exp
from ..soundness import has_form
from ..targets import Target, label_array
from . import activations, rules
from .activations import IDENTITY, RANGES, RELU, SIGMOID, TANH, activation_code
from .base import OnlineClassifier, OnlineRegressor, WeightLearner
from .rules import DATED_CHANGES, WEIGHTS, Schedule, train_neuron

_NEVER = 2**62


class Neurons(WeightLearner):
    """One neuron for a number or two classes; otherwise one for each class against the rest."""

    learning_rate: float | str
    n_iter_no_change: int | None

    _state: Floats  # by neuron: the rows that `train_neuron` keeps
    _weights: Floats  # by neuron, with the bias last
    _rows_seen: list[int]

    def _schedule(self, inputs: Floats, target: Target, once: bool) -> Schedule:
        raise NotImplementedError

    def _goals(self, target: Target, neuron: int) -> Floats:
        raise NotImplementedError

    def _final_weights(self, neuron: int, ending: int) -> Floats:
        weights: Floats = self._state[neuron, WEIGHTS]
        return weights

    def _start(self, target: Target, random: np.random.Generator) -> None:
        neurons = target.class_count if target.class_count > 2 else 1
        self._state, self._rows_seen = (
            np.zeros((neurons, 2, self._vectoriser.width + 1)),
            [0] * neurons,
        )

    def _widen(self, inputs: int) -> None:
        self._state = np.insert(self._state, [self._state.shape[2] - 1] * inputs, 0, axis=2)

    def _patience(self, usual: int) -> int:
        if self.n_iter_no_change is not None:
            require_count("n_iter_no_change", self.n_iter_no_change, least=1)
        return _NEVER if self.tol is None else int(self.n_iter_no_change or usual)

    def _train(self, inputs: Floats, target: Target, once: bool) -> None:
        self._state, schedule = (
            np.array(self._state, order="C"),
            self._schedule(inputs, target, once),
        )
        losses = np.zeros((len(self._state), 1 if once else self.max_iter))
        runs = [(0, 0)] * len(losses)

        def train(neuron: int, stop: Flags) -> None:
            key = self._key if self.shuffle and not schedule.in_batch else -1
            plan = schedule._replace(
                key=key, epochs_before=self.n_iter_, rows_before=self._rows_seen[neuron]
            )
            goals = self._goals(target, neuron)
            plan = plan._replace(floor=plan.floor * float(goals.var())) if plan.floor else plan
            runs[neuron] = train_neuron(
                inputs, goals, plan, self._state[neuron], losses[neuron], stop
            )

        seconds = 5e-10 * inputs.size * min(losses.shape[1], 20)
        run_jobs(
            (Job(partial(train, n), seconds, 0, 1) for n in range(len(runs))), "Training", len(runs)
        )
        epochs, endings = zip(*runs, strict=True)
        if rules.DIVERGED in endings:
            self._diverged("learning_rate")
        self._rows_seen = [
            seen + own * len(inputs) for seen, own in zip(self._rows_seen, epochs, strict=True)
        ]
        for curve, own in zip(losses, epochs, strict=True):
            curve[own : max(epochs)] = curve[own - 1]
        self.loss_curve_ = self.loss_curve_ + losses[:, : max(epochs)].mean(axis=0).tolist()
        finished = (rules.FLAWLESS,) if schedule.is_perceptron else (rules.FLAWLESS, rules.SETTLED)
        self.converged_ = all(ending in finished for ending in endings)
        self._weights = np.array(
            [self._final_weights(n, ending) for n, ending in enumerate(endings)]
        )

    def _nets(self, table: Encoded) -> Floats:
        nets: Floats = self._vectoriser(table) @ self._weights[:, :-1].T + self._weights[:, -1]
        return nets

    def weights(self) -> pd.DataFrame:
        """A row for each input, in its own units, and for the bias; a column for each neuron."""
        self._require_fitted()
        weights, scaling = self._weights * self._target_unit, self._vectoriser.scaling
        numbers = weights[:, : len(scaling.factor)]
        numbers *= scaling.factor
        weights[:, -1] += self._target_scaling.origin - numbers @ scaling.origin
        neurons = getattr(self, "classes_", ["weight"])[-len(weights) :]
        return pd.DataFrame(
            weights.T,
            pd.Index([*self._vectoriser.names(self.schema_), "bias"], name="input"),
            neurons,
        )

    @property
    def coef_(self) -> Floats:
        coefficients: Floats = self.weights().to_numpy()[:-1].T
        return coefficients if hasattr(self, "classes_") else coefficients.ravel()

    @property
    def intercept_(self) -> Floats:
        return np.array(self.weights().iloc[-1], np.float64)

    def _is_sound(self) -> bool:
        classes, width = len(getattr(self, "classes_", ())), self._vectoriser.width + 1
        neurons = classes if classes > 2 else 1
        return (
            self._vectoriser.is_sound(self.schema_)
            and has_form(self._state, np.float64, neurons, 2, width)
            and has_form(self._weights, np.float64, neurons, width)
        )


class NeuronClassifier(TableClassifier, OnlineClassifier, Neurons):
    def _off_value(self) -> float:
        """What a neuron should give for the other classes. For its own it is 1."""
        raise NotImplementedError

    def _midpoint(self) -> float:
        """The net input at which a neuron is undecided."""
        return 0.0

    def _goals(self, target: Target, neuron: int) -> Floats:
        return np.where(
            target.values == (neuron if len(self._state) > 1 else 1), 1.0, self._off_value()
        )

    def _scores(self, table: Encoded) -> Floats:
        nets = self._nets(table) - self._midpoint()
        return (
            nets
            if len(self._weights) > 1
            else np.hstack([-nets / 2, nets / 2])[:, : len(self.classes_)]
        )

    def decision_function(self, X: Any) -> Floats:
        """Each neuron's net input, less that at which it is undecided."""
        return decision_values(self._scores(self._read_rows(X)))


class Perceptron(NeuronClassifier):
    """The error-correcting rule: a row on the wrong side is added to the weights, or taken away.

    It stops after an epoch without a mistake, and only then is `converged_` true. `loss_curve_`
    holds each epoch's share of mistakes.

    Args:
        tol, n_iter_no_change: it gives up once mistakes have not fallen by the share `tol` in that
            many epochs: by default 5, or more while mistakes are few. With `tol=None`, never.
        average: if mistakes remain, use the mean of all the weights that it went through.
        scale: "standard", "minmax" or None.
        categorical: numeric columns to treat as categories.

    >>> gate = Perceptron.from_weights([1, 1], threshold=1.5)
    >>> gate.predict([[0, 0], [0, 1], [1, 1]]).tolist()
    [0, 0, 1]
    """

    average: bool

    def __init__(
        self,
        *,
        learning_rate: float = 1.0,
        max_iter: int = 1000,
        tol: float | None = 0.01,
        n_iter_no_change: int | None = None,
        average: bool = True,
        shuffle: bool = True,
        scale: str | None = "standard",
        random_state: Any = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self._keep(locals())

    @classmethod
    def from_weights(
        cls,
        weights: Mapping[Any, float] | pd.Series | Sequence[float],
        threshold: float,
        classes: Sequence[Any] = (0, 1),
    ) -> Self:
        """A perceptron that gives the second of `classes` if the weighted sum is over `threshold`.

        Weights in a dict or a Series are matched to columns by name.
        """
        named, (off, on) = pd.Series(weights), _two_in_order(classes)
        for value in [*named, threshold] if len(named) else [None]:
            require_number("Each weight and the threshold", value, least=-1e300)
        schema = Schema.of_numbers(Codebook(named.index, "column", "the table"))
        model = cls(scale=None, average=False)
        target = Target(np.zeros(1, np.int32), label_array([off, on]), None)
        model._remember(schema, target)
        model._begin(Encoded(schema, np.zeros((len(named), 1)), np.empty((0, 1), np.int32)), target)
        model._state[0, WEIGHTS] = [*named, -threshold]
        if on != classes[1]:  # A sum that equals the threshold must still not fire.
            model._state[0, WEIGHTS] = [*-named, np.nextafter(threshold, np.inf)]
        model._weights = model._state[:, WEIGHTS].copy()
        return model

    def _off_value(self) -> float:
        return -1.0

    def _schedule(self, inputs: Floats, target: Target, once: bool) -> Schedule:
        require_between("learning_rate", self.learning_rate, 0)
        # Few mistakes suggest that the classes can be separated, and so earn more epochs.
        allowance = 0.0 if self.n_iter_no_change else 1000.0
        return Schedule(
            True, float(self.learning_rate), float(self.tol or 0), self._patience(5), allowance
        )

    def _final_weights(self, neuron: int, ending: int) -> Floats:
        weights: Floats = self._state[neuron, WEIGHTS]
        if not self.average or ending == rules.FLAWLESS:
            return weights
        mean: Floats = weights - self._state[neuron, DATED_CHANGES] / self._rows_seen[neuron]
        return mean

    def _why_unfinished(self) -> str:
        return (
            f"still made mistakes after max_iter={self.max_iter} epochs. If no line separates the "
            "classes, use MLPClassifier or SVMClassifier."
        )


def _two_in_order(classes: Sequence[Any]) -> list[Any]:
    if len(Codebook(classes, "class", "classes")) != 2:
        raise InputError(f"classes must be two labels, not {shown(classes)}.")
    return in_order(classes)


class DeltaRule(Neurons):
    activation: str
    mode: str

    def _schedule(self, inputs: Floats, target: Target, once: bool) -> Schedule:
        require_choice("mode", self.mode, ("online", "batch"))
        activation, in_batch = activation_code(self.activation), self.mode == "batch"
        is_automatic = self.learning_rate == "auto"
        if is_automatic:
            rate = _safe_rate(inputs, in_batch) * (8 if activation == SIGMOID else 1)
            rate /= np.sqrt(1 + self._rows_seen[0] / 1000) if once and not in_batch else 1
        else:
            require_between("learning_rate, unless it is 'auto',", self.learning_rate, 0)
            rate = float(self.learning_rate)
        adapts = is_automatic and not in_batch
        patience = self._patience(min(10, 1 + 3000 // len(inputs)) if adapts else 10)
        # Between separable classes the loss falls for ever, by less and less.
        floor = 0.0 if target.classes is None else 2.0  # times the variance of a neuron's goals
        return Schedule(
            False,
            float(rate),
            float(self.tol or 0),
            patience,
            0.0,
            floor,
            activation,
            adapts,
            in_batch,
        )


def _safe_rate(inputs: Floats, in_batch: bool) -> float:
    """From the curvature of the squared error: its largest, or on one row its usual."""
    if in_batch:
        with_bias = np.column_stack([inputs, np.ones(len(inputs))])
        gram = with_bias.T @ with_bias if len(inputs) > inputs.shape[1] else with_bias @ with_bias.T
        return float(len(inputs) / np.linalg.eigvalsh(gram)[-1])
    return float(0.25 / (1 + np.einsum("ij,ij->", inputs, inputs) / len(inputs)))


class DeltaRuleClassifier(NeuronClassifier, DeltaRule):
    """Gradient descent on a neuron's squared error.

    Args:
        activation: "sigmoid", "identity" (Adaline), "threshold", "piecewise_linear", "tanh" or
            "relu". Only the sigmoid gives probabilities.
        mode: "online" changes the weights after each row, and "batch" after each epoch, by the
            rows' mean change.
        learning_rate: a constant, or "auto" for one that suits the inputs and, online, falls when
            the loss stalls.
        tol, n_iter_no_change: the loss has stalled once it has not fallen by `tol` in that many
            epochs, by default 10 at most. With `tol=None` it runs for `max_iter`.
        scale: "standard", "minmax" or None.
        categorical: numeric columns to treat as categories.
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
        random_state: Any = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self._keep(locals())

    def _off_value(self) -> float:
        return -1.0 if activation_code(self.activation) in (IDENTITY, TANH) else 0.0

    def _midpoint(self) -> float:
        return 0.5 * (activation_code(self.activation) == RELU)

    @available_if(lambda self: self.activation in ("sigmoid", "logistic"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """The neurons' outputs, scaled to add up to 1."""
        scores = self._scores(self._read_rows(X))
        if len(self._weights) == 1:
            return normalised_exp(scores)
        shares, rows, best = (
            normalised_exp(log_expit(scores)),
            np.arange(len(scores)),
            scores.argmax(axis=1),
        )
        shares[rows, best] = np.nextafter(shares[rows, best], 1)  # Outputs can saturate alike.
        return shares


class DeltaRuleRegressor(TableRegressor, OnlineRegressor, DeltaRule):
    """The delta rule for a number. With the "identity" activation it finds least squares.

    Any other needs targets within its range. `tol` is a share of the loss. The other arguments
    are those of `DeltaRuleClassifier`.
    """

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
        random_state: Any = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self._keep(locals())

    def _scales_target(self, target: Target) -> bool:
        return self.activation == "identity" and self.scale is not None

    def _goals(self, target: Target, neuron: int) -> Floats:
        low, high = RANGES.get(activation_code(self.activation), (0, 1))
        if target.values.min() < low or target.values.max() > high:
            raise InputError(
                f"A {self.activation} neuron gives values from {low:g} to {high:g}, and the target "
                "goes beyond them. Rescale it, or use the identity activation."
            )
        return target.values

    def _values(self, table: Encoded) -> Floats:
        outputs = self._nets(table).ravel()
        activations.activate_all(activation_code(self.activation), outputs)
        return self._unscaled(outputs)
