"""Contributions add up to each answer, and are the Shapley values that brute force gives."""

import itertools
import math
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from saved_models import CASES, make_table, scores
from scipy.special import expit, logit, softmax
from sklearn.base import is_regressor
from tables import messy

from priorly import learning as pl
from priorly.datasets._base.errors import InputError, TooLarge, UnseenCategory
from priorly.learning.attribution.additive import mean_slopes
from priorly.learning.trees.structures import IS_BLANK, LEAF, OTHERS
from priorly.reasoning import limits

X, KIND, AMOUNT = messy(150, seed=3, blanks=0.15)
X = X.drop(columns="day").set_axis(range(300, 0, -2))
KIND, AMOUNT = KIND.set_axis(X.index), AMOUNT.set_axis(X.index)
NOISY = KIND.where(np.random.default_rng(0).random(len(X)) < 0.7, "a")


def shapley(worth, count):
    """From the worth of every coalition. The last is that of the empty one."""
    worth, values = cache(worth), []
    for player in range(count):
        others = [x for x in range(count) if x != player]
        values.append(
            sum(
                (worth(frozenset([*some, player])) - worth(frozenset(some)))
                / (count * math.comb(count - 1, size))
                for size in range(count)
                for some in itertools.combinations(others, size)
            )
        )
    return np.array([*values, worth(frozenset())])


def tree_worth(model, row, known, as_votes=False):
    """A column that is not known sends the row down every branch, by the training weights."""
    tree, table = model._tree, model._read_rows(row)
    nodes, schema = tree.nodes, table.schema
    values = np.eye(tree.values.shape[1])[tree.values.argmax(axis=1)] if as_votes else tree.values

    def expected(node):
        if (column := nodes.column[node]) == LEAF:
            return values[node]
        children = nodes.first_child[node] + np.arange(nodes.n_children[node])
        is_number, threshold = schema.numeric[column], nodes.threshold[node]
        cell = (table.numbers if is_number else table.codes)[schema.slots[column], 0]
        is_blank = np.isnan(cell) if is_number else cell < 0
        if schema.names.labels[column] not in known or (is_blank and threshold != IS_BLANK):
            return sum(nodes.weight[x] * expected(x) for x in children) / nodes.weight[node]
        if threshold == IS_BLANK:
            return expected(children[int(not is_blank)])
        if not np.isnan(threshold):
            return expected(children[int(cell > threshold if is_number else cell != threshold)])
        branches = dict(zip(nodes.branch[children], children, strict=True))
        child = branches.get(cell, branches.get(OTHERS))
        return values[node] if child is None else expected(child)

    return expected(0)


def brute_force(worth, rows):
    """By row, column and output. `worth` takes a row and the names of its known columns."""
    names = rows.columns
    return np.array(
        [
            shapley(lambda some, row=rows[i : i + 1]: worth(row, names[list(some)]), len(names))
            for i in range(len(rows))
        ]
    )


@pytest.mark.parametrize("name", CASES)
def test_every_model_adds_up_to_its_answer(name):
    table, case = make_table(), CASES[name]
    model, (rows, _) = case.fitted(table), case.rows(table[:6])
    found, answers = model.contributions(rows, n_samples=4), scores(model, rows)
    if answers.ndim == 2:
        labels = model.predict(rows) if found.attrs["label"] is None else [found.attrs["label"]] * 6
        answers = answers[np.equal.outer(labels, model.classes_)]
    np.testing.assert_allclose(found.sum(axis=1), answers, atol=1e-9)
    assert found.columns.tolist() == [*model.all_states, "baseline"]
    alone = model.contributions(case.rows(table[4:5])[0], n_samples=4)
    np.testing.assert_allclose(alone, found[4:5], atol=1e-7)
    assert model.reasons(rows, 2)["reason 1"].notna().all()


