"""The vertices of {z >= 0 : Mz <= 1} for a positive matrix, in exact whole numbers.

Pivots keep the entries whole (Edmonds 1967). Lexicographic ties make the bases of a degenerate
polytope a connected graph that still reaches every vertex.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

Matrix = Sequence[Sequence[int]]


class Basis(NamedTuple):
    """Variables are the coordinates, then each row's slack. The last column has the values."""

    rows: list[list[int]]
    basic: list[int]
    free: list[int]
    scale: int  # by which every entry is to be divided

    @classmethod
    def at_origin(cls, matrix: Matrix) -> "Basis":
        width = len(matrix[0])
        slacks = list(range(width, width + len(matrix)))
        return cls([[*row, 1] for row in matrix], slacks, list(range(width)), 1)

    def pivoted(self, row: int, column: int) -> "Basis":
        own, scale = self.rows[row], self.scale
        pivot, rows = own[column], []
        for place, other in enumerate(self.rows):
            factor = other[column]
            if place == row:
                new = own.copy()
            else:
                new = [(a * pivot - factor * b) // scale for a, b in zip(other, own)]  # noqa: B905
            new[column] = scale if place == row else -factor
            rows.append(new)
        basic, free = self.basic.copy(), self.free.copy()
        basic[row], free[column] = free[column], basic[row]
        return Basis(rows, basic, free, pivot)

    def leaving(self, column: int) -> int:
        """The row that limits a rise in this column's variable."""
        tied, value, rate = [0], 1, 0
        for place, row in enumerate(self.rows):
            if row[column] > 0:
                if (difference := row[-1] * rate - value * row[column]) < 0:
                    tied, value, rate = [place], row[-1], row[column]
                elif difference == 0:
                    tied.append(place)
        slack = len(self.free)
        while len(tied) > 1:  # as if each limit were raised by ever smaller amounts
            if slack in self.free:
                shift = self.free.index(slack)
                ratios = [Fraction(self.rows[r][shift], self.rows[r][column]) for r in tied]
                least = min(ratios)
                tied = [place for place, own in zip(tied, ratios, strict=True) if own == least]
            else:
                tied = [place for place in tied if self.basic[place] != slack]
            slack += 1
        return tied[0]

    def values(self) -> dict[int, int]:
        """The variables that are not zero, times `scale`."""
        return {name: row[-1] for name, row in zip(self.basic, self.rows, strict=True) if row[-1]}


def vertices(matrix: Matrix) -> Iterator[dict[int, int] | None]:
    """The `values` of each but the origin, and None for each basis that gives no new one."""
    origin = Basis.at_origin(matrix)
    key = sum(1 << name for name in origin.free)
    bases, supports = {key}, {sum(1 << name for name in origin.basic)}
    waiting = deque([(origin, key)])
    while waiting:
        basis, key = waiting.popleft()
        for column, name in enumerate(basis.free):
            row = basis.leaving(column)
            if (moved := key ^ (1 << name) ^ (1 << basis.basic[row])) not in bases:
                bases.add(moved)
                waiting.append((basis.pivoted(row, column), moved))
                values = waiting[-1][0].values()
                support = sum(1 << own for own in values)
                yield None if support in supports else values
                supports.add(support)


def corner(matrix: Matrix) -> list[int] | None:
    """A positive multiple of the z at which a square Mz = 1, or None if M is singular."""
    basis, size = Basis.at_origin(matrix), len(matrix)
    for column in range(size):
        rows = (r for r in range(size) if basis.basic[r] >= size and basis.rows[r][column])
        if (row := next(rows, None)) is None:
            return None
        basis = basis.pivoted(row, column)
    values, sign = basis.values(), 1 if basis.scale > 0 else -1
    return [sign * values.get(name, 0) for name in range(size)]
