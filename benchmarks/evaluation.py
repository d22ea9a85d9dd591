"""How often an evaluation's intervals and verdicts are right, and how long its report takes."""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import CORPUS, arguments, header, row

from priorly.learning import cross_validate, evaluate

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import simulated

TABLES = {
    "titanic_train.csv": ["-t", "Survived"],
    "bank-additional.csv": ["-t", "y"],
    "penguins.csv": ["-t", "species"],
    "vote.arff": ["-t", "Class"],
    "agaricus-lepiota.data": ["-t", "column 1", "--no-header"],
    "autompg.arff": ["-t", "class"],
    "SMSSpamCollection.tsv": ["-t", "column 1", "--no-header"],
}


def coverage(seed: int, runs: int = 400) -> None:
    title = f"95% intervals that hold the true score, of {runs} tables of 120 rows"
    header(title, "folds", "accuracy", "ROC AUC")
    for design in simulated.DESIGNS:
        covered = []
        for run in range(runs):
            X, y, options = simulated.sample(design, seed * runs + run)
            result = cross_validate(simulated.Centroids(), X, y, **options)
            truths = simulated.Centroids().fit(X, y).true_scores()
            ends = {name: result.leaderboard(name).iloc[0, 1:3] for name in truths}
            covered.append([low <= truths[name] <= high for name, (low, high) in ends.items()])
        row(design, *(f"{share:.1%}" for share in np.mean(covered, axis=0)))


def noise(seed: int, runs: int = 60) -> None:
    header(f"Of {runs} tables of noise, those said to beat the baseline", "target", "tables")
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


def commands(_: int) -> None:
    header("priorly evaluate, in seconds of CPU", "table", "printed", "with -o page.html")
    program = Path(sys.executable).with_name("priorly")
    with tempfile.TemporaryDirectory() as folder:
        for name, options in TABLES.items():
            line = [program, "evaluate", CORPUS / "tables" / name, *options]
            row(name, cpu_seconds(line), cpu_seconds([*line, "-o", Path(folder, "page.html")]))


def cpu_seconds(line: list) -> str:
    before = sum(os.times()[2:4])
    subprocess.run(line, check=True, capture_output=True)
    return f"{sum(os.times()[2:4]) - before:.1f}"


if __name__ == "__main__":
    parts = {"coverage": coverage, "noise": noise, "commands": commands}
    asked = arguments(__doc__, list(parts))
    warnings.simplefilter("ignore")
    for part in asked.names:
        parts[part](asked.seed)
