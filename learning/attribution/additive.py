"""A model's answers as a function of sums, and the rule that carries the terms through it.

Many models are sums on a scale of their own, such as log-odds, which a link then turns into the
answer. A calibration is a further link. Each score's terms are multiplied by the mean slope of the
answer by that score, along the straight path from the baseline to the row's scores. They then add
up to the change in the answer. With one score, the slope is that change over the score's.

See Aumann and Shapley, Values of Non-Atomic Games, 1974.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import leggauss

from ...datasets._base.errors import counted
from ...reasoning._base.limits import require_time
from ...reasoning._jit.compiler import Floats

Link = Callable[[Floats], Floats]

PROBABILITY, LOG_ODDS, SCORE, QUANTITY = "probability", "log-odds", "score", "quantity"
_NUDGE = 1e-7  # for a derivative by differences
_LEAST_POINTS, _MOST_POINTS = 8, 256


def require_affordable(rows: int, seconds_each: float) -> None:
    require_time(rows * seconds_each, f"Explaining {counted(rows, 'row')}", "Take fewer at a time")


@dataclass(frozen=True)
class Additive:
    """Some rows' scores, each of which is the baseline plus a term for each column.

    Shapley values are linear in the model. So `terms` takes a direction, by row and score, and
    gives those of the one weighted sum of the scores, by row and column, at the cost of one score.
    `words` takes the same, and gives the `row`, `column`, `word` and `term` of each word in a text.
    """

    baseline: Floats  # by score
    scores: Floats  # by row and score
    terms: Callable[[Floats], Floats]
    scale: str  # of the scores
    link: Link | None = None  # to the probabilities of the classes, or to the prediction
    is_exact: bool = True
    words: Callable[[Floats], pd.DataFrame] | None = None

    def answers(self, scores: Floats) -> Floats:
        return scores if self.link is None else self.link(scores)

    def then(self, link: Link) -> Self:
        """With a further link, such as a calibration."""
        return replace(self, link=lambda scores: link(self.answers(scores)))

    def linked(self, scale: str) -> Self:
        """On the scale of the answers."""
        if (link := self.link) is None:
            return self
        words = self.words

        def slopes(direction: Floats) -> Floats:
            return mean_slopes(link, self.baseline, self.scores, direction)

        return replace(
            self,
            baseline=link(self.baseline[None])[0],
            scores=link(self.scores),
            terms=lambda direction: self.terms(slopes(direction)),
            scale=scale,
            link=None,
            words=words and (lambda direction: words(slopes(direction))),
        )


def mean_slopes(link: Link, start: Floats, ends: Floats, direction: Floats) -> Floats:
    """By row and score: the mean gradient of `link` in that direction, from `start` to the row."""
    steps, slopes = ends - start, np.empty_like(ends)
    # Two classes have one degree of freedom, which the correction below settles alone.
    n_points = np.ones(len(ends), np.int64)
    if direction.shape[1] > 2:
        length = np.clip(np.ptp(steps, axis=1), _LEAST_POINTS, _MOST_POINTS)
        n_points = 2 ** np.ceil(np.log2(length)).astype(np.int64)
    for count in np.unique(n_points):
        rows, (points, weights) = n_points == count, leggauss(count)
        slopes[rows] = sum(
            weight / 2 * _gradient(link, start + (point + 1) / 2 * steps[rows], direction[rows])
            for point, weight in zip(points, weights, strict=True)
        )
    # What the quadrature missed is made up along the path, so that the terms add up exactly.
    missed = _dot(direction, link(ends) - link(start[None])) - _dot(slopes, steps)
    squared = _dot(steps, steps)
    slopes += steps * (missed / np.where(squared > _NUDGE**3, squared, np.inf))[:, None]
    return slopes


def centred(logs: Floats) -> Any:
    """Of the logs of the classes' probabilities, only the differences count."""
    return logs - logs.mean(axis=-1, keepdims=True)


def _gradient(link: Link, scores: Floats, direction: Floats) -> Floats:
    gradient, here = np.empty_like(scores), _dot(direction, link(scores))
    for place in range(scores.shape[1]):
        nudged, nudge = scores.copy(), _NUDGE * (1 + abs(scores[:, place]))
        nudged[:, place] += nudge
        gradient[:, place] = (_dot(direction, link(nudged)) - here) / nudge
    return gradient


def _dot(first: Floats, second: Floats) -> Any:
    return np.einsum("ij,ij->i", first, second)
