"""Logistic and linear regression, against scikit-learn and published answers."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from tables import messy
from threadpoolctl import threadpool_info, threadpool_limits

from priorly.datasets import InputError, NotConverged, PriorlyWarning
from priorly.learning import LinearRegression, LogisticRegression, load_model, save_model
from priorly.reasoning import limits
from priorly.reports import crosscheck


def numbers(rows, columns, classes=0, seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    z = X[:, 0] - X[:, 1] + noise * random.logistic(size=rows)
    X = X * np.arange(1, columns + 1) + 100
    return X, pd.qcut(z, classes, labels=False) if classes else 10 * z


def reviews(rows=200, seed=0):
    random = np.random.default_rng(seed)
    liked = random.random(rows) < 0.5
    words = [f"word{n}" for n in range(300)]
    verdicts = np.where(liked ^ (random.random(rows) < 0.1), "Great", "awful")
    texts = [" ".join([verdict, *random.choice(words, 8)]) for verdict in verdicts]
    return pd.Series(texts, name="review"), liked


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_logistic_regression_is_scikit_learns(classes, l1_ratio):
    X, y = numbers(150, 6, classes)
    ours = LogisticRegression(C=0.2, l1_ratio=l1_ratio, tol=1e-6).fit(X, y)
    scaled = StandardScaler().fit_transform(X)
    peer = linear_model.LogisticRegression(C=0.2, l1_ratio=l1_ratio, solver="saga", tol=1e-9)
    peer.set_params(max_iter=10_000, random_state=0).fit(scaled, y)
    assert np.allclose(ours.predict_proba(X), peer.predict_proba(scaled), atol=1e-4)
    if (classes, l1_ratio) != (4, 1):  # Those coefficients are not unique.
        assert np.allclose(ours.coef_ * X.std(axis=0), peer.coef_, atol=1e-3)
        assert np.array_equal(ours.coef_ == 0, peer.coef_ == 0)


@pytest.mark.parametrize("shape", [(100, 6), (40, 1500)])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_linear_regression_is_scikit_learns(shape, l1_ratio):
    X, y = numbers(*shape)
    ours = LinearRegression(alpha=5, l1_ratio=l1_ratio, tol=1e-6).fit(X, y)
    net = linear_model.ElasticNet(5 / len(y), l1_ratio=l1_ratio, tol=1e-10, max_iter=10_000)
    peer = net if l1_ratio else linear_model.Ridge(5)
    peer.fit(StandardScaler().fit_transform(X), y / y.std())
    assert np.allclose(ours.coef_ * X.std(axis=0) / y.std(), peer.coef_, atol=1e-4)


def test_hours_of_study_give_the_published_coefficients():
    """The worked example in Wikipedia's article on logistic regression."""
    hours = np.r_[np.arange(2, 8), np.arange(7, 15), np.arange(16, 21), 22] / 4
    passed = list(map(int, "00000010101010111111"))
    model = LogisticRegression(C=np.inf).fit(hours[:, None], passed)
    assert model.coefficients()["coefficient"].round(4).tolist() == [-4.0777, 1.5046]


@pytest.mark.quick
def test_least_squares_has_the_textbooks_coefficients_for_categories_dates_and_blanks():
    X, _, y = messy(60)
    X, day = X[["size", "colour", "day"]], (X["day"] - X["day"].min()).dt.days
    plain = {
        ("(intercept)", ""): 1,
        ("size", ""): X["size"].fillna(X["size"].mean()),
        ("size", "(blank)"): X["size"].isna(),
        **{("colour", name): X["colour"] == name for name in ("green", "grey", "red")},
        ("colour", "(blank)"): X["colour"].isna(),
        ("day", f"days since {X['day'].min().date()}"): day.fillna(day.mean()),
        ("day", "(blank)"): day.isna(),
    }
    expected = np.linalg.lstsq(pd.DataFrame(plain).to_numpy(float), y)[0]
    found = LinearRegression(alpha=0).fit(X, y).coefficients()["coefficient"]
    assert found["colour", "blue"] == 0
    assert found.drop(("colour", "blue")).to_dict() == pytest.approx(
        dict(zip(plain, expected, strict=True)), rel=1e-9
    )


def test_least_squares_keeps_its_digits_on_nearly_collinear_columns():
    year = np.arange(1950.0, 2000)
    model = LinearRegression(alpha=0).fit(np.c_[year, year**2], 3 - 2 * year + year**2 / 1000)
    assert model.coef_ == pytest.approx([-2, 0.001], rel=1e-8)


@pytest.mark.quick
def test_the_lasso_drops_a_useless_column():
    X, y = numbers(30, 3, noise=0.1)
    assert (LinearRegression(alpha=2, l1_ratio=1).fit(X, y).coef_ == 0).tolist() == [0, 0, 1]


def test_odds_ratios_are_those_of_the_table():
    X = pd.DataFrame({"smokes": ["no"] * 3 + ["yes"] * 3})
    model = LogisticRegression(C=np.inf).fit(X, list("abcabc"), [8, 4, 1, 2, 3, 5])
    ratios = model.coefficients(against="a")["odds_ratio"].loc["smokes", "yes"]
    assert ratios.to_dict() == pytest.approx({"a": 1, "b": 3, "c": 20})
    model.fit(X, list("abbabb"), [8, 4, 1, 2, 3, 5])
    assert model.coefficients("b")["odds_ratio"]["smokes", "yes"] == pytest.approx(5 / 32)


