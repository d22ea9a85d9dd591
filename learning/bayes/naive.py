"""Naive Bayes over categories and numbers in one model."""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from ...datasets.encoded import Encoded
from ...datasets.errors import ImpossibleEvidence, InputError, require_number
from ...datasets.frames import is_dask
from ...datasets.kinds import require_squarable
from ...reasoning.compute.compiling import Floats
from ...reasoning.partitions import by_partition, paired, reduced
from ..base import ProbabilityClassifier, normalised_exp
from ..inputs import one_row
from ..soundness import has_form
from ..targets import Target
from .pooling import pooled
from .summaries import Counts, Moments

_BLOCK_CELLS = 1 << 16  # rows are scored in blocks that stay in the cache


class NaiveBayesClassifier(ProbabilityClassifier):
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

    alpha: float
    var_smoothing: float

    class_count_: Floats
    _counts: list[Counts]
    _moments: Moments

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        var_smoothing: float = 1e-9,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any) -> Self:
        """With a Dask DataFrame and Series, each partition is counted where it is."""
        if not is_dask(X):
            return self._fit(X, y)
        whole = reduced(partial(fit_part, self.get_params()), paired(X, y, "y"), pooled)
        if whole is None:
            raise InputError("Learning needs at least one row.")
        self.__dict__ = vars(whole) | self.get_params()
        return self

    def partial_fit(self, X: Any, y: Any, classes: Iterable[Any] | None = None) -> Self:
        """Learn from more rows, which may bring new categories and classes."""
        return self._partial_fit(X, y, classes)

    def _learn(self, table: Encoded, target: Target) -> None:
        self._learn_more(table, target, None)

    def _learn_more(self, table: Encoded, target: Target, earlier: Self | None) -> None:
        require_number("alpha", self.alpha, least=0)
        require_number("var_smoothing", self.var_smoothing, least=1e-300)
        table, codes, classes = table.contiguous(), target.values, target.class_count
        require_squarable(table.numbers, table.schema.numeric_names)
        schema, origin = table.schema, np.full(len(table.numbers), np.nan)
        if earlier:
            slots = schema.slots[earlier.schema_.numeric]
            origin[slots] = earlier._moments.origin
        self.class_count_ = np.bincount(codes, minlength=classes).astype(np.float64)
        self._moments = Moments.of(table.numbers, codes, classes, origin)
        columns = zip(table.codes, schema.cards[~schema.numeric], strict=True)
        self._counts = [Counts.of(column, card, codes, classes) for column, card in columns]
        if earlier:
            places = pd.Index(self.classes_).get_indexer(pd.Index(earlier.classes_))
            self.class_count_[places] += earlier.class_count_
            self._moments = self._moments.plus(earlier._moments, slots, places)
            before = (earlier._counts[slot] for slot in earlier.schema_.slots[~schema.numeric])
            self._counts = [
                own.plus(old, places) for own, old in zip(self._counts, before, strict=True)
            ]

    def _is_sound(self) -> bool:
        classes, numeric, moments = len(self.classes_), self.schema_.numeric, self._moments
        counts = zip(self._counts, self.schema_.cards[~numeric], strict=True)
        return (
            has_form(self.class_count_, np.float64, classes)
            and has_form(moments.origin, np.float64, numeric.sum())
            and all(
                has_form(x, np.float64, numeric.sum(), classes)
                for x in (moments.count, moments.mean, moments.squares)
            )
            and all(has_form(own.table, np.float64, card, classes) for own, card in counts)
        )

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log P(row, class) for each row and class. Every prediction derives from this."""
        return self._joint(self._read_rows(X))

    def _joint(self, table: Encoded) -> Floats:
        joint = np.ascontiguousarray(
            self._moments.log_densities(table.numbers, self.var_smoothing).T
        )
        joint += log_prior(self.class_count_)
        logs = [own.logs(self.alpha) for own in self._counts]
        size = 1 + _BLOCK_CELLS // joint.shape[1]
        for first in range(0, len(joint), size):
            block = joint[first : first + size]
            for own, codes in zip(logs, table.codes, strict=True):
                block += own.take(codes[first : first + size], axis=0)
        return joint

    @by_partition
    def predict_log_proba(self, X: Any) -> Floats:
        return log_posteriors(self.predict_joint_log_proba(X))

    def _scores(self, table: Encoded) -> Floats:
        return normalised_exp(require_possible(self._joint(table)))

    def explain(self, row: Any) -> pd.DataFrame:
        """What each cell of one row adds to each class's log probability.

        `support` is how far it favours the winning class over the runner-up.
        """
        terms = self._terms_of(one_row(row))
        return contributions(log_prior(self.class_count_), terms, self.classes_)

    def _terms_of(self, row: Any) -> dict[Any, Floats]:
        table = self._read_rows(row)
        return {
            name: self._moments.log_densities(
                table.numbers, self.var_smoothing, slice(slot, slot + 1)
            )[:, 0]
            if numeric
            else self._counts[slot].logs(self.alpha)[table.codes[slot, 0]]
            for name, numeric, slot in zip(
                table.schema.names.labels, table.schema.numeric, table.schema.slots, strict=True
            )
        }

    def table(self, column: Hashable) -> pd.DataFrame:
        """What was learned of a column: P(category | class), or a mean and a deviation."""
        self._require_fitted()
        position = self.schema_.names.code(column)
        slot, book = self.schema_.slots[position], self.schema_.categories[position]
        classes = pd.Index(self.classes_, name="class")
        if book is not None:
            return pd.DataFrame(
                self._counts[slot].probabilities(self.alpha).T, classes, book.index(column)
            )
        mean, variance = (figure[slot] for figure in self._moments.normals(self.var_smoothing))
        return pd.DataFrame(
            {"mean": mean + self._moments.origin[slot], "std": np.sqrt(variance)}, classes
        )


def fit_part(settings: dict[str, Any], part: tuple[Any, Any]) -> NaiveBayesClassifier | None:
    return NaiveBayesClassifier(**settings).fit(*part) if len(part[0]) else None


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
