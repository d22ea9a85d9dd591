"""Calibration, decision rules and prediction intervals, on rows whose truth is known."""

import pickle
import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, softmax
from sklearn.base import clone
from sklearn.metrics import log_loss, precision_score, recall_score
from tables import messy

from priorly import learning as pl
from priorly.datasets import InputError, PriorlyWarning
from priorly.learning import CalibratedClassifier, ConformalRegressor
from priorly.learning.calibration import scaling
from priorly.learning.calibration.scaling import calibrate
from priorly.reports import crosscheck, draw

X, KIND, AMOUNT = messy(90)
BAYES = pl.NaiveBayesClassifier().fit([[0.0], [1.0]] * 2, ["no", "yes", "yes", "no"])
OF_THREE = pl.NaiveBayesClassifier().fit([[0.0], [1.0], [2.0]], list("abc"))
TREE = pl.TreeRegressor().fit([[0.0], [1.0]], [0.0, 1.0])


def rare(rows, seed):
    """True log odds, and outcomes of which about one in eight is 1."""
    random = np.random.default_rng(seed)
    odds = random.normal(-2.6, 1.5, rows)
    return odds, (random.random(rows) < expit(odds)).astype(int)


def both(probabilities):
    return np.column_stack([1 - probabilities, probabilities])


def wrapped(probabilities, outcomes, **more):
    labels = np.array(["no", "yes"])[outcomes]
    return CalibratedClassifier.from_held_out(BAYES, both(probabilities), labels, **more)


def flags(model, probabilities):
    return model._decide(model._calibration(both(probabilities)))


@pytest.mark.quick
@pytest.mark.parametrize("form", ["too sure", "too shy", "votes", "decision values"])
def test_calibration_recovers_the_true_probabilities(form):
    def answers(odds):
        if form == "decision values":
            return 0.01 * odds + 3
        if form == "votes":
            return both(expit(2 * odds + 2).round(1))
        return both(expit(odds * (6 if form == "too sure" else 0.3) + 1))

    (odds, y), (new_odds, new_y) = rare(4000, 0), rare(20_000, 1)
    fitted = calibrate(answers(odds), y, are_probabilities=form != "decision values").calibration
    found = fitted(answers(new_odds))
    assert log_loss(new_y, found) < log_loss(new_y, expit(new_odds)) * 1.03
    assert 0 < found.min() < found.max() < 1
    assert np.diff(found[np.argsort(new_odds), 1]).min() >= -1e-15


def test_good_probabilities_are_left_alone():
    left = [wrapped(expit(odds), y) for odds, y in (rare(2000, seed) for seed in range(10))]
    assert sum(model.calibrated_ for model in left) <= 1
    assert_allclose(left[0]._calibration(both(np.array([0.3]))), [[0.7, 0.3]], atol=1e-4)


def test_newton_finds_the_optimum_that_scipy_does():
    random = np.random.default_rng(0)
    logits = random.normal(size=(150, 4))
    y = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = calibrate(answers := softmax(5 * logits, axis=1), y).calibration
    terms, targets = fitted.terms(answers), (np.eye(4)[y] * 150 + 1 / 4) / 151

    def loss(x):
        logs = log_softmax(np.tensordot(x[4:], terms, 1).T + x[:4], axis=1)
        prior = (x[:4] / scaling._BIAS_SD, (x[4:] - [1, 0, 0]) / scaling._SLOPE_SD)
        return -(targets * logs).sum() + (np.concatenate(prior) ** 2).sum() / 2

    best = minimize(loss, np.ones(7), bounds=[(None, None)] * 4 + [(0, 9), (1e-3, 9), (0, 9)])
    assert loss(np.r_[fitted.biases, fitted.slopes]) == pytest.approx(best.fun, abs=0.01)


def test_cross_fitting_does_not_flatter_noise():
    random, gains = np.random.default_rng(0), []
    for _ in range(30):
        y = np.arange(40) % 4
        crossed = calibrate(
            random.normal(size=(40, 4)), y, np.arange(40) // 8, are_probabilities=False
        )
        gains.append(np.log(4) - log_loss(y, crossed.probabilities))
    assert -0.1 < np.mean(gains) < 0


