"""What `check` gives, and what `predict` warns of."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ...datasets._base.display import Summarised
from ...datasets._base.errors import Drift, counted, listed, shown, warn
from ...datasets.encoded import Encoded
from ...datasets.labels import BLANK
from .findings import LEAST_ROWS, Comparison, Finding
from .profile import Profile
from .tally import Tally

_SAMPLED_WHILE_PREDICTING = 512
_MOST_WARNED_OF = 10  # columns


@dataclass(frozen=True, repr=False, eq=False)
class DriftCheck(Summarised):
    """How some rows differ from those that a model was fitted to.

    Attributes
    ----------
    rows : int
        How many were checked.
    findings : pandas.DataFrame
        A row for each `change` in a `column`: "out of range", "blank", "unseen" or "shifted",
        with its count of `rows`, and in `words`. It is empty for an ordinary sample.
    counts : pandas.DataFrame
        For every column, moved or not: the rows that are `out_of_range`, `blank` or `unseen`.
    """

    rows: int
    findings: pd.DataFrame
    counts: pd.DataFrame

    @classmethod
    def _of(cls, profile: Profile, tally: Tally) -> Self:
        schema, outside = profile.schema, np.zeros_like(tally.blanks)
        outside[schema.numeric] = tally.outside.sum(axis=0)
        unseen = [tally.unseen.cells.get(x, 0) if tally.unseen else 0 for x in schema.names.labels]
        counts = {"out_of_range": outside, "blank": tally.blanks, "unseen": unseen}
        return cls(
            tally.rows,
            pd.DataFrame(Comparison(profile, tally).findings(), columns=list(Finding._fields)),
            pd.DataFrame(counts, schema.names.index("column")).iloc[: len(schema.inputs.names)],
        )

    @property
    def moved(self) -> list[Hashable]:
        """The columns that have moved since training."""
        return list(dict.fromkeys(self.findings["column"]))

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        findings = list(map(Finding._make, self.findings.itertuples(index=False)))
        sentences = [_heading(len(self.moved), self.rows), *_by_column(findings)]
        named = {x.column for x in findings if x.change == "unseen"}
        if usual := [x for x, rows in self.counts["unseen"].items() if rows and x not in named]:
            sentences.append(
                f"There are unseen labels in {listed(usual)}, but no more than training's rare "
                "labels would suggest."
            )
        return sentences, pd.DataFrame()


def drift_warning(profile: Profile, tally: Tally, most: int | None = None) -> Drift | None:
    """Of all but unseen labels, which the encoder warns of."""
    findings = [x for x in Comparison(profile, tally).findings() if x.change != "unseen"]
    if not (moved := list(dict.fromkeys(x.column for x in findings))):
        return None
    lines = _by_column(findings)[:most]
    lines += [f"Also {listed(moved[len(lines) :], 40)}."] * (len(lines) < len(moved))
    heading = f"{_heading(len(moved), tally.rows)} The predictions may be wrong."
    return Drift("\n  ".join([heading, *lines]))


def warn_of_drift(profile: Profile, table: Encoded) -> None:
    """Shifts are judged on a sample, so that a long table costs little more than one pass."""
    if len(table) < LEAST_ROWS:
        numbers, (least, greatest) = table.numbers.T, profile.range
        if ((numbers >= least) & (numbers <= greatest)).all() and BLANK not in table.codes:
            return
    tally = Tally.of(profile, table, _SAMPLED_WHILE_PREDICTING)
    if notice := drift_warning(profile, tally, _MOST_WARNED_OF):
        warn(notice)


def _heading(columns: int, rows: int) -> str:
    subject = counted(columns, "column") if columns else "no column"
    verb = "have" if columns > 1 else "has"
    return f"In {counted(rows, 'row')}, {subject} {verb} moved since training."


def _by_column(findings: list[Finding]) -> list[str]:
    said: dict[Hashable, list[str]] = {}
    for finding in findings:
        said.setdefault(finding.column, []).append(finding.words)
    return [f"{shown(column)}: {'; '.join(words)}." for column, words in said.items()]
