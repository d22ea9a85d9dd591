"""Histogram gradient boosting, for classes and for quantities.

Each round fits a tree to the loss's gradient at the scores so far, and adds a shrunk Newton step
in each leaf. Columns are cut into bins, so a split costs one pass over the smaller child's rows.
See Friedman, Greedy Function Approximation: A Gradient Boosting Machine, 2001; and Ke and others,
LightGBM: A Highly Efficient Gradient Boosting Decision Tree, 2017.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import asdict
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import expit

from ...datasets._base.types import TableLike
from ...datasets.encoded import Encoded
from ...reasoning._base.dask_partitions import by_partition
from ...reasoning._base.seeds import Seed, generator
from ...reasoning._jit.compiler import Floats
from .._base.estimators import GroupedLearner, ProbabilityClassifier, TableRegressor, softmax
from .._base.targets import ClassWeight, Target
from ..trees.sums.base import SumOfTrees
from .fitting import fit_boosting
from .settings import chosen_settings
from .weighted_rows import rows_to_fit

Auto: TypeAlias = Literal["auto"]
GrowPolicy: TypeAlias = Literal["auto", "best_first", "symmetric", "both"]
_NOT_SETTINGS = "class_weight", "random_state", "categorical"


class GradientBoosting(GroupedLearner, SumOfTrees):
    """The base of the boosted classifier and regressor."""

    random_state: Seed

    def _learn(self, table: Encoded, target: Target) -> None:
        table, target = rows_to_fit(table, target)
        given = {name: x for name, x in self.get_params().items() if name not in _NOT_SETTINGS}
        settings = chosen_settings(given, len(table), len(table.schema.names), target.class_count)
        fitted = fit_boosting(table, target, settings, generator(self.random_state, "random_state"))
        self._trees, self.n_iter_, self._losses = fitted.trees, fitted.rounds, fitted.losses
        self.feature_importances_ = table.schema.by_input(fitted.importances)
        chosen = asdict(settings) | {"max_iter": fitted.rounds, "early_stopping": False}
        self.settings_: dict[str, Any] = {name: chosen[name] for name in given}

    @property
    def validation_loss_(self) -> "pd.Series[float]":
        """The held-out log loss or squared error by round. It is empty without early stopping."""
        self._require_fitted()
        rounds, losses = self._losses.T
        return pd.Series(losses, pd.Index(rounds.astype(int), name="round"), name="loss")

    def _raw_scores(self, table: Encoded) -> Floats:
        """By row and output: the prediction, the second class's log odds, or each class's score."""
        return self._trees.predict(table)

    def _staged_scores(self, X: TableLike) -> Iterator[Floats]:
        table, trees = self._read_rows(X), self._trees
        scores, step = np.tile(trees.baseline, (len(table), 1)), len(trees) // self.n_iter_
        for first in range(0, len(trees), step):
            scores = scores + (trees.predict(table, slice(first, first + step)) - trees.baseline)
            yield scores

    def _is_sound(self) -> bool:
        classes = len(getattr(self, "classes_", ()))
        return (
            self._trees.is_sound(self.schema_, classes if classes > 2 else 1)
            and self.n_iter_ > 0
            and len(self._trees) % self.n_iter_ == 0
            and self._losses.shape[1] == 2
            and len(self.feature_importances_) == self.n_features_in_
        )


class GradientBoostingClassifier(GradientBoosting, ProbabilityClassifier):
    """A sum of small trees, each fitted to what the earlier ones left of the log loss.

    Settings left at "auto" follow the table's size, and `settings_` shows them. With
    ``early_stopping=False`` they are LightGBM's instead: 100 rounds at a rate of 0.1, 31 leaves of
    20 rows or more, and nothing drawn at random.

    Parameters
    ----------
    max_iter : int or "auto", default="auto"
        The most rounds.
    learning_rate : float or "auto", default="auto"
        Multiplies each tree's values.
    grow_policy : {"auto", "best_first", "symmetric", "both"}, default="auto"
        Whether a tree grows at its best leaf, as in LightGBM, or has one test for each level, as in
        CatBoost. "both" is the mean of two such models.
    max_leaf_nodes : int, None or "auto", default="auto"
        None is no limit. With "both", the best-first trees get half as many.
    max_depth : int, optional
        The most tests on the way to a leaf.
    min_samples_leaf : int or "auto", default="auto"
        The fewest rows in a leaf. A row counts by its share of its node's hessian, as in LightGBM.
    l2_regularization : float or "auto", default="auto"
        Is added to a leaf's hessian, which shrinks its value.
    path_smooth : float or "auto", default="auto"
        A node's value is shrunk towards its parent's, which counts as this many rows.
    max_features : float or "auto", default="auto"
        The share of the columns that each split is chosen from.
    subsample : float or "auto", default="auto"
        The share of the rows that each tree is fitted to.
    max_thresholds : int or "auto", default="auto"
        The most thresholds of a column that a split tries, evenly spaced from a random start.
    max_bins : int or "auto", default="auto"
        For each column's values; at most 255.
    shared_trees : bool or "auto", default="auto"
        For more than two classes: whether a round grows one tree with a value for each class in
        its leaves, or else a tree for each class.
    early_stopping : bool or "auto", default="auto"
        Whether trial runs on held-out rows choose the number of rounds, as they do by default. The
        model is then fitted to every row.
    validation_fraction : float or "auto", default="auto"
        The share of the rows that a trial run holds out.
    n_iter_no_change : int or "auto", default="auto"
        The trial runs stop once this many of their rounds have not lowered the held-out loss.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    random_state : int, Generator or None, default=0
        For the rows, columns and thresholds that are drawn.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_iter_ : int
        The number of rounds.
    settings_ : dict
        The settings as they were chosen, with `n_iter_` rounds and no early stopping. A learner
        with these gives the same model without the trial runs.
    validation_loss_ : Series
        The trial runs' held-out log loss, by round.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the splits' gains.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Friedman, Greedy Function Approximation: A Gradient Boosting Machine, 2001.
    - Ke and others, LightGBM: A Highly Efficient Gradient Boosting Decision Tree, 2017.

    Examples
    --------
    >>> from priorly.learning import GradientBoostingClassifier
    >>> from priorly.datasets import load_table
    >>> email = load_table("email_reading")
    >>> X, y = email.drop(columns="UserAction"), email["UserAction"]
    >>> GradientBoostingClassifier().fit(X, y).predict(X[:2]).tolist()
    ['skips', 'reads']
    """

    def __init__(
        self,
        *,
        max_iter: int | Auto = "auto",
        learning_rate: float | Auto = "auto",
        grow_policy: GrowPolicy = "auto",
        max_leaf_nodes: int | Auto | None = "auto",
        max_depth: int | None = None,
        min_samples_leaf: int | Auto = "auto",
        l2_regularization: float | Auto = "auto",
        path_smooth: float | Auto = "auto",
        max_features: float | Auto = "auto",
        subsample: float | Auto = "auto",
        max_thresholds: int | Auto = "auto",
        max_bins: int | Auto = "auto",
        shared_trees: bool | Auto = "auto",
        early_stopping: bool | Auto = "auto",
        validation_fraction: float | Auto = "auto",
        n_iter_no_change: int | Auto = "auto",
        class_weight: ClassWeight = None,
        random_state: Seed = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.grow_policy = grow_policy
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.path_smooth = path_smooth
        self.max_features = max_features
        self.subsample = subsample
        self.max_thresholds = max_thresholds
        self.max_bins = max_bins
        self.shared_trees = shared_trees
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.random_state = random_state
        self.categorical = categorical

    def _scores(self, table: Encoded) -> Floats:
        return self._link(self._raw_scores(table))

    def _link(self, scores: Floats) -> Floats:
        """The classes' probabilities, from raw scores."""
        if len(self.classes_) == 2:
            return np.hstack([expit(-scores), expit(scores)])
        return softmax(scores)

    @by_partition
    def decision_function(self, X: TableLike) -> Floats:
        """The sums of the trees.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            For two classes, the log odds of the second. For more, the probabilities are their
            softmax.
        """
        scores = self._raw_scores(self._read_rows(X))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def staged_predict_proba(self, X: TableLike) -> Iterator[Floats]:
        """The probabilities after each round.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Yields
        ------
        ndarray of shape (n_rows, n_classes)
            One for each of the `n_iter_` rounds.
        """
        yield from map(self._link, self._staged_scores(X))


