"""Sampled answers to one question that has no exact one.

The targets' component is sampled in independent replicates. Samples within one are not independent
of each other, so the error bars come from the spread among the replicates.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from ....datasets._base.errors import EstimatedAnswer, InputError, TooLarge, require_count, warn
from ..._base.jobs import Job, run_jobs
from ..._base.limits import limits
from ..._base.seeds import Seed, generator, new_key
from ..._jit.compiler import Flags, Floats
from ..estimated import Estimated
from ..exact.queries import Query, QueryKind
from ..findings import Findings
from ..sampling.error_bars import Sampler, Statistics, too_few
from ..sampling.methods import SamplingMethod, make_sampler
from .hybrid_findings import HybridFindings
from .particles import sampled
from .reduction import NoExactAnswer

Summary = Callable[[Floats, Floats], Floats]
"""The weighted means of some functions, from the targets' values and weights that sum to 1."""

_REPLICATES = 16
_STUDENT_T = 2.13  # 95%, on the degrees of freedom of so many
_MOST_PAIRS = 4096
_LEAST_SETTINGS = 256
_FIRST_SAMPLES, _MOST_SAMPLES = 1 << 17, 1 << 21
_SECONDS_FOR_A_MARGINAL = 0.1
_ENOUGH_EFFECTIVE, _LEAST_IN_A_TAIL = 20_000, 20


class Replicate(NamedTuple):
    samples: int
    accepted: int  # those with any weight
    log_weight: float
    squares: float  # the sum of those of its normalised weights
    summary: Floats


