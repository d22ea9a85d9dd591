"""The estimators that `evaluate` is given, and the names that models answer to."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from priorly.datasets import InputError, load_table
from priorly.learning import C45Classifier, ID3Classifier, KNNClassifier, cross_validate, evaluate
from priorly.learning.catalogue import CLASSIFIERS
from priorly.reports import crosscheck, evaluation_report

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"a": RANDOM.normal(size=200), "code": RANDOM.integers(6, size=200)})
Y = (X["a"] + X["code"] % 2 + 0.5 * RANDOM.normal(size=200) > 0.5).rename("y")
FRAME, FOLDS = X.join(Y), StratifiedKFold(4)


class Contrary(ID3Classifier):
    def predict(self, X):
        return ~super().predict(X)


@pytest.mark.parametrize(
    "model",
    [
        ID3Classifier(max_depth=1),
        KNNClassifier(7, categorical=["code"]),
        Contrary(),
        make_pipeline(make_column_transformer(("passthrough", ["a"])), LogisticRegression(C=0.01)),
        RandomForestClassifier(3, random_state=4),
    ],
    ids=lambda model: type(model).__name__,
)
def test_an_estimator_scores_as_it_does_in_scikit_learn(model):
    expected, settings = cross_val_score(model, X, Y, cv=FOLDS).mean(), repr(model)
    name = type(model).__name__
    for models, title in ((model, name), ([model, "c45"], name), ({"mine": model}, "mine")):
        result = evaluate(FRAME, "y", models=models, cv=FOLDS, random_state=3)
        assert result.leaderboard["accuracy"][title] == pytest.approx(expected)
        assert repr(result.models[title]) == repr(model) == settings
        assert result.models[title] is not model
    assert result.learning_curve()["held_out"].iloc[-1] == pytest.approx(expected)
    assert set(result.importances().index) == {"a", "code"}


def test_two_of_a_kind_are_both_run():
    models = [ID3Classifier(max_depth=1), ID3Classifier(max_depth=4), "id3", "ID3"]
    result = evaluate(FRAME, "y", models=models)
    assert [model.max_depth for model in result.models.values()] == [1, 4, None]
    result = pickle.loads(pickle.dumps(result))
    assert 4 in result.validation_curve("ID3Classifier 2")["max_depth"].tolist()


def test_an_estimator_says_what_the_task_is_and_may_read_text():
    assert evaluate(X, "code", models=Ridge()).task.regression
    words = make_column_transformer((CountVectorizer(), 0))
    result = evaluate(
        load_table("messages"), "Kind", models=make_pipeline(words, LogisticRegression())
    )
    assert list(result.models) == ["Pipeline"]


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([ID3Classifier], "not <class"),
        ([3], "estimator with fit and predict"),
        ([Ridge(), ID3Classifier()], "one task"),
        ({"Majority baseline": "id3"}, "name of the baseline"),
    ],
)
def test_what_is_no_model_is_refused(models, message):
    with pytest.raises(InputError, match=message):
        evaluate(FRAME, "y", models=models)


def test_a_report_on_another_librarys_model_is_whole():
    result = evaluate(FRAME, "y", models={"$cost$": LogisticRegression(), "id3": "id3"})
    data = evaluation_report(result).data
    assert (data["best"], data["left_out"]) == ("$cost$", {})
    assert crosscheck(result).ok


def test_each_name_finds_its_model():
    titles = {name: entry.title for name, entry in CLASSIFIERS.items() if not entry.needs_text}
    result = evaluate(FRAME, "y", models=titles.values(), cv=2)
    for name, title in titles.items():
        assert name in result.models
        assert result.models[name] is result.models.get(name) is result.models[title]
        assert result.scores.confusion_matrix(name).attrs["model"] == title
    assert result.importances("c45").equals(result.importances("C4.5"))
    assert "c46" not in result.models
    with pytest.raises(KeyError, match=r"C4\.5"):
        result.models["c46"]
    assert cross_validate(C45Classifier(), X, Y).roc_curve("C4.5").attrs["model"] == "C45Classifier"


def test_what_is_asked_without_a_name_is_the_best_models_and_says_so():
    models = {"stump": ID3Classifier(max_depth=0), "good": LogisticRegression()}
    result = evaluate(FRAME, "y", models=models, scoring="log_loss")
    assert result.scores.leaderboard().columns[0] == "log_loss"
    tables = ["confusion_matrix", "class_scores", "roc_curve", "precision_recall_curve"]
    asked = [
        getattr(scores, name)
        for scores in (result.scores, cross_validate(models, X, Y))
        for name in [*tables, "calibration_curve"]
    ]
    for ask in [*asked, result.importances, result.learning_curve]:
        pd.testing.assert_frame_equal(ask(), ask("good"))
        assert "good" in repr(ask())
        assert not ask().equals(ask("stump"))


@pytest.mark.parametrize("options", [{}, {"n_repeats": 2}, {"cv": 25}])
def test_a_report_gives_one_score_or_says_why_not(options):
    data = evaluation_report(FRAME, "y", models="knn", scoring="roc_auc", **options).data
    score = data["leaderboard"][0]["roc_auc"]
    assert pd.DataFrame(data["classes"])["roc_auc"].max() == pytest.approx(score)
    last = data["learning_curve"][-1]["held_out"]
    assert (last == pytest.approx(score)) == (not options)
    for note in (data["learning_curve_note"], data["validation_curve_note"]):
        assert bool(note) == bool(options)
        assert not options or f"leaderboard's {score:.3f} because" in note
