"""Seeded tables with every kind of column."""

import numpy as np
import pandas as pd


def messy(rows=120, seed=0, blanks=0.1):
    """The rows, a class that they predict, and a number that they predict."""
    random = np.random.default_rng(seed)
    kind = random.integers(0, 3, rows)
    X = pd.DataFrame(
        {
            "size": random.normal(2.0 * kind) * 1000,
            "count": pd.array(random.poisson(1 + kind), "Int64"),
            "colour": np.array(["red", "green", "blue", "grey"])[
                (kind + (random.random(rows) < 0.3)) % 4
            ],
            "shape": pd.Categorical(random.choice(["round", "flat"], rows)),
            "flag": pd.array(random.random(rows) < 0.2 + 0.3 * kind, "boolean"),
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(0, 90, rows) + 30 * kind, "D"),
        }
    )
    amount = pd.Series(50 + 10 * kind + random.normal(size=rows), name="amount")
    return (
        X.mask(random.random(X.shape) < blanks),
        pd.Series(np.array(["a", "b", "c"])[kind], name="kind"),
        amount,
    )
