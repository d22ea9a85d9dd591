"""Learning from tables."""

from .bayes.naive import NaiveBayesClassifier
from .bayes.text import TextNaiveBayesClassifier
from .ensembles.bagging import BaggingClassifier
from .ensembles.boosting import AdaBoostClassifier
from .evaluation.comparison import Evaluation, evaluate
from .evaluation.results import CrossValidation
from .evaluation.validation import cross_validate
from .information import conditional_entropy, entropy, information_gain
from .neighbours.estimators import KNNClassifier, KNNRegressor
from .neighbours.nearest_mean import NearestMeanClassifier
from .neurons.mlp import MLPClassifier, MLPRegressor
from .neurons.single import DeltaRuleClassifier, DeltaRuleRegressor, Perceptron
from .saving import load_model, save_model
from .svm.estimator import SVMClassifier
from .trees.estimators import C45Classifier, ID3Classifier, TreeRegressor

__all__ = [
    "AdaBoostClassifier",
    "BaggingClassifier",
    "C45Classifier",
    "CrossValidation",
    "DeltaRuleClassifier",
    "DeltaRuleRegressor",
    "Evaluation",
    "ID3Classifier",
    "KNNClassifier",
    "KNNRegressor",
    "MLPClassifier",
    "MLPRegressor",
    "NaiveBayesClassifier",
    "NearestMeanClassifier",
    "Perceptron",
    "SVMClassifier",
    "TextNaiveBayesClassifier",
    "TreeRegressor",
    "conditional_entropy",
    "cross_validate",
    "entropy",
    "evaluate",
    "information_gain",
    "load_model",
    "save_model",
]
