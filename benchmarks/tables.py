"""The real tables that the learners are measured on."""

import re
from collections.abc import Iterator

import pandas as pd
from common import CORPUS
from sklearn.datasets import load_diabetes, load_digits

from priorly.datasets import id_like_columns, read_table

CLASSES = {
    "agaricus-lepiota.data": "column 1",
    "bank-additional.csv": "y",
    "car.arff": "class",
    "labor.arff": "class",
    "letter.arff": "class",
    "penguins.csv": "species",
    "tic-tac-toe.arff": "Class",
    "titanic_train.csv": "Survived",
    "vote.arff": "Class",
    "winequality-red.csv": "quality",
    "digits": "target",
}
NUMBERS = {
    "autompg.arff": "class",
    "cpu.with.vendor.arff": "class",
    "penguins.csv": "body_mass_g",
    "winequality-red.csv": "quality",
    "diabetes": "target",
}


def table(name: str, target: str) -> tuple[pd.DataFrame, pd.Series]:
    path = CORPUS / "tables" / name
    if name in ("digits", "diabetes"):
        frame = (load_digits if name == "digits" else load_diabetes)(as_frame=True).frame
    else:
        frame = read_table(path, header=not name.endswith(".data") and "adult" not in name)
    frame = frame.dropna(subset=target).reset_index(drop=True)
    X = frame.drop(columns=target)
    return X.drop(columns=list(id_like_columns(X))), frame[target]


def tables(
    targets: dict[str, str], most_rows: int, seed: int
) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    """A longer table gives a random sample of its rows."""
    for name, target in targets.items():
        X, y = table(name, target)
        kept = y.sample(min(most_rows, len(y)), random_state=seed).index.sort_values()
        yield re.split(r"[._]|-lep|-add|qual", name)[0], X.loc[kept], y.loc[kept]


def messages() -> tuple[pd.Series, pd.Series]:
    frame = read_table(CORPUS / "tables" / "SMSSpamCollection.tsv", header=False)
    return frame["column 2"], frame["column 1"]
