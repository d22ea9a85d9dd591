"""Markov equivalence classes, as completed partially directed acyclic graphs (CPDAGs).

Two graphs are equivalent if they have the same skeleton and v-structures. So the CPDAG directs the
edges of the v-structures, and then whatever four rules force, until nothing changes. Each round
costs a pass over the undirected edges.

See Meek, Causal Inference and Causal Explanation with Background Knowledge, 1995.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ...reasoning._jit.compiler import Flags


def cpdag(edges: Flags, allowed: Flags | None = None) -> Flags:
    """With both directions for an edge that points either way in equivalent `allowed` graphs."""
    apart = nonadjacent(edges)
    directed = in_colliders(edges, apart)
    if allowed is not None:
        directed |= edges & ~allowed.T
    while True:  # Rules 1 and 2 do most of the work, and in a DAG can take all edges at once.
        a, b = np.nonzero(edges & ~directed)
        forced = ((directed.T[a] & apart[b]) | (directed[a] & directed.T[b])).any(axis=1)
        if not forced.any():
            break
        directed[a[forced], b[forced]] = True
    undirected: Flags = (edges | edges.T) & ~(directed | directed.T)
    close_by_meeks_rules(directed, undirected, apart)
    return directed | undirected


def compelled(edges: Flags, allowed: Flags | None = None) -> Flags:
    """The edges that point the same way in every equivalent `allowed` graph."""
    return edges & ~cpdag(edges, allowed).T


def nonadjacent(edges: Flags) -> Flags:
    return ~(edges | edges.T | np.eye(len(edges), dtype=bool))


def in_colliders(edges: Flags, apart: Flags) -> Flags:
    """In a v-structure, the child has another parent that is apart from this one."""
    several = np.flatnonzero(edges.sum(axis=0) > 1)
    colliding = np.zeros_like(edges)
    colliding[:, several] = apart.astype(np.float32) @ edges[:, several].astype(np.float32) > 0
    return edges & colliding


def close_by_meeks_rules(directed: Flags, undirected: Flags, apart: Flags) -> None:
    """Moves the edges that the rules force from `undirected` to `directed`."""
    is_changed = bool(directed.any())
    while is_changed:
        is_changed = False
        for a, b in _forced_by_meeks_rules(directed, undirected, apart):
            directed[a, b], undirected[a, b], undirected[b, a] = True, False, False
            is_changed = True


def extension(
    skeleton: Flags, preferred: Iterable[Iterable[int]], allowed: Flags, max_parents: int
) -> Flags:
    """A DAG that has each `preferred` arc that the earlier ones leave room for.

    The other edges make no collider if that can be helped. One that fits neither way is dropped.
    """
    directed, undirected = np.zeros_like(skeleton), skeleton.copy()
    reaches = np.eye(len(skeleton), dtype=bool)

    def direct(a: int, b: int) -> bool:
        is_open = undirected[a, b] and allowed[a, b] and not reaches[b, a]
        if not is_open or directed[:, b].sum() >= max_parents:
            return False
        directed[a, b], undirected[a, b], undirected[b, a] = True, False, False
        reaches[reaches[:, a]] |= reaches[b]
        return True

    for a, b in preferred:
        direct(a, b)
    while undirected.any():
        apart = nonadjacent(directed | undirected)
        a, b = next(_forced_by_meeks_rules(directed, undirected, apart), np.argwhere(undirected)[0])
        if not (direct(a, b) or direct(b, a)):
            undirected[a, b] = undirected[b, a] = False
    return directed


def _forced_by_meeks_rules(
    directed: Flags, undirected: Flags, apart: Flags
) -> Iterator[tuple[int, int]]:
    """Each undirected edge a - b that must be a -> b, by the graph as it is when its turn comes."""
    for a, b in np.argwhere(undirected).tolist():
        into_b = directed[:, b]
        between = undirected[a] & into_b
        if undirected[a, b] and (
            # 1. c -> a, with c apart from b.
            (directed[:, a] & apart[b]).any()
            # 2. a -> c -> b.
            or (directed[a] & into_b).any()
            # 3. a - c -> b and a - d -> b, with c apart from d.
            or apart[between][:, between].any()
            # 4. a - c -> d -> b, with c apart from b, and d adjacent to a.
            or directed[undirected[a] & apart[b]][:, ~apart[a] & into_b].any()
        ):
            yield a, b
