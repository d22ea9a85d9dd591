"""A learner's own held-out rows: copies, groups, counts and wild targets."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.pipeline import make_pipeline

from priorly.datasets import InputError
from priorly.learning import (
    CalibratedClassifier,
    ConformalRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    KNNClassifier,
    LinearRegression,
    LogisticRegression,
    cross_validate,
    load_model,
    save_model,
)


def noisy(rows):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    return X, 2 * X["a"] + random.normal(size=rows)


def visits():
    """Of 40 subjects, whose columns tell them apart and say nothing else."""
    random, subjects = np.random.default_rng(0), np.arange(40).repeat(8)
    X = random.normal(size=(40, 30))[subjects] + 0.01 * random.normal(size=(320, 30))
    return X, random.normal(size=40)[subjects], subjects


@pytest.mark.parametrize(
    "model", [GradientBoostingClassifier(), CalibratedClassifier(KNNClassifier(), cv=3)]
)
def test_copies_are_not_taken_for_new_rows(model):
    X, y = noisy(1000)
    rows = np.tile(np.arange(200), 4)
    model.fit(X.iloc[rows], y.iloc[rows] > 0)
    assert log_loss(y[200:] > 0, model.predict_proba(X[200:])) < 0.55


def test_a_copy_does_not_leak_through_a_category_s_mean():
    X, y = noisy(200)
    X["shop"] = pd.Categorical(np.arange(200) % 100)
    rows = np.tile(np.arange(200), 4)
    model = GradientBoostingRegressor().fit(X.iloc[rows], (y - 2 * X["a"]).iloc[rows])
    assert model.validation_loss_.min() > 0.95 * model.validation_loss_[0]


def test_equal_rows_that_differ_in_the_target_are_cases():
    random = np.random.default_rng(0)
    shops, rates = random.normal(size=(60, 6)), random.uniform(size=60)
    rows = np.arange(60).repeat(15)
    model = GradientBoostingClassifier().fit(shops[rows], random.random(900) < rates[rows])
    assert root_mean_squared_error(rates, model.predict_proba(shops)[:, 1]) < 0.15


@pytest.mark.parametrize("learner", [GradientBoostingRegressor, LinearRegression])
def test_groups_keep_a_learner_from_learning_its_subjects(learner):
    X, y, subjects = visits()
    grouped = learner().fit(X, y, groups=[f"s{x}" for x in subjects])
    assert grouped.score(X, y) < learner().fit(X, y).score(X, y) - 0.1
    wrapped = ConformalRegressor(learner(), cv=2).fit(X, y, groups=subjects)
    np.testing.assert_allclose(wrapped.estimator_.predict(X), grouped.predict(X))


def test_cross_validation_hands_its_groups_on():
    X, y, subjects = visits()
    models = {"ours": LinearRegression(), "hidden": make_pipeline(LinearRegression())}
    errors = cross_validate(models, X, y, cv=4, groups=subjects).summary["rmse"]
    assert errors["ours"] < 0.9 * errors["hidden"]


@pytest.mark.parametrize("learner", [GradientBoostingRegressor, LinearRegression])
def test_few_or_bad_groups(learner):
    X, y = noisy(100)
    for count in 1, 2:
        assert learner().fit(X, y, groups=np.arange(100) % count).score(X, y) > 0.6
    for bad in [1, 2], [None] * 100, "a":
        with pytest.raises(InputError, match="group"):
            learner().fit(X, y, groups=bad)


def test_counts_with_a_column_left_out_or_as_shares():
    X, y = pd.DataFrame({"dose": list("aabbcc")}), [0, 1] * 3
    counts = np.array([90, 10, 50, 50, 20, 80])
    for rows in (pd.concat([X, X]), y * 2, np.tile(counts, 2)), (X, y, counts / counts.sum()):
        shares = GradientBoostingClassifier().fit(*rows).predict_proba(X)[::2, 1]
        np.testing.assert_allclose(shares, [0.1, 0.5, 0.8], atol=0.05)


def test_the_cases_of_a_table_of_counts_have_not_moved(tmp_path):
    X, y = pd.DataFrame({"age": ["adult", "child"] * 20}), [0, 0, 1, 1] * 10
    counts = np.tile([95, 5], 20)
    save_model(LogisticRegression().fit(X, y, counts), path := tmp_path / "counts.priorly")
    cases = X.iloc[X.index.repeat(counts)]
    assert not load_model(path).check(cases).moved
    assert load_model(path).check(cases.assign(age="elder")).moved
    assert LogisticRegression().fit(X, y, [1, 1, 2, 2] * 10).check(cases).moved


def test_a_wild_target_is_capped_unless_it_can_be_predicted():
    X, y = noisy(600)
    with pytest.warns(UserWarning, match="in 1 row, as far as 10,000"):
        model = GradientBoostingRegressor().fit(X[:300], y[:300].mask(y[:300].index == 7, 1e4))
    assert model.score(X[300:], y[300:]) > 0.7
    X["rare"] = X.index % 100 == 0
    model = GradientBoostingRegressor().fit(X, y.mask(X["rare"], 1e4))
    assert model.predict(X[:1]) > 5000
