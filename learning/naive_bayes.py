"""Naive Bayes over categories and numbers in one model."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..datasets.errors import ImpossibleEvidence, InputError, require_number, shown
from ..datasets.labels import Codes
from ..datasets.schema import Column
from ..reasoning.compute.budget import require_memory
from ..reasoning.compute.compiling import Floats, Ints
from .base import TableClassifier

_BLOCK_CELLS = 1 << 16  # rows are scored in blocks that stay in the cache


@dataclass(frozen=True)
class _Counts:
    """A categorical column: rows by category and class."""

    table: Floats

    @classmethod
    def of(cls, column: Column, categories: int, y: Codes, classes: int) -> Self:
        require_memory(
            24.0 * categories * classes, "Counting a column", "Leave out id-like columns."
        )
        cells = (column.astype(np.intp) + 1) * classes + y  # blanks land in a row of their own
        counts = np.bincount(cells, minlength=(categories + 1) * classes)
        return cls(counts.reshape(-1, classes)[1:].astype(np.float64))

    def plus(self, earlier: Self, places: Ints) -> Self:
        table = self.table.copy()
        table[: len(earlier.table), places] += earlier.table
        return type(self)(table)

    def probabilities(self, alpha: float) -> Floats:
        smoothed = np.where(self.table.any(axis=0), self.table + alpha, 1.0)
        probabilities: Floats = smoothed / smoothed.sum(axis=0)
        return probabilities


@dataclass(frozen=True)
class _Moments:
    """A numeric column, by class: known cells, their mean and their squared deviations.

    Means are measured from `origin`, a value of the column, so that timestamps keep their digits.
    """

    origin: float
    count: Floats
    mean: Floats
    squares: Floats

    @classmethod
    def of(cls, column: Column, y: Codes, classes: int, earlier: object) -> Self:
        known = ~np.isnan(column)
        column, y = column[known], y[known]
        origin = earlier.origin if isinstance(earlier, _Moments) else float(column[0])
        count = np.bincount(y, minlength=classes).astype(np.float64)
        mean = np.bincount(y, column - origin, classes) / np.maximum(count, 1)
        squares = np.bincount(y, (column - origin - mean[y]) ** 2, classes).astype(np.float64)
        return cls(origin, count, mean, squares)

    def plus(self, earlier: Self, places: Ints) -> Self:
        """Chan, Golub and LeVeque's rule for pooling two samples."""
        count, mean, squares = np.zeros((3, len(self.count)))
        count[places], mean[places], squares[places] = earlier.count, earlier.mean, earlier.squares
        shift, share = self.mean - mean, self.count / np.maximum(count + self.count, 1)
        squares += self.squares + shift**2 * count * share
        return type(self)(self.origin, count + self.count, mean + shift * share, squares)

    def normals(self, smoothing: float) -> tuple[Floats, Floats]:
        """Means and variances. A class with no known cell gets the whole column's."""
        total, seen = self.count.sum(), self.count > 0
        overall = self.count @ self.mean / total
        spread = (self.squares.sum() + self.count @ (self.mean - overall) ** 2) / total
        variance = np.where(seen, self.squares / np.maximum(self.count, 1), spread)
        return np.where(seen, self.mean, overall), variance + smoothing * spread


