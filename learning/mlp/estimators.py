"""The multi-layer perceptrons for classes and for numbers. `backpropagation.py` has the method."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from ...datasets._base.errors import require_choice
from ...datasets.encoded import Encoded
from ...reasoning._base.seeds import Seed
from ...reasoning._jit.compiler import Floats
from .._base.estimators import ProbabilityClassifier, TableRegressor
from .._base.targets import ClassWeight
from ..vectors.weight_learner import OnlineClassifier, OnlineRegressor
from .base import MLPBase


class MLPClassifier(ProbabilityClassifier, OnlineClassifier, MLPBase):
    """A multi-layer perceptron: fully connected layers, with a softmax on top.

    Parameters
    ----------
    hidden_layer_sizes : int or list of int, default=(100,)
        The units in each hidden layer.
    activation : str, default="relu"
        Of the hidden layers: "relu", "tanh", "sigmoid" (or "logistic"), "piecewise_linear" or
        "identity".
    loss : {"cross_entropy", "squared_error"}, default="cross_entropy"
        What training lowers.
    solver : {"adam", "sgd"}, default="adam"
        Adam, or stochastic gradient descent with `momentum`.
    alpha : float, default=0.1
        The L2 penalty. Each batch's summed loss gains alpha / 2 times the squared weights.
    batch_size : int or "auto", default="auto"
        The rows for each update. "auto" is 200.
    learning_rate_init : float, default=0.005
        The learning rate. Divergence is an error that names it.
    momentum : float, default=0.9
        Classical momentum for "sgd", from 0 to below 1.
    max_iter : int, default=1000
        The most epochs. Reaching it gives a `NotConverged` warning, unless `tol` is None.
    tol : float or None, default=0.001
        The fall in the best loss that counts as progress. With None, it runs for `max_iter`.
    n_iter_no_change : int, default=10
        It stops after more than this many epochs in a row without progress.
    early_stopping : bool, default=False
        Watch the loss on held-out rows instead, and keep the weights that did best there.
    validation_fraction : float, default=0.1
        The share of rows to hold out for that.
    shuffle : bool, default=True
        Take the rows in a new random order in each epoch.
    scale : {"standard", "minmax"} or None, default="standard"
        How numbers are scaled. A constant column is then ignored, and a nearly constant one is
        damped, so that a rare flag does not outweigh the other columns.
    random_state : int, Generator or None, default=0
        For the first weights, the order of the rows, and those held out.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    coefs_ : list of ndarray
        Each layer's weights, by input and unit.
    intercepts_ : list of ndarray
        Each layer's biases.
    loss_curve_ : list of float
        The training loss in each epoch.
    n_iter_ : int
        The number of epochs.
    converged_ : bool
        Whether training ended by its own rule, before `max_iter`.
    validation_loss_curve_ : list of float
        With `early_stopping`, the held-out loss after each epoch.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Rumelhart, Hinton and Williams, Learning Representations by Back-Propagating Errors, 1986.
    - Glorot and Bengio, Understanding the Difficulty of Training Deep Feedforward Neural Networks,
      2010.
    - Kingma and Ba, Adam: A Method for Stochastic Optimization, 2015.

    Examples
    --------
    >>> from priorly.learning import MLPClassifier
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> MLPClassifier().fit(X, [0, 1, 1, 0]).predict(X).tolist()
    [0, 1, 1, 0]
    """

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
        random_state: Seed = 0,
        class_weight: ClassWeight = None,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.loss = loss
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.momentum = momentum
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.shuffle = shuffle
        self.scale = scale
        self.random_state = random_state
        self.class_weight = class_weight
        self.categorical = categorical

    def _is_cross_entropy(self) -> bool:
        require_choice("loss", self.loss, ("cross_entropy", "squared_error"))
        return self.loss == "cross_entropy"

    def _scores(self, table: Encoded) -> Floats:
        if len(self.classes_) == 1:
            return np.ones((len(table), 1))
        outputs = self._outputs(table)
        return outputs if outputs.shape[1] > 1 else np.hstack([1 - outputs, outputs])


class MLPRegressor(TableRegressor, OnlineRegressor, MLPBase):
    """A multi-layer perceptron for a number, under squared error.

    The target is standardised, and so is the loss.

    Parameters
    ----------
    hidden_layer_sizes : int or list of int, default=(100,)
        The units in each hidden layer.
    activation : str, default="relu"
        Of the hidden layers: "relu", "tanh", "sigmoid" (or "logistic"), "piecewise_linear" or
        "identity".
    solver : {"adam", "sgd"}, default="adam"
        Adam, or stochastic gradient descent with `momentum`.
    alpha : float, default=1.0
        The L2 penalty. Each batch's summed loss gains alpha / 2 times the squared weights.
        With less, the network learns a small table's noise. Lower it for a target with fine detail
        and little noise.
    batch_size : int or "auto", default="auto"
        The rows for each update. "auto" is 200.
    learning_rate_init : float, default=0.005
        The learning rate. Divergence is an error that names it.
    momentum : float, default=0.9
        Classical momentum for "sgd", from 0 to below 1.
    max_iter : int, default=1000
        The most epochs. Reaching it gives a `NotConverged` warning, unless `tol` is None.
    tol : float or None, default=0.001
        The fall in the best loss that counts as progress. With None, it runs for `max_iter`.
    n_iter_no_change : int, default=10
        It stops after more than this many epochs in a row without progress.
    early_stopping : bool, default=False
        Watch the loss on held-out rows instead, and keep the weights that did best there.
    validation_fraction : float, default=0.1
        The share of rows to hold out for that.
    shuffle : bool, default=True
        Take the rows in a new random order in each epoch.
    scale : {"standard", "minmax"} or None, default="standard"
        How numbers are scaled. A constant column is then ignored, and a nearly constant one is
        damped, so that a rare flag does not outweigh the other columns.
    random_state : int, Generator or None, default=0
        For the first weights, the order of the rows, and those held out.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    coefs_ : list of ndarray
        Each layer's weights, by input and unit.
    intercepts_ : list of ndarray
        Each layer's biases.
    loss_curve_ : list of float
        The training loss in each epoch.
    n_iter_ : int
        The number of epochs.
    converged_ : bool
        Whether training ended by its own rule, before `max_iter`.
    validation_loss_curve_ : list of float
        With `early_stopping`, the held-out loss after each epoch.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Rumelhart, Hinton and Williams, Learning Representations by Back-Propagating Errors, 1986.
    - Glorot and Bengio, Understanding the Difficulty of Training Deep Feedforward Neural Networks,
      2010.
    - Kingma and Ba, Adam: A Method for Stochastic Optimization, 2015.

    Examples
    --------
    >>> import numpy as np
    >>> from priorly.learning import MLPRegressor
    >>> X = np.linspace(-1, 1, 200)[:, None]
    >>> MLPRegressor(alpha=0.01).fit(X, X[:, 0] ** 2).score(X, X[:, 0] ** 2) > 0.95
    True
    """

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        *,
        activation: str = "relu",
        solver: str = "adam",
        alpha: float = 1.0,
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
        random_state: Seed = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.momentum = momentum
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.shuffle = shuffle
        self.scale = scale
        self.random_state = random_state
        self.categorical = categorical

    def _predictions(self, table: Encoded) -> Floats:
        return self._unscaled(self._outputs(table)[:, 0])
