"""Calibration by a multinomial logistic regression on a learner's held-out answers.

A class's logit is its bias plus a weighted sum of a few rising functions of its answer. All classes
share the slopes, and none is negative, so with two classes the order of the rows is kept. Platt's
scaling and temperature scaling are special cases. The loss is convex, and Newton's method fits it.

See Platt, Probabilistic Outputs for Support Vector Machines, 1999, and Guo, Pleiss, Sun and
Weinberger, On Calibration of Modern Neural Networks, 2017.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, solve_triangular
from scipy.optimize import nnls

from ...reasoning._jit.compiler import Floats
from .._base.array_checks import is_array
from .._base.estimators import softmax
from .weights import effective_rows

_DOUBT = 0.5  # rows: no number of held-out rows can show that a class is impossible
_NO_ANSWER = -1e29  # A decision value below this stands for a class that the model has not seen.
_SLOPES = 3
_LEAST_SLOPES = np.array([0, 1e-3, 0])  # The second term never levels off, and so breaks ties.
_SLOPE_SD, _BIAS_SD = 2.0, 1.0  # of their priors
_PARTS = 5  # for cross-fitting
_LEAST_GAIN = 1.0  # in nats over all the rows
_ROWS, _MOST_CELLS = 1000, 1 << 20  # to fit to, for each class and in all
_MOST_STEPS = 50


@dataclass(frozen=True, eq=False)
class Calibration:
    """A function from a learner's answers to probabilities, both by row and class."""

    doubt: float  # the probability that is shared equally among the classes
    slopes: Floats | None = None  # None leaves probabilities as they are, but for the doubt
    biases: Floats | None = None
    centre: Floats | None = None  # of each class's decision values; None for probabilities
    spread: float = 1.0

    def __call__(self, answers: Floats) -> Floats:
        answers = by_class(answers)
        if self.slopes is not None and self.biases is not None:
            logits = np.tensordot(self.slopes, self.terms(answers), 1) + self.biases[:, None]
            answers = softmax(logits.T)
        return np.asarray(answers * (1 - self.doubt) + self.doubt / answers.shape[1])

    def terms(self, answers: Floats) -> Floats:
        """By term, class and row. Each levels off sooner than the one before it."""
        values = np.ascontiguousarray(answers.T)
        if self.centre is None:
            logs = np.log(values + 1e-300)
            return np.stack([logs.clip(min=-35), -np.log(1 - logs), np.log(values + 0.03)])
        scores = (values - self.centre[:, None]) / self.spread
        scores[values < _NO_ANSWER] = -3
        return np.stack([scores.clip(-10, 10), np.arcsinh(scores), np.tanh(scores)])

    def is_sound(self, classes: int) -> bool:
        if self.slopes is None or self.biases is None:
            return self.slopes is self.biases is self.centre and 0 < self.doubt < 1
        centre = self.biases if self.centre is None else self.centre
        return (
            is_array(self.slopes, np.float64, _SLOPES)
            and self.biases.shape == centre.shape == (classes,)
            and bool(np.isfinite([*self.slopes, *self.biases, *centre]).all())
            and 0 < self.spread < np.inf
            and 0 < self.doubt < 1
        )


class Calibrated(NamedTuple):
    calibration: Calibration  # fitted to all the held-out rows
    probabilities: Floats  # by row and class, each from a calibration that did not see its fold


def by_class(answers: Floats) -> Floats:
    """For two classes a decision function gives one number, which is positive for the second."""
    return np.column_stack([-answers, answers]) if answers.ndim == 1 else answers


def calibrate(
    answers: Floats,
    actual: NDArray[np.integer],
    folds: NDArray[np.integer] | None = None,
    weights: Floats | None = None,
    *,
    are_probabilities: bool = True,
    in_time_order: bool = False,
) -> Calibrated:
    """Calibrates held-out answers, unless they are probabilities that would not gain by it.

    `actual` has each row's column in `answers`, and `folds` its fold's number. No row may come
    twice. In time order, a fold is calibrated on the earlier folds alone.
    """
    answers = by_class(np.asarray(answers, np.float64))
    rows = np.arange(len(actual))
    weights = np.ones(len(rows)) if weights is None else weights
    weights = weights * (effective_rows(weights) / weights.sum())
    blank = Calibration(_DOUBT / (weights.sum() + 1))
    blank = blank if are_probabilities else _standardising(blank, answers)
    parts = joined_folds(
        rows if folds is None else folds, _PARTS * (1 + in_time_order), in_time_order
    )
    sample, summed = _summary(answers[rows, actual], actual, parts, weights)
    whole = _Regression.of(blank, answers[sample], actual[sample], summed)
    best = whole.fit(np.r_[np.zeros(answers.shape[1]), 0, _LEAST_SLOPES[1], 0.5])
    crossed = np.empty(answers.shape[::-1]).T
    for part in range(parts.max() + 1):
        others = parts[sample] < part if in_time_order else parts[sample] != part
        own = np.flatnonzero(parts == part)
        crossed[own] = _with(blank, whole.only(others).fit(best))(answers.take(own, axis=0))
    if are_probabilities:
        plain = blank(answers)
        if weights @ np.log(crossed[rows, actual] / plain[rows, actual]) < _LEAST_GAIN:
            return Calibrated(blank, plain)
    return Calibrated(_with(blank, best), crossed)


def _with(blank: Calibration, parameters: Floats) -> Calibration:
    return replace(blank, biases=parameters[:-_SLOPES], slopes=parameters[-_SLOPES:])


