"""A regression of one column on others, with curves and interactions, to adjust by.

It is linear for a quantity and logistic for an event. Every column has a main effect. Natural cubic
splines, and products with the treatment, are added as far as the rows can afford them. Steps and
other products join one at a time, while a score test finds one that matters. Weak normal priors
keep it finite, and count in its errors, so that what no row shows is not taken as known.

References
----------
- Harrell 2015, Regression Modeling Strategies, sections 2.4 and 4.4.
- Lin 2013, Agnostic notes on regression adjustments to experimental data.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import combinations, islice
from typing import Any, NamedTuple, Self

import numpy as np

from ..._base.limits import require_memory
from ..._jit.compiler import Floats

Columns = Mapping[Any, Floats]
"""By variable, each row's number or the code of its state."""

_KNOTS = (0.05, 0.35, 0.65, 0.95)
_MORE_KNOTS, _CASES_FOR_MORE = (0.025, 0.2, 0.5, 0.8, 0.975), 1000
_STEPS, _MOST_VALUES, _WIDEST_PRODUCT = (12, 48), 200, 120
_CASES_FOR_A_COLUMN = 15
_SIGNIFICANCE = 0.02  # over all the candidates of a round, allowing for their number
_MOST_ROUNDS, _MOST_CANDIDATES, _MOST_COLUMNS, _MOST_CELLS = 12, 300, 400, 50_000_000
_ROWS_TO_CHOOSE_ON = 30_000
_MOST_NEWTON_STEPS = 50
# The priors' precisions, for main effects and for the rest. A quantity's are in rows.
_LOGISTIC_PRECISIONS, _LINEAR_PRECISIONS = (0.1, 0.5), (1e-6, 0.25)


@dataclass(frozen=True, eq=False)
class Basis:
    """Some functions of one variable, each with mean zero."""

    variable: Any
    width: int
    expand: Callable[[Floats], Floats]


Term = tuple[Basis, ...]


def _quantiles(x: Floats, weights: Floats, shares: Any) -> Floats:
    order = np.argsort(x)
    totals = weights[order].cumsum()
    return np.unique(x[order][np.searchsorted(totals, np.multiply(shares, totals[-1]))])


def _indicators(v: Any, codes_of: Callable[[Floats], Any], x: Floats, weights: Floats) -> Basis:
    shares = np.bincount(codes_of(x), weights) / weights.sum()
    levels = np.setdiff1d(np.flatnonzero(shares), shares.argmax())
    return Basis(v, len(levels), lambda x: (codes_of(x)[:, None] == levels) - shares[levels])


def _bases(v: Any, x: Floats, weights: Floats, is_number: bool) -> list[Basis]:
    """Its main effect; and for a number, a curve, and steps down to one for each value."""
    if not is_number:
        return [_indicators(v, lambda x: x.astype(np.intp), x, weights)]
    shares = weights / weights.sum()
    centre = shares @ x
    scale = math.sqrt(shares @ (x - centre) ** 2) or 1.0
    z, distinct = (x - centre) / scale, np.unique(x)
    steps = [_quantiles(x, weights, np.arange(1, n) / n) for n in _STEPS if n < len(distinct)]
    steps += [distinct[:-1] / 2 + distinct[1:] / 2] * (len(distinct) <= _MOST_VALUES)
    knots = _quantiles(z, weights, _MORE_KNOTS if weights.sum() > _CASES_FOR_MORE else _KNOTS)
    if len(knots) < 3:  # Most rows have one value.
        knots = _quantiles((distinct - centre) / scale, np.ones(len(distinct)), _KNOTS)

    def spline(z: Floats) -> Floats:
        cubes = (z[:, None] - knots).clip(0) ** 3
        slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
        return np.column_stack([np.ones(len(z)), z, slopes[:, :-1] - slopes[:, -1:]])

    # Orthonormal to the line, so that one prior suits every function.
    triangle = np.linalg.qr(spline(z) * np.sqrt(shares)[:, None], "r")
    rotation = np.linalg.pinv(triangle)[:, 2:]
    return [
        Basis(v, int(z.any()), lambda x: ((x - centre) / scale)[:, None]),
        Basis(v, rotation.shape[1], lambda x: spline((x - centre) / scale) @ rotation),
        *(_indicators(v, cuts.searchsorted, x, weights) for cuts in steps),
    ]


