"""The directions of a model's main columns, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.inspection import partial_dependence
from sklearn.svm import LinearSVC

from priorly import learning as pl
from priorly.datasets import InputError
from priorly.learning.evaluation.directions import direction_of_numbers

RANDOM = np.random.default_rng(0)
ROWS = 300
NUMBERS = pd.DataFrame(RANDOM.integers(0, 9, (ROWS, 4)) * 1.0, columns=["up", "down", "hump", "no"])
NOISE = RANDOM.normal(size=ROWS)


def evaluated(frame, model, **options):
    return pl.evaluate(frame, "y", models={"Mine": model}, cv=2, keep=list(frame)[:-1], **options)


class Formula(DummyRegressor):
    """Another library's model, whose answers are known."""

    def __init__(self, formula=None):
        super().__init__()
        self.formula = formula

    def predict(self, X):
        return np.asarray(self.formula(X), float)


def effects_of(X, formula, **options):
    return evaluated(X.assign(y=formula(X) + NOISE), Formula(formula), **options).effects()


def test_directions_in_words():
    X = NUMBERS.assign(town=RANDOM.choice(["a", "b", "c"], ROWS), gap=NUMBERS["up"].shift(40))
    towns = {"a": 0, "b": 30, "c": -9}
    found = effects_of(
        X,
        lambda x: (
            3 * x.up
            - 2 * x.down
            - (x.hump - 5) ** 2
            + x.town.map(towns).astype(float)
            + x.gap.isna()
        ),
    )
    assert found.directions["direction"].to_dict() == {
        "town": "highest for b, lowest for c",
        "up": "rises",
        "hump": "peaks near 5",
        "down": "falls",
        "gap": "flat; higher when blank",
    }
    assert found.directions.index[0] == "town"
    assert found.curves["town"]["share"].to_dict() == pytest.approx(
        X["town"].value_counts(normalize=True).to_dict()
    )
    assert "not what changing a column would cause" in repr(found)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([5, 1, 0, 2, 6], "dips near 2"),
        ([2, 1, 0, 3, 8, 10], "mostly rises"),
        ([9, 6, 8, 3, 5, 0], "mostly falls"),
        ([1, 1], "flat"),
    ],
)
def test_other_shapes(values, words):
    assert direction_of_numbers(pd.Series(values)) == words


def test_the_curves_are_those_of_scikit_learn():
    result = evaluated(NUMBERS.assign(y=NUMBERS.up * NUMBERS.hump + NOISE), pl.TreeRegressor())
    curve = result.effects(columns="hump").curves["hump"]
    expected = partial_dependence(result.models["Mine"], NUMBERS, ["hump"], method="brute")
    np.testing.assert_allclose(curve.index, expected["grid_values"][0])
    np.testing.assert_allclose(curve["predicted y"], expected["average"][0])
    with pytest.raises(InputError, match="'hump'"):
        result.effects(columns=["humpp"])


def test_weights_count_in_the_mean():
    X = NUMBERS.assign(weight=1.0 * (NUMBERS.hump == 2))
    found = effects_of(X, lambda x: x.up * x.hump, sample_weight="weight").curves["up"]
    np.testing.assert_allclose(found["predicted y"], 2 * found.index)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        (lambda at: -abs(at.hour - 17), "highest at 17:00, lowest at 00:00"),
        (lambda at: at.day_of_week, "highest on Sunday, lowest on Monday"),
        (lambda at: -abs(at.month - 7), "highest in July, lowest in January"),
        (lambda at: at.year, "rises"),
    ],
)
def test_a_date_is_followed_by_the_part_that_matters(formula, words):
    hours = pd.to_timedelta(np.random.default_rng(1).integers(0, 40_000, ROWS), "h")
    when = pd.Series(pd.Timestamp("2020-01-01", tz="UTC") + hours).mask(np.arange(ROWS) < 5)
    found = effects_of(when.to_frame("when"), lambda x: formula(x["when"].dt).fillna(0))
    assert found.directions.loc["when", "direction"] == words


def test_many_classes_and_a_model_without_probabilities():
    y = np.select([NUMBERS.up > 5, NUMBERS.down > 4], ["a", "b"], "c")
    result = evaluated(NUMBERS.assign(y=y), pl.ID3Classifier())
    assert result.effects().directions.loc["up"].tolist()[:2] == ["P(y=a)", "rises"]
    assert result.effects(label="c").directions["direction"].tolist() == ["falls", "falls"]
    found = evaluated(NUMBERS.assign(y=y == "a"), LinearSVC()).effects()
    assert (found.quantity, found.directions["direction"].iloc[0]) == ("score of y=True", "rises")


def test_a_text_is_followed_by_its_words():
    moods = RANDOM.choice(["great", "awful"], ROWS)
    texts = [f"the film number {i} was {mood} as we saw it" for i, mood in enumerate(moods)]
    frame = pd.DataFrame({"review": texts, "y": moods == "great"})
    found = pl.evaluate(frame, "y", models="multinomial", cv=2, tune=False).effects()
    assert found.directions["direction"].tolist() == ['highest with "great", lowest with "awful"']
