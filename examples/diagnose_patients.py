"""Diagnosis from incomplete records: whom to see first, why, and what to test next."""

import numpy as np

from priorly.datasets import example_path
from priorly.reasoning import read_network

net = read_network(example_path("asia"))
records = net.sample(1000, seed=0)[["asia", "smoke", "xray", "dysp"]]
records = records.mask(np.random.default_rng(0).random(records.shape) < 0.3)

risk = net.predict_proba(records, "lung")["yes"]
print(records.assign(risk=risk).nlargest(5, "risk"), end="\n\n")

patient = records.loc[risk.idxmax()]
print(net.influence("lung", patient), end="\n\n")
print(net.most_informative("lung", patient))
