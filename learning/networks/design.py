"""A regression's parents as the columns of a design matrix, which is never held in full.

Numbers are standardised, and each state of a categorical parent has an indicator. A row has one
entry for each parent, so its cost does not grow with their states.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...datasets._base.errors import shown
from ...datasets.labels import Codebook
from ...reasoning._base.limits import require_memory
from ...reasoning._jit.compiler import Floats, Ints, kernel, uint64

_MOST_COLUMNS = 256
_JITTER = 1e-13  # against rounding in a matrix that is all but singular

Columns = Mapping[int, Floats]
"""By variable, a number or a state's code for each row."""


class Variables(NamedTuple):
    """What a regression must know of each variable. A category's centre is 0 and its scale 1."""

    names: Codebook
    states: Sequence[Codebook]
    is_continuous: Sequence[bool]
    centres: Floats
    scales: Floats


@dataclass(frozen=True)
class Design:
    """Its columns are a constant, each numeric parent, and each state of each other parent."""

    variables: Variables
    child: int
    parents: Sequence[int]
    is_plain: bool  # maximum likelihood, without the priors

    @cached_property
    def numbers(self) -> list[int]:
        return [v for v in self.parents if self.variables.is_continuous[v]]

    @cached_property
    def spans(self) -> dict[int, slice]:
        """The columns of each categorical parent."""
        spans, end = {}, 1 + len(self.numbers)
        for v in self.parents:
            if not self.variables.is_continuous[v]:
                spans[v] = slice(end, end := end + len(self.variables.states[v]))
        return spans

    @property
    def width(self) -> int:
        return max((span.stop for span in self.spans.values()), default=1 + len(self.numbers))

    def entries(self, columns: Columns) -> tuple[Ints, Floats]:
        """The places of the rows' entries for states, and the constant and numeric entries.

        A continuous child is the last of those.
        """
        _, _, is_continuous, centres, scales = self.variables
        numbers = [*self.numbers, *[self.child] * is_continuous[self.child]]
        rows = len(columns[self.child])
        places, values = (
            np.empty((len(self.spans), rows), np.int64),
            np.ones((1 + len(numbers), rows)),
        )
        for place, (v, span) in zip(places, self.spans.items(), strict=True):
            place[:] = columns[v] + span.start
        for value, v in zip(values[1:], numbers, strict=True):
            np.subtract(columns[v], centres[v], out=value)
            value /= scales[v]
        return places, values

    def shape(self, by: Sequence[int]) -> list[int]:
        return [len(self.variables.states[v]) for v in by]

    def grams(self, columns: Columns, weights: Floats, by: Sequence[int] = ()) -> Floats:
        """For each setting of `by`, the sums of products of the columns, and last of the child."""
        settings, size = math.prod(self.shape(by)), self.width + 1
        name = shown(self.variables.names.labels[self.child])
        require_memory(32.0 * settings * size**2, f"Fitting {name}", "Give it fewer parents.")
        places, values = self.entries(columns)
        if not self.spans:
            return np.asarray(np.einsum("ir,jr->ij", values * weights, values)[None])
        grams, setting = np.zeros((settings, size, size)), np.zeros(len(weights), np.int64)
        for v, card in zip(by, self.shape(by), strict=True):
            setting = setting * card + columns[v].astype(np.int64)
        _add_products(values, places, setting, np.array(weights), grams)
        return np.asarray(grams + np.tril(grams, -1).swapaxes(1, 2))

    def raw_terms(self, coefficients: Floats) -> tuple[Floats, dict[Any, Floats]]:
        """From an array by column, the intercept and each parent's term, in the columns' units.

        Each effect is measured from the first state's.
        """
        intercept, terms = coefficients[0], {}
        for column, v in enumerate(self.numbers, 1):
            terms[v] = coefficients[column] / self.variables.scales[v]
            intercept = intercept - terms[v] * self.variables.centres[v]
        for v, span in self.spans.items():
            terms[v] = coefficients[span] - coefficients[span.start]
            intercept = intercept + coefficients[span.start]
        return intercept, {self.variables.names.labels[v]: terms[v] for v in self.parents}


def whitened(curvature: Floats, information: Floats, priors: Floats) -> tuple[Floats, Floats]:
    """A root of an estimate's covariance, and the prior's share in each of its columns.

    The covariance is the sandwich of `information`, which includes the diagonal `priors`, between
    inverses of `curvature`. Past `_MOST_COLUMNS`, columns are added up with random signs.
    """
    from scipy.linalg import solve_triangular

    size = len(priors)
    sketch = np.eye(size, min(size, _MOST_COLUMNS))
    if size > _MOST_COLUMNS:
        signs = np.random.default_rng(0).choice([-1.0, 1.0], size)
        sketch[np.arange(size), np.arange(size) % _MOST_COLUMNS] = signs
    lower = np.linalg.cholesky(information + np.diag(_JITTER * information.diagonal()))
    units = solve_triangular(lower.T, sketch / np.linalg.norm(sketch, axis=0), check_finite=False)
    shares, turn = np.linalg.eigh((units.T * priors) @ units)
    return np.linalg.solve(curvature, lower @ (sketch @ turn)), shares.clip(0, 1)


@kernel
def _add_products(
    values: Floats, places: Ints, setting: Ints, weights: Floats, grams: Floats
) -> None:
    """To the lower triangles. The last of the `values` is the child's."""
    own, last = len(values) - 1, len(values) + len(places) - 1
    columns, entries = np.arange(last + 1), np.ones(last + 1)
    columns[last] = grams.shape[1] - 1
    for row, weight in enumerate(weights):
        for i in range(own):
            entries[i] = values[i, row]
        for i in range(len(places)):
            columns[own + i] = places[i, row]
        entries[last], gram = values[own, row], uint64(setting[row])
        for i in range(last + 1):
            column, weighted = uint64(columns[i]), weight * entries[i]
            for j in range(i + 1):
                grams[gram, column, uint64(columns[j])] += weighted * entries[j]
