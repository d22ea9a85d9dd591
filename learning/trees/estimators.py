"""The ID3, C4.5 and regression trees. `id3.py` grows all three."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ...datasets._base.errors import ColumnsLeftOut, listed, require_between, require_choice, warn
from ...datasets.encoded import Encoded
from ...datasets.kinds import why_id_like_labels
from ...datasets.labels import BLANK, one_or_many
from ...reasoning._base.seeds import Seed
from ...reasoning._jit.compiler import Floats
from .._base.estimators import ProbabilityClassifier, TableRegressor
from .._base.targets import ClassWeight, Target
from .base import DecisionTree
from .id3 import grow_tree
from .impurity import ENTROPY, GAIN_RATIO, GINI
from .pruning import chi_squared, pessimistic
from .structures import Settings
from .tree import Tree

_CRITERIA = {"entropy": ENTROPY, "gain_ratio": GAIN_RATIO, "gini": GINI}


class ID3Classifier(ProbabilityClassifier, DecisionTree):
    """A decision tree that splits on the column with the most information gain.

    A category gets a branch for each value, and a number a threshold midway between two values.
    Tied gains go to the earlier column, then the lower threshold.

    Parameters
    ----------
    criterion : {"entropy", "gain_ratio", "gini"}, default="entropy"
        What a split is judged by. `C45Classifier` describes the gain ratio.
    max_depth : int, optional
        The most tests on a path. 1 gives a stump. Depth has no other limit.
    min_samples_split : int, default=2
        The fewest rows that a node needs to be split.
    min_samples_leaf : int, default=1
        The fewest rows with a known value that each branch needs.
    min_gain : float, default=0.0
        The least gain that a split needs.
    binary_splits : bool or "auto", default=False
        Test one category against the rest, or whether a cell is blank, instead of branching on each
        category. "auto" grows both kinds if pruning is pessimistic, and keeps the tree that is
        expected to err less.
    max_features : int, float or "sqrt", optional
        How many columns, drawn at random, each node may choose from: a count or a fraction.
    pruning : {"pessimistic", "chi_squared", "reduced_error"}, optional
        A subtree becomes a leaf if:

        - "pessimistic": a leaf is expected to err no more, at the upper confidence limit of each
          error rate. Subtrees are not raised.
        - "chi_squared": none of its splits is significant.
        - "reduced_error": it does no better on held-out rows.
    confidence : float, default=0.25
        For pessimistic pruning. Lower prunes more.
    significance : float, default=0.05
        For chi-squared pruning. Lower prunes more.
    validation_fraction : float, default=0.25
        The share of rows held out for reduced-error pruning.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    random_state : int, Generator or None, default=0
        For `max_features` and the held-out rows.
    categorical : list of column names, optional
        Columns to treat as categories, though they are numeric or id-like.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the gain.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    Notes
    -----
    In training, a column's gain is scaled by its share of known rows, and the other rows follow its
    largest branch. In prediction, a blank mixes the branches by their sizes. A category that no
    training row had at a node takes a binary test's `!=` or `is any other`, and otherwise gets that
    node's own answer. One that no training row had at all counts as blank. Such a row visits every
    test below, so new ids are slow to predict if the tree tests their column and then others.

    Plain gain would split on an id and learn nothing. So id-like labels are passed over, with a
    warning, unless they are named in `categorical` or there is no other column. Gain ratio and
    binary splits need no such rule.

    One category at a time, a tree could get as deep as a column has values, and take time in their
    square. So from depth 64 on, a binary test also gives a branch to each category whose own test
    would gain three quarters as much as the best. The rest share the branch `is any other`, which
    `rules` spells out. The node's gain is that of all its branches, and its gain table gives the
    best single category's.

    References
    ----------
    - Quinlan, Induction of Decision Trees, 1986.

    Examples
    --------
    >>> import pandas as pd
    >>> from priorly.learning import ID3Classifier
    >>> X = pd.DataFrame({"colour": ["red", "red", "blue"]})
    >>> print(ID3Classifier().fit(X, pd.Series(["yes", "yes", "no"], name="ripe")).rules())
    IF colour = blue THEN ripe = no (1 of 1)
    IF colour = red THEN ripe = yes (2 of 2)
    """

    _prunings = (None, "pessimistic", "chi_squared", "reduced_error")

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        min_gain: float = 0.0,
        binary_splits: bool | str = False,
        max_features: float | str | None = None,
        pruning: str | None = None,
        confidence: float = 0.25,
        significance: float = 0.05,
        validation_fraction: float = 0.25,
        class_weight: ClassWeight = None,
        random_state: Seed = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_gain = min_gain
        self.binary_splits = binary_splits
        self.max_features = max_features
        self.pruning = pruning
        self.confidence = confidence
        self.significance = significance
        self.validation_fraction = validation_fraction
        self.class_weight = class_weight
        self.random_state = random_state
        self.categorical = categorical

    def _criterion(self) -> int:
        require_choice("criterion", self.criterion, _CRITERIA)
        return _CRITERIA[self.criterion]

    def _read_training(self, *arguments: Any, **named: Any) -> tuple[Encoded, Target]:
        table, target = super()._read_training(*arguments, **named)
        if not (ids := self._ids(table)):
            return table, target
        schema, codes = table.schema, table.codes.copy()
        codes[schema.slots[ids]] = BLANK
        names = listed([schema.names.labels[position] for position in ids])
        warn(
            f"{type(self).__name__} does not split on the id-like {names}. Name a column in "
            "categorical to use it.",
            ColumnsLeftOut,
        )
        return Encoded(schema, table.numbers, codes), target

    def _ids(self, table: Encoded) -> list[int]:
        """The id-like columns, which would win the root by plain gain and teach nothing."""
        if self.criterion == "gain_ratio" or self.binary_splits not in (False, "auto"):
            return []
        schema, wanted = table.schema, self.categorical
        named = () if wanted is None else list(map(schema.names.code, one_or_many(wanted)))
        known = np.count_nonzero(table.codes != BLANK, axis=1).tolist()
        inputs = len(schema.inputs.names)
        ids = [
            position
            for position, cells in zip(np.flatnonzero(~schema.numeric).tolist(), known, strict=True)
            if position < inputs
            and position not in named
            and why_id_like_labels(schema.cards[position], cells)
        ]
        return ids if len(ids) < inputs else []

    def _grow_and_prune(self, table: Encoded, target: Target, settings: Settings) -> Tree:
        require_between("confidence", self.confidence, 0, 1)
        require_between("significance", self.significance, 0, 1)
        trees = [grow_tree(table, target, settings)]
        if self.pruning != "pessimistic":
            return chi_squared(trees[0], self.significance) if self.pruning else trees[0]
        if self.binary_splits == "auto" and table.schema.cards.max() > 2:
            trees.append(grow_tree(table, target, settings._replace(binary=True)))
        return pessimistic(trees, self.confidence)

    def _scores(self, table: Encoded) -> Floats:
        return self._tree.predict(table)


class C45Classifier(ID3Classifier):
    """ID3's successor: gain ratio, fractional blanks and pessimistic pruning.

    A training row with a blank goes down every branch in part. A split needs some gain, and a
    threshold's gain is reduced by the bits that it takes to pick it. It never tests whether a cell
    is blank. The other rules are those of `ID3Classifier`.

    Parameters
    ----------
    criterion : {"gain_ratio", "entropy", "gini"}, default="gain_ratio"
        Under gain ratio, only columns with at least the average gain compete. The average is over
        the columns that can split, less those with categories for 30% of the rows (and 20 or more).
    max_depth : int, optional
        The most tests on a path. 1 gives a stump. Depth has no other limit.
    min_samples_split : int, default=2
        The fewest rows that a node needs to be split.
    min_samples_leaf : int, default=2
        The fewest rows with a known value that at least two branches need.
    min_gain : float, default=0.0
        The least gain that a split needs.
    binary_splits : bool or "auto", default="auto"
        Test one category against the rest, instead of branching on each. "auto" grows both kinds if
        pruning is pessimistic, and keeps the tree that is expected to err less.
    max_features : int, float or "sqrt", optional
        How many columns, drawn at random, each node may choose from: a count or a fraction.
    pruning : {"pessimistic", "chi_squared", "reduced_error"} or None, default="pessimistic"
        A subtree becomes a leaf if:

        - "pessimistic": a leaf is expected to err no more, at the upper confidence limit of each
          error rate. Subtrees are not raised.
        - "chi_squared": none of its splits is significant.
        - "reduced_error": it does no better on held-out rows.
    confidence : float, default=0.25
        For pessimistic pruning. Lower prunes more.
    significance : float, default=0.05
        For chi-squared pruning. Lower prunes more.
    validation_fraction : float, default=0.25
        The share of rows held out for reduced-error pruning.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    random_state : int, Generator or None, default=0
        For `max_features` and the held-out rows.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the gain.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Quinlan, C4.5: Programs for Machine Learning, 1993.
    - Quinlan, Improved Use of Continuous Attributes in C4.5, 1996.

    Examples
    --------
    >>> from priorly.learning import C45Classifier
    >>> from priorly.datasets import load_table
    >>> email = load_table("email_reading")
    >>> X, y = email.drop(columns="UserAction"), email["UserAction"]
    >>> C45Classifier().fit(X, y).explain().index[0]
    'Length'
    """

    _is_c45 = True

    def __init__(
        self,
        *,
        criterion: str = "gain_ratio",
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 2,
        min_gain: float = 0.0,
        binary_splits: bool | str = "auto",
        max_features: float | str | None = None,
        pruning: str | None = "pessimistic",
        confidence: float = 0.25,
        significance: float = 0.05,
        validation_fraction: float = 0.25,
        class_weight: ClassWeight = None,
        random_state: Seed = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_gain = min_gain
        self.binary_splits = binary_splits
        self.max_features = max_features
        self.pruning = pruning
        self.confidence = confidence
        self.significance = significance
        self.validation_fraction = validation_fraction
        self.class_weight = class_weight
        self.random_state = random_state
        self.categorical = categorical


class TreeRegressor(TableRegressor, DecisionTree):
    """A tree that predicts the mean of a leaf, and splits where the variance falls most.

    Ties, blanks and unseen categories are treated as in `ID3Classifier`.

    Parameters
    ----------
    max_depth : int, optional
        The most tests on a path. 1 gives a stump. Depth has no other limit.
    min_samples_split : int, default=2
        The fewest rows that a node needs to be split.
    min_samples_leaf : int, default=1
        The fewest rows with a known value that each branch needs.
    min_gain : float, default=0.0
        The least gain that a split needs.
    binary_splits : bool, default=True
        Test one category against the rest, or whether a cell is blank, instead of branching on each
        category.
    max_features : int, float or "sqrt", optional
        How many columns, drawn at random, each node may choose from: a count or a fraction.
    pruning : {"reduced_error"}, optional
        A subtree becomes a leaf if it does no better on held-out rows.
    validation_fraction : float, default=0.25
        The share of rows held out for reduced-error pruning.
    random_state : int, Generator or None, default=0
        For `max_features` and the held-out rows.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the gain.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Breiman, Friedman, Olshen and Stone, Classification and Regression Trees, 1984.

    Examples
    --------
    >>> from priorly.learning import TreeRegressor
    >>> stump = TreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [10, 12, 30, 34])
    >>> stump.predict([[3], [7]]).tolist()
    [11.0, 32.0]
    """

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        min_gain: float = 0.0,
        binary_splits: bool = True,
        max_features: float | str | None = None,
        pruning: str | None = None,
        validation_fraction: float = 0.25,
        random_state: Seed = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_gain = min_gain
        self.binary_splits = binary_splits
        self.max_features = max_features
        self.pruning = pruning
        self.validation_fraction = validation_fraction
        self.random_state = random_state
        self.categorical = categorical

    def _predictions(self, table: Encoded) -> Floats:
        return self._tree.predict(table)[:, 0]