def test_a_fold_in_time_order_knows_nothing_of_later_ones():
    (odds, y), folds = rare(600, 0), np.arange(600) // 200
    first, second = (
        calibrate(odds, x, folds, are_probabilities=False, in_time_order=True).probabilities
        for x in (y, np.where(folds == 2, 1, y))
    )
    assert_allclose(first[200:], second[200:], atol=0.03)


def test_few_rows_give_no_certainty():
    y = np.arange(20) % 2
    model = wrapped(y.astype(float), y)
    assert 0.9 < model._calibration(both(np.array([1.0])))[0, 1] < 0.995


def test_weights_count_in_the_calibration_and_the_trade_off():
    odds, y = rare(6000, 0)
    model = wrapped(expit(odds), y, sample_weight=np.where(y, 5.0, 1.0))
    found = model._calibration(both(np.array([0.1])))[0, 1]
    assert logit(found) == pytest.approx(logit(0.1) + np.log(5), abs=0.15)
    assert model.trade_off()["precision"].iloc[-1] == pytest.approx(
        5 * y.sum() / (6000 + 4 * y.sum())
    )


@pytest.mark.parametrize("rows", [300, 5000])
def test_the_trade_off_counts_as_scikit_learn_does(rows):
    odds, y = rare(rows, 0)
    model = wrapped(given := expit(odds).round(4 if rows > 1000 else 1), y)
    table, probabilities = model.trade_off(), model._calibration(both(given))[:, 1]
    assert len(table) <= 1000
    assert table.attrs["positive"] == "yes"
    for threshold, *figures in table.iloc[:: len(table) // 4].to_numpy():
        chosen = probabilities >= threshold
        assert_allclose(
            figures, [recall_score(y, chosen), precision_score(y, chosen), chosen.mean()]
        )


def test_recall_and_precision_hold_on_new_rows():
    new_odds, new_y = rare(50_000, 999)
    recalls, precisions = [], []
    for seed in range(40):
        odds, y = rare(800, seed)
        model = wrapped(expit(odds), y)
        recalls.append(flags(model.with_rule(recall=0.8), expit(new_odds))[new_y == 1].mean())
        precisions.append(new_y[flags(model.with_rule(precision=0.3), expit(new_odds)) == 1].mean())
    assert np.mean(recalls) == pytest.approx(0.805, abs=0.02)
    assert 0.3 < np.mean(precisions) < 0.36
    assert np.mean(np.array(precisions) < 0.3) < 0.3


def test_a_large_leaf_that_moves_between_folds_does_not_split_the_rule():
    """The refitted tree's leaf could be on either side of any threshold among the folds' leaves."""
    folds, in_leaf = np.arange(2000) % 5, np.arange(2000) >= 200
    y = (np.random.default_rng(0).random(2000) < np.where(in_leaf, 0.1, 0.8)).astype(int)
    model = wrapped(np.where(in_leaf, 0.098 + folds / 1000, 0.8), y, folds=folds)
    with pytest.raises(InputError, match="would flag every row"):
        model.with_rule(recall=0.7)
    assert flags(model.with_rule(precision=0.25), np.array([0.103])) == 0


def test_an_impossible_precision_says_what_can_be_had():
    odds, y = rare(800, 0)
    model = wrapped(expit(odds), y)
    with pytest.raises(InputError, match="The most that 800 held-out rows support") as error:
        model.with_rule(precision=0.99)
    most = float(re.search(r"support is ([\d.]+),", str(error.value))[1])
    assert model.with_rule(precision=most).rule_.precision > most
    with pytest.raises(InputError):
        model.with_rule(precision=most + 0.01)


def test_every_form_of_two_costs_gives_one_threshold():
    odds, y = rare(800, 0)
    model = wrapped(expit(odds), y)
    table = pd.DataFrame([[4, -5], [0, 1]], ["yes", "no"], ["no", "yes"])
    for costs in (
        {"miss": 9, "false_alarm": 1},
        {"miss": 9},
        table,
        {"yes": {"no": 9}},
        {"yes": 9},
    ):
        rule = model.with_rule(costs=costs).rule_
        assert rule.threshold == pytest.approx(0.1)
    chosen = flags(model.with_rule(costs=costs), expit(odds))
    assert rule.cost == pytest.approx(np.where(y, 9 * (1 - chosen), chosen).mean())
    assert "'yes' (the rarer)" in repr(rule)
    assert model.with_rule(costs=costs, positive="no").rule_.threshold == pytest.approx(0.9)
    assert model.with_rule(costs="balanced").rule_.threshold == pytest.approx(y.mean())
    assert model.rule_ is None


def test_rules_among_many_classes():
    random = np.random.default_rng(0)
    logits = random.normal([0, 1, -1], 1, (900, 3))
    y = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    answers = pd.DataFrame(softmax(logits, axis=1), columns=list("abc"))
    model = CalibratedClassifier.from_held_out(
        OF_THREE, answers[list("cab")], np.array(list("abc"))[y]
    )
    probabilities = model._calibration(answers.to_numpy())
    by_costs, table = (
        model.with_rule(costs={"c": 5, "a": {"b": 2}}),
        [[0, 2, 1], [1, 0, 1], [5, 5, 0]],
    )
    chosen = by_costs._decide(probabilities)
    assert_array_equal(chosen, (probabilities @ table).argmin(axis=1))
    assert by_costs.rule_.cost == pytest.approx(np.array(table)[y, chosen].mean())
    by_recall = model.with_rule(recall=0.9, positive="a")
    assert by_recall.rule_.recall == pytest.approx(
        (by_recall._decide(probabilities)[y == 0] == 0).mean()
    )
    assert by_recall.rule_.recall == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"recall": 80}, "at most 1, such as 0.8"),
        ({"recall": 0.8, "precision": 0.5}, "one goal"),
        ({"recall": 0.8, "positive": "yse"}, "yes"),
        ({"costs": 5}, "costs must be like"),
        ({"costs": {"miss": -1}}, "cost of a miss"),
        ({"costs": {"miss": 2, "yes": 3}}, "not both"),
        ({"costs": {"yes": {"yes": 5}}}, "right answer must cost the least"),
        ({"costs": {"yes": "high"}}, "must be a number"),
    ],
)
def test_bad_rules_are_refused(asked, message):
    with pytest.raises(InputError, match=message):
        wrapped(np.array([0.1, 0.2, 0.8, 0.9]), np.array([0, 0, 1, 1])).with_rule(**asked)


