"""Constraint satisfaction problems, and their solvers."""

from .conflicts import minimal_conflict
from .consistency import arc_consistency, forward_check
from .constraints import Constraint
from .decomposition import solve_by_decomposition, solve_tree, tree_decomposition
from .enumerating import count_solutions, solutions
from .local import min_conflicts
from .problem import CSP
from .ready import cryptarithm, graph_coloring, n_queens, sudoku
from .reals import Unbounded
from .results import Conflict, Count, Pruned, Solution
from .solving import solve
from .values import Real

__all__ = [
    "CSP",
    "Conflict",
    "Constraint",
    "Count",
    "Pruned",
    "Real",
    "Solution",
    "Unbounded",
    "arc_consistency",
    "count_solutions",
    "cryptarithm",
    "forward_check",
    "graph_coloring",
    "min_conflicts",
    "minimal_conflict",
    "n_queens",
    "solutions",
    "solve",
    "solve_by_decomposition",
    "solve_tree",
    "sudoku",
    "tree_decomposition",
]
