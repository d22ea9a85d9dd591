import io
import json
import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from corpus import corpus_file
from numpy.testing import assert_allclose
from oracle import net_n

from priorly.datasets import example_path, read_table
from priorly.learning.catalogue import CLASSIFIERS, REGRESSORS
from priorly.reasoning import read_network, write_network
from priorly.reports.cli import options
from priorly.reports.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder of example files: its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)
    for name in ("asia.bif", "email_reading.csv"):
        shutil.copy(example_path(name), tmp_path)
    (tmp_path / "cases.csv").write_text("id,XRAY,dysp\n007,yes,Yes\n008,NA,\n")
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def test_query(run):
    assert "0.621253" in run("query asia.bif -t lung -e xray=yes -e DYSP=yes")[1]
    answer = json.loads(run("query asia.bif -t smoke -t lung -e 'xray=yes|no' --json")[1])
    assert answer["posterior"][0] == {"states": ["yes", "yes"], "probability": pytest.approx(0.05)}


def test_other_questions(run):
    marginals = json.loads(run("query asia.bif -e xray=yes -e dysp=yes --json")[1])["marginals"]
    assert {
        "variable": "lung",
        "state": "yes",
        "probability": pytest.approx(0.621253, abs=1e-6),
    } in marginals
    best = json.loads(run("query asia.bif --most-probable -t asia --json")[1])
    assert (best["assignment"], best["probability"]) == ({"asia": "no"}, pytest.approx(0.99))
    assert "P(lung | smoke='yes')" in run("query asia.bif -t lung -e smoke=yes --explain")[1]
    assert json.loads(run("query asia.bif -t lung --explain --json")[1])["steps"]


def test_commands_take_saved_networks_with_typed_labels(run):
    write_network(net_n(), "n.json")
    assert "0.774194" in run("query n.json -t A -e B=1")[1]
    assert run("crosscheck n.json")[0] == 0


def test_sampled_queries_lead_with_their_reliability(run):
    line = "query asia.bif -t lung -e xray=yes -e dysp=yes --method gibbs"
    answer = json.loads(run(f"{line} --json")[1])
    assert next(iter(answer.items())) == ("reliable", True)
    assert answer["posterior"][0]["probability"] == pytest.approx(0.621253, abs=0.03)
    assert run(f"{line} --samples 100")[1].startswith("NOT RELIABLE")


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_sample(run, name, monkeypatch):
    monkeypatch.setattr("priorly.reports.cli.rows._CHUNK_CELLS", 800)
    assert run(f"sample asia.bif -n 250 --do smoke=no --seed 4 -o {name}")[0] == 0
    expected = read_network("asia.bif").sample(250, do={"smoke": "no"}, seed=4)
    assert read_table(name).astype(str).equals(expected.astype(str))
    assert len(run("sample asia.bif -n 3")[1].splitlines()) == 4


def test_score(run):
    code, out, messages = run("score asia.bif cases.csv --target lung")
    scored = pd.read_csv(io.StringIO(out), dtype={"id": str})
    assert (code, scored["id"].tolist()) == (0, ["007", "008"])
    assert_allclose(scored["P(lung=yes)"], [0.621253, 0.055], atol=1e-6)
    assert "Not used as evidence: 'id'" in messages
    assert json.loads(run("score asia.bif cases.csv -t lung --json")[1])[1]["dysp"] is None
    run("score asia.bif cases.csv -t lung -o out.parquet")
    assert read_table("out.parquet")["predicted lung"].tolist() == ["yes", "no"]


def test_score_answers_each_target_from_the_other_columns(run, tmp_path):
    (tmp_path / "t.csv").write_text("xray,dysp,Lung,tub\nyes,yes,no,yes\n")
    code, out, messages = run("score asia.bif t.csv -t lung -t tub -t LUNG")
    scored = pd.read_csv(io.StringIO(out))
    assert (code, len(scored.columns)) == (0, 10)
    assert_allclose(scored[["P(lung=yes)", "P(tub=yes)"]], [[0.621253, 0.113933]], atol=1e-6)
    assert "Not used as evidence: 'Lung', 'tub'" in messages


def test_a_second_value_does_not_replace_the_first(run):
    code, _, messages = run("fit email_reading.csv -t Author --target=UserAction -o m")
    assert (code, "--target takes one value" in messages) == (2, True)


