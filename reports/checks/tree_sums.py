"""Forests and boosted trees: their sums worked out again, and their growth beside a peer's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone, is_regressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from .columns import as_floats
from .fitted_learner import PEER, FittedLearner, answers, size_of
from .results import Comparison

_ROWS_WALKED, _ROWS_GROWN_ON, _NODES_CHECKED = 300, 2000, 15
_LEVELS = 30  # A column with no more values has every threshold tried, by us and by the peer.


def check_forest(case: FittedLearner) -> Iterator[Comparison]:
    model, rows = case.model, case.sample(_ROWS_WALKED)
    check = "forest prediction" if is_regressor(model) else "forest probability"
    ours, sums = answers(model, case.X.iloc[rows]), _sum_of_leaves(case, rows)
    yield case.worst(check, ours, sums, rows, peer="NumPy", unit=size_of(sums))
    yield from _one_tree(case)
    yield case.held_out_score(
        "forest accuracy",
        n_estimators=min(model.n_estimators, 30),
        max_features=model.max_features if isinstance(model.max_features, str | float) else None,
        max_samples=None,
        oob_score=False,
        **{"class_weight": None} if model.class_weight else {},
    )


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


def _coarse_matrix(case: FittedLearner, rows: Any) -> Any:
    """Each column as a few levels, with its blanks."""
    cells = np.column_stack([as_floats(column.iloc[rows]) for _, column in case.columns.items()])
    ranks = rankdata(cells, "dense", axis=0, nan_policy="omit")
    return np.ceil(ranks * _LEVELS / np.nan_to_num(ranks).max(axis=0).clip(_LEVELS))


def _one_tree(case: FittedLearner) -> Iterator[Comparison]:
    """With every row and column nothing is left to chance, so each split must be the best."""
    rows, regression = case.sample(_ROWS_GROWN_ON), is_regressor(case.model)
    X, y = _coarse_matrix(case, rows), case.target[rows]
    y = (y - y.mean()) / (y.std() or 1) if regression else y
    copy = type(case.model)(1, max_features=None, bootstrap=False)
    shared = ("max_depth", "min_samples_split", "min_samples_leaf")
    copy.set_params(**{name: getattr(case.model, name) for name in shared}).fit(X, y)
    kind = DecisionTreeRegressor if regression else DecisionTreeClassifier
    stump = kind(max_depth=1, min_samples_leaf=copy.min_samples_leaf)
    nodes, described = copy._trees.nodes, copy.tree().nodes()
    outcomes = y[:, None] if regression else y[:, None] == copy.classes_
    means, pending, checked = np.zeros(outcomes.shape), [(0, np.arange(len(y)))], 0
    for node, here in pending:
        if nodes.column[node] < 0:
            means[here] = outcomes[here].mean(axis=0)
            continue
        if (checked := checked + 1) <= _NODES_CHECKED:
            best = clone(stump).fit(X[here], y[here]).tree_.compute_feature_importances(False).sum()
            yield Comparison("forest split", f"node {node}", PEER, described["gain"][node], best)
        cells, left = X[here, nodes.column[node]], nodes.link[node]
        right = np.where(np.isnan(cells), nodes.blank_right[node], cells > nodes.threshold[node])
        pending += [(left, here[~right]), (left + 1, here[right])]
    yield case.worst("forest leaf", answers(copy, X), means, rows, peer="NumPy")
