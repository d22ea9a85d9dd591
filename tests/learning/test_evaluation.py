from typing import ClassVar

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from corpus import corpus_file
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics, model_selection
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from tables import messy

from priorly.datasets import InputError, PriorlyWarning, TooLarge, load_table, read_table
from priorly.learning import (
    ID3Classifier,
    KNNClassifier,
    NaiveBayesClassifier,
    cross_validate,
    evaluate,
)
from priorly.learning.catalogue import CLASSIFIERS
from priorly.learning.evaluation import inspection
from priorly.reasoning import limits

X, Y = load_wine(return_X_y=True, as_frame=True)


def test_fold_scores_equal_scikit_learns():
    folds = model_selection.RepeatedStratifiedKFold(n_splits=4, n_repeats=2, random_state=5)
    scoring = ["accuracy", "balanced_accuracy", "neg_log_loss"]
    expected = model_selection.cross_validate(GaussianNB(), X, Y, cv=folds, scoring=scoring)
    for options in ({"cv": 4, "n_repeats": 2, "random_state": 5}, {"cv": folds, "n_jobs": 2}):
        table = cross_validate(GaussianNB(), X, Y, **options).folds
        assert table["repeat"].tolist() == [0] * 4 + [1] * 4
        for name in scoring:
            assert_allclose(table[name.removeprefix("neg_")], abs(expected[f"test_{name}"]))


def test_leave_one_out_pools_its_rows():
    rows, y = X[::4], Y[::4].map({0: "z", 1: "y", 2: "x"})
    result = cross_validate({"nb": GaussianNB(), "ridge": RidgeClassifier()}, rows, y, cv="loo")
    predicted = model_selection.cross_val_predict(
        GaussianNB(), rows, y, cv=model_selection.LeaveOneOut()
    )
    assert result.summary.loc["nb", "balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(y, predicted)
    )
    assert_array_equal(result.confusion_matrix("nb"), metrics.confusion_matrix(y, predicted))
    assert result.predictions.query("model == 'nb'")["predicted"].to_dict() == dict(
        zip(y.index, predicted, strict=True)
    )
    assert np.isnan(result.summary.loc["ridge", "log_loss"])


def test_regressors():
    rows, y = load_diabetes(return_X_y=True)
    folds = model_selection.KFold(5, shuffle=True, random_state=0)
    expected = model_selection.cross_val_score(Ridge(), rows, y, cv=folds)
    assert_allclose(cross_validate(Ridge(), rows, y, cv=folds).folds["r2"], expected)


class Spy:
    """Not a scikit-learn class, but it has the methods."""

    seen: ClassVar = []

    def fit(self, rows, y):
        self.trained, self.label = set(rows.index), y.iloc[0]

    def predict(self, rows):
        self.seen.append((self.trained, set(rows.index)))
        return [self.label] * len(rows)


@pytest.mark.parametrize("cv", [model_selection.GroupKFold(3), 3, "loo"])
def test_no_test_row_is_seen_in_training(cv):
    groups = np.arange(len(X)) // 10
    Spy.seen.clear()
    cross_validate(Spy(), X, Y, cv=cv, groups=groups)
    assert sorted(row for _, tested in Spy.seen for row in tested) == list(X.index)
    for trained, tested in Spy.seen:
        assert not set(groups[list(trained)]) & set(groups[list(tested)])


def test_default_folds_shrink_with_a_notice():
    email = load_table("email_reading")
    with pytest.warns(PriorlyWarning, match="Using 9 folds"):
        result = cross_validate(ID3Classifier(), email.iloc[:, :-1], email["UserAction"])
    assert result.folds["rows"].tolist() == [2] * 9
    assert "Using 9 folds" in repr(result)


