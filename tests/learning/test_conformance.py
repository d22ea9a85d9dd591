import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from priorly import learning
from priorly.learning.boosting.estimators import GradientBoosting
from priorly.learning.catalogue import LEARNERS
from priorly.learning.forests.estimators import RandomForest
from priorly.learning.neighbours.knn import KNNBase
from priorly.learning.vectors.weight_learner import WeightLearner

VARIANTS = [
    learning.CalibratedClassifier(learning.NaiveBayesClassifier(), cv=2),
    learning.ConformalRegressor(learning.TreeRegressor(), cv=2),
    learning.TextNaiveBayesClassifier("bernoulli"),
    learning.KNNRegressor("auto", average="median", weights="distance"),
    learning.DeltaRuleClassifier(mode="batch", activation="tanh"),
]
NOT_AS_REPEATS = {
    learning.CalibratedClassifier | GradientBoosting: "A held-out row tells less than two do.",
    learning.BaggingClassifier | RandomForest: "Repeated rows give other random samples.",
    WeightLearner | learning.SVMClassifier: "The check shuffles the rows. See test_weights.py.",
    KNNBase: "A row is one neighbour, whatever its weight.",
}


def unmet(estimator):
    if isinstance(estimator, learning.TextNaiveBayesClassifier):
        return {"check_class_weight_classifiers": "It gives negative counts of words."}
    if type(estimator) is learning.ID3Classifier:
        return {"check_class_weight_classifiers": "An unpruned tree fits even the lightest rows."}
    reasons = [reason for kinds, reason in NOT_AS_REPEATS.items() if isinstance(estimator, kinds)]
    return {"check_sample_weight_equivalence_on_dense_data": reasons[0]} if reasons else {}


@pytest.mark.filterwarnings("ignore:What the held-out rows showed")
@pytest.mark.filterwarnings("ignore::priorly.datasets.NotConverged")
@parametrize_with_checks([kind() for kind in LEARNERS] + VARIANTS, expected_failed_checks=unmet)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
