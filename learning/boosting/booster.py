"""One sequence of boosted trees, with its working arrays."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...reasoning._base.jobs import free_threads
from ...reasoning._jit.compiler import Flags, Ints
from .crew import Crew
from .kernels.rounds import RESUME, START, boost
from .kernels.structures import (
    CURSOR,
    GRADIENTS,
    LEAF,
    NODE,
    SETTINGS,
    WORD,
    Examples,
    Features,
    Search,
    Trees,
)
from .problem import Problem
from .settings import Settings

_SHARD_ROWS = 16_384  # at least
_MOST_SHARDS = 16
_CELLS_WORTH_SHARING = 400_000
_SECONDS_FOR_LANES = 1e-3  # of a round
_NEVER = 2**62
_OF_A_TREE = "packed", "order", "spare", "spans", "leaf_weights"  # among the `Examples`


class _Lane(NamedTuple):
    """What one tree grows in. Lanes share the scores and the gradients."""

    examples: Examples
    search: Search
    cursor: Any

    def start(self, tree: int, output: int, root: int) -> None:
        cursor = self.cursor[0]
        cursor["task"], cursor["counted"] = GRADIENTS, LEAF
        cursor["tree"], cursor["output"], cursor["root"] = tree, output, root


class Booster:
    """It fits the rows that are not held out, and keeps every row's scores."""

    def __init__(
        self,
        features: Features,
        problem: Problem,
        is_held_out: Flags,
        settings: Settings,
        is_symmetric: bool,
        key: int,
    ) -> None:
        rows, outputs = len(is_held_out), len(problem.baseline)
        width = outputs if settings.shared_trees else 1
        leaves, depth = settings.tree_limits(is_symmetric, rows)
        self._features, self._problem = features, problem
        self._held_out = np.flatnonzero(is_held_out)
        self._settings = _record(
            SETTINGS,
            loss=problem.loss,
            is_weighted=problem.is_weighted,
            key=key,
            width=width,
            is_symmetric=is_symmetric,
            max_leaves=leaves,
            max_depth=depth,
            min_samples_leaf=min(settings.min_samples_leaf, rows),
            max_features=math.ceil(settings.max_features * len(features.cells)),
            max_thresholds=min(settings.max_thresholds, 256),
            learning_rate=settings.learning_rate,
            l2=settings.l2_regularization,
            path_smooth=settings.path_smooth,
            subsample=settings.subsample,
        )
        self.trees_a_round = outputs // width
        examples = _examples(problem, is_held_out, width, 2 * leaves)
        self._lanes = []
        for lane in range(lane_count(rows, np.diff(features.starts[:-1]), outputs, settings)):
            private = {name: getattr(examples, name).copy() for name in _OF_A_TREE if lane}
            search = _search(features, width, leaves, leaves + shard_count(rows) - 1)
            self._lanes.append(_Lane(examples._replace(**private), search, _record(CURSOR)))
        self.most_threads = max(len(self._lanes), shard_count(rows))
        self._trees_grown = 0

    def run(self, rounds: int, crew: Crew) -> Trees:
        """Grows the trees of some more rounds. Their `goes_right` comes as bits."""
        most_nodes, width = self._lanes[0].search.sums.shape
        first, size = self._trees_grown, rounds * self.trees_a_round * most_nodes
        self._trees_grown += rounds * self.trees_a_round
        trees = Trees(
            np.zeros(size, NODE), np.empty((size, width)), np.empty((size, 256), np.uint8)
        )
        has_lanes = min(len(self._lanes), crew.size) > 1
        used = (self._share_classes if has_lanes else self._share_rows)(trees, first, crew)
        bits = np.packbits(trees.goes_right[used], axis=1, bitorder="little")
        return Trees(trees.nodes[used].copy(), trees.values[used].copy(), bits)

    def held_out_loss(self) -> float:
        return self._problem.total_loss(self._lanes[0].examples.scores, self._held_out)

    def _share_rows(self, trees: Trees, first: int, crew: Crew) -> Any:
        """One tree at a time, with its long passes shared. Returns the nodes that were used."""
        lane = self._lanes[0]
        lane.start(first, output=0, root=0)
        cells_a_row = (len(self._features.byte_starts) - WORD) * trees.values.shape[1] + 10
        least_shared = _CELLS_WORTH_SHARING // cells_a_row if crew.size > 1 else _NEVER
        call = partial(self._boost, lane, trees, self._trees_grown, least_shared, crew.size)
        is_stopped = call(START)
        while is_stopped:
            crew.run(call)
            is_stopped = call(RESUME)
        return slice(lane.cursor["root"][0])

    def _share_classes(self, trees: Trees, first: int, crew: Crew) -> Any:
        """Once a round's gradients are known, each thread grows the trees of some classes."""
        lanes, classes = self._lanes[: crew.size], self.trees_a_round
        most_nodes, used = len(lanes[0].search.sums), np.zeros(len(trees.nodes), bool)

        def grow(tree: int, thread: int) -> None:
            if thread < len(lanes):
                low, high = (classes * x // len(lanes) for x in (thread, thread + 1))
                lane, root = lanes[thread], (tree + low - first) * most_nodes
                lane.start(tree + low, low, root)
                self._boost(lane, trees, tree + high, _NEVER, 1, RESUME)
                used[root : lane.cursor["root"][0]] = True

        for tree in range(first, self._trees_grown, classes):
            lanes[0].start(tree, output=0, root=0)
            self._boost(lanes[0], trees, tree + 1, _NEVER, 1, 0)  # the gradients alone
            crew.run(partial(grow, tree))
        return used

    def _boost(self, lane: _Lane, trees: Trees, *numbers: int) -> bool:
        examples, search, cursor = lane
        return boost(self._features, examples, trees, search, self._settings, cursor, *numbers)


def lane_count(rows: int, sizes: Ints, outputs: int, settings: Settings) -> int:
    """How many of a round's trees are worth growing at once."""
    if settings.shared_trees or round_seconds(rows, sizes, outputs, settings) < _SECONDS_FOR_LANES:
        return 1
    lanes, shards = min(outputs, free_threads()), shard_count(rows)
    return lanes if shards < _MOST_SHARDS and lanes >= min(shards, free_threads()) else 1


def shard_count(rows: int) -> int:
    """A power of two that depends on nothing but the rows, so that threads change no sum."""
    return min(_MOST_SHARDS, 1 << max((rows // _SHARD_ROWS).bit_length() - 1, 0))


def working_bytes(rows: int, sizes: Ints, outputs: int, settings: Settings) -> float:
    """Of one booster, on features with these numbers of bins."""
    width = outputs if settings.shared_trees else 1
    leaves = max(settings.tree_limits(x, rows)[0] for x in settings.symmetries)
    histograms = 8.0 * (leaves + shard_count(rows)) * width * (sizes.sum() + 256)
    lanes = lane_count(rows, sizes, outputs, settings) * (histograms + rows * (8 * width + 8))
    return float(lanes + 1000 * leaves * outputs + rows * 16 * outputs)


def round_seconds(rows: int, sizes: Ints, outputs: int, settings: Settings) -> float:
    """Of one booster, roughly."""
    leaves = settings.tree_limits(False, rows)[0]
    return float(1e-9 * outputs * (rows * (len(sizes) + 12) + leaves * (sizes + 100).sum()))


def _record(layout: np.dtype[Any], **fields: float) -> Any:
    record = np.zeros(1, layout)
    for name, value in fields.items():
        record[name] = value
    return record


def _examples(problem: Problem, is_held_out: Flags, width: int, nodes: int) -> Examples:
    rows, outputs = len(is_held_out), len(problem.baseline)
    shards = shard_count(rows)
    return Examples(
        problem.target,
        problem.weights,
        is_held_out,
        scores=np.repeat(problem.baseline[:, None], rows, axis=1),
        gradients=np.empty((outputs, rows), np.float32),
        hessians=np.empty((outputs, rows), np.float32),
        packed=np.empty((width, rows), np.int64),
        order=np.empty(rows, np.uint32),
        spare=np.empty(rows, np.uint32),
        shards=np.arange(shards + 1) * rows // shards,
        spans=np.zeros((shards, nodes, 2, 2), np.int64),
        sums=np.zeros((shards, outputs, 3)),
        leaf_weights=np.zeros((shards, nodes)),
    )


def _search(features: Features, width: int, leaves: int, slots: int) -> Search:
    return Search(
        histograms=np.empty((slots * width, features.starts[-1]), np.int64),
        sums=np.zeros((2 * leaves, width), np.int64),
        candidates=np.zeros((leaves * width, 256 + 8), np.int64),
        gains=np.zeros(256, np.float32),
        features=np.arange(len(features.cells)),
        bins=np.zeros(256, np.int64),
        keys=np.zeros((3, 256)),
    )