@pytest.mark.parametrize(("name", "target"), [("alarm", "HYPOVOLEMIA"), ("pathfinder", "Fault")])
def test_a_scored_file_equals_the_frame_it_came_from(run, name, target):
    path = corpus_file(f"networks/{name}.bif.gz")
    net = read_network(path)
    cases = net.sample(200, seed=0).iloc[:, ::2]
    cases.to_csv("cases.csv", index=False)
    assert run(f"score {path} cases.csv -t {target} -o out.csv")[0] == 0
    assert_allclose(
        pd.read_csv("out.csv").filter(like="P("), net.predict_proba(cases, target), atol=1e-12
    )


def test_evaluate(run, tmp_path):
    code, out, _ = run("evaluate email_reading.csv -t UserAction -o page.html")
    assert code == 0
    assert all(text in out for text in ("Using 9 folds", "Majority baseline", "Length = long"))
    assert "Predicting UserAction" in (tmp_path / "page.html").read_text(encoding="utf-8")
    line = "evaluate email_reading.csv -t UserAction -m id3 -m naive-bayes --folds loo --json"
    result = json.loads(run(line)[1])
    assert (len(result["folds"]), result["tree"][0]["column"]) == (3 * 18, "Length")


def test_crosscheck_exits_with_one_on_a_disagreement(run, write):
    assert run("crosscheck asia.bif cases.csv -t lung")[0] == 0
    assert json.loads(run("crosscheck email_reading.csv -t UserAction --json")[1])["ok"]
    write(example_path("asia").read_text().replace("0.98, 0.02", "0.97, 0.03"), "wrong.bif")
    code, out, _ = run("crosscheck wrong.bif --reference asia.bif")
    assert code == 1
    assert "table, xray" in out


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("query absent.bif -t a", ["absent.bif", "No such file"]),
        ("query cases.csv -t a", ["cases.csv", ".bif"]),
        ("query asia.bif -t lungs", ["Did you mean 'lung'"]),
        ("query asia.bif -t lung -e xray", ["NAME=STATE"]),
        ("query asia.bif -t smoke -e lung=yes -e either=no", ["lung='yes'", "either='no'"]),
        ("score asia.bif cases.csv", ["--target"]),
        ("score asia.bif typo.csv -t lung -o old.csv", ["typo.csv", "line 4", "'xray'", "'yes'"]),
        ("score asia.bif clash.csv -t smoke -o old.csv", ["clash.csv", "Line 3", "zero"]),
        ("score asia.bif cases.csv -t lung -o cases.csv", ["is an input"]),
        ("score asia.bif cases.csv -t lung -o nowhere/out.csv", ["no folder nowhere"]),
        ("evaluate email_reading.csv -t UserActoin", ["email_reading.csv", "'UserAction'"]),
        ("evaluate email_reading.csv -t UserAction --folds 1", ["--folds"]),
        ("evaluate old.csv -t a", ["old.csv", "no rows"]),
        ("evaluate email_reading.csv -t UserAction -o old.csv", [".html"]),
        ("query asia.bif --samples 5", ["--method"]),
        ("crosscheck cases.csv", ["--target"]),
    ],
)
def test_bad_input_gets_one_line(run, write, line, parts):
    write("xray,dysp\nyes,no\n\nyess,no\n", "typo.csv")
    write("lung,either\nno,no\nyes,no\n", "clash.csv")
    old = write("old", "old.csv")
    code, out, messages = run(line)
    assert (code, out, messages.count("\n"), old.read_text()) == (2, "", 1, "old")
    assert all(part in messages for part in parts), messages


def test_a_second_query_does_not_compile_and_none_loads_heavy_libraries():
    program = (
        "import sys; from priorly.reports.cli.main import main; code = main();"
        "assert not {'sklearn', 'pgmpy', 'networkx', 'matplotlib'} & set(sys.modules);"
        "sys.exit(code)"
    )
    command = [sys.executable, "-c", program, "query", example_path("asia"), "-t", "dysp"]
    for _ in range(2):
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "0.435971" in done.stdout
    assert "is compiling" not in done.stderr


