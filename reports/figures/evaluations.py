"""The figures of an evaluation, each with the numbers that it shows, for its page or alone."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, listed, shown
from ...learning import BayesNetClassifier, ConformalRegressor, Effects, Evaluation
from ...learning.calibration.trade_off import TradeOff
from ...learning.calibration.wrapper import unwrapped
from ...learning.evaluation.coverage import coverage as held_out_coverage
from ...learning.evaluation.metrics import METRICS, MOST_RANKED_CLASSES, percent
from ...learning.evaluation.short_tree import MOST_LEAVES, short_tree
from ...learning.trees.description import rows_text
from . import performance
from .canvas import Drawing
from .effects import partial_dependence
from .networks import network_graph, plain_graph
from .plots import bars
from .style import shade
from .trees import tree_graph

LEVEL = 0.9  # of the prediction intervals
MOST_BARS, MOST_VARIABLES = 15, 12
_CURVE_STEPS, _MOST_POINTS = 200, 1000
_RARE = 1 / 3


class Figure(NamedTuple):
    drawing: Drawing
    data: Any


def winner(evaluation: Evaluation) -> Any:
    return evaluation.models[evaluation.best]


def leaderboard(evaluation: Evaluation) -> Figure:
    title = "Shuffled" if has(evaluation, "time_leaderboard") else ""
    return _ranked(evaluation, evaluation.leaderboard, title)


def second_score(evaluation: Evaluation) -> Figure:
    board = evaluation.leaderboard
    other = next(
        x for x in ("balanced_accuracy", "accuracy", "mae", "rmse") if x in board.columns[1:]
    )
    second = evaluation.scores.leaderboard(other).loc[board.index, [other, "low", "high"]]
    return _ranked(evaluation, second)


def time_leaderboard(evaluation: Evaluation) -> Figure:
    assert evaluation.time_scores is not None
    later = evaluation.time_scores.leaderboard().reindex(evaluation.leaderboard.index)
    return _ranked(evaluation, later, "In time order")


def _ranked(evaluation: Evaluation, board: pd.DataFrame, title: str = "") -> Figure:
    return Figure(
        performance.leaderboard(board, evaluation.baseline, evaluation.stopped, title), board
    )


def confusion(evaluation: Evaluation) -> Figure:
    counts = evaluation.scores.confusion_matrix(evaluation.best)
    return Figure(performance.confusion(counts), counts)


def calibration(evaluation: Evaluation) -> Figure:
    """The winner's, or if it gives no probabilities those of the first model that does."""
    losses = evaluation.leaderboard["log_loss"].drop(evaluation.baseline)
    curves = evaluation.scores.calibration_curve(str(losses.first_valid_index() or evaluation.best))
    return Figure(performance.calibration(curves), curves)


def roc(evaluation: Evaluation) -> Figure:
    curves = _thinned(evaluation.scores.roc_curve(), "false_positive_rate", "true_positive_rate")
    return Figure(performance.roc(curves), curves)


def precision_recall(evaluation: Evaluation) -> Figure:
    curves = _thinned(evaluation.scores.precision_recall_curve(), "recall", "precision")
    shares = curves.groupby("class", sort=False)["precision"].last()
    return Figure(performance.precision_recall(curves, shares), curves)


