"""Intervals from draws of the tables, for answers that are far from linear in them.

That is so where many loosely known entries are multiplied, as when a few rows must tell what each
of thirty findings is worth. A draw costs one elimination. Only the rows in use are drawn.

The log of a loose entry is skewed downwards, in its estimate and again in its draws, so draws alone
hold the truth too seldom. They only widen the interval that normal log odds give.
"""

from dataclasses import replace

import numpy as np

from ..._base.jobs import NEVER_STOP
from ..._base.progress import progress
from ..._jit.compiler import Floats, Ints
from ..exact.interpreter import Batch
from ..exact.plan import Plan
from .posterior import Posterior

_LEAST_ENTRY = 1e-30
_LEAST_TOTAL = 0.05  # of a row. With less, its draws would all underflow.
_ENTRIES_AT_ONCE = 1 << 20
_MOST_SHIFT = 2.0  # in an entry's log, by the logit's error


def drawn_answers(posterior: Posterior, plan: Plan, batch: Batch, used: Ints, draws: int) -> Floats:
    """By draw, the answers of a plan to all of a batch. `used` has the entries that they depend on.

    The same question always gets the same draws.
    """
    net, random, cases = plan.net, np.random.default_rng(0), len(batch.rows)
    plan.require_time(draws * cases / 8 if cases > 8 else draws)
    used = used[used < len(posterior.tables.totals)]
    used = np.unique(used[posterior.tables.totals[used] < np.inf])
    tables, firsts = np.unique(np.searchsorted(net.value_start, used, "right") - 1, True)
    rows = {
        v: np.unique((own - net.value_start[v]) // net.cards[v])
        for v, own in zip(tables.tolist(), np.split(used, firsts[1:]), strict=True)
    }
    entries = [
        net.value_start[v] + own[:, None] * net.cards[v] + np.arange(net.cards[v])
        for v, own in rows.items()
    ]
    places, values = np.concatenate([x.ravel() for x in entries]), net.values.copy()
    values[places] = _LEAST_ENTRY  # which tells the engine what range to expect
    plan, lanes = replace(plan, net=net.with_values(values)), plan.lanes(cases)
    answers, work = np.zeros((draws, cases, plan.answer_size)), plan.workspace(lanes)
    with progress("Drawing tables", draws) as advance:
        for part in np.array_split(answers, -(-draws * len(places) // _ENTRIES_AT_ONCE)):
            drawn = [
                _drawn_rows(posterior, v, own, at, len(part), random)
                for (v, own), at in zip(rows.items(), entries, strict=True)
            ]
            for answer, values[places] in zip(part, np.hstack(drawn), strict=True):
                plan.run(batch, lanes, answer, NEVER_STOP, work)
            advance(len(part))
    return answers


def _drawn_rows(
    posterior: Posterior, v: int, rows: Ints, entries: Ints, draws: int, random: np.random.Generator
) -> Floats:
    """By draw, the rows end to end. The logit's error moves their means first."""
    means, states = posterior.model.engine.net.values[entries], entries.shape[1]
    if levels := posterior.tables.levels[v]:
        normals = random.standard_normal((states, levels, draws))
        shifts = posterior.shared_changes(v, rows, normals) / means
        means = means * np.exp(shifts.clip(-_MOST_SHIFT, _MOST_SHIFT))
        means /= means.sum(axis=-1, keepdims=True)
    cases = means * np.maximum(posterior.tables.totals[entries], _LEAST_TOTAL)
    gammas = random.standard_gamma(cases, (draws, *entries.shape)) + 1e-300
    drawn: Floats = np.maximum(gammas / gammas.sum(axis=-1, keepdims=True), _LEAST_ENTRY)
    return drawn.reshape(draws, -1)


def widened(ends: Floats, answers: Floats, level: float) -> Floats:
    """The low and the high ends, moved out to those of the draws. Each is along the first axis."""
    low, high = np.quantile(answers, [0.5 - level / 2, 0.5 + level / 2], axis=0)
    return np.array([np.fmin(ends[0], low), np.fmax(ends[1], high)])
