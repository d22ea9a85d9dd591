"""Random forests for classes and for quantities."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from sklearn.metrics import r2_score

from ...datasets._base.errors import InputError, counted, require_count, warn
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.encoded import Encoded
from ...reasoning._base.seeds import Seed, generator, new_key
from ...reasoning._jit.compiler import Flags, Floats
from .._base.estimators import ProbabilityClassifier, TableRegressor
from .._base.inputs import count_or_fraction
from .._base.targets import ClassWeight, Target
from ..trees.sums.base import SumOfTrees
from ..trees.sums.member import MemberTree, describe_member
from .forest import Plan, grow_forest
from .growing.cart import Settings


class RandomForest(SumOfTrees):
    """The base of `RandomForestClassifier` and `RandomForestRegressor`."""

    n_estimators: int
    max_depth: int | None
    min_samples_split: int
    min_samples_leaf: int
    max_features: float | str | None
    bootstrap: bool
    max_samples: float | None
    oob_score: bool
    random_state: Seed

    def fit(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The training rows, with their text, dates and blanks as they are.
        y : array-like of shape (n_rows,)
            Each row's target, paired by position. None may be blank.
        sample_weight : array-like of shape (n_rows,), optional
            Rows are drawn for each tree in proportion to these. Without `bootstrap`, they weigh the
            rows in every tree. Only their ratios matter.

        Returns
        -------
        self
            The fitted learner.

        Raises
        ------
        InputError
            If the rows, the target or a setting cannot be used. The learner stays as it was.
        TooLarge
            If the forest would not fit in memory. That is known once its first tree is grown.
        """
        return self._fit(X, y, sample_weight)

    def _learn(self, table: Encoded, target: Target) -> None:
        if target.weights is not None:
            target = target._replace(weights=target.weights / target.weights.max())
        forest = grow_forest(table, target, self._plan(table, target))
        self._trees = forest.trees
        self.feature_importances_ = table.schema.by_input(forest.importances)
        for stale in ("oob_score_", "oob_decision_function_", "oob_prediction_"):
            self.__dict__.pop(stale, None)
        if forest.out_of_bag is not None:
            self._score_out_of_bag(table, target, forest.out_of_bag)

    def _plan(self, table: Encoded, target: Target) -> Plan:
        rows = len(table) if target.weights is None else int(np.count_nonzero(target.weights))
        depth = rows if self.max_depth is None else self.max_depth
        require_count("n_estimators", self.n_estimators, least=1)
        require_count("max_depth", depth, least=0)
        require_count("min_samples_split", self.min_samples_split, least=2)
        require_count("min_samples_leaf", self.min_samples_leaf, least=1)
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise InputError("oob_score and max_samples need bootstrap=True.")
        least = min(int(self.min_samples_leaf), rows)
        settings = Settings(
            classes=target.class_count,
            max_features=count_or_fraction(
                "max_features", self.max_features, len(table.schema.names)
            ),
            max_depth=min(int(depth), rows),
            min_samples_split=max(min(int(self.min_samples_split), rows + 1), 2 * least),
            min_samples_leaf=least,
        )
        draws = count_or_fraction("max_samples", self.max_samples, rows) if self.bootstrap else None
        key = new_key(generator(self.random_state, "random_state"))
        return Plan(int(self.n_estimators), draws, bool(self.oob_score), key, settings)

    def _score_out_of_bag(self, table: Encoded, target: Target, out_of_bag: Flags) -> None:
        trees = out_of_bag.sum(axis=0)
        weights = np.ones(len(table)) if target.weights is None else target.weights
        if not (scored := (trees > 0) & (weights > 0)).any():
            raise InputError("Every tree saw every sample, so there is no oob_score.")
        if not trees.all():
            warn(
                f"oob_score_ leaves out {counted(int((trees == 0).sum()), 'row')} that every tree "
                "saw. Use more estimators."
            )
        sums = self._trees.predict(table, wanted=out_of_bag)
        shares = trees / len(out_of_bag) if target.classes is None else sums.sum(axis=1)
        answers = sums / np.where(trees, shares, np.nan)[:, None]
        actual, weights = target.values[scored], weights[scored]
        if target.classes is None:
            self.oob_prediction_ = answers[:, 0]
            self.oob_score_ = float(r2_score(actual, answers[scored, 0], sample_weight=weights))
        else:
            self.oob_decision_function_ = answers
            is_right = answers[scored].argmax(axis=1) == actual
            self.oob_score_ = float(np.average(is_right, weights=weights))

    def _member(self, number: int) -> MemberTree:
        classes: Any = getattr(self, "classes_", None)
        votes = len(self._trees) + int(self._trees.baseline.any())
        nodes = describe_member(self._trees, number, self.schema_, classes, votes)
        default = "value" if classes is None else "class"
        target = default if self._target is None else self._target
        title = f"Tree {number:,} of {len(self._trees):,}. The forest gives the mean of them all."
        return MemberTree(title, () if classes is None else tuple(classes.tolist()), nodes, target)

    def _is_sound(self) -> bool:
        outputs = len(getattr(self, "classes_", ())) or 1
        return (
            self._trees.is_sound(self.schema_, outputs)
            and self._trees.nodes.values.shape[1] == outputs
            and len(self.feature_importances_) == self.n_features_in_
        )


