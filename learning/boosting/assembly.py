"""The boosters' trees as one sum, with tests of raw cells in place of tests of bins."""

from typing import Any

import numpy as np

from ...datasets.schema import Schema
from ...reasoning._jit.compiler import Floats, Ints
from ..binning.bins import Bytes
from ..trees.sums.tree_sum import GrownTree, TreeSum
from .features import FeatureSet
from .kernels.structures import LEAF, Trees
from .problem import Problem


def assemble(
    grown: list[list[Trees]], rounds: int, features: FeatureSet, schema: Schema, problem: Problem
) -> tuple[TreeSum, Floats]:
    """The boosters' mean, round after round; and each column's share of the gains."""
    parts = [part for strides in grown for part in strides]
    nodes, values, bits = map(np.concatenate, zip(*parts, strict=True))
    is_split = nodes["left"] != LEAF
    feature = np.where(is_split, nodes["feature"], LEAF)
    column = np.where(is_split, features.columns[feature], LEAF)
    groups, sets, blank_right = _category_sets(feature, bits, features, schema)
    threshold, steps = features.edges[feature, nodes["bin"]], values * (problem.unit / len(grown))
    fields = column, nodes["left"], threshold, blank_right, nodes["weight"], steps, sets
    roots = [*np.flatnonzero(nodes["depth"] == 0).tolist(), len(nodes)]
    numbers = np.arange(len(roots) - 1).reshape(len(grown), rounds, -1)
    outputs = numbers.shape[2]  # with trees of their own
    trees = [
        GrownTree._make([*[x[roots[tree] : roots[tree + 1]] for x in fields], tree % outputs])
        for tree in numbers.swapaxes(0, 1).ravel().tolist()
    ]
    gains = np.bincount(column[is_split], nodes["gain"][is_split], len(schema.names))
    baseline = problem.origin + problem.baseline
    summed = TreeSum.of(trees, baseline, schema, groups, features.has_blanks)
    return summed, gains / float(gains.sum() or 1)


def _category_sets(
    feature: Ints, bits: Bytes, features: FeatureSet, schema: Schema
) -> tuple[list[Any], Bytes, Any]:
    """Each column's groups of categories; and by node, those that go right, and if blanks do."""
    groupings = [features.groups(x) for x in np.flatnonzero(~schema.numeric).tolist()]
    group_bins = {number: bins for _, some in groupings for number, bins in some.items()}
    sets = np.zeros(
        (len(feature), max(map(len, group_bins.values()), default=0) // 8 + 1), np.uint8
    )
    blank_right = bits[:, 0] & 1
    for number in group_bins.keys() & np.unique(feature).tolist():
        bins, users = group_bins[number], np.flatnonzero(feature == number)
        size = max(2, features.sizes[number])
        goes_right = np.unpackbits(bits[users], axis=1, count=size, bitorder="little")
        packed = np.packbits(goes_right[:, bins], axis=1, bitorder="little")
        sets[users, : packed.shape[1]] = packed
        blank_right[users] = goes_right[:, features.category_bins[number][-1]]
    return [groups for groups, _ in groupings], sets, blank_right
