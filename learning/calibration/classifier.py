"""A classifier with calibrated probabilities and a decision rule. See Platt, 1999, in `scaling`."""

import copy
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from ...datasets._base.errors import InputError, listed
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.labels import Codebook
from ...reasoning._base.dask_partitions import by_partition
from ...reasoning._jit.compiler import Floats
from .._base.array_checks import all_within
from .._base.estimators import Classifier
from .._base.targets import class_codes
from .costs import Costs
from .rules import DecisionRule, HeldOutRows, check_request, choose_rule, positive_code
from .scaling import Calibration, by_class, calibrate, joined_folds
from .trade_off import TradeOff
from .wrapper import HeldOut, Wrapper

_POINTS, _POINTS_OF_MANY = 1000, 300  # in a class's trade-off
_FOLDS = 10  # at most, to compare
_SAMPLE_ROWS, _SAMPLE_CELLS = 5000, 100_000


class CalibratedClassifier(Wrapper, Classifier):
    """A classifier whose probabilities are calibrated on held-out rows, with an optional rule.

    The learner's probabilities or decision values go through a smooth, rising function that is
    fitted to its held-out answers. Probabilities are left alone if cross-fitting shows no gain in
    log loss. Either way half of one row's worth is shared out, so that none is 0 or 1.

    The fitted learner's public attributes show through. Its `explain` and `decision_function` are
    of its own answers, before calibration.

    Parameters
    ----------
    estimator : classifier
        One of priorly's. It is copied, not changed.
    recall, precision, costs, positive : optional
        The rule that `predict` follows, as in `with_rule`. By default it gives the likeliest class.
    cv : int, "loo", splitter or iterable, optional
        The folds, as in `cross_validate`. By default ten, or fewer to fit the smallest class.
    random_state : int or None, default=0
        For the shuffle of the folds.

    Attributes
    ----------
    estimator_ : classifier
        The learner, fitted to every row.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    calibrated_ : bool
        False if the learner's probabilities are left alone.
    rule_ : DecisionRule or None
        The rule, and how it did on held-out rows.
    held_out_scores_ : dict
        The held-out `log_loss`, and the `accuracy` of the likeliest class.

    References
    ----------
    - Platt, Probabilistic Outputs for Support Vector Machines, 1999.
    - Elkan, The Foundations of Cost-Sensitive Learning, 2001.

    Examples
    --------
    >>> from priorly.datasets import load_table
    >>> from priorly.learning import CalibratedClassifier, ID3Classifier
    >>> email = load_table("email_reading")
    >>> X, y = email.drop(columns="UserAction"), email["UserAction"]
    >>> model = CalibratedClassifier(ID3Classifier()).fit(X, y)
    >>> model.estimator_.predict_proba(X[:1]).tolist(), model.predict_proba(X[:1]).round(2).tolist()
    ([[0.0, 1.0]], [[0.01, 0.99]])
    """

    rule_: DecisionRule | None
    _calibration: Calibration
    _trade_offs: list[TradeOff]  # by class
    _sample: HeldOutRows | None  # of many classes

    def __init__(
        self,
        estimator: Classifier,
        *,
        recall: float | None = None,
        precision: float | None = None,
        costs: Costs | None = None,
        positive: Hashable = None,
        cv: int | str | Iterable[tuple[ArrayLike, ArrayLike]] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.recall = recall
        self.precision = precision
        self.costs = costs
        self.positive = positive
        self.cv = cv
        self.random_state = random_state

    @classmethod
    def from_held_out(
        cls,
        fitted: Classifier,
        answers: TableLike | ColumnLike,
        actual: ColumnLike,
        *,
        folds: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        groups: ColumnLike | None = None,
        in_time_order: bool = False,
        scores: Mapping[str, float] | None = None,
    ) -> Self:
        """Wrap a fitted learner, given its answers for rows that it did not learn from.

        Parameters
        ----------
        fitted : classifier
            One of priorly's, which is not fitted again.
        answers : DataFrame or array-like
            From `predict_proba` or, if it has none, `decision_function`, with each row once. A
            frame's columns are matched to `classes_` by label, and an array's are in that order.
        actual : array-like of shape (n_rows,)
            Each row's class.
        folds : array-like of shape (n_rows,), optional
            Each row's fold, if the answers are those of a cross-validation.
        sample_weight, groups : array-like of shape (n_rows,), optional
            Each row's weight and group. They make the rows count for fewer.
        in_time_order : bool, default=False
            Whether the folds follow each other in time.
        scores : dict, optional
            To keep as `held_out_scores_`.

        Returns
        -------
        CalibratedClassifier
            Fitted, and with no rule.

        Raises
        ------
        InputError
            If the answers do not fit the rows or the learner's classes.
        """
        if isinstance(answers, pd.DataFrame):
            names = Codebook(answers.columns, "class", "the answers")
            answers = answers.iloc[:, [names.code(label) for label in fitted.classes_.tolist()]]
        held_out = HeldOut.of(answers, actual, sample_weight, folds, groups, in_time_order)
        return cls(clone(fitted))._wrap(fitted, held_out, scores)

    def with_rule(
        self,
        *,
        recall: float | None = None,
        precision: float | None = None,
        costs: Costs | None = None,
        positive: Hashable = None,
    ) -> Self:
        """A copy whose `predict` follows a rule. Nothing is fitted again.

        Give one of `recall`, `precision` and `costs`, or none to predict the likeliest class.

        Parameters
        ----------
        recall : float, optional
            The share of the positive class to find, with as few rows flagged as will do.
        precision : float, optional
            The share of flagged rows that must be right, with as many found as can be. The
            held-out rows must reach it with a standard error to spare.
        costs : dict, DataFrame or "balanced", optional
            ``{"miss": 10, "false_alarm": 1}``, or a table: a frame with a row for each actual class
            and a column for each predicted one, or ``{actual: {predicted: cost}}``, in which one
            number may stand for all of a class's mistakes. A mistake that is not listed costs 1.
            "balanced" makes each class count the same, for the best balanced accuracy.
        positive : label, optional
            The class to flag. By default the rarest, but a recall or a precision among more than
            two classes needs it.

        Returns
        -------
        CalibratedClassifier
            Its `rule_` has the threshold, and the held-out recall and precision.

        Raises
        ------
        InputError
            If no threshold reaches the precision. The message says what can be had.

        Examples
        --------
        >>> from priorly.datasets import load_table
        >>> from priorly.learning import CalibratedClassifier, NaiveBayesClassifier
        >>> email = load_table("email_reading")
        >>> X, y = email.drop(columns="UserAction"), email["UserAction"]
        >>> model = CalibratedClassifier(NaiveBayesClassifier()).fit(X, y)
        >>> model.with_rule(costs={"miss": 3, "false_alarm": 1}, positive="reads").rule_.threshold
        0.25
        """
        self._require_fitted()
        model = copy.copy(self)
        model.set_params(recall=recall, precision=precision, costs=costs, positive=positive)
        model._choose_rule()
        return model

    def trade_off(self, positive: Hashable = None) -> pd.DataFrame:
        """What each threshold on a class's probability flagged among the held-out rows.

        Parameters
        ----------
        positive : label, optional
            The class to flag. By default the rule's, or else the rarest.

        Returns
        -------
        pandas.DataFrame
            By falling `threshold`, of which there are up to 1,000: the `recall`, the `precision`
            and the share of rows `flagged`. ``attrs["positive"]`` is the class.

        Raises
        ------
        InputError
            If there is no such class.
        """
        self._require_fitted()
        named = self.positive if positive is None else positive
        code = positive_code(self._labels, self._trade_offs, named)
        frame = self._trade_offs[code].to_frame()
        frame.attrs["positive"] = self._labels.labels[code]
        return frame

    @by_partition
    def predict_proba(self, X: TableLike) -> Floats:
        """Predict each row's calibrated probability of each class.

        Parameters
        ----------
        X : DataFrame or array-like
            As the learner takes them.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`. Dask's rows give a lazy DataFrame.
        """
        self._require_fitted()
        return self._calibration(_own_answers(self.estimator_, X))

    @by_partition
    def predict_log_proba(self, X: TableLike) -> Floats:
        """The logarithms of `predict_proba`.

        Parameters
        ----------
        X : DataFrame or array-like
            As the learner takes them.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return np.log(self.predict_proba(X))

    @by_partition
    def predict(self, X: TableLike) -> NDArray[Any]:
        """Predict each row's class, by the rule if there is one, and otherwise the likeliest.

        Parameters
        ----------
        X : DataFrame or array-like
            As the learner takes them.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`. Dask's rows give a lazy Series.
        """
        codes = self._decide(self.predict_proba(X))
        return self.classes_.take(codes)

    @property
    def calibrated_(self) -> bool:
        """False if the learner's probabilities are left alone."""
        self._require_fitted()
        return self._calibration.slopes is not None

    @property
    def _labels(self) -> Codebook:
        return Codebook(
            pd.Index(self.estimator_.classes_, tupleize_cols=False).tolist(), "class", "the model"
        )

    def _decide(self, probabilities: Floats) -> NDArray[np.intp]:
        """Each row's place in `classes_`."""
        if self.rule_ is None:
            return probabilities.argmax(axis=1)  # type: ignore[no-any-return]
        return self.rule_._decide(probabilities)

    def _check_settings(self, estimator: Any) -> None:
        super()._check_settings(estimator)
        check_request(self.recall, self.precision, self.costs)

    def _answers(self, model: Any, X: Any, fitted: Any) -> Floats:
        answers = _own_answers(model, X)[:, : len(model.classes_)]
        unseen = 0.0 if hasattr(model, "predict_proba") else -np.inf
        full = np.full((len(answers), len(fitted.classes_)), unseen)
        full[:, Codebook(fitted.classes_).encode(pd.Series(model.classes_))] = answers
        return full

    def _learn(self, held_out: HeldOut) -> None:
        classes, answers, weights = self._labels, by_class(held_out.answers), held_out.weights
        actual = class_codes(held_out.actual, classes)
        are_probabilities = hasattr(self.estimator_, "predict_proba")
        if answers.shape[1] != len(classes) or actual.min() < 0:
            raise InputError(
                f"The held-out rows and answers must be of the classes {listed(classes.labels)}."
            )
        if are_probabilities and (answers.min() < 0 or abs(answers.sum(axis=1) - 1).max() > 1e-4):
            raise InputError("The held-out answers must be probabilities, as from predict_proba.")
        self._calibration, crossed = calibrate(
            answers,
            actual,
            held_out.folds,
            weights,
            are_probabilities=are_probabilities,
            in_time_order=held_out.in_time_order,
        )
        losses = -np.log(crossed[np.arange(len(actual)), actual])
        self.held_out_scores_ = {
            "log_loss": float(np.average(losses, weights=weights)),
            "accuracy": float(np.average(crossed.argmax(axis=1) == actual, weights=weights)),
        }
        # A threshold meets this one function on new rows, and so it must here.
        probabilities, is_many = self._calibration(answers), len(classes) > 2
        points = _POINTS_OF_MANY if is_many else _POINTS
        folds = joined_folds(held_out.folds, _FOLDS, held_out.in_time_order)
        self._trade_offs = [
            TradeOff.of(column, actual == code, weights, folds, held_out.groups, points)
            for code, column in enumerate(probabilities.T)
        ]
        step = -(-len(actual) // min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(classes)))
        rows = np.argsort(actual, kind="stable")[::step]
        sample = (
            probabilities[rows].astype(np.float32),
            actual[rows].astype(np.int64),
            weights[rows],
        )
        self._sample = HeldOutRows(*sample) if is_many else None
        self._choose_rule()

    def _choose_rule(self) -> None:
        goals: dict[str, Any] = {x: getattr(self, x) for x in ("recall", "precision", "costs")}
        classes, self.rule_ = self._labels, None
        positive_code(classes, self._trade_offs, self.positive)  # It refuses an unknown class.
        if check_request(**goals):
            self.rule_ = choose_rule(
                classes, self._trade_offs, self._sample, positive=self.positive, **goals
            )

    def _restore(self) -> None:
        self.classes_ = self.estimator_.classes_

    def _is_sound(self) -> bool:
        classes, sample = len(self.estimator_.classes_), self._sample
        return (
            super()._is_sound()
            and self._calibration.is_sound(classes)
            and (self._calibration.centre is None) == hasattr(self.estimator_, "predict_proba")
            and len(self._trade_offs) == classes
            and all(curve.is_sound() for curve in self._trade_offs)
            and (self.rule_ is None or self.rule_._is_sound(self._labels))
            and (sample is None) == (classes <= 2)
            and (
                sample is None
                or (
                    sample.probabilities.shape == (len(sample.actual), classes)
                    and sample.weights.shape == sample.actual.shape
                    and all_within(sample.actual, 0, classes)
                )
            )
        )


def _own_answers(model: Any, X: Any) -> Floats:
    method = model.predict_proba if hasattr(model, "predict_proba") else model.decision_function
    return by_class(method(X))[:, : len(model.classes_)]
