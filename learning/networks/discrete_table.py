"""A table in which every column is a variable with a few states, and its making from a frame."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...datasets._base.errors import ColumnsLeftOut, InputError, TooLarge, listed, shown, warn
from ...datasets._base.threads import map_columns
from ...datasets._base.types import TableLike
from ...datasets.conventions import DEFAULT_CONVENTIONS, Conventions
from ...datasets.frames import as_pandas
from ...datasets.histograms import value_counts
from ...datasets.intervals import Intervals
from ...datasets.kinds import as_numbers, id_like_columns, is_numeric, positions_of, unit_of
from ...datasets.labels import (
    BLANK,
    UNKNOWN,
    Codebook,
    Codes,
    as_list,
    column_names,
    one_or_many,
    row_name,
    sorted_labels,
    whole_if_possible,
)
from ...datasets.sample_design import SampleDesign
from ...datasets.text_columns import learned_codes, numbers_in_text, read_states
from ...datasets.whole_numbers import WholeNumbers
from ...reasoning._jit.compiler import Floats, Ints
from .discretisation import Binning, Bins, bins_by_column

MOST_STATES = 32_000
_MOST_WHOLE_STATES = 20
_ROWS_OF_A_DISTRIBUTION = 1_000_000


@dataclass(frozen=True, eq=False)
class DiscreteTable:
    names: Codebook
    states: tuple[Codebook, ...]
    codes: NDArray[np.int16]  # a row for each variable, with BLANK
    weights: Floats | None = None  # the cases that each row counts as
    numbers: Mapping[Any, Floats] = field(default_factory=dict)  # by name, to score unbinned

    @classmethod
    def of(cls, columns: Mapping[Any, tuple[Codebook, Any]], rows: int) -> Self:
        codes = np.empty((len(columns), rows), np.int16)
        for row, (name, (states, cells)) in zip(codes, columns.items(), strict=True):
            require_few(name, len(states))
            row[:] = cells
        return cls(
            Codebook(columns, "column", "the table"), tuple(x for x, _ in columns.values()), codes
        )

    @cached_property
    def cards(self) -> Ints:
        return np.array([len(states) for states in self.states], np.int64)

    @cached_property
    def scores(self) -> dict[Any, Any]:
        """Those made for it so far, by their settings. With numbers, one can cost half a search."""
        return {}

    @property
    def rows(self) -> int:
        return int(self.codes.shape[1])

    @cached_property
    def total_weight(self) -> float:
        return float(self.rows if self.weights is None else self.weights.sum())

    def select(self, variables: list[int]) -> Self:
        names = Codebook((self.names.labels[v] for v in variables), *self.names.wording)
        numbers = {name: self.numbers[name] for name in names.labels if name in self.numbers}
        states = tuple(self.states[v] for v in variables)
        return type(self)(names, states, self.codes[variables], self.weights, numbers)

    def take(self, rows: NDArray[np.integer]) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        numbers = {name: column[rows] for name, column in self.numbers.items()}
        return type(self)(self.names, self.states, self.codes.take(rows, 1), weights, numbers)

    def reweighted(self, weights: Floats) -> Self:
        """Without the rows whose weight is 0."""
        table = replace(self, weights=weights).take(np.flatnonzero(weights))
        return table.without_constant_numbers()

    def without_constant_numbers(self) -> Self:
        """A number that never varies is left as its bin, which tells nothing."""
        varied = {n: x for n, x in self.numbers.items() if np.fmin.reduce(x) < np.fmax.reduce(x)}
        return replace(self, numbers=varied)

    def by_name(self) -> Self:
        """With the variables in an order that does not depend on the table's."""
        return self.select([self.names.code(name) for name in sorted_labels(self.names.labels)])

    def is_distribution(self, weights: Floats) -> bool:
        """Whether the rows list configurations with their proportions, as `value_counts` does.

        Their number then says nothing of the sample's size. Cases that filled a tenth of the
        possible configurations would repeat some.
        """
        return bool(
            sums_to_one(weights.sum())
            and weights.min() < weights.max()
            and math.prod(self.cards.tolist()) <= 10 * self.rows
            and not pd.DataFrame(self.codes.T).duplicated().any()
        )


