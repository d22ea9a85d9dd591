"""Multi-armed bandits: policies for live use and for simulation."""

from .arms import Arms, BernoulliArms, GaussianArms, ObservedArms, Preferences, regret
from .duelling import Duelling
from .identification import BestArm
from .policies import (
    UCB1,
    BernoulliThompson,
    BudgetLimited,
    EpsilonFirst,
    EpsilonGreedy,
    GaussianThompson,
)
from .policy import Policy
from .results import Simulation
from .saving import load_policy, save_policy
from .simulation import simulate

__all__ = [
    "UCB1",
    "Arms",
    "BernoulliArms",
    "BernoulliThompson",
    "BestArm",
    "BudgetLimited",
    "Duelling",
    "EpsilonFirst",
    "EpsilonGreedy",
    "GaussianArms",
    "GaussianThompson",
    "ObservedArms",
    "Policy",
    "Preferences",
    "Simulation",
    "load_policy",
    "regret",
    "save_policy",
    "simulate",
]
