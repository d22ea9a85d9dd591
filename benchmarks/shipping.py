"""Whether a chosen recall or precision, and 90% intervals, hold on new rows.

Each real table is split at random, several times, into 60% (at most 2,500 rows) to evaluate on and
the rest as new rows. The winner among boosting, a forest and a linear model, on five folds and
untuned, gets the rule or the intervals. A split is "short" if its new rows miss the goal by over
two standard errors, counting the sampling of both the held-out and the new rows. By chance alone
about one in forty would be.
"""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from common import CORPUS, arguments, header, row

from priorly.datasets import InputError, read_table
from priorly.learning import evaluate

SPLITS = 10
# By file: the target, a precision to ask for, and columns that give the target away or name a row.
CLASSES = {
    "stroke.csv.gz": ("stroke", 0.15, ["id"]),
    "telco_churn.csv.gz": ("Churn", 0.6, ["customerID"]),
    "bank-additional.csv": ("y", 0.4, ["duration"]),
    "titanic_train.csv": ("Survived", 0.8, ["PassengerId", "Name", "Ticket", "Cabin"]),
}
QUANTITIES = {
    "ames.csv.gz": ("SalePrice", ["Order", "PID"]),
    "bikeshare.csv.gz": ("count", ["casual", "registered"]),
    "autompg.arff": ("class", []),
}


def winners(file: str, target: str, drop: list[str], linear: str, seed: int) -> Iterator[tuple]:
    """For each split: the model to ship, its training rows, and the new rows."""
    table = read_table(CORPUS / "tables" / file).drop(columns=drop, errors="ignore")
    random, size = np.random.default_rng(seed), min(2500, len(table) * 6 // 10)
    for _ in range(SPLITS):
        rows = table.sample(frac=1, random_state=random)
        models = ["boosting", "forest", linear]
        result = evaluate(rows[:size], target, models=models, cv=5, tune=False, time=False)
        yield result.models[result.best], rows[:size], rows[size:]


def outcome(reached: np.ndarray, goal: float, held_out: float) -> tuple[float, bool]:
    """The share that was reached, and whether it is short."""
    error = np.sqrt(goal * (1 - goal) * (1 / len(reached) + 1 / held_out))
    return reached.mean(), reached.mean() < goal - 2 * error


def cells(outcomes: list[tuple[float, bool]]) -> list[str]:
    shares, short = np.array(outcomes).T
    ends = f"{shares.min():.1%} to {shares.max():.1%}"
    return [f"{shares.mean():.1%}", ends, f"{short.sum():.0f} of {len(short)}"]


def rules(seed: int) -> None:
    header("Rules, on new rows:", "Table", "Asked for", "Mean", "Range", "Short", "Refused")
    for file, (target, precision, drop) in CLASSES.items():
        goals = {("recall", 0.5): [], ("recall", 0.8): [], ("precision", precision): []}
        for model, old, new in winners(file, target, drop, "logistic", seed):
            for (name, goal), outcomes in goals.items():
                try:
                    ruled = model.with_rule(**{name: goal})
                except InputError:
                    continue
                rule = ruled.rule_
                flagged = ruled.predict(new) == rule.positive
                actual = (new[target] == rule.positive).to_numpy()
                if name == "recall":
                    held_out = (old[target] == rule.positive).sum()
                    outcomes.append(outcome(flagged[actual], goal, held_out))
                elif flagged.any():
                    outcomes.append(outcome(actual[flagged], goal, rule.flagged * len(old)))
        for (name, goal), outcomes in goals.items():
            found = cells(outcomes) if outcomes else [""] * 3
            row(file.split(".")[0], f"{name} {goal:.0%}", *found, SPLITS - len(outcomes))


def intervals(seed: int) -> None:
    columns = (
        "Table",
        "Covered",
        "Range",
        "Short",
        "By fifth of the prediction",
        "Widths, top to bottom fifth",
    )
    header("90% intervals, on new rows:", *columns)
    for file, (target, drop) in QUANTITIES.items():
        outcomes, fifths = [], []
        for model, old, new in winners(file, target, drop, "linear", seed):
            ends = model.predict_interval(new)
            covered = new[target].between(ends["low"], ends["high"])
            outcomes.append(outcome(covered.to_numpy(), 0.9, len(old)))
            fifth = pd.qcut(ends["prediction"].rank(method="first"), 5, labels=False)
            both = pd.DataFrame({"covered": covered, "width": ends["high"] - ends["low"]})
            fifths.append(both.groupby(fifth).mean())
        shares, widths = np.mean(fifths, axis=0).T
        by_fifth = ", ".join(f"{x:.0%}" for x in shares)
        row(file.split(".")[0], *cells(outcomes), by_fifth, f"{widths[-1] / widths[0]:.1f} to 1")


if __name__ == "__main__":
    parts = {"rules": rules, "intervals": intervals}
    asked = arguments(__doc__, list(parts))
    warnings.simplefilter("ignore")
    for part in asked.names:
        parts[part](asked.seed)
