"""Decomposable scores of a graph: BIC, the extended BIC, BDeu, K2 and the log likelihood.

A graph's score is the sum of its families' scores, so a search needs only a `FamilyScore`. With n
rows, a child of r states, and parents whose states have q configurations:

- BIC is the log likelihood less q * (r - 1) * log(n) / 2 (Schwarz, Estimating the Dimension of a
  Model, 1978).
- The extended BIC also charges each edge the log of the number of variables, since among many
  candidates some will fit by chance (after Chen and Chen, Extended Bayesian Information Criteria
  for Model Selection with Large Model Spaces, 2008).
- The default search ends on a score that charges that for an edge too, but only log(n / 2 pi) / 2,
  and at least 1, for a parameter. This keeps a term of Laplace's approximation that BIC drops, to
  the cost of large tables (Haughton, On the Choice of a Model to Fit Data from an Exponential
  Family, 1988).
- K2 is the log marginal likelihood under a pseudocount of 1 (Cooper and Herskovits, A Bayesian
  Method for the Induction of Probabilistic Networks from Data, 1992).
- BDeu is the same under equivalent_sample_size / (q * r) (Heckerman, Geiger and Chickering,
  Learning Bayesian Networks: The Combination of Knowledge and Statistical Data, 1995).

Once its table is counted, a family costs q * r. Numbers are scored in `mixed_score`.
"""

import copy
import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...datasets._base.errors import require_between, require_choice
from ...reasoning._base.jobs import SECONDS_WORTH_A_THREAD, run_spans
from ...reasoning._jit.compiler import (
    Flags,
    Floats,
    Ints,
    in_both_forms,
    inlined_part,
    int64,
    kernel,
    kernel_part,
    uint64,
)
from .counts import (
    MOST_CELLS,
    MOST_CELLS_BY_BITMAP,
    BitmapIndex,
    bitmap_index,
    cell_count,
    complete_case_counts,
    count_tables,
)
from .discrete_table import DiscreteTable

BAYESIAN = ("bdeu", "k2")
SCORES = ("bic", "ebic", *BAYESIAN, "log_likelihood")
_LIKELIHOOD, _BDEU, _K2 = range(3)
_MOST_LOGS = 100_000  # or as many as there are rows
_LEAST_SPAN = 16  # candidates, among which the cost of a family's bitmaps is shared


class _Formula(NamedTuple):
    kind: int
    equivalent_sample_size: float
    parameter_penalty: float
    edge_penalty: float
    logs: Floats  # of each count up to the number of rows, with 0 for 0. It may be empty.


class CountedScore(NamedTuple):
    """What a kernel passes to `score_neighbours`."""

    data: BitmapIndex
    formula: _Formula
    bitmap_seconds: float  # to count one more parent, for each cell of a family
    row_seconds: float  # the same without bitmaps, for all of its cells
    quick_seconds: float  # Shorter work is over before another thread would wake.


class FamilyScore(Protocol):
    """All that a search knows of a score. Variables are numbers, and higher is better."""

    @property
    def compiled(self) -> tuple[CountedScore | None, Any]:
        """What `score_if_quick` needs to score small families without returning to Python."""

    @property
    def tolerance(self) -> float:
        """Scores that differ by less are equal. Equivalent graphs differ by rounding."""

    def neighbours(self, child: int, parents: Sequence[int], candidates: Flags | None) -> Floats:
        """The score of a family, and of each family that differs from it by one parent.

        The child's entry is the family's score, a parent's is the score without it, and a
        candidate's is the score with it. Any other, or one that cannot be scored, is -inf.
        """


def penalties_of(score: str, table: DiscreteTable) -> tuple[float, float]:
    """What a score charges for each parameter, and for each edge."""
    require_choice("score", score, SCORES)
    for_parameter = math.log(table.total_weight) / 2 if score in ("bic", "ebic") else 0.0
    return for_parameter, math.log(len(table.names)) if score == "ebic" else 0.0


