"""Does quitting smoking put on weight? A confounded cohort, in the style of the NHEFS study.

The rows are simulated, so the answer is known: quitting adds 3.4 kg. It writes quitting.html and
quitting.json in the current folder.
"""

import numpy as np
import pandas as pd

from priorly.reasoning import NotIdentified, write_network
from priorly.reports import study_report

TRUE_EFFECT = 3.4


def simulated_cohort(size: int = 1600) -> pd.DataFrame:
    """Older people quit more and gain less. Some were not weighed again."""
    random = np.random.default_rng(1)
    sex = random.choice(["female", "male"], size)
    age = random.uniform(25, 74, size).round()
    cigarettes = random.gamma(3, 6.5, size).round() + 1
    log_odds = -1.1 + 0.04 * (age - 45) - 0.03 * (cigarettes - 20) + 0.4 * (sex == "male")
    quit = random.random(size) < 1 / (1 + np.exp(-log_odds))
    gain = 2.5 - 0.2 * (age - 45) + 0.03 * cigarettes - 0.8 * (sex == "male") + TRUE_EFFECT * quit
    gain = np.where(random.random(size) < 0.04, np.nan, gain + random.normal(0, 7, size))
    columns = {"sex": sex, "age": age, "cigarettes": cigarettes, "quit": 1 * quit}
    return pd.DataFrame(columns | {"gain": gain.round(1)})


cohort = simulated_cohort()

# The graph is what we assume, not what the data say: all that came before may bear on both.
confounders = ["sex", "age", "cigarettes"]
arcs = [("quit", "gain")] + [(x, y) for x in confounders for y in ("quit", "gain")]

study = study_report(
    cohort, arcs, target="gain", treatment="quit", n_resamples=20, n_folds=3, path="quitting.html"
)
net = study.network
write_network(net, "quitting.json")

crude = cohort.groupby("quit")["gain"].mean()
print(f"Quitters gained {crude[1] - crude[0]:.2f} kg more. The true effect is {TRUE_EFFECT} kg.\n")
effect = net.effect("quit", "gain")
print(effect)
assert effect.low < TRUE_EFFECT < effect.high

print("\nAmong women:")
print(net.effect("quit", "gain", given={"sex": "female"}).sentences[0])

print("\nHad age not been recorded:")
try:
    net.effect("quit", "gain", unobserved="age")
except NotIdentified as refusal:
    print(refusal)