def _standardising(blank: Calibration, values: Floats) -> Calibration:
    given = np.ma.masked_less(values, _NO_ANSWER)
    centre = given.mean(axis=0).filled(0)
    return replace(blank, centre=centre, spread=float((given - centre).std()) or 1.0)


def joined_folds(folds: NDArray[np.integer], most: int, in_order: bool) -> NDArray[np.intp]:
    """Folds joined into a few, since leaving one out makes thousands. A single one is split."""
    places = np.cumsum(np.bincount(folds) > 0)[folds] - 1
    if (count := places.max() + 1) == 1:
        places, count = np.arange(len(folds)), len(folds)
    return places * min(count, most) // count if in_order else places % most  # type: ignore[no-any-return]


def _summary(
    given: Floats, actual: NDArray[np.integer], parts: NDArray[np.intp], weights: Floats
) -> tuple[NDArray[np.intp], Floats]:
    """A few parameters need few rows. Gives some, each with the weight of those that are like it.

    In each part and class the rows are ranked by the answer `given` to their own class. The worst
    mistakes, which matter most, stand for themselves, and later rows for ever longer runs.
    """
    classes = int(actual.max()) + 1
    cells = (parts * classes + actual).astype(np.min_scalar_type(2 * _PARTS * classes))
    order = np.argsort(given, kind="stable")
    order = order[np.argsort(cells[order], kind="stable")]
    sizes = np.bincount(cells)
    ranks = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    density = min(_ROWS * classes, _MOST_CELLS / classes) / np.sqrt(sizes).sum()
    runs = np.floor(density * np.sqrt(ranks))
    starts = np.flatnonzero((ranks == 0) | (np.diff(runs, prepend=0) > 0))
    middles = (starts + np.r_[starts[1:], len(order)]) // 2
    return order[middles], np.add.reduceat(weights[order], starts)


class _Regression(NamedTuple):
    """The parameters are the biases and then the slopes."""

    terms: Floats  # by term, class and row
    outcomes: Floats  # by class and row: 1 or 0
    weights: Floats
    prior: Floats  # the parameters' means

    @classmethod
    def of(
        cls, blank: Calibration, answers: Floats, actual: NDArray[np.integer], weights: Floats
    ) -> Self:
        classes = answers.shape[1]
        outcomes = (actual == np.arange(classes)[:, None]).astype(np.float64)
        prior = np.r_[np.zeros(classes), 1, 0, 0]
        return cls(blank.terms(answers), outcomes, weights, prior)

    def only(self, rows: NDArray[np.bool_]) -> Self:
        return self._replace(weights=self.weights * rows)

    def fit(self, parameters: Floats) -> Floats:
        classes, weights = len(self.outcomes), self.weights
        # One more row, shared among all rows and classes, keeps a perfect learner short of 1.
        extra = 1 / (weights.sum() + 1)
        targets = (self.outcomes * (1 - extra) + extra / classes) * weights
        flat = self.terms.reshape(_SLOPES, -1)
        observed = np.r_[targets.sum(axis=1), flat @ targets.ravel()]
        precision = np.repeat([_BIAS_SD**-2, _SLOPE_SD**-2], [classes, _SLOPES])
        step, before = np.zeros(len(parameters)), np.inf
        for _ in range(_MOST_STEPS):
            logits = (parameters[classes:] @ flat).reshape(classes, -1) + parameters[:classes, None]
            top = logits.max(axis=0)
            shares = np.exp(logits - top)
            total, away = shares.sum(axis=0), parameters - self.prior
            loss = weights @ (top + np.log(total)) - observed @ parameters + precision @ away**2 / 2
            if loss > before:
                step = step / 2
                parameters = parameters - step
                continue
            expected, hessian = self._moments(shares / total)
            gradient = expected - observed + precision * away
            step = _newton_step(parameters, gradient, hessian + np.diag(precision))
            parameters, before = parameters + step, loss
            if -gradient @ step < 1e-3 * loss:  # The step after it would be far smaller still.
                break
        return parameters

    def _moments(self, shares: Floats) -> tuple[Floats, Floats]:
        """The mean and the covariance of what the parameters multiply, summed over the rows."""
        weighted = shares * self.weights
        means = np.einsum("tcr,cr->tr", self.terms, shares)
        terms = self.terms * weighted
        sums, totals = terms.sum(axis=2), weighted.sum(axis=1)
        squares = terms.reshape(_SLOPES, -1) @ self.terms.reshape(_SLOPES, -1).T
        mixed = sums - means @ weighted.T
        covariance = [
            [np.diag(totals) - weighted @ shares.T, mixed.T],
            [mixed, squares - (means * self.weights) @ means.T],
        ]
        return np.r_[totals, sums.sum(axis=1)], np.block(covariance)


def _newton_step(parameters: Floats, gradient: Floats, hessian: Floats) -> Floats:
    """The best that leaves no slope too low. The factor's last rows hold the slopes alone."""
    factor = np.linalg.cholesky(hessian).T
    free = -cho_solve((factor, False), gradient)
    room, last = parameters[-_SLOPES:] - _LEAST_SLOPES, factor[-_SLOPES:, -_SLOPES:]
    wanted = factor @ free
    wanted[-_SLOPES:] = last @ (nnls(last, last @ (room + free[-_SLOPES:]))[0] - room)
    return solve_triangular(factor, wanted)
