import gzip
import json

import pytest
from corpus import corpus_file
from numpy.testing import assert_allclose

from priorly.datasets import FileError, TooLarge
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


def test_a_small_file_cannot_ask_for_a_huge_table(write):
    text = "".join(f"variable v{i} {{ type discrete [2] {{ a, b }}; }}\n" for i in range(40))
    text += f"probability ( {' '.join(f'v{i}' for i in range(40))} ) {{ default 0.5 0.5; }}"
    with pytest.raises(TooLarge, match="past the limit"):
        read_network(write(text, "n.bif"))


@pytest.mark.parametrize(
    "name", ["agrum_sprinkler_default", "javabayes_alarm", "javabayes_dog-problem"]
)
def test_other_writers(name):
    key = json.loads(corpus_file("formats/prior_marginals.json").read_text())[f"bif/{name}.bif"]
    net = read_network(corpus_file(f"formats/bif/{name}.bif"))
    assert set(net.variables) == set(key)
    for variable, expected in key.items():
        assert_allclose(net.query(variable), expected, atol=1e-5)


def test_partial_tables_are_refused_by_name():
    with pytest.raises(FileError, match=r"line 504: 'N\d+' has the property 'function'"):
        read_network(corpus_file("formats/bif/dxpress_carpo.bif"))
