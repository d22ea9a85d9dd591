"""Diagnosis from incomplete records: whom to see first, why, and what to test next.

Usage: diagnose_patients.py [RECORDS DIAGNOSIS], a table and its column to predict. Rows where that
is blank are the waiting patients. With no argument, records are simulated from the Asia network.
"""

import sys

import numpy as np
import pandas as pd

from priorly.datasets import example_path, read_table
from priorly.learning import fit_network
from priorly.reasoning import read_network


def simulated_records() -> pd.DataFrame:
    """A quarter of the cells were never filled in."""
    records = read_network(example_path("asia")).sample(20_000, seed=0).drop(columns="either")
    return records.mask(np.random.default_rng(0).random(records.shape) < 0.25)


if sys.argv[1:]:
    records, diagnosis = read_table(sys.argv[1]), sys.argv[2]
else:
    records, diagnosis = simulated_records(), "lung"
known, waiting = records.dropna(subset=diagnosis), records[records[diagnosis].isna()]
print(f"{len(records):,} records, of which {len(records.dropna()):,} are complete.")

# Learn from every row that is not held out, however few of its cells are filled.
held_out = known.sample(frac=0.25, random_state=0)
net = fit_network(records.drop(held_out.index))
condition = net.query(diagnosis).idxmin()
print(f"{diagnosis} bears directly on {', '.join(map(str, net.markov_blanket(diagnosis)))}.")


def risks(rows: pd.DataFrame) -> pd.Series:
    return net.predict_proba(rows, diagnosis, on_unknown="missing")[condition].rename("risk")


print(f"\nDo the risks of {diagnosis}={condition} come true? On records that it has not seen:")
checked = pd.DataFrame({"risk": risks(held_out), "ill": held_out[diagnosis] == condition})
bands = checked.groupby(pd.cut(checked["risk"], [0, 0.02, 0.1, 0.5, 1], include_lowest=True))
summary = bands.agg(patients=("ill", "size"), predicted=("risk", "mean"), found=("ill", "mean"))
print(summary.round(3))

if len(waiting):
    queue = waiting.drop(columns=diagnosis).join(risks(waiting)).nlargest(5, "risk")
    print(f"\nSee these first, of {len(waiting):,} without a diagnosis:\n{queue.round(3)}")

    findings = queue.iloc[0].filter(net.variables).dropna()
    print(f"\nWhy patient {queue.index[0]}:\n{net.influence(diagnosis, findings).round(3)}")

    unsure = waiting.loc[(risks(waiting) - 0.5).abs().idxmin()]
    tests = net.most_informative(diagnosis, unsure.filter(net.variables))
    print(f"\nPatient {unsure.name} is the least clear. What each missing cell tells, in bits:")
    print(tests.round(3).to_string())
