"""Growing a tree from encoded columns, and sending rows down it."""

from functools import partial

import numpy as np

from ...datasets.labels import Codes
from ...datasets.schema import Column, Schema
from ...datasets.threads import map_columns
from ...reasoning.compute.budget import require_memory
from ...reasoning.compute.compiling import Floats
from ...reasoning.compute.jobs import Job, run_jobs
from .growing import Nodes, Rules, Training, grow, route

_ROWS_PER_JOB = 20_000


def grow_tree(schema: Schema, columns: list[Column], y: Codes, classes: int, rules: Rules) -> Nodes:
    count = len(y)
    sizes = np.arange(count + 1, dtype=np.float64)
    data = _stack(schema, columns)._replace(y=y, x_log_x=sizes * np.log2(np.maximum(sizes, 1)))
    orders = np.empty((1 + len(data.numbers), count), np.int32)
    orders[0] = np.arange(count)

    def sort_column(slot: int) -> None:
        orders[1 + slot] = np.argsort(data.numbers[slot])

    map_columns(sort_column, range(len(data.numbers)), count)
    most_children = max(2, int(data.cards.max()))
    nodes = _empty_nodes(min(2 * count, 1 << 16) + most_children, classes)
    nodes.rows[0], nodes.counts[0] = count, np.bincount(y, minlength=classes)
    state = np.array([0, 1], np.int64)
    while True:
        job = Job(
            partial(grow, data, rules, orders, nodes, state), 2e-9 * count * len(columns), 0, 1
        )
        run_jobs([job], "Growing a tree", 1)
        if state[0] == state[1]:
            return Nodes._make(array[: state[1]].copy() for array in nodes)
        smaller, nodes = nodes, _empty_nodes(2 * len(nodes.column), classes)
        for new, old in zip(nodes, smaller, strict=True):
            new[: len(old)] = old


def class_shares(nodes: Nodes, schema: Schema, columns: list[Column]) -> Floats:
    data, count = _stack(schema, columns), len(columns[0])
    shares = np.zeros((count, nodes.counts.shape[1]))
    # Arrays loaded from a memory map are read-only, and Numba would compile again for them.
    nodes = Nodes._make(np.require(array, requirements="W") for array in nodes)
    spans = ((first, min(first + _ROWS_PER_JOB, count)) for first in range(0, count, _ROWS_PER_JOB))
    jobs = (
        Job(
            partial(route, data, nodes, first, last, shares), 5e-8 * (last - first), 0, last - first
        )
        for first, last in spans
    )
    run_jobs(jobs, "Predicting", count)
    return shares


def _stack(schema: Schema, columns: list[Column]) -> Training:
    cards = np.array([-1 if book is None else len(book) for book in schema.categories], np.int64)
    numeric = cards < 0
    slots = np.where(numeric, np.cumsum(numeric), np.cumsum(~numeric)).astype(np.int64) - 1
    codes = np.empty((np.count_nonzero(~numeric), len(columns[0])), np.int32)
    numbers = np.empty((np.count_nonzero(numeric), len(columns[0])))
    for column, slot, is_numeric in zip(columns, slots, numeric, strict=True):
        (numbers if is_numeric else codes)[slot] = column
    return Training(codes, numbers, np.empty(0, np.int32), cards, slots, np.empty(0))


def _empty_nodes(capacity: int, classes: int) -> Nodes:
    remedy = "Limit max_depth, or check that the target is not an id."
    require_memory(8.0 * capacity * (classes + 9), f"A tree of {classes:,} classes", remedy)
    whole, real = np.zeros((7, capacity), np.int64), np.full((2, capacity), np.nan)
    return Nodes._make([*whole, *real, np.zeros((capacity, classes), np.int64)])
