"""The mean, standard deviation and quantiles of any variable whose values are numbers."""

import math
from collections.abc import Callable

from ...datasets._base.errors import InputError, require_between, shown
from ...datasets.intervals import Intervals, RealLine
from .._base.seeds import Seed
from .._jit.compiler import Floats
from .comparisons import pieces_of
from .continuous import moments
from .continuous.hybrid_findings import HybridFindings
from .continuous.sampler import statistic_of_states
from .findings import Findings
from .within_bins import Pieces


def mean_or_sd(
    findings: Findings, v: int, wants_sd: bool, samples: int | None, seed: Seed
) -> float:
    if isinstance(findings, HybridFindings) and findings.model.is_continuous(v):
        return _announced(findings, v, moments.mean_or_sd(findings, v, wants_sd, samples, seed))

    def statistic(pieces: Pieces, probabilities: Floats) -> float:
        mean, variance = pieces.moments(probabilities)
        return math.sqrt(variance) if wants_sd else mean

    return _of_states(findings, v, statistic, samples, seed)


def quantile(findings: Findings, v: int, q: float, samples: int | None, seed: Seed) -> float:
    require_between("q", q, 0, 1)
    if isinstance(findings, HybridFindings) and findings.model.is_continuous(v):
        return _announced(findings, v, moments.quantile(findings, v, q, samples, seed))
    return _of_states(findings, v, lambda pieces, p: pieces.quantile(p, q), samples, seed)


def _announced(findings: Findings, v: int, answer: float) -> float:
    if isinstance(states := findings.model.states[v], RealLine):
        states.announce_negative(answer)
    return answer


def _of_states(
    findings: Findings,
    v: int,
    statistic: Callable[[Pieces, Floats], float],
    samples: int | None,
    seed: Seed,
) -> float:
    require_numbers(findings, v)
    pieces = pieces_of(findings, v)
    return statistic_of_states(findings, pieces.node, lambda p: statistic(pieces, p), samples, seed)


def require_numbers(findings: Findings, v: int) -> None:
    states = findings.model.states[v]
    if isinstance(states, Intervals) and states.unit != "numbers":
        raise InputError(
            f"{shown(findings.model.names.labels[v])} holds {states.unit}, not numbers. Use "
            "`query`, or the probability of a comparison."
        )
