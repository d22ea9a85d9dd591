"""The call that asks a network for an effect."""

from __future__ import annotations

from collections.abc import Sequence

from ....datasets._base.errors import require_between
from ....datasets._base.types import Label
from ....datasets.sample_design import ByRow
from ..types import Evidence, FrameLike, Variables
from ..uncertainty.methods import UncertainDistribution
from .effects import Inquiry
from .question import Question
from .result import Effect
from .rows import rows_for


class CausalDistribution(UncertainDistribution):
    """A distribution whose graph can be read as causes."""

    __slots__ = ()

    def effect(
        self,
        treatment: Label,
        outcome: Label | Evidence,
        values: Sequence[object] | None = None,
        *,
        given: Evidence | None = None,
        level: float = 0.95,
        unobserved: Variables = (),
        data: FrameLike | None = None,
        sample_weight: ByRow = None,
        survey_weight: ByRow = None,
        groups: ByRow = None,
    ) -> Effect:
        """What setting a treatment to one value, and not another, does to an outcome on average.

        It is causal only if the graph is: it must hold every common cause of the two.

        Parameters
        ----------
        treatment : label
            The variable to set.
        outcome : label, dict or Proposition
            A quantity, for its mean, or an event such as ``{"death": 1}``, for its probability.
            A variable with two states that are not numbers stands for its second.
        values : pair, optional
            The treatment's two values: the effect is of the second, against the first. By default
            they are its states, if it has two.
        given : dict or Proposition, optional
            Conditions that choose the cases, such as ``Var("age") > 60``. The treatment must not
            affect them.
        level : float, default 0.95
            The probability of the intervals.
        unobserved : label or list of labels, default ()
            Variables that may not be adjusted for, beside those that were `hidden` in fitting.
        data : pandas.DataFrame, optional
            Rows to estimate it from. By default they are those that the network was fitted to. It
            holds them in memory, but not once it has been saved, pickled or updated.
        sample_weight, survey_weight, groups : array-like or label, optional
            For `data`, as in `priorly.learning.fit_network`.

        Returns
        -------
        Effect
            The difference and the ratio with their intervals, the `adjustment_set`, and in words
            what they rest on. If they depend on undecided arcs, it has the range across those.

        Raises
        ------
        NotIdentified
            If neither the back door nor the front door gives it. The message names an open path.
        InputError
            If the treatment affects a condition; if one of the values has no rows; or if bins
            would bias it, and there are no rows.
        UnknownLabel, ImpossibleEvidence, TooLarge
            As for `query`.

        Warns
        -----
        PriorlyWarning
            If over 5% of the rows have hardly any like them under one of the values.

        Notes
        -----
        For categories on a graph that was given, it is the difference between two answers of `do`,
        less the default prior's pull towards no effect, unless the rows contradict that.

        With numbers, a learned graph, hidden variables, survey weights or groups, it comes from the
        raw rows, by the g-formula: the outcome is regressed on the treatment and the adjustment
        set, with curves and interactions, and the predictions under each value are averaged. Rows
        with a blank in any of those columns are not compared. The result counts them, and if their
        blanks follow other columns, the rest are weighted to make up for them.

        References
        ----------
        - Pearl 2009, Causality, section 3.3.
        - Hernan and Robins 2020, Causal Inference: What If, chapter 13.

        Examples
        --------
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("asia"))
        >>> effect = net.effect("bronc", {"dysp": "yes"}, values=("no", "yes"))
        >>> round(effect.estimate, 3), effect.adjustment_set
        (0.668, ('smoke',))
        """
        require_between("level", level, 0, 1)
        model, fit = self._model, getattr(self, "_fit", None)
        question = Question.of(model, treatment, outcome, values, given)
        unseen = {model.names.labels[v] for v in model.variables(unobserved, least=0)}
        design = {"sample_weight": sample_weight, "survey_weight": survey_weight, "groups": groups}
        rows, hidden = rows_for(model, fit, data, design), {*unseen, *model.provenance.hidden}
        size, is_of_shares = (
            fit and fit.effective_rows,
            bool(fit and fit.is_of_shares and data is None),
        )
        return Inquiry(self, question, hidden, level, rows, size, is_of_shares).effect()
