"""Fitting a copy of a model to some rows and predicting others, in any process."""

import copy
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from ...datasets._base.errors import (
    ColumnsLeftOut,
    InputError,
    NotConverged,
    UnseenCategory,
    collected_warnings,
    warn,
)
from ...datasets.encoded import encode_table, learn_table
from ...datasets.labels import Codebook
from ...datasets.schema import Schema
from ...reasoning._base.dask_partitions import recoverable
from ...reasoning._base.progress import progress
from ...reasoning._jit.compiler import Floats
from .._base.checking import unchecked
from .._base.estimators import GroupedLearner, TableLearner
from .._base.inputs import row_count
from .folds import Fold, Rows
from .metrics import Predictions

# Said once, instead of in every fold.
NOTICES: dict[type[Warning], str] = {
    UnseenCategory: (
        "Categories that a fold's training rows lacked counted as blank in its test rows."
    ),
    NotConverged: "Did not converge in some folds: {}.",
    ColumnsLeftOut: "Left id-like columns out: {}.",
}


class Estimator(Protocol):
    """Ours, scikit-learn's, or anything else with these two methods."""

    def fit(self, X: Any, y: Any, /) -> object: ...

    def predict(self, X: Any, /) -> object: ...


@dataclass(frozen=True)
class GroundTruth:
    """What is to be predicted."""

    y: pd.Series
    classes: Codebook | None
    actual: NDArray[Any]  # codes, or numbers
    positive_classes: tuple[int, ...]  # those that are set against the rest
    weights: Floats | None = None
    groups: NDArray[np.integer] | None = None

    def codes_of(self, labels: Iterable[Any]) -> NDArray[np.int32]:
        return np.fromiter(map((self.classes or Codebook([])).find, labels), np.int32)

    def fit(self, estimator: Any, X: Any, rows: Rows) -> Any:
        """A copy of the estimator, fitted to X, which holds those rows."""
        model = clone(estimator) if hasattr(estimator, "get_params") else copy.deepcopy(estimator)
        named: dict[str, Any] = {}
        if self.weights is not None:
            if not has_fit_parameter(model, "sample_weight"):
                raise InputError(f"{type(model).__name__} takes no sample_weight.")
            named["sample_weight"] = self.weights[rows]
        if self.groups is not None and isinstance(model, GroupedLearner) and _is_ours(model):
            named["groups"] = self.groups[rows]
        model.fit(X, self.y.take(rows), **named)
        return model


def run_all(
    calls: Iterable[tuple[Any, ...]], count: int, description: str, n_jobs: int | None
) -> Iterator[Any]:
    """The results of (function, *arguments), in order. A joblib context may say where they run."""
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or not n_jobs):
        raise InputError("n_jobs must be a number of processes, or -1 for one on each core.")
    if (client := getattr(get_active_backend()[0], "client", None)) and n_jobs != 1:
        calls = recoverable(client, calls)
    with progress(description, count) as advance:
        for result in Parallel(n_jobs, return_as="generator")(
            delayed(work)(*arguments) for work, *arguments in calls
        ):
            advance(1)
            yield result


