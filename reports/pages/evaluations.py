"""The report on predicting a column of the user's table."""

from collections.abc import Collection, Hashable
from typing import Any

from ...datasets._base.errors import InputError
from ...datasets._base.files import PathLike
from ...datasets._base.types import Label, TableLike
from ...learning import Evaluation, evaluate
from ...learning.evaluation.folds import is_given
from ..checks.learners import check_briefly
from . import model_blocks, score_blocks, shipping_blocks
from .blocks import Block, Section, agree, attempt, attempt_sections, check_blocks
from .plain_values import as_code
from .report import Report, repeat_block


def evaluation_report(
    table: TableLike | Evaluation,
    target: Label = None,
    *,
    path: PathLike | None = None,
    command: str | None = None,
    **options: object,
) -> Report:
    """Report on predicting a column of a table.

    The report quotes no row of the table. It does show column names, categories, a tree's
    thresholds, telling words, and for regression some of the target's values.

    Parameters
    ----------
    table : DataFrame or Evaluation
        The rows, or the result of `evaluate`.
    target : label, optional
        The column to predict, if `table` is rows.
    path : str or path-like, optional
        A file to write: the page, or its data if the name ends in ``.json``.
    command : str, optional
        What the report gives as the way to repeat it. By default it is this call, in which
        `frame`, `net`, `folds` and `evidence` stand for the caller's objects.
    **options
        The arguments of `evaluate`, if `table` is rows.

    Returns
    -------
    Report
        The page and its data.

    Raises
    ------
    InputError
        If rows come without a target, or an `Evaluation` with a target or options.

    Notes
    -----
    These are the keys of the report's `data`, where they apply.

    - The outcome: ``finding``, ``leaks``, ``notices`` and ``skipped``.
    - The scores: ``leaderboard``, ``second_score``, ``summary``, ``folds``, ``scoring``, ``best``,
      ``baseline``, ``method`` and ``groups``; in time order, ``time_order`` and
      ``time_leaderboard``.
    - The choice: ``choice`` (in sentences), ``tuned``, ``calibrated`` and ``stopped``.
    - What was read: ``target``, ``task``, ``rows`` and ``columns``.
    - The best classifier on held-out rows: ``classes``, ``confusion``, ``calibration``, ``roc`` and
      ``precision_recall``, and its ``trade_off`` and ``rule``. The best regressor on up to 1,000 of
      them: ``predictions``; and on all, its intervals' ``coverage``.
    - Its ``learning_curve``, ``validation_curve`` and ``importances``. ``learning_curve_note`` and
      ``validation_curve_note`` say why a score differs from the leaderboard's.
    - What was learned: ``effects``, ``coefficients``, ``network_edges``, ``network_marginals`` and
      ``telling_words``.
    - The short ``tree``, with its ``first_split``, ``rules`` and held-out ``tree_score``.
      ``tree_wins`` says whether it is the best model.
    - The lines that save the best model and score with it: ``usage``.
    - The learners beside scikit-learn, on up to 1,500 rows and 30 columns: ``crosscheck``.

    Examples
    --------
    >>> from priorly.datasets import load_table
    >>> from priorly.reports import evaluation_report
    >>> evaluation_report(load_table("email_reading"), "UserAction", models=["id3"]).data["best"]
    'ID3'
    """
    is_done = isinstance(table, Evaluation)
    if is_done != (target is None) or (is_done and options):
        raise InputError("Give either a frame, its target and options, or the result of evaluate.")
    settings: dict[str, Any] = options
    evaluation = table if isinstance(table, Evaluation) else evaluate(table, target, **settings)
    task, arguments, warnings = evaluation.task, evaluation.arguments, evaluation.warnings
    checks = attempt("Beside scikit-learn", _check, evaluation)
    written = _as_code(task.y.name, arguments)
    command = command or f"evaluation_report({written})"
    repeat = repeat_block(command, evaluation._seed)
    usage = attempt("Using the model", shipping_blocks.usage, evaluation, command, written)
    body = evaluation_sections(evaluation)
    headlines = [block.headline for section in body for block in section.blocks if block.headline]
    notes = [*headlines, *evaluation.notices[len(warnings) :]]
    sections = [
        Section("", [], evaluation.finding, warnings, notes),
        *body,
        Section("Using the model", usage),
        Section("Checks", [*checks, repeat]),
    ]
    head = {
        "finding": evaluation.finding,
        "target": task.y.name,
        "task": "regression" if task.regression else "classification",
        "rows": len(task.y),
        "method": evaluation.scores.method,
        "groups": None if task.groups is None else task.groups.name,
        "time_order": task.order.name if task.order and evaluation.time_scores else None,
        "scoring": evaluation.scoring,
        "best": evaluation.best,
        "baseline": evaluation.baseline,
        "leaks": [
            {"column": name, "reason": leak.reason, "left_out": name in task.leaks_left_out}
            for name, leak in task.leaks.items()
        ],
        "notices": [*warnings, *notes],
        "skipped": evaluation.skipped,
    }
    return Report(f"Predicting {task.y.name}", agree(checks), sections, head)._saved(path)


def evaluation_sections(evaluation: Evaluation, without: Collection[str] = ()) -> list[Section]:
    for_classes = {
        "Where to set the threshold": shipping_blocks.trade_off,
        "Confusion": score_blocks.confusion,
        "Calibration": score_blocks.calibration,
        "Ranking the rows": score_blocks.ranking,
    }
    for_numbers = {"Errors": score_blocks.errors, "Prediction intervals": shipping_blocks.intervals}
    held_out = for_numbers if evaluation.task.regression else for_classes
    outline = {
        "Leaderboard": {
            "Leaderboard": score_blocks.leaderboard,
            "What was chosen, and why": shipping_blocks.choice,
        },
        "What was read": {"The columns": model_blocks.columns},
        "The best model": {
            **held_out,
            "Learning curve": score_blocks.learning_curve,
            "Validation curve": score_blocks.validation_curve,
        },
        "What was learned": {
            "Which columns matter": model_blocks.importances,
            "The direction of effects": model_blocks.effects,
            "Coefficients": model_blocks.coefficients,
            "Telling words": model_blocks.telling_words,
            "A short tree": model_blocks.tree,
            "The learned network": model_blocks.network,
        },
    }
    for parts in outline.values():
        for name in without:
            parts.pop(name, None)
    return attempt_sections(outline, evaluation)


def _check(heading: str, evaluation: Evaluation) -> list[Block]:
    return check_blocks(heading, check_briefly(evaluation))


def _as_code(target: Hashable, arguments: dict[str, Any]) -> str:
    cv = arguments.get("cv", 0)
    is_pairs = is_given(cv) and not hasattr(cv, "split")
    named = (
        f"{name}={'folds' if name == 'cv' and is_pairs else as_code(value)}"
        for name, value in arguments.items()
    )
    return f"frame, {as_code(target)}, {', '.join(named)}"
