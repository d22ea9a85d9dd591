from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from corpus import corpus_file
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics, model_selection
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from tables import messy

from priorly.datasets import InputError, PriorlyWarning, load_table, read_table
from priorly.learning import ID3Classifier, NaiveBayesClassifier, cross_validate, evaluate
from priorly.learning.evaluation import comparison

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
    ],
)
def test_bad_folds(options):
    with pytest.raises(InputError):
        cross_validate(GaussianNB(), X, Y, **options)


def test_accuracy_alone_does_not_flatter_a_rare_class():
    result = evaluate(load_table("hiv_test"), "Infected")
    assert result.scores.summary.loc["Majority baseline", "accuracy"] == pytest.approx(0.999)
    assert "only 50.0%" in result.finding


def test_titanic_starts_at_sex():
    frame = read_table(corpus_file("tables/titanic_train.csv"))
    result = evaluate(frame, "Survived")
    assert result.tree.nodes()["column"][0] == "Sex"
    assert all(name in result.notices[0] for name in ("PassengerId", "Name", "Ticket"))
    assert evaluate(frame, "Survived", keep="Name").tree.nodes()["column"][0] == "Name"


def test_what_is_left_out_is_announced():
    frame = X.assign(kind=Y.mask(Y.index < 3))
    result = evaluate(frame, "KIND", drop=["ash"], categorical=["magnesium"], cv=3)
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
    result = evaluate(pd.concat([noise, noise]), "y")
    assert result.scores.summary.loc["ID3", "accuracy"] < 0.6
    assert result.task.columns.loc["row", "use"] == "id-like"
    assert "copies of other rows in 200 rows" in result.notices[1]
    assert evaluate(load_table("exam_marks"), "Marks").task.copies is None


def test_a_column_of_lists_is_named_and_can_be_dropped():
    frame = X.assign(tags=[[1]] * len(X), kind=Y)
    with pytest.raises(InputError, match="'tags' holds lists"):
        evaluate(frame, "kind")
    assert "tags" not in evaluate(frame, "kind", drop="tags", cv=2).task.X


def test_a_quantity_gets_the_regressors():
    rows, _, amount = messy()
    result = evaluate(rows.join(amount), "amount", cv=3)
    assert list(result.scores.summary.index) == [
        "Regression tree",
        "kNN",
        "Delta rule",
        "MLP",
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
        ["Multinomial naive Bayes", "Bernoulli naive Bayes"],
        None,
    )
    assert result.scores.summary["accuracy"].iloc[0] > 0.9


def test_slow_and_failing_learners_are_skipped_with_the_reason(monkeypatch):
    few = pd.DataFrame({"x": [0.5, 1.5, 2.5, 4.5], "y": list("aabb")})
    assert "n_neighbors is 5" in evaluate(few, "y").skipped["kNN"]
    monkeypatch.setattr(comparison, "_SECONDS_FOR_EACH", 1e-5)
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
