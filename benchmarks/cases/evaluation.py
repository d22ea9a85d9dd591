"""Cross-validation, cross-checks, drawings, reports and their commands.

`cross_validate` runs the same scikit-learn estimator, folds and four scores on both sides, so on a
large table both mostly wait for that estimator. The three learners are a tree, naive Bayes and kNN,
in five folds; `evaluate` also looks for ids, copies and leaks, and the peer does not. On small
files, both sides of `fit` and `predict` mostly load scikit-learn, and ours loads Numba too. A
report's time is mostly Matplotlib's and the cross-check's.
"""

import sys
import warnings
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from priorly import learning, reports
from priorly.reasoning import CPT, BayesNet
from priorly.reports.checks.counterparts import preparation

from . import PRIORLY, Pair, case, command

FORMS = ("arrays", "strings", "categoricals")
SCORES = ["accuracy", "balanced_accuracy", "neg_log_loss", "roc_auc"]
SMALL = (100, 500, 5000)
FIT_SCRIPT = """
import joblib, pandas as pd
from sklearn.tree import DecisionTreeClassifier
X = pd.read_csv("rows.csv")
y = X.pop("y")
joblib.dump(DecisionTreeClassifier(criterion="entropy").fit(X, y), "theirs.joblib")
"""
PREDICT_SCRIPT = """
import joblib, pandas as pd
model, X = joblib.load("theirs.joblib"), pd.read_csv("new.csv")
shares = model.predict_proba(X)
X[["no", "yes"]], X["predicted"] = shares, model.classes_[shares.argmax(axis=1)]
X.to_csv("theirs.csv", index=False)
"""
warnings.simplefilter("ignore")


def table(
    rows: int, random: np.random.Generator, form: str = "", columns: int = 12
) -> pd.DataFrame:
    """Its column y follows four others. Strings and categoricals take half of the columns."""
    numbers = random.normal(size=(rows, columns)).round(6)
    frame = pd.DataFrame(numbers).add_prefix("x")
    for name in frame.columns[::2] if form in FORMS[1:] else ():
        kinds = pd.cut(frame[name], [-np.inf, -1, 0, 1, np.inf], labels=list("abcd"))
        frame[name] = kinds.astype("str") if form == "strings" else kinds
    return frame.assign(y=(numbers[:, :4].sum(axis=1) + random.normal(size=rows) > 0).astype(int))


def network(size: int, random: np.random.Generator) -> BayesNet:
    tables = []
    for v in range(size):
        parents = [f"v{p}" for p in range(max(0, v - 5), v) if random.random() < 0.3]
        chances = random.dirichlet(np.ones(3), (3,) * len(parents))
        tables.append(CPT(f"v{v}", list("abc"), chances, parents))
    return BayesNet(tables)


@case("`cross_validate` of GaussianNB", (100, 10_000, 100_000), "rows", "scikit-learn")
def validate(size: int, form: str, random: np.random.Generator) -> Pair:
    rows = table(size, random).to_numpy()
    work = GaussianNB(), rows[:, :-1], rows[:, -1].astype(int)
    folds = model_selection.StratifiedKFold(10, shuffle=True, random_state=0)
    return Pair(
        partial(learning.cross_validate, *work, cv=folds),
        partial(model_selection.cross_validate, *work, cv=folds, scoring=SCORES),
        lambda a, b: np.testing.assert_allclose(a.folds["accuracy"], b["test_accuracy"]),
    )


def three_learners(frame: pd.DataFrame, form: str = "", cv: int = 5, **options: Any) -> Pair:
    X, y = frame.drop(columns="y"), frame["y"]
    steps = preparation(X)
    peers = DecisionTreeClassifier(criterion="entropy"), GaussianNB(), KNeighborsClassifier()
    given = (frame.to_numpy(), X.shape[1]) if form == "arrays" else (frame, "y")
    X = X.to_numpy() if form == "arrays" else X

    def theirs() -> float:
        models = [make_pipeline(steps, peer).fit(X, y) for peer in peers]
        runs = [model_selection.cross_validate(m, X, y, cv=cv, scoring=SCORES) for m in models]
        return float(max(run["test_accuracy"].mean() for run in runs))

    def check(ours: Any, best: float) -> None:
        assert ours.scores.summary["accuracy"].max() > best - 0.03 - 2 / np.sqrt(len(y))

    models = ["id3", "naive-bayes", "knn"]
    options = options | {"tune": False, "stop_early": False}  # The peer does neither.
    return Pair(partial(learning.evaluate, *given, models=models, cv=cv, **options), theirs, check)


