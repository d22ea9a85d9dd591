import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import is_regressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from tables import messy

from priorly.datasets import InputError, PriorlyWarning
from priorly.learning import ID3Classifier
from priorly.learning.catalogue import CLASSIFIERS, REGRESSORS

X = pd.DataFrame({"colour": ["blue"] * 4 + ["red"] * 4, "size": [1, 2, 3, 4] * 2})
Y = pd.Series(["no"] * 4 + ["yes"] * 4)


SYMMETRIC = ["id3", "c45", "naive-bayes", "bayes-net", "knn", "nearest-mean", "svm", "adaboost"]


@pytest.fixture(params=[name for name, entry in CLASSIFIERS.items() if not entry.needs_text])
def model(request):
    return CLASSIFIERS[request.param].make()


def scores(model, rows):
    return getattr(model, "predict_proba", getattr(model, "decision_function", None))(rows)


@pytest.mark.parametrize(
    "entry", [*CLASSIFIERS.values(), *REGRESSORS.values()], ids=lambda x: x.title
)
def test_every_kind_of_column_in_a_pipeline_and_a_grid_search(entry):
    rows, kind, amount = messy(240)
    model = entry.make()
    y = amount if is_regressor(model) else kind
    setting = next(iter(model.get_params()))
    search = GridSearchCV(
        Pipeline([("model", model)]), {f"model__{setting}": [getattr(model, setting)]}, cv=3
    )
    rows["note"] = "see the file on " + (kind * 2).sample(frac=1, random_state=0).to_numpy()
    assert search.fit(rows, y).best_score_ > 0.7
    assert len(search.predict(rows[:0])) == 0
    assert len(search.predict(rows.mask(np.ones(rows.shape, bool)))) == 240


def test_an_unseen_category_is_a_blank_with_one_warning(model):
    with pytest.warns(PriorlyWarning, match="'green'") as caught:
        shares = scores(model.fit(X, Y), X.assign(colour="green"))
    assert_allclose(shares, scores(model, X.assign(colour=None)))
    if type(model) in [CLASSIFIERS[name].make for name in SYMMETRIC]:
        assert_allclose(shares, 0.5 * (shares.ndim - 1), atol=1e-3)
    assert [warning.filename for warning in caught] == [__file__]


def test_columns_match_by_name_and_labels_by_text(model):
    expected = scores(model.fit(X, Y), X)
    other = pd.DataFrame(
        {"extra": 0, "SIZE": X["size"].astype(str), "colour": X["colour"].str.upper()}
    )
    assert_allclose(scores(model, other), expected)
    with pytest.raises(InputError, match=r"lacks columns.*'size'"):
        model.predict(X[["colour"]])


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_dtypes_do_not_matter(model, dtype):
    expected = scores(model.fit(X, Y), X)
    other = X.astype({"colour": dtype, "size": "Int64"})
    assert_allclose(scores(model.fit(other, Y.astype(dtype)), other), expected)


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


def test_a_target_in_another_order_is_refused(model):
    with pytest.raises(InputError, match="different orders"):
        model.fit(X[::-1], Y)


def test_grid_search():
    search = GridSearchCV(ID3Classifier(), {"max_depth": [0, 1]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"max_depth": 1}


def test_scoring_against_a_misaligned_target_is_pointed_out(model):
    with pytest.raises(InputError, match="different orders"):
        model.fit(X, Y).score(X[::-1], Y)
    with pytest.warns(PriorlyWarning, match="paired by position"):
        model.fit(X[:6], Y[2:])


def test_dates_are_not_mixed_up_with_numbers(model):
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=8)})
    with pytest.raises(InputError, match="held dates"):
        model.fit(days, Y).predict(pd.DataFrame({"day": [2020]}))
    assert "day <= 2020-01-04 12:00:00" in ID3Classifier().fit(days, Y).rules()


@pytest.mark.parametrize("name", SYMMETRIC)
def test_row_order_does_not_matter(name):
    rows, kind, _ = messy()
    fitted = [CLASSIFIERS[name].make().fit(rows[::step], kind[::step]) for step in (1, -1)]
    assert_allclose(
        scores(fitted[0], rows), scores(fitted[1], rows), atol=1e-3 if name == "svm" else 1e-9
    )


@pytest.mark.parametrize("entry", REGRESSORS.values(), ids=lambda entry: entry.title)
def test_targets_that_are_not_quantities(entry):
    for target, message in (
        (Y, "'no' is not a finite number"),
        (X["size"].mask(Y == "yes"), "blank.*row 4"),
        (pd.date_range("2024", periods=8).to_series(X.index), "dates"),
    ):
        with pytest.raises(InputError, match=message):
            entry.make().fit(X, target)


@pytest.mark.parametrize(
    "spell",
    [lambda x: x.dt.date, lambda x: x.dt.to_period("D"), lambda x: x.astype("date32[pyarrow]")],
)
def test_every_kind_of_date_is_a_quantity(spell):
    days = pd.Series(pd.date_range("2020-01-01", periods=8))
    model = ID3Classifier().fit(spell(days).to_frame("day"), Y)
    assert "day <= 2020-01-04 12:00:00" in model.rules()
    assert model.predict(days.astype(str).to_frame("day")).tolist() == Y.tolist()


def test_a_switch_takes_no_text():
    with pytest.raises(InputError, match="early_stopping must be one of False, True, not 'no'"):
        CLASSIFIERS["mlp"].make().set_params(early_stopping="no").fit(X, Y)
