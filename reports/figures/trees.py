"""A tree as a Graphviz graph."""

import re
from typing import Any

from ...datasets.labels import Codebook
from ...learning.trees.description import rows_text, verdict
from ...learning.trees.estimators import DecisionTree
from .graphviz_labels import new_graph, small, table, text
from .style import FILLS


def tree_graph(tree: DecisionTree, most_leaves: int) -> Any:
    """The top of a tree: the largest nodes are opened until there are enough leaves."""
    described = tree.nodes()
    nodes, children = described.to_dict("records"), described.groupby("parent").indices
    opened: set[int] = set()
    frontier = {0}
    while fitting := [
        n
        for n in frontier
        if n in children and (not opened or len(frontier) + len(children[n]) - 1 <= most_leaves)
    ]:
        largest = max(fitting, key=lambda n: (nodes[n]["rows"], -n))
        opened.add(largest)
        biggest = sorted(map(int, children[largest]), key=lambda n: -nodes[n]["rows"])[
            : 2 * most_leaves
        ]
        frontier = frontier - {largest} | set(biggest)
    graph, classes = new_graph(), Codebook(getattr(tree, "classes_", ()))
    graph.graph_attr.update(ordering="out")
    for number in sorted(opened | frontier):
        node = nodes[number]
        if number in opened:
            hidden = sum(
                child not in opened and child not in frontier for child in children[number]
            )
            gain = format(node["gain"], ".3f" if classes else ".4g")
            lines = [
                f"<b>{text(node['column'])}</b>",
                small(f"gain {gain}, {rows_text(node['rows'])} rows"),
            ]
            lines += [small(f"{hidden:,} smaller branches not drawn")] if hidden else []
            style = {}
        else:
            answer, grounds = verdict(node)
            lines, fill = (
                [text(answer), small(grounds)],
                classes.code(node["prediction"]) if classes else 0,
            )
            style = {"fillcolor": FILLS[fill % len(FILLS)]}
            if number in children:
                lines.append(small("splits further"))
                style["style"] = "rounded,filled,dashed"
        graph.add_node(number, label=table(*(f"<td>{line}</td>" for line in lines)), **style)
        if number:
            condition = text(_short(node["condition"]))
            graph.add_edge(
                node["parent"], number, label=table(f'<td cellpadding="4">{condition}</td>')
            )
    return graph


def _short(condition: str) -> str:
    """
    >>> _short("<= 3.44358467274468"), _short("> 1700000002.5"), _short("!= red")
    ('<= 3.443585', '> 1700000002.5', 'not red')
    """
    if bound := re.fullmatch(r"(<=|>) (-?(\d+)\.\d+(e.\d+)?)", condition):
        return f"{bound[1]} {float(bound[2]):.{max(7, len(bound[3]) + 3)}g}"
    return re.sub("^!= ", "not ", condition.removeprefix("= "))
