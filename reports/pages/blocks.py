"""Results turned into the blocks that reports are made of."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from ...datasets.errors import counted
from ...learning import Evaluation
from ...reasoning import BayesNet, TooLarge, limits
from ...reasoning.compute.budget import current_limits
from ..checks.results import CrossCheck
from ..figures.drawing import draw
from ..figures.plots import fold_scores
from .rendering import Block

_MOST_SECONDS = 30
_MOST_RULES = 200
_MOST_CLASSES = 30
_MOST_TABLES = 40
_EXAMPLE_ROWS = 6


_SCORE_NAMES = {
    "accuracy_std": "spread between folds",
    "rmse_std": "spread between folds",
    "rmse": "RMSE",
    "mae": "mean absolute error",
    "r2": "R squared",
    "fit_time": "seconds to fit",
}


def evaluation_blocks(evaluation: Evaluation) -> list[Block]:
    scores, models = evaluation.scores, evaluation.models
    summary = scores.summary.drop(columns="predict_time").round(4)
    summary = summary.rename(columns=lambda name: _SCORE_NAMES.get(name, name.replace("_", " ")))
    meaning = (
        "RMSE is the root of the mean squared error, and lower is better."
        if evaluation.task.regression
        else "Balanced accuracy weighs each class alike. Log loss punishes confident mistakes; "
        "lower is better, and it is blank for a learner without probabilities."
    )
    text = f"Cross-validation, {scores.method}. {meaning} Each dot is a fold."
    blocks = [
        Block("Scores on held-out rows", text, svg=fold_scores(scores).decode(), table=summary)
    ]
    if not evaluation.task.regression and evaluation.task.y.nunique() <= _MOST_CLASSES:
        matrices = pd.concat(
            {name: scores.confusion_matrix(name) for name in models}, names=["model"]
        )
        matrices = matrices.loc[sorted(models, key=lambda name: name != evaluation.best)]
        blocks.append(
            Block("Confusion matrices", table=matrices.add_prefix("predicted "), folded=True)
        )
    blocks.append(Block("Columns read", table=evaluation.task.columns, folded=True))
    blocks += _tree_blocks(evaluation) if evaluation.tree else []
    blocks += _learned_network(models["Bayesian network"]) if "Bayesian network" in models else []
    blocks += [_naive_bayes_posteriors(evaluation)] if "Naive Bayes" in models else []
    return (
        blocks
        + [
            _telling_words(name, own) for name, own in models.items() if hasattr(own, "vocabulary_")
        ][:1]
    )


def _tree_blocks(evaluation: Evaluation) -> list[Block]:
    tree = evaluation.tree
    name, rules = (
        next(name for name, own in evaluation.models.items() if own is tree),
        tree.rules().splitlines(),
    )
    shortened = f"The first {_MOST_RULES} of {len(rules):,}." if len(rules) > _MOST_RULES else ""
    meaning = (
        "A gain is the fall in variance, and a leaf shows its rows' mean."
        if evaluation.task.regression
        else "Gains are in bits, and a leaf shows how many of its rows it gets right."
    )
    rows = counted(len(evaluation.task.y), "row")
    text = f"{name} on all {rows}, depth {tree.get_depth()}. {meaning}"
    return [
        Block("The learned tree", text, svg=draw(tree).svg),
        *(
            [Block("Why the first split", table=tree.explain(), folded=True)]
            if tree.get_depth()
            else []
        ),
        Block(
            f"The tree as {counted(len(rules), 'rule')}",
            shortened,
            lines="\n".join(rules[:_MOST_RULES]),
            folded=True,
        ),
    ]


def _learned_network(model: Any) -> list[Block]:
    if len(model.network_.variables) > _MOST_TABLES:
        return []
    text = "Tree-augmented naive Bayes on all the rows, with each variable's share of each state."
    return [Block("The learned network", text, svg=draw(model.network_).svg, folded=True)]


def _telling_words(name: str, model: Any) -> Block:
    logs = model.feature_log_prob_
    lift = pd.DataFrame(logs - logs.mean(axis=0), model.classes_, model.vocabulary_)[:_MOST_CLASSES]
    words = [", ".join(map(str, row.nlargest(10).index)) for _, row in lift.iterrows()]
    text = f"The words that {name} finds likeliest in each class, compared with the others."
    return Block("Telling words", text, table=pd.DataFrame({"class": lift.index, "words": words}))


def _naive_bayes_posteriors(evaluation: Evaluation) -> Block:
    X, y, model = evaluation.task.X, evaluation.task.y, evaluation.models["Naive Bayes"]
    distinct = X.reset_index(drop=True).drop_duplicates()
    rows = distinct.iloc[:: -(-len(distinct) // _EXAMPLE_ROWS)]
    names = [f"P({y.name}={label})" for label in model.classes_]
    posteriors = pd.DataFrame(model.predict_proba(rows), rows.index, pd.Index(names))
    text = "For a few of the table's rows" + (
        ", with their first four columns." if X.shape[1] > 4 else "."
    )
    table = pd.concat([rows.iloc[:, :4], posteriors.iloc[:, :_MOST_CLASSES]], axis=1)
    return Block("Naive Bayes posteriors", text, table=table.reset_index(drop=True))


def network_blocks(net: BayesNet, evidence: Any, target: Any) -> list[Block]:
    """A part that would take too long gives its reason, and does not sink the rest."""
    parts: dict[str, Callable[[], list[Block]]] = {
        "The network": partial(_posterior_blocks, net, evidence),
        "The working": partial(_working_blocks, net, evidence, target)
        if target is not None
        else list,
        "The most probable setting": partial(_setting_blocks, net, evidence),
    }
    blocks = []
    for heading, part in parts.items():
        try:
            with limits(seconds=min(current_limits().seconds, _MOST_SECONDS)):
                blocks += part()
        except TooLarge as error:
            blocks.append(Block(heading, f"Left out. {error}"))
    return blocks


def table_blocks(net: BayesNet) -> list[Block]:
    tables = [Block(str(name), table=net.table(name), folded=True) for name in _small_tables(net)]
    rest = len(net.variables) - len(tables)
    return [
        Block("The tables", f"{counted(rest, 'table')} left out for size." if rest else ""),
        *tables,
    ]


def _posterior_blocks(net: BayesNet, evidence: Any) -> list[Block]:
    text = "Each variable's exact posterior. Observed ones are shaded."
    return [
        Block("The network", text, svg=draw(net, evidence).svg),
        Block("Posteriors in full", table=net.marginals(evidence).to_frame(), folded=True),
    ]


def _setting_blocks(net: BayesNet, evidence: Any) -> list[Block]:
    best = net.most_probable(evidence)
    setting = pd.DataFrame(best.assignment.items(), columns=["variable", "state"]).astype(str)
    chance = f"Together these states have probability {best.probability:.6g}, given the evidence."
    return [Block("The most probable setting", chance, table=setting, folded=len(setting) > 12)]


def _small_tables(net: BayesNet) -> list[Any]:
    def rows(name: Any) -> int:
        return math.prod(len(net.states(parent)) for parent in net.parents(name))

    return [name for name in net.variables[:_MOST_TABLES] if rows(name) <= 10_000]


def _working_blocks(net: BayesNet, evidence: Any, target: Any) -> list[Block]:
    working = net.explain([target], evidence)
    moved, worth_seeing = net.influence(target, evidence), net.most_informative(target, evidence)
    blocks = [
        Block(
            f"How {target} was worked out",
            " ".join(working.sentences),
            table=working.steps[["formula", "over", "entries"]],
            folded=len(working.steps) > 12,
        ),
        Block(
            "What moved the answer",
            "The posterior with each finding left out in turn.",
            table=moved,
        ),
        Block(
            "What to observe next",
            f"The bits that each would tell about {target}.",
            table=worth_seeing.head(10).to_frame(),
        ),
    ]
    return [block for block in blocks if block.table is not None and len(block.table)]


def check_blocks(heading: str, check: CrossCheck) -> list[Block]:
    explanation = (
        "Exact comparisons must be equal to 1e-9; the others may differ by chance, or by where "
        "a search stopped. "
        "Each row shows its check's largest difference."
    )
    listing = check.comparisons[
        ["check", "case", "ours", "reference", "difference", "tolerance", "verdict"]
    ]
    return [
        Block(
            heading,
            " ".join([check.finding, explanation, *check.notices]),
            table=check.summary.drop(columns=["peer", "tolerance"]),
        ),
        Block("Every comparison", table=listing, folded=True),
    ]


def sampler_block(check: CrossCheck) -> Block:
    rows = check.comparisons[check.comparisons["check"].str.startswith("estimate")]
    text = "Each sampler beside pgmpy's exact answer, and beside its own sampler where it has one."
    table = rows[["check", "case", "peer", "ours", "reference", "tolerance", "verdict"]]
    return Block("The samplers", text, table=table)
