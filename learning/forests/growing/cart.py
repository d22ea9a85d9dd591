"""One tree of a random forest, grown depth first.

See Breiman, Friedman, Olshen and Stone, Classification and Regression Trees, 1984.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....datasets.labels import Codes
from ....reasoning._jit.compiler import (
    UNCOUNTED,
    Flags,
    Floats,
    Ints,
    inlined_part,
    int64,
    kernel,
    summing_part,
    uint64,
)
from ....reasoning._jit.random import splitmix64, uniform
from .splits import Histogram, Node, Ranks, best_split, gain_of_side

_PRIOR_ROWS = 10.0
_uncounted: Any = partial(kernel, **UNCOUNTED)  # Counting references to slices is slow.


class RankedTable(NamedTuple):
    ranks: Ranks  # by column and row: a number's rank or a category's group, from 1; 0 if blank
    distinct: Floats  # each numeric column's values in order, after -inf
    starts: Ints  # by column: its place in `distinct`, or its row in a tree's `orders`
    groups: Ints  # by column: its number of groups of categories, or -1
    is_flag: Flags  # by column: whether it has two values and no blanks, as one-hot columns do


class Settings(NamedTuple):
    classes: int  # 0 for regression
    max_features: int
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int


class Bag(NamedTuple):
    """Room for a tree's rows. Each array has two copies, and a split parts one into the other."""

    rows: Codes
    weights: Floats
    targets: Floats


class Growing(NamedTuple):
    """A tree's part of `SumNodes`. A leaf of one class has -1 less that class as its link."""

    column: Codes
    link: Codes
    threshold: Floats
    blank_right: Flags
    weight: Floats
    values: Floats
    sets: NDArray[np.uint8]
    gains: Floats  # by column


class Workspace(NamedTuple):
    histogram: Histogram
    ranks: Ranks  # of a node's rows: in the column that is being tried, and in the best so far
    amounts: Floats
    outputs: Ranks
    shares: Floats
    present: Ints  # the classes in the node
    places: Ints  # by class: its place among those, or -1
    columns: Ints  # in the order that they are tried
    pending: Ints  # for each node that waits: its number, depth, range in the bag, and constants


@kernel
def fill_bag(weights: Floats, targets: Floats, bag: Bag) -> int:
    """Puts in the rows that have weight, and returns their number. It needs room for one more."""
    count = 0
    for row in range(len(weights)):
        place = uint64(count)
        bag.rows[0, place], bag.weights[0, place] = row, weights[row]
        bag.targets[0, place] = targets[row]
        count += weights[row] > 0
    return count


@kernel
def category_means(table: RankedTable, bag: Bag, count: int, scores: Floats, means: Floats) -> None:
    """By categorical column and group: the mean target in the bag, less that of all its rows.

    If there are `scores`, they stand for the classes. A group with few rows is drawn towards 0.
    """
    amounts, weight, total = bag.targets[1], 0.0, 0.0
    for place in range(count):
        target = bag.targets[0, place]
        amounts[place] = bag.weights[0, place] * (scores[int(target)] if len(scores) else target)
        weight, total = weight + bag.weights[0, place], total + amounts[place]
    sums = np.empty((4, means.shape[1], 2))  # Rows take these in turn, so that none has to wait.
    for column, groups in enumerate(table.groups):
        if groups < 0:
            continue
        for group in range(groups + 1):
            for copy in range(4):
                sums[copy, group, 0] = sums[copy, group, 1] = 0
        cells, by_group = table.ranks[column], means[table.starts[column]]
        for place in range(count):
            cell = uint64(cells[uint64(bag.rows[0, place])])
            sums[place & 3, cell, 0] += bag.weights[0, place]
            sums[place & 3, cell, 1] += amounts[place]
        for group in range(1, groups + 1):
            own_weight = own_total = 0.0
            for copy in range(4):
                own_weight += sums[copy, group, 0]
                own_total += sums[copy, group, 1]
            by_group[group] = (own_total - own_weight * total / weight) / (own_weight + _PRIOR_ROWS)


@summing_part
def _summarise_numbers(weights: Floats, targets: Floats, amounts: Floats) -> Any:
    """The weight, the mean, and whether the targets differ."""
    weight, total, differ = 0.0, 0.0, False
    for row in range(len(weights)):
        weight += weights[row]
        total += weights[row] * (targets[row] - targets[0])
        differ |= targets[row] != targets[0]
    mean = targets[0] + total / weight
    for row in range(len(weights)):
        amounts[row] = weights[row] * (targets[row] - mean)
    return weight, mean, differ


