import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.datasets import make_classification, make_friedman1
from stress import assert_refused_quickly
from tables import messy

from priorly import learning
from priorly.datasets import FileError, InputError
from priorly.learning import RandomForestClassifier, RandomForestRegressor, load_model, save_model
from priorly.learning.forests import forest as growth
from priorly.learning.trees.sums import tree_sum
from priorly.reasoning import limits
from priorly.reports import crosscheck, draw

X, KIND, AMOUNT = messy(400)
X = X.drop(columns="day").assign(town=[f"t{n}" for n in np.arange(400) % 70])
X["odd"] = (np.arange(400) % 2 + (KIND == "b")) > 0
X["town"] = X["town"].mask(np.arange(400) % 11 == 0)


def holds(column, condition):
    """What a condition says, read as a person would."""
    if condition.endswith(" or blank"):
        return holds(column, condition.removesuffix(" or blank")) | column.isna()
    if condition.startswith("is "):
        return column.isna() == (condition == "is blank")
    if named := re.fullmatch(r"(not )?in \{(.*)\}", condition):
        return (column.astype(str).isin(named[2].split(", ")) != bool(named[1])) & column.notna()
    sign, bound = condition.split()
    numbers = column.astype(float)
    return numbers > float(bound) if sign == ">" else numbers <= float(bound)


def by_rules(tree, rows):
    answers = pd.Series(np.nan, rows.index)
    for rule in tree.rules().splitlines():
        tests, answer = re.fullmatch(r"IF (.*) THEN amount = (\S+) .*", rule).groups()
        parts = (test.split(" ", 1) for test in tests.split(" AND "))
        met = np.all([holds(rows[name], condition) for name, condition in parts], axis=0)
        assert answers[met].isna().all()
        answers[met] = float(answer)
    return answers


@pytest.mark.quick
@pytest.mark.parametrize("target", [KIND, KIND == "a", AMOUNT], ids=["three", "two", "number"])
def test_a_tree_with_every_row_learns_them_all(target, tmp_path):
    kind = RandomForestRegressor if target is AMOUNT else RandomForestClassifier
    save_model(kind(1, bootstrap=False).fit(X[:40], target[:40]), tmp_path / "model")
    assert load_model(tmp_path / "model").score(X[:40], target[:40]) == pytest.approx(1)


@pytest.mark.parametrize("rows", [X, X[:5]], ids=["crowds", "stragglers"])
def test_the_forest_is_the_mean_of_its_rules(rows):
    noise = np.random.default_rng(0).normal(size=70)[np.arange(400) % 70]
    forest = RandomForestRegressor(3, max_features=2, min_samples_leaf=10)
    forest.fit(X, AMOUNT + 9 * noise)
    assert "town in {" in forest.tree().rules() + forest.tree(1).rules()
    expected = np.mean([by_rules(forest.tree(n), rows) for n in range(3)], axis=0)
    assert_allclose(forest.predict(rows), expected, rtol=1e-5, equal_nan=False)


def test_a_tree_reads_as_a_single_tree_does():
    rows = pd.DataFrame({"x": [1, 2, 8, 9, np.nan], "c": list("aaaaa")})
    forest = RandomForestClassifier(1, bootstrap=False).fit(rows, list("nnyyn"))
    assert forest.tree().outline().splitlines() == [
        "all rows: n (3 of 5)",
        "  x <= 5 or blank: n (3 of 3)",
        "  x > 5: y (2 of 2)",
    ]
    assert forest.tree().nodes()["gain"][0] == pytest.approx(0.48)
    assert "or blank" in draw(forest).svg
    assert "Tree 0 of 1" in draw(forest.tree(0)).svg
    with pytest.raises(InputError, match="has 1 tree,"):
        forest.tree(1)


def test_a_short_outline_is_the_top_of_the_whole():
    tree = RandomForestClassifier(1).fit(X, KIND).tree()
    top = [line for line in tree.outline().splitlines() if not line.startswith(" " * 8)]
    assert tree.outline(3).replace(" ...", "").splitlines() == top


@pytest.mark.parametrize("shared", [False, True])
def test_a_boosted_tree_names_the_class_of_its_steps(shared):
    model = learning.GradientBoostingClassifier(
        max_iter=1, early_stopping=False, shared_trees=shared
    )
    tree = model.fit(X, KIND).tree(0 if shared else 2)
    place = "abc".index(re.search("score of (.)", tree.title)[1])
    steps = model.decision_function(X)[:, place] - model._trees.baseline[place]
    leaves = tree.nodes().query("column.isna()")["prediction"]
    assert_allclose([steps.min(), steps.max()], [leaves.min(), leaves.max()])


