"""Which tables and findings a question needs."""

import numpy as np

from ...compute.compiling import Flags, Ints, kernel, kernel_part
from .layout import HIDDEN, OBSERVED, Tables


@kernel_part
def _root(leader: Ints, v: int) -> int:
    while leader[v] != v:
        leader[v] = leader[leader[v]]
        v = leader[v]
    return v


@kernel
def select_factors(
    net: Tables, roles: Ints, wanted: Flags, needs_likelihood: bool, tables: Flags, present: Flags
) -> None:
    """Flags the `tables` to multiply and the variables `present` in them.

    Barren variables go, as their tables sum to one. Tables cut off from the targets only scale
    the answer. Unless that scale is wanted, they are needed just to tell whether the evidence
    is possible, and there a table without zeros makes no difference.
    """
    count = len(roles)
    leader = np.empty(count + 1, np.int64)  # the last entry stands for all the targets
    for v in range(count + 1):
        leader[v] = v if v == count or not wanted[v] else count
    for v in range(count):
        tables[v] = roles[v] != HIDDEN or wanted[v]
        present[v] = wanted[v] and roles[v] != OBSERVED
    for v in net.order[::-1]:
        if tables[v]:
            for position in range(net.family_start[v], net.family_start[v + 1] - 1):
                parent = net.family[position]
                tables[parent] = True
                if roles[parent] != OBSERVED:
                    leader[_root(leader, v)] = _root(leader, parent)
    for v in net.order[::-1]:
        if tables[v] and not needs_likelihood and _root(leader, v) != _root(leader, count):
            tables[v] = net.has_zero[v] and (roles[v] != HIDDEN or present[v])
        if tables[v]:
            for position in range(net.family_start[v], net.family_start[v + 1]):
                member = net.family[position]
                present[member] = roles[member] != OBSERVED
