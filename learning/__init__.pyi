from .boosting.estimators import GradientBoostingClassifier, GradientBoostingRegressor
from .calibration.classifier import CalibratedClassifier
from .calibration.regressor import ConformalRegressor
from .calibration.rules import DecisionRule
from .drift.result import DriftCheck
from .ensembles.adaboost import AdaBoostClassifier
from .ensembles.bagging import BaggingClassifier
from .evaluation.cross_validation import cross_validate
from .evaluation.cross_validation_result import CrossValidation
from .evaluation.evaluate import evaluate
from .evaluation.evaluation_result import Evaluation
from .evaluation.partial_dependence import Effects
from .forests.estimators import RandomForestClassifier, RandomForestRegressor
from .information import conditional_entropy, entropy, information_gain
from .linear.delta_rule import DeltaRuleClassifier, DeltaRuleRegressor
from .linear.perceptron import Perceptron
from .mlp.estimators import MLPClassifier, MLPRegressor
from .naive_bayes.classifier import NaiveBayesClassifier
from .naive_bayes.text import TextNaiveBayesClassifier
from .neighbours.knn import KNNClassifier, KNNRegressor
from .neighbours.nearest_mean import NearestMeanClassifier
from .networks.bootstrap import averaged_network, edge_confidence
from .networks.classifier import BayesNetClassifier
from .networks.equivalence import equivalence_class, structure_distance
from .networks.fitted_network import FittedNetwork
from .networks.parameters import fit_network, update_network
from .networks.structure import learn_structure, structure_score
from .persistence.files import load_model, save_model
from .regression.estimators import LinearRegression, LogisticRegression
from .svm.classifier import SVMClassifier
from .trees.estimators import C45Classifier, ID3Classifier, TreeRegressor
from .validation.check import NetworkCheck, check_network
from .validation.cross_validation import cross_validate_network
from .validation.cross_validation_result import NetworkValidation

__all__ = [
    "AdaBoostClassifier",
    "BaggingClassifier",
    "BayesNetClassifier",
    "C45Classifier",
    "CalibratedClassifier",
    "ConformalRegressor",
    "CrossValidation",
    "DecisionRule",
    "DeltaRuleClassifier",
    "DeltaRuleRegressor",
    "DriftCheck",
    "Effects",
    "Evaluation",
    "FittedNetwork",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "ID3Classifier",
    "KNNClassifier",
    "KNNRegressor",
    "LinearRegression",
    "LogisticRegression",
    "MLPClassifier",
    "MLPRegressor",
    "NaiveBayesClassifier",
    "NearestMeanClassifier",
    "NetworkCheck",
    "NetworkValidation",
    "Perceptron",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "SVMClassifier",
    "TextNaiveBayesClassifier",
    "TreeRegressor",
    "averaged_network",
    "check_network",
    "conditional_entropy",
    "cross_validate",
    "cross_validate_network",
    "edge_confidence",
    "entropy",
    "equivalence_class",
    "evaluate",
    "fit_network",
    "information_gain",
    "learn_structure",
    "load_model",
    "save_model",
    "structure_distance",
    "structure_score",
    "update_network",
]
