"""A rare event keeps its digits wherever it is shown, and a large joint answer is costed."""

from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
from memory import peak_memory

from priorly.reasoning import CPT, BayesNet, TooLarge, limits, write_network
from priorly.reports import draw, network_report
from priorly.reports.cli.main import main
from priorly.reports.figures.plots import bars
from priorly.reports.pages.cells import cells

STATES = ["fail", "ok"]


def fault_tree(pump, valve):
    both = np.array([[[1, 0], [0, 1]], [[0, 1], [0, 1]]])
    parts = {"pump": pump, "valve": valve, "lamp": 0.3}
    roots = [CPT(name, STATES, [p, 1 - p]) for name, p in parts.items()]
    return BayesNet([*roots, CPT("top", STATES, both, ["pump", "valve"])])


def entropy(p):
    return -(p * p.ln() + (1 - p) * (1 - p).ln()) / Decimal(2).ln()


@pytest.mark.parametrize("risk", [0.2, 1e-4, 1e-10, 1e-60])
def test_information_matches_long_arithmetic(risk):
    bits = fault_tree(risk, 3 * risk).most_informative("top")
    assert list(bits.index) == ["pump", "valve", "lamp"]
    assert bits["lamp"] == 0
    with localcontext(prec=300):
        pump, valve = Decimal(risk), Decimal(3 * risk)
        for name, own, other in (("pump", pump, valve), ("valve", valve, pump)):
            exact = entropy(own * other) - own * entropy(other)
            assert bits[name] == pytest.approx(float(exact), rel=1e-9, abs=0)


def test_shifts_and_derivatives():
    tree = fault_tree(1e-20, 3e-20)
    shifts = tree.influence("top", {"lamp": "ok", "pump": "fail"})["shift"]
    assert shifts.to_dict() == {"pump='fail'": pytest.approx(3e-20, abs=0), "lamp='ok'": 0}
    assert shifts.index[0] == "pump='fail'"
    for state, sign in (("fail", 1), ("ok", -1)):
        table = tree.sensitivity("top", state).set_index(["variable", "given", "state"])
        assert table["derivative"]["pump", "", "fail"] == pytest.approx(sign * 3e-20, abs=0)


def test_reports_drawings_and_the_command_line(tmp_path, capsys):
    tree = fault_tree(1.25e-10, 2e-9)
    report = network_report(tree, {"pump": "fail"}, "top", path=tmp_path / "r.html")
    assert "at >99.9999%" in report.data["finding"]
    assert report.data["finding"].count(">99.9999%") == 1
    assert "fail rose from 2.5e-19 to 2e-09" in report.data["finding"]
    page = (tmp_path / "r.html").read_text()
    assert "1.25e-10" in page
    assert "&lt;0.1%" not in page
    assert "fail is 2.5e-19" in network_report(tree, None, "top").data["finding"]
    bars(pd.Series({"valve": 3.5e-9}), None, "bits").save(tmp_path / "bars.svg")
    assert "3e\N{MINUS SIGN}09<" in (tmp_path / "bars.svg").read_text()
    draw(tree).save(tmp_path / "d.svg")
    drawn = (tmp_path / "d.svg").read_text().replace("&#45;", "-")
    assert "2.5e-19" in drawn
    assert "100.0%" not in drawn
    assert "ok: 0.999999998" in repr(tree.explain("top", {"pump": "fail"}))
    write_network(tree, tmp_path / "t.json")
    main(["query", str(tmp_path / "t.json"), "-t", "top", "-e", "pump=fail"])
    assert capsys.readouterr().out.split()[-4:] == ["fail", "2e-09", "ok", "0.999999998"]


def test_a_risk_that_falls_or_barely_moves():
    rows = [[2e-7, 1 - 2e-7], [2.0002e-7, 1 - 2.0002e-7]]
    net = BayesNet([CPT("a", STATES, [0.5, 0.5]), CPT("top", STATES, rows, ["a"])])
    finding = network_report(net, {"a": "fail"}, "top").data["finding"]
    assert "fail fell from 2.0001e-07 to 2e-07" in finding


def test_cells():
    rows = cells(pd.DataFrame({"p": [1.234e-10, 1 - 1.2e-10, 0.5]}))["rows"]
    assert [text for (text,) in rows] == ["1.23e-10", "0.99999999988", "0.500000"]


def test_a_joint_answer_counts_against_the_memory_limit(tmp_path, capsys):
    links = (CPT(f"x{i + 1}", [0, 1], [[0.9, 0.1], [0.2, 0.8]], [f"x{i}"]) for i in range(69))
    net = BayesNet([CPT("x0", [0, 1], [0.3, 0.7]), *links])
    names = net.variables
    net.query(names[:2])
    with limits(memory="50MB"):
        assert peak_memory(lambda: net.query(names[:60:3])) < 50e6
        assert net.query(names[:20])[(1,) * 20] == pytest.approx(0.7 * 0.8**19)
        for ask in (net.query, net.explain, net.estimate):
            for count in (21, 25, 70):
                with pytest.raises(TooLarge, match="cells"):
                    ask(names[:count])
    write_network(net, tmp_path / "n.json")
    assert main(["query", str(tmp_path / "n.json"), *(f"-t{x}" for x in names[:28])]) == 2
    assert "cells" in capsys.readouterr().err
