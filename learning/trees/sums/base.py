"""What forests and boosted models share."""

from ....datasets._base.errors import InputError, counted, require_count
from ..._base.estimators import TableLearner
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
        """By default a tree's leaves are steps, which add up to a score."""
        title = f"Tree {number:,} of {len(self._trees):,}. Its leaves are steps, which add up."
        return MemberTree(title, (), describe_member(self._trees, number, self.schema_), "step")
