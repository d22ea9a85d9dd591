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


def evaluation_blocks(evaluation: Evaluation) -> list[Block]:
    scores, tree = evaluation.scores, evaluation.tree
    summary = scores.summary.drop(columns="predict_time").round(4)
    summary.columns = pd.Index(
        ["accuracy", "spread between folds", "balanced accuracy", "log loss", "seconds to fit"]
    )
    rules = tree.rules().splitlines()
    shortened = f"The first {_MOST_RULES} of {len(rules):,}." if len(rules) > _MOST_RULES else ""
    return [
        Block(
            "Scores on held-out rows",
            f"Cross-validation, {scores.method}. Balanced accuracy weighs each class alike. "
            "Log loss punishes confident mistakes, and lower is better. Each dot is a fold.",
            svg=fold_scores(scores).decode(),
            table=summary,
        ),
        *(
            Block(
                f"Confusion matrix: {name}",
                table=scores.confusion_matrix(name).add_prefix("predicted "),
                folded=True,
            )
            for name in evaluation.models
            if len(tree.classes_) <= _MOST_CLASSES
        ),
        Block("Columns read", table=evaluation.task.columns, folded=True),
        Block(
            "The learned tree",
            f"ID3 on all {counted(len(evaluation.task.y), 'row')}, depth {tree.get_depth()}. "
            "Gains are in bits, and a leaf shows how many of its rows it gets right.",
            svg=draw(tree).svg,
        ),
        Block(
            f"The tree as {counted(len(rules), 'rule')}",
            shortened,
            lines="\n".join(rules[:_MOST_RULES]),
            folded=True,
        ),
        _naive_bayes_posteriors(evaluation),
    ]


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
        "Exact comparisons must be equal to 1e-9; statistical ones may differ by chance. "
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
