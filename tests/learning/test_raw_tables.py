import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV

from priorly.datasets import InputError, PriorlyWarning
from priorly.learning import ID3Classifier, NaiveBayesClassifier

X = pd.DataFrame({"colour": ["blue"] * 4 + ["red"] * 4, "size": [1, 2, 3, 4] * 2})
Y = pd.Series(["no"] * 4 + ["yes"] * 4)


@pytest.fixture(params=[ID3Classifier, NaiveBayesClassifier])
def model(request):
    return request.param()


def test_an_unseen_category_is_a_blank_with_one_warning(model):
    with pytest.warns(PriorlyWarning, match="'green'") as caught:
        shares = model.fit(X, Y).predict_proba(X.assign(colour="green"))
    assert_allclose(shares, 0.5)
    assert [warning.filename for warning in caught] == [__file__]


def test_columns_match_by_name_and_labels_by_text(model):
    expected = model.fit(X, Y).predict_proba(X)
    other = pd.DataFrame(
        {"extra": 0, "SIZE": X["size"].astype(str), "colour": X["colour"].str.upper()}
    )
    assert_allclose(model.predict_proba(other), expected)
    with pytest.raises(InputError, match=r"lacks columns.*'size'"):
        model.predict(X[["colour"]])


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_dtypes_and_row_order_do_not_matter(model, dtype):
    expected = model.fit(X, Y).predict_proba(X)
    other = X.astype({"colour": dtype, "size": "Int64"})
    assert_allclose(model.fit(other[::-1], Y[::-1].astype(dtype)).predict_proba(other), expected)


@pytest.mark.parametrize("labels", [[False, True], [3, -1], ["b", "a"], [2.0, 1.0]])
def test_predictions_are_the_labels_given(model, labels):
    y = np.repeat(labels, 4).tolist()
    predicted = model.fit(X, y).predict(X).tolist()
    assert predicted == y
    assert type(predicted[0]) is type(y[0])


def test_numbers_can_be_named_as_categories(model):
    model.set_params(categorical=["size"]).fit(X, Y)
    with pytest.warns(PriorlyWarning, match="9 in 'size'"):
        model.predict(X.assign(size=9))


@pytest.mark.parametrize(
    ("rows", "target", "message"),
    [
        (X, Y.mask(Y.index == 5), "blank.*row 5"),
        (X, Y[:3], "8 rows but 3"),
        (X, "colour", "not its name"),
        (X.assign(size=np.inf), Y, "'size', row 0: inf"),
        (X.set_axis(["a", "a"], axis=1), Y, "'a' occurs twice"),
        (X[:0], Y[:0], "at least one row"),
    ],
)
def test_bad_input(model, rows, target, message):
    with pytest.raises(InputError, match=message):
        model.fit(rows, target)


def test_a_target_in_another_order_is_pointed_out(model):
    with pytest.warns(PriorlyWarning, match="different orders"):
        model.fit(X[::-1], Y)


def test_grid_search():
    search = GridSearchCV(ID3Classifier(), {"max_depth": [0, 1]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"max_depth": 1}


def test_scoring_against_a_misaligned_target_is_pointed_out(model):
    with pytest.warns(PriorlyWarning, match="different orders"):
        model.fit(X, Y).score(X[::-1], Y)
    with pytest.warns(PriorlyWarning, match="different orders"):
        model.fit(X[:6], Y[2:])


def test_dates_are_not_mixed_up_with_numbers(model):
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=8)})
    with pytest.raises(InputError, match="held dates"):
        model.fit(days, Y).predict(pd.DataFrame({"day": [2020]}))
    assert "day <= 2020-01-04 12:00:00" in ID3Classifier().fit(days, Y).rules()
