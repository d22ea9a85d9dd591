"""How a table's rows were sampled: their counts, their survey weights and their groups.

A count says how many cases a row stands for. A survey weight says only how much of the population
it does, so such weights are scaled to total Kish's effective size, (sum w)^2 / sum w^2. Rows of one
group, such as a person's, may depend on each other.

See Kish, Survey Sampling, 1965.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._base.errors import InputError, counted, shown
from ._base.types import ColumnLike, Label
from .frames import as_pandas, converted, is_dask
from .labels import BLANK, Codebook, column_names, row_name

ByRow: TypeAlias = ColumnLike | Label | None
"""A value for each row, or the name of the column that holds them."""

ARGUMENTS = ("sample_weight", "survey_weight", "groups")
_Weights: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class SampleDesign:
    """Each field is an array by row, or None. For Dask's rows it is Dask's Series, as given."""

    rows: Any  # their number, which on Dask is not computed until it is needed
    counts: Any = None
    survey: Any = None
    groups: Any = None  # codes from 0

    @classmethod
    def read(
        cls,
        frame: Any,
        sample_weight: ByRow = None,
        survey_weight: ByRow = None,
        groups: ByRow = None,
        variables: Iterable[Label] = (),
    ) -> tuple[Any, Self]:
        """The frame without the columns that are so used, and its design.

        A column that is given by its values stays if it is among the `variables`.
        """
        frame = frame if is_dask(frame) else as_pandas(frame)
        if frame.ndim != 2:
            raise InputError(f"The rows must be a DataFrame, not a {type(frame).__name__}.")
        if sample_weight is not None and survey_weight is not None:
            raise InputError(
                "Give sample_weight if a row stands for so many cases, or survey_weight if it is "
                "one respondent, but not both."
            )
        columns, used, wanted = {}, set(), list(variables)
        for role, given in zip(ARGUMENTS, (sample_weight, survey_weight, groups), strict=True):
            if given is not None:
                columns[role], names = _column(frame, given, role, wanted)
                used.update(names)
        rest = frame.drop(columns=list(used)) if used else frame
        if is_dask(frame):
            return rest, cls(frame.shape[0], *map(columns.get, ARGUMENTS))
        arrays = {x: _codes(y) if x == "groups" else _weights(y, x) for x, y in columns.items()}
        return rest, cls(len(frame), *map(arrays.get, ARGUMENTS))

    @cached_property
    def weights(self) -> _Weights | None:
        """The cases that each row counts as. Counts whose mean is under 1 are shares."""
        if self.survey is not None:
            shares: _Weights = self.survey / self.survey.max()
            return shares * float(shares.sum() / (shares @ shares))
        if self.counts is None:
            return None
        counts: _Weights = self.counts
        return counts / unit_weight(int(np.count_nonzero(counts)), counts.sum())

    @property
    def size(self) -> float:
        """The rows, the total of the counts, or Kish's effective size."""
        return float(self.rows if self.weights is None else self.weights.sum())

    @property
    def cases(self) -> float:
        """The rows, or the total of the counts."""
        if self.counts is None:
            return float(self.rows if isinstance(self.rows, int) else self.rows.compute())
        return float(self.counts.sum().compute()) if is_dask(self.counts) else self.size

    def take(self, rows: Any) -> Self:
        """Of the rows at these positions."""
        counts, survey, groups = (None if x is None else x[rows] for x in self.arguments().values())
        codes = None if groups is None else np.unique(groups, return_inverse=True)[1]
        return type(self)(len(rows), counts, survey, codes)

    def arguments(self) -> dict[str, Any]:
        """To pass on to a public call, with the frame that `read` gave."""
        return dict(zip(ARGUMENTS, (self.counts, self.survey, self.groups), strict=True))

    def resample(self, weights: _Weights | None, random: np.random.Generator) -> _Weights:
        """The rows' `weights` in a draw with replacement: of groups, or else of cases or rows."""
        if self.groups is None and self.counts is not None and weights is not None:
            total = weights.sum()
            return random.multinomial(round(total), weights / total).astype(np.float64)
        units = self.rows if self.groups is None else int(self.groups.max()) + 1
        times = np.bincount(random.integers(units, size=units), minlength=units).astype(np.float64)
        times = times if self.groups is None else times[self.groups]
        return times if weights is None else times * weights


