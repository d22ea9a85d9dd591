"""The learners' speed beside scikit-learn, which gets the encoder and scaler that it needs.

Both sides have every core and the same settings. Each line says how the answers compare.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import arguments, header, row, timed, times
from sklearn import ensemble, linear_model, neural_network, svm
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import messages

from priorly import learning

HELD_OUT = 5000
TRAIN, TEST = slice(HELD_OUT, None), slice(HELD_OUT)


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


def report(title: str, ours: float, theirs: float, answers: str) -> None:
    row(title, f"{ours * 1e3:,.1f}", f"{theirs * 1e3:,.1f}", times(theirs / ours), answers)


def fits(title: str, X: pd.DataFrame, y: pd.Series, model: Any, *peers: Any) -> None:
    """Beside whichever peer fits fastest."""
    ours, _ = timed(partial(model.fit, X[TRAIN], y[TRAIN]))
    theirs, peer = min(
        (timed(partial(peer.fit, X[TRAIN], y[TRAIN]), 2) for peer in peers), key=lambda run: run[0]
    )
    scores = (own.score(X[TEST], y[TEST]) for own in (model, peer))
    report(title, ours, theirs, "score {:.3f} and {:.3f}".format(*scores))


def equal(title: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> None:
    (own_time, own), (peer_time, other) = timed(ours), timed(theirs)
    np.testing.assert_allclose(own, other, atol=1e-9)
    report(title, own_time, peer_time, "equal to 1e-9")


def predicts(title: str, X: Any, y: Any, model: Any, peer: Any) -> None:
    runs = [
        timed(partial(own.fit(X[TRAIN], y[TRAIN]).predict, X[TRAIN]), 9) for own in (model, peer)
    ]
    report(title, runs[0][0], runs[1][0], f"{(runs[0][1] == runs[1][1]).mean():.1%} the same")


def fitted_probabilities(model: Any, X: Any, y: Any) -> Callable[[], Any]:
    return lambda: model.fit(X, y).predict_proba(X)


def scaled(peer: Any) -> Any:
    return make_pipeline(StandardScaler(), peer)


def trees(large: bool, seed: int) -> None:
    entropy = partial(DecisionTreeClassifier, criterion="entropy")
    X, y = strings(200_000 if large else 1000, 36, seed)
    peers = [
        make_pipeline(e, entropy()) for e in (OrdinalEncoder(), OneHotEncoder(sparse_output=False))
    ]
    fits(f"ID3 fit, {len(X[TRAIN]):,} x 36 strings", X, y, learning.ID3Classifier(), *peers)
    fits(f"C4.5 fit, {len(X[TRAIN]):,} x 36 strings", X, y, learning.C45Classifier(), *peers)
    X, y = numbers(100_000 if large else 1000, 20, seed)
    size = f"{len(X[TRAIN]):,} x 20"
    fits(f"ID3 fit, {size}", X, y, learning.ID3Classifier(), entropy())
    fits(f"C4.5 fit, {size}", X, y, learning.C45Classifier(), entropy())
    amount = X["x0"] * X["x1"] + X["x2"] + (y == "yes")
    fits(
        f"Regression tree fit, {size}", X, amount, learning.TreeRegressor(), DecisionTreeRegressor()
    )
    predicts(f"Tree prediction, {size} frame", X, y, learning.ID3Classifier(), entropy())
    array, codes = np.ascontiguousarray(X), (y == "yes").to_numpy(int)
    predicts(f"Tree prediction, {size} array", array, codes, learning.ID3Classifier(), entropy())


def bayes(large: bool, seed: int) -> None:
    # priorly takes a Han character as a word, so the few stray ones go.
    words, kinds = messages()
    words = words.str.replace("[\u3400-\u9fff]", " ", regex=True)
    texts = [
        pd.concat([column] * (20 if large else 1), ignore_index=True) for column in (words, kinds)
    ]
    text, real = (
        strings(200_000 if large else 1000, 36, seed),
        numbers(100_000 if large else 1000, 20, seed),
    )
    for what, (X, y), model, peer in (
        (
            "x 36 strings",
            [own[TRAIN] for own in text],
            learning.NaiveBayesClassifier(),
            make_pipeline(OrdinalEncoder(), CategoricalNB()),
        ),
        (
            "x 20",
            [own[TRAIN] for own in real],
            learning.NaiveBayesClassifier(),
            scaled(GaussianNB()),
        ),
        (
            "messages",
            texts,
            learning.TextNaiveBayesClassifier(),
            make_pipeline(CountVectorizer(), MultinomialNB()),
        ),
    ):
        title = f"Naive Bayes fit and predict, {len(y):,} {what}"
        equal(title, fitted_probabilities(model, X, y), fitted_probabilities(peer, X, y))


def neurons(large: bool, seed: int) -> None:
    X, y = numbers(100_000 if large else 1000, 20, seed)
    size, epochs = f"{len(X[TRAIN]):,} x 20", 10 if large else 100
    settings = {
        "hidden_layer_sizes": (64,),
        "max_iter": epochs,
        "alpha": 1e-4,
        "learning_rate_init": 1e-3,
    }
    for activation in ("relu", "tanh"):
        model = learning.MLPClassifier(**settings, activation=activation, tol=None)
        peer = neural_network.MLPClassifier(
            **settings, activation=activation, n_iter_no_change=epochs, random_state=0
        )
        fits(f"MLP (64,) {activation}, {epochs} epochs, {size}", X, y, model, scaled(peer))
    fixed = {"max_iter": epochs, "tol": None}
    fits(
        f"Perceptron, {epochs} epochs, {size}",
        X,
        y,
        learning.Perceptron(**fixed),
        scaled(linear_model.Perceptron(**fixed)),
    )
    amount = X["x0"] + X["x2"] + (y == "yes")
    fits(
        f"Delta rule, {epochs} epochs, {size}",
        X,
        amount,
        learning.DeltaRuleRegressor(**fixed, learning_rate=1e-3),
        scaled(
            linear_model.SGDRegressor(**fixed, learning_rate="constant", eta0=1e-3, penalty=None)
        ),
    )


def margins(large: bool, seed: int) -> None:
    for kernel, rows in {"rbf": 20_000, "poly": 20_000, "linear": 10_000}.items():
        X, y = numbers(rows if large else 1000, 20, seed)
        title = f"SVM fit, {kernel}, {len(X[TRAIN]):,} x 20"
        fits(
            title,
            X,
            y,
            learning.SVMClassifier(kernel=kernel),
            scaled(svm.SVC(kernel=kernel, cache_size=1000)),
        )


def ensembles(large: bool, seed: int) -> None:
    X, y = numbers(50_000 if large else 1000, 20, seed)
    size = f"{len(X[TRAIN]):,} x 20"
    peers = [
        ensemble.BaggingClassifier(n_estimators=30, n_jobs=jobs)
        for jobs in ([-1] if large else [-1, 1])
    ]
    fits(f"Bagging fit, 30 trees, {size}", X, y, learning.BaggingClassifier(), *peers)
    fits(
        f"AdaBoost fit, 50 stumps, {size}",
        X,
        y,
        learning.AdaBoostClassifier(),
        ensemble.AdaBoostClassifier(),
    )


def main() -> None:
    families = {family.__name__: family for family in (trees, bayes, neurons, margins, ensembles)}
    options = arguments(__doc__, list(families))
    warnings.filterwarnings("ignore", "Stochastic Optimizer")  # The epochs are fixed on purpose.
    header("Learners", "Work", "priorly ms", "scikit-learn ms", "Ratio", "Answers")
    for large in (True, False):
        for name in options.names:
            families[name](large, options.seed)


if __name__ == "__main__":
    main()