def or_reason(work: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or else as text the reason why there is none."""
    try:
        return work(*arguments)
    except Exception as error:
        return reason_for(error)


def reason_for(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    return f"It failed with {type(error).__name__}: {error}".rstrip(": .") + "."


def take(X: Any, rows: Rows) -> Any:
    return X.take(rows) if hasattr(X, "iloc") else _safe_indexing(X, rows)


class FoldRows(NamedTuple):
    """A fold's two parts, with the seconds and the warnings that encoding them took, if any."""

    train: Any
    test: Any
    fit_time: float = 0.0
    predict_time: float = 0.0
    warnings: tuple[Warning, ...] = ()


# Gives the rows that a fold's table learners have in common.
Shared = Callable[[], FoldRows] | None


def _raw_rows(X: Any, fold: Fold) -> FoldRows:
    return FoldRows(take(X, fold.training_rows(row_count(X))), take(X, fold.test))


def encoded_rows(X: pd.DataFrame, fold: Fold) -> FoldRows:
    """As each of our learners would encode them, by what the training rows alone hold."""
    raw = _raw_rows(X, fold)
    with collected_warnings() as met:
        started = time.perf_counter()
        train = learn_table(Schema.unfitted(raw.train), raw.train, None)
        middle = time.perf_counter()
        test = encode_table(train.schema, raw.test)
    return FoldRows(train, test, middle - started, time.perf_counter() - middle, tuple(met))


def rows_for(estimator: Any, X: Any, fold: Fold, shared: Shared) -> FoldRows:
    is_plain = _is_ours(estimator) and isinstance(estimator, TableLearner)
    is_plain = is_plain and estimator.categorical is None and getattr(estimator, "text", []) == []
    return shared() if shared and is_plain else _raw_rows(X, fold)


def _is_ours(estimator: Any) -> bool:
    """A user's subclass may fit or predict in its own way, so it gets no short cut."""
    return type(estimator).__module__.startswith("priorly.")


def fit_and_predict(
    estimator: Any, X: Any, truth: GroundTruth, fold: Fold, shared: Shared = None
) -> Predictions:
    rows = rows_for(estimator, X, fold, shared)
    train = fold.training_rows(len(truth.y))
    with collected_warnings() as met, unchecked():
        started = time.perf_counter()
        model = truth.fit(estimator, rows.train, train)
        fit_time = time.perf_counter() - started
        predictions = predict_rows(model, rows.test, truth, fold.test, train)
    met += rows.warnings
    for warning in met:
        if type(warning) not in NOTICES:
            warn(str(warning), type(warning))  # type: ignore[arg-type]
    return predictions._replace(
        fit_time=fit_time + rows.fit_time,
        predict_time=predictions.predict_time + rows.predict_time,
        warnings=frozenset(map(type, met)),
    )


def predict_rows(
    model: Any, X: Any, truth: GroundTruth, rows: Rows, train: Rows | None = None
) -> Predictions:
    """A fitted model's predictions for X, whose right answers are those of `rows`."""
    actual, classes, name = truth.actual[rows], truth.classes, type(model).__name__
    method = next((m for m in ("predict_proba", "decision_function") if hasattr(model, m)), "")
    # Our learners predict the class that scores highest, so one call gives both, unless by a rule.
    is_ours = classes is not None and _is_ours(model) and getattr(model, "rule_", None) is None
    started = time.perf_counter()
    given = np.asarray(getattr(model, method if is_ours else "predict")(X))
    seconds = time.perf_counter() - started
    blank, no_scores = np.full(len(actual), np.nan), np.empty((len(actual), 0))
    weights = None if truth.weights is None else truth.weights[rows]
    result = Predictions(actual, given, blank, no_scores, predict_time=seconds, weights=weights)
    if classes is None:
        if not np.isfinite(given).all():
            raise InputError(f"{name} predicted values that are not finite.")
        return result._replace(predicted=given.reshape(len(actual)))
    scores = given if is_ours else np.asarray(getattr(model, method)(X)) if method else None
    labels = (
        model.classes_
        if hasattr(model, "classes_")
        else np.unique(truth.y if train is None else truth.y.take(train))
    )
    known = truth.codes_of(labels)
    if scores is not None and scores.ndim == 1:
        scores = np.column_stack([-scores, scores])[:, : len(known)]
    if scores is not None and is_ours:
        predicted = known[scores.argmax(axis=1)]
    elif (predicted := classes.encode(pd.Series(given.reshape(len(actual))))).min() < 0:
        raise InputError(f"{name} predicted values that are not among the classes.")
    result = result._replace(predicted=predicted)
    if scores is None or scores.shape[1] != len(known):
        return result
    # A class that the training rows lacked gets no probability, or the lowest decision value.
    full = np.full((len(actual), len(classes)), 0.0 if method == "predict_proba" else -1e30)
    full[:, known] = scores
    result = result._replace(positive_classes=truth.positive_classes)
    return with_answers(result, full, method == "predict_proba")


def with_answers(result: Predictions, answers: Floats, are_probabilities: bool) -> Predictions:
    if are_probabilities:
        result = result._replace(probability=answers[np.arange(len(answers)), result.actual])
    return result._replace(scores=answers[:, list(result.positive_classes)], answers=answers)
