"""The report on a table: its network, how far the rows bear that out, and its answers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ....datasets._base.errors import FileError, InputError, require_count
from ....datasets._base.files import PathLike
from ....datasets._base.types import ByLabel, Label, TableLike
from ....datasets.frames import as_pandas, is_dask
from ....datasets.labels import one_or_many
from ....datasets.sample_design import ARGUMENTS
from ....learning import FittedNetwork
from ....learning.networks.graphs import Structure
from ...posteriors import doubts, estimates_unannounced
from ...study import Study, run_study, usual_effort
from ..blocks import Section, attempt_sections
from ..plain_values import as_code
from ..report import Report, repeat_block
from . import answer_blocks, data_blocks, effect_blocks, graph_blocks, validation_blocks

_SAMPLED = "Some answers were worked out by Monte Carlo. Their intervals are still the data's."


@dataclass(frozen=True, repr=False)
class StudyReport(Report):
    """A `Report` that also has the network that it describes. `study_report` returns it.

    Attributes
    ----------
    network : FittedNetwork
        Save it with `write_network`, as JSON to keep its counts and its arcs' strengths.
    findings : tuple of str
        The sentences that open the page.
    """

    network: FittedNetwork = field(kw_only=True)
    findings: tuple[str, ...] = field(kw_only=True)

    def __repr__(self) -> str:
        return "\n".join([*self.findings, super().__repr__()])


def study_report(
    frame: TableLike,
    graph: Structure | None = None,
    *,
    target: Label = None,
    treatment: Label | Iterable[Label] | ByLabel[tuple[Label, Label] | None] = None,
    path: PathLike | None = None,
    averaged: bool = False,
    n_resamples: int | None = None,
    n_folds: int | None = None,
    drop: Iterable[Label] = (),
    seed: int = 0,
    **options: object,
) -> StudyReport:
    """Learn a network from a table, validate it, and report its answers with their intervals.

    It is `priorly learn --report` in one call. The page quotes no row. It does show column names,
    categories and bins, and the share or mean in each category, however few its rows.

    Parameters
    ----------
    frame : DataFrame or array
        The rows, in memory.
    graph : DiGraph, BayesNet, from/to table or iterable of (parent, child), optional
        The structure, as in `fit_network`. Columns that it lacks are left out, with a warning. By
        default it is learned.
    target : label, optional
        The column to predict, to show by each related variable, and to find effects on. It is
        reported by its mean if it is continuous, binned or has over six whole numbers. Otherwise
        it is reported by the second of two states, or by up to six.
    treatment : label, list of labels or dict, optional
        The columns whose `BayesNet.effect` on the target is wanted. A dict gives each the two
        values to compare. By default a number goes from its lower quartile to its upper, two
        states from the first to the second, and otherwise up to five from the commonest.
    path : str or path-like, optional
        A file to write: the page, or its data if the name ends in ``.json``.
    averaged : bool, default False
        Whether to take `averaged_network`'s graph, in place of one search's.
    n_resamples : int, optional
        The graphs that give each arc its strength, or 0 for none. By default 200, and as few as 20
        for a wide or long table. A learned arc is undecided unless 90% of those that have it agree
        on its direction.
    n_folds : int, optional
        For `cross_validate_network`, or 0 for none. By default ten, and as few as three.
    drop : iterable of labels, optional
        Columns to leave out.
    seed : int, default 0
        For the searches, the resamples and the folds.
    **options
        `sample_weight`, `survey_weight`, `groups`, `bins` and the other arguments of
        `learn_structure`; and `continuous` and `pseudocount`, as in `fit_network`.

    Returns
    -------
    StudyReport
        The page, its data and its `network`.

    Raises
    ------
    InputError
        If a name, value or option is unknown, a treatment has no target, or a given graph comes
        with options for a search. An effect that the graph cannot identify is no error: the page
        says why it was refused.
    FileError
        If `path` is in no folder. That is known before the work is done.

    Notes
    -----
    These are the keys of the report's `data`, where they apply.

    - The opening sentences: ``findings``. What reading and fitting assumed: ``notices``.
    - The table: ``rows``, ``effective_rows``, ``incomplete_rows`` and ``columns``.
    - The graph: ``arcs``, ``averaged``, ``n_resamples``, and the pairs that it is ``lacking``.
    - On held-out rows: ``scores`` and ``validation``. Against all the rows: ``check``.
    - The ``target``, ``overall`` and ``by`` each of up to ten related variables. Each answer has
      its ``estimate``, ``low``, ``high`` and whether it ``rests_on_prior``; the ``rows`` like it,
      what was ``observed`` in them, and whether it ``differs`` from that by over 2.5 standard
      errors. The variable's ``link`` is direct, indirect, or missed by the graph.
    - The ``effects``, each with the figures of an `Effect` and the ``unadjusted`` difference,
      or the reason why it was ``refused``.

    Examples
    --------
    >>> from priorly.datasets import load_table
    >>> from priorly.reports import study_report
    >>> arcs = [("Studied", "Marks"), ("Mood", "Marks")]
    >>> study = study_report(load_table("exam_marks"), arcs, target="Marks", treatment="Studied")
    >>> study.data["effects"][0]["method"], study.network.parents("Marks")
    ('back-door', ['Studied', 'Mood'])
    """
    if path is not None and not Path(path).parent.is_dir():
        raise FileError(f"Cannot write {path}: there is no folder {Path(path).parent}. Create it.")
    if is_dask(frame):
        raise InputError("A report needs its rows in memory. Give their `compute()`.")
    if isinstance(treatment, Mapping):
        treatments = dict(treatment)
    else:
        treatments = dict.fromkeys(() if treatment is None else one_or_many(treatment))
    require_questions(target, treatments, n_folds)
    require_count("seed", seed, least=0)
    given = {"target": target, "treatment": treatment, "averaged": averaged or None}
    given |= {"n_resamples": n_resamples, "n_folds": n_folds, "drop": one_or_many(drop) or None}
    command = _call(graph, given | options | {"seed": seed})
    settings: dict[str, Any] = options | {"target": target}
    settings["keep"] = [*one_or_many(settings.get("keep", ())), *treatments]
    study = run_study(
        as_pandas(frame),
        graph,
        averaged=averaged,
        n_resamples=n_resamples,
        drop=drop,
        seed=seed,
        **settings,
    )
    return report_on(study, treatments, n_folds, command)._saved(path)


def require_questions(target: Label, treatments: Iterable[Label], n_folds: int | None) -> None:
    if treatments and target is None:
        raise InputError("A treatment needs a target, on which to have its effect.")
    if n_folds:
        require_count("The number of folds", n_folds, least=2)


def report_on(
    study: Study, treatments: Mapping[Label, Any], n_folds: int | None, command: str
) -> StudyReport:
    if n_folds is None:
        units = len(study.rows) if study.design.groups is None else study.design.groups.max() + 1
        n_folds = min(usual_effort(study.rows, study.design)[1], int(units))
    held_out = partial(validation_blocks.cross_validation, cv=n_folds)
    with estimates_unannounced() as estimates:
        asked = effect_blocks.contrasts(study, treatments)
        related = partial(answer_blocks.related, asked=[name for name, *_ in asked])
        outline: dict[str, dict[str, Any]] = {
            "Effects": {"Effects": partial(effect_blocks.effects, asked=asked)},
            "Answers": {"Overall": answer_blocks.overall, "By each related variable": related},
            "The graph": {
                "The graph": graph_blocks.graph,
                "Arcs that the graph lacks": graph_blocks.lacking,
            },
            "Validation": {
                **({"On held-out rows": held_out} if n_folds else {}),
                "Against the rows": validation_blocks.checks,
            },
            "The data": {"The data": data_blocks.data},
        }
        if study.target is None:  # The graph is then the finding.
            outline = {"The graph": outline["The graph"]} | outline
        sections = attempt_sections(outline, study)
    blocks = [block for section in sections for block in section.blocks]
    findings = [text for block in blocks for text in block.headline.split("\n") if text]
    warnings = [f"{x.heading}: left out. {x.text}" for x in blocks if x.left_out]
    notes = [_SAMPLED] * bool(estimates)
    opening = Section("", [], findings[0], [*warnings, *doubts(estimates)], notes, findings[1:])
    closing = Section("To repeat this", [repeat_block(command, study.seed)])
    head = {"findings": findings, "target": study.target, "notices": study.notices}
    title = "A study of the table" if study.target is None else f"A study of {study.target}"
    sections = [opening, *sections, closing]
    return StudyReport(title, True, sections, head, network=study.net, findings=tuple(findings))


def _call(graph: Any, arguments: Mapping[str, Any]) -> str:
    """A table or an array is written as its argument's name, so that no row is quoted."""
    named = [
        f"{name}={name if _is_data(name, value) else as_code(value)}"
        for name, value in arguments.items()
        if value is not None
    ]
    return f"study_report({', '.join(['frame', *['graph'] * (graph is not None), *named])})"


def _is_data(name: str, value: Any) -> bool:
    is_by_row = name in ARGUMENTS and not pd.api.types.is_scalar(value)
    return is_by_row or isinstance(value, pd.DataFrame)
