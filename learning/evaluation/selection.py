"""Chooses the model to ship, and says why."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...datasets._base.errors import InputError
from ...reasoning._jit.compiler import Floats
from .curves import ONE_SIDED_FOLDS
from .findings import LOPSIDED, named
from .metrics import METRICS
from .tasks import Task
from .trials import Trial
from .tuning import LEAST_ROWS, Tuned
from .uncertainty import SIGNIFICANCE

_FLATTERY = 0.05  # of a loss
_COMMONEST_SHARE = 0.8  # above which accuracy says little


class Choice(NamedTuple):
    winner: str
    leader: str  # by the ranking score alone
    recent: Trial | None = None  # the winner on the latest rows, if shuffled folds flatter
    displaced: str | None = None  # the shuffled folds' winner, if the latest rows chose another


def ranking_score(scoring: str | None, task: Task, trials: Mapping[str, Trial]) -> str:
    """As asked, if any learner has that score."""
    if task.regression:
        return scoring or "rmse"
    left = {name: list(x.calibrated) for name, x in trials.items() if not x.is_behind}
    scores = next(iter(trials.values())).experiment.tabulate(left)
    has = scores.summary.notna().any()
    if scoring is not None and not has[scoring]:
        why = ONE_SIDED_FOLDS * (scoring == "roc_auc" and ONE_SIDED_FOLDS in scores.notices)
        raise InputError(why or f"None of these learners has a {scoring} here. Rank by another.")
    if scoring is not None:
        return scoring
    top = scores.summary.iloc[scores.summary["accuracy"].argmax()]
    hides_a_class = top["accuracy"] - top["balanced_accuracy"] > LOPSIDED
    if not hides_a_class or task.y.value_counts(normalize=True).max() <= _COMMONEST_SHARE:
        return "accuracy"
    return "roc_auc" if has["roc_auc"] else "balanced_accuracy"


def choose(trials: Mapping[str, Trial]) -> Choice:
    """Of those that the folds cannot tell from the leader, the one with the best probabilities."""
    left = {name: trial for name, trial in trials.items() if not trial.is_behind}
    first = next(iter(left.values()))
    scores = first.experiment.tabulate({x: list(trial.calibrated) for x, trial in left.items()})
    board = scores.leaderboard(first.scoring)
    tied = board.index[~(board["p_best"] < SIGNIFICANCE) & board[first.scoring].notna()]
    return Choice(min(tied, key=lambda name: left[name].loss), board.index[0])


def reconsidered(
    choice: Choice, shuffled: Mapping[str, Trial], in_time: Mapping[str, Trial]
) -> Choice:
    """New rows will be later still, so the latest decide if the winner does worse on those."""
    recent = {name: trial.later_half() for name, trial in in_time.items()}
    if (own := recent.get(choice.winner)) is None or len(own.rows) < LEAST_ROWS:
        return choice
    first, losses = shuffled[choice.winner], np.empty(len(own.experiment.index))
    losses[first.rows] = first.losses
    gaps = own.losses - losses[own.rows]
    # Folds in time order have fewer rows to learn from, which alone costs a little.
    if not gaps.mean() > max(_FLATTERY * own.loss, 2 * _standard_error(gaps)):
        return choice
    best = min(recent, key=lambda name: recent[name].loss)
    gaps = own.losses - recent[best].losses
    if not gaps.mean() > _standard_error(gaps):
        return choice._replace(recent=own)
    return Choice(best, best, recent[best], choice.winner)


def _standard_error(gaps: Floats) -> float:
    return float(gaps.std() / np.sqrt(len(gaps)))


def reasons(
    choice: Choice, trial: Trial, tuned: Mapping[str, Tuned], shipped: Any
) -> tuple[str, ...]:
    winner, leader, recent, displaced = choice
    said = []
    if displaced:
        said.append(
            f"{winner} is chosen since it predicts later rows better than {displaced} does."
        )
    if winner != leader:
        said.append(
            f"{winner} is chosen for its better probabilities: the folds cannot tell its "
            f"{METRICS[trial.scoring].title} from that of {leader}."
        )
    for name, (_, settings, tried) in tuned.items():
        if settings:
            values = ", ".join(f"{key}={value!r}" for key, value in settings.items())
            said.append(f"{name} was tuned to {values}, the best of {tried + 1} settings.")
    if kept := [name for name, x in tuned.items() if not x.settings]:
        said.append(f"Tuning found nothing clearly better than the defaults of {named(kept)}.")
    if len(kept) < len(tuned):
        said.append("Each fold is scored with the settings that the other folds chose.")
    if hasattr(shipped, "calibrated_"):
        said.append(
            f"The probabilities of {winner} are calibrated on held-out rows."
            if shipped.calibrated_
            else f"Calibration would not improve the probabilities of {winner}."
        )
    if recent is not None and not trial.candidate.is_given:
        what = "intervals" if recent.is_regression else "calibration and thresholds"
        said.append(
            f"Later rows are harder than shuffled ones, so the {what} of {winner} come from "
            f"the latest {len(recent.folds):,} rows, each predicted from earlier ones. Any one "
            "period may still fall well short of them."
        )
    return tuple(said)
