"""Running the recursions over sequences, on every core."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...datasets.errors import ImpossibleEvidence
from ...datasets.labels import Codes, row_name
from ..compute.budget import require_memory
from ..compute.compiling import Flags, Floats
from ..compute.jobs import SECONDS_WORTH_A_THREAD, Job, run_job, run_jobs
from . import recursions
from .emissions import Steps, Symbols
from .normals import Normals
from .recursions import ALWAYS_REFILLED, FINE, IMPOSSIBLE, LEAST_TRANSITION, Pass, Trellis

_PARTS = 4  # fixed, so that sums are made in the same order on any number of threads


class Posteriors(NamedTuple):
    by_step: Floats
    log_likelihood: float
    moves: Floats
    by_symbol: Floats


@dataclass(frozen=True, eq=False)
class Parameters:
    start: Floats
    transition: Floats
    emission: Symbols | Normals

    def posteriors(self, steps: Steps, smoothed: bool, counts: bool = False) -> Posteriors:
        self._require_memory(steps, 32)
        found = self._posteriors(steps, smoothed, counts, logs=False)
        found = found or self._posteriors(steps, smoothed, counts, logs=True)
        assert found
        return found

    def _require_memory(self, steps: Steps, each: int) -> None:
        require_memory(
            each * len(steps.labels) * len(self.start),
            "Following the states",
            "Cut the sequence up.",
        )

    def _trellis(self, steps: Steps, logs: bool) -> tuple[Trellis, float]:
        """And the log of the constant that its emissions leave out."""
        table, rows, offset = self.emission.likelihoods(steps, logs)
        start, matrix = self.start, self.transition
        if logs:
            with np.errstate(divide="ignore"):
                start, matrix = np.log(start), np.log(matrix)
        else:
            start, matrix = (np.maximum(x, LEAST_TRANSITION * (x > 0)) for x in (start, matrix))
        return Trellis(start, matrix, matrix.T.copy(), table, rows), offset

    def _seconds(self, steps: int) -> float:
        return steps * (5e-9 + 2e-10 * self.transition.size)

    def _parts(self, steps: int) -> list[int]:
        parts = _PARTS if self._seconds(steps) > _PARTS * SECONDS_WORTH_A_THREAD else 1
        return [steps * part // parts for part in range(parts + 1)]

    def _posteriors(
        self, steps: Steps, smoothed: bool, counts: bool, logs: bool
    ) -> Posteriors | None:
        """None if it needs logarithms."""
        (model, offset), count, states = (
            self._trellis(steps, logs),
            len(steps.labels),
            len(self.start),
        )
        reverse = Trellis(
            np.full(states, 0.0 if logs else 1.0), model.transposed, model.matrix, *model[3:]
        )
        passes = [
            Pass(np.empty((size, states)), np.empty(size)) for size in (count, count * smoothed)
        ]
        totals, endings = np.empty((2, len(steps.starts) - 1)), []
        watchful = bool(self.transition.min() < ALWAYS_REFILLED)

        def sweep(way: int, first: int, last: int, stop: Flags) -> None:
            own = (model, reverse)[way], steps.starts[first : last + 1], way == 1
            ending = recursions.sweep(
                *own, logs, watchful, passes[way], totals[way, first:last], stop
            )
            endings.append((way, *ending))

        cuts = sorted(set(steps.starts.searchsorted(self._parts(count)).tolist()))
        jobs = [
            Job(partial(sweep, way, a, b), self._seconds(steps.starts[b] - steps.starts[a]), 0, 1)
            for a, b in pairwise(cuts)
            for way in range(1 + smoothed)
        ]
        run_jobs(jobs, "Following the states", len(jobs))
        if failures := sorted(ending for ending in endings if ending[1] != FINE):
            if failures[0][1] == IMPOSSIBLE:
                raise impossible_at(steps, failures[0][2])
            return None
        sums = self._combine(steps, model, passes, logs, counts)
        return Posteriors(passes[0].vectors, float(totals[0].sum()) + offset, *sums)

    def _combine(
        self, steps: Steps, model: Trellis, passes: list[Pass], logs: bool, counts: bool
    ) -> tuple[Floats, Floats]:
        count, states = passes[0].vectors.shape
        is_last, cuts = np.zeros(count, bool), self._parts(count)
        is_last[steps.starts[1:] - 1] = True
        symbols = len(model.table) * isinstance(self.emission, Symbols)
        # Spare rows keep one thread's sums off the cache lines of another's.
        sums = np.zeros((len(cuts) - 1, (states + symbols) * counts + 16, states))
        moves, by_symbol = sums[:, : states * counts], sums[:, states * counts : -16]
        combine = partial(recursions.combine, model, passes[0].vectors, passes[1], is_last, logs)
        jobs = [
            Job(partial(combine, (moves[part], by_symbol[part]), a, b), self._seconds(b - a), 0, 1)
            for part, (a, b) in enumerate(pairwise(cuts))
        ]
        run_jobs(jobs, "Following the states", len(jobs))
        return moves.sum(axis=0) * (model.matrix if counts and not logs else 1), by_symbol.sum(
            axis=0
        )

    def best_path(self, steps: Steps) -> tuple[Codes, float]:
        self._require_memory(steps, 10)
        (model, offset), count, results = self._trellis(steps, True), len(steps.labels), []
        path, before = np.empty(count, np.int32), np.empty((count, len(self.start)), np.uint16)
        run_job(
            lambda stop: results.append(recursions.viterbi(model, before, path, stop)),
            3 * self._seconds(count),
            "Finding the best path",
        )
        log_probability, step = results[0]
        if log_probability == -np.inf:
            raise impossible_at(steps, step)
        return path, log_probability + offset


def impossible_at(steps: Steps, step: int) -> ImpossibleEvidence:
    sequence = int(np.searchsorted(steps.starts, step, "right"))
    within = f"step {step - steps.starts[sequence - 1] + 1:,} of sequence {sequence:,}"
    place = row_name(steps.labels, step) if len(steps.starts) == 2 else within
    return ImpossibleEvidence(
        f"The observations have probability zero from {place} on. Correct that one, or give the "
        "model fewer zeros."
    )