class ReplicateSampler:
    """A `Sampler` of the expectations that `summary` takes."""

    def __init__(
        self,
        findings: HybridFindings,
        targets: Sequence[int],
        summary: Summary,
        random: np.random.Generator,
    ) -> None:
        self._findings, self._targets, self._summary = findings, list(targets), summary
        self._random, self._problem = random, (problem := findings.problem(targets))
        used = problem.bearing_on_targets()
        if not findings.is_possible():  # Then the samples must show that the rest is.
            used |= np.isin(problem.labels, problem.labels[problem.net.has_zero])
        self._nodes = problem.nodes(used & (problem.labels >= 0))
        self._categories, self._numbers = problem.hidden_members(self._nodes)
        self.samples = 0
        self.seconds_each = 3e-8 * (1 + len(self._nodes)) * (1 + len(self._numbers) ** 2 / 200)
        self._replicates: list[Replicate] = []  # those that have any weight

    @property
    def summaries(self) -> list[Floats]:
        return [replicate.summary for replicate in self._replicates]

    def draw_until(self, samples: int) -> None:
        while (lacking := samples - self.samples) > 0:
            pairs = min(-(-lacking // (2 * _REPLICATES)), _MOST_PAIRS)
            found: dict[int, Replicate] = {}
            keys = [new_key(self._random) for _ in range(_REPLICATES)]
            run, seconds = partial(self._draw, found, pairs), 2 * pairs * self.seconds_each
            run_jobs([Job(partial(run, key), seconds, 0, 1) for key in keys], "Sampling", len(keys))
            self.samples += sum(max(found[key].samples, 2 * pairs) for key in keys)
            self._replicates += [found[key] for key in keys if found[key].accepted]

    def _draw(self, found: dict[int, Replicate], pairs: int, key: int, _: Flags) -> None:
        problem, settings = self._problem, max(_LEAST_SETTINGS, pairs // 2)
        room = 2 * (pairs + settings)
        work = problem.workspace(self._nodes, self._categories, self._numbers, room, False)
        count = sampled(problem.net, work, pairs, settings, key)
        logs, hidden = work.particles.log_weights[:count], self._categories + self._numbers
        if (largest := logs.max(initial=-np.inf)) == -np.inf:
            found[key] = Replicate(count, 0, -math.inf, 0.0, logs[:0])
            return
        points = work.particles.points[: count * len(hidden)].reshape(count, len(hidden))
        columns = dict(zip(hidden, points.T, strict=True))
        values = [columns.get(v, problem.values[v]) for v in self._targets]
        weights = np.exp(logs - largest)
        weights /= (total := weights.sum())
        found[key] = Replicate(
            samples=count,
            accepted=int((logs > -np.inf).sum()),
            log_weight=largest + math.log(total * pairs),
            squares=np.square(weights).sum(),
            summary=self._summary(np.array(np.broadcast_arrays(*values, weights)[:-1]), weights),
        )

    def shares(self) -> Floats:
        """Each replicate's share of all the weight."""
        logs = np.array([replicate.log_weight for replicate in self._replicates])
        weights = np.exp(logs - logs.max(initial=-np.inf))
        return np.asarray(weights / weights.sum())

    def effective_samples(self) -> float:
        """Kish's, which the lattice makes an understatement."""
        squares = [replicate.squares for replicate in self._replicates]
        return 1 / float(np.square(self.shares()) @ squares) if squares else 0.0

    def pooled(self, summaries: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The estimates from a summary of each replicate, and their variances."""
        shares, table = self.shares(), np.array(summaries)
        means = shares @ table
        variances = np.square(shares) @ np.square(table - means)
        return means, variances / max(1 - shares @ shares, 1e-3)

    def statistics(self) -> Statistics | None:
        if not self.summaries:
            return None
        probabilities, variances = self.pooled(self.summaries)
        effective = self.effective_samples()
        accepted = sum(replicate.accepted for replicate in self._replicates) / self.samples
        p, problems = probabilities.clip(0, 1), too_few(effective)
        return Statistics(p, variances, effective, effective, problems, accepted, z=_STUDENT_T)

    def draw_enough(self, samples: int | None = None) -> None:
        """So many, or by default until enough of them count. The clock plays no part."""
        require_count("samples", _FIRST_SAMPLES if samples is None else samples, least=1)
        self.draw_until(samples or _FIRST_SAMPLES)
        most = 0 if samples else _MOST_SAMPLES
        while self.effective_samples() < _ENOUGH_EFFECTIVE and self.samples < most:
            self.draw_until(self.samples + _FIRST_SAMPLES)
        if not self.summaries:
            raise self._findings.unsupported(self.samples)

    def estimated(self, value: float, stderr: float, tail: float = 1.0) -> Estimated:
        self.announce(stderr, tail)
        return Estimated(value, stderr)

    def announce(self, stderr: float, tail: float = 1.0) -> None:
        """The answer rests on the samples in a `tail` of this probability."""
        found = too_few(self.effective_samples())
        if not found and tail * self.effective_samples() < _LEAST_IN_A_TAIL:
            found = ("too few samples lie so far out",)
        problems = "".join(f" NOT RELIABLE: {x}." for x in found)
        warn(
            f"No exact answer can be had, so this is an estimate from {self.samples:,} samples, "
            f"with a Monte Carlo error of about {stderr:.2g}.{problems}",
            EstimatedAnswer,
        )


def _state_sampler(
    findings: HybridFindings, groups: Sequence[Sequence[int]], random: np.random.Generator
) -> ReplicateSampler:
    """Of the joint posterior of each group of categories."""
    cards = findings.hybrid().cards
    shapes = [cards[list(group)].tolist() for group in groups]
    ends = np.cumsum([len(group) for group in groups])[:-1]

    def summary(values: Floats, weights: Floats) -> Floats:
        parts = zip(np.split(values.astype(np.intp), ends), shapes, strict=True)
        cells = ((np.ravel_multi_index(tuple(x), shape), math.prod(shape)) for x, shape in parts)
        return np.concatenate([np.bincount(x, weights, size) for x, size in cells])

    return ReplicateSampler(findings, [v for group in groups for v in group], summary, random)


def any_sampler(
    findings: Findings,
    groups: Sequence[Sequence[int]],
    method: SamplingMethod,
    chains: int,
    burn_in: int,
    random: np.random.Generator,
) -> Sampler:
    """As `make_sampler`, which it is wherever the regressions reduce to tables."""
    try:
        reduced = findings.in_tables([v for group in groups for v in group])
    except NoExactAnswer:
        if method in ("gibbs", "rejection"):
            raise InputError(
                f"The method {method!r} cannot draw this question's numbers. Use 'auto'."
            ) from None
        assert isinstance(findings, HybridFindings)
        return _state_sampler(findings, groups, random)
    return make_sampler(reduced, groups, method, chains, burn_in, random)


def _groups(query: Query) -> list[tuple[int, ...]]:
    return [query.variables] if query.kind is QueryKind.JOINT else [(v,) for v in query.variables]


def _exact_or_sampler(
    findings: Findings, query: Query, samples: int | None, seed: Seed
) -> Floats | ReplicateSampler:
    """The answer to a JOINT or MARGINALS query, or else a sampler that has estimated it."""
    is_joint = query.kind is QueryKind.JOINT
    try:
        return findings.answer(query).values[0 if is_joint else 1 :]
    except TooLarge:
        if not isinstance(findings, HybridFindings):
            raise
    sampler = _state_sampler(findings, _groups(query), generator(seed))
    sampler.draw_enough(samples)
    return sampler


def posterior_and_errors(
    findings: Findings, query: Query, samples: int | None = None, seed: Seed = 0
) -> tuple[Floats, Floats | None]:
    """With its standard errors if it is not exact. Any marginal that can be exact has none."""
    if not isinstance(found := _exact_or_sampler(findings, query, samples, seed), ReplicateSampler):
        return found, None
    statistics = found.statistics()
    assert statistics
    values, errors, end = statistics.probabilities.copy(), statistics.stderr(), 0
    for v in query.variables if query.kind is QueryKind.MARGINALS else ():
        span = slice(end, end := end + len(findings.model.states[v]))
        if v in findings.states():
            errors[span] = 0
            continue
        with suppress(TooLarge), limits(seconds=_SECONDS_FOR_A_MARGINAL):
            values[span], errors[span] = findings.posterior([v]), 0
    found.announce(errors.max())
    return values, errors


def probability_of_states(
    findings: Findings, v: int, chosen: Flags, samples: int | None, seed: Seed
) -> float:
    truth = np.stack([~chosen, chosen], axis=-1).astype(np.float64)
    query = Query(QueryKind.JOINT, (findings.add_node([v], truth, "the event"),))
    probabilities, errors = posterior_and_errors(findings, query, samples, seed)
    return float(probabilities[1]) if errors is None else Estimated(probabilities[1], errors[1])


def statistic_of_states(
    findings: Findings,
    v: int,
    statistic: Callable[[Floats], float],
    samples: int | None,
    seed: Seed,
) -> float:
    """A function of one variable's posterior."""
    found = _exact_or_sampler(findings, Query(QueryKind.JOINT, (v,)), samples, seed)
    if not isinstance(found, ReplicateSampler):
        return statistic(found)
    _, (variance,) = found.pooled([np.array([statistic(x)]) for x in found.summaries])
    return found.estimated(statistic(found.pooled(found.summaries)[0]), math.sqrt(variance))
