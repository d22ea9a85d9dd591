"""predict_proba on a categorical frame, beside one pyAgrum LazyPropagation engine reused.

Each network gets three draws of a target and a fifth of the variables. Our time includes
encoding and planning. pyAgrum gets its rows ready-made, its target set, and the faster of one
and two threads; it runs on as many of the rows as fit in a second.
"""

import statistics
import time
from typing import Any

import numpy as np
import pandas as pd
import pyagrum
from common import arguments, header, plain_bif, row, summary, times

from priorly.reasoning import BayesNet, read_network

ROWS = {"munin2": 10_000, "link": 2000, "munin1": 2000, "barley": 2000}
DRAWS = 3


def peer_rate(peer_net: Any, frame: pd.DataFrame, target: str, ours: pd.DataFrame) -> float:
    codes = frame.head(20_000).apply(lambda column: column.cat.codes).to_dict("records")
    cases = [{name: code for name, code in case.items() if code >= 0} for case in codes]
    rates = []
    for threads in (1, 2):
        engine = pyagrum.LazyPropagation(peer_net)
        engine.setNumberOfThreads(threads)
        engine.setTargets({target})
        # Updating in place lets it keep its junction tree, when the observed set stays the same.
        enter = engine.setEvidence if frame.isna().any(axis=None) else engine.updateEvidence
        answers, started = [], time.perf_counter()
        for case in cases:
            enter(case)
            engine.makeInference()
            answers.append(engine.posterior(target).toarray())
            if time.perf_counter() - started > 1 and len(answers) >= 3:
                break
        rates.append(len(answers) / (time.perf_counter() - started))
        np.testing.assert_allclose(ours.head(len(answers)), answers, atol=1e-5)
    return max(rates)


def our_rate(net: BayesNet, frame: pd.DataFrame, target: str) -> tuple[float, pd.DataFrame]:
    seconds = []
    for _ in range(3):
        fresh = BayesNet(net.cpt(name) for name in net.variables)  # with no plans remembered
        started = time.perf_counter()
        answers = fresh.predict_proba(frame, target)
        seconds.append(time.perf_counter() - started)
    return len(frame) / min(seconds), answers


def main() -> None:
    options = arguments(__doc__)
    for blanks in (0, 0.1):
        title = f"predict_proba, {blanks:.0%} blanks"
        header(title, "Network", "Rows", "priorly rows/s", "pyAgrum rows/s", "Ratio", "Worst draw")
        ratios = []
        for name in options.names:
            with plain_bif(name) as path:
                net, peer_net = read_network(path), pyagrum.loadBN(path)
            random = np.random.default_rng(options.seed)
            sample = net.sample(ROWS.get(name, 100_000), seed=options.seed)
            rates = []
            for _ in range(DRAWS):
                target, *observed = random.permutation(net.variables)[
                    : len(net.variables) // 5 + 1
                ].tolist()
                hidden = (
                    np.random.default_rng(options.seed).random((len(sample), len(observed)))
                    < blanks
                )
                frame = sample[observed].mask(hidden)
                rate, answers = our_rate(net, frame, target)
                rates.append((rate, peer_rate(peer_net, frame, target, answers)))
            ours, peer = map(statistics.geometric_mean, zip(*rates, strict=True))
            ratios.append(ours / peer)
            worst = min(a / b for a, b in rates)
            row(
                name,
                f"{len(sample):,}",
                f"{ours:,.0f}",
                f"{peer:,.1f}",
                times(ours / peer),
                times(worst),
            )
        summary(ratios)


if __name__ == "__main__":
    main()
