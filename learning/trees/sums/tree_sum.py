"""A sum of two-way trees: how it is put together, its predictions, and its check on loading."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ....datasets.encoded import Encoded
from ....datasets.labels import Codes
from ....datasets.schema import Schema
from ....reasoning._base.jobs import run_spans
from ....reasoning._base.limits import current_limits
from ....reasoning._jit.compiler import Flags, Floats, writable
from ..._base.array_checks import all_within
from ..structures import LEAF
from .routing import SumNodes, add_leaves, add_up_weights

_MOST_CELLS = 1 << 21  # in a block of rows


class GrownTree(NamedTuple):
    """One tree, by node. The root is first, and two children are adjacent, after their parent."""

    column: NDArray[np.integer]  # or LEAF
    left: NDArray[np.integer]
    threshold: Floats  # larger numbers go right
    blank_right: Flags
    weight: Floats  # read in leaves
    values: Floats  # by node and output; read in leaves
    sets: NDArray[np.uint8]  # by node: a bit for each group of categories that goes right
    output: int = 0  # the first that it adds to


@dataclass(frozen=True, eq=False)
class TreeSum:
    """It predicts a baseline, plus the values of the leaf that a row reaches in each tree."""

    nodes: SumNodes
    baseline: Floats  # by output
    groups: Sequence[Codes]  # by categorical column and category; -1 counts as blank
    has_blanks: Flags  # by column, in training

    @classmethod
    def of(
        cls,
        trees: Sequence[GrownTree],
        baseline: Floats,
        schema: Schema,
        groups: Sequence[NDArray[np.integer]],
        has_blanks: Flags,
    ) -> Self:
        """There must be at least one tree."""
        *fields, output = zip(*trees, strict=True)
        column, left, threshold, blank_right, weight, values, sets = map(np.concatenate, fields)
        sizes = [len(tree.column) for tree in trees]
        roots, is_leaf = np.cumsum([0, *sizes]), column == LEAF
        link = np.where(is_leaf, is_leaf.cumsum() - 1, left + roots[:-1].repeat(sizes))
        groups = [np.array(by_category, np.int32) for by_category in groups]
        has_set = ~is_leaf & ~schema.numeric[column]
        lengths = _set_bytes(~schema.numeric, groups)[column[has_set]]
        threshold = np.where(is_leaf, 0.0, threshold)
        threshold[has_set] = 8 * (lengths.cumsum() - lengths)
        nodes = SumNodes(
            roots,
            np.array(output, np.int64),
            column.astype(np.int32),
            link.astype(np.int32),
            threshold,
            blank_right.astype(bool) & ~is_leaf,
            weight.astype(np.float64),
            values[is_leaf].astype(np.float64),
            sets[has_set][np.arange(sets.shape[1]) < lengths[:, None]],
            ~schema.numeric,
        )
        add_up_weights(nodes.column, nodes.link, nodes.weight)
        return cls(nodes, np.array(baseline, np.float64), groups, np.array(has_blanks, bool))

    def __len__(self) -> int:
        return len(self.nodes.output)

    @cached_property
    def _writable(self) -> SumNodes:
        return SumNodes._make(map(writable, self.nodes))

    @cached_property
    def _set_bytes(self) -> Any:
        return _set_bytes(self.nodes.is_category, self.groups)

    @cached_property
    def _group_cells(self) -> list[Floats]:
        """By category, and last for a blank."""
        return [np.append(np.where(x < 0, np.nan, x), np.nan) for x in self.groups]

    def cells(self, table: Encoded, rows: slice = slice(None)) -> Floats:
        """By column and row, as the tests read them: a category as its group, a blank as NaN."""
        numbers, is_category = table.numbers[:, rows], self.nodes.is_category
        cells = np.empty((len(is_category), numbers.shape[1]))
        numeric = np.flatnonzero(~is_category) if self.groups else slice(None)
        for first in range(0, cells.shape[1], 1000):  # An array's rows are turned within the cache.
            cells[numeric, first : first + 1000] = numbers[:, first : first + 1000]
        for slot, column in enumerate(np.flatnonzero(is_category)):
            self._group_cells[slot].take(table.codes[slot, rows], out=cells[column], mode="wrap")
        return cells

    def predict(
        self, table: Encoded, trees: slice = slice(None), wanted: Flags | None = None
    ) -> Floats:
        """By row and output: the baseline, plus the leaves of a run of the trees.

        If it is given, `wanted` says by tree and row which leaves to add.
        """
        totals, chosen = np.tile(self.baseline, (len(table), 1)), range(len(self))[trees]
        size = len(self.nodes.column) / len(self)
        # A large tree is fetched from memory for each block, so it needs more rows to repay that.
        # A power of two would put a row's cells in the same few places of the cache.
        block = int(min(np.clip(2 * size, 2000, 66_000), 64 + _MOST_CELLS / len(self.has_blanks)))
        nodes, set_bytes = self._writable, self._set_bytes
        at_once = 256 if wanted is None else 1

        def predict_span(first: int, last: int, stop: Flags) -> None:
            space = np.empty((8, min(block, last - first)), np.uint32)
            for start in range(first, last, block):
                span = slice(start, min(start + block, last))
                cells = self.cells(table, span)
                rows = np.arange(cells.shape[1], dtype=np.uint32)
                for tree in chosen[::at_once]:
                    if stop[0]:
                        return
                    if wanted is not None:
                        rows = np.flatnonzero(wanted[tree, span]).astype(np.uint32)
                    last_tree = min(tree + at_once, chosen.stop)
                    add_leaves(nodes, set_bytes, tree, last_tree, cells, rows, totals[span], space)

        seconds_each = 1e-9 * len(chosen) * (np.log2(size) + 1)
        least = min(block, len(table) // current_limits().thread_count() + 1)
        run_spans(predict_span, len(table), seconds_each, "Predicting", least)
        return totals

    def is_sound(self, schema: Schema, outputs: int) -> bool:
        nodes, cards = self.nodes, schema.cards
        return bool(
            np.array_equal(nodes.is_category, ~schema.numeric)
            and self.has_blanks.shape == cards.shape
            and [len(by_category) for by_category in self.groups] == cards[cards >= 0].tolist()
            and all(all_within(x, -1, 2**16 + len(x)) for x in self.groups)
            and self.baseline.shape == (outputs,)
            and nodes.values.shape[1] > 0
            and all_within(nodes.output, 0, outputs - nodes.values.shape[1] + 1)
            and np.isfinite(self.baseline).all()
            and np.isfinite(nodes.values).all()
            and are_trees(nodes)
            and all_within(nodes.column, LEAF, len(cards))
            and all_within(nodes.link[nodes.column == LEAF], 0, len(nodes.values))
            and ((nodes.weight > 0) & (nodes.weight < np.inf)).all()
            and not np.isnan(nodes.threshold).any()
            and self._sets_fit()
        )

    def _sets_fit(self) -> bool:
        nodes = self.nodes
        has_set = (nodes.column != LEAF) & nodes.is_category[nodes.column]
        first_bits = nodes.threshold[has_set]
        lengths = self._set_bytes[nodes.column[has_set]]
        is_inside = (first_bits >= 0) & (first_bits / 8 + lengths <= len(nodes.sets))
        return bool(is_inside.all() and not (first_bits % 8).any())


def are_trees(nodes: SumNodes) -> bool:
    """Whether each node but the roots has one parent, which is before it in its own tree."""
    roots, count = nodes.roots, len(nodes.column)
    by_node = nodes.link, nodes.threshold, nodes.blank_right, nodes.weight
    if not (
        len(roots) == len(nodes.output) + 1 > 1
        and all_within(roots, 0, count + 1)
        and (roots[0], roots[-1]) == (0, count)
        and (np.diff(roots) > 0).all()
        and all(len(array) == count for array in by_node)
    ):
        return False
    splits = np.flatnonzero(nodes.column >= 0)
    left, ends = nodes.link[splits], roots[1:].repeat(np.diff(roots))[splits]
    if not ((splits < left) & (left < ends - 1)).all():
        return False
    is_reached = np.zeros(count, bool)
    is_reached[roots[:-1]] = is_reached[left] = is_reached[left + 1] = True
    return bool(is_reached.all()) and count == 2 * len(splits) + len(nodes.output)


def _set_bytes(is_category: Flags, groups: Sequence[Codes]) -> Any:
    """By column: the length of a set of its groups."""
    lengths = np.zeros(len(is_category), np.int64)
    lengths[is_category] = [by_category.max(initial=0) // 8 + 1 for by_category in groups]
    return lengths
