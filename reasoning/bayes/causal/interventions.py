"""Whether the data fix a whole network's answers after an intervention.

They do if each variable that is set has decided arcs, and no chain of hidden common causes joins it
to one of its children.

See Tian and Pearl 2002, A general identification condition for causal effects.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ....datasets._base.errors import NotIdentified, listed, shown
from ....datasets._base.lazy_imports import nx
from ....datasets._base.types import Label
from .orientations import undecided_arcs, unsettled


def require_identified(
    graph: nx.DiGraph[Any], names: Collection[Label], unseen: Collection[Label]
) -> None:
    if arcs := [(a, b) for a, b in undecided_arcs(graph) if a in names or b in names]:
        remedy = " `effect` gives the range across them."
        raise unsettled(f"The result of setting {listed(names)}", arcs, remedy)
    hidden = set(unseen) - set(names)

    def observed_children(name: Label) -> set[Label]:
        """Those that it reaches through hidden variables alone."""
        arcs = nx.DiGraph(graph.out_edges({name, *hidden}))
        return nx.descendants(arcs, name) - hidden if name in arcs else set()

    shared = nx.Graph((cause, x) for cause in hidden for x in observed_children(cause))
    for name in filter(shared.has_node, names):
        chains = nx.shortest_path(shared, name)
        for child in graph:
            if child in chains and child in observed_children(name) - set(names):
                arrows = ("<-", "->") * (len(chain := chains[child]) // 2)
                path = " ".join(f"{x} {arrow}" for x, arrow in zip(chain, arrows, strict=False))
                raise NotIdentified(
                    f"The rows cannot tell what setting {shown(name)} does: the path {path} "
                    f"{child} is open, and hidden. `effect` may yet answer for one outcome."
                )
