"""Which classifier predicts a column best, is its lead real, and where does it go wrong?

Usage: compare_classifiers.py [TABLE TARGET]. Without them, the customers are simulated.
"""

import sys

import numpy as np
import pandas as pd

from priorly.datasets import read_table
from priorly.learning import evaluate


def simulated_customers(count: int = 800) -> pd.DataFrame:
    """With an id, some blanks, and a column that is only filled in once a customer has left."""
    random = np.random.default_rng(0)
    customers = pd.DataFrame(
        {
            "customer_id": np.arange(count),
            "contract": random.choice(["monthly", "yearly"], count),
            "region": random.choice(["north", "south", "west"], count),
            "months": random.integers(1, 60, count),
            "bill": random.gamma(6, 10, count).round(2),
        }
    )
    risk = customers.eval("2 * (contract == 'monthly') + bill / 25 - months / 12 - 1.5")
    left = random.logistic(size=count) < risk
    return customers.assign(
        bill=customers["bill"].mask(random.random(count) < 0.08),
        exit_survey=pd.Series(random.choice(["price", "service"], count)).where(left),
        left=np.where(left, "yes", "no"),
    )


if len(sys.argv) not in (1, 3):
    sys.exit(__doc__)
table, target = (
    (read_table(sys.argv[1]), sys.argv[2]) if sys.argv[1:] else (simulated_customers(), "left")
)

result = evaluate(table, target, task="classification")
print(result.finding, *result.notices, sep="\n", end="\n\n")
print(result.leaderboard[[result.scoring, "low", "high", "p_best"]].round(3), end="\n\n")
print(result.scores.confusion_matrix(result.best), end="\n\n")
print(result.importances().round(3), end="\n\n")

# Rows that nearly every model gets wrong are worth a look: some will be mislabelled.
held_out = result.scores.predictions.query("model != @result.baseline")
missed = (held_out["predicted"] != held_out["actual"]).groupby(level=0).mean().nlargest(5)
print(table.loc[missed.index].assign(missed_by=missed.map("{:.0%}".format)).to_string())
