"""Gradient boosting beside LightGBM, both with LightGBM's default settings.

Those are 100 rounds at a rate of 0.1, 31 leaves of 20 rows or more, 255 bins and no sampling.
LightGBM gets its text columns as categories, converted before the clock starts, and the faster of
one thread and every core. Each is fitted on 70% of the rows and predicts the rest. The loss is the
log loss or RMSE on those. The last column is priorly's loss with its own defaults.

Memory is the rise in the resident peak during a default fit of two rounds, on Linux.
"""

import re
import statistics
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from common import arguments, duration, header, row, summary, timed, times
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split
from tables import table

from priorly import learning

CLASSES = {
    "winequality-red.csv": "quality",
    "bank-additional.csv": "y",
    "telco_churn.csv.gz": "Churn",
    "letter.arff": "class",
    "adult_train.csv.gz": "column 15",
}
NUMBERS = {"ames.csv.gz": "SalePrice", "parkinsons_updrs.csv.gz": "total_UPDRS"}
SIZES = 1430, 14_300, 143_000, 1_430_000


def problems(seed: int) -> Iterator[tuple[str, Any, Any, str]]:
    for targets, kind in (CLASSES, "Classifier"), (NUMBERS, "Regressor"):
        for name, target in targets.items():
            yield name.split(".")[0], *table(name, target), kind
    for rows in SIZES:
        X, y = make_classification(rows, 20, n_informative=10, random_state=seed)
        yield "two classes", pd.DataFrame(X), y, "Classifier"
    X, y = make_classification(14_300, 20, n_informative=10, n_classes=5, random_state=seed)
    yield "five classes", pd.DataFrame(X), y, "Classifier"
    for rows in SIZES:
        X, y = make_friedman1(rows, noise=1, random_state=seed)
        yield "Friedman's", pd.DataFrame(X), y, "Regressor"


def measure(model: Any, X: pd.DataFrame, y: Any, seed: int) -> tuple[float, float, float]:
    """The times to fit and to predict, and the held-out loss."""
    is_classifier = hasattr(model, "predict_proba")
    train, test, known, actual = train_test_split(
        X, y, test_size=0.3, random_state=seed, stratify=y if is_classifier else None
    )
    fit = timed(lambda: model.fit(train, known), 3 if len(X) < 15_000 else 1)[0]
    method = model.predict_proba if is_classifier else model.predict
    predict, answers = timed(lambda: method(test), 3 if len(X) < 200_000 else 1)
    return fit, predict, (log_loss if is_classifier else root_mean_squared_error)(actual, answers)


def compare(title: str, X: pd.DataFrame, y: Any, kind: str, seed: int) -> tuple[float, ...]:
    ours, peer = getattr(learning, f"GradientBoosting{kind}"), getattr(lightgbm, f"LGBM{kind}")
    fit, predict, loss = measure(ours(early_stopping=False), X, y, seed)
    texts = X.select_dtypes(exclude=["number", "bool"]).columns
    coded = X.astype(dict.fromkeys(texts, "category")).set_axis(range(X.shape[1]), axis=1)
    threads = [-1, 1] if len(X) < 5000 else [-1]
    runs = [measure(peer(n_jobs=jobs, verbose=-1), coded, y, seed) for jobs in threads]
    peer_fit, peer_predict, peer_loss = np.min(runs, axis=0)
    is_quick = len(X) < 50_000 and title != "letter"
    default = f"{measure(ours(), X, y, seed)[2] / peer_loss:.3f}" if is_quick else ""
    ratios = peer_fit / fit, peer_predict / predict, loss / peer_loss
    row(
        f"{title}, {int(0.7 * len(X)):,} x {X.shape[1]}",
        *(duration(fit), times(ratios[0]), duration(predict), times(ratios[1])),
        *(f"{ratios[2]:.3f}", default),
    )
    return ratios


def resident(name: str) -> float:
    return 1024 * float(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def memory(seed: int) -> None:
    header("", "Ten million rows by 20 columns", "Memory beyond the frame")
    for dtype in "float64", "float32", "int32":
        numbers = 1000 * np.random.default_rng(seed).random((20, 10_000_000), np.float32)
        X, y = pd.DataFrame(numbers.astype(dtype).T, copy=False), numbers[0] > numbers[1]
        del numbers
        Path("/proc/self/clear_refs").write_text("5")  # It resets the peak.
        before = resident("VmRSS")
        learning.GradientBoostingClassifier(max_iter=2).fit(X, y)
        row(dtype, f"{(resident('VmHWM') - before) / 1e9:.2f} GB")


def main() -> None:
    options = arguments(__doc__, ["speed", "memory"])
    warnings.simplefilter("ignore")
    X = pd.DataFrame({"number": range(40), "label": list(map("no. {}".format, range(40)))})
    learning.GradientBoostingRegressor().fit(X, X["number"] / 2).predict(X)  # It compiles.
    if "speed" in options.names:
        columns = "Fit", "Fit against LightGBM", "Predict", "Predict against LightGBM"
        header("", "Training rows", *columns, "Loss over LightGBM's", "With our defaults")
        ratios = [compare(*problem, options.seed) for problem in problems(options.seed)]
        fits, predictions, losses = map(list, zip(*ratios, strict=True))
        for title, some in ("Fitting", fits), ("Predicting", predictions):
            print(f"\n{title}:", end="")
            summary(some)
        mean = statistics.geometric_mean(losses)
        print(f"\nLoss over LightGBM's: geometric mean {mean:.3f}, most {max(losses):.3f}.")
    if "memory" in options.names:
        memory(options.seed)


if __name__ == "__main__":
    main()