@inlined_part
def _summarise_classes(weights: Floats, targets: Floats, space: Workspace) -> Any:
    """The weight, and the number of classes. Only those in the node take room in its histograms."""
    weight, count = 0.0, 0
    for row in range(len(weights)):
        code = uint64(targets[row])
        if space.places[code] < 0:
            space.places[code], space.present[count], space.shares[count] = count, code, 0.0
            count += 1
        space.outputs[row] = place = space.places[code]
        space.shares[uint64(place)] += weights[row]
        weight += weights[row]
    for place in range(count):
        space.places[space.present[place]] = -1
        space.shares[place] /= weight
    if count == 2:  # Gini impurity is then twice the variance of either class.
        for row in range(len(weights)):
            space.amounts[row] = weights[row] * (space.outputs[row] - space.shares[1]) * 2**0.5
    return weight, count


@inlined_part
def _gather(table: RankedTable, orders: Ranks, column: int, rows: Codes, ranks: Ranks) -> Any:
    """Copies the rows' ranks in a column, and returns their extent, as `best_split` takes it."""
    cells, is_category = table.ranks[uint64(column)], table.groups[uint64(column)] >= 0
    order = orders[uint64(table.starts[uint64(column)] * is_category)]
    lowest, before, highest = int64(2**31), uint64(2**31), int64(0)
    for place in range(len(rows)):
        cell = cells[np.uint32(rows[place])]
        ranks[place] = rank = int64(order[np.uint32(cell)] if is_category else cell)
        lowest, highest = min(lowest, rank), max(highest, rank)
        before = min(before, uint64(rank - 1))  # A blank wraps round, and so is passed over.
    return lowest, int64(before), highest


@inlined_part
def _flagged(cells: Ranks, rows: Codes, places: Ranks) -> Any:
    """Lists the places of the rows that have a flag's second value, and returns their number."""
    count = int64(0)
    for place in range(len(rows)):
        places[uint64(count)] = place
        count += cells[np.uint32(rows[place])] - 1
    return count


@inlined_part
def _choose_split(
    table: RankedTable,
    orders: Ranks,
    rows: Codes,
    node: Node,
    space: Workspace,
    constants: int,
    tries: int,
    key: int,
) -> Any:
    """Tries some columns at random, and then more until one can split the node.

    The first `constants` columns are known to have one value, and use up a try without a look. More
    are moved there as they are found, and the others that have been tried go to the end.
    """
    best, chosen, spare = (-1.0, int64(0), False), int64(-1), int64(0)
    columns, undrawn, end = space.columns, constants, len(space.columns)
    for tried in range(len(columns)):
        if chosen >= 0 and (tried >= tries or len(rows) == 2):
            break
        place = constants + int64(uniform(key, tried) * (len(columns) - tried)) - undrawn
        if place < constants:
            undrawn -= 1
            continue
        column, ranks = columns[place], space.ranks[spare, : len(rows)]
        if table.is_flag[column]:  # It has one split, which needs no histogram.
            count = _flagged(table.ranks[column], rows, ranks)
            is_constant = count == 0 or count == len(rows)
        else:
            extent = _gather(table, orders, column, rows, ranks)
            is_constant = extent[0] == extent[2]
        if is_constant:
            columns[place], columns[constants] = columns[constants], column
            constants += 1
            continue
        end -= 1
        columns[place], columns[end] = columns[end], column
        if table.is_flag[column]:
            split = gain_of_side(space.histogram, node, ranks[:count]), int64(1), False
        else:
            split = best_split(space.histogram, node, ranks, extent)
        if split[0] > best[0]:
            best, chosen, spare = split, column, 1 - spare
    if chosen >= 0 and table.is_flag[chosen]:
        _gather(table, orders, chosen, rows, space.ranks[1 - spare])
    return chosen, best, 1 - spare, constants


@inlined_part
def _partition(bag: Bag, side: int, low: int, ranks: Ranks, cut: int, blank_right: bool) -> Any:
    """The number and weight of the rows on the left, and the ranks on either side of the gap."""
    left, right, weight, below, above = low, low + len(ranks) - 1, 0.0, 0, 2**31
    for place in range(len(ranks)):
        rank, source = int64(ranks[place]), uint64(low + place)
        goes_left = int64(uint64(rank - blank_right) <= uint64(cut - blank_right))
        to = uint64(right + (left - right & -goes_left))
        bag.rows[1 - side, to] = bag.rows[side, source]
        bag.weights[1 - side, to] = bag.weights[side, source]
        bag.targets[1 - side, to] = bag.targets[side, source]
        left, right = left + goes_left, right - 1 + goes_left
        weight += goes_left * bag.weights[side, source]
        below = max(below, rank & -goes_left)
        above = min(above, rank + (int64(rank <= cut) << 31))
    return left - low, weight, below, above


