"""ID3 (Quinlan, 1986), with thresholds for numbers."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ...datasets.errors import require_count, require_number
from ...reasoning.compute.compiling import Floats
from ..base import TableClassifier
from .description import describe_nodes, write_outline, write_rules
from .growing import Rules
from .tree import class_shares, grow_tree


class ID3Classifier(TableClassifier):
    """A decision tree that splits on the column with the most information gain.

    A category gets a branch for each value, and a number a threshold. Tied gains go to the
    earlier column, then the lower threshold. In training, a column's gain is scaled by the
    share of rows that have it, and the other rows follow its largest branch. In prediction, a
    blank mixes the branches by their sizes.

    Args:
        max_depth: the most tests on a path.
        min_samples_split: the fewest rows that a node needs to be split.
        min_samples_leaf: the fewest rows with a known value that each branch needs.
        min_gain: the least gain, in bits, that is worth a split.
        categorical: numeric columns to treat as categories.

    >>> X = pd.DataFrame({"colour": ["red", "red", "blue"]})
    >>> print(ID3Classifier().fit(X, pd.Series(["yes", "yes", "no"], name="ripe")).rules())
    IF colour = blue THEN ripe = no (1 of 1)
    IF colour = red THEN ripe = yes (2 of 2)
    """

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        min_gain: float = 0.0,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_gain = min_gain
        self.categorical = categorical

    def fit(self, X: Any, y: Any) -> Self:
        depth = 2**31 if self.max_depth is None else self.max_depth
        require_count("max_depth", depth, least=0)
        require_count("min_samples_split", self.min_samples_split, least=2)
        require_count("min_samples_leaf", self.min_samples_leaf, least=1)
        require_number("min_gain", self.min_gain, least=0)
        rules = Rules(
            int(depth),
            int(self.min_samples_split),
            int(self.min_samples_leaf),
            float(self.min_gain),
        )
        schema, columns, classes, codes = self._read_training(X, y)
        self._nodes = grow_tree(schema, columns, codes, len(classes), rules)
        self._target = getattr(y, "name", None) or "class"
        self._remember(schema, classes)
        return self

    def predict_proba(self, X: Any) -> Floats:
        columns = self._read_rows(X)
        return class_shares(self._nodes, self.schema_, columns)

    def nodes(self) -> pd.DataFrame:
        """The tree, a row for each node, with the root first.

        `condition` and `category` say what leads to a node from its `parent`. `column`,
        `threshold` and `gain` describe its own test, and are blank in a leaf. Of its training
        `rows`, the number `correct` have the class of its `prediction`.
        """
        check_is_fitted(self)
        return describe_nodes(self._nodes, self.schema_, self.classes_)

    def rules(self) -> str:
        """The tree as IF ... THEN rules, one to a line."""
        return write_rules(self.nodes(), self._target)

    def outline(self, max_depth: int | None = None) -> str:
        """The tree as indented text, down to some depth."""
        return write_outline(self.nodes(), max_depth)

    def get_depth(self) -> int:
        check_is_fitted(self)
        return int(self._nodes.depth[-1])

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return int((self._nodes.children == 0).sum())
