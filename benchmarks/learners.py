"""ID3 and naive Bayes on raw frames, beside scikit-learn with the encoder that it needs.

scikit-learn's tree gets whichever of ordinal and one-hot encoding fits faster. Held-out
accuracies are printed, as the trees differ; naive Bayes probabilities must be equal.
"""

import numpy as np
import pandas as pd
from common import arguments, header, row, timed, times
from sklearn.datasets import make_classification
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from priorly.learning import ID3Classifier, NaiveBayesClassifier

HELD_OUT = 5000


def numbers(rows: int, columns: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    X, y = make_classification(
        rows + HELD_OUT, columns, n_informative=8, flip_y=0.05, random_state=seed
    )
    return pd.DataFrame(X).add_prefix("x"), pd.Series(np.array(["no", "yes"])[y])


def strings(rows: int, columns: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Each numeric column cut into two to six named levels."""
    X, y = numbers(rows, columns, seed)
    levels = ["lowest", "low", "middling", "high", "higher", "highest"]
    cut = {
        name: pd.qcut(X[name], 2 + i % 5, labels=levels[: 2 + i % 5]).astype(str)
        for i, name in enumerate(X)
    }
    return pd.DataFrame(cut), y


def compare_trees(title: str, X: pd.DataFrame, y: pd.Series, encoders: list[object]) -> None:
    train, test = slice(HELD_OUT, None), slice(HELD_OUT)
    ours, model = timed(lambda: ID3Classifier().fit(X[train], y[train]))
    peers = [make_pipeline(e, DecisionTreeClassifier(criterion="entropy")) for e in encoders]
    runs = [timed(lambda peer=peer: peer.fit(X[train], y[train]), 2) for peer in peers]
    theirs, peer = min(runs, key=lambda run: run[0])
    accuracies = (
        f"accuracy {model.score(X[test], y[test]):.3f} and {peer.score(X[test], y[test]):.3f}"
    )
    row(title, f"{ours:.3g}", f"{theirs:.3g}", times(theirs / ours), accuracies)


def compare_bayes(title: str, X: pd.DataFrame, y: pd.Series, peer: object) -> None:
    X, y = X[HELD_OUT:], y[HELD_OUT:]
    ours, mine = timed(lambda: NaiveBayesClassifier().fit(X, y).predict_proba(X))
    theirs, other = timed(lambda: peer.fit(X, y).predict_proba(X))
    np.testing.assert_allclose(mine, other, atol=1e-9)
    row(title, f"{ours:.3g}", f"{theirs:.3g}", times(theirs / ours), "equal to 1e-9")


def main() -> None:
    seed = arguments(__doc__).seed
    header("Learners", "Work", "priorly s", "scikit-learn s", "Ratio", "Answers")
    for text_rows, number_rows in ((200_000, 100_000), (1000, 1000)):
        text, size = strings(text_rows, 36, seed), f"{text_rows:,} x 36 strings"
        compare_trees(
            f"ID3 fit, {size}", *text, [OrdinalEncoder(), OneHotEncoder(sparse_output=False)]
        )
        compare_bayes(
            f"Naive Bayes fit and predict, {size}",
            *text,
            make_pipeline(OrdinalEncoder(), CategoricalNB()),
        )
        real, size = numbers(number_rows, 20, seed), f"{number_rows:,} x 20 numbers"
        compare_trees(f"ID3 fit, {size}", *real, ["passthrough"])
        compare_bayes(
            f"Naive Bayes fit and predict, {size}",
            *real,
            make_pipeline(StandardScaler(), GaussianNB()),
        )


if __name__ == "__main__":
    main()
