"""Polars frames and NumPy arrays give what pandas frames give."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from tables import messy

from priorly.datasets import column_kinds, example_path, load_table, read_table, write_table
from priorly.learning import (
    NaiveBayesClassifier,
    TextNaiveBayesClassifier,
    fit_network,
    information_gain,
    learn_structure,
    structure_score,
    update_network,
)
from priorly.learning.catalogue import CLASSIFIERS, REGRESSORS
from priorly.reasoning import JointTable, read_network
from priorly.reasoning.sequences import MarkovChain

ENTRIES = [entry for entry in (*CLASSIFIERS.values(), *REGRESSORS.values()) if not entry.needs_text]


@pytest.mark.filterwarnings("ignore::priorly.datasets.NotConverged")
@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: type(entry.make()).__name__)
def test_learners_take_polars(entry):
    X, kind, amount = messy()
    y = amount if entry in REGRESSORS.values() else kind
    rows, expected = pl.from_pandas(X), entry.make().fit(X, y).predict(X)
    model = entry.make().fit(rows, pl.from_pandas(y))
    assert list(model.feature_names_in_) == list(X)
    for given in (rows.select(reversed(rows.columns)), rows.lazy(), pa.table(rows), X):
        assert_array_equal(model.predict(given), expected)
    assert model.score(rows, pl.from_pandas(y)) == model.score(X, y)


def test_texts_single_rows_and_more_rows():
    messages = load_table("messages")
    texts, labels = (pl.from_pandas(column) for _, column in messages.items())
    expected = TextNaiveBayesClassifier().fit(*(c for _, c in messages.items()))
    for given in (texts, texts.to_frame()):
        model = TextNaiveBayesClassifier().fit(given, labels)
        assert_allclose(model.predict_proba(given), expected.predict_proba(texts.to_list()))
    X, y, _ = messy()
    rows = pl.from_pandas(X)
    model = NaiveBayesClassifier().partial_fit(rows[:60], y[:60]).partial_fit(rows[60:], y[60:])
    assert_frame_equal(model.explain(rows[0]), NaiveBayesClassifier().fit(X, y).explain(X.iloc[0]))
    assert information_gain(rows["colour"], pl.Series(y)) == information_gain(X["colour"], y)
    assert column_kinds(rows).equals(column_kinds(X))


def test_networks_score_polars_and_arrays():
    net = read_network(example_path("asia"))
    rows = net.sample(200, seed=0).astype(object)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2, None)
    expected = net.predict_proba(rows, "lung")
    for given in (pl.from_pandas(rows), rows.to_numpy(), rows.to_records(index=False)):
        assert_frame_equal(net.predict_proba(given, "lung"), expected)
        assert_allclose(net.log_likelihood(given), net.log_likelihood(rows))
        assert_frame_equal(net.impute(given), net.impute(rows))
    assert_frame_equal(net.predict_proba(rows.drop(columns="lung").to_numpy(), "lung"), expected)
    with pytest.raises(ValueError, match="a column for each of 'asia'"):
        net.predict(rows.to_numpy()[:, :3], "lung")


@pytest.mark.parametrize("convert", [pl.from_pandas, pd.DataFrame.to_numpy])
def test_networks_are_learned_from_them(convert):
    frame = load_table("exam_marks")
    frame = frame if convert is pl.from_pandas else frame.set_axis(range(3), axis=1)
    given, graph = convert(frame), learn_structure(frame)
    assert set(learn_structure(given).edges) == set(graph.edges)
    assert structure_score(given, graph) == structure_score(frame, graph)
    ours, expected = (update_network(fit_network(x), x) for x in (given, frame))
    assert_allclose(ours.marginals(), expected.marginals())


def test_joint_tables_chains_and_files(tmp_path):
    cells = load_table("dentist")
    assert (
        JointTable(pl.from_pandas(cells)).query("Cavity").equals(JointTable(cells).query("Cavity"))
    )
    steps = list("abbabbbaab")
    assert repr(MarkovChain.fit(pl.Series(steps))) == repr(MarkovChain.fit(steps))
    write_table(pl.from_pandas(cells), tmp_path / "t.csv")
    assert_frame_equal(read_table(tmp_path / "t.csv"), cells)


def test_masks_long_numbers_and_arrays_beside_labelled_targets(tmp_path):
    X, y, _ = messy()
    numbers = X[["size", "count"]].to_numpy(float)
    masked = np.ma.masked_equal(np.nan_to_num(numbers, nan=-999), -999)
    model = NaiveBayesClassifier().fit(masked, y.set_axis(range(1, len(y) + 1)))
    assert_allclose(
        model.predict_proba(masked), NaiveBayesClassifier().fit(numbers, y).predict_proba(numbers)
    )
    write_table(pl.DataFrame({"id": [2**55 + 1, None], "n": [1, 2]}), tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv")["id"][0] == 2**55 + 1
