"""Growing a random forest: each tree's sample, and the trees joined into one sum.

See Breiman, Random Forests, 2001. For the order of categories, see Wright and König, Splitting on
Categorical Predictors in Random Forests, 2019.
"""

from typing import Any, NamedTuple

import numpy as np

from ...datasets._base.errors import counted
from ...datasets._base.threads import map_columns
from ...datasets.encoded import Encoded
from ...datasets.labels import Codes
from ...reasoning._base.jobs import run_spans
from ...reasoning._base.limits import require_memory
from ...reasoning._base.seeds import new_key
from ...reasoning._jit.compiler import Flags, Floats
from .._base.targets import Target
from ..trees.sums.routing import SumNodes
from ..trees.sums.tree_sum import TreeSum
from .growing.cart import (
    Bag,
    Growing,
    RankedTable,
    Settings,
    Workspace,
    category_means,
    fill_bag,
    grow,
)
from .growing.splits import MOST_BINS, SUMS, Histogram

_MOST_GROUPS = 256
_BYTES_A_TREE = 1000  # at the least
_FEW = 32  # categories
_RARE = 5  # rows. Many rarer categories would fit any noise.


class Plan(NamedTuple):
    trees: int
    draws: int | None  # in each bootstrap sample; with None, every tree has every row
    keeps_bags: bool
    key: int
    settings: Settings


class Forest(NamedTuple):
    trees: TreeSum
    importances: Floats
    out_of_bag: Flags | None  # by tree and row


def grow_forest(table: Encoded, target: Target, plan: Plan) -> Forest:
    rows, settings, targets = len(table), plan.settings, target.values.astype(np.float64)
    most_rows = plan.draws or rows
    _require_room(plan, _BYTES_A_TREE + rows * plan.keeps_bags, 4.0 * most_rows * settings.classes)
    ranked, groups = _ranked(table)
    out_of_bag = np.zeros((plan.trees, rows), bool) if plan.keeps_bags else None
    grown: list[Any] = [None] * plan.trees

    def grow_some(first: int, last: int, stop: Flags) -> None:
        bag, space, tree = _room(ranked, settings, most_rows)
        for number in range(first, last):
            random = np.random.default_rng(plan.key + number)
            weights = _sample(random, rows, plan.draws, target.weights)
            if out_of_bag is not None:
                out_of_bag[number] = weights == 0
            count = fill_bag(weights, targets, bag)
            orders = _category_orders(ranked, bag, count, settings.classes, random)
            space.columns[:], tree.gains[:] = np.arange(len(tree.gains)), 0
            key = new_key(random)
            nodes, *used = grow(ranked, orders, bag, count, settings, key, space, tree, stop)
            if stop[0]:
                return
            parts: Any = zip(tree, [nodes] * 5 + [*used, None], strict=True)
            grown[number] = Growing._make(array[:length].copy() for array, length in parts)
            if not number:
                _require_room(plan, sum(x.nbytes for x in grown[0]))

    seconds = 1e-4 + 3e-8 * most_rows * (settings.max_features + 2)
    run_spans(grow_some, plan.trees, seconds, "Growing a forest")
    importances = np.sum([tree.gains / (tree.gains.sum() or 1.0) for tree in grown], axis=0)
    baseline, votes = np.zeros(settings.classes or 1), plan.trees
    if settings.classes and plan.draws:  # A class that no tree drew is not thereby impossible.
        totals, votes = np.bincount(target.values, target.weights, settings.classes), votes + 1
        baseline = totals / totals.sum() / votes
    nodes = _joined(grown, votes, settings.classes, ~table.schema.numeric)
    has_blanks = ranked.ranks.min(axis=1) == 0
    trees = TreeSum(nodes, baseline, groups, has_blanks)
    return Forest(trees, importances / (importances.sum() or 1.0), out_of_bag)


def _require_room(plan: Plan, for_each_tree: float, besides: float = 0.0) -> None:
    require_memory(
        plan.trees * for_each_tree + besides + 8.0 * plan.settings.classes**2,
        f"A forest of {counted(plan.trees, 'tree')}",
        "Lower n_estimators or max_samples, or raise min_samples_leaf.",
    )


def _ranked(table: Encoded) -> tuple[RankedTable, list[Codes]]:
    """The table, and each categorical column's group for each category."""
    schema = table.schema
    ranks = np.empty((len(schema.names), len(table)), np.int32)

    def rank_column(column: int) -> Any:
        if not schema.numeric[column]:
            codes = table.codes[schema.slots[column]]
            groups = _groups(codes, int(schema.cards[column]))
            ranks[column] = np.append(groups + 1, 0)[codes]
            return groups
        numbers = np.fmax(table.numbers[schema.slots[column]], -np.inf)  # which blanks become
        distinct = np.unique(np.append(numbers, -np.inf))
        if len(distinct) <= 16:
            ranks[column] = distinct.searchsorted(numbers)
        else:  # The search is quicker for numbers that come in order.
            order = numbers.argsort()
            ranks[column, order] = distinct.searchsorted(numbers[order])
        return distinct

    found = map_columns(rank_column, range(len(ranks)), len(table))
    distinct = [x for x, is_numeric in zip(found, schema.numeric, strict=True) if is_numeric]
    groups = [x for x, is_numeric in zip(found, schema.numeric, strict=True) if not is_numeric]
    starts, counts = schema.slots.copy(), schema.cards.copy()
    starts[schema.numeric] = np.cumsum([0, *map(len, distinct)])[:-1]
    counts[~schema.numeric] = [x.max(initial=0) + 1 for x in groups]
    is_flag = (ranks.min(axis=1) == 1) & (ranks.max(axis=1) == 2)
    numbers = np.concatenate([np.zeros(0), *distinct])
    return RankedTable(ranks, numbers, starts, counts, is_flag), groups