def _jumps(v: Any, x: Floats, weights: Floats, values: Iterable[float]) -> Iterator[Basis]:
    """At the doses that are compared, and at the ends, such as no dose at all."""
    for value in {*values, x.min(), x.max()}:
        if weights[x == value].sum() >= _CASES_FOR_A_COLUMN:
            for compare in (np.equal, np.less, np.greater):
                yield _indicators(v, partial(compare, value), x, weights)


def _width(terms: Iterable[Term]) -> int:
    return sum(math.prod(basis.width for basis in term) for term in terms)


class Expanded(dict[Basis, Floats]):
    """Each basis at some rows, worked out when it is first needed."""

    def __init__(self, columns: Columns, rows: int) -> None:
        self._columns, self._rows = columns, rows

    def __missing__(self, basis: Basis) -> Floats:
        return self.setdefault(basis, basis.expand(self._columns[basis.variable]))

    def product(self, term: Term) -> Floats:
        def times(a: Floats, b: Floats) -> Floats:
            return (a[:, :, None] * b[:, None, :]).reshape(self._rows, -1)

        return reduce(times, map(self.__getitem__, term)) if term else np.ones((self._rows, 1))

    def matrix(self, terms: Sequence[Term]) -> Floats:
        needed = 32.0 * _width(terms) * (self._rows + _width(terms))
        require_memory(needed, "Adjusting these rows", "Give fewer rows, or merge rare states.")
        return np.hstack([self.product(term) for term in terms])


class Fit(NamedTuple):
    coefficients: Floats
    means: Floats  # for each row
    slopes: Floats  # of those by the linear predictor
    inverse: Floats  # of the penalised information


