"""A leaderboard in a few honest sentences."""

from typing import Any

import numpy as np
import pandas as pd

from ...datasets.errors import counted
from .results import CrossValidation
from .scores import SCORES, percent
from .tasks import Task
from .uncertainty import LEVEL

_MOST_NAMED = 3
_FOLDS_FOR_POWER = 5
LOPSIDED = 0.1  # accuracy less balanced accuracy


def describe(
    task: Task, scores: CrossValidation, board: pd.DataFrame, best: str, baseline: str
) -> str:
    scoring = str(board.columns[0])
    score, target = SCORES[scoring], task.y.name
    own, low, high = (score.text(board[key][best]) for key in (scoring, "low", "high"))
    usual = "median" if scoring == "mae" else "mean"
    guess = f"always guessing the {usual if task.regression else 'commonest class'}"
    against = (
        f"(95% interval {low} to {high}), against {score.text(board[scoring][baseline])} for "
        f"{'guessing blindly' if scoring in ('roc_auc', 'log_loss') else guess}"
    )
    if (board["p_baseline"] < LEVEL).any():
        feat = (
            f"in {own} of held-out rows"
            if scoring == "accuracy"
            else f"in held-out rows with {_with_article(score.title)} of {own}"
        )
        sentences = [f"{best} predicts {target} {feat} {against}.", _rivals(board)]
    else:
        folds = len(scores.folds) // len(board)
        is_ahead = score.sign * (board[scoring][best] - board[scoring][baseline]) > 0
        verdict = (
            f"{counted(folds, 'fold')} cannot show whether a model"
            if is_ahead and folds < _FOLDS_FOR_POWER
            else "No model clearly"
        )
        sentences = [
            f"{verdict} beats the baseline at predicting {target}: the best, {best}, has "
            f"{_with_article(score.title)} of {own} {against}."
        ]
    if not task.regression:
        sentences.append(_imbalance(scores, scoring, best, baseline))
    return " ".join(filter(None, [*sentences, *_leaks(task)]))


def _with_article(title: str) -> str:
    return {"RMSE": "a typical error (RMSE)", "accuracy": "an accuracy"}.get(title, f"a {title}")


def _rivals(board: pd.DataFrame) -> str:
    tied = board.index[board["p_best"] >= LEVEL].tolist()
    others = board.index[board["p_best"].notna()].tolist()
    if not others:
        return ""
    if not tied:
        return f"It is clearly ahead of {others[0] if len(others) == 1 else 'the other models'}."
    share = "any" if tied == others else len(tied)
    rivals = (
        _named(tied) if len(tied) <= _MOST_NAMED else f"{share} of the {len(others)} other models"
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
    sure = [name for name, leak in task.leaks.items() if leak.is_sure]
    left_out = task.leaks_left_out
    sentences = []
    if left_out:
        sentences.append(f"This is without {_named(left_out)}, which would leak the answer.")
    if used := [name for name in sure if name not in left_out]:
        sentences.append(f"But this uses {_named(used)}, which may leak the answer.")
    return sentences


def _named(names: list[Any]) -> str:
    *firsts, last = [*map(str, names[:_MOST_NAMED])] + (
        [f"{len(names) - _MOST_NAMED:,} more"] if len(names) > _MOST_NAMED else []
    )
    return f"{', '.join(firsts)} and {last}" if firsts else last
