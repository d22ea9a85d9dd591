"""Logistic and linear regression beside scikit-learn's, fitting and then predicting the same rows.

Both minimise the same objective, with C or alpha of 1, at their default tolerances. scikit-learn
has the fastest of its solvers whose training loss is within 0.5% of ours, and the preparation that
it needs: `StandardScaler` for numbers, `OneHotEncoder` for categories and `TfidfVectorizer` for
texts. "Default" is our time when the penalty is also chosen from the rows.

Its best case is numbers that are independent and standardised already. It then needs no scaler and
only a few passes over the rows, while ours copies and scales them, and checks them for drift.
The texts are the corpus's SMS messages, singly and joined in thirties.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from common import CORPUS, arguments, duration, header, row, summary, timed, times
from sklearn import linear_model
from sklearn.base import clone, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from priorly.datasets import read_table
from priorly.learning import LinearRegression, LogisticRegression

NARROW, WIDE = ("lbfgs", "newton-cholesky"), ("lbfgs", "newton-cg", "liblinear")
Case = tuple[str, Any, Any, Any, tuple[str, ...]]  # title, rows, target, our model, their solvers


def numbers(rows: int, columns: int, random: np.random.Generator, shared: float = 0) -> Any:
    """With `shared`, three factors make that share of each column's variance, and units differ."""
    X = random.normal(size=(rows, columns)) * np.sqrt(1 - shared)
    X += random.normal(size=(rows, 3)) @ random.normal(size=(3, columns)) * np.sqrt(shared / 3)
    z = X @ random.normal(size=columns) * 2 / np.sqrt(columns) + random.logistic(size=rows)
    return (pd.DataFrame(X * np.arange(1, columns + 1) + 10) if shared else X), z


def categories(rows: int, levels: int, random: np.random.Generator) -> Any:
    codes = (levels * random.random((10, rows)) ** 2).astype(int)
    labels = pd.array([f"level {n}" for n in range(levels)], "str")
    X = pd.DataFrame({f"c{n}": labels.take(column) for n, column in enumerate(codes)})
    return X, random.normal(size=levels)[codes[:5]].sum(axis=0) + random.logistic(size=rows)


def cases(random: np.random.Generator) -> Iterator[Case]:
    logistic, ridge = LogisticRegression(C=1), LinearRegression(alpha=1)
    for rows in (1000, 30_000, 1_000_000):
        for title, shared in (("standardised", 0), ("correlated", 0.8)):
            X, z = numbers(rows, 20, random, shared)
            yield f"{rows:,} x 20 {title} numbers", X, z > 0, logistic, NARROW
        yield f"{rows:,} x 20, ridge", X, z, ridge, ("cholesky",)
        X, z = categories(rows, 12, random)
        yield f"{rows:,} x 10 categorical", X, z > np.median(z), logistic, NARROW
    X, z = categories(100_000, 1000, random)
    yield "100,000 x 10 of 1,000 categories", X, z > np.median(z), logistic, WIDE
    X, z = numbers(5000, 1000, random, 0.8)
    yield "5,000 x 1,000 correlated numbers", X, z > 0, logistic, NARROW
    X, z = numbers(30_000, 50, random, 0.8)
    lasso = LogisticRegression(C=0.01, l1_ratio=1)
    yield "30,000 x 50, L1 with C of 0.01", X, z > 0, lasso, ("liblinear",)
    for name, solvers in (("adult_train.csv.gz", NARROW), ("letter.arff", NARROW[:1])):
        table = read_table(CORPUS / "tables" / name)
        yield name.split(".")[0], table.iloc[:, :-1], table.iloc[:, -1], logistic, solvers
    path = CORPUS / "tables" / "SMSSpamCollection.tsv"
    sms = pd.read_csv(path, sep="\t", names=["label", "text"], quoting=3)
    yield "5,574 short texts", sms["text"], sms["label"], logistic, WIDE
    picks = random.integers(len(sms), size=(10_000, 30))
    texts = pd.Series([" ".join(some) for some in sms["text"].to_numpy(object)[picks]])
    spam = (sms["label"] == "spam").to_numpy()[picks].sum(axis=1)
    yield "10,000 long texts", texts, spam > 4, logistic, WIDE[:1]


def peer_for(model: Any, X: Any, solver: str) -> Any:
    if is_regressor(model):
        return make_pipeline(StandardScaler(), linear_model.Ridge(model.alpha, solver=solver))
    peer = linear_model.LogisticRegression(
        C=model.C, l1_ratio=model.l1_ratio, solver=solver, max_iter=1000
    )
    if isinstance(X, pd.Series):
        return make_pipeline(TfidfVectorizer(sublinear_tf=True), peer)
    if isinstance(X, np.ndarray):
        return peer
    is_text = [kind.kind == "O" for kind in X.dtypes]
    steps = make_column_transformer((OneHotEncoder(), is_text), remainder=StandardScaler())
    return make_pipeline(steps if any(is_text) else StandardScaler(), peer)


def measured(model: Any, X: Any, y: Any) -> tuple[float, float]:
    """The seconds, and the training loss."""
    method = "predict" if is_regressor(model) else "predict_proba"
    repeats = 15 if len(y) <= 1000 else 3
    seconds, answers = timed(lambda: getattr(model.fit(X, y), method)(X), repeats)
    return seconds, (mean_squared_error if is_regressor(model) else log_loss)(y, answers)


def main() -> None:
    options, ratios = arguments(__doc__, [""]), []
    warnings.simplefilter("ignore")
    header("", "Rows", "Time", "scikit-learn", "Its solver", "Default")
    for title, X, y, model, solvers in cases(np.random.default_rng(options.seed)):
        if not any(word in title for word in options.names):
            continue
        clone(model).fit(X[:200], y[:200]).predict(X[:1])  # Compiled code loads.
        ours, loss = measured(model, X, y)
        runs = {solver: measured(peer_for(model, X, solver), X, y) for solver in solvers}
        theirs, best = min((s, name) for name, (s, x) in runs.items() if abs(x / loss - 1) < 0.005)
        default, _ = measured(type(model)(l1_ratio=model.l1_ratio), X, y)
        row(title, duration(ours), times(theirs / ours), best, duration(default))
        ratios.append(theirs / ours)
    summary(ratios)


if __name__ == "__main__":
    main()
