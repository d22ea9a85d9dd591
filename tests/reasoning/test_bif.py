import gzip

import pytest
from corpus import corpus_file
from numpy.testing import assert_allclose

from priorly.datasets import FileError, PriorlyWarning
from priorly.reasoning import read_network

BIF = """network demo { }
variable A { type discrete [ 2 ] { <5, a/b }; }
variable B { type discrete [ 3 ] { None, 12+, >=7.5 }; }
probability ( A ) { table 0.25, 0.75; }
probability ( B | A ) {
  (<5) 0.1, 0.2, 0.7;
  (a/b) 0.5, 0.5, 0;
}
"""
ROWS = "(<5) 0.1, 0.2, 0.7;\n  (a/b) 0.5, 0.5, 0;"


@pytest.mark.parametrize(
    "text",
    [
        BIF,
        BIF.replace("\n", "\r\n").encode("utf-8-sig"),
        BIF.replace("\n", " "),
        BIF.replace(",", "").replace("|", ""),
        BIF.replace("<5", '"<5"').replace(" B ", ' "B" '),
        BIF.replace("{ type", "{ /* } */ property x = (1, 2)\n // ;\n type"),
        BIF.replace("{ }", '{ property "see\n http://a.org/*"; property url = http://a.org ; }'),
        BIF.replace("{ }", "{ property note = over\n\n two lines; }"),
        BIF.replace("  (", '  property size 5" ;\n  (').replace("0;", "0; default 1 0 0;"),
        BIF.replace(ROWS, "table 0.1 0.5 0.2 0.5 0.7 0;"),
        BIF.replace(ROWS, "(a/b) 5e-1 .5 0; default 0.1 0.2 0.7; table 1 1 0 0 0 0;"),
    ],
)
def test_dialects(text, write):
    net = read_network(write(text, "n.bif"))
    assert net.all_states == {"A": ["<5", "a/b"], "B": ["None", "12+", ">=7.5"]}
    assert_allclose(net.cpt("B").table, [[0.1, 0.2, 0.7], [0.5, 0.5, 0]])


def test_gzip_and_names_with_spaces(write):
    text = BIF.replace("a/b", "very high").replace(" A ", " heart rate ")
    net = read_network(write(gzip.compress(text.encode()), "n.BIF.gz"))
    assert net.query("heart rate")["very high"] == 0.75


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.5, 0.5, 0;", "0.5, 0.4, 0;", "line 7: The row of 'B' for A='a/b' sums to 0.9"),
        ("0.5, 0.5, 0;", "0.5, 0.5;", "line 7: 'B' needs 3 numbers"),
        ("0.5, 0.5, 0;", "0.5, half, 0;", "line 7: expected a number, but found 'half'"),
        ("0.7;", "0.7", "line 6: expected a row"),
        ("(a/b) 0.5, 0.5, 0;", "", r"line 5: the row \(a/b\) of 'B' is missing"),
        ("(a/b)", "(<5)", "line 7.*given twice"),
        ("(a/b)", "(a/c)", "line 7: 'a/c' is not a state of 'A'"),
        ("B | A", "B | Q", "line 5: 'Q' is not declared"),
        ("[ 3 ]", "[ 4 ]", "line 3: 'B' declares 4 states"),
        ("probability ( A ) { table 0.25, 0.75; }", "", "line 2: 'A' has no table"),
        ("( A ) { table", "( A | B ) { default", "cycle"),
        ("0;\n}", "0;", "found the end of the file"),
        (BIF, "", "expected a variable"),
    ],
)
def test_errors_give_the_line(old, new, message, write):
    with pytest.raises(FileError, match=r"n\.bif.*" + message):
        read_network(write(BIF.replace(old, new), "n.bif"))


def test_rows_of_the_wrong_lengths_cannot_make_up_for_each_other(write):
    text = BIF.replace("0.7;", "0.7, 0.5;").replace("0.5, 0.5, 0;", "0.5, 0;")
    with pytest.raises(FileError, match="line 6: 'B' needs 3 numbers here, not 4"):
        read_network(write(text, "n.bif"))


def test_bare_states_may_hold_parentheses(write):
    net = read_network(write(BIF.replace("<5", "[0_5)").replace("a/b", "(5_9]"), "n.bif"))
    assert net.query("B", {"A": "[0_5)"})["None"] == 0.1


@pytest.mark.parametrize("states", [["(0, 1.5]", "(1.5, inf]"], ["[-1,0)", "one or more"]])
def test_bare_states_may_be_intervals(states, write):
    text = BIF.replace("<5", states[0]).replace("a/b", states[1])
    net = read_network(write(text.replace("0;", "0; default 1 0 0;"), "n.bif"))
    assert net.states("A") == states
    assert net.query("B", {"A": states[0]})["None"] == 0.1


def test_a_saved_finding_is_announced(write):
    text = BIF.replace("a/b };", 'a/b }; property "observed <5";')
    with pytest.warns(PriorlyWarning, match="findings saved on 'A' are not applied"):
        assert read_network(write(text, "n.bif")).query("A")["<5"] == 0.25


def test_partial_tables_are_refused_by_name():
    with pytest.raises(FileError, match=r"line 504: 'N\d+' has the property 'function'"):
        read_network(corpus_file("formats/bif/dxpress_carpo.bif"))
