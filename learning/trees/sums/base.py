"""What forests and boosted models share."""

import numpy as np

from ....datasets._base.errors import InputError, counted, require_count
from ..._base.estimators import TableLearner
from ..structures import LEAF
from .member import MemberTree, describe_member
from .tree_sum import TreeSum


class SumOfTrees(TableLearner):
    """The base of the random forests and of gradient boosting."""

    _trees: TreeSum

    def tree(self, number: int = 0) -> MemberTree:
        """One of the model's trees, to read or to draw.

        Parameters
        ----------
        number : int, default=0
            Its place in the order that they were grown.

        Returns
        -------
        MemberTree
            It has a single tree's `nodes`, `outline` and `rules`, and `draw` takes it.

        Raises
        ------
        InputError
            If there is no such tree.
        """
        self._require_fitted()
        require_count("number", number, least=0)
        if number >= len(self._trees):
            raise InputError(
                f"There is no tree {number:,}: the model has {counted(len(self._trees), 'tree')}, "
                "numbered from 0."
            )
        return self._member(number)

    def _member(self, number: int) -> MemberTree:
        """By default its leaves are steps. If they have one for each class, one class is shown."""
        nodes, classes = self._trees.nodes, list(getattr(self, "classes_", ()))
        own = slice(*nodes.roots[number : number + 2])
        steps = nodes.values[nodes.link[own][nodes.column[own] == LEAF]]
        output, score = int(np.ptp(steps, axis=0).argmax()), "the prediction"
        if len(classes) > len(self._trees.baseline):
            score = f"the log odds of {classes[1]}"
        elif classes:
            score = f"the score of {classes[nodes.output[number] + output]}"
            score += ", the class that it moves most" * (steps.shape[1] > 1)
        title = f"Tree {number:,} of {len(self._trees):,}. Its leaves add to {score}."
        described = describe_member(self._trees, number, self.schema_, output=output)
        return MemberTree(title, (), described, "step")
