"""Newton's method for a penalised regression, with L-BFGS between one Hessian and the next.

A Hessian is worked out once the passes over the rows since the last have cost about as much as it
would. So a narrow table gets Newton's method, words get L-BFGS, and the rest something in between.
With many classes each has its own Hessian, and L-BFGS learns how they bear on each other.

With an L1 penalty, coordinate descent finds each step, as in glmnet.

See Nocedal and Wright, Numerical Optimization, chapter 7; Friedman, Hastie and Tibshirani,
Regularization Paths for Generalized Linear Models via Coordinate Descent, 2010.
"""

from collections import deque
from collections.abc import Callable
from functools import reduce
from itertools import count
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.sparse import csc_array

from ...reasoning._base.jobs import raise_if_stopped, run_spans
from ...reasoning._jit.compiler import Flags, Floats, Ints
from .._base.targets import Target
from .design import Design, compressed
from .kernels.sparse import sweep_coordinates
from .losses import loss_at, null_scores

_MEMORY = 10  # steps that L-BFGS remembers
_MOST_HESSIAN_CELLS = 2e7
_SAMPLE_STEP = 10
_ROWS_IN_A_BLOCK = 16_384


class Newton:
    """It keeps its place between calls of `minimise`, so that each starts from the last."""

    def __init__(self, design: Design, target: Target, max_iter: int) -> None:
        self.design, self.target, self.steps_left = design, target, max_iter
        self.coefficients = self.null_coefficients()
        self.is_penalised = np.append(np.ones(design.width - 1), 0.0)
        self.total_weight = design.n_rows if target.weights is None else target.weights.sum()
        self.grams: list[Floats] = []  # by output: the loss's Hessian, where it was last worked out
        self.factors: list[Floats] = []  # Cholesky's, with the penalty
        self.step = np.zeros_like(self.coefficients)  # the last
        self._l1 = self._l2 = 0 * self.is_penalised
        self._history: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)  # steps and changes
        self._hessian_cost = _hessian_cost(design, len(self.coefficients))
        self._passes = 20  # since the last Hessian. L-BFGS alone would need about these.
        self.has_hessian = self._is_hessian_due  # from the first step
        self._is_evaluated = False
        self._gains = 0.0, 0.0  # of the last two steps
        # Blocks stay in the cache. Their sums are added in order, whatever thread makes them.
        size = max(_ROWS_IN_A_BLOCK // min(len(self.coefficients), 8), 100 * design.width)
        spans = [slice(first, first + size) for first in range(0, design.n_rows, size)]
        parts = ((design.take(rows), target.take(rows)) for rows in spans)
        self._blocks = list(parts) if spans[1:] else [(design, target)]

    def null_coefficients(self) -> Floats:
        intercepts = null_scores(self.target)
        return np.column_stack([np.zeros((len(intercepts), self.design.width - 1)), intercepts])

    def start_from_a_sample(self, strength: float, l1_ratio: float) -> None:
        """On a long table, most of the way is found from every tenth row."""
        rows = np.arange(0, self.design.n_rows, _SAMPLE_STEP)
        if self.target.classes is None or len(rows) < max(2000, 30 * self.design.width):
            return
        sample = self.target.take(rows)
        if np.bincount(sample.values, None, sample.class_count).min() >= 20:
            solver = Newton(self.design.take(rows), sample, 20)
            solver.start_from_a_sample(strength, l1_ratio)
            solver.minimise(max(strength, 0.1), l1_ratio, 0.02)
            self.coefficients = solver.coefficients
            self.grams, self._gains = [_SAMPLE_STEP * x for x in solver.grams], (np.inf, np.inf)

    def minimise(self, strength: float, l1_ratio: float, tol: float) -> bool:
        """Whether it came to where a step would gain less than tol² of the objective."""
        l1, l2 = strength * l1_ratio, strength * (1 - l1_ratio)
        if not strength and self._hessian_cost < np.inf:
            # Nothing holds the flat directions, and people will read every digit.
            self._hessian_cost, tol = 0, tol / 100
        self._l1, self._l2, self.factors = l1 * self.is_penalised, l2 * self.is_penalised, []
        if not self._is_evaluated:
            self._evaluate(self.coefficients)
        while True:
            raise_if_stopped()
            at, objective = self.coefficients, self._objective()
            gradient = self.gradient + self._l2 * at
            self._refresh(at_once=not strength)
            enough = tol**2 * objective + 1e-14 * self.total_weight  # The last is rounding.
            self.step = self._l1_step(gradient, enough) if l1 else self._lbfgs_step(gradient)
            gain = -np.vdot(gradient, self.step)
            if l1:
                gain -= (self._l1 * (abs(at + self.step) - abs(at))).sum()
            self._gains = self._gains[1], gain
            if gain <= enough:
                return True
            if not (self.steps_left and self._search(objective, gain)):
                return False
            self.steps_left -= 1

    def is_separated(self) -> bool:
        """Whether the last step, which gained nothing, would still move some row's log odds far."""
        return not self._is_quadratic and bool(np.ptp(self.design.times(self.step)) > 0.3)

    def collinear_inputs(self) -> Ints:
        """Those that all but follow from earlier ones, if there is a Hessian to show it."""
        if not self.factors:
            return np.arange(self.design.n_rows, self.design.width)
        return np.flatnonzero(self.factors[0].diagonal() ** 2 < 1e-9 * self.grams[0].diagonal())

    def _refresh(self, at_once: bool) -> None:
        """Brings the Hessians up to date, unless the old ones serve. Least squares has only one."""
        is_slow = at_once or self._gains[1] > self._gains[0] / 100
        if self._is_hessian_due and (not self.grams or (is_slow and not self._is_quadratic)):
            by_block = self._map(
                lambda n: np.array([self._blocks[n][0].gram(x) for x in self._curvatures[n]])
            )
            self.grams = list(reduce(np.add, by_block))
            self.factors, self._passes = [], 0
            if len(self.grams) == 1:
                self._history.clear()
        if not self.factors:
            self.factors = [_cholesky(gram, self._l2) for gram in self.grams]

    def _solve(self, gradient: Floats) -> Floats:
        """Divides by the last Hessians, or else by a rough diagonal."""
        if self.factors:
            pairs = zip(self.factors, gradient, strict=True)
            solved = np.array([dpotrs(factor, row, lower=True)[0] for factor, row in pairs])
        else:
            curvature = sum(block.sum() for block in self._curvatures) / len(gradient)
            solved = gradient / (curvature * self.design.mean_squares + self._l2 + 1e-12)
        # What is added to every class's coefficient changes no probability.
        return solved if len(solved) == 1 else solved - solved.mean(axis=0)

    @property
    def _is_hessian_due(self) -> bool:
        # Those of many classes are only a guide, and repay less.
        worth = 0.5 if len(self.grams) > 1 else 3
        return worth * self._passes >= self._hessian_cost

    @property
    def _is_quadratic(self) -> bool:
        return self.target.classes is None

    def _evaluate(self, coefficients: Floats) -> None:
        self.coefficients, self._is_evaluated = coefficients, True

        def of_block(number: int) -> tuple[float, Floats, Floats]:
            design, target = self._blocks[number]
            total, residuals, curvatures = loss_at(design.times(coefficients), target)
            return total, design.transposed_times(residuals), curvatures

        totals, gradients, self._curvatures = zip(*self._map(of_block), strict=True)
        self.loss, self.gradient = sum(totals), reduce(np.add, gradients)
        self._passes += 1

    def _map(self, work: Callable[[int], Any]) -> list[Any]:
        """The result for each block's number."""
        results: list[Any] = [None] * len(self._blocks)

        def run(first: int, last: int, stop: Flags) -> None:
            results[first:last] = map(work, range(first, last))

        run_spans(run, len(results), 5e-4 * (len(results) > 3), "Fitting")
        return results

    def _objective(self) -> float:
        at = self.coefficients
        return float(self.loss + (abs(at) * (self._l1 + self._l2 / 2 * abs(at))).sum())

    def _search(self, objective: float, gain: float) -> bool:
        """Takes the step, halved until it keeps enough of the `gain` that its slope promises."""
        at, gradient = self.coefficients, self.gradient
        for halvings in range(50):
            self._evaluate(at + (step := self.step / 2**halvings))
            if self._objective() <= objective * (1 + 1e-14) - 0.1 * gain / 2**halvings:
                self._history.appendleft((step, self.gradient - gradient))
                return True
        self._evaluate(at)
        return False

    def _lbfgs_step(self, gradient: Floats) -> Floats:
        """The two-loop recursion. With no history it is Newton's step."""
        step, terms = -gradient, []
        for earlier, change in self._history:
            change = change + self._l2 * earlier
            if (curvature := np.vdot(earlier, change)) > 0:
                share = np.vdot(earlier, step) / curvature
                step -= share * change
                terms.append((earlier, change, curvature, share))
        step = self._solve(step)
        if terms and not self.factors:
            _, change, curvature, _ = terms[0]
            step *= curvature / np.vdot(change, self._solve(change))
        for earlier, change, curvature, share in reversed(terms):
            step += (share - np.vdot(change, step) / curvature) * earlier
        return step

    def _l1_step(self, gradient: Floats, enough: float) -> Floats:
        """A Hessian's Cholesky factor stands in for the rows: it has the same products."""
        steps = np.zeros_like(gradient)
        for output, step in enumerate(steps):
            if self.factors:
                matrix, weights = csc_array(self.factors[output].T), np.ones(len(step))
            else:
                matrix, weights = (
                    self.design.by_column,
                    np.concatenate([x[output] for x in self._curvatures]),
                )
            penalty = self._l1, self._l2 * (not self.factors)
            place = self.coefficients[output], step, np.zeros(len(weights))
            model = *compressed(matrix), weights, gradient[output], *penalty, *place
            total, with_zeros = 0.0, True
            for _ in range(1000):  # Zeros are tried again only once the others have settled.
                total += (gain := sweep_coordinates(*model, with_zeros))
                is_settled = gain <= 1e-3 * max(total / 10, enough)
                if is_settled and with_zeros:
                    break
                with_zeros = is_settled
        if len(steps) > 1:
            after = self.coefficients + steps
            steps[:, :-1] = (
                after - _best_shift(after, self._l1[0], self._l2[0]) - self.coefficients
            )[:, :-1]
        return steps


def _best_shift(coefficients: Floats, l1: float, l2: float) -> Floats:
    """What to take from every class's coefficient, to lower the penalty and change no probability.

    See Li and Osher, A New Median Formula with Applications to PDE Based Denoising, 2009.
    """
    offsets = np.linspace(-1, 1, len(coefficients) + 1)[:, None] * l1 / max(l2, 1e-12 * l1)
    return np.asarray(np.median([*coefficients, *(coefficients.mean(axis=0) + offsets)], axis=0))


def _hessian_cost(design: Design, outputs: int) -> float:
    """In passes over the rows, from rough times in nanoseconds."""
    if outputs * design.width**2 > _MOST_HESSIAN_CELLS:
        return np.inf
    rows, dense, sparse = *design.numbers.shape, design.sparse_entries / design.n_rows
    one_pass = 1e5 + rows * ((dense / 2 + 2 * sparse) * (1 + outputs / 4) + 15 * outputs)
    for_a_row = dense * (2 + dense / 40) + sparse * (sparse + dense) / 2
    return float(outputs * (2e4 + rows * for_a_row + design.width**3 / 50) / one_pass)


def _cholesky(gram: Floats, l2: Floats) -> Floats:
    """The lower factor. The diagonal is raised as little as inputs that are collinear need."""
    diagonal = gram.diagonal() + l2 + 1e-12
    for tries in count():
        raised = gram.copy("F")
        raised.flat[:: len(gram) + 1] = diagonal * (1 + 1e-13 * 100**tries)
        factor, failed = dpotrf(raised, lower=True, overwrite_a=True)
        if not failed:
            break
    return np.asarray(factor)
