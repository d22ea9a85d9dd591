import gzip

import numpy as np
import pandas as pd
import pytest
from corpus import corpus_file
from pandas.testing import assert_frame_equal

from priorly.datasets import (
    FileError,
    PriorlyWarning,
    TooLarge,
    delimited,
    load_table,
    read_table,
    write_table,
)

CLEAN = "name,size,count\nZoë,1.5,1200\nBo,,3\nCy,-2.25,4\n"
EXPECTED = pd.DataFrame(
    {"name": ["Zoë", "Bo", "Cy"], "size": [1.5, np.nan, -2.25], "count": [1200, 3, 4]}
)
SAVED_FORMS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",1200", ', "1,200"'),
    "empty lines": "\n" + CLEAN.replace("\nBo", "\n\n  \nBo") + "\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "declared separator": "sep=|\n" + CLEAN.replace(",", "|"),
    "separate accents": CLEAN.replace("ë", "e\u0308"),
    **{f"blank as {token}": CLEAN.replace(",,", f",{token},") for token in ("NA", "?", "None")},
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_files_as_people_save_them(form, write):
    assert_frame_equal(read_table(write(SAVED_FORMS[form])), EXPECTED)


def test_options_and_other_containers(write, tmp_path):
    assert_frame_equal(read_table(write(CLEAN.encode("cp1252")), encoding="cp1252"), EXPECTED)
    assert_frame_equal(read_table(write("Title\n\n" + CLEAN), skiprows=1), EXPECTED)
    assert_frame_equal(read_table(write(gzip.compress(CLEAN.encode()), "T.CSV.GZ")), EXPECTED)
    assert read_table(write("a;b\n1,234;x\n"), decimal=",")["a"][0] == 1.234
    assert read_table(write("a;b\n1,234;x\n"), decimal=".")["a"][0] == 1234
    assert read_table(write("a,b\nNA,1\nEU,2\n"), blanks=[])["a"].tolist() == ["NA", "EU"]
    assert read_table(write(CLEAN), categorical=["COUNT"])["count"].dtype == "category"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n3\n", "line 3: 1 field, but the header on line 1 has 2"),
        ('a,b\n"two\nlines",2\n\n3,4,5\n', "line 5: 3 fields"),
        ('a,b\n1,2\n3,"open\n5,6\n7,"x"\n', "line 3: a field opens with a quote"),
        ("Sales\n\na,b\n1,2\n", "line 3.*title"),
        ("Sales,,\na,b,c\n1,2,3\n", "column 2 has no name.*title"),
        ("a,a\n1,2\n", "two columns are named 'a'"),
        ("a;b\n1;x\n1,234;y\n", "line 3, column 'a'.*decimals or thousands"),
        (CLEAN.encode("cp1252"), "line 2.*not UTF-8"),
    ],
)
def test_bad_files_name_the_cause(content, message, write):
    with pytest.raises(FileError, match=r"table\.csv.*" + message):
        read_table(write(content))


@pytest.mark.parametrize("name", ["t.parquet", "t.csv.gz", "t.xlsx"])
def test_files_that_are_not_what_they_say(name, write):
    with pytest.raises(FileError, match=name):
        read_table(write(CLEAN, name))


def test_the_size_limit_applies_after_unzipping(write, monkeypatch):
    monkeypatch.setattr(delimited, "MOST_BYTES", 1000)
    with pytest.raises(TooLarge):
        read_table(write(gzip.compress(b"a\n" * 1000), "t.csv.gz"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n" + "1,x\n" * 20 + "12 kg,x\n", "line 22, column 'a': '12 kg' is not a number"),
        ("a,b\n" + "1,male\n" * 5 + "1,Male\n", "line 7.*'Male' and 'male'"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "look like values"),
    ],
)
def test_likely_slips_are_pointed_out(content, message, write):
    with pytest.warns(PriorlyWarning, match=message):
        read_table(write(content))


def test_values_keep_their_meaning(write):
    frame = read_table(
        write("zip,big,flag,pain\n01234,9007199254740993,TRUE,None\n9,,false,mild\n")
    )
    assert frame.iloc[0].tolist() == ["01234", 9007199254740993, True, "None"]
    assert frame["flag"].dtype == bool


def test_a_model_decides_what_is_blank(write):
    path = write("Pain,Region,id\nNone,NA,007\nNA,?,NA\n")
    frame = read_table(path, states={"pain": ["None", "Mild"], "Region": ["NA", "EU"]})
    assert frame.loc[2].tolist() == ["None", "NA", "007"]
    assert frame.loc[3].isna().tolist() == [True, True, False]


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.csv.gz", "t.parquet"])
def test_round_trips(name, tmp_path):
    random = np.random.default_rng(0)
    texts = ["plain", "a,b", 'say "hi"', "two\nlines", "tab\there", "a;b", "値", None]
    for _ in range(20):
        frame = pd.DataFrame(
            {
                "text": pd.array([*random.choice(texts, 5), "last"], "str"),
                "real, or blank": np.append(
                    random.normal(size=5) * 10.0 ** random.integers(-30, 30), np.nan
                ),
                "whole": random.integers(-9, 9, 6),
                "truth": random.random(6) < 0.5,
            }
        )
        write_table(frame, tmp_path / name)
        assert_frame_equal(read_table(tmp_path / name), frame, check_exact=True)


def test_written_text_is_not_a_formula(tmp_path):
    write_table(pd.DataFrame({"=h": ["=1+1", "@x", "-2+3", "-2.5", "+"]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["'=h", "'=1+1", "'@x", "'-2+3", "-2.5", "+"]


def test_a_failed_write_keeps_the_old_file(write, tmp_path):
    path = write("old")
    with pytest.raises(ValueError, match="lists"):
        write_table(pd.DataFrame({"a": [[1]]}), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "name", ["titanic_train", "penguins", "bank-additional", "winequality-red"]
)
def test_published_tables_read_as_in_pandas(name):
    path = corpus_file(f"tables/{name}.csv")
    expected = pd.read_csv(path, sep=None, engine="python")
    expected = expected.apply(
        lambda column: column.str.strip() if column.dtype.kind == "O" else column
    )
    assert_frame_equal(read_table(path), expected)


def test_stray_quotes_in_tsv_swallow_no_rows(write):
    messages = corpus_file("tables/SMSSpamCollection.tsv").read_bytes()
    assert (
        len(read_table(write(b"label\ttext\n" + messages, "sms.tsv"), categorical="text")) == 5574
    )


def test_bundled_tables():
    assert load_table("email_reading")["UserAction"].value_counts().tolist() == [9, 9]
    assert sorted(load_table("hiv_test").value_counts()) == [1, 99, 999, 98_901]
    assert (load_table("exam_marks")["Marks"] == "high").sum() == 477
    with pytest.raises(ValueError, match="Did you mean 'hiv_test'"):
        load_table("hiv_tests")


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_named_indexes_and_guarded_text_come_back(name, tmp_path):
    frame = pd.DataFrame({"patient": ["a", "b"], "test": ["+ve", "-ve"]})
    write_table(frame.set_index("patient"), tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name), frame)
    frame.set_index("patient").to_parquet(tmp_path / "other.parquet")
    assert_frame_equal(read_table(tmp_path / "other.parquet"), frame)


def test_a_file_without_a_header():
    path = corpus_file("tables/agaricus-lepiota.data")
    with pytest.raises(FileError, match="header=False"):
        read_table(path)
    frame = read_table(path, header=False)
    assert (frame.shape, frame["column 12"].isna().sum()) == ((8124, 23), 2480)
