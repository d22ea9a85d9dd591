"""The loop of boosting: a pass over the rows, and then the steps that choose the next pass.

It can stop before a long pass, so that Python may share that among threads, and then resume.
"""

from typing import Any

from ....reasoning._jit.compiler import UNCOUNTED, Function, int64, kernel, kernel_part
from .growth import add_children, best_leaf, set_values, share_split, start_tree, sum_sides
from .histograms import complete
from .passes import add_leaves, count_rows, differentiate, pack, partition, sample_rows, weigh
from .splits import find_split
from .structures import (
    GRADIENTS,
    LEAF,
    LEAVES,
    ROOT,
    SAMPLED,
    SPLIT,
    Examples,
    Features,
    Search,
    Trees,
)

START, RESUME = -1, -2  # in place of a thread's number


def _uncounted(function: Function) -> Function:
    return kernel(function, **UNCOUNTED)


def _pasted(function: Function) -> Function:
    """Compiled apart, it would have all that it calls optimised once more, which takes seconds."""
    return kernel_part(function, inline="always")


@_uncounted
def boost(
    features: Features,
    examples: Examples,
    trees: Trees,
    search: Search,
    all_settings: Any,
    cursors: Any,
    last_tree: int,
    least_shared: int,
    threads: int,
    thread: int,
) -> bool:
    """Grows the trees before `last_tree`, or stops and returns True at a pass that is to be shared.

    That is one of `least_shared` rows or more. Each of the `threads` is then to call it with its
    number, before one call to RESUME.
    """
    settings, cursor = all_settings[0], cursors[0]
    while cursor.tree < last_tree:
        root = cursor.root
        tree = Trees(trees.nodes[root:], trees.values[root:], trees.goes_right[root:])
        rows = tree.nodes[cursor.parent].rows if cursor.task == SPLIT else len(examples.order)
        if thread == START and rows >= least_shared:
            return True
        parts = 1 if thread == START else threads
        if thread != RESUME:
            _pass_over_rows(
                features, examples, tree, search.histograms, settings, cursor, max(thread, 0), parts
            )
        if thread >= 0:
            break
        if cursor.task in (ROOT, SPLIT):
            _grow(features, examples, tree, search, settings, cursor, parts)
        elif cursor.task == GRADIENTS or _finish_tree(examples, tree.nodes, settings.width, cursor):
            start_tree(
                examples.sums, search.features, settings.width, cursor, trees.nodes[cursor.root]
            )
        thread = START
    return False


@_pasted
def _pass_over_rows(
    features: Features,
    examples: Examples,
    tree: Trees,
    histograms: Any,
    settings: Any,
    cursor: Any,
    thread: int,
    threads: int,
) -> None:
    """Does the cursor's task on one thread's shards."""
    order, gradients, hessians = examples.order, examples.gradients, examples.hessians
    slot = settings.max_leaves + thread - 1 if thread else tree.nodes[max(cursor.counted, 0)].slot
    counted, shards = settings.width if cursor.counted != LEAF else 0, len(examples.spans)
    for k in range(counted):
        for place in range(histograms.shape[1]):
            histograms[slot * counted + k, place] = 0
    spare = examples.spare[examples.shards[shards * thread // threads] :]
    for shard in range(shards * thread // threads, shards * (thread + 1) // threads):
        first, last = examples.shards[shard], examples.shards[shard + 1]
        spans = examples.spans[shard]
        if cursor.task == GRADIENTS:
            differentiate(
                settings.loss, examples.target, examples.scores, first, last, gradients, hessians
            )
            weigh(gradients, hessians, examples.weights, first, last, examples.sums[shard])
        elif cursor.task == ROOT:
            pack(gradients, hessians, cursor, first, last, examples.packed)
            sample_rows(examples.is_held_out, settings, cursor.tree, first, last, order, spans[0])
        elif cursor.task == SPLIT:
            parent, goes_right = tree.nodes[cursor.parent], tree.goes_right[cursor.parent]
            cells = features.cells[parent.feature]
            partition(cells, goes_right, order, spare, spans, cursor.parent, parent.left)
        else:
            nodes = tree.nodes[: cursor.nodes]
            add_leaves(examples, shard, nodes, tree.values, settings.is_weighted, cursor.output)
        for k in range(counted):
            rows = order[spans[cursor.counted, SAMPLED, 0] : spans[cursor.counted, SAMPLED, 1]]
            count_rows(features, rows, examples.packed[k], histograms[slot * counted + k])


@_pasted
def _grow(
    features: Features,
    examples: Examples,
    tree: Trees,
    search: Search,
    settings: Any,
    cursor: Any,
    threads: int,
) -> None:
    """Takes in the newest nodes, and chooses the next leaf to split."""
    nodes, width, spans, histograms = tree.nodes, settings.width, examples.spans, search.histograms
    starts, sums, newest = features.starts, search.sums, max(cursor.nodes - 2, 0)
    for number in range(newest, cursor.nodes):
        for shard in range(len(spans)):
            nodes[number].rows += (
                spans[shard, number, SAMPLED, 1] - spans[shard, number, SAMPLED, 0]
            )
    is_counted, most_rows = (
        cursor.counted != LEAF,
        max(nodes[newest].rows, nodes[cursor.nodes - 1].rows),
    )
    may_split = most_rows >= 2 * settings.min_samples_leaf or settings.is_symmetric > 0
    if is_counted and (may_split or cursor.task == ROOT):
        slot, parent_slot = nodes[cursor.counted].slot, nodes[cursor.parent].slot
        complete(histograms, features, width, slot, settings.max_leaves, threads - 1, parent_slot)
    for k in range(width if cursor.task == ROOT else 0):
        sums[0, k] = histograms[k, starts[1] - 1]
    for number in range(newest, cursor.nodes):
        node = nodes[number]
        set_values(sums, settings, cursor, number, node.rows, tree.values)
        rows, low, high = node.rows, node.slot * width, (node.slot + 1) * width
        if settings.is_symmetric:  # All the leaves choose at once, when a level is complete.
            if number < cursor.nodes - 1 or best_leaf(nodes, cursor.nodes) != LEAF:
                continue
            rows, low, high = nodes[0].rows, 0, (number // 2 + 1) * width
            cursor.levels += 1
        if is_counted and rows >= 2 * settings.min_samples_leaf:
            leaves, goes_right = histograms[low:high], tree.goes_right[number]
            find_split(features, search, settings, cursor, leaves, rows, node, goes_right)
            if settings.is_symmetric:
                share_split(histograms, starts, nodes, tree.goes_right, sums, settings, cursor)
    best = best_leaf(
        nodes, cursor.nodes if cursor.nodes < 2 * settings.max_leaves - 1 else int64(0)
    )
    cursor.task, cursor.counted, cursor.parent = LEAVES, LEAF, best
    if best != LEAF:
        cells, goes_right = features.cells[nodes[best].feature], tree.goes_right[best]
        sum_sides(histograms, starts, nodes[best], goes_right, sums, best, cursor.nodes)
        add_children(cells, goes_right, examples.order, spans, nodes, settings, cursor)


@_pasted
def _finish_tree(examples: Examples, nodes: Any, width: int, cursor: Any) -> bool:
    """Returns whether its round has another tree to come."""
    for node in range(cursor.nodes):
        nodes[node].weight = 0
        for shard in range(len(examples.leaf_weights)):
            nodes[node].weight += examples.leaf_weights[shard, node]
    cursor.tree, cursor.root = cursor.tree + 1, cursor.root + cursor.nodes
    cursor.task, cursor.output = GRADIENTS, (cursor.output + width) % len(examples.scores)
    return bool(cursor.output)
