"""Scores of held-out predictions. A fold of one row, or one that lacks a class, has them too."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# A wrong prediction made with certainty costs 36, not infinity, as in scikit-learn.
_LEAST_CHANCE = np.finfo(np.float64).eps


class Outcome(NamedTuple):
    """One model on one fold. Classes are codes."""

    actual: NDArray[Any]
    predicted: NDArray[Any]
    chance: NDArray[np.float64]  # given to the actual class; NaN without predict_proba
    fit_time: float = 0.0
    predict_time: float = 0.0
    warnings: frozenset[type] = frozenset()


def pool(outcomes: list[Outcome]) -> Outcome:
    actual, predicted, chance, *_ = zip(*outcomes, strict=True)
    return Outcome(np.concatenate(actual), np.concatenate(predicted), np.concatenate(chance))


def class_scores(outcome: Outcome) -> dict[str, float]:
    right = outcome.actual == outcome.predicted
    sizes = np.bincount(outcome.actual)
    recalls = np.bincount(outcome.actual, right)[sizes > 0] / sizes[sizes > 0]
    return {
        "accuracy": right.mean(),
        "balanced_accuracy": recalls.mean(),
        "log_loss": abs(np.log(np.maximum(outcome.chance, _LEAST_CHANCE)).mean()),
    }


def number_scores(outcome: Outcome) -> dict[str, float]:
    errors, variance = outcome.predicted - outcome.actual, outcome.actual.var()
    squared = (errors**2).mean()
    r2 = 1 - squared / variance if variance else np.nan
    return {"rmse": np.sqrt(squared), "mae": abs(errors).mean(), "r2": r2}


def confusion_counts(outcome: Outcome, labels: NDArray[Any]) -> pd.DataFrame:
    size = len(labels)
    counts = np.bincount(
        outcome.actual.astype(np.intp) * size + outcome.predicted, minlength=size**2
    )
    return pd.DataFrame(
        {"actual": labels.repeat(size), "predicted": np.tile(labels, size), "count": counts}
    )
