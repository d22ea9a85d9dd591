"""A raw table made ready for learning: its target, and which columns and rows to use."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...datasets._base.errors import InputError, counted, listed, require_choice, shown
from ...datasets.conventions import Conventions
from ...datasets.frames import as_pandas
from ...datasets.kinds import (
    column_kinds,
    copied_rows,
    free_text_columns,
    id_like_columns,
    is_numeric,
    positions_of,
    unit_of,
    why_id_like_labels,
    with_numbers,
)
from ...datasets.labels import column_named
from .._base.inputs import as_weights
from .._base.targets import encode_classes, number_target
from .leaks import Leak, find_leaks
from .subjects import Subject, find_subject
from .time_order import TimeOrder, find_time_order, is_filled

MOST_CLASSES = 1000
_MOST_NUMBERED_CLASSES = 20
_MOST_WARNINGS = 5
_DECIDES = 0.75  # of the errors: a column that removes so many is not dropped without asking
_GUESSES = {
    "leak": "looks like a leak",
    "id-like": "looks like an id",
    "group": "seems to name subjects",
}


@dataclass(frozen=True)
class Task:
    """What `evaluate` learned from what, and what that left out.

    Attributes
    ----------
    X : pandas.DataFrame
        The columns that every learner gets.
    y : pandas.Series
        The target.
    regression : bool
        Whether the target is a quantity.
    texts : pandas.DataFrame
        The columns of sentences, which only some learners read.
    columns : pandas.DataFrame
        For each column but the target: its `kind`, its numbers of `distinct` values and `blanks`,
        its `use`, and any reason to `flag` it.
    leaks : dict
        A `Leak` for each column that gives the target away, or may.
    remarks : tuple of str
        What was assumed or left out, leaks aside.
    copies : ndarray or None
        If some rows are copies of others, a number for each row, which copies share.
    groups, time : pandas.Series or None
        The values that cut the folds.
    weights : ndarray or None
        Each row's weight, if a column gives them.
    subject : Subject or None
        Whose rows they are, if subjects repeat.
    by_subject : bool
        Whether the groups are those subjects, without anyone asking.
    order : TimeOrder or None
        The column that the rows are in time order of, if no `time` was named.
    guesses : dict
        The columns that decide the target and were left out on a guess, each with the reason.
    """

    X: pd.DataFrame
    y: pd.Series
    regression: bool
    texts: pd.DataFrame
    columns: pd.DataFrame
    leaks: dict[Hashable, Leak]
    remarks: tuple[str, ...]
    copies: NDArray[np.intp] | None
    groups: pd.Series | None
    time: pd.Series | None
    weights: NDArray[np.float64] | None
    subject: Subject | None
    by_subject: bool
    order: TimeOrder | None
    guesses: dict[Hashable, str]

    def inputs(self, with_texts: bool) -> pd.DataFrame:
        """The columns that a learner gets.

        Parameters
        ----------
        with_texts : bool
            Whether it reads sentences.

        Returns
        -------
        pandas.DataFrame
            `X`, with any `texts` in their places.
        """
        if not with_texts or not self.texts.shape[1]:
            return self.X
        both = pd.concat([self.texts, self.X], axis=1)
        return both[[name for name in self.columns.index if name in both]]

    @property
    def leaks_left_out(self) -> list[Hashable]:
        """The columns that were left out as leaks."""
        return self.columns.index[self.columns["use"] == "leak"].tolist()

    @property
    def kept_ids(self) -> list[Hashable]:
        """The columns of labels that are used though they look like ids."""
        labels = self.columns[
            (self.columns["use"] == "used") & (self.columns["kind"] == "category")
        ]
        sizes = zip(labels.index, labels["distinct"], len(self.y) - labels["blanks"], strict=True)
        return [name for name, distinct, cells in sizes if why_id_like_labels(distinct, cells)]

    @property
    def leaks_used(self) -> list[Hashable]:
        """The columns that would be left out as leaks, but were kept or are all that there is."""
        left_out = self.leaks_left_out
        return [name for name, leak in self.leaks.items() if leak.is_sure and name not in left_out]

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
        """The `warnings`, and then the `remarks`."""
        return (*self.warnings, *self.remarks)


@dataclass
class _Selection:
    """The columns that are still to be learned from, and what became of the others."""

    X: pd.DataFrame
    kept: list[Hashable]  # which the user wants, whatever they look like
    uses: dict[Hashable, str]  # of the columns that were left out
    remarks: list[str]

    def leave_out(self, names: Iterable[Hashable], use: str) -> None:
        uses = dict.fromkeys(names, use)
        self.X, self.uses = self.X.drop(columns=list(uses), errors="ignore"), self.uses | uses


class _Ties(NamedTuple):
    """What ties rows together. The fields are `Task`'s, but for `units`, the groups' codes."""

    groups: pd.Series | None
    time: pd.Series | None
    units: NDArray[Any] | None
    subject: Subject | None
    by_subject: bool
    order: TimeOrder | None


def prepare_task(
    frame: Any,
    target: Hashable,
    categorical: Iterable[Hashable] = (),
    keep: Iterable[Hashable] = (),
    drop: Iterable[Hashable] = (),
    task: str | None = None,
    groups: Hashable = None,
    time: Hashable = None,
    *,
    sample_weight: Hashable = None,
    is_cut: bool = False,
    unread: Iterable[Hashable] = (),
    known_ids: Mapping[Hashable, str] | None = None,
) -> Task:
    """The first arguments are `evaluate`'s.

    `is_cut` says that the user gave the folds. The text of `unread` columns is not read as numbers.
    If the frame is a sample, which hides row numbers, `known_ids` has the table's id-like columns.
    """
    require_choice("task", task, (None, "classification", "regression"))
    frame = Conventions.attached(frame).attach(pd.DataFrame(as_pandas(frame)))
    frame = frame.set_axis(frame.columns.to_flat_index(), axis=1)
    target, kept = column_named(frame, target).name, _names(frame, keep)
    frame = _with_levels(frame, (groups, time, sample_weight))
    roles = _roles(frame, target, {"group": groups, "time": time, "weight": sample_weight})
    categorical, drop = _names(frame, categorical), _names(frame, drop)
    # A date's trend, hour and weekday are known beforehand, and are often what matters most.
    dates = [x for x in [roles.get("time")] if x is not None and _holds_dates(frame[x])]
    as_written = [*categorical, *drop, *_names(frame, unread), *set(roles.values()) - set(dates)]
    frame = with_numbers(frame, as_written + [target] * (task == "classification"))
    conventions, remarks = Conventions.attached(frame), list[str]()
    frame = _filled_rows(frame, [target, *roles.values()], remarks)
    frame, weights = _weighted_rows(frame, roles.get("weight"), remarks)
    # A copy has one block for each type, and a wide table's rows are far quicker to take from that.
    rows = (frame.astype(dict.fromkeys(categorical, "category")) if categorical else frame).copy()
    y, regression = _read_target(rows[target], task, remarks)

    dropped = {name: "dropped" for name in drop if name != target}
    read = rows.drop(columns=[target, *dropped])
    selection = _Selection(read, kept, dropped, remarks)
    cuts = _take_cuts(selection, frame, roles, dates)
    copies = copied_rows(pd.concat([selection.X, y], axis=1))
    ties = _find_ties(
        selection,
        rows.drop(columns=[target]),
        cuts,
        copies,
        may_group=groups is None and "time" not in roles and not is_cut,
        may_order=time is None and not is_cut,
    )
    ids, texts = _set_aside_ids(selection, copies, known_ids or {})
    if ids or texts:  # Copies may differ in their ids.
        has_text = selection.X[texts].notna().any(axis=1).to_numpy()
        copies = copied_rows(pd.concat([selection.X, y], axis=1), has_text)
    if not selection.X.shape[1]:
        problem = f"No column is left to predict {shown(target)} from."
        raise InputError(" ".join([problem, *remarks]))

    once = slice(None) if copies is None else np.unique(copies, return_index=True)[1]
    units = None if ties.units is None else ties.units[once]
    leaks = find_leaks(selection.X.iloc[once], texts, y.iloc[once], regression, units)
    leaking = _set_aside_leaks(selection, leaks)
    texts = [name for name in texts if name not in leaking]
    doubted = read[_left_out_on_a_guess(selection, ties)].iloc[once]
    deciding = find_leaks(doubted, [], y.iloc[once], regression, None, _DECIDES) | leaking
    uses = selection.uses | dict.fromkeys(texts, "words")
    return Task(
        X=conventions.attach(selection.X.drop(columns=texts)),
        y=y,
        regression=regression,
        texts=conventions.attach(selection.X[texts]),
        columns=_described(read, uses, ids, leaks),
        leaks=leaks,
        remarks=(*remarks, *_closing_remarks(texts, regression, copies)),
        copies=copies,
        groups=ties.groups,
        time=ties.time,
        weights=weights,
        subject=ties.subject,
        by_subject=ties.by_subject,
        order=ties.order,
        guesses={x: f"{_GUESSES[uses[x]]}, and {leak.reason}" for x, leak in deciding.items()},
    )


def _names(frame: pd.DataFrame, wanted: Iterable[Hashable]) -> list[Hashable]:
    """As the table spells them, in its order."""
    return [frame.columns[position] for position in sorted(positions_of(frame, wanted))]


def _with_levels(frame: pd.DataFrame, names: Iterable[Hashable]) -> pd.DataFrame:
    """With a column for each of the names that is only a level of the index."""
    for name in names:
        if isinstance(name, str) and name in frame.index.names and name not in frame:
            frame = frame.assign(**{name: frame.index.get_level_values(name)})
    return frame


def _filled_rows(frame: pd.DataFrame, needed: list[Hashable], remarks: list[str]) -> pd.DataFrame:
    for name in needed:
        if not (filled := is_filled(frame[name])).all():
            remarks.append(f"Left out {counted(int((~filled).sum()), 'row')} with no {name}.")
            frame = frame.loc[filled]
    return frame


def _holds_dates(column: pd.Series) -> bool:
    read = with_numbers(column.to_frame(), None).iloc[:, 0]
    return is_numeric(read) and unit_of(read) == "dates"


def _weighted_rows(
    frame: pd.DataFrame, name: Hashable, remarks: list[str]
) -> tuple[pd.DataFrame, NDArray[np.float64] | None]:
    if name is None or (weights := as_weights(frame, frame[name], shown(name))) is None:
        return frame, None
    if weightless := int((weights == 0).sum()):
        remarks.append(f"Left out {counted(weightless, 'row')} where {name} is 0.")
    return frame.loc[weights > 0], weights[weights > 0]


def _take_cuts(
    selection: _Selection, frame: pd.DataFrame, roles: dict[str, Hashable], dates: list[Hashable]
) -> dict[str, pd.Series]:
    """By role, the columns that cut the folds or weigh the rows. Most are not learned from."""
    for role, name in roles.items():
        if name not in selection.kept and name not in dates:
            selection.leave_out([name], role)
            does = "weighs the rows" if role == "weight" else "cuts the folds"
            selection.remarks.append(f"The {role} column, {name}, {does}, and is not learned from.")
    return {role: frame[name] for role, name in roles.items()}


def _find_ties(
    selection: _Selection,
    table: pd.DataFrame,
    cuts: dict[str, pd.Series],
    copies: NDArray[np.intp] | None,
    *,
    may_group: bool,
    may_order: bool,
) -> _Ties:
    """Looks for subjects that repeat, and for a time order, in all columns but the target."""
    groups, time, layout = cuts.get("group"), cuts.get("time"), _with_index(table)
    is_original = np.ones(len(table), bool) if copies is None else ~pd.Index(copies).duplicated()
    subject = find_subject(layout.drop(columns=[] if time is None else [time.name]), is_original)
    by_subject = may_group and subject is not None and list(selection.X) != [subject.name]
    if subject and by_subject:
        groups = pd.Series(subject.codes, table.index, name=subject.name)
        if subject.name in selection.X and subject.name not in selection.kept:
            selection.leave_out([subject.name], "group")
            selection.remarks.append(f"{subject.name} names the subjects, and is not learned from.")
    units = None if groups is None else pd.factorize(groups)[0].astype(np.int32)
    order = find_time_order(layout, units) if may_order else None
    return _Ties(groups, time, units, subject, by_subject, order)


def _set_aside_ids(
    selection: _Selection, copies: NDArray[np.intp] | None, known_ids: Mapping[Hashable, str]
) -> tuple[dict[Hashable, str], list[Hashable]]:
    """Returns each id's reason, and the columns of sentences, which differ as ids do but stay."""
    originals = selection.X if copies is None else selection.X[~pd.Index(copies).duplicated()]
    optional = originals.drop(columns=selection.kept, errors="ignore")
    texts = free_text_columns(optional)
    optional = optional.drop(columns=texts)
    ids = id_like_columns(optional)
    ids |= {name: reason for name, reason in known_ids.items() if name in optional}
    if ids:
        selection.leave_out(ids, "id-like")
        reasons = [f"{name} ({reason})" for name, reason in ids.items()]
        selection.remarks.append(
            f"Left out as id-like: {_some(reasons)}. Name a column in keep to use it."
        )
    return ids, texts


