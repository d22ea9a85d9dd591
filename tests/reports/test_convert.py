import json
import shutil

import pytest
from numpy.testing import assert_array_equal

from priorly.datasets import example_path
from priorly.reasoning import read_network
from priorly.reports.cli.main import main


@pytest.fixture
def asia(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copy(example_path("asia"), "asia.bif")


def test_a_network_survives_every_format_in_turn(asia, capsys):
    source = asia
    for target in ["a.net", "a.xdsl.gz", "a.uai", "a.xml", "a.json", "a.bif"]:
        assert main(["convert", source, target]) == 0
        assert capsys.readouterr().out == f"Wrote 8 variables and 8 edges to {target}.\n"
        assert main(["query", target, "--json"]) == 0
        assert len(json.loads(capsys.readouterr().out)["marginals"]) == 16
        source = target
    assert read_network(source).all_states == read_network(asia).all_states
    assert_array_equal(read_network(source).marginals(), read_network(asia).marginals())


def test_options(asia, write, capsys):
    write('node A { states = ("sí"); } potential (A) { data = (1); }'.encode("cp1252"), "a.txt")
    options = ["--from", "net", "--to", "xmlbif", "--encoding", "cp1252", "--json"]
    assert main(["convert", "a.txt", "-o", "b.txt", *options]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result == {"output": "b.txt", "format": "xmlbif", "variables": 1, "edges": 0}
    assert read_network("b.txt", format="xmlbif").states("A") == ["sí"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["asia.bif"], "is an input"),
        ([], "Name the file to write once"),
        (["a.net", "-o", "b.net"], "Name the file to write once"),
        (["a.csv"], "must end in .bif"),
        (["a.net", "--to", "pdf"], "format must be one of"),
        (["a.net", "--reversed-parents"], "only for XDSL and UAI"),
    ],
)
def test_refusals_leave_everything_as_it_was(arguments, message, asia, tmp_path, capsys):
    assert main(["convert", asia, *arguments]) == 2
    assert message in capsys.readouterr().err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [example_path("asia").read_bytes()]


@pytest.mark.filterwarnings("default:.*not the counts")
@pytest.mark.parametrize("suffix", ["bif", "xml", "net.gz", "xdsl", "uai"])
def test_learn_writes_every_format(suffix, write, capsys):
    rows = "".join(f"{age},{'old one' if age > 50 else 'young'}\n" for age in [*range(20, 80)] * 2)
    table = write(f"age (years),group\n{rows}", "t.csv")
    for own in (suffix, "json"):
        assert main(["learn", str(table), "-o", str(table.with_name(f"n.{own}"))]) == 0
    net, whole = (read_network(table.with_name(f"n.{own}")) for own in (suffix, "json"))
    assert net.all_states == whole.all_states
    assert_array_equal(*(own.query("group", {"age (years)": 70}) for own in (net, whole)))
    assert main(["learn", "absent.csv", "-o", str(table.with_name("n.dne"))]) == 2
    assert "Netica opens .net files" in capsys.readouterr().err
