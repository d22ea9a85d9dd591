"""Credible intervals for one question: about states, an event or a mean."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....datasets._base.errors import InputError
from ..._jit.compiler import Flags, Floats
from ..continuous.sampler import posterior_and_errors, probability_of_states
from ..evidence import event_states
from ..exact.queries import Query, QueryKind
from ..findings import Findings
from ..propositions import Proposition
from ..quantities import mean_or_sd
from .bounds import probability_bounds, student_bounds
from .linearisation import Linearised, Spread, of_event, of_mean, of_states
from .posterior import Posterior
from .results import MOSTLY, IntervalFrame, notes_for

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
    values, spread = answer.values, answer.spread(posterior)
    ends = probability_bounds(values, others(values), spread.variances, level)
    if posterior.model is not findings.model:
        values = posterior_and_errors(findings, Query(QueryKind.JOINT, tuple(targets)))[0]
    index = findings.model.index(targets)
    return _frame(posterior, values, ends, spread, level, index, _PROBABILITY)


def others(probabilities: Floats) -> Floats:
    """One less each, along the last axis, with all the digits of a small remainder."""
    is_top = probabilities > 0.9
    return np.where(is_top, (probabilities * ~is_top).sum(-1, keepdims=True), 1 - probabilities)


def event_answer(
    posterior: Posterior, findings: Findings, event: object, fixed: Sequence[int] = ()
) -> tuple[Floats, Linearised]:
    """Its probability, and the linearised ones of it and of its negation."""
    found: tuple[int, Flags] | None = event_states(findings, event)
    if found is None:
        raise InputError("The event says nothing. Give a state for one or more variables.")
    posterior.require_seen(findings, [found[0]])
    answer = of_event(posterior, findings, *found, fixed)
    if posterior.model is findings.model:
        return answer.values[:1], answer
    return np.array([probability_of_states(findings, *found, None, 0)]), answer


def event_interval(
    posterior: Posterior, findings: Findings, event: Any, fixed: Sequence[int], level: float
) -> IntervalFrame:
    value, answer = event_answer(posterior, findings, event, fixed)
    spread = answer.spread(posterior)
    ends = probability_bounds(answer.values[:1], answer.values[1:], spread.variances[:1], level)
    parts = (
        [event.text]
        if isinstance(event, Proposition)
        else map("{}={!r}".format, *zip(*event.items(), strict=True))
    )
    index = pd.Index([", ".join(parts)], name="event")
    return _frame(posterior, value, ends, spread, level, index, _PROBABILITY)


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
        ends = low + span * probability_bounds(*shares, spread.variances / span**2, level)
    else:
        ends = student_bounds(answer.values, spread.variances, spread.freedom, level)
    index = findings.model.names.index()[[v]]
    return _frame(posterior, value, ends, spread, level, index, _MEAN)


def _frame(
    posterior: Posterior,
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
    frame.attrs = {"prior_share": share, "rests_on_prior": share > MOSTLY, "notes": notes}
    return frame
