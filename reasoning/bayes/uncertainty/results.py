"""A table of credible intervals, which says what they rest on."""

from __future__ import annotations

from html import escape
from typing import Any

import pandas as pd

from ....datasets._base.errors import listed, shown
from ....datasets.intervals import Intervals
from ..findings import Findings
from .fit import TableFit
from .posterior import Posterior, variables_of

MOSTLY = 0.5  # Past this share of its variance, an answer rests on the prior.


class IntervalFrame(pd.DataFrame):
    """A DataFrame that shows the sentences in its ``attrs["notes"]`` beneath it."""

    @property
    def _constructor(self) -> Any:
        return IntervalFrame

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.attrs.get("notes", ())])

    def _repr_html_(self) -> str | None:
        table = pd.DataFrame._repr_html_(self)  # type: ignore[attr-defined]
        notes = escape(" ".join(self.attrs.get("notes", ())))
        return None if table is None else f"{table}<p>{notes}</p>"


def notes_for(posterior: Posterior, start: str, leaning: str | None) -> tuple[str, ...]:
    """`leaning` names the answers that rest on the prior, with its verb."""
    notes = [f"{start} from {posterior.size}, taking the graph as right."]
    if leaning:
        fits = posterior.fit.nodes
        is_default = any(isinstance(x, TableFit) and x.given is None for x in fits)
        basis = "the simpler model behind the prior" if is_default else "the prior"
        notes.append(f"{leaning} mostly on {basis}, as the table cells in use have few rows each.")
    if posterior.hidden:
        notes.append(
            f"These are rough, since no row shows {listed(posterior.hidden)}: they leave out how "
            "one table can make up for another."
        )
    return tuple(notes)


def on_unused(posterior: Posterior, findings: Findings, targets: list[int]) -> tuple[str, ...]:
    """A learned graph may ignore evidence only because the search missed an arc."""
    if not (posterior.is_learned and posterior.fit.is_whole):
        return ()
    reached = posterior.ancestors(variables_of(findings, targets))
    apart = {x: posterior.ancestors(variables_of(findings, [x.variable])) for x in findings.items}
    while joined := [x for x, own in apart.items() if not reached.isdisjoint(own)]:
        reached.update(*map(apart.pop, joined))
    note = (
        "The learned graph has no open path from {}, so that evidence was not used. If the search "
        "missed an arc, the interval is too narrow."
    )
    return (note.format(", ".join(map(findings.describe, apart))),) if apart else ()


def on_constants(posterior: Posterior, findings: Findings, targets: list[int]) -> tuple[str, ...]:
    """A state that no row had is not in the network, so it gets no share of the doubt."""
    model = posterior.model
    return tuple(
        f"The rows show only one state of {shown(model.names.labels[v])}, and the interval allows "
        "for no other. If there are others, list them in a categorical column."
        for v in sorted(variables_of(findings, targets))
        if len(model.states[v]) == 1 and not isinstance(model.states[v], Intervals)
    )
