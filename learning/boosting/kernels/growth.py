"""The rounds of boosting: each tree is grown best first, by passes over the rows.

The loop can stop before a long pass, so that Python may share it among threads, and then resume.
"""

from typing import Any

from ....reasoning._jit.compiler import Ints, inlined_part, int64, kernel, kernel_part, uint64
from ....reasoning._jit.random import splitmix64
from .passes import (
    add_value,
    count_rows,
    differentiate,
    pack,
    partition,
    sample_rows,
    total_weight,
    weigh,
)
from .splits import find_split, first_with, mass
from .structures import (
    ABSOLUTE,
    GRADIENTS,
    HESSIAN,
    LEAF,
    LEAVES,
    ROOT,
    SAMPLED,
    SPLIT,
    SQUARED,
    SQUARED_ERROR,
    Examples,
    Features,
    Search,
    Trees,
    gradient_of,
    hessian_of,
)

START, RESUME = -1, -2  # in place of a thread's number
_LARGEST_STEP = 10.0  # in log odds. Newton's step has no bound where a class is all but ruled out.


@kernel
def boost(
    features: Features,
    examples: Examples,
    trees: Trees,
    search: Search,
    all_settings: Any,
    cursors: Any,
    last_tree: int,
    least_shared: int,
    thread: int,
    threads: int,
) -> bool:
    """Grows the trees before `last_tree`, or stops and returns True at a pass that is to be shared.

    That is one of `least_shared` rows or more. Each of the `threads` is then to call it with its
    number, before one call to RESUME.
    """
    settings, cursor = all_settings[0], cursors[0]
    while cursor.tree < last_tree:
        if thread == START:
            is_split = cursor.task == SPLIT
            rows = (
                trees.nodes[cursor.root + cursor.parent].rows if is_split else len(examples.order)
            )
            if rows >= least_shared:
                return True
        parts = 1 if thread == START else threads
        if thread != RESUME:
            _pass_over_rows(
                features, examples, trees, search, settings, cursor, max(thread, 0), parts
            )
        if thread >= 0:
            break
        _after_pass(features, examples, trees, search, settings, cursor, parts)
        thread = START
    return False


