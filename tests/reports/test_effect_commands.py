"""`priorly effect`, and `query` with interventions and intervals."""

import json

import numpy as np
import pandas as pd
import pytest

from priorly.datasets import example_path
from priorly.learning import fit_network
from priorly.reasoning import Var, read_network, write_network
from priorly.reports import crosscheck
from priorly.reports.checks import identification
from priorly.reports.cli.main import main


@pytest.mark.filterwarnings("default:The bins", "default:95% credible")
def test_the_commands_give_what_python_does(tmp_path, capsys):
    random = np.random.default_rng(0)
    age, weight = random.normal(50, 10, 600), random.uniform(1, 3, 600)
    quit_ = age + random.normal(0, 15, 600) > 55
    rows = pd.DataFrame({"age": age, "quit": np.where(quit_, "yes", "no"), "weight": weight})
    rows["gain"] = 3 * quit_ - 0.2 * age + random.normal(size=600)
    graph = [("age", "quit"), ("age", "gain"), ("quit", "gain")]
    net = fit_network(rows, graph, survey_weight="weight")
    write_network(net, path := str(tmp_path / "net.json"))
    rows.to_csv(table := str(tmp_path / "rows.csv"), index=False)
    asked = ["effect", path, "quit", "gain>-9", "--values", "yes", "no", "--given", "age<60"]
    assert main(asked) == 2
    assert "--data" in capsys.readouterr().err
    assert main([*asked, "--data", table, "--weight", "weight", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    effect = net.effect("quit", Var("gain") > -9, ("yes", "no"), given=Var("age") < 60)
    assert (printed["low"], printed["high"]) == pytest.approx((effect.low, effect.high))
    assert main(["query", path, "--do", "quit=yes", "-t", "gain", "--json"]) == 0
    out, err = capsys.readouterr()
    expected = net.do({"quit": "yes"}).credible_interval("gain")
    assert [x["low"] for x in json.loads(out)["posterior"]] == pytest.approx(list(expected["low"]))
    assert "The bins of 'age'" in err


def test_the_cross_check_catches_a_wrong_adjustment_set(monkeypatch):
    net, identify = read_network(example_path("sprinkler")), identification.identify
    check = crosscheck(net, cases=1)
    assert check.ok
    assert {"adjustment set", "do"} <= set(check.comparisons["check"])

    def unadjusted(*arguments, **named):
        return type(identify(*arguments, **named))("back-door")

    monkeypatch.setattr(identification, "identify", unadjusted)
    assert set(crosscheck(net, cases=1).disagreements["check"]) == {"adjustment set", "do"}
