"""Loops over compressed sparse matrices, each given as its `starts`, `indices` and `values`."""

from ....datasets.labels import Codes
from ....reasoning._jit.compiler import Floats, kernel, uint64


@kernel
def add_sparse_products(
    starts: Codes, indices: Codes, values: Floats, numbers: Floats, weights: Floats, gram: Floats
) -> None:
    """Adds each row's weighted products of its sparse entries with its `numbers` and each other.

    The sparse inputs come after the numbers in `gram`. A pair is added on one side of the diagonal.
    """
    dense = numbers.shape[1]
    for row in range(len(weights)):
        first = uint64(starts[row])
        for entry in range(first, uint64(starts[row + 1])):
            line, weighted = uint64(dense + indices[entry]), weights[row] * values[entry]
            for slot in range(dense):
                gram[line, slot] += weighted * numbers[row, slot]
            for other in range(first, entry + uint64(1)):
                gram[line, uint64(dense + indices[other])] += weighted * values[other]


@kernel
def sweep_coordinates(
    starts: Codes,
    indices: Codes,
    values: Floats,
    weights: Floats,
    gradient: Floats,
    l1: Floats,
    l2: Floats,
    coefficients: Floats,
    step: Floats,
    moved: Floats,
    with_zeros: bool,
) -> float:
    """Minimises along each column of a matrix M in turn, and returns about twice what that gained.

    The objective is gradient . step + (weights . (M step)² + l2 . step²) / 2 +
    l1 . |coefficients + step|. `moved` is kept equal to weights * (M step).
    """
    gain = 0.0
    for column in range(len(step)):
        before = coefficients[column] + step[column]
        if before == 0 and not with_zeros:
            continue
        entries = range(uint64(starts[column]), uint64(starts[column + 1]))
        slope, curvature = gradient[column] + l2[column] * step[column], l2[column] + 1e-12
        for entry in entries:
            row = uint64(indices[entry])
            slope += values[entry] * moved[row]
            curvature += values[entry] ** 2 * weights[row]
        free, threshold = before - slope / curvature, l1[column] / curvature
        after = free - min(max(free, -threshold), threshold)
        if after != before:
            step[column] = after - coefficients[column]
            gain += curvature * (after - before) ** 2
            for entry in entries:
                row = uint64(indices[entry])
                moved[row] += (after - before) * values[entry] * weights[row]
    return gain
