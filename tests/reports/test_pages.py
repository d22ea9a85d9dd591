import html
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from pages import AWKWARD, awkward_network, awkward_table, figures_in, texts_in
from tables import messy

from priorly.datasets import example_path, load_table
from priorly.learning import Evaluation, evaluate
from priorly.reasoning import CPT, BayesNet, ImpossibleEvidence, NoisyOr, Var, read_network
from priorly.reports import evaluation_report, main_report, network_report
from priorly.reports.checks import learners
from priorly.reports.checks.results import Comparison
from priorly.reports.cli.main import main
from priorly.reports.figures import performance

ASIA = read_network(example_path("asia"))


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_main_report(tmp_path):
    report = main_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert report.ok
    assert "Left out." not in page
    for fact in (
        "Email reading",
        "Wine",
        "Dentist",
        "most_probable",
        "estimate: gibbs",
        "pgmpy, sampled",
        "marginals",
        "0.090164",
        "0.515723",
        "0.581977",
        "Majority baseline",
    ):
        assert fact in page
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page)
    )
    assert any({"Length", "Thread", "Author"} <= texts_in(svg) for svg in figures_in(page))
    assert report.data["HIV test"]["posterior"][0]["posterior"] == pytest.approx(0.090164, 1e-5)
    worked = report.data["Search and constraints"]
    assert [row["cost"] for row in worked["searches"]] == [418, 418, 418, 450, 450]
    assert worked["colourings"] == {"3": 18, "2": 0}
    sums = {f"{x['cost']} + {x['heuristic']:g}" for x in worked["search_tree"]}
    drawn = {text.split(" =")[0] for svg in figures_in(page) for text in texts_in(svg)}
    assert len(sums) > 5
    assert sums <= drawn
    played = report.data["Planning and games"]
    assert (played["linearisations"], played["pruned"]) == (6, ["C2", "C3"])
    assert report.data["Decisions"]["expected_utility"] == pytest.approx(22.5)


def test_labels_stay_text():
    for report in (
        evaluation_report(awkward_table(), AWKWARD[1], models=["id3", "bayes-net"], cv=5),
        network_report(awkward_network(), {AWKWARD[1]: "値段"}, AWKWARD[0]),
    ):
        assert not re.search(
            "<script|[\x00\x07\x1b]|Left out\\.", report.html + report._repr_html_()
        )
        assert all(label in html.unescape(report.html) for label in AWKWARD)
        drawn = [texts_in(svg) for svg in figures_in(report.html)]
        assert sum(set(AWKWARD) <= texts for texts in drawn) >= (4 if "Pred" in report.title else 1)


def test_the_data_are_the_pages_figures(tmp_path):
    rows, kind, _ = messy(200)
    result = evaluate(
        rows.assign(kind=kind == "a", copy=kind == "a"), "kind", models=["svm", "c45"]
    )
    report = evaluation_report(result, path=tmp_path / "report.json")
    data = strict_json((tmp_path / "report.json").read_text())
    assert data == report.data
    assert (data["left_out"], data["leaks"][0]["column"], data["seed"]) == ({}, "copy", 0)
    assert report.html.index("Left out copy as a leak") < report.html.index("Leaderboard")
    for row in data["leaderboard"][:2]:
        assert f"{row['low']:.1%} to {row['high']:.1%}" in report.html
        assert row["accuracy"] == result.scores.summary["accuracy"][row["model"]]
    assert np.sum(data["confusion"]["counts"]) == 200
    roc = pd.DataFrame(data["roc"]), result.scores.roc_curve(result.best)
    areas = [np.trapezoid(x["true_positive_rate"], x["false_positive_rate"]) for x in roc]
    assert areas[0] == pytest.approx(areas[1], abs=0.003)
    for key in ("precision_recall", "calibration", "learning_curve", "validation_curve"):
        assert data[key]
    assert {row["column"] for row in data["importances"]} == set(rows)
    assert data["crosscheck"]["checks"]


