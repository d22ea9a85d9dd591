"""`priorly learn --report` and `study_report`, on rows whose truth is known."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from pages import AWKWARD, awkward_table

from priorly.datasets import FileError, InputError, PriorlyWarning
from priorly.learning import fit_network
from priorly.reasoning import BayesNet, read_network, write_network
from priorly.reports import network_report, study_report
from priorly.reports.cli.main import main

ARCS = [("age", "treated"), ("age", "gain"), ("treated", "gain")]
pytestmark = pytest.mark.filterwarnings("always::priorly.datasets._base.errors.ColumnsLeftOut")
QUICK = {"n_resamples": 5, "n_folds": 2}


def patients(rows=600):
    """Treatment adds 2. The old are treated more and gain less, which hides that."""
    random = np.random.default_rng(0)
    age = random.normal(50, 10, rows)
    treated = random.random(rows) < 1 / (1 + np.exp((50 - age) / 12))
    gain = 2 * treated - 0.25 * (age - 50) + random.normal(0, 1, rows)
    ward = random.choice(list("abc"), rows)
    return pd.DataFrame({"age": age, "treated": treated * 1, "gain": gain, "ward": ward})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    patients().to_csv("t.csv", index=False)
    pd.DataFrame(ARCS, columns=["from", "to"]).to_csv("arcs.csv", index=False)
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def test_one_command_finds_the_effect_and_agrees_with_the_saved_network(run, tmp_path):
    code, out, notes = run(
        "learn t.csv -o n.json --report s.json --graph arcs.csv -t gain --treatment treated "
        "--treatment 'age=45|55' --cuts 'age=40 60' --bins 5 --resamples 5 --folds 2"
    )
    assert code == 0
    assert "'ward'" in notes
    data, net = json.loads((tmp_path / "s.json").read_text()), read_network("n.json")
    assert data["left_out"] == {}
    assert (len(net.states("age")), len(net.states("gain"))) == (3, 5)
    effect, ageing = data["effects"]
    assert effect["low"] < 2 < effect["high"]
    crude = patients().groupby("treated")["gain"].mean().diff()[1]
    assert effect["unadjusted"] == pytest.approx(crude)
    assert crude < 1
    assert ageing["values"] == [45, 55]
    assert "only if the given graph is right" in data["findings"][0]
    assert data["findings"][0] in out
    assert {(x["parent"], x["child"]): x["strength"] for x in data["arcs"]} == {
        (a, b): x for a, b, x in net.graph.edges(data="strength")
    }
    answer = next(x for x in data["by"] if (x["variable"], x["level"]) == ("treated", "1"))
    saved = net.mean_interval("gain", {"treated": 1}).iloc[0]
    assert [answer[x] for x in ("estimate", "low", "high")] == pytest.approx(saved.tolist())
    assert answer["rows"] == patients()["treated"].sum()
    before = (tmp_path / "s.json").read_text()
    assert run(data["command"].removeprefix("priorly "))[0] == 0
    assert (tmp_path / "s.json").read_text() == before


def test_a_network_file_serves_as_the_graph_and_brings_its_bins(run):
    write_network(fit_network(patients().iloc[:, :3], ARCS, bins={"age": [30, 70]}), "given.json")
    assert run("learn t.csv -o n.json --graph given.json")[0] == 0
    net = read_network("n.json")
    assert (set(net.graph.edges), len(net.states("age"))) == (set(ARCS), 3)


def test_counts_are_cases_and_survey_weights_are_not(run, tmp_path):
    rows = pd.DataFrame({"a": list("xxyy") * 5, "b": list("uvuv") * 5, "n": [30, 10, 10, 30] * 5})
    rows.to_csv("w.csv", index=False)
    for option, size in (("--count", 400), ("--weight", 400**2 / (rows["n"] ** 2).sum())):
        line = f"learn w.csv -o n.json --report s.json -t b {option} n --resamples 0 --folds 0"
        assert run(line)[0] == 0
        data = json.loads((tmp_path / "s.json").read_text())
        assert data["effective_rows"] == pytest.approx(size)
        assert data["overall"][0]["high"] - 0.5 == pytest.approx(0.98 / size**0.5, rel=0.15)
        assert read_network("n.json").variables == ["a", "b"]
        assert data["columns"][2]["use"] in ("counts", "survey weights")


def test_rows_that_repeat_a_person_do_not_narrow_the_intervals():
    people = patients(100)[["treated", "ward"]].assign(person=range(100))
    once, often = (
        study_report(rows, target="treated", groups="person", **QUICK).data
        for rows in (people, pd.concat([people] * 8))
    )
    assert often["left_out"] == {}
    assert often["overall"][0]["low"] == pytest.approx(once["overall"][0]["low"], abs=0.02)


def test_a_learned_association_is_not_passed_off_as_an_effect(run):
    study = study_report(
        patients()[["age", "gain"]], target="gain", treatment="age", averaged=True, **QUICK
    )
    assert study.data["arcs"][0]["undecided"]
    assert study.data["effects"][0]["estimate"] is None
    assert "is not an effect" in " ".join(study.findings)
    assert "? marks" in run("learn t.csv -o n.json --drop treated")[1]


def test_what_the_graph_misses_is_marked_and_not_called_unrelated():
    rows = patients().assign(sex=lambda x: np.where(x["gain"] > 1, "f", "m"))
    with pytest.warns(PriorlyWarning, match="graph lacks"):
        study = study_report(rows, [*ARCS, ("age", "sex")][::3], target="sex", **QUICK)
    missed = [x for x in study.data["by"] if x["variable"] == "treated"]
    assert [(x["link"], x["differs"]) for x in missed] == [("missed", True)] * 2
    assert "‡" in study.html


def test_an_answer_without_rows_is_marked():
    rows = patients(60).assign(ward=lambda x: pd.Categorical(x["ward"], list("abcd")))
    study = study_report(
        rows[["ward", "treated"]], [("ward", "treated")], target="treated", **QUICK
    )
    assert [x["rests_on_prior"] for x in study.data["by"] if not x["rows"]] == [True]
    assert "†" in study.html


@pytest.mark.parametrize("target", [None, "ward", "gain"])
def test_numbers_and_blanks(target):
    rows = patients(200).mask(np.random.default_rng(0).random((200, 4)) < 0.05)
    treatment = target and "treated"
    data = study_report(rows, target=target, treatment=treatment, continuous=True, **QUICK).data
    assert data["left_out"] == {}
    assert data["incomplete_rows"] == rows.isna().any(axis=1).sum()
    assert all(x["low"] < x["observed"] < x["high"] for x in data["overall"])


def test_a_graph_may_spell_the_columns_its_own_way_and_a_target_may_be_intervals():
    rows = patients(200).assign(gain=lambda x: pd.cut(x["gain"], [-20, 0, 20])).drop(columns="ward")
    arcs = [(a.upper(), b.upper()) for a, b in ARCS]
    data = study_report(rows, arcs, target="gain", treatment="treated", **QUICK).data
    assert data["left_out"] == {}
    assert data["effects"][0]["low"] > 0
    assert max(x["strength"] for x in data["arcs"]) == 1


def test_labels_stay_text():
    rows = awkward_table()
    page = study_report(rows, target=AWKWARD[0], treatment=AWKWARD[1], **QUICK)
    assert page.data["left_out"] == {}
    assert "<script" not in page.html
    assert "Left out" not in page.html


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--report no/s.html", "no folder"),
        ("--report n.json", "Name two files"),
        ("--report s.txt", "must end in .html"),
        ("--graph arcs.csv --report arcs.csv", "is an input"),
        ("--count age --weight age", "Not both"),
        ("--treatment age -t gain", "Add --report"),
        ("--treatment age --report s.html", "needs a target"),
        ("--treatment agee -t gain --report s.html", "'age'"),
        ("--treatment 'ward=a|z' -t gain --report s.html --resamples 0", "'z'"),
        ("--treatment ward=a -t gain --report s.html --resamples 0", "two values"),
        ("--graph arcs.csv --averaged", "no search"),
        ("--graph arcs.csv -t ward", "not in the graph"),
        ("--graph arcs.csv --drop age", "cannot be dropped"),
        ("--cuts age=1,5", "with spaces"),
        ("--averaged --resamples 0", "resamples"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, tmp_path, options, cause):
    code, _, error = run(f"learn t.csv -o n.json {options}")
    assert (code, cause in error) == (2, True), error
    assert {x.name for x in tmp_path.iterdir()} == {"t.csv", "arcs.csv"}


def test_python_refuses_before_the_work(tmp_path):
    with pytest.raises(FileError, match="no folder"):
        study_report(None, path=tmp_path / "no" / "s.html")
    with pytest.raises(InputError, match="'folds'"):
        study_report(patients(), folds=3)


def test_a_fitted_networks_only_interval_is_the_datas():
    net = fit_network(pd.DataFrame({"death": ["no", "yes"] * 72}), [])
    report = network_report(net, target="death")
    (_, answer), page = report.data["credible_intervals"], report.html
    assert (answer["low"], answer["high"]) == pytest.approx((0.42, 0.58), abs=0.005)
    assert "95% credible interval 41.9% to 58.1%" in report.data["finding"]
    assert page.count("95%") == page.count("95% credible")
    plain = network_report(BayesNet([net.cpt("death")]), target="death").html
    assert "95%" not in plain
    assert "has no counts" in plain