@pytest.mark.parametrize(
    "model",
    [
        pl.ID3Classifier(),
        pl.ID3Classifier(criterion="gini", binary_splits=True),
        pl.C45Classifier(pruning=None, categorical=["count"]),
    ],
    ids=repr,
)
def test_a_tree_gives_the_shapley_values_of_brute_force(model):
    model.fit(X[:100], NOISY[:100], np.arange(100) % 3 + 0.5)
    rows = X[100:112]
    expected = brute_force(lambda *given: tree_worth(model, *given), rows)
    for place, label in enumerate("abc"):
        found = model.contributions(rows, label=label)
        np.testing.assert_allclose(found, expected[..., place], atol=1e-12)


@pytest.mark.quick
def test_a_small_tree_gives_the_shapley_values_of_brute_force():
    rows = X[["size", "colour", "count"]]
    model = pl.TreeRegressor(max_depth=4, binary_splits=False).fit(rows[:30], AMOUNT[:30])
    expected = brute_force(lambda *given: tree_worth(model, *given), rows[:3])
    np.testing.assert_allclose(model.contributions(rows[:3]), expected[..., 0], atol=1e-10)


def test_a_test_for_blanks_below_another_of_the_same_column():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(0, 4, (200, 3)), columns=list("abc"))
    rows = rows.mask(random.random(rows.shape) < 0.2)
    target = 9 * (rows["a"] < 1) + 2 * rows["a"].isna() * rows["b"].fillna(1) + rows["c"].isna()
    model = pl.TreeRegressor().fit(rows, target)
    assert (model._tree.nodes.threshold[1:] == IS_BLANK).any()
    expected = brute_force(lambda *given: tree_worth(model, *given), rows[:25])
    np.testing.assert_allclose(model.contributions(rows[:25]), expected[..., 0], atol=1e-11)


def test_bagging_and_adaboost_give_the_shapley_values_of_brute_force():
    bag = pl.BaggingClassifier(n_estimators=3, max_features=3).fit(X, NOISY)
    expected = brute_force(lambda *x: sum(tree_worth(t, *x) for t in bag.estimators_) / 3, X[:3])
    np.testing.assert_allclose(bag.contributions(X[:3], label="b"), expected[..., 1], atol=1e-12)

    boost = pl.AdaBoostClassifier(pl.ID3Classifier(max_depth=2), n_estimators=3)
    members = boost.fit(X, NOISY == "a").estimators_
    votes = brute_force(
        lambda *x: boost.estimator_weights_ @ [tree_worth(t, *x, True) for t in members], X[:3]
    )
    found = boost.contributions(X[:3], raw=True)
    np.testing.assert_allclose(found, votes[..., 1] - votes[..., 0], atol=1e-12)
    assert found.columns.name == "log-odds of kind=True"


def test_naive_bayes_is_measured_from_knowing_nothing():
    model = pl.NaiveBayesClassifier().fit(X, KIND == "a")

    def log_odds(row, known):
        return logit(model.predict_proba(row[known].reindex(columns=X.columns))[0, 1])

    found = model.contributions(X[:2], raw=True)
    np.testing.assert_allclose(found, brute_force(log_odds, X[:2]), atol=1e-8)


def test_a_class_that_naive_bayes_rules_out():
    rows = pd.DataFrame({"mark": list("uuvv"), "size": list("sltl")})
    model = pl.NaiveBayesClassifier(alpha=0).fit(rows, list("aabb"))
    found = model.contributions(rows)
    np.testing.assert_allclose(found.sum(axis=1), [0, 0, 1, 1], atol=1e-12)
    np.testing.assert_allclose(found.loc[1], [-0.5, 0, 0.5], atol=1e-12)


