"""The engine's front: codes in, posteriors and log probabilities out."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ....datasets.labels import Codes
from ...compute.budget import bytes_text, current_limits, require_memory
from ...compute.compiling import Flags, Floats, Ints
from ...compute.jobs import NEVER_STOP, Job, run_jobs
from .layout import HIDDEN, KEEP, OBSERVED, SOMETIMES, Tables
from .ordering import HOPELESS_ENTRIES
from .plans import Plan, make_plan, refusal

_PLANS_KEPT = 64
_SLAB_ROWS = 1 << 18  # rows are grouped a slab at a time, which keeps working memory flat
_JOB_SECONDS = 0.02
_ONLY_ROW = np.zeros(1, np.int64)


class Engine:
    """Answers questions on one network, and remembers its latest plans."""

    def __init__(self, net: Tables) -> None:
        self.net = net
        self._plans: dict[tuple[object, ...], Plan | None] = {}
        self._own_columns = np.arange(len(net.cards), dtype=np.int64)

    def solve(
        self, targets: Sequence[int], findings: Mapping[int, int], needs_likelihood: bool = False
    ) -> tuple[Floats, float]:
        """The targets' joint posterior, flat, and the log probability of the findings.

        Without `needs_likelihood` the latter only tells whether they are possible.
        """
        codes = np.full(len(self.net.cards), -1, np.int32)
        codes[list(findings)] = list(findings.values())
        roles = (codes >= 0).astype(np.int64)
        for target in targets:
            if target in findings:
                roles[target] = SOMETIMES
        plan = _feasible(self._plan(targets, roles, needs_likelihood, 1))
        answers, log_totals = self._answers(targets, 1), np.zeros(1)

        def run(stop: Flags) -> None:
            log_totals[:] = plan.run(self._own_columns, codes[:, None], _ONLY_ROW, 1, answers, stop)

        if (seconds := plan.seconds(1)) < 0.1:
            run(NEVER_STOP)
        else:
            run_jobs([Job(run, seconds, plan.memory(1), 1)], "Solving", 1)
        return answers[0], float(log_totals[0])

    def solve_rows(self, targets: Sequence[int], variables: Ints, codes: Codes) -> Floats:
        """Each row's posterior or, with no targets, its log probability. NaN if it is impossible.

        `codes[i]` holds the states of `variables[i]`, which is not a target.
        """
        count = codes.shape[1]
        answers = self._answers(targets, count)
        columns = np.zeros(len(self.net.cards), np.int64)
        columns[variables] = np.arange(len(variables))

        def run(plan: Plan, rows: Ints, lanes: int, stop: Flags) -> None:
            log_totals = plan.run(columns, codes, rows, lanes, answers, stop)
            if not targets:
                answers[rows, 0] = np.where(log_totals > -np.inf, log_totals, np.nan)

        def jobs() -> Iterator[Job]:
            for first in range(0, count, _SLAB_ROWS):
                blank = codes[:, first : first + _SLAB_ROWS] < 0
                for plan, rows in self._groups(targets, variables, blank, not targets):
                    lanes = plan.lanes(len(rows))
                    for share in _shares(plan, rows + first, lanes):
                        work = partial(run, plan, share, lanes)
                        yield Job(work, plan.seconds(len(share)), plan.memory(lanes), len(share))

        run_jobs(jobs(), "Scoring", count)
        return answers

    def _groups(
        self, targets: Sequence[int], variables: Ints, blank: Flags, needs_likelihood: bool
    ) -> Iterator[tuple[Plan, Ints]]:
        """Rows that share a plan.

        A column with blanks cannot be sliced on. Where that costs more than planning again,
        rows are split by whether they have it, down to a plan for each row if need be.
        """
        pending = [(np.arange(blank.shape[1], dtype=np.int64), blank)]
        while pending:
            rows, blank = pending.pop()
            blanks = blank.sum(axis=1) if blank.any() else np.zeros(len(blank), np.int64)
            roles = np.zeros(len(self.net.cards), np.int64)
            roles[variables] = np.where(
                blanks == 0, OBSERVED, np.where(blanks == len(rows), HIDDEN, SOMETIMES)
            )
            plan = self._plan(targets, roles, needs_likelihood, len(rows))
            column = self._column_to_split_on(plan, variables, blanks, len(rows))
            if column is None:
                yield _feasible(plan), rows
                continue
            for side in (~blank[column], blank[column]):
                pending.append((rows[side], blank[:, side]))

    def _column_to_split_on(
        self, plan: Plan | None, variables: Ints, blanks: Ints, rows: int
    ) -> int | None:
        mixed = (blanks > 0) & (blanks < rows)
        if not mixed.any():
            return None
        if plan is None:
            return int(mixed.argmax())
        saved = plan.burden[variables] * (1 - 1 / self.net.cards[variables]) * (1 - blanks / rows)
        column = int(np.where(mixed, saved, -1).argmax())
        seconds_saved = plan.seconds(rows) * saved[column] / plan.varying_work
        worth_it = seconds_saved > 4 * plan.planning_seconds()
        return column if worth_it or plan.why_too_large() else None

    def _plan(
        self, targets: Sequence[int], roles: Ints, needs_likelihood: bool, rows: int
    ) -> Plan | None:
        # More rows repay a longer search, so the scale is part of the key.
        scale = rows.bit_length() // 2
        key = (tuple(targets), roles.astype(np.int8).tobytes(), needs_likelihood, scale)
        plan = self._plans.get(key)
        if plan is None:
            stages = np.zeros(len(roles), np.int64)
            for place, target in enumerate(targets):
                stages[target] = KEEP + place
            plan = make_plan(self.net, roles, stages, needs_likelihood, 4**scale)
            if len(self._plans) >= _PLANS_KEPT:
                self._plans = {}  # Replaced whole, so that threads need no lock.
            self._plans[key] = plan
        return plan

    def _answers(self, targets: Sequence[int], rows: int) -> Floats:
        size = 1
        for target in targets:
            size *= int(self.net.cards[target])
        require_memory(8 * size * rows, "The answer", "Ask for fewer variables or rows at once.")
        return np.empty((rows, size))


def _feasible(plan: Plan | None) -> Plan:
    if plan is None:
        raise refusal(f"more than {bytes_text(8 * HOPELESS_ENTRIES)} of memory")
    if need := plan.why_too_large():
        raise refusal(need)
    return plan


def _shares(plan: Plan, rows: Ints, lanes: int) -> Iterator[Ints]:
    """The rows in whole blocks, cut into jobs that keep every thread busy."""
    seconds = plan.seconds(len(rows))
    jobs = max(seconds / _JOB_SECONDS, min(seconds / 5e-4, 2 * current_limits().thread_count()))
    # Each job works out the fixed factors anew.
    jobs = max(1, min(jobs, plan.varying_work * len(rows) / (50 * plan.fixed_work)))
    size = int(np.ceil(len(rows) / jobs / lanes)) * lanes
    return (rows[first : first + size] for first in range(0, len(rows), size))
