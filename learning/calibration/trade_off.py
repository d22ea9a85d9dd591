"""What each threshold on one class's probability flags among the held-out rows."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...reasoning._jit.compiler import Flags, Floats
from .weights import effective_rows


class TradeOff(NamedTuple):
    """By falling threshold, down to 0. A row is flagged if its probability is at least that."""

    thresholds: Floats
    lowest: Floats  # the least probability that each flags
    hits: Floats  # the share of all rows that are flagged and of the class
    flagged: Floats
    positives: float  # effective rows of the class
    rows: float  # and in all

    @classmethod
    def of(
        cls,
        probabilities: Floats,
        is_positive: Flags,
        weights: Floats,
        groups: NDArray[np.integer] | None,
        points: int,
    ) -> Self:
        """Of more than so many `points`, some are kept. Their counts are exact."""
        order = np.argsort(-probabilities)
        falling, own = probabilities[order], weights * is_positive
        ends = np.flatnonzero(np.diff(falling, append=-1))  # Tied rows are flagged together.
        # Halfway to the next value, so that rounding cannot put a tie on the wrong side.
        thresholds = np.append((falling[ends[:-1]] + falling[ends[:-1] + 1]) / 2, 0)
        hits, flagged = np.cumsum(own[order])[ends], np.cumsum(weights[order])[ends]
        hits, flagged = hits / flagged[-1], flagged / flagged[-1]
        kept = np.arange(len(ends))
        if len(ends) > points:
            path = (hits / (hits[-1] or 1) + np.sqrt(flagged)) / 2
            kept = np.unique(np.searchsorted(path, np.linspace(0, 1, points)))
            kept[-1] = len(ends) - 1
        sizes = effective_rows(own, groups), effective_rows(weights, groups)
        return cls(thresholds[kept], falling[ends[kept]], hits[kept], flagged[kept], *sizes)

    @property
    def share(self) -> float:
        """Of the class among the rows."""
        return float(self.hits[-1])

    @property
    def recall(self) -> Floats:
        return self.hits / (self.share or np.nan)

    @property
    def precision(self) -> Floats:
        return (self.hits / self.flagged).clip(max=1)

    def at(self, threshold: float) -> tuple[float, float]:
        """The hits and the share flagged, of the points whose probability is at least that."""
        count = np.count_nonzero(self.lowest >= threshold)
        return (float(self.hits[count - 1]), float(self.flagged[count - 1])) if count else (0, 0)

    def to_frame(self) -> pd.DataFrame:
        figures = {"recall": self.recall, "precision": self.precision, "flagged": self.flagged}
        return pd.DataFrame({"threshold": self.thresholds} | figures)

    def is_sound(self) -> bool:
        figures = np.array([self.thresholds, self.lowest, self.hits, self.flagged])
        return (
            bool(((figures >= 0) & (figures <= 1 + 1e-9)).all() and self.flagged.min() > 0)
            and bool((np.diff(self.thresholds) <= 0).all())
            and 0 <= self.positives < np.inf
            and 0 < self.rows < np.inf
        )
