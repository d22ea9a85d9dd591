"""What both multi-layer perceptrons share: the first weights, the epochs, and when to stop."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...datasets._base.errors import (
    InputError,
    require_between,
    require_choice,
    require_count,
    require_number,
    shown,
)
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.encoded import Encoded
from ...datasets.labels import one_or_many
from ...reasoning._base.limits import require_memory
from ...reasoning._base.progress import progress
from ...reasoning._jit.compiler import Floats
from .._base.array_checks import is_array
from .._base.inputs import holdout_split
from .._base.targets import Target
from ..vectors.vectors import Vectors
from ..vectors.weight_learner import WeightLearner, output_count
from .backpropagation import GRADIENT, LOSS, PREDICT, TRAIN, run_network
from .layers import Architecture
from .optimisers import Optimiser

_BATCH = 200
_IDLE = Optimiser(False, 0.0, 0.0, np.zeros((2, 0)), np.zeros(1, np.int64))


class MLPBase(WeightLearner):
    hidden_layer_sizes: int | Sequence[int]
    solver: str
    alpha: float
    batch_size: int | str
    learning_rate_init: float
    momentum: float
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int

    validation_loss_curve_: list[float]
    _architecture: Architecture
    _parameters: Floats
    _optimiser: Optimiser

    def _is_cross_entropy(self) -> bool:
        return False

    def _initialise_weights(self, target: Target, random: np.random.Generator) -> None:
        hidden = one_or_many(self.hidden_layer_sizes)
        for size in hidden:
            require_count("Each of hidden_layer_sizes", size, least=1)
        sizes = [self._vectoriser.n_inputs, *map(int, hidden), output_count(target.class_count)]
        count = sum((above + 1) * below for above, below in pairwise(sizes))
        require_memory(48.0 * count, f"A network of {count:,} weights", "Use smaller layers.")
        self._architecture = Architecture(
            layer_sizes=np.array(sizes, np.int64),
            activation=self._activation_code(excluded="threshold"),
            is_classifier=target.classes is not None,
            is_cross_entropy=self._is_cross_entropy(),
            alpha=0.0,
        )
        # Glorot and Bengio's ranges keep the signals' sizes alike from layer to layer.
        layers = [
            random.uniform(-1, 1, (m + 1) * n) * np.sqrt(6 / (m + n)) for m, n in pairwise(sizes)
        ]
        self._parameters, self.validation_loss_curve_ = np.concatenate(layers), []
        self._optimiser = _IDLE._replace(moments=np.zeros((2, count)))

    def _add_inputs(self, inputs: int) -> None:
        sizes = self._architecture.layer_sizes.copy()
        places = [sizes[0] * sizes[1]] * (inputs * sizes[1])
        sizes[0] += inputs
        self._architecture = self._architecture._replace(layer_sizes=sizes)
        self._parameters = np.insert(self._parameters, places, 0)
        moments = np.insert(self._optimiser.moments, places, 0, axis=1)
        self._optimiser = self._optimiser._replace(moments=moments)

    def _apply_settings(self) -> None:
        """They may change between calls of `partial_fit`. What training alters is copied."""
        require_choice("solver", self.solver, ("adam", "sgd"))
        require_between("learning_rate_init", self.learning_rate_init, 0)
        require_number("alpha", self.alpha, least=0)
        require_count("n_iter_no_change", self.n_iter_no_change, least=1)
        if self.momentum != 0:
            require_between("momentum, unless it is 0,", self.momentum, 0, 1)
        if self.batch_size != "auto":
            require_count("batch_size, unless it is 'auto',", self.batch_size, least=1)
        self._parameters = self._parameters.copy()
        self._architecture = self._architecture._replace(alpha=float(self.alpha))
        self._optimiser = Optimiser(
            is_adam=self.solver == "adam",
            learning_rate=float(self.learning_rate_init),
            momentum=float(self.momentum),
            moments=np.array(self._optimiser.moments, order="C"),
            n_steps=self._optimiser.n_steps.copy(),
        )

    def _run(
        self, task: int, vectors: Vectors, target: Target, batch: int = _BATCH
    ) -> tuple[float, Floats]:
        """The mean loss, and the outputs or the last gradient."""
        optimiser = self._optimiser if task == TRAIN else _IDLE
        key = self._shuffle_key if self.shuffle and task == TRAIN else -1
        model = self._architecture, self._parameters, optimiser
        rows = vectors, target.values, target.weights
        return run_network(task, *model, *rows, batch, key, self.n_iter_)

    def _train(self, vectors: Vectors, target: Target, one_epoch: bool) -> None:
        self._apply_settings()
        validation = None
        if self.early_stopping and not one_epoch:
            random = np.random.default_rng(self._shuffle_key)
            training, held_out = holdout_split(target, self.validation_fraction, random)
            validation = vectors.take(held_out), target.take(held_out)
            vectors, target = vectors.take(training), target.take(training)
        batch = _BATCH if self.batch_size == "auto" else int(self.batch_size)
        sample = np.arange(0, vectors.n_rows, 1 + vectors.n_rows // 1000)
        penalty = self.alpha * float((self._parameters**2).sum()) / min(batch, vectors.n_rows)
        loss, _ = self._run(LOSS, vectors.take(sample), target.take(sample))
        initial_loss = 1 + loss + penalty  # what divergence is judged against
        self.loss_curve_ = list(self.loss_curve_)
        best, best_parameters, stalled = np.inf, self._parameters, 0
        with progress("Training", self.max_iter) as advance:
            for _epoch in range(1 if one_epoch else self.max_iter):
                loss, _ = self._run(TRAIN, vectors, target, batch)
                if not loss < 1000 * initial_loss:
                    self._raise_diverged("learning_rate_init")
                self.loss_curve_.append(loss)
                if validation:
                    loss, _ = self._run(LOSS, *validation)
                    self.validation_loss_curve_.append(loss)
                    best_parameters = self._parameters.copy() if loss < best else best_parameters
                stalled = 0 if self.tol is None or loss < best - self.tol else stalled + 1
                best, self.converged_ = min(best, loss), stalled > self.n_iter_no_change
                advance(1)
                if self.converged_:
                    break
        ended_worse = not one_epoch and self.loss_curve_[-1] > 2 * initial_loss
        if ended_worse or not np.isfinite(self._parameters).all():
            self._raise_diverged("learning_rate_init")
        self._parameters = best_parameters

    def _outputs(self, table: Encoded) -> Floats:
        _, outputs = self._run(PREDICT, self._vectoriser(table), Target(np.empty(0), None, None))
        return outputs.reshape(len(table), self._architecture.layer_sizes[-1])

    def loss_and_gradient(self, X: TableLike, y: ColumnLike) -> tuple[float, Floats]:
        """Run backpropagation on some rows as one batch, and leave the weights as they are.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.
        y : array-like of shape (n_rows,)
            Each row's target.

        Returns
        -------
        loss : float
            The mean over the rows, with the penalty.
        gradient : ndarray
            Its derivative by each of `parameters_`.

        Raises
        ------
        InputError
            If `y` has a class that training lacked.
        """
        self._require_fitted()
        table, target = self._read_training(X, y, resume=True)
        if target.class_count != len(getattr(self, "classes_", ())):
            raise InputError(f"The target has classes beyond {shown(self.classes_.tolist())}.")
        vectors = self._vectoriser(self._read_rows(X))
        return self._run(GRADIENT, vectors, self._scaled(target), len(table))

    @property
    def parameters_(self) -> Floats:
        """Every weight: for each layer in turn, its `coefs_` row by row, then its `intercepts_`."""
        self._require_fitted()
        return self._parameters

    def _layers(self) -> list[Floats]:
        parameters = self.parameters_
        shapes = [(m + 1, n) for m, n in pairwise(self._architecture.layer_sizes)]
        parts = np.split(parameters, np.cumsum([m * n for m, n in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    @property
    def coefs_(self) -> list[Floats]:
        """Each layer's weights. The first has a row for each of `input_names_`, as scaled."""
        return [layer[:-1] for layer in self._layers()]

    @property
    def intercepts_(self) -> list[Floats]:
        """Each layer's biases."""
        return [layer[-1] for layer in self._layers()]

    @property
    def input_names_(self) -> list[str]:
        """What each input of the first layer stands for."""
        self._require_fitted()
        return self._vectoriser.names(self.schema_)

    def _is_sound(self) -> bool:
        sizes, classes = self._architecture.layer_sizes.tolist(), len(getattr(self, "classes_", ()))
        count = sum((m + 1) * n for m, n in pairwise(sizes))
        return (
            super()._is_sound()
            and self._architecture.is_classifier == bool(classes)
            and is_array(self._architecture.layer_sizes, np.int64, max(2, len(sizes)))
            and min(sizes[1:]) > 0
            and (sizes[0], sizes[-1]) == (self._vectoriser.n_inputs, output_count(classes))
            and is_array(self._parameters, np.float64, count)
            and is_array(self._optimiser.moments, np.float64, 2, count)
            and is_array(self._optimiser.n_steps, np.int64, 1)
            and self._optimiser.n_steps[0] >= 0
        )
