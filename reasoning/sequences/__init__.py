"""Markov chains and hidden Markov models."""

from .chain import Absorption, MarkovChain
from .hmm import HMM, BestPath
from .normals import Gaussian

__all__ = ["HMM", "Absorption", "BestPath", "Gaussian", "MarkovChain"]