def test_two_classes_are_rescaled_through_the_link_and_the_calibration():
    model = pl.CalibratedClassifier(pl.NaiveBayesClassifier(), cv=3)
    model.fit(X.assign(copy=X["size"], again=X["size"]), NOISY == "a")
    rows = X.assign(copy=X["size"], again=X["size"])[:20]
    found, raw = model.contributions(rows), model.contributions(rows, raw=True)
    assert model.calibrated_
    own = model.estimator_.predict_proba(rows)[:, 1]
    np.testing.assert_allclose(expit(raw.sum(axis=1)), own)
    terms, change = raw.iloc[:, :-1], model.predict_proba(rows)[:, 1] - found["baseline"]
    expected = terms.mul(change / terms.sum(axis=1), axis=0)
    np.testing.assert_allclose(found.iloc[:, :-1], expected, atol=1e-10)


def test_many_classes_take_the_mean_gradient_along_the_path():
    random = np.random.default_rng(0)
    start, ends = random.normal(size=4), random.normal(size=(5, 4)) * [[0], [1], [3], [9], [30]]
    path = start + np.linspace(0, 1, 4001)[:, None, None] * (ends - start)
    shares = softmax(path, axis=2)
    gradients = shares[..., [2]] * (np.eye(4)[2] - shares)
    slopes = mean_slopes(lambda x: softmax(x, axis=1), start, ends, np.eye(4)[[2] * 5])
    np.testing.assert_allclose(slopes, np.trapezoid(gradients, dx=1 / 4000, axis=0), atol=2e-4)


def test_the_result_says_what_it_explains():
    model = pl.ID3Classifier(max_depth=2).fit(X, KIND)
    found = model.contributions(X)
    assert found.index.equals(X.index)
    assert (found.columns.name, found.attrs["label"]) == ("P(predicted kind)", None)
    assert model.contributions(X, label="b").columns.name == "P(kind=b)"
    two = KIND.where(KIND == "a", "z")
    ruled = pl.CalibratedClassifier(model, recall=0.9, positive="a", cv=2).fit(X, two)
    found = ruled.contributions(X)
    assert found.attrs == {"label": "a", "scale": "probability", "exact": True}
    np.testing.assert_allclose(found.sum(axis=1), ruled.predict_proba(X)[:, 0])
    found = pl.KNNRegressor().fit(X, AMOUNT).contributions(X[:1])
    assert (found.columns.name, found.attrs["exact"]) == ("predicted amount, estimated", False)


def test_a_column_named_baseline_keeps_its_name():
    rows = X.rename(columns={"size": "baseline", "count": "(baseline)"})
    found = pl.TreeRegressor(max_depth=2).fit(rows, AMOUNT).contributions(rows[rows.columns[::-1]])
    assert found.columns.tolist() == [*rows.columns, "((baseline))"]
    np.testing.assert_allclose(found["((baseline))"], AMOUNT.mean())


def test_threads_change_nothing():
    model = pl.BaggingClassifier(n_estimators=8).fit(X, NOISY)
    rows = pd.concat([X] * 5)
    with limits(threads=1):
        alone = model.contributions(rows)
    with limits(threads=3):
        np.testing.assert_array_equal(model.contributions(rows), alone)


@pytest.mark.parametrize("model", [pl.ID3Classifier(), pl.KNNClassifier()], ids=repr)
def test_bad_requests_are_refused(model):
    model.fit(X, KIND)
    with pytest.raises(InputError, match="'d'"):
        model.contributions(X, label="d")
    with pytest.raises(InputError, match="lacks columns"):
        model.contributions(X.drop(columns="size"))
    with limits(seconds=1e-7), pytest.raises(TooLarge, match="Explaining 150 rows would take"):
        model.contributions(X)
    with pytest.raises(InputError, match="takes no label"):
        pl.TreeRegressor().fit(X, AMOUNT).contributions(X, label="a")


