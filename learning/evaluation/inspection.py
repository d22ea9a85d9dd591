"""Learning curves, validation curves and permutation importance.

Each refits one learner on its folds: with fewer rows, with other settings, or to predict rows in
which a column is shuffled. Each is cut to a few seconds by the learner's estimated cost, never by
the clock, so that it gives the same figures on any machine.

For permutation importance, see Breiman, Random Forests, 2001.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from ...datasets._base.errors import InputError, TooLarge, collected_warnings
from ...reasoning._base.limits import current_limits, seconds_text
from .._base.blas import one_blas_thread
from .._base.checking import unchecked
from ..calibration.wrapper import unwrapped
from ..trees.estimators import ID3Classifier, TreeRegressor
from ..trees.sums.base import SumOfTrees
from .cross_validation import Experiment
from .folds import DEFAULT_FOLDS, Fold, Rows
from .holdout import GroundTruth, _is_ours, or_reason, predict_rows
from .metrics import Metric, Predictions, pool
from .partial_dependence import MAIN_COLUMNS, POINTS, PartialDependence
from .runner import Candidate, Runner
from .tasks import Task

_SECONDS = 3.0
_EFFECTS_SECONDS, _EFFECTS_ROWS = 0.25, (100, 400)
_SECONDS_A_TREE, _SECONDS_A_CELL = 1.5e-8, 1e-7  # to predict a row
_LEAST_FOLDS, _LEAST_ROWS, _MOST_TEST_ROWS = 3, 500, 10_000
_SHARES = (0.05, 0.1, 0.2, 0.4, 0.7, 1.0)
MOST_COLUMNS = 40
_VERY_WIDE, _MOST_IF_VERY_WIDE = 1000, 12  # Each shuffle has every column encoded anew.
_ROWS_SHUFFLED = 5000  # A small table's rows are shuffled several times, to steady the figures.


class _Scores(NamedTuple):
    pooled: float
    by_fold: pd.Series


@dataclass(frozen=True)
class Inspector:
    """One unfitted model, on the folds of an evaluation."""

    model: Any
    X: pd.DataFrame
    experiment: Experiment
    metric: Metric
    seconds: Callable[[float], float]  # for one fold with so many training rows
    predicting: float  # the share of those seconds that goes on its predictions
    seed: int
    n_jobs: int | None

    def learning_curve(self) -> pd.DataFrame:
        folds = self._affordable_folds(1 + self.predicting, _SHARES)
        by_size: dict[int, list[Fold]] = {}
        for share in _SHARES:
            cut = [
                self._subsampled(fold, round(share * len(self._training(fold)))) for fold in folds
            ]
            by_size.setdefault(self._mean_rows(cut), cut)
        return self._curve([(self.model, cut) for cut in by_size.values()]).reset_index(drop=True)

    def validation_curve(self, setting: str, values: list[Any]) -> pd.DataFrame:
        folds = self._affordable_folds(len(values) * (1 + self.predicting))
        table = self._curve([(clone(self.model).set_params(**{setting: v}), folds) for v in values])
        table.insert(0, setting, pd.Series(values, dtype=object))
        return table.reset_index(drop=True)

    def importances(self) -> pd.DataFrame:
        places = self.promising_columns()
        folds = self._affordable_folds(1 + len(places) * self.predicting)
        tested = np.concatenate([fold.test for fold in folds])
        random = np.random.default_rng(self.seed)
        times = int(np.clip(_ROWS_SHUFFLED // len(tested), 1, 10))
        # Values come from every fold's rows, since a column may be constant in a group or period.
        donors = np.split(
            np.column_stack([random.permutation(tested) for _ in range(times)]),
            np.cumsum([len(fold.test) for fold in folds])[:-1],
        )
        calls = [
            (_with_columns_shuffled, self.model, self.X, self.experiment.truth, fold, places, rows)
            for fold, rows in zip(folds, donors, strict=True)
        ]
        runs = self._run(calls, "Shuffling columns")
        whole, *shuffled = map(self._scored, zip(*runs, strict=True))
        losses = [self.metric.sign * (whole.pooled - x.pooled) for x in shuffled]
        spreads = [(whole.by_fold - x.by_fold).std() for x in shuffled]
        names = self.X.columns[places].rename("column")
        table = pd.DataFrame({"importance": losses, "std": spreads}, names)
        return table.sort_values("importance", ascending=False, kind="stable")

    def dependence(self, fitted: Any, task: Task) -> PartialDependence:
        """On as many rows as can be predicted at every value in a fraction of a second."""
        rows, width = self.X.shape
        beyond_encoding = self.predicting * (self.seconds(rows) - self.seconds(0))
        each = beyond_encoding / (rows / DEFAULT_FOLDS)
        if isinstance(learner := unwrapped(fitted), SumOfTrees):  # It predicts far sooner.
            each = _SECONDS_A_TREE * len(learner._trees)
        each += _SECONDS_A_CELL * width
        values = min(width, MOST_COLUMNS) + MAIN_COLUMNS * POINTS / 2
        count = np.clip(_EFFECTS_SECONDS / (values * each), *_EFFECTS_ROWS)
        return PartialDependence(fitted, task, self.X, int(count), self.seed)

    def promising_columns(self) -> list[int]:
        """All, or on a wide table those that gain most as a tree's first split."""
        if self.X.shape[1] <= MOST_COLUMNS:
            return list(range(self.X.shape[1]))
        kind = TreeRegressor if self.experiment.truth.classes is None else ID3Classifier
        gains = kind(max_depth=1).fit(self.X, self.experiment.truth.y).explain()["gain"]
        most = MOST_COLUMNS if self.X.shape[1] <= _VERY_WIDE else _MOST_IF_VERY_WIDE
        best = gains.sort_values(ascending=False, kind="stable").index[:most]
        return sorted(self.X.columns.get_indexer(best).tolist())

    def _curve(self, points: list[tuple[Any, list[Fold]]]) -> pd.DataFrame:
        """A row for each model and its folds, but for those that cannot be fitted."""
        calls = [
            (or_reason, _on_both_sides, model, self.X, self.experiment.truth, fold)
            for model, folds in points
            for fold in folds
        ]
        runs = self._run(calls, "Refitting")
        rows, width = {}, len(points[0][1])
        for number, (_, folds) in enumerate(points):
            results = runs[number * width : (number + 1) * width]
            if not any(isinstance(run, str) for run in results):
                training, held_out = map(self._scored, zip(*results, strict=True))
                rows[number] = {
                    "rows": self._mean_rows(folds),
                    "training": training.pooled,
                    "held_out": held_out.pooled,
                    "held_out_std": held_out.by_fold.std(),
                }
        if not rows:
            raise InputError(next(run for run in runs if isinstance(run, str)))
        table = pd.DataFrame.from_dict(rows, orient="index")
        table.attrs["basis"] = self._basis(points[-1][1])
        return table

    def _basis(self, folds: list[Fold]) -> str:
        """How these folds fall short of the evaluation's, and so give another score."""
        every = self.experiment.plan.folds
        first, parts = [fold for fold in every if fold.repeat == 0], []
        regrouped = self._regrouped(first, np.random.default_rng(self.seed))
        if len(first) < len(every):
            parts.append("the first repeat")
        if len(regrouped) < len(first):
            parts.append(f"{len(regrouped)} folds in place of {len(first):,}")
        if len(folds) < len(regrouped):
            parts.append(f"{len(folds)} of the {len(regrouped):,} folds")
        regrouped = regrouped[-len(folds) :]
        if (rows := self._mean_rows(folds)) < (all_rows := self._mean_rows(regrouped)):
            parts.append(f"{rows:,} of a fold's {all_rows:,} training rows")
        if sum(len(fold.test) for fold in folds) < sum(len(fold.test) for fold in regrouped):
            parts.append("a sample of the held-out rows")
        return " and ".join(parts)

    def _run(self, calls: list[Any], description: str) -> list[Any]:
        runner = Runner(self.X, self.experiment.truth, self.n_jobs)
        fitting = Candidate(self.model, self.X, self.seconds(len(self.X)), not _is_ours(self.model))
        with one_blas_thread():
            return runner.call_all(((fitting, call) for call in calls), len(calls), description)

    def _scored(self, folds: tuple[Predictions, ...]) -> _Scores:
        whole = pool(folds)
        by_fold = np.split(self.metric.contributions(whole), whole.fold_ends)
        means = pd.Series([contributions.mean() for contributions in by_fold])
        return _Scores(self.metric.of(whole), means**self.metric.power)

    def _affordable_folds(self, fits: float, shares: tuple[float, ...] = (1,)) -> list[Fold]:
        """As many folds, and then as many rows, as so many fits on each share of them afford."""

        def cost(rows: int) -> float:
            return fits * sum(self.seconds(share * rows) for share in shares)

        plan, random = self.experiment.plan, np.random.default_rng(self.seed)
        folds = self._regrouped([fold for fold in plan.folds if fold.repeat == 0], random)
        rows, most_seconds = len(self.X), current_limits().seconds
        count = int(np.clip(_SECONDS / cost(rows), _LEAST_FOLDS, DEFAULT_FOLDS))
        while rows > 2 * _LEAST_ROWS and count * cost(rows) > _SECONDS:
            rows = int(rows * 0.8)
        count = count if count * cost(rows) <= min(most_seconds, 2 * _SECONDS) else 2
        if (seconds := count * cost(rows)) > most_seconds:
            needed, allowed = map(seconds_text, (seconds, most_seconds))
            raise TooLarge(f"It might take {needed}, and the limit is {allowed}.")
        most = min(rows, _MOST_TEST_ROWS)
        return [
            self._subsampled(
                Fold(0, f.number, _sample(f.test, most, random), self._training(f)), rows
            )
            for f in folds[-count:]
        ]

    def _regrouped(self, folds: list[Fold], random: np.random.Generator) -> list[Fold]:
        """Many small folds, as of leave-one-out, are joined into ten."""
        if len(folds) <= DEFAULT_FOLDS or any(fold.train is not None for fold in folds):
            return folds
        tests = [folds[place].test for place in random.permutation(len(folds))]
        return [Fold(0, i, np.concatenate(tests[i::DEFAULT_FOLDS])) for i in range(DEFAULT_FOLDS)]

    def _subsampled(self, fold: Fold, rows: int) -> Fold:
        """With about so many training rows: the latest, or else whole groups, or else any."""
        train, plan = self._training(fold), self.experiment.plan
        if plan.times is not None:
            keys = -plan.times[train].astype(np.int64)
        else:
            keys = np.random.default_rng(self.seed).permutation(len(self.X))
            keys = keys[train if plan.groups is None else plan.groups[train]]
        last = np.sort(keys)[int(np.clip(rows, 1, len(train))) - 1]
        return Fold(0, fold.number, fold.test, train[keys <= last])

    def _training(self, fold: Fold) -> Rows:
        return fold.training_rows(len(self.X))

    def _mean_rows(self, folds: list[Fold]) -> int:
        return round(sum(len(self._training(fold)) for fold in folds) / len(folds))


