"""What the three trees share: their settings, their growth, and what they show of themselves."""

from typing import ClassVar, Self

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, require_choice, require_count, require_number
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.encoded import Encoded
from ...reasoning._base.seeds import Seed, generator, new_key
from ...reasoning._jit.compiler import Floats
from .._base.estimators import TableLearner
from .._base.inputs import RowLike, count_or_fraction, holdout_split, one_row
from .._base.targets import Target
from .description import describe_nodes, gain_table, write_outline, write_rules
from .id3 import grow_tree
from .impurity import SQUARED_ERROR
from .pruning import reduced_error
from .structures import Settings
from .tree import Tree


class DecisionTree(TableLearner):
    """The base of `ID3Classifier`, `C45Classifier` and `TreeRegressor`."""

    max_depth: int | None
    min_samples_split: int
    min_samples_leaf: int
    min_gain: float
    binary_splits: bool | str
    max_features: float | str | None
    pruning: str | None
    validation_fraction: float
    random_state: Seed

    _is_c45: ClassVar[bool] = False
    _prunings: ClassVar[tuple[str | None, ...]] = (None, "reduced_error")

    def fit(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> Self:
        """Grow the tree, and prune it.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The training rows, with their text, dates and blanks as they are.
        y : array-like of shape (n_rows,)
            Each row's target, paired by position. None may be blank.
        sample_weight : array-like of shape (n_rows,), optional
            Whole weights count as repeated rows. Others are scaled to a mean of 1.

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

    def _criterion(self) -> int:
        return SQUARED_ERROR

    def _grow_and_prune(self, table: Encoded, target: Target, settings: Settings) -> Tree:
        """By any method that needs no held-out rows."""
        return grow_tree(table, target, settings)

    def _learn(self, table: Encoded, target: Target) -> None:
        require_choice("pruning", self.pruning, self._prunings)
        weights = target.weights
        is_whole = weights is None or bool((weights == np.rint(weights)).all())
        if weights is not None and not is_whole:
            target = target._replace(weights=weights / weights.sum() * np.count_nonzero(weights))
        sums_are_exact = is_whole and (weights is None or weights.sum() < 1e8)
        settings = self._settings(len(table.schema.names), sums_are_exact)
        if self.pruning != "reduced_error":
            self._tree = self._grow_and_prune(table, target, settings)
            return
        random = generator(self.random_state, "random_state")
        training, held_out = holdout_split(target, self.validation_fraction, random)
        tree = grow_tree(table.take(training), target.take(training), settings)
        self._tree = reduced_error(tree, table.take(held_out), target.take(held_out))

    def _settings(self, columns: int, sums_are_exact: bool) -> Settings:
        depth = 2**31 if self.max_depth is None else self.max_depth
        to_split, in_leaf = self.min_samples_split, self.min_samples_leaf
        require_count("max_depth", depth, least=0)
        require_count("min_samples_split", to_split, least=2)
        require_count("min_samples_leaf", in_leaf, least=1)
        require_number("min_gain", self.min_gain, least=0)
        require_choice("binary_splits", self.binary_splits, (False, True, "auto"))
        tried = count_or_fraction("max_features", self.max_features, columns)
        key = new_key(generator(self.random_state, "random_state")) if tried < columns else 0
        # The lowest settings mean no limit, so that light rows can be split off too.
        return Settings(
            criterion=self._criterion(),
            max_depth=int(depth),
            min_split_weight=float(to_split) if to_split > 2 else 0.0,
            min_branch_weight=float(in_leaf) if in_leaf > 1 or self._is_c45 else 0.0,
            min_branch_fraction=0.0 if sums_are_exact else 1e-7,
            min_gain=float(self.min_gain),
            binary=self.binary_splits not in (False, "auto"),
            c45=self._is_c45,
            max_features=tried,
            shuffle_key=key,
        )

    def _is_sound(self) -> bool:
        return self._tree.is_sound(self.schema_, len(getattr(self, "classes_", ())))

    def nodes(self) -> pd.DataFrame:
        """The tree as a frame.

        Returns
        -------
        DataFrame
            A row for each node, with the root first. `condition` and `category` say what leads to a
            node from its `parent`. `column`, `threshold` and `gain` describe its own test, and are
            blank in a leaf. Of its training `rows`, the number `correct` have the class of its
            `prediction`; for regression, `std` is their spread around it.
        """
        self._require_fitted()
        return describe_nodes(self._tree, self.schema_, getattr(self, "classes_", None))

    def explain(self, row: RowLike | None = None, *, node: int | None = None) -> pd.DataFrame:
        """The path that a row takes, or else the gain table at a node.

        Parameters
        ----------
        row : dict, Series, list or table of one row, optional
            The row to follow.
        node : int, optional
            A node's number in `nodes()`, if no row is given. By default the root.

        Returns
        -------
        DataFrame
            For a row, the nodes that it passes, with the `share` of it that reaches each. For a
            node, each column's best split and gain there, with the chosen one first.

        Raises
        ------
        InputError
            If both are given, or the node has no gain table. A pure node has none, and a large tree
            keeps them only for its larger nodes.
        """
        self._require_fitted()
        if row is None:
            return gain_table(self._tree, self.schema_, node or 0, self._criterion())
        if node is not None or isinstance(row, int):
            raise InputError("Give a row's cells for its path, or node=N for a gain table.")
        shares = self._tree.sum_by_node(self._read_rows(one_row(row)), np.ones((1, 1)))[:, 0]
        described = self.nodes()
        tested = described["column"].to_numpy()[self._tree.parents]
        path = described.iloc[:, -3:].assign(share=shares)[shares > 0]
        tests = [f"{tested[n]} {described['condition'].iloc[n]}" for n in path.index[1:]]
        path.insert(0, "test", ["all rows", *tests])
        return path

    def rules(self) -> str:
        """The tree as rules.

        Returns
        -------
        str
            A line of the form IF ... THEN ... for each leaf.
        """
        default = "value" if self._tree.regression else "class"
        return write_rules(self.nodes(), default if self._target is None else self._target)

    def outline(self, max_depth: int | None = None) -> str:
        """The tree as indented text.

        Parameters
        ----------
        max_depth : int, optional
            The depth of the deepest nodes to show. By default all are.

        Returns
        -------
        str
            A line for each node, with its condition and its prediction.
        """
        return write_outline(self.nodes(), max_depth)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gain, with each split weighed by its rows."""
        self._require_fitted()
        nodes = self._tree.nodes
        splits = nodes.n_children > 0
        gains = np.bincount(
            nodes.column[splits], (nodes.gain * nodes.weight)[splits], len(self.schema_.names)
        )
        return np.asarray(self.schema_.by_input(gains) / (gains.sum() or 1.0))

    def get_depth(self) -> int:
        """The depth of the tree.

        Returns
        -------
        int
            The most tests on a path from the root to a leaf.
        """
        self._require_fitted()
        return int(self._tree.nodes.depth[-1])

    def get_n_leaves(self) -> int:
        """The size of the tree.

        Returns
        -------
        int
            The number of leaves.
        """
        self._require_fitted()
        return int((self._tree.nodes.n_children == 0).sum())
