"""The mean outcome under each of two treatments, by the g-formula on a table's rows.

The outcome is regressed on the treatment and the covariates. Its predictions, with every row set to
one treatment, are then averaged. The errors are the sandwich ones of those two steps together, so
they hold for uneven noise, survey weights and groups.

References
----------
- Hernan and Robins 2020, Causal Inference: What If, chapter 13.
- Bell and McCaffrey 2002, Bias reduction in standard errors for linear regression with multi-stage
  samples.
- Rubin 1981, The Bayesian bootstrap.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ..._base.progress import progress
from ..._jit.compiler import Flags, Floats
from .additive_model import AdditiveModel, Columns, Fit
from .rows import Weighting

_RESAMPLES = 100
_LEAST_OF_MODEL = 0.8  # of the variance that the logistic model itself implies
_SPREAD = np.array([-(3**0.5), 0, 3**0.5]), np.array([1, 4, 1]) / 6  # Gauss-Hermite, in sds


class Means(NamedTuple):
    """Of the outcome under the two treatments."""

    values: Floats
    covariance: Floats  # NaN if it is not known
    freedom: float = np.inf  # the degrees of freedom of that covariance
    pulls: Floats | float = 0.0  # by how much each would move without the prior

    def unpulled(self, are_probabilities: bool) -> Floats:
        values = self.values + self.pulls
        return values.round(15).clip(0, 1) if are_probabilities else values


@dataclass(frozen=True)
class Sample:
    """Rows whose covariates are all known. A categorical treatment is 0, 1, or more for others."""

    treatment: int
    values: tuple[float, ...]
    columns: Columns  # the treatment's too
    numbers: Collection[int]  # the columns that are not codes
    outcome: Floats
    is_binary: bool
    weighting: Weighting
    population: Flags  # the rows to average over
    settings: Mapping[int, float]  # numbers that the conditions fix

    def take(self, rows: Flags) -> Self:
        return replace(
            self,
            columns={v: x[rows] for v, x in self.columns.items()},
            outcome=self.outcome[rows],
            weighting=self.weighting.take(rows),
            population=self.population[rows],
        )

    def without(self, variables: Collection[int]) -> Self:
        return replace(self, columns={v: x for v, x in self.columns.items() if v not in variables})

    @property
    def compared(self) -> Flags:
        """The rows that have an outcome, and one of the treatments."""
        treated = self.columns[self.treatment]
        is_known = ~np.isnan(treated) if self.treatment in self.numbers else treated <= 1
        return np.asarray(is_known & ~np.isnan(self.outcome))

    def model(self) -> AdditiveModel:
        return AdditiveModel.chosen(
            self.columns,
            self.numbers,
            self.outcome,
            self.weighting.weights / self.weighting.design_effect(self.outcome),
            is_binary=self.is_binary,
            treatment=self.treatment,
            values=self.values,
            modifiers=self.settings,
        )

    def matrix(self, model: AdditiveModel, changes: Mapping[int, Any] | None = None) -> Floats:
        rows = len(self.outcome)
        changed = {v: np.broadcast_to(x, rows) for v, x in (changes or {}).items()}
        return model.matrix({**self.columns, **changed}, rows)

    def of_treatment(self, treated: Floats) -> Self:
        """For a regression of the treatment, or of one of its states, on the covariates."""
        is_binary = self.treatment not in self.numbers
        return replace(self.without([self.treatment]), outcome=treated, is_binary=is_binary)


def back_door(sample: Sample) -> Means:
    fitted = sample.take(is_compared := sample.compared)
    model, weights = fitted.model(), fitted.weighting.weights
    fit = model.fit(x := fitted.matrix(model), fitted.outcome, weights)
    population = sample.take(sample.population)
    shares = population.weighting.weights / population.weighting.weights.sum()
    means, gradients = np.empty(2), np.empty((x.shape[1], 2))
    influences = np.zeros((len(sample.outcome), 2))
    for arm, value in enumerate(sample.values):
        set_to = population.matrix(model, {sample.treatment: value, **sample.settings})
        predictions, slopes = model.predict(set_to, fit.coefficients)
        means[arm], gradients[:, arm] = shares @ predictions, (shares * slopes) @ set_to
        influences[sample.population, arm] = shares * (predictions - means[arm])
    directions = fit.inverse @ gradients
    pulls = (x @ directions) * weights[:, None]  # of each row's outcome on the two means
    influences[is_compared] += pulls * _residuals(fitted, x, fit)[:, None]
    units = sample.weighting.by_unit(influences)
    of_prior = (directions.T * model.precisions) @ directions
    covariance = units.T @ units + of_prior * model.dispersion(fit, fitted.outcome, weights)
    if sample.is_binary:  # With few events or none, the residuals say too little.
        least = _LEAST_OF_MODEL * (gradients * directions).sum(axis=0)
        covariance += np.diag((least - covariance.diagonal()).clip(0))
    freedom = _freedom(fitted.weighting, (pulls[:, 1] - pulls[:, 0]) ** 2 * fit.slopes)
    return Means(means, covariance, max(min(freedom, weights.sum() - x.shape[1]), 1))


def _residuals(sample: Sample, x: Floats, fit: Fit) -> Floats:
    """Enlarged by their leverage, since a fit leans towards each row, or each group."""
    weighting, residuals = sample.weighting, sample.outcome - fit.means
    information = weighting.weights * fit.slopes
    if (groups := weighting.groups) is None:
        shared, sizes = residuals, information / weighting.cases
    else:
        sizes = np.bincount(groups, information).clip(1e-300)
        x = weighting.by_unit(x * information[:, None]) / sizes[:, None]
        totals = np.bincount(groups, weighting.weights).clip(1e-300)
        shared = np.bincount(groups, weighting.weights * residuals) / totals
    leverages = (np.einsum("ij,ij->i", x @ fit.inverse, x) * sizes).clip(max=0.9)
    # Half the correction is unbiased only if the weights are even.
    is_even = np.array_equal(weighting.weights, weighting.cases)
    added = shared * ((1 - leverages) ** (-0.5 if is_even else -1) - 1)
    return np.asarray(residuals + (added if groups is None else added[groups]))


def _freedom(weighting: Weighting, variances: Floats) -> float:
    """Satterthwaite's: the number of units that bear on the difference, less the two means."""
    variances, cases = variances / weighting.cases, weighting.cases
    if weighting.groups is not None:
        variances, cases = np.bincount(weighting.groups, variances).astype(float), np.ones(1)
    return max(float(variances.sum() ** 2 / (variances**2 / cases).sum().clip(1e-300)) - 2, 1.0)


