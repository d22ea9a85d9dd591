"""Credible intervals for one question: about states, an event or a mean."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ....datasets._base.errors import InputError, TooLarge, shown
from ..._jit.compiler import Flags, Floats
from ..continuous.sampler import posterior_and_errors, probability_of_states
from ..evidence import event_states
from ..exact.engine import affordable
from ..exact.interpreter import Batch
from ..exact.queries import Query, QueryKind
from ..findings import Findings
from ..propositions import Proposition
from ..quantities import mean_or_sd
from .bounds import Spread, beta_bounds, probability_bounds, student_bounds
from .linearisation import Linearised, of_mean, of_states
from .posterior import Posterior
from .posterior_draws import drawn_answers, widened
from .results import MOSTLY, IntervalFrame, notes_for, on_constants, on_unused
from .tilts import with_tilted_mean, with_tilted_probabilities

_DRAWS, _MOST_DRAWN_STATES = 2000, 2000
_PROBABILITY = pd.Index(["probability", "low", "high"])
_MEAN = pd.Index(["mean", "low", "high"])


def is_event(target: object) -> bool:
    return isinstance(target, Proposition | Mapping | pd.Series)


def state_intervals(
    posterior: Posterior, findings: Findings, targets: list[int], fixed: Sequence[int], level: float
) -> IntervalFrame:
    findings.model.require_room(targets, copies=3)
    posterior.require_seen(findings, targets)
    answer = of_states(posterior, findings, targets, fixed)
    ends, spread = _probability_bounds(posterior, findings, targets, answer, None, fixed, level)
    values = answer.values
    if posterior.model is not findings.model:
        values = posterior_and_errors(findings, Query(QueryKind.JOINT, tuple(targets)))[0]
    index = findings.model.index(targets)
    return _frame(posterior, findings, targets, values, ends, spread, level, index, _PROBABILITY)


def _probability_bounds(
    posterior: Posterior,
    findings: Findings,
    targets: list[int],
    answer: Linearised,
    weights: Floats | None,
    fixed: Sequence[int],
    level: float,
) -> tuple[Floats, Spread]:
    """`answer` is the targets' posterior, or some `weights` times that."""
    spread = answer.spread(posterior)
    ends, rough = probability_bounds(answer.values, spread, level)
    can_draw = not (fixed or findings.model.regressions) and len(rough) <= _MOST_DRAWN_STATES
    if can_draw and rough.any():
        engine, query = findings.on(posterior.model).engine, Query(QueryKind.JOINT, tuple(targets))
        states, roles = engine.observe(query, findings.states())
        batch = Batch(np.arange(len(states)), states[:, None], np.zeros(1, np.int64))
        with suppress(TooLarge):
            plan, used = affordable(engine.plan(query, roles)), answer.gradients.entries[0]
            drawn = drawn_answers(posterior, plan, batch, used, _DRAWS)[:, 0]
            drawn = drawn if weights is None else drawn @ weights.T
            ends = np.where(rough, widened(ends, drawn, level), ends)
    return with_tilted_probabilities(ends, posterior, findings, targets, weights), spread


def event_of(findings: Findings, event: object) -> tuple[int, Flags]:
    if (found := event_states(findings, event)) is None:
        raise InputError("The event says nothing. Give a state for one or more variables.")
    return found


def event_answer(
    posterior: Posterior, findings: Findings, v: int, holds: Flags, fixed: Sequence[int] = ()
) -> tuple[Floats, Linearised]:
    """The probability that v is in some states; and linearised, that it is and that it is not."""
    posterior.require_seen(findings, [v])
    answer = of_states(posterior, findings, [v], fixed).combined(np.array([holds, ~holds], float))
    if posterior.model is findings.model:
        return answer.values[:1], answer
    return np.array([probability_of_states(findings.copy(), v, holds, None, 0)]), answer


def event_interval(
    posterior: Posterior, findings: Findings, event: Any, fixed: Sequence[int], level: float
) -> IntervalFrame:
    v, holds = event_of(findings, event)
    value, answer = event_answer(posterior, findings, v, holds, fixed)
    weights = np.array([holds, ~holds], float)
    ends, spread = _probability_bounds(posterior, findings, [v], answer, weights, fixed, level)
    if isinstance(event, Proposition):
        text = event.text
    else:
        text = ", ".join(f"{name}={shown(state)}" for name, state in event.items())
    index = pd.Index([text], name="event")
    return _frame(posterior, findings, [v], value, ends[:, :1], spread, level, index, _PROBABILITY)


def mean_answer(
    posterior: Posterior, findings: Findings, v: int, fixed: Sequence[int] = ()
) -> tuple[Floats, Linearised, tuple[float, float]]:
    """The mean, as it is and linearised, and the range that it must lie in."""
    posterior.require_seen(findings, [v])
    answer, extremes = of_mean(posterior, findings, v, fixed)
    if posterior.model is findings.model:
        return answer.values, answer, extremes
    return np.array([mean_or_sd(findings, v, False, None, 0)]), answer, extremes


def mean_interval(
    posterior: Posterior, findings: Findings, v: int, fixed: Sequence[int], level: float
) -> IntervalFrame:
    value, answer, (low, high) = mean_answer(posterior, findings, v, fixed)
    spread = answer.spread(posterior)
    if 0 < (span := high - low) < math.inf:  # It is then like a probability, over that range.
        shares = (answer.values - low) / span, (high - answer.values) / span
        ends = low + span * beta_bounds(*shares, spread.variances / span**2, level)
    else:
        ends = student_bounds(answer.values, spread.variances, spread.freedom, level)
    ends, index = with_tilted_mean(ends, posterior, findings, v), findings.model.names.index()[[v]]
    return _frame(posterior, findings, [v], value, ends, spread, level, index, _MEAN)


def _frame(
    posterior: Posterior,
    findings: Findings,
    targets: list[int],
    values: Floats,
    ends: Floats,
    spread: Spread,
    level: float,
    index: pd.Index,
    columns: pd.Index,
) -> IntervalFrame:
    table = np.array([values, np.minimum(ends[0], values), np.maximum(ends[1], values)])
    frame = IntervalFrame(table.T, index, columns.view(), copy=False)
    share = float(spread.prior_parts.sum() / max(spread.variances.sum(), 1e-300))
    leaning = "This answer rests" if share > MOSTLY else None
    notes = notes_for(posterior, f"{100 * level:g}% credible intervals", leaning)
    notes += on_unused(posterior, findings, targets) + on_constants(posterior, findings, targets)
    frame.attrs = {"prior_share": share, "rests_on_prior": share > MOSTLY, "notes": notes}
    return frame
