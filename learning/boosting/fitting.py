"""A whole fit: boosters that advance together, early stopping, and the mean of their trees."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...datasets._base.errors import counted
from ...datasets.encoded import Encoded
from ...datasets.schema import Schema
from ...reasoning._base.jobs import free_threads, raise_if_stopped
from ...reasoning._base.limits import require_memory
from ...reasoning._base.progress import progress
from ...reasoning._base.seeds import new_key
from ...reasoning._jit.compiler import Flags, Floats
from .._base.targets import Target
from ..trees.sums.tree_sum import GrownTree, TreeSum
from .booster import Booster, Problem, shard_count
from .crew import Crew
from .features import FeatureSet
from .kernels.structures import LEAF, LOGISTIC, SETTINGS, SOFTMAX, SQUARED_ERROR
from .settings import Settings

_SECONDS_A_STRIDE = 0.1  # between looks at Ctrl-C
_LEAST_SHARE = 1e-12  # of a class, so that its log odds are finite


class Fitted(NamedTuple):
    trees: TreeSum  # round after round, and in a round member after member
    rounds: int
    importances: Floats  # by column
    losses: Floats  # a row for each look at the held-out rows: the round, and their mean loss


def fit_boosting(
    table: Encoded, target: Target, settings: Settings, random: np.random.Generator
) -> Fitted:
    """Every row must have some weight."""
    problem, origin, unit = _problem(target)
    rows, outputs, count = len(table), len(problem.baseline), settings.n_members
    feature_set = FeatureSet(table, target, problem.weights, settings.max_bins)
    width = outputs if settings.shared_trees else 1
    threads = min(free_threads(), max(count, shard_count(rows)))
    settings = replace(settings, max_leaf_nodes=_most_leaves(settings, rows))
    features, bins = len(feature_set.sizes), int(feature_set.sizes.sum())
    histograms = 8 * (settings.max_leaf_nodes + threads) * width * bins
    require_memory(
        count * (histograms + rows * (16 * outputs + 8 * width + 8)) + 2 * rows * features,
        f"Boosting {counted(rows, 'row')} with {counted(outputs, 'score')} each, in trees of up to "
        f"{settings.max_leaf_nodes:,} leaves,",
        "Use fewer rows, classes, leaves or bins.",
    )
    masks = _held_out_rows(target, settings, random)
    boosters = [
        Booster(
            feature_set.features(mask, random),
            problem,
            mask,
            _record(settings, problem, target, len(feature_set.sizes), new_key(random)),
            width,
            threads,
        )
        for mask in masks
    ]
    held_out_weight = sum(problem.weights[mask].sum() for mask in masks)
    seconds = count * round_seconds(
        rows, len(feature_set.sizes), int(feature_set.sizes.sum()), outputs, settings.max_leaf_nodes
    )
    with Crew(threads) as crew:
        rounds, losses = _run(boosters, settings, crew, seconds, held_out_weight)
    trees, importances = _summed(
        boosters,
        rounds,
        outputs // width,
        feature_set,
        table.schema,
        origin + problem.baseline,
        unit,
    )
    losses[:, 1] *= unit**2
    return Fitted(trees, rounds, importances, losses)


def _most_leaves(settings: Settings, rows: int) -> int:
    most = min(settings.max_leaf_nodes or rows, 2 ** min(settings.max_depth or 32, 32))
    return max(2, min(most, rows // settings.min_samples_leaf))


def round_seconds(rows: float, features: float, bins: float, outputs: int, leaves: int) -> float:
    """Of one booster's round, roughly."""
    return 1e-9 * outputs * (rows * (features + 12) + leaves * (bins + 100 * features))


def _problem(target: Target) -> tuple[Problem, float, float]:
    """It comes with the origin and the unit of its scores."""
    values = target.values.astype(np.float64)
    weights = (
        np.ones(len(values)) if target.weights is None else target.weights / target.weights.mean()
    )
    if target.classes is None:
        mean = float(np.average(values, weights=weights))
        values -= mean
        unit = float(abs(values).max()) or 1.0
        return Problem(SQUARED_ERROR, values / unit, weights, np.zeros(1)), mean, unit
    totals = np.bincount(target.values, weights, max(target.class_count, 2))
    logs = np.log(np.maximum(totals / len(values), _LEAST_SHARE))
    if len(logs) == 2:
        return Problem(LOGISTIC, values, weights, np.diff(logs)), 0.0, 1.0
    return Problem(SOFTMAX, values, weights, logs), 0.0, 1.0


def _held_out_rows(target: Target, settings: Settings, random: np.random.Generator) -> list[Flags]:
    """For each member. They are spread over the target's values, and seldom overlap."""
    rows = len(target.values)
    if not settings.early_stopping:
        return [np.zeros(rows, bool)] * settings.n_members
    order = random.permutation(rows)
    order = order[np.argsort(target.values[order], kind="stable")]
    places, share = np.empty(rows), settings.validation_fraction
    places[order] = np.arange(rows) * share
    return [(places + (member + 1.001) * share) % 1 < share for member in range(settings.n_members)]


