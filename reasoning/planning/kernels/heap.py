"""A binary heap of rows (key, tie-breaker, item), least first, whose size the caller keeps."""

from typing import Any

from ...compute.compiling import inlined_part, kernel_part, u, whole


@inlined_part
def _before(heap: Any, at: Any, key: float, tie: float, item: float) -> Any:
    if heap[at, 0] != key:
        return heap[at, 0] < key
    return heap[at, 1] < tie if heap[at, 1] != tie else heap[at, 2] < item


@kernel_part
def push(heap: Any, size: int, key: float, tie: float, item: float) -> None:
    at = u(size)
    while at:
        above = (at - u(1)) >> u(1)
        if _before(heap, above, key, tie, item):
            break
        heap[at, 0], heap[at, 1], heap[at, 2] = heap[above, 0], heap[above, 1], heap[above, 2]
        at = above
    heap[at, 0], heap[at, 1], heap[at, 2] = key, tie, item


@kernel_part
def pop(heap: Any, size: int) -> Any:
    """The gap sinks to the bottom and the last row rises from there, which saves comparisons."""
    item, last, at = whole(heap[0, 2]), u(size - 1), u(0)
    while at + at + u(1) < last:
        below = at + at + u(1)
        if below + u(1) < last:
            below += u(_before(heap, below + u(1), heap[below, 0], heap[below, 1], heap[below, 2]))
        heap[at, 0], heap[at, 1], heap[at, 2] = heap[below, 0], heap[below, 1], heap[below, 2]
        at = below
    push(heap, whole(at), heap[last, 0], heap[last, 1], heap[last, 2])
    return item