class GradientBoostingRegressor(GradientBoosting, TableRegressor):
    """A sum of small trees, each fitted to the errors that the earlier ones left.

    Settings left at "auto" follow the table's size, and `settings_` shows them. With
    ``early_stopping=False`` they are LightGBM's instead: 100 rounds at a rate of 0.1, 31 leaves of
    20 rows or more, and nothing drawn at random.

    Parameters
    ----------
    max_iter : int or "auto", default="auto"
        The most rounds.
    learning_rate : float or "auto", default="auto"
        Multiplies each tree's values.
    grow_policy : {"auto", "best_first", "symmetric", "both"}, default="auto"
        Whether a tree grows at its best leaf, as in LightGBM, or has one test for each level, as in
        CatBoost. "both" is the mean of two such models.
    max_leaf_nodes : int, None or "auto", default="auto"
        None is no limit. With "both", the best-first trees get half as many.
    max_depth : int, optional
        The most tests on the way to a leaf.
    min_samples_leaf : int or "auto", default="auto"
        The fewest rows in a leaf. A row counts by its share of its node's hessian, as in LightGBM.
    l2_regularization : float or "auto", default="auto"
        Is added to a leaf's hessian, which shrinks its value.
    path_smooth : float or "auto", default="auto"
        A node's value is shrunk towards its parent's, which counts as this many rows.
    max_features : float or "auto", default="auto"
        The share of the columns that each split is chosen from.
    subsample : float or "auto", default="auto"
        The share of the rows that each tree is fitted to.
    max_thresholds : int or "auto", default="auto"
        The most thresholds of a column that a split tries, evenly spaced from a random start.
    max_bins : int or "auto", default="auto"
        For each column's values; at most 255.
    early_stopping : bool or "auto", default="auto"
        Whether trial runs on held-out rows choose the number of rounds, as they do by default. The
        model is then fitted to every row.
    validation_fraction : float or "auto", default="auto"
        The share of the rows that a trial run holds out.
    n_iter_no_change : int or "auto", default="auto"
        The trial runs stop once this many of their rounds have not lowered the held-out loss.
    random_state : int, Generator or None, default=0
        For the rows, columns and thresholds that are drawn.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    n_iter_ : int
        The number of rounds.
    settings_ : dict
        The settings as they were chosen, with `n_iter_` rounds and no early stopping. A learner
        with these gives the same model without the trial runs.
    validation_loss_ : Series
        The trial runs' held-out mean squared error, by round.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the splits' gains.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Friedman, Greedy Function Approximation: A Gradient Boosting Machine, 2001.
    - Ke and others, LightGBM: A Highly Efficient Gradient Boosting Decision Tree, 2017.

    Examples
    --------
    >>> import numpy as np
    >>> from priorly.learning import GradientBoostingRegressor
    >>> x = np.linspace(0, 4, 200)[:, None]
    >>> GradientBoostingRegressor().fit(x, x[:, 0] ** 2).predict([[1], [3]]).round().tolist()
    [1.0, 9.0]
    """

    def __init__(
        self,
        *,
        max_iter: int | Auto = "auto",
        learning_rate: float | Auto = "auto",
        grow_policy: GrowPolicy = "auto",
        max_leaf_nodes: int | Auto | None = "auto",
        max_depth: int | None = None,
        min_samples_leaf: int | Auto = "auto",
        l2_regularization: float | Auto = "auto",
        path_smooth: float | Auto = "auto",
        max_features: float | Auto = "auto",
        subsample: float | Auto = "auto",
        max_thresholds: int | Auto = "auto",
        max_bins: int | Auto = "auto",
        early_stopping: bool | Auto = "auto",
        validation_fraction: float | Auto = "auto",
        n_iter_no_change: int | Auto = "auto",
        random_state: Seed = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.grow_policy = grow_policy
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.path_smooth = path_smooth
        self.max_features = max_features
        self.subsample = subsample
        self.max_thresholds = max_thresholds
        self.max_bins = max_bins
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.random_state = random_state
        self.categorical = categorical

    def _predictions(self, table: Encoded) -> Floats:
        return self._raw_scores(table)[:, 0]

    def staged_predict(self, X: TableLike) -> Iterator[Floats]:
        """The predictions after each round.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Yields
        ------
        ndarray of shape (n_rows,)
            One for each of the `n_iter_` rounds.
        """
        yield from (scores[:, 0] for scores in self._staged_scores(X))
