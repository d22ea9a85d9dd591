"""Running a sampler until it is told to stop, and the estimate that comes of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from ....datasets._base.display import Summarised, as_percent, format_probability
from ....datasets._base.errors import TooLarge, require_choice, require_count, require_number
from ..._base.allowance import UNLIMITED, Allowance
from ..._base.limits import current_limits, seconds_text
from ..._base.progress import progress
from ..._base.seeds import Seed, generator
from ..._jit.compiler import Floats
from ..findings import Findings
from .error_bars import Sampler, Statistics
from .methods import SamplingMethod

DEFAULT_SAMPLES = 100_000
_FIRST_ROUND = 512
_ROUND_SECONDS = 0.1
_SAMPLES_BEFORE_GIVING_UP = 20_000_000
_TRACE_GROWTH = 1.15
_COPIES = 40  # of the answer: the sampler's sums, the error bars and the trace
_COPIES_IN_A_CHAIN = 14


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Summarised):
    """A sampled posterior, and how wrong it may be. `BayesNet.estimate` returns it.

    Attributes
    ----------
    probabilities : pandas.Series
        The estimate, indexed like the answer of `query`, or with no targets of `marginals`.
    stderr : pandas.Series
        Each probability's standard error. A state that was never drawn still has one.
    interval : pandas.DataFrame
        Each probability's 95% interval, as `low` and `high`. It covers Monte Carlo error only. For
        the data's uncertainty, see a fitted network's `credible_interval`.
    method : str
        The sampler that was asked for.
    samples : int
        How many were drawn. For Gibbs, the sweeps after burn-in of all the chains together.
    effective_samples : float
        The number of independent samples from the posterior that would be as precise.
    problems : tuple of str
        Why the error bars cannot be trusted, if they cannot. See `reliable`.
    acceptance_rate : float or None
        The share of samples that agreed with the evidence; for Gibbs, the share of jumps taken.
    r_hat : float or None
        For Gibbs, the largest split R-hat.
    stopped : {"samples", "tolerance", "time"}
        The limit that ended the run.
    tolerance : float or None
        The standard error that was asked for.
    trace : pandas.DataFrame
        The estimate at earlier sample counts, with a column for each probability.
        `priorly.reports.draw` plots it.
    """

    probabilities: pd.Series
    stderr: pd.Series
    interval: pd.DataFrame
    method: str
    samples: int
    effective_samples: float
    problems: tuple[str, ...]
    acceptance_rate: float | None
    r_hat: float | None
    stopped: str
    tolerance: float | None
    trace: pd.DataFrame

    @property
    def reliable(self) -> bool:
        """Whether the run can support its error bars. These are tests on samples, not proofs.

        It cannot if:

        - it has fewer than 200 effective samples;
        - its variance rests on fewer than 25 heavy samples;
        - in likelihood weighting, a short run of `"auto"` finds explanations of the evidence that
          it missed;
        - in Gibbs, split R-hat is over 1.05, there are fewer than 16 chains, or some table entry is
          under 1/128 and the chains average fewer than ten jumps.
        """
        return not self.problems

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        sentences = []
        if self.problems:
            remedy = "Draw more samples" + ("." if self.method == "auto" else ", or use 'auto'.")
            sentences.append(f"NOT RELIABLE: {'; '.join(self.problems)}. {remedy}")
        if self.tolerance is not None and self.stopped != "tolerance":
            sentences.append(f"It reached its limit of {self.stopped} before its tolerance.")
        check = (
            f"split R-hat {self.r_hat:.3f}"
            if self.r_hat
            else f"{as_percent(self.acceptance_rate or 0.0)} accepted"
        )
        sentences.append(
            f"Estimated by {self.method} from {self.samples:,} samples "
            f"({self.effective_samples:,.0f} effective, {check})."
        )
        sentences.append(
            "stderr, low and high are Monte Carlo error, which more samples shrink. They do not "
            "say how far any data support the answer."
        )
        return sentences, self.to_frame()

    def _figure(self, value: float) -> str:
        return format_probability(value, 4)

    def to_frame(self) -> pd.DataFrame:
        """The estimate and its error bars in one table.

        Returns
        -------
        pandas.DataFrame
            A row for each probability, with the columns `probability`, `stderr`, `low` and `high`.
        """
        table = self.interval.assign(probability=self.probabilities.array, stderr=self.stderr.array)
        return table[["probability", "stderr", "low", "high"]]


def estimate(
    findings: Findings,
    targets: list[int] | None,
    make_sampler: Callable[..., Sampler],
    *,
    method: SamplingMethod,
    samples: int | None,
    tolerance: float | None,
    time_limit: float | None,
    chains: int,
    burn_in: int,
    seed: Seed,
) -> Estimate:
    if samples is not None:
        require_count("samples", samples, least=1)
    for name, value in (("tolerance", tolerance), ("time_limit", time_limit)):
        if value is not None:
            require_number(name, value, least=1e-9)
    require_choice("method", method, get_args(SamplingMethod))
    require_count("chains", chains, least=2)
    require_count("burn_in", burn_in, least=0)
    if not (samples or tolerance or time_limit):
        samples = DEFAULT_SAMPLES
    allowance = Allowance(samples, time_limit or current_limits().seconds, "samples")
    model = findings.model
    model.require_room(targets or (), _COPIES + _COPIES_IN_A_CHAIN * chains * (method == "gibbs"))
    index = model.state_index.view() if targets is None else model.index(targets)
    groups = [[v] for v in model.all_categories] if targets is None else [targets]
    sampler = make_sampler(findings, groups, method, int(chains), int(burn_in), generator(seed))
    if samples and not (tolerance or time_limit):
        _require_time_for(int(samples), sampler, allowance)
    is_open_ended = not (samples or time_limit)
    statistics, stopped, trace = _run(sampler, findings, allowance, tolerance or 0, is_open_ended)

    observed = findings.states()
    is_given = [all(v in observed or len(model.states[v]) == 1 for v in group) for group in groups]
    certain = np.repeat(
        is_given, [math.prod(len(model.states[v]) for v in group) for group in groups]
    )
    p = np.where(certain, statistics.probabilities.round(), statistics.probabilities)
    low, high = (np.where(certain, p, end) for end in statistics.interval())
    return Estimate(
        probabilities=pd.Series(p, index, name="probability"),
        stderr=pd.Series(np.where(certain, 0.0, statistics.stderr()), index, name="stderr"),
        interval=pd.DataFrame({"low": low, "high": high}, index),
        method=method,
        samples=sampler.samples,
        effective_samples=statistics.effective_samples,
        problems=statistics.problems,
        acceptance_rate=statistics.acceptance_rate,
        r_hat=statistics.r_hat,
        stopped=stopped,
        tolerance=tolerance,
        trace=pd.DataFrame(
            np.array(list(trace.values())), pd.Index(list(trace), name="samples"), index
        ),
    )


def _run(
    sampler: Sampler,
    findings: Findings,
    allowance: Allowance,
    tolerance: float,
    is_open_ended: bool,
) -> tuple[Statistics, str, dict[int, Floats]]:
    """Draws in rounds. Gives the last statistics, the limit that was reached, and the trace."""
    most = None if allowance.most == UNLIMITED else allowance.most
    trace: dict[int, Floats] = {}
    stopped, shown, has_checked_evidence = None, 0.0, False
    with progress("Sampling", 1) as advance:
        while not stopped:
            round_seconds = min(_ROUND_SECONDS, allowance.time_limit / 8)
            sampler.draw_until(_next_count(sampler, most, round_seconds))
            statistics, stopped = sampler.statistics(), allowance.reached(sampler.samples)
            error = float(statistics.stderr().max()) if statistics and tolerance else math.inf
            if statistics is None:
                if stopped or (most is None and sampler.samples >= _SAMPLES_BEFORE_GIVING_UP):
                    raise findings.unsupported(sampler.samples)
                if not has_checked_evidence and sampler.samples >= DEFAULT_SAMPLES // 4:
                    has_checked_evidence = True
                    findings.is_possible()  # Impossible evidence need not wait for the end.
            else:
                if error <= tolerance and not statistics.problems:
                    stopped = "tolerance"
                if stopped or sampler.samples > _TRACE_GROWTH * next(reversed(trace), 0):
                    trace[sampler.samples] = statistics.probabilities
            share_drawn = (tolerance / error) ** 2  # of the samples that the tolerance needs
            if is_open_ended and share_drawn and not stopped and sampler.samples >= DEFAULT_SAMPLES:
                _require_reachable(sampler.samples * sampler.seconds_each / share_drawn, allowance)
            done = max(allowance.share_used(sampler.samples), share_drawn, shown)
            advance(done - shown)
            shown = done
    assert statistics
    return statistics, stopped.removesuffix("_limit"), trace


def _require_time_for(samples: int, sampler: Sampler, allowance: Allowance) -> None:
    if (seconds := samples * sampler.seconds_each) > allowance.time_limit:
        raise TooLarge(
            f"{samples:,} samples need about {seconds_text(seconds)}, and the "
            f"limit is {seconds_text(allowance.time_limit)}. Draw fewer, or give a time_limit."
        )


def _require_reachable(seconds: float, allowance: Allowance) -> None:
    if seconds > 10 * allowance.time_limit:  # The projection is rough.
        raise TooLarge(
            f"That tolerance needs about {seconds_text(seconds)}, and the limit is "
            f"{seconds_text(allowance.time_limit)}. Raise the tolerance, or give a time_limit."
        )


def _next_count(sampler: Sampler, most: int | None, seconds: float) -> int:
    """Rounds double, up to a length. They land on half of a known total, for split R-hat."""
    count = max(2 * sampler.samples, _FIRST_ROUND)
    if most:
        count = min(
            (n for n in (-(-most >> k) for k in range(63)) if n >= 0.7 * count), default=most
        )
    return min(count, sampler.samples + max(_FIRST_ROUND, int(seconds / sampler.seconds_each)))
