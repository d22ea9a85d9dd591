import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from priorly import learning
from priorly.learning.boosting.estimators import GradientBoosting
from priorly.learning.catalogue import LEARNERS

VARIANTS = [
    learning.CalibratedClassifier(learning.NaiveBayesClassifier(), cv=2),
    learning.ConformalRegressor(learning.TreeRegressor(), cv=2),
    learning.TextNaiveBayesClassifier("bernoulli"),
    learning.KNNRegressor("auto", average="median", weights="distance"),
    learning.DeltaRuleClassifier(mode="batch", activation="tanh"),
]


def unmet(estimator):
    reason = "Among held-out rows, a weight of 2 tells less than two rows do."
    holds_out = isinstance(estimator, learning.CalibratedClassifier | GradientBoosting)
    return {"check_sample_weight_equivalence_on_dense_data": reason} if holds_out else {}


@pytest.mark.filterwarnings("ignore:What the held-out rows showed")
@pytest.mark.filterwarnings("ignore::priorly.datasets.NotConverged")
@parametrize_with_checks([kind() for kind in LEARNERS] + VARIANTS, expected_failed_checks=unmet)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
