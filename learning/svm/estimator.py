"""The soft-margin support vector machine (Cortes and Vapnik, 1995)."""

from collections.abc import Hashable, Iterable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from ...datasets.encoded import Encoded
from ...datasets.errors import (
    NotConverged,
    TooLarge,
    require_between,
    require_choice,
    require_count,
    require_number,
    warn,
)
from ...reasoning.compute.budget import current_limits, require_memory, seconds_text
from ...reasoning.compute.compiling import Flags, Floats, Ints, writable
from ...reasoning.compute.jobs import Job, run_jobs, run_spans
from ..base import TableClassifier, decision_values
from ..soundness import has_form
from ..targets import Target
from ..vectors.distinct import distinct_rows
from ..vectors.vectoriser import Vectoriser
from .similarity import LINEAR, POLYNOMIAL, RBF, Similarity, padded, weighted_sums
from .solver import MOST_POINTS, Solution, solve

_KINDS = {"linear": LINEAR, "poly": POLYNOMIAL, "polynomial": POLYNOMIAL, "rbf": RBF}
_SUMS_AT_ONCE = 1 << 21


class SVMClassifier(TableClassifier):
    """The widest margin between each pair of classes, which then vote. It gives no probabilities.

    Args:
        C: the price of a row inside the margin.
        kernel: "rbf", "linear" or "poly", which is (gamma x.z + coef0) ** degree.
        gamma: "scale" is 1 / (inputs * their variance), and "auto" is 1 / inputs.
        tol: how far from optimal a pair of rows may be left.
        max_iter: the most steps for a pair of classes.
        scale: "standard", "minmax" or None.
        categorical: numeric columns to treat as categories.

    Attributes:
        support_: the positions of the support vectors in training. Equal rows count once.
    """

    C: float
    kernel: str
    degree: int
    gamma: float | str
    coef0: float
    tol: float
    max_iter: int
    scale: str | None

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = 10_000_000,
        scale: str | None = "standard",
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self._keep(locals())

    def _similarity_for(self, inputs: Floats) -> Similarity:
        require_choice("kernel", self.kernel, _KINDS)
        require_count("degree", self.degree, least=1)
        require_number("coef0", self.coef0, least=-1e300)
        if self.gamma in ("scale", "auto"):
            variance = inputs.var() if self.gamma == "scale" and inputs.size else 1.0
            gamma = 1 / (inputs.shape[1] * variance or 1.0)
        else:
            require_between("gamma, unless it is 'scale' or 'auto',", self.gamma, 0)
            gamma = self.gamma
        return Similarity(_KINDS[self.kernel], float(gamma), float(self.coef0), int(self.degree))

    def _learn(self, table: Encoded, target: Target) -> None:
        require_between("C", self.C, 0)
        require_between("tol", self.tol, 0)
        require_count("max_iter", self.max_iter, least=1)
        self._vectoriser = Vectoriser.learn(table, self.scale)
        inputs = self._vectoriser(table)
        self._similarity = self._similarity_for(inputs)
        # Moving the origin changes only a polynomial's answers, and it keeps products small.
        self._centre = inputs.mean(axis=0) * (self._similarity.kind != POLYNOMIAL)
        rows, kinds = distinct_rows(np.column_stack([inputs, target.values]))
        order = np.argsort(target.values[rows], kind="stable")
        rows, bounds = rows[order], self.C * np.bincount(kinds)[order].astype(np.float64)
        self._present, classes = np.unique(
            target.values[rows].astype(np.int64), return_inverse=True
        )
        points = padded(inputs[rows] - self._centre)
        coefficients = self._solve_pairs(
            points, np.searchsorted(classes, range(len(self._present) + 1)), bounds
        )
        support = np.flatnonzero(coefficients.any(axis=0))
        self.support_, self._by_input = rows[support], points[support].T.copy()
        self._coefficients = np.ascontiguousarray(coefficients[:, support])
        self._starts = np.searchsorted(classes[support], range(len(self._present) + 1))

    def _solve_pairs(self, points: Floats, starts: Ints, bounds: Floats) -> Floats:
        """For each point, its coefficient against each of the other classes."""
        count = len(starts) - 1
        pairs, sizes = list(combinations(range(count), 2)), np.diff(starts).astype(np.float64)
        seconds = [
            (sizes[a] + sizes[b]) ** 2 * (points.shape[1] + 20) * 2e-11 + 1e-4 for a, b in pairs
        ]
        if sum(seconds) > current_limits().seconds or len(points) >= MOST_POINTS:
            raise TooLarge(
                f"An SVM on {len(points):,} distinct rows of {count:,} classes would take about "
                f"{seconds_text(sum(seconds))} or more. Use a sample of the rows, or raise "
                "limits(seconds=...)."
            )
        require_memory(
            8.0 * count * len(points),
            "An SVM's coefficients",
            "Check that the target is not an id.",
        )
        coefficients, solutions = (
            np.zeros((count - 1, len(points))),
            dict[tuple[int, int], Solution](),
        )

        def solve_pair(a: int, b: int, stop: Flags) -> None:
            first, second = slice(starts[a], starts[a + 1]), slice(starts[b], starts[b + 1])
            both, signed = (
                np.vstack([points[first], points[second]]),
                np.append(-bounds[first], bounds[second]),
            )
            solution = solve(
                self._similarity, both, signed, float(self.tol), int(self.max_iter), stop
            )
            coefficients[b - 1, first], coefficients[a, second] = np.split(
                solution.coefficients, [starts[a + 1] - starts[a]]
            )
            solutions[a, b] = solution._replace(coefficients=np.empty(0))

        jobs = (
            Job(partial(solve_pair, *pair), own, 0, own)
            for pair, own in zip(pairs, seconds, strict=True)
        )
        run_jobs(jobs, "Finding the margins", sum(seconds))
        self.intercept_ = np.array([solutions[pair].bias for pair in pairs], np.float64)
        self.n_iter_ = max([1, *(solution.steps for solution in solutions.values())])
        self.converged_ = all(solution.converged for solution in solutions.values())
        if not self.converged_:
            warn(
                f"SVMClassifier stopped at max_iter={self.max_iter} steps. Raise it, or lower C.",
                NotConverged,
            )
        return coefficients

    def _margins(self, table: Encoded) -> Floats:
        """By row and pair of classes: positive for the later class."""
        queries, count = padded(self._vectoriser(table) - self._centre), len(self._present)
        by_input, coefficients, starts = (
            writable(x) for x in (self._by_input, self._coefficients, self._starts)
        )
        sums = np.zeros((len(queries), count, count - 1))
        run = partial(
            weighted_sums, self._similarity, queries, by_input, coefficients, starts, sums
        )
        run_spans(
            run,
            len(queries),
            by_input.shape[1] * (len(by_input) + count + 10) * 1e-10,
            "Predicting",
        )
        earlier, later = np.triu_indices(count, 1)
        margins: Floats = sums[:, earlier, later - 1] + sums[:, later, earlier] + self.intercept_
        return margins

    def _scores(self, table: Encoded) -> Floats:
        count, size = len(self._present), 1 + _SUMS_AT_ONCE // len(self._present) ** 2
        scores, (earlier, later) = (
            np.full((len(table), len(self.classes_)), -np.inf),
            np.triu_indices(count, 1),
        )
        for first in range(0, len(table), size):
            margins = self._margins(table.take(np.arange(first, min(first + size, len(table)))))
            duels = np.zeros((len(margins), count, count))
            duels[:, later, earlier], duels[:, earlier, later] = margins, -margins
            total = duels.sum(axis=2)
            # Margins count for less than half a vote, so that they only settle ties.
            voted = (np.sign(duels).sum(axis=2) + count - 1) / 2 + total / (5 * (1 + abs(total)))
            scores[first : first + size, self._present] = total / 2 if count == 2 else voted
        return scores

    def decision_function(self, X: Any) -> Floats:
        """For two classes, the margin. For more, each class's votes; margins settle ties."""
        return decision_values(self._scores(self._read_rows(X)))

    def pairwise_margins(self, X: Any) -> Floats:
        """A column for each pair of classes, (0, 1), (0, 2) and so on: positive for the later."""
        return self._margins(self._read_rows(X))

    def _is_sound(self) -> bool:
        count, support = len(self._present), len(self.support_)
        return (
            self._vectoriser.is_sound(self.schema_)
            and has_form(self._by_input, np.float64, -(-self._vectoriser.width // 4) * 4, support)
            and has_form(self._centre, np.float64, self._vectoriser.width)
            and has_form(self._coefficients, np.float64, count - 1, support)
            and has_form(self._starts, np.int64, count + 1)
            and bool((np.diff(self._starts, prepend=0, append=support) >= 0).all())
        )
