"""Forests and boosted trees: their sums worked out again, and their growth beside a peer's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit, logit, softmax
from scipy.stats import rankdata
from sklearn.base import is_regressor
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from ...learning.boosting.kernels.growth import _LARGEST_STEP
from .columns import as_floats
from .fitted_learner import PEER, FittedLearner, answers, size_of
from .results import Comparison

_ROWS_WALKED, _ROWS_GROWN_ON, _NODES_CHECKED = 300, 2000, 15
_SINGLE_PRECISION = "iterative", 1e-4  # Boosting rounds its gradients.
_LEVELS = 30  # A column with no more values has every threshold tried, by us and by the peer.


def check_forest(case: FittedLearner) -> Iterator[Comparison]:
    model, rows = case.model, case.sample(_ROWS_WALKED)
    check = "forest prediction" if is_regressor(model) else "forest probability"
    ours, sums = answers(model, case.X.iloc[rows]), _sum_of_leaves(case, rows)
    yield case.worst(check, ours, sums, rows, peer="NumPy", unit=size_of(sums))
    yield from _one_tree(case)
    yield case.held_out_score("forest accuracy", **_all_settings(type(model)(30)))


def check_gradient_boosting(case: FittedLearner) -> Iterator[Comparison]:
    model, rows = case.model, case.sample(_ROWS_WALKED)
    check = "boosted prediction" if is_regressor(model) else "boosted probability"
    ours, reference = answers(model, case.X.iloc[rows]), _linked(model, _sum_of_leaves(case, rows))
    if reference.shape[1] == 1 and not is_regressor(model):
        ours = ours[:, -1]
    yield case.worst(check, ours, reference, rows, peer="NumPy", unit=size_of(reference))
    yield from _newton_rounds(case)
    plain = type(model)(max_iter=10, early_stopping=False)
    with threadpool_limits(1, "openmp"):  # On a busy machine the peer's threads wait for minutes.
        score = case.held_out_score("boosted accuracy", **_all_settings(plain))
    yield score


def _all_settings(model: Any) -> dict[str, Any]:
    return {name: value for name, value in model.get_params().items() if name != "categorical"}


def _linked(model: Any, scores: Any) -> Any:
    if is_regressor(model):
        return scores
    if scores.shape[1] == 1 and len(model.classes_) == 2:
        return expit(scores)
    return softmax(scores, axis=1)


def _sum_of_leaves(case: FittedLearner, rows: Any) -> Any:
    """All the rows take a step down all the trees at once."""
    trees, schema = case.model._trees, case.model.schema_
    nodes, bits = trees.nodes, np.unpackbits(trees.nodes.sets, bitorder="little")
    cells = np.column_stack([as_floats(column.iloc[rows]) for _, column in case.columns.items()])
    for column, groups in zip(np.flatnonzero(~schema.numeric), trees.groups, strict=True):
        codes = np.nan_to_num(cells[:, column], nan=-1).astype(int)
        cells[:, column] = np.append(np.where(groups < 0, np.nan, groups), np.nan)[codes]
    reached = np.tile(nodes.roots[:-1], (len(rows), 1))
    while (is_moving := nodes.column[reached] >= 0).any():
        at = reached[is_moving]
        cell = cells[is_moving.nonzero()[0], nodes.column[at]]
        right = np.where(np.isnan(cell), nodes.blank_right[at], cell > nodes.threshold[at])
        in_set = ~np.isnan(cell) & ~schema.numeric[nodes.column[at]]
        right[in_set] = bits[(nodes.threshold[at] + cell)[in_set].astype(int)]
        reached[is_moving] = nodes.link[at] + right
    sums = np.tile(trees.baseline, (len(rows), 1))
    for output, leaves in zip(nodes.output, reached.T, strict=True):
        sums[:, output : output + nodes.values.shape[1]] += nodes.values[nodes.link[leaves]]
    return sums


def _coarse_rows(case: FittedLearner) -> tuple[Any, Any, Any]:
    """Some rows, their columns as a few levels with blanks, and their classes or scaled numbers."""
    rows = case.sample(_ROWS_GROWN_ON)
    cells = np.column_stack([as_floats(column.iloc[rows]) for _, column in case.columns.items()])
    ranks = rankdata(cells, "dense", axis=0, nan_policy="omit")
    levels = np.ceil(ranks * _LEVELS / np.nan_to_num(ranks).max(axis=0).clip(_LEVELS))
    levels[:, np.isnan(levels).all(axis=0)] = 0
    y = case.target[rows]
    return rows, levels, (y - y.mean()) / (y.std() or 1) if is_regressor(case.model) else y


def _one_tree(case: FittedLearner) -> Iterator[Comparison]:
    """With every row and column nothing is left to chance, so each split must be the best."""
    rows, X, y = _coarse_rows(case)
    copy = type(case.model)(1, max_features=None, bootstrap=False)
    shared = ("max_depth", "min_samples_split", "min_samples_leaf")
    copy.set_params(**{name: getattr(case.model, name) for name in shared}).fit(X, y)
    outcomes = y[:, None] if is_regressor(copy) else 1.0 * (y[:, None] == copy.classes_)
    means, checked = np.zeros(outcomes.shape), 0
    for node, here, right in _walk(copy, 0, X):
        if right is None:
            means[here] = outcomes[here].mean(axis=0)
        elif (checked := checked + 1) <= _NODES_CHECKED:
            gains = _gains(X[here], outcomes[here], right, copy.min_samples_leaf)
            yield Comparison("forest split", f"node {node}", PEER, *gains)
    yield case.worst("forest leaf", answers(copy, X), means, rows, peer="NumPy")


def _newton_rounds(case: FittedLearner) -> Iterator[Comparison]:
    """A leaf takes a Newton step. In the first round, each split best fits the errors."""
    rows, X, y = _coarse_rows(case)
    copy = type(case.model)(max_iter=3, max_leaf_nodes=4, min_samples_leaf=1, early_stopping=False)
    outputs, regression = len(copy.fit(X, y)._trees.baseline), is_regressor(copy)
    outcomes = y[:, None] if regression else 1.0 * (y[:, None] == copy.classes_[-outputs:])
    means = outcomes.mean(axis=0)
    scores = np.tile(
        means if regression else (logit if outputs == 1 else np.log)(means), (len(y), 1)
    )
    if not np.isfinite(scores).all():  # There is only one class.
        return
    for tree, output in enumerate(copy._trees.nodes.output):
        if not output:
            predicted = _linked(copy, scores).copy()
        errors, shares = (outcomes - predicted)[:, output], predicted[:, output]
        hessians = np.ones(len(y)) if regression else shares * (1 - shares)
        hessians *= outputs / (outputs - 1) if outputs > 1 else 1  # Friedman's factor
        for node, here, right in _walk(copy, tree, X):
            if right is None:
                step = errors[here].sum() / hessians[here].sum()
                step = step if regression else step.clip(-_LARGEST_STEP, _LARGEST_STEP)
                scores[here, output] += copy.settings_["learning_rate"] * step
            elif tree < min(outputs, 3):
                gains = _gains(X[here], errors[here, None], right, 1)
                yield Comparison("boosted split", f"node {node}", PEER, *gains, *_SINGLE_PRECISION)
    ours = _linked(copy, copy._trees.predict(copy._read_rows(X)))
    worst = case.worst("boosted rounds", ours, _linked(copy, scores), rows, peer="NumPy")
    yield Comparison(*worst[:5], *_SINGLE_PRECISION)


def _walk(model: Any, tree: int, X: Any) -> Iterator[tuple[int, Any, Any]]:
    """Breadth first: each node, its rows, and unless it is a leaf, which of them go right."""
    nodes = model._trees.nodes
    pending = [(nodes.roots[tree], np.arange(len(X)))]
    for node, here in pending:
        right = None
        if nodes.column[node] >= 0:
            cells, left = X[here, nodes.column[node]], nodes.link[node]
            blank_right, threshold = nodes.blank_right[node], nodes.threshold[node]
            right = np.where(np.isnan(cells), blank_right, cells > threshold)
            pending += [(left, here[~right]), (left + 1, here[right])]
        yield node, here, right


def _gains(X: Any, outcomes: Any, right: Any, least_rows: int) -> tuple[float, float]:
    """The fall in the outcomes' variance by our split, and by the peer's best."""
    apart = outcomes[right].mean(axis=0) - outcomes[~right].mean(axis=0)
    stump = DecisionTreeRegressor(max_depth=1, min_samples_leaf=least_rows).fit(X, outcomes)
    best = stump.tree_.compute_feature_importances(normalize=False).sum()
    return float(right.var() * (apart**2).mean()), float(best)