@case("`evaluate`, 3 learners", SMALL, "rows", "scikit-learn", FORMS)
def evaluate_some(size: int, form: str, random: np.random.Generator) -> Pair:
    return three_learners(table(size, random, form), form)


@case("`evaluate`, 3 learners", (5, 500, 5000), "columns", "scikit-learn")
def evaluate_wide(size: int, form: str, random: np.random.Generator) -> Pair:
    return three_learners(table(300, random, columns=size))


@case("`evaluate`, a column of many labels", (100, 10_000, 100_000), "labels")
def evaluate_labels(size: int, form: str, random: np.random.Generator) -> Pair:
    frame = table(2 * size, random, columns=4)
    frame["shop"] = pd.Series(random.permutation(2 * size) // 2).astype("str")
    return Pair(partial(learning.evaluate, frame, "y", models="naive-bayes", keep="shop", cv=5))


@case("`evaluate`, all learners", (100, 300, 3000), "rows")
def evaluate_all(size: int, form: str, random: np.random.Generator) -> Pair:
    return Pair(partial(learning.evaluate, table(size, random, "strings"), "y"))


@case("`evaluate`, all learners", (5, 500, 5000), "columns")
def evaluate_all_wide(size: int, form: str, random: np.random.Generator) -> Pair:
    return Pair(partial(learning.evaluate, table(300, random, "strings", size), "y", cv=5))


@case("`crosscheck` of a tree", SMALL, "rows")
def check_learner(size: int, form: str, random: np.random.Generator) -> Pair:
    frame = table(size, random, "strings")
    return Pair(partial(reports.crosscheck, learning.C45Classifier(), frame, "y"))


@case("`draw` a network", (3, 30, 300), "variables")
def draw_network(size: int, form: str, random: np.random.Generator) -> Pair:
    net = network(size, random)
    return Pair(lambda: reports.draw(net, {"v1": "a"}).svg)


@case("`draw` a model's regions", (100, 10_000, 100_000), "rows")
def draw_regions(size: int, form: str, random: np.random.Generator) -> Pair:
    X = table(size, random)
    y = X.pop("y")
    model = learning.NaiveBayesClassifier().fit(X, y)
    return Pair(lambda: reports.draw(model, X, y, columns=["x0", "x1"]).svg)


@case("`network_report`", (3, 15, 150), "variables")
def report_network(size: int, form: str, random: np.random.Generator) -> Pair:
    net = network(size, random)
    return Pair(lambda: reports.network_report(net, {"v1": "a"}, "v2").html)


@case("`evaluation_report`, a tree", SMALL, "rows")
def report_evaluation(size: int, form: str, random: np.random.Generator) -> Pair:
    frame = table(size, random, "strings")
    return Pair(lambda: reports.evaluation_report(frame, "y", models="c45").html)


@case("`priorly fit`, a tree", (100, 10_000, 100_000), "rows", "scikit-learn script")
def fit_command(size: int, form: str, random: np.random.Generator) -> Pair:
    table(size, random).to_csv("rows.csv", index=False)
    return Pair(
        command(PRIORLY, "fit", "rows.csv", "-ty", "-mid3", "-o", "ours.priorly"),
        command(sys.executable, "-c", FIT_SCRIPT),
    )


@case("`priorly predict`", (1, 10_000, 100_000), "rows", "scikit-learn script")
def predict_command(size: int, form: str, random: np.random.Generator) -> Pair:
    def check(*_: str) -> None:
        ours, theirs = (pd.read_csv(name).iloc[:, -1] for name in ("ours.csv", "theirs.csv"))
        assert (ours == theirs).mean() > 0.7 or size == 1

    X = table(2000, random)
    y = X.pop("y")
    learning.save_model(learning.ID3Classifier().fit(X, y), "ours.priorly")
    joblib.dump(DecisionTreeClassifier(criterion="entropy").fit(X, y), "theirs.joblib")
    table(size, random).drop(columns="y").to_csv("new.csv", index=False)
    return Pair(
        command(PRIORLY, "predict", "ours.priorly", "new.csv", "-o", "ours.csv"),
        command(sys.executable, "-c", PREDICT_SCRIPT),
        check,
    )
