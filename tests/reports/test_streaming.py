"""`score` and `predict` give, a block at a time, what the whole table in memory gives."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from memory import peak_memory
from numpy.testing import assert_allclose
from pyarrow import parquet
from sklearn.metrics import log_loss
from tables import messy

from priorly.datasets import example_path, write_table
from priorly.learning import NaiveBayesClassifier, fit_network, save_model
from priorly.reasoning import BayesNet, LinearGaussian, read_network, write_network
from priorly.reports.cli.main import main

ASIA = str(example_path("asia"))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("priorly.datasets.io.cells.BLOCK_BYTES", 900)
    monkeypatch.setattr("priorly.datasets.io.outline.SAMPLE_ROWS", 5)
    monkeypatch.setattr("priorly.datasets.io.parquet.reader._BLOCK_CELLS", 400)
    monkeypatch.setattr("priorly.datasets.io.excel.reader._BLOCK_CELLS", 400)
    monkeypatch.setattr("priorly.reports.cli.answers._MOST_ROWS", 37)


@pytest.fixture
def model():
    X, y, _ = messy(300)
    model = NaiveBayesClassifier().fit(X, y)
    save_model(model, "m")
    return model


read_sheet = partial(pd.read_excel, engine="openpyxl")
READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": read_sheet}


@pytest.mark.parametrize("output", READERS)
@pytest.mark.parametrize("source", ["csv", "tsv.gz", "parquet", "xlsx"])
def test_predictions_in_blocks(model, source, output):
    X = messy(300, seed=1)[0].assign(ref=range(300))
    write_table(X, f"in.{source}")
    assert main(["predict", "m", f"in.{source}", "-o", f"out.{output}"]) == 0
    out = READERS[output](f"out.{output}")
    assert out["ref"].astype(int).tolist() == list(range(300))
    assert_allclose(out.filter(like="P("), model.predict_proba(X), atol=1e-12)
    assert out["predicted kind"].tolist() == model.predict(X).tolist()


def test_a_network_reads_numbers_and_dates_as_they_are_spelt(capsys):
    X, y, _ = messy(300)
    net = fit_network(X.assign(kind=y), [("kind", name) for name in X])
    write_network(net, "net.json")
    X.to_csv("in.csv", sep=";", decimal=",", date_format="%d/%m/%Y", index=False)
    assert main(["score", "net.json", "in.csv", "-t", "kind", "--json"]) == 0
    out = pd.DataFrame(json.loads(capsys.readouterr().out))
    assert_allclose(out.filter(like="P("), net.predict_proba(X, "kind"), atol=1e-12)
    assert out["day"].dropna().tolist() == X["day"].dropna().dt.strftime("%d/%m/%Y").tolist()


@pytest.mark.filterwarnings("ignore:.*nothing is observed in 1,500 empty rows")
def test_blank_rows_among_the_cases_keep_their_places():
    Path("in.csv").write_text("xray,dysp\nyes,no\n" + ",\n" * 1500 + "no,no\n")
    assert main(["score", ASIA, "in.csv", "-t", "lung", "-o", "out.csv"]) == 0
    assert_allclose(pd.read_csv("out.csv")["P(lung=yes)"][1:-1], [0.055] * 1500)


def test_parquet_columns_pass_through_unchanged():
    table = pa.table(
        {
            "id": pa.array([2**60 + row if row != 250 else None for row in range(300)]),
            "tags": [["a", "b"]] * 300,
            "at": pa.array(range(300), pa.timestamp("ns", "Asia/Tokyo")),
            "who": pa.array(map(str, range(300))).dictionary_encode(),
            "xray": ["yes", "no", None] * 100,
        }
    )
    parquet.write_table(table, "in.parquet", row_group_size=100)
    for output in ("out.parquet", "out.csv"):
        assert main(["score", ASIA, "in.parquet", "-t", "lung", "-o", output]) == 0
    assert parquet.read_table("out.parquet").select(range(5)).to_pydict() == table.to_pydict()
    assert pd.read_csv("out.csv", dtype=str)["id"][1] == str(2**60 + 1)


def test_a_folder_of_parquet_files_is_scored_in_order():
    rows = read_network(ASIA).sample(300, seed=0)[["xray", "dysp"]].astype(str)
    rows.index = [f"case {n}" for n in range(300)]
    for part in range(12):
        Path(f"in/site={part}").mkdir(parents=True)
        rows[25 * part : 25 * part + 25].to_parquet(f"in/site={part}/rows.parquet")
    assert main(["score", ASIA, "in", "-t", "lung", "-o", "out.csv"]) == 0
    out = pd.read_csv("out.csv", index_col="index")
    assert out.index.tolist() == rows.index.tolist()
    assert out["site"].tolist() == [n // 25 for n in range(300)]
    assert_allclose(out.filter(like="P("), read_network(ASIA).predict_proba(rows, "lung"))


def test_numbers_that_pass_through_keep_their_meaning():
    Path("in.csv").write_text("xray;sold;price;paid\nyes;1.250;0,5;TRUE\nno;850;2;FALSE\n")
    chances = read_network(ASIA).predict_proba(pd.DataFrame({"xray": ["yes", "no"]}), "lung")
    for output in ("out.csv", "out.tsv", "out.xlsx"):
        assert main(["score", ASIA, "in.csv", "-t", "lung", "-o", output]) == 0
        sep = ";" if output == "out.csv" else "\t"
        out = (
            read_sheet(output)
            if output == "out.xlsx"
            else pd.read_csv(output, sep=sep, decimal=",", thousands=".")
        )
        assert out.iloc[:, 1:4].to_numpy().tolist() == [[1250, 0.5, True], [850, 2, False]]
        assert_allclose(out.filter(like="P("), chances)
    Path("in.csv").write_text("xray;sold\nyes;1.250\n")
    assert main(["score", ASIA, "in.csv", "-t", "lung", "-o", "out.xlsx"]) == 0
    assert openpyxl.load_workbook("out.xlsx").active["B2"].value == "1.250"


def test_a_list_of_numbers_changes_no_other_column():
    rows = pd.DataFrame({"xray": ["yes", "no"], "picks": ["1,2", "3,4"], "size": [1.125, 2.375]})
    for source in ("in.csv", "in.xlsx"):
        write_table(rows, source)
        for output in ("csv", "xlsx"):
            assert main(["score", ASIA, source, "-t", "lung", "-o", f"out.{output}"]) == 0
            assert READERS[output](f"out.{output}")[list(rows)].equals(rows)
    assert main(["score", ASIA, "in.xlsx", "-t", "lung", "--decimal", ",", "-o", "out.xlsx"]) == 0
    assert read_sheet("out.xlsx")["size"].tolist() == [1.125, 2.375]


@pytest.mark.parametrize("output", ["csv", "xlsx"])
def test_periods_pass_through_as_they_are_shown(output, capsys):
    months = pd.period_range("2024-01", periods=2, freq="M")
    pd.DataFrame({"xray": ["yes", "no"], "month": months}).to_parquet("in.parquet")
    assert main(["score", ASIA, "in.parquet", "-t", "lung", "-o", f"out.{output}"]) == 0
    assert READERS[output](f"out.{output}")["month"].tolist() == ["2024-01", "2024-02"]
    assert main(["score", ASIA, "in.parquet", "-t", "lung", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["month"] == "2024-01"


def test_formulas_stay_text():
    Path("in.csv").write_text("note,xray\n=1+1,yes\n@A1,no\n")
    for output in ("out.xlsx", "out.csv"):
        assert main(["score", ASIA, "in.csv", "-t", "lung", "-o", output]) == 0
    assert openpyxl.load_workbook("out.xlsx").active["A2"].data_type == "s"
    assert pd.read_csv("out.csv")["note"].tolist() == ["'=1+1", "'@A1"]


@pytest.mark.parametrize(
    ("early", "late", "message"),
    [
        ("1.234\t2024-01-01", "1,5\t2024-01-01", "column 'size': '1,5' is not written as"),
        ("1\t13/01/2024", "1\t01/14/2024", "column 'day': '01/14/2024' is not a date"),
        ("1\t2024-01-01", "big\t2024-01-01", "column 'size': 'big' is not a number"),
        ('"1"\t2024-01-01', '"1\t2024-01-01', "a field opens with a quote"),
    ],
)
def test_a_late_fault_names_its_line_and_spares_the_old_file(early, late, message, capsys):
    X, y, _ = messy()
    save_model(NaiveBayesClassifier().fit(X[["size", "day"]], y), "m")
    Path("in.tsv").write_text("size\tday\n" + f"{early}\n" * 4000 + f"{late}\n")
    Path("out.csv").write_text("old")
    assert main(["predict", "m", "in.tsv", "-o", "out.csv"]) == 2
    assert message in (errors := capsys.readouterr().err)
    assert "line 4002" in errors
    assert (Path("out.csv").read_text(), len(os.listdir())) == ("old", 3)


@pytest.mark.filterwarnings("default::priorly.datasets.PriorlyWarning")
def test_unseen_categories_are_mentioned_once(model, capsys):
    write_table(messy(300)[0].assign(colour=[f"shade {n}" for n in range(300)]), "in.csv")
    assert main(["predict", "m", "in.csv", "-o", "out.csv"]) == 0
    assert capsys.readouterr().err.count("not seen in training") == 1


@pytest.mark.skipif(os.name != "posix", reason="needs signals and named pipes")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_an_interrupted_run_leaves_nothing(stop):
    os.mkfifo("in.csv")
    command = [Path(sys.executable).with_name("priorly"), "score", ASIA, "in.csv", "-t", "lung"]
    with (
        subprocess.Popen(
            [*command, "-o", "out.csv"],
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        open("in.csv", "wb", buffering=0) as pipe,
    ):
        pipe.write(b"xray,dysp\n")
        deadline = time.monotonic() + 120
        while not any(draft.stat().st_size for draft in Path().glob(".*")):
            assert time.monotonic() < deadline
            pipe.write(b"yes,no\n" * 100_000)
        process.send_signal(getattr(signal, stop))
        pipe.close()
        assert process.wait(60) == 128 + getattr(signal, stop)
    assert os.listdir() == ["in.csv"]


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr("priorly.datasets.io.cells.BLOCK_BYTES", 100_000)
    monkeypatch.setattr("priorly.reports.cli.answers._MOST_ROWS", 10_000)
    net, peaks = read_network(ASIA), []
    for rows in (50_000, 50_000, 500_000):
        write_table(net.sample(rows, seed=0), "in.csv")
        line = ["score", ASIA, "in.csv", "-t", "lung", "-o", "out.csv"]
        peaks.append(peak_memory(lambda line=line: main(line)))
    assert len(pd.read_csv("out.csv")) == 500_000
    assert peaks[2] < 2 * peaks[1]


def test_score_says_how_good_its_answers_were_over_all_the_blocks(capsys):
    net = read_network(ASIA)
    rows = net.sample(400, seed=0).astype(object)
    rows.loc[:9, "dysp"], rows.loc[10, "dysp"] = "NA", "later"
    write_table(rows, "in.csv")
    assert main(["score", ASIA, "in.csv", "-t", "dysp", "-t", "smoke", "-o", "out.csv"]) == 0
    _, of_dysp, of_smoke = capsys.readouterr().err.splitlines()
    known = rows[11:].drop(columns="smoke")
    yes, actual = net.predict_proba(known, "dysp")["yes"], known["dysp"] == "yes"
    bins = pd.cut(1 - yes, [x / 10 for x in range(11)])
    error = (actual - yes).groupby(bins, observed=True).sum().abs().sum() / 389
    assert f"389 known values of 'dysp': accuracy {((yes > 0.5) == actual).mean():.1%}" in of_dysp
    assert f"always 'no' gets {1 - actual.mean():.1%}" in of_dysp
    assert f"Log loss {log_loss(actual, yes):.3f}" in of_dysp
    assert f"Calibration error {error:.3f}" in of_dysp
    assert of_dysp.endswith("no value of 'dysp': 1 cell.")
    assert "400 known values of 'smoke'" in of_smoke
    write_table(rows.assign(dysp=None), "in.csv")
    assert main(["score", ASIA, "in.csv", "-t", "dysp", "-o", "out.csv"]) == 0
    assert "accuracy" not in capsys.readouterr().err


def test_score_gives_a_continuous_targets_errors(capsys):
    net = BayesNet([LinearGaussian("x", 0, 1), LinearGaussian("y", 1e9, 1, {"x": 2})])
    write_network(net, "net.json")
    write_table(rows := net.sample(200, seed=0), "in.parquet")
    assert main(["score", "net.json", "in.parquet", "-t", "y", "-o", "out.csv"]) == 0
    errors = rows["y"] - 1e9 - 2 * rows["x"]
    rmse, sd, mae = (
        f"{x:#.3g}" for x in ((errors**2).mean() ** 0.5, rows["y"].std(ddof=0), errors.abs().mean())
    )
    said = capsys.readouterr().err
    assert f"RMSE {rmse} (their mean alone gets {sd}), and mean absolute error {mae}." in said


def test_score_adds_intervals_if_the_network_has_counts(capsys):
    rows = read_network(ASIA).sample(100, seed=0)[["smoke", "bronc"]]
    write_network(net := fit_network(rows, [("smoke", "bronc")]), "net.json")
    write_table(rows, "in.csv")
    words = ["in.csv", "-t", "bronc", "--interval", "0.9", "-o", "out.csv"]
    assert main(["score", "net.json", *words]) == 0
    written, expected = pd.read_csv("out.csv"), net.predict_interval(rows, "bronc", level=0.9)
    for end in ("low", "high"):
        assert_allclose(written[f"{end} P(bronc=no)"], expected[end]["no"])
    assert main(["score", ASIA, *words]) == 2
    assert "has no counts" in capsys.readouterr().err


def test_validate_takes_a_table_of_counts_and_fails_a_wrong_network(capsys):
    counts = read_network(ASIA).sample(2000, seed=0).value_counts().reset_index()
    write_table(counts, "in.csv")
    words = ["validate", ASIA, "in.csv", "--count", "count"]
    assert main([*words, "-t", "dysp", "--folds", "3", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert results["check"]["passed"]
    assert [x["rows"] for x in results["cross_validation"]["scores"]] == [2000] * 4
    write_table(counts.query("smoke == 'yes'"), "in.csv")
    assert main([*words, "--folds", "0"]) == 1
    assert "with probability 50.0% in the network" in capsys.readouterr().out
