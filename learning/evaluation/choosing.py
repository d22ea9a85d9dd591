"""Which learners suit a task, and roughly what each would cost."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from ...datasets.errors import InputError
from ...datasets.labels import Codebook, one_or_many
from ...reasoning.compute.budget import seconds_text
from ..catalogue import CLASSIFIERS, REGRESSORS, Entry, Size
from .tasks import Task

_SECONDS_FOR_EACH = 120


def catalogue_for(task: Task) -> dict[str, Entry]:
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
    catalogue = catalogue_for(task)
    names = Codebook(catalogue, "model", "regression" if task.regression else "classification")
    if named := dict.fromkeys(names.labels[names.code(name)] for name in one_or_many(wanted)):
        if not task.X.shape[1] and not all(catalogue[name].needs_text for name in named):
            raise InputError("Only text is left to learn from. Choose multinomial or bernoulli.")
        return [catalogue[name] for name in named], {}
    size, skipped = size_of(task), {}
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


def size_of(task: Task) -> Size:
    used = task.columns[task.columns["use"] == "used"]
    inputs = used["distinct"].clip(upper=1000).where(used["kind"] == "category", 1).sum()
    distinct = int(used["distinct"].max()) if len(used) else 0
    if 0 < distinct < 0.9 * len(task.y):  # Otherwise that is near enough.
        distinct = pd.util.hash_pandas_object(task.X, index=False).nunique()
    return Size(
        len(task.y), distinct, len(used), inputs, 1 if task.regression else task.y.nunique()
    )
