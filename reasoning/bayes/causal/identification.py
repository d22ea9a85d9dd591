"""Back-door and front-door identification of an effect, where some variables are unobserved.

If any set of observed variables will do for adjustment, then the ancestors of the treatment and the
outcome that the treatment does not reach on its way will do. So one test of d-separation settles
it. Front-door sets are found by striking out candidates until those that are left pass.

References
----------
- Pearl 2009, Causality, sections 3.3.1 and 3.3.2.
- van der Zander, Liskiewicz and Textor 2019, Separators and adjustment sets in causal graphs.
- Henckel, Perkovic and Maathuis 2022, Graphical criteria for efficient total effect estimation.
- Jeong, Tian and Bareinboim 2022, Finding and listing front-door adjustment sets.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Set
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, cast

from ....datasets._base.errors import InputError, NotIdentified, listed, shown
from ....datasets._base.lazy_imports import nx
from ....datasets._base.types import Label


@dataclass(frozen=True)
class Identification:
    """How an effect follows from what can be observed.

    Attributes
    ----------
    method : {"back-door", "front-door", "no path"}
        "no path" if no arcs lead from the treatment to the outcome.
    adjustment_set : tuple
        The variables to hold fixed, beside any conditions. For the back door, none can be left out.
    mediators : tuple
        For the front door, the variables that carry the whole effect.
    covariates : tuple
        Others that may be adjusted for too: causes of the outcome, which sharpen an estimate.
    """

    method: Literal["back-door", "front-door", "no path"]
    adjustment_set: tuple[Label, ...] = ()
    mediators: tuple[Label, ...] = ()
    covariates: tuple[Label, ...] = ()


def identify(
    graph: nx.DiGraph[Any],
    treatment: Label,
    outcomes: Set[Label],
    given: Set[Label] = frozenset(),
    unobserved: Set[Label] = frozenset(),
) -> Identification:
    """`given` has the variables of the conditions."""

    def in_order(names: Set[Label]) -> tuple[Label, ...]:
        return tuple(name for name in graph if name in names and name not in given)

    affected, ends = nx.descendants(graph, treatment), {treatment, *outcomes}
    for name in in_order(unobserved & ends) or given & unobserved:
        raise NotIdentified(f"{shown(name)} is unobserved, so no data can answer about it.")
    for name in given & affected:
        raise InputError(
            f"{shown(treatment)} affects {shown(name)}, so a condition on it would compare "
            "different cases under each value. Give conditions that hold before treatment."
        )
    on_paths = affected & _ancestors(graph, outcomes)
    reached, parents = outcomes & on_paths, set(graph.predecessors(treatment))
    allowed = set(graph) - _descendants(graph, on_paths) - {treatment} - unobserved
    causes = {x for child in on_paths for x in graph.predecessors(child)}
    if not reached:
        return Identification("no path", in_order(parents & allowed - ends))
    held = given | outcomes - reached  # Part of an event may come before the treatment.
    back_doors = _without_arcs(graph, {treatment}, on_paths)
    ancestors = _ancestors(graph, ends | given) & allowed
    if path := _open_path(back_doors, {treatment}, reached, ancestors):
        for fixed in (held, ancestors - affected):
            if mediators := _front_door(graph, treatment, reached, fixed, unobserved):
                return Identification("front-door", in_order(fixed), in_order(mediators))
        raise _not_identified(graph, path, unobserved)
    needed = next(
        found
        for among in (parents & allowed | held, ancestors)
        if (found := _minimal_separator(back_doors, treatment, reached, held, among)) is not None
    )
    return Identification("back-door", in_order(needed), (), in_order(causes & allowed - needed))


def _minimal_separator(
    graph: nx.DiGraph[Any], start: Label, ends: Set[Label], held: Set[Label], among: Set[Label]
) -> set[Label] | None:
    separator: set[Label] | None = nx.find_minimal_d_separator(
        graph, {start}, set(ends), included=set(held), restricted=set(among)
    )
    return separator


def _front_door(
    graph: nx.DiGraph[Any],
    treatment: Label,
    outcomes: Set[Label],
    held: Set[Label],
    unobserved: Set[Label],
) -> Set[Label]:
    """Mediators that meet the criterion once the `held` variables are fixed, or none."""

    def confounded(mediators: Set[Label]) -> Set[Label]:
        path = _open_path(_without_arcs(graph, mediators), mediators, outcomes, {treatment, *held})
        return set(path[:1])

    def intercepts(mediators: Set[Label]) -> bool:
        return outcomes.isdisjoint(nx.descendants(_without_arcs(graph, mediators), treatment))

    candidates = _ancestors(graph, outcomes) - {treatment, *outcomes, *held, *unobserved}
    back_doors = _without_arcs(graph, {treatment})
    mediators = {x for x in candidates if not _open_path(back_doors, {treatment}, {x}, held)}
    while struck := confounded(mediators):
        mediators -= struck
    if not intercepts(mediators):
        return set()
    for name in [x for x in graph if x in mediators]:
        if intercepts(rest := mediators - {name}) and not confounded(rest):
            mediators = rest
    return mediators


def _open_path(
    graph: nx.DiGraph[Any], starts: Set[Label], ends: Set[Label], given: Set[Label]
) -> list[Label]:
    """A shortest path that `given` does not block, or none."""
    open_colliders = _ancestors(graph, given)
    # A step is a variable, and whether the path came into it along an arc.
    previous: dict[Any, Any] = {(name, False): None for name in graph if name in starts}
    waiting = deque(previous)
    while waiting:
        name, came_down = step = waiting.popleft()
        if name in ends:
            path = []
            while step is not None:
                path.append(step[0])
                step = previous[step]
            return path[::-1]
        onward = [] if name in given else [(child, True) for child in graph.successors(name)]
        if name in open_colliders if came_down else name not in given:
            onward += [(parent, False) for parent in graph.predecessors(name)]
        for later in onward:
            if later not in previous:
                previous[later] = step
                waiting.append(later)
    return []


def _not_identified(
    graph: nx.DiGraph[Any], path: list[Label], unobserved: Set[Label]
) -> NotIdentified:
    arrows = ["->" if graph.has_edge(a, b) else "<-" for a, b in pairwise(path)]
    text = " ".join(f"{name} {arrow}" for name, arrow in zip(path, arrows, strict=False))
    hidden = [name for name in path if name in unobserved]
    return NotIdentified(
        f"The effect of {shown(path[0])} on {shown(path[-1])} is not identified by the back door "
        f"or the front door. The path {text} {path[-1]} stays open"
        + (f", as {listed(hidden)} cannot be adjusted for. Measure it." if hidden else ".")
    )


def _without_arcs(
    graph: nx.DiGraph[Any], parents: Set[Label], children: Set[Label] | None = None
) -> nx.DiGraph[Any]:
    cut = [arc for arc in graph.out_edges(parents) if children is None or arc[1] in children]
    return cast("nx.DiGraph[Any]", nx.restricted_view(graph, [], cut))


def _ancestors(graph: nx.DiGraph[Any], names: Iterable[Label]) -> set[Label]:
    """With the variables themselves."""
    return _descendants(graph.reverse(copy=False), names)


def _descendants(graph: nx.DiGraph[Any], names: Iterable[Label]) -> set[Label]:
    return {name for layer in nx.bfs_layers(graph, list(names)) for name in layer}
