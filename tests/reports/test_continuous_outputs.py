"""Networks with continuous variables in drawings, in the report and on the command line."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from mixed_networks import conditional_gaussian_network, gaussian_network, logistic_network
from pages import AWKWARD, figures_in, texts_in
from scipy.stats import norm

from priorly.datasets import EstimatedAnswer, read_table
from priorly.reasoning import CPT, BayesNet, LinearGaussian, Var, read_network, write_network
from priorly.reports import draw, network_report
from priorly.reports.cli import answers
from priorly.reports.cli.main import main
from priorly.reports.posteriors import UNRELIABLE, doubts, estimates_unannounced, number_text

SUN_SD = np.hypot(2, 0.25 * 5)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line: its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)
    write_network(gaussian_network(), "farm.json")
    write_network(logistic_network(), "ill.json")
    logistic_network().sample(300, seed=0).round(2).to_csv("ill.csv", index=False)
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def test_a_drawing_gives_means_and_sds():
    net = gaussian_network()
    texts = texts_in(draw(net).svg)
    assert {"mean", "sd", "7.00", "2.36", "A double border marks a continuous variable."} <= texts
    assert not any("≈" in text for text in texts)
    assert {"8.125", "9.97", "2.00"} <= texts_in(draw(net, {"rain": 8.125}).svg)
    assert "Given rain > 25." in texts_in(draw(net, Var("rain") > 25).svg)


def test_a_drawing_marks_estimates_and_only_those():
    texts = texts_in(draw(logistic_network()).svg)
    assert {"70.0%", "48.8", "≈ marks an estimate from samples."} <= texts
    assert len([text for text in texts if text.startswith("≈")]) == 1 + 2 + 2


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((4201.754, 8), "4,202"),
        ((0.1 + 0.2, 0), "0.3"),
        ((1.23456e-12, 1e-14), "1.235e-12"),
        ((-1e-30, 1e-14), "0"),
        ((26.4449, 1e-4, 0.2), "≈26.4"),
        ((5, 0, 0.0), "≈5"),
    ],
)
def test_digits(arguments, text):
    assert number_text(*arguments) == text


def test_an_unreliable_estimate_is_still_announced(run):
    with estimates_unannounced() as noted:
        logistic_network().mean("age", {"ill": "yes"}, samples=32)
    assert doubts(noted) == [UNRELIABLE]
    line = "query ill.json -t age -e ill=yes --method auto --samples"
    assert UNRELIABLE in run(f"{line} 32")[1]
    assert UNRELIABLE not in run(f"{line} 5000")[1]


def test_the_report_on_a_number():
    report = network_report(gaussian_network(), {"rain": 8, "price": 20}, "sun")
    data, net = report.data, gaussian_network()
    assert (report.ok, data["left_out"]) == (True, {})
    assert "With nothing observed, its mean was 7.00 and its sd 2.36." in data["finding"]
    assert [row["prior"] for row in data["posterior"]] == pytest.approx(
        [7, SUN_SD, *norm.ppf([0.05, 0.5, 0.95], 7, SUN_SD)]
    )
    without = {row["finding"]: row["the mean of sun without it"] for row in data["influence"]}
    assert without == pytest.approx({"price=20": 10, "rain=8": net.mean("sun", {"price": 20})})
    assert data["quantities"][0] == {"variable": "rain", "mean": 8, "sd": 0}
    assert data["tables"][1]["coefficients"] == [[12, -0.25, 2]]
    assert "stderr" not in json.dumps(data)


def test_the_report_never_calls_an_estimate_exact():
    report = network_report(logistic_network(), {"cost": 500}, "smoker")
    data = report.data
    assert report.ok
    assert data["finding"].startswith("smoker is most likely no, at ≈")
    assert data["finding"].endswith("With nothing observed, that was 70.0%.")
    assert set(data["posterior"][0]) == {"state", "prior", "posterior", "posterior_stderr"}
    assert data["samplers"]["exact"] is None
    assert data["influence"][0]["P(smoker=no) without it"] == pytest.approx(0.7)
    assert all("stderr" in row for row in (*data["marginals"], *data["influence"]))
    assert "The exact answer is" not in report.html
    assert "says nothing of how far any data support" in report.html


def test_the_report_on_a_category_that_has_an_exact_answer():
    data = network_report(conditional_gaussian_network(), {"height": 180}, "sex").data
    female, male = norm.pdf(180, [163, 177], [6, 7])
    assert data["samplers"]["exact"] == pytest.approx(male / (female + male))
    assert (data["ok"], data["left_out"]) == (True, {})


def test_labels_stay_text():
    first, second, third = AWKWARD[:3]
    gaussian = LinearGaussian(third, range(7), 1, {second: 2}, [first])
    net = BayesNet([CPT(first, AWKWARD, [1 / 7] * 7), LinearGaussian(second), gaussian])
    report = network_report(net, Var(second) > 1, third)
    assert (report.ok, report.data["left_out"], "<script" in report.html) == (True, {}, False)
    assert all(third in texts_in(figure) for figure in figures_in(report.html))


def test_query_gives_quantities_and_events(run):
    line = "query farm.json -t SUN -t 'sun >= 12' -e rain=8 --quantile 0.975"
    answer = json.loads(run(f"{line} --json")[1])
    sun = {"variable": "sun", "mean": 10, "sd": 2, "97.5%": norm.ppf(0.975, 10, 2)}
    assert answer["quantities"] == [pytest.approx(sun)]
    assert answer["events"][0]["probability"] == pytest.approx(norm.sf(1))
    assert (answer["exact"], answer["evidence"]) == (True, {"rain": 8})
    assert run(line)[1].split()[4:8] == ["sun", "10.0000", "2.0000", "13.9199"]
    ranged = json.loads(run("query farm.json -t rain -e 'rain>20' --json")[1])
    assert ranged["quantities"][0]["mean"] == pytest.approx(20 + 5 * np.sqrt(2 / np.pi))


@pytest.mark.filterwarnings("default::priorly.datasets.PriorlyWarning")
def test_query_marks_estimates(run):
    line = "query ill.json -t smoker -t age -t 'age<40' -e ill=yes"
    answer, text = json.loads(run(f"{line} --json")[1]), run(line)[1]
    assert not answer["exact"]
    assert all("stderr" in answer[key][0] for key in ("posterior", "quantities", "events"))
    assert (text.count("≈"), text.count("estimate  "), "probability" in text) == (5, 2, False)


@pytest.mark.filterwarnings("default::priorly.datasets.PriorlyWarning")
def test_findings_are_read_as_the_table_was(run, write):
    rows = "".join(f"{1000 + 7 * i},5;{'ab'[i % 2]}\n" for i in range(100))
    write(f"kg;x>1\n{rows}".replace(";a", ";>=7.5"), "t.csv")
    for option in ("--continuous", "--no-continuous"):
        assert run(f"learn t.csv -o t.json {option}")[0] == 0
        answer = json.loads(run("query t.json -t 'kg>1350,5' -e 'x>1=>=7.5' --json")[1])
        assert answer["evidence"] == {"x>1": ">=7.5"}
        assert answer["events"][0]["event"] == "kg > 1350.5"
        assert answer["events"][0]["probability"] == pytest.approx(0.49, abs=0.02)
    run("learn t.csv -o t.json --continuous")
    assert json.loads(run("query t.json -e kg=1.500 --json")[1])["evidence"] == {"kg": 1500}


@pytest.mark.filterwarnings("default::priorly.datasets.PriorlyWarning")
def test_a_quantile_where_no_row_was_is_pointed_out(run):
    pd.DataFrame({"fare": np.random.default_rng(0).lognormal(0, 1.5, 300)}).to_csv(
        "t.csv", index=False
    )
    run("learn t.csv -o t.json --continuous")
    remark = "is negative, which no fitted row was"
    assert run("query t.json")[2].count(remark) == 1
    assert remark in network_report(read_network("t.json"), None, "fare").html


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("query ill.json -e age", "NAME=STATE, or in quotes 'NAME>NUMBER'"),
        ("query ill.json -e '40<age<60'", "as two findings"),
        ("query ill.json -e 'aeg>60'", "Did you mean 'age'"),
        ("query ill.json -e 'age>old'", "must compare numbers"),
        ("query ill.json -e 'age>NA'", "is read as blank"),
        ("query ill.json -e 'smoker>1'", "not a quantity"),
        ("query ill.json -t age --explain", "--explain is for targets that have states"),
        ("query farm.json --most-probable", "Every variable is continuous"),
        ("query ill.json --method gibbs", "not for 'age', 'cost'"),
        ("query ill.json -t age --method auto --tolerance 0.1", "--tolerance or --time-limit is"),
        ("sample ill.json --do 'age>60'", "age > 60 is a range"),
        ("predict ill.json ill.csv", "use `priorly score`"),
        ("learn ill.csv -o a.bif --continuous", "cannot hold continuous variables"),
        ("learn ill.csv -o a.json --continuous --continuous-column age", "goes without"),
        ("convert ill.json a.bif", "'age' is a continuous node"),
        ("convert ill.json a.bif --cuts age=1,5", "written with spaces"),
        ("convert ill.json a.bif --cuts smoker=1", "'smoker' is not continuous"),
    ],
)
def test_refusals(line, message, run, tmp_path):
    code, output, error = run(line)
    assert (code, output) == (2, "")
    assert message in error
    assert not list(tmp_path.glob("a.*"))


def test_learn_keeps_all_or_some_numbers(run):
    learned = json.loads(run("learn ill.csv -o a.json --continuous --json")[1])
    assert (learned["continuous"], list(learned["states"])) == (["age", "cost"], ["smoker", "ill"])
    assert "cost (continuous) <-" in run("learn ill.csv -o a.json --continuous-column cost")[1]
    assert read_network("a.json").continuous == ["cost"]


@pytest.mark.filterwarnings("default::priorly.datasets.PriorlyWarning")
def test_score_predicts_means_and_counts_the_estimates(run, monkeypatch):
    monkeypatch.setattr(answers, "_MOST_ROWS", 100)
    net, rows = logistic_network(), read_table("ill.csv")
    assert "estimates" not in run("score ill.json ill.csv -t cost -o a.csv")[2]
    expected = np.where(rows["ill"] == "yes", 900 + 5 * rows["age"], 100 + 2 * rows["age"])
    assert read_table("a.csv")["predicted cost"].to_numpy() == pytest.approx(expected)
    rows.loc[:49, "ill"], rows.loc[:49, "cost"] = None, None
    rows.to_csv("ill.csv", index=False)
    notes = run("score ill.json ill.csv -t age -o a.csv")[2]
    assert notes.count("estimates") == notes.count("For 250 rows there is no exact answer") == 1
    errors = read_table("a.csv")["Monte Carlo error of age"]
    assert errors[:50].isna().all()
    assert errors[50:].between(0.01, 1).all()
    with pytest.warns(EstimatedAnswer):
        means = net.predict(rows, "age").to_numpy()
    assert read_table("a.csv")["predicted age"].to_numpy() == pytest.approx(means, abs=1)


def test_sample_convert_and_crosscheck(run):
    assert run("sample farm.json -n 2000 --do rain=8 -o a.csv")[0] == 0
    assert read_table("a.csv").mean()[:2].tolist() == pytest.approx([8, 10], abs=0.2)
    assert run("convert farm.json a.net")[0] == 0
    assert run("crosscheck a.net a.csv --reference farm.json --cases 2")[0] == 0
    assert "approximate" in run("convert farm.json a.bif --bins 3 --cuts 'rain=15 25'")[2]
    tables = read_network("a.bif")
    assert [len(states) for states in tables.all_states.values()] == [3] * 4
    assert tables.query("rain").iloc[0] == pytest.approx(norm.cdf(-1))
    assert "only tables already" in run("convert a.bif a.xdsl --bins 3")[2]
