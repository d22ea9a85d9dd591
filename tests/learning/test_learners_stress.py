"""Random tables against plain oracles; threads, a fork, Ctrl-C, and too much input."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import clone, is_regressor
from sklearn.metrics import mutual_info_score
from sklearn.svm import SVC
from stress import assert_refused_quickly, assert_shareable, assert_stops_on_ctrl_c
from tables import messy

from priorly import learning
from priorly.datasets import InputError
from priorly.learning.catalogue import CLASSIFIERS, REGRESSORS
from priorly.learning.svm import one_vs_one

pytestmark = pytest.mark.filterwarnings("ignore::priorly.datasets.NotConverged")


def answers(model, X):
    methods = ("predict_proba", "decision_function", "predict")
    return next(getattr(model, name) for name in methods if hasattr(model, name))(X)


def random_frame(random, rows):
    """Numbers and then categories, some of them with blanks."""
    numbers = {f"n{c}": random.normal(size=rows) for c in range(random.integers(0, 4))}
    labels = {
        f"c{c}": random.choice(list("abcdefg")[: random.integers(1, 8)], rows)
        for c in range(random.integers(1, 5))
    }
    frame = pd.DataFrame(numbers | labels)
    return frame.mask(random.random(frame.shape) < random.choice([0, 0.3], frame.shape[1]))


@pytest.mark.parametrize(
    "model",
    [
        learning.Perceptron(max_iter=3),
        learning.DeltaRuleClassifier(max_iter=3),
        learning.DeltaRuleRegressor(max_iter=3, mode="batch"),
        learning.MLPClassifier((5, 3), max_iter=3, batch_size=16, early_stopping=True),
        learning.MLPRegressor((), max_iter=3),
        learning.NearestMeanClassifier(),
        learning.SVMClassifier(tol=1e-9),
    ],
    ids=lambda model: type(model).__name__,
)
def test_categories_and_blanks_act_as_their_one_hot_matrix(model):
    random, model = np.random.default_rng(0), clone(model).set_params(scale=None)
    for rows in (15, 40, 70, 100, 130, 250):
        frame, y = random_frame(random, rows), np.arange(rows) % random.integers(2, 5)
        parts = [
            own if name.startswith("n") else pd.get_dummies(own, dtype=float).mask(own.isna())
            for name, own in frame.items()
        ]
        flags = frame.isna().loc[:, frame.isna().any()]
        matrix = np.column_stack([*(own.fillna(own.mean()) for own in parts), flags])
        assert_allclose(
            answers(model.fit(frame, y), frame), answers(model.fit(matrix, y), matrix), atol=1e-6
        )


@pytest.mark.parametrize(
    "kind",
    [
        learning.NearestMeanClassifier,
        learning.Perceptron,
        learning.DeltaRuleClassifier,
        learning.DeltaRuleRegressor,
    ],
)
def test_a_table_of_blanks_gives_the_usual_answer(kind):
    X, y = pd.DataFrame({"a": np.full(200, np.nan)}), 1 * (np.arange(200) % 10 > 0)
    model = kind().fit(X, y)
    if kind is learning.NearestMeanClassifier:
        assert_allclose(model.predict_proba(X), 0.5)
    else:
        assert_allclose(model.predict(X), 0.9 if is_regressor(model) else 1, atol=0.02)


def test_naive_bayes_by_the_formula():
    random = np.random.default_rng(0)
    for _ in range(8):
        frame, y = random_frame(random, 90), np.arange(90) % random.integers(2, 5)
        model, logs = learning.NaiveBayesClassifier(density="gaussian", alpha=0.5).fit(frame, y), []
        for kind, own in frame.groupby(y):
            terms = [
                pd.Series(stats.norm.pdf(column, own[name].mean(), own[name].std(ddof=0)))
                if name.startswith("n")
                else column.map(
                    lambda x, seen=own[name]: (seen == x).sum() + 0.5, na_action="ignore"
                ).astype(float)
                / (own[name].count() + 0.5 * column.nunique())
                for name, column in frame.items()
            ]
            logs.append(np.log(np.mean(y == kind)) + np.log(pd.concat(terms, axis=1)).sum(axis=1))
        assert_allclose(model.predict_proba(frame), softmax(logs, axis=0).T, atol=1e-6)


def test_information_as_in_scipy_and_scikit_learn():
    random = np.random.default_rng(0)
    for _ in range(20):
        x, y = random.integers(0, random.integers(1, 9, (2, 1)), (2, random.integers(1, 60)))
        assert learning.entropy(x) == pytest.approx(stats.entropy(np.bincount(x), base=2))
        gain = mutual_info_score(x, y) / np.log(2)
        assert learning.information_gain(x, y) == pytest.approx(gain, abs=1e-12)


def test_random_margins_as_in_libsvm():
    random = np.random.default_rng(0)
    for degree in range(1, 7):
        for kernel in ("poly", random.choice(["rbf", "linear"])):
            X = random.normal(size=(random.integers(30, 300), random.integers(2, 9)))
            y = np.arange(len(X)) % random.integers(3, 12)
            settings = {"kernel": kernel, "degree": degree, "coef0": 0.5, "gamma": 0.1, "tol": 1e-6}
            model = learning.SVMClassifier(**settings, scale=None).fit(X, y)
            peer = SVC(**settings, decision_function_shape="ovo").fit(X, y)
            assert_allclose(model.pairwise_margins(X), -peer.decision_function(X), atol=5e-3)


def test_a_small_margin_is_begun_again_only_if_it_is_very_hard(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(100, 5)), np.arange(100) % 2
    model = learning.SVMClassifier(kernel="poly", C=10_000)
    with monkeypatch.context() as patch:
        patch.delattr(one_vs_one, "run_jobs")
        margins = model.fit(X, y).decision_function(X)
    assert model.n_iter_ > 1000  # which is more than the trial below allows
    monkeypatch.setattr(one_vs_one, "_TRIAL_SECONDS", 1e-4)
    assert_allclose(model.fit(X, y).decision_function(X), margins)
    assert model.converged_


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
def test_neighbours_over_many_blocks_of_sorted_rows(metric):
    random = np.random.default_rng(0)
    for rows, columns, k in ((1, 8, 1), (4097, 8, 1), (5000, 9, 70), (1500, 130, 5)):
        X, queries = (
            np.sort(random.normal(size=(rows, columns)), 0),
            random.normal(size=(9, columns)),
        )
        model = learning.KNNRegressor(
            k, metric=metric.replace("cityblock", "manhattan"), scale=None
        )
        distances = model.fit(X, X[:, 0]).kneighbors(queries)[0]
        assert_allclose(distances, np.sort(cdist(queries, X, metric))[:, :k], rtol=1e-12)


@pytest.mark.parametrize(
    "entry",
    [own for own in (*CLASSIFIERS.values(), *REGRESSORS.values()) if "network" not in own.title],
    ids=lambda entry: entry.title,
)
def test_a_model_can_be_shared(entry):
    (X, kind, amount), model = messy(90), entry.make()
    X = X.assign(note="filed under " + kind.str.repeat(2)) if entry.needs_text else X
    model.fit(X, amount if is_regressor(model) else kind)
    assert_shareable(lambda first: answers(model, X[first::3]), range(3))


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (learning.TreeRegressor(), 60_000),
        (learning.BaggingClassifier(n_estimators=10_000), 20_000),
        (
            learning.AdaBoostClassifier(learning.ID3Classifier(max_depth=4), n_estimators=10**5),
            5000,
        ),
        (learning.RandomForestRegressor(200), 50_000),
        (learning.KNNClassifier("auto"), 300_000),
        (learning.Perceptron(max_iter=10**8, tol=None), 100),
        (learning.DeltaRuleRegressor(max_iter=10**8, tol=None), 100),
        (learning.MLPClassifier(max_iter=10**8, tol=None), 1000),
        (learning.SVMClassifier(), 80_000),
        (learning.SVMClassifier(kernel="linear", C=1e9, max_iter=10**12), 100),
    ],
    ids=lambda own: type(own).__name__,
)
def test_ctrl_c_stops_a_fit_and_keeps_the_model(model, rows):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(rows, 10)), np.arange(rows) % 2
    if isinstance(model, learning.TreeRegressor):  # Each test can only take a row off one end.
        X = np.arange(rows)[:, None]
    endless = model.get_params(deep=False)
    model.set_params(**{name: 2 for name in ("max_iter", "n_estimators") if name in endless})
    before = model.fit(X[:50], y[:50]).predict(X[:50])
    model.set_params(**endless)
    assert_stops_on_ctrl_c(lambda: model.fit(X, y), after=0.2)
    assert_allclose(model.predict(X[:50]), before)


def many_values(values, rows):
    return pd.DataFrame(
        {"id": pd.Categorical(np.arange(rows) % values), "x": np.arange(rows) / rows}
    )


@pytest.mark.parametrize(
    ("model", "values", "classes", "message"),
    [
        (learning.SVMClassifier(), 100_000, 2, "200,000 distinct rows"),
        (learning.SVMClassifier(), 2, 50_000, "50,000 classes"),
        (learning.KNNClassifier(metric="cosine"), 100_000, 2, "100,001 inputs"),
        (learning.NaiveBayesClassifier(), 100_000, 50_000, "Counting a column"),
        (learning.ID3Classifier(), 100_000, 50_000, "Counting a column"),
        (learning.ID3Classifier(), 2, 50_000, "50,000 classes"),
        (learning.MLPClassifier((10**5, 10**5)), 2, 2, "weights"),
    ],
    ids=lambda own: type(own).__name__,
)
def test_too_much_is_refused_quickly(model, values, classes, message):
    type(model)().fit(many_values(2, 10), [0, 1] * 5)
    X, y = many_values(values, 200_000), np.arange(200_000) % classes
    assert_refused_quickly(lambda: model.fit(X, y), message)


@pytest.mark.parametrize(
    "model",
    [
        learning.Perceptron(max_iter=1),
        learning.MLPClassifier((4,), max_iter=1),
        learning.NearestMeanClassifier(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_many_values_are_never_held_one_hot(model):
    X, y = many_values(10_000, 20_000), np.arange(20_000) % 2
    X.loc[::50, "id"] = None
    model.fit(X[:9], y[:9]).predict(X[1:9])
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16e6  # a tenth of the matrix


def test_altered_attributes_do_not_reach_a_kernel():
    X, y = np.random.default_rng(0).normal(size=(60, 6)), np.arange(60) % 3
    boosted = learning.AdaBoostClassifier(n_estimators=1).fit(X[:, :1], y)
    boosted.estimators_ = [learning.ID3Classifier().fit(X, y)]
    with pytest.raises(InputError, match="other columns"):
        boosted.predict(X[:, :1])
    neighbours = learning.KNNClassifier().fit(X, y)
    neighbours.n_neighbors_ = -30
    with pytest.raises(InputError, match="n_neighbors"):
        neighbours.predict(X)
    network = learning.MLPClassifier(max_iter=1).fit(X, y)
    network.classes_ = np.arange(9)
    with pytest.raises(InputError, match="classes_"):
        network.partial_fit(X, y + 6)
    machine = learning.SVMClassifier().fit(X, y)
    machine.intercept_ = machine.intercept_[:1]
    with pytest.raises(ValueError, match="size 1"):
        machine.predict(X)
