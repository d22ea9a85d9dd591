import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss

from priorly.datasets import InputError, PriorlyWarning, TooLarge
from priorly.learning import GradientBoostingClassifier, GradientBoostingRegressor
from priorly.learning.binning.bins import bin_numbers, quantile_edges
from priorly.reasoning import limits

PLAIN = {"early_stopping": False}


def table(rows, seed=0):
    """Numbers with few values, so that each has a bin; blanks; and a score that rests on them."""
    random = np.random.default_rng(seed)
    X = random.integers(0, 12, (rows, 9)).astype(float)
    score = np.sin(X[:, 0]) + X[:, 1] * X[:, 8] / 40 - 1 + random.normal(0, 0.5, rows)
    X[(score > 0.5) & (random.random(rows) < 0.3), 2] = np.nan
    return X, score


def possible_tests(X):
    """By test and row: whether it goes right."""
    return [
        np.where(np.isnan(column), blank_right, column > value)
        for column in X.T
        for value in [-1, *np.unique(column[~np.isnan(column)])]
        for blank_right in (False, True)
    ]


def slow_tree(tests, g, h, leaves, symmetric):
    """Each row's Newton step, with an L2 of 1, from trying every test on every leaf."""

    def term(rows):
        return (g[rows].sum(axis=0) ** 2 / (h[rows].sum(axis=0) + 1)).sum()

    def gain(rows, right):
        return term(rows & right) + term(rows & ~right) - term(rows)

    parts = [np.ones(len(g), bool)]
    while len(parts) < leaves:
        if symmetric:
            right = max(tests, key=lambda right: sum(gain(rows, right) for rows in parts))
            parts = [rows & side for rows in parts for side in (right, ~right)]
        else:
            choices = [(leaf, right) for leaf in range(len(parts)) for right in tests]
            leaf, right = max(choices, key=lambda x: gain(parts[x[0]], x[1]))
            parts[leaf : leaf + 1] = parts[leaf] & right, parts[leaf] & ~right
    return sum(np.outer(rows, -g[rows].sum(axis=0) / (h[rows].sum(axis=0) + 1)) for rows in parts)


@pytest.mark.parametrize("policy", ["best_first", "symmetric"])
@pytest.mark.parametrize(("classes", "shared"), [(0, True), (2, True), (3, True), (3, False)])
def test_the_trees_are_those_of_trying_every_test(classes, shared, policy):
    X, y = table(150, seed=classes)
    X, weights = X[:, [0, 1, 2]], np.random.default_rng(1).uniform(0.5, 2, len(y))
    weights /= weights.mean()
    model = GradientBoostingRegressor()
    if classes:
        model, y = (
            GradientBoostingClassifier(shared_trees=shared),
            np.digitize(y, [0, 1][: classes - 1]),
        )
    model.set_params(max_iter=2, learning_rate=0.5, max_leaf_nodes=4, grow_policy=policy, **PLAIN)
    model.set_params(min_samples_leaf=1, l2_regularization=1).fit(X, y, weights)

    actual = np.eye(3)[y] if classes == 3 else y[:, None]
    mean, tests = np.average(actual, 0, weights), possible_tests(X)
    scores = np.tile(
        {0: mean, 2: np.log(abs(mean / (1 - mean))), 3: np.log(abs(mean))}[classes], (150, 1)
    )
    for _ in range(2):
        p = {0: scores, 2: expit(scores), 3: softmax(scores, axis=1)}[classes]
        h = {0: np.ones_like(p), 2: p * (1 - p), 3: 1.5 * p * (1 - p)}[classes]
        g, h = (p - actual) * weights[:, None], h * weights[:, None]
        for k in [slice(None)] if shared else [[0], [1], [2]]:
            scores[:, k] += 0.5 * slow_tree(tests, g[:, k], h[:, k], 4, policy == "symmetric")
    found = model.decision_function(X) if classes else model.predict(X)
    np.testing.assert_allclose(found, scores.squeeze(), atol=1e-5)


