"""What each threshold on one class's probability flags among the held-out rows."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtri, logit

from ...reasoning._jit.compiler import Flags, Floats, Ints
from .weights import effective_rows

_NEAR = 0.25  # in log odds
_BY_CHANCE = 0.05  # how seldom sampling alone may pass for a spread
_LEAF_ROWS, _LEAF_SHARE = 5, 0.05  # of a fold: so many tied rows are a large leaf


class TradeOff(NamedTuple):
    """By falling threshold, down to 0. A row is flagged if its probability is at least that."""

    thresholds: Floats
    lowest: Floats  # the least probability that each flags
    hits: Floats  # the share of all rows that are flagged and of the class
    flagged: Floats
    spreads: Floats  # of the recall, the precision and the share flagged, from model to model
    positives: float  # effective rows of the class
    rows: float  # and in all

    @classmethod
    def of(
        cls,
        probabilities: Floats,
        is_positive: Flags,
        weights: Floats,
        folds: NDArray[np.integer],
        groups: NDArray[np.integer] | None,
        points: int,
    ) -> Self:
        """Of more than so many `points`, some are kept. Their counts are exact."""
        order = np.argsort(-probabilities, kind="stable")
        own = weights * is_positive
        positives, rows = effective_rows(own, groups), effective_rows(weights, groups)
        falling, folds, total = probabilities[order], folds[order], weights.sum()
        own, weights = own[order] / total, weights[order] / total
        ends = _last_flagged(falling, own, weights, points)
        # Halfway to the next value, so that rounding cannot put a tie on the wrong side.
        thresholds = np.append((falling[ends[:-1]] + falling[ends[:-1] + 1]) / 2, 0)
        hits, flagged = _sums_by_fold(own, folds, ends), _sums_by_fold(weights, folds, ends)
        by_figure = [
            _between_models(hits, hits[:, -1:], positives),
            _between_models(hits, flagged, rows * flagged.sum(axis=0)),
            _between_models(flagged, flagged[:, -1:], rows),
        ]
        # A smooth model that is refitted varies less than the folds' did, and needs no margin.
        tied = ends + 1 - np.searchsorted(-falling, -falling[ends])
        is_leaf = tied >= max(_LEAF_ROWS, _LEAF_SHARE * len(order) / len(hits))
        spreads = _nearby(np.array(by_figure) * is_leaf, thresholds)
        sums = hits.sum(axis=0), flagged.sum(axis=0).clip(max=1)
        return cls(thresholds, falling[ends], *sums, spreads, positives, rows)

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

    def at(self, threshold: float) -> tuple[float, float, Floats]:
        """The hits, the share flagged and the spreads, of the points at or above a threshold."""
        if not (count := np.count_nonzero(self.lowest >= threshold)):
            return 0, 0, np.zeros(3)
        return self.hits[count - 1], self.flagged[count - 1], self.spreads[:, count - 1]

    def to_frame(self) -> pd.DataFrame:
        figures = {"recall": self.recall, "precision": self.precision, "flagged": self.flagged}
        return pd.DataFrame({"threshold": self.thresholds} | figures)

    def is_sound(self) -> bool:
        figures = np.array([self.thresholds, self.lowest, self.hits, self.flagged, *self.spreads])
        return (
            bool(((figures >= 0) & (figures <= 1 + 1e-9)).all() and self.flagged.min() > 0)
            and bool((np.diff(self.thresholds) <= 0).all())
            and len(self.spreads) == 3
            and 0 <= self.positives < np.inf
            and 0 < self.rows < np.inf
        )


def _last_flagged(falling: Floats, own: Floats, weights: Floats, points: int) -> Ints:
    """For each threshold, the place of the last row that it flags. Tied rows go together."""
    ends = np.flatnonzero(np.diff(falling, append=-1))
    if len(ends) <= points:
        return ends
    path = np.cumsum(own)[ends] / (own.sum() or 1) + np.sqrt(np.cumsum(weights)[ends])
    kept = np.searchsorted(path, np.linspace(0, path[-1], points)[:-1])
    return np.unique(np.append(ends[kept], ends[-1]))


def _sums_by_fold(values: Floats, folds: NDArray[np.integer], ends: Ints) -> Floats:
    """By fold and threshold, of the rows that are flagged."""
    points = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=-1))
    sums = np.bincount(folds * len(ends) + points, values, (folds.max() + 1) * len(ends))
    return sums.reshape(-1, len(ends)).cumsum(axis=1, dtype=np.float64)


def _between_models(parts: Floats, wholes: Floats, rows: Any) -> Floats:
    """By threshold, the standard deviation of a share among the folds, beyond that of sampling.

    The model that is fitted to every row is one more such model. It matters for a tree, whose large
    leaf may fall on either side of a threshold.
    """
    if (freedom := np.count_nonzero(wholes[:, -1]) - 1) < 1:
        return np.zeros(parts.shape[1])
    whole = wholes.sum(axis=0)
    share = parts.sum(axis=0) / whole
    squares = ((parts - share * wholes) ** 2 / wholes.clip(min=1e-300)).sum(axis=0) / whole
    by_chance = share * (1 - share) / rows * chdtri(freedom, _BY_CHANCE)
    return np.sqrt(((squares - by_chance) * (freedom + 1) / freedom).clip(min=0))  # type: ignore[no-any-return]


def _nearby(spreads: Floats, thresholds: Floats) -> Floats:
    """The largest at any threshold near each, as a leaf may lie a little beyond all the folds'."""
    places = -logit(thresholds)
    ends = [
        np.searchsorted(places, places - _NEAR),
        np.searchsorted(places, places + _NEAR, "right"),
    ]
    padded = np.pad(spreads, [(0, 0), (0, 1)])
    return np.maximum.reduceat(padded, np.column_stack(ends).ravel(), axis=1)[:, ::2]
