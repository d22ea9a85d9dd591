"""A grown tree in the user's names: as a frame, as rules, or as an outline."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...datasets._base.display import format_number
from ...datasets._base.errors import InputError, require_count
from ...datasets.schema import Schema
from .impurity import GAIN_RATIO
from .structures import IS_BLANK, LEAF, OTHERS, SUM_OF_SQUARES
from .tree import Tree

_ANY_OTHER = "is any other"


def describe_nodes(tree: Tree, schema: Schema, classes: NDArray[Any] | None) -> pd.DataFrame:
    nodes = tree.nodes
    names = [None if column == LEAF else schema.names.labels[column] for column in nodes.column]
    tests = [("", None)] + [
        _test(schema, nodes.column[parent], nodes.threshold[parent], branch)
        for parent, branch in zip(tree.parents[1:], nodes.branch[1:], strict=True)
    ]
    has_threshold = schema.numeric[nodes.column] & (nodes.threshold != IS_BLANK)
    if classes is None:
        predictions = {
            "prediction": tree.values[:, 0],
            "std": np.sqrt(nodes.totals[:, SUM_OF_SQUARES] / nodes.weight),
        }
    else:
        predictions = {
            "prediction": classes[tree.values.argmax(axis=1)],
            "correct": as_counts(nodes.totals.max(axis=1)),
        }
    return pd.DataFrame(
        {
            "parent": tree.parents,
            "depth": nodes.depth,
            "condition": [condition for condition, _ in tests],
            "category": pd.Series([category for _, category in tests], dtype=object),
            "column": pd.Series(names, dtype=object),
            "threshold": np.where(has_threshold, nodes.threshold, np.nan),
            "gain": nodes.gain,
            "rows": as_counts(nodes.weight),
            **predictions,
        }
    ).rename_axis("node")


def as_counts(weights: NDArray[Any]) -> NDArray[Any]:
    return weights if (weights % 1).any() or weights.max() > 2**53 else weights.astype(np.int64)


def _test(schema: Schema, column: int, threshold: float, branch: int) -> tuple[str, Any]:
    """The condition for a branch, and the category that it names."""
    book = schema.categories[column]
    if threshold == IS_BLANK:
        return "is not blank" if branch else "is blank", None
    if book is None:
        return f"{'>' if branch else '<='} {schema.quantity(column, threshold)}", None
    if branch == OTHERS:
        return _ANY_OTHER, None
    if np.isnan(threshold):
        return f"= {book.labels[branch]}", book.labels[branch]
    return f"{'!=' if branch else '='} {book.labels[int(threshold)]}", book.labels[int(threshold)]


def gain_table(tree: Tree, schema: Schema, node: int, criterion: int) -> pd.DataFrame:
    """Each column's best split at a node, best first. Blank if a column had none."""
    require_count("node", node, least=0)
    if node >= len(tree.parents):
        raise InputError(f"There is no node {node:,}: the last is {len(tree.parents) - 1:,}.")
    if tree.nodes.gain_table[node] < 0:
        raise InputError(
            f"Node {node:,} has no gain table: it is pure or at a limit, so none was worked out."
            if tree.nodes.column[node] == LEAF
            else f"Node {node:,} has no gain table: a large tree keeps only its larger nodes'."
        )
    gains, thresholds, split_information = tree.gain_tables[tree.nodes.gain_table[node]].T
    splits = [
        "" if np.isnan(gain) else "each value" if np.isnan(at) else _test(schema, column, at, 0)[0]
        for column, (gain, at) in enumerate(zip(gains, thresholds, strict=True))
    ]
    table = pd.DataFrame({"split": splits, "gain": gains}, schema.names.index("column"))
    if criterion == GAIN_RATIO:
        table["split_information"] = np.where(np.isnan(gains), np.nan, split_information)
        table["gain_ratio"] = gains / table["split_information"]
    score = table.columns[-1]
    table["chosen"] = np.arange(len(table)) == tree.nodes.column[node]
    return table.sort_values(["chosen", score], ascending=False)


def write_rules(described: pd.DataFrame, target: object) -> str:
    """A line for each leaf."""
    paths: dict[int, dict[Any, str]] = {-1: {}}  # by depth: the tests that lead to a node
    lines, negations = [], defaultdict[int, list[str]](list)  # by parent: of its branches so far
    for node, tested, is_leaf in _depth_first(described):
        condition, path = node["condition"], paths[node["depth"] - 1].copy()
        # A tighter test of a column replaces the looser ones above it.
        if condition.startswith("="):
            path = {key: test for key, test in path.items() if key[:2] != (tested, "!")}
            negations[node["parent"]].append(f"{tested} !{condition}")
        if condition == _ANY_OTHER:  # A rule is read without its neighbours.
            path[tested, "!", _ANY_OTHER, node["parent"]] = " AND ".join(negations[node["parent"]])
        elif condition:
            path[tested, condition[0], node["category"]] = f"{tested} {condition}"
        paths[node["depth"]] = path
        if is_leaf:
            tests = " AND ".join(path.values()) or "anything"
            lines.append("IF {} THEN {} = {} ({})".format(tests, target, *verdict(node)))
    return "\n".join(lines)


def write_outline(described: pd.DataFrame, max_depth: int | None) -> str:
    top = described if max_depth is None else described[described["depth"] <= max_depth]
    return "\n".join(
        "  " * node["depth"]
        + (f"{tested} {node['condition']}" if node["depth"] else "all rows")
        + ": {} ({})".format(*verdict(node))
        + (" ..." if is_last and node["column"] is not None else "")
        for node, tested, is_last in _depth_first(top)
    )


def verdict(node: dict[Any, Any]) -> tuple[str, str]:
    """What a node predicts, and on what grounds."""
    if "correct" in node:
        return str(node["prediction"]), f"{rows_text(node['correct'])} of {rows_text(node['rows'])}"
    return format_number(node["prediction"], 6), f"mean of {rows_text(node['rows'])}"


def rows_text(weight: float) -> str:
    return f"{weight:,.1f}".removesuffix(".0")


def _depth_first(described: pd.DataFrame) -> Iterator[tuple[dict[Any, Any], Any, bool]]:
    """Each node, the column that its parent tests, and whether it has no children here."""
    nodes, children = described.to_dict("records"), described.groupby("parent").indices
    pending = [0]
    while pending:
        number = pending.pop()
        parent = nodes[max(0, nodes[number]["parent"])]
        yield nodes[number], parent["column"], number not in children
        pending.extend(reversed(children.get(number, ())))
