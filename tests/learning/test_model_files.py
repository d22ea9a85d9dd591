import io
import json
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from tables import messy

from priorly import learning
from priorly.datasets import FileError, InputError
from priorly.learning import load_model, save_model, saving

X, KIND, AMOUNT = messy(40)
X["note"] = "filed under " + KIND.str.repeat(2)
SAMPLES = Path(__file__).parents[1] / "samples"
MODELS = {
    "id3": learning.ID3Classifier(categorical=["count"]),
    "c45": learning.C45Classifier(),
    "tree": learning.TreeRegressor(max_depth=3),
    "naive-bayes": learning.NaiveBayesClassifier(),
    "text": learning.TextNaiveBayesClassifier(
        "bernoulli", stemmer="english", stop_words={"under"}, text=["note"]
    ),
    "bayes-net": learning.BayesNetClassifier(
        nx.DiGraph([("y", "size"), ("y", "day"), ("flag", "y")]), bins={"size": [0]}
    ),
    "knn": learning.KNNClassifier("auto"),
    "knn-regressor": learning.KNNRegressor(metric="cosine", scale="standard"),
    "nearest-mean": learning.NearestMeanClassifier(),
    "perceptron": learning.Perceptron(),
    "delta-rule": learning.DeltaRuleClassifier(),
    "delta-rule-regressor": learning.DeltaRuleRegressor(),
    "mlp": learning.MLPClassifier((4,)),
    "mlp-regressor": learning.MLPRegressor([3, 2]),
    "svm": learning.SVMClassifier(),
    "bagging": learning.BaggingClassifier(learning.ID3Classifier(), 2, max_features=3),
    "adaboost": learning.AdaBoostClassifier(n_estimators=3),
}


def fitted(name):
    return clone(MODELS[name]).fit(X, AMOUNT if is_regressor(MODELS[name]) else KIND)


def answers(model, rows=X):
    return next(
        getattr(model, m)
        for m in ("predict_proba", "decision_function", "predict")
        if hasattr(model, m)
    )(rows)


def test_every_learner_is_covered():
    public = (getattr(learning, name) for name in learning.__all__)
    assert {type(model) for model in MODELS.values()} == {x for x in public if hasattr(x, "fit")}


@pytest.mark.parametrize("name", MODELS)
def test_round_trip(name, tmp_path):
    model = fitted(name)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_array_equal(answers(loaded), answers(model))
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert vars(loaded).keys() == vars(model).keys()
    if hasattr(model, "partial_fit"):
        y = AMOUNT if is_regressor(model) else KIND
        assert_array_equal(answers(loaded.partial_fit(X, y)), answers(model.partial_fit(X, y)))


@pytest.mark.parametrize("name", [*MODELS, "pooled"])
def test_files_of_format_version_1_still_open(name, tmp_path):
    """The archive holds each model, some rows, and what it answered when it was saved."""
    with zipfile.ZipFile(SAMPLES / "models-v1.zip") as archive:
        if name == "pooled":  # The same model, with its small arrays sharing entries.
            name, model = "bagging", load_model(SAMPLES / "bagging-pooled-v1.priorly")
        else:
            model = load_model(archive.extract(f"{name}.priorly", tmp_path))
        rows, expected = (
            pd.read_parquet(archive.open("rows.parquet")),
            json.loads(archive.read("answers.json")),
        )
    assert_allclose(answers(model, rows), expected[name], atol=1e-9)


@pytest.mark.parametrize(
    "labels",
    [
        [True, False],
        [3, -1],
        ["a b", "日本"],
        pd.interval_range(0, 2).tolist(),
        pd.date_range("2024", periods=2).tolist(),
        [1, "1"],
    ],
)
def test_labels_keep_their_types(labels, tmp_path):
    column = pd.Series(labels * 2).astype("category")
    save_model(learning.ID3Classifier().fit(column.to_frame((1, "x")), column), tmp_path / "m")
    predicted = pd.Series(load_model(tmp_path / "m").predict(column.to_frame((1, "x")))).tolist()
    assert [(x, type(x)) for x in predicted[:2]] == [(x, type(x)) for x in labels]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (learning.KNNClassifier(metric=lambda a, b: 0.0), "your function '<lambda>'"),
        (learning.KNNClassifier(weights=np.ones_like), "your function 'ones_like'"),
        (learning.BaggingClassifier(LogisticRegression(), 2), "holds a LogisticRegression"),
    ],
)
def test_what_cannot_be_saved_says_so_and_loses_nothing(model, message, write):
    path = write("earlier", "model")
    with pytest.raises(InputError, match=f"cannot be saved.*{message}"):
        save_model(model.fit(X, KIND), path)
    with pytest.raises(NotFittedError):
        save_model(clone(model), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]


def rewritten(path, change):
    with zipfile.ZipFile(path) as file:
        entries = {name: file.read(name) for name in file.namelist()}
    with zipfile.ZipFile(path.with_name("changed"), "w") as file:
        for name, data in entries.items():
            file.writestr(name, change(name, data))
    return path.with_name("changed")


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_files_that_are_not_models(tmp_path, write):
    save_model(fitted("c45"), path := tmp_path / "model")
    for content in (b"", b"a,b\n1,2\n", path.read_bytes()[:-40]):
        with pytest.raises(FileError, match="not a whole model file"):
            load_model(write(content))
    with pytest.raises(FileError, match=r"version 2.*Upgrade"):
        load_model(rewritten(path, lambda _, data: data.replace(b'"version": 1', b'"version": 2')))
    with pytest.raises(FileError, match="Popen"):
        load_model(rewritten(path, lambda _, data: data.replace(b'"Tree"', b'"Popen"')))
    with pytest.raises(FileError, match="allow_pickle=False"):
        load_model(
            rewritten(path, lambda name, data: npy(np.array([{}])) if name == "i8.npy" else data)
        )


@pytest.mark.parametrize("name", MODELS)
def test_altered_arrays_are_refused_or_harmless(name, tmp_path, monkeypatch):
    """A kernel that trusted a wild index would crash the process."""
    monkeypatch.setattr(saving, "_SMALL_BYTES", -1)  # an entry for each array
    save_model(fitted(name), path := tmp_path / "model")
    refused = 0
    for entry in zipfile.ZipFile(path).namelist()[1:]:
        array = np.load(io.BytesIO(zipfile.ZipFile(path).read(entry)))
        for altered in [array[:-1]] + [array + 2**40] * (array.dtype == np.int64):
            changed = rewritten(path, {entry: npy(altered)}.get)
            try:
                with np.errstate(all="ignore"):
                    answers(load_model(changed))
            except FileError:
                refused += 1
            except (ValueError, IndexError):
                pass
    assert refused or name == "bayes-net"  # whose tables are checked as any network's are
