"""priorly's own network file: versioned JSON that keeps label types and every kind of node."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...datasets._base.errors import FileError, InputError, shown
from ...datasets.conventions import Conventions
from ...datasets.intervals import state_codebook, summary_from_json, summary_to_json
from ...datasets.label_json import label_from_json, label_to_json
from ..bayes.cpt import CPT, BadRow
from ..bayes.fitted import FittedNetwork
from ..bayes.model import Cycle, Node
from ..bayes.network import BayesNet
from ..bayes.noisy_max import NoisyMax
from ..bayes.provenance import Provenance
from ..bayes.regression_nodes import LinearGaussian, Logistic
from . import limits
from .json_fit import fit_from_json, fit_to_json, node_fit_to_json
from .scanner import about, span_of

FORMAT, VERSION = "priorly network", 2  # Version 1 has only tables and noisy nodes.
MARKS = "{"

_KIND = re.compile(r'"kind"\s*+:')


def to_json(net: BayesNet, keep_fit: bool = True) -> str:
    """One node to a line, so that versions of a file can be compared."""
    fit = net._fit if keep_fit and isinstance(net, FittedNetwork) else None

    def line(v: int) -> str:
        own = fit and node_fit_to_json(fit, v)
        fields = _node_fields(net._model.node(v)) | ({"fit": own} if own else {})
        return json.dumps(fields, ensure_ascii=False)

    body = ",\n".join(map(line, range(len(net._model.names))))
    extras = {"reading": net._model.conventions.to_json(), "arcs": net._model.provenance.to_json()}
    extras |= {"fit": fit_to_json(fit)} if fit else {}
    head = "".join(f'"{name}": {json.dumps(x)}, ' for name, x in extras.items() if x)
    return f'{{"format": "{FORMAT}", "version": {VERSION}, {head}"nodes": [\n{body}\n]}}\n'


def parse_json(text: str, source: str) -> BayesNet:
    with about(source):
        return network_of(text)


def network_of(text: str) -> BayesNet:
    limits.require_room_for(text.count(",") + 2 * text.count("["))
    with _faults_explained():
        document = json.loads(text)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError("this is not a network that write_network saved.")
        if document["version"] not in range(1, VERSION + 1):
            raise InputError(
                f"its format version is {shown(document['version'])}, and this priorly reads "
                f"up to {VERSION}. Upgrade priorly."
            )
        conventions = Conventions.from_json(document.get("reading", {}))
        listed, nodes = list(document["nodes"]), []
        try:
            with _faults_explained():
                for fields in listed:
                    nodes.append(_node(fields))
        except InputError as error:
            raise _at_node(text, len(nodes), len(listed), error) from None
        try:
            net = BayesNet(nodes)._reading_as(conventions)
        except (BadRow, Cycle) as error:
            place = [node.name for node in nodes].index(error.variable)
            raise _at_node(text, place, len(nodes), error) from None
        if "fit" in document:
            fit = fit_from_json(document["fit"], [x.get("fit") for x in listed], net._model)
            net = FittedNetwork._of(net._model, fit)
        arcs = {(parent, node.name) for node in nodes for parent in node.parents}
        return net._with_provenance(Provenance.from_json(document.get("arcs", {}), arcs))


@contextmanager
def _faults_explained() -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise FileError(f"line {error.lineno}: not valid JSON ({error.msg}).") from None
    except InputError:
        raise
    except KeyError as error:
        raise FileError(f"the field or type {str(error)[:80]} is missing or unknown.") from None
    except (TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise FileError(f"a node is malformed ({str(error)[:200]}). Save it again.") from None


def _at_node(text: str, place: int, count: int, error: InputError) -> InputError:
    """The error with the node's line, if each node's can be told."""
    starts = list(_KIND.finditer(text))
    return span_of(starts[place]).error(str(error)) if len(starts) == count else error


def _node_fields(node: Node) -> dict[str, Any]:
    fields = {"name": label_to_json(node.name)}
    if not isinstance(node, LinearGaussian):
        fields["states"] = list(map(label_to_json, node.states))
    if isinstance(node, NoisyMax):
        causes = [
            [label_to_json(parent), [[label_to_json(state), row] for state, row in effects.items()]]
            for parent, effects in node.causes.items()
        ]
        return {"kind": "noisy-max", **fields, "causes": causes, "leak": node.leak}
    if node._summary is not None:
        fields["summary"] = summary_to_json(node._summary)
    if isinstance(node, CPT):
        parents, table = list(map(label_to_json, node.parents)), np.asarray(node.table).tolist()
        return {"kind": "table", **fields, "parents": parents, "table": table}
    fields["intercept"] = node.intercept.tolist()
    fields["coefficients"] = [[label_to_json(x), y.tolist()] for x, y in node.coefficients.items()]
    if isinstance(node, Logistic):
        return {"kind": "logistic", **fields}
    by = list(map(label_to_json, node.by))
    return {"kind": "linear-gaussian", **fields, "sd": node.sd.tolist(), "by": by}


def _node(fields: dict[str, Any]) -> Node:
    name, kind = label_from_json(fields["name"]), fields["kind"]
    summary = summary_from_json(fields.get("summary"))
    if kind == "linear-gaussian":
        slopes, by = _coefficients(name, fields), list(map(label_from_json, fields["by"]))
        node = LinearGaussian(name, fields["intercept"], fields["sd"], slopes, by)
        return node._with_summary(summary)
    if kind not in ("table", "logistic", "noisy-max"):
        raise InputError(f"{shown(name)} is of the unknown kind {shown(kind)}.")
    states = list(map(label_from_json, fields["states"]))
    book = states if summary is None else state_codebook(states, shown(name), summary)
    if kind == "table":
        return CPT(name, book, fields["table"], list(map(label_from_json, fields["parents"])))
    if kind == "logistic":
        return Logistic(name, book, fields["intercept"], _coefficients(name, fields))
    causes = {
        label_from_json(parent): {label_from_json(state): row for state, row in effects}
        for parent, effects in fields["causes"]
    }
    return NoisyMax(name, states, causes, fields["leak"])


def _coefficients(name: Any, fields: dict[str, Any]) -> dict[Any, Any]:
    coefficients = {label_from_json(parent): values for parent, values in fields["coefficients"]}
    if len(coefficients) < len(fields["coefficients"]):
        raise InputError(f"{shown(name)} has two coefficients for one parent. Keep one.")
    return coefficients
