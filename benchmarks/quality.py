"""Default learners on real tables, beside scikit-learn's given the preparation that they need.

"scores" compares both sides' defaults on the same ten folds. "times" times a whole
cross-validation on the small tables, with scikit-learn's learner set like ours.

The scores are on up to 2,000 rows, and the times on up to 1,000. scikit-learn gets one-hot
categories, mean-filled numbers, and scaling where it matters. Naive Bayes and the Bayesian network
are set beside `GaussianNB`, which suits categories poorly. The perceptron and the delta rule run
for more epochs than their peers do. The tables are from the UCI repository, Kaggle (titanic),
Palmer Station (penguins) and scikit-learn.

ID3 loses where a branch for each category cuts the rows too fine. On the smallest tables, such as
labor and cpu, a tree's score moves by several points with the folds. On mixed tables kNN follows
Gower's rule, which counts a category as a number's whole range. That wins where categories matter,
and loses where numbers do.
"""

import os
import statistics
import warnings
from functools import partial
from typing import Any

import pandas as pd
from common import arguments, header, row, timed, times
from sklearn import model_selection
from sklearn.base import is_regressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from tables import CLASSES, NUMBERS, messages, tables

from priorly.learning import TextNaiveBayesClassifier, cross_validate
from priorly.learning.catalogue import CLASSIFIERS, REGRESSORS
from priorly.reports.checks.counterparts import counterpart, preparation

SCORES = {"accuracy": "Mean accuracy", "r2": "Mean R²"}
TIMED = ("car", "penguins", "titanic", "wine", "digits", "autompg", "diabetes")
SLOW = ("mlp", "bagging", "adaboost")
UNSCALED = ("id3", "c45", "tree", "bagging", "adaboost", "forest", "boosting")


def pipeline(name: str, model: Any, X: pd.DataFrame, alike: bool) -> Any:
    # scikit-learn has no Bayesian network, so that is set beside its naive Bayes.
    peer = GaussianNB() if "bayes" in name else counterpart(model, alike=alike)
    return make_pipeline(preparation(X, scaled=name not in UNSCALED), peer)


def scores(catalogue: dict[str, Any], targets: dict[str, str], score: str, seed: int) -> None:
    every = list(tables(targets, 2000, seed))
    title = f"{SCORES[score]} in percent over {len(every)} tables. A loss is bold."
    header(title, "Learner", "priorly", "scikit-learn", "Best lead", "Worst lead")
    for name, entry in catalogue.items():
        if entry.needs_text:
            continue
        results = {}
        for table, X, y in every:
            models = {"ours": entry.make(), "peer": pipeline(name, entry.make(), X, alike=False)}
            summary = cross_validate(models, X, y, cv=10, random_state=seed, n_jobs=-1).summary
            results[table] = summary[score] * 100
        ours, theirs = (pd.DataFrame(results).loc[side] for side in ("ours", "peer"))
        lead, mark = ours - theirs, "**" * bool(ours.mean().round(1) < theirs.mean().round(1))
        ends = (f"{lead[table]:+.1f} {table}" for table in (lead.idxmax(), lead.idxmin()))
        row(entry.title, f"{mark}{ours.mean():.1f}{mark}", f"{theirs.mean():.1f}", *ends)


def text_scores(seed: int) -> None:
    header("Accuracy on the SMS Spam Collection:", "Event model", "priorly", "scikit-learn")
    for kind, peer in {"multinomial": MultinomialNB(), "bernoulli": BernoulliNB()}.items():
        models = {
            "ours": TextNaiveBayesClassifier(kind),
            "peer": make_pipeline(CountVectorizer(), peer),
        }
        summary = cross_validate(models, *messages(), random_state=seed).summary
        row(kind, *(f"{accuracy:.2%}" for accuracy in summary["accuracy"]))


def small_table_times(catalogue: dict[str, Any], targets: dict[str, str], seed: int) -> None:
    small = [(name, X, y) for name, X, y in tables(targets, 1000, seed) if name in TIMED]
    header("", "Learner", *(name for name, *_ in small), "Mean")
    for name, entry in catalogue.items():
        if entry.needs_text or name == "bayes-net":
            continue
        ratios, model = [], entry.make()
        splitter = model_selection.KFold if is_regressor(model) else model_selection.StratifiedKFold
        folds, repeats = splitter(10, shuffle=True, random_state=seed), 1 if name in SLOW else 3
        model.fit(*small[0][1:]).predict(small[0][1])  # Compiling is left out.
        for _, X, y in small:
            peer = pipeline(name, model, X, alike=True)
            ours, _ = timed(partial(cross_validate, model, X, y, cv=folds), repeats)
            theirs, _ = timed(
                partial(model_selection.cross_validate, peer, X, y, cv=folds), repeats
            )
            ratios.append(theirs / ours)
        row(entry.title, *map(times, [*ratios, statistics.geometric_mean(ratios)]))


def main() -> None:
    options = arguments(__doc__, ["scores", "times"])
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"  # for the folds' processes
    if "scores" in options.names:
        scores(CLASSIFIERS, CLASSES, "accuracy", options.seed)
        scores(REGRESSORS, NUMBERS, "r2", options.seed)
        text_scores(options.seed)
    if "times" in options.names:
        small_table_times(CLASSIFIERS, CLASSES, options.seed)
        small_table_times(REGRESSORS, NUMBERS, options.seed)


if __name__ == "__main__":
    main()
