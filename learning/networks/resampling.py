"""The bootstrap's loop: a search on each of many resamples of a table."""

from collections.abc import Callable, Sequence

import numpy as np

from ...reasoning._base.progress import progress
from ...reasoning._jit.compiler import Flags, Floats
from .discrete_table import DiscreteTable
from .structure import StructureSearch


def resampled_graphs(
    table: DiscreteTable,
    search: StructureSearch,
    draw: Callable[[np.random.Generator], Floats],
    seeds: Sequence[int],
) -> list[Flags]:
    """A graph for each seed, on the rows with the weights `draw(default_rng(seed))`."""
    graphs = []
    with progress("Resampling", len(seeds)) as advance:
        for seed in seeds:
            random = np.random.default_rng(seed)
            graphs.append(search.run(table.reweighted(draw(random)), random))
            advance(1)
    return graphs
