"""k nearest neighbours, found exactly.

Fitting keeps the training rows. To predict, find the k that are nearest to the query (`index.py`),
weigh each by its distance, and take their vote, mean or median (`voting.py`). A query costs
O(rows * columns), or less with few columns. See Fix and Hodges, Discriminatory Analysis, 1951.
"""

import copy
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...datasets._base.errors import (
    InputError,
    counted,
    require_between,
    require_choice,
    require_count,
)
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.calendar_parts import learn_parts
from ...datasets.encoded import Encoded
from ...datasets.schema import Part, Schema
from ...reasoning._base.limits import require_memory
from ...reasoning._jit.compiler import Floats, Ints
from ...reasoning._jit.hash_table import distinct_rows
from .._base.calendar import best_parts
from .._base.estimators import ProbabilityClassifier, TableLearner, TableRegressor
from .._base.targets import ClassWeight, Target
from .candidates import Candidates
from .metrics import Metric
from .training_set import TrainingSet
from .voting import WEIGHTS, Neighbourhoods, rank_weights

_TRIAL_ROWS, _TRIAL_CELLS, _TRIAL_NEIGHBOURS = 2000, 50_000_000, 8


class KNNBase(TableLearner):
    """What the classifier and the regressor share."""

    n_neighbors: int | str
    metric: str | Callable[..., float]
    p: float
    weights: str | Callable[[Floats], ArrayLike]
    bandwidth: float | None
    scale: str | None
    max_neighbors: int

    def fit(
        self,
        X: TableLike,
        y: ColumnLike,
        sample_weight: ColumnLike | None = None,
        *,
        importance: ColumnLike | None = None,
    ) -> Self:
        """Keep the rows of a table.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The training rows, with their text, dates and blanks as they are.
        y : array-like of shape (n_rows,)
            Each row's target, paired by position. None may be blank.
        sample_weight : array-like of shape (n_rows,), optional
            Multiplies each row's vote. A row is still one neighbour, but with 0 it is nobody's.
        importance : array-like of shape (n_rows,), optional
            Another name for `sample_weight`.

        Returns
        -------
        self
            The fitted learner.

        Raises
        ------
        InputError
            If the rows, the target or a setting cannot be used. The learner stays as it was.
        """
        if importance is None:
            return self._fit(X, y, sample_weight)
        if sample_weight is not None:
            raise InputError("importance is another name for sample_weight. Give only one.")
        return self._fit(X, y, importance, "importance")

    def _encode_targets(self, target: Target) -> tuple[Ints, Floats, bool]:
        """The training set's `targets`, `values` and `predicts_mean`."""
        raise NotImplementedError

    def _vote(self, neighbourhoods: Neighbourhoods) -> Floats:
        """A row for each query."""
        raise NotImplementedError

    def _row_scores(self, predictions: Floats, targets: Ints) -> Floats:
        raise NotImplementedError

    def _calendar_parts(
        self, table: Encoded, target: Target | None, earlier: Schema | None
    ) -> Iterable[Part]:
        """A real but weak effect still blurs a distance, so parts must also help leave-one-out."""
        if callable(self.metric) or target is None:  # The user's function knows its columns.
            return []
        parts = list(super()._calendar_parts(table, target, earlier))
        size = min(len(table), _TRIAL_ROWS, math.isqrt(_TRIAL_CELLS // len(table.schema.names)))
        rows = np.random.default_rng(0).choice(len(table), size, replace=False)
        sample, answers = table.take(rows), target.take(rows)
        trial = copy.copy(self).set_params(n_neighbors="auto", max_neighbors=_TRIAL_NEIGHBOURS)

        def score(tried: list[Part]) -> float:
            return float(trial._fit_encoded(learn_parts(sample, tried), answers).loo_scores_.max())

        return best_parts(parts, score)

    def _learn(self, table: Encoded, target: Target) -> None:
        if not callable(self.weights):
            require_choice("weights", self.weights, WEIGHTS)
        if self.bandwidth is not None:
            require_between("bandwidth", self.bandwidth, 0)
        if self.n_neighbors != "auto":
            require_count("n_neighbors, unless it is 'auto',", self.n_neighbors, least=1)
        importance = target.row_weights
        rows = np.flatnonzero(importance)
        if len(rows) < len(table):
            table, target = table.take(rows), target.take(rows)
        metric = Metric.learn(table, self.metric, self.p, self.scale)
        points, point_of = _distinct(metric.points_of(table, as_queries=False))
        targets = self._encode_targets(target)
        self._training = TrainingSet(metric, points, rows, point_of, importance[rows], *targets)
        self._loo_scores = scores = self._leave_one_out() if self.n_neighbors == "auto" else None
        self.n_neighbors_ = int(self.n_neighbors if scores is None else scores.argmax() + 1)

    def _search(self, table: Encoded, k: int) -> tuple[Iterator[tuple[Ints, Candidates]], Ints]:
        """What is found for each distinct row, and which of those each row is."""
        self._require_rows(k)
        queries, query_of = _distinct(self._training.metric.points_of(table, as_queries=True))
        return self._training.index.search(queries, int(k)), query_of

    def _predict_by_vote(self, table: Encoded, width: int) -> Floats:
        searches, query_of = self._search(table, self.n_neighbors_)
        out = np.empty((query_of.max(initial=-1) + 1, width))
        for queries, found in searches:
            out[queries] = self._vote(self._training.neighbourhoods(found, self.n_neighbors_))
        return out.take(query_of, axis=0)

    def _rank_weights(self, neighbourhoods: Neighbourhoods) -> Floats:
        if self.weights == "uniform":
            return np.ones((len(neighbourhoods.found.counts), neighbourhoods.k))
        distances = self._training.metric.reported(neighbourhoods.distances())
        return rank_weights(self.weights, distances, self.bandwidth)

    def _leave_one_out(self) -> Floats:
        require_count("max_neighbors", self.max_neighbors, least=1)
        self._require_rows(1, spare=1)
        training = self._training
        scores = np.zeros(min(self.max_neighbors, len(training.rows) - 1))
        for rows, neighbourhoods in training.leave_one_out(len(scores)):
            for k in range(1, len(scores) + 1):
                predictions = self._vote(replace(neighbourhoods, k=k))
                by_row = self._row_scores(predictions, training.targets[rows])
                scores[k - 1] += by_row @ training.importance[rows]
        return scores / float(training.importance.sum())

    def _require_rows(self, k: int, spare: int = 0) -> None:
        require_count("n_neighbors", k, least=1)
        if k + spare > len(self._training.rows):
            raise InputError(
                f"n_neighbors is {k:,}, but training had only "
                f"{counted(len(self._training.rows), 'sample')}{', and one is left out' * spare}. "
                "Lower it, or add rows."
            )

    @property
    def metric_(self) -> str | Callable[..., float]:
        """The metric in use."""
        self._require_fitted()
        return self._training.metric.name

    @property
    def loo_scores_(self) -> pd.Series:
        """With n_neighbors="auto": each k's accuracy, or minus its mean squared error."""
        self._require_fitted()
        if (scores := self._loo_scores) is None:
            raise AttributeError("loo_scores_ needs n_neighbors='auto'.")
        return pd.Series(scores, pd.RangeIndex(1, len(scores) + 1, name="k"), name="score")

    def kneighbors(
        self,
        X: TableLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[Floats, Ints] | Ints:
        """Find each row's nearest training rows, nearest first. Equal distances go by position.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns), optional
            By default the training rows, of which none is then its own neighbour.
        n_neighbors : int, optional
            How many. By default `n_neighbors_`.
        return_distance : bool, default=True
            If false, give only the positions.

        Returns
        -------
        distances : ndarray of shape (n_rows, n_neighbors)
            From each row to its neighbours.
        positions : ndarray of shape (n_rows, n_neighbors)
            Of the neighbours in the training table.

        Raises
        ------
        InputError
            If training had too few rows.
        TooLarge
            If the lists would not fit in memory.
        """
        self._require_fitted()
        training, k = self._training, self.n_neighbors_ if n_neighbors is None else n_neighbors
        self._require_rows(k, spare=X is None)
        wanted = k + (X is None)
        if X is None:
            searches, query_of = training.index.search(training.points, wanted), training.point_of
        else:
            searches, query_of = self._search(self._read_rows(X), k)
        require_memory(48.0 * wanted * len(query_of), "Listing the neighbours", "Ask for fewer.")
        shape = (query_of.max(initial=-1) + 1, wanted)
        distances, rows = np.empty(shape), np.empty(shape, np.int64)
        for queries, found in searches:
            distances[queries], rows[queries] = training.nearest_rows(found, wanted)
        distances = training.metric.reported(distances[query_of])
        rows = training.rows[rows[query_of]]
        if X is None:
            others = rows != training.rows[:, None]
            others[others.all(axis=1), -1] = False
            distances, rows = distances[others].reshape(-1, k), rows[others].reshape(-1, k)
        return (distances, rows) if return_distance else rows

    def _is_sound(self) -> bool:
        training, classes = self._training, len(getattr(self, "classes_", ()))
        return (
            training.is_sound(self.schema_)
            and self.n_neighbors_ > 0
            and (not classes or (len(training.values) == classes and not training.predicts_mean))
        )


def _distinct(rows: Floats) -> tuple[Floats, Ints]:
    """The distinct rows, and which of them each row is."""
    firsts, kinds = distinct_rows(rows)
    return rows if len(firsts) == len(rows) else rows[firsts], kinds


class KNNClassifier(ProbabilityClassifier, KNNBase):
    """The class that the k nearest training rows vote for.

    Rows tied at the k-th distance share the remaining votes, so row order never matters. A tied
    vote goes to the class of the nearer neighbour.

    Parameters
    ----------
    n_neighbors : int or "auto", default=5
        k. "auto" takes the best by leave-one-out, from one search.
    metric : str or callable, default="auto"
        - "euclidean", "manhattan", "chebyshev", "minkowski": categories differ by 0 or 1.
        - "gower": the mean over columns, with each number divided by its training range.
        - "hamming": the share of columns that differ.
        - "cosine": on a dense matrix of one-hot categories, with blanks filled by the mean.
        - "auto": Gower if any column is categorical, and otherwise Euclidean.
        - A function, plain or `numba.njit`, of two float arrays in column order, which hold
          numbers, categories' codes, and NaN for blanks.
    p : float, default=2
        The power of the Minkowski metric: 1 or more.
    weights : {"uniform", "distance", "kernel"} or callable, default="uniform"
        A neighbour's weight: 1, the inverse of its distance, or a Gaussian of it. Under "distance",
        rows at distance 0 take every vote. A function maps distances, in an array of shape
        (n_queries, k), to weights.
    bandwidth : float, optional
        The width of the Gaussian. By default each query's k-th distance.
    scale : {"auto", "standard", "minmax"} or None, default="auto"
        How numbers are scaled. A constant column is then ignored, and a nearly constant one is
        damped. "auto" standardises for the four Minkowski metrics, and leaves the rest alone.
    max_neighbors : int, default=30
        The largest k that `n_neighbors="auto"` tries.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_neighbors_ : int
        The k in use.
    metric_ : str or callable
        The metric in use.
    loo_scores_ : Series
        With `n_neighbors="auto"`, the leave-one-out score of each k.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    Notes
    -----
    A distance is taken over the columns that the query has, and scaled up to all of them. With
    none, every row is equally far. Where a training row is blank, it differs as the others do on
    average: by the root mean square of the query's differences from them, or for a category by the
    probability that two differ.

    Distances within one part in 10¹¹ are tied. Every tied row is listed, so a table whose rows are
    nearly all equally far apart, such as one of ids, is slow.

    References
    ----------
    - Fix and Hodges, Discriminatory Analysis: Nonparametric Discrimination, 1951.
    - Gower, A General Coefficient of Similarity and Some of Its Properties, 1971.

    Examples
    --------
    >>> import pandas as pd
    >>> from priorly.learning import KNNClassifier
    >>> X = pd.DataFrame({"size": [10, 30], "colour": ["red", "blue"]})
    >>> model = KNNClassifier(n_neighbors=2).fit(X, ["small", "large"])
    >>> distances, positions = model.kneighbors(pd.DataFrame({"size": [15], "colour": ["red"]}))
    >>> distances.tolist()
    [[0.125, 0.875]]
    """

    def __init__(
        self,
        n_neighbors: int | str = 5,
        *,
        metric: str | Callable[..., float] = "auto",
        p: float = 2,
        weights: str | Callable[[Floats], ArrayLike] = "uniform",
        bandwidth: float | None = None,
        scale: str | None = "auto",
        max_neighbors: int = 30,
        class_weight: ClassWeight = None,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.weights = weights
        self.bandwidth = bandwidth
        self.scale = scale
        self.max_neighbors = max_neighbors
        self.class_weight = class_weight
        self.categorical = categorical

    def _encode_targets(self, target: Target) -> tuple[Ints, Floats, bool]:
        return target.values.astype(np.int64), np.arange(float(target.class_count)), False

    def _scores(self, table: Encoded) -> Floats:
        return self._predict_by_vote(table, len(self.classes_))

    def _vote(self, neighbourhoods: Neighbourhoods) -> Floats:
        return neighbourhoods.probabilities(self._rank_weights(neighbourhoods))

    def _row_scores(self, predictions: Floats, targets: Ints) -> Floats:
        return np.where(predictions.argmax(axis=1) == targets, 1.0, 0.0)


class KNNRegressor(TableRegressor, KNNBase):
    """The mean or the median of the k nearest training rows' targets.

    Ties and blanks are treated as in `KNNClassifier`.

    Parameters
    ----------
    n_neighbors : int or "auto", default=5
        k. "auto" takes the best by leave-one-out, from one search.
    average : {"mean", "median"}, default="mean"
        Either is weighted by `weights` and by the rows' own weights.
    metric : str or callable, default="auto"
        - "euclidean", "manhattan", "chebyshev", "minkowski": categories differ by 0 or 1.
        - "gower": the mean over columns, with each number divided by its training range.
        - "hamming": the share of columns that differ.
        - "cosine": on a dense matrix of one-hot categories, with blanks filled by the mean.
        - "auto": Gower if any column is categorical, and otherwise Euclidean.
        - A function, plain or `numba.njit`, of two float arrays in column order, which hold
          numbers, categories' codes, and NaN for blanks.
    p : float, default=2
        The power of the Minkowski metric: 1 or more.
    weights : {"uniform", "distance", "kernel"} or callable, default="uniform"
        A neighbour's weight: 1, the inverse of its distance, or a Gaussian of it. Under "distance",
        rows at distance 0 take every vote. A function maps distances, in an array of shape
        (n_queries, k), to weights.
    bandwidth : float, optional
        The width of the Gaussian. By default each query's k-th distance.
    scale : {"auto", "standard", "minmax"} or None, default="auto"
        How numbers are scaled. A constant column is then ignored, and a nearly constant one is
        damped. "auto" standardises for the four Minkowski metrics, and leaves the rest alone.
    max_neighbors : int, default=30
        The largest k that `n_neighbors="auto"` tries.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    n_neighbors_ : int
        The k in use.
    metric_ : str or callable
        The metric in use.
    loo_scores_ : Series
        With `n_neighbors="auto"`, the leave-one-out score of each k.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Stone, Consistent Nonparametric Regression, 1977.

    Examples
    --------
    >>> from priorly.learning import KNNRegressor
    >>> model = KNNRegressor(n_neighbors=2).fit([[0], [1], [2], [9]], [10, 20, 30, 90])
    >>> model.predict([[0.4]]).tolist()
    [15.0]
    """

    def __init__(
        self,
        n_neighbors: int | str = 5,
        *,
        average: str = "mean",
        metric: str | Callable[..., float] = "auto",
        p: float = 2,
        weights: str | Callable[[Floats], ArrayLike] = "uniform",
        bandwidth: float | None = None,
        scale: str | None = "auto",
        max_neighbors: int = 30,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.average = average
        self.metric = metric
        self.p = p
        self.weights = weights
        self.bandwidth = bandwidth
        self.scale = scale
        self.max_neighbors = max_neighbors
        self.categorical = categorical

    def _encode_targets(self, target: Target) -> tuple[Ints, Floats, bool]:
        require_choice("average", self.average, ("mean", "median"))
        values, targets = np.unique(target.values, return_inverse=True)
        return targets.astype(np.int64), values, self.average == "mean"

    def _predictions(self, table: Encoded) -> Floats:
        return self._predict_by_vote(table, 1)[:, 0]

    def _vote(self, neighbourhoods: Neighbourhoods) -> Floats:
        training, weights = self._training, self._rank_weights(neighbourhoods)
        if not training.predicts_mean:
            return neighbourhoods.medians(weights, training.values)[:, None]
        total_weight, weighted_sum = neighbourhoods.votes(weights)
        means: Floats = training.origin + weighted_sum / total_weight
        return means[:, None]

    def _row_scores(self, predictions: Floats, targets: Ints) -> Floats:
        return -((predictions[:, 0] - self._training.values[targets]) ** 2)
