"""From a raw table to the learners' scores beside a baseline."""

import warnings
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from ...datasets.errors import ColumnsLeftOut, InputError, NotConverged, counted
from ...datasets.labels import Codebook, one_or_many
from ...datasets.results import Summarised
from ...reasoning.compute.budget import seconds_text
from ...reasoning.compute.progress import progress
from ..catalogue import CLASSIFIERS, REGRESSORS, Entry, Size
from ..trees.estimators import DecisionTree
from .results import CrossValidation
from .tasks import Task, prepare_task
from .validation import Trial

_SECONDS_FOR_EACH = 120


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Summarised):
    """The learners cross-validated on one table, and then fitted to all of it."""

    task: Task
    scores: CrossValidation
    models: dict[str, Any]
    skipped: dict[str, str]  # with the reasons

    @property
    def tree(self) -> Any:
        """The first of the models that is a tree, or None."""
        return next((x for x in self.models.values() if isinstance(x, DecisionTree)), None)

    @property
    def notices(self) -> tuple[str, ...]:
        skipped = (f"Skipped {name}: {reason}" for name, reason in self.skipped.items())
        return (*self.task.notices, *self.scores.notices, *skipped)

    @property
    def best(self) -> str:
        """The name of the model with the highest accuracy, then least log loss; or least RMSE."""
        summary = self.scores.summary.loc[list(self.models)]
        if self.task.regression:
            return str(summary["rmse"].idxmin())
        return str(summary.sort_values("log_loss", kind="stable")["accuracy"].idxmax())

    @property
    def finding(self) -> str:
        """The result in a sentence or two."""
        own, baseline = self.scores.summary.loc[self.best], self.scores.summary.iloc[-1]
        opening = f"{self.best} predicts {self.task.y.name}"
        if self.task.regression:
            return (
                f"{opening} in held-out rows with a typical error (RMSE) of {own['rmse']:.4g}, "
                f"against {baseline['rmse']:.4g} for always guessing the mean."
            )
        text = (
            f"{opening} in {own['accuracy']:.1%} of held-out rows, against "
            f"{baseline['accuracy']:.1%} for always guessing the commonest class."
        )
        if own["accuracy"] - own["balanced_accuracy"] > 0.1:
            text += (
                f" Averaged over the classes it is right in only {own['balanced_accuracy']:.1%}."
            )
        return text

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        method = f"Cross-validation on {counted(len(self.task.y), 'row')}, {self.scores.method}."
        return [self.finding, method, *self.notices], self.scores.summary


def evaluate(
    frame: pd.DataFrame,
    target: Hashable,
    *,
    models: Iterable[str] = (),
    task: str | None = None,
    categorical: Iterable[Hashable] = (),
    keep: Iterable[Hashable] = (),
    drop: Iterable[Hashable] = (),
    cv: Any = None,
    n_repeats: int = 1,
    random_state: int | None = 0,
) -> Evaluation:
    """Cross-validate the learners on a raw table, beside a baseline.

    Id-like columns and rows without a target are left out, and copied rows are kept in one
    fold. A learner that fails, or would take too long, is skipped. The result says so.

    Args:
        models: the learners to run however long they take, such as ["c45", "knn"].
        task: "classification" or "regression", if the target's values might mislead.
        categorical: numeric columns to treat as categories.
        keep: columns to use as they are, even if they look like ids or sentences.
        drop: columns to leave out.
        cv, n_repeats, random_state: as in `cross_validate`.
    """
    prepared = prepare_task(frame, target, categorical, keep, drop, task)
    trial = Trial.of(
        prepared.X,
        prepared.y,
        prepared.regression,
        cv,
        n_repeats,
        True,
        prepared.copies,
        random_state,
    )
    folds = len(trial.folding.folds)
    entries, skipped = choose_learners(prepared, models, folds + 1)
    fitted, outcomes = {}, {}
    with progress("Cross-validating", len(entries) * folds) as advance, warnings.catch_warnings():
        for noticed in (NotConverged, ColumnsLeftOut):  # The folds give a notice.
            warnings.simplefilter("ignore", noticed)
        for entry in entries:
            X = prepared.inputs(entry.needs_text)
            try:
                # Fitting first keeps the loading of compiled code out of the folds' times.
                model = make_learner(entry, prepared).fit(X, prepared.y)
                model.predict(X.iloc[:1])
                outcomes[entry.title], fitted[entry.title] = trial.run(model, X, advance), model
            except InputError as error:
                skipped[entry.title] = str(error)
    if not fitted:
        raise InputError(f"No learner could be run. {': '.join(next(iter(skipped.items())))}")
    name, guess = (
        ("Mean baseline", DummyRegressor())
        if prepared.regression
        else ("Majority baseline", DummyClassifier())
    )
    outcomes[name] = trial.run(guess, prepared.y.to_frame(), lambda _: None)
    return Evaluation(prepared, trial.tabulate(outcomes), fitted, skipped)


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
    catalogue = REGRESSORS if task.regression else CLASSIFIERS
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
