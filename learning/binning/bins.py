"""Quantile binning: a table as one byte for each cell."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...datasets._base.threads import map_columns
from ...datasets.encoded import Encoded
from ...reasoning._jit.compiler import Floats, Ints, kernel, read_only, uint64

Bytes = NDArray[np.uint8]
BLANK_BIN = 0
MAX_BINS = 255  # for a column's values; with the blanks' bin they fill a byte
_SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Binned:
    """Bin 0 of each column holds its blanks, and the other bins its values.

    A number is in bin b or an earlier one exactly if it is at most `edges[column][b]`. A category
    is in bin `category_bins[column][code]`: its own, or the last if there are too many for that.
    """

    cells: Bytes  # by column, in the schema's order, and row
    sizes: Ints  # by column: its number of bins, with the blanks'
    edges: dict[int, Floats]  # by numeric column: from -inf to inf
    category_bins: dict[int, Bytes]  # by categorical column; the code BLANK finds the last entry

    @classmethod
    def of(cls, table: Encoded, max_bins: int = MAX_BINS) -> Self:
        schema, rows = table.schema, len(table)
        cells = np.empty((len(schema.names), rows), np.uint8)
        sample: Any = slice(None)
        if rows > _SAMPLE_ROWS:  # Even steps could fall in with a cycle in the rows.
            sample = np.sort(np.random.default_rng(0).integers(rows, size=_SAMPLE_ROWS))

        def bin_column(column: int) -> Any:
            if schema.numeric[column]:
                numbers = read_only(table.numbers[schema.slots[column]])
                edges = quantile_edges(numbers[sample], max_bins)
                cells[column] = bin_numbers(numbers, edges)
                return edges
            codes = table.codes[schema.slots[column]]
            bins = _category_bins(codes, int(schema.cards[column]), max_bins)
            cells[column] = bins[codes]
            return bins

        found = map_columns(bin_column, range(len(cells)), rows)
        edges = {column: x for column, x in enumerate(found) if schema.numeric[column]}
        bins = {column: x for column, x in enumerate(found) if column not in edges}
        sizes = [len(x) if column in edges else int(x.max()) + 1 for column, x in enumerate(found)]
        return cls(cells, np.array(sizes, np.int64), edges, bins)


def quantile_edges(numbers: Floats, max_bins: int) -> Floats:
    """The upper ends of bins that hold about as many numbers each, after the blanks' -inf.

    >>> quantile_edges(np.array([0, 0, 0, 0, 0, 0, 1, 2, 3, 4, np.nan]), 3).tolist()
    [-inf, 0.5, 2.5, inf]
    """
    ordered = np.sort(numbers)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    ends = np.flatnonzero(ordered[1:] != ordered[:-1])  # of each run of equal numbers but the last
    if max_bins <= len(ends) == len(ordered) - 1:
        ends = np.arange(1, max_bins) * len(ordered) // max_bins - 1
    elif len(ends) >= max_bins:
        counts = np.diff(ends, prepend=-1, append=len(ordered) - 1).astype(float)
        for _ in range(4):  # A common number fills only one bin, and leaves the rest to the others.
            counts = np.minimum(counts, counts.sum() / max_bins)
        running = counts.cumsum()
        quantiles = np.arange(1, max_bins) * (running[-1] / max_bins)
        places = np.searchsorted(running - counts / 2, quantiles) - 1
        ends = ends[np.unique(places.clip(0, len(ends) - 1))]
    below, above = ordered[ends], ordered[ends + 1]
    middles = below / 2 + above / 2
    return np.concatenate([[-np.inf], np.where(middles < above, middles, below), [np.inf]])


def bin_numbers(numbers: Floats, edges: Floats) -> Bytes:
    padded, bins = np.full(MAX_BINS + 1, np.inf), np.empty(len(numbers), np.uint8)
    padded[: len(edges)] = edges
    _search_edges(read_only(numbers), padded, bins)
    return bins


@kernel
def _search_edges(numbers: Floats, edges: Floats, bins: Bytes) -> None:
    """A binary search without branches, ten times as fast as NumPy's. NaN is above no edge."""
    for row in range(len(numbers)):
        found = uint64(0)
        for power in range(7, -1, -1):
            step = uint64(1 << power)
            found += step * uint64(numbers[row] > edges[found + step - uint64(1)])
        bins[row] = found


def _category_bins(codes: NDArray[np.int32], card: int, max_bins: int) -> Bytes:
    """The commonest categories come first. One that no row has counts as blank."""
    counts = np.bincount(codes + 1, minlength=card + 1)[1:]
    commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    bins = np.full(card + 1, BLANK_BIN, np.uint8)
    bins[commonest] = np.minimum(np.arange(1, len(commonest) + 1), max_bins)
    return bins
