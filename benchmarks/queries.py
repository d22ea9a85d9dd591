"""One query with a set of observed variables not met before, beside pyAgrum and pgmpy.

Each network gets 30 queries, each with its own target and random fifth observed. Every library
has its network loaded and answers each query once. pyAgrum gets the fastest of its two exact
engines on one or two threads. Times are geometric means over the queries.
"""

import statistics
from functools import partial
from typing import Any

import numpy as np
import pyagrum
from common import arguments, header, plain_bif, row, summary, timed, times
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader

from priorly.reasoning import read_network

QUERIES = 30


def ask_pyagrum(engine: Any, target: str, evidence: dict[str, str]) -> Any:
    engine.setTargets({target})
    engine.setEvidence(evidence)
    return engine.posterior(target).toarray()


def ask_pgmpy(engine: Any, target: str, evidence: dict[str, str]) -> Any:
    return engine.query([target], evidence, show_progress=False).values


def time_queries(ask: Any, queries: list[Any]) -> tuple[float, Any]:
    runs = [timed(partial(ask, *query), repeats=1) for query in queries]
    seconds, answers = zip(*runs[1:], strict=True)  # The first only warms up.
    return statistics.geometric_mean(seconds), np.concatenate(answers)


def main() -> None:
    options = arguments(__doc__)
    header("One query", "Network", "priorly ms", "pyAgrum ms", "pgmpy ms", "Ratio to the faster")
    ratios = []
    for name in options.names:
        with plain_bif(name) as path:
            net, agrum, pgm = read_network(path), pyagrum.loadBN(path), BIFReader(path).get_model()
        random = np.random.default_rng(options.seed)
        queries = []
        for case in net.sample(QUERIES + 1, seed=options.seed).to_dict("records"):
            target, *observed = random.permutation(net.variables)[: len(case) // 5 + 1].tolist()
            queries.append((target, {variable: case[variable] for variable in observed}))
        ours, expected = time_queries(net.query, queries)
        askers = [partial(ask_pgmpy, VariableElimination(pgm))]
        for kind in (pyagrum.LazyPropagation, pyagrum.VariableElimination):
            for threads in (1, 2):
                engine = kind(agrum)
                engine.setNumberOfThreads(threads)
                askers.append(partial(ask_pyagrum, engine))
        peers = []
        for ask in askers:
            seconds, answers = time_queries(ask, queries)
            np.testing.assert_allclose(expected, answers, atol=1e-5)
            peers.append(seconds)
        ratios.append(min(peers) / ours)
        row(name, *(f"{1000 * s:.3g}" for s in (ours, min(peers[1:]), peers[0])), times(ratios[-1]))
    summary(ratios)


if __name__ == "__main__":
    main()