def test_a_class_with_one_row_gets_no_probability():
    y = Y.mask(Y.index == 0, -1)
    with pytest.warns(PriorlyWarning, match="lack the classes.*-1"):
        result = cross_validate(NaiveBayesClassifier(), X, y)
    assert result.predictions.loc[0, "probability_of_actual"] == 0
    assert result.summary["accuracy"].item() > 0.9


@pytest.mark.parametrize(
    "options",
    [
        {"cv": 1},
        {"cv": 500},
        {"cv": "all"},
        {"cv": "loo", "n_repeats": 2},
        {"groups": Y[:5]},
        {"cv": [([0, 1], [1])]},
        {"groups": Y * 0},
        {"groups": Y.mask(Y.index == 3)},
        {"time": Y * 0},
        {"time": Y.map({0: "May", 1: "June", 2: "July"})},
        {"time": X["ash"], "n_repeats": 2},
        {"time": X.index, "groups": X.index % 2},
        {"n_jobs": 0},
    ],
)
def test_bad_folds(options):
    with pytest.raises(InputError):
        cross_validate(GaussianNB(), X, Y, **options)


def test_titanic_starts_at_sex():
    frame = read_table(corpus_file("tables/titanic_train.csv"))
    result = evaluate(frame, "Survived", cv=2, tune=False)
    assert result.tree.nodes()["column"][0] == "Sex"
    assert all(name in result.notices[0] for name in ("PassengerId", "Name", "Ticket"))
    assert (
        evaluate(frame, "Survived", keep="Name", models="id3", cv=2, tune=False).tree.nodes()[
            "column"
        ][0]
        == "Name"
    )


def test_what_is_left_out_is_announced():
    frame = X.assign(kind=Y.mask(Y.index < 3))
    result = evaluate(frame, "KIND", drop=["ash"], categorical=["magnesium"], models="id3", cv=3)
    assert result.notices[0] == "Left out 3 rows with no kind."
    assert result.task.X.shape == (175, 12)
    assert result.task.columns.loc["magnesium", "kind"] == "category"
    with pytest.raises(InputError, match="too many classes"):
        evaluate(frame, "proline", task="classification")
    with pytest.raises(InputError, match="two or more classes"):
        evaluate(pd.DataFrame({"a": [1, 2], "b": "same"}), "b")


def test_copied_rows_cannot_leak_between_folds():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(200, 4))).assign(
        row=range(200), y=random.integers(0, 2, 200)
    )
    result = evaluate(pd.concat([noise, noise]), "y", models="id3")
    assert result.scores.summary.loc["ID3", "accuracy"] < 0.6
    assert result.task.columns.loc["row", "use"] == "id-like"
    assert "copies of other rows in 200 rows" in result.notices[1]
    assert evaluate(load_table("exam_marks"), "Marks").task.copies is None


def test_a_column_of_lists_is_named_and_can_be_dropped():
    frame = X.assign(tags=[[1]] * len(X), kind=Y)
    with pytest.raises(InputError, match="'tags' holds lists"):
        evaluate(frame, "kind")
    assert "tags" not in evaluate(frame, "kind", drop="tags", models="id3", cv=2).task.X