def _record(settings: Settings, problem: Problem, target: Target, features: int, key: int) -> Any:
    record = np.zeros(1, SETTINGS)
    fields = {
        "loss": problem.loss,
        "is_weighted": target.weights is not None,
        "key": key,
        "max_leaves": settings.max_leaf_nodes,
        "max_depth": settings.max_depth or settings.max_leaf_nodes,
        "max_features": math.ceil(settings.max_features * features),
        "l2": settings.l2_regularization,
    }
    for name in SETTINGS.names or ():
        record[name] = fields[name] if name in fields else getattr(settings, name)
    return record


def _run(
    boosters: list[Booster], settings: Settings, crew: Crew, seconds: float, held_out_weight: float
) -> tuple[int, Floats]:
    """Returns the number of rounds to keep, and the held-out losses."""
    stride, alone = max(1, int(_SECONDS_A_STRIDE / seconds)), Crew(1)
    losses, done, best = np.zeros(len(boosters)), 0, 0
    history: list[tuple[int, float]] = []

    def advance_members(thread: int) -> None:
        for member in range(thread, len(boosters), crew.size):
            boosters[member].run(rounds, alone)
            losses[member] = boosters[member].held_out_loss() if held_out_weight else 0

    with progress("Boosting", settings.max_iter) as advance:
        while done < settings.max_iter:
            rounds = min(stride, settings.max_iter - done)
            if held_out_weight:
                rounds = min(rounds, 1 + settings.n_iter_no_change // 5, 1 + done // 2)
            if len(boosters) > 1:
                crew.run(advance_members)
            else:
                boosters[0].run(rounds, crew)
                losses[0] = boosters[0].held_out_loss() if held_out_weight else 0
            done += rounds
            advance(rounds)
            raise_if_stopped()
            if held_out_weight:
                history.append((done, losses.sum() / held_out_weight))
                best = len(history) - 1 if history[-1][1] < history[best][1] else best
                if done - history[best][0] >= settings.n_iter_no_change:
                    break
    return min(done, int(history[best][0] * settings.stretch)) if history else done, np.array(
        history
    ).reshape(-1, 2)


def _summed(
    boosters: list[Booster],
    rounds: int,
    trees_a_round: int,
    feature_set: FeatureSet,
    schema: Schema,
    baseline: Floats,
    unit: float,
) -> tuple[TreeSum, Floats]:
    """The members' mean, with tests of raw cells in place of bins; and the columns' gains."""
    parts = [part for booster in boosters for part in booster.grown]
    nodes, values, bits = map(np.concatenate, zip(*parts, strict=True))
    is_split = nodes["left"] != LEAF
    feature = np.where(is_split, nodes["feature"], LEAF)
    column = np.where(is_split, feature_set.columns[feature], LEAF)
    blank_right = bits[:, 0] & 1
    groupings = [feature_set.groups(x) for x in np.flatnonzero(~schema.numeric)]
    bins_by_feature = {key: bins for _, some in groupings for key, bins in some.items()}
    sets = np.zeros(
        (len(nodes), max(map(len, bins_by_feature.values()), default=0) // 8 + 1), np.uint8
    )
    for number, bins in bins_by_feature.items():
        users = np.flatnonzero(feature == number)
        goes_right = np.unpackbits(
            bits[users], axis=1, count=max(2, feature_set.sizes[number]), bitorder="little"
        )
        sets[users, : -(-len(bins) // 8)] = np.packbits(
            goes_right[:, bins], axis=1, bitorder="little"
        )
        blank_right[users] = goes_right[:, feature_set.category_bins[number][-1]]
    threshold = feature_set.edges[feature, nodes["bin"]]
    fields = (
        column,
        nodes["left"],
        threshold,
        blank_right,
        nodes["weight"],
        values * (unit / len(boosters)),
        sets,
    )
    roots = np.append(np.flatnonzero(nodes["depth"] == 0), len(nodes))
    numbers = np.arange(len(roots) - 1).reshape(len(boosters), -1, trees_a_round)
    kept = numbers[:, :rounds].transpose(1, 0, 2).ravel()
    trees = [
        GrownTree(*(field[first:last] for field in fields), output=tree % trees_a_round)
        for tree, first, last in zip(
            kept.tolist(), roots[kept].tolist(), roots[kept + 1].tolist(), strict=True
        )
    ]
    counts = is_split & np.isin(numbers.ravel(), kept).repeat(np.diff(roots))
    gains = np.bincount(column[counts], nodes["gain"][counts], len(schema.names)).astype(float)
    groups = [by_category for by_category, _ in groupings]
    return TreeSum.of(trees, baseline, schema, groups, feature_set.has_blanks), gains / (
        gains.sum() or 1
    )
