"""From a raw table to the learners' scores beside a baseline."""

import secrets
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from ...datasets.errors import InputError, counted, require_choice, require_count, shown
from ...datasets.labels import Codebook, one_or_many
from ...datasets.results import Summarised
from ...reasoning.compute.budget import seconds_text
from ..catalogue import CLASSIFIERS, REGRESSORS, Entry, Size
from ..trees.estimators import DecisionTree
from .findings import LOPSIDED, describe
from .fitting import fitted_copy, one_blas_thread, or_reason, run_all, run_fold, try_on
from .folds import Cutting
from .noticing import noticing
from .probes import Probe
from .results import CrossValidation
from .scores import CLASS_SCORES, NUMBER_SCORES, SCORES, Outcome
from .tasks import Task, prepare_task
from .validation import Trial

_SECONDS_FOR_EACH = 120
_SECONDS_FOR_A_COLUMN = 1e-4  # to encode it, however few its rows
_ROWS_FOR_TEN_FOLDS = 100_000  # Above this, five folds are as sure and take half as long.
_COMMONEST_SHARE = 0.8  # above which accuracy says little


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Summarised):
    """The learners cross-validated on one table, and then fitted to all of it.

    Where a method takes a model's name, the best model is the default.

    Attributes:
        scoring: the score that the models are ranked by.
        skipped: the reason for each learner that has no scores.
        arguments: those of `evaluate` that repeat the run.
    """

    task: Task
    scores: CrossValidation
    scoring: str
    models: dict[str, Any]
    skipped: dict[str, str]
    arguments: dict[str, Any]
    _trial: Trial
    _n_jobs: int | None

    @property
    def baseline(self) -> str:
        return str(self.scores.summary.index[-1])

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """The ranking score with its 95% interval and paired tests, and then the other scores."""
        board = self.scores.leaderboard(self.scoring, self.baseline)
        others = [name for name in self.scores.summary if name in {*SCORES, "r2"} - {self.scoring}]
        return board.join(self.scores.summary[others])

    @property
    def best(self) -> str:
        """The name of the highest learner on the leaderboard."""
        return str(self.leaderboard.index.drop(self.baseline)[0])

    @property
    def finding(self) -> str:
        """The result in a few sentences."""
        return describe(self.task, self.scores, self.leaderboard, self.best, self.baseline)

    @property
    def tree(self) -> Any:
        """The first of the models that is a tree, or None."""
        return next((x for x in self.models.values() if isinstance(x, DecisionTree)), None)

    @property
    def notices(self) -> tuple[str, ...]:
        skipped = (f"Skipped {name}: {reason}" for name, reason in self.skipped.items())
        return (*self.task.notices, *self.scores.notices, *skipped)

    def importances(self, model: str | None = None) -> pd.DataFrame:
        """How much worse the held-out score is with each column shuffled, largest first."""
        return self._probe(model)[1].importances()

    def learning_curve(self, model: str | None = None) -> pd.DataFrame:
        """The score on training and on held-out rows, by the number of training rows."""
        return self._probe(model)[1].learning_curve()

    def validation_curve(
        self, model: str | None = None, setting: str | None = None, values: Iterable[Any] = ()
    ) -> pd.DataFrame:
        """The same two scores by a setting's value: by default, the learner's main setting."""
        entry, probe = self._probe(model)
        if setting is None:
            setting, values = entry.dial
        require_choice("setting", setting, probe.model.get_params())
        if not (values := list(values)):
            raise InputError(f"Give the values of {shown(setting)} to try.")
        return probe.validation_curve(setting, values)

    def _probe(self, model: str | None) -> tuple[Entry, Probe]:
        names = Codebook(self.models, "model", "this evaluation")
        name = names.labels[names.code(model or self.best)]
        entry = next(x for x in _catalogue(self.task).values() if x.title == name)
        size, X = _size(self.task), self.task.inputs(entry.needs_text)

        def seconds(rows: float) -> float:
            part = size._replace(rows=rows, distinct=min(rows, size.distinct))
            return entry.seconds(part) + _SECONDS_FOR_A_COLUMN * X.shape[1]

        learner, seed = make_learner(entry, self.task), self.arguments["random_state"]
        is_lazy = hasattr(learner, "n_neighbors")
        predicting = 1.0 if is_lazy else max(0.05, seconds(0) / seconds(size.rows))
        score = SCORES[self.scoring]
        return entry, Probe(learner, X, self._trial, score, seconds, predicting, seed, self._n_jobs)

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        method = f"Cross-validation on {counted(len(self.task.y), 'row')}, {self.scores.method}."
        warnings = self.task.warnings
        return [self.finding, *warnings, method, *self.notices[len(warnings) :]], self.leaderboard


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
    # Fitting first keeps the loading of compiled code out of the folds' times.
    calls = [(or_reason, _fit_to_all, model, X, task.y) for model, X in work.values()]
    fitted = dict(zip(work, run_all(calls, len(calls), "Fitting", n_jobs), strict=True))
    skipped |= {name: model for name, model in fitted.items() if isinstance(model, str)}
    cases = [(name, fold) for name in work if name not in skipped for fold in folds]
    runs = ((or_reason, run_fold, *work[name], answers, fold) for name, fold in cases)
    outcomes: dict[str, list[Outcome]] = {}
    for (name, _), outcome in zip(
        cases, run_all(runs, len(cases), "Cross-validating", n_jobs), strict=True
    ):
        outcomes.setdefault(name, []).append(outcome)
        if isinstance(outcome, str):
            skipped.setdefault(name, outcome)
    sound = [name for name in work if name not in skipped]
    return {name: fitted[name] for name in sound}, {name: outcomes[name] for name in sound}


