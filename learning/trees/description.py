"""A grown tree in the user's names."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...datasets.schema import Schema
from .growing import LEAF, Nodes


def describe_nodes(nodes: Nodes, schema: Schema, classes: NDArray[Any]) -> pd.DataFrame:
    parents = np.concatenate([[-1], np.repeat(np.arange(len(nodes.column)), nodes.children)])
    names = [None if column == LEAF else schema.names.labels[column] for column in nodes.column]
    conditions, categories = [""], [None]
    for parent, branch in zip(parents[1:], nodes.branch[1:], strict=True):
        book = schema.categories[nodes.column[parent]]
        categories.append(None if book is None else book.labels[branch])
        if book is None:
            threshold = schema.quantity(nodes.column[parent], nodes.threshold[parent])
            conditions.append(f"{'>' if branch else '<='} {threshold}")
        else:
            conditions.append(f"= {book.labels[branch]}")
    return pd.DataFrame(
        {
            "parent": parents,
            "depth": nodes.depth,
            "condition": conditions,
            "category": pd.Series(categories, dtype=object),
            "column": pd.Series(names, dtype=object),
            "threshold": nodes.threshold,
            "gain": nodes.gain,
            "rows": nodes.rows,
            "prediction": classes[nodes.counts.argmax(axis=1)],
            "correct": nodes.counts.max(axis=1),
        }
    ).rename_axis("node")


def write_rules(described: pd.DataFrame, target: object) -> str:
    """A line for each leaf."""
    paths: dict[int, dict[Any, str]] = {-1: {}}  # by depth: the tests that lead to a node
    lines = []
    for node, tested, is_leaf in _depth_first(described):
        # A tighter bound on a column replaces the looser one above it.
        test = {(tested, node["condition"][:1]): f"{tested} {node['condition']}"}
        path = paths[node["depth"]] = paths[node["depth"] - 1] | (test if node["depth"] else {})
        if is_leaf:
            tests = " AND ".join(path.values()) or "anything"
            lines.append(f"IF {tests} THEN {target} = {_verdict(node)}")
    return "\n".join(lines)


def write_outline(described: pd.DataFrame, max_depth: int | None) -> str:
    top = described if max_depth is None else described[described["depth"] <= max_depth]
    return "\n".join(
        "  " * node["depth"]
        + (f"{tested} {node['condition']}" if node["depth"] else "all rows")
        + f": {_verdict(node)}"
        + (" ..." if is_last and node["column"] is not None else "")
        for node, tested, is_last in _depth_first(top)
    )


def _verdict(node: dict[Any, Any]) -> str:
    return f"{node['prediction']} ({node['correct']:,} of {node['rows']:,})"


def _depth_first(described: pd.DataFrame) -> Iterator[tuple[dict[Any, Any], Any, bool]]:
    """Each node, the column that its parent tests, and whether it has no children here."""
    nodes, children = described.to_dict("records"), described.groupby("parent").indices
    pending = [0]
    while pending:
        number = pending.pop()
        yield nodes[number], nodes[nodes[number]["parent"]]["column"], number not in children
        pending.extend(reversed(children.get(number, ())))
