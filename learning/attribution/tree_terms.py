"""Our trees in the two-way form that TreeSHAP walks, and the running of it on threads."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss

from ...datasets.encoded import Encoded
from ...datasets.labels import BLANK
from ...reasoning._base.jobs import run_spans
from ...reasoning._base.limits import current_limits
from ...reasoning._jit.compiler import Flags, Floats, Ints, writable
from ..trees.structures import IS_BLANK, LEAF, OTHERS, Nodes
from ..trees.sums.routing import SumNodes, add_up_weights
from ..trees.tree import Tree
from .additive import require_affordable
from .trees.tree_shap import NO_SET, Path, Splits, add_shapley_values, measure_paths

_LANES, _VECTOR = 256, 8  # the most rows that walk a tree together, and what they are a multiple of
_MOST_PATH_CELLS = 1 << 22
_SECONDS_PER_POINT = 7e-10  # of one row at one split


def splits_of_sum(nodes: SumNodes) -> Splits:
    has_set = nodes.is_category[nodes.column]
    arrays = (
        nodes.roots,
        nodes.output,
        nodes.column,
        nodes.link,
        np.full(len(nodes.column), -np.inf),
        nodes.threshold,
        np.where(has_set, nodes.threshold, NO_SET).astype(np.int64),
        nodes.blank_right.astype(np.float64),
        nodes.weight,
        nodes.values,
        nodes.sets,
    )
    return Splits._make([*map(writable, arrays), False])


def splits_of_tree(tree: Tree, values: Floats, columns: Ints, cards: Ints) -> Splits:
    """`values` is by node. The tree tests the table's `columns`, which have these `cards`.

    A split of many ways becomes several on the same column, which changes no Shapley value. The
    first sets apart the categories without a branch of their own, and the others halve the rest.
    """
    nodes = tree.nodes
    start, end, middle, node = _runs_of_siblings(nodes)
    is_split, is_halving = middle >= 0, end - start > 1
    column = np.where(is_split, columns[nodes.column[node]], LEAF).astype(np.int32)
    link = np.where(is_split, 2 * is_split.cumsum() - 1, node).astype(np.int32)
    weight = np.where(start < end, nodes.weight[node], 0.0)
    add_up_weights(column, link, weight)
    threshold = np.where(is_halving, nodes.branch[middle.clip(1) - 1], nodes.threshold[node])
    asks_if_blank, has_set = threshold == IS_BLANK, is_split & np.isnan(threshold)
    is_equality = (cards[column] >= 0) & ~is_halving & ~asks_if_blank
    blank_right = np.zeros(len(node))
    mixing = is_split & ~asks_if_blank
    blank_right[mixing] = weight[link[mixing] + 1] / weight[mixing]

    lengths = np.where(has_set, cards[column], 0)
    first_bit = np.where(has_set, lengths.cumsum() - lengths, NO_SET)
    by_parent = np.full(len(values), NO_SET)
    by_parent[node[has_set]] = first_bit[has_set]
    bits, branch = by_parent[tree.parents[1:]], nodes.branch[1:]
    sets = np.ones(lengths.sum(), bool)
    sets[(bits + branch)[(bits != NO_SET) & (branch != OTHERS)]] = False
    return Splits(
        roots=np.array([0, len(node)]),
        output=np.zeros(1, np.int64),
        column=column,
        link=link,
        low=np.where(is_equality, threshold, -np.inf),
        high=np.where(asks_if_blank, -np.inf, threshold),
        first_bit=first_bit,
        blank_right=blank_right,
        weight=weight,
        values=np.array(values, np.float64, order="C"),
        sets=np.packbits(sets, bitorder="little"),
        mixes_blanks=True,
    )


def _runs_of_siblings(nodes: Nodes) -> Any:
    """The two-way tree, breadth first. Each of its nodes stands for a run of siblings.

    Gives each run's start and end; where its two children meet, or -1 in a leaf; and its node. That
    is the parent unless the run has just one. An empty run is a row's end at that parent.
    """
    first, last = nodes.first_child, nodes.first_child + nodes.n_children
    named = last - (nodes.branch[last - 1] == OTHERS)
    cut = np.where(nodes.column == LEAF, -1, np.where(np.isnan(nodes.threshold), named, first + 1))
    start, end, parent = np.array([[0], [1], [0]])
    levels = []
    while len(start):
        is_one, is_many = end - start == 1, end - start > 1
        node: Any = np.where(is_one, start, parent)
        middle = np.where(is_one, cut[node], np.where(is_many, (start + end) // 2, -1))
        levels.append((start, end, middle, node))
        low, high = np.where(is_one, first[node], start), np.where(is_one, last[node], end)
        splits = np.flatnonzero(middle >= 0)
        ends = np.column_stack([low, middle, high])[splits]
        start, end, parent = ends[:, :2].ravel(), ends[:, 1:].ravel(), node[splits].repeat(2)
    return np.hstack(levels)


def plain_cells(table: Encoded, rows: slice) -> Floats:
    """By column and row: a category as its code, and a blank as NaN."""
    numbers, codes = table.numbers[:, rows], table.codes[:, rows]
    cells = np.empty((len(table.schema.names), numbers.shape[1]))
    cells[table.schema.numeric] = numbers
    cells[~table.schema.numeric] = np.where(codes == BLANK, np.nan, codes)
    return cells


def expected_value(trees: Splits, outputs: int) -> Floats:
    """The mean of the trees' sum over their training rows."""
    leaves = np.flatnonzero(trees.column == LEAF)
    tree = trees.roots.searchsorted(leaves, "right") - 1
    weights, links = trees.weight[leaves], trees.link[leaves]
    shares, first = weights / np.bincount(tree, weights)[tree], trees.output[tree]
    means = np.zeros(outputs)
    for place, values in enumerate(trees.values.T):
        means += np.bincount(first + place, shares * values[links], outputs)
    return means


