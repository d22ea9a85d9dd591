from .choices.diagrams import InfluenceDiagram
from .choices.files import read_influence_diagram
from .choices.lotteries import Lottery, break_even, expected_utility
from .choices.nodes import Decision, Utility
from .choices.policies import BestPolicy
from .choices.trees import Chance, Choice, RolledBack, roll_back
from .markov.grids import GridWorld
from .markov.horizon import FiniteHorizon, finite_horizon
from .markov.process import MDP
from .markov.simulation import Simulation
from .markov.solving import (
    Divergent,
    MDPSolution,
    evaluate_policy,
    modified_policy_iteration,
    policy_iteration,
    value_iteration,
)
from .partial.files import read_pomdp, write_pomdp
from .partial.point_based import POMDPSolution, point_based_value_iteration
from .partial.process import POMDP
from .partial.teams import JointPolicy, joint_policy_search
from .partial.tigers import tiger, two_agent_tiger

__all__ = [
    "MDP",
    "POMDP",
    "BestPolicy",
    "Chance",
    "Choice",
    "Decision",
    "Divergent",
    "FiniteHorizon",
    "GridWorld",
    "InfluenceDiagram",
    "JointPolicy",
    "Lottery",
    "MDPSolution",
    "POMDPSolution",
    "RolledBack",
    "Simulation",
    "Utility",
    "break_even",
    "evaluate_policy",
    "expected_utility",
    "finite_horizon",
    "joint_policy_search",
    "modified_policy_iteration",
    "point_based_value_iteration",
    "policy_iteration",
    "read_influence_diagram",
    "read_pomdp",
    "roll_back",
    "tiger",
    "two_agent_tiger",
    "value_iteration",
    "write_pomdp",
]
