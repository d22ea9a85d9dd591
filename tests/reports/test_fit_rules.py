"""`priorly fit` with a decision rule or weights."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

from priorly.learning import load_model
from priorly.reports.cli.main import main


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    age = random.normal(size=600).round(2)
    ill = random.random(600) < 1 / (1 + np.exp(3 - 0.8 * age))
    table = {"age": age, "w": random.integers(1, 4, 600), "ill": np.where(ill, "yes", "no")}
    pd.DataFrame(table).to_csv("rows.csv", index=False)
    start = "fit rows.csv -t ill -m naive-bayes --no-tune -o m.priorly "
    return lambda line: (main(shlex.split(start + line)), *capsys.readouterr())


def test_a_model_that_flags_almost_nobody_names_the_option(fit):
    assert "--recall 0.8" in fit("")[2]
    assert "held-out rows, though" in fit("--folds 3")[2]


def test_a_rule_is_printed_and_saved(fit):
    code, printed, notices = fit("--recall 0.8 -s alpha=2 --folds 3")
    model, rows = load_model("m.priorly"), pd.read_csv("rows.csv")
    assert (code, model.alpha) == (0, 2)
    assert "'yes' (the rarer)" in printed
    assert "threshold" in printed
    assert "--recall" not in notices
    assert (model.predict(rows)[rows["ill"] == "yes"] == "yes").mean() == pytest.approx(
        0.85, abs=0.1
    )


@pytest.mark.parametrize("costs", ["miss=8 --cost false-alarm=2", "yes=4", "'yes->no=4'"])
def test_costs(fit, costs):
    answer = json.loads(fit(f"--cost {costs} --folds 2 --json")[1])
    assert answer["rule"]["threshold"] == pytest.approx(0.2)
    assert answer["settings"]["alpha"] == 1


def test_weights(fit):
    assert json.loads(fit("--weight w --json")[1])["columns"] == ["age"]
    assert load_model("m.priorly").class_count_.sum() == pd.read_csv("rows.csv")["w"].sum()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--precision 0.9 --folds 2", "The most that 600 held-out rows support is"),
        ("--recall 0.8 --precision 0.5", "only one of --recall, --precision"),
        ("--positive yes", "needs a rule"),
        ("--cost 10", "NAME=NUMBER"),
        ("--cost yes=2 --cost 'yes->no=3'", "given twice"),
    ],
)
def test_refusals_save_nothing(fit, tmp_path, line, message):
    code, _, notices = fit(line)
    assert code == 2
    assert message in notices
    assert not (tmp_path / "m.priorly").exists()