def test_a_quantity_gets_the_regressors():
    rows, _, amount = messy()
    result = evaluate(rows.join(amount), "amount", cv=3, tune=False)
    assert list(result.scores.summary.index) == [
        "Regression tree",
        "Random forest",
        "kNN",
        "Linear regression",
        "Delta rule",
        "MLP",
        "Gradient boosting",
        "Mean baseline",
    ]
    assert result.scores.summary.loc[result.best, "r2"] > 0.7
    assert "RMSE" in result.finding
    grades = rows.assign(grade=amount // 10)
    assert "as classes" in evaluate(grades, "grade", models="id3", cv=2).notices[0]
    assert evaluate(grades, "grade", models="tree", task="regression", cv=2).task.regression


def test_sentences_get_the_learners_of_text():
    result = evaluate(load_table("messages"), "Kind")
    assert (list(result.models), result.tree) == (
        ["Logistic regression", "Multinomial naive Bayes", "Bernoulli naive Bayes"],
        None,
    )
    assert result.scores.summary["accuracy"].iloc[0] > 0.9


def test_slow_and_failing_learners_are_skipped_with_the_reason(monkeypatch):
    few = pd.DataFrame({"x": [0.5, 1.5, 2.5, 4.5], "y": list("aabb")})
    assert "n_neighbors is 5" in evaluate(few, "y").skipped["kNN"]
    monkeypatch.setitem(CLASSIFIERS, "mlp", CLASSIFIERS["mlp"]._replace(patience=1e-5))
    assert "might take" in evaluate(few, "y").skipped["MLP"]
    assert list(evaluate(few, "y", models=["mlp"]).models) == ["MLP"]


def test_copies_are_found_behind_ids_and_among_texts():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(200, 3)), columns=list("abc")).assign(
        y=random.choice(list("pq"), 200)
    )
    texts = noise[["y"]].assign(text=[f"this is message number n{i}x" for i in range(200)])
    for frame in (noise, texts):
        result = evaluate(
            pd.concat([frame, frame]).assign(id=range(400)),
            "y",
            models="id3" if frame is noise else "multinomial",
        )
        assert result.scores.summary["accuracy"].iloc[0] < 0.65
        assert "copies of other rows in 200 rows" in " ".join(result.notices)


def test_years_are_not_ids_and_a_stray_class_keeps_the_folds():
    assert evaluate(
        pd.DataFrame({"year": range(1950, 2020), "y": np.arange(70) / 3}), "y", models="tree"
    ).task.X.shape == (70, 1)
    frame = pd.DataFrame({"x": np.arange(600) % 7, "y": ["rare"] * 2 + list("ab") * 299})
    assert "10-fold" in evaluate(frame, "y", models="id3").scores.method


def folds_seen(**options):
    Spy.seen.clear()
    with pytest.warns(PriorlyWarning, match="in time only train"):
        cross_validate(Spy(), X, Y, **options)
    return [tuple(map(sorted, pair)) for pair in Spy.seen]


def test_time_order_is_scikit_learns_but_keeps_equal_times_together():
    expected = model_selection.TimeSeriesSplit(4).split(X)
    assert folds_seen(time=X.index, cv=4) == [(list(a), list(b)) for a, b in expected]
    days = np.random.default_rng(0).integers(0, 25, len(X))
    dates = pd.Timestamp("2024-01-20") + pd.to_timedelta(days, "D")
    folds = folds_seen(time=dates)
    assert folds == folds_seen(time=days) == folds_seen(time=dates.strftime("%Y-%m-%d"))
    for train, test in folds:
        assert train == list(np.flatnonzero(days < days[test].min()))
        assert test == list(np.flatnonzero(np.isin(days, days[test])))
    groups = X.index // 7
    for train, test in folds_seen(time=X.index, groups=groups, cv=3):
        assert max(train) < min(test)
        assert not set(groups[train]) & set(groups[test])


