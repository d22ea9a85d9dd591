"""Several answers of a fitted network, each under its own intervention, with their covariance."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._jit.compiler import Floats
from ..evidence import by_variable, to_findings
from ..model import Model
from ..structure import intervened
from .bounds import Spread, student_bounds
from .fit import TableFit
from .linearisation import Linearised, Loadings, gradients_by_table, whole_tables
from .posterior import Posterior
from .questions import event_answer, event_of, is_event, mean_answer
from .results import MOSTLY, notes_for

if TYPE_CHECKING:
    from .methods import UncertainDistribution


class Question(NamedTuple):
    outcome: Any  # a quantity's name, for its mean; or an event, for its probability
    evidence: Any = None
    do: Any = None


@dataclass(frozen=True)
class JointAnswers:
    """To first order, they are jointly normal."""

    values: Floats
    _linearised: Linearised
    _posterior: Posterior

    @property
    def covariance(self) -> Floats:
        units = np.eye(len(self.values))
        pairs = (units[:, None] + units).reshape(-1, len(units))
        of_sums = self._spread(pairs).variances.reshape(units.shape)
        own = of_sums.diagonal() / 4
        return np.asarray((of_sums - own - own[:, None]) / 2)

    def interval(self, weights: ArrayLike, level: float = 0.95) -> tuple[float, float]:
        """Of a weighted sum of the answers."""
        variances, *_, freedom = self._spread(weights)
        low, high = student_bounds(np.dot(weights, self.values), variances, freedom, level)
        return low.item(), high.item()

    def freedom(self, weights: ArrayLike) -> float:
        """The degrees of freedom of a weighted sum's variance."""
        freedom = self._spread(weights).freedom
        return np.inf if freedom is None else float(freedom.item())

    @property
    def pulls(self) -> Floats:
        """How far each would move, to first order, if the default prior left the shares alone."""
        net, pulls = self._posterior.model.engine.net, np.zeros(len(self.values))
        for v, gradients in gradients_by_table(self._linearised, net.value_start).items():
            if isinstance(fit := self._posterior.fit.nodes[v], TableFit) and fit.given is None:
                excess = fit.counts / net.table(v) - (cases := fit.counts.sum(-1, keepdims=True))
                pulls += gradients @ (excess / np.maximum(cases, 1)).ravel()
        return pulls

    @property
    def notes(self) -> tuple[str, ...]:
        leans = self._linearised.spread(self._posterior).prior_shares.max() > MOSTLY
        return notes_for(self._posterior, "The interval is", "It rests" if leans else None)

    def _spread(self, weights: ArrayLike) -> Spread:
        return self._linearised.combined(np.array(weights, float, ndmin=2)).spread(self._posterior)


def joint_answers(net: UncertainDistribution, questions: Sequence[Question]) -> JointAnswers:
    """An intervention is made whether or not the directions of its arcs are settled."""
    whole, count = net._posterior(), len(questions)
    values, sizes = np.empty(count), np.diff(whole.model.engine.net.value_start)
    tables: dict[int, Floats] = {}
    loadings: dict[Hashable, Loadings] = {}
    for i, (outcome, evidence, do) in enumerate(questions):
        model, posterior, chosen = net._model, whole, by_variable(net._model, do, "An intervention")
        if chosen:
            whole.require_seen(to_findings(model, None), chosen)
            model = Model(intervened(model, do))
            model.conventions, model.provenance = net._model.conventions, net._model.provenance
            posterior = Posterior(model, whole.fit.after_setting(chosen))
        findings = to_findings(model, evidence)
        if is_event(outcome):
            value, answer = event_answer(posterior, findings, *event_of(findings, outcome))
        else:
            value, answer, _ = mean_answer(posterior, findings, model.names.code(outcome))
        values[i] = value.item()
        for v, gradient in gradients_by_table(answer, findings.engine.net.value_start).items():
            if v < len(model.names) and posterior.fit.nodes[v] is not None:
                tables.setdefault(v, np.zeros((count, sizes[v])))[i] = gradient[0]
        for key, own in answer.loadings.items():
            blank = own._replace(values=np.zeros((count, own.values.shape[1])))
            loadings.setdefault(key, blank).values[i] = own.values[0]
    gradients = whole_tables(whole.model.engine.net.value_start, tables, count)
    return JointAnswers(values, Linearised(values, gradients, loadings), whole)