def sums_to_one(total: float) -> bool:
    """Published proportions are rounded."""
    return abs(total - 1) < 0.01


@dataclass(frozen=True)
class TableEncoder:
    """How a frame's columns become variables."""

    bins: Bins = None
    binning: str = "quantile"
    target: Hashable = None
    categorical: Iterable[Hashable] = ()
    weights: Floats | None = None
    conventions: Conventions = DEFAULT_CONVENTIONS  # of the rows that the known states came from
    keeps_numbers: bool = False  # beside their bins

    def named(self) -> list[Hashable]:
        """The columns that the settings name, which are used even if they look like ids."""
        binned = self.bins if isinstance(self.bins, Mapping) else ()
        target = [] if self.target is None else [self.target]
        categorical = () if self.categorical is None else one_or_many(self.categorical)
        return [*binned, *target, *categorical]

    def read(
        self, frame: TableLike, kept: Collection[Hashable], known: Mapping[Any, Codebook]
    ) -> DiscreteTable:
        """Id-like columns are left out, unless they are `kept`. `known` gives some their states."""
        if not isinstance(frame := as_pandas(frame), pd.DataFrame) or 0 in frame.shape:
            raise InputError("Give a DataFrame with at least one row and one column.")
        names, cells = column_names(frame), [column for _, column in frame.items()]
        asked, default = bins_by_column(self.bins, names)
        as_labels = positions_of(frame, self.categorical)
        fixed = {names.find(name): states for name, states in known.items()}
        wanted = {*positions_of(frame, [*kept, *self.named()]), *fixed}
        classes = None
        if self.target is not None:
            target = names.code(self.target)
            as_labels |= {target} if self.binning == "mdl" else set()
            classes = Codebook([]).learn(cells[target])[1]
        binning = Binning(default, self.binning, classes, self.weights)
        bins_anew = not isinstance(self.bins, Mapping | None) or self.binning != "quantile"

        def variable(position: int, column: pd.Series) -> tuple[Codebook, Codes]:
            is_fixed = position in fixed and position not in asked and position not in as_labels
            is_binned = is_fixed and isinstance(fixed[position], Intervals)
            if is_fixed and not (is_binned and bins_anew and is_numeric(column)):
                return self.with_states(fixed[position], column)
            if position in as_labels or not is_numeric(column):
                states, codes = _encode_labels(column)
                numbers = None if position in as_labels else numbers_in_text(column, states.labels)
                if numbers is None:
                    if position in asked and len(states):
                        warn(f"{shown(column.name)} holds labels, so its bins were not used.")
                    return states, codes
                column = cells[position] = numbers
            if position not in asked and _is_few_whole_numbers(column):
                states, codes = _encode_labels(column)
                return WholeNumbers(states.labels), codes
            cutter = replace(binning, bins=asked.get(position, default))
            zone = getattr(column.dtype, "tz", None)
            return cutter.apply(as_numbers(column), unit_of(column), zone)

        def read_column(position: int) -> tuple[Codebook, Any, str]:
            """With any reason to leave it out."""
            column, reason = cells[position], ""
            states, codes = variable(position, column)
            if not len(states) or (position not in fixed and codes.max() == BLANK):
                reason = "it is blank throughout"
            elif position not in wanted and _may_be_id(column, states):
                reason = id_like_columns(cells[position].to_frame()).get(column.name, "")
            return states, codes.astype(np.int16) if len(states) <= MOST_STATES else codes, reason

        read = map_columns(read_column, range(len(cells)), len(frame))
        used, unused = {}, {}
        for name, (states, codes, reason) in zip(names.labels, read, strict=True):
            if reason:
                unused[name] = reason
            else:
                used[name] = states, codes
        warn_of_unused(unused, len(cells))
        table = DiscreteTable.of(used, len(frame))
        if not self.keeps_numbers:
            return table
        numbers = {name: self._numbers(cells[names.code(name)], *x) for name, x in used.items()}
        return replace(table, numbers={name: x for name, x in numbers.items() if x is not None})

    def _numbers(self, column: pd.Series, states: Codebook, codes: Codes) -> Floats | None:
        """Of a binned column, unless its cells are the bins themselves."""
        if not isinstance(states, Intervals):
            return None
        if not is_numeric(column):
            column = read_states(column, states, self.conventions)[0]
        numbers = np.where(codes == BLANK, np.nan, states.numbers(column))
        return None if np.isnan(numbers[codes != BLANK]).any() else numbers

    def read_weighted(
        self,
        frame: pd.DataFrame,
        design: SampleDesign,
        kept: Collection[Hashable],
        known: Mapping[Any, Codebook],
        is_whole: bool = True,
    ) -> DiscreteTable:
        """With the design's `weights`. `is_whole` is false for rows that are added to others."""
        table = replace(self, weights=design.weights).read(frame, kept, known)
        if is_whole and design.counts is not None and table.is_distribution(design.counts):
            return replace(table, weights=design.counts * _ROWS_OF_A_DISTRIBUTION)
        return replace(table, weights=design.weights)

    def with_states(self, states: Codebook, column: pd.Series) -> tuple[Codebook, Codes]:
        """Known bins remember this column's numbers, in place of any others."""
        if not isinstance(states, Intervals):
            return learned_codes(column, states, self.conventions)
        column, codes = _in_bins(column, states, self.conventions)
        return states.with_histogram(*value_counts(states.numbers(column), self.weights)), codes


