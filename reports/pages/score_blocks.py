"""How well the learners predicted held-out rows, as blocks of a report."""

from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.display import format_number
from ...datasets._base.errors import counted
from ...learning import CalibratedClassifier, Evaluation
from ...learning.evaluation.metrics import METRICS, percent, three_places
from ...learning.evaluation.uncertainty import SIGNIFICANCE
from ..figures import evaluations as figures
from .blocks import Block
from .cells import as_written

_NONE_MEANS = {
    "max_depth": "no limit",
    "pseudocount": "the default prior, which is fitted to the rows",
    "scale": "no scaling",
}
_MEANINGS = {
    "balanced_accuracy": "Balanced accuracy weighs each class alike.",
    "log_loss": "Log loss punishes confident mistakes; lower is better.",
    "roc_auc": "ROC AUC is the probability that a class's row is ranked above another's.",
    "rmse": "RMSE is the root of the mean squared error; lower is better.",
}


def leaderboard(heading: str, evaluation: Evaluation) -> list[Block]:
    board, scores, in_time = evaluation.leaderboard, evaluation.scores, evaluation.time_scores
    score = METRICS[evaluation.scoring]

    def written(name: str, text: Any) -> pd.Series:
        return board[name].map(lambda x: "" if np.isnan(x) else text(x))

    interval = written("low", score.text) + " to " + written("high", score.text)
    table = {
        score.title: written(evaluation.scoring, score.text),
        "95% interval": interval.where(board["low"] < board["high"], ""),
    }
    if in_time is not None:
        table["in time order"] = written("in_time_order", score.text)
    table["p, beats the baseline"] = written("p_baseline", _p_value)
    table["p, differs from the best"] = written("p_best", _p_value)
    for name in board.columns[1:]:
        if name in METRICS:
            table[METRICS[name].title] = written(name, METRICS[name].text)
        elif name == "folds":
            table[name] = written(name, "{:,.0f}".format)
        elif name == "r2":
            table["R²"] = written(name, three_places)
    key = (
        "A p under 0.05 is a clear difference. The tests are paired by fold, and allow for the "
        "folds' overlap (Nadeau and Bengio) and for the number of models (Holm)."
    )
    if isinstance(figures.winner(evaluation), CalibratedClassifier) and len(evaluation.models) > 1:
        key += " Only the winner's scores are after calibration."
    first, second = figures.leaderboard(evaluation), figures.second_score(evaluation)
    data = {
        "leaderboard": board.reset_index(),
        "second_score": second.data.reset_index(),
        "summary": scores.summary.reset_index(),
        "folds": scores.folds,
    }
    method = f"Every model met the same held-out rows: {scores.method}."
    if evaluation.stopped:
        method += (
            " One that was stopped early is tested on the folds that it ran, and its scores there "
            "are moved as the winner's move from those folds to all."
        )
    if in_time is not None and figures.has(evaluation, "time_leaderboard"):
        second = figures.time_leaderboard(evaluation)
        data["time_leaderboard"] = second.data.reset_index()
        method += (
            f" Beside that, each block of rows is predicted from earlier rows alone: "
            f"{in_time.method}. The models are ranked by the shuffled folds, and the rest of the "
            "report is about those."
        )
    return [
        Block(heading, method, [first.drawing, second.drawing], data=data),
        Block(
            "All the scores",
            " ".join([key, *(text for name, text in _MEANINGS.items() if name in board)]),
            table=as_written(pd.DataFrame(table)),
        ),
    ]


def _p_value(p: float) -> str:
    """Rounding must not carry it across the line of a clear difference."""
    kept = min(p, SIGNIFICANCE - 0.001) if p < SIGNIFICANCE else p
    return "<0.001" if p < 0.001 else f"{kept:.3f}" if p < 0.1 else f"{p:.2f}"


def confusion(heading: str, evaluation: Evaluation) -> list[Block]:
    best = evaluation.best
    classes = evaluation.scores.class_scores(best)
    table = pd.DataFrame({"rows": classes["rows"].map(lambda n: format_number(n, 3))})
    for name, title, write in (
        ("precision", "precision", percent),
        ("recall", "recall", percent),
        ("roc_auc", "ROC AUC", three_places),
        ("average_precision", "average precision", three_places),
    ):
        if name in classes:
            table[title] = classes[name].map(write, na_action="ignore").fillna("")
    rows = "held-out rows"
    if evaluation.arguments.keys() & {"recall", "precision", "costs"} and not _is_balanced(
        evaluation
    ):
        rows += ", as on the leaderboard and not by its rule"
    if evaluation.task.weights is not None:
        rows += ", each counted by its weight"
    meaning = (
        f"{best} on {rows}. Precision is the share of a class's predictions that were "
        "right, and recall the share of its rows that were found."
    )
    data = {"classes": classes.reset_index()}
    by_class = Block("Each class", meaning, table=as_written(table), data=data)
    if not figures.has(evaluation, "confusion"):
        return [by_class]
    figure, counts = figures.confusion(evaluation)
    text = f"{best} on {rows}" + (
        ", summed over the repeats." if evaluation.scores.folds["repeat"].any() else "."
    )
    matrix = {"model": best, "classes": list(counts.index), "counts": counts.to_numpy()}
    is_small = len(counts) <= 8
    return [by_class, Block(heading, text, [figure], data={"confusion": matrix}, half=is_small)]


