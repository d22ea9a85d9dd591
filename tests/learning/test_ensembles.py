import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from tables import messy

from priorly import learning
from priorly.datasets import InputError, NotConverged, PriorlyWarning
from priorly.learning import AdaBoostClassifier, BaggingClassifier, ID3Classifier
from priorly.reasoning import limits

X, Y = make_classification(3000, 10, n_informative=6, n_classes=3, flip_y=0.05, random_state=0)


@pytest.mark.parametrize(("y", "rate"), [(Y, 1.0), (Y > 0, 0.5)])
def test_boosting_as_in_scikit_learn(y, rate):
    ours = AdaBoostClassifier(learning_rate=rate).fit(X[:800], y[:800])
    peer = ensemble.AdaBoostClassifier(learning_rate=rate, random_state=0).fit(X[:800], y[:800])
    assert_allclose(ours.estimator_errors_, peer.estimator_errors_)
    assert_allclose(ours.feature_importances_, peer.feature_importances_)
    assert_allclose(ours.estimator_weights_, peer.estimator_weights_)
    assert_array_equal(ours.predict(X[:800]), peer.predict(X[:800]))


def test_boosting_ends_early():
    assert len(AdaBoostClassifier().fit([[0], [1]], [0, 1]).estimators_) == 1
    with pytest.warns(NotConverged, match="no better than chance"):
        AdaBoostClassifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


def test_the_out_of_bag_score_estimates_the_held_out_one():
    model = BaggingClassifier(n_estimators=60, oob_score=True).fit(X[:1500], Y[:1500])
    held_out = model.score(X[1500:], Y[1500:])
    assert model.oob_score_ == pytest.approx(held_out, abs=0.03)
    assert held_out > ID3Classifier().fit(X[:1500], Y[:1500]).score(X[1500:], Y[1500:]) + 0.05
    noise = np.random.default_rng(0).integers(0, 2, 600)
    assert BaggingClassifier(oob_score=True).fit(X[:600], noise).oob_score_ < 0.57
    with pytest.warns(PriorlyWarning, match="every member saw"):
        BaggingClassifier(n_estimators=2, oob_score=True).fit(X, Y)


def test_random_columns_and_rows():
    rows, kind, _ = messy()
    model = BaggingClassifier(max_features=2, max_samples=0.5).fit(rows, kind)
    for member, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        assert member.feature_names_in_.tolist() == rows.columns[columns].tolist()
        assert (len(columns), member.nodes()["rows"][0]) == (2, 60)
    assert len({tuple(columns) for columns in model.estimators_features_}) > 8
    forest = BaggingClassifier(ID3Classifier(max_features=1)).fit(rows, kind)
    assert len({member.nodes()["column"][0] for member in forest.estimators_}) > 4


def test_threads_do_not_matter():
    with limits(threads=1):
        alone = BaggingClassifier().fit(X, Y).predict_proba(X)
    assert_array_equal(BaggingClassifier().fit(X, Y).predict_proba(X), alone)


@pytest.mark.parametrize("kind", [BaggingClassifier, AdaBoostClassifier])
@pytest.mark.parametrize(
    "member",
    [
        learning.C45Classifier(),
        learning.NaiveBayesClassifier(),
        learning.KNNClassifier(),
        learning.NearestMeanClassifier(),
        learning.Perceptron(),
        learning.SVMClassifier(),
        learning.MLPClassifier(8),
        LogisticRegression(),
    ],
    ids=repr,
)
def test_any_classifier_can_be_a_member(kind, member):
    """Some members' rows lack the rare class, and the only known cell of a column."""
    rows, y, _ = messy()
    rows["sparse"], y[0] = np.r_[1.0, [np.nan] * 119], "rare"
    model = kind(member, n_estimators=8).fit(rows, y)
    assert model.score(rows, y) > 0.75
    assert_allclose(model.predict_proba(rows).sum(axis=1), 1)


def test_a_regressor_cannot_be_a_member():
    with pytest.raises(InputError, match="must be a classifier"):
        BaggingClassifier(learning.TreeRegressor()).fit(X, Y)
