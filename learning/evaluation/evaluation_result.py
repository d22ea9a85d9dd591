"""What `evaluate` gives: a leaderboard, the fitted models, and studies of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from ...datasets._base.display import Summarised
from ...datasets._base.errors import InputError, counted, require_choice, shown
from ...datasets._base.files import PathLike
from ...datasets._base.types import Label, TableLike
from ...datasets.encoded import locate_columns
from ...datasets.frames import is_dask
from ...datasets.labels import Codebook
from .._base.estimators import Learner
from .._base.inputs import as_frame
from ..calibration.classifier import CalibratedClassifier
from ..calibration.costs import Costs
from ..calibration.rules import DecisionRule
from ..calibration.wrapper import unwrapped
from ..catalogue import Entry, entry_for
from ..trees.base import DecisionTree
from .candidates import size_of
from .cross_validation import Experiment
from .cross_validation_result import CrossValidation
from .findings import describe, near_perfect, relied_on, too_good
from .holdout import or_reason
from .inspection import Inspector
from .metrics import METRICS
from .model_names import ByModel, find_model, with_model_name
from .partial_dependence import Effects
from .tasks import Task
from .trials import Trial

_SECONDS_FOR_A_COLUMN = 1e-4  # to encode it, however few its rows


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Summarised):
    """Learners cross-validated on one table and then fitted to all of it, as `evaluate` gives.

    A learner answers to its short name, its title and its class's name alike: "c45", "C4.5" or
    "C45Classifier". The index of a frame has the titles.

    `importances`, `learning_curve` and `validation_curve` refit a model on the evaluation's folds.
    Each is cut to a few seconds by taking one repeat, fewer folds, and then fewer rows. That goes
    by an estimate of the cost, not by the clock, so the figures are the same on any machine.

    Attributes
    ----------
    task : Task
        The columns and rows that were used, and why any were not.
    scores : CrossValidation
        The cross-validation that the models are ranked by.
    time_scores : CrossValidation or None
        If the table is in time order and no `time` was named, the same models' scores when each
        block of rows is predicted from earlier rows alone.
    models : dict
        By name, each learner fitted to every row. The `best` is a `CalibratedClassifier` or a
        `ConformalRegressor` around its learner, unless it was given as an estimator.
    skipped : dict
        By name, the reason for each learner that has no scores.
    tuned : dict
        By name, the settings that tuning changed.
    choice : tuple of str
        Why the `best` was chosen, and what was tuned and calibrated.
    arguments : dict
        Those of `evaluate` that repeat the run.
    """

    task: Task
    scores: CrossValidation
    time_scores: CrossValidation | None
    models: dict[str, BaseEstimator]
    skipped: dict[str, str]
    tuned: dict[str, dict[str, object]]
    choice: tuple[str, ...]
    arguments: dict[str, object]
    _learners: dict[str, Any]  # as they were before fitting
    _experiment: Experiment
    _recent: Trial | None  # the latest rows, if the intervals or thresholds come from those
    _seed: int
    _n_jobs: int | None

    @property
    def scoring(self) -> str:
        """The score that the models are ranked by."""
        return self.scores.scoring

    @property
    def baseline(self) -> str:
        """The name of the best constant guess.

        That is the commonest class, the mean, or for "mae" the median, of the whole table or, in
        time order, of the earlier rows.
        """
        return str(self.scores.baseline)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """The table of `CrossValidation.leaderboard`, followed by the other scores.

        If there are `time_scores`, the ranking score in time order is in `in_time_order`.
        """
        board = self.scores.leaderboard()
        if self.time_scores is not None:
            board.insert(3, "in_time_order", self.time_scores.summary[self.scoring])
        others = [name for name in self.scores.summary if name in {*METRICS, "r2"} - {self.scoring}]
        return board.join(self.scores.summary[others])

    @property
    def best(self) -> str:
        """The name of the model to ship, which heads the leaderboard.

        Of the classifiers that the folds cannot tell from the one with the best score, it is the
        one with the least log loss after calibration. If a table is in time order and that model
        does clearly worse on its latest rows, those rows choose.
        """
        return str(self.scores.best)

    @property
    def stopped(self) -> dict[str, int]:
        """By name, the number of folds that were run of each model that was stopped early."""
        counts = self.scores._folds_run
        return ByModel(counts[counts < counts.max()].to_dict())

    def predict(self, X: TableLike) -> NDArray[Any]:
        """Predict with the `best` model, by its decision rule if it has one.

        Parameters
        ----------
        X : DataFrame or array-like
            New rows, with the table's columns. Those that the model does not use may be absent.

        Returns
        -------
        ndarray of shape (n_rows,)
            Each row's class or number.

        Examples
        --------
        >>> from priorly.datasets import load_table
        >>> from priorly.learning import evaluate
        >>> email = load_table("email_reading")
        >>> evaluate(email, "UserAction", models="id3").predict(email[:2]).tolist()
        ['skips', 'reads']
        """
        return self.models[self.best].predict(self._rows(X))  # type: ignore[no-any-return]

    def predict_proba(self, X: TableLike) -> pd.DataFrame:
        """Predict each class's probability with the `best` model.

        Parameters
        ----------
        X : DataFrame or array-like
            As in `predict`.

        Returns
        -------
        pandas.DataFrame
            With the rows' index, and a column for each class.

        Raises
        ------
        InputError
            If the model gives no probabilities.
        """
        if not hasattr(model := self.models[self.best], "predict_proba"):
            raise InputError(f"{self.best} gives no probabilities here. Use predict.")
        answers: Any = model.predict_proba(self._rows(X))
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        return answers if is_dask(X) else pd.DataFrame(answers, index, model.classes_)

    def _rows(self, X: TableLike) -> Any:
        """Another library's estimator needs just the columns that it was fitted on."""
        if isinstance(self.models[self.best], Learner):
            return X
        frame, names = as_frame(X), Codebook(self.task.inputs(with_texts=True).columns)
        return frame.iloc[:, locate_columns(names, frame)]

    def save(self, path: PathLike) -> None:
        """Write the `best` model to a file, for `load_model` and `priorly predict`.

        Parameters
        ----------
        path : str or path
            The file to write.

        Raises
        ------
        InputError
            If the model is another library's.
        """
        from ..persistence.files import save_model

        save_model(self.models[self.best], path)

    def with_rule(
        self,
        *,
        recall: float | None = None,
        precision: float | None = None,
        costs: Costs | None = None,
        positive: Label = None,
    ) -> Self:
        """A copy whose `best` model follows a decision rule. Nothing is fitted again.

        Parameters
        ----------
        recall, precision, costs, positive : optional
            As in `CalibratedClassifier.with_rule`.

        Returns
        -------
        Evaluation
            With the same leaderboard, which is of the likeliest class and not of the rule.

        Raises
        ------
        InputError
            If the rule cannot be had, the target is a quantity, or the `best` model was given as
            an estimator and so was not calibrated.
        """
        if not isinstance(model := self.models[self.best], CalibratedClassifier):
            raise InputError(
                f"A rule is for classes, and {self.task.y.name} is a quantity."
                if self.task.regression
                else f"{self.best} was given as it is. Give the rule to evaluate along with it."
            )
        goals: dict[str, Any] = {"recall": recall, "precision": precision, "costs": costs}
        goals["positive"] = positive
        arguments = {x: value for x, value in (self.arguments | goals).items() if value is not None}
        models = ByModel(self.models | {self.best: model.with_rule(**goals)})
        return replace(self, models=models, arguments=arguments)

    @property
    def finding(self) -> str:
        """The result in a few sentences.

        If no `p_baseline` is under 0.05, it says that no model clearly beats the baseline, or that
        there were too few folds to tell.
        """
        return describe(
            self.task, self.scores, self.time_scores, self.leaderboard, bool(self._rule)
        )

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """The notices about leaks: on single columns, and on a score that is too good.

        Too good is an R² of 0.98, a ROC AUC of 0.999, or 98% of a blind guess's errors removed,
        where there are ten or more. The notice names the columns that the score rests on.
        """
        model = near_perfect(self.scores)
        if model is None or self.task.leaks_used:
            return self.task.warnings
        table = or_reason(self.importances, model)
        columns = [] if isinstance(table, str) else relied_on(table["importance"])
        return (too_good(model, columns, self.task.y.name), *self.task.warnings)

    @property
    def tree(self) -> BaseEstimator | None:
        """The first of the models that is a tree, or None."""
        models = map(unwrapped, self.models.values())
        return next((x for x in models if isinstance(x, DecisionTree)), None)

    @property
    def notices(self) -> tuple[str, ...]:
        """All that was assumed or left out: the `warnings`, columns, rows, folds and learners."""
        skipped = (f"Skipped {name}: {reason}" for name, reason in self.skipped.items())
        in_time = self.time_scores.notices if self.time_scores else ()
        counts = self.stopped
        stopped = (
            f"Stopped after {count} folds, as clearly behind: "
            f"{', '.join(name for name in counts if counts[name] == count)}."
            for count in sorted(set(counts.values()))
        )
        remarks = (*self.task.remarks, *self.scores.notices, *in_time)
        return (*self.warnings, *remarks, *stopped, *skipped)

    def importances(self, model: str | None = None) -> pd.DataFrame:
        """Permutation importance: how much worse the held-out score is with each column shuffled.

        Of over 40 columns, only the 40 that gain most as a tree's first split are tried, and of
        over 1,000, 12.

        Parameters
        ----------
        model : str, optional
            A model's name. By default the `best`.

        Returns
        -------
        pandas.DataFrame
            By column, largest first: the `importance`, and its `std` between folds.

        Raises
        ------
        InputError
            If no model has that name.
        TooLarge
            If even two small folds would pass the time limit.

        References
        ----------
        Breiman, Random Forests, 2001.

        Examples
        --------
        >>> from priorly.datasets import load_table
        >>> from priorly.learning import evaluate
        >>> result = evaluate(load_table("email_reading"), "UserAction", models="naive-bayes")
        >>> result.importances().index[0]
        'Length'
        """
        entry, inspector = self._inspector(model)
        return with_model_name(inspector.importances(), entry.title)

    def effects(
        self,
        model: str | None = None,
        columns: Iterable[Label] | None = None,
        label: Label = None,
    ) -> Effects:
        """Which way a model's answers go with its main columns, as curves and in words.

        A curve is the partial dependence of the fitted model, on a sample of the rows. It shows
        what the model goes by, and not what a change would cause.

        Parameters
        ----------
        model : str, optional
            A model's name. By default the `best`.
        columns : list of column names, optional
            By default the six that move its answers most.
        label : class label, optional
            The class whose probability is followed. By default the positive class of a decision
            rule, the second of two classes, or with more, the one that each column moves most.

        Returns
        -------
        Effects
            The `curves` and their `directions`.

        Raises
        ------
        InputError
            If no model, column or class has that name.

        References
        ----------
        Friedman, Greedy Function Approximation: A Gradient Boosting Machine, 2001.

        Examples
        --------
        >>> from priorly.datasets import load_table
        >>> from priorly.learning import evaluate
        >>> result = evaluate(load_table("email_reading"), "UserAction", models="naive-bayes")
        >>> effects = result.effects()
        >>> effects.quantity, effects.directions.loc["Length", "direction"]
        ('P(UserAction=skips)', 'highest for long, lowest for short')
        """
        entry, inspector = self._inspector(model)
        fitted = inspector.dependence(self.models[entry.title], self.task)
        return fitted.effects(entry.title, columns, inspector.promising_columns, label)

    def learning_curve(self, model: str | None = None) -> pd.DataFrame:
        """The score on training rows and on held-out rows, by the number of training rows.

        A smaller training set is of whole groups, or of the latest rows.

        Parameters
        ----------
        model : str, optional
            A model's name. By default the `best`.

        Returns
        -------
        pandas.DataFrame
            For each size that can be fitted: `rows`, `training`, `held_out` and `held_out_std`.
            ``attrs["basis"]`` says how its folds fall short of the leaderboard's, or is empty.

        Raises
        ------
        InputError
            If no model has that name, or no size can be fitted.
        TooLarge
            If even two small folds would pass the time limit.

        Examples
        --------
        >>> from priorly.datasets import load_table
        >>> from priorly.learning import evaluate
        >>> result = evaluate(load_table("email_reading"), "UserAction", models="naive-bayes")
        >>> result.learning_curve()["rows"].iloc[-1].item()
        16
        """
        entry, inspector = self._inspector(model)
        return with_model_name(inspector.learning_curve(), entry.title)

    def validation_curve(
        self, model: str | None = None, setting: str | None = None, values: Iterable[object] = ()
    ) -> pd.DataFrame:
        """The score on training rows and on held-out rows, by the value of a setting.

        Parameters
        ----------
        model : str, optional
            A model's name. By default the `best`.
        setting : str, optional
            An argument of the learner. By default its main one, with values that suit it.
        values : iterable, optional
            The values to try, if `setting` is named.

        Returns
        -------
        pandas.DataFrame
            A row for each value that can be fitted, with that value and then the columns and
            ``attrs["basis"]`` of `learning_curve`.

        Raises
        ------
        InputError
            If no model has that name, the setting is unknown or has no values, or none of them
            can be fitted.
        TooLarge
            If even two small folds would pass the time limit.

        Examples
        --------
        >>> from priorly.datasets import load_table
        >>> from priorly.learning import evaluate
        >>> result = evaluate(load_table("email_reading"), "UserAction", models="naive-bayes")
        >>> result.validation_curve(setting="alpha", values=[0.1, 10])["alpha"].tolist()
        [0.1, 10]
        """
        entry, inspector = self._inspector(model)
        settings = inspector.model.get_params() if hasattr(inspector.model, "get_params") else {}
        if setting is None:
            if entry.dial is None:
                raise InputError(f"Name the setting of {entry.title} to vary, and give its values.")
            setting, values = entry.dial
            if settings[setting] not in values:  # The user's own value joins them, in its place.
                values = sorted([*values, settings[setting]], key=_numbers_first)
        require_choice("setting", setting, settings)
        if not (values := list(values)):
            raise InputError(f"Give the values of {shown(setting)} to try.")
        return with_model_name(inspector.validation_curve(setting, values), entry.title)

    @property
    def _rule(self) -> DecisionRule | None:
        model = self.models[self.best]
        return model.rule_ if isinstance(model, CalibratedClassifier) else None

    def _entry(self, model: str | None = None) -> Entry:
        name = self.best if model is None else find_model(self.models, model)
        return entry_for(name, self._learners[name])

    def _inspector(self, model: str | None) -> tuple[Entry, Inspector]:
        entry = self._entry(model)
        size, X = size_of(self.task), self.task.inputs(entry.reads_text)

        def seconds(rows: float) -> float:
            part = size._replace(rows=rows, distinct=min(rows, size.distinct))
            return entry.seconds(part) + _SECONDS_FOR_A_COLUMN * X.shape[1]

        learner, seed = entry.make(), self._seed
        is_lazy = hasattr(learner, "n_neighbors")
        predicting = 1.0 if is_lazy else max(0.05, seconds(0) / seconds(size.rows))
        score = METRICS[self.scoring]
        return entry, Inspector(
            learner, X, self._experiment, score, seconds, predicting, seed, self._n_jobs
        )

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        method = f"Cross-validation on {counted(len(self.task.y), 'row')}, {self.scores.method}."
        warnings = self.warnings
        ruled = self._rule.sentences if self._rule else ()
        opening = [self.finding, *warnings, *self.choice, *ruled]
        return [*opening, method, *self.notices[len(warnings) :]], self.leaderboard


def _numbers_first(value: Any) -> float:
    return float(value) if isinstance(value, Real) else float("inf")