@pytest.mark.parametrize(
    "model", [pl.ID3Classifier(), pl.KNNClassifier(), pl.NaiveBayesClassifier()], ids=repr
)
def test_other_frames_and_no_rows(model):
    import dask.dataframe as dd
    import polars

    rows = X[["size", "colour"]].reset_index(drop=True)[:20]
    expected = model.fit(rows, KIND[:20].to_numpy()).contributions(rows)
    np.testing.assert_allclose(model.contributions(polars.from_pandas(rows)), expected)
    spread = dd.from_pandas(rows, 2)
    np.testing.assert_allclose(model.contributions(spread).compute(), expected)
    assert model.reasons(spread).compute().equals(model.reasons(rows))
    assert model.contributions(rows[:0]).shape == model.reasons(rows[:0]).shape == (0, 3)


def test_reasons_support_the_decision():
    rows = pd.DataFrame(itertools.product([30, 81.5], ["no", "yes"]), columns=["age", "smokes"])
    ill = [row < 2 * (1 + 4 * (i >= 2) + 2 * (i % 2)) for row in range(20) for i in range(4)]
    model = pl.ID3Classifier().fit(pd.concat([rows] * 20, ignore_index=True), ill)
    assert model.predict_proba(rows)[:, 1].round(9).tolist() == [0.1, 0.3, 0.5, 0.7]
    assert model.reasons(rows, 2).fillna("").to_numpy().tolist() == [
        ["age = 30 (-0.20)", "smokes = no (-0.10)"],
        ["age = 30 (-0.20)", ""],
        ["smokes = no (-0.10)", ""],
        ["age = 81.5 (+0.20)", "smokes = yes (+0.10)"],
    ]
    assert model.reasons(rows, 1, label=True)["reason 1"].tolist()[:3] == [
        "nothing raises it from the baseline of 0.4",
        "smokes = yes (+0.10)",
        "age = 81.5 (+0.20)",
    ]


def test_reasons_state_odd_cells_plainly():
    rows = pd.DataFrame({"=job": ["a\nb", "c", None] * 5})
    model = pl.TreeRegressor().fit(rows, [0, 10_000, 50_000] * 5)
    with warnings.catch_warnings(record=True, action="always") as noted:
        found = model.reasons(pd.DataFrame({"=job": ["a\nb", None, "new"]}), 1)
    assert [x.category for x in noted].count(UnseenCategory) == 1
    assert found["reason 1"].tolist() == [
        "column =job = a b (-20,000)",
        "column =job is blank (+30,000)",
        "column =job = new, taken as blank (+30,000)",
    ]


def test_the_reasons_of_a_text_are_its_words():
    texts = ["win a prize now", "win cash now", "lunch now", "see you at lunch"]
    labels = ["spam", "spam", "ham", "ham"]
    found = pl.TextNaiveBayesClassifier().fit(texts, labels).reasons(["Lunch? Win a prize, win"], 3)
    assert found.iloc[0].str.split(r" \(\+").str[0].dropna().tolist() == [
        'text has "win"',
        'text has "prize"',
    ]
    rows = pd.DataFrame({"title": texts, "body": ["cash", None, "you", "you see"], "size": 1})
    model = pl.TextNaiveBayesClassifier(text=["title", "body"]).fit(rows, labels)
    found = model.reasons(rows[:1], 2).iloc[0].str.split(r" \(\+").str[0]
    assert found.tolist() == ['title has "win", "prize", "now"', 'body has "cash"']


def sum_worth(model, row, known):
    """As `tree_worth`, of a forest or a boosted model. A date is known with its parts."""
    trees, schema = model._trees, model.schema_
    nodes, cells = trees.nodes, trees.cells(model._read_rows(row))[:, 0]

    def expected(node):
        column, left = nodes.column[node], nodes.link[node]
        if column == LEAF:
            return nodes.values[left]
        if schema.names.labels[schema.sources[column]] not in known:
            return sum(nodes.weight[x] * expected(x) for x in (left, left + 1)) / nodes.weight[node]
        if np.isnan(cell := cells[column]):
            return expected(left + nodes.blank_right[node])
        if nodes.is_category[column]:
            bits = np.unpackbits(nodes.sets, bitorder="little")
            return expected(left + bits[int(nodes.threshold[node] + cell)])
        return expected(left + (cell > nodes.threshold[node]))

    total = trees.baseline.copy()
    for root, first in zip(nodes.roots, nodes.output, strict=False):
        total[first : first + nodes.values.shape[1]] += expected(root)
    return total


