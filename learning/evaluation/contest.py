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
from .metrics import all_scores, carried, pool
from .racing import race
from .runner import Candidate, Runner
from .selection import choose, ranking_score, reasons, reconsidered
from .tasks import Task
from .trials import Trial
from .tuning import tune_leaders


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
            in_time = self._in_time_order(later, trials, failed := {}) if later else {}
        choice = reconsidered(choice, trials, in_time)
        winner = trials[name := choice.winner]
        scores, time_scores = _tabulated(self.experiment, winner.scoring, trials, name), None
        if later is not None:
            time_scores = _tabulated(later, winner.scoring, in_time, name)
            notices = tuple(f"{x} has no score in time order: {why}" for x, why in failed.items())
            time_scores = replace(time_scores, notices=notices, _winner=None)
        self._allow_for_groups(fitted)
        if is_wrapped := not winner.candidate.is_given:
            fitted[name] = (choice.recent or winner).wrapped(fitted[name])
        return Outcome(
            scores,
            time_scores,
            models={name: fitted[name] for name in trials},
            learners={name: trial.candidate.estimator for name, trial in trials.items()},
            tuned={name: x.settings for name, x in tuned.items() if x.settings},
            reasons=reasons(choice, winner, tuned, fitted[name]),
            is_wrapped=is_wrapped,
            recent=choice.recent if is_wrapped else None,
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
                size = max(profile.group_size, sizes @ sizes / sizes.sum())
                model._profile = replace(profile, group_size=size)

    def _in_time_order(
        self, later: Experiment, shuffled: dict[str, Trial], failed: dict[str, str]
    ) -> dict[str, Trial]:
        """The models that were not stopped. One that fails here keeps its shuffled score."""
        trials = {
            x: Trial(t.candidate, later, t.scoring) for x, t in shuffled.items() if t.is_finished
        }
        return race(self._runner, trials, failed, "In time order", stop_early=False)


def _tabulated(
    experiment: Experiment, scoring: str, trials: dict[str, Trial], winner: str
) -> CrossValidation:
    """Each model as it is handed over, and so only the winner is calibrated.

    The first folds may be easier than the rest, so a stopped model's scores are moved as the
    winner's move from those folds to all.
    """
    runs = {x: list(t.calibrated if x == winner else t.runs) for x, t in trials.items()}
    guess = baseline(experiment, scoring)
    scores = experiment.tabulate(runs | guess)
    summary = scores.summary.copy()
    for name, trial in trials.items():
        if not trial.is_finished:
            first = all_scores(pool(runs[winner][: len(trial.runs)]), trial.is_regression, True)
            for key, early in first.items():
                summary.loc[name, key] = carried(
                    key, summary[key][name], early, summary[key][winner]
                )
    return replace(
        scores, summary=summary, scoring=scoring, baseline=next(iter(guess)), _winner=winner
    )
