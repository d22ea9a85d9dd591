"""A candidate's held-out predictions, as they are and as they would be once it is calibrated."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np
import pandas as pd

from ...reasoning._jit.compiler import Floats
from ..calibration.classifier import CalibratedClassifier
from ..calibration.conformal import floor_of
from ..calibration.regressor import ConformalRegressor
from ..calibration.scaling import calibrate
from .cross_validation import Experiment
from .folds import Rows
from .holdout import with_answers
from .metrics import METRICS, Metric, Predictions, all_scores, pool
from .runner import Candidate


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate on the first folds of an experiment, or on all of them."""

    candidate: Candidate
    experiment: Experiment
    scoring: str
    runs: tuple[Predictions, ...] = ()
    is_behind: bool = False  # so clearly that it cannot win

    def extended(self, runs: list[Predictions]) -> Self:
        trial = replace(self, runs=(*self.runs, *runs))
        return trial.given_up() if self.is_behind else trial

    def given_up(self) -> Self:
        """With many classes the answers are large, and only a winner's are needed."""
        return replace(
            self, runs=tuple(x._replace(answers=None) for x in self.runs), is_behind=True
        )

    def later_half(self) -> Self:
        plan, half = self.experiment.plan, len(self.runs) // 2
        experiment = replace(self.experiment, plan=replace(plan, folds=plan.folds[half:]))
        return replace(self, experiment=experiment, runs=self.runs[half:])

    @property
    def is_finished(self) -> bool:
        return len(self.runs) == len(self.experiment.plan.folds)

    @property
    def is_regression(self) -> bool:
        return self.experiment.truth.classes is None

    @cached_property
    def losses(self) -> Floats:
        """By held-out row, what settings and ties are judged by: for classes, the log loss."""
        return self.contributions(METRICS[self.scoring if self.is_regression else "log_loss"])

    @cached_property
    def loss(self) -> float:
        return float(np.nan_to_num(self.losses.mean(), nan=np.inf))

    @cached_property
    def folds(self) -> Rows:
        """By held-out row, its fold's place in the plan."""
        return np.repeat(np.arange(len(self.runs)), [len(run.actual) for run in self.runs])

    @cached_property
    def rows(self) -> Rows:
        """The held-out rows' places in the table."""
        return np.concatenate([fold.test for fold in self.experiment.plan.folds[: len(self.runs)]])

    def contributions(self, metric: Metric) -> Floats:
        repeats = self._by_repeat(self.calibrated)
        return np.concatenate([metric.contributions(pool(runs)) for runs in repeats])

    @cached_property
    def calibrated(self) -> tuple[Predictions, ...]:
        """No fold's rows have a part in its own calibration."""
        if self.candidate.is_given or self.is_behind:
            return self.runs
        return tuple(run for runs in self._by_repeat(self.runs) for run in self._calibrated(runs))

    def wrapped(self, fitted: Any) -> Any:
        """The model to ship: the one fitted to every row, with what the first repeat showed."""
        runs, plan = self._by_repeat(self.runs)[0], self.experiment.plan
        rows, whole = np.concatenate([f.test for f in plan.folds[: len(runs)]]), pool(runs)
        actual = self.experiment.truth.y.take(rows)
        repeats = map(pool, self._by_repeat(self.calibrated))
        scores = pd.DataFrame(all_scores(x, self.is_regression, with_auc=True) for x in repeats)
        known: dict[str, Any] = {"sample_weight": whole.weights}
        known["scores"] = scores.mean().dropna().to_dict()
        known["groups"] = None if plan.groups is None else plan.groups[rows]
        if self.is_regression:
            return ConformalRegressor.from_held_out(fitted, whole.predicted, actual, **known)
        known |= {"folds": self.folds[: len(rows)], "in_time_order": plan.times is not None}
        answers = np.asarray(whole.answers)[:, self.experiment.truth.codes_of(fitted.classes_)]
        return CalibratedClassifier.from_held_out(fitted, answers, actual, **known)

    def _by_repeat(self, runs: tuple[Predictions, ...]) -> list[list[Predictions]]:
        pairs = groupby(zip(self.experiment.plan.folds, runs, strict=False), lambda x: x[0].repeat)
        return [[run for _, run in same] for _, same in pairs]

    def _calibrated(self, runs: list[Predictions]) -> list[Predictions]:
        whole = pool(runs)
        if self.is_regression:
            floor = floor_of(whole.predicted, whole.actual)
            return [run._replace(predicted=run.predicted.clip(min=floor)) for run in runs]
        probabilities = calibrate(
            np.asarray(whole.answers),
            whole.actual,
            np.searchsorted(whole.fold_ends, np.arange(len(whole.actual)), "right"),
            whole.weights,
            are_probabilities=whole.has_probabilities,
            in_time_order=self.experiment.plan.times is not None,
        ).probabilities
        shares: Any = 1
        if self.scoring == "balanced_accuracy":  # A rare class must then count for as much.
            truth = self.experiment.truth
            shares = np.bincount(truth.actual, truth.weights)
        return [
            with_answers(run, part, True)._replace(
                predicted=(part / shares).argmax(1), answers=None
            )
            for run, part in zip(runs, np.split(probabilities, whole.fold_ends), strict=True)
        ]
