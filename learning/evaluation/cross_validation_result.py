"""What `cross_validate` gives: the predictions of every fold, gathered into tidy frames."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...datasets._base.display import Summarised
from ...datasets._base.errors import InputError, require_choice
from ...datasets.labels import Codebook
from ...reasoning._jit.compiler import Floats
from .._base.targets import label_array
from . import curves
from .folds import FoldPlan
from .holdout import NOTICES
from .metrics import METRICS, Metric, Predictions, all_scores, carried, metrics_for, pool
from .model_names import find_model, with_model_name
from .uncertainty import CorrectedTTest, holm


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Summarised):
    """How each model predicted the rows that it was not fitted on, as `cross_validate` gives.

    A method's table is headed by its model's name, which is also in ``attrs["model"]``.

    ROC AUC and the curves use probabilities, or else decision values. They are of the rarer of two
    classes, or of each of up to 30 against the rest. Each fold's model has its own scale, so rows
    are ranked only within a fold, and a fold that lacks the class is passed over. Leave-one-out
    therefore has no ROC AUC and neither curve.

    Attributes
    ----------
    summary : pandas.DataFrame
        A row for each model: accuracy, balanced accuracy, log loss and ROC AUC, or else RMSE, MAE
        and R², and the mean seconds to fit and predict. Scores pool the held-out rows of a repeat,
        so they are sound for leave-one-out too, and are averaged over the repeats. The ``_std``
        column is the spread between folds. Log loss is in nats, and a certain mistake costs 36,
        as in scikit-learn.
    folds : pandas.DataFrame
        A row for each model and fold, with its scores and times in seconds.
    notices : tuple of str
        What was assumed about the folds, and what the models warned of.
    scoring : str
        The score that the models are ranked by.
    baseline : str or None
        The name of the model that only guesses, if there is one.
    """

    summary: pd.DataFrame
    folds: pd.DataFrame
    notices: tuple[str, ...]
    _repeats: dict[str, list[Predictions]]  # by model, each repeat's folds pooled
    _plan: FoldPlan
    _labels: NDArray[Any] | None
    _index: pd.Index
    scoring: str
    baseline: str | None = None
    _winner: str | None = None  # if `evaluate` chose it

    @cached_property
    def best(self) -> str:
        """The name of the highest model on the leaderboard, the baseline aside."""
        names: list[str] = self._ranked(self.scoring).index.tolist()
        return next(name for name in names if name != self.baseline)

    @property
    def method(self) -> str:
        """How the rows were split, in words, such as "stratified 10-fold"."""
        return self._plan.method

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each model, repeat and table row, with that row's index.

        It has the `fold`, `actual` and `predicted`, and for classes the `probability_of_actual`.
        """
        folds, labels = self._plan.folds, self._labels
        tested, sizes = np.concatenate([f.test for f in folds]), [len(f.test) for f in folds]
        places = {
            "repeat": np.repeat([fold.repeat for fold in folds], sizes),
            "fold": np.repeat([fold.number for fold in folds], sizes),
        }
        in_order, tables = np.lexsort((tested, places["repeat"])), []
        for name, whole in zip(self._repeats, map(pool, self._repeats.values()), strict=True):
            rows = {"actual": whole.actual, "predicted": whole.predicted}
            if labels is not None:
                rows = {key: labels[codes] for key, codes in rows.items()}
                rows["probability_of_actual"] = whole.probability
            size = len(whole.actual)
            rows = {key: values[:size] for key, values in places.items()} | rows
            table = pd.DataFrame({"model": name, **rows}, self._index[tested[:size]])
            tables.append(table.iloc[in_order[in_order < size]])
        return pd.concat(tables)

    def leaderboard(self, scoring: str | None = None, baseline: str | None = None) -> pd.DataFrame:
        """The models by one score, best first, with 95% intervals and paired tests.

        Ties go to the lower log loss, then to the earlier model. In an evaluation the winner comes
        before the other learners. If any was stopped early, `folds` says how many each ran. Its
        scores on those are then moved as the winner's move from the same folds to all.

        Parameters
        ----------
        scoring : str, optional
            "accuracy", "balanced_accuracy", "roc_auc", "log_loss", "rmse" or "mae". By default
            the result's own `scoring`.
        baseline : str, optional
            The model that the others should beat. By default the result's own, if it has one.

        Returns
        -------
        pandas.DataFrame
            The score, and its interval from `low` to `high`: Wilson's for a share, and on a log
            scale for a loss. `p_baseline` is one-sided, for beating the baseline. `p_best` is
            two-sided, for differing from the leader.

        Raises
        ------
        InputError
            If the score is not for this kind of target, or no model has that name.

        Notes
        -----
        Folds share most of their training rows, so their scores are not independent. Intervals and
        the paired t-tests use Nadeau and Bengio's variance: that of the folds' scores, times
        1/folds + test rows/training rows. It is never put below the variance of independent rows,
        or groups. Both p-values are adjusted for the number of models by Holm's method.

        References
        ----------
        Nadeau and Bengio, Inference for the Generalization Error, 2003.

        Examples
        --------
        >>> from priorly.datasets import load_table
        >>> from priorly.learning import NaiveBayesClassifier, cross_validate
        >>> exam = load_table("exam_marks")
        >>> scores = cross_validate(NaiveBayesClassifier(), exam[["Marks"]], exam["Mood"])
        >>> scores.leaderboard("log_loss").columns.tolist()
        ['log_loss', 'low', 'high', 'p_best']
        """
        scoring = scoring or self.scoring
        board = self._ranked(scoring)
        metric, test = METRICS[scoring], CorrectedTTest.of(self._plan, len(self._index))
        by_model = {name: self._contributions(name, metric) for name in board.index}
        share = self._effective_share() if metric.is_share and scoring != "accuracy" else 1.0
        board[["low", "high"]] = [
            test.first(len(x)).interval(x, metric, share) for x in by_model.values()
        ]
        for name in self._folds_run.index[self._folds_run < len(self._plan.folds)]:
            moved = by_model[name].mean() ** metric.power, board[scoring][name]
            for end in ("low", "high"):
                board.loc[name, end] = carried(scoring, board[end][name], *moved)
        baseline = self.baseline if baseline is None else self._name(baseline)
        best = next((name for name in by_model if name != baseline), baseline)

        def p_value(name: str, rival: Any) -> float:
            """One-sided, for a model's lead over the rival on the rows that both predicted."""
            rows = min(len(by_model[name]), len(by_model[rival]))
            lead = metric.sign * (by_model[name][:rows] - by_model[rival][:rows])
            return np.nan if name in (rival, baseline) else test.first(rows).p_value(lead)

        def p_values(rival: Any) -> Floats:
            return np.array([p_value(name, rival) for name in by_model])

        if baseline is not None:
            board["p_baseline"] = holm(p_values(baseline))
        one_sided = p_values(best)
        board["p_best"] = holm(2 * np.minimum(one_sided, 1 - one_sided))
        if self._folds_run.nunique() > 1:
            board["folds"] = self._folds_run
        return board

    def _ranked(self, scoring: str) -> pd.DataFrame:
        require_choice("scoring", scoring, metrics_for(regression=self._labels is None))
        loss = (-METRICS[scoring].sign * self.summary[scoring]).round(14)
        keys = ["loss", "log_loss"] if "log_loss" in self.summary else ["loss"]
        names = self.summary.assign(loss=loss).sort_values(keys, kind="stable").index.tolist()
        if self._winner is not None and scoring == self.scoring:
            names.remove(self._winner)
            is_beaten = loss[str(self.baseline)] < loss.drop([self.baseline]).min()
            names.insert(int(is_beaten), self._winner)
        return self.summary.loc[names, [scoring]]

    @cached_property
    def _folds_run(self) -> pd.Series:
        return self.folds["model"].value_counts().reindex(self.summary.index)

    def _contributions(self, model: str, metric: Metric) -> Floats:
        return np.concatenate(list(map(metric.contributions, self._repeats[model])))

    def _effective_share(self) -> float:
        """A score that weighs the classes alike is only as sure as its rarest class allows."""
        sizes = np.bincount(self._first(None).actual)
        return float(sizes[sizes > 0].min() * np.count_nonzero(sizes) / sizes.sum())

    def confusion_matrix(self, model: str | None = None) -> pd.DataFrame:
        """How often each class was predicted as each, summed over the repeats.

        Parameters
        ----------
        model : str, optional
            A model's name. By default the `best`.

        Returns
        -------
        pandas.DataFrame
            Actual classes down, and predicted across. Rows count by their weights, if any.

        Raises
        ------
        InputError
            If the target is a quantity, or no model has that name.
        """
        name = self._name(model)
        pooled, classes = pool(self._repeats[name]), pd.Index(self._classes())
        cells = pooled.actual.astype(np.intp) * len(classes) + pooled.predicted
        counts = np.bincount(cells, pooled.weights, len(classes) ** 2).reshape(len(classes), -1)
        heading = f"predicted by {name}" if len(self._repeats) > 1 else "predicted"
        return with_model_name(
            pd.DataFrame(counts, classes.rename("actual"), classes), name, heading
        )

    def class_scores(self, model: str | None = None) -> pd.DataFrame:
        """How well each class is predicted.

        Parameters
        ----------
        model : str, optional
            A model's name. By default the `best`.

        Returns
        -------
        pandas.DataFrame
            By class: its held-out `rows`, `precision` and `recall`, and if the model has curves,
            `roc_auc` and `average_precision`.

        Raises
        ------
        InputError
            If the target is a quantity, or no model has that name.
        """
        name = self._name(model)
        counts, predictions = self.confusion_matrix(name), self._first(name)
        right, actual = np.diag(counts), counts.sum(axis=1)
        table = pd.DataFrame(
            {
                "rows": np.bincount(predictions.actual, minlength=len(counts)),
                "precision": right / counts.sum(axis=0).where(lambda n: n > 0).to_numpy(),
                "recall": right / actual.where(actual > 0).to_numpy(),
            },
            counts.index.rename("class"),
        )
        if not np.isnan(self.summary["roc_auc"][name]):
            codes = np.arange(len(counts))
            areas = curves.by_class(curves.areas, self._repeats[name], codes).set_index("class")
            table = table.join(areas.reindex(codes).set_axis(table.index))
        return with_model_name(table, name)

    def roc_curve(self, model: str | None = None) -> pd.DataFrame:
        """The mean of the folds' ROC curves. The area under it is the model's ROC AUC.

        Parameters
        ----------
        model : str, optional
            A model's name. By default the `best`.

        Returns
        -------
        pandas.DataFrame
            A row for each `class` and point, with its `false_positive_rate`, `true_positive_rate`
            and `threshold`, which is the mean of the folds'.

        Raises
        ------
        InputError
            If the model gives no scores for classes, or no fold holds out two classes.

        Examples
        --------
        >>> from priorly.datasets import load_table
        >>> from priorly.learning import NaiveBayesClassifier, cross_validate
        >>> exam = load_table("exam_marks")
        >>> scores = cross_validate(NaiveBayesClassifier(), exam[["Marks"]], exam["Mood"])
        >>> scores.roc_curve()["true_positive_rate"].iloc[[0, -1]].round(6).tolist()
        [0.0, 1.0]
        """
        return self._curve(curves.roc, model)

    def precision_recall_curve(self, model: str | None = None) -> pd.DataFrame:
        """Recall and precision as the same share of each fold's rows is flagged.

        Parameters
        ----------
        model : str, optional
            A model's name. By default the `best`.

        Returns
        -------
        pandas.DataFrame
            A row for each `class` and point, with its `recall`, `precision` and `threshold`, which
            is the mean of the folds'.

        Raises
        ------
        InputError
            If the model gives no scores for classes, or no fold holds out two classes.
        """
        return self._curve(curves.precision_recall, model)

    def calibration_curve(self, model: str | None = None) -> pd.DataFrame:
        """How often a class occurred in the first repeat, by the probability that it was given.

        Parameters
        ----------
        model : str, optional
            A model's name. By default the `best`.

        Returns
        -------
        pandas.DataFrame
            A row for each `class` and each of ten equal bins that has `rows`: the mean `predicted`
            probability, and the `observed` share with its 95% interval from `low` to `high`.

        Raises
        ------
        InputError
            If the model gives no probabilities.
        """
        if self._labels is not None and np.isnan(self._first(model).probability).any():
            raise InputError(f"{self._name(model)} gives no probabilities to calibrate.")
        return self._curve(curves.calibration, model)

    def _curve(self, curve: curves.Curve, model: str | None) -> pd.DataFrame:
        name = self._name(model)
        return with_model_name(curves.by_class(curve, self._repeats[name], self._classes()), name)

    def _name(self, model: str | None) -> Any:
        return self.best if model is None else find_model(self._repeats, model)

    def _first(self, model: str | None) -> Predictions:
        return self._repeats[self._name(model)][0]

    def _classes(self) -> NDArray[Any]:
        if self._labels is None:
            raise InputError("That is for classes, and these models predict a quantity.")
        return self._labels

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        return [f"Cross-validation, {self.method}.", *self.notices], self.summary