def _thinned(curves: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """Only the points on either side of a visible step."""
    cells = (curves[[x, y]] * _CURVE_STEPS).round().assign(curve=pd.factorize(curves["class"])[0])
    is_new = cells.diff().ne(0).any(axis=1)
    return curves[is_new | is_new.shift(-1, fill_value=True)]


def rule_of(evaluation: Evaluation) -> Any:
    return getattr(winner(evaluation), "rule_", None)


def trade_off(evaluation: Evaluation) -> Figure:
    model, rule = winner(evaluation), rule_of(evaluation)
    if hasattr(model, "trade_off"):
        table = model.trade_off()
    else:  # The user's own estimator, which is not wrapped.
        rows = evaluation.scores._first(evaluation.best)
        (code,) = rows.positive_classes
        weights = np.ones(len(rows.actual)) if rows.weights is None else rows.weights
        folds = np.searchsorted(rows.fold_ends, np.arange(len(weights)), "right")
        held_out = rows.scores[:, 0], rows.actual == code, weights, folds
        table = TradeOff.of(*held_out, None, _MOST_POINTS).to_frame()
        table.attrs["positive"] = evaluation.scores._classes()[code]
    event = f"{evaluation.task.y.name} = {table.attrs['positive']}"
    return Figure(performance.trade_off(table, event, rule), table)


def predictions(evaluation: Evaluation) -> Figure:
    points, model, band = _points(evaluation), winner(evaluation), None
    if isinstance(model, ConformalRegressor) and model._errors.rows * (1 - LEVEL) >= LEVEL:
        places = np.linspace(points["predicted"].min(), points["predicted"].max(), _CURVE_STEPS)
        band = places, *model._errors.interval(places, LEVEL)
    return Figure(performance.predicted_against_actual(points, band, LEVEL), points)


def residuals(evaluation: Evaluation) -> Figure:
    points = _points(evaluation)
    return Figure(performance.residuals(points), points)


def _points(evaluation: Evaluation) -> pd.DataFrame:
    outcome = evaluation.scores._first(evaluation.best)
    points = pd.DataFrame({"predicted": outcome.predicted, "actual": outcome.actual})
    points = points.sample(_MOST_POINTS, random_state=0) if len(points) > _MOST_POINTS else points
    return points.sort_values("predicted")  # so that no point can be traced to its row


def coverage(evaluation: Evaluation) -> Figure:
    table = held_out_coverage(evaluation, LEVEL)
    return Figure(performance.coverage(table, LEVEL), table)


def learning_curve(evaluation: Evaluation) -> Figure:
    if len(curve := evaluation.learning_curve()) < 2:
        raise InputError("There are too few rows to train on fewer.")
    return Figure(performance.learning_curve(curve, METRICS[evaluation.scoring]), curve)


def validation_curve(evaluation: Evaluation) -> Figure:
    curve, score = evaluation.validation_curve(), METRICS[evaluation.scoring]
    used = value_used(evaluation, curve.columns[0])
    return Figure(performance.validation_curve(curve, score, used), curve)


def value_used(evaluation: Evaluation, setting: Any) -> Any:
    return evaluation._entry().make().get_params()[setting]


def importances(evaluation: Evaluation) -> Figure:
    table, score = evaluation.importances(), METRICS[evaluation.scoring]
    top = (moving(table) if len(moving(table)) else table).head(MOST_BARS)
    measure = f"{'fall' if score.is_share else 'rise'} in {score.title}"
    if score.is_percent:
        top, measure = 100 * top, f"{measure}, in percentage points"
    return Figure(bars(top["importance"], top["std"].fillna(0), measure), table)


def moving(importances: pd.DataFrame) -> pd.DataFrame:
    """The columns whose shuffling made any difference."""
    return importances[(importances["importance"].abs() > 1e-12) | (importances["std"] > 1e-12)]


def effects(evaluation: Evaluation) -> Figure:
    found = evaluation.effects()
    return Figure(partial_dependence(found), found)


def tree(evaluation: Evaluation) -> Figure:
    short, score = short_tree(evaluation), METRICS[evaluation.scoring]
    who = f"The winner, {evaluation.best}." if short.is_winner else "Not the winner: a short tree."
    caption = f"{who} Held-out {score.title} {score.text(short.score)}."
    if (rare := rare_class(short.model)) is None:
        return Figure(Drawing.of_graph(tree_graph(short.model, MOST_LEAVES, caption)), short)
    label, highest = short.model.classes_[rare], short.model._tree.values[:, rare].max()
    caption += f" A leaf shows the share of its rows with {evaluation.task.y.name} = {label}."

    def leaf(node: Any) -> tuple[str, str, str]:
        right = node["correct"] / node["rows"]
        share = right if node["prediction"] == label else 1 - right
        return percent(share), f"of {rows_text(node['rows'])} rows", shade(share / highest)

    return Figure(Drawing.of_graph(tree_graph(short.model, MOST_LEAVES, caption, leaf)), short)


def rare_class(tree: Any) -> int | None:
    """The place of one of two classes, if it is so rare that few leaves would predict it."""
    shares = tree._tree.values[0]
    return int(shares.argmin()) if len(shares) == 2 and 0 < shares.min() < _RARE else None


def network_model(evaluation: Evaluation) -> Any:
    """The first Bayesian network among the models, with its name, or None."""
    models = ((name, unwrapped(model)) for name, model in evaluation.models.items())
    return next((x for x in models if isinstance(x[1], BayesNetClassifier)), None)


def is_tan(model: Any) -> bool:
    return isinstance(model.structure, str) and model.structure == "tan"


def network(evaluation: Evaluation) -> Figure:
    name, model = network_model(evaluation)
    net = model.network_
    if len(net.variables) <= MOST_VARIABLES or not is_tan(model):
        graph = network_graph(net, None, net.variables[-1], 40)
    else:  # The class's edges would hide the tree.
        graph = plain_graph(net.graph.subgraph(net.variables[:-1]).copy(), None, 40)
    return Figure(Drawing.of_graph(graph), (name, model))


def _classes(evaluation: Evaluation) -> int:
    return 0 if evaluation.task.regression else len(evaluation.scores._classes())


def _has_trade_off(evaluation: Evaluation) -> bool:
    if (rule := rule_of(evaluation)) is not None:
        return not np.isnan(rule.threshold)
    return _classes(evaluation) == 2 and evaluation.scores._first(None).has_probabilities


def _is_in_time(evaluation: Evaluation) -> bool:
    later = evaluation.time_scores
    return later is not None and bool(later.summary[evaluation.scoring].notna().any())


# Each figure, and whether an evaluation has it.
_FIGURES: dict[Callable[[Evaluation], Figure], Callable[[Evaluation], object]] = {
    leaderboard: lambda x: True,
    second_score: lambda x: True,
    time_leaderboard: _is_in_time,
    confusion: lambda x: 0 < _classes(x) <= MOST_RANKED_CLASSES,
    calibration: _classes,
    roc: _classes,
    precision_recall: _classes,
    trade_off: _has_trade_off,
    predictions: lambda x: x.task.regression,
    residuals: lambda x: x.task.regression,
    coverage: lambda x: isinstance(winner(x), ConformalRegressor),
    learning_curve: lambda x: True,
    validation_curve: lambda x: x._entry().dial,
    importances: lambda x: x.task.inputs(x._entry().reads_text).shape[1] > 1,
    effects: lambda x: True,
    tree: lambda x: x.task.X.shape[1],
    network: network_model,
}
_BY_NAME = {figure.__name__: figure for figure in _FIGURES}


def has(evaluation: Evaluation, name: str) -> bool:
    return bool(_FIGURES[_BY_NAME[name]](evaluation))


@singledispatch
def draw(subject: object, *arguments: object) -> Drawing:
    raise InputError(f"draw takes the result of evaluate, not a {type(subject).__name__}.")


draw.register(Effects, partial_dependence)


@draw.register
def _figure(evaluation: Evaluation, figure: str = "leaderboard") -> Drawing:
    names = [name for name in _BY_NAME if has(evaluation, name)]
    if not isinstance(figure, str) or figure not in names:
        raise InputError(
            f"This evaluation has no figure {shown(figure)}. It has {listed(names, len(names))}."
        )
    return _BY_NAME[figure](evaluation).drawing
