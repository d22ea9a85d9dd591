from sklearn.utils.estimator_checks import parametrize_with_checks

from priorly.learning import ID3Classifier, NaiveBayesClassifier


@parametrize_with_checks([ID3Classifier(), NaiveBayesClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