def _groups(codes: Codes, card: int) -> Codes:
    """Each common category is a group, and the rest make one more. One without rows is blank."""
    counts = np.bincount(codes + 1, minlength=card + 1)[1:]
    commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    repeated = len(commonest) if len(commonest) <= _FEW else int((counts > 1).sum())
    alone = min(_MOST_GROUPS - 1, max(min(_FEW, repeated), int((counts >= _RARE).sum())))
    groups = np.full(card, -1, np.int32)
    groups[commonest] = np.minimum(np.arange(len(commonest)), alone)
    return groups


def _sample(
    random: np.random.Generator, rows: int, draws: int | None, weights: Floats | None
) -> Any:
    """Each row's weight in a tree."""
    if draws is None:
        return np.ones(rows) if weights is None else weights / weights[weights > 0].mean()
    if weights is None:
        return np.bincount(random.integers(rows, size=draws), minlength=rows).astype(np.float64)
    return random.multinomial(draws, weights / weights.sum()).astype(np.float64)


def _category_orders(
    table: RankedTable, bag: Bag, count: int, classes: int, random: np.random.Generator
) -> Codes:
    """By categorical column and group, its rank by its mean target in the bag. Blanks have 0."""
    groups = table.groups[table.groups >= 0]
    if not len(groups):
        return np.zeros((1, 1), np.int32)
    means = np.full((len(groups), groups.max() + 1), np.inf)
    means[:, 0] = -np.inf
    category_means(table, bag, count, random.normal(size=classes if classes > 2 else 0), means)
    return means.argsort(kind="stable").argsort().astype(np.int32)


def _room(table: RankedTable, settings: Settings, rows: int) -> tuple[Bag, Workspace, Growing]:
    """For the largest tree that so many rows can give. Pages that are not written cost nothing."""
    width, columns = settings.classes or 1, len(table.groups)
    leaves = max(1, min(rows // settings.min_samples_leaf, 2 ** min(settings.max_depth, 31)))
    bag = Bag(np.empty((2, rows + 1), np.int32), *np.empty((2, 2, rows + 1)))
    histogram = Histogram(
        np.zeros(MOST_BINS * (SUMS + width)),
        np.empty(MOST_BINS + 1, np.int64),
        np.empty(width),
        np.empty(rows, np.int32),
    )
    space = Workspace(
        histogram,
        ranks=np.empty((2, rows), np.int32),
        amounts=np.empty(rows),
        outputs=np.empty(rows, np.int32),
        shares=np.empty(width),
        present=np.empty(width, np.int64),
        places=np.full(width, -1),
        columns=np.arange(columns),
        pending=np.empty((leaves, 5), np.int64),
    )
    tree = Growing(
        column=np.empty(2 * leaves, np.int32),
        link=np.empty(2 * leaves, np.int32),
        threshold=np.empty(2 * leaves),
        blank_right=np.empty(2 * leaves, bool),
        weight=np.empty(2 * leaves),
        values=np.empty((min(leaves, rows // 2 + 1) if settings.classes else leaves, width)),
        sets=np.empty(leaves * (table.groups.max() // 8 + 1), np.uint8),
        gains=np.empty(columns),
    )
    return bag, space, tree


def _joined(grown: list[Any], votes: int, classes: int, is_category: Flags) -> SumNodes:
    """Each tree has one of the `votes`. `grown` is emptied, so that none is held twice.

    The first rows of values are one for each class, which all its pure leaves share.
    """
    sizes = [(0, classes, 0), *((len(x.column), len(x.values), len(x.sets)) for x in grown)]
    roots, rows, set_starts = np.cumsum(sizes, axis=0).T.copy()
    nodes = SumNodes(
        roots,
        output=np.zeros(len(grown), np.int64),
        column=np.empty(roots[-1], np.int32),
        link=np.empty(roots[-1], np.int32),
        threshold=np.empty(roots[-1]),
        blank_right=np.empty(roots[-1], bool),
        weight=np.empty(roots[-1]),
        values=np.zeros((rows[-1], classes or 1)),
        sets=np.empty(set_starts[-1], np.uint8),
        is_category=is_category,
    )
    np.fill_diagonal(nodes.values[:classes], 1 / votes)
    has_set = np.append(is_category, False)

    def move_some(first: int, last: int, stop: Flags) -> None:
        for number in range(first, last):
            tree, grown[number] = grown[number], None
            here = slice(roots[number], roots[number + 1])
            nodes.column[here], nodes.blank_right[here] = tree.column, tree.blank_right
            nodes.threshold[here], nodes.weight[here] = tree.threshold, tree.weight
            moved = tree.link + roots[number] + (tree.column < 0) * (rows[number] - roots[number])
            nodes.link[here] = np.where(tree.link < 0, -1 - tree.link, moved)
            if len(tree.sets):
                nodes.threshold[here] += has_set.take(tree.column) * (8 * set_starts[number])
            np.divide(tree.values, votes, out=nodes.values[rows[number] : rows[number + 1]])
            nodes.sets[set_starts[number] : set_starts[number + 1]] = tree.sets

    run_spans(move_some, len(grown), 1e-8 * roots[-1] / len(grown), "Joining the trees")
    return nodes