def _set_aside_leaks(selection: _Selection, leaks: dict[Hashable, Leak]) -> dict[Hashable, Leak]:
    """Returns those that it left out: the sure ones, unless nothing would be left to learn from."""
    sure = {x: leak for x, leak in leaks.items() if leak.is_sure and x not in selection.kept}
    if len(sure) == selection.X.shape[1]:
        return {}
    selection.leave_out(sure, "leak")
    return sure


def _left_out_on_a_guess(selection: _Selection, ties: _Ties) -> list[Hashable]:
    """Ids, and subjects that their column's name does not declare."""
    uses, subject = selection.uses, ties.subject
    names = [name for name in uses if uses[name] == "id-like"]
    if subject and ties.by_subject and not subject.is_named and uses.get(subject.name) == "group":
        names.append(subject.name)
    return names


def _closing_remarks(
    texts: list[Hashable], regression: bool, copies: NDArray[np.intp] | None
) -> Iterator[str]:
    if texts:
        readers = (
            "linear regression" if regression else "logistic regression and naive Bayes for text"
        )
        yield f"Read as words, by {readers} alone: {_some(texts)}."
    if copies is not None:
        yield (
            f"Found copies of other rows in {counted(len(copies) - copies.max() - 1, 'row')}. "
            "No model is tested on a copy of a row that it has seen."
        )


