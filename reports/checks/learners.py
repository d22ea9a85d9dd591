"""Choosing the cross-check for each learner, given alone or in an evaluation."""

import warnings
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from ... import learning
from ...datasets._base.errors import InputError, counted
from ...datasets.labels import column_named
from ...learning._base.blas import one_blas_thread
from ...learning._base.estimators import Learner
from ...learning._base.inputs import as_frame, as_target
from ...learning.boosting.estimators import GradientBoosting
from ...learning.calibration.wrapper import unwrapped
from ...learning.evaluation.holdout import or_reason
from ...learning.forests.estimators import RandomForest
from ...learning.linear.base import LinearUnits
from ...learning.mlp.base import MLPBase
from ...learning.neighbours.knn import KNNBase
from ...learning.regression.base import PenalisedRegression
from ...learning.trees.base import DecisionTree
from .ensembles import check_bagging, check_boosting
from .fitted_learner import FittedLearner
from .learned_networks import check_network_classifier
from .naive_bayes import check_naive_bayes, check_text
from .neighbours import check_nearest_mean, check_neighbours
from .neurons import check_mlp, check_neuron
from .regression import check_regression
from .results import Comparison, CrossCheck
from .svm import check_svm
from .tree_sums import check_forest, check_gradient_boosting
from .trees import check_tree

_CHECKS: dict[type, Callable[[FittedLearner], Iterable[Comparison]]] = {
    DecisionTree: check_tree,
    learning.NaiveBayesClassifier: check_naive_bayes,
    learning.TextNaiveBayesClassifier: check_text,
    learning.BayesNetClassifier: check_network_classifier,
    KNNBase: check_neighbours,
    learning.NearestMeanClassifier: check_nearest_mean,
    PenalisedRegression: check_regression,
    LinearUnits: check_neuron,
    MLPBase: check_mlp,
    learning.SVMClassifier: check_svm,
    learning.BaggingClassifier: check_bagging,
    RandomForest: check_forest,
    GradientBoosting: check_gradient_boosting,
    learning.AdaBoostClassifier: check_boosting,
}
_HINT = (
    "A fitted learner agrees only on the rows that it was fitted on, at once and without weights. "
    "Are these they?"
)
_MOST_ROWS, _MOST_COLUMNS = 1500, 30


def check_learners(models: list[Any], X: Any, y: Any, seed: int) -> CrossCheck:
    if isinstance(y, Hashable) and not isinstance(y, tuple):
        y = column_named(as_frame(X), y)
        X = as_frame(X).drop(columns=[y.name])
    y = as_target(X, y)
    if len(y) < 2:
        raise InputError("A cross-check needs at least two rows.")
    comparisons: list[Comparison] = []
    with warnings.catch_warnings(), one_blas_thread():
        warnings.simplefilter("ignore")  # The copies and peers here are trained only briefly.
        for model in models:
            comparisons += _check(unwrapped(model), X, y, seed)
    check = CrossCheck.of(comparisons)
    return check if check.disagreements.empty else replace(check, notices=(_HINT,))


def _check(model: Any, X: Any, y: pd.Series, seed: int) -> Iterable[Comparison]:
    check = next((check for kind, check in _CHECKS.items() if isinstance(model, kind)), None)
    if check is None:
        raise InputError(
            f"There is no cross-check for a {type(model).__name__}, only for priorly's networks, "
            "joint tables and learners."
        )
    if model.class_weight is not None:  # The references weigh no rows.
        model = clone(model).set_params(class_weight=None)
    if not model.__sklearn_is_fitted__():
        model = clone(model).fit(X, y)
    is_raw = check is check_text or getattr(model, "_words", None)
    case = FittedLearner(model, X if is_raw else as_frame(X), y, seed)
    if hasattr(model, "classes_") and case.target.min() < 0:
        raise InputError("The target has classes that the model lacks. Give its training rows.")
    prefix = "C4.5 " * isinstance(model, learning.C45Classifier)  # to tell it from ID3
    rows = (row._replace(check=prefix + row.check) for row in check(case))
    return [*rows, *(_predictions(case) if hasattr(model, "classes_") else ())]


def _predictions(case: FittedLearner) -> Iterable[Comparison]:
    """The other checks look at scores, and the classes predicted must follow from those."""
    model, rows = case.model, case.sample(2000)
    X = _safe_indexing(case.X, rows)
    scored = model.predict_proba if hasattr(model, "predict_proba") else model.decision_function
    scores = scored(X)
    best = scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0).astype(int)
    share = float((model.predict(X) == model.classes_[best]).mean())
    yield Comparison("predict follows the scores", type(model).__name__, "NumPy", share, 1.0)


def check_briefly(evaluation: learning.Evaluation) -> CrossCheck:
    """A large table is sampled, and a learner whose check cannot run is named in the notices."""
    task, seed = evaluation.task, evaluation._seed
    rows = np.random.default_rng(seed).permutation(len(task.y))
    if not task.regression:  # Each class's first few rows come first, so that none is missed.
        codes = pd.Series(pd.factorize(task.y)[0][rows])
        rows = rows[np.argsort(codes.groupby(codes).cumcount().to_numpy() >= 10, kind="stable")]
    rows = np.sort(rows[:_MOST_ROWS])
    X, y = task.X.iloc[rows, :_MOST_COLUMNS], task.y.iloc[rows]
    notices, checks = [], []
    if is_part := X.shape != task.X.shape:
        size = f"{counted(len(X), 'row')} and {counted(X.shape[1] + task.texts.shape[1], 'column')}"
        notices.append(f"Copies of the learners were checked on {size}.")
    if task.weights is not None:  # The references weigh no rows.
        notices.append("The learners were fitted again for this, without the weights.")
    is_refitted = is_part or task.weights is not None
    with_texts = pd.concat([task.texts.iloc[rows], X], axis=1)
    for name, model in evaluation.models.items():
        if not isinstance(model, Learner):
            notices.append(f"{name} is not priorly's, and was not checked.")
            continue
        reads_text = hasattr(model, "vocabulary_") or getattr(unwrapped(model), "_words", None)
        inputs = with_texts if reads_text else X
        checked = clone(model) if is_refitted else model
        check = or_reason(check_learners, [checked], inputs, y, seed)
        if isinstance(check, str):
            notices.append(f"{name} was not checked. {check}")
        else:
            checks.append(check.comparisons)
    if not checks:
        raise InputError(" ".join(notices))
    comparisons = pd.concat(checks, ignore_index=True)
    if (comparisons["kind"] == "at least").any():
        notices.append(
            "A held-out score here is from one split of a plain matrix, and so is not the "
            "leaderboard's."
        )
    return CrossCheck(comparisons, tuple(notices))
