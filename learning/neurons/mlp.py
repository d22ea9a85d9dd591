"""Multi-layer perceptrons, trained by backpropagation (Rumelhart, Hinton and Williams, 1986)."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...datasets.encoded import Encoded
from ...datasets.errors import (
    InputError,
    require_between,
    require_choice,
    require_count,
    require_number,
    shown,
)
from ...datasets.labels import one_or_many
from ...reasoning.compute.budget import require_memory
from ...reasoning.compute.compiling import Flags, Floats, writable
from ...reasoning.compute.jobs import run_job
from ...reasoning.compute.progress import progress
from ..base import ProbabilityClassifier, TableRegressor
from ..inputs import held_out
from ..soundness import has_form
from ..targets import Target
from .activations import activation_code
from .backpropagation import (
    DESCEND,
    DIFFERENTIATE,
    MEASURE,
    PREDICT,
    Network,
    Optimiser,
    run_batches,
)
from .base import OnlineClassifier, OnlineRegressor, WeightLearner

_BATCH = 200
_IDLE = Optimiser(False, 0.0, 0.0, np.zeros((2, 0)), np.zeros(1, np.int64))


class MLP(WeightLearner):
    hidden_layer_sizes: int | Sequence[int]
    activation: str
    solver: str
    alpha: float
    batch_size: int | str
    learning_rate_init: float
    momentum: float
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int

    validation_loss_curve_: list[float]
    _network: Network
    _parameters: Floats
    _optimiser: Optimiser

    def _is_cross_entropy(self) -> bool:
        return False

    def _start(self, target: Target, random: np.random.Generator) -> None:
        hidden = one_or_many(self.hidden_layer_sizes)
        for size in hidden:
            require_count("Each of hidden_layer_sizes", size, least=1)
        sizes = [
            self._vectoriser.width,
            *map(int, hidden),
            target.class_count if target.class_count > 2 else 1,
        ]
        count = sum((above + 1) * below for above, below in pairwise(sizes))
        require_memory(48.0 * count, f"A network of {count:,} weights", "Use smaller layers.")
        activation = activation_code(self.activation, needs_slope=True)
        self._network = Network(
            np.array(sizes, np.int64),
            activation,
            target.classes is not None,
            self._is_cross_entropy(),
            0.0,
        )
        # Glorot and Bengio's ranges keep the signals' sizes alike from layer to layer.
        layers = [
            random.uniform(-1, 1, (m + 1) * n) * np.sqrt(6 / (m + n)) for m, n in pairwise(sizes)
        ]
        self._parameters, self.validation_loss_curve_ = np.concatenate(layers), []
        self._optimiser = _IDLE._replace(moments=np.zeros((2, count)))

    def _widen(self, inputs: int) -> None:
        sizes = self._network.sizes.copy()
        places = [sizes[0] * sizes[1]] * (inputs * sizes[1])
        sizes[0] += inputs
        self._network, self._parameters = (
            self._network._replace(sizes=sizes),
            np.insert(self._parameters, places, 0),
        )
        self._optimiser = self._optimiser._replace(
            moments=np.insert(self._optimiser.moments, places, 0, axis=1)
        )

    def _take_settings(self) -> None:
        """They may change between calls of `partial_fit`. What training alters is copied."""
        require_choice("solver", self.solver, ("adam", "sgd"))
        require_between("learning_rate_init", self.learning_rate_init, 0)
        require_number("alpha", self.alpha, least=0)
        require_count("n_iter_no_change", self.n_iter_no_change, least=1)
        if self.momentum != 0:
            require_between("momentum, unless it is 0,", self.momentum, 0, 1)
        if self.batch_size != "auto":
            require_count("batch_size, unless it is 'auto',", self.batch_size, least=1)
        self._parameters, (*_, moments, steps) = self._parameters.copy(), self._optimiser
        self._network = self._network._replace(alpha=float(self.alpha))
        self._optimiser = Optimiser(
            self.solver == "adam",
            float(self.learning_rate_init),
            float(self.momentum),
            np.array(moments, order="C"),
            steps.copy(),
        )

    def _run(
        self, job: int, inputs: Floats, goals: Floats, batch: int = _BATCH
    ) -> tuple[float, Floats]:
        """The mean loss, and the outputs or the last gradient."""
        out = np.empty(
            len(inputs) * self._network.sizes[-1] if job == PREDICT else len(self._parameters)
        )
        key, loss = self._key if self.shuffle and job == DESCEND else -1, np.nan

        network = self._network._replace(sizes=writable(self._network.sizes))
        parameters = writable(self._parameters)
        optimiser, size = (
            self._optimiser if job == DESCEND else _IDLE,
            max(1, min(batch, len(inputs))),
        )

        def run(stop: Flags) -> None:
            nonlocal loss
            loss = run_batches(
                job,
                network,
                parameters,
                optimiser,
                inputs,
                goals,
                size,
                key,
                self.n_iter_,
                out,
                stop,
            )

        run_job(
            run, len(self._parameters) * len(inputs) * (2e-10 + 2e-9 / batch), "Running the network"
        )
        return loss, out

    def _train(self, inputs: Floats, target: Target, once: bool) -> None:
        self._take_settings()
        goals, validation = target.values, None
        if self.early_stopping and not once:
            classes = None if target.classes is None else target.values.astype(np.int32)
            kept, aside = held_out(
                target._replace(values=goals if classes is None else classes),
                self.validation_fraction,
                np.random.default_rng(self._key),
            )
            inputs, goals, validation = inputs[kept], goals[kept], (inputs[aside], goals[aside])
        batch = _BATCH if self.batch_size == "auto" else int(self.batch_size)
        untrained = self._run(
            MEASURE,
            inputs[:: 1 + len(inputs) // 1000].copy(),
            goals[:: 1 + len(inputs) // 1000].copy(),
        )[0]
        ceiling = (
            1
            + untrained
            + self.alpha * float((self._parameters**2).sum()) / min(batch, len(inputs))
        )
        self.loss_curve_, best, best_parameters, stalled = (
            list(self.loss_curve_),
            np.inf,
            self._parameters,
            0,
        )
        with progress("Training", self.max_iter) as advance:
            for _ in range(1 if once else self.max_iter):
                loss = self._run(DESCEND, inputs, goals, batch)[0]
                if not loss < 1000 * ceiling:
                    self._diverged("learning_rate_init")
                self.loss_curve_.append(loss)
                if validation:
                    loss = self._run(MEASURE, *validation)[0]
                    self.validation_loss_curve_.append(loss)
                    best_parameters = self._parameters.copy() if loss < best else best_parameters
                stalled = 0 if self.tol is None or loss < best - self.tol else stalled + 1
                best, self.converged_ = min(best, loss), stalled > self.n_iter_no_change
                advance(1)
                if self.converged_:
                    break
        if not np.isfinite(self._parameters).all() or (
            not once and self.loss_curve_[-1] > 2 * ceiling
        ):
            self._diverged("learning_rate_init")
        self._parameters = best_parameters

    def _outputs(self, table: Encoded) -> Floats:
        outputs = self._run(PREDICT, self._vectoriser(table), np.empty(0))[1]
        return outputs.reshape(len(table), self._network.sizes[-1])

    def loss_and_gradient(self, X: Any, y: Any) -> tuple[float, Floats]:
        """The penalised loss on some rows as one batch, and its gradient by `parameters_`."""
        self._require_fitted()
        table, target = self._read_training(X, y, resume=True)
        if target.class_count != len(getattr(self, "classes_", ())):
            raise InputError(f"The target has classes beyond {shown(self.classes_.tolist())}.")
        return self._run(
            DIFFERENTIATE,
            self._vectoriser(self._read_rows(X)),
            self._scaled(target).values,
            len(table),
        )

    @property
    def parameters_(self) -> Floats:
        """Every weight: for each layer in turn, its `coefs_` row by row, then its `intercepts_`."""
        self._require_fitted()
        return self._parameters

    def _layers(self) -> list[Floats]:
        parameters, shapes = (
            self.parameters_,
            [(m + 1, n) for m, n in pairwise(self._network.sizes)],
        )
        parts = np.split(parameters, np.cumsum([m * n for m, n in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    @property
    def coefs_(self) -> list[Floats]:
        """Each layer's weights. The first has a row for each of `input_names_`, as scaled."""
        return [layer[:-1] for layer in self._layers()]

    @property
    def intercepts_(self) -> list[Floats]:
        return [layer[-1] for layer in self._layers()]

    @property
    def input_names_(self) -> list[str]:
        self._require_fitted()
        return self._vectoriser.names(self.schema_)

    def _is_sound(self) -> bool:
        sizes, classes = self._network.sizes.tolist(), len(getattr(self, "classes_", ()))
        count = sum((m + 1) * n for m, n in pairwise(sizes))
        return (
            self._vectoriser.is_sound(self.schema_)
            and has_form(self._network.sizes, np.int64, max(2, len(sizes)))
            and min(sizes[1:]) > 0
            and (sizes[0], sizes[-1]) == (self._vectoriser.width, classes if classes > 2 else 1)
            and has_form(self._parameters, np.float64, count)
            and has_form(self._optimiser.moments, np.float64, 2, count)
            and has_form(self._optimiser.steps, np.int64, 1)
        )


