from .beliefs import BeliefProblem
from .bounded import sma_star
from .contingencies import Contingency, and_or_search
from .heuristics import HeuristicCheck, check_heuristic
from .local.annealing import (
    acceptance,
    exponential_schedule,
    linear_schedule,
    logarithmic_schedule,
    simulated_annealing,
)
from .local.climbing import beam_search, hill_climbing, random_restarts, tabu_search
from .local.continuous import gradient_descent, newton
from .local.genetic import (
    Roulette,
    Tournament,
    genetic_algorithm,
    one_point_crossover,
    order_crossover,
    uniform_crossover,
)
from .local.protocol import LocalProblem, LocalResult
from .online import Exploration, lrta_star
from .paths import (
    astar,
    bidirectional,
    breadth_first,
    depth_first,
    depth_limited,
    greedy,
    ida_star,
    iterative_deepening,
    uniform_cost,
)
from .problems.graphs import GraphProblem
from .problems.grids import GridMap, GridProblem, read_map, read_scenarios
from .problems.prepared import PreparedGraph
from .problems.puzzles import SlidingPuzzle
from .problems.queens import Queens
from .problems.tours import TravellingSalesman
from .problems.vacuum import VacuumWorld
from .protocol import CompiledProblem, Problem
from .results import SearchResult

__all__ = [
    "BeliefProblem",
    "CompiledProblem",
    "Contingency",
    "Exploration",
    "GraphProblem",
    "GridMap",
    "GridProblem",
    "HeuristicCheck",
    "LocalProblem",
    "LocalResult",
    "PreparedGraph",
    "Problem",
    "Queens",
    "Roulette",
    "SearchResult",
    "SlidingPuzzle",
    "Tournament",
    "TravellingSalesman",
    "VacuumWorld",
    "acceptance",
    "and_or_search",
    "astar",
    "beam_search",
    "bidirectional",
    "breadth_first",
    "check_heuristic",
    "depth_first",
    "depth_limited",
    "exponential_schedule",
    "genetic_algorithm",
    "gradient_descent",
    "greedy",
    "hill_climbing",
    "ida_star",
    "iterative_deepening",
    "linear_schedule",
    "logarithmic_schedule",
    "lrta_star",
    "newton",
    "one_point_crossover",
    "order_crossover",
    "random_restarts",
    "read_map",
    "read_scenarios",
    "simulated_annealing",
    "sma_star",
    "tabu_search",
    "uniform_cost",
    "uniform_crossover",
]