def _is_balanced(evaluation: Evaluation) -> bool:
    """A ranking by balanced accuracy is of the rule that makes each class count the same."""
    costs = evaluation.arguments.get("costs")
    return evaluation.scoring == "balanced_accuracy" and isinstance(costs, str)


def ranking(heading: str, evaluation: Evaluation) -> list[Block]:
    roc, precision = figures.roc(evaluation), figures.precision_recall(evaluation)
    text = (
        f"{evaluation.best} on held-out rows, as its threshold moves, for "
        f"{_sides(roc.data, evaluation)}. A dashed line is a blind guess. Rows are ranked only "
        "within their fold."
    )
    data = {"roc": roc.data, "precision_recall": precision.data}
    return [Block(heading, text, [roc.drawing, precision.drawing], data=data)]


def _sides(curves: pd.DataFrame, evaluation: Evaluation) -> str:
    first, *others = curves["class"].unique()
    return "each class against the rest" if others else f"{evaluation.task.y.name} = {first!s}"


def calibration(heading: str, evaluation: Evaluation) -> list[Block]:
    figure, curves = figures.calibration(evaluation)
    name = curves.attrs["model"]
    text = "" if name == evaluation.best else f"{evaluation.best} gives no probabilities. "
    text += (
        f"{name!s}'s probabilities for {_sides(curves, evaluation)}. "
        "Honest ones lie on the diagonal."
    )
    if curves["rows"].min() < 5 <= curves["rows"].max():
        text += " Grey dots rest on very few rows."
    if getattr(evaluation.models[name], "calibrated_", False):
        text += " No row had a part in its own calibration."
    data = {"calibration": {"model": name, "bins": curves}}
    return [Block(heading, text, [figure], data=data, half=True)]


def errors(heading: str, evaluation: Evaluation) -> list[Block]:
    against, residuals = figures.predictions(evaluation), figures.residuals(evaluation)
    points, count = against.data, len(evaluation.scores._first(evaluation.best).actual)
    rows = f"{len(points):,} of " * (len(points) < count) + counted(count, "held-out row")
    text = f"{evaluation.best} on {rows}. A perfect model would stay on the dashed line."
    return [
        Block(heading, text, [against.drawing, residuals.drawing], data={"predictions": points})
    ]


def learning_curve(heading: str, evaluation: Evaluation) -> list[Block]:
    figure, curve = figures.learning_curve(evaluation)
    text = (
        f"{evaluation.best} on fewer rows. If the held-out score is still improving, more rows "
        "would help. The band is the spread between folds."
    )
    note = _difference(evaluation, curve, curve["held_out"].iloc[-1:], "Its last point")
    data = {"learning_curve": curve, "learning_curve_note": note.strip()}
    return [Block(heading, text + note, [figure], data=data, half=True)]


def _difference(evaluation: Evaluation, curve: pd.DataFrame, point: pd.Series, what: str) -> str:
    """Why a curve does not give the best model the score that the leaderboard does."""
    if point.empty:
        return ""
    write, best, basis = METRICS[evaluation.scoring].text, evaluation.best, curve.attrs["basis"]
    plotted, listed = write(point.iloc[0]), write(evaluation.leaderboard.iloc[:, 0][best])
    if plotted == listed:
        return f" To save time, the curve uses {basis}." if basis else ""
    reasons = {
        f", to save time, the curve uses {basis}": basis,
        " the leaderboard's folds each have their own tuned settings": best in evaluation.tuned,
        " the curve is of the model before calibration": isinstance(
            figures.winner(evaluation), CalibratedClassifier
        ),
    }
    because = ", and".join(reason for reason, applies in reasons.items() if applies)
    return (
        because and f" {what}, {plotted}, differs from the leaderboard's {listed} because{because}."
    )


def validation_curve(heading: str, evaluation: Evaluation) -> list[Block]:
    if not figures.has(evaluation, "validation_curve"):
        return []
    figure, curve = figures.validation_curve(evaluation)
    setting, rows = curve.columns[0], counted(int(curve["rows"].iloc[0]), "row")
    used = figures.value_used(evaluation, setting)
    point = curve["held_out"][[value == used for value in curve[setting]]]
    note = _difference(evaluation, curve, point, "The score at the value used")
    data = {"validation_curve": curve, "validation_curve_note": note.strip()}
    if (curve[["held_out", "training"]].nunique() == 1).all():
        text = f"{evaluation.best} scored the same on {rows} with every {setting} that was tried."
        return [Block(heading, text + note, data=data, half=True)]
    text = (
        f"{evaluation.best} on {rows}, by its {setting}; the dotted line is the value used. A "
        "wide gap between the curves is overfitting."
    )
    if None in curve[setting].tolist():
        text += f" None is {_NONE_MEANS.get(setting, 'the default')}."
    return [Block(heading, text + note, [figure], data=data, half=True)]
