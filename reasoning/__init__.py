"""Reasoning with probabilities."""

from ..datasets.errors import ImpossibleEvidence, TooLarge
from .bayes.cpt import CPT
from .bayes.network import BayesNet
from .compute.budget import limits
from .formats.files import read_network

__all__ = ["CPT", "BayesNet", "ImpossibleEvidence", "TooLarge", "limits", "read_network"]
