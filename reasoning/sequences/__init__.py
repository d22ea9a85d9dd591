"""Markov chains and hidden Markov models."""

from .chain import Absorption, MarkovChain
from .emissions import Gaussian
from .hmm import HMM, BestPath

__all__ = ["HMM", "Absorption", "BestPath", "Gaussian", "MarkovChain"]
