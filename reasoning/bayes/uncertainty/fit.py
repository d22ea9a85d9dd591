"""What a network remembers of its fitting: counts, priors and covariances, but no row."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from ....datasets._base.errors import counted
from ..._jit.compiler import Floats


class TableFit(NamedTuple):
    """Each row of the table has a Dirichlet posterior. Its prior is either given or fitted."""

    counts: Floats  # shaped like the table
    given: Floats | None  # pseudocounts, which broadcast to that shape
    strengths: Floats | None  # by row: the total of the default prior's pseudocounts
    lost: Floats | None = None  # by row: the part of EM's expected cases that tells nothing
    row_effects: Floats | None = None  # by row: its survey-weighted count over its Kish size

    def pseudocounts(self, table: Floats) -> Floats:
        """The table is in proportion to counts and pseudocounts, so a row's strength gives them."""
        if self.given is not None:
            return np.broadcast_to(self.given, table.shape)
        assert self.strengths is not None
        totals = self.counts.sum(axis=-1) + self.strengths
        return np.asarray(np.maximum(table * totals[..., None] - self.counts, 0))


class RegressionFit(NamedTuple):
    """The parameters are their estimates, plus `root` times independent standard normals."""

    root: Floats  # a row for each parameter, in the order of `Hybrid.values`
    prior_shares: Floats  # by column: the part of its precision that the prior gave
    freedom: float | None  # the degrees of freedom of a Gaussian's sd

    def compact(self) -> "RegressionFit":
        """Without the columns that move nothing, and to six digits, which keeps files small."""
        sizes = abs(self.root)
        counts = sizes > 1e-10 * sizes.max(axis=1, keepdims=True)
        used = counts.any(axis=0)
        root = np.where(counts, self.root, 0)[:, used]
        root.flat[:] = [float(f"{x:.6g}") for x in root.flat]
        return RegressionFit(
            np.array(root, order="C"), self.prior_shares[used].round(3), self.freedom
        )


NodeFit = TableFit | RegressionFit


@dataclass(frozen=True)
class Fit:
    """`nodes` has None for a variable that was set by an intervention, and so is certain."""

    nodes: tuple[NodeFit | None, ...]
    effective_rows: float
    trace: tuple[float, ...]
    converged: bool
    equivalent_sample_size: float | None = None
    design: tuple[int, str] | None = None  # the real rows, and why they are worth fewer
    design_effects: Mapping[int, float] = field(default_factory=dict)  # by which a variance grows
    is_of_shares: bool = False  # `effective_rows` is then just a scale, and the real size unknown

    @property
    def is_whole(self) -> bool:
        return all(node is not None for node in self.nodes)

    def after_setting(self, variables: Collection[int]) -> Self:
        nodes = (None if v in variables else node for v, node in enumerate(self.nodes))
        return replace(self, nodes=tuple(nodes))

    def size(self) -> str:
        """Such as "4,360 rows, worth 1,210 under 545 groups"."""
        if self.is_of_shares:
            return "shares of a sample of unknown size"
        if self.design is None:
            return f"{round(self.effective_rows, 2):,.15g} rows"
        rows, reason = self.design
        return f"{counted(rows, 'row')}, worth {self.effective_rows:,.0f} under {reason}"
