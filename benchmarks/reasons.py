"""Contributions beside LightGBM's `pred_contrib`, their cost in each model, and estimates' errors.

Both libraries fit the same settings to a raw table, with categories as they are, and explain the
same rows on every core. Ours also carries the values through to probabilities. An estimate's error
is measured against one from 4,096 orders, as a share of the contributions' mean size.
"""

import warnings
from functools import partial
from typing import Any

import lightgbm
import pandas as pd
from common import CORPUS, arguments, duration, header, row, summary, timed, times

from priorly import learning as pl
from priorly.datasets import id_like_columns, read_table

TABLES = {"adult": "adult_train.csv.gz", "ames": "ames.csv.gz", "letter": "letter.arff"}
BOOSTING = {"max_iter": 100, "learning_rate": 0.1, "max_leaf_nodes": 31, "early_stopping": False}
PEER_FOREST = {"boosting_type": "rf", "bagging_fraction": 0.632, "bagging_freq": 1}


def shuffled(name: str, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    frame = read_table(CORPUS / "tables" / TABLES[name], header=name != "adult")
    frame = frame.sample(frac=1, random_state=seed)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    return X.drop(columns=list(id_like_columns(X))), y


def beside_lightgbm(seed: int) -> None:
    header("", "Table", "Model", "Rows", "Leaves", "LightGBM's", "priorly", "LightGBM", "Ratio")
    ratios = []
    for name, kind, rows in [
        ("adult", "boosting", 10),
        ("adult", "boosting", 10_000),
        ("ames", "boosting", 2000),
        ("letter", "boosting", 300),
        ("adult", "forest", 500),
    ]:
        X, y = shuffled(name, seed)
        coded = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        coded.columns = [f"x{place}" for place in range(X.shape[1])]
        ours, peer = like_models(kind, is_number=name == "ames")
        ours.fit(X, y).contributions(X[:1])
        peer.set_params(n_jobs=1).fit(coded, y).set_params(n_jobs=-1)  # Only explaining is timed.
        seconds = timed(partial(ours.contributions, X[:rows]))[0]
        theirs = timed(partial(peer.predict, coded[:rows], pred_contrib=True), 2)[0]
        ratios.append(theirs / seconds)
        trees = peer.booster_.dump_model()["tree_info"]
        leaves = (ours._trees.nodes.column < 0).sum(), sum(x["num_leaves"] for x in trees)
        figures = (f"{count:,}" for count in (rows, *leaves))
        row(name, kind, *figures, duration(seconds), duration(theirs), times(ratios[-1]))
    summary(ratios)


def like_models(kind: str, is_number: bool) -> tuple[Any, Any]:
    if kind == "forest":
        peer = {"num_leaves": 4096, "min_child_samples": 1, "feature_fraction_bynode": 0.25}
        return (
            pl.RandomForestClassifier(20),
            lightgbm.LGBMClassifier(n_estimators=20, verbose=-1, **PEER_FOREST, **peer),
        )
    if is_number:
        return pl.GradientBoostingRegressor(**BOOSTING), lightgbm.LGBMRegressor(verbose=-1)
    return pl.GradientBoostingClassifier(**BOOSTING), lightgbm.LGBMClassifier(verbose=-1)


def each_model(seed: int) -> None:
    title = "Default models of adult, with 32,561 rows and 14 columns:"
    header(title, "Model", "Rows", "`contributions`", "`reasons`", "Rows a second")
    X, y = shuffled("adult", seed)
    for model, rows in [
        (pl.LogisticRegression(), len(X)),
        (pl.NaiveBayesClassifier(), len(X)),
        (pl.C45Classifier(), len(X)),
        (pl.GradientBoostingClassifier(), len(X)),
        (pl.RandomForestClassifier(), 5000),
        (pl.MLPClassifier(), 2000),
        (pl.BayesNetClassifier(), 2000),
        (pl.KNNClassifier(), 100),
    ]:
        model.fit(X, y).reasons(X[:1])
        calls = model.contributions, model.reasons
        seconds = [timed(partial(call, X[:rows]), 1)[0] for call in calls]
        row(type(model).__name__, f"{rows:,}", *map(duration, seconds), f"{rows / seconds[0]:,.0f}")


def estimates(seed: int, rows: int = 40) -> None:
    title = f"Estimates for {rows} rows of adult, from models fitted to 2,000 others:"
    header(title, "Model", "Orders", "Mean error", "Same largest column")
    X, y = shuffled("adult", seed)
    for model in pl.MLPClassifier(), pl.KNNClassifier(), pl.SVMClassifier():
        explain = partial(model.fit(X[-2000:], y[-2000:]).contributions, X[:rows])
        best = explain(n_samples=4096, random_state=seed + 1).iloc[:, :-1]
        for orders in None, 512:
            found = explain(n_samples=orders, random_state=seed).iloc[:, :-1]
            error = abs(found - best).mean(axis=None) / abs(best).mean(axis=None)
            same = (abs(found).idxmax(axis=1) == abs(best).idxmax(axis=1)).mean()
            row(type(model).__name__, orders or "default", f"{error:.0%}", f"{same:.0%}")


def effects(seed: int) -> None:
    header("`effects` on adult:", "Model", "Time")
    X, y = shuffled("adult", seed)
    models = ["boosting", "forest", "logistic", "knn"]
    result = pl.evaluate(X.assign(y=y), "y", models=models, cv=2, tune=False)
    for name in result.models:
        row(name, duration(timed(partial(result.effects, name))[0]))


if __name__ == "__main__":
    parts = {"peer": beside_lightgbm, "models": each_model, "estimates": estimates}
    parts["effects"] = effects
    asked = arguments(__doc__, list(parts))
    warnings.simplefilter("ignore")
    for part in asked.names:
        parts[part](asked.seed)
