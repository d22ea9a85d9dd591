"""Learning from tables."""

from .evaluation.comparison import Evaluation, evaluate
from .evaluation.results import CrossValidation
from .evaluation.validation import cross_validate
from .information import conditional_entropy, entropy, information_gain
from .naive_bayes import NaiveBayesClassifier
from .trees.id3 import ID3Classifier

__all__ = [
    "CrossValidation",
    "Evaluation",
    "ID3Classifier",
    "NaiveBayesClassifier",
    "conditional_entropy",
    "cross_validate",
    "entropy",
    "evaluate",
    "information_gain",
]
