"""sample_weight and class_weight, in every learner that takes them."""

import numpy as np
import pandas as pd
import pytest
from saved_models import scores
from sklearn import linear_model
from sklearn.base import clone, is_regressor
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from tables import messy

from priorly import learning as pl
from priorly.datasets import InputError
from priorly.datasets.labels import Codebook
from priorly.learning._base.targets import class_target, class_weighted
from priorly.learning.catalogue import LEARNERS

LABELS = pd.Series(list("aaaaabbc"))


def weights_of(class_weight, weights=None):
    target = class_target(LABELS, Codebook([]))._replace(weights=weights)
    return class_weighted(target, class_weight).weights


@pytest.mark.parametrize("class_weight", ["balanced", {"b": 3}, {"a": 0, "b": 1, "c": 2.5}])
def test_class_weights_are_scikit_learns(class_weight):
    assert np.allclose(weights_of(class_weight), compute_sample_weight(class_weight, LABELS))


def test_balancing_counts_the_rows_weights_and_keeps_their_total():
    weights = weights_of("balanced", np.array([1.0, 2, 3, 4, 5, 6, 7, 0]))
    assert pd.Series(weights).groupby(LABELS).sum().tolist() == pytest.approx([14, 14, 0])


def test_a_class_that_a_fold_lacks_may_be_named_if_all_are():
    assert weights_of({"a": 1, "b": 2, "c": 3, "d": 4})[-1] == 3


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [
        ("even", "None, 'balanced' or a dict"),
        ([1, 2, 3], "None, 'balanced' or a dict"),
        ({"z": 2}, "names 'z', but the classes are 'a', 'b', 'c'"),
        ({"a": -1}, "class_weight of 'a' must be a number of 0 or more"),
        ({"a": np.nan}, "class_weight of 'a'"),
        (dict.fromkeys("abc", 0), "every row with a weight of zero"),
    ],
)
def test_bad_class_weights_are_refused(class_weight, message):
    with pytest.raises(InputError, match=message):
        weights_of(class_weight)


EXACT = [
    pl.LogisticRegression(),
    pl.LogisticRegression(C=1, l1_ratio=0.5, tol=1e-7),
    pl.LinearRegression(),
    pl.LinearRegression(text=["colour"], alpha=0.5),
    pl.NaiveBayesClassifier(),
    pl.TextNaiveBayesClassifier(text=["colour"]),
    pl.BayesNetClassifier(pseudocount=1),
    pl.NearestMeanClassifier(),
    pl.SVMClassifier(tol=1e-7),
    pl.DeltaRuleClassifier(mode="batch"),
    pl.DeltaRuleRegressor(mode="batch"),
    pl.MLPClassifier(5, alpha=0, batch_size=1000, max_iter=20, tol=None),
    pl.MLPRegressor(5, alpha=0, batch_size=1000, max_iter=20, tol=None),
]
WEIGHING_CLASSES = [kind for kind in LEARNERS if "class_weight" in kind().get_params()]


@pytest.mark.parametrize("model", EXACT, ids=repr)
def test_whole_weights_are_repeated_rows(model):
    X, kind, amount = messy(90)
    X = X.drop(columns="day").assign(rare=np.r_[5.0, 2.0, np.zeros(88)])
    y, counts = amount if is_regressor(model) else kind, (np.arange(90) + 2) % 4
    rows = np.arange(90).repeat(counts)
    weighted, repeated = (
        clone(model).fit(X, y, counts),
        clone(model).fit(X.iloc[rows], y.iloc[rows]),
    )
    assert np.allclose(scores(weighted, X), scores(repeated, X), atol=5e-4)  # EM stops near.
    assert not np.allclose(scores(weighted, X), scores(clone(model).fit(X, y), X), atol=1e-3)


FIXED = {"max_iter": 3, "tol": None, "shuffle": False}
SGD = FIXED | {"loss": "squared_error", "penalty": None, "learning_rate": "constant", "eta0": 0.01}


@pytest.mark.parametrize(
    ("ours", "peer"),
    [
        (pl.Perceptron(average=False, **FIXED), linear_model.Perceptron(**FIXED)),
        (
            pl.DeltaRuleClassifier(activation="identity", learning_rate=0.01, **FIXED),
            linear_model.SGDClassifier(**SGD),
        ),
        (pl.DeltaRuleRegressor(learning_rate=0.01, **FIXED), linear_model.SGDRegressor(**SGD)),
        (pl.SVMClassifier(gamma=0.3, tol=1e-7), SVC(gamma=0.3, tol=1e-7)),
        (pl.LogisticRegression(C=1, tol=1e-7), linear_model.LogisticRegression(tol=1e-9)),
        (pl.LinearRegression(alpha=1), linear_model.Ridge()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_weights_act_as_in_scikit_learn(ours, peer):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(60, 3)), random.exponential(size=60)
    y, weights = X[:, 0] + random.normal(size=60), weights / weights.mean()
    y, method = (y, "predict") if is_regressor(ours) else (y > 0.5, "decision_function")
    found = getattr(ours.set_params(scale=None).fit(X, y, weights), method)(X)
    assert np.allclose(found, getattr(peer.fit(X, y, sample_weight=weights), method)(X), atol=1e-5)


@pytest.mark.parametrize("kind", WEIGHING_CLASSES)
def test_class_weights_are_row_weights_and_find_a_rare_class(kind):
    random = np.random.default_rng(0)
    y = np.where(np.arange(600) % 15 == 0, "rare", "usual")
    X = pd.DataFrame({"x": random.normal(1.0 * (y == "rare")).round(), "note": "same words"})
    balanced = kind(class_weight="balanced").fit(X, y)
    weighted = kind().fit(X, y, sample_weight=compute_sample_weight("balanced", y))
    assert np.allclose(scores(balanced, X), scores(weighted, X))
    assert (balanced.predict(X)[y == "rare"] == "rare").mean() > 0.3


@pytest.mark.parametrize("kind", [pl.NaiveBayesClassifier, pl.TextNaiveBayesClassifier])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_classes_are_balanced_across_dask_partitions(kind, is_weighted):
    dd = pytest.importorskip("dask.dataframe")
    X, y, _ = messy(60)
    table = X[["colour"]].assign(y=y, n=1.0 + np.arange(60) % 3).sort_values("y", ignore_index=True)
    found = [
        kind(class_weight="balanced").fit(t[["colour"]], t["y"], t["n"] if is_weighted else None)
        for t in (table, dd.from_pandas(table, 3))
    ]
    assert np.allclose(*(model.predict_proba(X) for model in found))


def test_partial_fit_takes_weights_but_cannot_balance():
    X, y = [[0.0], [0.0]], ["a", "b"]
    with pytest.raises(InputError, match="cannot balance"):
        pl.Perceptron(class_weight="balanced").partial_fit(X, y)
    for weights, winner in ([1, 3], "b"), ([3, 1], "a"):
        model = pl.DeltaRuleClassifier(mode="batch").partial_fit(X, y, sample_weight=weights)
        assert model.predict(X)[0] == winner


def test_support_vectors_keep_their_positions_when_rows_weigh_nothing():
    model = pl.SVMClassifier(kernel="linear", C=100)
    model.fit([[2], [0], [1], [4], [5]], list("aaabb"), [0, 1, 1, 1, 1])
    assert model.support_.tolist() == [2, 3]
