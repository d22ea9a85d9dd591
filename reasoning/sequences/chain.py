"""Markov chains over labelled states."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ...datasets.errors import InputError, counted, listed, require_count, require_number
from ...datasets.labels import BLANK, Codebook, whole_if_possible
from ...datasets.results import Summarised
from ..compute.budget import require_memory
from ..compute.compiling import Floats, Ints
from ..compute.randomness import Seed, generator
from .inputs import (
    as_sequences,
    checked_matrix,
    checked_row,
    codes_of,
    joined_columns,
    row_labels,
    rows_of,
)
from .walks import censor, walk

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, repr=False, eq=False)
class Absorption(Summarised):
    """From each transient state: the chance of ending in each closed class, and the mean steps.

    A class of one state is named by it, and a larger one by the tuple of its states.
    """

    probabilities: pd.DataFrame
    steps: pd.Series

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        sentence = "Where each transient state ends, and in how many steps on average."
        sentence = sentence if len(self.steps) else "Every state is in a closed class."
        return [sentence], pd.concat([self.probabilities, self.steps], axis=1)


class MarkovChain:
    """An immutable chain, checked when it is built.

    Args:
        transition: a row for each state that it leaves: an array, a DataFrame, or a dict of rows.
        start: a state or a distribution, for the questions that need one and are given none.
        states: labels for an array's rows and columns.

    >>> weather = MarkovChain({"sun": {"sun": 0.9, "rain": 0.1}, "rain": {"sun": 0.5, "rain": 0.5}})
    >>> weather.stationary().round(3).to_dict()
    {'sun': 0.833, 'rain': 0.167}
    """

    def __init__(
        self, transition: Any, start: Any = None, *, states: Iterable[Any] | None = None
    ) -> None:
        rows = rows_of(transition)
        self._states = Codebook(
            row_labels(rows) if states is None else states, "state", "the chain"
        )
        self._matrix = checked_matrix(rows, self._states, self._states, "transition")
        self._start = None if start is None else self._beginning(start)

    @classmethod
    def fit(
        cls, sequences: Any, *, pseudocount: float = 0.0, states: Iterable[Any] | None = None
    ) -> Self:
        """From the transitions in one sequence or a list of them. One across a gap does not count.

        A state that was never left moves to every state alike.
        """
        require_number("pseudocount", pseudocount, least=0)
        column, starts = joined_columns(as_sequences(sequences))
        if states is None and isinstance(column.dtype, pd.CategoricalDtype):
            states = column.cat.categories
        book = Codebook(
            whole_if_possible(Codebook([]).learn(column)[0].labels) if states is None else states,
            "state",
            "the chain",
        )
        codes, size = codes_of(column, book).astype(np.int64), len(book)
        if not size:
            raise InputError("The sequences hold only gaps.")
        require_memory(40.0 * size**2, f"A chain of {size:,} states", "Bin the values.")
        counted_pairs = (codes[:-1] != BLANK) & (codes[1:] != BLANK)
        counted_pairs[starts[1:-1] - 1] = False
        counts = np.bincount((codes[:-1] * size + codes[1:])[counted_pairs], minlength=size**2)
        firsts = np.bincount(codes[starts[:-1]] - BLANK, minlength=size + 1)[1:]
        return cls(
            shares(counts.reshape(size, size) + pseudocount),
            shares(firsts + pseudocount),
            states=book.labels,
        )

    @property
    def states(self) -> list[Any]:
        return list(self._states.labels)

    @property
    def transition(self) -> pd.DataFrame:
        return self._square(self._matrix)

    @property
    def start(self) -> pd.Series | None:
        return None if self._start is None else self._series(self._start)

    @property
    def graph(self) -> "nx.DiGraph[Any]":
        """The possible moves, each with its `probability`."""
        import networkx as nx

        graph: nx.DiGraph[Any] = nx.DiGraph()
        graph.add_nodes_from(labels := self.states)
        moves = (
            (labels[a], labels[b], float(self._matrix[a, b])) for a, b in np.argwhere(self._matrix)
        )
        graph.add_weighted_edges_from(moves, "probability")
        return graph

    def k_step(self, k: int) -> pd.DataFrame:
        """The chance of each state, `k` steps after each."""
        return self._square(self._advanced(np.eye(len(self._matrix)), k))

    def distribution(self, k: int, start: Any = None) -> pd.Series:
        """The chance of each state after `k` steps."""
        return self._series(self._advanced(self._beginning(start), k))

    def _advanced(self, chances: Floats, k: int) -> Floats:
        """By repeated squaring. Rows are made to sum to 1 each time, or rounding would compound."""
        require_count("k", k, least=0)
        power, k = self._matrix, int(k)
        while k:
            if (k < len(power) // 4 and chances.ndim == 1) or k % 2:
                chances, k = shares(chances @ power), k - 1
            else:
                power, k = shares(power @ power), k // 2
        return chances

    def classes(self) -> pd.DataFrame:
        """For each state: its communicating `class`, whether that is `closed`, and its `period`.

        The period is 0 for a state that cannot recur.
        """
        from scipy.sparse.csgraph import shortest_path

        labels, closed = self._classes
        periods = np.zeros(len(labels), np.int64)
        for number in range(len(closed)):
            inside = self._matrix[np.ix_(labels == number, labels == number)] > 0
            depth = shortest_path(
                inside.astype(np.float64), "D", unweighted=True, indices=0
            ).astype(np.int64)
            periods[labels == number] = np.gcd.reduce(
                (depth[:, None] + 1 - depth)[inside], initial=0
            )
        return pd.DataFrame(
            {"class": labels, "closed": closed[labels], "period": periods},
            self._states.index("state"),
        )

    @cached_property
    def _classes(self) -> tuple[Ints, Any]:
        from scipy.sparse.csgraph import connected_components

        labels = pd.factorize(connected_components(self._matrix > 0, connection="strong")[1])[
            0
        ].astype(np.int64)
        leaves = ((self._matrix > 0) & (labels[:, None] != labels)).any(axis=1)
        return labels, np.bincount(labels, leaves) == 0

    def _closed_members(self) -> list[Ints]:
        labels, closed = self._classes
        return [np.flatnonzero(labels == number) for number in np.flatnonzero(closed)]

    def _class_names(self) -> pd.Index:
        names = [tuple(self._states.labels[v] for v in own) for own in self._closed_members()]
        return pd.Index(
            [x[0] if len(x) == 1 else x for x in names], name="closed class", tupleize_cols=False
        )

    def stationary_distributions(self) -> pd.DataFrame:
        """One for each closed class. Every stationary distribution is a mixture of these."""
        groups = self._closed_members()
        rows = np.zeros((len(groups), len(self._matrix)))
        for row, members in zip(rows, groups, strict=True):
            reduced = self._matrix[np.ix_(members, members)]
            exits = censor(reduced, 1, len(members))
            weights = np.ones(len(members))
            for v in range(1, len(members)):
                inflow = weights[:v] @ reduced[:v, v]
                weights[:v] *= exits[v] / (
                    exits[v] + inflow
                )  # kept a distribution, so as not to overflow
                weights[v] = inflow / (exits[v] + inflow)
            row[members] = shares(weights)
        return pd.DataFrame(rows, self._class_names(), self._states.index("state"))

    def stationary(self, start: Any = None) -> pd.Series:
        """The long-run share of time in each state. Several closed classes need a start."""
        each, groups = self.stationary_distributions().to_numpy(), self._closed_members()
        if len(each) == 1:
            return self._series(each[0])
        if start is None and self._start is None:
            raise InputError(
                f"The chain has {len(each):,} closed classes, so its long run depends on where it "
                "starts. Give start, or use stationary_distributions."
            )
        chances, (transient, ends) = self._beginning(start), self._absorbed()
        return self._series(
            (np.array([chances[own].sum() for own in groups]) + chances[transient] @ ends[:, :-1])
            @ each
        )

    def absorption(self) -> Absorption:
        transient, ends = self._absorbed()
        index = self._states.index("state")[transient]
        return Absorption(
            pd.DataFrame(ends[:, :-1], index, self._class_names()),
            pd.Series(ends[:, -1], index, name="steps"),
        )

    def _absorbed(self) -> tuple[Ints, Floats]:
        """The transient states, and for each its chance of each closed class, then its steps."""
        (labels, closed), groups = self._classes, self._closed_members()
        transient, count = np.flatnonzero(~closed[labels]), len(groups)
        size = count + len(transient)
        reduced = np.zeros((size, size + 1))  # The last column is the time that a move takes.
        into = [self._matrix[np.ix_(transient, own)].sum(axis=1) for own in groups]
        reduced[count:] = np.column_stack(
            [*into, self._matrix[np.ix_(transient, transient)], np.ones(len(transient))]
        )
        exits, ends = censor(reduced, count, size), np.eye(size, count + 1)
        for v in range(count, size):
            ends[v] = reduced[v, :v] @ ends[:v] / exits[v]
            ends[v, -1] += reduced[v, -1] / exits[v]
        return transient, ends[count:]

    def simulate(self, length: int, start: Any = None, *, seed: Seed = None) -> pd.Series:
        """A run of so many states, the first of them the start."""
        return pd.Series(
            self._states.decode(self._run(length, start, generator(seed))), name="state"
        )

    def _run(self, length: int, start: Any, random: np.random.Generator) -> Any:
        require_count("length", length, least=0)
        require_memory(24.0 * length, f"A run of {length:,} steps", "Draw fewer.")
        return walk(np.vstack([self._matrix, self._beginning(start)]), random.random(length))

    def log_likelihood(self, sequence: Any, start: Any = None) -> float:
        """Of a sequence without gaps. With no start anywhere, given its first state."""
        codes = codes_of(joined_columns([sequence])[0], self._states)
        if codes.min() == BLANK:
            raise InputError(
                "The sequence has gaps. Use an HMM whose emission matrix is the identity."
            )
        first = 1.0 if start is None and self._start is None else self._beginning(start)[codes[0]]
        chances = np.append(self._matrix[codes[:-1], codes[1:]], first)
        return float(np.log(chances).sum()) if chances.all() else -math.inf

    def _beginning(self, start: Any) -> Floats:
        if start is None:
            if self._start is None:
                raise InputError("Give start: a state, or a distribution over the states.")
            return self._start
        if isinstance(start, list | np.ndarray | pd.Series | Mapping) or (
            isinstance(start, tuple) and self._states.find(start) < 0
        ):
            return checked_row(start, self._states, "The start")
        return np.eye(1, len(self._states), self._states.code(start))[0]  # type: ignore[no-any-return]

    def _series(self, chances: Floats) -> pd.Series:
        return pd.Series(chances, self._states.index("state"), name="probability", copy=True)

    def _square(self, matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(matrix, self._states.index("from"), self._states.index("to"), copy=True)

    def __repr__(self) -> str:
        return f"<MarkovChain of {counted(len(self._states), 'state')}: {listed(self.states)}>"


def shares(counts: Any) -> Any:
    """Each row over its sum. One without any count is uniform."""
    totals = counts.sum(axis=-1, keepdims=True)
    return np.divide(
        counts, totals, out=np.full(counts.shape, 1 / counts.shape[-1]), where=totals > 0
    )
