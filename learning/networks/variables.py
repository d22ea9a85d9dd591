"""Variables' states, as graphs and networks carry them from one step of learning to the next."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...datasets.deferred import nx
from ...datasets.errors import shown
from ...datasets.intervals import states_book
from ...datasets.labels import Codebook
from ...reasoning import BayesNet
from ...reasoning.compute.compiling import Flags
from .discrete import Discrete


def with_states(table: Discrete, edges: Flags, order: Iterable[Any]) -> nx.DiGraph[Any]:
    graph: nx.DiGraph[Any] = nx.DiGraph()
    graph.add_nodes_from(
        (name, {"states": list(table.states[table.names.code(name)].labels)}) for name in order
    )
    graph.add_edges_from(
        (table.names.labels[a], table.names.labels[b]) for a, b in np.argwhere(edges)
    )
    return graph


def known_states(structure: Any) -> dict[Any, Codebook]:
    if isinstance(structure, BayesNet):
        states = structure.all_states
    else:
        states = (
            nx.get_node_attributes(structure, "states") if isinstance(structure, nx.Graph) else {}
        )
    return {name: states_book(labels, shown(name)) for name, labels in states.items()}
