"""The outcomes of every fold, gathered into tidy frames."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...datasets.errors import ColumnsLeftOut, NotConverged, UnseenCategory
from ...datasets.labels import Codebook
from ...datasets.results import Summarised
from ..targets import label_array
from .folds import Folding
from .scores import Outcome, class_scores, confusion_counts, number_scores, pool

_NOTICES = {
    UnseenCategory: (
        "Categories that a fold's training rows lacked counted as blank in its test rows."
    ),
    NotConverged: "Did not converge in some folds: {}.",
    ColumnsLeftOut: "Left id-like columns out: {}.",
}


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Summarised):
    """How each model predicted the rows that it was not fitted on.

    Attributes:
        summary: a row for each model. Scores pool the held-out rows of a repeat and are averaged
            over repeats; the `_std` column is the spread between folds.
        folds: a row for each model and fold, with its scores and times in seconds.
        confusion: a row for each model, actual class and predicted class, summed over repeats.
        predictions: a row for each model, repeat and table row, with that row's index.
    """

    summary: pd.DataFrame
    folds: pd.DataFrame
    confusion: pd.DataFrame
    predictions: pd.DataFrame
    method: str
    notices: tuple[str, ...]

    def confusion_matrix(self, model: str | None = None) -> pd.DataFrame:
        """A model's counts, actual classes down and predicted across. By default the first's."""
        names = Codebook(self.summary.index, "model", "this cross-validation")
        own = self.confusion[
            self.confusion["model"] == names.labels[names.code(model) if model else 0]
        ]
        classes = pd.Index(own["actual"].unique())
        counts = own["count"].to_numpy().reshape(len(classes), len(classes))
        return pd.DataFrame(counts, classes.rename("actual"), classes.rename("predicted"))

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        return [f"Cross-validation, {self.method}.", *self.notices], self.summary


def tabulate(
    outcomes: dict[str, list[Outcome]], folding: Folding, classes: Codebook | None, index: pd.Index
) -> CrossValidation:
    score = number_scores if classes is None else class_scores
    labels = None if classes is None else label_array(classes.labels)
    folds = folding.folds
    sizes = [len(fold.test) for fold in folds]
    per_fold, summary, confusion, predictions = [], {}, [], []
    for name, own in outcomes.items():
        scores = pd.DataFrame(map(score, own))
        repeats: dict[int, list[Outcome]] = {}
        for fold, outcome in zip(folds, own, strict=True):
            repeats.setdefault(fold.repeat, []).append(outcome)
        table = pd.DataFrame(
            {"model": name, "repeat": fold.repeat, "fold": fold.number, "rows": len(fold.test)}
            for fold in folds
        ).join(scores)
        table["fit_time"] = [outcome.fit_time for outcome in own]
        table["predict_time"] = [outcome.predict_time for outcome in own]
        per_fold.append(table)
        headline = scores.columns[0]
        summary[name] = {
            headline: np.nan,
            f"{headline}_std": scores[headline].std(),
            **pd.DataFrame(score(pool(repeat)) for repeat in repeats.values()).mean(),
            **table[["fit_time", "predict_time"]].mean(),
        }
        whole = pool(own)
        rows = {key: table[key].to_numpy().repeat(sizes) for key in ("repeat", "fold")}
        rows["actual"], rows["predicted"] = whole.actual, whole.predicted
        if labels is not None:
            rows |= {"actual": labels[whole.actual], "predicted": labels[whole.predicted]}
            rows["probability_of_actual"] = whole.chance
            confusion.append(confusion_counts(whole, labels).assign(model=name))
        tested = np.concatenate([fold.test for fold in folds])
        in_order = np.lexsort((tested, rows["repeat"]))
        predictions.append(pd.DataFrame({"model": name, **rows}, index[tested]).iloc[in_order])
    notices = folding.notices
    for kind, notice in _NOTICES.items():
        if names := [
            name for name, own in outcomes.items() if any(kind in x.warnings for x in own)
        ]:
            notices += (notice.format(", ".join(map(str, names))),)
    columns = ["model", "actual", "predicted", "count"]
    return CrossValidation(
        summary=pd.DataFrame.from_dict(summary, orient="index").rename_axis("model"),
        folds=pd.concat(per_fold, ignore_index=True),
        confusion=pd.concat(confusion or [pd.DataFrame(columns=columns)], ignore_index=True)[
            columns
        ],
        predictions=pd.concat(predictions),
        method=folding.method,
        notices=notices,
    )
