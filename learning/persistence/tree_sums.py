"""The stored form of a sum of trees. A forest has millions of nodes, so each takes few bytes."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..trees.sums.routing import SumNodes, add_up_weights
from ..trees.sums.tree_sum import TreeSum, are_trees
from .archive import Reader, Writer
from .forms import BOOLS, FLOATS, INTS, MATRIX, Field, Form, array, record, sequence


def _narrowest(values: NDArray[Any]) -> NDArray[Any]:
    """In the smallest type that holds them exactly."""
    for kind in (np.uint8, np.int8, np.uint16, np.int16, np.int32, np.float32):
        with np.errstate(all="ignore"):
            narrow = values.astype(kind)
        if np.can_cast(kind, values.dtype) and (narrow == values).all():
            return narrow
    return values


def _narrow(dtype: type) -> Form:
    return Form(lambda values, writer: writer.array(_narrowest(values)), array(dtype, 1).read)


_CODES, _NUMBERS = _narrow(np.int32), _narrow(np.float64)
_STORED = record(
    SimpleNamespace,
    baseline=Field("baseline", FLOATS),
    categorical=Field("is_category", BOOLS),
    has_blanks=Field("has_blanks", BOOLS),
    category_groups=Field("groups", sequence(_CODES)),
    roots=Field("roots", INTS),
    tree_outputs=Field("output", INTS),
    node_columns=Field("column", _CODES),  # -1 in a leaf
    split_steps=Field("steps", _CODES),  # from a split to its left child
    split_thresholds=Field("threshold", _NUMBERS),  # for categories, the first bit of their set
    split_blanks_right=Field("blank_right", BOOLS),
    sets=Field("sets", array(np.uint8, 1)),
    leaf_weights=Field("weight", _NUMBERS),
    leaf_rows=Field("rows", _CODES),  # in the values
    values=Field("values", MATRIX),
)


def _write(trees: TreeSum, writer: Writer) -> Any:
    nodes = trees.nodes
    splits, leaves = np.flatnonzero(nodes.column >= 0), nodes.column < 0
    parts = {
        "steps": (nodes.link[splits] - splits).astype(np.int32),
        "threshold": nodes.threshold[splits],
        "blank_right": nodes.blank_right[splits],
        "weight": nodes.weight[leaves],
        "rows": nodes.link[leaves],
    }
    return _STORED.write(SimpleNamespace(**vars(trees) | nodes._asdict() | parts), writer)


def _read(written: Any, reader: Reader) -> TreeSum:
    stored = _STORED.read(written, reader)
    splits, leaves = np.flatnonzero(stored.column >= 0), np.flatnonzero(stored.column < 0)

    def by_node(places: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
        spread = np.zeros(len(stored.column), values.dtype)
        spread[places] = values.reshape(places.shape)
        return spread

    nodes = SumNodes(
        stored.roots,
        stored.output,
        stored.column,
        by_node(splits, stored.steps + splits.astype(np.int32)) + by_node(leaves, stored.rows),
        by_node(splits, stored.threshold),
        by_node(splits, stored.blank_right),
        by_node(leaves, stored.weight),
        stored.values,
        stored.sets,
        stored.is_category,
    )
    if not are_trees(nodes):
        raise ValueError("the nodes do not form trees")
    add_up_weights(nodes.column, nodes.link, nodes.weight)
    return TreeSum(nodes, stored.baseline, stored.groups, stored.has_blanks)


TREE_SUM = Form(_write, _read)