@inlined_part
def _write_set(sets: NDArray[np.uint8], start: int, order: Ranks, highest_left: int) -> int:
    """Returns where the next set starts."""
    for byte in range(len(order) // 8 + (len(order) % 8 > 0)):
        bits = 0
        for bit, rank in enumerate(order[8 * byte : 8 * byte + 8]):
            bits |= int64(rank > highest_left) << bit
        sets[start] = bits
        start += 1
    return start


@inlined_part
def _threshold(distinct: Floats, below: int, above: int) -> float:
    """Midway between two numbers, if there is room."""
    middle: float = distinct[below] / 2 + distinct[above] / 2
    return middle if middle < distinct[above] else distinct[below]


@inlined_part
def _has_blank(ranks: Ranks) -> bool:
    found = False
    for row in range(len(ranks)):
        found |= ranks[row] == 0
    return found


@_uncounted  # type: ignore[untyped-decorator]
def grow(
    table: RankedTable,
    orders: Ranks,
    bag: Bag,
    n_rows: int,
    settings: Settings,
    key: int,
    space: Workspace,
    tree: Growing,
    stop: Flags,
) -> tuple[int, int, int]:
    """Returns how many nodes, rows of values and bytes of sets it wrote.

    `orders` ranks each categorical column's groups, which are then split as numbers are.
    """
    nodes, values, set_bytes = int64(1), int64(0), int64(0)
    space.pending[0, 0] = space.pending[0, 1] = space.pending[0, 2] = space.pending[0, 4] = 0
    space.pending[0, 3], waiting = n_rows, int64(1)
    while waiting and not stop[0]:
        waiting -= 1
        number, depth, low, high, constants = space.pending[waiting]
        side, column, mean, present = depth & 1, int64(-1), 0.0, int64(0)
        weights, targets = bag.weights[side, low:high], bag.targets[side, low:high]
        if settings.classes > 2:
            weight, present = _summarise_classes(weights, targets, space)
            is_mixed = present > 1
        else:  # Two classes are split as the numbers 0 and 1 are.
            weight, mean, is_mixed = _summarise_numbers(weights, targets, space.amounts)
        if is_mixed and depth < settings.max_depth and high - low >= settings.min_samples_split:
            shares, least = space.shares[: present if present > 2 else 1], settings.min_samples_leaf
            node = Node(weights, space.amounts, space.outputs, shares, weight, float(least))
            rows, node_key = bag.rows[side, low:high], int64(splitmix64(key, number) >> uint64(1))
            column, (gain, cut, blank_right), copy, constants = _choose_split(
                table, orders, rows, node, space, constants, settings.max_features, node_key
            )
        tree.column[number], tree.weight[number] = column, weight
        tree.threshold[number], tree.blank_right[number] = 0.0, False
        if column < 0 and settings.classes and not is_mixed:
            tree.link[number] = -1 - int64(targets[0])
        elif column < 0:
            for k in range(tree.values.shape[1]):
                tree.values[values, k] = 1 - mean if settings.classes == 2 and not k else mean
            for place in range(present):
                tree.values[values, space.present[place]] = space.shares[place]
            tree.link[number], values = values, values + 1
        else:
            ranks, start = space.ranks[copy, : high - low], table.starts[column]
            count, left_weight, below, above = _partition(bag, side, low, ranks, cut, blank_right)
            if table.groups[column] < 0:
                tree.threshold[number] = _threshold(table.distinct[start:], below, above)
            else:
                order = orders[start, 1 : table.groups[column] + 1]
                highest_left = (below + above) // 2 if below else below
                tree.threshold[number] = 8 * set_bytes
                set_bytes = _write_set(tree.sets, set_bytes, order, highest_left)
            is_right_heavier = 2 * left_weight < weight
            tree.blank_right[number] = blank_right if _has_blank(ranks) else is_right_heavier
            tree.link[number] = nodes
            tree.gains[column] += gain * weight
            right, left = space.pending[waiting], space.pending[waiting + 1]
            left[0], left[1], left[2], left[3] = nodes, depth + 1, low, low + count
            right[0], right[1], right[2], right[3] = nodes + 1, depth + 1, low + count, high
            left[4] = right[4] = constants
            nodes, waiting = nodes + 2, waiting + 2
    return nodes, values, set_bytes
