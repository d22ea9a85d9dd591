"""All equilibria of random games, and the value of zero-sum ones, beside nashpy.

nashpy gets the faster of its vertex and support enumerations on the first game of each size.
Above eight strategies, support enumeration takes minutes and is not tried.
"""

import time
import warnings
from collections.abc import Callable
from typing import Any

import nashpy
import numpy as np
from common import arguments, header, row, timed, times

from priorly.reasoning.games import nash_equilibria, solve_zero_sum

GAMES = 6


def total(solve: Callable[..., Any], games: Any) -> tuple[float, list[Any]]:
    started = time.perf_counter()
    found = [solve(*game) for game in games]
    return (time.perf_counter() - started) / len(games), found


def by_vertices(A: Any, B: Any) -> list[Any]:
    return list(nashpy.Game(A, B).vertex_enumeration())


def by_supports(A: Any, B: Any) -> list[Any]:
    return list(nashpy.Game(A, B).support_enumeration())


def equilibria(random: np.random.Generator) -> None:
    header("All equilibria", "Game", "priorly ms", "nashpy ms", "Ratio", "Ours", "Also nashpy's")
    for shape in ((2, 2), (4, 4), (8, 8), (3, 20)):
        games = random.random((GAMES, 2, *shape))
        methods = (by_vertices, by_supports) if max(shape) <= 8 else (by_vertices,)
        peer = min(methods, key=lambda method: total(method, games[:1])[0])
        ours, found = timed(lambda games=games: total(nash_equilibria, games))[1]
        theirs, expected = total(peer, games)
        shared = 0
        for own, other in zip(found, expected, strict=True):
            for pair in other:
                assert any(np.allclose(np.hstack(pair), np.hstack(x), atol=1e-6) for x in own)
                shared += 1
        figures = f"{1e3 * ours:.2f}", f"{1e3 * theirs:,.2f}", times(theirs / ours)
        row("{} x {}".format(*shape), *figures, sum(map(len, found)), shared)


def values(random: np.random.Generator) -> None:
    header("Zero-sum by LP", "Game", "priorly ms", "nashpy ms", "Ratio")
    for size in (8, 100, 400):
        table = random.normal(size=(size, size))
        ours, found = timed(lambda table=table: solve_zero_sum(table))
        theirs, (x, y) = timed(lambda table=table: nashpy.Game(table).linear_program())
        assert abs(x @ table @ y - found.value) < 1e-6
        row(f"{size} x {size}", f"{1e3 * ours:,.1f}", f"{1e3 * theirs:,.1f}", times(theirs / ours))


if __name__ == "__main__":
    options = arguments(__doc__, ["equilibria", "values"])
    warnings.filterwarnings("ignore", module="nashpy")
    for part in options.names:
        {"equilibria": equilibria, "values": values}[part](np.random.default_rng(options.seed))
