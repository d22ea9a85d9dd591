"""Bayesian networks and plain graphs as Graphviz graphs. Of a large one, a neighbourhood."""

from collections.abc import Callable, Container, Hashable, Mapping
from functools import partial
from typing import Any

import networkx as nx

from ...datasets._base.errors import TooLarge, counted, require_count
from ...datasets.labels import Codebook
from ...reasoning import BayesNet
from ...reasoning.bayes.evidence import to_findings
from ..posteriors import ABOUT, doubts, estimates_unannounced, observed_states, posteriors
from .arcs import styled
from .graphviz_labels import card, new_graph, number_card, spring_layout
from .style import ACCENT, ASKED, OBSERVED, label

MOST_NODES, _MOST_EDGES = 1000, 2000
_MOST_STATES = 8
_MOST_WITH_ALL_BARS = 60


def network_graph(net: BayesNet, evidence: Any, target: Hashable, most: int) -> Any:
    """Each variable with its posterior as bars, or its mean and sd. Observed ones are shaded."""
    names, structure = net._model.names, net.graph
    target = None if target is None else names.labels[names.code(target)]
    with estimates_unannounced() as noted:
        findings, observed = to_findings(net._model, evidence), observed_states(net, evidence)
        shown, caption = neighbourhood(structure, target, list(observed), most, "variable")
        each = posteriors(net, evidence, shown)
    is_compact, continuous = len(shown) > _MOST_WITH_ALL_BARS, set(net.continuous) & set(shown)
    unshaded = [findings.describe(x) for x in findings.items if x.variable >= len(names)]
    captions = [
        caption,
        f"Given {label(', '.join(unshaded), 200)}." if unshaded else "",
        "Each shows its likeliest state." if is_compact else "",
        "A double border marks a continuous variable." if continuous else "",
        f"{ABOUT} marks an estimate from samples." if noted else "",
        *doubts(noted),
    ]
    cards = {
        name: partial(number_card, name, posterior)
        if name in continuous
        else partial(card, name, posterior, 1 if is_compact and name != target else _MOST_STATES)
        for name, posterior in each.items()
    }
    return _filled(captions, structure, cards, target, observed, continuous)


def plain_graph(structure: Any, target: Hashable, most: int) -> Any:
    names = Codebook(structure, "node", "the graph")
    target = None if target is None else names.labels[names.code(target)]
    shown, caption = neighbourhood(structure, target, [], most, "node")
    cards = {name: partial(card, name, None, 0) for name in shown}
    return _filled([caption], structure, cards, target)


def _filled(
    captions: list[str],
    structure: Any,
    cards: Mapping[Any, Callable[[str], str]],
    target: Any,
    observed: Container[Any] = (),
    continuous: Container[Any] = (),
) -> Any:
    """Each of the `cards` makes a node's label, given a note."""
    places = {name: place for place, name in enumerate(cards)}
    edges, legend = styled(structure, cards)
    graph = new_graph(*captions, *legend)
    for name, labelled in cards.items():
        hidden = len(set(nx.all_neighbors(structure, name)) - places.keys())
        note = f"{counted(hidden, 'link')} not drawn" if hidden else ""
        look: dict[str, Any] = {"style": "rounded,filled,dashed"} if hidden else {}
        if name == target:
            look |= {"fillcolor": ASKED, "color": ACCENT, "penwidth": 2}
        if name in observed:
            look["fillcolor"] = OBSERVED
        if name in continuous:
            look["peripheries"] = 2
        graph.add_node(places[name], label=labelled(note), **look)
    if len(edges) > _MOST_EDGES:
        raise TooLarge(
            f"A drawing holds at most {_MOST_EDGES:,} edges, not {len(edges):,}. Lower max_nodes."
        )
    for (a, b), look in edges.items():
        graph.add_edge(places[a], places[b], **look)
    if not structure.is_directed():
        spring_layout(graph)
    if len(edges) > 200:  # Polishing a large layout takes minutes.
        graph.graph_attr.update(nslimit=2, mclimit=0.3, splines="line")
    return graph


def require_room(most: int, size: int, noun: str) -> None:
    require_count("max_nodes", most, least=1)
    if min(most, size) > MOST_NODES:
        raise TooLarge(f"A drawing holds at most {MOST_NODES:,} {noun}s. Lower max_nodes.")


def neighbourhood(
    structure: Any, target: Any, observed: list[Any], most: int, noun: str
) -> tuple[list[Any], str]:
    """The nodes to draw, in the graph's order, and a caption if they are not all of them."""
    require_room(most, len(structure), noun)
    if len(structure) <= most:
        return list(structure), ""
    links = structure.to_undirected(as_view=True)
    centre = target if target is not None else max(observed or structure, key=links.degree)
    paths = nx.single_source_shortest_path(links, centre)
    chosen = {centre}
    # Findings come first, with the paths by which they reach the centre, in up to half the room.
    for name in sorted(filter(paths.__contains__, observed), key=lambda name: len(paths[name])):
        if len(wider := chosen | set(paths[name])) <= most / 2:
            chosen = wider
    for name in sorted(structure, key=lambda name: len(paths.get(name, structure))):
        if len(chosen) < most:
            chosen.add(name)
    caption = f"{most:,} of {counted(len(structure), noun)}, around {label(centre)}."
    if unseen := len(set(observed) - chosen):
        caption += f" {counted(unseen, 'finding')} not drawn."
    return [name for name in structure if name in chosen], caption