def test_it_agrees_with_scikit_learn():
    X, y = table(2000)
    settings = {"max_iter": 10, "max_leaf_nodes": 8, "l2_regularization": 0.5, **PLAIN}
    ours, theirs = GradientBoostingRegressor(**settings), HistGradientBoostingRegressor(**settings)
    np.testing.assert_allclose(ours.fit(X, y).predict(X), theirs.fit(X, y).predict(X), atol=1e-5)
    settings["min_samples_leaf"] = 1
    models = GradientBoostingClassifier(**settings), HistGradientBoostingClassifier(**settings)
    np.testing.assert_allclose(*(x.fit(X, y > 0).predict_proba(X) for x in models), atol=1e-5)


@pytest.mark.quick
def test_a_small_table_of_every_kind():
    X, y = table(60)
    frame = pd.DataFrame(X[:, :5]).assign(kind=np.where(y > 0, "up", "down"), id=list("abcde") * 12)
    frame.columns = frame.columns.astype(str)
    model = GradientBoostingClassifier(max_iter=2, learning_rate=0.5, max_leaf_nodes=4, max_bins=4)
    assert model.fit(frame, np.digitize(y, [-1, 0])).predict(frame)[y > 0].min() == 2
    assert model.feature_importances_.argmax() == 5
    assert model.set_params(max_features=1.0).fit(frame, y > 0).score(frame, y > 0) == 1


def test_one_split_finds_any_set_of_categories_and_blanks_too():
    colour = pd.Series(np.random.default_rng(0).choice([*"abcdefgh", None], 400), name="colour")
    y = 1.0 * (colour.isin(["b", "e", "g"]) | colour.isna())
    model = GradientBoostingRegressor(max_iter=1, learning_rate=1, max_leaf_nodes=2, **PLAIN)
    np.testing.assert_allclose(
        model.fit(colour.to_frame(), y).predict(colour.to_frame()), y, atol=1e-5
    )
    with pytest.warns(PriorlyWarning):
        assert model.predict(pd.DataFrame({"colour": ["z"]})) == pytest.approx(1, abs=1e-5)


def test_hundreds_of_categories_are_learned_and_identifiers_are_not():
    random = np.random.default_rng(0)
    shop, effects = random.integers(600, size=6000), random.normal(size=600)
    X = pd.DataFrame({"shop": shop, "ticket": np.arange(6000) % 3000})
    model = GradientBoostingRegressor(categorical=["shop", "ticket"])
    model.fit(X, effects[shop] + random.normal(0, 0.5, 6000))
    errors = model.predict(X.assign(ticket=X["ticket"].to_numpy()[::-1])) - effects[shop]
    assert errors.std() < 0.3


def test_early_stopping_learns_a_signal_and_not_noise():
    (X, y), (new, truth) = table(600), table(2000, seed=1)
    model = GradientBoostingClassifier().fit(X, y > 0)
    plain = GradientBoostingClassifier(**PLAIN).fit(X, y > 0)
    assert log_loss(truth > 0, model.predict_proba(new)) < log_loss(
        truth > 0, plain.predict_proba(new)
    )
    assert model.validation_loss_.min() < 0.7 * model.validation_loss_[0]
    noise = GradientBoostingClassifier().fit(X, np.random.default_rng(2).random(600) < 0.5)
    assert noise.predict_proba(new)[:, 0].std() < 0.1


