"""predict_proba on a categorical frame, beside one pyAgrum LazyPropagation engine reused.

Each network gets three draws of a target and a fifth of the variables. Our time includes
encoding and planning. pyAgrum gets its rows ready-made, its target set, and the faster of one
and two threads; it runs on as many of the rows as fit in a fifth of a second.
"""

import time
from typing import Any

import network_peers as peers
import numpy as np
import pandas as pd
import pyagrum
from common import arguments, header, plain_bif, row, timed, times

from priorly.reasoning import BayesNet, read_network

ROWS = {"munin2": 10_000, "link": 2000}
DRAWS, PEER_SECONDS = 3, 0.2


def peer_rate(peer_net: Any, frame: pd.DataFrame, target: str, ours: pd.DataFrame) -> float:
    cases, rates = peers.ready_rows(frame.head(5000)), []
    for threads in (1, 2):
        engine = peers.engine_of(peer_net, threads)
        score = peers.row_scorer(engine, target, frame.isna().any(axis=None))
        score(cases[-1])  # warms up
        answers, started = [], time.perf_counter()
        for case in cases:
            answers.append(score(case))
            if time.perf_counter() - started > PEER_SECONDS and len(answers) >= 3:
                break
        rates.append(len(answers) / (time.perf_counter() - started))
        np.testing.assert_allclose(ours.head(len(answers)), answers, atol=1e-5)
    return max(rates)


def rates(net: BayesNet, peer_net: Any, frame: pd.DataFrame, target: str) -> tuple[float, float]:
    seconds, answers = timed(lambda: peers.afresh(net).predict_proba(frame, target))
    return len(frame) / seconds, peer_rate(peer_net, frame, target, answers)


def main() -> None:
    options, table = arguments(__doc__), []
    header("", "Network", "Rows", "Rows a second", "`predict_proba`", "With 10% blanks")
    for name in options.names:
        with plain_bif(name) as path:
            net, peer_net = read_network(path), pyagrum.loadBN(path)
        random, draws = np.random.default_rng(options.seed), []
        sample = net.sample(ROWS.get(name, 100_000), seed=options.seed)
        for _ in range(DRAWS):
            target, *observed = random.permutation(net.variables)[: sample.shape[1] // 5 + 1]
            full = sample[observed]
            frames = full, full.mask(random.random(full.shape) < 0.1)
            draws.append([rates(net, peer_net, frame, str(target)) for frame in frames])
        ours, theirs = np.exp(np.log(draws).mean(axis=0)).T
        table.append(ours / theirs)
        row(name, f"{len(sample):,}", f"{ours[0]:,.0f}", *map(times, table[-1]))
    row("Geometric mean", "", "", *map(times, np.exp(np.log(table).mean(axis=0))))


if __name__ == "__main__":
    main()
