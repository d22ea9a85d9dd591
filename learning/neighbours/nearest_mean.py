"""The nearest-mean (nearest-centroid) classifier.

Each class is the mean of its rows' vectors, and a row takes the class of the nearest mean. Fitting
is one pass, and a query costs O(columns * classes). See Duda and Hart, Pattern Classification and
Scene Analysis, 1973.
"""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from ...datasets.encoded import Encoded
from ...reasoning._jit.compiler import Floats
from .._base.array_checks import is_array
from .._base.estimators import ProbabilityClassifier, softmax
from .._base.inputs import as_cases
from .._base.targets import Target
from ..vectors.vectoriser import Vectoriser


class NearestMeanClassifier(ProbabilityClassifier):
    """The class whose mean is nearest, in Euclidean distance over scaled, one-hot inputs.

    The probabilities are those of equally likely normal classes that share one variance.

    Parameters
    ----------
    scale : {"standard", "minmax"} or None, default="standard"
        How numbers are scaled. A constant column is then ignored, and a nearly constant one is
        damped, so that a rare flag does not outweigh the other columns.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    class_count_ : ndarray of shape (n_classes,)
        The training rows of each class.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Duda and Hart, Pattern Classification and Scene Analysis, 1973.

    Examples
    --------
    >>> from priorly.learning import NearestMeanClassifier
    >>> model = NearestMeanClassifier().fit([[1], [3], [8], [10]], ["low", "low", "high", "high"])
    >>> model.predict([[5], [6]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self, *, scale: str | None = "standard", categorical: Iterable[Hashable] | None = None
    ) -> None:
        self.scale = scale
        self.categorical = categorical

    def _learn(self, table: Encoded, target: Target) -> None:
        table, target = as_cases(table, target)
        self._vectoriser = Vectoriser.learn(table, self.scale, weights=target.weights)
        vectors, weights = self._vectoriser(table), target.row_weights
        by_class, rows = np.bincount(target.values, weights, target.class_count), weights.sum()
        # Measuring from here keeps large numbers' digits.
        self._centre = np.zeros(vectors.n_inputs)
        self._centre[: len(table.numbers)] = weights @ vectors.numbers / rows
        vectors.numbers[:] -= self._centre[: len(table.numbers)]
        self.class_count_ = np.bincount(target.values, minlength=target.class_count)
        sums = vectors.sums_by_group(target.values, target.class_count, weights)
        self._means = sums / np.where(by_class > 0, by_class, 1)[:, None]
        squares = vectors.sum_of_squares(weights)
        total = squares - float((sums.sum(axis=0) ** 2).sum()) / rows
        within = squares - by_class @ (self._means**2).sum(axis=1)
        self._variance = (
            float(max(within, 1e-9 * total, 0) / max(rows * vectors.n_inputs, 1)) or 1.0
        )

    def _scores(self, table: Encoded) -> Floats:
        vectors, cells = self._vectoriser(table), len(table.numbers)
        vectors.numbers[:] -= self._centre[:cells]
        offsets = (self._means**2).sum(axis=1) / 2 + self._means[:, cells:] @ self._centre[cells:]
        offsets[self.class_count_ == 0] = np.inf
        return softmax((vectors.dot(self._means.T) - offsets) / self._variance)

    def means(self) -> pd.DataFrame:
        """Each class's mean of each input.

        Returns
        -------
        DataFrame
            A row for each class and a column for each input, with numbers in their own units.
        """
        self._require_fitted()
        means, scaling = self._means + self._centre, self._vectoriser.scaling
        numbers = means[:, : len(scaling.origin)]
        numbers[:] = numbers / np.where(scaling.factor > 0, scaling.factor, 1) + scaling.origin
        return pd.DataFrame(
            means, pd.Index(self.classes_, name="class"), self._vectoriser.names(self.schema_)
        )

    def _is_sound(self) -> bool:
        classes, n_inputs = len(self.classes_), self._vectoriser.n_inputs
        return (
            self._vectoriser.is_sound(self.schema_)
            and is_array(self._means, np.float64, classes, n_inputs)
            and is_array(self._centre, np.float64, n_inputs)
            and is_array(self.class_count_, np.int64, classes)
        )