def front_door(sample: Sample, mediators: Collection[int]) -> Means:
    """Each row's outcome is replaced by what its mediators would give under a random treatment.

    That is then standardised like any other. The errors are from a Bayesian bootstrap.
    """
    sample = sample.take(~np.isnan(sample.outcome + sample.columns[sample.treatment]))
    rest, treated = sample.without(mediators), sample.columns[sample.treatment]
    is_number = sample.treatment in sample.numbers
    levels = np.unique(treated[: 0 if is_number else None])
    # Every treatment counts as a cause of the outcome here, and not just the two compared.
    outcome_model = sample.model() if len(levels) <= 2 else replace(sample, treatment=-1).model()
    targets = [treated] if is_number else [1.0 * (treated == x) for x in levels[1:]]
    stages = map(rest.of_treatment, targets)
    propensities = [(model := x.model(), x.matrix(model), x.outcome) for x in stages]
    outcome_matrix = sample.matrix(outcome_model)

    def random_treatments(weights: Floats) -> list[tuple[Any, Any]]:
        """Values for each row, with their probabilities."""
        fits = np.array([model.fit(x, y, weights).means for model, x, y in propensities])
        if not is_number:
            fits = np.vstack([(1 - fits.sum(axis=0)).clip(0), fits])
            return list(zip(levels, fits / fits.sum(axis=0), strict=True))
        sd = np.sqrt(np.average((treated - fits[0]) ** 2, weights=weights))
        return [(fits[0] + sd * z, p) for z, p in zip(*_SPREAD, strict=True)]

    def mediated(weights: Floats) -> Floats:
        coefficients = outcome_model.fit(outcome_matrix, sample.outcome, weights).coefficients
        outcomes = np.zeros(len(weights))
        for value, probability in random_treatments(weights):
            x = sample.matrix(outcome_model, {sample.treatment: value})
            outcomes += probability * outcome_model.predict(x, coefficients)[0]
        return outcomes

    is_compared, given = sample.compared, sample.weighting
    last = replace(rest, outcome=mediated(given.weights), is_binary=False).take(is_compared)
    last_matrix = last.matrix(last_model := last.model())
    set_to = [rest.matrix(last_model, {rest.treatment: x, **rest.settings}) for x in rest.values]

    def means(weights: Floats) -> Floats:
        fit = last_model.fit(last_matrix, mediated(weights)[is_compared], weights[is_compared])
        shares = weights * sample.population
        return np.array([shares @ x @ fit.coefficients / shares.sum() for x in set_to])

    random, draws = np.random.default_rng(0), []
    with progress("Resampling", _RESAMPLES) as advance:
        for _ in range(_RESAMPLES):
            factors = random.gamma(given.cases) / given.cases
            if given.groups is not None:
                factors = random.exponential(size=given.groups.max() + 1)[given.groups]
            draws.append(means(given.weights * factors))
            advance(1)
    units = given.cases.sum() if given.groups is None else len(np.unique(given.groups))
    freedom = max(min(_RESAMPLES, units) - 2, 1)
    return Means(means(given.weights), np.cov(np.transpose(draws)), freedom)