class NaiveBayesClassifier(TableClassifier):
    """Naive Bayes with a table for each categorical column and a normal for each numeric one.

    A blank cell is left out of its column's counts, and out of its row's product.

    Args:
        alpha: added to each category's count in each class. 1 is Laplace smoothing.
        var_smoothing: the share of a column's own variance that is added to each class's.
        categorical: numeric columns to treat as categories.

    >>> X = pd.DataFrame({"size": [0, 2, 4, 6], "mark": ["u", "u", "v", "v"]})
    >>> model = NaiveBayesClassifier().fit(X, ["a", "a", "b", "b"])
    >>> model.predict_proba(pd.DataFrame({"size": [3], "mark": ["u"]})).round(2).tolist()
    [[0.75, 0.25]]
    """

    class_count_: Floats
    _columns: list[_Counts | _Moments]

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        var_smoothing: float = 1e-9,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.alpha = alpha
        self.var_smoothing = var_smoothing
        self.categorical = categorical

    def fit(self, X: Any, y: Any) -> Self:
        return self._learn(X, y, False, ())

    def partial_fit(self, X: Any, y: Any, classes: Iterable[Any] | None = None) -> Self:
        """Learn from more rows, which may bring new categories and classes."""
        named = [] if classes is None else pd.Series(list(classes)).tolist()
        return self._learn(X, y, hasattr(self, "classes_"), named)

    def _learn(self, X: Any, y: Any, resume: bool, named: Iterable[Any]) -> Self:
        require_number("alpha", self.alpha, least=0)
        require_number("var_smoothing", self.var_smoothing, least=1e-300)
        schema, columns, classes, codes = self._read_training(X, y, resume, named)
        places = pd.Index(classes).get_indexer(pd.Index(self.classes_)) if resume else np.arange(0)
        class_count = np.bincount(codes, minlength=len(classes)).astype(np.float64)
        if resume:
            class_count[places] += self.class_count_
        summaries: list[Any] = []
        for position, (book, column) in enumerate(zip(schema.categories, columns, strict=True)):
            earlier: Any = self._columns[position] if resume else None
            summary: Any
            if book is None:
                _require_squarable(column, schema.names.labels[position])
                summary = _Moments.of(column, codes, len(classes), earlier)
            else:
                summary = _Counts.of(column, len(book), codes, len(classes))
            summaries.append(
                summary.plus(earlier, places) if type(earlier) is type(summary) else summary
            )
        self._remember(schema, classes)
        self.class_count_, self._columns = class_count, summaries
        return self

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log P(row, class) for each row and class. Every prediction derives from this."""
        columns = self._read_rows(X)
        with np.errstate(divide="ignore", over="ignore"):
            terms = [self._term(summary) for summary in self._columns]
            prior = np.log(self.class_count_ / self.class_count_.sum())
            joint = np.tile(prior, (len(columns[0]), 1))
            size = max(1, _BLOCK_CELLS // len(prior))
            for first in range(0, len(joint), size):
                block = joint[first : first + size]
                for term, column in zip(terms, columns, strict=True):
                    block += term(column[first : first + size])
        return joint

    def _term(self, summary: _Counts | _Moments) -> Any:
        """A function from a column's cells to their log likelihood under each class."""
        if isinstance(summary, _Counts):
            logs = np.log(summary.probabilities(self.alpha))
            with_blank = np.vstack([logs, np.zeros(logs.shape[1])])  # BLANK is -1: the last row
            return lambda cells: with_blank.take(cells, axis=0)
        mean, variance = summary.normals(self.var_smoothing)
        if not variance.all():  # A constant column says nothing about the class.
            return lambda cells: 0.0
        constant, scale = -0.5 * np.log(2 * np.pi * variance), (2 * variance) ** -0.5

        def log_density(cells: Column) -> Floats:
            by_class = (((cells - summary.origin) - mean[:, None]) * scale[:, None]) ** 2
            np.subtract(constant[:, None], by_class, out=by_class)
            by_class[:, np.isnan(cells)] = 0
            return by_class.T

        return log_density

    def predict_log_proba(self, X: Any) -> Floats:
        joint = self.predict_joint_log_proba(X)
        largest = joint.max(axis=1, keepdims=True)
        if np.isinf(largest).any():
            raise ImpossibleEvidence(
                f"The row at position {np.isinf(largest).argmax()} has probability zero in every "
                "class. Use an alpha above 0, and check the row for a wildly large number."
            )
        joint -= largest
        joint -= np.log(np.exp(joint).sum(axis=1, keepdims=True))
        return joint

    def predict_proba(self, X: Any) -> Floats:
        return np.exp(self.predict_log_proba(X))

    def table(self, column: Hashable) -> pd.DataFrame:
        """What was learned of a column: P(category | class), or a mean and a deviation."""
        check_is_fitted(self)
        position = self.schema_.names.code(column)
        summary, book = self._columns[position], self.schema_.categories[position]
        classes = pd.Index(self.classes_, name="class")
        if isinstance(summary, _Moments):
            mean, variance = summary.normals(self.var_smoothing)
            return pd.DataFrame({"mean": mean + summary.origin, "std": np.sqrt(variance)}, classes)
        assert book is not None
        return pd.DataFrame(summary.probabilities(self.alpha).T, classes, book.index(column))


def _require_squarable(column: Column, name: Hashable) -> None:
    largest = np.fmax.reduce(abs(column), initial=0)
    if largest > 1e140 or 0 < largest < 1e-140:
        raise InputError(
            f"Column {shown(name)} reaches {largest:.3g}, and its variance would not fit a float. "
            "Rescale it."
        )
