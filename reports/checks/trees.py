"""An ID3 tree's gains, leaves and accuracy beside scikit-learn's."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from ...datasets.labels import row_name
from ...learning import ID3Classifier, information_gain
from .columns import class_positions, plain_columns
from .results import Comparison

_PEER = "scikit-learn"
_NODES_CHECKED = 15
_ROWS_FOR_ACCURACY = 20_000


def check_tree(
    model: ID3Classifier, X: pd.DataFrame, y: pd.Series, seed: int
) -> Iterator[Comparison]:
    columns, classes = plain_columns(model, X), class_positions(model, y)
    for name, column in columns.select_dtypes("category").items():
        yield Comparison(
            "information gain",
            str(name),
            _PEER,
            information_gain(column, classes),
            _gain(column, classes),
        )
    yield from _nodes(model, X, columns, classes)
    yield _accuracy(model, columns, classes, seed)


def _gain(branches: pd.Series, y: Any) -> float:
    known = branches.notna().to_numpy()
    if not known.any():
        return 0.0
    codes = pd.factorize(branches[known])[0]
    return float(mutual_info_score(codes, y[known]) / math.log(2) * known.mean())


def _branches(column: pd.Series, threshold: float) -> pd.Series:
    return (
        column if np.isnan(threshold) else (column > threshold).astype(float).where(column.notna())
    )


def _best_gain(column: pd.Series, y: Any, least: int) -> float:
    known = column.notna().to_numpy()
    if column.nunique() < 2:
        return 0.0
    if column.dtype == "category":
        sizes = column.value_counts()
        return _gain(column, y) if sizes[sizes > 0].min() >= least else 0.0
    ranks = column.rank(method="dense")  # scikit-learn would round the values to single precision
    stump = DecisionTreeClassifier(criterion="entropy", max_depth=1, min_samples_leaf=least)
    stump.fit(ranks[known].to_numpy()[:, None], y[known])
    return _gain(_branches(ranks, stump.tree_.threshold[0]), y)


def _nodes(
    model: ID3Classifier, X: pd.DataFrame, columns: pd.DataFrame, y: Any
) -> Iterator[Comparison]:
    """Sends the rows down the tree as it describes itself, and works each figure out again."""
    described = model.nodes()
    nodes, children = described.to_dict("records"), described.groupby("parent").indices
    reaching: dict[Any, Any] = {0: np.arange(len(X))}
    shares = np.zeros((len(X), len(model.classes_)))
    met_blank = np.zeros(len(X), bool)
    checked = 0
    for number, node in enumerate(nodes):
        rows = reaching.pop(number)
        if number not in children:
            shares[rows] = np.bincount(y[rows], minlength=shares.shape[1]) / max(len(rows), 1)
            continue
        branches = _branches(columns[node["column"]].iloc[rows], node["threshold"])
        if checked < _NODES_CHECKED:
            checked += 1
            case = f"{node['column']} at node {number}"
            best = max(
                _best_gain(c, y[rows], model.min_samples_leaf)
                for _, c in columns.iloc[rows].items()
            )
            yield Comparison("split gain", case, _PEER, node["gain"], _gain(branches, y[rows]))
            yield Comparison("no better split", case, _PEER, node["gain"], best)
        values = [nodes[child]["category"] for child in children[number]]
        taking = [
            branches.isin([x]).to_numpy()
            for x in (values if np.isnan(node["threshold"]) else (0, 1))
        ]
        blank, largest = branches.isna().to_numpy(), np.argmax([mask.sum() for mask in taking])
        met_blank[rows[blank]] = True
        for place, (child, mask) in enumerate(zip(children[number], taking, strict=True)):
            reaching[child] = rows[mask | blank if place == largest else mask]
    if not met_blank.all():
        ours = model.predict_proba(X)
        errors = np.where(met_blank[:, None], -1, abs(ours - shares))
        row, k = np.unravel_index(errors.argmax(), errors.shape)
        case = f"P({model.classes_[k]} | {row_name(X.index, int(row))})"
        yield Comparison("tree probability", case, "pandas", ours[row, k], shares[row, k])


def _accuracy(model: ID3Classifier, columns: pd.DataFrame, y: Any, seed: int) -> Comparison:
    """Given the same numeric matrix, the two trees differ only in how they break tied gains."""
    rows = np.random.default_rng(seed).permutation(len(y))[:_ROWS_FOR_ACCURACY]
    is_category = (columns.dtypes == "category").to_numpy()
    ranks = [
        c.cat.codes if c.dtype == "category" else c.rank(method="dense") for _, c in columns.items()
    ]
    matrix, y = np.column_stack(ranks)[rows], y[rows]
    encoder = make_column_transformer(
        (
            OneHotEncoder(sparse_output=False, handle_unknown="ignore", max_categories=30),
            is_category,
        ),
        remainder=SimpleImputer(strategy="median", keep_empty_features=True),
    )
    peer = DecisionTreeClassifier(
        criterion="entropy",
        max_depth=model.max_depth or None,
        min_samples_split=model.min_samples_split if model.max_depth != 0 else len(y) + 1,
        min_samples_leaf=model.min_samples_leaf,
        random_state=seed,
    )
    own = clone(model).set_params(categorical=None, min_gain=0.0)
    folds = KFold(min(5, len(y)))
    ours, theirs = (
        cross_val_predict(make_pipeline(encoder, tree), matrix, y, cv=folds) == y
        for tree in (own, peer)
    )
    # Three standard errors of the paired difference, plus room for a consistent tie rule.
    tolerance = 3 * math.sqrt((ours != theirs).sum()) / len(y) + 0.02
    case = f"{folds.n_splits}-fold, both on one-hot columns"
    return Comparison(
        "tree accuracy", case, _PEER, ours.mean(), theirs.mean(), "statistical", tolerance
    )
