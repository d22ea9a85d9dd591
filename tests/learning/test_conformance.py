import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from priorly import learning
from priorly.learning.catalogue import LEARNERS

VARIANTS = [
    learning.TextNaiveBayesClassifier("bernoulli"),
    learning.KNNRegressor("auto", average="median", weights="distance"),
    learning.DeltaRuleClassifier(mode="batch", activation="tanh"),
]


@pytest.mark.filterwarnings("ignore::priorly.datasets.NotConverged")
@parametrize_with_checks([kind() for kind in LEARNERS] + VARIANTS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
