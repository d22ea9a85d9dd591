"""A raw table made ready for learning."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...datasets.conventions import Conventions
from ...datasets.errors import InputError, counted, listed, require_choice, shown
from ...datasets.frames import as_pandas
from ...datasets.kinds import (
    column_kinds,
    copied_rows,
    free_text_columns,
    id_like_columns,
    is_numeric,
    positions_of,
    with_numbers,
)
from ...datasets.labels import column_named
from ..targets import encode_classes, number_target
from .leaks import Leak, find_leaks
from .ordering import is_filled

MOST_CLASSES = 1000
_MOST_NUMBERED_CLASSES = 20
_MOST_WARNINGS = 5


@dataclass(frozen=True)
class Task:
    """What is to be learned from what, and what that left out."""

    X: pd.DataFrame
    y: pd.Series
    regression: bool
    texts: pd.DataFrame  # the columns of sentences, which only some learners read
    columns: pd.DataFrame
    leaks: dict[Hashable, Leak]
    remarks: tuple[str, ...]
    copies: Any = None  # if some rows are copies of others, a number for each distinct row
    groups: pd.Series | None = None
    time: pd.Series | None = None

    def inputs(self, with_texts: bool) -> pd.DataFrame:
        return pd.concat([self.texts, self.X], axis=1) if with_texts else self.X

    @property
    def leaks_left_out(self) -> list[Hashable]:
        return self.columns.index[self.columns["use"] == "leak"].tolist()

    @property
    def warnings(self) -> tuple[str, ...]:
        """A sentence or two on each column that leaks the target or may, the sure ones first."""
        leaks = sorted(self.leaks.items(), key=lambda item: not item[1].is_sure)
        said = [self._warning(name, leak) for name, leak in leaks[:_MOST_WARNINGS]]
        if rest := [name for name, _ in leaks[_MOST_WARNINGS:]]:
            said.append(f"Also flagged in the table of columns: {listed(rest)}.")
        return tuple(said)

    def _warning(self, name: Hashable, leak: Leak) -> str:
        if name in self.leaks_left_out:
            return (
                f"Left out {name} as a leak: {leak.reason}. If it is known before {self.y.name} "
                "is, name it in keep."
            )
        return (
            f"Check {name}, which is used: {leak.reason}. If it is only known after "
            f"{self.y.name} is, name it in drop."
        )

    @property
    def notices(self) -> tuple[str, ...]:
        return (*self.warnings, *self.remarks)


def prepare_task(
    frame: Any,
    target: Hashable,
    categorical: Iterable[Hashable] = (),
    keep: Iterable[Hashable] = (),
    drop: Iterable[Hashable] = (),
    task: str | None = None,
    groups: Hashable = None,
    time: Hashable = None,
) -> Task:
    def names(wanted: Iterable[Hashable]) -> list[Hashable]:
        return [frame.columns[position] for position in sorted(positions_of(frame, wanted))]

    require_choice("task", task, (None, "classification", "regression"))
    frame = Conventions.attached(frame).attach(pd.DataFrame(as_pandas(frame)))
    frame = frame.set_axis(frame.columns.to_flat_index(), axis=1)
    target, kept = column_named(frame, target).name, names(keep)
    roles = _roles(frame, target, {"group": groups, "time": time})
    as_written = [*names(categorical), *names(drop), *roles.values()]
    frame = with_numbers(frame, as_written + [target] * (task == "classification"))
    conventions = Conventions.attached(frame)
    remarks: list[str] = []
    for name in (target, *roles.values()):
        if not (filled := is_filled(frame[name])).all():
            remarks.append(f"Left out {counted(int((~filled).sum()), 'row')} with no {name}.")
            frame = frame.loc[filled]
    as_categories = dict.fromkeys(names(categorical), "category")
    # A copy has one block for each type, and a wide table's rows are far quicker to take from that.
    rows = (frame.astype(as_categories) if as_categories else frame).copy()
    unused = {name: "dropped" for name in names(drop) if name != target}
    read = rows.drop(columns=[target, *unused])
    y, regression = _read_target(rows[target], task, remarks)
    for role, name in roles.items():
        if name not in kept:
            unused[name] = role
            remarks.append(f"The {role} column, {name}, cuts the folds, and is not learned from.")
    X = read.drop(columns=list(unused), errors="ignore")

    copies = copied_rows(pd.concat([X, y], axis=1))
    originals = X if copies is None else X.iloc[np.unique(copies, return_index=True)[1]]
    optional = originals.drop(columns=kept, errors="ignore")
    texts = free_text_columns(optional)
    ids = id_like_columns(optional.drop(columns=texts))
    X = X.drop(columns=list(ids))
    if ids or texts:  # Copies may differ in their ids.
        copies = copied_rows(pd.concat([X, y], axis=1), X[texts].notna().any(axis=1).to_numpy())
    if ids:
        reasons = [f"{name} ({reason})" for name, reason in ids.items()]
        remarks.append(f"Left out as id-like: {_some(reasons)}. Name a column in keep to use it.")
    if regression and texts:
        remarks.append(
            f"Left out as sentences, which can only predict classes: {_some(texts)}. Name a column "
            "in keep to use it as categories."
        )
        X, unused, texts = X.drop(columns=texts), unused | dict.fromkeys(texts, "sentences"), []
    if not X.shape[1]:
        raise InputError(
            " ".join([f"No column is left to predict {shown(target)} from.", *remarks])
        )

    distinct = slice(None) if copies is None else np.unique(copies, return_index=True)[1]
    cuts = {role: frame[name] for role, name in roles.items()}
    units = pd.factorize(cuts["group"])[0][distinct] if "group" in cuts else None
    leaks = find_leaks(X.iloc[distinct], texts, y.iloc[distinct], regression, units)
    leaking = [name for name, leak in leaks.items() if leak.is_sure and name not in kept]
    leaking = leaking if len(leaking) < X.shape[1] else []  # There must be something to learn from.
    texts = [name for name in texts if name not in leaking]
    if texts:
        remarks.append(f"Read as words, by naive Bayes for text alone: {_some(texts)}.")
    if copies is not None:
        remarks.append(
            f"Found copies of other rows in {counted(len(X) - copies.max() - 1, 'row')}. "
            "No model is tested on a copy of a row that it has seen."
        )
    uses = unused | dict.fromkeys(ids, "id-like") | dict.fromkeys(leaking, "leak")
    return Task(
        conventions.attach(X.drop(columns=[*leaking, *texts])),
        y,
        regression,
        conventions.attach(X[texts]),
        _described(read, uses | dict.fromkeys(texts, "words"), ids, leaks),
        leaks,
        tuple(remarks),
        copies,
        cuts.get("group"),
        cuts.get("time"),
    )


def _roles(frame: pd.DataFrame, target: Hashable, asked: dict[str, Any]) -> dict[str, Hashable]:
    """The columns that cut the folds, under the table's own names."""
    roles = {}
    for role, name in asked.items():
        if not isinstance(name, Hashable):
            raise InputError(f"Give the name of the {role} column, not its values.")
        if name is not None:
            roles[role] = column_named(frame, name).name
            if roles[role] == target:
                raise InputError(f"The target {shown(target)} cannot also be the {role}.")
    return roles


