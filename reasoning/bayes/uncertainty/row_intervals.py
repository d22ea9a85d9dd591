"""Credible intervals for each row of a frame.

Rows of a network of tables share backward passes, as they share plans when they are scored. With
regression nodes, the frame is scored again with the parameters nudged along each direction of their
posterior. Past `_MOST_NUDGES`, several directions are nudged at once with random signs.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....datasets._base.errors import collected_warnings, counted
from ..._base.jobs import Job, run_jobs
from ..._base.limits import require_memory
from ..._base.progress import progress
from ..._jit.compiler import Flags, Floats, Ints
from ..._jit.hash_table import distinct_rows
from .. import frames
from ..continuous import frames as continuous_frames
from ..continuous.reduction import Problem
from ..continuous.row_solver import MOST_SAMPLED_SETTINGS
from ..exact.batches import group_rows
from ..exact.engine import affordable
from ..exact.interpreter import Batch
from ..exact.plan import Plan
from ..exact.queries import Query, QueryKind
from ..exact.tables import PARTLY_OBSERVED
from ..findings import Findings
from ..frames import OnImpossible, OnUnknown, Rows, encode_frame
from ..model import Model
from .bounds import Spread, is_rough, others, probability_bounds, student_bounds
from .delta_method import table_variances
from .linearisation import of_mean, of_states
from .posterior import NUDGE, Posterior
from .posterior_draws import drawn_answers, widened
from .results import MOSTLY, IntervalFrame, notes_for
from .table_gradients import BackwardPass, backward_pass, derivatives_plan

_ENTRIES_AT_ONCE = 1 << 17
_DRAWS, _ANSWERS_AT_ONCE = 200, 1 << 15
_MOST_NUDGES = 128  # for each of the rows' directions and the prior's


def row_intervals(
    posterior: Posterior,
    model: Model,
    frame: pd.DataFrame,
    v: int,
    level: float,
    on_unknown: OnUnknown,
    on_impossible: OnImpossible,
) -> IntervalFrame:
    rows, attrs = encode_frame(model, frame, [v], on_unknown), dict[Any, Any]()
    seen = rows.variables[(rows.codes >= 0).any(axis=1)].tolist() if posterior.hidden else []
    posterior.require_seen(Findings(model), [v, *seen])
    size = 160.0 * len(frame) * len(model.states[v])
    require_memory(size, "These rows' intervals", "Score fewer at once.")
    smoothed = rows._replace(model=posterior.model)
    if model.regressions:
        values, attrs = continuous_frames.solve_frame(rows, frame.index, [v], False, on_impossible)
        ends, spread = _by_nudges(posterior, smoothed, frame.index, v, level)
    else:
        values = frames.solve_frame(rows, frame.index, Query(QueryKind.JOINT, (v,)), on_impossible)
        ends, spread = _by_backward_passes(posterior, smoothed, v, level)
    parts = ["probability", "low", "high", "prior_share"]
    if model.is_continuous(v):
        columns = pd.Index(["mean", *parts[1:]])
    else:
        columns = pd.MultiIndex.from_product([parts, model.index([v])])
    low, high = np.minimum(ends[0], values), np.maximum(ends[1], values)
    table = np.hstack([values, low, high, spread.prior_shares + 0 * values])
    answer = IntervalFrame(table, frame.index, columns, copy=False)
    count = int((spread.prior_parts.sum(1) > MOSTLY * spread.variances.sum(1)).sum())
    leaning = f"In {counted(count, 'row')} the answer rests" if count else None
    notes = notes_for(posterior, f"{100 * level:g}% credible intervals", leaning)
    answer.attrs = attrs | {"rests_on_prior": bool(count), "notes": notes}
    return answer


def _by_backward_passes(
    posterior: Posterior, rows: Rows, v: int, level: float
) -> tuple[Floats, Spread]:
    findings = Findings(rows.model)
    variables, codes = rows.on_children(findings)
    net, states = findings.engine.net, len(rows.model.states[v])
    codes = np.vstack([codes, np.full(codes.shape[1], -1, np.int32)])  # The last is the target's.
    firsts, kinds = distinct_rows(codes.T)
    codes, columns = codes.take(firsts, axis=1), np.full(len(net.cards), len(variables))
    columns[variables] = np.arange(len(variables))
    found, is_used = np.empty((4, len(firsts), states)), np.zeros(len(net.values), bool)

    def plan_for(roles: Ints, count: int) -> Plan | None:
        roles[v] = PARTLY_OBSERVED
        return derivatives_plan(net, (v,), roles, count * states)

    def run(backward: BackwardPass, chosen: Ints, stop: Flags) -> None:
        p, gradients = backward.run(columns, codes.take(chosen, axis=1), stop)
        variances = table_variances(net, posterior.tables, gradients)
        found[0, chosen], found[1:, chosen] = p, variances
        is_used[gradients.entries[is_rough(p, others(p), Spread(*variances)).any(axis=1)]] = True

    def jobs() -> Iterator[Job]:
        for plan, group in group_rows(plan_for, net.cards, variables, codes[:-1] < 0):
            backward = backward_pass(plan)
            entries = states * len(backward.offsets)
            size = max(_ENTRIES_AT_ONCE // entries, 16 if entries < _ENTRIES_AT_ONCE else 1)
            for chosen in np.array_split(group, -(-len(group) // size)):
                runs = len(chosen) * states
                seconds = backward.plan.seconds(runs) + 2e-8 * entries * len(chosen)
                memory = backward.plan.memory(backward.plan.lanes(runs))
                yield Job(partial(run, backward, chosen), seconds, memory, len(chosen))

    if len(firsts):
        run_jobs(jobs(), "Intervals", len(firsts))
    ends, rough = probability_bounds(found[0], Spread(*found[1:]), level)
    loose, size = np.flatnonzero(rough.any(axis=1)), 1 + _ANSWERS_AT_ONCE // states
    joint_plan = partial(findings.engine.plan, Query(QueryKind.JOINT, (v,)))
    for first in range(0, len(loose), size):
        some = loose[first : first + size]
        for plan, group in group_rows(joint_plan, net.cards, variables, codes[:-1, some] < 0):
            chosen = some[group]
            batch = Batch(columns, codes.take(chosen, axis=1), np.arange(len(chosen)))
            drawn = drawn_answers(
                posterior, affordable(plan), batch, np.flatnonzero(is_used), _DRAWS
            )
            ends[:, chosen] = np.where(
                rough[chosen], widened(ends[:, chosen], drawn, level), ends[:, chosen]
            )
    return ends[:, kinds], Spread(*found[1:, kinds])


def _by_nudges(
    posterior: Posterior, rows: Rows, index: pd.Index, v: int, level: float
) -> tuple[Floats, Spread]:
    def score(model: Model) -> continuous_frames.Scores:
        with collected_warnings():  # The answers themselves have given them.
            return continuous_frames.solve_frame(
                rows._replace(model=model), index, [v], False, "nan"
            )

    (centres, attrs), (nodes, is_wide) = score(rows.model), _bearing_on(rows, v)
    variances, prior_parts = np.zeros((2, *centres.shape))
    nudges, top = list(_nudges(posterior, nodes)), centres > 0.9
    with progress("Intervals", len(nudges)) as advance:
        for normals, share in nudges:
            moved = (score(posterior.nudged(normals)).values - centres) / NUDGE
            if not rows.model.is_continuous(v):  # A state that is all but certain has no digits.
                moved = np.where(top, (moved * ~top).sum(axis=1, keepdims=True), moved)
            variances += moved**2
            prior_parts += share * moved**2
            advance(1)
    freedom = posterior.regressions[v].freedom if v in posterior.regressions else None
    for row in np.flatnonzero(is_wide & ~np.isnan(centres[:, 0])) if attrs else ():
        # Categories that are drawn do not follow a nudge.
        findings = continuous_frames.row_findings(rows, int(row))
        with collected_warnings():
            is_number = rows.model.is_continuous(v)
            answer = (
                of_mean(posterior, findings, v)[0]
                if is_number
                else of_states(posterior, findings, [v])
            )
        variances[row], prior_parts[row], *_ = answer.spread(posterior)
    spread = Spread(variances, prior_parts, variances - prior_parts)
    if rows.model.is_continuous(v):
        return student_bounds(centres, variances, np.array(freedom or np.inf), level), spread
    return probability_bounds(centres, spread, level)[0], spread


def _bearing_on(rows: Rows, v: int) -> tuple[list[int], Flags]:
    """The nodes that bear on the target in any row, and the rows that would draw categories."""
    net, is_blank = rows.model.hybrid, rows.codes < 0
    firsts, kinds = distinct_rows(is_blank.T.astype(np.int16))
    bears, is_wide = np.arange(len(net.cards)) == v, np.zeros(len(firsts), bool)
    for kind, row in enumerate(firsts):
        values = np.full(len(net.cards), np.nan)
        values[rows.variables[~is_blank[:, row]]] = 0
        problem = Problem.of(net, values, [v])
        bears |= (own := problem.bearing_on_targets())
        settings = np.log(net.cards[own & problem.is_hidden]).sum()
        is_wide[kind] = settings > math.log(MOST_SAMPLED_SETTINGS)
    return np.flatnonzero(bears).tolist(), is_wide[kinds]


def _nudges(posterior: Posterior, nodes: list[int]) -> Iterator[tuple[dict[int, Floats], float]]:
    """Values of some nodes' standard normals, and the prior's share in those."""
    by_node = [posterior.prior_shares(v) for v in nodes]
    shares, ends = np.concatenate(by_node), np.cumsum(list(map(len, by_node)))
    signs = np.random.default_rng(0).choice([-1.0, 1.0], len(shares))
    for places in (np.flatnonzero(shares <= MOSTLY), np.flatnonzero(shares > MOSTLY)):
        for first in range(min(len(places), _MOST_NUDGES)):
            normals, chosen = np.zeros(len(shares)), places[first::_MOST_NUDGES]
            normals[chosen] = signs[chosen]
            parts = zip(nodes, np.split(normals, ends[:-1]), strict=True)
            yield {v: x for v, x in parts if x.any()}, float(shares[chosen].mean())
