"""From a raw table to the learners' scores beside a baseline."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.dummy import DummyClassifier, DummyRegressor

from ...datasets._base.errors import InputError, collected_warnings, require_choice, require_count
from ...datasets._base.types import Label, TableLike
from ...datasets.labels import Codebook, one_or_many
from .._base.estimators import TableLearner
from .candidates import Models, choose_learners, make_learner, task_of, wanted_models
from .cross_validation import Experiment
from .cross_validation_result import CrossValidation
from .curves import ONE_SIDED_FOLDS
from .evaluation_result import Evaluation
from .findings import LOPSIDED
from .folds import Fold, FoldOptions, Folds, is_given, later_rows
from .holdout import (
    GroundTruth,
    Shared,
    encoded_rows,
    fit_and_predict,
    one_blas_thread,
    or_reason,
    predict_rows,
    rows_for,
    run_all,
)
from .metrics import Predictions, metrics_for
from .model_names import ByModel
from .tasks import Task, prepare_task

_ROWS_FOR_TEN_FOLDS = 100_000  # Above this, five folds are as sure and take half as long.
_COMMONEST_SHARE = 0.8  # above which accuracy says little


def evaluate(
    frame: TableLike,
    target: Label,
    *,
    models: Models = (),
    task: str | None = None,
    scoring: str | None = None,
    categorical: Iterable[Label] = (),
    keep: Iterable[Label] = (),
    drop: Iterable[Label] = (),
    groups: Label = None,
    time: Label = None,
    sample_weight: Label = None,
    cv: Folds = None,
    n_repeats: int = 1,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Evaluation:
    """Cross-validate the learners on a raw table beside a baseline, and fit them to all of it.

    Id-like columns, columns that leak the target and rows without a target are left out. Copied
    rows are kept in one fold, and so are a subject's repeated measures. A table in time order is
    also scored in that order. The result's `notices` say all that was done.

    Parameters
    ----------
    frame : DataFrame or array
        A pandas or Polars frame, or a NumPy array, whose columns are named 0, 1 and so on.
        Columns of sentences go only to the learners of text, and so are left out for a quantity.
    target : label
        The column to predict.
    models : str, estimator, or a list or dict of those, optional
        The learners to run, however long they take: names, such as ``["c45", "kNN"]``, or
        estimators of any library, or a dict of either by title. By default all that suit the
        table, less any that might take over two minutes, as estimated from the table's size. A
        learner that fails is skipped.

        An estimator is copied for each fold with no setting changed, and gets the columns that
        are used, sentences included, as a raw frame. In a list it is named for its class. It also
        settles the `task`.
    task : {"classification", "regression"}, optional
        By default numbers are classes if they are whole, repeated, and 20 or fewer.
    scoring : {"accuracy", "balanced_accuracy", "roc_auc", "log_loss", "rmse", "mae"}, optional
        What to rank by, by default RMSE or accuracy. ROC AUC takes accuracy's place if one class
        has over 80% of the rows and the most accurate model's balanced accuracy is more than ten
        points lower.
    categorical : iterable of labels, optional
        Numeric columns to treat as categories.
    keep : iterable of labels, optional
        Columns to use as they are, even if they look like ids, sentences or leaks.
    drop : iterable of labels, optional
        Columns to leave out.
    groups : label or False, optional
        A column or index level whose rows stay in one fold if they share a value. It is not
        learned from unless it is in `keep`, and rows where it is blank are left out. By default,
        one that names a subject and repeats, unless `time` or `cv` sets the folds. False for none.
    time : label or False, optional
        A column or index level of numbers or dates. Each fold is predicted from earlier rows
        alone. It is not learned from unless it is in `keep`, and rows where it is blank are left
        out. By default the folds are shuffled, and a table in time order gets a second score.
        False for no such score.
    sample_weight : label, optional
        A column or index level that weighs the rows, as in `cross_validate`. It is not learned
        from unless it is in `keep`, and rows where it is blank or 0 are left out.
    cv, n_repeats, random_state, n_jobs : optional
        As in `cross_validate`, but above 100,000 rows the default is five folds.

    Returns
    -------
    Evaluation
        The `finding` in words, the `leaderboard`, the fitted `models` and the name of the `best`.

    Raises
    ------
    InputError
        If a name is no column or model, the target never varies or has too many classes, no
        column is left to learn from, the rows cannot be split as asked, or no learner can be run.

    Notes
    -----
    **Copies.** Rows that are equal, ids aside, are copies if they hold a sentence or are so varied
    that chance would not make them equal. Where groups, time or a splitter cut the folds, the
    copies of a fold's rows are left out of its training instead.

    **Leaks.** Each column is judged alone, by the share of a blind guess's errors that it removes
    when every row is predicted from the others with the same or the next value. For a quantity,
    the errors are those of its ranks, so a rescaled copy counts as a copy.

    - Where it has values, it is left out if they remove 99% of the errors, and flagged at 90%. For
      a quantity those are 99.9% and 95%.
    - It is left out if whether it is blank removes 90%.
    - It is left out if it is filled in for one class only, and flagged if it is blank for one
      class only, in 20 rows or more and beyond chance.
    - With fewer than 20 errors to remove, or no other column to learn from, it is only flagged.

    **Subjects.** A column of labels or whole numbers names subjects if it repeats, and has:

    1. a subject's noun and a mark of an id, as in ``patient_id``, ``subject#`` or ``empno``, and 3
       values, or 20 if they are words that could be kinds, as in ``device_name``;
    2. that noun alone, and 5 values, or 20 if they are words that could be categories;
    3. any other id, such as ``store_id``, and 20 values, or 8 with a sign or the bare name ``id``;
    4. any other number, such as ``policy_no``, or serial labels such as P017, with a sign and 20
       values; or
    5. each value's rows together, two traits and 20 values.

    A trait is another column that never varies within a value, as sex does not. A sign is one
    trait, or each value's rows together. The first rule that applies wins, and then the column
    with more traits. A column named for a category, place or occasion, such as ``ward_id`` or
    ``visit_id``, is never taken. The subjects cut the folds even if their column is in `drop`, and
    a row where it is blank is its runs subject.

    **Time order.** The rows are in order of a date, or of a number named as a time, if it has four
    distinct values and runs either way, in the table or within each group. Stacked series of dates
    or years count if three steps in four go one way. Groups stay apart in time order too: if most
    of them recur, a block is tested on a third of its groups, and trained on the others.

    Examples
    --------
    >>> from priorly.datasets import load_table
    >>> from priorly.learning import evaluate
    >>> result = evaluate(load_table("email_reading"), "UserAction", models=["id3", "naive-bayes"])
    >>> result.leaderboard["accuracy"].round(2).to_dict()
    {'ID3': 1.0, 'Naive Bayes': 0.89, 'Majority baseline': 0.5}
    """
    seed = secrets.randbits(32) if random_state is None else random_state
    require_count("random_state", seed, least=0)
    categorical, keep, drop = (
        [] if names is None else one_or_many(names) for names in (categorical, keep, drop)
    )
    wanted = wanted_models(models)
    # Codes that an estimator calls categories must reach it as they are written.
    codes = [x for _, model in wanted for x in _categorical_of(model)]
    kind, is_cut = task_of(wanted, task), is_given(cv)
    prepared = prepare_task(
        frame,
        target,
        categorical,
        keep,
        drop,
        kind,
        groups,
        time,
        sample_weight=sample_weight,
        is_cut=is_cut,
        unread=codes,
    )
    asked = dict(wanted) if isinstance(models, Mapping) else [model for _, model in wanted]
    lists = {"models": asked, "categorical": categorical, "keep": keep, "drop": drop}
    choices = {"task": task, "scoring": scoring, "groups": groups, "time": time, "cv": cv}
    choices["sample_weight"] = sample_weight
    arguments: dict[str, Any] = {name: value for name, value in lists.items() if value}
    arguments |= {name: value for name, value in choices.items() if value is not None}
    arguments |= ({} if n_repeats == 1 else {"n_repeats": n_repeats}) | {"random_state": seed}
    require_choice("scoring", scoring, [None, *metrics_for(prepared.regression)])
    if cv is None and len(prepared.y) > _ROWS_FOR_TEN_FOLDS:
        cv = 5
    options = FoldOptions(
        cv, n_repeats, True, prepared.groups, prepared.time, seed, prepared.copies
    )
    experiment = _experiment(prepared, options)
    later = _in_time_experiment(prepared, experiment, cv)
    folds = experiment.plan.folds
    fits = 1 + len(folds) + (len(later.plan.folds) // 2 if later else 0)
    entries, skipped = choose_learners(prepared, wanted, fits)
    learners = {x.title: make_learner(x, prepared) for x in entries}
    work = {x.title: (learners[x.title], prepared.inputs(x.needs_text)) for x in entries}
    baseline = _baseline(experiment, scoring)
    if taken := work.keys() & baseline.keys():
        raise InputError(f"{taken.pop()} is the name of the baseline. Give your model another.")
    runner = _Runner(work, prepared.X, experiment.truth, n_jobs)
    whole = Fold(0, 0, test=np.arange(1), train=np.arange(len(prepared.y)))
    with one_blas_thread():
        # Fitting first keeps the loading of compiled code out of the folds' times.
        fitted = runner.run(_fit_to_all, list(work), [whole], skipped, "Fitting")
        held_out = runner.run(fit_and_predict, list(fitted), folds, skipped, "Cross-validating")
        if not held_out:
            raise InputError(f"No learner could be run. {': '.join(next(iter(skipped.items())))}")
        scores = experiment.tabulate(held_out | baseline)
        scoring = _ranking_score(scoring, prepared, scores)
        ranked = replace(scores, scoring=scoring, baseline=next(iter(baseline)))
        in_time = None if later is None else _in_time_order(runner, later, ranked)
    return Evaluation(
        task=prepared,
        scores=ranked,
        time_scores=in_time,
        models=ByModel({name: fitted[name][0] for name in held_out}),
        skipped=ByModel(skipped),
        arguments=arguments,
        _learners={name: learners[name] for name in held_out},
        _experiment=experiment,
        _seed=seed,
        _n_jobs=n_jobs,
    )


def _categorical_of(model: Any) -> list[Label]:
    is_set = isinstance(model, TableLearner) and model.categorical is not None
    return one_or_many(model.categorical) if is_set else []


def _experiment(task: Task, options: FoldOptions) -> Experiment:
    try:
        return Experiment.of(task.X, task.y, task.regression, options, task.weights)
    except InputError as error:
        if not task.subject or not task.by_subject or "group" not in str(error):
            raise
        raise InputError(
            f"{error} The groups are the subjects in {task.subject.name}. To turn that off, set "
            "groups=False (--no-group)."
        ) from None


def _in_time_experiment(task: Task, experiment: Experiment, cv: Folds) -> Experiment | None:
    """The same target, cut in the order of time that the table is in."""
    if task.order is None:
        return None
    plan = later_rows(task.order.codes, experiment.plan, cv, task.copies)
    return replace(experiment, plan=plan) if plan.folds else None


def _in_time_order(
    runner: "_Runner", later: Experiment, shuffled: CrossValidation
) -> CrossValidation:
    """The same models, ranked by the same score. One that fails here keeps its shuffled score."""
    failed: dict[str, str] = {}
    names = list(shuffled.summary.index.drop([shuffled.baseline]))
    held_out = runner.run(fit_and_predict, names, later.plan.folds, failed, "In time order")
    scores = later.tabulate(held_out | _baseline(later, shuffled.scoring))
    notices = tuple(f"{name} has no score in time order: {why}" for name, why in failed.items())
    return replace(scores, notices=notices, scoring=shuffled.scoring, baseline=shuffled.baseline)


@dataclass(frozen=True)
class _Runner:
    """Runs the learners on folds."""

    work: dict[str, tuple[Any, pd.DataFrame]]  # by title: the estimator and its columns
    X: pd.DataFrame
    truth: GroundTruth
    n_jobs: int | None

    def run(
        self, step: Any, names: list[str], folds: list[Fold], failed: dict[str, str], title: str
    ) -> dict[str, list[Any]]:
        """By learner, `step`'s result on each fold. One that fails joins `failed` instead."""
        calls = (call for fold in folds for call in self._calls(step, names, fold))
        cases = names * len(folds)
        results: dict[str, list[Any]] = {}
        for name, result in zip(cases, run_all(calls, len(cases), title, self.n_jobs), strict=True):
            results.setdefault(name, []).append(result)
            if isinstance(result, str):
                failed.setdefault(name, result)
        return {name: by_fold for name, by_fold in results.items() if name not in failed}

    def _calls(self, step: Any, names: list[str], fold: Fold) -> list[tuple[Any, ...]]:
        # On a wide table, encoding takes longer than most learners do. One process does it once.
        is_alone = effective_n_jobs(self.n_jobs) == 1
        shared = cache(partial(encoded_rows, self.X, fold)) if is_alone else None
        return [(or_reason, step, *self.work[name], self.truth, fold, shared) for name in names]


