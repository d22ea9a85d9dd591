"""Which learners suit a task, and roughly what each would cost."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import pandas as pd
from sklearn.base import is_classifier, is_regressor

from ...datasets._base.errors import InputError, shown
from ...datasets.labels import Codebook, one_or_many
from ...reasoning._base.limits import seconds_text
from ..catalogue import CLASSIFIERS, REGRESSORS, Entry, Size, entry_for, short_name
from ..trees.estimators import ID3Classifier
from .holdout import Estimator
from .tasks import Task

Models: TypeAlias = str | Estimator | Iterable[str | Estimator] | Mapping[str, str | Estimator]
"""Learners' names or estimators: one, several, or several by title."""

# A learner's name or an estimator, with the title that the user gave it, if any.
Wanted = list[tuple[str | None, Any]]


def wanted_models(models: Any) -> Wanted:
    """One name or estimator, a list of them, or a dict of them by title."""
    if isinstance(models, Mapping):
        wanted: Wanted = [(str(title), model) for title, model in models.items()]
    else:  # A pipeline or a forest is iterable too.
        listed = [models] if hasattr(models, "fit") else one_or_many(models)
        wanted = [] if models is None else [(None, model) for model in listed]
    for _, model in wanted:
        is_estimator = hasattr(model, "fit") and hasattr(model, "predict")
        if isinstance(model, type) or not (isinstance(model, str) or is_estimator):
            raise InputError(
                "A model is a learner's name, or an estimator with fit and predict such as "
                f"ID3Classifier(), not {shown(model)}."
            )
    return wanted


def task_of(wanted: Wanted, task: str | None) -> str | None:
    """As named, or else what the estimators are for."""
    kinds = {} if task is None else {task: f"the task is {task}"}
    for _, model in wanted:
        if hasattr(model, "__sklearn_tags__") and (is_regressor(model) or is_classifier(model)):
            kind = "regression" if is_regressor(model) else "classification"
            kinds.setdefault(kind, f"{type(model).__name__} is for {kind}")
    if len(kinds) > 1:
        raise InputError(f"The models must suit one task, but {' and '.join(kinds.values())}.")
    return next(iter(kinds), None)


def make_learner(entry: Entry, task: Task) -> Any:
    model = entry.make()
    if entry.is_given:
        return model
    if entry.may_read_text or (entry.needs_text and task.texts.shape[1]):
        return model.set_params(text=list(task.texts))
    if type(model) is ID3Classifier and task.kept_ids:
        return model.set_params(categorical=task.kept_ids)
    return model


def choose_learners(task: Task, wanted: Wanted, fits: int) -> tuple[list[Entry], dict[str, str]]:
    """Those wanted; or all that suit the task, with the reasons for any that are too slow."""
    catalogue = REGRESSORS if task.regression else CLASSIFIERS
    if wanted:
        named = _entries(wanted, catalogue, "regression" if task.regression else "classification")
        if not task.X.shape[1] and not all(entry.reads_text for entry in named):
            readers = " or ".join(name for name, entry in catalogue.items() if entry.reads_text)
            raise InputError(f"Only text is left to learn from. Choose {readers}.")
        return named, {}
    size, skipped = size_of(task), {}
    entries: list[Entry] = []
    for name, entry in catalogue.items():
        if not (task.texts if entry.needs_text else task.inputs(entry.reads_text)).shape[1]:
            continue
        seconds = entry.seconds(size) * fits
        if seconds > entry.patience and entries:
            skipped[entry.title] = (
                f"it might take {seconds_text(seconds)}. Ask for the model {name} to run it."
            )
        else:
            entries.append(entry)
    return entries, skipped


def _entries(wanted: Wanted, catalogue: dict[str, Entry], kind: str) -> list[Entry]:
    """Each under a title of its own."""
    names = Codebook(catalogue, "model", kind)
    entries: dict[str, Entry] = {}
    for title, model in wanted:
        if isinstance(model, str):
            entry = catalogue[names.labels[names.code(short_name(model))]]
            entry = entry if title is None else entry._replace(title=title)
        else:
            entry = entry_for(title or type(model).__name__, model)
        title, count = entry.title, 1
        while entries.get(entry.title, entry) != entry:
            entry = entry._replace(title=f"{title} {(count := count + 1)}")
        entries[entry.title] = entry
    return list(entries.values())


def size_of(task: Task) -> Size:
    used = task.columns[task.columns["use"] == "used"]
    inputs = used["distinct"].clip(upper=1000).where(used["kind"] == "category", 1).sum()
    distinct = int(used["distinct"].max()) if len(used) else 0
    if 0 < distinct < 0.9 * len(task.y):  # Otherwise that is near enough.
        distinct = pd.util.hash_pandas_object(task.X, index=False).nunique()
    sentences = task.texts.iloc[:: 1 + len(task.y) // 200].to_numpy(object)
    words = sum(len(str(cell).split()) for cell in sentences.flat) / len(sentences)
    classes = 1 if task.regression else task.y.nunique()
    return Size(len(task.y), distinct, len(used), inputs, classes, words)
