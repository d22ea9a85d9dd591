"""ROC, precision-recall and calibration curves of held-out predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv
from sklearn import metrics

from ...datasets.errors import InputError
from ...reasoning.compute.compiling import Flags, Floats
from .scores import MOST_RANKED_CLASSES, Outcome, area_parts

_BINS = 10


def by_class(
    curve: Callable[[Flags, Floats], pd.DataFrame], outcome: Outcome, labels: NDArray[Any]
) -> pd.DataFrame:
    """The curve of each judged class against the rest."""
    curves = {
        labels[code]: curve(outcome.actual == code, support)
        for code, support in zip(outcome.judged, outcome.support.T, strict=True)
        if 0 < (outcome.actual == code).mean() < 1
    }
    if not curves:
        raise InputError(
            "A curve needs probabilities or decision values, and held-out rows of 2 to "
            f"{MOST_RANKED_CLASSES} classes."
        )
    table = pd.concat(curves.values(), ignore_index=True)
    table.insert(0, "class", pd.Index(list(curves)).repeat([len(x) for x in curves.values()]))
    return table


def roc(is_own: Flags, support: Floats) -> pd.DataFrame:
    false, true, thresholds = metrics.roc_curve(is_own, support)
    return pd.DataFrame(
        {"false_positive_rate": false, "true_positive_rate": true, "threshold": thresholds}
    )


def precision_recall(is_own: Flags, support: Floats) -> pd.DataFrame:
    precision, recall, thresholds = metrics.precision_recall_curve(is_own, support)
    table = {"recall": recall[:-1], "precision": precision[:-1], "threshold": thresholds}
    return pd.DataFrame(table)[::-1]


def areas(fold_ends: tuple[int, ...], is_own: Flags, support: Floats) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "roc_auc": [area_parts(is_own, support, fold_ends).mean()],
            "average_precision": metrics.average_precision_score(is_own, support),
        }
    )


def calibration(is_own: Flags, chances: Floats) -> pd.DataFrame:
    """Ten bins of equal width, each with Clopper and Pearson's 95% interval."""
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
