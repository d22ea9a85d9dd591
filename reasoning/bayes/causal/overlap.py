"""Positivity: whether rows like each one were seen under both treatments.

A row overlaps if, among rows with its covariates, each treatment is at least a twentieth as common
as it is overall. So a rare treatment that anyone might get is not taken for a lack of overlap.

See Petersen and others 2012, Diagnosing and responding to violations in the positivity assumption.
"""

from dataclasses import replace

import numpy as np

from ..._jit.compiler import Floats
from .standardisation import Sample

_LEAST_RATIO = 0.05
_MOST_ROWS = 30_000


def overlap(sample: Sample) -> float:
    """The share of the population's rows that overlap."""
    sample = sample.take(~np.isnan(sample.columns[sample.treatment]))
    # It is about the rows that were seen, whatever they stand for.
    sample = replace(sample, weighting=replace(sample.weighting, weights=sample.weighting.cases))
    for v, x in (*sample.settings.items(), *((sample.treatment, x) for x in sample.values)):
        if not sample.columns[v].min() <= x <= sample.columns[v].max():
            return 0.0
    if (rows := len(sample.outcome)) > _MOST_ROWS:
        sample = sample.take(np.random.default_rng(0).random(rows) < _MOST_ROWS / rows)
    treated, weighting = sample.columns[sample.treatment], sample.weighting

    def expected(y: Floats) -> Floats:
        model = (stage := sample.of_treatment(y)).model()
        coefficients = model.fit(x := stage.matrix(model), y, weighting.weights).coefficients
        x = stage.matrix(model, sample.settings) if sample.settings else x
        return model.predict(x, coefficients)[0]

    values = np.array(sample.values)[:, None]
    if sample.treatment in sample.numbers:
        means = expected(treated)
        variance = max(float(weighting.mean((treated - means) ** 2)), 1e-12 * treated.var())
        densities = np.exp(-((values - means) ** 2 / (2 * variance)).clip(max=700))
        densities[densities < 1e-8] = 0
    else:
        first = expected((treated == 0) * 1.0)
        densities = np.array(
            [first, expected((treated == 1) * 1.0) if treated.max() > 1 else 1 - first]
        )
    overlaps = (densities > _LEAST_RATIO * weighting.mean(densities.T)[:, None]).all(axis=0)
    shares = weighting.weights * sample.population
    return float(shares @ overlaps / shares.sum()) if shares.any() else 0.0
