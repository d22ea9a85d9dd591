"""One tree of a sum, in the user's names."""

from collections.abc import Hashable
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....datasets.schema import Schema
from ....reasoning._jit.compiler import Flags
from ..description import as_counts, write_outline, write_rules
from ..structures import LEAF
from .tree_sum import TreeSum


@dataclass(frozen=True, eq=False, repr=False)
class MemberTree:
    """One tree of a forest or of a boosted model, from its `tree` method.

    Attributes
    ----------
    title : str
        Which tree it is, and what part it has in the model's answer.
    classes_ : tuple
        The classes that its leaves choose among. It is empty if they hold numbers.
    """

    title: str
    classes_: tuple[Hashable, ...]
    _nodes: pd.DataFrame
    _target: Hashable

    def nodes(self) -> pd.DataFrame:
        """The tree as a frame.

        Returns
        -------
        DataFrame
            A row for each node, as from `ID3Classifier.nodes`. A split's `gain` is the variance of
            the prediction between its two sides, which for classes is the fall in Gini impurity.
        """
        return self._nodes.copy()

    def rules(self) -> str:
        """The tree as rules.

        Returns
        -------
        str
            A line of the form IF ... THEN ... for each leaf.
        """
        return write_rules(self._nodes, self._target)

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
        return write_outline(self._nodes, max_depth)

    def __repr__(self) -> str:
        return f"{self.title}\n{self.outline(max_depth=3)}"

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def describe_member(
    trees: TreeSum,
    number: int,
    schema: Schema,
    classes: NDArray[Any] | None = None,
    scale: float = 1.0,
    output: int = 0,
) -> pd.DataFrame:
    """As `describe_nodes` does, with the leaves' values times `scale`.

    They are the shares of the `classes`, or else the prediction is one `output` of theirs.
    """
    nodes = trees.nodes
    root, end = nodes.roots[number : number + 2]
    column, link, weight = nodes.column[root:end], nodes.link[root:end], nodes.weight[root:end]
    is_leaf = column == LEAF
    splits, count = np.flatnonzero(~is_leaf), end - root
    lefts = link[splits] - root
    parent, depth, conditions = np.full(count, -1), np.zeros(count, np.int64), [""] * count
    parent[lefts] = parent[lefts + 1] = splits
    # By node and column: which categories can still come, and last whether a blank can.
    possible: dict[int, dict[int, Flags]] = {0: {}}
    for node, left in zip(splits.tolist(), lefts.tolist(), strict=True):
        above, tested = possible.pop(node), int(column[node])
        right = _sides(trees, root + node, schema)
        for child, comes in (left, ~right), (left + 1, right):
            if schema.numeric[tested]:
                comes[0] = True
            comes &= above.get(tested, True)
            possible[child], depth[child] = above | {tested: comes}, depth[node] + 1
            conditions[child] = _condition(trees, root + node, schema, comes, child > left)

    sums = np.zeros((count, nodes.values.shape[1]))
    sums[is_leaf] = nodes.values[link[is_leaf]] * scale * weight[is_leaf, None]
    for node, left in zip(splits[::-1], lefts[::-1], strict=True):
        sums[node] = sums[left] + sums[left + 1]
    means, gain = sums / weight[:, None], np.full(count, np.nan)
    shares = weight[lefts] / weight[splits]
    gain[splits] = shares * (1 - shares) * ((means[lefts] - means[lefts + 1]) ** 2).sum(axis=1)
    predictions = {"prediction": means[:, output]}
    if classes is not None:
        correct = as_counts(sums.max(axis=1).round(6))
        predictions = {"prediction": classes[sums.round(9).argmax(axis=1)], "correct": correct}
    names = [None if tested == LEAF else schema.names.labels[tested] for tested in column]
    thresholds = nodes.threshold[root:end]
    has_threshold = ~is_leaf & schema.numeric[column] & np.isfinite(thresholds)
    order = np.argsort(depth, kind="stable")  # Single trees are numbered breadth first.
    described = pd.DataFrame(
        {
            "parent": np.append(np.argsort(order), -1)[parent],
            "depth": depth,
            "condition": conditions,
            "category": None,
            "column": pd.Series(names, dtype=object),
            "threshold": np.where(has_threshold, thresholds, np.nan),
            "gain": gain,
            "rows": as_counts(weight),
            **predictions,
        }
    )
    return described.take(order).reset_index(drop=True).rename_axis("node")


def _sides(trees: TreeSum, node: int, schema: Schema) -> Flags:
    """Whether each category goes right, and last a blank. Numbers stand as one category."""
    nodes = trees.nodes
    column, blank_right = nodes.column[node], nodes.blank_right[node]
    if schema.numeric[column]:
        return np.array([False, blank_right])
    groups = np.append(trees.groups[schema.slots[column]], -1)
    bits = int(nodes.threshold[node]) + groups.clip(0)
    right: Flags = np.where(groups < 0, blank_right, nodes.sets[bits >> 3] >> (bits & 7) & 1 == 1)
    return right


def _condition(trees: TreeSum, node: int, schema: Schema, comes: Flags, is_right: bool) -> str:
    """Blanks are spoken of only if the column had some in training."""
    column, threshold = trees.nodes.column[node], trees.nodes.threshold[node]
    book, or_blank = schema.categories[column], " or blank" * bool(comes[-1])
    or_blank *= bool(trees.has_blanks[column])
    if book is None:
        if np.isinf(threshold):
            return "is blank" if is_right == (threshold > 0) else "is not blank"
        return f"{'>' if is_right else '<='} {schema.quantity(column, threshold)}{or_blank}"
    inside, outside = np.flatnonzero(comes[:-1]), np.flatnonzero(~comes[:-1])
    if not len(inside):
        return "is blank"
    if not len(outside):
        return "is anything" if or_blank else "is not blank"
    is_negated = len(outside) < len(inside)
    named = ", ".join(str(book.labels[code]) for code in (outside if is_negated else inside))
    return f"{'not ' * is_negated}in {{{named}}}{or_blank}"
