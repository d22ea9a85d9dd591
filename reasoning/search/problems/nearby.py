"""The part of a large graph around its start, read edge by edge to spare reading the rest."""

from typing import Any

from ..protocol import Irregular, Move, Problem
from .prepared import LARGEST_WEIGHT


class Nearby(Problem):
    """Edges cost their plain `weight`, or 1 each as long as none has any attribute."""

    def __init__(self, graph: Any, start: Any, goal: Any, heuristic: Any, weight: Any) -> None:
        self._after = graph._adj  # networkx's public views take three times as long
        self._before = graph._pred if graph.is_directed() else self._after
        self._weight, self.start, self.goal = weight, start, goal
        self._is_bare = weight == "weight" and not any(self._after[start].values())
        if heuristic is not None:
            vars(self)["heuristic"] = heuristic

    def successors(self, state: Any) -> list[Move]:
        if self._weight is None:
            return [(node, node, 1) for node in self._after[state]]
        return [(node, node, self._cost(edge)) for node, edge in self._after[state].items()]

    def predecessors(self, state: Any) -> list[Move]:
        """Only for counting steps, since a least cost depends on every weight."""
        return [(state, node, 1) for node in self._before[state]]

    def _cost(self, edge: Any) -> float:
        cost = None if self._is_bare else edge.get(self._weight)
        if isinstance(cost, float | int) and 0 <= cost <= LARGEST_WEIGHT:
            return cost
        if edge or not self._is_bare:
            raise Irregular
        return 1