def codes_in_known_states(
    column: pd.Series, states: Codebook, conventions: Conventions
) -> tuple[Codebook, Codes]:
    """New labels are added to the states. A value that no interval holds is an error."""
    if not isinstance(states, Intervals):
        return learned_codes(column, states, conventions)
    return states, _in_bins(column, states.with_summary(None), conventions)[1]


def _in_bins(
    column: pd.Series, states: Intervals, conventions: Conventions
) -> tuple[pd.Series, Codes]:
    understood, codes = read_states(column, states, conventions)
    if codes.min(initial=0) == UNKNOWN:
        row = int(codes.argmin())
        why = states.why_a_code(understood.iloc[row]) or (
            f"{shown(column.iloc[row])} is in none of its bins, {listed(states.labels, 3)}."
        )
        raise InputError(f"Column {shown(column.name)}, {row_name(column.index, row)}: {why}")
    return understood, codes


def _opens_with_fractions(column: pd.Series) -> bool:
    """A quick look, which spares most columns of measurements the slower ones."""
    if column.dtype != np.float64:
        return False
    opening = column.to_numpy()[:100]
    return bool((opening > np.floor(opening)).any())


def _may_be_id(column: pd.Series, states: Codebook) -> bool:
    return not _opens_with_fractions(column) if isinstance(states, Intervals) else len(states) >= 8


def _is_few_whole_numbers(column: pd.Series) -> bool:
    """A few whole numbers are states as they stand."""
    if _opens_with_fractions(column) or unit_of(column) != "numbers":
        return False
    distinct = column.iloc[:1000].dropna().unique()
    distinct = column.dropna().unique() if len(distinct) <= _MOST_WHOLE_STATES else distinct
    return len(distinct) <= _MOST_WHOLE_STATES and not (np.asarray(distinct, np.float64) % 1).any()


def _encode_labels(column: pd.Series) -> tuple[Codebook, Codes]:
    """A categorical keeps its order, and its unused categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = as_list(column.dtype.categories)
        states = Codebook(label for label in labels if not isinstance(label, str) or label.strip())
        return states, states.encode(column)
    states, codes = Codebook([]).learn(column)
    return Codebook(whole_if_possible(states.labels)), codes


def warn_of_unused(reasons: Mapping[Any, str], columns: int) -> None:
    unused = ", ".join(f"{name} ({reason})" for name, reason in reasons.items())
    if len(reasons) == columns:
        raise InputError(f"No column is left to learn from: {unused}. Name some in keep.")
    if reasons:
        message = f"Left out of the network: {unused}."
        warn(f"{message} Name an id-like column in keep to use it.", ColumnsLeftOut)


def require_few(name: Hashable, states: int) -> None:
    if states > MOST_STATES:
        raise TooLarge(
            f"Column {shown(name)} has {states:,} values, and a variable may have "
            f"{MOST_STATES:,}. Leave it out."
        )
