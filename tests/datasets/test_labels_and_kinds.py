import numpy as np
import pandas as pd
import pytest

from priorly.datasets import InputError, UnknownLabel, column_kinds, id_like_columns
from priorly.datasets.labels import BLANK, UNKNOWN, Codebook


@pytest.mark.parametrize(
    ("labels", "given", "code"),
    [
        (["FALSE", "TRUE"], True, 1),
        ([False, True], " true ", 1),
        (["0", "1"], 1.0, 1),
        ([2, 1], "1.0", 1),
        (["10", "1"], "1.00", UNKNOWN),
        (["3.1", "3.9"], "3.10", UNKNOWN),
        (["3.1", "3.10"], 3.1, UNKNOWN),
        (["007"], 7, UNKNOWN),
        ([False, True], "1", 1),
        (["Male", "Female"], "FEMALE.", 1),
        (["Very_high"], "very high", 0),
        (["AA"], "aa", UNKNOWN),
        (["AABBCC"], "aabbcc", UNKNOWN),
        (["MW"], "mW", UNKNOWN),
        ([1, 2, 3], 1, 0),
        ([1, 2, 3], 0, UNKNOWN),
        (["a", "A"], "A", 1),
        (["ab", "AB"], "Ab", UNKNOWN),
        (["None", "Mild"], "None", 0),
        (["None", "Mild"], None, BLANK),
        (["nan", "x"], np.nan, BLANK),
        (["x"], " ", BLANK),
    ],
)
def test_matching(labels, given, code):
    book = Codebook(labels)
    assert book.find(given) == code
    for dtype in (None, object, "category"):
        assert book.encode(pd.Series([given], dtype=dtype)).tolist() == [code]


def test_an_ambiguous_label_names_its_candidates():
    with pytest.raises(UnknownLabel, match="'ab' or 'AB'"):
        Codebook(["ab", "AB"]).code("Ab")


def test_columns_are_located_by_exact_name_first():
    assert Codebook(["a", "b"], "column").locate(["A", "B ", "a"]) == {0: 2, 1: 1}
    with pytest.raises(InputError, match="Both"):
        Codebook(["a"], "column").locate(["A", "a "])


def test_learning_skips_unused_categories_and_appends_new_ones():
    book, codes = Codebook(["z"]).learn(
        pd.Series(pd.Categorical(["c", None, "a", "z"], list("abcz")))
    )
    assert book.labels == ("z", "a", "c")
    assert codes.tolist() == [2, BLANK, 1, 0]


def test_kinds():
    numeric = [[1, 2], [0.5, None], pd.array([1, None], "Int64"), pd.Series([1, 2.5], dtype=object)]
    categories = [["1", "2"], [True, False], [True, None], pd.Categorical([1, 2]), [1, "a"]]
    kinds = column_kinds(pd.DataFrame(dict(enumerate(numeric + categories))))
    assert kinds.tolist() == ["numeric"] * 4 + ["category"] * 5


def test_id_like_columns():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "row": random.permutation(100) + 5,
            "customer_id": random.permutation(10**6)[:100],
            "email": [f"{i // 10 if i < 30 else i}@x" for i in range(100)],
            "paid": random.permutation(10**6)[:100],
            "weight": random.random(100),
            "town": random.choice(list("abcdefghijklmnopqrstuvwxyz"), 100),
        }
    )
    assert list(id_like_columns(frame)) == ["row", "customer_id", "email"]
