"""Bandit simulation and live use, beside MABWiser.

MABWiser's Simulator replays a log and cannot play against known arms, so it gets a loop of
`predict` and `partial_fit`, with its rewards drawn beforehand. It plays a few runs where we play
many, and times are compared per pull. In batches it takes its vectorised path.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from common import arguments, header, row, summary, timed, times
from mabwiser.mab import MAB, LearningPolicy

from priorly.learning.bandits import UCB1, BernoulliArms, BernoulliThompson, EpsilonGreedy, simulate
from priorly.reasoning import limits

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


def peer_run(learning: Any, rates: Any, steps: int, batch: int, seed: int) -> tuple[float, float]:
    """Seconds for each pull, and the regret."""
    random = np.random.default_rng(seed)
    peer, pulled = primed(learning, rates, random), []
    chances, rows = random.random((steps // batch, batch)), np.zeros((batch, 1))
    started = time.perf_counter()
    for luck in chances:
        arms = np.array([peer.predict()] if batch == 1 else peer.predict(rows))
        peer.partial_fit(arms, (luck < rates[arms]).astype(int))
        pulled.append(arms)
    seconds = time.perf_counter() - started
    return seconds / steps, (rates.max() - rates[np.concatenate(pulled)]).sum()


def simulations(random: np.random.Generator, steps: int = 2000, batch: int = 1) -> None:
    news = "a reward after each" if batch == 1 else f"rewards in batches of {batch}"
    header(
        f"100 runs of {steps:,} pulls, {news}",
        *("Policy", "Arms", "priorly ns a pull", "MABWiser ns", "Ratio", "On one thread"),
        *("Our regret", "MABWiser's"),
    )
    ratios = []
    for count in (2, 10, 100):
        rates = random.uniform(0.05, 0.6, count)
        for name, (kind, learning) in POLICIES.items():
            policy, arms = kind(range(count)), BernoulliArms(rates)

            def play(policy: Any = policy, arms: Any = arms) -> Any:
                return simulate(policy, arms, steps, 100, batch=batch, seed=0)

            ours, result = timed(play)
            with limits(threads=1):
                alone, _ = timed(play)
            ours, alone = ours / 100 / steps, alone / 100 / steps
            runs = np.array([peer_run(learning, rates, steps, batch, x) for x in range(PEER_RUNS)])
            theirs = runs[:, 0].min()
            ratios.append(theirs / ours)
            speeds = f"{1e9 * ours:,.0f}", f"{1e9 * theirs:,.0f}", times(ratios[-1])
            regrets = f"{result.regret.iloc[-1, 0]:,.0f}", f"{runs[:, 1].mean():,.0f}"
            row(name, count, *speeds, times(theirs / alone), *regrets)
    summary(ratios)


def batches(random: np.random.Generator) -> None:
    simulations(random, 20_000, 100)


def live(random: np.random.Generator) -> None:
    header("Live use, 10 arms", "Policy", "Job", "priorly", "MABWiser", "Ratio")
    rates, steps = random.uniform(0.05, 0.6, 10), 2000
    labels = np.array([f"page {arm}" for arm in range(10)])
    shown = random.integers(10, size=1_000_000)
    paid = (random.random(len(shown)) < rates[shown]).astype(int)
    log = pd.DataFrame({"arm": labels[shown], "reward": paid})
    for name, (kind, learning) in POLICIES.items():

        def loop(kind: Any = kind) -> None:
            policy, chances = kind(range(10), seed=0), rates.tolist()
            for luck in random.random(steps).tolist():
                arm = policy.select()
                policy.update(arm, luck < chances[arm])

        ours = timed(loop)[0] / steps
        theirs = min(peer_run(learning, rates, steps, 1, x)[0] for x in range(PEER_RUNS))
        figures = f"{1e6 * ours:.1f} µs", f"{1e6 * theirs:.1f} µs", times(theirs / ours)
        row(name, "Select and update", *figures)

        policy, peer = kind(labels), MAB(labels.tolist(), learning)
        columns, rows = (labels[shown], paid), np.zeros((100_000, 1))
        jobs = {
            "Learn 1,000,000 rows": (
                lambda policy=policy: policy.learn(log),
                lambda peer=peer, columns=columns: peer.fit(*columns),
            ),
            "Select 100,000": (
                lambda policy=policy, rows=rows: policy.select(len(rows)),
                lambda peer=peer, rows=rows: peer.predict(rows),
            ),
        }
        for job, sides in jobs.items():
            ours, theirs = (timed(side)[0] for side in sides)
            row(name, job, f"{1e3 * ours:.1f} ms", f"{1e3 * theirs:.1f} ms", times(theirs / ours))


if __name__ == "__main__":
    parts = {"simulations": simulations, "batches": batches, "live": live}
    options = arguments(__doc__, list(parts))
    for part in options.names:
        parts[part](np.random.default_rng(options.seed))
