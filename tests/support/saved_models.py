"""Every learner, in the settings that change what it stores, and sample files of them.

`python tests/support/saved_models.py OUT.zip` saves each with the installed priorly, together with
the table and the answers. A sample of a released format is never made again.
"""

import json
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.base import clone, is_regressor
from tables import messy

from priorly import learning as pl

MIXED = ["size", "count", "colour", "shape", "flag", "day", "wait", "moment", "empty"]
VIEWS = {
    "mixed": lambda table: table[MIXED],
    "few": lambda table: table[["size", "colour"]],
    "array": lambda table: table[["size", "count"]].astype(float).fillna(0).to_numpy(),
    "texts": lambda table: table["note"].tolist(),
    "noted": lambda table: table[["note", "size", "colour", "day"]],
    "counts": lambda table: table[["count", "flag"]].astype(float).fillna(0),
    "sparse": lambda table: csr_array(VIEWS["counts"](table).to_numpy()),
}


def make_table():
    table, kind, amount = messy(30, seed=1)
    return table.assign(
        wait=table["day"] - pd.Timestamp("2023-12-25"),
        moment=table["day"].dt.tz_localize("Europe/Paris"),
        empty=np.nan,
        note=("filing under " + kind.str.repeat(2) + " " + table["colour"]).fillna(""),
        kind=kind,
        amount=amount,
        first=kind == "a",
        grade=kind.map({"a": 3, "b": -1, "c": 7}),
        weight=np.arange(30) % 4 / 2,
    )


class Case(NamedTuple):
    model: Any
    view: str = "mixed"
    target: str = "kind"
    how: str = "fit"  # or "weighted", "in parts" or "as it is"

    def rows(self, table):
        target = table["amount" if is_regressor(self.model) else self.target]
        return VIEWS[self.view](table), target.to_numpy() if self.view == "array" else target

    def fitted(self, table):
        if self.how == "as it is":
            return self.model
        model = clone(self.model)
        with warnings.catch_warnings(action="ignore"):
            if self.how == "in parts":  # The second part brings a new category.
                model.partial_fit(*self.rows(table[table["colour"] != "red"]))
                return model.partial_fit(*self.rows(table))
            return model.fit(*self.rows(table), *[table["weight"]] * (self.how == "weighted"))