def tabulate(
    by_model: dict[str, list[Predictions]],
    plan: FoldPlan,
    classes: Codebook | None,
    index: pd.Index,
) -> CrossValidation:
    """From each model's predictions on each of the folds, or on the first few."""
    regression, per_fold, summary, repeats = classes is None, [], {}, {}
    for name, runs in by_model.items():
        pairs = [
            (fold, x._replace(answers=None)) for fold, x in zip(plan.folds, runs, strict=False)
        ]
        table = pd.DataFrame(
            {"model": name, "repeat": fold.repeat, "fold": fold.number, "rows": len(fold.test)}
            | all_scores(run, regression, with_auc=False)
            | {"fit_time": run.fit_time, "predict_time": run.predict_time}
            for fold, run in pairs
        )
        per_fold.append(table)
        by_repeat = groupby(pairs, lambda pair: pair[0].repeat)
        repeats[name] = [pool([run for _, run in same]) for _, same in by_repeat]
        means = pd.DataFrame(all_scores(x, regression, with_auc=True) for x in repeats[name]).mean()
        first, times = means.index[0], table[["fit_time", "predict_time"]].mean()
        summary[name] = {first: means[first], f"{first}_std": table[first].std(), **means, **times}
    notices = plan.notices
    for kind, notice in NOTICES.items():
        warned = [name for name, runs in by_model.items() if any(kind in x.warnings for x in runs)]
        if warned:
            notices += (notice.format(", ".join(map(str, warned))),)
    scores = pd.DataFrame.from_dict(summary, orient="index").rename_axis("model")
    if any(x[0].positive_classes for x in repeats.values()) and scores["roc_auc"].isna().all():
        notices += (curves.ONE_SIDED_FOLDS,)
    return CrossValidation(
        summary=scores,
        folds=pd.concat(per_fold, ignore_index=True),
        notices=notices,
        scoring=str(scores.columns[0]),
        _repeats=repeats,
        _plan=plan,
        _labels=None if classes is None else label_array(classes.labels),
        _index=index,
    )