def test_blanks_take_their_own_side_or_else_the_heavier():
    x = pd.DataFrame({"x": [1, 2, 3, np.nan, np.nan]})
    tree = RandomForestRegressor(1, bootstrap=False)
    assert "IF x is blank THEN value = 7" in tree.fit(x, [0, 0, 0, 7, 7]).tree().rules()
    assert tree.predict(pd.DataFrame({"x": [-1e308, np.nan]})).tolist() == [0, 7]
    assert "IF x > 2.5 or blank THEN value = 7" in tree.fit(x, [0, 0, 7, 7, 7]).tree().rules()
    assert tree.fit(x[:3], [0, 5, 5]).predict(x[3:]).tolist() == [5, 5]
    assert tree.fit(x[:3], [0, 5, 5], [9, 1, 1]).predict(x[3:]).tolist() == [0, 0]


def test_no_two_values_are_too_close_to_split():
    x = np.r_[np.random.default_rng(0).lognormal(0, 9, 20_000), 1, np.nextafter(1, 2)][:, None]
    y = np.argsort(np.argsort(x[:, 0])) % 1001.0
    assert_allclose(RandomForestRegressor(1, bootstrap=False).fit(x, y).predict(x), y)


def test_it_is_as_accurate_as_scikit_learns():
    for (rows, y), name in [
        (make_classification(2000, n_informative=8, n_classes=4, random_state=0), "Classifier"),
        (make_friedman1(1500, random_state=0), "Regressor"),
    ]:
        ours, theirs = (
            getattr(library, f"RandomForest{name}")(30, random_state=0)
            .fit(rows[1000:], y[1000:])
            .score(rows[:1000], y[:1000])
            for library in (learning, ensemble)
        )
        assert ours > theirs - 0.025


@pytest.mark.parametrize("classes", [2, 5])
def test_one_hot_columns_are_split_as_scikit_learn_splits_them(classes):
    rows, y = make_classification(300, n_informative=5, n_classes=classes, random_state=0)
    check = crosscheck(RandomForestClassifier(1, min_samples_leaf=9), 1.0 * (rows > 1), y)
    assert check.summary.loc["forest split", "verdict"] == "agrees"


def test_many_categories_are_split_into_sets():
    random = np.random.default_rng(0)
    codes, classes = random.integers(200, size=4000), random.integers(2, size=200)
    rows = pd.DataFrame({"code": codes})
    stump = RandomForestClassifier(1, max_depth=1, categorical=["code"])
    assert stump.fit(rows, classes[codes]).score(rows, classes[codes]) == 1


def test_an_id_is_never_split_on():
    forest = RandomForestClassifier(5).fit(X.assign(id=[f"n{n}" for n in range(400)]), KIND)
    assert forest.feature_importances_[-1] == 0


def test_no_class_is_impossible():
    forest = RandomForestClassifier(9).fit([[0]] * 30 + [[1]] * 10, [0] * 30 + [1] * 10)
    assert_allclose(forest.predict_proba([[0], [1]]), [[0.975, 0.025], [0.075, 0.925]])
    assert forest.tree().nodes()["correct"][1:].sum() == 40


def test_threads_and_blocks_change_nothing(monkeypatch):
    def answers():
        forest = RandomForestClassifier(40, oob_score=True).fit(X, KIND)
        return np.r_[forest.predict_proba(pd.concat([X] * 9)), forest.oob_decision_function_]

    with limits(threads=1):
        alone = answers()
    monkeypatch.setattr(tree_sum, "_MOST_CELLS", 100)
    with limits(threads=3):
        assert_array_equal(answers(), alone)


def test_out_of_bag_answers_are_of_the_trees_that_did_not_see_a_row(monkeypatch):
    samples, sample = [], growth._sample
    monkeypatch.setattr(growth, "_sample", lambda *x: samples.append(sample(*x)) or samples[-1])
    forest = RandomForestRegressor(3, max_depth=2, oob_score=True)
    with limits(threads=1), pytest.warns(UserWarning, match="that every tree saw"):
        forest.fit(X, AMOUNT)
    by_tree = pd.DataFrame([by_rules(forest.tree(n), X) for n in range(3)])
    expected = by_tree.where(np.array(samples) == 0).mean()
    assert_allclose(forest.oob_prediction_, expected, rtol=1e-5)
    errors = ((expected - AMOUNT) ** 2).mean() / AMOUNT[expected.notna()].var(ddof=0)
    assert forest.oob_score_ == pytest.approx(1 - errors, abs=1e-4)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, AMOUNT), "oob_score_")


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(),
        RandomForestClassifier(1, bootstrap=False),
        learning.BaggingClassifier(),
        learning.BaggingClassifier(n_estimators=1, bootstrap=False),
        learning.BaggingClassifier(learning.NaiveBayesClassifier()),
        learning.ID3Classifier(),
        learning.C45Classifier(),
    ],
    ids=repr,
)
def test_weights_move_the_probabilities(model):
    rows, y = np.zeros((500, 1)), np.repeat(["a", "b", "c"], [300, 100, 100])
    weights = np.where(y == "c", 0, 1e-5)
    for class_weight, share in [(None, 0.75), ("balanced", 0.5), ({"b": 9}, 0.25)]:
        model.set_params(class_weight=class_weight).fit(rows, y, weights)
        assert_allclose(model.predict_proba(rows[:1])[0], [share, 1 - share, 0], atol=0.015)


