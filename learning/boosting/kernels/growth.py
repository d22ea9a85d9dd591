"""The steps of a tree's growth that come between the passes over the rows."""

from typing import Any

from ....reasoning._jit.compiler import Floats, Ints, inlined_part, int64, kernel_part, uint64
from .histograms import bin_sums, unpack
from .splits import least_mass
from .structures import (
    ABSOLUTE,
    HESSIAN,
    HESSIAN_BITS,
    LEAF,
    ROOT,
    SAMPLED,
    SPLIT,
    SQUARED,
    SQUARED_ERROR,
    Rows,
)

_FULL_SCALE = 2.0**30
_LARGEST_STEP = 10.0  # in log odds. Newton's step has no bound where a class is all but ruled out.


@inlined_part
def _make_leaf(node: Any, depth: int, slot: int) -> None:
    node.feature = node.left = LEAF
    node.depth, node.slot, node.rows = depth, slot, 0


@kernel_part
def start_tree(sums: Floats, drawn: Ints, width: int, cursor: Any, root: Any) -> None:
    """Chooses the finest rounding at which no sum overflows its half of a word."""
    absolute, hessian, squared = 1e-100, 1e-3, 0.0
    for k in range(cursor.output, cursor.output + width):
        absolute_here = hessian_here = 0.0
        for shard in range(len(sums)):
            absolute_here += sums[shard, k, ABSOLUTE]
            hessian_here += sums[shard, k, HESSIAN]
            squared += sums[shard, k, SQUARED]
        absolute, hessian = max(absolute, absolute_here), max(hessian, hessian_here)
    cursor.gradient_scale, cursor.hessian_scale = _FULL_SCALE / absolute, _FULL_SCALE / hessian
    cursor.dispersion = (
        squared * cursor.gradient_scale * cursor.gradient_scale / _FULL_SCALE / width
    )
    cursor.draws = cursor.tree << 32  # Its random choices owe nothing to the trees before it.
    for feature in range(len(drawn)):
        drawn[feature] = feature
    _make_leaf(root, int64(0), int64(0))
    cursor.task, cursor.nodes, cursor.counted, cursor.parent, cursor.levels = ROOT, 1, 0, 0, 0


@kernel_part
def set_values(
    sums: Ints, settings: Any, cursor: Any, number: int, rows: int, values: Floats
) -> None:
    """A node's Newton steps, shrunk by the learning rate and towards its parent's."""
    pull = settings.path_smooth / (rows + settings.path_smooth + 1e-100)
    for k in range(settings.width):
        gradient, hessian = unpack(sums[number, k])
        step = (
            -gradient
            / cursor.gradient_scale
            / ((hessian + 1e-3) / cursor.hessian_scale + settings.l2)
        )
        if settings.loss != SQUARED_ERROR:
            step = min(max(step, -_LARGEST_STEP), _LARGEST_STEP)
        values[number, k] = settings.learning_rate * step
        if number:
            values[number, k] += pull * (values[cursor.parent, k] - values[number, k])


@kernel_part
def best_leaf(nodes: Any, count: int) -> int:
    """The first of those whose split gains most, or LEAF if none has a split."""
    best, gain = LEAF, 0.0
    for number in range(count):
        node = nodes[number]
        if node.left == LEAF and node.feature != LEAF and node.gain > gain:
            best, gain = number, node.gain
    return best


@kernel_part
def sum_sides(
    histograms: Ints, starts: Ints, node: Any, goes_right: Any, sums: Ints, number: int, left: int
) -> tuple[int, int]:
    """Puts the sums of a split's two sides at `left` and after it. Returns their masses."""
    start, width, left_mass, right_mass = starts[node.feature], sums.shape[1], 0, 0
    for k in range(width):
        right = 0
        for b in range(starts[node.feature + 1] - start):
            right += bin_sums(histograms, node.slot * width + k, start, b) * goes_right[b]
        sums[left, k], sums[left + 1, k] = sums[number, k] - right, right
        left_mass += sums[left, k] & HESSIAN_BITS
        right_mass += right & HESSIAN_BITS
    return left_mass, right_mass


@kernel_part
def share_split(
    histograms: Ints,
    starts: Ints,
    nodes: Any,
    goes_right: Any,
    sums: Ints,
    settings: Any,
    cursor: Any,
) -> None:
    """Gives the last node's split to each leaf that has enough rows on both sides of it."""
    last = cursor.nodes - 1
    chosen, gain = nodes[last], nodes[last].gain / (last // 2 + 1)
    for number in range(cursor.nodes if chosen.feature != LEAF else 0):
        leaf = nodes[number]
        if leaf.left == LEAF:
            leaf.feature, leaf.bin, leaf.gain = chosen.feature, chosen.bin, gain
            for b in range(goes_right.shape[1]):
                goes_right[number, b] = goes_right[last, b]
            left, right = sum_sides(
                histograms, starts, leaf, goes_right[last], sums, number, last + 1
            )
            if min(left, right) < least_mass(left + right, leaf.rows, settings, cursor):
                leaf.feature = LEAF


@kernel_part
def add_children(
    cells: Any, goes_right: Any, order: Rows, spans: Ints, nodes: Any, settings: Any, cursor: Any
) -> None:
    """To the cursor's parent. Only the smaller is counted, since subtraction gives the other."""
    node, left, lead = nodes[cursor.parent], cursor.nodes, 0
    for shard in range(len(spans)):  # A few rows tell which is the smaller.
        low, high = spans[shard, cursor.parent, SAMPLED, 0], spans[shard, cursor.parent, SAMPLED, 1]
        for place in range(low, high, node.rows // 24 + 1):
            lead += 2 * int64(goes_right[cells[order[uint64(place)]]]) - 1
    node.left, smaller = left, int64(lead < 0)
    node.gain *= cursor.hessian_scale / cursor.gradient_scale / cursor.gradient_scale
    _make_leaf(nodes[left + smaller], node.depth + 1, (left + 1) >> 1)
    _make_leaf(nodes[left + 1 - smaller], node.depth + 1, node.slot)
    cursor.task, cursor.nodes = SPLIT, left + 2
    is_deepest = max(node.depth + 1, cursor.levels) == settings.max_depth
    if not is_deepest and cursor.nodes < 2 * settings.max_leaves - 1:
        cursor.counted = left + smaller
