"""The compiled tree grower.

Each node owns a range of `orders`, whose first row lists its training rows and whose other rows
list them again, sorted by each numeric column with blanks last. Splitting a node partitions
every list stably, so nothing is sorted twice. Scores are n times an entropy: sums of x log2 x.
"""

from typing import Any, NamedTuple

import numpy as np

from ...reasoning.compute.compiling import Flags, Floats, Ints, kernel, kernel_part, u

LEAF = -1
# Gains closer than this many bits are tied, and the earlier column or threshold wins.
_TIE = 1e-11


class Training(NamedTuple):
    codes: Any  # int32, a row for each categorical column
    numbers: Floats  # a row for each numeric column
    y: Any  # int32
    cards: Ints  # by column: its number of categories, or -1 if it is numeric
    slots: Ints  # by column: its row in `codes` or `numbers`
    x_log_x: Floats


class Rules(NamedTuple):
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    min_gain: float


class Nodes(NamedTuple):
    """A tree, breadth first. A node's children are adjacent, in the order of their `branch`."""

    column: Ints
    first_child: Ints
    children: Ints
    branch: Ints  # the category that leads here; under a threshold, 0 is at most and 1 above
    depth: Ints
    start: Ints
    rows: Ints
    threshold: Floats
    gain: Floats
    counts: Ints  # by node and class


class _Scratch(NamedTuple):
    classes: Any  # the class of each of the node's rows
    cells: Any  # rows by category and class; all zero between uses
    sizes: Ints  # rows by category; all zero between uses
    sides: Ints  # rows by class, on either side of a threshold
    child_of: Any  # by training row
    spare: Any
    cursor: Ints  # by child


@kernel_part
def _category_gain(
    data: Training, slot: int, card: int, rows: Any, least: int, work: _Scratch
) -> float:
    """The gain times the node's rows, or -1 if the column cannot split them."""
    codes, cells, x_log_x = data.codes[slot], work.cells, data.x_log_x
    classes = work.sides.shape[1]
    for i in range(len(rows)):
        cells[u((codes[u(rows[i])] + 1) * classes + work.classes[i])] += 1
    for k in range(classes):
        cells[k] = work.sides[0, k] = 0
    score, known, branches, large = 0.0, 0, 0, 0
    # Walk the categories or the rows, whichever are fewer. Each count is cleared as it is read.
    for i in range(min(card, len(rows))):
        code = i if card <= len(rows) else codes[u(rows[i])]
        size = 0
        for k in range(classes):
            count = cells[u((code + 1) * classes + k)]
            cells[u((code + 1) * classes + k)] = 0
            score += x_log_x[u(count)]
            work.sides[0, k] += count
            size += count
        score -= x_log_x[u(size)]
        known += size
        branches += size > 0
        large += size >= least
    for k in range(classes):
        score -= x_log_x[work.sides[0, k]]
    return max(0.0, score + x_log_x[known]) if branches > 1 and large == branches else -1.0


@kernel_part
def _threshold_gain(
    data: Training, slot: int, order: Any, totals: Ints, least: int, work: _Scratch
) -> Any:
    """The best gain times the node's rows, or -1, and the threshold that gives it."""
    numbers, x_log_x = data.numbers[slot], data.x_log_x
    below, above = work.sides[0], work.sides[1]
    known = len(order)
    for k in range(len(totals)):
        below[k], above[k] = 0, totals[k]
    while known and np.isnan(numbers[order[known - 1]]):
        known -= 1
        above[data.y[order[known]]] -= 1
    if known < 2 or numbers[order[0]] == numbers[order[known - 1]]:
        return -1.0, 0.0
    best, place, moved, tie = -1.0, 0, 0.0, _TIE * len(order)
    for i in range(1, known - least + 1):
        k = u(data.y[u(order[u(i - 1)])])
        left, right = below[k], above[k]
        moved += (x_log_x[u(left + 1)] - x_log_x[u(left)]) + (
            x_log_x[u(right - 1)] - x_log_x[u(right)]
        )
        below[k], above[k] = left + 1, right - 1
        score = moved + (x_log_x[u(known)] - x_log_x[u(i)] - x_log_x[u(known - i)])
        if score > best + tie and i >= least and numbers[order[i - 1]] < numbers[order[i]]:
            best, place = score, i
    if place == 0:
        return -1.0, 0.0
    lower, upper = numbers[order[place - 1]], numbers[order[place]]
    middle = lower / 2 + upper / 2
    return max(best, 0.0), middle if lower <= middle < upper else lower


@kernel_part
def _branch(data: Training, column: int, threshold: float, row: int) -> int:
    """The branch that a row takes, or -1 if its cell is blank."""
    if data.cards[column] >= 0:
        return int(data.codes[data.slots[column], row])
    number = data.numbers[data.slots[column], row]
    return -1 if np.isnan(number) else int(number > threshold)