@dataclass(frozen=True)
class AdditiveModel:
    """The terms. The first is the intercept, and the next `main` are the main effects."""

    terms: tuple[Term, ...]
    main: int
    is_binary: bool

    @classmethod
    def chosen(
        cls,
        columns: Columns,
        numbers: Iterable[Any],
        y: Floats,
        weights: Floats,
        *,
        is_binary: bool,
        treatment: Any = None,
        values: Iterable[float] = (),
        modifiers: Iterable[Any] = (),
    ) -> Self:
        """The treatment is to be compared at `values`, and its effect varies with `modifiers`."""
        numbers = set(numbers)
        bases = {v: _bases(v, x, weights, v in numbers) for v, x in columns.items()}
        mains = {v: of_v[0] for v, of_v in bases.items() if of_v[0].width}
        curves = [(x,) for v in mains for x in bases[v][1:2] if x.width]
        if treatment in numbers and treatment in mains:
            bases[treatment] += _jumps(treatment, columns[treatment], weights, values)
        steps = [(x,) for v in mains for x in bases[v][2:] if x.width]
        products = {v: (mains[treatment], x) for v, x in mains.items() if treatment in mains}
        products.pop(treatment, None)
        terms: list[Term] = [(), *((x,) for x in mains.values())]
        terms += [products.pop(v) for v in modifiers if v in products]
        # An event has as much to tell as twice its rarer side, and a contrast likewise.
        sides = [y] * is_binary + [columns[v] for v in {treatment} - numbers if v in columns]
        cases = min([weights.sum(), *(2 * min(weights @ x, weights @ (1 - x)) for x in sides)])
        affordable = min(cases / _CASES_FOR_A_COLUMN, _MOST_COLUMNS, _MOST_CELLS / len(y))
        for more in (curves, list(products.values())):
            terms += more if _width([*terms, *more]) <= affordable else []
        model = cls(tuple(terms), len(mains), is_binary)
        rows = np.random.default_rng(0).permutation(len(y))[:_ROWS_TO_CHOOSE_ON]
        at_rows = Expanded({v: x[rows] for v, x in columns.items()}, len(rows))
        return model._grown([*curves, *steps, *products.values()], at_rows, y[rows], weights[rows])

    def _grown(self, offered: list[Term], bases: Expanded, y: Floats, weights: Floats) -> Self:
        model = self
        for _ in range(_MOST_ROUNDS):
            room = min(weights.sum() / 4, _MOST_COLUMNS + _width(self.terms)) - _width(model.terms)
            candidates = {frozenset(term): term for term in (*offered, *model._products())}
            for term in model.terms:
                candidates.pop(frozenset(term), None)
            fitting = (term for term in candidates.values() if _width([term]) <= room)
            if not (tried := list(islice(fitting, _MOST_CANDIDATES))):
                break
            chances = model._score_tests(map(bases.product, tried), bases, y, weights)
            best = min(range(len(tried)), key=chances.__getitem__)
            if chances[best][0] > _SIGNIFICANCE / math.sqrt(len(tried)):
                break
            model = replace(model, terms=(*model.terms, tried[best]))
        return model

    def _products(self) -> Iterator[Term]:
        """Of a main effect and a term that is in the model."""
        for main, other in combinations(self.terms[1:], 2):
            is_main = main in self.terms[: 1 + self.main]
            is_apart = all(basis.variable != main[0].variable for basis in other)
            if is_main and is_apart and _width([main + other]) <= _WIDEST_PRODUCT:
                yield *main, *other

    def _score_tests(
        self, blocks: Iterable[Floats], bases: Expanded, y: Floats, weights: Floats
    ) -> list[tuple[float, float]]:
        """For each block its p-value, and to break ties at 0, its statistic's negative."""
        from scipy.special import chdtrc

        fit = self.fit(x := bases.matrix(self.terms), y, weights)
        residuals, information = weights * (y - fit.means), weights * fit.slopes
        dispersion, weighted = self.dispersion(fit, y, weights), x * information[:, None]
        offset = fit.inverse @ (residuals @ x - self.precisions * fit.coefficients)
        results = []
        for block in blocks:
            cross = weighted.T @ block
            left = block.T @ (block * information[:, None]) - cross.T @ fit.inverse @ cross
            sizes, directions = np.linalg.eigh(left)
            scores = (residuals @ block - offset @ cross) @ directions
            shrunken = sizes.clip(0) + self._precisions[1]
            statistic = (scores**2 / shrunken).sum() / dispersion
            freedom = max((sizes.clip(0) / shrunken).sum(), 1.0)
            results.append((float(chdtrc(freedom, statistic)), -statistic / freedom))
        return results

    @property
    def _precisions(self) -> tuple[float, float]:
        return _LOGISTIC_PRECISIONS if self.is_binary else _LINEAR_PRECISIONS

    @property
    def precisions(self) -> Floats:
        """Of each coefficient's prior."""
        main, rest = self._precisions
        mains, others = self.terms[1 : 1 + self.main], self.terms[1 + self.main :]
        return np.repeat([main / 10, main, rest], [1, _width(mains), _width(others)])

    def matrix(self, columns: Columns, rows: int) -> Floats:
        return Expanded(columns, rows).matrix(self.terms)

    def predict(self, x: Floats, coefficients: Floats) -> tuple[Floats, Floats]:
        """The means, and their slopes by the linear predictor."""
        if not self.is_binary:
            return x @ coefficients, np.ones(len(x))
        means = 1 / (1 + np.exp(-(x @ coefficients).clip(-700)))
        return means, means * (1 - means)

    def dispersion(self, fit: Fit, y: Floats, weights: Floats) -> float:
        if self.is_binary:
            return 1.0
        freedom = max(weights.sum() - len(fit.coefficients), 1.0)
        return max(float(weights @ (y - fit.means) ** 2) / freedom, 1e-20)

    def fit(self, x: Floats, y: Floats, weights: Floats) -> Fit:
        """By Newton's method, of which a quantity needs one step."""
        precisions, point = self.precisions, np.zeros(x.shape[1])
        if self.is_binary and (stride := len(y) // _ROWS_TO_CHOOSE_ON) > 2:
            point = self.fit(x[::stride], y[::stride], stride * weights[::stride]).coefficients

        def loss(point: Floats) -> float:
            logits = x @ point
            return float(
                weights @ (np.logaddexp(0, logits) - y * logits) + precisions @ point**2 / 2
            )

        for _ in range(_MOST_NEWTON_STEPS if self.is_binary else 1):
            means, slopes = self.predict(x, point)
            root = x * np.sqrt(weights * slopes)[:, None]
            inverse = np.linalg.inv(root.T @ root + np.diag(precisions))
            step = inverse @ (gradient := (weights * (y - means)) @ x - precisions * point)
            while self.is_binary and step @ gradient > 1 and loss(point + step) > loss(point):
                step /= 2
            point = point + step
            if step @ gradient < 1e-4:  # The next would move it by far less than 1% of an error.
                break
        return Fit(point, *self.predict(x, point), np.asarray(inverse))
