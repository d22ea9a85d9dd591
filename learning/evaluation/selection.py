"""Chooses the model to ship, and says why."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .findings import named
from .metrics import METRICS
from .trials import Trial
from .tuning import Tuned
from .uncertainty import SIGNIFICANCE


class Choice(NamedTuple):
    winner: str
    leader: str  # by the ranking score alone


def choose(trials: Mapping[str, Trial]) -> Choice:
    """Of those that the folds cannot tell from the leader, the one with the best probabilities."""
    left = {name: trial for name, trial in trials.items() if not trial.is_behind}
    first = next(iter(left.values()))
    scores = first.experiment.tabulate({x: list(trial.calibrated) for x, trial in left.items()})
    board = scores.leaderboard(first.scoring)
    tied = board.index[~(board["p_best"] < SIGNIFICANCE) & board[first.scoring].notna()]
    return Choice(min(tied, key=lambda name: left[name].loss), board.index[0])


def reasons(
    choice: Choice, scoring: str, tuned: Mapping[str, Tuned], shipped: Any
) -> tuple[str, ...]:
    winner, leader = choice
    said = []
    if winner != leader:
        said.append(
            f"{winner} is chosen for its better probabilities: the folds cannot tell its "
            f"{METRICS[scoring].title} from that of {leader}."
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
    return tuple(said)
