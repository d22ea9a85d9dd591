"""The perceptron.

For each row x with the sign y: if y (w . x) <= 0, then w += learning_rate * y * x. This repeats
until an epoch has no mistake, which is sure to come if a hyperplane separates the classes. An epoch
costs O(rows * columns). See Rosenblatt, The Perceptron, 1958.

The averaged perceptron uses the mean of the weights after each of T steps. An update at step t,
counted from 0, is in T - t of them. So the mean is w - sum(t * update) / T, and only mistakes cost.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, require_between, require_number, shown
from ...datasets.encoded import Encoded
from ...datasets.labels import Codebook, sorted_labels
from ...datasets.schema import Schema
from ...reasoning._base.seeds import Seed
from ...reasoning._jit.arithmetic import dot
from ...reasoning._jit.compiler import Flags, Floats, kernel, uint64
from ...reasoning._jit.random import shuffle
from .._base.targets import ClassWeight, Target, label_array
from ..vectors.vectors import Vectors
from .base import LATEST, TIMED_UPDATES, LinearClassifier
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

_Name = TypeVar("_Name", bound=Hashable)
# Few mistakes suggest that the classes can be separated, and so earn more epochs. By default a
# stall must last for so many mistakes, among which 40 rows count as one more.
_MISTAKES_IN_A_STALL, _MISTAKES_PER_ROW = 1000.0, 0.025


@kernel
def _train_perceptron(
    vectors: Vectors,
    signs: Floats,
    running_weights: Floats,
    schedule: Schedule,
    steps_before: int,
    mistakes_in_a_stall: float,
    error_rates: Floats,
    stop: Flags,
) -> tuple[int, int]:
    """Trains one unit, for at most `len(error_rates)` epochs. Returns how many, and why no more."""
    weights, timed_updates = running_weights[LATEST], running_weights[TIMED_UPDATES]
    order, best, stalled_epochs, stalled_mistakes = np.arange(len(signs)), np.inf, 0, 0.0
    for epoch in range(len(error_rates)):
        if schedule.shuffle_key >= 0:
            shuffle(order, schedule.shuffle_key, schedule.epochs_before + epoch)
        mistakes = 0.0
        for turn in range(len(order)):
            if turn % ROWS_AHEAD == 0:  # Only for speed: the rate is overwritten below.
                error_rates[epoch] = read_ahead(vectors, signs, order[turn : turn + ROWS_AHEAD])
            row = uint64(order[turn])
            if not signs[row] * net_input(vectors, row, weights) > 0:  # NaN is a mistake too.
                weight = row_weight(schedule, row)
                mistakes += weight
                update = schedule.learning_rate * weight * signs[row]
                add_row(update, vectors, row, weights)
                step = steps_before + epoch * len(order) + turn
                add_row(update * step, vectors, row, timed_updates)
        error_rates[epoch] = error_rate = mistakes / len(order)
        if not np.isfinite(dot(weights, weights)):
            return epoch + 1, DIVERGED
        if not mistakes or stop[0]:
            return epoch + 1, NO_ERROR
        # If no hyperplane separates the classes, the mistakes stop falling.
        stalled_epochs += 1
        stalled_mistakes += (error_rate + _MISTAKES_PER_ROW) * len(order)
        if error_rate < best - schedule.tol * error_rate:
            best, stalled_epochs, stalled_mistakes = error_rate, 0, 0.0
        if stalled_epochs >= schedule.patience and stalled_mistakes >= mistakes_in_a_stall:
            return epoch + 1, STALLED
    return len(error_rates), AT_LIMIT


class Perceptron(LinearClassifier):
    """Rosenblatt's perceptron: a row on the wrong side is added to the weights, or taken away.

    Parameters
    ----------
    learning_rate : float, default=1.0
        Multiplies each correction.
    max_iter : int, default=1000
        The most epochs. Reaching it gives a `NotConverged` warning, unless `tol` is None.
    tol : float or None, default=0.01
        It gives up once the mistakes have not fallen by this share in `n_iter_no_change` epochs.
        With None, it never does.
    n_iter_no_change : int, optional
        By default 5, or more while mistakes are few.
    average : bool, default=True
        If mistakes remain, use the mean of all the weights that it went through.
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
        Each epoch's share of mistakes.
    n_iter_ : int
        The number of epochs.
    converged_ : bool
        Whether an epoch had no mistake.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Rosenblatt, The Perceptron: A Probabilistic Model for Information Storage and Organization in
      the Brain, 1958.
    - Freund and Schapire, Large Margin Classification Using the Perceptron Algorithm, 1999.

    Examples
    --------
    >>> from priorly.learning import Perceptron
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron().fit(X, [0, 0, 0, 1]).converged_, Perceptron().fit(X, [0, 1, 1, 0]).converged_
    (True, False)
    """

    _converged_endings = (NO_ERROR,)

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
        random_state: Seed = 0,
        class_weight: ClassWeight = None,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.average = average
        self.shuffle = shuffle
        self.scale = scale
        self.random_state = random_state
        self.class_weight = class_weight
        self.categorical = categorical

    @classmethod
    def from_weights(
        cls,
        weights: Mapping[_Name, float] | pd.Series | Sequence[float],
        threshold: float,
        classes: Sequence[Hashable] = (0, 1),
    ) -> Self:
        """Make a perceptron from given weights, with no training.

        Parameters
        ----------
        weights : mapping, Series or list of float
            Those in a mapping or a Series are matched to columns by name.
        threshold : float
            The unit fires if the weighted sum is over this.
        classes : pair of labels, default=(0, 1)
            What it predicts when it does not fire, and when it does.

        Returns
        -------
        Perceptron
            Ready to predict.

        Raises
        ------
        InputError
            If a weight is not a number, or `classes` is not two labels.

        Examples
        --------
        >>> from priorly.learning import Perceptron
        >>> gate = Perceptron.from_weights([1, 1], threshold=1.5)
        >>> gate.predict([[0, 0], [0, 1], [1, 1]]).tolist()
        [0, 0, 1]
        """
        named, (off, on) = pd.Series(weights), _two_in_order(classes)
        for value in [*named, threshold] if len(named) else [None]:
            require_number("Each weight and the threshold", value, least=-1e300)
        schema = Schema.of_numbers(Codebook(named.index, "column", "the table"))
        model = cls(scale=None, average=False)
        target = Target(np.zeros(1, np.int32), label_array([off, on]), None)
        model._set_labels(schema, target)
        model._profile = None  # There were no training rows.
        model._initialise(
            Encoded(schema, np.zeros((len(named), 1)), np.empty((0, 1), np.int32)), target
        )
        model._running_weights[0, LATEST] = [*named, -threshold]
        if on != classes[1]:  # A sum that equals the threshold must still not fire.
            model._running_weights[0, LATEST] = [*-named, np.nextafter(threshold, np.inf)]
        model._weights = model._running_weights[:, LATEST].copy()
        return model

    def _negative_target(self) -> float:
        return -1.0

    def _schedule(self, vectors: Vectors, weights: Floats | None, one_epoch: bool) -> Schedule:
        require_between("learning_rate", self.learning_rate, 0)
        return self._schedule_with(float(self.learning_rate), 5, self.shuffle, weights)

    def _train_unit(
        self,
        unit: int,
        vectors: Vectors,
        targets: Floats,
        schedule: Schedule,
        losses: Floats,
        stop: Flags,
    ) -> tuple[int, int]:
        weights, steps = self._running_weights[unit], self._rows_seen[unit]
        mistakes = 0.0 if self.n_iter_no_change else _MISTAKES_IN_A_STALL
        return _train_perceptron(vectors, targets, weights, schedule, steps, mistakes, losses, stop)

    def _final_weights(self, unit: int, ending: int) -> Floats:
        latest: Floats = self._running_weights[unit, LATEST]
        if not self.average or ending == NO_ERROR:
            return latest
        timed_updates: Floats = self._running_weights[unit, TIMED_UPDATES]
        return latest - timed_updates / self._rows_seen[unit]

    def _unconverged_message(self) -> str:
        return (
            f"still made mistakes after max_iter={self.max_iter} epochs. If no line separates the "
            "classes, use MLPClassifier or SVMClassifier."
        )


def _two_in_order(classes: Sequence[Any]) -> list[Any]:
    if len(Codebook(classes, "class", "classes")) != 2:
        raise InputError(f"classes must be two labels, not {shown(classes)}.")
    return sorted_labels(classes)
