"""Drawings of models, for notebooks, files and reports."""

from collections.abc import Callable, Hashable
from functools import singledispatch
from importlib import import_module
from itertools import product
from typing import Any

import networkx as nx

from ...datasets._base.errors import InputError
from ...reasoning import BayesNet, Estimate
from ...reasoning.sequences import HMM, MarkovChain
from .arcs import as_drawn_graph, difference, is_edges
from .canvas import Drawing
from .chains import chain_graph
from .networks import network_graph, plain_graph
from .plots import convergence
from .search_trees import is_search_tree, search_tree

# By package, the module whose `draw` takes its objects. It loads when it is first needed.
_FAMILIES = {
    "reasoning.search": ".searches",
    "reasoning.csp": ".constraints",
    "learning.trees.sums": ".models",
    "learning.bandits": ".regret",
    "learning.evaluation": ".evaluations",
    "reasoning.planning": ".plans",
    "reasoning.games": ".games",
    "reasoning.decisions.mdp": ".policies",
    "reasoning.decisions.pomdp": ".policies",
    "reasoning.decisions": ".decisions",
    "learning.reinforcement": ".policies",
}


@singledispatch
def draw(subject: object, *arguments: object, **options: object) -> Drawing:
    """Draw a model, a problem or a result.

    A drawing of something large says what it leaves out. A long label is wrapped in a graph, and in
    a plot it is cut to the part that tells it from the others. ``draw.register(SomeClass)`` adds a
    function that draws another kind of subject.

    Parameters
    ----------
    subject : object
        What to draw. The notes list the kinds.
    *arguments
        What goes with that kind, such as evidence or a result.
    **options
        That kind's options. Most take `max_nodes`, the most nodes to draw.

    Returns
    -------
    Drawing
        It shows itself in a notebook, and its `save` writes SVG or PNG.

    Raises
    ------
    InputError
        If there is no drawing of the subject, or a result is that of another problem.
    TooLarge
        If the drawing would have over 1,000 nodes or 2,000 edges, over 200 states of a chain or a
        policy, or over 30 classes or categories.

    Notes
    -----
    ``draw(net, evidence=None, target=None, max_nodes=40)``
        Each variable's posterior as bars, or if it is continuous its mean and sd. Estimates are
        marked. Of a large network, the variables around the target, a finding, or the best
        connected one. Above 60, each shows its likeliest state only.
    ``draw(graph, target=None, max_nodes=100)``
        A networkx graph, a list of (parent, child) pairs or a from/to table, likewise. Here and in
        a network, an edge that is `undecided` or goes both ways has no arrow. Its `strength`, from
        0 to 1, sets its width, and with up to 80 edges is written beside it.
    ``draw(graph, against=other)``, ``draw(net, against=other)``
        The edges that two graphs share, and those that the first adds, lacks or reverses. An edge
        that either leaves undecided is shared. To ignore every direction that no data could tell,
        give their `equivalence_class`.
    ``draw(chain, max_nodes=20)``
        A Markov chain's likeliest moves among the states visited most, and their long-run shares.
        An HMM shows its emissions too.
    ``draw(estimate)``
        How a sampler converged, for the eight likeliest states.
    ``draw(evaluation, figure="leaderboard")``
        One figure of the report on the result of `evaluate`, such as "calibration", "trade_off",
        "effects" or "tree". A name that the evaluation lacks is refused with those that it has.
    ``draw(effects)``
        The curves of `Evaluation.effects`, which takes any model, columns and class.
    ``draw(tree, max_leaves=10)``
        A fitted tree's splits that gain most over all their rows. Of a forest or a boosted model,
        the first tree; ``draw(model.tree(n))`` gives another.
    ``draw(model, X, y=None, columns=None)``
        What any fitted classifier or regressor predicts across two columns, with up to 1,000 of the
        rows. Other columns are held at their median or commonest value.
    ``draw(search_result, max_nodes=40)``
        With a trace, the search tree: each node's cost, heuristic and step, for the path and the
        nodes made first, with counts of the rest. Otherwise the path's states, of which a long row
        loses its middle.
    ``draw(problem, result=None, tree=False, max_nodes=40)``
        The path on its graph, on its map or as a puzzle's boards, and with a trace what was
        expanded; or with `tree`, the search tree. A list of states may stand for the result. A
        large graph becomes a map without names if its nodes have places (`pos`, `x` and `y`, or a
        pair of numbers as the node), and otherwise shows the nodes nearest the path. By default a
        puzzle shows its first and last boards, 81 in all or fewer above 16 cells, or 20 in a tree.
        A grid is drawn whole, and a `GridMap` may be drawn alone.
    ``draw(conditional_plan, max_nodes=40)``, ``draw(online_search_result)``
        An AND-OR plan from its start; the cost of each LRTA* trial.
    ``draw(local_result)``
        The current and best cost at each step, or their range in each of 1,000 stretches.
    ``draw(salesman, result)``, ``draw(queens, result)``
        The tour, whose stops are placed by their distances if they have no places; the board, and
        which queens are attacked. A state may stand for the result. Above 40 stops there are no
        names, and above 40 rows no squares.
    ``draw(csp, result=None, target=None, max_nodes=40)``
        The constraint graph around the target, a broken constraint or the busiest variable, with at
        most twice `max_nodes` links. A line joins two variables that must differ, and any other
        constraint is a box, unless over 25 pairs would need one. The result may be a `Solution`, a
        dict of some values, the domains left by inference, or a `Conflict`. Broken and conflicting
        constraints are red, and soft ones dotted.
    ``draw(plan, max_nodes=40)``
        A plan's steps as a partial order, with causal links and the orderings that guard them. Of a
        long plan, the first steps, without links that others imply.
    ``draw(game_result, max_nodes=40)``
        A traced game search: values, bounds, the best line and what was pruned. A large one shows
        the best line and the top, by default in 20 nodes if they are boards.
    ``draw(extensive_game, play=None, max_nodes=40)``, ``draw(play)``
        Moves, payoffs and information sets; with a solution, the choices. Of a large game, the play
        and the top.
    ``draw(choice, utility=None, max_nodes=40)``, ``draw(rolled_back)``
        A decision tree with its values and best policy. Of a large one, the policy and the top.
    ``draw(diagram, policy=None, max_nodes=40)``, ``draw(best_policy)``
        An influence diagram around its first decision; with a policy, each variable's probabilities
        under it.
    ``draw(mdp_solution, max_nodes=20)``, ``draw(mdp, policy)``
        An MDP's policy and values, on its grid or as a graph.
    ``draw(pomdp_solution, max_nodes=20)``
        A POMDP's policy, as the beliefs that it leads to.
    ``draw(learned, ...)``
        The learning curves of one or more runs of reinforcement learning.
    ``draw(simulation, level=0.9, average=False)``
        Each bandit policy's mean regret, so far or with `average` per step, in a band that holds
        `level` of its runs.

    Examples
    --------
    >>> import networkx as nx
    >>> from priorly.reports import draw
    >>> "Paris" in draw(nx.Graph([("Paris", "Lyon")])).svg
    True
    """
    for kind, package in product(type(subject).__mro__, _FAMILIES):
        if kind.__module__.startswith(f"priorly.{package}."):
            return _drawn_by(_FAMILIES[package])(subject, *arguments, **options)
    if is_edges(subject):
        return draw(as_drawn_graph(subject), *arguments, **options)
    if not hasattr(subject, "predict"):
        raise InputError(
            "draw takes a network, a graph, a Markov chain, a fitted model, a problem or a result, "
            f"not a {type(subject).__name__}."
        )
    return _drawn_by(".models")(subject, *arguments, **options)


