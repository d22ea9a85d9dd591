"""Bandit simulation, beside MABWiser.

MABWiser's Simulator replays a log and cannot play against known arms, so it gets a loop of
`predict` and `partial_fit`, with its rewards drawn beforehand. It plays a few short runs where we
play many, and times are compared per pull. In batches it takes its vectorised path.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from common import arguments, header, row, summary, timed, times
from mabwiser.mab import MAB, LearningPolicy

from priorly.learning.bandits import UCB1, BernoulliArms, BernoulliThompson, EpsilonGreedy, simulate

POLICIES: dict[str, tuple[Callable[..., Any], Any]] = {
    "Epsilon-greedy": (EpsilonGreedy, LearningPolicy.EpsilonGreedy(0.1)),
    "UCB1": (UCB1, LearningPolicy.UCB1(1.0)),
    "Thompson": (BernoulliThompson, LearningPolicy.ThompsonSampling()),
}
PEER_RUNS = 2


def primed(learning: Any, rates: Any, random: np.random.Generator) -> MAB:
    """MABWiser must be fitted before it predicts, so it pulls each arm once."""
    arms = list(range(len(rates)))
    peer = MAB(arms, learning, seed=int(random.integers(2**31)))
    peer.fit(arms, (random.random(len(arms)) < rates).astype(int))
    return peer


def peer_run(learning: Any, rates: Any, steps: int, batch: int, seed: int) -> float:
    """Seconds for each pull."""
    random = np.random.default_rng(seed)
    peer = primed(learning, rates, random)
    chances, rows = random.random((steps // batch, batch)), np.zeros((batch, 1))
    started = time.perf_counter()
    for luck in chances:
        arms = np.array([peer.predict()] if batch == 1 else peer.predict(rows))
        peer.partial_fit(arms, (luck < rates[arms]).astype(int))
    return (time.perf_counter() - started) / steps


def simulations(random: np.random.Generator, steps: int = 2000, batch: int = 1) -> None:
    news = "a reward after each" if batch == 1 else f"rewards in batches of {batch}"
    counts, ratios = (2, 10, 100), []
    header(f"100 runs of {steps:,} pulls, {news}:", "Policy", *(f"{n} arms" for n in counts))
    for name, (kind, learning) in POLICIES.items():
        cells = []
        for count in counts:
            rates = random.uniform(0.05, 0.6, count)
            given = kind(range(count)), BernoulliArms(rates), steps, 100
            ours = timed(partial(simulate, *given, batch=batch, seed=0))[0] / 100 / steps
            theirs = min(peer_run(learning, rates, steps // 4, batch, x) for x in range(PEER_RUNS))
            ratios.append(theirs / ours)
            cells.append(f"{1e9 * ours:,.0f} ns a pull, {times(ratios[-1])}")
        row(name, *cells)
    summary(ratios)


def batches(random: np.random.Generator) -> None:
    simulations(random, 20_000, 100)


if __name__ == "__main__":
    parts = {"simulations": simulations, "batches": batches}
    options = arguments(__doc__, list(parts))
    for part in options.names:
        parts[part](np.random.default_rng(options.seed))
