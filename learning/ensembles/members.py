"""The learners inside an ensemble."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from ...datasets._base.errors import InputError, shown
from ...datasets.encoded import Encoded
from ...reasoning._jit.compiler import Floats, Ints
from .._base.array_checks import all_within
from .._base.estimators import ProbabilityClassifier, TableClassifier
from .._base.targets import Target
from ..trees.base import DecisionTree
from ..vectors.vectoriser import Vectoriser


class ForeignClassifier(ProbabilityClassifier):
    """Another library's classifier, fed with scaled, one-hot inputs."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _learn(self, table: Encoded, target: Target) -> None:
        self._vectoriser = Vectoriser.learn(table, "standard")
        self.estimator_ = clone(self.estimator)
        if "random_state" in self.estimator_.get_params():
            self.estimator_.set_params(random_state=self.random_state)
        self.estimator_.fit(self._vectoriser(table).dense(), target.values)

    def _scores(self, table: Encoded) -> Floats:
        inputs = self._vectoriser(table).dense()
        probabilities = np.zeros((len(table), len(self.classes_)))
        if hasattr(self.estimator_, "predict_proba"):
            probabilities[:, self.estimator_.classes_] = self.estimator_.predict_proba(inputs)
        else:
            probabilities[np.arange(len(table)), self.estimator_.predict(inputs)] = 1
        return probabilities


def template_of(estimator: Any) -> TableClassifier:
    if isinstance(estimator, TableClassifier):
        template: TableClassifier = clone(estimator)
        return template
    is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not (is_estimator and is_classifier(estimator)):
        raise InputError(
            f"estimator must be a classifier, such as ID3Classifier(), not {shown(estimator)}."
        )
    return ForeignClassifier(estimator)


def takes_weights(template: TableClassifier) -> bool:
    return isinstance(template, DecisionTree)


def fit_member(
    template: TableClassifier, table: Encoded, target: Target, seed: int
) -> TableClassifier:
    """A copy fitted with the target's weights, which must be whole unless it `takes_weights`."""
    member = copy.copy(template)
    if hasattr(member, "random_state") or isinstance(member, ForeignClassifier):
        member.random_state = seed
    if not takes_weights(member) and target.weights is not None:
        rows = np.arange(len(table)).repeat(target.weights.astype(np.int64))
        table, target = table.take(rows), target._replace(weights=None).take(rows)
    return member._fit_encoded(table, target)


def sample_counts(
    random: np.random.Generator,
    rows: int,
    size: int,
    replace: bool = True,
    probabilities: Floats | None = None,
) -> Floats:
    """How often each row is in a random sample."""
    sample = random.choice(rows, size, replace, probabilities)
    return np.bincount(sample, minlength=rows).astype(np.float64)


def member_vote(member: TableClassifier, table: Encoded) -> Any:
    """By row and class: all for its choice. A tree divides its vote at a blank."""
    if isinstance(member, DecisionTree):
        return member._tree.predict(table, as_votes=True)
    return 1.0 * np.equal.outer(member._class_codes(table), np.arange(len(member.classes_)))


def member_probabilities(member: TableClassifier, table: Encoded) -> Any:
    """Its probabilities, or else its vote."""
    if isinstance(member, ProbabilityClassifier):
        return member._scores(table)
    return member_vote(member, table)


def is_sound_member(member: Any, ensemble: TableClassifier, columns: Ints) -> bool:
    schema = ensemble.schema_
    return (
        isinstance(member, TableClassifier)
        and all_within(columns, 0, len(schema.inputs.names))
        and np.array_equal(member.schema_.cards, schema.cards[schema.with_parts_of(columns)])
        and len(member.classes_) == len(ensemble.classes_)
    )


def mean_importances(members: list[Any], columns: list[Ints], weights: Any, width: int) -> Floats:
    total = np.zeros(width)
    for member, features, weight in zip(members, columns, weights, strict=True):
        total[features] += weight * member.feature_importances_
    return total / (total.sum() or 1.0)