def tree_terms(
    parts: Sequence[Splits], cells: Callable[[slice], Floats], players: Ints, direction: Floats
) -> Floats:
    """By row and player. `players` says which of them each of the table's columns belongs to."""
    players, n_players = np.array(players, np.int64), int(players.max()) + 1
    n_points, depth, seconds_each = [], 0, 0.0
    for trees in parts:
        depths, widths = np.zeros((2, len(trees.output)), np.int64)
        measure_paths(trees, players, depths, widths)
        n_points.append((widths + 1) // 2)
        depth = max(depth, depths.max())
        seconds_each += _SECONDS_PER_POINT * (np.diff(trees.roots) // 2) @ (n_points[-1] + 3)
    threads = current_limits().thread_count()
    require_affordable(len(direction), seconds_each / threads)
    quadrature = _quadrature(max(counts.max() for counts in n_points))
    terms = np.empty((len(direction), n_players))

    def walk(first: int, last: int, stop: Flags) -> None:
        lanes = _even_lanes(last - first, depth * quadrature.shape[2])
        path = _empty_path(depth + 2, n_players, quadrature.shape[2], lanes)
        given = _blocks(cells(slice(first, last)), lanes), _blocks(direction[first:last].T, lanes)
        found = np.zeros((len(given[0]), n_players, lanes))
        for trees, counts in zip(parts, n_points, strict=True):
            add_shapley_values(trees, players, counts, quadrature, path, *given, found, stop)
        terms[first:last] = found.transpose(0, 2, 1).reshape(-1, n_players)[: last - first]

    least = min(_LANES, len(terms) // threads + 1)
    run_spans(walk, len(terms), seconds_each + 1e-8 * len(players), "Explaining", least)
    return terms


def _even_lanes(rows: int, cells_each: int) -> int:
    """So that the last block is nearly full."""
    most = min(_LANES, 1 + _MOST_PATH_CELLS // (1 + cells_each))
    return _VECTOR * math.ceil(max(rows, 1) / math.ceil(max(rows, 1) / most) / _VECTOR)


def _blocks(by_row: Floats, lanes: int) -> Any:
    """The last axis is cut into blocks, which come first. Zeros fill the last block."""
    padded = np.pad(by_row, [(0, 0), (0, -by_row.shape[1] % lanes)])
    return padded.reshape(len(padded), padded.shape[1] // lanes, lanes).transpose(1, 0, 2).copy()


def _quadrature(most: int) -> Floats:
    rules = np.zeros((most + 1, 2, most + 1))
    for count in range(1, most + 1):
        points, weights = leggauss(count)
        rules[count, :, :count] = (points + 1) / 2, weights / 2
    return rules


def _empty_path(depths: int, players: int, points: int, lanes: int) -> Path:
    return Path(
        nodes=np.zeros(depths, np.int64),
        sides=np.zeros(depths, np.int64),
        latest=np.zeros(players, np.int64),
        earlier=np.zeros(depths, np.int64),
        odds=np.ones((depths, lanes)),
        whole_odds=np.ones(depths),
        right=np.empty((depths, lanes)),
        pull=np.empty((depths, lanes)),
        reach=np.empty((depths, points, lanes)),
        below=np.empty((depths, 2, points, lanes)),
    )
