"""An A/B test as a bandit: which page is best so far, and how to split tomorrow's visitors.

Usage: ab_test.py [VISITS], a table with a `page` and a 0 or 1 in `bought` for each visit.
"""

import sys

import numpy as np
import pandas as pd

from priorly.datasets import read_table
from priorly.learning.bandits import (
    BernoulliThompson,
    BestArm,
    EpsilonFirst,
    ObservedArms,
    simulate,
)
from priorly.reports import draw

DAYS, VISITORS_A_DAY = 30, 1000


def simulated_visits() -> pd.DataFrame:
    rates, random = (
        {"current": 0.04, "shorter form": 0.055, "video": 0.035},
        np.random.default_rng(0),
    )
    pages = pd.Series(random.choice(list(rates), 3000))
    return pd.DataFrame({"page": pages, "bought": random.random(len(pages)) < pages.map(rates)})


visits = read_table(sys.argv[1]) if len(sys.argv) > 1 else simulated_visits()
pages = ObservedArms(visits, arm="page", reward="bought")

policy = BernoulliThompson(pages, seed=0).learn(visits, arm="page", reward="bought")
standings = policy.table[["rewards", "mean"]].set_axis(["visits", "rate"], axis=1)
standings["chance of being best"] = policy.probability_best()
standings["visitors tomorrow"] = pd.Series(policy.select(VISITORS_A_DAY)).value_counts()
print(standings.fillna({"visitors tomorrow": 0}).round(3), end="\n\n")

# If those rates are the true ones, how many sales would each way of running a new test lose?
visitors = DAYS * VISITORS_A_DAY
plans = {
    "even split for 15 days": EpsilonFirst(pages, visitors, epsilon=0.5),
    "split until 95% sure": BestArm(pages, confidence=0.95),
    "Thompson sampling": BernoulliThompson(pages),
}
trial = simulate(plans, pages, visitors, batch=VISITORS_A_DAY, seed=0)
print(trial)
draw(trial).save("ab_test.svg")
