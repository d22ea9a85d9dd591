"""Accuracy, balanced accuracy, log loss, ROC AUC, RMSE and MAE of held-out predictions.

Each is written as the mean of a contribution from each row, which gives it a standard error and a
paired test. For the AUC those are DeLong's, at the cost of one sort. A fold of one row, or one that
lacks a class, has contributions too.

See DeLong, DeLong and Clarke-Pearson, Comparing the Areas under Two or More Correlated Receiver
Operating Characteristic Curves, 1988.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...reasoning._jit.compiler import Flags, Floats

# A wrong prediction made with certainty costs 36, not infinity, as in scikit-learn.
_LEAST_PROBABILITY = np.finfo(np.float64).eps
MOST_RANKED_CLASSES = 30


class Predictions(NamedTuple):
    """One model on some rows. Classes are codes."""

    actual: NDArray[Any]
    predicted: NDArray[Any]
    probability: Floats  # given to the actual class; NaN without predict_proba
    # By row and positive class: a probability or a decision value. It may have no columns.
    scores: Floats
    positive_classes: tuple[int, ...] = ()  # those that are set against the rest
    fold_ends: tuple[int, ...] = ()  # if several folds are pooled, where each but the last ends
    fit_time: float = 0.0
    predict_time: float = 0.0
    warnings: frozenset[type] = frozenset()
    weights: Floats | None = None
    # By row and class, while `evaluate` chooses: probabilities, or else decision values.
    answers: Floats | None = None

    @property
    def has_probabilities(self) -> bool:
        return not np.isnan(self.probability[0])


def pool(folds: Sequence[Predictions]) -> Predictions:
    fields = ("actual", "predicted", "probability", "scores", "weights", "answers")
    by_row = [x for x in fields if all(getattr(fold, x) is not None for fold in folds)]
    joined: dict[str, Any] = {x: np.concatenate([getattr(f, x) for f in folds]) for x in by_row}
    ends = np.cumsum([len(fold.actual) for fold in folds])[:-1]
    return folds[0]._replace(**joined, fold_ends=tuple(ends))


def positive_classes_of(actual: NDArray[Any]) -> tuple[int, ...]:
    """The classes to set against the rest. Of two it is the rarer, or in a tie the later."""
    sizes = np.bincount(actual)
    if len(sizes) == 2:
        return (int(sizes[1] <= sizes[0]),)
    return tuple(range(len(sizes))) if len(sizes) <= MOST_RANKED_CLASSES else ()


def _mean(values: Floats, weights: Floats | None) -> Floats:
    """Each row's contribution to a weighted mean, to first order."""
    if weights is None:
        return values
    mean = np.average(values, weights=weights)
    contributions: Floats = mean + (values - mean) * weights / weights.mean()
    return contributions


def _is_right(predictions: Predictions) -> Floats:
    return np.equal(predictions.actual, predictions.predicted).astype(np.float64)  # type: ignore[no-any-return]


def _accuracy(predictions: Predictions) -> Floats:
    return _mean(_is_right(predictions), predictions.weights)


def _log_loss(predictions: Predictions) -> Floats:
    losses = np.abs(np.log(np.maximum(predictions.probability, _LEAST_PROBABILITY)))
    return _mean(losses, predictions.weights)


def _balanced_accuracy(predictions: Predictions) -> Floats:
    return _mean_of_means(_is_right(predictions), predictions.actual, predictions.weights)


def _mean_of_means(values: Floats, classes: NDArray[Any], weights: Floats | None) -> Floats:
    """Each row's contribution to the mean of the classes' means, to first order."""
    weights = np.ones(len(values)) if weights is None else weights
    sizes = np.bincount(classes, weights)
    means = np.bincount(classes, values * weights) / np.where(sizes > 0, sizes, 1)
    leverage = len(classes) / np.count_nonzero(sizes) * weights / sizes[classes]
    contributions: Floats = means[sizes > 0].mean() + (values - means[classes]) * leverage
    return contributions


def _auc(predictions: Predictions) -> Floats:
    """The mean over the positive classes, each against the rest."""
    by_class = [
        auc_contributions(
            predictions.actual == code, scores, predictions.fold_ends, predictions.weights
        )
        for code, scores in zip(predictions.positive_classes, predictions.scores.T, strict=True)
    ]
    defined = [x for x in by_class if not np.isnan(x[0])]
    return np.mean(defined, axis=0) if defined else np.full(len(predictions.actual), np.nan)


def two_sided_folds(is_positive: Flags, fold_ends: tuple[int, ...]) -> list[slice]:
    """The folds that have rows both in and out of a class.

    Each fold's model has its own scale, so a row is only ever ranked against those of its fold.
    """
    edges = np.array([0, *fold_ends, len(is_positive)])
    positives = np.add.reduceat(is_positive, edges[:-1], dtype=np.intp)
    is_two_sided = (positives > 0) & (positives < np.diff(edges))
    return [slice(*edges[i : i + 2]) for i in np.flatnonzero(is_two_sided)]