def _read_target(y: pd.Series, task: str | None, remarks: list[str]) -> tuple[pd.Series, bool]:
    regression = task == "regression" if task else _is_quantity(y)
    if not regression:
        y = y.astype("category") if task and y.dtype.kind == "f" and (y % 1).any() else y
        _check_classes(y)
    elif not np.ptp(number_target(y).values if len(y) else [0]):
        raise InputError(f"The target {shown(y.name)} never varies, so there is nothing to learn.")
    if not task and is_numeric(y) and y.nunique() > 2 and not (number_target(y).values % 1).any():
        read, other = ("a quantity", "classification") if regression else ("classes", "regression")
        remarks.append(
            f"Read the numbers in {y.name} as {read}. Set task to {other} to change that."
        )
    return y, regression


def _described(
    read: pd.DataFrame,
    uses: dict[Hashable, str],
    ids: dict[Hashable, str],
    leaks: dict[Hashable, Leak],
) -> pd.DataFrame:
    flags = ids | {name: leak.reason for name, leak in leaks.items()}
    return pd.DataFrame(
        {
            "kind": [
                "text" if uses.get(name) in ("words", "sentences") else kind
                for name, kind in column_kinds(read).items()
            ],
            "distinct": read.nunique().to_numpy(),
            "blanks": read.isna().sum().to_numpy(),
            "use": [uses.get(name, "used") for name in read.columns],
            "flag": [flags.get(name, "") for name in read.columns],
        },
        read.columns.rename("column"),
    )


def _some(items: list[Any], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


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
