"""What `evaluate` gives: a leaderboard, the fitted models, and studies of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ...datasets.errors import InputError, counted, require_choice, shown
from ...datasets.labels import Codebook
from ...datasets.results import Summarised
from ..catalogue import Entry
from ..trees.estimators import DecisionTree
from .choosing import catalogue_for, make_learner, size_of
from .findings import describe
from .probes import Probe
from .results import CrossValidation
from .scores import SCORES
from .tasks import Task
from .validation import Trial

_SECONDS_FOR_A_COLUMN = 1e-4  # to encode it, however few its rows


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Summarised):
    """The learners cross-validated on one table, and then fitted to all of it.

    Where a method takes a model's name, the best model is the default.

    Attributes:
        scoring: the score that the models are ranked by.
        skipped: the reason for each learner that has no scores.
        arguments: those of `evaluate` that repeat the run.
    """

    task: Task
    scores: CrossValidation
    scoring: str
    models: dict[str, Any]
    skipped: dict[str, str]
    arguments: dict[str, Any]
    _trial: Trial
    _n_jobs: int | None

    @property
    def baseline(self) -> str:
        return str(self.scores.summary.index[-1])

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """The ranking score with its 95% interval and paired tests, and then the other scores."""
        board = self.scores.leaderboard(self.scoring, self.baseline)
        others = [name for name in self.scores.summary if name in {*SCORES, "r2"} - {self.scoring}]
        return board.join(self.scores.summary[others])

    @property
    def best(self) -> str:
        """The name of the highest learner on the leaderboard."""
        return str(self.leaderboard.index.drop(self.baseline)[0])

    @property
    def finding(self) -> str:
        """The result in a few sentences."""
        return describe(self.task, self.scores, self.leaderboard, self.best, self.baseline)

    @property
    def tree(self) -> Any:
        """The first of the models that is a tree, or None."""
        return next((x for x in self.models.values() if isinstance(x, DecisionTree)), None)

    @property
    def notices(self) -> tuple[str, ...]:
        skipped = (f"Skipped {name}: {reason}" for name, reason in self.skipped.items())
        return (*self.task.notices, *self.scores.notices, *skipped)

    def importances(self, model: str | None = None) -> pd.DataFrame:
        """How much worse the held-out score is with each column shuffled, largest first."""
        return self._probe(model)[1].importances()

    def learning_curve(self, model: str | None = None) -> pd.DataFrame:
        """The score on training and on held-out rows, by the number of training rows."""
        return self._probe(model)[1].learning_curve()

    def validation_curve(
        self, model: str | None = None, setting: str | None = None, values: Iterable[Any] = ()
    ) -> pd.DataFrame:
        """The same two scores by a setting's value: by default, the learner's main setting."""
        entry, probe = self._probe(model)
        if setting is None:
            setting, values = entry.dial
        require_choice("setting", setting, probe.model.get_params())
        if not (values := list(values)):
            raise InputError(f"Give the values of {shown(setting)} to try.")
        return probe.validation_curve(setting, values)

    def _probe(self, model: str | None) -> tuple[Entry, Probe]:
        names = Codebook(self.models, "model", "this evaluation")
        name = names.labels[names.code(model or self.best)]
        entry = next(x for x in catalogue_for(self.task).values() if x.title == name)
        size, X = size_of(self.task), self.task.inputs(entry.needs_text)

        def seconds(rows: float) -> float:
            part = size._replace(rows=rows, distinct=min(rows, size.distinct))
            return entry.seconds(part) + _SECONDS_FOR_A_COLUMN * X.shape[1]

        learner, seed = make_learner(entry, self.task), self.arguments["random_state"]
        is_lazy = hasattr(learner, "n_neighbors")
        predicting = 1.0 if is_lazy else max(0.05, seconds(0) / seconds(size.rows))
        score = SCORES[self.scoring]
        return entry, Probe(learner, X, self._trial, score, seconds, predicting, seed, self._n_jobs)

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        method = f"Cross-validation on {counted(len(self.task.y), 'row')}, {self.scores.method}."
        warnings = self.task.warnings
        return [self.finding, *warnings, method, *self.notices[len(warnings) :]], self.leaderboard