def test_adaboost_starts_from_the_class_weights():
    weighted = learning.AdaBoostClassifier(n_estimators=5, class_weight={"a": 4}).fit(X, KIND)
    by_row = learning.AdaBoostClassifier(n_estimators=5).fit(X, KIND, np.where(KIND == "a", 4, 1))
    assert_allclose(weighted.predict_proba(X), by_row.predict_proba(X))


def test_importances_find_the_column_that_matters():
    importances = RandomForestRegressor(10).fit(X, X["size"].fillna(0)).feature_importances_
    assert importances[0] > 0.95
    assert importances.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_estimators": 0}, "n_estimators"),
        ({"max_depth": -1}, "max_depth"),
        ({"min_samples_leaf": 0.1}, "min_samples_leaf"),
        ({"max_features": 99}, "max_features"),
        ({"max_samples": 2.0}, "max_samples"),
        ({"bootstrap": False, "oob_score": True}, "need bootstrap"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        RandomForestClassifier(**settings).fit(X, KIND)


@pytest.mark.parametrize(("trees", "rows"), [(10**12, 10), (300_000, 30_000)])
def test_a_forest_too_large_to_hold_is_refused(trees, rows):
    x = np.random.default_rng(0).normal(size=(rows, 1))
    RandomForestRegressor(1).fit(x[:5], x[:5, 0])
    assert_refused_quickly(lambda: RandomForestRegressor(trees).fit(x, x[:, 0]), "n_estimators")


def test_many_classes_take_little_room(tmp_path):
    x = np.random.default_rng(0).normal(size=(2000, 3))
    forest = RandomForestClassifier(10).fit(x, np.arange(2000) % 50)
    save_model(forest, path := tmp_path / "model")
    assert path.stat().st_size < 12 * len(forest._trees.nodes.column)


@pytest.mark.parametrize(
    ("field", "among", "value"),
    [
        ("link", "splits", 0),
        ("link", "splits", 10**6),
        ("link", "leaves", -1),
        ("link", "leaves", 10**6),
        ("column", "splits", 7),
        ("column", "splits", -1),
        ("column", "leaves", -2),
        ("threshold", "sets", 8e6),
        ("threshold", "sets", -8),
        ("threshold", "sets", np.nan),
        ("weight", "leaves", 0),
        ("values", "all", np.nan),
        ("roots", "all", 5),
        ("output", "all", 1),
        ("is_category", "all", True),
    ],
)
def test_a_damaged_forest_is_refused(field, among, value, tmp_path):
    forest = RandomForestClassifier(2).fit(X, KIND)
    nodes = forest._trees.nodes
    is_split = nodes.column >= 0
    chosen = {"splits": is_split, "leaves": ~is_split, "all": [True]}
    chosen["sets"] = is_split & nodes.is_category[nodes.column]
    getattr(nodes, field)[np.argmax(chosen[among])] = value
    save_model(forest, tmp_path / "model")
    with pytest.raises(FileError, match="not a sound model"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize(
    ("model", "checks"),
    [
        (RandomForestRegressor(2), {"forest split", "forest leaf"}),
        (learning.GradientBoostingRegressor(max_iter=2), {"boosted split", "boosted rounds"}),
    ],
    ids=["forest", "boosting"],
)
def test_the_cross_check_finds_trees_that_were_grown_wrongly(model, checks, monkeypatch):
    assert crosscheck(model.fit(X, AMOUNT), X, AMOUNT).ok
    learn = type(model)._learn

    def careless(self, table, target):
        learn(self, table, target._replace(values=target.values + 2 * (np.arange(len(table)) % 3)))

    monkeypatch.setattr(type(model), "_learn", careless)
    assert checks <= set(crosscheck(model, X, AMOUNT).disagreements["check"])
