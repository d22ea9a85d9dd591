"""Comparing every query with every point.

A quick pass in single precision gives each pair a figure that, with its rounding allowed for, is a
lower bound on the distance. Only the pairs that it cannot rule out are measured exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from ...reasoning.compute.compiling import Flags, Floats, Ints, inlined_part, kernel, u
from ...reasoning.compute.lanes import (
    WIDTH,
    fill,
    larger,
    load,
    lowest_bit,
    magnitude,
    not_above,
    smaller,
    store,
)
from .candidates import Found, Measure, distance, offer

# The quick figure: |x|^2 - 2 q.x, or the differences' sum of squares, sum or largest.
# PRODUCTS and PLAIN_SUM are quicker, but take no blanks or labels.
PRODUCTS, SQUARES, SUM, PLAIN_SUM, LARGEST = range(5)
_FARTHEST = 1e15
ABREAST = 4  # queries that share each load of a tile
_QUERIES_PER_PASS = 32 * ABREAST


class Tiles(NamedTuple):
    """Points in single precision, flat, by tile, column and lane."""

    cells: Any
    norms: Any
    caps: Any  # by column: the most that it can add
    order: Ints  # the point in each lane


class Probes(NamedTuple):
    """Queries in single precision, and how a distance turns into a limit on the quick figure."""

    cells: Any  # with some spare rows
    stretch: Floats
    slack: Floats
    offset: Floats


@kernel
def lay_out(
    rows: Floats,
    order: Ints,
    centre: Floats,
    factors: Floats,
    is_label: Flags,
    cells: Any,
    norms: Any,
) -> None:
    """Fills `cells`, by tile, column and lane, and each row's sum of squares.

    A label becomes a number that is equal if it is. Far cells are pulled in, so that nothing
    overflows. Neither can move two rows apart.
    """
    columns, width = cells.shape[1], cells.shape[2]
    single = np.empty(columns, np.float32)
    for place in range(len(order)):
        row = rows[order[place]]
        for c in range(columns):
            digest = (np.float64(row[c]).view(np.uint64) * u(0x9E3779B97F4A7C15)) >> u(42)
            cell = (np.float64(np.int32(digest)) if is_label[c] else row[c] - centre[c]) * factors[
                c
            ]
            cell = _FARTHEST if cell > _FARTHEST else -_FARTHEST if cell < -_FARTHEST else cell
            single[c] = cell if row[c] == row[c] else np.nan
        tile, lane, norm = cells[place // width], u(place % width), 0.0
        for c in range(columns):
            tile[c, lane] = single[c]
            norm += np.float64(single[c]) ** 2
        norms[place] = norm


def _screen(form: int) -> Any:
    @inlined_part
    def screen(tiles: Tiles, tile: int, cells: Any, first: int, limits: Any, figures: Any) -> Any:
        """For each of four queries, a bit for each of the tile's points that may be near enough."""
        zero = fill(np.float32(0))

        def add(total: Any, cell: Any, points: Any, cap: Any) -> Any:
            if form == PRODUCTS:
                return total + fill(cell) * points
            if form == PLAIN_SUM:
                return total + magnitude(fill(cell) - points)
            gap = smaller(larger(magnitude(fill(cell) - points), zero), cap)  # a blank gives 0
            if form == SQUARES:
                return total + gap * gap
            return total + gap if form == SUM else larger(total, gap)

        a = b = c = d = load(tiles.norms, tile * WIDTH) if form == PRODUCTS else zero
        columns = len(tiles.caps)
        for column in range(columns):
            points, cap = (
                load(tiles.cells, (tile * columns + column) * WIDTH),
                fill(tiles.caps[column]),
            )
            a = add(a, cells[u(first), column], points, cap)
            b = add(b, cells[u(first + 1), column], points, cap)
            c = add(c, cells[u(first + 2), column], points, cap)
            d = add(d, cells[u(first + 3), column], points, cap)
        hits = (
            not_above(a, fill(limits[0])),
            not_above(b, fill(limits[1])),
            not_above(c, fill(limits[2])),
            not_above(d, fill(limits[3])),
        )
        if hits[0] | hits[1] | hits[2] | hits[3]:
            store(figures, 0, a)
            store(figures, WIDTH, b)
            store(figures, 2 * WIDTH, c)
            store(figures, 3 * WIDTH, d)
        return hits

    return screen


_products, _squares, _sum, _plain_sum, _largest = map(_screen, range(5))


@kernel
def scan(
    form: int,
    tiles: Tiles,
    probes: Probes,
    points: Floats,
    queries: Floats,
    measure: Measure,
    k: int,
    found: Found,
    first: int,
    last: int,
    stop: Flags,
) -> None:
    limits, figures = np.empty(_QUERIES_PER_PASS, np.float32), np.empty(ABREAST * WIDTH, np.float32)
    for start in range(first, last, _QUERIES_PER_PASS):
        end = min(start + _QUERIES_PER_PASS, last)
        for place in range(len(limits)):
            limits[place] = np.inf if start + place < end else -np.inf
        for tile in range(len(tiles.norms) // WIDTH):
            if stop[0]:
                return
            for group in range(start, end, ABREAST):
                own = limits[group - start :]
                if form == PRODUCTS:
                    hits = _products(tiles, tile, probes.cells, group, own, figures)
                elif form == SQUARES:
                    hits = _squares(tiles, tile, probes.cells, group, own, figures)
                elif form == SUM:
                    hits = _sum(tiles, tile, probes.cells, group, own, figures)
                elif form == PLAIN_SUM:
                    hits = _plain_sum(tiles, tile, probes.cells, group, own, figures)
                else:
                    hits = _largest(tiles, tile, probes.cells, group, own, figures)
                if not hits[0] | hits[1] | hits[2] | hits[3]:
                    continue
                for query in range(group, min(group + ABREAST, end)):
                    bits = hits[query - group]
                    while bits and tile * WIDTH + lowest_bit(bits) < len(points):
                        lane = lowest_bit(bits)
                        bits &= bits - u(1)
                        if figures[(query - group) * WIDTH + lane] > own[query - group]:
                            continue  # The limit has come in since.
                        point = tiles.order[tile * WIDTH + lane]
                        far = distance(queries[query], points[point], measure)
                        reach = (
                            offer(found, query, k, point, far) * probes.stretch[query]
                            + probes.slack[query]
                        )
                        own[query - group] = (
                            reach * reach if form <= SQUARES else reach
                        ) - probes.offset[query]
