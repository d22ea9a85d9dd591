"""Sampling rates beside the faster of pgmpy and pyAgrum.

Three variables are observed, so that rejection has something to accept, and every library
estimates all the marginals. Rates count samples drawn, kept or not, and include setting up. Each
library draws enough for its fixed costs to fade: about half a second's worth for the peers. A
Gibbs sweep redraws every unobserved variable; pgmpy's sampler takes no evidence, so it is left out.
"""

import logging
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyagrum
from common import arguments, header, plain_bif, row, summary, timed, times
from pgmpy.readwrite import BIFReader
from pgmpy.sampling import BayesianModelSampling

from priorly.reasoning import BayesNet, read_network

NETWORKS = ["asia", "alarm", "insurance", "hepar2", "win95pts", "andes", "pigs", "pathfinder"]


def rate(work: Callable[[int], Any], count: int) -> tuple[float, int, Any]:
    """Samples a second, with the count raised until a run takes a while."""
    work(count)
    while (run := timed(partial(work, count), 1))[0] < 0.25:
        count *= 4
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
        ours, _, rows = rate(net.sample, 100_000)
        for name in net.variables:
            shares = rows[name].value_counts(normalize=True, sort=False)
            np.testing.assert_allclose(shares, net.query(name), atol=0.01)
        return [
            ours,
            rate(partial(agrum_rows, agrum), 1000)[0],
            rate(partial(pgm.forward_sample, **quiet), 1000)[0],
        ]
    ours, count, estimate = rate(
        lambda n: net.estimate(None, evidence, method=job, samples=n, seed=0), 100_000
    )
    assert (abs(estimate.probabilities - exact) <= 6 * estimate.stderr + 1e-12).all()
    kind = {"gibbs": pyagrum.GibbsSampling, "rejection": pyagrum.MonteCarloSampling}.get(
        job, pyagrum.WeightedSampling
    )
    agrum_rate = rate(partial(agrum_marginals, kind, agrum, net.variables, evidence), 50)[0]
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
        rate(partial(pgm.rejection_sample, pairs, **quiet), 100)[0] / kept,
    ]


def main() -> None:
    options = arguments(__doc__, NETWORKS)
    warnings.simplefilter("ignore")
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    loaded = {}
    for name in options.names:
        with plain_bif(name) as path:
            net, model = read_network(path), BIFReader(path).get_model()
            for table in model.get_cpds():
                table.normalize(inplace=True)
            cases = net.sample(9, seed=options.seed).to_dict("records")
            observed = np.random.default_rng(options.seed).permutation(net.variables)[:3].tolist()
            choices = sorted(
                ({v: case[v] for v in observed} for case in cases), key=net.probability
            )
            loaded[name] = net, pyagrum.loadBN(path), BayesianModelSampling(model), choices[4]
    for job in ("prior", "likelihood_weighting", "rejection", "gibbs"):
        extra = ["priorly effective/s"] * (job == "gibbs")
        header(job, "Network", "priorly /s", "pyAgrum /s", "pgmpy /s", *extra, "Ratio")
        ratios = []
        for name, inputs in loaded.items():
            rates = compare(job, *inputs)
            ratios.append(rates[0] / max(rates[1:3]))
            row(name, *(f"{own:,.0f}" if own else "" for own in rates), times(ratios[-1]))
        summary(ratios)


if __name__ == "__main__":
    main()