def patients(rows=400):
    """Each patient's rows are alike, and nothing predicts a new patient's class."""
    random, who = np.random.default_rng(0), np.arange(rows) // 10
    cells = random.normal(size=(rows, 3))[who] + random.normal(size=(rows, 3)) / 50
    return pd.DataFrame(cells).assign(patient=who, day=np.arange(rows) // 4, y=who % 2)


def test_groups_and_times_cut_the_folds_and_are_not_learned_from():
    frame = patients().drop(columns="day")
    assert evaluate(frame, "y", models="knn", groups=False).leaderboard.iloc[0, 0] > 0.95
    result = evaluate(frame.mask(frame == 39), "y", models="knn", groups="PATIENT")
    assert result.finding.startswith("No model")
    assert (list(result.task.X), result.task.columns["use"]["patient"]) == ([0, 1, 2], "group")
    assert result.notices[0] == "Left out 10 rows with no patient."
    assert "over 39 groups" in result.scores.method
    result = evaluate(patients(), "y", models="knn", time="day", keep="day", drop="patient")
    assert "day" in result.task.X
    assert "in time order" in result.scores.method


@pytest.mark.parametrize("options", [{"groups": "half"}, {"cv": model_selection.KFold(4)}])
def test_copies_in_other_folds_are_not_trained_on(options):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(300, 4))).assign(y=random.integers(0, 2, 300))
    frame = pd.concat([noise, noise[:150]], ignore_index=True)
    frame = frame.assign(half=frame.index // 50) if "groups" in options else frame
    assert evaluate(frame, "y", models="id3", **options).leaderboard["accuracy"]["ID3"] < 0.6


@pytest.mark.parametrize("role", ["groups", "time"])
def test_studies_respect_the_folds(role, monkeypatch):
    frame, seen, run = patients(), [], inspection._on_both_sides
    monkeypatch.setattr(inspection, "_on_both_sides", lambda *x: seen.append(x[-1]) or run(*x))
    column, other = ("patient", "day") if role == "groups" else ("day", "patient")
    result = evaluate(frame, "y", models="id3", drop=other, **{role: column})
    assert result.learning_curve()["rows"].is_monotonic_increasing
    result.validation_curve()
    assert len(seen) > 100
    for fold in seen:
        trained, tested = frame[column][fold.train], frame[column][fold.test]
        assert not set(trained) & set(tested)
        assert len(trained) == frame[column].isin(trained).sum()
        assert role == "groups" or trained.max() == tested.min() - 1


def test_the_validation_curve_is_scikit_learns():
    rows, y, folds = X[:175], Y[:175], model_selection.KFold(5, shuffle=True, random_state=0)
    result = evaluate(rows.assign(y=y), "y", models="knn", cv=folds)
    training, held_out = model_selection.validation_curve(
        KNNClassifier(), rows, y, param_name="n_neighbors", param_range=[1, 30], cv=folds
    )
    curve = result.validation_curve(setting="n_neighbors", values=[1, 30, 5000])
    assert_allclose(curve["training"], training.mean(axis=1))
    assert_allclose(curve["held_out"], held_out.mean(axis=1))
    assert result.learning_curve()["held_out"].iloc[-1] == result.leaderboard["accuracy"]["kNN"]


def test_importances_are_of_held_out_rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1500, 45)))
    frame["y"] = 3 * frame[44] + frame[7] + random.normal(size=1500)
    # Shuffling a column of weight w adds 2 w**2 to a linear model's squared error.
    found = evaluate(frame, "y", models="delta-rule").importances()["importance"]
    assert_allclose(found[[44, 7]], np.sqrt([19, 3]) - 1, rtol=0.1)
    assert (len(found), found.index[0]) == (inspection.MOST_COLUMNS, 44)
    # A full tree leans on every noise column in the rows that it was fitted on.
    result = evaluate(frame[[44, 7, 0, 1, "y"]], "y", models="tree")
    assert abs(result.importances()["importance"][[0, 1]]).max() < 0.08
    with limits(seconds=1e-3), pytest.raises(TooLarge, match="might take"):
        result.learning_curve()


@pytest.mark.parametrize("fails_from", [0, 3])
def test_any_error_in_one_learner_skips_it(monkeypatch, fails_from):
    calls, learn = [], KNNClassifier._learn

    def failing(*arguments):
        calls.append(1)
        if len(calls) > fails_from:
            raise error
        learn(*arguments)

    monkeypatch.setattr(KNNClassifier, "_learn", failing)
    error = ZeroDivisionError("oops")
    result = evaluate(X.assign(y=Y), "y", models=["knn", "id3"])
    assert result.skipped == {"kNN": "It failed with ZeroDivisionError: oops."}
    assert list(result.leaderboard.index) == ["ID3", "Majority baseline"]
    error = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        evaluate(X.assign(y=Y), "y", models=["knn", "id3"])