GRAPH = nx.DiGraph([("y", "size"), ("y", "wait"), ("flag", "y"), ("y", "moment")])
STUMP = pl.ID3Classifier(max_depth=1)
# Version 1 had only this density, and no argument for it.
GAUSSIAN_BAYES = pl.NaiveBayesClassifier()
GAUSSIAN_BAYES.density = "gaussian"
CASES = {
    "id3": Case(pl.ID3Classifier(categorical=["count"])),
    "id3-weighted": Case(pl.ID3Classifier(criterion="gini", binary_splits=True), how="weighted"),
    "id3-array": Case(pl.ID3Classifier(pruning="chi_squared"), "array", "grade"),
    "id3-leaf": Case(pl.ID3Classifier(max_depth=0), "few", "first"),
    "c45": Case(pl.C45Classifier()),
    "tree": Case(pl.TreeRegressor(max_depth=3)),
    "tree-pruned": Case(pl.TreeRegressor(pruning="reduced_error"), "few", how="weighted"),
    "naive-bayes": Case(pl.NaiveBayesClassifier(alpha=0.5)),
    "naive-bayes-parts": Case(pl.NaiveBayesClassifier(), "few", how="in parts"),
    "naive-bayes-array": Case(pl.NaiveBayesClassifier(), "array", "first"),
    "text": Case(pl.TextNaiveBayesClassifier(stop_words=["under"]), "texts"),
    "text-columns": Case(
        pl.TextNaiveBayesClassifier("bernoulli", stemmer="english", text=("note",)), "noted"
    ),
    "text-counts": Case(pl.TextNaiveBayesClassifier(), "counts"),
    "text-sparse": Case(pl.TextNaiveBayesClassifier("bernoulli"), "sparse", "first"),
    "bayes-net": Case(pl.BayesNetClassifier(pseudocount=1.0)),
    "bayes-net-graph": Case(
        pl.BayesNetClassifier(GRAPH, pseudocount=1.0, bins={"size": np.array([0.0, 2e3])})
    ),
    "bayes-net-pairs": Case(
        pl.BayesNetClassifier([("y", 0), (0, 1)], pseudocount=1.0), "array", "grade"
    ),
    "knn-gower": Case(pl.KNNClassifier("auto", max_neighbors=4)),
    "knn-euclidean": Case(pl.KNNClassifier(weights="distance"), "array", how="weighted"),
    **{
        f"knn-{metric}": Case(pl.KNNClassifier(metric=metric, p=3, weights="kernel"), "few")
        for metric in ("manhattan", "chebyshev", "minkowski", "cosine", "hamming")
    },
    "knn-mean": Case(pl.KNNRegressor(metric="minkowski", p=np.inf, scale=None), "array"),
    "knn-median": Case(pl.KNNRegressor("auto", average="median"), "few"),
    "nearest-mean": Case(pl.NearestMeanClassifier(scale="minmax")),
    "logistic": Case(pl.LogisticRegression(class_weight={"a": 2})),
    "logistic-texts": Case(pl.LogisticRegression(C=5, l1_ratio=0.5), "texts", "first"),
    "linear": Case(pl.LinearRegression(text=["note"], stemmer="english"), "noted", how="weighted"),
    "perceptron": Case(pl.Perceptron(max_iter=5)),
    "perceptron-parts": Case(pl.Perceptron(), "few", "first", "in parts"),
    "perceptron-given": Case(pl.Perceptron.from_weights([1, 9], 2), "array", "first", "as it is"),
    "delta-rule": Case(pl.DeltaRuleClassifier(mode="batch", max_iter=5), "few"),
    "delta-rule-regressor": Case(pl.DeltaRuleRegressor(), "few", how="in parts"),
    "mlp-adam": Case(pl.MLPClassifier((3,), max_iter=5, early_stopping=True)),
    "mlp-sgd": Case(
        pl.MLPClassifier(2, solver="sgd", activation="logistic", loss="squared_error"),
        *("few", "first", "in parts"),
    ),
    **{
        f"mlp-{activation}": Case(pl.MLPRegressor([3, 2], activation=activation, max_iter=3), view)
        for activation, view in [
            ("tanh", "few"),
            ("identity", "array"),
            ("piecewise_linear", "few"),
        ]
    },
    "calibrated": Case(pl.CalibratedClassifier(STUMP, recall=0.8, cv=2), "few", "first"),
    "calibrated-costs": Case(
        pl.CalibratedClassifier(pl.SVMClassifier(), costs={"a": 3}, cv=2), "few"
    ),
    "calibrated-text": Case(pl.CalibratedClassifier(pl.TextNaiveBayesClassifier(), cv=2), "texts"),
    "conformal": Case(pl.ConformalRegressor(pl.TreeRegressor(), cv=2), "few", how="weighted"),
    "boosting": Case(pl.GradientBoostingClassifier(max_iter=2), how="weighted"),
    "boosting-plain": Case(
        pl.GradientBoostingClassifier(max_iter=2, min_samples_leaf=3, early_stopping=False), "array"
    ),
    "boosting-regressor": Case(pl.GradientBoostingRegressor(max_iter=2, max_bins=2), "few"),
    "svm-rbf": Case(pl.SVMClassifier()),
    "svm-linear": Case(pl.SVMClassifier(kernel="linear"), "array", "first"),
    "svm-poly": Case(pl.SVMClassifier(kernel="poly", degree=2, coef0=1), "few"),
    "bagging": Case(pl.BaggingClassifier(STUMP, 3, max_features=3, oob_score=True)),
    "bagging-knn": Case(pl.BaggingClassifier(pl.KNNClassifier(2), 2), "few"),
    "bagging-svm": Case(pl.BaggingClassifier(pl.SVMClassifier(), 2, max_samples=3), "few"),
    "bagging-nested": Case(
        pl.BaggingClassifier(pl.AdaBoostClassifier(STUMP, n_estimators=2), 2), "array", "grade"
    ),
    "forest": Case(pl.RandomForestClassifier(3, oob_score=True, class_weight="balanced")),
    "forest-regressor": Case(pl.RandomForestRegressor(3, oob_score=True), how="weighted"),
    "adaboost": Case(pl.AdaBoostClassifier(n_estimators=3), how="weighted"),
    "adaboost-bayes": Case(pl.AdaBoostClassifier(GAUSSIAN_BAYES, n_estimators=2), "few"),
    "bagging-robust-bayes": Case(pl.BaggingClassifier(pl.NaiveBayesClassifier(), n_estimators=2)),
}


def scores(model, X):
    methods = ("predict_proba", "decision_function", "predict")
    return next(getattr(model, name) for name in methods if hasattr(model, name))(X)


def answers(model, X, y):
    """What a model says of some rows, and then again if it can go on to learn from them."""
    found = {"scores": scores(model, X).tolist()}
    if not is_regressor(model):
        found["classes"] = model.predict(X).tolist()
    if hasattr(model, "partial_fit"):
        found["resumed"] = scores(model.partial_fit(X, y), X).tolist()
    return found


def write_samples(path):
    table, expected = make_table(), {}
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path, "w", 8) as archive:
        for name, case in CASES.items():
            pl.save_model(case.fitted(table), file := Path(folder, f"{name}.priorly"))
            archive.write(file, file.name)
            expected[name] = answers(pl.load_model(file), *case.rows(table[:8]))
        archive.writestr("rows.parquet", table[:8].to_parquet())
        archive.writestr("answers.json", json.dumps(expected))


if __name__ == "__main__":
    write_samples(sys.argv[1])