def prices(rows, seed):
    """Predictions, and targets whose errors are skewed and grow with them."""
    random = np.random.default_rng(seed)
    predicted = np.sort(random.lognormal(12, 0.6, rows))
    return predicted, predicted * random.lognormal(0, 0.3, rows)


@pytest.mark.quick
@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_in_each_fifth(level):
    model, (predicted, actual) = (
        ConformalRegressor.from_held_out(TREE, *prices(5000, 0)),
        prices(50_000, 1),
    )
    low, high = model._errors.interval(predicted, level)
    covered = (low <= actual) & (actual <= high)
    assert covered.mean() == pytest.approx(level, abs=0.015)
    assert_allclose(covered.reshape(5, -1).mean(axis=1), level, atol=0.035)
    assert low.min() >= 0


def test_intervals_from_few_rows_cover_on_average():
    (predicted, actual), covered = prices(2000, 999), []
    for seed in range(100):
        low, high = ConformalRegressor.from_held_out(TREE, *prices(20, seed))._errors.interval(
            predicted, 0.9
        )
        covered.append(((low <= actual) & (actual <= high)).mean())
    assert np.mean(covered) == pytest.approx(0.91, abs=0.03)


def test_a_level_needs_enough_rows_or_groups():
    model = ConformalRegressor.from_held_out(TREE, *prices(60, 0), groups=np.arange(60) % 6)
    with pytest.raises(InputError, match=r"needs 9 held-out rows.* at most 0\.85"):
        model.predict_interval([[0.0]])
    assert model.predict_interval([[0.0]], 0.85).shape == (1, 3)


