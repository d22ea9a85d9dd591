"""k-fold cross-validation for any scikit-learn-style estimator."""

import copy
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.base import clone, is_regressor
from sklearn.utils import _safe_indexing

from ...datasets.errors import (
    ColumnsLeftOut,
    InputError,
    NotConverged,
    UnseenCategory,
    require_count,
    shown,
    warn,
)
from ...datasets.labels import BLANK, Codebook, Codes
from ...reasoning.compute.progress import progress
from ..base import Learner
from ..inputs import as_target, check_pairing
from ..targets import encode_classes, number_target
from .folds import Fold, Folding, folds_from_splitter, k_folds, keeping_together, leave_one_out
from .results import CrossValidation, tabulate
from .scores import Outcome

_NOTICED = (UnseenCategory, NotConverged, ColumnsLeftOut)  # once, instead of in every fold


def cross_validate(
    estimators: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    n_repeats: int = 1,
    stratify: bool = True,
    groups: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> CrossValidation:
    """Score one estimator, or a dict of them by name, on the same folds.

    Each fold fits a fresh copy on raw rows, so any encoding or scaling is learned inside it.

    Args:
        cv: a number of shuffled folds, "loo" to leave one out, a scikit-learn splitter, or pairs
            of training and test positions. By default ten folds, or fewer to fit a small class.
        stratify: keep each class's share the same in every fold.
        groups: a label for each row. Rows that share one stay in the same fold.
        n_jobs: the number of processes, as in joblib.
    """
    models = (
        estimators if isinstance(estimators, Mapping) else {type(estimators).__name__: estimators}
    )
    kinds = {
        hasattr(model, "__sklearn_tags__") and is_regressor(model) for model in models.values()
    }
    if len(kinds) != 1 or not all(hasattr(model, "predict") for model in models.values()):
        raise InputError("Give an estimator, or a dict of classifiers or of regressors by name.")
    trial = Trial.of(X, y, kinds.pop(), cv, n_repeats, stratify, groups, random_state)
    with progress("Cross-validating", len(models) * len(trial.folding.folds)) as advance:
        outcomes = {name: trial.run(model, X, advance, n_jobs) for name, model in models.items()}
    result = trial.tabulate(outcomes)
    if result.notices:
        warn(" ".join(result.notices))
    return result


@dataclass(frozen=True)
class Trial:
    """A target and its folds, on which any number of models can be run."""

    target: pd.Series
    classes: Codebook | None
    actual: NDArray[Any]
    folding: Folding
    index: pd.Index

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        regression: bool,
        cv: Any,
        n_repeats: int,
        stratify: bool,
        groups: Any,
        random_state: int | None,
    ) -> Self:
        target = as_target(X, y)
        if len(target) < 2:
            raise InputError("Cross-validation needs at least two rows.")
        strata = None if regression else encode_classes(target)
        classes, actual = strata or (None, number_target(target).values)
        folding = _choose_folds(
            X, target, cv, n_repeats, strata if stratify else None, groups, random_state
        )
        return cls(
            target, classes, actual, folding, X.index if hasattr(X, "iloc") else target.index
        )

    def run(
        self, model: Any, X: Any, advance: Callable[[float], None], n_jobs: int | None = None
    ) -> list[Outcome]:
        runs = Parallel(n_jobs, return_as="generator")(
            delayed(_run_fold)(model, X, self.target, fold, self.classes, self.actual[fold.test])
            for fold in self.folding.folds
        )
        outcomes = []
        for outcome in runs:
            outcomes.append(outcome)
            advance(1)
        return outcomes

    def tabulate(self, outcomes: dict[str, list[Outcome]]) -> CrossValidation:
        return tabulate(outcomes, self.folding, self.classes, self.index)


def _choose_folds(
    X: Any, y: pd.Series, cv: Any, repeats: int, strata: Any, groups: Any, random_state: int | None
) -> Folding:
    require_count("n_repeats", repeats, least=1)
    is_splitter = not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable))
    if groups is not None and not is_splitter:
        check_pairing(y, groups)
        codes = pd.factorize(pd.Series(groups), use_na_sentinel=False)[0].astype(np.int32)
        firsts = np.unique(codes, return_index=True)[1]
        by_first = strata and Codebook([]).learn(y.iloc[firsts])
        return keeping_together(
            codes, _choose_folds(X, y.iloc[firsts], cv, repeats, by_first, None, random_state)
        )
    if not is_splitter and not isinstance(cv, str):
        return k_folds(len(y), cv, repeats, strata, random_state)
    if repeats > 1:
        raise InputError("n_repeats needs cv to be a number of folds.")
    if is_splitter:
        return folds_from_splitter(cv, X, y, groups)
    if cv != "loo":
        raise InputError(f"cv must be a number of folds, 'loo' or a splitter, not {shown(cv)}.")
    return leave_one_out(len(y))


def _run_fold(
    estimator: Any, X: Any, y: pd.Series, fold: Fold, classes: Codebook | None, actual: Any
) -> Outcome:
    train = fold.training_rows(len(y))
    model = clone(estimator) if hasattr(estimator, "get_params") else copy.deepcopy(estimator)
    X_train, X_test = (
        X.take(rows) if hasattr(X, "iloc") else _safe_indexing(X, rows)
        for rows in (train, fold.test)
    )
    has_chances = classes is not None and hasattr(model, "predict_proba")
    with warnings.catch_warnings(record=True) as caught:
        for noticed in _NOTICED:
            warnings.simplefilter("always", noticed)
        started = time.perf_counter()
        model.fit(X_train, y.take(train))
        fitted = time.perf_counter()
        # Our learners predict the likeliest class, so one call gives both.
        is_ours = has_chances and isinstance(model, Learner)
        answers = np.asarray((model.predict_proba if is_ours else model.predict)(X_test))
        finished = time.perf_counter()
        chances = (
            answers if is_ours else np.asarray(model.predict_proba(X_test)) if has_chances else None
        )
    predicted = model.classes_[answers.argmax(axis=1)] if is_ours else answers.reshape(len(actual))
    met = {warning.category for warning in caught}
    for warning in caught:
        if warning.category not in _NOTICED:
            warnings.warn(warning.message, stacklevel=1)
    chance = np.full(len(actual), np.nan)
    if classes is not None:
        predicted = _codes(classes, predicted)
        if predicted.min() < 0:
            raise InputError(
                f"{type(model).__name__} predicted values that are not among the classes."
            )
        if chances is not None:
            known = model.classes_ if hasattr(model, "classes_") else np.unique(y.take(train))
            # A class that the training rows lacked keeps a probability of zero.
            chance = (chances * (_codes(classes, np.asarray(known)) == actual[:, None])).sum(axis=1)
    times = fitted - started, finished - fitted
    return Outcome(actual, predicted, chance, *times, frozenset(met))


def _codes(classes: Codebook, labels: NDArray[Any]) -> Codes:
    positions, distinct = pd.factorize(labels)
    return np.array([*map(classes.find, distinct), BLANK], np.int32)[positions]
