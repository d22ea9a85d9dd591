"""Random forests beside scikit-learn's on every core, at the same settings: their defaults.

Both start from the raw frame, so scikit-learn's times include its `OrdinalEncoder`, which is
quicker for it than one-hot columns. On a small table it predicts with one thread if that is faster.
Each is fitted on 70% of the rows and predicts the rest. The score is the accuracy or R² on those.
The largest made-up tables get 20 trees, and the others 100.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from common import arguments, duration, header, row, summary, timed, times
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_friedman1
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from tables import table

from priorly import learning

CLASSES = {
    "winequality-red.csv": "quality",
    "digits": "target",
    "bank-additional.csv": "y",
    "stroke.csv.gz": "stroke",
    "telco_churn.csv.gz": "Churn",
    "letter.arff": "class",
    "adult_train.csv.gz": "column 15",
}
NUMBERS = {
    "ames.csv.gz": "SalePrice",
    "males.csv.gz": "wage",
    "parkinsons_updrs.csv.gz": "total_UPDRS",
}


def problems(seed: int) -> Iterator[tuple[str, Any, Any, str]]:
    for targets, kind in (CLASSES, "Classifier"), (NUMBERS, "Regressor"):
        for name, target in targets.items():
            yield name.split(".")[0], *table(name, target), kind
    for rows in (1430, 14_300, 430_000):
        X, y = make_classification(rows, 20, n_informative=10, random_state=seed)
        yield "two classes", pd.DataFrame(X), y, "Classifier"
    X, y = make_classification(14_300, 20, n_informative=10, n_classes=20, random_state=seed)
    yield "twenty classes", pd.DataFrame(X), y, "Classifier"
    for rows in (1430, 14_300, 143_000):
        X, y = make_friedman1(rows, noise=1, random_state=seed)
        yield "Friedman's", pd.DataFrame(X), y, "Regressor"


def compare(title: str, X: pd.DataFrame, y: Any, kind: str, seed: int) -> tuple[float, float]:
    train, test, known, actual = train_test_split(X, y, test_size=0.3, random_state=seed)
    trees, repeats = 20 if len(X) > 100_000 else 100, 3 if len(X) < 5000 else 1
    ours = getattr(learning, f"RandomForest{kind}")(trees, random_state=seed)
    forest = peer = getattr(ensemble, f"RandomForest{kind}")(trees, n_jobs=-1, random_state=seed)
    if len(texts := X.select_dtypes(exclude=["number", "bool"]).columns):
        codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
        peer = make_pipeline(make_column_transformer((codes, texts), remainder="passthrough"), peer)
    fit, peer_fit = (timed(lambda x=x: x.fit(train, known), repeats)[0] for x in (ours, peer))
    predict, peer_predict = (timed(lambda x=x: x.predict(test))[0] for x in (ours, peer))
    scores = [f"{model.score(test, actual):.3f}" for model in (ours, peer)]
    if len(X) < 50_000:
        forest.set_params(n_jobs=1)
        peer_predict = min(peer_predict, timed(lambda: peer.predict(test))[0])
    ratios = peer_fit / fit, peer_predict / predict
    name = f"{title}, {len(train):,} x {X.shape[1]}"
    row(name, duration(fit), times(ratios[0]), duration(predict), times(ratios[1]), *scores)
    return ratios


def main() -> None:
    options = arguments(__doc__, [""])
    warnings.simplefilter("ignore")  # A few held-out rows have categories that are new.
    learning.RandomForestClassifier(1).fit([["a"], ["b"]], [0, 1]).predict([["a"]])
    names = "Fit", "Fit against scikit-learn", "Predict", "Predict against scikit-learn"
    header("", "Table", *names, "Our score", "scikit-learn's")
    ratios = [
        compare(title, X, y, kind, options.seed)
        for title, X, y, kind in problems(options.seed)
        if any(word in f"{title} {len(X)}." for word in options.names)
    ]
    for step, found in zip(("Fitting", "Predicting"), zip(*ratios, strict=True), strict=True):
        print(f"\n{step}:")
        summary(list(found))


if __name__ == "__main__":
    main()
