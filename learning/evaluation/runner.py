"""Runs several learners on several folds, and sets aside those that fail."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextvars import Context, copy_context
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import pandas as pd
from joblib import effective_n_jobs

from ...datasets._base.errors import collected_warnings
from ...reasoning._base.jobs import Job, run_jobs
from ...reasoning._jit.compiler import Flags
from .folds import Fold
from .holdout import GroundTruth, Shared, encoded_rows, or_reason, run_all

# A smaller fit is mostly Python, which threads only slow. A larger table keeps the cores busy with
# one fit at a time, and that takes less memory.
_SECONDS_WORTH_A_CORE, _MOST_CELLS = 0.01, 5e6

Name = TypeVar("Name", bound=Hashable)


class Candidate(NamedTuple):
    """An unfitted model in an evaluation."""

    estimator: Any
    X: pd.DataFrame  # the columns that it reads
    seconds: float  # for one fold, as estimated
    is_given: bool  # the user's own, which is used as it is


@dataclass(frozen=True)
class Runner:
    X: pd.DataFrame
    truth: GroundTruth
    n_jobs: int | None

    def run(
        self,
        step: Callable[..., Any],
        candidates: Mapping[Name, Candidate],
        folds: list[Fold],
        failed: dict[Name, str],
        title: str,
    ) -> dict[Name, list[Any]]:
        """By candidate, `step`'s result on each fold. One that fails joins `failed` instead."""
        names = sorted(candidates, key=lambda name: -candidates[name].seconds)
        calls = self._calls(step, [candidates[name] for name in names], folds)
        answers = self.call_all(calls, len(names) * len(folds), title)
        results = {}
        for name in candidates:
            by_fold = answers[names.index(name) :: len(names)]
            if reason := next((x for x in by_fold if isinstance(x, str)), None):
                failed[name] = reason
            else:
                results[name] = by_fold
        return results

    def call_all(
        self, calls: Iterator[tuple[Candidate, tuple[Any, ...]]], count: int, title: str
    ) -> list[Any]:
        """The results of (function, *arguments), each of which fits its candidate."""
        is_alone = self.n_jobs is None and effective_n_jobs(None) == 1
        if is_alone and count > 1 and self.X.size <= _MOST_CELLS:
            return _on_threads(calls, count, title)
        return list(run_all((call for _, call in calls), count, title, self.n_jobs))

    def fit_to_all(
        self, candidates: Mapping[Name, Candidate], failed: dict[Name, str]
    ) -> dict[Name, Any]:
        rows = pd.RangeIndex(len(self.X)).to_numpy()
        whole = Fold(0, 0, test=rows[:1], train=rows)
        fitted = self.run(_fit, candidates, [whole], failed, "Fitting")
        return {name: model for name, (model,) in fitted.items()}

    def _calls(
        self, step: Callable[..., Any], candidates: list[Candidate], folds: list[Fold]
    ) -> Iterator[tuple[Candidate, tuple[Any, ...]]]:
        for fold in folds:
            # On a wide table, encoding outlasts most learners, so one process does it once.
            is_alone = effective_n_jobs(self.n_jobs) == 1
            shared = cache(partial(encoded_rows, self.X, fold)) if is_alone else None
            for x in candidates:
                yield x, (or_reason, step, x.estimator, x.X, self.truth, fold, shared)


def _on_threads(
    calls: Iterator[tuple[Candidate, tuple[Any, ...]]], count: int, title: str
) -> list[Any]:
    """A fit on each core. The user's estimators may not be safe on threads, so they stay here."""
    results: list[Any] = [None] * count

    def work(place: int, context: Context, call: tuple[Any, ...], stop: Flags) -> None:
        results[place] = context.run(*call)

    def jobs() -> Iterator[Job]:
        for place, (candidate, call) in enumerate(calls):
            stays = candidate.is_given or candidate.seconds < _SECONDS_WORTH_A_CORE
            seconds = 0 if stays else candidate.seconds
            yield Job(partial(work, place, copy_context(), call), seconds, 0, 1)

    run_jobs(jobs(), title, count)
    return results


def _fit(estimator: Any, X: Any, truth: GroundTruth, whole: Fold, shared: Shared) -> Any:
    """On the raw frame, of which the model keeps a profile."""
    with collected_warnings():  # The folds give the notices.
        model = truth.fit(estimator, X.copy(deep=False), whole.training_rows(len(X)))
        model.predict(X.take(whole.test))
    return model
