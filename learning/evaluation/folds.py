"""Choosing the folds of a cross-validation."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

from ...datasets.errors import InputError, counted, listed, require_count, shown
from ...datasets.labels import Codebook, Codes

DEFAULT_FOLDS = 10
MOST_LEFT_OUT = 10_000


@dataclass(frozen=True)
class Fold:
    repeat: int
    number: int
    test: NDArray[np.intp]
    train: NDArray[np.intp] | None = None  # None is every other row, which needs no storing

    def training_rows(self, rows: int) -> NDArray[np.intp]:
        return np.delete(np.arange(rows), self.test) if self.train is None else self.train


@dataclass(frozen=True)
class Folding:
    folds: list[Fold]
    method: str
    notices: tuple[str, ...] = ()


def folds_from_splitter(cv: Any, X: Any, y: Any, groups: Any) -> Folding:
    """Folds from a scikit-learn splitter, or from pairs of training and test positions."""
    pairs = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    folds: list[Fold] = []
    tested = np.zeros(len(y), bool)
    repeat = number = 0
    for train, test in pairs:
        train, test = np.arange(len(y))[train], np.arange(len(y))[test]
        if not len(train) or not len(test) or np.isin(test, train).any():
            raise InputError("Each fold needs training rows and test rows, with none in both.")
        if tested[test].any():  # A row that is tested again begins a new repeat.
            repeat, number, tested[:] = repeat + 1, 0, False
        tested[test] = True
        folds.append(Fold(repeat, number, test, train))
        number += 1
    if not folds:
        raise InputError("cv gave no folds.")
    return Folding(folds, f"{counted(len(folds), 'fold')} as given")


def leave_one_out(rows: int) -> Folding:
    if rows > MOST_LEFT_OUT:
        raise InputError(
            f"Leave-one-out would fit each model {rows:,} times, and the limit is "
            f"{MOST_LEFT_OUT:,}. Give a number of folds."
        )
    return Folding([Fold(0, row, np.array([row])) for row in range(rows)], "leave-one-out")


def k_folds(
    rows: int, count: Any, repeats: int, strata: tuple[Codebook, Codes] | None, random_state: Any
) -> Folding:
    """Shuffled folds. By default there are ten, or fewer if a class could not fill them."""
    sizes = np.bincount(strata[1]) if strata else np.array([rows])
    notices = []
    if count is None:
        # A stray class must not cost a large table half of its training rows.
        is_stray = (sizes == 1) | ((sizes < 5) & (sizes < rows / 100))
        count = int(sizes[~is_stray].min(initial=DEFAULT_FOLDS))
        if count < DEFAULT_FOLDS:
            small = (
                f"class {shown(strata[0].labels[np.argmax(sizes == count)])}"
                if strata
                else "the table"
            )
            notices.append(
                f"Using {count} folds, not {DEFAULT_FOLDS}: {small} has only {count} rows."
            )
    require_count("cv", count, least=2)
    if count > sizes.max():
        raise InputError(
            f"{count} folds need a {'class' if strata else 'table'} with that many rows, and the "
            f"largest has {sizes.max()}. Use fewer folds, or 'loo' to leave one out."
        )
    if strata and (rare := [strata[0].labels[code] for code in np.flatnonzero(sizes < count)]):
        notices.append(f"Some folds lack the classes with fewer than {count} rows: {listed(rare)}.")
    splitter = RepeatedStratifiedKFold if strata else RepeatedKFold
    splits = splitter(n_splits=count, n_repeats=repeats, random_state=random_state).split(
        np.empty(rows), strata[1] if strata else None
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # It has its notice.
        folds = [Fold(i // count, i % count, test) for i, (_, test) in enumerate(splits)]
    method = f"{'stratified ' if strata else ''}{count}-fold"
    return Folding(
        folds, method + (f", repeated {repeats} times" if repeats > 1 else ""), tuple(notices)
    )


def keeping_together(groups: Codes, of_groups: Folding) -> Folding:
    """Folds of groups, turned into folds of their rows."""
    folds = [replace(f, test=np.flatnonzero(np.isin(groups, f.test))) for f in of_groups.folds]
    return replace(of_groups, folds=folds)
