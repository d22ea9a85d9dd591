"""marginals and most_probable beside pyAgrum's LazyPropagation, on all twelve networks.

Each network gets five cases, each with its own random fifth observed, answered once after a
warm-up on a sixth. pyAgrum gets the best of four runs, on one and two threads, in a process of
its own with two minutes and 16 GB. Cases that it does not finish are left out on both sides.
"""

import multiprocessing
import resource
import statistics
import sys
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyagrum
from common import NETWORKS, arguments, header, plain_bif, row, summary, timed, times

from priorly.reasoning import BayesNet, read_network

CASES = 5
PEER_SECONDS, PEER_BYTES = 120, 16 << 30


def draw_cases(net: BayesNet, seed: int) -> list[dict[str, str]]:
    random = np.random.default_rng(seed)
    return [
        {
            name: case[name]
            for name in random.permutation(net.variables)[: max(1, len(case) // 5)].tolist()
        }
        for case in net.sample(CASES + 1, seed=seed).to_dict("records")
    ]


def ask_peer(path: str, question: str, names: list[str], evidence: dict[str, str]) -> Any:
    resource.setrlimit(resource.RLIMIT_AS, (PEER_BYTES, PEER_BYTES))
    net = pyagrum.loadBN(path)

    def ask(engine: Any) -> Any:
        engine.setEvidence(evidence)
        if question == "most_probable":
            return engine.mpe().todict(True)
        engine.makeInference()
        return [engine.posterior(name).toarray() for name in names]

    runs = []
    for threads in (1, 1, 2, 2):  # The first of each may be cold.
        engine = pyagrum.LazyPropagation(net)
        engine.setNumberOfThreads(threads)
        if question == "most_probable":
            engine.addAllTargets()  # Without this, mpe fails with "Empty tensor".
        try:
            runs.append(timed(partial(ask, engine), 1))
        except pyagrum.GumException as error:
            raise RuntimeError(str(error)) from None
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
            question, "Network", "priorly ms", "pyAgrum ms", "Ratio", "Cases that pyAgrum finished"
        )
        ratios = []
        for name in options.networks:
            with plain_bif(name) as path:
                net, pairs = read_network(path), []
                cases = draw_cases(net, options.seed)
                runs = [timed(partial(getattr(net, question), case), 1) for case in cases]
                for case, (seconds, answer) in zip(cases[1:], runs[1:], strict=True):
                    with multiprocessing.get_context("fork").Pool(1) as pool:
                        try:
                            work = pool.apply_async(ask_peer, (path, question, net.variables, case))
                            peer_seconds, expected = work.get(PEER_SECONDS)
                        except (multiprocessing.TimeoutError, MemoryError, RuntimeError) as error:
                            print(f"pyAgrum on {name}: {error!r:.100}", file=sys.stderr)
                            continue
                    compare(net, question, case, answer, expected)
                    pairs.append((seconds, peer_seconds))
            if not pairs:
                ours = statistics.geometric_mean(seconds for seconds, _ in runs[1:])
                row(name, f"{1000 * ours:.3g}", "", "", 0)
                continue
            ours, theirs = map(statistics.geometric_mean, zip(*pairs, strict=True))
            ratios.append(theirs / ours)
            row(name, f"{1000 * ours:,.2f}", f"{1000 * theirs:,.2f}", times(ratios[-1]), len(pairs))
        summary(ratios)


if __name__ == "__main__":
    main()
