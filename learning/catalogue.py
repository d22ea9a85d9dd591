"""Every learner, with the names that it has in evaluations and on the command line."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .bayes.naive import NaiveBayesClassifier
from .bayes.text import TextNaiveBayesClassifier
from .ensembles.bagging import BaggingClassifier
from .ensembles.boosting import AdaBoostClassifier
from .neighbours.estimators import KNNClassifier, KNNRegressor
from .neighbours.nearest_mean import NearestMeanClassifier
from .networks.classifier import BayesNetClassifier
from .neurons.delta_rule import DeltaRuleClassifier, DeltaRuleRegressor
from .neurons.mlp import MLPClassifier, MLPRegressor
from .neurons.perceptron import Perceptron
from .svm.estimator import SVMClassifier
from .trees.estimators import C45Classifier, ID3Classifier, TreeRegressor


class Size(NamedTuple):
    rows: float
    distinct: float  # rows
    columns: float
    inputs: float  # with categories one-hot
    classes: float


class Entry(NamedTuple):
    title: str
    make: Callable[[], Any]
    seconds: Callable[[Size], float]  # to fit on a table and predict a tenth of it, very roughly
    needs_text: bool = False


def _tree(size: Size) -> float:
    return 1e-7 * size.rows * size.columns


def _neighbours(size: Size) -> float:
    return 3e-12 * size.distinct**2 * (size.columns + 5)


def _neurons(size: Size) -> float:
    return 5e-9 * size.rows * (size.inputs + 20) * max(1, size.classes - 1)


def _network(size: Size) -> float:
    return 2e-7 * size.rows * (size.inputs + size.classes + 20)


def _one_pass(size: Size) -> float:
    return 1e-8 * size.rows * (size.inputs + size.classes)


CLASSIFIERS = {
    "id3": Entry("ID3", ID3Classifier, _tree),
    "c45": Entry("C4.5", C45Classifier, _tree),
    "naive-bayes": Entry("Naive Bayes", NaiveBayesClassifier, _tree),
    "bayes-net": Entry(
        "Bayesian network",
        BayesNetClassifier,
        lambda size: (2e-6 + 1e-9 * size.columns) * size.rows * size.columns + 1e-3 * size.columns,
    ),
    "knn": Entry("kNN", KNNClassifier, _neighbours),
    "nearest-mean": Entry("Nearest mean", NearestMeanClassifier, _one_pass),
    "perceptron": Entry("Perceptron", Perceptron, _neurons),
    "delta-rule": Entry("Delta rule", DeltaRuleClassifier, _neurons),
    "mlp": Entry("MLP", MLPClassifier, _network),
    "svm": Entry(
        "SVM",
        SVMClassifier,
        lambda size: 1e-10 * size.distinct**2 * (size.inputs + 20) + 2e-4 * size.classes**2,
    ),
    "bagging": Entry("Bagging", BaggingClassifier, lambda size: 10 * _tree(size)),
    "adaboost": Entry("AdaBoost", AdaBoostClassifier, lambda size: 3 * _tree(size)),
    "multinomial": Entry("Multinomial naive Bayes", TextNaiveBayesClassifier, _tree, True),
    "bernoulli": Entry(
        "Bernoulli naive Bayes", partial(TextNaiveBayesClassifier, "bernoulli"), _tree, True
    ),
}
REGRESSORS = {
    "tree": Entry("Regression tree", TreeRegressor, _tree),
    "knn": Entry("kNN", KNNRegressor, _neighbours),
    "delta-rule": Entry("Delta rule", DeltaRuleRegressor, _neurons),
    "mlp": Entry("MLP", MLPRegressor, _network),
}
LEARNERS = tuple(
    dict.fromkeys(type(entry.make()) for entry in (*CLASSIFIERS.values(), *REGRESSORS.values()))
)
