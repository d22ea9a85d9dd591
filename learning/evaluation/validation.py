"""k-fold cross-validation for any scikit-learn-style estimator."""

import copy
import time
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone, is_regressor
from sklearn.utils import _safe_indexing

from ...datasets.errors import InputError, UnseenCategory, require_count, shown, warn
from ...datasets.labels import Codebook
from ...reasoning.compute.progress import progress
from ..inputs import as_target, check_pairing, encode_classes
from .folds import Fold, Folding, folds_from_splitter, k_folds, keeping_together, leave_one_out
from .results import CrossValidation, tabulate
from .scores import Outcome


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
    result = validate_quietly(
        estimators, X, y, cv, n_repeats, stratify, groups, random_state, n_jobs
    )
    if result.notices:
        warn(" ".join(result.notices))
    return result


def validate_quietly(
    estimators: Any,
    X: Any,
    y: Any,
    cv: Any,
    n_repeats: int,
    stratify: bool,
    groups: Any,
    random_state: int | None,
    n_jobs: int | None,
) -> CrossValidation:
    """`cross_validate`, for a caller that passes the notices on itself."""
    models = (
        estimators if isinstance(estimators, Mapping) else {type(estimators).__name__: estimators}
    )
    kinds = {
        hasattr(model, "__sklearn_tags__") and is_regressor(model) for model in models.values()
    }
    if len(kinds) != 1 or not all(hasattr(model, "predict") for model in models.values()):
        raise InputError("Give an estimator, or a dict of classifiers or of regressors by name.")
    target = as_target(X if hasattr(X, "iloc") else range(np.shape(X)[0]), y)
    if len(target) < 2:
        raise InputError("Cross-validation needs at least two rows.")
    strata = None if kinds.pop() else encode_classes(target)
    classes, actual = strata or (None, target.to_numpy(np.float64))
    folding = _choose_folds(
        X, target, cv, n_repeats, strata if stratify else None, groups, random_state
    )

    tasks = [(name, fold) for name in models for fold in folding.folds]
    runs = Parallel(n_jobs, return_as="generator")(
        delayed(_run_fold)(models[name], X, target, fold, classes, actual[fold.test])
        for name, fold in tasks
    )
    outcomes: dict[str, list[Outcome]] = {name: [] for name in models}
    with progress("Cross-validating", len(tasks)) as advance:
        for (name, _), outcome in zip(tasks, runs, strict=True):
            outcomes[name].append(outcome)
            advance(1)
    return tabulate(outcomes, folding, classes, X.index if hasattr(X, "iloc") else target.index)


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
    X_train, X_test = _safe_indexing(X, train), _safe_indexing(X, fold.test)
    started = time.perf_counter()
    model.fit(X_train, y.iloc[train])
    fitted = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UnseenCategory)
        predicted = np.asarray(model.predict(X_test)).reshape(len(actual))
        finished = time.perf_counter()
        has_chances = classes is not None and hasattr(model, "predict_proba")
        chances = np.asarray(model.predict_proba(X_test)) if has_chances else None
    others = [warning for warning in caught if warning.category is not UnseenCategory]
    for warning in others:
        warnings.warn(warning.message, stacklevel=1)
    chance = np.full(len(actual), np.nan)
    if classes is not None:
        predicted = classes.encode(pd.Series(predicted))
        if predicted.min() < 0:
            raise InputError(
                f"{type(model).__name__} predicted values that are not among the classes."
            )
        if chances is not None:
            known = getattr(model, "classes_", np.unique(y.iloc[train]))
            # A class that the training rows lacked keeps a probability of zero.
            chance = (chances * (classes.encode(pd.Series(known)) == actual[:, None])).sum(axis=1)
    return Outcome(
        actual, predicted, chance, fitted - started, finished - fitted, len(others) < len(caught)
    )
