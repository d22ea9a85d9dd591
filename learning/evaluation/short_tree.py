"""A tree that can be read at a glance, for the report on an evaluation.

It is grown with two-way splits, and cut back by cost-complexity pruning. A split's worth is its
likelihood-ratio statistic. It costs twice the logarithm of the number of splits to choose from,
which noise seldom reaches, or as much more as leaves the tree short.

See Breiman, Friedman, Olshen and Stone, Classification and Regression Trees, 1984.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...datasets._base.errors import collected_warnings
from ...datasets.encoded import Encoded
from .._base.targets import Target
from ..calibration.wrapper import unwrapped
from ..trees.base import DecisionTree
from ..trees.estimators import ID3Classifier, TreeRegressor
from ..trees.id3 import grow_tree
from ..trees.structures import SUM_OF_SQUARES, Settings
from ..trees.tree import Tree
from .evaluation_result import Evaluation
from .holdout import fit_and_predict, run_all

MOST_LEAVES, _MOST_DEPTH = 8, 4
_LEAST_SHARE = 0.005  # of the rows, in a leaf


class ShortTree(NamedTuple):
    model: Any  # fitted to every row
    score: float  # on held-out rows
    is_winner: bool


def short_tree(evaluation: Evaluation) -> ShortTree:
    """The winner if it is a short tree, or else a new one that is scored on the same folds."""
    winner, scoring = unwrapped(evaluation.models[evaluation.best]), evaluation.scoring
    if isinstance(winner, DecisionTree) and winner.get_n_leaves() <= MOST_LEAVES:
        return ShortTree(winner, evaluation.scores.summary[scoring][evaluation.best], True)
    X, experiment = evaluation.task.X, evaluation._experiment
    learner = (_ShortRegressor if evaluation.task.regression else _ShortClassifier)(
        max_depth=_MOST_DEPTH,
        min_samples_leaf=math.ceil(_LEAST_SHARE * len(X)),
        binary_splits=True,
    )
    calls = [(fit_and_predict, learner, X, experiment.truth, x) for x in experiment.plan.folds]
    with collected_warnings():  # The evaluation has given them.
        model = experiment.truth.fit(learner, X, np.arange(len(X)))
        runs = list(run_all(calls, len(calls), "Scoring a short tree", evaluation._n_jobs))
    return ShortTree(model, experiment.tabulate({"": runs}).summary[scoring].item(), False)


class _Pruned(DecisionTree):
    def _grow_and_prune(self, table: Encoded, target: Target, settings: Settings) -> Tree:
        tree = grow_tree(table, target, settings)
        nodes = tree.nodes
        if tree.regression:
            unit = nodes.totals[0, SUM_OF_SQUARES] / len(table)
        else:
            unit = nodes.weight[0] / len(table) / (2 * math.log(2))
        worth = np.nan_to_num(nodes.weight * nodes.gain) / (unit or 1)
        cards = table.schema.cards
        splits = np.where(cards < 0, len(table), np.maximum(cards - 1, 0)).sum()
        cost = 2 * math.log(max(splits, math.e))
        while (
            np.count_nonzero((short := tree.pruned(worth - cost)).nodes.n_children) >= MOST_LEAVES
        ):
            cost *= 1.1
        return short


class _ShortClassifier(_Pruned, ID3Classifier):
    pass


class _ShortRegressor(_Pruned, TreeRegressor):
    pass
