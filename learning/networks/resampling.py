"""The bootstrap's loop: a search on each of many resamples of a table."""

from collections.abc import Callable, Sequence
from contextvars import copy_context

import numpy as np

from ...reasoning._base.jobs import SECONDS_WORTH_A_THREAD, Job, run_jobs
from ...reasoning._jit.compiler import Flags, Floats
from .discrete_table import DiscreteTable
from .structure import StructureSearch

_COPIES = 4  # of its table, that a search may hold


def resampled_graphs(
    table: DiscreteTable,
    search: StructureSearch,
    draw: Callable[[np.random.Generator], Floats],
    seeds: Sequence[int],
) -> list[Flags]:
    """A graph for each seed, on the rows with the weights `draw(default_rng(seed))`."""
    graphs: dict[int, Flags] = {}

    def learn(seed: int) -> None:
        random = np.random.default_rng(seed)
        graphs[seed] = search.run(table.reweighted(draw(random)), random)

    def job(seed: int) -> Job:
        context = copy_context()  # It has the caller's limits, and where its warnings go.
        return Job(lambda _: context.run(learn, seed), SECONDS_WORTH_A_THREAD, memory, 1)

    memory = _COPIES * (table.codes.nbytes + sum(x.nbytes for x in table.numbers.values()))
    run_jobs(map(job, seeds), "Resampling", len(seeds))
    return [graphs[seed] for seed in seeds]
