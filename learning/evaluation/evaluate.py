"""From a raw table to the learners' scores beside a baseline."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...datasets._base.errors import (
    InputError,
    require_choice,
    require_count,
    require_number,
)
from ...datasets._base.types import Label, TableLike
from ...datasets.labels import Codebook, one_or_many
from .._base.estimators import Learner, TableLearner
from .._base.targets import encode_classes
from ..calibration.costs import Costs
from ..calibration.rules import check_positive, check_request
from ..catalogue import Entry
from .candidates import Models, choose_learners, task_of, wanted_models
from .contest import Contest
from .cross_validation import Experiment
from .evaluation_result import Evaluation
from .folds import FoldOptions, Folds, is_given, later_rows
from .metrics import metrics_for
from .model_names import ByModel
from .tasks import Task, prepare_task

_ROWS_FOR_TEN_FOLDS = 100_000  # Above this, five folds are as sure and take half as long.
_SECONDS_FOR_TUNING = 8.0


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
    recall: float | None = None,
    precision: float | None = None,
    costs: Costs | None = None,
    positive: Label = None,
    tune: bool | float = True,
    stop_early: bool = True,
    cv: Folds = None,
    n_repeats: int = 1,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Evaluation:
    """Cross-validate the learners on a raw table beside a baseline, and choose one to ship.

    Id-like columns, columns that leak the target and rows without a target are left out. Copied
    rows are kept in one fold, and so are a subject's repeated measures. A table in time order is
    also scored in that order. The result's `notices` say all that was done.

    Parameters
    ----------
    frame : DataFrame or array
        A pandas or Polars frame, or a NumPy array, whose columns are named 0, 1 and so on.
        Columns of sentences go only to the learners that read words.
    target : label
        The column to predict.
    models : str, estimator, or a list or dict of those, optional
        The learners to run, however long they take: names, such as ``["c45", "kNN"]``, or
        estimators of any library, or a dict of either by title. By default all that suit the
        table, less any that might take over two minutes, as estimated from the table's size. A
        learner that fails is skipped.

        An estimator is copied for each fold with no setting changed, and gets the columns that
        are used, sentences included, as a raw frame. It is neither tuned nor, unless a decision
        rule needs it, calibrated. In a list it is named for its class. It also settles the `task`.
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
        alone, and rows where it is blank are left out. Dates are learned from, but numbers only if
        they are in `keep`. By default the folds are shuffled, and a table in time order gets a
        second score. False for no such score.
    sample_weight : label, optional
        A column or index level that weighs the rows, as in `cross_validate`, once it is scaled to a
        mean of 1. It is not learned from unless it is in `keep`, and rows where it is blank or 0
        are left out.
    recall, precision, costs, positive : optional
        A decision rule for the winner, as in `CalibratedClassifier.with_rule`. Ranking by balanced
        accuracy implies ``costs="balanced"``.
    tune : bool or float, default True
        Whether to try other settings of the three leaders, or a budget for that in seconds of one
        core, which by default is 8. A table of under 100 rows is not tuned on.
    stop_early : bool, default True
        Whether to spend no more folds on a slow model once it is clearly behind.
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
    **Racing.** The models are compared after 2, 4, 8 and so on folds, once 200 rows are held out.
    One is behind if it loses in every fold and by three standard errors, in the ranking score or
    in log loss after calibration. It is stopped if the other folds would take it 0.3 seconds, or 3
    if it is among the first three. Seconds are estimated from the table's size, never timed.

    **Tuning.** The first three models, if within 30% of the least loss, try a few other settings in
    turn while the budget lasts. The defaults stand unless a setting gains more than its standard
    error. Each fold is scored with the settings that the other folds choose.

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
    require_choice("stop_early", stop_early, (False, True))
    budget = _budget(tune)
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
    choices |= {"sample_weight": sample_weight}
    arguments: dict[str, Any] = {name: value for name, value in lists.items() if value}
    arguments |= {name: value for name, value in choices.items() if value is not None}
    arguments |= {} if tune is True else {"tune": tune}
    arguments |= {} if stop_early else {"stop_early": False}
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
    goals = _goals(
        prepared, entries, recall=recall, precision=precision, costs=costs, positive=positive
    )
    contest = Contest(prepared, experiment, scoring, skipped, n_jobs)
    outcome = contest.run(entries, later, budget, stop_early=stop_early, wraps_all=bool(goals))
    result = Evaluation(
        task=prepared,
        scores=outcome.scores,
        time_scores=outcome.time_scores,
        models=ByModel(outcome.models),
        skipped=ByModel(skipped),
        tuned=ByModel(outcome.tuned),
        choice=outcome.reasons,
        arguments=arguments,
        _learners=outcome.learners,
        _experiment=experiment,
        _recent=outcome.recent,
        _seed=seed,
        _n_jobs=n_jobs,
    )
    if result.scoring == "balanced_accuracy" and outcome.is_wrapped:
        goals = goals or {"costs": "balanced"}
    return result.with_rule(**goals) if goals else result


def _budget(tune: bool | float) -> float:
    if isinstance(tune, bool | np.bool_):
        return _SECONDS_FOR_TUNING * tune
    require_number("tune", tune, least=0)
    return tune


def _goals(task: Task, entries: list[Entry], **asked: Any) -> dict[str, Any]:
    """A decision rule's arguments. What cannot be had is refused before any fold is run."""
    if not (goals := {name: value for name, value in asked.items() if value is not None}):
        return {}
    if task.regression:
        raise InputError(f"{next(iter(goals))} is for classes, and {task.y.name} is a quantity.")
    check_request(asked["recall"], asked["precision"], asked["costs"])
    classes = Codebook(encode_classes(task.y)[0].labels, "class", str(task.y.name))
    check_positive(classes, asked["positive"], asked["costs"])
    for entry in entries:
        if not isinstance(entry.make(), Learner):
            raise InputError(f"Only priorly's learners take a decision rule, not {entry.title}.")
    return goals


def _categorical_of(model: Any) -> list[Label]:
    is_set = isinstance(model, TableLearner) and model.categorical is not None
    return one_or_many(model.categorical) if is_set else []


def _experiment(task: Task, options: FoldOptions) -> Experiment:
    # A learner would take a survey's weights of thousands for that many rows, and overfit.
    weights = None if task.weights is None else task.weights / task.weights.mean()
    try:
        return Experiment.of(task.X, task.y, task.regression, options, weights)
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