def test_the_data_hold_the_drawn_tree_and_what_the_model_relies_on():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((400, 2)), columns=["late", "noise"]).assign(same=1)
    frame["y"] = frame["late"] + random.normal(0, 0.2, 400) > 0.5
    report = evaluation_report(frame, "y", models=["id3", "naive-bayes"])
    (svg,) = (svg for svg in figures_in(report.html) if b"Not the winner" in svg)
    assert svg.count(b'class="node"') == len(report.data["tree"]) > 2
    assert "relies most on late" in report.data["notices"][0]
    assert report.html.index("relies most on late") < report.html.index("Leaderboard")
    assert "1 column made no difference" in report.html
    assert "relies" not in evaluation_report(frame.assign(late=1), "y", models="id3").html


@pytest.mark.filterwarnings("default")
def test_the_page_says_what_reading_assumed(tmp_path, capsys):
    rows, kind, _ = messy(60, blanks=0)
    rows[["size", "count"]].assign(kind=kind).to_csv(tmp_path / "t.csv", header=False, index=False)
    assert main(["evaluate", str(tmp_path / "t.csv"), "-t", "column 3", "-m", "id3", "--json"]) == 0
    out, err = capsys.readouterr()
    assert "line 1 holds values" in err
    assert any(x.startswith("t.csv: line 1 holds values") for x in strict_json(out)["notices"])


def test_no_row_is_quoted_and_the_call_repeats_the_run():
    rows, _, amount = messy(150, blanks=0)
    frame = rows.assign(amount=amount, name=[f"Person{i}" for i in range(150)])
    report = evaluation_report(frame, "amount", models=["tree"], drop="day", random_state=None)
    everything = report.html + json.dumps(report.data)
    assert "Person" not in everything
    assert not any(f"{size:.3f}"[:-1] in everything for size in rows["size"].abs())
    again = eval(report.data["command"], {"evaluation_report": evaluation_report, "frame": frame})
    for key in ("leaderboard", "predictions", "importances", "learning_curve"):
        assert again.data[key] == report.data[key]


def test_the_command_repeats_the_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows, kind, _ = messy()
    table = rows.assign(**{"it's $y": kind, "the ward": rows.index % 12})
    table.to_csv("my rows.csv", sep=";", index=False)
    line = ["evaluate", "my rows.csv", "-t", "it's $y", "-m", "id3", "-m", "knn", "--sep", ";"]
    line += ["--group", "the ward", "--folds", "6", "--seed", "4", "--scoring", "log_loss"]
    assert main([*line, "-o", str(tmp_path / "out.json")]) == 0
    first = strict_json((tmp_path / "out.json").read_text())
    assert str(tmp_path) not in json.dumps(first)
    capsys.readouterr()
    assert main([*shlex.split(first["command"])[1:], "--json"]) == 0
    second = strict_json(capsys.readouterr().out)
    assert first["method"] == "stratified 6-fold over 12 groups"
    assert {key for key in first if first[key] != second[key]} <= {"summary", "folds"}  # the times


def test_a_failing_part_does_not_sink_the_page(monkeypatch):
    def fail(*_):
        raise RuntimeError("oops")

    monkeypatch.setattr(Evaluation, "learning_curve", fail)
    monkeypatch.setattr(performance, "_in_units", fail)
    monkeypatch.setitem(learners._CHECKS, learners.DecisionTree, fail)
    email = load_table("email_reading")
    report = evaluation_report(email, "UserAction", models=["id3", "naive-bayes"])
    assert list(report.data["left_out"]) == ["Learning curve"]
    assert report.html.count("Left out. It failed with RuntimeError: oops.") == 4
    assert "ID3 was not checked" in report.html
    assert report.ok
    wrong = [Comparison("gain", "row 3", "peer", 1, 2)]
    monkeypatch.setitem(learners._CHECKS, learners.DecisionTree, lambda _: wrong)
    assert not evaluation_report(email, "UserAction", models="id3").ok


