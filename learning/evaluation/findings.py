"""A leaderboard in a few honest sentences."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import counted
from .cross_validation_result import CrossValidation
from .metrics import METRICS, percent
from .tasks import Task
from .uncertainty import SIGNIFICANCE

_MOST_NAMED = 3
_FOLDS_FOR_POWER = 5
LOPSIDED = 0.1  # accuracy less balanced accuracy
# Near perfect: this share of a blind guess's errors removed, of at least so many, or this AUC.
_ERRORS_REMOVED, _LEAST_ERRORS, _PERFECT_AUC = 0.98, 10, 0.999


def describe(
    task: Task,
    scores: CrossValidation,
    in_time: CrossValidation | None,
    board: pd.DataFrame,
    has_rule: bool,
) -> str:
    scoring, best, baseline = scores.scoring, scores.best, str(scores.baseline)
    score, target = METRICS[scoring], task.y.name
    value, low, high = (score.text(board[key][best]) for key in (scoring, "low", "high"))
    usual = "median" if scoring == "mae" else "mean"
    guess = f"always guessing the {usual if task.regression else 'commonest class'}"
    against = (
        f"(95% interval {low} to {high}), against {score.text(board[scoring][baseline])} for "
        f"{'guessing blindly' if scoring in ('roc_auc', 'log_loss') else guess}"
    )
    if (board["p_baseline"] < SIGNIFICANCE).any():
        claim = (
            f"in {value} of held-out rows"
            if scoring == "accuracy"
            else f"in held-out rows with {_with_article(score.title)} of {value}"
        )
        sentences = [
            f"{best} predicts {target} {claim} {against}.",
            _rivals(board, best, score.sign),
        ]
    else:
        folds = len(scores._plan.folds)
        is_ahead = score.sign * (board[scoring][best] - board[scoring][baseline]) > 0
        verdict = (
            f"{counted(folds, 'fold')} cannot show whether a model"
            if is_ahead and folds < _FOLDS_FOR_POWER
            else "No model clearly"
        )
        sentences = [
            f"{verdict} beats the baseline at predicting {target}: the best, {best}, has "
            f"{_with_article(score.title)} of {value} {against}.",
            "It does no better than that guess, so it is not worth shipping." * (not is_ahead),
        ]
    if has_rule and scoring != "balanced_accuracy":  # The rule has sentences of its own.
        sentences.append("That is before its decision rule." * (scoring == "accuracy"))
    elif not task.regression:
        sentences.append(_imbalance(scores, scoring, best, baseline))
    sentences += [_subjects(task, scores), _time_order(task, in_time, best), *_leaks(task)]
    if model := near_perfect(scores):
        whose = "A score" if model == best else f"{model}'s score,"
        sentences.append(f"{whose} so near perfect{',' * (model != best)} is likely a leak.")
    return " ".join(filter(None, sentences))


def _subjects(task: Task, scores: CrossValidation) -> str:
    if (subject := task.subject) is None:
        return ""
    if task.by_subject:
        return (
            f"The folds are cut by {subject.name}, which names {subject.codes.max() + 1:,} "
            "subjects and repeats, so this is the score on new subjects. To turn that off, set "
            "groups=False (--no-group)."
        )
    if not scores._plan.splits_a_group(subject.codes):
        return ""
    return (
        f"Rows of the same {subject.name} are both trained and tested on, so this is not the "
        "score on new subjects."
    )


def _time_order(task: Task, in_time: CrossValidation | None, best: str) -> str:
    if in_time is None or task.order is None:
        return ""
    score, values = METRICS[in_time.scoring], in_time.summary[in_time.scoring].dropna()
    opening = f"The rows are in time order, by {task.order.name}, but that is from shuffled folds."
    if best not in values:
        return f"{opening} In time order, {best} has no {score.title}."
    leader = in_time.best
    is_ahead = score.text(values[leader]) != score.text(values[best])
    return (
        f"{opening} Predicting later rows from earlier ones, {best} has "
        f"{_with_article(score.title)} of {score.text(values[best])}, against "
        f"{score.text(values[str(in_time.baseline)])} for the baseline"
        f"{f' and {score.text(values[leader])} for {leader}' if is_ahead else ''}."
    )


def near_perfect(scores: CrossValidation) -> str | None:
    """The highest model that leaves almost none of a blind guess's errors, if any does."""
    summary = scores.summary.loc[scores._ranked(scores.scoring).index.drop([scores.baseline])]
    actual = scores._first(None).actual
    errors = len(actual) - np.unique(actual, return_counts=True)[1].max()
    if errors < _LEAST_ERRORS:
        return None
    if "r2" in summary:
        is_near = summary["r2"] >= _ERRORS_REMOVED
    else:
        removed = 1 - (1 - summary["accuracy"]) * len(actual) / errors
        is_near = (removed >= _ERRORS_REMOVED) | (summary["roc_auc"] >= _PERFECT_AUC)
    return next(iter(summary.index[is_near]), None)


