"""How often an evaluation's intervals and verdicts are right, and whole commands."""

import contextlib
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cases import PRIORLY, command
from cases.evaluation import network, table
from common import arguments, duration, header, row, timed

from priorly.learning import cross_validate, evaluate
from priorly.reasoning import write_network

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import simulated


def coverage(seed: int, runs: int = 200) -> None:
    title = f"95% intervals that hold the true score, of {runs} tables of 120 rows:"
    header(title, "Folds", "Accuracy", "ROC AUC")
    for design in simulated.DESIGNS:
        covered = []
        for run in range(runs):
            X, y, options = simulated.sample(design, seed * runs + run)
            result = cross_validate(simulated.Centroids(), X, y, **options)
            truths = simulated.Centroids().fit(X, y).true_scores()
            ends = {name: result.leaderboard(name).iloc[0, 1:3] for name in truths}
            covered.append([low <= truths[name] <= high for name, (low, high) in ends.items()])
        row(design, *(f"{share:.1%}" for share in np.mean(covered, axis=0)))


def noise(seed: int, runs: int = 20) -> None:
    header(f"Of {runs} tables of noise, those said to beat the baseline:", "Target", "Tables")
    random = np.random.default_rng(seed)
    targets = {
        "two equal classes": lambda: random.random(150) < 0.5,
        "a class of 12%": lambda: random.permutation(150) < 18,
        "a quantity": lambda: random.normal(size=150),
    }
    for name, target in targets.items():
        frames = (
            pd.DataFrame(random.normal(size=(150, 5))).assign(y=target()) for _ in range(runs)
        )
        row(name, sum(not evaluate(x, "y").finding.startswith("No model") for x in frames))


def commands(seed: int) -> None:
    header("Whole commands, on 1,000 rows by 12 columns or on 30 variables:", "Command", "Time")
    random = np.random.default_rng(seed)
    lines = (
        "--help",
        "evaluate rows.csv -t y",
        "evaluate rows.csv -t y -o page.html",
        "crosscheck rows.csv -t y",
        "crosscheck net.bif",
        "report net.bif -t v2 -e v1=a",
    )
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table(1000, random, "strings").to_csv("rows.csv", index=False)
        write_network(network(30, random), "net.bif")
        for line in lines:
            row(f"`priorly {line}`", duration(timed(command(PRIORLY, *line.split()), 1)[0]))


if __name__ == "__main__":
    parts = {"coverage": coverage, "noise": noise, "commands": commands}
    asked = arguments(__doc__, list(parts))
    warnings.simplefilter("ignore")
    for part in asked.names:
        parts[part](asked.seed)
