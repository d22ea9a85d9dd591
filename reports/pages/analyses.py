"""Reports on the user's own table or network."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from ...datasets.errors import InputError, TooLarge, counted
from ...datasets.files import PathLike
from ...learning import Evaluation, evaluate
from ...reasoning import BayesNet
from ...reasoning.bayes.evidence import gather
from ..checks.dispatch import crosscheck
from .blocks import check_blocks, evaluation_blocks, network_blocks, table_blocks
from .rendering import Block, Report, Section, render


def evaluation_report(
    table: pd.DataFrame | Evaluation, target: Hashable = None, *, path: PathLike | None = None
) -> Report:
    """A report on predicting a table's `target`, or on the result of `evaluate`."""
    if isinstance(table, Evaluation) != (target is None):
        raise InputError("Give either a frame and its target, or the result of evaluate.")
    evaluation = table if isinstance(table, Evaluation) else evaluate(table, target)
    check = crosscheck(evaluation)
    blocks = [*evaluation_blocks(evaluation), *check_blocks("Beside scikit-learn", check)]
    rows, columns = evaluation.task.inputs(True).shape
    title = f"{counted(rows, 'row')}, {counted(columns, 'column')}"
    section = Section(title, evaluation.finding, evaluation.notices, blocks)
    return render(f"Predicting {evaluation.task.y.name}", [section], check.ok, path)


def network_report(
    net: BayesNet, evidence: Any = None, target: Hashable = None, *, path: PathLike | None = None
) -> Report:
    """A report on a network given `evidence`, with the working for a `target` if there is one."""
    blocks, ok = network_blocks(net, evidence, target), True
    try:
        check = crosscheck(net)
        blocks, ok = blocks + check_blocks("Beside pgmpy", check), check.ok
    except TooLarge as error:
        blocks.append(Block("Beside pgmpy", f"Not checked. {error}"))
    blocks += table_blocks(net)
    findings = gather(net._model, evidence)
    finding = f"Observed: {', '.join(map(findings.describe, findings.items)) or 'nothing'}."
    if target is not None:
        posterior = net.query([target], evidence)
        finding += f" P({target}={posterior.idxmax()}) is then {posterior.max():.6g}."
    title = f"{counted(len(net.variables), 'variable')}, {counted(len(net.graph.edges), 'edge')}"
    return render("Bayesian network", [Section(title, finding, [], blocks)], ok, path)
