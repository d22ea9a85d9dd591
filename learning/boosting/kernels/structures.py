"""The arrays and records that boosting works in.

A row's gradient and hessian are rounded to whole numbers, and packed into the high and low halves
of one int64. One addition then updates both in a histogram, and every sum is exact in any order.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....reasoning._base.structs import struct
from ....reasoning._jit.compiler import Flags, Floats, Ints

SQUARED_ERROR, LOGISTIC, SOFTMAX = range(3)
GRADIENTS, ROOT, SPLIT, LEAVES = range(4)  # the passes over the rows
SAMPLED, LEFT_OUT = range(2)  # rows that a tree is fitted to, and rows that only go down it
ABSOLUTE, HESSIAN, SQUARED = range(3)  # sums of the gradients
LEAF = -1
WORD = 8  # bundles of features, a byte each
HESSIAN_BITS = 2**31 - 1

Rows = NDArray[np.uint32]

SETTINGS = struct(
    "loss is_weighted key",
    "width",  # the outputs that one tree adds to
    "is_symmetric max_leaves max_depth min_samples_leaf max_features max_thresholds",
    learning_rate=float,
    l2=float,
    path_smooth=float,
    subsample=float,
)
CURSOR = struct(
    "task",  # the pass over the rows that comes next
    "tree output",  # the tree's number, and the first output that it adds to
    "root nodes",  # where its nodes begin among those kept, and how many it has
    "levels",  # that a symmetric tree has chosen
    "parent",  # the node that is being split
    "counted",  # the node whose histograms the pass fills, or LEAF
    "draws",  # of random numbers
    gradient_scale=float,
    hessian_scale=float,
    dispersion=float,  # the mean gain of a random split, in the rounded units
)
NODE = struct(
    "feature",  # of its best split, or LEAF
    "bin",  # for numbers, the last that goes left
    "left",  # LEAF until it is split
    "depth rows",
    "slot",  # of its histograms
    gain=float,
    weight=float,
)


class Features(NamedTuple):
    """The binned table, twice: to part the rows by one feature, and to count eight at once."""

    cells: NDArray[np.uint8]  # by feature and row
    words: NDArray[np.uint64]  # by eight bundles and row
    starts: Ints  # by feature: its first bin in a histogram; then spare bins
    byte_starts: Ints  # likewise by bundle; then a word's worth of spare bins
    lacking: Ints  # by feature: the bin that its bundle does not count in full, or else its end
    is_category: Flags


class Examples(NamedTuple):
    """The rows. They are cut into shards, which threads can work on apart."""

    target: Floats
    weights: NDArray[np.float32]
    is_held_out: Flags
    scores: Floats  # by output and row
    gradients: NDArray[np.float32]  # likewise
    hessians: NDArray[np.float32]
    packed: Ints  # by the tree's output and row
    order: Rows  # within a shard, each node's rows are together
    spare: Rows
    shards: Ints  # the first row of each, and then the number of rows
    spans: Ints  # by shard, node and SAMPLED or LEFT_OUT: the ends of its rows in `order`
    sums: Floats  # by shard, output, and ABSOLUTE, HESSIAN or SQUARED
    leaf_weights: Floats  # by shard and node


class Trees(NamedTuple):
    """The nodes of the latest rounds' trees, one tree after another."""

    nodes: Any  # of NODE
    values: Floats  # by node and the tree's output
    goes_right: NDArray[np.uint8]  # by node and bin


class Search(NamedTuple):
    """What the search for splits works in."""

    histograms: Ints  # a row for each output of each slot; a leaf's are cumulative by feature
    sums: Ints  # by node and output
    candidates: Ints  # histograms of one feature's categories, in the order of `bins`
    gains: NDArray[np.float32]  # by candidate
    features: Ints  # in the order that they were drawn
    bins: Ints
    keys: Floats  # three rows, by bin
