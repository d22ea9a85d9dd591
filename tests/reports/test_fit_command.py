"""`priorly fit` chooses as `evaluate` does, and asks before it drops a deciding column."""

import json
import shlex
from inspect import signature

import numpy as np
import pandas as pd
import pytest

from priorly.learning import load_model
from priorly.reports.cli.analyses import evaluate
from priorly.reports.cli.main import main
from priorly.reports.cli.models import fit

RANDOM = np.random.default_rng(0)
WHO = np.repeat(np.arange(30), 10)
VISITS = pd.DataFrame(
    {
        "patient": WHO,
        "day": np.arange(300) // 3,
        "height": RANDOM.normal(size=30)[WHO],
        "x": RANDOM.normal(size=300),
    }
)
VISITS["y"] = VISITS["x"] / 2 + RANDOM.normal(size=30)[WHO] + RANDOM.normal(size=300) / 5


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def test_fit_has_every_option_of_evaluate():
    assert set(signature(evaluate).parameters) - set(signature(fit).parameters) == {"context"}


def test_fit_chooses_as_evaluate_does(run):
    VISITS.to_csv("t.csv", index=False)
    chosen = set()
    for options in (
        "",
        "--no-group --no-time",
        "--time day --folds 3",
        "--scoring mae --repeats 2",
    ):
        line = f"t.csv -t y -m tree -m 'Delta rule' --json {options}"
        report, fitted = (json.loads(run(f"{x} {line}")[1]) for x in ("evaluate", "fit -o m"))
        assert (fitted["model"], fitted["notices"][-1]) == (report["best"], report["finding"])
        assert options in report["command"] or "--time" in options
        chosen.add(fitted["model"])
    assert len(chosen) == 2
    assert "RMSE" in run("fit t.csv -t y -m tree -s max_depth=1 --folds 3 -o m")[2]
    assert load_model("m").max_depth == 1
    assert "not both" in run("fit t.csv -t y --group day --no-group -o m")[2]


NOISE = RANDOM.normal(size=300)


@pytest.mark.parametrize("model", ["-m knn -m delta-rule", "-m knn"])
@pytest.mark.parametrize(
    ("name", "cells", "y"),
    [
        ("body heat", NOISE, NOISE > 0.5),
        ("net", NOISE, 1.2 * NOISE),
        ("left_on", np.where(NOISE > 0, NOISE, np.nan), NOISE > 0),
        ("dose", np.arange(300), np.arange(300) > 99),
        ("tariff_id", WHO, WHO % 2),
        ("store_id", WHO, WHO % 5 + NOISE / 2),
    ],
)
def test_fit_asks_about_a_deciding_column(run, tmp_path, model, name, cells, y):
    pd.DataFrame({"x": VISITS["x"], name: cells, "y": y}).to_csv("t.csv", index=False)
    line, quoted = f"fit t.csv -t y -o m --folds 2 --no-tune {model}", shlex.quote(name)
    code, _, said = run(line.replace("--folds 2 ", ""))
    assert (code, (tmp_path / "m").exists()) == (2, False)
    assert f"--keep {quoted}" in said
    assert f"--drop {quoted}" in said
    for answer in ("keep", "drop"):
        assert run(f"{line} --{answer} {quoted}")[0] == 0
        assert (name in load_model("m").all_states) == (answer == "keep")