class DiscreteScore:
    """A `FamilyScore` from the counts of a table, which may have blanks."""

    surcharges = 0.0, 0.0  # for a parameter and an edge, over the score that it was made from

    def __init__(self, table: DiscreteTable, score: str, equivalent_sample_size: float = 1) -> None:
        require_between("equivalent_sample_size", equivalent_sample_size, 0)
        self._index = bitmap_index(table)
        self._levels: list[int] = self._index.levels.tolist()
        has_logs = len(self._index.powers) and table.total_weight <= max(table.rows, _MOST_LOGS)
        logs = np.log(np.arange(table.total_weight + 1 if has_logs else 0).clip(min=1))
        kind, penalties = (
            {"bdeu": _BDEU, "k2": _K2}.get(score, _LIKELIHOOD),
            penalties_of(score, table),
        )
        self._formula = _Formula(kind, float(equivalent_sample_size), *penalties, logs)
        self.tolerance = 1e-11 * table.total_weight * len(self._levels)
        words = len(self._index.powers) or math.inf
        counted = CountedScore(
            data=self._index,
            formula=self._formula,
            bitmap_seconds=1e-10 * words * float(self._index.levels.mean()),
            row_seconds=1e-9 * len(self._index.weights),
            quick_seconds=2 * SECONDS_WORTH_A_THREAD,
        )
        self.compiled = counted, None

    def with_sparse_prior(self) -> "DiscreteScore":
        """Haughton's BIC, with the extended BIC's penalty for an edge, on the same counts."""
        other, formula = copy.copy(self), self._formula
        for_parameter = max(math.log(self._index.total_weight / (2 * math.pi)) / 2, 1.0)
        for_edge = math.log(len(self._levels))
        other._formula = formula._replace(parameter_penalty=for_parameter, edge_penalty=for_edge)
        other.surcharges = (
            for_parameter - formula.parameter_penalty,
            for_edge - formula.edge_penalty,
        )
        other.compiled = self.compiled[0]._replace(formula=other._formula), None
        return other

    def neighbours(self, child: int, parents: Sequence[int], candidates: Flags | None) -> Floats:
        family, scores = np.array([*parents, child]), np.full(len(self._levels), -np.inf)
        if (cells := math.prod([self._levels[v] for v in family])) > MOST_CELLS:
            return scores
        candidates = np.zeros(len(scores), bool) if candidates is None else candidates.copy()
        candidates[family] = False
        extras = candidates.nonzero()[0]
        first, last = (int(extras[0]), int(extras[-1]) + 1) if len(extras) else (0, 0)
        seconds = seconds_to_score(self.compiled[0], cells, len(extras)) / max(last - first, 1)
        least = _LEAST_SPAN * (cells <= MOST_CELLS_BY_BITMAP)
        work = partial(score_neighbours, self.compiled[0], family, candidates, scores, first)
        run_spans(work, last - first, seconds, "Scoring", least)
        return scores

    def complete_case_removals(self, child: int, parents: Sequence[int]) -> Floats:
        """The gain from removing each parent, on the rows that have all of the family.

        It is -inf if those are all of the rows or none, or the table is too large.
        """
        family, cards = np.array([*parents, child]), self._index.cards
        counts = complete_case_counts(self._index, family)
        total, formula = self._index.total_weight, self._formula
        if counts is None or not 0 < (rows := counts.sum()) < total * (1 - 1e-9):
            return np.full(len(parents), -np.inf)
        scores = np.empty(len(cards))
        _score_removals(cards, cards, formula, family, counts.ravel(), scores)
        gains: Floats = scores[family[:-1]] - scores[child]
        if formula.parameter_penalty:
            return gains
        # Fewer rows put a lower Occam factor on an edge. It must pay the whole table's.
        parameters = counts.size * (1 - 1 / cards[child]) * (1 - 1 / cards[family[:-1]])
        return gains + parameters / 2 * math.log(total / rows)  # type: ignore[no-any-return]


@in_both_forms
def seconds_to_score(score: CountedScore, cells: float, candidates: int) -> float:
    """A family of so many cells, with its neighbours."""
    return (candidates + 1) * (min(cells * score.bitmap_seconds, score.row_seconds) + 1e-8 * cells)