def test_the_chosen_settings_give_the_same_model_and_the_stages_end_at_it():
    X, y = table(200)
    model = GradientBoostingClassifier(max_iter=30).fit(X, y := np.digitize(y, [0, 1]))
    again = clone(model).set_params(**model.settings_).fit(X, y)
    np.testing.assert_array_equal(again.predict_proba(X), model.predict_proba(X))
    stages = list(model.staged_predict_proba(X))
    assert len(stages) == model.n_iter_
    np.testing.assert_allclose(stages[-1], model.predict_proba(X))
    np.testing.assert_allclose(stages[2], again.set_params(max_iter=3).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("settings", [PLAIN, {}])
def test_threads_change_nothing(settings):
    X, y = table(110_000)
    answers = []
    for threads in (1, 2, 3):
        with limits(threads=threads):
            model = GradientBoostingRegressor(max_iter=2, **settings).fit(X, y, 1 + X[:, 3] / 7)
            answers.append(model.predict(X[:2000]))
    assert np.corrcoef(answers[0], y[:2000])[0, 1] > 0.7
    np.testing.assert_array_equal(answers[1:], answers[:-1])


@pytest.mark.parametrize("policy", ["best_first", "symmetric"])
def test_threads_that_share_the_classes_change_nothing(policy):
    X, y = table(20_000)
    y, answers = np.digitize(y, [-1, 0, 1, 2]), []
    model = GradientBoostingClassifier(max_iter=3, max_features=0.5, subsample=0.8, **PLAIN)
    for threads in (1, 2, 3):
        with limits(threads=threads):
            answers.append(model.set_params(grow_policy=policy).fit(X, y).predict_proba(X[:2000]))
    assert (answers[0].argmax(axis=1) == y[:2000]).mean() > 0.4
    np.testing.assert_array_equal(answers[1:], answers[:-1])


@pytest.mark.parametrize("dtype", [bool, float])
def test_one_hot_columns_give_the_tree_of_trying_every_test(dtype):
    random = np.random.default_rng(0)
    levels = np.minimum(random.integers(0, [4, 130], (900, 2)), [2, 99])  # more than fill a byte
    X = pd.get_dummies(pd.DataFrame(levels).astype(str), dtype=dtype)
    y = X.to_numpy(float) @ random.normal(size=X.shape[1]) + random.normal(size=900)
    model = GradientBoostingRegressor(max_iter=1, learning_rate=1, max_leaf_nodes=10, **PLAIN)
    model.set_params(min_samples_leaf=1, l2_regularization=1).fit(X, y)
    g = y.mean() - y[:, None]
    steps = slow_tree(list(X.to_numpy(bool).T), g, np.ones_like(g), 10, symmetric=False)
    np.testing.assert_allclose(model.predict(X), y.mean() + steps[:, 0], atol=1e-5)


def test_rows_without_weight_and_the_units_have_no_effect():
    X, y = table(300)
    model = GradientBoostingRegressor(max_iter=5)
    expected = model.fit(X[:200], y[:200]).predict(X)
    model.fit(X, 2.0**-300 * y, 1e6 * (np.arange(300) < 200))
    np.testing.assert_allclose(2.0**300 * model.predict(X), expected, atol=1e-6)


def test_a_table_of_counts_gives_its_shares():
    X = pd.DataFrame({"dose": list("aabbcc")})
    model = GradientBoostingClassifier().fit(X, [0, 1] * 3, [900, 100, 500, 500, 200, 800])
    np.testing.assert_allclose(model.predict_proba(X)[::2, 1], [0.1, 0.5, 0.8], atol=0.02)


@pytest.mark.parametrize("rows", [1, 2, 7])
def test_tables_with_nothing_to_learn(rows):
    X = pd.DataFrame({"same": [1.0] * rows, "blank": np.nan, "word": "a"})
    assert GradientBoostingRegressor().fit(X, [3.5] * rows).predict(X[:1]) == [3.5]
    assert GradientBoostingClassifier().fit(X, ["x"] * rows).predict_proba(X[:1]).tolist() == [[1]]


def test_bins_are_even_and_keep_neighbouring_numbers_apart():
    numbers = np.append(np.zeros(5000), np.random.default_rng(0).normal(size=5000))
    edges = quantile_edges(numbers, 101)
    assert np.array_equal(bins := bin_numbers(numbers, edges), np.searchsorted(edges, numbers))
    assert np.sort(np.bincount(bins))[-2] < 80
    close = np.array([np.nan, -1.7e308, 1, np.nextafter(1, 2), 1.6e308, 1.7e308])
    assert bin_numbers(close, quantile_edges(close, 255)).tolist() == list(range(6))


@pytest.mark.parametrize(
    "setting",
    [
        {"max_iter": 0},
        {"learning_rate": 0},
        {"max_leaf_nodes": 1},
        {"max_bins": 256},
        {"subsample": 0},
        {"max_features": 3},
        {"early_stopping": "no"},
        {"grow_policy": "deep"},
        {"path_smooth": -1},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        GradientBoostingRegressor(**setting).fit(*table(20))


def test_too_many_classes_are_refused_at_once():
    with pytest.raises(TooLarge, match="fewer rows, classes"):
        GradientBoostingClassifier().fit(np.arange(300_000.0)[:, None], np.arange(300_000) // 2)
