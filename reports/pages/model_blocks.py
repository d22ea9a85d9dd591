"""What the learners found in a table, as blocks of a report."""

from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.display import format_number
from ...datasets._base.errors import counted
from ...learning import Evaluation, LinearRegression, LogisticRegression, TextNaiveBayesClassifier
from ...learning.calibration.wrapper import unwrapped
from ...learning.evaluation.metrics import METRICS
from ...learning.evaluation.uncertainty import SIGNIFICANCE
from ..figures import evaluations as figures
from .blocks import Block
from .cells import as_written

_MOST_SPLITS, _MOST_CLASSES, _MOST_COEFFICIENTS = 10, 30, 20


def columns(heading: str, evaluation: Evaluation) -> list[Block]:
    task = evaluation.task
    table = task.columns
    kind = "a quantity" if task.regression else f"{task.y.nunique():,} classes"
    used = task.X.shape[1] + task.texts.shape[1]
    share = "the" if used == len(table) else f"{used:,} of the"
    text = (
        f"{counted(len(task.y), 'row')}. The target, {task.y.name}, holds {kind}, and is predicted "
        f"from {share} {counted(len(table), 'other column')}."
    )
    is_plain = (table["use"] == "used") & (table["flag"] == "")
    shown = table.iloc[is_plain.argsort(kind="stable")] if len(table) > 30 else table
    shown = shown if (table["flag"] != "").any() else shown.drop(columns="flag")
    data = {"columns": table.reset_index()}
    return [Block(heading, text, table=shown, data=data, folded=len(table) > 30)]


def importances(heading: str, evaluation: Evaluation) -> list[Block]:
    if not figures.has(evaluation, "importances"):
        return []
    figure, table = figures.importances(evaluation)
    text = (
        f"How much worse {evaluation.best} does on held-out rows when one column is shuffled, with "
        "the spread between folds. Columns that stand in for each other all look weak."
    )
    if len(table) < (width := evaluation.task.X.shape[1]):
        text += f" Of {width:,} columns, the {len(table)} that tell most alone were tried."
    if still := len(table) - len(figures.moving(table)):
        text += f" {counted(still, 'column')} made no difference."
    if len(table) - still > figures.MOST_BARS:
        text += f" The top {figures.MOST_BARS} are shown."
    data, headline = {"importances": table.reset_index()}, _reliance(evaluation, table)
    return [Block(heading, text, [figure] * (still < len(table)), data=data, headline=headline)]


def _reliance(evaluation: Evaluation, table: pd.DataFrame) -> str:
    """A leak too weak to be found by itself still shows as the column that matters most."""
    score, (loss, spread) = METRICS[evaluation.scoring], table.iloc[0]
    if not (loss > spread and evaluation.leaderboard["p_baseline"][evaluation.best] < SIGNIFICANCE):
        return ""
    name, amount = table.index[0], score.text(loss).replace("%", " points")
    return (
        f"{evaluation.best} relies most on {name}: shuffling it worsens the {score.title} by "
        f"{amount}. The scores hold only if {name} is known before {evaluation.task.y.name} is."
    )


def effects(heading: str, evaluation: Evaluation) -> list[Block]:
    figure, found = figures.effects(evaluation)
    if not found.curves:
        return []
    table = found.directions.reset_index()
    table["curve"] = pd.Series(map(_points, found.curves.values()), dtype=object)
    data = {"effects": {"quantity": found.quantity, "columns": table}}
    words = found.directions.drop(columns=["low", "high"])
    return [Block(heading, " ".join(found.sentences), [figure], words, data=data)]


def _points(curve: pd.DataFrame) -> list[Any]:
    """A quantile is some row's own number, so it keeps only the digits that the figure shows."""
    points = curve.set_axis(["answer", "share"], axis=1).reset_index(names="value")
    values = points["value"]
    if values.dtype.kind == "f" and 0 < (width := values.max() - values.min()) < np.inf:
        points["value"] = values.round(2 - int(np.floor(np.log10(width))))
    return points.to_dict("records")


def coefficients(heading: str, evaluation: Evaluation) -> list[Block]:
    model = unwrapped(figures.winner(evaluation))
    if not isinstance(model, LogisticRegression | LinearRegression):
        return []
    whole = model.coefficients()
    table: Any = whole.iloc[_main_inputs(model)]
    listed = table
    text = "Each is added to the prediction."
    if isinstance(model, LogisticRegression) and len(model.classes_) > 2:
        table, text = table["coefficient"], "Each is added to its class's log odds."
        listed = pd.DataFrame({"coefficient": table.to_dict("records")}, table.index)
    elif isinstance(model, LogisticRegression):
        event = f"{evaluation.task.y.name} = {model.classes_[1]}"
        text = f"Each is added to the log odds of {event}, and its odds ratio multiplies the odds."
    text += (
        " A number's is for one more unit, a category's is beside the one that has 0, and a word's "
        "is for its TF-IDF."
    )
    if getattr(figures.winner(evaluation), "calibrated_", False):
        text += " They are from before calibration."
    if len(table) < len(whole):
        text += f" Of {len(whole) - 1:,} inputs, these weigh most."
    written = table.map(lambda x: format_number(x, 4)).rename(columns={"odds_ratio": "odds ratio"})
    data = {"coefficients": listed.reset_index()}
    return [Block(heading, text, table=as_written(written), data=data, folded=table.shape[1] > 6)]


