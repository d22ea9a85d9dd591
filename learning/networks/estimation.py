"""Tables from counts, and EM (Dempster, Laird and Rubin, 1977) where rows are incomplete."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy

from ...datasets.errors import ImpossibleEvidence, NotConverged, require_count, require_number, warn
from ...reasoning.bayes.engine.expectation import Expectation
from ...reasoning.bayes.engine.layout import Tables, pack_tables
from ...reasoning.compute.budget import require_memory
from ...reasoning.compute.compiling import Floats, read_only
from ...reasoning.compute.progress import progress
from ..vectors.distinct import distinct_rows
from .counting import count_known

_NEGLIGIBLE = 1e-18


class Estimate(NamedTuple):
    """Laid out like `Tables.values`."""

    values: Floats
    counts: Floats
    trace: list[float]
    converged: bool


def blank_tables(cards: Any, parents: list[list[int]], order: list[int]) -> Tables:
    shapes = [[int(cards[member]) for member in (*own, v)] for v, own in enumerate(parents)]
    entries = sum(map(math.prod, shapes))
    require_memory(
        250.0 * entries,
        f"A network of {entries:,} table entries",
        "Give its variables fewer parents.",
    )
    return pack_tables(
        [[*own, v] for v, own in enumerate(parents)], [np.ones(shape) for shape in shapes], order
    )


def normalised(net: Tables, counts: Floats) -> Floats:
    """A row without any count is uniform."""
    widths = net.cards.repeat(np.diff(net.value_start) // net.cards)
    totals = np.add.reduceat(counts, widths.cumsum() - widths).repeat(widths)
    return np.divide(counts, totals, out=1 / widths.repeat(widths), where=totals > 0)


@dataclass(frozen=True)
class Estimation:
    max_iter: int
    tol: float | None
    n_restarts: int
    random: np.random.Generator

    def run(
        self, net: Tables, codes: Any, weights: Floats, prior: Floats, start: Floats | None
    ) -> Estimate:
        """`codes` is int16, a row for each variable. `prior` is added to the counts."""
        require_count("max_iter", self.max_iter, least=1)
        require_count("n_restarts", self.n_restarts, least=0)
        require_number("tol", self.tol or 0, least=0)
        is_gappy = (codes.min(axis=0) < 0) & (weights > 0)
        counts = _count(net, codes, weights * ~is_gappy)
        if not is_gappy.any():
            values = normalised(net, counts + prior)
            return Estimate(values, counts, [float(xlogy(counts + prior, values).sum())], True)
        expect, copies = _expectation(net, codes.compress(is_gappy, 1), weights[is_gappy])
        unseen = codes.max(axis=1) < 0
        touched = np.logical_or.reduceat(unseen[net.family], net.family_start[:-1]).repeat(
            np.diff(net.value_start)
        )
        # A zero could never grow, so the first tables have none.
        known = _count(net, codes, weights) + prior + 0.5 * weights.mean()
        runs = []
        for attempt in range(1 + self.n_restarts):
            guess = np.where(
                touched | (attempt > 0 and not unseen.any()),
                self.random.exponential(size=len(known)),
                known,
            )
            first = start if start is not None and not attempt else normalised(net, guess)
            runs.append(
                self._climb(net, expect, copies, counts, prior, first, float(weights.sum()))
            )
        best = max(runs, key=lambda run: run.trace[-1])
        if not best.converged and self.tol is not None:
            warn(
                f"EM was still improving after max_iter={self.max_iter} steps. Raise max_iter.",
                NotConverged,
            )
        return best

    def _climb(
        self,
        net: Tables,
        expect: Expectation,
        weights: Floats,
        complete: Floats,
        prior: Floats,
        values: Floats,
        rows: float,
    ) -> Estimate:
        """The trace has the objective at the start, and after each step."""
        trace: list[float] = []
        counts, earlier = complete, Estimate(values, complete, trace, False)
        with progress("EM", self.max_iter) as advance:
            for step in range(self.max_iter + 1):
                expected, logs = expect(net.with_values(values))
                if not np.isfinite(logs).all():
                    raise ImpossibleEvidence(
                        "A row has probability zero under the start. Give a start without zeros."
                    )
                trace.append(float((logs * weights).sum() + xlogy(complete + prior, values).sum()))
                converged = (
                    step > 0 and self.tol is not None and trace[-1] - trace[-2] <= self.tol * rows
                )
                if converged and trace[-1] < trace[-2]:  # by rounding, at the very top
                    return earlier._replace(trace=trace[:-1], converged=True)
                earlier = Estimate(
                    values, counts if step else complete + expected, trace, converged
                )
                if converged or step == self.max_iter:
                    break
                # Entries on their way to zero would soon force the engine into logarithms.
                counts = complete + expected * (expected > _NEGLIGIBLE * weights.min())
                values = normalised(net, counts + prior)
                advance(1)
        return earlier


def _count(net: Tables, codes: Any, weights: Floats) -> Floats:
    counts = np.zeros(len(net.values))
    count_known(
        read_only(codes), net.cards, net.family_start, net.family, net.value_start, weights, counts
    )
    return counts


def _expectation(net: Tables, codes: Any, weights: Floats) -> tuple[Expectation, Floats]:
    """Equal rows are worked on once."""
    packed = np.zeros((codes.shape[1], -(-len(codes) // 4) * 4), np.int16)
    packed[:, : len(codes)] = codes.T
    firsts, kinds = distinct_rows(packed.view(np.float64))
    del packed
    copies = np.bincount(kinds, weights).astype(np.float64)
    return Expectation(
        net,
        (codes if len(firsts) == len(kinds) else codes.take(firsts, 1)).astype(np.int32),
        copies,
    ), copies
