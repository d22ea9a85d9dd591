"""Commands that evaluate, cross-check and report.

They import scikit-learn and the plotting libraries only when they run, to keep queries quick.
"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

from ...datasets import InputError
from ...datasets._base.errors import recorded_warnings
from ...reasoning import read_network
from ...reasoning.formats.files import is_network_file
from . import options
from .cluster import cluster
from .findings import parse_findings
from .fold_options import DEFAULT_FOLDS, FoldOptions, with_fold_options
from .inputs import DEFAULT_TABLE, TableOptions, about, with_table_options
from .output import REPORTS, attributes, check_output, note, repeated_command, show, show_json
from .rule_options import NO_RULE, RuleOptions, with_rule_options

_DISAGREEMENT = 1
_MOST_COLUMNS_PRINTED, _MOST_TREE_LINES = 60, 25

ReportFile = Annotated[
    Path | None, Option("--output", "-o", help="The report: an .html page, or its data as .json.")
]


def report(
    context: Context,
    network: Annotated[
        Path | None, Argument(help="A network. Default: the bundled examples.")
    ] = None,
    target: Annotated[str | None, Option("--target", "-t", help="The variable to explain.")] = None,
    evidence: options.Evidence = None,
    output: ReportFile = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Write report.html on a network, or else on the bundled examples, with cross-checks."""
    output = output or (None if json else Path("report.html"))
    check_output(output, *([network] if network else []), suffixes=REPORTS)
    if network:
        net = read_network(network)
        findings = parse_findings(net, evidence or []).evidence
        from ..pages.networks import network_report

        page = network_report(net, findings, target, seed=seed, command=repeated_command(context))
    elif target or evidence or seed:
        raise InputError("--target, --evidence and --seed need a network: priorly report NET.")
    else:
        from ..pages.examples.main_report import main_report

        page = main_report()
    _deliver(page, output, json)


@with_table_options
@with_fold_options
@with_rule_options
def evaluate(
    context: Context,
    table: options.TableFile,
    target: options.TargetColumn,
    output: ReportFile = None,
    models: options.Models = None,
    task: options.Task = None,
    folding: FoldOptions = DEFAULT_FOLDS,
    deciding: RuleOptions = NO_RULE,
    seed: options.Seed = 0,
    categorical: options.Categorical = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    reading: TableOptions = DEFAULT_TABLE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Cross-validate the learners on a table, beside a baseline."""
    check_output(output, table, suffixes=REPORTS)
    with about(table), cluster(scheduler):
        with recorded_warnings() as assumed:  # The report repeats what reading had to assume.
            frame = reading.table(table, categorical=categorical or ())
        from ... import learning

        result = learning.evaluate(
            frame,
            target,
            models=models or (),
            task=task,
            keep=keep or (),
            drop=drop or (),
            random_state=seed,
            **folding.arguments,
            **deciding.arguments,
        )
        if not json:
            columns = result.task.columns.drop(columns="flag")
            top = f"\n\n{_tree_heading(result)}\n{_top_of(result.tree)}" if result.tree else ""
            show(f"{result}\n\n{columns.to_string(max_rows=_MOST_COLUMNS_PRINTED)}{top}")
        if not output and not json:
            return
        from ..pages.evaluations import evaluation_report

        said = (str(notice).replace(str(table), table.name) for notice in assumed)
        remarks = *said, *result.task.remarks
        result = replace(result, task=replace(result.task, remarks=remarks))
        page = evaluation_report(result, command=repeated_command(context))
    _deliver(page, output, json)


def _tree_heading(result: Any) -> str:
    from ...learning.calibration.wrapper import unwrapped

    name = next(x for x, model in result.models.items() if unwrapped(model) is result.tree)
    return f"The top of the tree{f' ({name}, which is not the winner)' * (name != result.best)}:"


def _top_of(tree: Any) -> str:
    """Two levels, or one if a column of many categories would fill the screen."""
    lines = tree.outline(2).splitlines()
    lines = lines if len(lines) <= _MOST_TREE_LINES else tree.outline(1).splitlines()
    rest = lines[_MOST_TREE_LINES:]
    return "\n".join([*lines[:_MOST_TREE_LINES], *[f"  and {len(rest):,} more"] * bool(rest)])


@with_table_options
def crosscheck(
    file: Annotated[Path, Argument(help="A network, or a table to check the learners on.")],
    rows: Annotated[
        Path | None, Argument(help="For a network, rows of evidence. Default: drawn from it.")
    ] = None,
    target: Annotated[
        str | None, Option("--target", "-t", help="The variable or column to predict.")
    ] = None,
    reference: Annotated[
        Path | None, Option(help="A network file that it should equal. Default: its own, if BIF.")
    ] = None,
    cases: Annotated[int, Option(min=1, help="The most rows to put to pgmpy.")] = 20,
    models: options.Models = None,
    task: options.Task = None,
    seed: options.Seed = 0,
    categorical: options.Categorical = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    reading: TableOptions = DEFAULT_TABLE,
    json: options.Json = False,
) -> None:
    """Compare our answers with pgmpy's or scikit-learn's. Exits with 1 on a disagreement."""
    from ...learning.evaluation.candidates import choose_learners, make_learner, wanted_models
    from ...learning.evaluation.tasks import prepare_task
    from ..checks import dispatch

    if is_network_file(file):
        net = read_network(file)
        frame = reading.table(rows, states=net.all_states) if rows else None
        with about(rows or file):
            check = dispatch.crosscheck(
                file, frame, target, reference=reference, cases=cases, seed=seed
            )
    elif target is None or rows or reference:
        raise InputError(f"{file} is not a network. For a table, give only it and --target.")
    else:
        with about(file):
            frame = reading.table(file, categorical=categorical or ())
            prepared = prepare_task(frame, target, (), keep or (), drop or (), task)
            entries, skipped = choose_learners(prepared, wanted_models(models), 3)
            learners = [
                make_learner(entry, prepared).fit(prepared.inputs(entry.reads_text), prepared.y)
                for entry in entries
            ]
            check = dispatch.crosscheck(learners, prepared.inputs(True), prepared.y, seed=seed)
        omissions = (f"Skipped {name}: {why}" for name, why in skipped.items())
        for notice in (*prepared.notices, *omissions):
            note(notice)
    if json:
        show_json(attributes(check, "ok", "finding", "notices", "comparisons"))
    else:
        show(check)
    if not check.ok:
        raise Exit(_DISAGREEMENT)


def _deliver(page: Any, output: Path | None, as_json: bool) -> None:
    if output:
        page.save(output)
        note(f"Wrote {output}.")
    if as_json:
        show_json(page.data)
    if not page.ok:
        note("A cross-check in the report found a disagreement.")
        raise Exit(_DISAGREEMENT)
