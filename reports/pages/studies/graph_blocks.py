"""A study's graph, and how far resamples of the rows bear it out."""

from collections.abc import Sized
from typing import Any

import pandas as pd

from ....datasets._base.errors import counted
from ....datasets.labels import Codebook
from ...figures.dispatch import draw
from ...study import Study, support_for
from ..blocks import Block
from ..cells import as_written
from ..plain_values import as_code

_FIRM = 0.85  # the usual strength from which an arc is trusted (Sachs et al., 2005)
_MOST_DRAWN_WHOLE, _DRAWN_IN_PART, _MOST_FOLDED, _MOST_UNFOLDED = 30, 16, 100, 15
_FEW_RESAMPLES = 100
_STEERING = ("method", "score", "max_parents", "tiers", "required", "forbidden")


def graph(heading: str, study: Study) -> list[Block]:
    dag, arcs = study.net.graph, _arcs(study)
    is_whole = len(dag) <= _MOST_DRAWN_WHOLE
    drawing = draw(dag, study.target, max_nodes=len(dag) if is_whole else _DRAWN_IN_PART)
    figures = {"arcs": arcs, "n_resamples": study.n_resamples, "averaged": study.is_averaged}
    headline = _in_brief(study, arcs)
    blocks = [Block(heading, "", [drawing], points=_made(study), headline=headline, data=figures)]
    if not is_whole and len(dag) <= _MOST_FOLDED and len(arcs) <= 3 * _MOST_FOLDED:
        whole = draw(dag, study.target, max_nodes=len(dag))
        blocks.append(Block("The whole graph", figures=[whole], folded=True))
    if len(arcs):
        blocks.append(_arc_table(study, arcs))
    return blocks


def _arcs(study: Study) -> pd.DataFrame:
    dag = study.net.graph
    marks = [(a, b, bool(x.get("undecided"))) for a, b, x in dag.edges(data=True)]
    table = pd.DataFrame(marks, columns=["parent", "child", "undecided"], dtype=object)
    if study.confidence is None or table.empty:
        return table
    table[["strength", "direction"]] = list(support_for(dag, study.confidence).values())
    return table.sort_values("strength", ascending=False, kind="stable", ignore_index=True)


def _in_brief(study: Study, arcs: pd.DataFrame) -> str:
    if arcs.empty:
        return "The graph has no arcs." if study.is_given else "No two columns were found related."
    source = "given" if study.is_given else "averaged" if study.is_averaged else "learned"
    text = f"The {source} graph has {counted(len(arcs), 'arc')}"
    if "strength" in arcs:
        firm = int((arcs["strength"] >= _FIRM).sum())
        text += f", of which a search finds {firm:,} in at least {_FIRM:.0%} of resamples"
    if undecided := int(arcs["undecided"].sum()):
        text += f". The data leave {counted(undecided, 'direction')} undecided"
    return f"{text}."


def _made(study: Study) -> list[str]:
    resamples = counted(study.n_resamples, "resample")
    if study.is_given:
        made = "The graph was given, and only its tables were fitted to the rows."
    elif study.is_averaged:
        made = f"The graph has the arcs that a search finds in most of {resamples} of the rows."
    else:
        made = "The graph was found by a search on all the rows."
    search = study.net._model.provenance.search or {}
    if steering := [f"{x}={as_code(search[x])}" for x in _STEERING if not _is_unset(search.get(x))]:
        made += f" The search had {', '.join(steering)}."
    points = [made]
    if study.net._model.provenance.is_learned:
        points.append(
            "An arc means that two columns are related in a way that the others do not explain. "
            "An arrow is the direction that fits best. It is a cause only if no common cause is "
            "missing from the table, which no data can show."
        )
    if study.n_resamples:
        rough = " So few give only rough strengths." * (study.n_resamples < _FEW_RESAMPLES)
        points.append(
            f"An arc's strength is the share of {resamples} of the rows in which a search joins "
            f"its two columns. It says how firmly they are related, and not how much.{rough}"
        )
        if study.is_given:
            points.append(
                "A weak arc is no reason to drop a confounder: a search misses small ones."
            )
    return points


def _is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, Sized) and not len(value))


def _arc_table(study: Study, arcs: pd.DataFrame) -> Block:
    names = [_written(*arc) for arc in arcs.iloc[:, :3].itertuples(index=False)]
    text = "A dash joins a pair whose direction is undecided. " * bool(arcs["undecided"].any())
    if "direction" in arcs:
        text += (
            "Direction is the share of the resamples with the arc in which it points from the "
            "first to the second. Near 0.5, they cannot tell. A learned arc needs 0.9 for an arrow."
        )
    table = _shares(arcs.iloc[:, 3:], names)
    return Block("Each arc", text, table=table, folded=len(arcs) > _MOST_UNFOLDED)


def _written(parent: Any, child: Any, is_undecided: bool) -> str:
    return f"{parent} {'—' if is_undecided else '→'} {child}"


def _shares(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    written = table.map(lambda x: "" if pd.isna(x) else f"{x:.2f}")
    return as_written(written.set_axis(pd.Index(names, name="arc")))


def lacking(heading: str, study: Study) -> list[Block]:
    """The pairs that most resamples join, and the graph does not."""
    if study.confidence is None or study.consensus is None:
        return []
    dag, table = study.net.graph, study.confidence
    names, links = Codebook(dag, "variable"), dag.to_undirected()
    ends = table[["parent", "child"]].map(lambda x: names.labels[names.code(x)])
    is_absent = [not links.has_edge(*pair) for pair in ends.itertuples(index=False)]
    table = table[is_absent].query("strength > 0.5") if is_absent else table
    figures = {"lacking": table}
    if table.empty:
        return [Block(heading, "It has every pair that most resamples join.", data=figures)]
    text = f"Most resamples also join {counted(len(table), 'pair')} that this graph does not."
    drawings = []
    if study.is_given and len(dag) <= _MOST_DRAWN_WHOLE:
        text += " The drawing sets it against the average of their graphs."
        drawings.append(draw(dag, against=study.consensus))
    pairs = [_written(a, b, True) for a, b in zip(table["parent"], table["child"], strict=True)]
    shown, is_long = _shares(table[["strength"]], pairs), len(table) > _MOST_UNFOLDED
    return [Block(heading, text, drawings, shown, folded=is_long or bool(drawings), data=figures)]
