"""The column that a learner is to predict."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...datasets._base.errors import InputError, counted, listed, require_number, shown
from ...datasets._base.types import ByLabel
from ...datasets.kinds import as_numbers, require_squarable, unit_of
from ...datasets.labels import BLANK, Codebook, Codes, row_name, sorted_labels
from ...reasoning._jit.compiler import Flags, Floats

ClassWeight: TypeAlias = Literal["balanced"] | ByLabel[float] | None
"""A weight for each class by label, or "balanced" for the same total in each."""


class Target(NamedTuple):
    values: NDArray[Any]  # int32 places in `classes`, or float64
    classes: NDArray[Any] | None  # sorted; None for regression
    name: Hashable
    weights: Floats | None = None
    groups: NDArray[np.intp] | None = None  # rows that are held out together

    @property
    def class_count(self) -> int:
        """Zero for regression."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def row_weights(self) -> Floats:
        """The weights, or else ones."""
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def take(self, rows: NDArray[np.integer] | slice) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return self._replace(values=self.values[rows], weights=weights, groups=groups)


def class_target(y: pd.Series, known: Codebook) -> Target:
    found, codes = encode_classes(y, known)
    ordered = Codebook(sorted_labels(found.labels))
    if ordered.labels != found.labels:
        codes = np.array([ordered.code(label) for label in found.labels], np.int32)[codes]
    return Target(codes, label_array(ordered.labels), y.name)


def class_weighted(target: Target, class_weight: ClassWeight) -> Target:
    """The target with each row's weight multiplied by that of its class."""
    if class_weight is None or target.classes is None:
        return target
    totals = np.bincount(target.values, target.weights, target.class_count)
    if isinstance(class_weight, Mapping):
        by_class = _named_weights(class_weight, target.classes)
    elif isinstance(class_weight, str) and class_weight == "balanced":
        by_class = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    else:
        raise InputError(
            "class_weight must be None, 'balanced' or a dict of weights by class, not "
            f"{shown(class_weight)}."
        )
    if not by_class @ totals:
        raise InputError("class_weight leaves every row with a weight of zero.")
    weights = by_class[target.values]
    return target._replace(weights=weights if target.weights is None else weights * target.weights)


def _named_weights(class_weight: Mapping[Any, float], classes: NDArray[Any]) -> Floats:
    """A class that is not named has 1. If all are named, so may be others, which a fold lacks."""
    book = Codebook(classes.tolist(), "class", "the target")
    by_class, others = np.full(len(book), np.nan), []
    for label, weight in class_weight.items():
        require_number(f"The class_weight of {shown(label)}", weight, least=0)
        if label in book:
            by_class[book.code(label)] = weight
        else:
            others.append(label)
    if others and np.isnan(by_class).any():
        raise InputError(
            f"class_weight names {listed(others)}, but the classes are {listed(book.labels)}."
        )
    return np.where(np.isnan(by_class), 1.0, by_class)


def number_target(y: pd.Series) -> Target:
    if unit_of(y) != "numbers":
        raise InputError("The target holds dates or durations. Convert it to a number of days.")
    named = y if y.name is not None else y.rename("target")
    values = np.array(as_numbers(named))
    _refuse_blanks(y, np.isnan(values))
    require_squarable(values[None], [named.name])
    return Target(values, None, y.name)


def encode_classes(target: pd.Series, known: Codebook | None = None) -> tuple[Codebook, Codes]:
    """The classes, after any that are `known` already, and each row's code."""
    classes, codes = (known or Codebook([])).learn(target)
    _refuse_blanks(target, codes == BLANK)
    if target.dtype.kind in "fc" and not all(float(abs(x)).is_integer() for x in classes.labels):
        raise InputError(
            "Unknown label type: the target is continuous, and a classifier needs classes. "
            "Use a regressor, bin it, or make it a category if each value is a class."
        )
    return classes, codes


def class_codes(target: pd.Series, classes: Codebook) -> Codes:
    """Each row's place among a model's classes, or UNKNOWN."""
    codes = classes.encode(target)
    if (codes < 0).any():
        found = encode_classes(target)[0].labels  # It refuses blanks and quantities.
        if (codes < 0).all() and isinstance(found[0], str) != isinstance(classes.labels[0], str):
            raise InputError(
                f"The target holds {listed(found)}, but the classes are {listed(classes.labels)}. "
                "Give the labels that the model was fitted on."
            )
    return codes


def _refuse_blanks(target: pd.Series, blank: Flags) -> None:
    if blank.any():
        raise InputError(
            f"The target is blank (NaN) in {counted(int(blank.sum()), 'row')}, first in "
            f"{row_name(target.index, int(blank.argmax()))}. Fill in or drop those rows."
        )


def label_array(labels: Iterable[object]) -> NDArray[Any]:
    """Labels as an array that keeps their types."""
    return np.array(pd.Index(list(labels), tupleize_cols=False))
