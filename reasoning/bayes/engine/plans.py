"""Plans: made from shapes alone, costed, and only then run."""

from dataclasses import dataclass

import numpy as np

from ....datasets.errors import TooLarge
from ....datasets.labels import Codes
from ...compute.budget import bytes_text, current_limits, seconds_text
from ...compute.compiling import Flags, Floats, Ints
from .buckets import eliminate, empty_steps
from .execution import execute
from .layout import Steps, Tables
from .ordering import HOPELESS_ENTRIES, order_variables
from .placement import place_steps
from .pruning import select_factors

MOST_VARIABLES = 50_000  # in one plan: ordering them takes a bit for each pair

# Rough timings, which only weigh one way of working against another.
_SECONDS_PER_TERM = 1e-9
_SECONDS_PER_TERM_IN_LANES = 1.5e-10
_SECONDS_TO_ORDER_A_VARIABLE = 5e-7
_MOST_ATTEMPTS = 60
_CACHE_ENTRIES = 1 << 17


@dataclass(frozen=True, slots=True)
class Plan:
    net: Tables
    roles: Ints
    steps: Steps
    sequence: Ints
    offsets: Floats
    burden: Floats  # by variable: the varying work that loops over it
    fixed_entries: float
    varying_entries: float
    fixed_work: float
    varying_work: float

    def lanes(self, rows: int) -> int:
        """How many rows to run side by side."""
        if rows < 4:
            return 1
        lanes = 256
        while lanes > 32 and lanes * self.varying_entries > _CACHE_ENTRIES:
            lanes //= 2
        limits = current_limits()
        allowed = limits.memory_for(self.memory(lanes)) / 2
        while lanes > 1 and self.memory(lanes) > allowed:
            lanes //= 2
        return min(lanes, -(-rows // 4) * 4) if lanes >= 4 else 1

    def memory(self, lanes: int) -> float:
        return 8 * (self.fixed_entries + self.varying_entries * lanes + 16)

    def seconds(self, rows: int) -> float:
        per_row = max(_SECONDS_PER_TERM / rows**0.5, _SECONDS_PER_TERM_IN_LANES)
        return self.fixed_work * _SECONDS_PER_TERM + self.varying_work * per_row * rows

    def planning_seconds(self) -> float:
        return 1e-4 + len(self.sequence) * _SECONDS_TO_ORDER_A_VARIABLE

    def why_too_large(self) -> str | None:
        limits, memory = current_limits(), self.memory(1)
        if memory > (allowed := limits.memory_for(memory)):
            return f"{bytes_text(memory)} of memory, and the limit is {bytes_text(allowed)}"
        if self.seconds(1) > limits.seconds:
            return (
                f"{seconds_text(self.seconds(1))}, and the limit is {seconds_text(limits.seconds)}"
            )
        return None

    def run(
        self, columns: Ints, codes: Codes, rows: Ints, lanes: int, answers: Floats, stop: Flags
    ) -> Floats:
        """Fills in `answers` at `rows`, NaN where impossible, and returns the rows' log totals."""
        work = np.empty(int(self.memory(lanes)) // 8)
        plan = (
            self.net,
            self.steps,
            self.sequence,
            self.offsets,
            int(self.fixed_entries),
            self.roles,
        )
        log_totals = np.zeros(len(rows))
        execute(*plan, columns, codes, rows, lanes, False, work, stop, answers, log_totals)
        lost = np.isnan(log_totals).nonzero()[0]
        if len(lost):
            again = np.zeros(len(lost))
            execute(*plan, columns, codes, rows[lost], 1, True, work, stop, answers, again)
            log_totals[lost] = again
        return log_totals


def refusal(need: str) -> TooLarge:
    return TooLarge(
        f"An exact answer needs {need}. Observe more variables, ask for fewer at once, "
        "or raise the limit with `limits` (--memory, --seconds)."
    )


def make_plan(
    net: Tables, roles: Ints, stages: Ints, needs_likelihood: bool, rows: int
) -> Plan | None:
    """The plan for some number of rows, or None if it is hopelessly large."""
    count = len(roles)
    tables, present = np.empty((2, count), np.bool_)
    select_factors(net, roles, stages, needs_likelihood, tables, present)
    variables = int(np.count_nonzero(present))
    if variables > MOST_VARIABLES:
        raise TooLarge(
            f"The question involves {variables:,} unobserved variables, "
            f"and the limit is {MOST_VARIABLES:,}. Observe more of them."
        )
    rank = np.empty(count, np.int64)
    entries, width = order_variables(net, tables, present, stages, 0, rank)
    per_entry = max(_SECONDS_PER_TERM, _SECONDS_PER_TERM_IN_LANES * rows)
    for attempt in range(1, _MOST_ATTEMPTS):
        # Searching stops once it has cost a fair share of the run that it might shorten.
        spent = attempt * (variables * _SECONDS_TO_ORDER_A_VARIABLE + 1e-5)
        if spent > min(entries * per_entry / 4, 0.5):
            break
        other = np.empty(count, np.int64)
        other_entries, other_width = order_variables(net, tables, present, stages, attempt, other)
        if other_entries < entries:
            entries, width, rank = other_entries, other_width, other
    if entries > HOPELESS_ENTRIES:
        return None
    steps = empty_steps(2 * int(np.count_nonzero(tables)) + 3 * variables + 2, width)
    made = eliminate(net, tables, roles, stages, rank, steps)
    sequence, offsets, burden = np.empty(made, np.int64), np.empty(made), np.zeros(count)
    length, *costs = place_steps(steps, made, net.cards, sequence, offsets, burden)
    return Plan(net, roles, steps, sequence[:length], offsets, burden, *costs)
