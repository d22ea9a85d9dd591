"""Decisions under uncertainty: lotteries, influence diagrams and Markov decision processes."""

from .choices.diagrams import InfluenceDiagram
from .choices.files import read_influence_diagram
from .choices.lotteries import Lottery, break_even, expected_utility
from .choices.nodes import Decision, Utility
from .choices.policies import BestPolicy
from .choices.trees import Chance, Choice, RolledBack, roll_back

__all__ = [
    "BestPolicy",
    "Chance",
    "Choice",
    "Decision",
    "InfluenceDiagram",
    "Lottery",
    "RolledBack",
    "Utility",
    "break_even",
    "expected_utility",
    "read_influence_diagram",
    "roll_back",
]
