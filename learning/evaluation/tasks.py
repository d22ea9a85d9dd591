"""A raw table made ready for learning."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...datasets.errors import InputError, counted, listed, require_choice, shown
from ...datasets.kinds import (
    column_kinds,
    copied_rows,
    free_text_columns,
    id_like_columns,
    is_numeric,
    positions_of,
)
from ...datasets.labels import BLANK, Codebook, column_named
from ..targets import encode_classes, number_target

MOST_CLASSES = 1000
_MOST_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class Task:
    """What is to be learned from what, and what that left out."""

    X: pd.DataFrame
    y: pd.Series
    regression: bool
    texts: pd.DataFrame  # the columns of sentences, which only some learners read
    columns: pd.DataFrame
    notices: tuple[str, ...]
    copies: Any = None  # if some rows are copies of others, a number for each distinct row

    def inputs(self, with_texts: bool) -> pd.DataFrame:
        return pd.concat([self.texts, self.X], axis=1) if with_texts else self.X


def prepare_task(
    frame: pd.DataFrame,
    target: Hashable,
    categorical: Iterable[Hashable] = (),
    keep: Iterable[Hashable] = (),
    drop: Iterable[Hashable] = (),
    task: str | None = None,
) -> Task:
    def names(wanted: Iterable[Hashable]) -> list[Hashable]:
        return [frame.columns[position] for position in sorted(positions_of(frame, wanted))]

    require_choice("task", task, (None, "classification", "regression"))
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
    regression = task == "regression" if task else _is_quantity(y)
    if not regression:
        y = y.astype("category") if task and y.dtype.kind == "f" and (y % 1).any() else y
        _check_classes(y)
    elif not np.ptp(number_target(y).values if len(y) else [0]):
        raise InputError(f"The target {shown(y.name)} never varies, so there is nothing to learn.")
    if not task and is_numeric(y) and y.nunique() > 2:
        read, other = ("a quantity", "classification") if regression else ("classes", "regression")
        notices.append(
            f"Read the numbers in {y.name} as {read}. Set task to {other} to change that."
        )
    copies = copied_rows(rows)
    originals = X if copies is None else X.iloc[np.unique(copies, return_index=True)[1]]
    optional = originals.drop(columns=names(keep), errors="ignore")
    texts = [] if regression else free_text_columns(optional)
    unused = id_like_columns(optional.drop(columns=texts))
    if unused or texts:  # Copies may differ in their ids.
        copies = copied_rows(
            rows.drop(columns=list(unused)), X[texts].notna().any(axis=1).to_numpy()
        )
    if unused:
        reasons = ", ".join(f"{name} ({reason})" for name, reason in unused.items())
        notices.append(f"Left out as id-like: {reasons}. Name a column in keep to use it.")
    if texts:
        notices.append(
            f"Read as words, by naive Bayes for text alone: {', '.join(map(str, texts))}."
        )
    if copies is not None:
        notices.append(
            f"Found copies of other rows in {counted(len(X) - copies.max() - 1, 'row')}. "
            "Copies stay in the same fold, so that no model is tested on a row that it has seen."
        )
    uses = [
        "id-like" if name in unused else "words" if name in texts else "used" for name in X.columns
    ]
    columns = pd.DataFrame(
        {"kind": column_kinds(X), "distinct": X.nunique(), "blanks": X.isna().sum(), "use": uses}
    ).rename_axis("column")
    if len(unused) == X.shape[1]:
        raise InputError(
            " ".join([f"No column is left to predict {shown(y.name)} from.", *notices])
        )
    return Task(
        X.drop(columns=[*unused, *texts]), y, regression, X[texts], columns, tuple(notices), copies
    )


def _is_quantity(y: pd.Series) -> bool:
    """Numbers are classes only if they are whole, few, and repeated."""
    if y.dtype.kind in "mMc" or not is_numeric(y):
        return y.dtype.kind in "mMc"
    distinct = np.unique(number_target(y).values)
    return bool((distinct % 1).any()) or len(distinct) > min(
        _MOST_NUMBERED_CLASSES, max(3, len(y) / 2)
    )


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