def test_no_error_gives_no_width():
    model = ConformalRegressor.from_held_out(TREE, np.ones(30), np.ones(30))
    assert_allclose(model.predict_interval([[1.0]]), 1)


@pytest.fixture(scope="module")
def models():
    return (
        CalibratedClassifier(pl.ID3Classifier(max_depth=2), recall=0.5, positive="a", cv=3).fit(
            X, KIND
        ),
        ConformalRegressor(pl.TreeRegressor(max_depth=2), cv=3).fit(X, AMOUNT),
    )


def test_the_learner_shows_through(models):
    for model, y in zip(models, (KIND, AMOUNT), strict=True):
        assert model.max_depth == 2
        assert "rules" in dir(model)
        assert draw(model).svg == draw(model.estimator_).svg
        assert crosscheck(model, X, y).ok
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
        assert_array_equal(clone(model).fit(X, y).predict(X), model.predict(X))
        assert not hasattr(model, "partial_fit")


def test_other_libraries_rows(models):
    classifier, regressor = models
    rows = X.set_axis(X.index + 100)
    spread = dd.from_pandas(rows, npartitions=2)
    assert_allclose(classifier.predict_proba(spread).compute(), classifier.predict_proba(rows))
    assert_array_equal(classifier.predict(spread).compute(), classifier.predict(rows))
    intervals = regressor.predict_interval(rows, 0.8)
    assert intervals.index.equals(rows.index)
    pd.testing.assert_frame_equal(regressor.predict_interval(spread, 0.8).compute(), intervals)
    assert_allclose(regressor.predict_interval(polars.from_pandas(rows), 0.8), intervals)


def test_groups_and_time_cut_the_folds():
    """Each subject has one label, so a tree that knows the subject needs no calibration."""
    subject = np.arange(120) // 4
    rows, y = (
        pd.DataFrame({"who": subject * 7 % 30}),
        np.random.default_rng(0).random(30)[subject] < 0.5,
    )
    model = CalibratedClassifier(pl.ID3Classifier(), cv=4)
    assert model.fit(rows, y).held_out_scores_["log_loss"] < 0.35
    assert model.fit(rows, y, groups=subject).held_out_scores_["log_loss"] > 0.55
    assert model.fit(rows, y, time=subject).held_out_scores_["log_loss"] > 0.55


def test_a_class_of_one_row_with_decision_values():
    y = KIND.mask(KIND.index == 0, "lone")
    probabilities = CalibratedClassifier(pl.Perceptron(), cv=3).fit(X, y).predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert 0 < probabilities[:, 3].mean() < 0.1


def test_partial_fit_warns_and_refuses_a_new_class():
    model = CalibratedClassifier(pl.NaiveBayesClassifier(), cv=2).fit(X, KIND)
    with pytest.warns(PriorlyWarning, match="before partial_fit"):
        assert model.partial_fit(X, KIND).class_count_.sum() == 180
    with pytest.raises(InputError, match="new class"):
        model.partial_fit(X[:1], ["z"])
    assert model.class_count_.sum() == 180


def test_wrong_learners_and_answers_are_refused():
    with pytest.raises(InputError, match="plain classifiers"):
        CalibratedClassifier(pl.TreeRegressor()).fit(X, KIND)
    with pytest.raises(InputError, match="must be probabilities"):
        CalibratedClassifier.from_held_out(BAYES, [[2, 1], [0, 1]], ["no", "yes"])
    with pytest.raises(InputError, match="of the classes"):
        CalibratedClassifier.from_held_out(BAYES, [[0, 1], [0, 1]], ["no", "maybe"])