@pytest.mark.parametrize(
    "model",
    [
        pl.RandomForestClassifier(3),
        pl.GradientBoostingClassifier(max_iter=2, min_samples_leaf=3, early_stopping=False),
    ],
    ids=["forest", "boosting"],
)
def test_a_sum_of_trees_gives_the_shapley_values_of_brute_force(model):
    days = 7 * (np.arange(len(X)) % 40) + (NOISY == "b")
    rows = X.drop(columns="shape").assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    )
    assert model.fit(rows, NOISY).schema_.parts
    expected = brute_force(lambda *given: sum_worth(model, *given), rows[:4])
    found = model.contributions(rows[:4], label="c", raw=True)
    np.testing.assert_allclose(found, expected[..., 2], atol=1e-12)


def background_worth(predict, background):
    """The mean answer, with the known columns put into each background row."""
    return lambda row, known: predict(
        background.assign(**{x: row[x].array.repeat(len(background)) for x in known})
    ).mean()


@pytest.mark.parametrize(
    "model",
    [pl.LinearRegression(), pl.DeltaRuleRegressor(), pl.LogisticRegression(), pl.Perceptron()],
    ids=repr,
)
def test_a_linear_model_is_measured_from_its_training_rows(model):
    rows, is_number = X[["size", "colour", "flag"]], is_regressor(model)
    with warnings.catch_warnings(action="ignore"):
        model.fit(rows, AMOUNT if is_number else KIND == "a")
    worth = background_worth(model.predict if is_number else model.decision_function, rows)
    found = model.contributions(rows[:5], raw=True)
    np.testing.assert_allclose(found, brute_force(worth, rows[:5]), atol=1e-9)


def test_estimates_come_near_the_shapley_values_of_brute_force():
    rows = pd.DataFrame(
        itertools.product(["a", "b"], [0, 1, 1], [2, 5], [0, 1]), columns=list("pqrs")
    )
    target = (rows["p"] == "a") * rows["q"] * rows["r"] + rows["s"]
    model = pl.KNNRegressor(1).fit(rows, target)
    expected = brute_force(background_worth(model.predict, rows), rows[10:13])
    errors = [
        abs(model.contributions(rows[10:13], n_samples=n) - expected).max(axis=None)
        for n in (8, 4000)
    ]
    assert errors[1] < 0.1 < errors[0]
    first, again, other = (model.contributions(rows, random_state=x) for x in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_a_model_without_a_profile_is_compared_with_a_blank_row():
    model = pl.KNNRegressor().fit(X, AMOUNT)
    model._profile = None
    found, blank = model.contributions(X[:3]), model.predict(X[:0].reindex([0]))[0]
    np.testing.assert_allclose(found["baseline"], blank)
    np.testing.assert_allclose(found.sum(axis=1), model.predict(X[:3]))


def test_the_words_of_a_regression():
    rows = pd.DataFrame({"note": ["roof leaks badly", "roof is new", "new door", None] * 9})
    rows["rooms"] = np.arange(36) % 3
    model = pl.LinearRegression(text=["note"]).fit(rows, rows["rooms"] + [-50, 9, 9, 0] * 9)
    found = model.reasons(rows[[True, False, False, True] + [False] * 32], 2).to_numpy()
    assert found[0, 0].startswith(('note has "leaks", "badly"', 'note has "badly", "leaks"'))
    assert found[0, 1].startswith("rooms = 0 (-")
    assert found[1, 0].startswith("note is blank (+")
