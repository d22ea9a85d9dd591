"""From a raw table to the learners' scores beside a baseline."""

import secrets
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.dummy import DummyClassifier, DummyRegressor

from ...datasets.errors import InputError, collected_warnings, require_choice, require_count
from ...datasets.labels import Codebook, one_or_many
from ..catalogue import Entry
from .choosing import choose_learners, make_learner
from .evaluations import Evaluation
from .findings import LOPSIDED
from .fitting import (
    Answers,
    Shared,
    encoded_rows,
    fitted_copy,
    one_blas_thread,
    or_reason,
    rows_for,
    run_all,
    run_fold,
    try_on,
)
from .folds import Cutting, Fold
from .results import CrossValidation
from .scores import CLASS_SCORES, NUMBER_SCORES, Outcome
from .tasks import Task, prepare_task
from .validation import Trial

_ROWS_FOR_TEN_FOLDS = 100_000  # Above this, five folds are as sure and take half as long.
_COMMONEST_SHARE = 0.8  # above which accuracy says little


def evaluate(
    frame: Any,
    target: Hashable,
    *,
    models: Iterable[str] = (),
    task: str | None = None,
    scoring: str | None = None,
    categorical: Iterable[Hashable] = (),
    keep: Iterable[Hashable] = (),
    drop: Iterable[Hashable] = (),
    groups: Hashable = None,
    time: Hashable = None,
    cv: Any = None,
    n_repeats: int = 1,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Evaluation:
    """Cross-validate the learners on a raw table, beside a baseline.

    Id-like columns, columns that leak the target and rows without a target are left out, and
    copied rows are kept together. A learner that fails, or would take too long, is skipped.
    The result says so.

    Args:
        models: the learners to run however long they take, such as ["c45", "knn"].
        task: "classification" or "regression", if the target's values might mislead.
        scoring: what to rank by. By default "rmse" or "accuracy", but "roc_auc" if one class has
            over 80% of the rows and accuracy hides how the others fare.
            Also "mae", "balanced_accuracy" and "log_loss".
        categorical: numeric columns to treat as categories.
        keep: columns to use as they are, even if they look like ids, sentences or leaks.
        drop: columns to leave out.
        groups: a column whose rows stay in one fold if they share a value.
        time: a column of numbers or dates. Each fold is predicted from earlier rows alone.
        cv, n_repeats, random_state, n_jobs: as in `cross_validate`.
    """
    seed = secrets.randbits(32) if random_state is None else random_state
    require_count("random_state", seed, least=0)
    models, categorical, keep, drop = (
        [] if names is None else one_or_many(names) for names in (models, categorical, keep, drop)
    )
    prepared = prepare_task(frame, target, categorical, keep, drop, task, groups, time)
    lists = {"models": models, "categorical": categorical, "keep": keep, "drop": drop}
    choices = {"task": task, "scoring": scoring, "groups": groups, "time": time, "cv": cv}
    arguments: dict[str, Any] = {name: value for name, value in lists.items() if value}
    arguments |= {name: value for name, value in choices.items() if value is not None}
    arguments |= ({} if n_repeats == 1 else {"n_repeats": n_repeats}) | {"random_state": seed}
    require_choice(
        "scoring", scoring, [None, *(NUMBER_SCORES if prepared.regression else CLASS_SCORES)]
    )
    if cv is None and len(prepared.y) > _ROWS_FOR_TEN_FOLDS:
        cv = 5
    cutting = Cutting(cv, n_repeats, True, prepared.groups, prepared.time, seed, prepared.copies)
    trial = Trial.of(prepared.X, prepared.y, prepared.regression, cutting)
    entries, skipped = choose_learners(prepared, models, len(trial.folding.folds) + 1)
    with one_blas_thread():
        fitted, outcomes = _run(entries, prepared, trial, skipped, n_jobs)
    if not fitted:
        raise InputError(f"No learner could be run. {': '.join(next(iter(skipped.items())))}")
    scores = trial.tabulate(outcomes | _baseline(trial, scoring))
    scoring = _ranking_score(scoring, prepared, scores)
    return Evaluation(prepared, scores, scoring, fitted, skipped, arguments, trial, n_jobs)


def _run(
    entries: list[Entry], task: Task, trial: Trial, skipped: dict[str, str], n_jobs: int | None
) -> tuple[dict[str, Any], dict[str, list[Outcome]]]:
    """Each learner fitted to all the rows, and its folds. Those that fail join `skipped`."""
    folds, answers = trial.folding.folds, trial.answers
    work = {x.title: (make_learner(x, task), task.inputs(x.needs_text)) for x in entries}
    is_alone = effective_n_jobs(n_jobs) == 1

    def for_each(run: Any, names: list[str], fold: Fold) -> list[tuple[Any, ...]]:
        # On a wide table, encoding takes longer than most learners do. One process does it once.
        shared = cache(partial(encoded_rows, task.X, fold)) if is_alone else None
        return [(or_reason, run, *work[name], answers, fold, shared) for name in names]

    # Fitting first keeps the loading of compiled code out of the folds' times.
    whole = Fold(0, 0, test=np.arange(1), train=np.arange(len(task.y)))
    fits = run_all(for_each(_fit_to_all, list(work), whole), len(work), "Fitting", n_jobs)
    fitted = dict(zip(work, fits, strict=True))
    skipped |= {name: model for name, model in fitted.items() if isinstance(model, str)}
    names = [name for name in work if name not in skipped]
    runs = (call for fold in folds for call in for_each(run_fold, names, fold))
    cases = names * len(folds)
    outcomes: dict[str, list[Outcome]] = {}
    for name, outcome in zip(
        cases, run_all(runs, len(cases), "Cross-validating", n_jobs), strict=True
    ):
        outcomes.setdefault(name, []).append(outcome)
        if isinstance(outcome, str):
            skipped.setdefault(name, outcome)
    sound = [name for name in work if name not in skipped]
    return {name: fitted[name] for name in sound}, {name: outcomes[name] for name in sound}


def _fit_to_all(estimator: Any, X: Any, answers: Answers, whole: Fold, shared: Shared) -> Any:
    rows = rows_for(estimator, X, whole, shared)
    with collected_warnings():  # The folds give the notices.
        model = fitted_copy(estimator, rows.train, answers.y)
        model.predict(rows.test)
    return model


def _baseline(trial: Trial, scoring: str | None) -> dict[str, list[Outcome]]:
    """The best constant guess for the whole table; in time order, for the earlier rows.

    One refitted in each fold leans away from that fold's rows: leaving one out of two equal
    classes, it is always wrong, and noise would beat it.
    """
    answers, folds = trial.answers, trial.folding.folds
    usual = "median" if scoring == "mae" else "mean"
    guess = DummyRegressor(strategy=usual) if answers.classes is None else DummyClassifier()
    name = f"{usual.title() if answers.classes is None else 'Majority'} baseline"
    y = answers.actual
    coded = replace(
        answers,
        y=pd.Series(y),
        classes=answers.classes and Codebook(range(len(answers.classes))),
    )
    if trial.folding.times is not None:
        return {name: [run_fold(guess, y[:, None], coded, fold) for fold in folds]}
    guess.fit(y[:, None], y)
    return {name: [try_on(guess, y[fold.test, None], coded, fold.test) for fold in folds]}


def _ranking_score(scoring: str | None, task: Task, scores: CrossValidation) -> str:
    """As asked, if any learner has that score."""
    has = scores.summary.iloc[:-1].notna().any()
    if scoring is not None and not has[scoring]:
        raise InputError(f"None of these learners has a {scoring} here. Rank by another score.")
    if scoring is not None or task.regression:
        return scoring or "rmse"
    top = scores.summary.iloc[scores.summary["accuracy"].argmax()]
    hides_a_class = top["accuracy"] - top["balanced_accuracy"] > LOPSIDED
    if not hides_a_class or task.y.value_counts(normalize=True).max() <= _COMMONEST_SHARE:
        return "accuracy"
    return "roc_auc" if has["roc_auc"] else "balanced_accuracy"
