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
from .profile import Profile, extremes, spread_rows
from .tally import Tally

_SAMPLED_ROWS, _ROWS_PER_SAMPLED = 256, 256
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
        schema, outside = profile.schema, np.zeros_like(tally.known)
        outside[schema.numeric] = tally.outside.sum(axis=0)
        unseen = [tally.unseen.cells.get(x, 0) if tally.unseen else 0 for x in schema.names.labels]
        counts = {"out_of_range": outside, "blank": tally.blanks(profile), "unseen": unseen}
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
        unseen = self.counts["unseen"].items()
        if few := [f"{shown(x)} ({counted(n, 'row')})" for x, n in unseen if n and x not in named]:
            sentences.append(f"Unseen labels, but as few as chance may bring: {', '.join(few)}.")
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
    if _may_have_moved(profile, table):
        tally = Tally.of(profile, table)
        if notice := drift_warning(profile, tally, _MOST_WARNED_OF):
            warn(notice)


def _may_have_moved(profile: Profile, table: Encoded) -> bool:
    """Every cell is tested against the fences and for a first blank. A sample shows the rest."""
    if len(table) < LEAST_ROWS:
        cells, (least, greatest) = table.numbers.T, profile.range
        return not ((cells >= least) & (cells <= greatest)).all() or BLANK in table.codes
    if len(table) <= 2 * _SAMPLED_ROWS:
        return True
    (least, greatest), blanks = extremes(table.numbers)
    numeric, was_full = profile.schema.numeric, profile.known == profile.rows
    if (
        (least < profile.fences[0]).any()
        or (greatest > profile.fences[1]).any()
        or blanks[was_full[numeric]].any()
        or BLANK in table.codes.min(axis=1)[was_full[~numeric]]
    ):
        return True
    rows = spread_rows(len(table), max(_SAMPLED_ROWS, len(table) // _ROWS_PER_SAMPLED))
    sample = Encoded(table.schema, table.numbers[:, rows], table.codes[:, rows])
    return bool(Comparison(profile, Tally.of(profile, sample)).findings())


def _heading(columns: int, rows: int) -> str:
    subject = counted(columns, "column") if columns else "no column"
    verb = "have" if columns > 1 else "has"
    return f"In {counted(rows, 'row')}, {subject} {verb} moved since training."


def _by_column(findings: list[Finding]) -> list[str]:
    said: dict[Hashable, list[str]] = {}
    for finding in findings:
        said.setdefault(finding.column, []).append(finding.words)
    return [f"{shown(column)}: {'; '.join(words)}." for column, words in said.items()]