def _fit_to_all(estimator: Any, X: pd.DataFrame, y: pd.Series) -> Any:
    with noticing():  # The folds give the notices.
        model = fitted_copy(estimator, X, y)
        model.predict(X.iloc[:1])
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


def _catalogue(task: Task) -> dict[str, Entry]:
    return REGRESSORS if task.regression else CLASSIFIERS


def make_learner(entry: Entry, task: Task) -> Any:
    model = entry.make()
    return (
        model.set_params(text=list(task.texts))
        if entry.needs_text and task.texts.shape[1]
        else model
    )


def choose_learners(
    task: Task, wanted: Iterable[str], fits: int
) -> tuple[list[Entry], dict[str, str]]:
    """Those named; or all that suit the task, with the reasons for any that are too slow."""
    catalogue = _catalogue(task)
    names = Codebook(catalogue, "model", "regression" if task.regression else "classification")
    if named := dict.fromkeys(names.labels[names.code(name)] for name in one_or_many(wanted)):
        if not task.X.shape[1] and not all(catalogue[name].needs_text for name in named):
            raise InputError("Only text is left to learn from. Choose multinomial or bernoulli.")
        return [catalogue[name] for name in named], {}
    size, skipped = _size(task), {}
    entries: list[Entry] = []
    for name, entry in catalogue.items():
        if not (task.texts if entry.needs_text else task.X).shape[1]:
            continue
        seconds = entry.seconds(size) * fits
        if seconds > _SECONDS_FOR_EACH and entries:
            skipped[entry.title] = (
                f"it might take {seconds_text(seconds)}. Ask for the model {name} to run it."
            )
        else:
            entries.append(entry)
    return entries, skipped


def _size(task: Task) -> Size:
    used = task.columns[task.columns["use"] == "used"]
    inputs = used["distinct"].clip(upper=1000).where(used["kind"] == "category", 1).sum()
    distinct = len(task.X.drop_duplicates()) if len(used) else 0
    return Size(
        len(task.y), distinct, len(used), inputs, 1 if task.regression else task.y.nunique()
    )