def _drawn_by(module: str) -> Callable[..., Drawing]:
    function: Callable[..., Drawing] = import_module(module, __package__).draw
    return function


@draw.register
def _network(
    net: BayesNet,
    evidence: Any = None,
    target: Hashable = None,
    *,
    against: Any = None,
    max_nodes: int | None = None,
) -> Drawing:
    if against is None:
        most = 40 if max_nodes is None else max_nodes
        return Drawing.of_graph(network_graph(net, evidence, target, most))
    if evidence is not None:
        raise InputError("A difference of graphs shows no probabilities. Leave out the evidence.")
    return _graph(net.graph, target, against=against, max_nodes=max_nodes)


@draw.register(nx.Graph)
def _graph(
    graph: Any, target: Hashable = None, *, against: Any = None, max_nodes: int | None = None
) -> Drawing:
    if against is not None:
        graph = difference(graph, as_drawn_graph(against))
    elif target is None and is_search_tree(graph):
        return Drawing.of_graph(search_tree(graph, 40 if max_nodes is None else max_nodes))
    return Drawing.of_graph(plain_graph(graph, target, 100 if max_nodes is None else max_nodes))


@draw.register
def _chain(chain: MarkovChain, *, max_nodes: int = 20) -> Drawing:
    return Drawing.of_graph(chain_graph(chain, None, max_nodes))


@draw.register
def _hidden_chain(model: HMM, *, max_nodes: int = 20) -> Drawing:
    return Drawing.of_graph(chain_graph(model.chain, model.emission, max_nodes))


draw.register(Estimate, convergence)
