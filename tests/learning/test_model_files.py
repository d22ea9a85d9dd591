import copy
import io
import json
import zipfile
from dataclasses import is_dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from saved_models import CASES, answers, make_table, scores
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from tables import messy

from priorly import learning
from priorly.datasets import FileError, InputError, TooLarge
from priorly.datasets.labels import Codebook
from priorly.learning import load_model, save_model
from priorly.learning.persistence import archive, learners
from priorly.learning.persistence.forms import Field
from priorly.learning.persistence.values import VALUE
from priorly.reasoning import BayesNet
from priorly.reasoning._base.limits import Limits

X, KIND, _ = messy(40)
TABLE = make_table()
SAMPLES = Path(__file__).parents[1] / "samples"


@cache
def _fitted(name):
    return CASES[name].fitted(TABLE)


def fitted(name):
    return copy.deepcopy(_fitted(name))


def reloaded(model, folder):
    save_model(model, folder / "model")
    return load_model(folder / "model")


def state(value):
    """All that an object holds, however deep, but for what it caches."""
    if isinstance(value, BayesNet):
        return [value.table(name).to_csv() for name in value.variables]
    if isinstance(value, nx.DiGraph):
        return list(value), list(value.edges)
    if isinstance(value, Codebook):
        return state(value.labels), value.wording
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tolist()
    if isinstance(value, list | tuple):
        return type(value), list(map(state, value))
    if is_dataclass(value) or hasattr(value, "fit"):
        kind = type(value)
        return kind, {
            name: state(own)
            for name, own in vars(value).items()
            if not isinstance(getattr(kind, name, None), cached_property)
        }
    return value


def test_every_learner_is_covered():
    public = (getattr(learning, name) for name in learning.__all__)
    kinds = {kind for kind in public if hasattr(kind, "fit")}
    assert {type(case.model) for case in CASES.values()} == kinds == set(learners.FITTED)


@pytest.mark.parametrize("name", CASES)
def test_a_file_holds_all_of_a_model(name, tmp_path):
    """If a learner has gained an attribute, give it a field in learning/persistence/learners.py."""
    model, rows = fitted(name), CASES[name].rows(TABLE)
    loaded = reloaded(model, tmp_path)
    assert_equal(state(loaded), state(model))
    assert answers(loaded, *rows) == answers(model, *rows)


def test_state_without_a_field_is_noticed(tmp_path):
    model = fitted("bagging")
    model.estimators_[1].calibration_ = 0.5
    with pytest.raises(AssertionError):
        assert_equal(state(reloaded(model, tmp_path)), state(model))


@pytest.mark.parametrize("name", CASES)
def test_version_1_in_each_setting_answers_as_it_did(name, tmp_path):
    """tests/support/saved_models.py made these files and answers with the release that wrote 1."""
    with zipfile.ZipFile(SAMPLES / "models-v1-settings.zip") as samples:
        if f"{name}.priorly" not in samples.namelist():
            pytest.skip("This case is newer than version 1.")
        model = load_model(samples.extract(f"{name}.priorly", tmp_path))
        rows = CASES[name].rows(pd.read_parquet(samples.open("rows.parquet")))
        expected = json.loads(samples.read("answers.json"))[name]
    stored = document_of(tmp_path / f"{name}.priorly")["parts"][-1]["fields"]
    for parameter in stored.keys() & model.get_params().keys():
        assert_equal(state(getattr(model, parameter)), state(getattr(CASES[name].model, parameter)))
    for own in (reloaded(model, tmp_path), model):
        found = answers(own, *rows)
        assert found.keys() == expected.keys()
        assert found.get("classes") == expected.get("classes")
        for key in found.keys() - {"classes"}:
            assert_allclose(found[key], expected[key], atol=1e-9)


def test_version_1_with_and_without_pooled_arrays_answers_as_it_did(tmp_path):
    with zipfile.ZipFile(SAMPLES / "models-v1.zip") as samples:
        samples.extractall(tmp_path)
    rows = pd.read_parquet(tmp_path / "rows.parquet")
    expected = json.loads((tmp_path / "answers.json").read_text())
    files = [(name, tmp_path / f"{name}.priorly") for name in expected]
    for name, path in [*files, ("bagging", SAMPLES / "bagging-pooled-v1.priorly")]:
        assert_allclose(scores(load_model(path), rows), expected[name], atol=1e-9, err_msg=name)


def document_of(path):
    with zipfile.ZipFile(path) as file:
        return json.loads(file.read("model.json"))


