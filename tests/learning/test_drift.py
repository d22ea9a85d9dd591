"""New rows are checked against a profile of the training columns."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

from priorly import learning
from priorly.datasets import Drift, InputError, load_table
from priorly.datasets._base.errors import UnseenCategory
from priorly.learning import (
    CalibratedClassifier,
    DeltaRuleRegressor,
    NaiveBayesClassifier,
    TextNaiveBayesClassifier,
    cross_validate,
    load_model,
    save_model,
)
from priorly.learning._base.estimators import TableLearner
from priorly.learning.drift.profile import Profile
from priorly.learning.drift.tally import Tally

pytestmark = pytest.mark.filterwarnings("error::priorly.datasets.Drift")

KINDS = [getattr(learning, name) for name in learning.__all__]
LEARNERS = [x for x in KINDS if isinstance(x, type) and issubclass(x, TableLearner)]


def houses(rows=600, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "built": 2010 - random.gamma(2, 20, rows).round(),
            "area": random.lognormal(7, 0.4, rows),
            "pool": random.lognormal(5, 1, rows) * (random.random(rows) < 0.03),
            "rooms": random.binomial(8, 0.4, rows),
            "front": np.where(random.random(rows) < 0.1, np.nan, random.normal(60, 9, rows)),
            "zone": random.choice(list("abcd"), rows, p=[0.6, 0.2, 0.15, 0.05]),
            "sold": pd.Timestamp("2020") + pd.to_timedelta(random.integers(700, size=rows), "D"),
        }
    )
    return X, (X.area > 1100).astype(int)


@pytest.fixture(scope="module")
def model():
    return NaiveBayesClassifier().fit(*houses())


def changed(column, rows, value):
    X = houses(400, seed=1)[0]
    return X.assign(**{column: X[column].mask(X.index < rows, value(X[column]))})


FAULTS = [
    ("built", 1, lambda _: 0, "out of range"),
    ("area", 3, lambda _: -1, "out of range"),
    ("area", 7, lambda x: x * 1000, "out of range"),
    ("rooms", 30, lambda _: 9, "out of range"),
    ("sold", 2, lambda _: pd.Timestamp(0), "out of range"),
    ("sold", 2, lambda _: pd.Timestamp("2199-12-31"), "out of range"),
    ("area", 12, lambda _: np.nan, "blank"),
    ("zone", 12, lambda _: None, "blank"),
    ("front", 400, lambda _: np.nan, "blank"),
    ("zone", 5, lambda _: "z", "unseen"),
    ("zone", 400, lambda _: "b", "shifted"),
]


@pytest.mark.parametrize(("column", "rows", "value", "change"), FAULTS)
def test_a_fault_is_named_and_counted(model, column, rows, value, change):
    check = model.check(X := changed(column, rows, value))
    assert check.findings.iloc[:, :3].values.tolist() == [[column, change, rows]]
    assert check.moved == [column]
    assert f"{rows} row" in repr(check)
    assert column in check._repr_html_()
    with pytest.warns(UnseenCategory if change == "unseen" else Drift, match=column) as given:
        model.predict(X)
    assert len(given) == 1
    assert given[0].filename == __file__


@pytest.mark.parametrize("factor", [0.0929, 0.62, 1.61])
def test_a_change_of_units_is_a_shift(model, factor):
    findings = model.check(changed("area", 400, lambda x: x * factor)).findings
    assert set(findings.column) == {"area"}
    assert "shifted" in set(findings.change)


@pytest.mark.parametrize("value", [4, 6])
def test_a_common_value_that_gives_way_to_a_neighbour_is_a_shift(value):
    X = np.r_[np.linspace(0, 10, 20), np.full(980, 5.0)][:, None]
    model = NaiveBayesClassifier().fit(X, np.arange(1000) % 2)
    assert model.check(np.full((50, 1), value)).findings.change.tolist() == ["shifted"]


def test_the_counts_are_those_of_pandas(model):
    X, new = houses()[0], changed("zone", 5, lambda _: "z")
    numbers = new.select_dtypes(["number", "datetime"])
    outside = {x: (~new[x].dropna().between(X[x].min(), X[x].max())).sum() for x in numbers}
    counts = model.check(new).counts
    assert counts.out_of_range.to_dict() == outside | {"zone": 0}
    assert counts.blank.equals(new.isna().sum())
    assert counts.unseen[counts.unseen > 0].to_dict() == {"zone": 5}


@pytest.mark.parametrize(("before", "after"), [(40, 2000), (200, 50), (3000, 3000), (600, 3)])
def test_an_ordinary_sample_raises_no_alarm(before, after):
    alarms = 0
    for seed in range(15):
        X, y = houses(before + after, seed)
        X = X.drop(columns="zone" if before < 100 else [])
        alarms += bool(NaiveBayesClassifier().fit(X[:before], y[:before]).check(X[before:]).moved)
    assert alarms <= 1


def test_later_dates_are_expected(model):
    X = changed("sold", 400, lambda _: pd.Timestamp("2031-07-01"))
    model.predict(X)
    assert repr(model.check(X)) == "In 400 rows, no column has moved since training."


def test_new_labels_are_expected_where_training_had_many_rare_ones():
    X, y = houses()
    streets = np.random.default_rng(0).zipf(1.5, 1000).astype(str)
    model = NaiveBayesClassifier().fit(X.assign(street=streets[:600]), y)
    check = model.check(houses(400, 1)[0].assign(street=streets[600:]))
    assert not check.moved
    assert f"chance may bring: 'street' ({check.counts.unseen.sum()} rows)" in repr(check)


@pytest.mark.filterwarnings("ignore::priorly.datasets.NotConverged")
@pytest.mark.parametrize("kind", LEARNERS)
def test_every_learner_warns_once_and_so_does_its_file(kind, tmp_path):
    X, y = houses(120)
    save_model(kind().fit(X[["built", "area"]], y), tmp_path / "model")
    with pytest.warns(Drift, match="'built': 1 row far below") as given:
        load_model(tmp_path / "model").predict(X[:1].assign(built=0))
    assert len(given) == 1


def test_a_wrapper_checks_as_its_learner_does():
    wrapper = CalibratedClassifier(NaiveBayesClassifier(), cv=2).fit(*houses())
    X = changed("built", 1, lambda _: 0)
    assert wrapper.check(X).moved == ["built"]
    with pytest.warns(Drift) as given:
        wrapper.predict(X)
    assert len(given) == 1


@pytest.mark.parametrize("order", "CF")
def test_an_array_is_checked_in_either_layout(order):
    X = np.random.default_rng(0).normal(size=(5000, 3)).copy(order)
    model = NaiveBayesClassifier().fit(X, X[:, 0] > 0)
    assert model._profile.range.tolist() == [X.min(axis=0).tolist(), X.max(axis=0).tolist()]
    X[[5, 4999], [1, 2]] = 1e3, -1e3
    with pytest.warns(Drift, match=r"1: 1 row far above.*\n.*2: 1 row far below"):
        model.predict(X)


def test_the_findings_do_not_depend_on_how_the_rows_come(model):
    X = changed("area", 200, lambda x: x * 30).sort_values("built", ignore_index=True)
    X.loc[::9, "zone"], X.loc[::50, "rooms"] = "z", np.nan
    for rows in dd.from_pandas(X, npartitions=9), pl.from_pandas(X), X[::-1]:
        assert model.check(rows).findings.equals(model.check(X).findings)
    assert not model.check(X[:0]).moved


@pytest.mark.parametrize("order", ["area", "rooms", "sold"])
def test_a_profile_made_in_portions_is_nearly_that_of_the_whole(order):
    X, y = houses(2000)
    X = X.assign(y=y).sort_values(order, ignore_index=True)
    X.loc[:99, "front"] = np.nan
    spread, y = dd.from_pandas(X, npartitions=20), X.pop("y")
    streamed, whole = NaiveBayesClassifier(), NaiveBayesClassifier().fit(X, y)
    for first in range(0, 2000, 50):
        streamed.partial_fit(X[first : first + 50], y[first : first + 50])
    for model in streamed, NaiveBayesClassifier().fit(spread[list(X)], spread.y):
        assert not model.check(X).moved
        assert np.array_equal(model._profile.range, whole._profile.range)
        assert np.array_equal(model._profile.known, whole._profile.known)
        assert sorted(model._profile.label_counts) == sorted(whole._profile.label_counts)
        values, _, up_to = model._profile.quantiles
        for slot, name in enumerate(list(X)[:5]):
            true = [(X[name].dropna() <= value).mean() for value in values[slot]]
            assert up_to[slot] == pytest.approx(true, abs=0.04)


def test_partial_fit_widens_the_range():
    model = DeltaRuleRegressor().partial_fit(np.arange(99.0)[:, None], np.arange(99))
    assert model.check([[1e6]]).moved == [0]
    assert not model.partial_fit([[1e6]], [1]).check([[1e6]]).moved


def test_a_learner_of_text_checks_its_texts_and_its_other_columns(tmp_path):
    messages = pd.concat([load_table("messages")] * 4, ignore_index=True)
    label, text = sorted(messages, key=lambda name: messages[name].nunique())
    X = messages[[text]].assign(age=np.arange(104) % 50 + 20)
    spread = dd.from_pandas(X.assign(y=messages[label]), npartitions=3)
    for fitted in (
        TextNaiveBayesClassifier().fit(X, messages[label]),
        TextNaiveBayesClassifier().fit(spread[list(X)], spread.y),
        learning.LogisticRegression(text=[text]).fit(X, messages[label]),
    ):
        save_model(fitted, tmp_path / "model")
        model = load_model(tmp_path / "model")
        model.predict(X[:3].assign(**{text: "long " * 999}))
        assert "characters in 100% of 104 rows" in repr(model.check(X.assign(**{text: "cut"})))
        with pytest.warns(Drift, match=f"(?s){text}': blank in 9 rows.*'age': 9 rows") as given:
            model.predict(X[:9].assign(**{text: " "}, age=999))
        assert len(given) == 1


def test_folds_are_neither_profiled_nor_checked(monkeypatch):
    X, y = houses()
    X.loc[0, "built"] = 0
    monkeypatch.setattr(Profile, "of", None)
    monkeypatch.setattr(Tally, "of", None)
    for model in NaiveBayesClassifier(), NaiveBayesClassifier(categorical=["zone"]):
        assert cross_validate(model, X, y, cv=2).summary["accuracy"].item() > 0.8


def test_the_models_of_an_evaluation_check_their_rows():
    X, y = houses(100)
    frame = X[["built", "rooms"]].assign(y=y)
    result = learning.evaluate(frame, "y", models=["naive-bayes", "id3"], cv=2, tune=False)
    for model in result.models.values():
        assert model.check(X.assign(built=0)).moved == ["built"]
    with pytest.warns(Drift) as given:
        result.predict(X.assign(built=0))
    assert len(given) == 1


def test_a_profile_does_not_grow_with_the_rows():
    small, large = (NaiveBayesClassifier().fit(*houses(rows)) for rows in (500, 20_000))
    assert len(pickle.dumps(large._profile)) < 1.1 * len(pickle.dumps(small._profile))


def test_drawn_rows_are_spread_as_training_was(model):
    drawn = model._profile.draw(1000, np.random.default_rng(0))
    tally = Tally.of(model._profile, drawn)
    assert tally.blanks(model._profile) / 1000 == pytest.approx(
        model._profile.blank_shares, abs=0.002
    )
    assert not tally.outside.any()
    assert np.nanmedian(drawn.numbers[1]) == pytest.approx(houses()[0].area.median(), rel=0.01)


def test_a_model_without_a_profile_says_so():
    model = TextNaiveBayesClassifier().fit([[1, 0], [0, 1]], ["a", "b"])
    with pytest.raises(InputError, match="kept no profile"):
        model.check([[1, 0]])
