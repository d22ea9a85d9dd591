"""`priorly predict` follows a model's rule or intervals, checks the file, and scores it."""

import io
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from priorly.learning import (
    CalibratedClassifier,
    ConformalRegressor,
    NaiveBayesClassifier,
    TreeRegressor,
    save_model,
)
from priorly.reports.cli import answers
from priorly.reports.cli.main import main

pytestmark = pytest.mark.filterwarnings("always::priorly.datasets.PriorlyWarning")


def patients(seed, rows=600):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"age": random.integers(20, 90, rows), "ward": random.choice(list("ab"), rows)}
    )
    cost = (X.age * 10 + random.normal(0, 100, rows)).round(2)
    grade = pd.cut(cost, [-np.inf, 400, 700, np.inf], labels=False)
    return X.assign(cost=cost, ill=np.where(cost > 800, "yes", "no"), grade=grade)


OLD, NEW = patients(0), patients(1)
X = OLD[["age", "ward"]]
RULED = CalibratedClassifier(NaiveBayesClassifier(), recall=0.9, cv=3)
RANGED = ConformalRegressor(TreeRegressor(max_depth=3), cv=3)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(answers, "_MOST_ROWS", 70)

    def predict(model, rows, options="", name="new.csv", **writing):
        save_model(model, "model")
        rows.to_parquet(name) if "parquet" in name else rows.to_csv(name, index=False, **writing)
        code = main(shlex.split(f"predict model {name} {options}"))
        out, err = capsys.readouterr()
        return (pd.read_csv(io.StringIO(out), **writing) if not code else None), err

    return predict


def test_classes_follow_the_rule_and_are_scored(run):
    model = RULED.fit(X, OLD.ill)
    out, err = run(model, NEW)
    predicted, chance = out["predicted ill"], out["P(ill=yes)"]
    assert predicted.tolist() == model.predict(NEW).tolist()
    assert ((predicted == "yes") & (chance < 0.5)).any()
    for text in (
        f"accuracy {metrics.accuracy_score(NEW.ill, predicted):.1%}, ",
        f"log loss {metrics.log_loss(NEW.ill, chance):.3f} (held out ",
        f"ROC AUC {metrics.roc_auc_score(NEW.ill, chance):.3f}",
        f"recall {metrics.recall_score(NEW.ill, predicted, pos_label='yes'):.1%}",
        f"precision {metrics.precision_score(NEW.ill, predicted, pos_label='yes'):.1%}",
        f"held out {model.rule_.recall:.1%}",
    ):
        assert text in err
    assert "moved" not in err


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_blank_and_strange_answers_are_counted_and_skipped(run, name):
    rows = NEW.assign(grade=NEW.grade.mask(NEW.index < 80).mask(NEW.index >= 597, 7))
    out, err = run(NaiveBayesClassifier().fit(X, OLD.grade), rows, name=name)
    known = out[80:597]
    auc = metrics.roc_auc_score(known.grade, known.filter(like="P("), multi_class="ovr")
    assert f"ROC AUC {auc:.3f}" in err
    assert "517 known values" in err
    assert "is blank: 80 rows" in err
    assert "classes: 3 rows (7" in err


@pytest.mark.parametrize(("options", "level"), [("", 0.9), ("--level 0.5", 0.5)])
def test_a_quantity_gets_intervals_and_their_coverage(run, options, level):
    model = RANGED.fit(X, OLD.cost)
    rows = NEW.assign(cost=NEW.cost.astype(object).mask(NEW.index == 599, "pending"))
    rows["cost"] = rows.cost.astype(str).str.replace(".", ",")
    out, err = run(model, rows, options, sep=";", decimal=",")
    expected = model.predict_interval(NEW, level)
    assert out[["predicted cost", "low cost", "high cost"]].values == pytest.approx(expected.values)
    actual, expected = NEW.cost[:-1], expected[:-1]
    for text in (
        f"RMSE {metrics.root_mean_squared_error(actual, expected.prediction):.3g} (held out",
        f"R² {metrics.r2_score(actual, expected.prediction):.3f}",
        f"{level:.0%} intervals cover {actual.between(expected.low, expected.high).mean():.1%}",
        "not a number: 1 row ('pending')",
    ):
        assert text in err


def test_intervals_that_cannot_be_had(run):
    assert "--level needs" in run(TreeRegressor().fit(X, OLD.cost), NEW, "--level 0.8")[1]
    small = RANGED.fit(X[:6], OLD.cost[:6])
    assert "Error: A level of 0.9 needs" in run(small, NEW, "--level 0.9")[1]
    out, err = run(small, NEW)
    assert "There are no intervals" in err
    assert list(out)[-1] == "predicted cost"


def test_the_whole_file_is_checked_once_and_a_sorted_one_has_not_moved(run):
    model, rows = RULED.fit(X, OLD.ill), NEW[list(X)].sort_values("age", ignore_index=True)
    assert "Note" not in run(model, rows)[1]
    rows.loc[[3, 300, 599], "age"], rows.loc[::60, "ward"] = 999, "z"
    rows.loc[1::30, "age"] = np.nan
    out, err = run(model, rows, "--reasons 1")
    assert err.count("has moved") == err.count("not seen") == 1
    assert "3 rows far above" in err
    assert "blank in 20 rows" in err
    assert "in 10 rows: 'z'" in err
    assert "Against" not in err
    assert out["reason 1"][0].startswith("age")


def test_a_row_of_units_is_neither_checked_nor_scored(run):
    units = pd.DataFrame({"age": ["years"], "ward": [""], "cost": ["EUR"]})
    _, err = run(RANGED.fit(X, OLD.cost), pd.concat([units, NEW[list(units)][:8]]))
    assert "8 known values" in err
    assert "moved" not in err
    assert "Not scored" not in err