def unit_weight(rows: float, total: float) -> float:
    """The weight that counts as one row: 1, unless so many weights above zero are shares."""
    return total / rows if 0 < total < rows else 1.0


def _column(frame: Any, given: Any, role: str, variables: list[Label]) -> tuple[Any, list[Label]]:
    """The values in the rows' order, and the column, if any, that is then no variable."""
    names = column_names(frame)
    wanted = set(map(names.find, variables))
    if np.isscalar(given) or (isinstance(given, tuple) and given in names):
        if given not in names and not is_dask(frame) and given in frame.index.names:
            return frame.index.get_level_values(given).to_series(index=frame.index), []
        if given not in names:
            raise InputError(
                f"{role} is a value for each row, or a column's name. {names.why_unknown(given)}"
            )
        name = names.labels[names.code(given)]
        if names.code(given) in wanted:
            raise InputError(f"{shown(name)} is given as {role}, so it cannot be a variable too.")
        return frame[name], [name]
    given = given if is_dask(frame) else _aligned(converted(given), frame.index, role)
    name = getattr(given, "name", None)
    is_unwanted = name in names.labels and names.code(name) not in wanted
    return given, [name] if is_unwanted and _is_same(given, frame[name]) else []


def _aligned(given: Any, index: pd.Index, role: str) -> pd.Series:
    """A Series goes by its labels, unless it is only numbered from 0 or shares none of them."""
    if getattr(given, "ndim", 1) != 1 or not isinstance(given, Iterable):
        raise InputError(f"{role} must be one column, with a value for each row.")
    column = given if isinstance(given, pd.Series) else pd.Series(given)
    if isinstance(given, pd.Series) and not given.index.equals(index):
        is_shared = index.isin(given.index) if index.nlevels == given.index.nlevels else None
        if is_shared is not None and is_shared.all() and given.index.is_unique:
            return given.reindex(index)
        is_numbered = given.index.equals(pd.RangeIndex(len(index)))
        if is_shared is not None and is_shared.any() and not is_numbered:
            raise InputError(
                f"The index of {role} lacks or repeats some of the rows' labels. Give it with "
                ".to_numpy() to pair them by position."
            )
    if len(column) != len(index):
        values = counted(len(column), f"{role} value")
        raise InputError(f"There are {counted(len(index), 'row')} but {values}.")
    return column.set_axis(index)


def _is_same(given: Any, column: Any) -> bool:
    if not is_dask(column):
        return bool(column.equals(given))
    from dask.tokenize import tokenize

    return bool(tokenize(given) == tokenize(column))


def _weights(column: pd.Series, role: str) -> _Weights:
    cells = column.astype(object) if column.dtype.kind in "mM" else column  # Dates are no numbers.
    numbers = pd.to_numeric(cells, errors="coerce")
    weights: _Weights = numbers.to_numpy(np.float64, na_value=np.nan)
    for row in np.flatnonzero(~((weights >= 0) & (weights < 1e100))).tolist():
        raise InputError(
            f"{role} must be finite, and neither blank nor negative, but is "
            f"{shown(column.iloc[row])} in {row_name(column.index, row)}. A weight of 0 leaves a "
            "row out."
        )
    if not weights.any():
        raise InputError(f"{role} is zero in every row. At least one weight must be non-zero.")
    return weights


def _codes(groups: pd.Series) -> NDArray[np.int64]:
    labels, codes = Codebook([]).learn(groups)
    for row in np.flatnonzero(codes == BLANK).tolist():
        raise InputError(
            f"groups is blank in {row_name(groups.index, row)}. Give each row a group."
        )
    if len(labels) < 2:
        raise InputError("groups puts every row in one group. It takes at least two.")
    return codes.astype(np.int64)
