"""The stages of an evaluation: fit, race, tune, choose, and calibrate the winner."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from ...datasets._base.errors import InputError
from .._base.blas import one_blas_thread
from .._base.estimators import Learner
from ..catalogue import Entry
from .baselines import baseline, baseline_name
from .candidates import make_learner, size_of
from .cross_validation import Experiment
from .cross_validation_result import CrossValidation
from .racing import race
from .runner import Candidate, Runner
from .selection import choose, ranking_score, reasons
from .tasks import Task
from .trials import Trial
from .tuning import LEAST_ROWS, tune_leaders

_MUCH_WORSE = 1.2  # times the loss


class Outcome(NamedTuple):
    scores: CrossValidation
    time_scores: CrossValidation | None
    models: dict[str, Any]  # fitted to every row
    learners: dict[str, Any]  # unfitted, with their tuned settings
    tuned: dict[str, dict[str, Any]]
    reasons: tuple[str, ...]
    is_wrapped: bool  # whether the winner is
    recent: Trial | None  # the latest rows, if the winner's wrapper was made from those


@dataclass(frozen=True)
class Contest:
    task: Task
    experiment: Experiment
    scoring: str | None  # as asked
    skipped: dict[str, str]  # which the learners that fail join
    n_jobs: int | None

    def run(
        self,
        entries: list[Entry],
        later: Experiment | None,
        budget: float,
        *,
        stop_early: bool,
        wraps_all: bool,
    ) -> Outcome:
        """`later` has folds in time order, and `wraps_all` takes in the user's own estimators."""
        with one_blas_thread():
            candidates = self._candidates(entries, wraps_all)
            # Fitting first keeps the loading of compiled code out of the folds' times.
            fitted = self._runner.fit_to_all(candidates, self.skipped)
            trials = self._raced({name: candidates[name] for name in fitted}, stop_early)
            variants = {entry.title: entry.variants for entry in entries}
            tuned = tune_leaders(self._runner, trials, variants, budget)
            changed = {name: x.trial.candidate for name, x in tuned.items() if x.settings}
            fitted |= self._runner.fit_to_all(changed, failed := dict[str, str]())
            tuned = {name: x for name, x in tuned.items() if name not in failed}
            trials |= {name: x.trial for name, x in tuned.items()}
            choice = choose(trials)
            winner = trials[name := choice.winner]
            scores = _tabulated(self.experiment, winner.scoring, trials, name)
            in_time, recent = self._in_time_order(later, trials, name) if later else (None, None)
        self._allow_for_groups(fitted)
        if is_wrapped := not winner.candidate.is_given:
            fitted[name] = (recent or winner).wrapped(fitted[name])
        return Outcome(
            scores,
            in_time,
            models={name: fitted[name] for name in trials},
            learners={name: trial.candidate.estimator for name, trial in trials.items()},
            tuned={name: x.settings for name, x in tuned.items() if x.settings},
            reasons=reasons(
                choice, winner.scoring, tuned, fitted[name], recent if is_wrapped else None
            ),
            is_wrapped=is_wrapped,
            recent=recent if is_wrapped else None,
        )

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self.task.X, self.experiment.truth, self.n_jobs)

    def _candidates(self, entries: list[Entry], wraps_all: bool) -> dict[str, Candidate]:
        task, size = self.task, size_of(self.task)
        if (taken := baseline_name(task.regression, self.scoring)) in [x.title for x in entries]:
            raise InputError(f"{taken} is the name of the baseline. Give your model another.")
        return {
            entry.title: Candidate(
                estimator=make_learner(entry, task),
                X=task.inputs(entry.reads_text),
                seconds=entry.seconds(size),
                is_given=entry.is_given and not wraps_all,
            )
            for entry in entries
        }

    def _raced(self, candidates: dict[str, Candidate], stop_early: bool) -> dict[str, Trial]:
        usual = self.scoring or ("rmse" if self.task.regression else "accuracy")
        trials = {name: Trial(x, self.experiment, usual) for name, x in candidates.items()}
        trials = race(self._runner, trials, self.skipped, "Cross-validating", stop_early=stop_early)
        if not trials:
            name, reason = next(iter(self.skipped.items()))
            raise InputError(f"No learner could be run. {name}: {reason}")
        scoring = ranking_score(self.scoring, self.task, trials)
        if scoring == usual:
            return trials
        return {name: replace(trial, scoring=scoring) for name, trial in trials.items()}

    def _allow_for_groups(self, fitted: dict[str, Any]) -> None:
        """New subjects bring their rows together, and so differ from training more by chance."""
        if self.task.groups is None:
            return
        sizes = self.task.groups.value_counts().to_numpy(float)
        for model in fitted.values():
            if isinstance(model, Learner) and (profile := vars(model).get("_profile")):
                model._profile = replace(profile, group_size=sizes @ sizes / sizes.sum())

    def _in_time_order(
        self, later: Experiment, shuffled: dict[str, Trial], winner: str
    ) -> tuple[CrossValidation, Trial | None]:
        """The models that were not stopped. One that fails here keeps its shuffled score.

        If the winner does much worse on the latest rows, that trial is given too: new rows will
        be later still, so intervals and thresholds from shuffled folds would not hold on them.
        """
        failed: dict[str, str] = {}
        scoring = shuffled[winner].scoring
        trials = {
            x: Trial(t.candidate, later, scoring) for x, t in shuffled.items() if t.is_finished
        }
        trials = race(self._runner, trials, failed, "In time order", stop_early=False)
        notices = tuple(f"{name} has no score in time order: {why}" for name, why in failed.items())
        scores = replace(_tabulated(later, scoring, trials, winner), notices=notices, _winner=None)
        if winner not in trials or len((recent := trials[winner].later_half()).folds) < LEAST_ROWS:
            return scores, None
        return scores, recent if recent.loss > _MUCH_WORSE * shuffled[winner].loss else None


def _tabulated(
    experiment: Experiment, scoring: str, trials: dict[str, Trial], winner: str
) -> CrossValidation:
    """Each model as it is handed over, and so only the winner is calibrated."""
    runs = {x: list(t.calibrated if x == winner else t.runs) for x, t in trials.items()}
    guess = baseline(experiment, scoring)
    scores = experiment.tabulate(runs | guess)
    return replace(scores, scoring=scoring, baseline=next(iter(guess)), _winner=winner)