def _with_index(table: pd.DataFrame) -> pd.DataFrame:
    """Subjects and times are often kept in the index."""
    levels = {}
    for place, name in enumerate(table.index.names):
        values = table.index.get_level_values(place)
        if name is not None or isinstance(values, pd.DatetimeIndex | pd.PeriodIndex):
            levels["the index" if name is None else name] = values
    if not (levels := {name: x for name, x in levels.items() if name not in table}):
        return table
    return pd.concat([pd.DataFrame(levels), table.reset_index(drop=True)], axis=1)


def _roles(frame: pd.DataFrame, target: Hashable, asked: dict[str, Any]) -> dict[str, Hashable]:
    """The columns that cut the folds or weigh the rows, under the table's own names."""
    roles = {}
    for role, name in asked.items():
        if not isinstance(name, Hashable):
            raise InputError(f"Give the name of the {role} column, not its values.")
        if name is not None and name is not False:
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
    kinds = column_kinds(read).items()
    table = {
        "kind": ["text" if uses.get(x) == "words" else kind for x, kind in kinds],
        "distinct": read.nunique().to_numpy(),
        "blanks": read.isna().sum().to_numpy(),
        "use": [uses.get(name, "used") for name in read.columns],
        "flag": [flags.get(name, "") for name in read.columns],
    }
    return pd.DataFrame(table, read.columns.rename("column"))


def _some(items: list[Any], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def _is_quantity(y: pd.Series) -> bool:
    """Numbers are classes only if they are whole, few, and repeated."""
    if y.dtype.kind in "mMc" or not is_numeric(y):
        return y.dtype.kind in "mMc"
    distinct = np.unique(number_target(y).values)
    most_classes = min(_MOST_NUMBERED_CLASSES, max(3, len(y) / 2))
    return bool((distinct % 1).any()) or len(distinct) > most_classes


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
