"""ROC, precision-recall and calibration curves of held-out predictions.

ROC curves are drawn in each fold and averaged vertically (Fawcett, An Introduction to ROC
Analysis, 2006), so the area under the mean curve is the mean of the folds' areas.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv
from sklearn import metrics

from ...datasets.errors import InputError
from ...reasoning.compute.compiling import Flags, Floats
from .scores import MOST_RANKED_CLASSES, Outcome, two_sided_folds

_BINS = 10
ONE_SIDED_FOLDS = (
    "There is no ROC AUC or curve: no fold holds out rows of two classes, and scores from "
    "different folds' models cannot be compared. Use fewer, larger folds for them."
)


class Ranking(NamedTuple):
    """One repeat's held-out rows, with one class set against the rest."""

    is_own: Flags
    support: Floats
    fold_ends: tuple[int, ...]


Curve = Callable[[list[Ranking]], pd.DataFrame | None]


def by_class(curve: Curve, repeats: Sequence[Outcome], labels: NDArray[Any]) -> pd.DataFrame:
    """The curve of each judged class against the rest."""
    if not repeats[0].judged:
        raise InputError(
            "A curve needs probabilities or decision values, and held-out rows of 2 to "
            f"{MOST_RANKED_CLASSES} classes."
        )
    curves = {}
    for place, code in enumerate(repeats[0].judged):
        rankings = [Ranking(x.actual == code, x.support[:, place], x.fold_ends) for x in repeats]
        if (points := curve(rankings)) is not None:
            curves[labels[code]] = points
    if not curves:
        raise InputError(ONE_SIDED_FOLDS)
    table = pd.concat(curves.values(), ignore_index=True)
    table.insert(0, "class", pd.Index(list(curves)).repeat([len(x) for x in curves.values()]))
    return table


def roc(rankings: list[Ranking]) -> pd.DataFrame | None:
    """At each false positive rate, the folds' mean true positive rate and mean threshold."""
    curves, weights = [], []
    for is_own, support, fold_ends in rankings:
        folds = two_sided_folds(is_own, fold_ends)
        curves += [metrics.roc_curve(is_own[f], support[f], drop_intermediate=False) for f in folds]
        sizes = np.array([fold.stop - fold.start for fold in folds])
        weights += list(sizes / sizes.sum())
    if not curves:
        return None
    rates = np.unique(np.concatenate([curve[0] for curve in curves]))
    # A curve may rise straight up at a rate, so each rate has a foot and a top.
    points = np.zeros((len(rates), 2, 2))
    for curve, weight in zip(curves, weights, strict=True):
        points[:, 0] += weight * _points_at(rates, curve, "left")
        points[:, 1] += weight * _points_at(rates, curve, "right")
    true, thresholds = points.reshape(-1, 2).T / sum(weights)
    thresholds[0] = np.inf
    table = {"false_positive_rate": rates.repeat(2), "true_positive_rate": true.round(14)}
    return pd.DataFrame(table).assign(threshold=thresholds).drop_duplicates(list(table))


def _points_at(rates: Floats, curve: tuple[Floats, ...], side: Literal["left", "right"]) -> Floats:
    """One curve's true positive rate and threshold, as each rate is approached from one side."""
    false, true, thresholds = curve
    after = np.searchsorted(false, rates, side).clip(1, len(false) - 1)
    before = after - 1
    width, along = false[after] - false[before], np.full(len(rates), float(side == "right"))
    np.divide(rates - false[before], width, out=along, where=width > 0)
    reached = np.where(along > 0, after, before).clip(min=1)  # The first threshold is infinite.
    height = true[before] + along * (true[after] - true[before])
    return np.column_stack([height, thresholds[reached]])


def precision_recall(rankings: list[Ranking]) -> pd.DataFrame | None:
    """The points of the mean ROC curve, at the class's share of the held-out rows.

    A mean of the folds' own precisions would flatter a class that has few rows in each.
    """
    if (points := roc(rankings)) is None:
        return None
    points, share = points.iloc[1:], np.mean([x.is_own.mean() for x in rankings])
    recall = points["true_positive_rate"]
    flagged = share * recall + (1 - share) * points["false_positive_rate"]
    return pd.DataFrame(
        {"recall": recall, "precision": share * recall / flagged, "threshold": points["threshold"]}
    )


def areas(rankings: list[Ranking]) -> pd.DataFrame | None:
    points, precisions = roc(rankings), precision_recall(rankings)
    if points is None or precisions is None:
        return None
    area = metrics.auc(points["false_positive_rate"], points["true_positive_rate"])
    average = np.diff(precisions["recall"], prepend=0) @ precisions["precision"]
    return pd.DataFrame({"roc_auc": [area], "average_precision": average})


def calibration(rankings: list[Ranking]) -> pd.DataFrame:
    """The first repeat in ten bins of equal width, with Clopper and Pearson's 95% intervals."""
    is_own, chances, _ = rankings[0]
    bins = np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], chances)
    rows, hits, sums = (np.bincount(bins, weights) for weights in (None, is_own, chances))
    rows, hits, sums = rows[rows > 0], hits[rows > 0], sums[rows > 0]
    return pd.DataFrame(
        {
            "predicted": sums / rows,
            "observed": hits / rows,
            "low": np.where(hits, betaincinv(np.maximum(hits, 1), rows - hits + 1, 0.025), 0),
            "high": np.where(
                hits < rows, betaincinv(hits + 1, np.maximum(rows - hits, 1), 0.975), 1
            ),
            "rows": rows,
        }
    )