def _main_inputs(model: Any) -> list[int]:
    """The intercept, and then by column the inputs that weigh most, with any reference category."""
    inputs, sizes = model._inputs(), abs(model._weights[:, :-1]).max(axis=0)
    sizes[len(inputs.units) :] *= np.sqrt(model._means[len(inputs.units) :])
    sizes, columns = sizes[inputs.order[1:]], inputs.columns[inputs.order[1:]]
    chosen = np.argsort(-sizes, kind="stable")[:_MOST_COEFFICIENTS]
    values = model._coefficients()[:, 1:]
    places = [0]
    for column in pd.unique(columns[chosen]):
        reference = np.flatnonzero((columns == column) & ~values.any(axis=0))[:1]
        own = np.union1d(chosen[columns[chosen] == column], reference)
        places += list(1 + own[np.argsort(-values[0, own], kind="stable")])
    return places


def tree(heading: str, evaluation: Evaluation) -> list[Block]:
    if not figures.has(evaluation, "tree"):
        return []
    figure, (model, held_out, is_winner) = figures.tree(evaluation)
    score, board, best = METRICS[evaluation.scoring], evaluation.leaderboard, evaluation.best
    text = f"This is the winner, {best}, on all {counted(len(evaluation.task.y), 'row')}."
    if not is_winner:
        its, guess = (score.text(board.iloc[:, 0][x]) for x in (best, evaluation.baseline))
        text = (
            "This is not the winner. It is a short, pruned tree, fitted to all the rows to be read "
            f"at a glance. Its held-out {score.title} is {score.text(held_out)}, against {its} for "
            f"{best} and {guess} for the baseline."
        )
    if not model.get_depth():
        text += " No split was worth keeping."
    elif evaluation.task.regression:
        text += " A gain is the fall in variance, and a leaf shows its rows' mean."
    else:
        text += f" Gains are in {'Gini impurity' if model.criterion == 'gini' else 'bits'}."
        if figures.rare_class(model) is None:
            text += " A leaf shows how many of its rows it gets right."
    data = {"tree": model.nodes().reset_index(), "tree_score": held_out, "tree_wins": is_winner}
    blocks = [Block(heading, text, [figure], data=data)]
    if model.get_depth():
        splits = model.explain().head(_MOST_SPLITS)
        table, first = splits.drop(columns="chosen"), {"first_split": splits.reset_index()}
        blocks.append(Block("Why the first split", table=table, folded=True, data=first))
    rules = model.rules()
    lines = {"rules": rules.splitlines()}
    return [*blocks, Block("The tree as rules", lines=rules, folded=True, data=lines)]


def network(heading: str, evaluation: Evaluation) -> list[Block]:
    if not figures.has(evaluation, "network"):
        return []
    figure, (name, model) = figures.network(evaluation)
    net, is_tan = model.network_, figures.is_tan(model)
    text = f"{'Tree-augmented naive Bayes' if is_tan else name} on all the rows."
    text += "" if name == evaluation.best else " It is not the winner."
    data: dict[str, Any] = {"network_edges": list(net.graph.edges)}
    if len(net.variables) <= figures.MOST_VARIABLES:
        text += " Bars show its probabilities, which are smoothed shares of the rows."
        data["network_marginals"] = net.marginals().rename("probability").reset_index()
    elif is_tan:
        text += f" {net.variables[-1]} is a parent of every column, and is not drawn."
    return [Block(heading, text, [figure], data=data, folded=name != evaluation.best)]


def telling_words(heading: str, evaluation: Evaluation) -> list[Block]:
    ranked = evaluation.leaderboard.index
    models = {name: unwrapped(model) for name, model in evaluation.models.items()}
    names = [name for name in ranked if isinstance(models.get(name), TextNaiveBayesClassifier)]
    if not names:
        return []
    model = models[names[0]]
    logs = model.feature_log_prob_
    lift = pd.DataFrame(logs - logs.mean(axis=0), model.classes_, model.vocabulary_)[:_MOST_CLASSES]
    words = [list(row.nlargest(10).index) for _, row in lift.iterrows()]
    table = pd.DataFrame({"class": lift.index, "words": words})
    text = f"The words that {names[0]} finds likeliest in each class, compared with the others."
    shown = table.assign(words=table["words"].map(", ".join))
    return [Block(heading, text, table=shown, data={"telling_words": table})]
