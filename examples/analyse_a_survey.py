"""Who supports a proposal? A survey that drew too many rural households, and has weights.

The rows are simulated, so the population's answer is known. It writes survey.html in the current
folder.
"""

import numpy as np
import pandas as pd

from priorly.learning import fit_network
from priorly.reports import study_report

RURAL_IN_POPULATION, RURAL_IN_SAMPLE = 0.2, 0.5
WITH_DEGREE = {"rural": 0.2, "urban": 0.45}
SUPPORT = {"rural": 0.25, "urban": 0.55}
MORE_WITH_DEGREE = 0.2


def simulated_survey(size: int = 2000) -> pd.DataFrame:
    """Sex bears on nothing. Each weight is the number of people that a respondent stands for."""
    random = np.random.default_rng(0)
    is_rural = random.random(size) < RURAL_IN_SAMPLE
    area = pd.Series(np.where(is_rural, "rural", "urban"))
    degree = random.random(size) < area.map(WITH_DEGREE)
    supports = random.random(size) < area.map(SUPPORT) + MORE_WITH_DEGREE * degree
    rural, urban = (
        RURAL_IN_POPULATION / RURAL_IN_SAMPLE,
        (1 - RURAL_IN_POPULATION) / (1 - RURAL_IN_SAMPLE),
    )
    answers = {"area": area, "degree": degree, "supports": supports}
    sex, weight = random.choice(["f", "m"], size), 5000 * np.where(is_rural, rural, urban)
    return pd.DataFrame(answers | {"sex": sex, "weight": weight})


survey = simulated_survey()
shares = {"rural": RURAL_IN_POPULATION, "urban": 1 - RURAL_IN_POPULATION}
truth = sum(
    x * (SUPPORT[area] + MORE_WITH_DEGREE * WITH_DEGREE[area]) for area, x in shares.items()
)

# An opinion changes nobody's sex, home or schooling, so it goes in the last tier.
study = study_report(
    survey,
    target="supports",
    survey_weight="weight",
    tiers=[["sex", "area", "degree"], ["supports"]],
    n_resamples=20,
    n_folds=3,
    path="survey.html",
)
print(*study.findings, sep="\n")

print(f"\nIn the population {truth:.1%} support it. With 95% intervals:")
graph, unweighted = study.network.graph, survey.drop(columns="weight")
fits = {
    "ignoring the weights": fit_network(unweighted, graph),
    "taking them for counts": fit_network(survey, graph, sample_weight="weight"),
    "as survey weights": study.network,
}
answers = {how: net.credible_interval("supports").loc[True] for how, net in fits.items()}
print(pd.DataFrame(answers).T.round(3))
assert answers["as survey weights"]["low"] < truth < answers["as survey weights"]["high"]
