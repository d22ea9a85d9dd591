"""Commands that evaluate, cross-check and report.

They import scikit-learn and the plotting libraries only when they run, to keep queries quick.
"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ...datasets import InputError
from ...datasets.errors import shown
from ...reasoning import read_network
from ...reasoning.formats.files import is_network_file
from . import options
from .cluster import cluster
from .output import check_output, note, show, show_json
from .reading import PLAIN, Reading, about, reads_tables

_DISAGREEMENT = 1
_HTML = (".html", ".htm")


def report(
    output: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")] = Path(
        "report.html"
    ),
) -> None:
    """Write a report on the bundled examples, cross-checked against scikit-learn and pgmpy."""
    check_output(output, suffixes=_HTML)
    from ..pages.showcase import main_report

    _announce(output, main_report(output).ok)


@reads_tables
def evaluate(
    table: options.TableFile,
    target: options.TargetColumn,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write an HTML report.")
    ] = None,
    models: options.Models = None,
    task: options.Task = None,
    folds: Annotated[
        str | None, Option(help="A number, or 'loo' to leave one out. Default: up to 10.")
    ] = None,
    repeats: Annotated[int, Option(min=1, help="Times to repeat with other folds.")] = 1,
    seed: options.Seed = 0,
    categorical: options.Categorical = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    reading: Reading = PLAIN,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Cross-validate the learners on a table, beside a baseline."""
    check_output(output, table, suffixes=_HTML)
    if folds not in (None, "loo") and not (folds and folds.isdecimal() and int(folds) > 1):
        raise InputError(f"--folds takes a number of 2 or more, or loo, not {shown(folds)}.")
    with about(table), cluster(scheduler):
        frame = reading.table(table, categorical=categorical or ())
        from ... import learning

        cv = int(folds) if folds and folds != "loo" else folds
        result = learning.evaluate(
            frame,
            target,
            models=models or (),
            task=task,
            keep=keep or (),
            drop=drop or (),
            cv=cv,
            n_repeats=repeats,
            random_state=seed,
        )
    if json:
        show_json(
            {
                "target": result.task.y.name,
                "rows": len(result.task.y),
                "finding": result.finding,
                "method": result.scores.method,
                "notices": result.notices,
                "columns": result.task.columns.reset_index(),
                "summary": result.scores.summary.reset_index(),
                "folds": result.scores.folds,
                "confusion": result.scores.confusion,
                "tree": result.tree and result.tree.nodes().query("depth <= 2").reset_index(),
            }
        )
    else:
        top = f"\n\nThe top of the tree:\n{result.tree.outline(2)}" if result.tree else ""
        show(f"{result}\n\n{result.task.columns.to_string()}{top}")
    if output:
        from ..pages.analyses import evaluation_report

        _announce(output, evaluation_report(result, path=output).ok)


@reads_tables
def crosscheck(
    file: Annotated[Path, Argument(help="A network, or a table to check the learners on.")],
    rows: Annotated[
        Path | None, Argument(help="For a network, rows of evidence. Default: drawn from it.")
    ] = None,
    target: Annotated[
        str | None, Option("--target", "-t", help="The variable or column to predict.")
    ] = None,
    reference: Annotated[
        Path | None, Option(help="A BIF file that the network should equal. Default: its own.")
    ] = None,
    cases: Annotated[int, Option(min=1, help="The most rows to put to pgmpy.")] = 20,
    models: options.Models = None,
    task: options.Task = None,
    seed: options.Seed = 0,
    categorical: options.Categorical = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    reading: Reading = PLAIN,
    json: options.Json = False,
) -> None:
    """Compare our answers with pgmpy's or scikit-learn's. Exits with 1 on a disagreement."""
    from ...learning.evaluation.comparison import choose_learners, make_learner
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
            entries, skipped = choose_learners(prepared, models or (), 3)
            learners = [
                make_learner(entry, prepared).fit(prepared.inputs(entry.needs_text), prepared.y)
                for entry in entries
            ]
            check = dispatch.crosscheck(learners, prepared.inputs(True), prepared.y, seed=seed)
        for notice in (
            *prepared.notices,
            *(f"Skipped {name}: {why}" for name, why in skipped.items()),
        ):
            note(notice)
    if json:
        show_json(
            {
                "ok": check.ok,
                "finding": check.finding,
                "notices": check.notices,
                "comparisons": check.comparisons,
            }
        )
    else:
        show(check)
    if not check.ok:
        raise Exit(_DISAGREEMENT)


def _announce(output: Path, ok: bool) -> None:
    note(f"Wrote {output}." + ("" if ok else " A cross-check in it found a disagreement."))
    if not ok:
        raise Exit(_DISAGREEMENT)
