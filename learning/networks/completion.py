"""Structural EM (Friedman, 1997), with blanks drawn from their exact posteriors.

A score that works around blanks rewards any parent that can stand in for a missing one. On
completed rows such parents have nothing to add.
"""

from collections.abc import Callable
from dataclasses import replace

import networkx as nx
import numpy as np

from ...datasets.errors import TooLarge, warn
from ...reasoning.bayes.engine.questions import Asks, Question
from ...reasoning.bayes.engine.solver import Engine
from ...reasoning.compute.budget import limits
from ...reasoning.compute.compiling import Flags
from ...reasoning.compute.progress import progress
from .discrete import Discrete
from .estimation import Estimation, blank_tables
from .rows import HeldRows
from .scores import Scorer

_ROUNDS = 4
_EM_STEPS = 3  # It starts from the known cells, which are close.
_ROWS_FOR_EM = 50_000
_SECONDS_FOR_A_ROW = 0.01


def refine(
    table: Discrete,
    edges: Flags,
    required: Flags,
    scorer_for: Callable[[Discrete], Scorer],
    search: Callable[[Scorer, Flags], Flags],
    random: np.random.Generator,
) -> Flags:
    """Completes the rows and searches on from `edges`, a few times."""
    try:
        with (
            limits(seconds=_SECONDS_FOR_A_ROW),
            progress("Completing the rows", _ROUNDS) as advance,
        ):
            for _ in range(_ROUNDS):
                edges = search(scorer_for(_completed(table, edges, random)), edges)
                edges = _supported(table, edges, required, scorer_for)
                advance(1)
    except TooLarge:
        warn(
            "The graph is too dense to fill in the blanks, so it may keep needless edges. Set "
            "max_parents."
        )
    return _supported(table, edges, required, scorer_for)


def _completed(table: Discrete, edges: Flags, random: np.random.Generator) -> Discrete:
    order = list(nx.topological_sort(nx.from_numpy_array(edges, create_using=nx.DiGraph)))
    net = blank_tables(table.cards, [np.flatnonzero(own).tolist() for own in edges.T], order)
    some = (
        table.codes
        if table.rows <= _ROWS_FOR_EM
        else table.codes.take(random.permutation(table.rows)[:_ROWS_FOR_EM], 1)
    )
    sizes = np.diff(net.value_start)
    fit = Estimation(_EM_STEPS, None, 0, random).run(
        net, HeldRows(net, some), np.repeat(1 / sizes, sizes), None
    )
    engine, codes = Engine(net.with_values(fit.values)), table.codes.copy()
    for v in order:
        rows, others = np.flatnonzero(codes[v] < 0), np.delete(np.arange(len(codes)), v)
        for part in (
            np.split(rows, range(_ROWS_FOR_EM, len(rows), _ROWS_FOR_EM)) if len(rows) else ()
        ):
            chances = engine.solve_rows(
                Question(Asks.JOINT, (v,)), others, codes.take(part, 1)[others].astype(np.int32)
            )
            codes[v, part] = (chances.cumsum(axis=1)[:, :-1] <= random.random((len(part), 1))).sum(
                axis=1
            )
    return replace(table, codes=codes)


def _supported(
    table: Discrete, edges: Flags, required: Flags, scorer_for: Callable[[Discrete], Scorer]
) -> Flags:
    """Filled cells echo the edges that filled them, so each edge must also pay on real cells."""
    edges = edges.copy()
    for child in range(len(edges)):
        while (optional := (edges & ~required)[:, child]).any():
            family = [*np.flatnonzero(edges[:, child]), child]
            whole = table.codes[family].min(axis=0) >= 0
            if whole.all() or not whole.any():
                break
            scorer = scorer_for(table.select(family).take(np.flatnonzero(whole)))
            parents = tuple(range(len(family) - 1))
            gains = np.where(
                optional[family],
                scorer.changes(len(parents), parents, np.zeros(len(family), bool)),
                -np.inf,
            )
            # Fewer rows put a lower price on an edge. It must pay the whole table's.
            cards = table.cards[family].astype(np.float64)
            freedom = cards[:-1].prod() * (cards[-1] - 1) * (1 - 1 / cards)
            gains += freedom / 2 * np.log(table.rows / whole.sum())
            if gains.max() <= 0:
                break
            edges[family[gains.argmax()], child] = False
    return edges