def test_threads_give_the_same_answers_and_notices():
    rows, kind, _ = messy()
    frame = rows.assign(kind=kind, colour=rows["colour"].mask(rows.index == 0, "mauve"))
    alone = evaluate(frame, "kind", models=["c45", "knn", "mlp"], cv=3)
    with joblib.parallel_config(backend="threading", n_jobs=4):
        shared = evaluate(frame, "kind", models=["c45", "knn", "mlp"], cv=3)
        importances = shared.importances()
    assert shared.notices == alone.notices != ()
    pd.testing.assert_frame_equal(shared.leaderboard, alone.leaderboard)
    pd.testing.assert_frame_equal(importances, alone.importances())


def test_polars_and_numpy_give_pandas_answers():
    frame = X.assign(y=Y)
    expected = evaluate(frame, "y", models="id3").leaderboard
    other = pl.from_pandas(frame)
    for table, target in ((other, "y"), (other.lazy(), "y"), (frame.to_numpy(), 13)):
        pd.testing.assert_frame_equal(evaluate(table, target, models="id3").leaderboard, expected)
    scores = cross_validate(ID3Classifier(), other.drop("y"), other["y"], groups=pl.Series(X.index))
    assert scores.summary["accuracy"].item() == expected["accuracy"]["ID3"]


def test_the_baseline_for_absolute_error_is_the_median():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.random(200), "y": random.lognormal(0, 2, 200)})
    result = evaluate(frame, "y", models="knn", scoring="mae")
    least = abs(frame["y"] - frame["y"].median()).mean()
    assert result.leaderboard["mae"]["Median baseline"] == pytest.approx(least)
    assert "guessing the median" in result.finding


def test_years_may_be_categories_and_two_folds_are_not_a_failure():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.random(90), "year": np.repeat(["10", "9", "11"], 30)})
    frame["y"] = frame["x"] + random.normal(0, 0.2, 90) > 0.5
    result = evaluate(frame, "y", models="naive-bayes", time="year")
    assert result.scores.predictions.index.unique().tolist() == [*range(30), *range(60, 90)]
    assert result.finding.startswith("2 folds cannot show whether a model beats the baseline")


def test_sentences_can_predict_a_quantity():
    notes = [f"this {'big' if i % 3 else 'small'} house is number n{i}" for i in range(60)]
    prices = [9 * ("big" in note) for note in notes] + np.cos(range(60))
    frame = pd.DataFrame({"note": notes, "x": np.sin(np.arange(60) ** 2), "y": prices})
    result = evaluate(frame, "y", models=["tree", "linear"])
    assert result.task.columns.loc["note", ["kind", "use"]].tolist() == ["text", "words"]
    assert result.leaderboard["r2"]["Linear regression"] > 0.5 > result.leaderboard["r2"].iloc[1]


@pytest.mark.parametrize("target", ["kind", "price"])
@pytest.mark.filterwarnings("ignore::priorly.datasets.PriorlyWarning")
def test_learners_that_share_a_folds_encoding_answer_as_they_do_alone(target):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": random.normal(size=90),
            "colour": random.choice(["red", "green", "blue", None], 90),
            "town": ["rare", *random.choice(["north", "south"], 89)],
            "kind": random.choice(["a", "b", "c"], 90),
            "price": random.normal(size=90),
        }
    )
    frame.loc[::7, "size"] = np.nan
    result = evaluate(frame, target, cv=3)
    plain = {name: model for name, model in result.models.items() if name != result.best}
    alone = cross_validate(plain, frame.drop(columns=target), frame[target], cv=3)
    shared = result.scores.predictions.query("model in @plain")
    assert not result.skipped
    pd.testing.assert_frame_equal(shared, alone.predictions, check_categorical=False)
    assert any("counted as blank" in notice for notice in result.notices)
