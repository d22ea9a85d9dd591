"""The gradients of exact answers by the tables' entries.

An entry times the derivative of P(k | e) by it is P(k | e) times the difference between the entry's
posteriors given (k, e) and given e. The engine's backward pass gives those for every entry at once,
so the cost is a forward and a backward pass for each state k. Only the entries that agree with the
evidence are held.

See Van Allen, Singh, Greiner and Hooper 2008, Quantifying the uncertainty of a belief net response.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....datasets.labels import Codes
from ..._base.limits import require_memory
from ..._jit.compiler import Flags, Floats, Ints, kernel
from ..exact.engine import affordable
from ..exact.interpreter import Batch
from ..exact.plan import Plan
from ..exact.queries import Query, QueryKind
from ..exact.steps import ANSWER, Steps
from ..exact.tables import OBSERVED, Tables
from ..exact.variable_elimination import make_plan


class Gradients(NamedTuple):
    """Of some answers, in each of some cases, by the entries of some tables."""

    tables: Ints
    starts: Ints  # of each table's entries, and last their number
    entries: Ints  # by case: their places in `Tables.values`, rising within a table
    values: Floats  # by case, answer and entry: the entry times the derivative


class BackwardPass(NamedTuple):
    """A plan whose answer has just the derivatives of the entries that the evidence leaves free."""

    plan: Plan
    tables: Ints
    starts: Ints
    offsets: Ints  # by entry: its place in `Tables.values`, if each observed state were the first
    places: Ints  # and its place in the answer
    settings: Codes  # by target: its state in each of the targets' joint settings

    def run(self, columns: Ints, codes: Codes, stop: Flags) -> tuple[Floats, Gradients]:
        """Each case's posterior, which is NaN if it is impossible, and the gradients of that.

        Variable v's states are `codes[columns[v]]`. A target's are -1 unless it is observed too.
        """
        plan, cases, count = self.plan, codes.shape[1], self.settings.shape[1]
        runs, entries = cases * count, len(self.offsets)
        require_memory(16.0 * runs * entries, "These intervals", "Ask about fewer variables.")
        by_run, is_allowed = codes.repeat(count, axis=1), np.ones(runs, bool)
        _set_targets(plan.slots, columns, self.settings, by_run, is_allowed)
        answers, batch = np.zeros((runs, plan.answer_size)), Batch(columns, by_run, np.arange(runs))
        logs = np.where(is_allowed, plan.run(batch, plan.lanes(runs), answers, stop), -np.inf)
        found = np.empty((cases, entries), np.int64), np.empty((cases, count, entries))
        gradients = Gradients(self.tables, self.starts, *found)
        layout = plan.net, plan.roles, self.offsets, self.places
        _differentiate(*layout, columns, codes, answers, logs, self.tables, self.starts, *found)
        return logs.reshape(cases, count), gradients


def derivatives_plan(net: Tables, targets: tuple[int, ...], roles: Ints, runs: int) -> Plan | None:
    """Each target's role must be PARTLY_OBSERVED."""
    return make_plan(net, Query(QueryKind.DERIVATIVES, targets), roles, runs)


def backward_pass(plan: Plan | None) -> BackwardPass:
    """It takes the plan over."""
    (plan := affordable(plan)).require_memory()
    net, steps, targets = plan.net, plan.steps, np.array(plan.query.variables, np.int64)
    answers = plan.steps_of(ANSWER)
    answers = answers[steps.slot[answers] > 0]
    tables = np.searchsorted(plan.slots, steps.slot[answers])
    starts = np.zeros(len(tables) + 1, np.int64)
    starts[1:] = steps.size[steps.left[answers]].cumsum()
    steps.slot[answers] = starts[:-1] + 1
    offsets, places = np.empty((2, starts[-1]), np.int64)
    _lay_out(net, steps, plan.roles, answers, tables, starts, offsets, places)
    settings = np.indices(net.cards[targets].tolist(), np.int32).reshape(len(targets), -1)
    plan.require_time(settings.shape[1])
    plan = replace(plan, answer_size=len(places) + 1, slots=targets)
    return BackwardPass(plan, tables, starts, offsets, places, settings)


@kernel
def _lay_out(
    net: Tables,
    steps: Steps,
    roles: Ints,
    answers: Ints,
    tables: Ints,
    starts: Ints,
    offsets: Ints,
    places: Ints,
) -> None:
    """An answer has its axes in the order of elimination, and the entries are in the table's."""
    strides = np.zeros(len(roles), np.int64)
    for i, v in enumerate(tables):
        factor, stride = steps.left[answers[i]], 1
        for member in steps.axes[factor, : steps.kept[factor]][::-1]:
            strides[member], stride = stride, stride * net.cards[member]
        for entry in range(starts[i], starts[i + 1]):
            offset, place, rest, stride = net.value_start[v], starts[i] + 1, entry - starts[i], 1
            for member in net.family[net.family_start[v] : net.family_start[v + 1]][::-1]:
                if roles[member] != OBSERVED:
                    rest, state = divmod(rest, net.cards[member])
                    offset, place = offset + state * stride, place + state * strides[member]
                stride *= net.cards[member]
            offsets[entry], places[entry] = offset, place


@kernel
def _set_targets(
    targets: Ints, columns: Ints, settings: Codes, by_run: Codes, is_allowed: Flags
) -> None:
    for i, v in enumerate(targets):
        for run in range(len(is_allowed)):
            seen, state = by_run[columns[v], run], settings[i, run % settings.shape[1]]
            is_allowed[run] &= seen < 0 or seen == state
            by_run[columns[v], run] = state


@kernel
def _differentiate(
    net: Tables,
    roles: Ints,
    offsets: Ints,
    places: Ints,
    columns: Ints,
    codes: Codes,
    answers: Floats,
    logs: Floats,
    tables: Ints,
    starts: Ints,
    entries: Ints,
    gradients: Floats,
) -> None:
    """It also turns each run's log total into its probability."""
    count = gradients.shape[1]
    for case in range(len(entries)):
        first, likeliest, total = case * count, 0, 0.0
        for k in range(count):
            likeliest = k if logs[first + k] > logs[first + likeliest] else likeliest
        largest = logs[first + likeliest]
        for k in range(first, first + count):
            logs[k] = np.exp(logs[k] - largest)
            total += logs[k]
        for k in range(first, first + count):
            logs[k] /= total
        for i, v in enumerate(tables):
            shift, stride = 0, 1
            for place in range(net.family_start[v + 1] - 1, net.family_start[v] - 1, -1):
                member = net.family[place]
                shift += stride * codes[columns[member], case] if roles[member] == OBSERVED else 0
                stride *= net.cards[member]
            for e in range(starts[i], starts[i + 1]):
                entries[case, e] = offsets[e] + shift
            for k in range(count):
                total = 0.0
                for e in range(starts[i], starts[i + 1]):
                    gradients[case, k, e] = (
                        answers[first + k, places[e]] * net.values[entries[case, e]]
                    )
                    total += gradients[case, k, e]
                scale = 1 / total if logs[first + k] > 0 and total > 0 else 0.0
                for e in range(starts[i], starts[i + 1]):
                    gradients[case, k, e] = gradients[case, k, e] * scale if scale else 0.0
        for e in range(entries.shape[1]):
            # Measured from the likeliest state's, so that one that is all but certain keeps digits.
            base, mean = gradients[case, likeliest, e], 0.0
            for k in range(count):
                mean += logs[first + k] * (gradients[case, k, e] - base)
            for k in range(count):
                gradients[case, k, e] = logs[first + k] * (gradients[case, k, e] - base - mean)
