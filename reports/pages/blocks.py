"""Blocks and sections, which reports are made of, and a cross-check as blocks."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ...learning.evaluation.holdout import reason_for
from ...reasoning._base.limits import current_limits, limits
from ..checks.results import CrossCheck
from ..figures.canvas import Drawing

_MOST_SECONDS = 30  # as estimated, for one part
_ALL_EXACT = "Each must be equal to within 1e-9."
_EXPLANATION = (
    "Exact comparisons must be equal to 1e-9; the others may differ by chance, or by where a "
    "search stopped."
)


@dataclass(frozen=True)
class Block:
    """A heading and any of: a sentence, figures, a table, plain lines.

    `data` holds the numbers that those were made from, under their keys in the report's JSON.
    """

    heading: str
    text: str = ""
    figures: Sequence[Drawing] = ()
    table: pd.DataFrame | None = None
    lines: str = ""
    points: Sequence[str] = ()  # sentences, above the rest
    folded: bool = False
    half: bool = False  # It may stand beside another.
    left_out: bool = False
    headline: str = ""  # for the top of the report, with a line for each point
    data: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    finding: str = ""
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    points: Sequence[str] = ()  # further findings


def within_time() -> AbstractContextManager[None]:
    return limits(seconds=min(current_limits().seconds, _MOST_SECONDS))


def attempt(heading: str, make: Callable[..., list[Block]], *arguments: Any) -> list[Block]:
    """A part that fails, or would take too long, gives its reason and does not sink the rest."""
    try:
        with within_time():
            return make(heading, *arguments)
    except Exception as error:
        return [Block(heading, reason_for(error), left_out=True)]


def attempt_sections(outline: Mapping[str, Mapping[str, Any]], subject: Any) -> list[Section]:
    """From each section's title, and by heading the functions that make its blocks."""
    sections = (
        Section(title, [x for name, make in parts.items() for x in attempt(name, make, subject)])
        for title, parts in outline.items()
    )
    return [section for section in sections if section.blocks]


def check_blocks(heading: str, check: CrossCheck, key: str = "crosscheck") -> list[Block]:
    """Without each comparison's case, which could quote a row."""
    summary = check.summary.drop(columns="case")
    failed = check.disagreements["check"].unique()
    finding = f"DISAGREEMENT in {', '.join(failed)}." if len(failed) else check.finding
    data = {
        "ok": not len(failed),
        "finding": finding,
        "notices": check.notices,
        "checks": summary.reset_index(),
    }
    explanation = _EXPLANATION if (summary["kind"] != "exact").any() else _ALL_EXACT
    table = summary.drop(columns=["peer", "tolerance"])
    return [
        Block(heading, " ".join([finding, explanation, *check.notices]), data={key: data}),
        Block("Each check's largest difference", table=table, folded=not len(failed)),
    ]


def agree(blocks: list[Block]) -> bool:
    """Whether no cross-check among them found a disagreement."""
    return all(block.data["crosscheck"]["ok"] for block in blocks if "crosscheck" in block.data)
