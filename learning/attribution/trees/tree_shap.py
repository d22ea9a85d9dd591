"""TreeSHAP: the exact Shapley values of a sum of trees.

A split on a column that is not in the coalition sends a row both ways, by the training weights.
Let each column be in the coalition with probability t. The expected prediction is then that of a
tree with soft splits, and a column's Shapley value is the integral, over t from 0 to 1, of its
derivative by that column's probability. One pass down and one up give every derivative. They are
polynomials, so Gauss-Legendre quadrature is exact with half as many points as a path has columns.
A row costs O(splits * points), and rows run side by side in the processor's vector lanes.

See Lundberg and others, From Local Explanations to Global Understanding with Explainable AI for
Trees, 2020; and Owen, Multilinear Extensions of Games, 1972.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....datasets.labels import Codes
from ....reasoning._jit.compiler import Flags, Floats, Ints, inlined_part, int64, kernel, uint64

NO_SET = -1
LEFT, RIGHT, BOTH_DONE = range(3)


class Splits(NamedTuple):
    """Two-way trees, one after another. Two children are adjacent, and after their parent."""

    roots: Ints  # by tree, and then the number of nodes
    output: Ints  # by tree: the first of the outputs that its leaves add to
    column: Codes  # negative in a leaf
    link: Codes  # a split's left child, or a leaf's row in `values`
    low: Floats  # cells from `low` to `high` go left
    high: Floats
    first_bit: Ints  # or else, of the set of categories that go right; or NO_SET
    blank_right: Floats  # the share of a row with a blank that goes right
    weight: Floats  # of the training rows
    values: Floats  # by row and output
    sets: NDArray[np.uint8]
    mixes_blanks: bool  # whether any blank goes both ways


class Path(NamedTuple):
    """The state of the walk from the root, at depth 1, to a split. A last axis is the rows'.

    A row's odds are its share in the splits of one player so far, over the training rows' share.
    """

    nodes: Ints  # by depth
    sides: Ints  # by depth: the child that is being visited, or BOTH_DONE
    latest: Ints  # by player: the depth of its latest split, or 0
    earlier: Ints  # by depth: that of the same player's split before this one, or 0
    odds: Floats  # by depth, in the child that is being visited; all 1 at depth 0
    whole_odds: Floats  # by depth: those of any row that has wholly come this way
    right: Floats  # by depth: the row's share that goes right
    pull: Floats  # by depth: how far that is from the training rows', times the earlier odds
    reach: Floats  # by depth and point: the probability of coming here, times the point's weight
    below: Floats  # by depth, side and point: the expected value under a child


@kernel
def measure_paths(trees: Splits, players: Ints, depths: Ints, widths: Ints) -> None:
    """Finds each tree's depth, and the most players that one of its paths tests."""
    parents = np.empty(len(trees.column), np.int64)
    last_seen = np.empty(len(players), np.int64)
    for player in range(len(players)):
        last_seen[player] = -1
    for tree in range(len(depths)):
        parents[trees.roots[tree]] = -1
        for node in range(trees.roots[tree], trees.roots[tree + 1]):
            if trees.column[node] < 0:
                continue
            parents[trees.link[node]] = parents[trees.link[node] + 1] = node
            above, depth, width = node, 0, 0
            while above >= 0:
                player = players[trees.column[above]]
                depth, width = depth + 1, width + (last_seen[player] != node)
                last_seen[player], above = node, parents[above]
            depths[tree], widths[tree] = max(depths[tree], depth), max(widths[tree], width)


@inlined_part
def _training_share(trees: Splits, node: int, side: int) -> float:
    left = trees.link[node]
    return float(trees.weight[left + side] / (trees.weight[left] + trees.weight[left + 1]))


@inlined_part
def _enter(trees: Splits, path: Path, depth: int, cells: Floats) -> None:
    """Puts each row to a split's test."""
    node, right = path.nodes[depth], path.right[depth]
    low, high, first_bit = trees.low[node], trees.high[node], trees.first_bit[node]
    if_blank = trees.blank_right[node]
    if first_bit == NO_SET:
        for row in range(len(cells)):
            is_outside = 1.0 if (cells[row] < low) | (cells[row] > high) else 0.0
            right[row] = is_outside if cells[row] == cells[row] else if_blank
    else:
        for row in range(len(cells)):
            right[row] = if_blank
            if cells[row] == cells[row]:
                bit = first_bit + int64(cells[row])
                right[row] = int64(trees.sets[uint64(bit >> 3)]) >> (bit & 7) & 1
    to_left, to_right = _training_share(trees, node, LEFT), _training_share(trees, node, RIGHT)
    odds, pull = path.odds[path.earlier[depth]], path.pull[depth]
    for row in range(len(cells)):
        pull[row] = odds[row] * (right[row] * to_left - (1 - right[row]) * to_right)


