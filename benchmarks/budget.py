"""All marginals of the widest networks under a memory budget, with nothing observed.

Each run is a process of its own. Its peak is the whole process's, Python and libraries included.
"""

import multiprocessing
import resource
from typing import Any

import numpy as np
from common import CORPUS, arguments, header, row, timed

from priorly.reasoning import limits, read_network


def run(name: str, budget: str) -> tuple[float, float, float, Any]:
    net = read_network(CORPUS / "networks" / f"{name}.bif.gz")
    net.marginals(net.sample(1, seed=0).iloc[0])  # loads the compiled code
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with limits(memory=budget):
        seconds, answer = timed(net.marginals, 1)
    return seconds, before / 1000, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000, answer


def main() -> None:
    header("", "Network", "Budget", "Seconds", "MB before", "Peak MB")
    for name in arguments(__doc__, ["link", "barley", "munin1"]).names:
        answers = []
        for budget in ("1GB", "50MB"):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                seconds, before, peak, answer = pool.apply(run, (name, budget))
            answers.append(answer)
            np.testing.assert_allclose(answer, answers[0], atol=1e-12)
            row(name, budget, f"{seconds:.2f}", f"{before:.0f}", f"{peak:.0f}")


if __name__ == "__main__":
    main()
