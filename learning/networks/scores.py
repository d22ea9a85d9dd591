"""How well some parents explain a variable: BIC, BDeu, K2 and the plain log likelihood.

A row that lacks some parents is predicted from those that it has, by all the rows that have them.
So every choice of parents is judged on the same rows, and blanks earn a column nothing. What the
mere presence of a parent tells about the child is taken off.
"""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from ...datasets.errors import require_between, require_choice
from ...reasoning.compute.compiling import Flags, Floats, Ints, kernel, kernel_part
from ...reasoning.compute.jobs import run_spans
from .counting import Columns, cell_count, columns_of, count_with_each
from .discrete import Discrete

LIKELIHOOD, BIC, BDEU, K2 = range(4)
SCORES = {"bic": BIC, "bdeu": BDEU, "k2": K2, "log_likelihood": LIKELIHOOD}
MOST_CELLS = 1 << 20  # in a family's table; a larger one scores minus infinity


class Scorer:
    """Remembers each family that it has scored."""

    def __init__(self, table: Discrete, score: str, equivalent_sample_size: float) -> None:
        require_choice("score", score, SCORES)
        require_between("equivalent_sample_size", equivalent_sample_size, 0)
        self.columns, self._rule = columns_of(table), (SCORES[score], float(equivalent_sample_size))
        self._families: dict[tuple[int, tuple[int, ...]], float] = {}
        self._changes: dict[tuple[int, tuple[int, ...]], Floats] = {}

    def family(self, child: int, parents: Iterable[int]) -> float:
        key = child, tuple(sorted(parents))
        if key not in self._families:
            first, *rest = *key[1], child
            self._families[key] = float(self._with_each(rest, np.array([first]))[0])
        return self._families[key]

    def changes(self, child: int, parents: tuple[int, ...], candidates: Flags) -> Floats:
        """By variable: the gain from adding it if it is a candidate, or removing it if a parent.

        `parents` are sorted, and a family's `candidates` must be the same each time.
        """
        if (child, parents) not in self._changes:
            scores, extras = np.full(len(candidates), -np.inf), np.flatnonzero(candidates)
            scores[extras] = self._with_each([*parents, child], extras)
            for parent in parents:
                scores[parent] = self.family(child, set(parents) - {parent})
            self._changes[child, parents] = scores - self.family(child, parents)
        return self._changes[child, parents]

    def _with_each(self, family: list[int], extras: Ints) -> Floats:
        scores, members = np.empty(len(extras)), np.array(family, np.int64)
        seconds = (
            self.columns.codes.shape[1]
            * 4e-12
            * min(200, math.prod(self.columns.levels[members].tolist()) * 3)
        )
        run_spans(
            partial(_score_with_each, self.columns, members, extras, *self._rule, scores),
            len(extras),
            seconds,
            "Scoring",
            least=4,
        )
        return scores


@kernel
def _score_with_each(
    columns: Columns,
    family: Ints,
    extras: Ints,
    kind: int,
    prior_rows: float,
    scores: Floats,
    first: int,
    last: int,
    stop: Flags,
) -> None:
    """Scores (extra, *family), whose last member is the child, for a span of `extras`."""
    members, cells = np.empty(len(family) + 1, np.int64), cell_count(columns.levels, family)
    for i in range(len(family)):
        members[i + 1] = family[i]
    starts = np.zeros(len(extras) + 1, np.int64)
    while first < last and not stop[0]:
        end = first  # As many as fit in the memory of one large table are counted together.
        while (
            end < last and starts[end - first] + cells * columns.levels[extras[end]] <= MOST_CELLS
        ):
            starts[end - first + 1] = starts[end - first] + cells * columns.levels[extras[end]]
            end += 1
        if end == first:
            scores[first], first = -np.inf, first + 1
            continue
        counts = np.zeros(starts[end - first], np.float64)
        count_with_each(columns, family, extras[first:end], starts, counts)
        for e in range(first, end):
            members[0] = extras[e]
            scores[e] = _score(
                columns,
                members,
                counts[starts[e - first] : starts[e - first + 1]],
                kind,
                prior_rows,
            )
        first = end


@kernel_part
def _fit(own: Floats, pooled: Floats) -> float:
    """The log likelihood of some counts, under the shares of others that include them."""
    total, fit = 0.0, 0.0
    for count in pooled:
        total += count
    for k in range(len(own)):
        if own[k]:
            fit += own[k] * math.log(pooled[k] / total)
    return fit


@kernel_part
def _evidence(counts: Floats, prior: float) -> float:
    """The log marginal likelihood, with `prior` for each state (Cooper and Herskovits, 1992)."""
    total, fit, empty = 0.0, 0.0, math.lgamma(prior)
    for count in counts:
        if count:
            total, fit = total + count, fit + math.lgamma(count + prior) - empty
    return fit + math.lgamma(prior * len(counts)) - math.lgamma(prior * len(counts) + total)


@kernel_part
def _pool(columns: Columns, members: Ints, pooled: Floats) -> None:
    """Makes each parent's blank level the sum of all its levels."""
    stride = len(pooled)
    for v in members[:-1]:
        card, levels = columns.cards[v], columns.levels[v]
        stride //= levels
        for start in range(0, len(pooled) if levels > card else 0, stride * levels):
            for i in range(card * stride):
                pooled[start + card * stride + i % stride] += pooled[start + i]


@kernel
def _score(columns: Columns, members: Ints, counts: Floats, kind: int, prior_rows: float) -> Any:
    states, width = columns.cards[members[-1]], columns.levels[members[-1]]
    settings, gappy = cell_count(columns.cards, members[:-1]), 0
    for v in members[:-1]:
        gappy += columns.levels[v] > columns.cards[v]
    pooled = counts.copy() if gappy else counts
    _pool(columns, members, pooled)
    # By which parents are blank: the rows like that, and the rows that have at least the others.
    patterns = np.zeros((1 << gappy, 2, states), np.float64)
    score = 0.0
    for start in range(0, len(counts), width):
        own, shared = counts[start : start + states], pooled[start : start + states]
        pattern, rest, known_settings = 0, start // width, settings
        for v in members[-2::-1] if gappy else members[:0]:
            rest, level = divmod(rest, columns.levels[v])
            if columns.levels[v] > columns.cards[v]:
                pattern = 2 * pattern + (level == columns.cards[v])
                known_settings /= columns.cards[v] if level == columns.cards[v] else 1
        rows, all_rows = 0.0, 0.0
        for k in range(states):
            rows, all_rows = rows + own[k], all_rows + shared[k]
            patterns[pattern, 0, k] += own[k]
            patterns[pattern, 1, k] += shared[k]
        if rows and (pattern or kind <= BIC):
            score += _fit(own, shared)
        if rows and kind > BIC:
            evidence = _evidence(
                shared, 1.0 if kind == K2 else prior_rows / (known_settings * states)
            )
            score += (evidence - _fit(shared, shared)) * rows / all_rows if pattern else evidence
    for pattern in range(len(patterns) - 1):
        score -= _fit(patterns[pattern, 0], patterns[pattern, 1]) - _fit(
            patterns[pattern, 0], patterns[-1, 1]
        )
    return score - (kind == BIC) * math.log(columns.codes.shape[1]) / 2 * settings * (states - 1)
