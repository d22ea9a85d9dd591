"""How `evaluate` races, tunes, chooses and calibrates, and how it weighs rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression as TheirLogistic
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict

from priorly.datasets import Drift, InputError
from priorly.learning import (
    CalibratedClassifier,
    KNNClassifier,
    LogisticRegression,
    TreeRegressor,
    cross_validate,
    evaluate,
    load_model,
)
from priorly.learning.catalogue import REGRESSORS, Variant
from priorly.learning.evaluation import racing, runner


def table(rows, seed=0, slope=2.0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    return frame.assign(y=random.logistic(size=rows) < slope * (frame["a"] - frame["b"] / 2))


class Formula(ClassifierMixin, BaseEstimator):
    """The true logit, scaled and shifted."""

    def __init__(self, scale=1.0, shift=0.0):
        self.scale, self.shift = scale, shift

    def fit(self, X, y):
        self.classes_ = np.array([False, True])
        return self

    def predict_proba(self, X):
        logits = self.scale * (2 * X["a"] - X["b"] + self.shift)
        return np.column_stack([1 / (1 + np.exp(logits)), 1 / (1 + np.exp(-logits))])

    def predict(self, X):
        return self.predict_proba(X)[:, 1] > 0.5


def test_better_probabilities_win_a_tie_but_not_against_a_clear_lead():
    frame = table(1500)
    result = evaluate(frame, "y", models={"bold": Formula(20), "fair": Formula(shift=-0.45)})
    board = result.leaderboard
    assert board["accuracy"]["bold"] > board["accuracy"]["fair"]
    assert result.best == board.index[0] == "fair"
    assert "better probabilities" in result.choice[0]
    models = {"bold": Formula(20), "skewed": Formula(0.5, 2)}
    result = evaluate(frame, "y", models=models, stop_early=False)
    assert result.leaderboard["log_loss"]["skewed"] < result.leaderboard["log_loss"]["bold"]
    assert result.best == "bold"


@pytest.mark.parametrize("name", ["id3", "perceptron"])
def test_the_winner_has_probabilities_that_hold_on_new_rows(name):
    result, new = evaluate(table(1500), "y", models=name), table(20_000, seed=1)
    probabilities = result.predict_proba(new)[True]
    for side in (probabilities > 0.8, probabilities < 0.2):
        assert new["y"][side].mean() == pytest.approx(probabilities[side].mean(), abs=0.03)
    reported = result.leaderboard["log_loss"][result.best]
    assert metrics.log_loss(new["y"], probabilities) == pytest.approx(reported, abs=0.04)


def test_a_name_is_tuned_and_wrapped_and_an_object_is_not():
    frame = table(600)
    named = evaluate(frame, "y", models="knn", cv=4)
    assert isinstance(model := named.models["kNN"], CalibratedClassifier)
    assert model.estimator_.n_neighbors == named.tuned["kNN"]["n_neighbors"] > 5
    assert not evaluate(frame, "y", models="knn", cv=4, tune=False).tuned
    assert not evaluate(frame, "y", models="knn", cv=4, tune=0.001).tuned
    given = evaluate(frame, "y", models=KNNClassifier(), cv=4)
    assert type(given.models[given.best]) is KNNClassifier
    assert given.models[given.best].get_params() == KNNClassifier().get_params()
    with pytest.raises(InputError, match="given as it is"):
        given.with_rule(recall=0.8)


def test_tuning_on_noise_does_not_flatter(monkeypatch):
    """The best of twenty random trees looks good on the folds that picked it, and on no others."""
    variants = tuple(Variant({"max_features": 1, "random_state": seed}) for seed in range(20))
    monkeypatch.setitem(REGRESSORS, "tree", REGRESSORS["tree"]._replace(variants=variants))
    reported, picked = [], []
    for seed in range(8):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(100, 11)))
        result = evaluate(frame, 10, models="tree", cv=3, tune=100)
        same = TreeRegressor(**result.tuned.get(result.best, {}))
        plain = cross_validate(same, frame.drop(columns=10), frame[10], cv=3)
        reported.append(result.leaderboard["r2"][result.best])
        picked.append(plain.summary["r2"].item())
    # A full tree on noise answers with another row's target, which doubles the squared error.
    assert np.mean(reported) < -0.9 < -0.8 < np.mean(picked)


def test_a_slow_model_that_is_behind_is_stopped_and_stays_on_the_board(monkeypatch):
    monkeypatch.setattr(racing, "_WORTH_STOPPING", 0)
    monkeypatch.setattr(racing, "_WORTH_STOPPING_A_LEADER", 0)
    frame, models = table(2000), ["id3", "logistic", "delta-rule"]
    raced, full = (
        evaluate(frame, "y", models=models, tune=False, stop_early=x) for x in (True, False)
    )
    assert (raced.stopped, full.stopped, raced.best) == ({"ID3": 2}, {}, full.best)
    assert "Stopped after 2 folds, as clearly behind: ID3." in raced.notices
    early = full.scores.predictions.query("model == 'ID3' and fold < 2")
    pd.testing.assert_frame_equal(raced.scores.predictions.query("model == 'ID3'"), early)
    line = raced.leaderboard.loc["ID3"]
    is_right = raced.scores.predictions.query("fold < 2").eval("right = actual == predicted")
    shared = is_right.groupby("model")["right"].mean()
    gap = raced.leaderboard["accuracy"][raced.best] - line["accuracy"]
    assert gap == pytest.approx(shared[raced.best] - shared["ID3"])
    assert line["low"] < full.leaderboard["accuracy"]["ID3"] < line["high"] < line["low"] + 0.1
    assert (line["folds"], line["p_best"] < 0.05) == (2, True)
    assert raced.scores.confusion_matrix("ID3").sum().sum() == 400
    assert raced.models["ID3"].score(frame, frame["y"]) == 1


def test_fits_on_threads_give_the_same_result(monkeypatch):
    frame, models = table(300), ["c45", "knn", "mlp", "logistic"]
    alone = evaluate(frame, "y", models=models, cv=3, n_jobs=1)
    monkeypatch.setattr(runner, "_SECONDS_WORTH_A_CORE", 0)
    assert repr(evaluate(frame, "y", models=models, cv=3)) == repr(alone)


def test_a_result_predicts_and_saves_by_its_rule(tmp_path):
    frame, new = table(3000), table(20_000, seed=1)
    result = evaluate(frame, "y", models="logistic", recall=0.95, positive=True)
    assert metrics.recall_score(new["y"], result.predict(new)) == pytest.approx(0.95, abs=0.015)
    result.save(tmp_path / "model.priorly")
    assert_array_equal(load_model(tmp_path / "model.priorly").predict(new), result.predict(new))
    assert_array_equal(result.with_rule().predict(new), result.predict_proba(new)[True] > 0.5)
    ruled = CalibratedClassifier(LogisticRegression(), recall=0.95, positive=True, cv=3)
    scores = cross_validate(ruled, frame[["a", "b"]], frame["y"], cv=2).class_scores()
    assert scores["recall"][True] == pytest.approx(0.95, abs=0.02)
    theirs = evaluate(frame, "y", models=TheirLogistic(), drop="c")
    assert_array_equal(theirs.predict(new), theirs.models[theirs.best].predict(new[["a", "b"]]))


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("a", {"recall": 0.8}, "is a quantity"),
        ("y", {"recall": 80}, "at most 1"),
        ("y", {"recall": 0.8, "positive": "yes"}, "yes"),
        ("y", {"recall": 0.8, "models": TheirLogistic()}, "Only priorly's"),
        ("y", {"tune": -1}, "tune"),
        ("y", {"sample_weight": "a"}, "negative"),
    ],
)
def test_bad_requests(target, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(table(50), target, **options)


def test_the_score_for_balanced_accuracy_is_that_of_the_shipped_model():
    frame, new = (x[~x["y"] | (x.index % 10 == 0)] for x in (table(6000), table(30_000, seed=1)))
    result = evaluate(frame, "y", models="logistic", scoring="balanced_accuracy")
    found = metrics.balanced_accuracy_score(new["y"], result.predict(new))
    assert 0.75 < found == pytest.approx(result.leaderboard.iloc[0, 0], abs=0.03)


def test_intervals_of_a_drifting_series_come_from_later_rows():
    random = np.random.default_rng(0)
    level = random.normal(size=1200).cumsum()
    frame = pd.DataFrame({"date": pd.date_range("2020", periods=1200), "y": level})
    widths = []
    for time in (None, False):
        result = evaluate(frame, "y", models="tree", time=time, tune=False)
        ends = result.models[result.best].predict_interval(frame[-1:]).iloc[0]
        widths.append(ends["high"] - ends["low"])
        assert ("latest" in " ".join(result.choice)) == (time is None)
    assert widths[0] > 3 * widths[1]


def test_weighted_scores_equal_scikit_learns():
    frame, folds = table(300), KFold(3)
    X, y, weights = frame[["a", "c"]], frame["y"], np.exp(frame["b"]).to_numpy()
    weighing = {"sample_weight": weights}
    result = cross_validate(TheirLogistic(), X, y, cv=folds, **weighing)
    held_out = cross_val_predict(
        TheirLogistic(), X, y, cv=folds, params=weighing, method="predict_proba"
    )[:, 1]
    areas = [
        metrics.roc_auc_score(y[rows], held_out[rows], sample_weight=weights[rows])
        for _, rows in folds.split(X)
    ]
    expected = {
        "accuracy": metrics.accuracy_score(y, held_out > 0.5, **weighing),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, held_out > 0.5, **weighing),
        "log_loss": metrics.log_loss(y, held_out, **weighing),
        "roc_auc": np.mean(areas),
    }
    assert_allclose(result.summary[list(expected)].iloc[0], list(expected.values()))
    assert_allclose(
        result.confusion_matrix(), metrics.confusion_matrix(y, held_out > 0.5, **weighing)
    )
    amounts = frame["a"] + frame["b"]
    held_out = cross_val_predict(Ridge(), X, amounts, cv=folds, params=weighing)
    scores = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    summary = cross_validate(Ridge(), X, amounts, cv=folds, **weighing).summary
    assert_allclose(
        summary[["rmse", "mae", "r2"]].iloc[0], [x(amounts, held_out, **weighing) for x in scores]
    )


def test_weights_undo_an_uneven_sample():
    frame = table(6000)
    sample = frame[frame["y"] | (frame.index % 5 == 0)]
    sample = sample.assign(weight=np.where(sample["y"], 1.0, 5.0) * (sample.index > 3))
    result = evaluate(sample, "y", models="logistic", sample_weight="weight")
    assert result.task.columns["use"]["weight"] == "weight"
    assert result.predict_proba(frame)[True].mean() == pytest.approx(frame["y"].mean(), abs=0.02)
    assert result.leaderboard["accuracy"][result.baseline] == pytest.approx(0.5, abs=0.03)


def test_an_amount_is_never_predicted_below_zero(tmp_path):
    random = np.random.default_rng(4)
    frame = pd.DataFrame(random.normal(size=(6000, 2)), columns=["a", "b"])
    claims = np.exp(5 + frame["a"] + random.normal(size=6000))
    frame["y"] = claims * (random.random(6000) > 0.93)
    evaluate(frame[:1000], "y", cv=3, models="linear", tune=False).save(tmp_path / "model")
    model, new = load_model(tmp_path / "model"), frame[1000:]
    ends = model.predict_interval(new)
    assert ends.min().min() == 0 > model.estimator_.predict(new).min()
    assert new["y"].between(ends["low"], ends["high"]).mean() > 0.88
    assert_allclose(model.contributions(new).sum(axis=1), ends["prediction"], atol=1e-6)
    # A line that only happens to be above 0 is carried on.
    line = frame.assign(y=frame["a"] + frame["b"] + 20)
    found = evaluate(line[:200], "y", cv=3, models="linear", tune=False).predict(line[:1] * 0 - 20)
    assert_allclose(found, -20, atol=0.5)


def test_a_recall_that_would_flag_every_row_is_refused():
    with pytest.raises(InputError, match=r"would flag every row.* is 0\.[67]"):
        evaluate(table(600), "y", models="id3", tune=False, cv=3, recall=0.95)


def test_dates_that_lost_their_hours_are_named():
    times = pd.date_range("2024", periods=600, freq="h")
    frame = pd.DataFrame({"when": times, "y": np.sin(times.hour / 4) + np.sin(range(600)) / 5})
    result = evaluate(frame[:480], "y", models="linear", tune=False, cv=3, time=False)
    model, new = result.models[result.best], frame[480:]
    assert not model.check(new).moved
    assert "'when': hour 0 in 100%" in repr(model.check(new.assign(when=new["when"].dt.date)))


def test_a_date_that_cuts_the_folds_is_learned_from():
    days = pd.date_range("2024", periods=300)
    sales = 10 * (days.day_of_week > 4) + np.sin(np.arange(300) ** 2)
    frame = pd.DataFrame({"day": days.strftime("%Y-%m-%d"), "x": np.arange(300) % 2, "y": sales})
    options = {"models": "linear", "tune": False, "cv": 3, "time": "day"}
    assert evaluate(frame, "y", **options).leaderboard["r2"].max() > 0.9
    blind = evaluate(
        frame.assign(x=np.cos(sales * 1e4)), "y", drop="day", **options | {"models": "tree"}
    )
    assert "not worth shipping" in blind.finding


def test_new_subjects_raise_no_alarm():
    def visits(people, seed):
        random = np.random.default_rng(seed)
        cells = random.normal(size=(people, 5)).repeat(12, axis=0)
        frame = pd.DataFrame(cells + random.normal(size=cells.shape) / 50, columns=list("abcdy"))
        return frame.assign(patient_id=np.arange(len(frame)) // 12)

    model = evaluate(visits(150, 0), "y", models="tree", tune=False, cv=2).models["tree"]
    assert not any(model.check(visits(300, seed)).moved for seed in range(1, 9))
    assert model.check(visits(300, 1).eval("a = a + 2")).moved == ["a"]


def test_a_model_that_only_remembers_the_dates_is_not_shipped():
    random = np.random.default_rng(0)
    days, effect = pd.date_range("2020", periods=900), random.normal(size=900)
    level = 3 * random.normal(size=60).repeat(15)
    frame = pd.DataFrame({"day": days, "a": effect, "y": 2 * effect + level})
    options = {"models": ["tree", "linear"], "tune": False, "cv": 4}
    assert evaluate(frame, "y", time=False, **options).best == "Regression tree"
    result = evaluate(frame, "y", **options)
    assert result.best == "Linear regression"
    assert "predicts later rows better than Regression tree" in result.choice[0]


def test_a_prediction_unlike_any_target_is_named():
    random = np.random.default_rng(0)
    mass = random.lognormal(0, 2, 60)
    frame = pd.DataFrame({"mass": mass, "sleep": 20 - 10 * mass / mass.max() + np.sin(range(60))})
    result = evaluate(frame, "sleep", models="linear", cv=3)
    with pytest.warns(Drift, match="In 1 row the prediction is well outside"):
        result.predict(pd.DataFrame({"mass": [1, 3 * mass.max()]}))