def auc_contributions(
    is_positive: Flags,
    scores: Floats,
    fold_ends: tuple[int, ...] = (),
    weights: Floats | None = None,
) -> Floats:
    """Each row's contribution to the folds' mean ROC AUC, weighted by their rows."""
    contributions = np.full(len(is_positive), np.nan)
    weights = np.ones(len(scores)) if weights is None else weights
    for fold in two_sided_folds(is_positive, fold_ends):
        contributions[fold] = _delong_contributions(is_positive[fold], scores[fold], weights[fold])
    is_ranked = ~np.isnan(contributions)
    if is_ranked.all() or not is_ranked.any():
        return contributions
    # The other rows add nothing to the error, and the ranked ones count for that much more.
    auc = contributions[is_ranked].mean()
    contributions[~is_ranked] = auc
    contributions += (contributions - auc) * (1 / is_ranked.mean() - 1)
    return contributions


def _delong_contributions(is_positive: Flags, scores: Floats, weights: Floats) -> Floats:
    """From each row's placement value: the share of the other side that it is ranked past."""
    levels = np.unique(scores, return_inverse=True)[1]
    positives, negatives = (
        np.bincount(levels, side) / side.sum()
        for side in (weights * is_positive, weights * ~is_positive)
    )
    below = negatives.cumsum() - negatives / 2
    above = positives[::-1].cumsum()[::-1] - positives / 2
    placements = np.where(is_positive, below[levels], above[levels])
    # The AUC is the mean of either side alone, so both sides' errors count in full.
    auc = float(positives @ below)
    return 2 * _mean_of_means(placements, is_positive.astype(np.intp), weights) - auc


class Metric(NamedTuple):
    """A score, as the mean of its rows' contributions."""

    title: str
    contributions: Callable[[Predictions], Floats]
    is_share: bool = False  # from 0 to 1, and higher is better; the others are losses
    power: float = 1.0  # to which the mean is raised

    def of(self, predictions: Predictions) -> float:
        mean = self.contributions(predictions).mean()
        return float(np.clip(mean, 0, 1) if self.is_share else mean**self.power)

    @property
    def sign(self) -> int:
        return 1 if self.is_share else -1

    @property
    def is_percent(self) -> bool:
        return self.is_share and self.contributions is not _auc

    def text(self, value: float) -> str:
        if self.is_percent:
            return percent(value)
        if self.is_share or self.contributions is _log_loss:
            return three_places(value)
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:#.3g}".rstrip(".")


CLASSIFICATION_METRICS = {
    "accuracy": Metric("accuracy", _accuracy, is_share=True),
    "balanced_accuracy": Metric("balanced accuracy", _balanced_accuracy, is_share=True),
    "log_loss": Metric("log loss", _log_loss),
    "roc_auc": Metric("ROC AUC", _auc, is_share=True),
}
REGRESSION_METRICS = {
    "rmse": Metric("RMSE", lambda x: _mean((x.predicted - x.actual) ** 2, x.weights), power=0.5),
    "mae": Metric("mean absolute error", lambda x: _mean(abs(x.predicted - x.actual), x.weights)),
}
METRICS = CLASSIFICATION_METRICS | REGRESSION_METRICS


def metrics_for(regression: bool) -> dict[str, Metric]:
    return REGRESSION_METRICS if regression else CLASSIFICATION_METRICS


def all_scores(predictions: Predictions, regression: bool, with_auc: bool) -> dict[str, float]:
    wanted = (name for name in metrics_for(regression) if with_auc or name != "roc_auc")
    scores = {name: METRICS[name].of(predictions) for name in wanted}
    if regression:
        actual, weights = predictions.actual, predictions.weights
        variance = np.average((actual - np.average(actual, weights=weights)) ** 2, weights=weights)
        scores["r2"] = (
            round(1 - scores["rmse"] ** 2 / variance, 14) + 0.0 if np.ptp(actual) else np.nan
        )
    return scores


def carried(name: str, value: float, before: float, after: float) -> float:
    """A score, moved as another was: a share by the difference, and a loss by the ratio.

    >>> carried("accuracy", 0.5, 1.0, 0.75), carried("rmse", 3, 2, 4), carried("r2", 0.5, 0.75, 0.5)
    (0.25, 6.0, 0.0)
    """
    if name == "r2":
        return 1 - carried("rmse", 1 - value, 1 - before, 1 - after)
    if not before > 0 or np.isnan(after):
        return value
    is_share = METRICS[name].is_share
    return float(np.clip(value + after - before, 0, 1) if is_share else value * after / before)


def percent(share: float) -> str:
    """Rounding must not make anything look certain.

    >>> percent(0.5), percent(0.99999), percent(1)
    ('50.0%', '>99.9%', '100.0%')
    """
    text = f"{share:.1%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text) if 0 < share < 1 else text


def three_places(value: float) -> str:
    """
    >>> three_places(0.9996), three_places(1), three_places(4e-6)
    ('>0.999', '1.000', '<0.001')
    """
    text = f"{value:z.3f}"
    is_inside = 1e-12 < value < 1 - 1e-12
    return {"0.000": "<0.001", "1.000": ">0.999"}.get(text, text) if is_inside else text
