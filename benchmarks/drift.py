"""How often `check` raises a false alarm, how often it names a planted fault, and what it costs.

Each public table is split at random, with its dates read as dates and its ids left out. An alarm is
any column named. A fault is planted in one random column of the new quarter of the rows, and counts
as found if that column is named. The cost is that of naive Bayes, the quickest learner.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from common import CORPUS, arguments, duration, header, row, timed

from priorly.datasets import id_like_columns, read_table
from priorly.learning import NaiveBayesClassifier
from priorly.learning._base.checking import unchecked

TABLES = """adult_train.csv.gz ames.csv.gz autompg.arff bank-additional.csv bikeshare.csv.gz
    car.arff ces11.csv.gz cpu.with.vendor.arff letter.arff males.csv.gz nhefs.csv.gz
    parkinsons_updrs.csv.gz penguins.csv sachs_continuous.txt.gz stroke.csv.gz telco_churn.csv.gz
    titanic_train.csv vote.arff winequality-red.csv"""
# The training rows and the new ones, as counts or as shares of the table.
SPLITS = {
    "Three quarters, and the rest": (0.75, 0.25),
    "Three quarters, and 30 rows": (0.75, 30),
    "Three quarters, and 1 row": (0.75, 1),
    "200 rows, and up to 2,000": (200, 2000),
    "50 rows, and up to 2,000": (50, 2000),
}


def first(count: float, value: Callable) -> Callable:
    """Changes so many of a column's cells, or such a share."""
    return lambda x: x.mask(np.arange(len(x)) < (count if count >= 1 else count * len(x)), value(x))


# Each fault, and whether it is for columns of many numbers or of labels.
FAULTS = {
    "One cell a thousand times the largest": (True, first(1, lambda x: 1000 * x.abs().max())),
    "One cell of -999": (True, first(1, lambda _: -999)),
    "One cell of -1": (True, first(1, lambda _: -1)),
    "A tenth of the cells 0": (True, first(0.1, lambda _: 0)),
    "A tenth of the cells blank": (True, first(0.1, lambda _: np.nan)),
    "Times 100": (True, lambda x: 100 * x),
    "Divided by 100": (True, lambda x: x / 100),
    "Times 2.2, as kilograms to pounds": (True, lambda x: 2.2 * x),
    "Up by a standard deviation": (True, lambda x: x + x.std()),
    "A new label in a twentieth of the cells": (False, first(0.05, lambda _: "new label")),
    "The rarest label in half of the cells": (
        False,
        first(0.5, lambda x: x.value_counts().idxmin()),
    ),
}


def corpus() -> list[pd.DataFrame]:
    return [read_table(CORPUS / "tables" / name) for name in TABLES.split()]


def splits(tables: list[pd.DataFrame], sizes: tuple, runs: int, seed: int) -> Iterable[tuple]:
    """A fitted model and new rows."""
    random = np.random.default_rng(seed)
    for whole in tables:
        table = whole.drop(columns=list(id_like_columns(whole)))
        before, after = (round(x * len(table)) if x < 1 else x for x in sizes)
        for _ in range(runs * (before < len(table))):
            rows = table.sample(frac=1, random_state=random)
            model = NaiveBayesClassifier().fit(rows[:before], np.arange(before) % 2)
            yield model, rows[before : before + after]


def alarms(tables: list[pd.DataFrame], seed: int, runs: int = 20) -> None:
    title = "Ordinary samples in which a column is named:"
    header(title, "Split", "Samples", "For its numbers, blanks or shares", "For unseen labels")
    for name, sizes in SPLITS.items():
        found = [
            set(x.check(new).findings["change"]) for x, new in splits(tables, sizes, runs, seed)
        ]
        shares = np.mean([(bool(x - {"unseen"}), "unseen" in x) for x in found], axis=0)
        row(name, len(found), *(f"{share:.1%}" for share in shares))


def power(tables: list[pd.DataFrame], seed: int, runs: int = 8) -> None:
    header("Planted faults whose column is named:", "Fault", "Trials", "Found")
    random, found = np.random.default_rng(seed), defaultdict(list)
    for model, new in splits(tables, (0.75, 0.25), runs, seed):
        numbers = [x for x in new.select_dtypes("number") if new[x].nunique() > 12]
        labels = [x for x, kind in model.all_states.items() if not isinstance(kind, str)]
        for name, (is_numeric, change) in FAULTS.items():
            if columns := numbers if is_numeric else labels:
                column = columns[random.integers(len(columns))]
                cells = change(new[column].astype(float if is_numeric else object))
                found[name].append(column in model.check(new.assign(**{column: cells})).moved)
    for name in FAULTS:
        row(name, len(found[name]), f"{np.mean(found[name]):.0%}")


def cost(seed: int) -> None:
    header("On 20 numeric columns:", "Call", "Rows", "Checked", "Unchecked")
    random = np.random.default_rng(seed)
    for rows in 1, 1000, 1_000_000:
        X, new = (pd.DataFrame(random.normal(size=(x, 20))) for x in (max(rows, 1000), rows))
        y = X[0] > 0
        model = NaiveBayesClassifier().fit(X, y)
        calls = {"fit": lambda: NaiveBayesClassifier().fit(X, y)} if rows > 1 else {}  # noqa: B023
        for name, call in (calls | {"predict": lambda: model.predict(new)}).items():  # noqa: B023
            checked = timed(call)[0]
            with unchecked():
                row(f"`{name}`", f"{rows:,}", duration(checked), duration(timed(call)[0]))


if __name__ == "__main__":
    options = arguments(__doc__, [""])
    warnings.simplefilter("ignore")
    alarms(public := corpus(), options.seed)
    power(public, options.seed)
    cost(options.seed)
