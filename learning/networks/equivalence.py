"""The public calls on Markov equivalence classes. See `cpdag` for the algorithm."""

from __future__ import annotations

from ...datasets._base.lazy_imports import nx
from ...datasets._base.types import Label
from ...datasets.labels import Codebook
from .cpdag import cpdag
from .graphs import Structure, as_graph, as_matrix, as_pairs


def equivalence_class(structure: Structure) -> nx.DiGraph[Label]:
    """The CPDAG of a graph: both directions for each edge whose direction no data could tell.

    Parameters
    ----------
    structure : DiGraph, BayesNet or iterable of (parent, child)
        A graph without cycles.

    Returns
    -------
    networkx.DiGraph
        The same nodes. An edge goes one way if it does so in every Markov equivalent graph, and
        otherwise both ways.

    Raises
    ------
    InputError
        If the graph is undirected or has a cycle.

    References
    ----------
    Meek, Causal Inference and Causal Explanation with Background Knowledge, 1995.

    Examples
    --------
    >>> from priorly.learning import equivalence_class
    >>> sorted(equivalence_class([("a", "c"), ("b", "c"), ("x", "y")]).edges)
    [('a', 'c'), ('b', 'c'), ('x', 'y'), ('y', 'x')]
    """
    graph = as_graph(structure)
    names = Codebook(graph, "node")
    completed: nx.DiGraph[Label] = nx.DiGraph()
    completed.add_nodes_from(graph)
    completed.add_edges_from(as_pairs(cpdag(as_matrix(graph.edges, names)), names))
    return completed


def structure_distance(first: Structure, second: Structure) -> int:
    """The structural Hamming distance between two graphs' equivalence classes.

    Parameters
    ----------
    first, second : DiGraph, BayesNet or iterable of (parent, child)
        Graphs without cycles. A node that one lacks has no edges there.

    Returns
    -------
    int
        The number of pairs of variables that the two CPDAGs join differently. It is 0 for graphs
        that no data could tell apart.

    Raises
    ------
    InputError
        If a graph is undirected or has a cycle.

    Examples
    --------
    >>> from priorly.learning import structure_distance
    >>> structure_distance([("a", "b"), ("b", "c")], [("c", "b"), ("b", "a")])
    0
    >>> structure_distance([("a", "b"), ("b", "c")], [("a", "b"), ("c", "b")])
    2
    """
    differing = set(equivalence_class(first).edges) ^ set(equivalence_class(second).edges)
    return len(set(map(frozenset, differing)))
