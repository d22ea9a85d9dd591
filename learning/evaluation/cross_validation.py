"""k-fold cross-validation for any scikit-learn-style estimator.

The rows are split into k folds. Each fold is predicted by a copy of the model that was fitted to
the others, and the scores are of those held-out predictions. It costs k fits for each repeat.

See Kohavi, A Study of Cross-Validation and Bootstrap for Accuracy Estimation and Model Selection,
1995.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import pandas as pd
from sklearn.base import is_regressor

from ...datasets._base.errors import InputError, warn
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.frames import converted
from ...datasets.kinds import with_numbers
from ...datasets.labels import one_or_many
from .._base.estimators import TableLearner
from .._base.inputs import as_target, as_weights
from .._base.targets import encode_classes, number_target
from .cross_validation_result import CrossValidation, tabulate
from .curves import ONE_SIDED_FOLDS
from .folds import FoldOptions, FoldPlan, Folds, Strata, choose_folds
from .holdout import Estimator, GroundTruth, fit_and_predict, run_all
from .metrics import Predictions, positive_classes_of


def cross_validate(
    estimators: Estimator | Mapping[str, Estimator],
    X: TableLike,
    y: ColumnLike,
    *,
    cv: Folds = None,
    n_repeats: int = 1,
    stratify: bool = True,
    groups: ColumnLike | Literal[False] | None = None,
    time: ColumnLike | Literal[False] | None = None,
    sample_weight: ColumnLike | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> CrossValidation:
    """Score one estimator, or several on the same folds.

    Each fold fits a fresh copy on raw rows, so any encoding or scaling is learned inside it.

    Parameters
    ----------
    estimators : estimator or dict
        Anything with `fit` and `predict`, or a dict of classifiers or of regressors by name.
    X : DataFrame or array
        The rows.
    y : array-like
        The target of each row.
    cv : int, "loo", splitter or iterable, optional
        A number of shuffled folds, "loo" to leave one out (of up to 10,000), a scikit-learn
        splitter, or pairs of training and test positions. By default ten folds, or fewer to fit
        the smallest class, with a notice. A class of under five rows and 1% does not count.
    n_repeats : int, default 1
        The times to shuffle and split anew. `cv` must then be a number of folds.
    stratify : bool, default True
        Keep each class's share the same in every fold.
    groups : array-like, optional
        A label for each row. Rows that share one stay in the same fold, and each class's rows are
        shared out as evenly as the groups allow. "loo" then leaves out one group at a time. A
        splitter that parts a group is refused. Groups are never looked for here.
    time : array-like, optional
        For each row a number, even one held as a category, a date, even as text, or an ordered
        category. The rows are cut in order into one block more than there are folds, and each
        later block is predicted from all those before it. Rows of equal time stay in one block.
        With `groups` too, a fold does not train on its own groups' earlier rows.
    sample_weight : array-like, optional
        A weight above 0 for each row, in fitting and in every score. A row is held out whole, and
        counts as one observation in the intervals, whatever its weight.
    random_state : int or None, default 0
        For the shuffle.
    n_jobs : int, optional
        The number of processes. By default one, or as a surrounding `joblib.parallel_config`
        says, which may be Dask's. The answers are the same.

    Returns
    -------
    CrossValidation
        The scores, the held-out predictions, and their curves.

    Raises
    ------
    InputError
        If classifiers and regressors are mixed, a target, group or time is blank, or the rows
        cannot be split as asked.

    References
    ----------
    Kohavi, A Study of Cross-Validation and Bootstrap for Accuracy Estimation and Model Selection,
    1995.

    Examples
    --------
    >>> from priorly.datasets import load_table
    >>> from priorly.learning import NaiveBayesClassifier, cross_validate
    >>> email = load_table("email_reading")
    >>> X, y = email.drop(columns="UserAction"), email["UserAction"]
    >>> cross_validate(NaiveBayesClassifier(), X, y, cv="loo").summary["accuracy"].round(2).item()
    0.78
    """
    models: Any = estimators
    if not isinstance(models, Mapping):
        models = {type(estimators).__name__: estimators}
    kinds = {hasattr(x, "__sklearn_tags__") and is_regressor(x) for x in models.values()}
    if len(kinds) != 1 or not all(hasattr(model, "predict") for model in models.values()):
        raise InputError("Give an estimator, or a dict of classifiers or of regressors by name.")
    X, y = converted(X), converted(y)
    groups, time = (None if x is False else converted(x) for x in (groups, time))
    if isinstance(X, pd.DataFrame) and all(isinstance(x, TableLearner) for x in models.values()):
        # A column's kind must not depend on which rows a fold has.
        named = (x.categorical for x in models.values() if x.categorical is not None)
        X = with_numbers(X, [name for names in named for name in one_or_many(names)])
    options = FoldOptions(cv, n_repeats, stratify, groups, time, random_state)
    experiment = Experiment.of(X, y, kinds.pop(), options, sample_weight)
    folds, truth = experiment.plan.folds, experiment.truth
    calls = [(fit_and_predict, model, X, truth, f) for model in models.values() for f in folds]
    runs = [
        x._replace(answers=None) for x in run_all(calls, len(calls), "Cross-validating", n_jobs)
    ]
    by_model = {name: runs[i * len(folds) : (i + 1) * len(folds)] for i, name in enumerate(models)}
    result = experiment.tabulate(by_model)
    # A missing area shows in the summary, and changes no other score.
    if notices := [notice for notice in result.notices if notice != ONE_SIDED_FOLDS]:
        warn(" ".join(notices))
    return result


@dataclass(frozen=True)
class Experiment:
    """A target and its folds, on which any number of models can be run."""

    truth: GroundTruth
    plan: FoldPlan
    index: pd.Index

    @classmethod
    def of(
        cls, X: Any, y: Any, regression: bool, options: FoldOptions, weights: Any = None
    ) -> Self:
        target = as_target(X, y)
        if len(target) < 2:
            raise InputError("Cross-validation needs at least two rows.")
        strata = None if regression else Strata(*encode_classes(target))
        classes, actual = strata or (None, number_target(target).values)
        plan = choose_folds(X, target, strata if options.stratify else None, options)
        weights = as_weights(X, weights, "sample_weight")
        if weights is not None and not weights.all():
            raise InputError("sample_weight is 0 in some rows, which no fold can score. Drop them.")
        positives = () if regression else positive_classes_of(actual)
        groups = None if options.groups is None else plan.groups  # Learners find copies alone.
        truth = GroundTruth(target, classes, actual, positives, weights, groups)
        return cls(truth, plan, X.index if hasattr(X, "iloc") else target.index)

    def tabulate(self, held_out: dict[str, list[Predictions]]) -> CrossValidation:
        return tabulate(held_out, self.plan, self.truth.classes, self.index)