def relied_on(importances: pd.Series) -> list[Hashable]:
    """The columns that matter at least a tenth as much as the first."""
    return importances.index[importances > max(0, importances.iloc[0] / 10)].tolist()


def too_good(model: str, columns: list[Hashable], target: Hashable) -> str:
    rests = f", and rests most on {named(columns)}" if columns else ""
    return (
        f"Check for a leak: {model} is near perfect{rests}. If {target} is worked out from a "
        "column, or known before it, name that column in drop. If rows belong together, name the "
        "column that joins them in groups."
    )


def _with_article(title: str) -> str:
    return {"RMSE": "a typical error (RMSE)", "accuracy": "an accuracy"}.get(title, f"a {title}")


def _rivals(board: pd.DataFrame, best: str, sign: int) -> str:
    # The winner may have been chosen on later rows, or have lost a little by calibration.
    leads = sign * (board.iloc[:, 0] - board.iloc[:, 0][best])
    if ahead := board.index[(board["p_best"] < SIGNIFICANCE) & (leads > 0)].tolist():
        return f"It is behind {named(ahead)} by that score."
    tied = board.index[board["p_best"] >= SIGNIFICANCE].tolist()
    others = board.index[board["p_best"].notna()].tolist()
    if not others:
        return ""
    if not tied:
        return f"It is clearly ahead of {others[0] if len(others) == 1 else 'the other models'}."
    share = "any" if tied == others else len(tied)
    rivals = (
        named(tied) if len(tied) <= _MOST_NAMED else f"{share} of the {len(others)} other models"
    )
    return f"The folds cannot tell it apart from {rivals}."


def _imbalance(scores: CrossValidation, scoring: str, best: str, baseline: str) -> str:
    accuracy, balanced = scores.summary["accuracy"], scores.summary["balanced_accuracy"]
    if scoring == "accuracy" and accuracy[best] - balanced[best] <= LOPSIDED:
        return ""
    counts = scores.confusion_matrix(best)
    recalls = (np.diag(counts) / counts.sum(axis=1)).dropna()
    least = recalls.min()
    share = f"{'only ' if least < 0.5 else ''}{percent(least)}" if least else "none"
    found = f"it finds {share} of the rows of class {recalls.idxmin()}"
    if scoring == "accuracy":
        return f"Averaged over the classes it is right in {percent(balanced[best])}, and {found}."
    return (
        f"Its accuracy is {percent(accuracy[best])}, where always guessing the commonest class "
        f"gives {percent(accuracy[baseline])}, and {found}."
    )


def _leaks(task: Task) -> list[str]:
    left_out = task.leaks_left_out
    sentences = []
    if left_out:
        sentences.append(f"This is without {named(left_out)}, which would leak the answer.")
    if used := task.leaks_used:
        sentences.append(f"But this uses {named(used)}, which may leak the answer.")
    return sentences


def named(names: list[Any]) -> str:
    *firsts, last = [*map(str, names[:_MOST_NAMED])] + (
        [f"{len(names) - _MOST_NAMED:,} more"] if len(names) > _MOST_NAMED else []
    )
    return f"{', '.join(firsts)} and {last}" if firsts else last
