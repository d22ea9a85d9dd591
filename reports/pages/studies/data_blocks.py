"""What a study read: its rows, what they are worth, and what became of each column."""

from typing import Any

import numpy as np
import pandas as pd

from ....datasets._base.display import as_percent, format_number
from ....datasets._base.errors import counted
from ....datasets.intervals import Intervals, RealLine
from ....datasets.labels import Codebook
from ....learning.validation.forecasts import read_columns
from ...study import Study
from ..blocks import Block

_MOST_STATES, _MOST_UNFOLDED = 8, 30


def data(heading: str, study: Study) -> list[Block]:
    net, model = study.net, study.net._model
    is_blank = {v: x.codes < 0 for v, x in read_columns(net, study.rows).items()}
    records = []
    for name, use in study.columns.items():
        v = -1 if use else model.names.code(name)
        kind, values = (use, "") if use else _described(model.states[v])
        records.append((name, kind, np.nan if use else is_blank[v].sum(), values))
    table = pd.DataFrame(records, columns=["column", "used as", "blanks", "values"])
    if study.design.groups is not None:
        effects = net._fit.design_effects
        codes = (None if use else model.names.code(x) for x, use in study.columns.items())
        worth = [np.nan if v is None else net.effective_rows / effects.get(v, 1) for v in codes]
        table.insert(3, "rows' worth", np.round(worth))
    incomplete = int(np.any(list(is_blank.values()), axis=0).sum())
    points = [*_size(study), *_blanks(incomplete, len(study.rows)), *study.notices]
    if any(kind.endswith(("bin", "bins")) for kind in table["used as"]):
        points.append("A bin such as (20, 30] includes 30, and not 20.")
    figures = {
        "rows": len(study.rows),
        "effective_rows": net.effective_rows,
        "incomplete_rows": incomplete,
        "columns": table.rename(columns={"used as": "use"}),
    }
    shown = table.iloc[table["blanks"].isna().argsort(kind="stable")]
    share = "" if len(net.variables) == len(table) else f"{len(net.variables):,} of "
    size = f"The network has {share}the table's {counted(len(table), 'column')}"
    headline = f"{size}, and rests on {net._fit.size()}."
    return [
        Block(heading, points=points, headline=headline, data=figures),
        Block("The columns", table=shown, folded=len(table) > _MOST_UNFOLDED),
    ]


def _described(states: Codebook) -> tuple[str, str]:
    if isinstance(states, RealLine):
        return "a number", ""
    noun = "bin" if isinstance(states, Intervals) else "state"
    rest = f", and {len(states) - _MOST_STATES:,} more" * (len(states) > _MOST_STATES)
    return counted(len(states), noun), ", ".join(map(str, states.labels[:_MOST_STATES])) + rest


def _size(study: Study) -> list[str]:
    design, sentences = study.design, [f"The table has {counted(len(study.rows), 'row')}."]
    size: Any = format_number(round(design.size))
    if study.net._fit.is_of_shares:
        sentences.append("Each row has a share of the cases, whose number is not known.")
    elif design.counts is not None:
        sentences.append(f"Each row stands for a count of cases, {size} in all.")
    if design.survey is not None:
        sentences.append(
            f"With their survey weights they are worth {size} equal ones (Kish's effective size). "
            "Shares and means are weighted, and the search and the intervals use that size."
        )
    if design.groups is not None:
        sentences.append(
            f"They fall in {counted(int(design.groups.max()) + 1, 'group')}, whose rows are alike. "
            "So each column is worth fewer independent rows, the less it changes within a group. "
            "The intervals allow for that, and resamples and folds keep each group whole."
        )
    if design.weights is not None and (unused := int((design.weights == 0).sum())):
        sentences.append(f"A weight of 0 leaves out {counted(unused, 'row')}.")
    return [" ".join(sentences)]


def _blanks(incomplete: int, rows: int) -> list[str]:
    if not incomplete:
        return ["No cell of the network's columns is blank."]
    return [
        f"There are blanks in {counted(incomplete, 'row')} ({as_percent(incomplete / rows)}). The "
        "network uses those rows too, by EM. That assumes that cells are missing at random: that "
        "why a cell is blank depends only on what the rest of its row shows."
    ]
