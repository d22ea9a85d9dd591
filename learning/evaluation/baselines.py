"""The constant guess that a model has to beat."""

from dataclasses import replace

import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from ...datasets.labels import Codebook
from .cross_validation import Experiment
from .holdout import fit_and_predict, predict_rows
from .metrics import Predictions


def baseline_name(regression: bool, scoring: str | None) -> str:
    return f"{('Median' if scoring == 'mae' else 'Mean') if regression else 'Majority'} baseline"


def baseline(experiment: Experiment, scoring: str | None) -> dict[str, list[Predictions]]:
    """The best constant guess for the whole table; in time order, for the earlier rows.

    One refitted in each fold leans away from that fold's rows: leaving one out of two equal
    classes, it is always wrong, and noise would beat it.
    """
    truth, folds = experiment.truth, experiment.plan.folds
    usual = "median" if scoring == "mae" else "mean"
    guess = DummyRegressor(strategy=usual) if truth.classes is None else DummyClassifier()
    name = baseline_name(truth.classes is None, scoring)
    y = truth.actual
    classes = truth.classes and Codebook(range(len(truth.classes)))
    coded = replace(truth, y=pd.Series(y), classes=classes)
    if experiment.plan.times is not None:
        return {name: [fit_and_predict(guess, y[:, None], coded, fold) for fold in folds]}
    guess.fit(y[:, None], y, sample_weight=truth.weights)
    return {name: [predict_rows(guess, y[fold.test, None], coded, fold.test) for fold in folds]}
