"""Naive Bayes over categories and numbers in one model.

The columns are taken to be independent given the class, so that

    log P(row, class) = log P(class) + the sum over the columns of log P(cell | class)

Fitting counts the classes and categories, and sums the numbers, in one pass. Predicting costs
O(columns * classes) for a row. See Duda and Hart, Pattern Classification and Scene Analysis, 1973.
"""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from ...datasets._base.errors import ImpossibleEvidence, InputError, require_choice, require_number
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.encoded import Encoded
from ...datasets.frames import is_dask
from ...datasets.kinds import require_squarable
from ...datasets.sample_design import unit_weight
from ...datasets.schema import Part, Schema
from ...reasoning._base.dask_partitions import by_partition, paired, reduced
from ...reasoning._jit.compiler import Floats
from .._base.calendar import SIGNIFICANCE, every_part
from .._base.estimators import ProbabilityClassifier, softmax
from .._base.inputs import RowLike, one_row
from .._base.targets import ClassWeight, Target
from .densities import DENSITIES, Gaussians, Robust
from .partitions import class_weighted_lazily, pooled
from .statistics import Counts, Moments, are_counts

_BLOCK_CELLS = 1 << 16  # rows are scored in blocks that stay in the cache


class NaiveBayesClassifier(ProbabilityClassifier):
    """Naive Bayes with a table for each categorical column and a density for each numeric one.

    A blank cell is left out of its column's counts, and out of its row's product.

    Parameters
    ----------
    alpha : float, default=1.0
        Added to each category's count in each class. 1 is Laplace smoothing.
    density : {"robust", "gaussian"}, default="robust"
        Of a number in a class. "gaussian" is the textbook's normal. With it, a column that is
        constant in a class overrules all the others, and so does a value far beyond the training
        range. "robust" bounds what such accidents can say: see the notes.
    var_smoothing : float, default=1e-9
        The share of a column's own variance that is added to each class's.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    class_count_ : ndarray of shape (n_classes,)
        The training weight of each class.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    Notes
    -----
    The robust density has three cases.

    - The column's least or greatest value, if it is in 10 rows or more and 2% of them, gets its
      share of the class's rows, as a category does. Shares lean on the whole column's by two rows,
      and each gains one row of an average class.
    - Any other value in the range gets a normal of those other values, or a tenth of a Laplace
      density about the same mean if that is more. The Laplace has the classes' pooled variance, so
      no class gains in the tails just by being wide.
    - A value beyond the range gets what normals of one pooled variance say at that end of the
      range, or three deviations past the outermost mean if that is nearer. It favours the classes
      on its side, by odds of at most the number of rows, or 100 if that is more.

    A class's variance leans on the pooled one by two rows, and is at least a tenth of it. A class
    that is constant takes the pooled one. If all are, a value gives its own class the odds of the
    rows. Under either density, a class with no known number in a column gets the column's overall
    mean and variance.

    References
    ----------
    - Duda and Hart, Pattern Classification and Scene Analysis, 1973.
    - John and Langley, Estimating Continuous Distributions in Bayesian Classifiers, 1995.

    Examples
    --------
    >>> import pandas as pd
    >>> from priorly.learning import NaiveBayesClassifier
    >>> X = pd.DataFrame({"size": [0, 2, 4, 6], "mark": ["u", "u", "v", "v"]})
    >>> model = NaiveBayesClassifier().fit(X, ["a", "a", "b", "b"])
    >>> model.predict_proba(pd.DataFrame({"size": [3], "mark": ["u"]})).round(2).tolist()
    [[0.75, 0.25]]
    """

    class_count_: Floats
    _counts: list[Counts]
    _moments: Moments
    _rows_and_weight: Floats | None  # of the training rows; None in files that had no weights

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        density: str = "robust",
        var_smoothing: float = 1e-9,
        class_weight: ClassWeight = None,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.alpha = alpha
        self.density = density
        self.var_smoothing = var_smoothing
        self.class_weight = class_weight
        self.categorical = categorical

    def fit(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> Self:
        """Learn from a table. With Dask's rows, each partition is counted where it is.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The training rows, with their text, dates and blanks as they are.
        y : array-like of shape (n_rows,)
            Each row's target, paired by position. None may be blank.
        sample_weight : array-like of shape (n_rows,), optional
            A count for each row. Fractions that total less than the rows of weight above zero are
            shares, and are scaled up to total those.

        Returns
        -------
        self
            The fitted learner.

        Raises
        ------
        InputError
            If the rows, the target or a setting cannot be used. The learner stays as it was.
        """
        if not is_dask(X):
            return self._fit(X, y, sample_weight)
        weights = class_weighted_lazily(y, sample_weight, self.class_weight)
        parts, settings = paired(X, y, "y", sample_weight=weights), self.get_params()
        whole = reduced(partial(fit_part, settings | {"class_weight": None}), parts, pooled)
        if whole is None:
            raise InputError("Learning needs at least one row, with a weight above zero.")
        self.__dict__ = vars(whole) | self.get_params()
        return self

    def partial_fit(
        self,
        X: TableLike,
        y: ColumnLike,
        classes: Iterable[Hashable] | None = None,
        sample_weight: ColumnLike | None = None,
    ) -> Self:
        """Learn from more rows. The model is that of `fit` on all the rows so far.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            More rows, which may bring new categories.
        y : array-like of shape (n_rows,)
            Each row's class, which may be new.
        classes : list of labels, optional
            Classes to include, though these rows may lack them.
        sample_weight : array-like of shape (n_rows,), optional
            As in `fit`. Give those of all calls on one scale.

        Returns
        -------
        self
            The fitted learner.

        Raises
        ------
        InputError
            If `density` has changed since the earlier rows.
        """
        return self._partial_fit(X, y, classes, sample_weight)

    def _check_parameters(self) -> None:
        require_number("alpha", self.alpha, least=0)
        require_choice("density", self.density, DENSITIES)
        require_number("var_smoothing", self.var_smoothing, least=1e-300)

    def _calendar_parts(
        self, table: Encoded, target: Target | None, earlier: Schema | None
    ) -> Iterable[Part]:
        """All are counted and the counts are tested, so that rows may come in any portions."""
        parts, dates = (earlier.parts, earlier.dates) if earlier else ((), [])
        return [*parts, *every_part([x for x in table.schema.dates if x not in dates])]

    def _learn(self, table: Encoded, target: Target) -> None:
        self._learn_more(table, target, None)

    def _learn_more(self, table: Encoded, target: Target, earlier: Self | None) -> None:
        self._check_parameters()
        is_robust = self.density == "robust"
        if earlier and is_robust != bool(earlier._moments.extremes):
            raise InputError("density has changed since the earlier rows were learned. Call fit.")
        if target.weights is not None:
            kept = np.flatnonzero(target.weights)
            table, target = table.take(kept), target.take(kept)
        table = table.contiguous()
        require_squarable(table.numbers, table.schema.numeric_names)
        schema, origin = table.schema, np.full(len(table.numbers), np.nan)
        if earlier:
            slots = schema.slots[np.flatnonzero(earlier.schema_.numeric)]
            origin[slots] = earlier._moments.origin
        by_class = np.bincount(target.values, target.weights, target.class_count)
        self.class_count_ = by_class.astype(np.float64)
        self._rows_and_weight = np.array([len(table), self.class_count_.sum()])
        self._moments = Moments.of(table.numbers, target, origin, is_robust)
        columns = zip(table.codes, schema.cards[~schema.numeric], strict=True)
        self._counts = [Counts.of(column, card, target) for column, card in columns]
        if earlier:  # Add its sums, in which the classes may have had other places.
            places = pd.Index(self.classes_).get_indexer(pd.Index(earlier.classes_))
            self.class_count_[places] += earlier.class_count_
            self._rows_and_weight += earlier._totals()
            self._moments = self._moments.plus(earlier._moments, slots, places)
            kept = earlier.schema_.slots[~schema.numeric[: len(earlier.schema_.names)]]
            for slot, before in enumerate(kept):
                self._counts[slot] = self._counts[slot].plus(earlier._counts[before], places)

    def _totals(self) -> Floats:
        known = self._rows_and_weight
        return np.full(2, self.class_count_.sum()) if known is None else known

    @property
    def _unit_weight(self) -> float:
        """The weight that counts as one row."""
        return unit_weight(*self._totals().tolist())

    def _is_sound(self) -> bool:
        self._check_parameters()
        classes, numeric = len(self.classes_), self.schema_.numeric
        counts = zip(self._counts, self.schema_.cards[~numeric], strict=True)
        return (
            are_counts(self.class_count_, classes)
            and are_counts(self._totals(), 2)
            and bool(self.class_count_.any() and self._totals().all())
            and self._moments.is_sound(numeric.sum(), classes)
            and all(are_counts(x.table, card, classes) for x, card in counts)
        )

    def _density(self) -> Gaussians | Robust:
        moments, key = self._moments, (self.var_smoothing, self._unit_weight)
        if key not in moments.derived:
            moments.derived[key] = (
                Robust.of(moments, *key)
                if moments.extremes
                else Gaussians.of(moments, self.var_smoothing)
            )
        density: Gaussians | Robust = moments.derived[key]
        return density

    def _idle_parts(self) -> list[int]:
        """The positions of the calendar parts that say nothing of the class, and are not used."""
        schema, derived = self.schema_, self._moments.derived
        if "idle parts" not in derived:
            derived["idle parts"] = [
                position
                for position in range(len(schema.inputs.names), len(schema.names))
                if self._counts[schema.slots[position]].p_value(self._unit_weight) >= SIGNIFICANCE
            ]
        return list(derived["idle parts"])

    def _category_logs(self) -> list[Floats]:
        """For each categorical column: log P(category | class), and a last row for BLANK."""
        alpha = self.alpha * self._unit_weight
        logs = [counts.log_probabilities(alpha) for counts in self._counts]
        for position in self._idle_parts():
            slot = self.schema_.slots[position]
            logs[slot] = np.zeros_like(logs[slot])
        return logs

    def _log_densities(self, table: Encoded, slots: range) -> Floats:
        """By class and row, summed over those numeric columns."""
        out = np.zeros((len(self.classes_), len(table)))
        if slots:
            self._density().add_log_densities(table.numbers, slots, out)
        return out

    def predict_joint_log_proba(self, X: TableLike) -> Floats:
        """log P(row, class), from which every prediction derives.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return self._joint_log_probabilities(self._read_rows(X))

    def _joint_log_probabilities(self, table: Encoded) -> Floats:
        """The log prior, plus each number's log density and each log P(category | class)."""
        joint = np.ascontiguousarray(self._log_densities(table, range(len(table.numbers))).T)
        joint += log_prior(self.class_count_)
        logs, size = self._category_logs(), 1 + _BLOCK_CELLS // joint.shape[1]
        for first in range(0, len(joint), size):
            block = joint[first : first + size]
            for by_category, codes in zip(logs, table.codes, strict=True):
                block += by_category.take(codes[first : first + size], axis=0)
        return joint

    @by_partition
    def predict_log_proba(self, X: TableLike) -> Floats:
        """log P(class | row).

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.

        Raises
        ------
        ImpossibleEvidence
            If a row has probability zero in every class.
        """
        return log_posteriors(self.predict_joint_log_proba(X))

    def _scores(self, table: Encoded) -> Floats:
        return softmax(require_possible(self._joint_log_probabilities(table)))

    def explain(self, row: RowLike) -> pd.DataFrame:
        """What each cell of one row adds to each class's log probability.

        Parameters
        ----------
        row : dict, Series, list or table of one row
            The row to explain.

        Returns
        -------
        DataFrame
            Terms that add up to each class's joint log probability, the most telling first.
            `support` is how far each favours the winning class over the runner-up.
        """
        terms = self._terms_of(one_row(row))
        return contributions(log_prior(self.class_count_), terms, self.classes_)

    def _terms_of(self, row: TableLike) -> dict[Any, Floats]:
        """By column: log P(cell | class)."""
        table, logs, idle = self._read_rows(row), self._category_logs(), self._idle_parts()
        columns = zip(
            table.schema.names.labels, table.schema.numeric, table.schema.slots, strict=True
        )
        return {
            name: self._log_densities(table, range(slot, slot + 1))[:, 0]
            if numeric
            else logs[slot][table.codes[slot, 0]]
            for position, (name, numeric, slot) in enumerate(columns)
            if position not in idle
        }

    def table(self, column: Hashable) -> pd.DataFrame:
        """What was learned of a column.

        Parameters
        ----------
        column : label
            Its name.

        Returns
        -------
        DataFrame
            A row for each class, with P(category | class), or a `mean` and a `std`. Where the least
            or greatest value is common, it has `P(least)` or `P(greatest)`, and the mean and
            deviation are `of others`.

        Raises
        ------
        UnknownLabel
            If training had no such column.
        """
        self._require_fitted()
        position = self.schema_.names.code(column)
        slot, book = self.schema_.slots[position], self.schema_.categories[position]
        classes = pd.Index(self.classes_, name="class")
        if book is None:
            return pd.DataFrame(self._density().describe(slot), classes)
        probabilities = self._counts[slot].probabilities(self.alpha * self._unit_weight)
        return pd.DataFrame(probabilities.T, classes, book.index(column))


def fit_part(settings: dict[str, Any], part: tuple[Any, ...]) -> NaiveBayesClassifier | None:
    return None if is_empty(part) else NaiveBayesClassifier(**settings).fit(*part)


def is_empty(part: tuple[Any, ...]) -> bool:
    """Whether a partition of rows, classes and weights has nothing to learn from."""
    rows, _, weights = part
    return not len(rows) or (weights is not None and bool(weights.eq(0).fillna(False).all()))


def log_prior(class_count: Floats) -> Any:
    with np.errstate(divide="ignore"):
        return np.log(class_count / class_count.sum())


def require_possible(joint: Floats) -> Floats:
    if np.isinf(joint).any() and (impossible := np.isinf(joint).all(axis=1)).any():
        raise ImpossibleEvidence(
            f"The row at position {impossible.argmax()} has probability zero in every class. "
            "Use an alpha above 0, and check the row for a wildly large number."
        )
    return joint


def log_posteriors(joint: Floats) -> Floats:
    return log_softmax(require_possible(joint), axis=1)


def contributions(prior: Floats, terms: dict[Any, Floats], classes: Any) -> pd.DataFrame:
    """Terms that add up to each class's joint log probability, the most telling first."""
    logs = np.array([prior, *terms.values()])
    ranking = np.argsort(-logs.sum(axis=0), kind="stable")
    with np.errstate(invalid="ignore"):
        support = logs[:, ranking[0]] - logs[:, ranking[min(1, len(ranking) - 1)]]
    table = pd.DataFrame(
        logs, pd.Index(["(prior)", *terms], name="feature", tupleize_cols=False), classes
    )
    table.insert(len(classes), "support", support, allow_duplicates=True)
    return table.iloc[np.argsort(-abs(support), kind="stable")]
