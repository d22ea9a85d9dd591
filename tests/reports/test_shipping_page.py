"""What an evaluation's page says of the model to ship, and its figures alone."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from pages import figures_in, texts_in
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

from priorly.datasets import InputError, load_table
from priorly.learning import evaluate, load_model
from priorly.learning.evaluation.coverage import coverage, coverage_in_time_order
from priorly.learning.evaluation.short_tree import short_tree
from priorly.reports import draw, evaluation_report
from priorly.reports.cli.main import main

QUICKLY = {"cv": 3, "tune": False}


def patients(rows=900):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["age", "fitness", "noise"])
    frame["ward"] = random.choice(["a", "b", "c"], rows)
    odds = 1.5 * frame["age"] - frame["fitness"] + 1.5 * (frame["ward"] == "c") - 3
    return frame.assign(ill=np.where(random.logistic(size=rows) < odds, "yes", "no"))


def prices(rows=600):
    random = np.random.default_rng(0)
    size = random.uniform(1, 10, rows)
    return pd.DataFrame({"size": size, "price": 5 * size + size * random.normal(size=rows)})


@pytest.fixture(scope="module")
def result():
    return evaluate(patients(), "ill", models=["logistic", "id3"], recall=0.8, **QUICKLY)


@pytest.fixture(scope="module")
def report(result):
    return evaluation_report(result)


def test_the_page_has_the_winners_rule_effects_and_coefficients(result, report):
    data, model = report.data, result.models["Logistic regression"]
    assert (data["best"], data["left_out"]) == ("Logistic regression", {})
    assert data["rule"]["threshold"] == model.rule_.threshold
    assert data["trade_off"]["points"] == model.trade_off().to_dict("records")
    assert report.html.index("For a recall of 80%") < report.html.index("Leaderboard")
    directions = {row["column"]: row["direction"] for row in data["effects"]["columns"]}
    assert (directions["age"], directions["fitness"]) == ("rises", "falls")
    listed = {(row["column"], row["input"]): row["coefficient"] for row in data["coefficients"]}
    assert listed == model.coefficients()["coefficient"].to_dict()
    assert (list(listed)[1][0], list(listed)[-1][0]) == ("age", "noise")


def test_each_figure_alone_is_the_pages(result, report, tmp_path):
    with pytest.raises(InputError, match=r"no figure 'residuals'.* 'trade_off'") as refusal:
        draw(result, "residuals")
    names = str(refusal.value).partition("It has")[2].split("'")[1::2]
    alone = [draw(result, name)._repr_svg_().encode() for name in names]
    assert sorted(alone) == sorted(figures_in(report.html))
    draw(result.effects(columns="ward")).save(tmp_path / "ward.png")
    assert (tmp_path / "ward.png").read_bytes().startswith(b"\x89PNG")


def test_the_tree_is_short_and_says_whether_it_won(result, report):
    leaves = [node for node in report.data["tree"] if node["column"] is None]
    assert 2 < len(leaves) <= 8 < result.tree.get_n_leaves()
    assert "This is not the winner" in report.html
    assert not report.data["tree_wins"]
    small = evaluate(load_table("email_reading"), "UserAction", models="id3")
    assert short_tree(small).model is small.tree
    assert any(x.startswith("The winner, ID3") for x in texts_in(draw(small, "tree").svg))


def test_the_short_tree_is_scored_on_held_out_rows_and_finds_nothing_in_noise():
    frame, folds = patients(), KFold(3)
    result = evaluate(frame, "ill", models="naive-bayes", cv=folds, scoring="roc_auc", tune=False)
    short, X, y = short_tree(result), frame.drop(columns="ill"), frame["ill"]
    areas = []
    for train, test in folds.split(X):
        model = type(short.model)(**short.model.get_params()).fit(X.iloc[train], y[train])
        areas.append(roc_auc_score(y[test], model.predict_proba(X.iloc[test])[:, 1]))
    assert short.score == pytest.approx(np.mean(areas))
    noise = frame.assign(ill=np.arange(len(frame)) % 2)
    assert not short_tree(evaluate(noise, "ill", models="naive-bayes", **QUICKLY)).model.get_depth()


def test_coverage_is_near_the_level_unless_the_errors_grow_with_time():
    frame = prices()
    table = coverage(evaluate(frame, "price", models="linear", **QUICKLY), 0.9)
    assert table["rows"][0] == table["rows"][1:].sum() == 600
    assert table["covered"].tolist() == pytest.approx([0.9] * 6, abs=0.07)
    assert table["width"][5] > 3 * table["width"][1]
    day = np.arange(600)
    growth = np.random.default_rng(1).normal(size=600) * 1.01**day
    later = frame.assign(price=frame["size"] + growth, day=day)
    assert (
        coverage(evaluate(later, "price", models="linear", time="day", **QUICKLY), 0.9).high[0]
        < 0.7
    )
    with pytest.raises(InputError, match="too few"):
        draw(
            evaluate(frame[:9], "price", models="linear", task="regression", **QUICKLY), "coverage"
        )


def test_in_a_table_in_time_order_coverage_is_of_the_intervals_that_are_shipped():
    frame = prices(1200).assign(day=pd.date_range("2020-01-01", periods=1200))
    steady = evaluate(frame, "price", models="linear", **QUICKLY)
    assert coverage_in_time_order(steady, 0.9) == pytest.approx(0.9, abs=0.04)
    frame["price"] += np.arange(1200)
    rising = evaluate(frame, "price", models="tree", cv=6, tune=False)
    shipped = rising.models[rising.best].predict_interval(frame[-50:]).eval("high - low").median()
    assert shipped > 10 * rising.leaderboard["rmse"].iloc[0]
    assert coverage(rising, 0.9)["width"][0] == pytest.approx(shipped, rel=0.3)
    assert coverage_in_time_order(rising, 0.9) is None
    assert "day" in texts_in(draw(rising, "effects").svg)


def test_another_librarys_model_has_a_trade_off_but_no_intervals():
    frame = patients(200).drop(columns="ward")
    given = evaluate(frame, "ill", models=[LogisticRegression()], **QUICKLY)
    assert "threshold on P(ill = yes)" in texts_in(draw(given, "trade_off").svg)
    with pytest.raises(InputError, match="no figure 'coverage'"):
        draw(evaluate(prices(60), "price", models=[DecisionTreeRegressor()], **QUICKLY), "coverage")


def test_the_pages_command_saves_the_model_that_it_describes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    patients(300).assign(people=np.arange(300) % 3 + 1).to_csv("my rows.csv", index=False)
    line = ["evaluate", "my rows.csv", "-t", "ill", "-m", "naive-bayes", "--weight", "people"]
    assert main([*line, "--recall", "0.7", "--folds", "3", "--tune", "1", "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert (data["left_out"], data["stopped"], data["rule"]["goal"]) == ({}, {}, "a recall of 70%")
    saving = shlex.split(data["usage"][0])
    assert main(saving[1:]) == 0
    model = load_model(saving[-1])
    assert (model.rule_.threshold, model.calibrated_) == (
        data["rule"]["threshold"],
        data["calibrated"],
    )
    assert main([*line, "--tune", "1", "--no-tune"]) == 2


def test_a_page_on_words_has_their_coefficients_and_a_cross_check():
    data = evaluation_report(load_table("messages"), "Kind", models="logistic", **QUICKLY).data
    assert data["left_out"] == {}
    assert len(data["coefficients"]) == 21
    assert "tree" not in data
