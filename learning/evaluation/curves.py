"""ROC, precision-recall and calibration curves of held-out predictions.

A curve that ranks rows is drawn in each fold, and the folds' curves are averaged vertically. So
the area under the ROC curve is the mean of the folds' areas. A curve costs a sort of each fold.

See Fawcett, An Introduction to ROC Analysis, 2006.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics

from ...datasets._base.errors import InputError
from ...reasoning._jit.compiler import Flags, Floats
from .calibration import calibration_bins, calibration_sums, reliability
from .metrics import MOST_RANKED_CLASSES, Predictions, two_sided_folds

ONE_SIDED_FOLDS = (
    "There is no ROC AUC or curve: no fold holds out rows of two classes, and scores from "
    "different folds' models cannot be compared. Use fewer, larger folds for them."
)


class Ranking(NamedTuple):
    """One repeat's held-out rows, with one class set against the rest."""

    is_positive: Flags
    scores: Floats
    weights: Floats
    fold_ends: tuple[int, ...]


Curve = Callable[[list[Ranking]], pd.DataFrame | None]


def by_class(curve: Curve, repeats: Sequence[Predictions], labels: NDArray[Any]) -> pd.DataFrame:
    """The curve of each positive class against the rest."""
    if not repeats[0].positive_classes:
        raise InputError(
            "A curve needs probabilities or decision values, and held-out rows of 2 to "
            f"{MOST_RANKED_CLASSES} classes."
        )
    curves = {}
    weights = [np.ones(len(x.actual)) if x.weights is None else x.weights for x in repeats]
    for place, code in enumerate(repeats[0].positive_classes):
        rankings = [
            Ranking(x.actual == code, x.scores[:, place], row_weights, x.fold_ends)
            for x, row_weights in zip(repeats, weights, strict=True)
        ]
        if (points := curve(rankings)) is not None:
            curves[labels[code]] = points
    if not curves:
        raise InputError(ONE_SIDED_FOLDS)
    table = pd.concat(curves.values(), ignore_index=True)
    table.insert(0, "class", pd.Index(list(curves)).repeat([len(x) for x in curves.values()]))
    return table


def roc(rankings: list[Ranking]) -> pd.DataFrame | None:
    """At each false positive rate, the folds' mean true positive rate and mean threshold."""
    if (points := _mean_curve(rankings, _roc_points)) is None:
        return None
    return points.set_axis(["false_positive_rate", "true_positive_rate", "threshold"], axis=1)


def _roc_points(is_positive: Flags, scores: Floats, weights: Floats) -> tuple[Floats, ...]:
    return tuple(
        metrics.roc_curve(is_positive, scores, sample_weight=weights, drop_intermediate=False)
    )


def precision_recall(rankings: list[Ranking]) -> pd.DataFrame | None:
    """As the same share of each fold's rows is flagged, from its highest down.

    A mean of the folds' own precisions would flatter a class that has few rows in each.
    """
    if (points := _mean_curve(rankings, _gain_points)) is None:
        return None
    flagged, hits, thresholds = points.to_numpy()[1:].T
    recall, precision = hits / hits[-1], (hits / flagged).clip(max=1)
    return pd.DataFrame({"recall": recall, "precision": precision, "threshold": thresholds})


def _gain_points(is_positive: Flags, scores: Floats, weights: Floats) -> tuple[Floats, ...]:
    """The rows flagged and those flagged rightly, as shares of the fold, and the thresholds."""
    negated, levels = np.unique(-scores, return_inverse=True)
    flagged, hits = (np.bincount(levels + 1, x).cumsum() for x in (weights, weights * is_positive))
    return flagged / flagged[-1], hits / flagged[-1], np.append(np.inf, -negated)


def _mean_curve(
    rankings: list[Ranking], points_of: Callable[[Flags, Floats, Floats], tuple[Floats, ...]]
) -> pd.DataFrame | None:
    """Each x of any fold, with the mean y and threshold. A repeat's folds count by their rows."""
    curves, weights = [], []
    for is_positive, scores, row_weights, fold_ends in rankings:
        folds = two_sided_folds(is_positive, fold_ends)
        curves += [points_of(is_positive[x], scores[x], row_weights[x]) for x in folds]
        sizes = np.array([fold.stop - fold.start for fold in folds])
        weights += list(sizes / sizes.sum())
    if not curves:
        return None
    places = np.unique(np.concatenate([x for x, _, _ in curves]))
    # A curve may rise straight up, so each place has a foot and a top.
    points = np.zeros((len(places), 2, 2))
    for curve, weight in zip(curves, weights, strict=True):
        points[:, 0] += weight * _points_at(places, curve, "left")
        points[:, 1] += weight * _points_at(places, curve, "right")
    heights, thresholds = points.reshape(-1, 2).T / sum(weights)
    thresholds[0] = np.inf
    is_new = np.ones(len(heights), bool)
    is_new[1::2] = heights[1::2] > heights[::2] + 1e-14
    table = {"x": places.repeat(2), "y": heights.clip(max=1), "threshold": thresholds}
    return pd.DataFrame(table)[is_new]


def _points_at(places: Floats, curve: tuple[Floats, ...], side: Literal["left", "right"]) -> Floats:
    """One curve's height and threshold, as each place is approached from one side."""
    x, y, thresholds = curve
    after = np.searchsorted(x, places, side).clip(1, len(x) - 1)
    before = after - 1
    width, along = x[after] - x[before], np.full(len(places), float(side == "right"))
    np.divide(places - x[before], width, out=along, where=width > 0)
    reached = np.where(along > 0, after, before).clip(min=1)  # The first threshold is infinite.
    return np.column_stack([y[before] + along * (y[after] - y[before]), thresholds[reached]])


def areas(rankings: list[Ranking]) -> pd.DataFrame | None:
    points, precisions = roc(rankings), precision_recall(rankings)
    if points is None or precisions is None:
        return None
    area = metrics.auc(points["false_positive_rate"], points["true_positive_rate"])
    average = np.diff(precisions["recall"], prepend=0) @ precisions["precision"]
    return pd.DataFrame({"roc_auc": [area], "average_precision": average})


def calibration(rankings: list[Ranking]) -> pd.DataFrame:
    """Of the first repeat. Unequal weights leave a bin with fewer effective rows (Kish)."""
    is_positive, probabilities, weights, _ = rankings[0]
    bins = calibration_bins(probabilities)
    to_effective_rows = np.bincount(bins, weights)[bins] / np.bincount(bins, weights**2)[bins]
    return reliability(calibration_sums(probabilities, is_positive, weights * to_effective_rows))
