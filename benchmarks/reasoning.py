"""marginals and most_probable beside pyAgrum's LazyPropagation, on all twelve networks.

Each network gets five cases, each with its own random fifth observed. Both sides get the best of
four runs, and plan anew in each; pyAgrum's are on one and two threads.

pyAgrum 3.3.1's mpe ends in the error "Empty tensor" on most cases. Its time up to the error is
counted, so those ratios are lower bounds. Where it answers, the answers are compared.
"""

import statistics
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyagrum
from common import NETWORKS, arguments, header, plain_bif, row, summary, timed, times

from priorly.reasoning import BayesNet, read_network

CASES = 5


def draw_cases(net: BayesNet, seed: int) -> list[dict[str, str]]:
    random = np.random.default_rng(seed)
    return [
        {
            name: case[name]
            for name in random.permutation(net.variables)[: max(1, len(case) // 5)].tolist()
        }
        for case in net.sample(CASES, seed=seed).to_dict("records")
    ]


def ask_afresh(net: BayesNet, question: str, evidence: dict[str, str]) -> Any:
    net._model.engine._plans.clear()
    return getattr(net, question)(evidence)


def ask_peer(
    net: Any, question: str, names: list[str], evidence: dict[str, str]
) -> tuple[float, Any]:
    def ask(engine: Any) -> Any:
        engine.setEvidence(evidence)
        if question == "marginals":
            engine.makeInference()
            return [engine.posterior(name).toarray() for name in names]
        try:
            return engine.mpe().todict(True)
        except pyagrum.GumException:
            return None

    runs = []
    for threads in (1, 1, 2, 2):  # The first of each may be cold.
        engine = pyagrum.LazyPropagation(net)
        engine.setNumberOfThreads(threads)
        runs.append(timed(partial(ask, engine), 1))
    return min(runs, key=lambda run: run[0])


def compare(net: BayesNet, question: str, evidence: dict[str, str], ours: Any, theirs: Any) -> None:
    if question == "marginals":
        np.testing.assert_allclose(ours, np.concatenate(theirs), atol=1e-5)
    else:  # Settings may tie, so their probabilities are compared.
        both = net.log_likelihood(pd.DataFrame([evidence | ours.assignment, theirs]))
        np.testing.assert_allclose(both[0], both[1], atol=1e-4)


def main() -> None:
    options = arguments(__doc__, ["asia", *NETWORKS, "barley", "munin1"])
    for question in ("marginals", "most_probable"):
        header(
            question, "Network", "priorly ms", "pyAgrum ms", "Ratio", "Cases that pyAgrum answered"
        )
        ratios = []
        for name in options.names:
            with plain_bif(name) as path:
                net, peer = read_network(path), pyagrum.loadBN(path)
            cases = draw_cases(net, options.seed)
            runs = [timed(partial(ask_afresh, net, question, case), 4) for case in cases]
            peer_runs = [ask_peer(peer, question, net.variables, case) for case in cases]
            answered = 0
            for case, (_, answer), (_, expected) in zip(cases, runs, peer_runs, strict=True):
                if expected is not None:
                    compare(net, question, case, answer, expected)
                    answered += 1
            ours, theirs = (
                statistics.geometric_mean(s for s, _ in own) for own in (runs, peer_runs)
            )
            ratios.append(theirs / ours)
            row(name, f"{1000 * ours:,.2f}", f"{1000 * theirs:,.2f}", times(ratios[-1]), answered)
        summary(ratios)


if __name__ == "__main__":
    main()
