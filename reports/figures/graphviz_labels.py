"""Graphviz's HTML-like labels, in which users' text stays text."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd
import pygraphviz

from ...learning.evaluation.scores import percent
from .style import ACCENT, FAINT, INK, MUTED, label

_BAR_WIDTH = 44


def new_graph(*captions: str) -> Any:
    font = {"fontname": "Helvetica,Arial,sans-serif", "fontsize": 11, "fontcolor": INK}
    graph = pygraphviz.AGraph(directed=True, strict=False)
    graph.graph_attr.update(bgcolor="white", nodesep=0.18, ranksep=0.35, pad=0.1, **font)
    graph.node_attr.update(
        shape="box", style="rounded,filled", fillcolor="white", color=MUTED, margin=0.06, **font
    )
    graph.node_attr.update(height=0.3)
    graph.edge_attr.update(color=MUTED, arrowsize=0.6, **font)
    if said := [f'<td align="left">{text(caption, 200)}</td>' for caption in captions if caption]:
        graph.graph_attr.update(label=table(*said), labelloc="t", labeljust="l", fontcolor=MUTED)
    return graph


def text(value: object, most: int = 40) -> str:
    # Graphviz reads backslashes as escapes, and rejects an element with nothing in it.
    return escape(label(value, most)).replace("\\", "\\\\") or " "


def small(markup: str) -> str:
    return f'<font point-size="9" color="{MUTED}">{markup}</font>'


def table(*rows: str) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{body}</table>>'


def card(name: object, chances: pd.Series | None, most: int, *notes: str) -> str:
    """A name over a bar for each of its `most` likeliest states, and any notes."""
    rows = [f'<td colspan="3"><b>{text(name)}</b></td>']
    if chances is not None:
        likeliest = np.sort(np.argsort(-chances.to_numpy(), kind="stable")[:most])
        rows += [_bar(state, chance) for state, chance in chances.iloc[likeliest].items()]
        if len(chances) > most > 1:
            notes = (f"{len(chances) - most:,} less likely", *notes)
    return table(*rows, *(f'<td colspan="3">{small(text(note))}</td>' for note in notes if note))


def _bar(state: object, chance: float) -> str:
    filled = round(chance * _BAR_WIDTH)
    cells = "".join(
        f'<td width="{width}" height="8" fixedsize="true" bgcolor="{colour}"></td>'
        for width, colour in ((filled, ACCENT), (_BAR_WIDTH - filled, FAINT))
        if width
    )
    # Without a fixed size, a long name would stretch the bar and part its two cells.
    size = f'width="{_BAR_WIDTH}" height="8" fixedsize="true"'
    bar = f'<table border="0" cellspacing="0" cellpadding="0" {size}><tr>{cells}</tr></table>'
    return (
        f'<td align="left">{text(state, 28)} </td><td>{bar}</td>'
        f'<td align="right"> {text(percent(chance))}</td>'
    )
