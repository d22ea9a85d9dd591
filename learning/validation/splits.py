"""Folds of a table whose rows may be counts of cases, have survey weights, or come in groups."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, counted
from ...datasets._base.types import Label, TableLike
from ...datasets.frames import is_dask
from ...datasets.sample_design import ByRow, SampleDesign
from ...reasoning._jit.compiler import Floats
from ...reasoning.bayes.fitted import FittedNetwork
from ..evaluation.folds import (
    DEFAULT_FOLDS,
    Fold,
    FoldOptions,
    FoldPlan,
    Folds,
    Rows,
    choose_folds,
    is_given,
)
from ..evaluation.uncertainty import CorrectedTTest, Units

_MOST_CASES_TO_LIST = 1_000_000


class Split(NamedTuple):
    fold: Fold
    held_out: Floats  # the weight with which each row of `fold.test` is tested


@dataclass(frozen=True)
class Splits:
    """Where rows are counts, a row may be in many folds, with some of its cases in each."""

    splits: list[Split]
    plan: FoldPlan
    design: SampleDesign
    weights: Floats
    parts_rows: bool

    @classmethod
    def of(
        cls,
        rows: pd.DataFrame,
        design: SampleDesign,
        cv: Folds,
        repeats: int,
        random_state: int | None,
    ) -> Self:
        options = FoldOptions(cv, repeats, False, design.groups, None, random_state)
        weights = np.ones(len(rows)) if design.weights is None else design.weights
        parts_rows = _are_cases(design) and not is_given(cv)
        if parts_rows:
            plan, splits = _splits_of_cases(weights, options)
        else:
            plan = _plan(rows, options)
            tests = [fold.test[weights[fold.test] > 0] for fold in plan.folds]
            splits = [
                Split(replace(fold, test=test), weights[test])
                for fold, test in zip(plan.folds, tests, strict=True)
            ]
        splits = [split for split in splits if len(split.held_out)]
        return cls(splits, plan, design, weights, parts_rows)

    def training(self, split: Split) -> tuple[Rows, SampleDesign]:
        if not self.parts_rows:
            train = split.fold.training_rows(len(self.weights))
            return train, self.design.take(train)
        left = self.weights.copy()
        left[split.fold.test] -= split.held_out
        train = np.flatnonzero(left)
        return train, replace(self.design, counts=left).take(train)

    def t_test(self) -> CorrectedTTest:
        """For the held-out rows, one fold after another."""
        tested = np.concatenate([split.fold.test for split in self.splits])
        weights = np.concatenate([split.held_out for split in self.splits])
        folds = np.repeat(np.arange(len(self.splits)), [len(x.held_out) for x in self.splits])
        trained = sum(
            self.weights.sum() - held_out.sum()
            if fold.train is None
            else self.weights[fold.train].sum()
            for fold, held_out in self.splits
        )
        units = units_of(self.design, len(self.weights)).take(tested)._replace(weights=weights)
        return CorrectedTTest(Units.of(folds, weights), units, weights.sum() / trained)


def read_rows(
    frame: TableLike,
    sample_weight: ByRow,
    survey_weight: ByRow,
    groups: ByRow,
    variables: list[Label],
) -> tuple[pd.DataFrame, SampleDesign]:
    if is_dask(frame):
        raise InputError("A network is validated in memory. Give a sample's `compute()`.")
    rows, design = SampleDesign.read(frame, sample_weight, survey_weight, groups, variables)
    if 0 in rows.shape:
        raise InputError("Give a DataFrame with at least one row and one column.")
    if design.counts is not None and design.counts.sum() < np.count_nonzero(design.counts):
        raise InputError(
            "sample_weight holds shares, which do not say how many cases there were. Give counts, "
            "or survey_weight if each row is one respondent."
        )
    return rows, design


def design_left_out(net: object, design: SampleDesign) -> str:
    """A sentence, if a network was fitted under survey weights or groups that these rows lack."""
    if not isinstance(net, FittedNetwork) or not net._fit.design:
        return ""
    given = {"survey_weight (--weight)": design.weights, "groups (--group)": design.groups}
    used = (word in net._fit.design[1] for word in ("survey", "groups"))
    lacking = [x for x, is_used in zip(given, used, strict=True) if is_used and given[x] is None]
    advice = f"Give {' and '.join(lacking)} with these rows too."
    return f"The network was fitted to {net._fit.size()}. {advice}" if lacking else ""


def _are_cases(design: SampleDesign) -> bool:
    """Whether each row stands for whole, independent cases. Any other row stays in one piece."""
    return design.counts is not None and design.groups is None and not (design.counts % 1).any()


def rows_in_words(design: SampleDesign, rows: int) -> str:
    if design.counts is not None:
        return f"{counted(round(design.size), 'case')} in {counted(rows, 'row')}"
    weighted = f" with survey weights (worth {design.size:,.0f})" * (design.survey is not None)
    return counted(rows, "row") + weighted


def units_of(design: SampleDesign, rows: int) -> Units:
    if design.groups is not None:
        return Units.of(design.groups.astype(np.intp), design.weights)
    return Units.of(np.arange(rows), design.weights, design.counts if _are_cases(design) else None)


def _plan(rows: pd.DataFrame, options: FoldOptions) -> FoldPlan:
    if len(rows) < 2:
        raise InputError("Cross-validation needs at least two rows.")
    return choose_folds(rows, pd.Series(0, rows.index), None, options)


def _splits_of_cases(counts: Floats, options: FoldOptions) -> tuple[FoldPlan, list[Split]]:
    """The folds of a table with a row for each case. Past a million, each falls in any fold."""
    cases = counts.astype(np.int64)
    if cases.sum() <= _MOST_CASES_TO_LIST:
        plan = _plan(pd.DataFrame(index=pd.RangeIndex(cases.sum())), options)
        ends = cases.cumsum()
        dealt = [
            np.unique(np.searchsorted(ends, fold.test, "right"), return_counts=True)
            for fold in plan.folds
        ]
    elif isinstance(options.cv, str):
        raise InputError(f"With {cases.sum():,} cases, cv must be a number of folds.")
    else:
        size = int(options.cv) if isinstance(options.cv, int | np.integer) else 0
        plan = _plan(pd.DataFrame(index=pd.RangeIndex(max(size, DEFAULT_FOLDS))), options)
        size, random = (
            len(plan.folds) // options.repeats,
            np.random.default_rng(options.random_state),
        )
        draws = (random.multinomial(cases, np.full(size, 1 / size)) for _ in range(options.repeats))
        dealt = [(np.flatnonzero(x), x[x > 0]) for draw in draws for x in draw.T]
    pairs = zip(plan.folds, dealt, strict=True)
    return plan, [
        Split(replace(fold, test=rows), n.astype(np.float64)) for fold, (rows, n) in pairs
    ]
