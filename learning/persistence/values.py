"""Values of any type that a user may give, such as a learner's parameters and labels."""

from __future__ import annotations

import json
from collections.abc import KeysView, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, listed, shown, warn
from ...datasets._base.lazy_imports import is_digraph, nx
from ...datasets.label_json import label_from_json, label_to_json
from ...reasoning import BayesNet
from ...reasoning.formats.json_format import parse_json, to_json
from .._base.targets import label_array
from .archive import Reader, Writer
from .forms import Form


def _write(value: Any, writer: Writer) -> Any:
    if value is None or type(value) in (int, str, bool):
        return value
    if isinstance(value, float):
        return label_to_json(value)
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "biuf":
            return writer.array(value)
        return {"labels": list(map(label_to_json, pd.Index(value, tupleize_cols=False)))}
    if isinstance(value, BayesNet):
        return {"network": json.loads(to_json(value))}
    if is_digraph(value):
        return _write_graph(value, writer)
    if isinstance(value, pd.DataFrame):  # of costs
        return _write(value.to_dict("index"), writer)
    if isinstance(value, Mapping):
        return {"pairs": _write(list(value.items()), writer)}
    if isinstance(value, tuple):
        return {"items": _write(list(value), writer)}
    if isinstance(value, list | set | frozenset | range | pd.Index | pd.Series | KeysView):
        return [_write(item, writer) for item in value]
    if callable(value):
        raise InputError(
            "This model cannot be saved: it holds your function "
            f"{shown(getattr(value, '__name__', value))}, "
            "and a model file runs no code. Use a named metric and weights."
        )
    return label_to_json(value)


def _write_graph(graph: Any, writer: Writer) -> dict[str, Any]:
    """Its nodes' attributes hold their states. One that no file can hold is left out."""
    attributes, lost = [], set()
    for node, fields in graph.nodes.items():
        for key, value in fields.items():
            try:
                attributes.append(_write([node, key, value], writer))
            except InputError:
                lost.add(str(key))
    if lost:
        warn(
            f"The graph's node attributes {listed(sorted(lost))} cannot be saved, and are left out."
        )
    written = {"nodes": _write(list(graph), writer), "edges": _write(list(graph.edges), writer)}
    return written | ({"attributes": attributes} if attributes else {})


def _read(written: Any, reader: Reader) -> Any:
    if isinstance(written, list):
        return [_read(item, reader) for item in written]
    if not isinstance(written, dict):
        return written
    if "array" in written:
        return reader.array(written)
    if "labels" in written:
        return label_array(map(label_from_json, written["labels"]))
    if "network" in written:
        return parse_json(json.dumps(written["network"]), "The model's network")
    if "edges" in written:
        graph: nx.DiGraph[Any] = nx.DiGraph()
        graph.add_nodes_from(_read(written["nodes"], reader))
        for tail, head in _read(written["edges"], reader):
            graph.add_edge(tail, head)
        for node, key, value in _read(written.get("attributes", []), reader):
            graph.nodes[node][key] = value
        return graph
    if "pairs" in written:
        return dict(_read(written["pairs"], reader))
    if "items" in written:
        return tuple(_read(written["items"], reader))
    return label_from_json(written)


VALUE = Form(_write, _read)