class RandomForestClassifier(ProbabilityClassifier, RandomForest):
    """The mean probabilities of deep Gini trees, each grown on a random sample of the rows.

    Each node chooses among a few columns, drawn at random. A number is split at a threshold, and
    categories into two sets. Blanks go to the side that suits the training rows, or if the node had
    none, to the heavier side.

    With `bootstrap`, the classes' shares of the training rows count as one more tree. So no class
    gets a probability of 0 merely because no tree chose it.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees. More are never worse, but take time and memory.
    max_depth : int, optional
        The most tests on a path.
    min_samples_split : int, default=2
        The fewest rows that a node needs to be split. A row that was drawn twice counts once.
    min_samples_leaf : int, default=1
        The fewest rows in a leaf, likewise. More make the forest smoother, smaller and quicker.
    max_features : int, float, "sqrt" or None, default="sqrt"
        How many columns each node may choose from: a count or a fraction. None is all.
    bootstrap : bool, default=True
        Draw each tree's rows with replacement. Otherwise each has them all.
    max_samples : int or float, optional
        The number of draws, as a count or a fraction. By default, as many as there are rows.
    oob_score : bool, default=False
        Score each row by the trees that did not see it.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    random_state : int, Generator or None, default=0
        For the samples of rows and columns.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of a tree's gain, on average. It flatters columns with many values.
    oob_score_ : float
        With `oob_score`, the out-of-bag accuracy, weighted as the rows were.
    oob_decision_function_ : ndarray of shape (n_rows, n_classes)
        The probabilities behind it. A row that every tree saw has NaN.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    Notes
    -----
    A node tries from 31 to 1,022 thresholds that are evenly spread among the column's distinct
    values in its range, or all of them if there are no more. If the drawn columns cannot split it,
    more are drawn. Of tied splits, the column drawn first wins.

    Each tree puts a column's categories in order of their mean target in its sample, and cuts that
    order. With over two classes, it gives each class a random score for this. In a column of over
    32 categories, a category stands alone if it has five rows and is among the 255 commonest, or
    two and is among the 32 commonest. The rest stay together, so an id is never split on.

    References
    ----------
    - Breiman, Random Forests, 2001.
    - Wright and König, Splitting on Categorical Predictors in Random Forests, 2019.

    Examples
    --------
    >>> from priorly.learning import RandomForestClassifier
    >>> from priorly.datasets import load_table
    >>> email = load_table("email_reading")
    >>> X, y = email.drop(columns="UserAction"), email["UserAction"]
    >>> forest = RandomForestClassifier().fit(X, y)
    >>> forest.score(X, y), X.columns[forest.feature_importances_.argmax()]
    (1.0, 'Length')
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        max_features: float | str | None = "sqrt",
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool = False,
        class_weight: ClassWeight = None,
        random_state: Seed = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.class_weight = class_weight
        self.random_state = random_state
        self.categorical = categorical

    def _scores(self, table: Encoded) -> Floats:
        probabilities = self._trees.predict(table)
        return np.clip(probabilities, 0, 1, out=probabilities)  # Rounding can pass the ends.


class RandomForestRegressor(TableRegressor, RandomForest):
    """The mean prediction of deep regression trees, each grown on a random sample of the rows.

    Numbers, categories and blanks are split as in `RandomForestClassifier`, by the fall in
    variance.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees. More are never worse, but take time and memory.
    max_depth : int, optional
        The most tests on a path.
    min_samples_split : int, default=2
        The fewest rows that a node needs to be split. A row that was drawn twice counts once.
    min_samples_leaf : int, default=1
        The fewest rows in a leaf, likewise. More make the forest smoother, smaller and quicker.
    max_features : int, float, "sqrt" or None, default=1.0
        How many columns each node may choose from: a count or a fraction. None is all.
    bootstrap : bool, default=True
        Draw each tree's rows with replacement. Otherwise each has them all.
    max_samples : int or float, optional
        The number of draws, as a count or a fraction. By default, as many as there are rows.
    oob_score : bool, default=False
        Score each row by the trees that did not see it.
    random_state : int, Generator or None, default=0
        For the samples of rows and columns.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of a tree's gain, on average. It flatters columns with many values.
    oob_score_ : float
        With `oob_score`, the out-of-bag R², weighted as the rows were.
    oob_prediction_ : ndarray of shape (n_rows,)
        The predictions behind it. A row that every tree saw has NaN.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Breiman, Random Forests, 2001.

    Examples
    --------
    >>> from priorly.learning import RandomForestRegressor
    >>> forest = RandomForestRegressor().fit([[x] for x in range(100)], range(0, 200, 2))
    >>> forest.predict([[20], [75]]).round(-1).tolist()
    [40.0, 150.0]
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        max_features: float | str | None = 1.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool = False,
        random_state: Seed = 0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.random_state = random_state
        self.categorical = categorical

    def _predictions(self, table: Encoded) -> Floats:
        return self._trees.predict(table)[:, 0]