@kernel
def score_neighbours(
    score: CountedScore,
    family: Ints,
    candidates: Flags,
    scores: Floats,
    offset: int,
    first: int,
    last: int,
    stop: Flags,
) -> None:
    """`FamilyScore.neighbours` for the candidates from `offset + first` to `offset + last`.

    The child is last in `family`, whose table must not be too large. The span that begins at 0
    also scores the family itself and the removals.
    """
    cards, levels = score.data.cards, score.data.levels
    cells, with_removals = int64(cell_count(levels, family)), first == 0
    extended, starts = np.zeros(len(family) + 1, np.int64), np.zeros(last - first + 1, np.int64)
    for i in range(len(family)):
        extended[i + 1] = family[i]
    first, last, starts[0] = first + offset, last + offset, cells
    while (first < last or with_removals) and not stop[0]:
        batch, largest = int64(0), int64(0)
        # As many are counted together as fit in the memory of a large table or two.
        while first + batch < last and max(starts[batch], batch * cells) <= MOST_CELLS:
            size = cells * levels[first + batch]
            size = size if candidates[first + batch] and size <= MOST_CELLS else 0
            starts[batch + 1], batch, largest = starts[batch] + size, batch + 1, max(largest, size)
        counts = count_tables(score.data, family, first, starts[: batch + 1])
        if with_removals:
            _score_removals(cards, levels, score.formula, family, counts[:cells], scores)
        buffer = np.empty(3 * largest)
        for e in range(batch):
            extended[0], table = first + e, counts[starts[e] : starts[e + 1]]
            if len(table):
                scores[first + e] = _score(cards, levels, score.formula, extended, table, buffer)
        first, with_removals = first + batch, False


