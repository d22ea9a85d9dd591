"""Graphviz's HTML-like labels, in which users' text stays text."""

from html import escape
from typing import Any

import pygraphviz

INK, MUTED, ACCENT, OBSERVED = "#1d2733", "#5c6875", "#2b6cb0", "#fdf0cf"
CLASS_FILLS = (
    "#d6e6f7",
    "#fde3c8",
    "#d5efdc",
    "#f6d7dc",
    "#e5dcf3",
    "#f3efc6",
    "#d2eeee",
    "#e6e6e6",
)


def new_graph() -> Any:
    graph = pygraphviz.AGraph(directed=True, bgcolor="white", nodesep=0.25, ranksep=0.35, pad=0.1)
    font = {"fontname": "Helvetica,Arial,sans-serif", "fontsize": 11, "fontcolor": INK}
    graph.node_attr.update(
        shape="box", style="rounded,filled", fillcolor="white", color=MUTED, **font
    )
    graph.edge_attr.update(color=MUTED, arrowsize=0.6, **font)
    return graph


def text(value: object, most: int = 40) -> str:
    plain = "".join(character if character.isprintable() else " " for character in str(value))
    short = plain if len(plain) <= most else plain[: most - 1] + "…"
    # Graphviz reads backslashes as escapes, and rejects an element with nothing in it.
    return escape(short).replace("\\", "\\\\") or " "


def small(markup: str) -> str:
    return f'<font point-size="9" color="{MUTED}">{markup}</font>'


def table(*rows: str) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{body}</table>>'
