"""AdaBoost, for many classes as SAMME.

Each round fits a member to the weighted rows. With its weighted error e among K classes, its vote
is alpha = log((K - 1) (1 - e) / e), and the rows that it got wrong have their weights
multiplied by exp(alpha). A round costs one fit and one prediction. See Freund and Schapire,
A Decision-Theoretic Generalization of On-Line Learning and an Application to Boosting, 1997; and
Zhu, Zou, Rosset and Hastie, Multi-class AdaBoost, 2009.
"""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from ...datasets._base.errors import NotConverged, require_between, require_count, warn
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.encoded import Encoded
from ...reasoning._base.progress import progress
from ...reasoning._base.seeds import Seed, generator
from ...reasoning._jit.compiler import Floats
from .._base.estimators import ProbabilityClassifier, TableClassifier, decision_values, softmax
from .._base.targets import ClassWeight, Target
from ..trees.estimators import ID3Classifier
from .members import (
    fit_member,
    is_sound_member,
    mean_importances,
    member_probabilities,
    member_vote,
    sample_counts,
    takes_weights,
    template_of,
)

_LEAST_ERROR = 1e-12
_NO_BETTER_THAN_CHANCE = (
    "AdaBoost's first member is no better than chance. Give it a stronger estimator."
)


class AdaBoostClassifier(ProbabilityClassifier):
    """A weighted vote of classifiers, each fitted with more weight on the earlier ones' mistakes.

    The probabilities are the softmax of the votes, which is what the exponential loss estimates. A
    tree divides its vote at a blank. Boosting ends early if a member is no better than chance, or
    is flawless and so answers alone.

    Parameters
    ----------
    estimator : classifier, optional
        By default a Gini stump. One that is not priorly's tree gets rows drawn by weight.
        The ensemble decides the columns' kinds. Another library's classifier gets a dense matrix of
        scaled, one-hot inputs.
    n_estimators : int, default=50
        The most rounds.
    learning_rate : float, default=1.0
        Multiplies each member's vote.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    random_state : int, Generator or None, default=0
        For the members' seeds, and for any rows that are drawn.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    estimators_ : list of classifiers
        The members.
    estimator_errors_ : ndarray
        Each one's weighted error.
    estimator_weights_ : ndarray
        Each one's vote.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Freund and Schapire, A Decision-Theoretic Generalization of On-Line Learning and an
      Application to Boosting, 1997.
    - Zhu, Zou, Rosset and Hastie, Multi-class AdaBoost, 2009.

    Examples
    --------
    >>> from priorly.learning import AdaBoostClassifier
    >>> from priorly.datasets import load_table
    >>> email = load_table("email_reading")
    >>> X, y = email.drop(columns="UserAction"), email["UserAction"]
    >>> AdaBoostClassifier().fit(X, y).score(X, y)
    1.0
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        class_weight: ClassWeight = None,
        random_state: Seed = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.class_weight = class_weight
        self.random_state = random_state
        self.categorical = categorical

    def fit(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> Self:
        """Run the rounds of boosting.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The training rows, with their text, dates and blanks as they are.
        y : array-like of shape (n_rows,)
            Each row's target, paired by position. None may be blank.
        sample_weight : array-like of shape (n_rows,), optional
            The rows' weights in the first round. By default they are equal.

        Returns
        -------
        self
            The fitted learner.

        Raises
        ------
        InputError
            If the rows, the target or a setting cannot be used. The learner stays as it was.
        """
        return self._fit(X, y, sample_weight)

    def _learn(self, table: Encoded, target: Target) -> None:
        require_count("n_estimators", self.n_estimators, least=1)
        require_between("learning_rate", self.learning_rate, 0)
        stump = ID3Classifier(criterion="gini", max_depth=1, binary_splits=True)
        template = stump if self.estimator is None else template_of(self.estimator)
        table, rows = table.contiguous(), len(table)
        random = generator(self.random_state, "random_state")
        weights = np.ones(rows) if target.weights is None else target.weights
        other_classes = max(1, int(np.count_nonzero(np.bincount(target.values, weights))) - 1)
        true_cells = np.arange(rows) * target.class_count + target.values
        rounds: list[tuple[TableClassifier, float, float]] = []
        with progress("Boosting", self.n_estimators) as advance:
            for seed in random.integers(2**31, size=self.n_estimators).tolist():
                distribution = weights / weights.sum()
                if not takes_weights(template):
                    weights = sample_counts(random, rows, rows, probabilities=distribution)
                member = fit_member(template, table, target._replace(weights=weights), seed)
                wrong = np.maximum(1 - member_vote(member, table).take(true_cells), 0)
                error = float((distribution * wrong).sum())
                odds = other_classes * max(1 - error, _LEAST_ERROR) / max(error, _LEAST_ERROR)
                if odds < 1 + 1e-9:
                    if not rounds:
                        warn(_NO_BETTER_THAN_CHANCE, NotConverged)
                        rounds.append((member, error, 1e-9))
                    break
                alpha = self.learning_rate * np.log(odds)
                rounds.append((member, error, alpha))
                if error < _LEAST_ERROR:  # Its vote is in effect infinite.
                    del rounds[:-1]
                    break
                weights = distribution * np.exp(min(alpha, 600) * (wrong - 1))
                advance(1)
        members, errors, alphas = zip(*rounds, strict=True)
        self.estimators_: list[TableClassifier] = list(members)
        self.estimator_errors_, self.estimator_weights_ = np.array(errors), np.array(alphas)

    def _votes(self, table: Encoded) -> Any:
        if self.estimator_errors_[0] < _LEAST_ERROR:
            return np.log(
                np.maximum(member_probabilities(self.estimators_[0], table), _LEAST_ERROR)
            )
        votes = np.zeros((len(table), len(self.classes_)))
        for member, weight in zip(self.estimators_, self.estimator_weights_, strict=True):
            votes += weight * member_vote(member, table)
        return votes

    def _scores(self, table: Encoded) -> Floats:
        return softmax(self._votes(table))

    def decision_function(self, X: TableLike) -> Floats:
        """The members' weighted votes.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            For two classes, the log odds of the second.
        """
        return decision_values(self._votes(self._read_rows(X)))

    @property
    def feature_importances_(self) -> Floats:
        """The members', weighed by their votes, if they are trees."""
        self._require_fitted()
        every = [np.arange(self.n_features_in_)] * len(self.estimators_)
        return mean_importances(
            self.estimators_, every, self.estimator_weights_, self.n_features_in_
        )

    def _is_sound(self) -> bool:
        members, columns = self.estimators_, np.arange(self.n_features_in_)
        if not 0 < len(members) == len(self.estimator_errors_) == len(self.estimator_weights_):
            return False
        return all(is_sound_member(member, self, columns) for member in members)
