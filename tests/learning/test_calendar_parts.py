"""Dates give their hour, weekday and month to every learner."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from priorly import learning
from priorly.datasets import PriorlyWarning, column_kinds, read_table
from priorly.learning import (
    BaggingClassifier,
    DeltaRuleRegressor,
    ID3Classifier,
    KNNClassifier,
    NaiveBayesClassifier,
    TreeRegressor,
    load_model,
    save_model,
)
from priorly.learning._base.estimators import TableLearner
from priorly.learning.evaluation.tasks import prepare_task
from priorly.reports import crosscheck

KINDS = [getattr(learning, name) for name in learning.__all__]
LEARNERS = [x for x in KINDS if isinstance(x, type) and issubclass(x, TableLearner)]


def shifts(rows=500, days=700, start="2021-01-01", seed=0):
    """A shop is open from 8 to 20, but not at weekends."""
    random = np.random.default_rng(seed)
    minutes = pd.to_timedelta(random.integers(days * 1440, size=rows), "min")
    X = pd.DataFrame({"size": random.normal(size=rows), "when": pd.Timestamp(start) + minutes})
    return X, (X.when.dt.hour.between(8, 19) & (X.when.dt.day_of_week < 5)).astype(int)


def parts(model):
    return list(model.schema_.names.labels[model.n_features_in_ :])


@pytest.mark.filterwarnings("ignore::priorly.datasets.NotConverged")
@pytest.mark.parametrize("kind", LEARNERS)
def test_every_learner_reads_the_clock_and_keeps_it_in_its_file(kind, tmp_path):
    (X, y), (later, answers) = shifts(), shifts(200, 60, "2023-01-01", seed=1)
    model = kind().fit(X, y)
    predicted = model.predict(later)
    assert ((predicted > 0.5) == answers).mean() > (0.7 if "Mean" in kind.__name__ else 0.85)
    assert (model.n_features_in_, list(model.feature_names_in_)) == (2, ["size", "when"])
    assert model.all_states == {"size": "numbers", "when": "dates"}
    if hasattr(model, "feature_importances_"):
        assert model.feature_importances_ == pytest.approx([0, 1], abs=0.2)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert (loaded.predict(later) == predicted).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name", ["ID3Classifier", "NaiveBayesClassifier", "KNNClassifier", "BayesNetClassifier"]
)
def test_the_parts_agree_with_those_of_pandas(name):
    X, y = shifts(200)
    X["when"] = X.when.dt.tz_localize("+05:30").mask(X.index < 3 * (name != "BayesNetClassifier"))
    assert crosscheck(getattr(learning, name)().fit(X, y), X, y).disagreements.empty


def test_rules_name_the_parts():
    rules = ID3Classifier().fit(*shifts()).rules()
    assert "when (hour) = 8" in rules
    assert "when (weekday) = Sunday" in rules


def test_a_part_that_never_varies_is_left_out():
    X, _ = shifts()
    X["when"] = X.when.dt.normalize()
    y = X.when.dt.day_of_week == 2
    assert parts(ID3Classifier().fit(X, y)) == ["when (weekday)"]
    assert parts(DeltaRuleRegressor().partial_fit(X, 1 * y)) == ["when (weekday)", "when (month)"]


def test_birth_dates_seldom_give_parts_even_if_subjects_repeat():
    found = 0
    for seed in range(30):
        X, _ = shifts(100, 20_000, "1950-01-01", seed)
        X["when"] = X.when.dt.normalize()
        y = X["size"] + X.when.dt.year / 10 + np.random.default_rng(seed).normal(size=100) > 197.5
        X, y = X.loc[X.index.repeat(5)], y.repeat(5)
        found += bool(parts(KNNClassifier().fit(X, y)))
    assert found <= 2


def test_naive_bayes_takes_nothing_from_a_noisy_part():
    X, _ = shifts(100)
    y, seconds = X["size"] > 0, X.assign(when=X.when.astype("int64"))
    model = NaiveBayesClassifier().fit(X, y)
    plain = NaiveBayesClassifier().fit(seconds, y)
    assert model.predict_proba(X) == pytest.approx(plain.predict_proba(seconds))
    assert set(model.explain(X[:1]).index) == {"(prior)", "size", "when"}


def test_a_small_effect_is_found_beside_a_large_one():
    X, _ = shifts()
    y = 100 * X["size"] + (X.when.dt.day_of_week > 4) + np.random.default_rng(1).normal(size=len(X))
    assert parts(TreeRegressor(max_depth=1).fit(X, y)) == ["when (weekday)"]


def test_neighbours_leave_out_a_real_effect_that_would_blur_their_distances():
    X, _ = shifts()
    X["kind"] = X.index % 2 == 0
    y = 10 * X["size"] + (X.when.dt.hour > 11)
    assert parts(TreeRegressor(max_depth=1).fit(X, y)) == ["when (hour)"]
    assert parts(learning.KNNRegressor().fit(X, y)) == []


def test_parts_that_only_act_together_are_found():
    X, _ = shifts(1000)
    y = (X.when.dt.hour % 2) ^ (X.when.dt.day_of_week % 2)
    assert parts(ID3Classifier(max_depth=1).fit(X, y)) == ["when (hour)", "when (weekday)"]


def test_a_month_that_training_lacked_is_scored_as_the_nearest():
    X, _ = shifts(days=180)
    model = DeltaRuleRegressor().fit(X, X.when.dt.month.isin([1, 6]) * 1.0 * X.when.dt.month)
    rows = pd.DataFrame({"size": 0, "when": pd.to_datetime(["2021-07-15", "2021-12-15", None])})
    table = model._read_rows(rows)
    assert table.schema.categories[-1].labels[-1] == "June"
    assert table.codes[-1].tolist() == [5, 0, -1]
    assert model.predict(rows)[0] == pytest.approx(6, abs=1)


def zoned(zone):
    X, y = shifts()
    X["when"] = X.when.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    return X.dropna(), y[X.when.notna()]


def test_zoned_dates_keep_their_own_clock_in_any_other_zone(tmp_path):
    X, y = zoned("America/New_York")
    save_model(ID3Classifier(max_depth=2).fit(X, y), tmp_path / "model")
    model = load_model(tmp_path / "model")
    for when in X.when, X.when.dt.tz_convert("Asia/Tokyo"), X.when.dt.tz_localize(None):
        assert model.score(X.assign(when=when), y) == 1
        assert model.score(X.assign(when=when.astype(str)), y) == 1
    blank = model.predict_proba(X[:2].assign(when=X.when[:2].mask([True, True])))
    assert (blank == model.predict_proba(X[:2].assign(when=None))).all()
    assert model.schema_.quantity(1, 0) == "1969-12-31 19:00:00-05:00"


@pytest.mark.parametrize("zone", ["Australia/Sydney", "Europe/Berlin", "Asia/Kolkata"])
def test_offsets_in_a_file_give_its_clock(zone, tmp_path):
    X, y = zoned(zone)
    X.to_csv(tmp_path / "rows.csv", index=False)
    objects = X.assign(when=pd.Series(list(map(pd.Timestamp, X.when.astype(str))), X.index, object))
    for rows in read_table(tmp_path / "rows.csv"), pd.read_csv(tmp_path / "rows.csv"), objects:
        assert ID3Classifier(max_depth=2).fit(rows, y.to_numpy()).score(X, y) == 1


def test_a_zone_that_training_lacked_is_announced():
    X, y = zoned("Asia/Tokyo")
    model = ID3Classifier(max_depth=2).fit(X.assign(when=X.when.dt.tz_localize(None)), y)
    with pytest.warns(PriorlyWarning, match="by the clock of Asia/Tokyo"):
        assert model.score(X, y) == 1


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%d/%m/%Y %H:%M"])
def test_dates_in_text_are_dates(form):
    X, y = shifts()
    text = X.assign(when=X.when.dt.strftime(form))
    model = ID3Classifier().fit(text, y)
    assert model.rules() == ID3Classifier().fit(X, y).rules()
    doubtful = X.when.dt.day <= 12
    assert (model.predict(text[doubtful]) == y[doubtful]).all()
    assert prepare_task(text.assign(y=y), "y").X.when.tolist() == X.when.tolist()


def test_text_stays_labels_if_it_is_named_or_doubtful_or_no_date():
    frame = pd.DataFrame(
        {
            "few": ["2024-01-01", None, "2024-02-01"],
            "named": ["2024-01-01", None, "2024-02-01"],
            "doubtful": ["01/02/2024", "01/03/2024", "01/04/2024"],
            "version": ["1.2.10", "1.2.11", "2.0.10"],
            "title": ["Spring 2024", "Fall 2024", "Fall 2023"],
        }
    )
    assert column_kinds(frame, ["named"]).tolist() == ["numeric"] + ["category"] * 4


def test_naive_bayes_is_the_same_whole_in_portions_and_by_partition():
    X, y = shifts()
    X = X.sort_values("when").reset_index().pipe(lambda x: x.assign(y=y[x.pop("index")].values))
    X.loc[:99, "when"] = pd.NaT
    rows, y = X[["size", "when"]], X.y
    whole, streamed = NaiveBayesClassifier().fit(rows, y), NaiveBayesClassifier()
    for first in range(0, 500, 100):
        streamed.partial_fit(rows[first : first + 100], y[first : first + 100])
    spread = dd.from_pandas(X, npartitions=5)
    for model in streamed, clone(whole).fit(spread[["size", "when"]], spread.y):
        assert model.predict_proba(rows) == pytest.approx(whole.predict_proba(rows))


def test_a_stream_learns_the_hours_and_months_as_they_come():
    X, y = shifts(3000, days=100)
    model, order = DeltaRuleRegressor(), X.when.argsort().to_numpy()
    for rows in np.array_split(order, 20):
        model.partial_fit(X.iloc[rows], y.iloc[rows])
    assert ((model.predict(X) > 0.5) == y).mean() > 0.85


def test_a_member_that_draws_a_date_gets_its_parts():
    X, y = shifts()
    model = BaggingClassifier(n_estimators=6, max_features=1).fit(X, y)
    drawn = [x.tolist() for x in model.estimators_features_]
    assert {tuple(x) for x in drawn} == {(0,), (1,)}
    for member, columns in zip(model.estimators_, drawn, strict=True):
        assert bool(parts(member)) == (columns == [1])
    mean = np.mean([member.predict_proba(X) for member in model.estimators_], axis=0)
    assert model.predict_proba(X) == pytest.approx(mean)


def test_a_column_may_already_have_a_parts_name():
    X, y = shifts()
    model = ID3Classifier().fit(X.assign(**{"when (hour)": 1}), y)
    assert parts(model)[0] == "when (hour)*"