def _sample(rows: Rows, most: int, random: np.random.Generator) -> Rows:
    return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))


def _on_both_sides(
    model: Any, X: Any, truth: GroundTruth, fold: Fold
) -> tuple[Predictions, Predictions]:
    """On some of the training rows, and on the held-out rows."""
    train = fold.training_rows(len(X))
    seen = _sample(train, max(len(fold.test), _LEAST_ROWS), np.random.default_rng(fold.number))
    with collected_warnings(), unchecked():
        model = truth.fit(model, X.take(train), train)
        training, held_out = (predict_rows(model, X.take(r), truth, r) for r in (seen, fold.test))
    return training, held_out


def _with_columns_shuffled(
    model: Any, X: Any, truth: GroundTruth, fold: Fold, places: list[int], donors: Rows
) -> list[Predictions]:
    """On the held-out rows as they are, and then with each column taken from the donors."""
    train, rows = fold.training_rows(len(X)), fold.test.repeat(donors.shape[1])
    held_out = X.take(rows)
    with collected_warnings(), unchecked():
        model = truth.fit(model, X.take(train), train)
        results = [predict_rows(model, held_out, truth, rows)]
        for place in places:
            changed = held_out.copy(deep=False)
            changed.isetitem(place, X.iloc[:, place].array.take(donors.ravel()))
            results.append(predict_rows(model, changed, truth, rows))
    return results
