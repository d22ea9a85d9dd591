"""One sequence of boosted trees: its working arrays, its rounds, and its held-out loss."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...reasoning._jit.compiler import Flags, Floats
from .crew import Crew
from .kernels.growth import RESUME, START, boost
from .kernels.structures import (
    CURSOR,
    GRADIENTS,
    LEAF,
    LOGISTIC,
    NODE,
    SQUARED_ERROR,
    Examples,
    Features,
    Search,
    Trees,
)

_SHARD_ROWS = 16_384  # at least
_MOST_SHARDS = 16
_CELLS_WORTH_SHARING = 400_000


class Problem(NamedTuple):
    """What is to be learned. A quantity is standardised, and the weights' mean is 1."""

    loss: int
    target: Floats
    weights: Floats
    baseline: Floats  # by output


class Booster:
    """It fits the rows that are not held out, and keeps every row's scores."""

    def __init__(
        self,
        features: Features,
        problem: Problem,
        is_held_out: Flags,
        settings: Any,
        width: int,
        threads: int,
    ) -> None:
        """`settings` is one record of SETTINGS, and `width` the number of a tree's outputs."""
        rows, outputs = len(is_held_out), len(problem.baseline)
        self._features, self._problem, self._settings = features, problem, settings
        self._held_out, self._width = np.flatnonzero(is_held_out), width
        self._trees_a_round, leaves = outputs // width, int(settings["max_leaves"][0])
        self._most_nodes, shards = 2 * leaves - 1, shard_count(rows)
        self._examples = Examples(
            problem.target,
            problem.weights,
            is_held_out,
            scores=np.repeat(problem.baseline[:, None], rows, axis=1),
            gradients=np.empty((outputs, 2, rows), np.float32),
            packed=np.empty((width, rows), np.int64),
            order=np.empty(rows, np.uint32),
            spare=np.empty(rows, np.uint32),
            shards=np.arange(shards + 1) * rows // shards,
            spans=np.zeros((shards, self._most_nodes, 2, 2), np.int64),
            sums=np.zeros((shards, outputs, 3)),
            leaf_weights=np.zeros((shards, self._most_nodes)),
        )
        self._search = Search(
            histograms=np.empty((leaves + threads - 1, width, features.starts[-1]), np.int64),
            candidates=np.zeros((width, 256), np.int64),
            gains=np.zeros(256, np.float32),
            features=np.arange(len(features.cells)),
            bins=np.zeros(256, np.int64),
            keys=np.zeros(256),
        )
        self._cursor = np.zeros(1, CURSOR)
        self._cursor["task"], self._cursor["counted"] = GRADIENTS, LEAF
        self.grown: list[Trees] = []  # by call to `run`, with `goes_right` as bits

    def run(self, rounds: int, crew: Crew) -> None:
        capacity = rounds * self._trees_a_round * self._most_nodes
        trees = Trees(
            np.zeros(capacity, NODE),
            np.empty((capacity, self._width)),
            np.empty((capacity, 256), np.uint8),
        )
        self._cursor["root"] = 0
        last_tree = int(self._cursor["tree"][0]) + rounds * self._trees_a_round
        cells_a_row = len(self._features.cells) * self._width + 10
        least_shared = _CELLS_WORTH_SHARING // cells_a_row if crew.size > 1 else 2**62
        arrays = self._features, self._examples, trees, self._search, self._settings, self._cursor
        call: Callable[[int], bool] = partial(_call, (*arrays, last_tree, least_shared), crew.size)
        is_stopped = call(START)
        while is_stopped:
            crew.run(call)
            is_stopped = call(RESUME)
        used = self._cursor["root"][0]
        bits = np.packbits(trees.goes_right[:used], axis=1, bitorder="little")
        self.grown.append(Trees(trees.nodes[:used].copy(), trees.values[:used].copy(), bits))

    def held_out_loss(self) -> float:
        """The weighted sum of the squared errors or log losses."""
        rows, problem = self._held_out, self._problem
        scores, target = self._examples.scores.take(rows, axis=1), problem.target[rows]
        if problem.loss == SQUARED_ERROR:
            losses = (scores[0] - target) ** 2
        elif problem.loss == LOGISTIC:
            against = scores[0] * (1 - 2 * target)
            losses = np.maximum(against, 0) + np.log1p(np.exp(-abs(against)))
        else:
            scores -= scores.max(axis=0)
            actual = scores[target.astype(int), np.arange(len(rows))]
            losses = np.log(np.exp(scores).sum(axis=0)) - actual
        return float((losses * problem.weights[rows]).sum())


def _call(arguments: tuple[Any, ...], threads: int, thread: int) -> bool:
    return boost(*arguments, thread, threads)


def shard_count(rows: int) -> int:
    """A power of two that depends on nothing but the rows, so that threads change no sum."""
    return min(_MOST_SHARDS, 1 << max((rows // _SHARD_ROWS).bit_length() - 1, 0))