class MLPClassifier(ProbabilityClassifier, OnlineClassifier, MLP):
    """A network of fully connected layers, with a softmax on top.

    Args:
        hidden_layer_sizes: the neurons in each hidden layer.
        activation: "relu", "tanh", "sigmoid" (or "logistic"), "piecewise_linear" or "identity".
        loss: "cross_entropy" or "squared_error".
        solver: "adam", or "sgd" with `momentum`.
        alpha: the L2 penalty. Each batch's summed loss gains alpha / 2 times the squared weights.
        batch_size: "auto" is 200.
        tol, n_iter_no_change: it stops once more than that many epochs in a row fail to lower the
            best loss by `tol`. With `tol=None` it runs for `max_iter`.
        early_stopping: watch the loss on a held-out `validation_fraction` instead, and keep the
            weights that did best there.
        scale: "standard", "minmax" or None.
        categorical: numeric columns to treat as categories.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> MLPClassifier().fit(X, [0, 1, 1, 0]).predict(X).tolist()
    [0, 1, 1, 0]
    """

    loss: str

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        *,
        activation: str = "relu",
        loss: str = "cross_entropy",
        solver: str = "adam",
        alpha: float = 0.1,
        batch_size: int | str = "auto",
        learning_rate_init: float = 0.005,
        momentum: float = 0.9,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 10,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        shuffle: bool = True,
        scale: str | None = "standard",
        random_state: Any = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self._keep(locals())

    def _is_cross_entropy(self) -> bool:
        require_choice("loss", self.loss, ("cross_entropy", "squared_error"))
        return self.loss == "cross_entropy"

    def _scores(self, table: Encoded) -> Floats:
        if len(self.classes_) == 1:
            return np.ones((len(table), 1))
        outputs = self._outputs(table)
        return outputs if outputs.shape[1] > 1 else np.hstack([1 - outputs, outputs])


class MLPRegressor(TableRegressor, OnlineRegressor, MLP):
    """A network of fully connected layers for a number, under squared error.

    The target is standardised, and so is the loss. The arguments are those of `MLPClassifier`.
    """

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        *,
        activation: str = "relu",
        solver: str = "adam",
        alpha: float = 0.1,
        batch_size: int | str = "auto",
        learning_rate_init: float = 0.005,
        momentum: float = 0.9,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 10,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        shuffle: bool = True,
        scale: str | None = "standard",
        random_state: Any = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self._keep(locals())

    def _values(self, table: Encoded) -> Floats:
        return self._unscaled(self._outputs(table)[:, 0])