def places(value, path=()):
    """The path to everything in a document."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key)
            yield from places(item, (*path, key))


def test_a_file_names_its_writer_and_nothing_private(tmp_path):
    for name in CASES:
        save_model(fitted(name), tmp_path / "model")
        document = document_of(tmp_path / "model")
        assert (document["version"], document["priorly"]) == (2, version("priorly"))
        assert getattr(learning, document["model"]["learner"]) is type(CASES[name].model)
        assert not [path for path in places(document) if str(path[-1]).startswith("_")]


def test_members_share_their_ensemble_s_columns_and_classes(tmp_path):
    model = reloaded(fitted("adaboost"), tmp_path)
    assert all(
        x.schema_ is model.schema_ and x.classes_ is model.classes_ for x in model.estimators_
    )


@pytest.mark.parametrize("name", ["bagging", "text-columns"])
def test_a_new_common_field_takes_its_default_in_older_files(name, tmp_path, monkeypatch):
    save_model(model := fitted(name), older := tmp_path / "older")
    monkeypatch.setitem(learners.COMMON, "extra", Field("_extra", VALUE, default=None))
    assert load_model(older)._extra is None
    model._extra = {"array": ["..", None], "part": {"a": 1.5}}
    assert reloaded(model, tmp_path)._extra == model._extra
    monkeypatch.undo()
    with pytest.raises(FileError, match=r"the field 'extra'.*Upgrade"):
        load_model(tmp_path / "model")


def test_public_arrays_that_were_set_by_hand_are_kept(tmp_path):
    model = fitted("naive-bayes")
    model.class_count_ = np.array([1, 1, 98])
    assert_equal(reloaded(model, tmp_path).predict_proba(TABLE), model.predict_proba(TABLE))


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


def rewritten(path, changes):
    with zipfile.ZipFile(path) as file:
        entries = {name: file.read(name) for name in file.namelist()}
    with zipfile.ZipFile(path.with_name("changed"), "w") as file:
        for name, data in (entries | changes).items():
            file.writestr(name, data)
    return path.with_name("changed")


def with_value(path, place, value):
    holder = document = document_of(path)
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    return rewritten(path, {"model.json": json.dumps(document)})


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_files_that_are_not_models(tmp_path, write):
    save_model(fitted("c45"), path := tmp_path / "model")
    for content in (b"", b"a,b\n1,2\n", path.read_bytes()[:-40]):
        with pytest.raises(FileError, match="not a whole model file"):
            load_model(write(content))
    with pytest.raises(FileError, match="allow_pickle=False"):
        load_model(rewritten(path, {"i8.npy": npy(np.array([{}]))}))
    with pytest.raises(FileError, match=r"not a sound.* in tree\.regression"):
        load_model(with_value(path, ("model", "fitted", "tree", "regression"), "no"))


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("version",), 3, "format version 3"),
        (("model", "learner"), "Popen", "learner 'Popen'"),
        (("model", "parameters", "colour"), 1, "field 'colour'"),
        (("model", "fitted", "kernel", "name"), "laplacian", "setting 'laplacian'"),
    ],
)
def test_what_a_later_priorly_wrote_is_refused(place, value, message, tmp_path):
    save_model(fitted("svm-rbf"), path := tmp_path / "model")
    later = with_value(with_value(path, ("priorly",), "9.1"), place, value)
    with pytest.raises(FileError, match=rf"{message}.*saved by priorly 9\.1\. Upgrade"):
        load_model(later)


def test_a_file_too_large_for_memory_is_refused(tmp_path, monkeypatch):
    save_model(fitted("c45"), path := tmp_path / "model")
    monkeypatch.setattr(Limits, "memory_for", lambda *_: 1000)
    with pytest.raises(TooLarge, match="larger machine"):
        load_model(path)


def is_refused(path, name):
    """A file that loads must work. A kernel that trusted a wild index would crash the process."""
    try:
        model = load_model(path)
    except FileError:
        return True
    rows, y = CASES[name].rows(TABLE[:4])
    with np.errstate(all="ignore"):
        answers(model, rows, y)
        for method in ("rules", "weights", "means", "kneighbors"):
            if callable(show := getattr(model, method, None)):
                show()
        if hasattr(model, "nodes"):
            model.explain()
    return False


DAMAGED = [
    "id3",
    "id3-weighted",
    "tree",
    "naive-bayes",
    "text-columns",
    "text-counts",
    "knn-gower",
    "knn-cosine",
    "knn-median",
    "nearest-mean",
    "perceptron",
    "mlp-adam",
    "svm-rbf",
    "bagging",
    "forest",
    "adaboost",
    "calibrated-costs",
    "conformal",
]


@pytest.mark.parametrize("name", DAMAGED)
def test_altered_arrays_are_refused_or_harmless(name, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_SMALL_BYTES", -1)  # an entry for each array
    save_model(fitted(name), path := tmp_path / "model")
    refused = 0
    for entry in zipfile.ZipFile(path).namelist()[1:]:
        array = np.load(io.BytesIO(zipfile.ZipFile(path).read(entry)))
        wild = [array + step for step in np.int64([2**40, -(2**40)]) if array.dtype.kind in "iu"]
        for altered in [array[:-1], array[..., :-1], array[None], *wild]:
            refused += is_refused(rewritten(path, {entry: npy(altered)}), name)
    assert refused


@pytest.mark.parametrize("field", ["branch", "depth", "gain_table", "threshold", "tables"])
def test_a_tree_that_names_what_does_not_exist_is_refused(field, tmp_path):
    model = learning.ID3Classifier(binary_splits=field != "branch").fit(X[["colour"]], KIND)
    tree = model._tree
    (tree.gain_tables if field == "tables" else getattr(tree.nodes, field))[1] = 99
    with pytest.raises(FileError, match="do not fit together"):
        reloaded(model, tmp_path)
