"""Sampling rates beside the faster of pgmpy and pyAgrum.

Three variables are observed, so that rejection has something to accept, and every library
estimates all the marginals. Rates count samples drawn, kept or not, and include setting up. Each
library draws enough for its fixed costs to fade: a tenth of a second's worth or more. A
Gibbs sweep redraws every unobserved variable; pgmpy's sampler takes no evidence, so it is left out.
"""

import logging
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyagrum
from common import arguments, header, plain_bif, row, timed, times
from pgmpy.sampling import BayesianModelSampling

from priorly.reasoning import BayesNet, read_network, to_pgmpy

NETWORKS = ["asia", "alarm", "insurance", "hepar2", "win95pts", "andes", "pigs", "pathfinder"]
JOBS = ["prior", "likelihood_weighting", "rejection", "gibbs"]


def rate(work: Callable[[int], Any], count: int) -> tuple[float, int, Any]:
    """Samples a second, with the count raised until a run takes a while."""
    while (run := timed(partial(work, count), 1))[0] < 0.1:
        count = int(count * min(8, max(1.5, 0.15 / run[0])))
    return count / min(run[0], timed(partial(work, count), 1)[0]), count, run[1]


def agrum_rows(net: Any, count: int) -> Any:
    generator = pyagrum.BNDatabaseGenerator(net)
    generator.drawSamples(count)
    return generator.to_pandas()


def agrum_marginals(kind: Any, net: Any, names: list[str], evidence: Any, count: int) -> Any:
    engine = kind(net)
    engine.setEvidence(evidence)
    engine.setEpsilon(0)
    engine.setMinEpsilonRate(0)
    engine.setMaxTime(600)
    engine.setMaxIter(count)
    engine.setPeriodSize(count)
    if kind is pyagrum.GibbsSampling:
        engine.setBurnIn(0)
        engine.setNbrDrawnVar(len(names) - len(evidence))
        engine.setDrawnAtRandom(False)
    engine.makeInference()
    return np.concatenate([engine.posterior(name).toarray() for name in names])


def compare(job: str, net: BayesNet, agrum: Any, pgm: Any, evidence: dict[str, str]) -> list[Any]:
    """Our rate, pyAgrum's, pgmpy's, and for Gibbs our effective samples a second."""
    quiet, pairs, exact = {"show_progress": False}, list(evidence.items()), net.marginals(evidence)
    if job == "prior":
        net.sample(1)  # compiles
        ours, _, rows = rate(partial(net.sample, seed=0), 100_000)
        for name in net.variables:
            shares = rows[name].value_counts(normalize=True, sort=False)
            np.testing.assert_allclose(shares, net.query(name), atol=0.01)
        return [
            ours,
            rate(partial(agrum_rows, agrum), 1000)[0],
            rate(partial(pgm.forward_sample, **quiet), 1000)[0],
        ]
    ask = partial(net.estimate, None, evidence, method=job, seed=0)
    ask(samples=30_000)  # compiles
    ours, count, estimate = rate(lambda n: ask(samples=n), 100_000)
    is_near = abs(estimate.probabilities - exact) <= 6 * estimate.stderr + 1e-12
    assert is_near.all() or not estimate.reliable
    kind = {"gibbs": pyagrum.GibbsSampling, "rejection": pyagrum.MonteCarloSampling}.get(
        job, pyagrum.WeightedSampling
    )
    agrum_rate = rate(partial(agrum_marginals, kind, agrum, net.variables, evidence), 20)[0]
    if job == "gibbs":
        return [ours, agrum_rate, 0, ours * estimate.effective_samples / count]
    if job == "likelihood_weighting":
        return [
            ours,
            agrum_rate,
            rate(partial(pgm.likelihood_weighted_sample, pairs, **quiet), 1000)[0],
        ]
    # The peers count only the samples that they keep.
    kept = net.probability(evidence)
    return [
        ours,
        agrum_rate / kept,
        rate(partial(pgm.rejection_sample, pairs, **quiet), max(10, int(3000 * kept)))[0] / kept,
    ]


def main() -> None:
    options = arguments(__doc__, NETWORKS)
    warnings.simplefilter("ignore")
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    loaded = {}
    for name in options.names:
        with plain_bif(name) as path:
            net = read_network(path)
            model = to_pgmpy(net)
            cases = net.sample(9, seed=options.seed).to_dict("records")
            observed = np.random.default_rng(options.seed).permutation(net.variables)[:3].tolist()
            choices = sorted(
                ({v: case[v] for v in observed} for case in cases), key=net.probability
            )
            loaded[name] = net, pyagrum.loadBN(path), BayesianModelSampling(model), choices[4]
    titles = "Prior", "Likelihood weighting", "Rejection", "Gibbs sweeps"
    header("", "Network", *titles, "Effective Gibbs samples a second")
    table = []
    for name, inputs in loaded.items():
        rates = [compare(job, *inputs) for job in JOBS]
        table.append([own[0] / max(own[1:3]) for own in rates])
        row(name, *map(times, table[-1]), f"{rates[-1][3]:,.0f}")
    row("Geometric mean", *map(times, np.exp(np.log(table).mean(axis=0))), "")


if __name__ == "__main__":
    main()
