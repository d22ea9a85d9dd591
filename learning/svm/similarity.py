"""The similarity (the "kernel") between one point and many."""

from typing import NamedTuple

import numpy as np

from ...reasoning.compute.arithmetic import decay, dot
from ...reasoning.compute.compiling import Flags, Floats, Ints, kernel, kernel_part

LINEAR, POLYNOMIAL, RBF = range(3)
_BLOCK = 1024  # points whose sums stay in the cache while the inputs go by


class Similarity(NamedTuple):
    kind: int
    gamma: float
    coef0: float
    degree: int


def padded(points: Floats) -> Floats:
    """With inputs of zero added, since the loops take four at a time."""
    out = np.zeros((len(points), -(-points.shape[1] // 4) * 4))
    out[:, : points.shape[1]] = points
    return out


@kernel_part
def _term(by_distance: bool, left: float, right: float) -> float:
    return (left - right) * (left - right) if by_distance else left * right


@kernel_part
def finish(similarity: Similarity, values: Floats) -> None:
    """From products or squared distances to similarities."""
    if similarity.kind == RBF:
        for i in range(len(values)):
            values[i] = decay(similarity.gamma * values[i])
    elif similarity.kind == POLYNOMIAL:
        for i in range(len(values)):
            base, values[i] = similarity.gamma * values[i] + similarity.coef0, 1.0
            for _ in range(similarity.degree):
                values[i] *= base


@kernel_part
def similarities(similarity: Similarity, point: Floats, by_input: Floats, out: Floats) -> None:
    by_distance = similarity.kind == RBF
    for first in range(0, len(out), _BLOCK):
        sums = out[first : first + _BLOCK]
        for i in range(len(sums)):
            sums[i] = 0
        for k in range(0, len(point), 4):
            a, b, c, d = (
                by_input[k][first:],
                by_input[k + 1][first:],
                by_input[k + 2][first:],
                by_input[k + 3][first:],
            )
            p, q, r, s = point[k], point[k + 1], point[k + 2], point[k + 3]
            for i in range(len(sums)):
                sums[i] += (_term(by_distance, p, a[i]) + _term(by_distance, q, b[i])) + (
                    _term(by_distance, r, c[i]) + _term(by_distance, s, d[i])
                )
        finish(similarity, sums)


@kernel
def weighted_sums(
    similarity: Similarity,
    queries: Floats,
    by_input: Floats,
    coefficients: Floats,
    starts: Ints,
    out: Floats,
    first: int,
    last: int,
    stop: Flags,
) -> None:
    """`out[query, group, row]` gets a group of points' similarities times a row of coefficients."""
    values = np.empty(by_input.shape[1], np.float64)
    for query in range(first, last):
        if stop[0]:
            return
        similarities(similarity, queries[query], by_input, values)
        for group in range(len(starts) - 1):
            own = values[starts[group] : starts[group + 1]]
            for row in range(len(coefficients)):
                out[query, group, row] = dot(own, coefficients[row][starts[group] :])