def test_fit_then_predict(run, tmp_path):
    """The new file has other column order, decimal commas, and a category that looks blank."""
    rows = [f"{i},{['NA', 'EU'][i % 2]},{1.5 + i % 3},{['west', 'east'][i % 2]}" for i in range(30)]
    (tmp_path / "old.csv").write_text("\n".join(["id,region,size,side", *rows]))
    (tmp_path / "new.csv").write_text("size;REGION;ref\n2,5;NA;007\n?;EU ;008\n")
    code, out, notes = run("fit old.csv -t side -m knn -s n-neighbors=3 -o m.priorly --blank ?")
    assert (code, out) == (0, "Fitted kNN to 30 rows and 2 columns. Wrote m.priorly.\n")
    assert "id-like: id" in notes
    assert run("predict m.priorly new.csv")[1].replace('"', "").splitlines() == [
        "size;REGION;ref;P(side=east);P(side=west);predicted side",
        "2,5;NA;007;0;1;west",
        "?;EU ;008;1;0;east",
    ]
    (tmp_path / "new.csv").write_text("size,region\n2,NA\nbig,EU\n")
    assert "line 3, column 'size': 'big' is not a number" in run("predict m.priorly new.csv")[2]


@pytest.mark.parametrize(
    ("table", "choices", "column"),
    [
        ("email_reading", "-t UserAction", "UserAction"),
        ("email_reading", "-t UserAction -m svm", "UserAction"),
        ("messages", "-t Kind", "Kind"),
    ],
)
def test_the_saved_model_predicts_its_own_rows(run, table, choices, column):
    assert (
        json.loads(run(f"fit {example_path(table)} {choices} -o m --json")[1])["target"] == column
    )
    rows = json.loads(run(f"predict m {example_path(table)} --json")[1])
    assert sum(row[column] != row[f"predicted {column}"] for row in rows) <= 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit email_reading.csv -t UserAction -m c46 -o m", "Did you mean 'c45'"),
        ("fit email_reading.csv -t UserAction -m id3 -s depth=2 -o m", "'max_depth'"),
        ("fit email_reading.csv -t UserAction -m id3 -s max_depth=deep -o m", "whole number"),
        ("fit email_reading.csv -t UserAction -o email_reading.csv", "would be lost"),
        ("predict asia.bif email_reading.csv", "not a whole model file"),
    ],
)
def test_bad_fits_and_predictions(run, line, message):
    code, _, error = run(line)
    assert (code, message in error) == (2, True)


def test_the_list_of_commands_loads_no_library():
    program = (
        "import sys; from priorly.reports.cli.main import main; main(['--help']);"
        "assert 'numpy' not in sys.modules"
    )
    assert "crosscheck" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_the_help_names_every_model():
    assert set(re.findall(r"[\w-]+", options.MODELS)) >= {*CLASSIFIERS, *REGRESSORS}


@pytest.mark.filterwarnings("always::priorly.datasets.PriorlyWarning")
def test_learn_then_query_and_score_with_raw_numbers(run, tmp_path):
    rows = [f"{i},{i / 4 if i % 9 else ''},{'old' if i >= 100 else 'young'}" for i in range(200)]
    (tmp_path / "t.csv").write_text("\n".join(["id,age,group", *rows]))
    code, out, notes = run("learn t.csv -o net.json --require 'age->group' --draw net.svg")
    assert (code, "group <- age" in out, "id (it numbers" in notes) == (0, True, True)
    assert "<svg" in (tmp_path / "net.svg").read_text()
    assert (
        json.loads(run("query net.json -t group -e age=41.5 --json")[1])["posterior"][0][
            "probability"
        ]
        > 0.9
    )
    scored = json.loads(run("score net.json t.csv -t group --json")[1])
    assert sum(row["group"] == row["predicted group"] for row in scored if row["age"]) > 170
    assert run("crosscheck net.json t.csv")[0] == 0
    assert "PARENT->CHILD" in run("learn t.csv -o net.json --forbid age")[2]


def test_dates_in_a_file_are_quantities(run, tmp_path):
    rows = [f"2024-01-{day:02},{'late' if day > 14 else 'early'}" for day in range(1, 29)]
    (tmp_path / "t.csv").write_text("\n".join(["day,when", *rows]))
    (tmp_path / "new.csv").write_text("day\n2023-05-05\n2025-01-01 10:30\n")
    assert run("fit t.csv -t when -m c45 -s binary_splits=no -o m")[0] == 0
    assert [row["predicted when"] for row in json.loads(run("predict m new.csv --json")[1])] == [
        "early",
        "late",
    ]
    (tmp_path / "new.csv").write_text("day\n05/06/2024\n")
    assert "'05/06/2024' could start with the day" in run("predict m new.csv")[2]
