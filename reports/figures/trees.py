"""A tree as a Graphviz graph."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from ...datasets.labels import Codebook
from ...learning.trees.base import DecisionTree
from ...learning.trees.description import rows_text, verdict
from ...learning.trees.sums.member import MemberTree
from .graphviz_labels import cells, heading, new_graph, small, table, wrapped
from .style import FILLS

Leaf = Callable[[Any], tuple[str, str, str]]  # a node's answer, its grounds and its colour


def drawn_nodes(described: pd.DataFrame, most_leaves: int) -> list[int]:
    """The splits that gain most over all their rows are opened, until there are enough leaves."""
    children, rows = described.groupby("parent").indices, described["rows"].to_numpy()
    total_gain = described["gain"].to_numpy() * rows
    opened: set[int] = set()
    frontier = {0}
    while fitting := [
        n
        for n in frontier
        if n in children and (not opened or len(frontier) + len(children[n]) - 1 <= most_leaves)
    ]:
        best = max(fitting, key=lambda n: (total_gain[n], -n))
        opened.add(best)
        biggest = sorted(map(int, children[best]), key=lambda n: -rows[n])[:most_leaves]
        frontier = frontier - {best} | set(biggest)
    return sorted(opened | frontier)


def tree_graph(
    tree: DecisionTree | MemberTree, most_leaves: int, caption: str = "", leaf: Leaf | None = None
) -> Any:
    described = tree.nodes()
    shown = described.iloc[drawn_nodes(described, most_leaves)]
    branches, drawn = described["parent"].value_counts(), shown["parent"].value_counts()
    graph, classes = new_graph(caption), Codebook(getattr(tree, "classes_", ()))
    graph.graph_attr.update(ordering="out")
    for number, node in zip(shown.index, shown.to_dict("records"), strict=True):
        if number in drawn:
            gain = format(node["gain"], ".3f" if classes else ".4g")
            lines = [
                f"<b>{wrapped(node['column'])}</b>",
                small(f"gain {gain}, {rows_text(node['rows'])} rows"),
            ]
            if hidden := branches[number] - drawn[number]:
                lines.append(small(f"{hidden:,} smaller branch{'es' * int(hidden > 1)} not drawn"))
            style = {}
        else:
            fill = FILLS[(classes.code(node["prediction"]) if classes else 0) % len(FILLS)]
            answer, grounds, fill = leaf(node) if leaf else (*verdict(node), fill)
            lines = [f"<b>{wrapped(answer)}</b>", small(grounds)]
            style = {"fillcolor": fill}
            if number in branches:
                lines.append(small("splits further"))
                style["style"] = "rounded,filled,dashed"
        top = [heading(wrapped(_short(node["condition"])))] if number else []
        graph.add_node(number, label=table(*top, *cells(*lines)), **style)
        if number:
            graph.add_edge(node["parent"], number)
    return graph


def _short(condition: str) -> str:
    """
    >>> _short("<= 3.44358467274468"), _short("> 1700000002.5"), _short("!= red")
    ('<= 3.443585', '> 1700000002.5', 'not red')
    """
    if bound := re.fullmatch(r"(<=|>) (-?(\d+)\.\d+(e.\d+)?)", condition):
        return f"{bound[1]} {float(bound[2]):.{max(7, len(bound[3]) + 3)}g}"
    return re.sub("^!= ", "not ", condition)
