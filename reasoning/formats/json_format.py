"""priorly's own network file: versioned JSON that keeps label types and noisy nodes."""

import datetime
import json
import math
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ...datasets.errors import FileError, InputError, shown
from ..bayes.cpt import CPT
from ..bayes.model import Node
from ..bayes.network import BayesNet
from ..bayes.noisy import NoisyMax

FORMAT, VERSION = "priorly network", 1

# Labels that JSON has no type for are written {tag: fields}. A subclass comes before its base.
_TAGGED: dict[str, tuple[type, Any, Any]] = {
    "float": (float, lambda x: [str(x)], float),
    "tuple": (tuple, list, lambda *items: items),
    "interval": (pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    "timestamp": (
        datetime.datetime,
        lambda x: [x.isoformat(), getattr(x.tzinfo, "key", getattr(x.tzinfo, "zone", ""))],
        lambda text, zone: pd.to_datetime(text).tz_convert(zone) if zone else pd.Timestamp(text),
    ),
    "date": (datetime.date, lambda x: [x.isoformat()], datetime.date.fromisoformat),
    "timedelta": (datetime.timedelta, lambda x: [pd.Timedelta(x).value], pd.Timedelta),
    "decimal": (Decimal, lambda x: [str(x)], Decimal),
}


def to_json(net: BayesNet) -> str:
    """One node to a line, so that versions of a file can be compared."""
    nodes = (json.dumps(_node_fields(net.cpt(name)), ensure_ascii=False) for name in net.variables)
    body = ",\n".join(nodes)
    return f'{{"format": "{FORMAT}", "version": {VERSION}, "nodes": [\n{body}\n]}}\n'


def parse_json(text: str, source: str) -> BayesNet:
    try:
        document = json.loads(text)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError("this is not a network that write_network saved.")
        if document["version"] != VERSION:
            raise InputError(
                f"its format version is {shown(document['version'])}, and this priorly reads "
                f"{VERSION}. Upgrade priorly."
            )
        return BayesNet(list(map(_node, document["nodes"])))
    except json.JSONDecodeError as error:
        raise FileError(f"{source}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except InputError as error:
        raise FileError(f"{source}: {error}") from None
    except KeyError as error:
        raise FileError(f"{source}: the field or type {error} is missing or unknown.") from None
    except (TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise FileError(f"{source}: a node is malformed ({error}). Save it again.") from None


def _node_fields(node: Node) -> dict[str, Any]:
    fields = {"name": _written(node.name), "states": list(map(_written, node.states))}
    if isinstance(node, CPT):
        parents = list(map(_written, node.parents))
        return {"kind": "table", **fields, "parents": parents, "table": node.table.tolist()}
    causes = [
        [_written(parent), [[_written(state), row] for state, row in effects.items()]]
        for parent, effects in node.causes.items()
    ]
    return {"kind": "noisy-max", **fields, "causes": causes, "leak": node.leak}


def _node(fields: dict[str, Any]) -> Node:
    name, states = _label(fields["name"]), list(map(_label, fields["states"]))
    if fields["kind"] == "table":
        return CPT(name, states, fields["table"], list(map(_label, fields["parents"])))
    if fields["kind"] != "noisy-max":
        raise InputError(f"{shown(name)} is of the unknown kind {shown(fields['kind'])}.")
    causes = {
        _label(parent): {_label(state): row for state, row in effects}
        for parent, effects in fields["causes"]
    }
    return NoisyMax(name, states, causes, fields["leak"])


def _written(label: Any) -> Any:
    if isinstance(label, np.number | np.bool_ | np.str_):
        label = label.item()
    if type(label) in (str, int, bool) or (type(label) is float and math.isfinite(label)):
        return label
    for tag, (kind, fields, _) in _TAGGED.items():
        if isinstance(label, kind):
            return {tag: list(map(_written, fields(label)))}
    raise InputError(
        f"The label {shown(label)} is a {type(label).__name__}, which cannot be saved. "
        "Use text, numbers, booleans, tuples, intervals or dates."
    )


def _label(written: Any) -> Any:
    if not isinstance(written, dict):
        return written
    ((tag, fields),) = written.items()
    return _TAGGED[tag][2](*map(_label, fields))
