"""An A/B test as a bandit: choose a policy by simulation, then run it day by day."""

import numpy as np
import pandas as pd

from priorly.learning.bandits import (
    BernoulliArms,
    BernoulliThompson,
    BestArm,
    EpsilonFirst,
    load_policy,
    save_policy,
    simulate,
)
from priorly.reports import draw

DAYS, VISITORS_A_DAY = 30, 1000
RATES = {"current": 0.040, "shorter form": 0.055, "video": 0.035}  # In life, these are unknown.
pages, visitors = list(RATES), DAYS * VISITORS_A_DAY

# How many sales would each way of testing lose, if results come in overnight?
plans = {
    "even split for 15 days": EpsilonFirst(pages, visitors, epsilon=0.5),
    "split until 95% sure": BestArm(pages, confidence=0.95),
    "Thompson sampling": BernoulliThompson(pages),
}
trial = simulate(plans, BernoulliArms(RATES), visitors, batch=VISITORS_A_DAY, seed=0)
print(trial, end="\n\n")
draw(trial).save("ab_test.svg")

# The test itself, as a daily job that keeps its state in a file.
random = np.random.default_rng(0)
save_policy(BernoulliThompson(pages, seed=0), "ab_test.json")
for _ in range(DAYS):
    policy = load_policy("ab_test.json")
    visits = pd.DataFrame({"page": policy.select(VISITORS_A_DAY)})
    visits["bought"] = random.random(len(visits)) < visits["page"].map(RATES)
    save_policy(policy.learn(visits, arm="page", reward="bought"), "ab_test.json")

print(policy, end="\n\n")
print(policy.probability_best())
