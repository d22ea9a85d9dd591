"""Trees and networks as Graphviz graphs."""

from typing import Any

import numpy as np
import pandas as pd

from ...datasets.errors import TooLarge
from ...datasets.labels import Codebook
from ...learning.trees.description import rows_text, verdict
from ...learning.trees.estimators import DecisionTree
from ...reasoning import BayesNet
from ...reasoning.bayes.evidence import gather
from .graphviz_labels import ACCENT, CLASS_FILLS, OBSERVED, new_graph, small, table, text

MOST_VARIABLES = 1200
_BAR_WIDTH = 50
_MOST_STATES = 8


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
            style = {"fillcolor": CLASS_FILLS[fill % len(CLASS_FILLS)]}
            if number in children:
                lines.append(small("splits further"))
                style["style"] = "rounded,filled,dashed"
        graph.add_node(number, label=table(*(f"<td>{line}</td>" for line in lines)), **style)
        if number:
            condition = text(
                node["condition"]
                .removeprefix("= ")
                .replace("!= ", "not ", node["condition"][0] == "!")
            )
            graph.add_edge(node["parent"], number, label=table(f"<td>{condition}</td>"))
    return graph


def network_graph(net: BayesNet, evidence: Any) -> Any:
    """Each variable with its posterior as bars. Observed ones are shaded."""
    names = Codebook(net.variables)
    if len(names) > MOST_VARIABLES:
        raise TooLarge(f"A drawing holds at most {MOST_VARIABLES:,} variables, not {len(names):,}.")
    states = net.all_states.values()
    parts = np.split(net.marginals(evidence).to_numpy(), np.cumsum(list(map(len, states)))[:-1])
    posteriors = [
        pd.Series(part, Codebook(own).index()) for part, own in zip(parts, states, strict=True)
    ]
    observed = gather(net._model, evidence).states()
    graph = new_graph()
    for v, (name, posterior) in enumerate(zip(names.labels, posteriors, strict=True)):
        likeliest = np.sort(np.argsort(-posterior.to_numpy(), kind="stable")[:_MOST_STATES])
        rows = [_bar(state, chance) for state, chance in posterior.iloc[likeliest].items()]
        if len(posterior) > _MOST_STATES:
            rest = small(f"{len(posterior) - _MOST_STATES} less likely states")
            rows.append(f'<td colspan="3">{rest}</td>')
        label = table(f'<td colspan="3"><b>{text(name)}</b></td>', *rows)
        graph.add_node(v, label=label, fillcolor=OBSERVED if v in observed else "white")
    graph.add_edges_from((names.code(a), names.code(b)) for a, b in net.graph.edges)
    return graph


def _bar(state: object, chance: float) -> str:
    filled = round(chance * _BAR_WIDTH)
    cells = "".join(
        f'<td width="{width}" height="8" fixedsize="true" bgcolor="{colour}"></td>'
        for width, colour in ((filled, ACCENT), (_BAR_WIDTH - filled, "#e3e8ee"))
        if width
    )
    percent = f"{chance:.1%}"
    if 0 < chance < 1:  # Rounding must not make anything look certain.
        percent = {"0.0%": "&lt;0.1%", "100.0%": "&gt;99.9%"}.get(percent, percent)
    bar = f'<table border="0" cellspacing="0" cellpadding="0"><tr>{cells}</tr></table>'
    return (
        f'<td align="left">{text(state, 24)} </td><td>{bar}</td><td align="right"> {percent}</td>'
    )