def _fit_to_all(estimator: Any, X: Any, truth: GroundTruth, whole: Fold, shared: Shared) -> Any:
    rows = rows_for(estimator, X, whole, shared)
    with collected_warnings():  # The folds give the notices.
        model = truth.fit(estimator, rows.train, whole.training_rows(len(X)))
        model.predict(rows.test)
    return model


def _baseline(experiment: Experiment, scoring: str | None) -> dict[str, list[Predictions]]:
    """The best constant guess for the whole table; in time order, for the earlier rows.

    One refitted in each fold leans away from that fold's rows: leaving one out of two equal
    classes, it is always wrong, and noise would beat it.
    """
    truth, folds = experiment.truth, experiment.plan.folds
    usual = "median" if scoring == "mae" else "mean"
    guess = DummyRegressor(strategy=usual) if truth.classes is None else DummyClassifier()
    name = f"{usual.title() if truth.classes is None else 'Majority'} baseline"
    y = truth.actual
    classes = truth.classes and Codebook(range(len(truth.classes)))
    coded = replace(truth, y=pd.Series(y), classes=classes)
    if experiment.plan.times is not None:
        return {name: [fit_and_predict(guess, y[:, None], coded, fold) for fold in folds]}
    guess.fit(y[:, None], y, sample_weight=truth.weights)
    return {name: [predict_rows(guess, y[fold.test, None], coded, fold.test) for fold in folds]}


def _ranking_score(scoring: str | None, task: Task, scores: CrossValidation) -> str:
    """As asked, if any learner has that score."""
    has = scores.summary.iloc[:-1].notna().any()
    if scoring is not None and not has[scoring]:
        why = ONE_SIDED_FOLDS * (scoring == "roc_auc" and ONE_SIDED_FOLDS in scores.notices)
        raise InputError(why or f"None of these learners has a {scoring} here. Rank by another.")
    if scoring is not None or task.regression:
        return scoring or "rmse"
    top = scores.summary.iloc[scores.summary["accuracy"].argmax()]
    hides_a_class = top["accuracy"] - top["balanced_accuracy"] > LOPSIDED
    if not hides_a_class or task.y.value_counts(normalize=True).max() <= _COMMONEST_SHARE:
        return "accuracy"
    return "roc_auc" if has["roc_auc"] else "balanced_accuracy"