@kernel_part
def _add_children(
    data: Training, nodes: Nodes, node: int, made: int, rows: Any, work: _Scratch
) -> int:
    """Adds a child for each branch that has rows, assigns the rows, and returns their number."""
    column, children = nodes.column[node], 0
    for row in rows:
        branch = work.child_of[row] = _branch(data, column, nodes.threshold[node], row)
        if branch >= 0:
            work.sizes[branch] += 1
    largest = made
    for branch in range(max(data.cards[column], 2)):
        if work.sizes[branch]:
            child = made + children
            nodes.branch[child], nodes.rows[child] = branch, work.sizes[branch]
            nodes.depth[child] = nodes.depth[node] + 1
            largest = child if nodes.rows[child] > nodes.rows[largest] else largest
            work.sizes[branch] = children
            children += 1
    for row in rows:
        branch = work.child_of[row]
        nodes.rows[largest] += branch < 0
        work.child_of[row] = work.sizes[branch] if branch >= 0 else largest - made
        nodes.counts[made + work.child_of[row], data.y[row]] += 1
    start = nodes.start[node]
    for child in range(made, made + children):
        nodes.start[child], work.sizes[nodes.branch[child]] = start, 0
        start += nodes.rows[child]
    nodes.first_child[node], nodes.children[node] = made, children
    return children


@kernel_part
def _partition(nodes: Nodes, node: int, order: Any, work: _Scratch) -> None:
    child_of, spare, first = work.child_of, work.spare, nodes.first_child[node]
    if nodes.children[node] == 2:  # With its cursors in registers, the usual case runs faster.
        left, right = 0, nodes.rows[first]
        for row in order:
            side = child_of[u(row)]
            spare[u(left + side * (right - left))] = row
            left, right = left + 1 - side, right + side
    else:
        for child in range(nodes.children[node]):
            work.cursor[child] = nodes.start[first + child] - nodes.start[node]
        for row in order:
            spare[u(work.cursor[u(child_of[u(row)])])] = row
            work.cursor[u(child_of[u(row)])] += 1
    for i in range(len(order)):
        order[i] = spare[i]


@kernel
def grow(data: Training, rules: Rules, orders: Any, nodes: Nodes, state: Ints, stop: Flags) -> None:
    """Splits nodes until none is left or `nodes` is full. `state`: the next node, the count."""
    count, classes, most_children = len(data.y), nodes.counts.shape[1], 2
    for card in data.cards:
        most_children = max(most_children, card)
    work = _Scratch(
        np.zeros(count, np.int32),
        np.zeros((most_children + 1) * classes, np.int32),
        np.zeros(most_children, np.int64),
        np.zeros((2, classes), np.int64),
        np.zeros(count, np.int32),
        np.zeros(count, np.int32),
        np.zeros(most_children, np.int64),
    )
    while state[0] < state[1] and state[1] + most_children <= len(nodes.column) and not stop[0]:
        node = state[0]
        state[0] += 1
        start, end = nodes.start[node], nodes.start[node] + nodes.rows[node]
        rows, totals = orders[0, start:end], nodes.counts[node]
        nodes.column[node] = LEAF
        is_pure = totals[data.y[rows[0]]] == len(rows)
        if is_pure or len(rows) < rules.min_samples_split or nodes.depth[node] >= rules.max_depth:
            continue
        for i in range(len(rows)):
            work.classes[i] = data.y[u(rows[i])]
        best = rules.min_gain - 2 * _TIE
        for column in range(len(data.cards)):
            slot, card, least = data.slots[column], data.cards[column], rules.min_samples_leaf
            if card >= 0:
                score, threshold = _category_gain(data, slot, card, rows, least, work), np.nan
            else:
                order = orders[1 + slot, start:end]
                score, threshold = _threshold_gain(data, slot, order, totals, least, work)
            if score / len(rows) > best + _TIE and score >= 0:
                best = nodes.gain[node] = score / len(rows)
                nodes.column[node], nodes.threshold[node] = column, threshold
        if nodes.column[node] != LEAF:
            state[1] += _add_children(data, nodes, node, state[1], rows, work)
            for listing in range(len(orders)):
                _partition(nodes, node, orders[listing, start:end], work)


@kernel
def route(data: Training, nodes: Nodes, first: int, last: int, out: Floats, stop: Flags) -> None:
    """Adds up the class shares where rows end. A blank sends a row down every branch in part."""
    pending = np.empty(len(nodes.column), np.int64)
    weights = np.empty(len(nodes.column))
    for row in range(first, last):
        pending[0], weights[0], waiting = 0, 1.0, 1
        while waiting and not stop[0]:
            waiting -= 1
            node, weight = pending[waiting], weights[waiting]
            while nodes.column[node] != LEAF:
                branch = _branch(data, nodes.column[node], nodes.threshold[node], row)
                low = nodes.first_child[node]
                high = low + nodes.children[node]
                if branch < 0:
                    for child in range(low + 1, high):
                        pending[waiting] = child
                        weights[waiting] = weight * nodes.rows[child] / nodes.rows[node]
                        waiting += 1
                    node, weight = low, weight * nodes.rows[low] / nodes.rows[node]
                    continue
                if low + branch < high and nodes.branch[low + branch] == branch:
                    node = low + branch
                    continue
                while high - low > 1:
                    middle = (low + high) >> 1
                    low, high = (middle, high) if nodes.branch[middle] <= branch else (low, middle)
                if nodes.branch[low] != branch:
                    break  # No training row here had this category, so this node answers.
                node = low
            for k in range(out.shape[1]):
                out[row, k] += weight * nodes.counts[node, k] / nodes.rows[node]
