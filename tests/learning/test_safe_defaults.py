"""Targets, ids and later dates that must not cost a learner its score."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from priorly.datasets import InputError, PriorlyWarning
from priorly.learning import (
    DeltaRuleRegressor,
    ID3Classifier,
    MLPClassifier,
    TextNaiveBayesClassifier,
    evaluate,
    load_model,
    save_model,
)
from priorly.learning.catalogue import CLASSIFIERS, REGRESSORS
from priorly.reports import crosscheck

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"a": RANDOM.normal(size=300), "b": RANDOM.normal(size=300)})
AMOUNT = X["a"] + X["b"] + 0.5 * RANDOM.normal(size=300)
CODES, WEIGHTS = (AMOUNT > 0).to_numpy().astype(int), RANDOM.random(300)
LABELS = [
    pd.interval_range(0, 2),
    pd.CategoricalIndex([0.5, 1.5]),
    pd.to_datetime(["2020-01-01", "2021-01-01"]),
    pd.to_timedelta([1, 2], "D"),
    pd.period_range("2020-01", periods=2, freq="M"),
    pd.Index([1, "many"]),
    pd.Index([(0, "a"), (1, "b")], tupleize_cols=False),
    pd.Index([Decimal("0.1"), Decimal("0.2")]),
    pd.Index([False, True], "boolean"),
    pd.Index([b"x", b"y"]),
]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_scores_any_labels_that_it_fits(name):
    entry = CLASSIFIERS[name]
    rows = X.assign(note="some words") if entry.needs_text else X
    for labels in LABELS:
        y = pd.Series(labels.take(CODES))
        model = entry.make().fit(rows, y)
        is_right = [a == b for a, b in zip(pd.Series(model.predict(rows)), y, strict=True)]
        assert model.score(rows, y) == pytest.approx(np.mean(is_right))
        assert model.score(rows, y, WEIGHTS) == pytest.approx(np.average(is_right, weights=WEIGHTS))
        assert np.mean(is_right) > 0.75


@pytest.mark.parametrize("labels", LABELS[:2] + LABELS[5:], ids=str)
def test_evaluate_takes_the_same_labels(labels):
    frame = X.assign(y=pd.Series(labels.take(CODES)))
    result = evaluate(frame, "y", models="naive-bayes", task="classification", cv=3)
    assert result.scores.class_scores()["recall"].min() > 0.75


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_regressor_scores_any_numbers_that_it_fits(name):
    y = AMOUNT.round(2)
    for target in (y.astype(str), y.astype(str).map(Decimal), y.astype("category"), y.to_list()):
        model = REGRESSORS[name].make().fit(X, target)
        assert model.score(X, target) == pytest.approx(r2_score(y, model.predict(X)))


def test_score_counts_a_new_class_as_wrong_and_refuses_what_fit_does():
    model = TextNaiveBayesClassifier().fit(["win now", "at lunch"], ["spam", "ham"])
    assert model.score(["win", "lunch"], ["spam", "eggs"]) == 0.5
    for y, message in (([0, 1], "classes are"), (["ham", None], "blank"), ([0.5, 1], "continuous")):
        with pytest.raises(InputError, match=message):
            model.score(["win", "lunch"], y)


def test_id3_does_not_split_on_an_id_unless_it_is_named():
    rows = X.assign(ticket=[f"t{i}" for i in range(300)])
    with pytest.warns(PriorlyWarning, match="id-like 'ticket'"):
        model = ID3Classifier().fit(rows, CODES)
    assert model.rules() == ID3Classifier().fit(X, CODES).rules()
    assert crosscheck(model, rows, CODES).ok
    assert ID3Classifier(categorical="ticket").fit(rows, CODES).nodes()["column"][0] == "ticket"


DATED = X.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(300) % 60, "D"))


@pytest.mark.parametrize("name", ["knn", "nearest-mean", "perceptron", "delta-rule", "mlp", "svm"])
def test_a_later_date_counts_as_the_last_of_training(name, tmp_path):
    save_model(CLASSIFIERS[name].make().fit(DATED, CODES), tmp_path / "model")
    model, later = load_model(tmp_path / "model"), DATED.assign(day=pd.Timestamp("2034-01-01"))
    assert (model.predict(later) == model.predict(DATED.assign(day=DATED["day"].max()))).all()
    assert model.score(later, CODES) > 0.8


def test_a_line_still_follows_a_trend():
    model = DeltaRuleRegressor().fit(DATED[["day"]], np.arange(300) % 60)
    later = pd.DataFrame({"day": [pd.Timestamp("2024-01-01") + pd.Timedelta(days=100)]})
    assert model.predict(later)[0] == pytest.approx(100, abs=0.5)


@pytest.mark.parametrize("partial", [False, True])
def test_a_line_does_not_follow_a_date_that_is_noise(partial, tmp_path):
    model = DeltaRuleRegressor()
    save_model((model.partial_fit if partial else model.fit)(DATED, AMOUNT), tmp_path / "model")
    later = DATED.assign(day=pd.Timestamp("2034-01-01"))
    assert load_model(tmp_path / "model").score(later, AMOUNT) > 0.7


def test_a_trend_outlasts_a_batch_that_does_not_show_it():
    y = AMOUNT + np.arange(300) % 60 / 10
    model = DeltaRuleRegressor().fit(DATED, y).partial_fit(DATED[:1], y[:1])
    later = DATED.assign(day=DATED["day"] + pd.Timedelta(days=200))
    assert (model.predict(later) - model.predict(DATED)).mean() == pytest.approx(20, rel=0.2)


@pytest.mark.parametrize("name", ["knn", "nearest-mean", "delta-rule", "mlp", "svm"])
@pytest.mark.parametrize(
    ("usual", "rare", "new"), [(0, [1], 1), (1, [0, 0, 0], 0), (7, [6.5, 7.5, np.nan], 90)]
)
def test_a_nearly_constant_column_does_not_swamp_the_rest(name, usual, rare, new, tmp_path):
    rows = X.assign(flag=np.r_[rare, [usual] * (300 - len(rare))])
    model = CLASSIFIERS[name].make().fit(rows, CODES)
    assert crosscheck(model, rows, CODES).ok
    save_model(model, tmp_path / "model")
    assert load_model(tmp_path / "model").score(X.assign(flag=new), CODES) > 0.8


def test_a_column_is_nearly_constant_over_all_its_batches():
    rows, model = X.assign(flag=np.arange(300) == 100).astype(float), MLPClassifier()
    for first in range(0, 300, 10):
        model.partial_fit(rows[first : first + 10], CODES[first : first + 10], [0, 1])
    assert model.score(X.assign(flag=1), CODES) > 0.8


def test_a_line_gives_a_rare_flag_its_least_squares_weight():
    rows = X.assign(flag=(np.arange(300) == 0) * 1.0)
    y = AMOUNT + 9 * rows["flag"]
    expected = LinearRegression().fit(rows, y).coef_
    assert DeltaRuleRegressor().fit(rows, y).coef_ == pytest.approx(expected, rel=0.03)
