"""Drawings of fitted learners."""

from functools import singledispatch
from typing import Any

from ...datasets._base.errors import InputError, require_count
from ...learning import BayesNetClassifier
from ...learning.calibration.wrapper import Wrapper, unwrapped
from ...learning.trees.base import DecisionTree
from ...learning.trees.sums.base import SumOfTrees
from ...learning.trees.sums.member import MemberTree
from .canvas import Drawing
from .networks import network_graph
from .regions import regions
from .trees import tree_graph


@singledispatch
def draw(model: Any, X: Any = None, y: Any = None, *, columns: Any = None) -> Drawing:
    if X is None:
        raise InputError(
            f"A {type(model).__name__} is drawn as its decision regions: draw(model, X, y)."
        )
    return regions(model, X, y, columns=columns)


@draw.register
def _wrapped(model: Wrapper, X: Any = None, y: Any = None, **options: Any) -> Drawing:
    """The regions are the wrapper's own, since they follow its rule."""
    return (
        draw(unwrapped(model), **options)
        if X is None
        else regions(model, X, y, columns=options.get("columns"))
    )


@draw.register
def _tree(
    tree: DecisionTree, X: Any = None, y: Any = None, *, columns: Any = None, max_leaves: int = 10
) -> Drawing:
    require_count("max_leaves", max_leaves, least=2)
    if X is not None:
        return regions(tree, X, y, columns=columns)
    return Drawing.of_graph(tree_graph(tree, max_leaves))


@draw.register
def _member(tree: MemberTree, *, max_leaves: int = 10) -> Drawing:
    require_count("max_leaves", max_leaves, least=2)
    return Drawing.of_graph(tree_graph(tree, max_leaves, caption=tree.title))


@draw.register
def _sum_of_trees(
    model: SumOfTrees, X: Any = None, y: Any = None, *, columns: Any = None, max_leaves: int = 10
) -> Drawing:
    if X is not None:
        return regions(model, X, y, columns=columns)
    return _member(model.tree(), max_leaves=max_leaves)


@draw.register
def _network_classifier(
    model: BayesNetClassifier,
    X: Any = None,
    y: Any = None,
    *,
    columns: Any = None,
    max_nodes: int = 40,
) -> Drawing:
    if X is not None:
        return regions(model, X, y, columns=columns)
    model._require_fitted()
    net = model.network_
    return Drawing.of_graph(network_graph(net, None, net.variables[-1], max_nodes))
