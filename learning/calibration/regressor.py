"""A regressor with prediction intervals. See Lei and others, 2018, in `conformal`."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, clone

from ...datasets._base.errors import InputError, warn
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.frames import converted
from ...reasoning._base.dask_partitions import by_partition
from ...reasoning._jit.compiler import Floats
from .._base.checking import is_checking
from .._base.estimators import TableRegressor
from .._base.inputs import as_target, as_weights
from .._base.targets import number_target
from .conformal import Errors
from .wrapper import HeldOut, Wrapper


class ConformalRegressor(RegressorMixin, Wrapper):  # type: ignore[misc]
    """A regressor with prediction intervals, from its errors on held-out rows.

    Its predictions are the learner's own, and the fitted learner's public attributes show through.

    Parameters
    ----------
    estimator : regressor
        One of priorly's. It is copied, not changed.
    cv : int, "loo", splitter or iterable, optional
        The folds, as in `cross_validate`. By default ten.
    random_state : int or None, default=0
        For the shuffle of the folds.

    Attributes
    ----------
    estimator_ : regressor
        The learner, fitted to every row.
    held_out_scores_ : dict
        The held-out `rmse` and `mae`.

    References
    ----------
    - Lei, G'Sell, Rinaldo, Tibshirani and Wasserman, Distribution-Free Predictive Inference for
      Regression, 2018.

    Examples
    --------
    >>> from priorly.learning import ConformalRegressor, KNNRegressor
    >>> X, y = [[x] for x in range(40)], [2 * x + x % 3 for x in range(40)]
    >>> model = ConformalRegressor(KNNRegressor()).fit(X, y)
    >>> row = model.predict_interval([[20]]).iloc[0]
    >>> bool(row["low"] < 42 < row["high"])
    True
    """

    _errors: Errors

    def __init__(
        self,
        estimator: TableRegressor,
        *,
        cv: int | str | Iterable[tuple[ArrayLike, ArrayLike]] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.random_state = random_state

    @classmethod
    def from_held_out(
        cls,
        fitted: TableRegressor,
        answers: ColumnLike,
        actual: ColumnLike,
        *,
        sample_weight: ColumnLike | None = None,
        groups: ColumnLike | None = None,
        scores: Mapping[str, float] | None = None,
    ) -> Self:
        """Wrap a fitted learner, given its predictions for rows that it did not learn from.

        Parameters
        ----------
        fitted : regressor
            One of priorly's, which is not fitted again.
        answers, actual : array-like of shape (n_rows,)
            Each row's prediction and target, with each row once.
        sample_weight, groups : array-like of shape (n_rows,), optional
            Each row's weight and group. They make the rows count for fewer.
        scores : dict, optional
            To keep as `held_out_scores_`.

        Returns
        -------
        ConformalRegressor
            Fitted.

        Raises
        ------
        InputError
            If the predictions do not fit the rows.
        """
        held_out = HeldOut.of(answers, actual, sample_weight, None, groups, False)
        return cls(clone(fitted))._wrap(fitted, held_out, scores)

    @by_partition
    def predict(self, X: TableLike) -> Floats:
        """Predict each row's number.

        Parameters
        ----------
        X : DataFrame or array-like
            As the learner takes them.

        Returns
        -------
        ndarray of shape (n_rows,)
            In the target's units. Dask's rows give a lazy Series.
        """
        self._require_fitted()
        predicted = self._floored(self.estimator_.predict(X))
        if is_checking.get() and (rows := self._errors.count_unlike(predicted)):
            warn(self._errors.unlike_notice(rows))
        return predicted

    @by_partition
    def predict_interval(self, X: TableLike, level: float = 0.9) -> pd.DataFrame:
        """Predict each row's number, with a range that should hold its target.

        The range is wider at predictions where held-out errors were larger. It holds for rows that
        are like the training rows, and not for those that `check` finds to have moved.

        Parameters
        ----------
        X : DataFrame or array-like
            As the learner takes them.
        level : float, default=0.9
            The share of new rows whose targets are to be in their ranges.

        Returns
        -------
        pandas.DataFrame
            With the rows' index: the `prediction`, `low` and `high`. If no training target was
            negative, `low` stops at 0. Dask's rows give a lazy DataFrame.

        Raises
        ------
        InputError
            If there were too few held-out rows for that level. The message gives the highest.
        """
        predicted = self.predict(X)
        low, high = self._errors.interval(predicted, level)
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame({"prediction": predicted, "low": low, "high": high}, index)

    def score(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> float:
        """The coefficient of determination, R², on some rows.

        Parameters
        ----------
        X : DataFrame or array-like
            As the learner takes them.
        y : array-like of shape (n_rows,)
            The true targets.
        sample_weight : array-like of shape (n_rows,), optional
            Each row's weight, of 0 or more.

        Returns
        -------
        float
            1 if every prediction is exact, and 0 if they are no better than the mean.
        """
        actual = number_target(as_target(X := converted(X), y)).values
        return float(super().score(X, actual, as_weights(X, sample_weight, "sample_weight")))

    def _floored(self, predicted: Floats) -> Floats:
        return predicted.clip(min=self._errors.floor)

    def _answers(self, model: Any, X: Any, fitted: Any) -> Floats:
        return model.predict(X)  # type: ignore[no-any-return]

    def _learn(self, held_out: HeldOut) -> None:
        predicted, actual = held_out.answers, number_target(held_out.actual).values
        if predicted.ndim != 1 or not np.isfinite(predicted).all():
            raise InputError("Give one finite held-out prediction for each row.")
        self._errors = Errors.of(predicted, actual, held_out.weights, held_out.groups)
        sizes = abs(actual - self._floored(predicted))
        self.held_out_scores_ = {
            "rmse": float(np.sqrt(np.average(sizes**2, weights=held_out.weights))),
            "mae": float(np.average(sizes, weights=held_out.weights)),
        }

    def _is_sound(self) -> bool:
        return super()._is_sound() and self._errors.is_sound()
