"""How the rows found share k votes.

The k nearest rows fill k seats, and each seat has a weight. Rows at the same distance share
equally the seats that they could have filled, so their order never matters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...datasets.errors import InputError
from ...reasoning.compute.compiling import Floats, Ints, kernel
from .candidates import TIED, Found

WEIGHTS = ("uniform", "distance", "kernel")


@dataclass(frozen=True)
class Poll:
    found: Found
    copies: Ints  # by point: the training rows that are at it
    ballots: Any  # sparse, by point: what its rows vote for
    k: int
    own_points: Ints | None = None  # for leave-one-out, by query: the point that lacks one row
    own_ballots: Any = None

    def part(self, queries: Any) -> "Poll":
        own = (
            () if self.own_points is None else (self.own_points[queries], self.own_ballots[queries])
        )
        return Poll(self.found.take(queries), self.copies, self.ballots, self.k, *own)

    def _sizes(self) -> Ints:
        """The rows at each point found."""
        sizes: Ints = self.copies[self.found.points]
        return (
            sizes
            if self.own_points is None
            else sizes - (self.found.points == self.own_points[:, None])
        )

    def seats(self) -> Floats:
        """The distance of each."""
        distances = np.zeros((len(self.found.counts), self.k))
        _fill_seats(self.found, self._sizes(), distances)
        return distances

    def votes(self, weights: Floats) -> Any:
        """Sparse, by query and by what is voted for."""
        found, shares = self.found, np.zeros_like(self.found.distances)
        _share_seats(found, self._sizes(), np.array(weights, np.float64, order="C"), shares)
        voting = shares > 0
        starts = np.append(0, np.count_nonzero(voting, axis=1).cumsum())
        votes = (
            csr_array(
                (shares[voting], found.points[voting], starts), (len(shares), len(self.copies))
            )
            @ self.ballots
        )
        if self.own_points is None:
            return votes
        own_shares = (shares * (found.points == self.own_points[:, None])).sum(axis=1)
        return votes - self.own_ballots.multiply(own_shares[:, None]).tocsr()


def seat_weights(
    weights: str | Callable[[Floats], Any], distances: Floats, bandwidth: float | None
) -> Floats:
    """An infinite weight takes every vote. If all are zero, the seats are equal."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if callable(weights):
            given = np.asarray(weights(distances), np.float64)
            if given.shape != distances.shape or not (given >= 0).all():
                raise InputError(
                    "The weights function must return a number of 0 or more for each distance, "
                    "in an array of the same shape."
                )
        elif weights == "distance":
            given = 1 / distances
        else:
            squares = (distances / (bandwidth or distances[:, -1:])) ** 2
            given = np.nan_to_num(np.exp((squares[:, :1] - squares) / 2))
        largest = given.max(axis=1, keepdims=True)
        return np.where(given == largest, 1.0, given / largest)


@kernel
def _fill_seats(found: Found, sizes: Ints, seats: Floats) -> None:
    for query in range(len(seats)):
        seat = 0
        for entry in range(found.counts[query]):
            for _ in range(min(sizes[query, entry], seats.shape[1] - seat)):
                seats[query, seat] = found.distances[query, entry]
                seat += 1


@kernel
def _share_seats(found: Found, sizes: Ints, weights: Floats, shares: Floats) -> None:
    """`shares` gets the vote of one row at each point."""
    for query in range(len(weights)):
        seat, first, distances = 0, 0, found.distances[query]
        while first < found.counts[query] and seat < weights.shape[1]:
            last, rows, weight = first, 0, 0.0
            while last < found.counts[query] and not distances[last] > distances[first] * TIED:
                rows += sizes[query, last]
                last += 1
            for _ in range(min(rows, weights.shape[1] - seat)):
                weight += weights[query, seat]
                seat += 1
            for entry in range(first, last):
                shares[query, entry] = weight / rows if sizes[query, entry] else 0.0
            first = last


@kernel
def weighted_medians(starts: Ints, values: Floats, weights: Floats, out: Floats) -> None:
    """Of runs of sorted values. Where the weight divides exactly, the middle of the two."""
    for run in range(len(out)):
        total, below, lower = 0.0, 0.0, np.nan
        for entry in range(starts[run], starts[run + 1]):
            total += weights[entry]
        for entry in range(starts[run], starts[run + 1]):
            below += weights[entry]
            if np.isnan(lower) and below * TIED >= total / 2:
                lower = values[entry]
            if below > total / 2 * TIED:
                out[run] = lower / 2 + values[entry] / 2
                break