@kernel
def _score_removals(
    cards: Ints, levels: Ints, formula: _Formula, family: Ints, counts: Floats, scores: Floats
) -> None:
    """Gives the child the family's score, and each parent the score with it summed out."""
    buffer, others = np.empty(3 * len(counts)), np.zeros(len(family) - 1, np.int64)
    scores[family[-1]], stride = _score(cards, levels, formula, family, counts, buffer), len(counts)
    for axis in range(len(others)):
        width = levels[family[axis]]
        stride //= width
        marginal = np.zeros(len(counts) // width)
        for row in range(len(counts) // stride):
            start = row // width * stride
            for i in range(stride):
                marginal[uint64(start + i)] += counts[uint64(row * stride + i)]
        for i in range(len(others)):
            others[i] = family[i + (i >= axis)]
        scores[family[axis]] = _score(cards, levels, formula, others, marginal, buffer)


@kernel_part
def _score(
    cards: Ints, levels: Ints, formula: _Formula, family: Ints, counts: Floats, buffer: Floats
) -> float:
    """One family's score from its table. `buffer` has three times the room of `counts`."""
    states, width = cards[family[-1]], levels[family[-1]]
    configurations, with_blanks, score = 1.0, int64(0), 0.0
    for axis in range(len(family) - 1):
        configurations *= cards[family[axis]]
        with_blanks += levels[family[axis]] > cards[family[axis]]
    if with_blanks:
        score = _score_with_blanks(cards, levels, formula, family, with_blanks, counts, buffer)
    elif formula.kind != _LIKELIHOOD:
        for start in range(0, len(counts), width):
            if _sum(counts, start, states):
                row = counts[start : start + states]
                score += _log_marginal_likelihood(formula, configurations, row)
    else:
        score = _maximum_log_likelihood(formula.logs, states, width, counts)
    penalty: float = formula.parameter_penalty * configurations * (states - 1)
    return float(score - penalty - formula.edge_penalty * (len(family) - 1))


@kernel_part
def _sum(counts: Floats, start: int, states: int) -> float:
    total = 0.0
    for k in range(states):
        total += counts[uint64(start + k)]
    return total


@inlined_part
def _log(logs: Floats, count: float) -> float:
    if len(logs):
        return float(logs[uint64(int64(count))])
    return math.log(count) if count > 0 else 0.0


@kernel_part
def _maximum_log_likelihood(logs: Floats, states: int, width: int, counts: Floats) -> float:
    """Of a table whose rows have `width` cells, of which the first are the `states`."""
    score = 0.0
    for row in range(len(counts) // width):
        total, of_cells = 0.0, 0.0
        for k in range(states):
            count = counts[uint64(row * width + k)]
            total, of_cells = total + count, of_cells + count * _log(logs, count)
        score += of_cells - total * _log(logs, total)
    return score


@kernel_part
def _log_likelihood(
    logs: Floats, states: int, counts: Floats, start: int, pooled: Floats, pooled_start: int
) -> float:
    """Of a row of `counts`, under the frequencies in a row of `pooled`, which includes it."""
    log_total, score = _log(logs, _sum(pooled, pooled_start, states)), 0.0
    for k in range(states):
        log_frequency = _log(logs, pooled[uint64(pooled_start + k)]) - log_total
        score += counts[uint64(start + k)] * log_frequency
    return score


@kernel_part
def _log_marginal_likelihood(formula: _Formula, configurations: float, row: Floats) -> float:
    """Of the counts for one configuration of the parents, under K2's or BDeu's Dirichlet prior."""
    cells = configurations * len(row)
    alpha = 1.0 if formula.kind == _K2 else formula.equivalent_sample_size / cells
    total, score, log_gamma = 0.0, 0.0, math.lgamma(alpha)
    for count in row:
        if count:
            total, score = total + count, score + math.lgamma(count + alpha) - log_gamma
    return score + math.lgamma(alpha * len(row)) - math.lgamma(alpha * len(row) + total)


@kernel_part
def _score_with_blanks(
    cards: Ints,
    levels: Ints,
    formula: _Formula,
    family: Ints,
    with_blanks: int,
    counts: Floats,
    buffer: Floats,
) -> float:
    """The score before any penalty, where so many of the parents have blanks.

    A row that lacks some parents is predicted from those that it has, by all the rows that have
    them. So every choice of parents is judged on the same rows, and blanks earn a column nothing.
    """
    states, width, logs = cards[family[-1]], levels[family[-1]], formula.logs
    is_bayesian = formula.kind != _LIKELIHOOD
    # The child's counts by the pattern of blank parents: of `counts`, and from `half` of `pooled`.
    pooled, patterns, half = buffer[: len(counts)], buffer[len(counts) :], states << with_blanks
    _pool_blank_levels(cards, levels, family, counts, pooled)
    for i in range(2 * half):
        patterns[uint64(i)] = 0
    score = 0.0
    for start in range(0, len(counts), width):
        rows, pooled_rows = _sum(counts, start, states), _sum(pooled, start, states)
        if not pooled_rows:
            continue
        pattern, rest, configurations = int64(0), start // width, 1.0
        for axis in range(len(family) - 2, -1, -1):
            card, size = cards[family[axis]], levels[family[axis]]
            is_blank, rest = rest % size == card, rest // size
            pattern = 2 * pattern + is_blank if size > card else pattern
            configurations *= 1 if is_blank else card
        for k in range(states):
            patterns[uint64(pattern * states + k)] += counts[uint64(start + k)]
            patterns[uint64(half + pattern * states + k)] += pooled[uint64(start + k)]
        if pattern or not is_bayesian:
            score += _log_likelihood(logs, states, counts, start, pooled, start)
        if is_bayesian and rows:  # Rows with a blank pay their share of the pool's Occam factor.
            row = pooled[start : start + states]
            marginal = _log_marginal_likelihood(formula, configurations, row)
            maximum = _log_likelihood(logs, states, pooled, start, pooled, start)
            score += (marginal - maximum) * rows / pooled_rows if pattern else marginal
    for start in range(0, half - states, states):  # Less what a parent's mere presence tells.
        score -= _log_likelihood(logs, states, patterns, start, patterns, half + start)
        score += _log_likelihood(logs, states, patterns, start, patterns, 2 * half - states)
    return score


@kernel_part
def _pool_blank_levels(
    cards: Ints, levels: Ints, family: Ints, counts: Floats, pooled: Floats
) -> None:
    """Copies the table, with each parent's blank level made the sum of all its levels."""
    for i in range(len(counts)):
        pooled[i] = counts[i]
    stride = len(counts)
    for axis in range(len(family) - 1):
        card, size = cards[family[axis]], levels[family[axis]]
        stride //= size
        for start in range(0, len(counts) if size > card else 0, stride * size):
            for row in range(start, start + card * stride, stride):
                for i in range(stride):
                    pooled[uint64(start + card * stride + i)] += pooled[uint64(row + i)]