def test_a_bin_is_shown_by_its_label():
    ages = CPT("age", pd.IntervalIndex.from_breaks([-float("inf"), 53.5, float("inf")]), [0.6, 0.4])
    net = BayesNet([ages, CPT("ill", ["yes", "no"], [[0.1, 0.9], [0.3, 0.7]], ["age"])])
    report = network_report(net, {"age": 60}, "ill")
    assert report.data["influence"][0]["finding"] == "age=(53.5, inf]"
    assert "Interval(" not in report.html


def test_a_networks_report_from_the_command_line(tmp_path, capsys):
    line = ["report", str(example_path("asia")), "-t", "LUNG", "-e", "xray=yes", "-e", "dysp=yes"]
    assert main([*line, "--json", "-o", str(tmp_path / "page.html")]) == 0
    data = strict_json(capsys.readouterr().out)
    assert data["finding"].startswith("lung is most likely yes, at 62.1%")
    assert data["posterior"][0] == pytest.approx(
        {"state": "yes", "prior": 0.055, "posterior": 0.621253}
    )
    without_xray = ASIA.query("lung", {"dysp": "yes"})["yes"]
    assert data["influence"][0]["shift"] == pytest.approx(0.621253 - without_xray, abs=1e-6)
    assert data["observe_next"][0]["variable"] == "either"
    assert len(data["tables"]) == len(data["edges"]) == 8
    for sampler in data["samplers"]["estimates"]:
        trace = data["samplers"]["traces"][sampler["sampler"]]
        assert trace[-1]["estimate"] == sampler["estimate"] == pytest.approx(0.621, abs=0.03)
    assert "Left out." not in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert main(["report", "-t", "lung"]) == 2


def test_a_proposition_as_evidence(capfd):
    evidence = (Var("xray") == "yes") | (Var("dysp") == "yes")
    data = network_report(ASIA, evidence, "lung").data
    assert data["left_out"] == {}
    assert data["posterior"][0]["posterior"] == ASIA.query("lung", evidence)["yes"]
    assert network_report(ASIA, {"lung": "yes"}, "lung").ok
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("target", [None, "smoke"])
def test_impossible_evidence_gets_no_report(target):
    with pytest.raises(ImpossibleEvidence):
        network_report(ASIA, {"lung": "yes", "either": "no"}, target)


def test_a_part_that_is_too_large_does_not_sink_a_report():
    causes = [CPT(i, [0, 1], [0.9, 0.1]) for i in range(50)]
    net = BayesNet([*causes, NoisyOr("effect", {i: {1: 0.5} for i in range(50)})])
    data = network_report(net, {"effect": True}, 0).data
    assert set(data["left_out"]) == {"The most probable setting", "Beside pgmpy"}
    assert len(data["observe_next"]) == 49


def test_a_network_too_dense_for_exact_answers_is_sampled():
    def cell(i, j):
        parents = [f"{a} {b}" for a, b in ((i - 1, j), (i, j - 1)) if min(a, b) >= 0]
        table = random.dirichlet([3, 3], [2] * len(parents) or None)
        return CPT(f"{i} {j}", [0, 1], table, parents=parents)

    random = np.random.default_rng(0)
    net = BayesNet([cell(i, j) for i in range(36) for j in range(36)])
    report = network_report(net, {"35 35": 1}, "34 34")
    assert report.data["finding"].startswith("An exact answer would take too long")
    assert report.data["samplers"]["exact"] is None
    assert "Without posteriors" in report.html


def test_a_validation_curve_says_what_none_is(tmp_path):
    options = {"models": "bayes-net", "cv": 3, "path": tmp_path / "page.html"}
    evaluation_report(load_table("email_reading"), "UserAction", **options)
    assert "None is the default prior" in (tmp_path / "page.html").read_text(encoding="utf-8")
