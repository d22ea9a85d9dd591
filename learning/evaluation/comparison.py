"""From a raw table to the learners' scores beside a baseline."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier

from ...datasets.errors import InputError, counted, listed, shown
from ...datasets.kinds import column_kinds, copied_rows, id_like_columns, positions_of
from ...datasets.labels import BLANK, Codebook, column_named
from ...datasets.results import Summarised
from ..inputs import encode_classes
from ..naive_bayes import NaiveBayesClassifier
from ..trees.id3 import ID3Classifier
from .results import CrossValidation
from .validation import validate_quietly

BASELINE = "Majority baseline"
MOST_CLASSES = 1000


@dataclass(frozen=True)
class Task:
    """A table made ready for learning, and what that left out."""

    X: pd.DataFrame
    y: pd.Series
    columns: pd.DataFrame
    notices: tuple[str, ...]
    copies: Any = None  # if some rows are copies of others, a number for each distinct row


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Summarised):
    """The learners cross-validated on one table, and then fitted to all of it."""

    task: Task
    scores: CrossValidation
    models: dict[str, Any]

    @property
    def tree(self) -> ID3Classifier:
        tree: ID3Classifier = self.models["ID3"]
        return tree

    @property
    def notices(self) -> tuple[str, ...]:
        return self.task.notices + self.scores.notices

    @property
    def finding(self) -> str:
        """The result in a sentence or two."""
        summary = self.scores.summary
        best = str(summary.drop(BASELINE).sort_values("log_loss")["accuracy"].idxmax())
        accuracy, balanced = summary["accuracy"], summary["balanced_accuracy"]
        text = (
            f"{best} predicts {self.task.y.name} in {accuracy[best]:.1%} of held-out rows, against "
            f"{accuracy[BASELINE]:.1%} for always guessing the commonest class."
        )
        if accuracy[best] - balanced[best] > 0.1:
            text += f" Averaged over the classes it is right in only {balanced[best]:.1%}."
        return text

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        method = f"Cross-validation on {counted(len(self.task.y), 'row')}, {self.scores.method}."
        return [self.finding, method, *self.notices], self.scores.summary


def evaluate(
    frame: pd.DataFrame,
    target: Hashable,
    *,
    categorical: Iterable[Hashable] = (),
    keep: Iterable[Hashable] = (),
    drop: Iterable[Hashable] = (),
    cv: Any = None,
    n_repeats: int = 1,
    random_state: int | None = 0,
) -> Evaluation:
    """Cross-validate every learner on a raw table, beside a majority baseline.

    Id-like columns and rows without a target are left out, and copied rows are kept in one
    fold. The result says so.

    Args:
        categorical: numeric columns to treat as categories.
        keep: columns to use even if they look like ids.
        drop: columns to leave out.
        cv, n_repeats, random_state: as in `cross_validate`.
    """
    task = prepare_task(frame, target, categorical, keep, drop)
    # Fitting first keeps the loading of compiled code out of the folds' times.
    models = {name: model.fit(task.X, task.y) for name, model in default_learners().items()}
    contenders = models | {BASELINE: DummyClassifier()}
    scores = validate_quietly(
        contenders, task.X, task.y, cv, n_repeats, True, task.copies, random_state, None
    )
    return Evaluation(task, scores, models)


def default_learners() -> dict[str, Any]:
    return {"ID3": ID3Classifier(), "Naive Bayes": NaiveBayesClassifier()}


def prepare_task(
    frame: pd.DataFrame,
    target: Hashable,
    categorical: Iterable[Hashable] = (),
    keep: Iterable[Hashable] = (),
    drop: Iterable[Hashable] = (),
) -> Task:
    def names(wanted: Iterable[Hashable]) -> list[Hashable]:
        return [frame.columns[position] for position in sorted(positions_of(frame, wanted))]

    y = column_named(frame, target)
    dropped = [name for name in names(drop) if name != y.name]
    labelled = Codebook([]).learn(y)[1] != BLANK
    notices = []
    if not labelled.all():
        notices.append(f"Left out {counted(int((~labelled).sum()), 'row')} with no {y.name}.")
    rows = (
        frame.astype(dict.fromkeys(names(categorical), "category"))
        .loc[labelled]
        .drop(columns=dropped)
    )
    X, y = rows.drop(columns=[y.name]), rows[y.name]
    _check_classes(y)
    copies = copied_rows(rows)
    originals = X if copies is None else X.iloc[np.unique(copies, return_index=True)[1]]
    unused = id_like_columns(originals.drop(columns=names(keep), errors="ignore"))
    if unused:
        reasons = ", ".join(f"{name} ({reason})" for name, reason in unused.items())
        notices.append(f"Left out as id-like: {reasons}. Name a column in keep to use it.")
    if copies is not None:
        notices.append(
            f"Found copies of other rows in {counted(len(X) - len(originals), 'row')}. "
            "Copies stay in the same fold, so that no model is tested on a row that it has seen."
        )
    uses = ["id-like" if name in unused else "used" for name in X.columns]
    columns = pd.DataFrame(
        {"kind": column_kinds(X), "distinct": X.nunique(), "blanks": X.isna().sum(), "use": uses}
    ).rename_axis("column")
    X = X.drop(columns=list(unused))
    if X.shape[1] == 0:
        raise InputError(
            " ".join([f"No column is left to predict {shown(y.name)} from.", *notices])
        )
    return Task(X, y, columns, tuple(notices), copies)


def _check_classes(y: pd.Series) -> None:
    classes = encode_classes(y)[0].labels
    if len(classes) < 2:
        raise InputError(
            f"The target {shown(y.name)} holds only {listed(classes) or 'blanks'}. "
            "Learning needs rows of two or more classes."
        )
    if len(classes) > min(MOST_CLASSES, max(10, len(y) / 2)):
        raise InputError(
            f"The target {shown(y.name)} has {len(classes):,} values in {len(y):,} rows, which is "
            "too many classes. Bin it, or choose another column."
        )