@inlined_part
def _pass_over_rows(
    features: Features,
    examples: Examples,
    trees: Trees,
    search: Search,
    settings: Any,
    cursor: Any,
    thread: int,
    threads: int,
) -> None:
    """Does the cursor's task on one thread's shards."""
    nodes, order, shards = trees.nodes[cursor.root :], examples.order, len(examples.spans)
    histogram = search.histograms[settings.max_leaves + thread - 1]
    if cursor.counted != LEAF:
        if thread == 0:
            histogram = search.histograms[nodes[cursor.counted].histogram]
        for k in range(len(histogram)):
            for place in range(histogram.shape[1]):
                histogram[k, place] = 0
    for shard in range(shards * thread // threads, shards * (thread + 1) // threads):
        first, last, spans = (
            examples.shards[shard],
            examples.shards[shard + 1],
            examples.spans[shard],
        )
        if cursor.task == GRADIENTS:
            differentiate(
                settings.loss,
                examples.target[first:last],
                examples.scores,
                first,
                examples.gradients,
            )
            for k in range(len(examples.scores)):
                g, h = examples.gradients[k, 0][first:last], examples.gradients[k, 1][first:last]
                weigh(g, h, examples.weights[first:last], examples.sums[shard, k])
        elif cursor.task == ROOT:
            for k in range(len(histogram)):
                g, h = (
                    examples.gradients[cursor.output + k, 0],
                    examples.gradients[cursor.output + k, 1],
                )
                pack(g[first:last], h[first:last], cursor, examples.packed[k][first:last])
            key = int64(splitmix64(~settings.key, cursor.tree) >> uint64(1))
            middle = first + sample_rows(
                first, examples.is_held_out[first:last], settings.subsample, key, order[first:last]
            )
            spans[0, 0, 0], spans[0, 0, 1], spans[0, 1, 0], spans[0, 1, 1] = (
                first,
                middle,
                middle,
                last,
            )
        elif cursor.task == SPLIT:
            parent = nodes[cursor.parent]
            cells, goes_right = (
                features.cells[parent.feature],
                trees.goes_right[cursor.root + cursor.parent],
            )
            for kind in range(2):
                low, high = spans[cursor.parent, kind, 0], spans[cursor.parent, kind, 1]
                middle = low + partition(cells, goes_right, order[low:high], examples.spare[first:])
                spans[parent.left, kind, 0], spans[parent.left, kind, 1] = low, middle
                spans[parent.left + 1, kind, 0], spans[parent.left + 1, kind, 1] = middle, high
        else:
            for node in range(cursor.nodes):
                examples.leaf_weights[shard, node] = 0
                for kind in range(2 if nodes[node].left == LEAF else 0):
                    rows = order[spans[node, kind, 0] : spans[node, kind, 1]]
                    examples.leaf_weights[shard, node] += (
                        total_weight(rows, examples.weights) if settings.is_weighted else len(rows)
                    )
                    for k in range(len(histogram)):
                        add_value(
                            rows,
                            trees.values[cursor.root + node, k],
                            examples.scores[cursor.output + k],
                        )
        if cursor.counted != LEAF:
            rows = order[spans[cursor.counted, SAMPLED, 0] : spans[cursor.counted, SAMPLED, 1]]
            for k in range(len(histogram)):
                count_rows(features, rows, examples.packed[k], histogram[k])


@inlined_part
def _after_pass(
    features: Features,
    examples: Examples,
    trees: Trees,
    search: Search,
    settings: Any,
    cursor: Any,
    threads: int,
) -> None:
    """Takes in what a pass has found, and sets the next task."""
    nodes, width = trees.nodes[cursor.root :], len(examples.packed)
    if cursor.task == LEAVES:
        for node in range(cursor.nodes):
            nodes[node].weight = 0
            for shard in range(len(examples.spans)):
                nodes[node].weight += examples.leaf_weights[shard, node]
        cursor.tree, cursor.root = cursor.tree + 1, cursor.root + cursor.nodes
        cursor.output = (cursor.output + width) % len(examples.scores)
        if cursor.output == 0:
            cursor.task = GRADIENTS
            return
    if cursor.task == LEAVES or cursor.task == GRADIENTS:
        _set_scales(examples.sums, width, cursor)
        _make_leaf(trees.nodes[cursor.root], int64(0), int64(0))
        cursor.task, cursor.nodes, cursor.counted, cursor.parent = ROOT, 1, 0, 0
        return
    histogram = search.histograms[nodes[cursor.counted].histogram]
    for thread in range(1, threads):
        _add(histogram, search.histograms[settings.max_leaves + thread - 1], int64(1))
    _accumulate(histogram, features.starts[: len(features.cells) + 1])
    if cursor.task == SPLIT:
        _add(search.histograms[nodes[cursor.parent].histogram], histogram, int64(-1))
    for number in range(max(cursor.nodes - 2, 0), cursor.nodes):
        node, values = nodes[number], trees.values[cursor.root + number]
        for shard in range(len(examples.spans)):
            node.rows += (
                examples.spans[shard, number, SAMPLED, 1]
                - examples.spans[shard, number, SAMPLED, 0]
            )
        for k in range(width):
            sums = search.histograms[node.histogram, k, features.starts[1] - uint64(1)]
            value = _leaf_value(sums, settings, cursor)
            if number:
                pull = settings.smoothing / (node.rows + settings.smoothing)
                value += pull * (trees.values[cursor.root + cursor.parent, k] - value)
            values[k] = value
        has_room = node.depth < settings.max_depth and cursor.nodes < 2 * settings.max_leaves - 1
        if has_room and node.rows >= 2 * settings.min_samples_leaf:
            find_split(
                features, search, settings, cursor, node, trees.goes_right[cursor.root + number]
            )
    best = LEAF
    for number in range(cursor.nodes if cursor.nodes < 2 * settings.max_leaves - 1 else 0):
        is_open = nodes[number].left == LEAF and nodes[number].feature != LEAF
        if is_open and (best == LEAF or nodes[number].gain > nodes[best].gain):
            best = number
    cursor.task, cursor.counted, cursor.parent = LEAVES, LEAF, best
    if best != LEAF:
        _split(
            features,
            examples,
            nodes,
            search.histograms[nodes[best].histogram],
            cursor,
            trees.goes_right[cursor.root + best],
        )


@kernel_part
def _set_scales(sums: Any, width: int, cursor: Any) -> None:
    """The finest rounding at which no sum overflows its half of a word."""
    absolute = hessian = 1e-100
    squared = 0.0
    for k in range(cursor.output, cursor.output + width):
        absolute_here = hessian_here = 0.0
        for shard in range(len(sums)):
            absolute_here += sums[shard, k, ABSOLUTE]
            hessian_here += sums[shard, k, HESSIAN]
            squared += sums[shard, k, SQUARED]
        absolute, hessian = max(absolute, absolute_here), max(hessian, hessian_here)
    hessian = max(hessian, 1e-3)
    cursor.gradient_scale, cursor.hessian_scale = 2.0**30 / absolute, 2.0**30 / hessian
    cursor.dispersion = squared * cursor.gradient_scale**2 / (2.0**30 * width)


@inlined_part
def _make_leaf(node: Any, depth: int, histogram: int) -> None:
    node.feature = node.left = LEAF
    node.depth, node.histogram, node.rows = depth, histogram, 0


@inlined_part
def _leaf_value(sums: int, settings: Any, cursor: Any) -> float:
    hessian = (hessian_of(sums) + 1e-3) / cursor.hessian_scale + settings.l2
    step = -gradient_of(sums) / cursor.gradient_scale / hessian
    if settings.loss != SQUARED_ERROR:
        step = min(max(step, -_LARGEST_STEP), _LARGEST_STEP)
    return float(settings.learning_rate * step)


@kernel_part
def _add(histogram: Ints, other: Ints, sign: int) -> None:
    for k in range(len(histogram)):
        for place in range(histogram.shape[1]):
            histogram[k, place] += other[k, place] if sign > 0 else -other[k, place]


@kernel_part
def _accumulate(histogram: Ints, starts: Any) -> None:
    for k in range(len(histogram)):
        for feature in range(len(starts) - 1):
            running = 0
            for place in range(starts[feature], starts[feature + 1]):
                running += histogram[k, place]
                histogram[k, place] = running


@inlined_part
def _split(
    features: Features,
    examples: Examples,
    nodes: Any,
    histogram: Ints,
    cursor: Any,
    goes_right: Any,
) -> None:
    """Gives the cursor's parent two children. The larger's histogram will be found by subtraction."""
    node = nodes[cursor.parent]
    start, end = int64(features.starts[node.feature]), int64(features.starts[node.feature + 1])
    if not features.is_category[node.feature]:
        after = (
            first_with(histogram, start + node.bin, end, mass(histogram, start + node.bin) + 1)
            - start
        )
        if node.bin:  # Between the two sides' numbers, the middle is fairest.
            node.bin = after - 1 if start + after == end else (node.bin + after - 1) // 2
        for b in range(end - start):
            goes_right[b] = b > node.bin
        goes_right[0] = node.blank_right
    cells, step, lead = features.cells[node.feature], node.rows // 24 + 1, 0
    for shard in range(len(examples.spans)):  # A few rows tell which side is the larger.
        span = examples.spans[shard, cursor.parent, SAMPLED]
        for place in range(span[0], span[1], step):
            lead += 2 * int64(goes_right[cells[examples.order[uint64(place)]]]) - 1
    node.left, smaller = cursor.nodes, int64(lead < 0)
    node.gain *= cursor.hessian_scale / cursor.gradient_scale**2
    _make_leaf(nodes[node.left + smaller], node.depth + 1, (cursor.nodes + 1) // 2)
    _make_leaf(nodes[node.left + 1 - smaller], node.depth + 1, node.histogram)
    cursor.task, cursor.counted, cursor.nodes = SPLIT, node.left + smaller, cursor.nodes + 2
