"""Each metric as a way to place rows, and a way to measure between them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...datasets.encoded import Encoded
from ...datasets.errors import InputError, require_choice, require_number
from ...datasets.labels import BLANK
from ...datasets.schema import Schema
from ...reasoning.compute.compiling import Floats
from ..soundness import has_form
from ..vectors.scaling import SCALES, table_scaling
from ..vectors.vectoriser import Vectoriser
from .candidates import Measure

_POWERS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": np.inf}
METRICS = ("auto", *_POWERS, "minkowski", "cosine", "hamming", "gower")


@dataclass(frozen=True, eq=False)
class Space:
    metric: str | Callable[..., float]
    scale: str | None
    measure: Measure
    origin: Floats  # by column
    vectoriser: Vectoriser | None  # for cosine

    @classmethod
    def learn(cls, table: Encoded, metric: Any, p: float, scale: str | None) -> Self:
        numeric = table.schema.numeric
        if not callable(metric):
            require_choice("metric", metric, METRICS)
        require_choice("scale", scale, ("auto", *SCALES))
        if metric == "auto":
            metric = "euclidean" if (numeric | (table.schema.cards == 0)).all() else "gower"
        if metric == "minkowski" and p != np.inf:
            require_number("p", p, least=1)
        is_mean = metric in ("gower", "hamming")
        if metric == "gower":
            scale = "minmax"
        elif scale == "auto":
            scale = "standard" if metric in (*_POWERS, "minkowski") else None
        if metric == "cosine":
            vectoriser = Vectoriser.learn(table, scale, plain=True)
            width = vectoriser.width + 2
            return cls(
                metric,
                scale,
                Measure(2.0, False, np.ones(width), np.zeros(width, bool)),
                np.zeros(width),
                vectoriser,
            )
        scaling, origin, factors = (
            table_scaling(table, scale),
            np.zeros(len(numeric)),
            np.ones(len(numeric)),
        )
        origin[numeric], factors[numeric] = scaling.origin, scaling.factor
        power = (
            1.0 if is_mean else float(_POWERS.get(metric, p)) if isinstance(metric, str) else 2.0
        )
        return cls(
            metric,
            scale,
            Measure(power, is_mean, factors, ~numeric | (metric == "hamming")),
            origin,
            None,
        )

    def place(self, table: Encoded, as_queries: bool) -> Floats:
        """A row for each row: its numbers and its categories' codes, with NaN for blanks."""
        if self.vectoriser:
            return _directions(self.vectoriser(table), as_queries)
        numeric = table.schema.numeric
        rows = np.empty((len(table), len(numeric)))
        if numeric.all():
            np.add(table.numbers.T, 0.0, out=rows)  # which turns -0 into 0
        else:
            rows[:, numeric] = table.numbers.T + 0.0
            rows[:, ~numeric] = np.where(table.codes == BLANK, np.nan, table.codes).T
        if as_queries and (abs(rows) > 1e150 / np.maximum(self.measure.factors, 1)).any():
            raise InputError("A number is too far from those in training to measure. Check it.")
        return (rows - self.origin) * self.measure.factors if callable(self.metric) else rows

    def reported(self, distances: Floats) -> Floats:
        return distances**2 / 2 if self.vectoriser else distances

    def is_sound(self, schema: Schema, points: Floats) -> bool:
        width = self.vectoriser.width + 2 if self.vectoriser else len(schema.names)
        return (
            (not self.vectoriser or self.vectoriser.is_sound(schema))
            and has_form(points, np.float64, len(points), width)
            and has_form(self.measure.factors, np.float64, width)
            and has_form(self.measure.is_label, np.bool_, width)
            and self.measure.power >= 1
            and bool(np.all((self.measure.factors >= 0) & (self.measure.factors < np.inf)))
            and not np.isinf(points).any()
        )


def _directions(vectors: Floats, as_queries: bool) -> Floats:
    """Between unit vectors, half the squared distance is the cosine distance.

    A zero vector gets an axis to itself, and so is at a right angle to everything.
    """
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    directions = np.zeros((len(vectors), vectors.shape[1] + 2))
    np.divide(vectors, np.where(lengths > 0, lengths, 1)[:, None], out=directions[:, :-2])
    directions[lengths == 0, -1 - as_queries] = 1
    return directions
