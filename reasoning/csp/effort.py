"""The limits of one call to a solver, and the work that it has done."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import pandas as pd

from ...datasets.errors import counted, require_count, require_number, warn
from ..compute.progress import progress
from .kernels.layout import LARGEST

_LONGEST_TRACE, _MOST_VALUES_TRACED = 100_000, 20_000_000
_COLUMNS = {
    "nodes": ["depth", "step", "variable", "value", "left", "dead_end"],
    "steps": ["variable", "was", "value"],
}


class LimitReached(Exception):
    """Unwinds to the solver, which reports that it stopped."""


class Effort:
    def __init__(
        self, most: int | None, time_limit: float | None, trace: bool = False, unit: str = "nodes"
    ) -> None:
        if most is not None:
            require_count(f"max_{unit}", most, least=0)
        if time_limit is not None and time_limit != math.inf:
            require_number("time_limit", time_limit, least=0)
        self.started = time.perf_counter()
        self.deadline = self.started + (math.inf if time_limit is None else time_limit)
        self.most = LARGEST if most is None else min(int(most), LARGEST)
        self.nodes = self.dead_ends = self.restarts = self._values = 0
        self.is_tracing, self._columns = trace, _COLUMNS[unit]
        self._steps: list[dict[str, Any]] | None = [] if trace else None
        self._advance: Callable[[float], None] = lambda amount: None

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.perf_counter()

    def check_time(self) -> None:
        self._advance(0)
        if self.seconds_left < 0:
            raise LimitReached

    def spend_node(self) -> None:
        if self.nodes >= self.most:
            raise LimitReached
        self.nodes += 1
        self.check_time()

    @contextmanager
    def shown(self, description: str) -> Iterator[None]:
        """A bar with no end, since nobody knows how much of a search is left."""
        with progress(description, cast(float, None)) as self._advance:
            yield

    def record(self, values: int = 0, /, **step: Any) -> None:
        """`values` is how many the step holds on to."""
        assert self._steps is not None
        self._values += values
        if len(self._steps) < _LONGEST_TRACE and self._values < _MOST_VALUES_TRACED:
            self._steps.append(step)
        else:
            self.is_tracing = False
            warn(f"The trace holds only the first {counted(len(self._steps), 'step')}.")

    def trace(self) -> pd.DataFrame | None:
        if self._steps is None:
            return None
        # As objects, so that a label stays as it was given.
        frame = pd.DataFrame(self._steps, columns=self._columns, dtype=object)
        return frame.astype({"depth": int}) if "depth" in frame else frame