@inlined_part
def _descend(path: Path, depth: int, share: float, points: Floats, mixes: bool) -> None:
    """Takes the rows to a child that has `share` of the training weight."""
    side, right, pull = path.sides[depth], path.right[depth], path.pull[depth]
    odds, whole_odds = path.odds[path.earlier[depth]], path.whole_odds[path.earlier[depth]]
    sign, factor = 2.0 * side - 1, 1 / share
    path.whole_odds[depth] = whole_odds * factor
    for row in range(len(odds)):
        path.odds[depth, row] = odds[row] * ((1 - side) + sign * right[row]) * factor
    for point in range(len(points)):
        t = points[point]
        here, there = path.reach[depth, point], path.reach[depth + 1, point]
        for row in range(len(odds)):
            step = sign * t / (1 - t + t * (odds[row] if mixes else whole_odds))
            there[row] = here[row] * (share + step * pull[row])


@inlined_part
def _leaf_value(values: Floats, direction: Floats, out: Floats) -> None:
    for row in range(len(out)):
        out[row] = values[0] * direction[0, row]
    for output in range(1, len(values)):
        value = values[output]
        if value:
            for row in range(len(out)):
                out[row] += value * direction[output, row]


@inlined_part
def _leave(
    trees: Splits, path: Path, depth: int, points: Floats, terms: Floats, mixes: bool
) -> None:
    """Adds a split's derivative to its player's terms, and hands its expected value up."""
    node, pull = path.nodes[depth], path.pull[depth]
    odds, whole_odds = path.odds[path.earlier[depth]], path.whole_odds[path.earlier[depth]]
    to_right, child = _training_share(trees, node, RIGHT), trees.link[node]
    for point in range(len(points)):
        t = points[point]
        # A leaf's value is the same at every point, and is kept only at the first.
        left = path.below[depth, LEFT, point * (trees.column[child] >= 0)]
        right = path.below[depth, RIGHT, point * (trees.column[child + 1] >= 0)]
        reach, value = path.reach[depth, point], path.below[depth - 1, path.sides[depth - 1], point]
        for row in range(len(terms)):
            inverse = 1 / (1 - t + t * (odds[row] if mixes else whole_odds))
            gap = right[row] - left[row]
            terms[row] += reach[row] * gap * pull[row] * (inverse * inverse)
            value[row] = left[row] + gap * (to_right + t * inverse * pull[row])


@inlined_part
def _walk(
    trees: Splits,
    players: Ints,
    path: Path,
    points: Floats,
    cells: Floats,
    direction: Floats,
    terms: Floats,
) -> None:
    """Depth first. Unless blanks are mixed, odds are whole or 0, which saves a division a row."""
    depth = 1
    while depth:
        node, side = path.nodes[depth], path.sides[depth]
        player, child = players[trees.column[node]], trees.link[node] + side
        if side == LEFT:
            path.earlier[depth], path.latest[player] = path.latest[player], depth
            _enter(trees, path, depth, cells[trees.column[node]])
        if side == BOTH_DONE:
            _leave(trees, path, depth, points, terms[player], trees.mixes_blanks)
            path.latest[player] = path.earlier[depth]
            depth -= 1
            path.sides[depth] += 1
        elif trees.column[child] < 0:
            _leaf_value(trees.values[trees.link[child]], direction, path.below[depth, side, 0])
            path.sides[depth] += 1
        else:
            _descend(path, depth, _training_share(trees, node, side), points, trees.mixes_blanks)
            depth += 1
            path.nodes[depth], path.sides[depth] = child, LEFT


@kernel
def add_shapley_values(
    trees: Splits,
    players: Ints,
    n_points: Ints,
    quadrature: Floats,
    path: Path,
    cells: Floats,
    direction: Floats,
    terms: Floats,
    stop: Flags,
) -> None:
    """Adds to `terms` the Shapley values of the outputs' sum, each weighed by its `direction`.

    `cells`, `direction` and `terms` are by block of rows; by column, output or player; and by row.
    `quadrature` has the points and then the weights of the rule with each number of points.
    """
    for tree, count in enumerate(n_points):
        points, weights = quadrature[count, 0, :count], quadrature[count, 1, :count]
        for point, weight in enumerate(weights):
            for row in range(terms.shape[2]):
                path.reach[1, point, row] = weight
        for block in range(len(terms) if count else 0):
            if stop[0]:
                return
            path.nodes[1], path.sides[0], path.sides[1] = trees.roots[tree], LEFT, LEFT
            outputs = direction[block, trees.output[tree] :]
            _walk(trees, players, path, points, cells[block], outputs, terms[block])