def test_a_fit_that_means_little_says_so():
    X, y = numbers(100, 3, 2)
    with pytest.warns(NotConverged, match="Raise max_iter from 1"):
        assert not LogisticRegression(max_iter=1).fit(X, y).converged_
    for separating in (y + X[:, 0] / 100, y * (X[:, 0] > 101)):  # wholly, and in part
        with pytest.warns(NotConverged, match="separated perfectly"):
            assert not LogisticRegression(C=np.inf).fit(np.c_[X, separating], y).converged_
    frame = pd.DataFrame(X, columns=list("abc")).assign(total=X.sum(axis=1))
    with pytest.warns(PriorlyWarning, match="follow from others.*'total'"):
        model = LinearRegression(alpha=0).fit(frame, y)
    assert np.allclose(model.predict(frame), linear_model.LinearRegression().fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("rows", "columns", "noise"), [(40, 15, 1), (60, 1500, 1), (200, 4, 0), (100, 20, 100)]
)
def test_the_default_penalty_is_near_the_best(rows, columns, noise):
    X, y = numbers(rows + 400, columns, 2, noise=noise)

    def loss(C):
        model = LogisticRegression(C=C).fit(X[:rows], y[:rows])
        return log_loss(y[rows:], model.predict_proba(X[rows:]))

    assert loss("auto") < min(map(loss, 10.0 ** np.arange(-4, 3))) + 0.03


@pytest.mark.parametrize("classes", [2, 3])
def test_a_long_table_gives_one_answer_on_any_threads(classes):
    X, y = numbers(70_000, 3, classes)
    X = pd.DataFrame(X).assign(rare=np.where(np.arange(len(y)) % 1000 == 7, "yes", "no"))
    with limits(threads=1):
        alone = LogisticRegression(C=1).fit(X, y)
    assert np.array_equal(alone.coef_, LogisticRegression(C=1).fit(X, y).coef_)
    plain = np.c_[StandardScaler().fit_transform(X[[0, 1, 2]]), pd.get_dummies(X["rare"])]
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-9).fit(plain, y)
    assert np.allclose(alone.predict_proba(X), peer.predict_proba(plain), atol=2e-3)


def test_fits_that_overlap_give_blas_its_threads_back():
    X, y = numbers(200, 3, 2)
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: LogisticRegression().fit(X, y), range(12)))
        assert threadpool_info() == before


def test_words_are_scikit_learns_tf_idf_in_any_form():
    texts, liked = reviews()
    vectoriser = TfidfVectorizer(sublinear_tf=True).fit(texts[:150])
    peer = linear_model.LogisticRegression(C=3, tol=1e-9, max_iter=1000)
    peer.fit(vectoriser.transform(texts[:150]), liked[:150])
    expected = peer.predict_proba(vectoriser.transform(texts[150:]))
    for form in (lambda x: x, list, np.array, pd.Series.to_frame):
        model = LogisticRegression(C=3).fit(form(texts[:150]), liked[:150])
        assert np.allclose(model.predict_proba(form(texts[150:])), expected, atol=1e-3)
    assert model.coefficients()["coefficient"].idxmax() == ("review", "great")
    assert model.predict(["GREAT!", "awful", "great"]).tolist() == [True, False, True]


def test_texts_without_an_index_pair_with_a_shuffled_target_by_position():
    texts, liked = reviews(40)
    y = pd.Series(liked, np.arange(40)[::-1])
    expected = LogisticRegression().fit(texts, liked).predict_proba([None, "great"])
    model = LogisticRegression().fit(texts.tolist(), y)
    assert np.allclose(model.predict_proba([None, "great"]), expected)
    assert np.allclose(model.predict_proba([None]), expected[:1])
    assert np.allclose(
        model.fit(texts.to_frame().to_numpy(), y).predict_proba([None]), expected[:1]
    )


def test_the_default_penalty_on_words_follows_how_much_they_tell():
    texts, liked = reviews()
    telling, idle = (LogisticRegression().fit(texts, y).C_ for y in (liked, np.roll(liked, 1)))
    assert telling > 2 > idle


@pytest.mark.parametrize("target", ["two", "three", "number"])
def test_words_beside_columns_explain_save_and_cross_check(target, tmp_path):
    X, kind, amount = messy(200)
    texts, liked = reviews()
    X = X.assign(review=texts.mask(texts.index % 9 == 0), title=texts.str[:5])
    y = {"two": liked, "three": kind, "number": amount + 5 * liked}[target]
    model = (LinearRegression if target == "number" else LogisticRegression)().fit(X, y)
    assert {"great", "(blank)"} < set(model.coefficients().loc["review"].index)
    assert list(model.coefficients().loc["title"].index) == ["Great", "awful"]
    score = getattr(model, "decision_function", model.predict)
    for row in range(10):
        terms = model.explain(X[row : row + 1]).drop(
            columns=["value", "coefficient"], errors="ignore"
        )
        assert np.allclose(terms.sum(), score(X[row : row + 1]))
    save_model(model, tmp_path / "model.priorly")
    assert np.array_equal(load_model(tmp_path / "model.priorly").predict(X), model.predict(X))
    assert crosscheck(model, X, y).ok
    model._weights = 1.2 * model._weights
    assert not crosscheck(model, X, y).ok


def test_a_blank_that_training_lacked_is_an_average_cell():
    X = pd.DataFrame({"size": [1.0, 2, 3, 6], "colour": list("rrrg")})
    model = LinearRegression().fit(X, [1, 2, 4, 9])
    assert model.predict(pd.DataFrame({"size": [None], "colour": [None]})) == pytest.approx([4])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(C=0), "C, unless it is 'auto', must be a number above 0"),
        (LinearRegression(alpha=-1), "alpha, unless it is 'auto', must be a number of 0 or more"),
        (LinearRegression(l1_ratio=2), "l1_ratio must be a number from 0 to 1"),
        (LinearRegression(text=["review"]), "review"),
    ],
)
def test_bad_settings_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit([[1], [2]], [0, 1])
