"""Bagging, with random subspaces.

Each member is fitted to a bootstrap sample of the rows, and perhaps a sample of the columns. Their
probabilities are averaged. The members cost what they would alone, and are fitted on threads. See
Breiman, Bagging Predictors, 1996; and Ho, The Random Subspace Method for Constructing Decision
Forests, 1998.
"""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ...datasets._base.errors import InputError, counted, require_count, warn
from ...datasets.encoded import Encoded
from ...reasoning._base.jobs import Job, run_jobs
from ...reasoning._base.seeds import Seed, generator
from ...reasoning._jit.compiler import Flags, Floats, Ints
from .._base.estimators import ProbabilityClassifier
from .._base.inputs import count_or_fraction
from .._base.targets import ClassWeight, Target
from ..trees.estimators import ID3Classifier
from .members import (
    fit_member,
    is_sound_member,
    mean_importances,
    member_probabilities,
    sample_counts,
    takes_weights,
    template_of,
)


class BaggingClassifier(ProbabilityClassifier):
    """The mean probabilities of classifiers that were each fitted to a random sample of the rows.

    Parameters
    ----------
    estimator : classifier, optional
        By default an unpruned Gini tree with binary splits.
        The ensemble decides the columns' kinds. Another library's classifier gets a dense matrix of
        scaled, one-hot inputs.
    n_estimators : int, default=30
        The number of members.
    max_samples : int or float, default=1.0
        Each member's rows, as a count or a fraction.
    max_features : int, float or "sqrt", default=1.0
        Each member's columns, as a count or a fraction.
    bootstrap : bool, default=True
        Draw the rows with replacement, in proportion to any weights. Otherwise the members get the
        weights, and must then be trees.
    oob_score : bool, default=False
        Score each row by the members that did not see it.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    random_state : int, Generator or None, default=0
        For the samples, and for the members' own seeds.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    estimators_ : list of classifiers
        The members.
    estimators_features_ : list of ndarray
        The positions of each one's columns.
    oob_score_ : float
        With `oob_score`, the out-of-bag accuracy, weighted as the rows were.
    oob_decision_function_ : ndarray of shape (n_rows, n_classes)
        The probabilities behind it. A row that every member saw has NaN.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Breiman, Bagging Predictors, 1996.
    - Ho, The Random Subspace Method for Constructing Decision Forests, 1998.

    Examples
    --------
    >>> from priorly.learning import BaggingClassifier
    >>> from priorly.datasets import load_table
    >>> email = load_table("email_reading")
    >>> X, y = email.drop(columns="UserAction"), email["UserAction"]
    >>> BaggingClassifier().fit(X, y).score(X, y)
    1.0
    """

    estimators_: list[Any]
    estimators_features_: list[Ints]

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        n_estimators: int = 30,
        *,
        max_samples: float = 1.0,
        max_features: float | str = 1.0,
        bootstrap: bool = True,
        oob_score: bool = False,
        class_weight: ClassWeight = None,
        random_state: Seed = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.class_weight = class_weight
        self.random_state = random_state
        self.categorical = categorical

    def _learn(self, table: Encoded, target: Target) -> None:
        require_count("n_estimators", self.n_estimators, least=1)
        rows, columns, weights = len(table), len(table.schema.inputs.names), target.weights
        usable = rows if weights is None else int(np.count_nonzero(weights))
        size = count_or_fraction("max_samples", self.max_samples, usable)
        width = count_or_fraction("max_features", self.max_features, columns)
        tree = ID3Classifier(criterion="gini", binary_splits=True)
        template = tree if self.estimator is None else template_of(self.estimator)
        if weights is not None and not self.bootstrap and not takes_weights(template):
            raise InputError("Without bootstrap, rows can be weighted only for priorly's trees.")
        table = table.contiguous()
        if takes_weights(template):
            table.orders  # noqa: B018 (sorted once, for every member)
        random = generator(self.random_state, "random_state")
        seeds = random.integers(2**31, size=self.n_estimators).tolist()
        fitted: list[Any] = [None] * len(seeds)

        def fit(number: int, stop: Flags) -> None:
            random = np.random.default_rng(seeds[number])
            counts = _member_weights(random, rows, size, bool(self.bootstrap), weights)
            features = np.sort(random.permutation(columns)[:width])
            sample = target._replace(weights=counts)
            member = fit_member(template, table.select(features), sample, seeds[number])
            fitted[number] = member, features, counts == 0 if self.oob_score else None

        seconds = 3e-8 * size * width
        jobs = (Job(partial(fit, n), seconds, 8.0 * rows * width, 1) for n in range(len(seeds)))
        run_jobs(jobs, "Bagging", len(seeds))
        self.estimators_, self.estimators_features_, out_of_bag = map(
            list, zip(*fitted, strict=True)
        )
        for stale in ("oob_score_", "oob_decision_function_"):
            self.__dict__.pop(stale, None)
        if self.oob_score:
            self._score_out_of_bag(table, target, out_of_bag)

    def _score_out_of_bag(self, table: Encoded, target: Target, out_of_bag: list[Flags]) -> None:
        sums = np.zeros((len(table), target.class_count))
        members = zip(self.estimators_, self.estimators_features_, out_of_bag, strict=True)
        for member, columns, is_out in members:
            if len(rows := np.flatnonzero(is_out)):
                sums[rows] += member_probabilities(member, table.take(rows).select(columns))
        scored = sums.any(axis=1)
        weights = scored if target.weights is None else scored * target.weights
        if not weights.any():
            raise InputError(
                "Every member saw every sample, so there is no oob_score. Use bootstrap."
            )
        if not scored.all():
            warn(
                f"oob_score_ leaves out {counted(int((~scored).sum()), 'row')} that every member "
                "saw. Use more estimators."
            )
        self.oob_decision_function_ = sums / np.where(scored, sums.sum(axis=1), np.nan)[:, None]
        self.oob_score_ = float(np.average(sums.argmax(axis=1) == target.values, weights=weights))

    def _scores(self, table: Encoded) -> Floats:
        sums = np.zeros((len(table), len(self.classes_)))
        for member, columns in zip(self.estimators_, self.estimators_features_, strict=True):
            sums += member_probabilities(member, table.select(columns))
        return sums / len(self.estimators_)

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the members', if they are trees."""
        self._require_fitted()
        members, columns = self.estimators_, self.estimators_features_
        return mean_importances(members, columns, np.ones(len(members)), self.n_features_in_)

    def _is_sound(self) -> bool:
        pairs = zip(self.estimators_, self.estimators_features_, strict=True)
        return bool(self.estimators_) and all(
            is_sound_member(member, self, features) and (np.diff(features, prepend=-1) > 0).all()
            for member, features in pairs
        )


def _member_weights(
    random: np.random.Generator, rows: int, size: int, bootstrap: bool, weights: Floats | None
) -> Floats:
    if weights is None:
        return sample_counts(random, rows, size, bootstrap)
    if bootstrap:
        return sample_counts(random, rows, size, probabilities=weights / weights.sum())
    evenly = (weights > 0) / np.count_nonzero(weights)
    return weights * sample_counts(random, rows, size, False, evenly)
