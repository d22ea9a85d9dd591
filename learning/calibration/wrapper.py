"""What the two wrappers share: a fitted learner that shows through, and folds to test it on."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone, is_regressor
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from ...datasets._base.errors import InputError, collected_warnings, shown, warn
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.frames import converted
from ...datasets.kinds import free_text_columns, with_numbers
from ...datasets.labels import one_or_many
from ...reasoning._jit.compiler import Floats
from .._base.checking import unchecked
from .._base.estimators import Learner, TableLearner
from .._base.groups import Groups, as_groups, copies_of
from .._base.inputs import as_target, as_weights, check_pairing
from .._base.targets import encode_classes


class HeldOut(NamedTuple):
    """Rows, each with the answer of a model that was not fitted to it."""

    answers: Floats
    actual: pd.Series
    weights: Floats
    folds: NDArray[np.intp]
    groups: NDArray[np.intp] | None
    in_time_order: bool

    @classmethod
    def of(
        cls, answers: Any, actual: Any, weights: Any, folds: Any, groups: Any, in_time_order: bool
    ) -> Self:
        """Rows of no weight are left out."""
        actual = as_target(answers := np.asarray(answers, np.float64), actual)
        if len(answers) < 2 or not (answers < np.inf).all():
            raise InputError("Give the held-out answers of two rows or more, with none blank.")
        weights = as_weights(answers, weights, "sample_weight")
        weights = np.ones(len(answers)) if weights is None else weights
        rows = np.flatnonzero(weights)

        def codes(labels: Any, noun: str) -> NDArray[np.intp]:
            check_pairing(answers, labels := np.asarray(converted(labels)), noun)
            found = pd.factorize(labels[rows], sort=noun == "fold", use_na_sentinel=False)[0]
            return np.asarray(found, np.intp)

        groups = None if groups is None else codes(groups, "group")
        if folds is None:
            folds = np.arange(len(rows)) if groups is None else groups
        else:
            folds = codes(folds, "fold")
        return cls(answers[rows], actual.iloc[rows], weights[rows], folds, groups, in_time_order)


class Wrapper(Learner):
    """A fitted learner, with what its held-out answers showed."""

    estimator: Any
    cv: Any
    random_state: int | None
    estimator_: Any
    held_out_scores_: dict[str, float]

    def fit(
        self,
        X: TableLike,
        y: ColumnLike,
        sample_weight: ColumnLike | None = None,
        *,
        groups: ColumnLike | None = None,
        time: ColumnLike | None = None,
    ) -> Self:
        """Fit a copy of the learner to every row, and one to each fold for its held-out answers.

        Parameters
        ----------
        X : DataFrame or array-like
            The training rows, as the learner takes them.
        y : array-like of shape (n_rows,)
            Each row's target, paired by position. None may be blank.
        sample_weight : array-like of shape (n_rows,), optional
            Each row's weight, in fitting and among the held-out rows.
        groups, time : array-like of shape (n_rows,), optional
            As in `cross_validate`: rows of one group stay in one fold, and each block of time is
            predicted from the earlier ones. A learner that takes `groups` gets them. Copied rows
            never lie on both sides of a fold.

        Returns
        -------
        self
            The fitted learner.

        Raises
        ------
        InputError
            If the rows, the target or a setting cannot be used. The learner stays as it was.
        """
        # The evaluation imports this package, to wrap its models.
        from ..evaluation.folds import FoldOptions, Strata, choose_folds

        self._check_settings(self.estimator)
        X = converted(X)
        y, weights = as_target(X, y), as_weights(X, sample_weight, "sample_weight")
        groups = converted(groups)
        units = as_groups(X, groups)
        fitted = self._fitted_copy(X, y, weights, units)
        if len(y) < 2:
            raise InputError("Holding rows out needs two or more, not 1 sample.")
        strata = None if is_regressor(self) else Strata(*encode_classes(y))
        cuts = groups, converted(time), self.random_state, _copies(X, y)
        plan = choose_folds(X, y, strata, FoldOptions(self.cv, 1, True, *cuts))
        X, folds, answers = _for_folds(X, fitted), [x for x in plan.folds if x.repeat == 0], []
        with collected_warnings(), unchecked():  # The fit to every row has given its own.
            for fold in folds:
                train = fold.training_rows(len(y))
                given = (None if x is None else x[train] for x in (weights, units))
                model = self._fitted_copy(_safe_indexing(X, train), y.iloc[train], *given)
                answers.append(self._answers(model, _safe_indexing(X, fold.test), fitted))
        rows = np.concatenate([fold.test for fold in folds])
        held_out = HeldOut.of(
            np.concatenate(answers),
            y.iloc[rows],
            None if weights is None else weights[rows],
            np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
            None if plan.groups is None else plan.groups[rows],
            time is not None,
        )
        return self._wrap(fitted, held_out)

    @available_if(lambda self: hasattr(self.estimator, "partial_fit"))  # type: ignore[untyped-decorator]
    def partial_fit(self, X: TableLike, y: ColumnLike, *others: object, **named: object) -> Self:
        """Let the learner go on learning, if it can. Before any fit, this is `fit`.

        What the held-out rows showed stays as it is, and a warning says so.

        Parameters
        ----------
        X, y, *others, **named
            As the learner's own `partial_fit` takes them.

        Returns
        -------
        self
            The fitted learner.

        Raises
        ------
        InputError
            If the rows bring a new class.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, cast(Any, named.get("sample_weight")))
        with self._all_or_nothing():
            self.estimator_ = copy.deepcopy(self.estimator_).partial_fit(X, y, *others, **named)
            if not self._is_sound():
                raise InputError("A calibrated model cannot learn a new class. Fit it anew.")
        warn("What the held-out rows showed is of the model before partial_fit. fit renews it.")
        return self

    @property
    def _profile(self) -> Any:  # type: ignore[override]
        return self.estimator_._profile

    def _as_profiled(self, X: Any) -> Any:
        return self.estimator_._as_profiled(X)

    def _fitted_copy(self, X: Any, y: pd.Series, weights: Any, groups: Any) -> Any:
        named = {} if weights is None else {"sample_weight": weights}
        if groups is not None and has_fit_parameter(self.estimator, "groups"):
            named["groups"] = groups
        return clone(self.estimator).fit(X, y, **named)

    def _check_settings(self, estimator: Any) -> None:
        kind = "regressor" if is_regressor(self) else "classifier"
        is_ours = isinstance(estimator, Learner) and not isinstance(estimator, Wrapper)
        if not is_ours or is_regressor(estimator) != is_regressor(self):
            raise InputError(
                f"{type(self).__name__} wraps one of priorly's plain {kind}s, not "
                f"{shown(estimator)}."
            )

    def _answers(self, model: Any, X: Any, fitted: Any) -> Floats:
        """A fold's model's, laid out as those of the model that is `fitted` to every row."""
        raise NotImplementedError

    def _learn(self, held_out: HeldOut) -> None:
        raise NotImplementedError

    def _wrap(
        self, fitted: Any, held_out: HeldOut, scores: Mapping[str, float] | None = None
    ) -> Self:
        self._check_settings(fitted)
        fitted._require_fitted()
        with self._all_or_nothing():
            self.estimator_, self._target = fitted, fitted._target
            self._learn(held_out)
            if scores is not None:
                self.held_out_scores_ = {name: float(x) for name, x in scores.items()}
            self._restore()
        return self

    def _is_sound(self) -> bool:
        self._check_settings(self.estimator_)
        scores = self.held_out_scores_
        return self.estimator_.__sklearn_is_fitted__() and all(
            isinstance(name, str) and isinstance(x, float) for name, x in scores.items()
        )

    def __getattr__(self, name: str) -> Any:
        """The fitted learner's public attributes show through."""
        fitted = vars(self).get("estimator_")
        if name.startswith("_") or not hasattr(fitted, name):
            return super().__getattribute__(name)
        return getattr(fitted, name)

    def __dir__(self) -> list[str]:
        inner = dir(vars(self).get("estimator_"))
        return sorted({*super().__dir__(), *(x for x in inner if not x.startswith("_"))})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self.estimator, Learner):
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def _copies(X: Any, y: pd.Series) -> Groups | None:
    if hasattr(X, "tocsr"):
        return None
    frame = pd.DataFrame(X if hasattr(X, "__len__") else np.asarray(X))
    return copies_of(frame, y, frame[free_text_columns(frame)].notna().any(axis=1).to_numpy())


def _for_folds(X: Any, fitted: Any) -> Any:
    """Rows that can be taken by position. A column's kind must not depend on a fold's rows."""
    if isinstance(X, pd.DataFrame) and isinstance(fitted, TableLearner):
        named = fitted.categorical
        return with_numbers(X, [] if named is None else one_or_many(named))
    return X.tocsr() if hasattr(X, "tocsr") else X if hasattr(X, "__len__") else np.asarray(X)


def unwrapped(model: Any) -> Any:
    """The learner inside a wrapper, fitted if that is. Any other model is given back."""
    return vars(model).get("estimator_", model.estimator) if isinstance(model, Wrapper) else model
