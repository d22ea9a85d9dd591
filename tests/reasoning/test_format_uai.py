import itertools

import numpy as np
import pytest
from corpus import corpus_file
from numpy.testing import assert_allclose
from oracle import net_n

from priorly.datasets import FileError, PriorlyWarning, TooLarge
from priorly.reasoning import read_evidence, read_factors, read_network

UAI = """BAYES
2
2 3
2
2 0 1  # the second variable's table comes first
1 0
6
0.1 0.2 0.7
0.5 0.5 0
2
0.25 0.75
"""


def markov_text(cards, factors):
    lines = [["MARKOV", len(cards), *cards, len(factors)]]
    lines += [[len(scope), *scope] for scope, _ in factors]
    lines += [[table.size, *table.ravel().tolist()] for _, table in factors]
    return "\n".join(" ".join(map(str, line)) for line in lines)


def test_tables_belong_to_the_last_variable_of_their_scope(write):
    net = read_network(write(UAI, "n.uai"))
    assert net.all_states == {"0": ["0", "1"], "1": ["0", "1", "2"]}
    assert_allclose(net.query(1, {0: 0}), [0.1, 0.2, 0.7])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.5 0.5 0", "0.5 0.4 0", "line 9: a row of the variable 1 sums to 0.9.*MARKOV"),
        ("0.5 0.5 0", "1.5 -0.5 0", "line 9: table 0 holds -0.5"),
        ("0.5 0.5 0", "0.5 0.5 nan", "line 9: table 0 holds nan"),
        ("0.5 0.5 0", "0.5 0.5", "line 11: table 1 needs 2 numbers, not 0.25"),
        ("0.25 0.75", "0.25", "line 12: the file ends before the end of table 1"),
        ("0.25 0.75", "0.25 0.75 1", "line 11: there are more numbers"),
        ("2 0 1 ", "2 0 2 ", "line 5: 2 cannot be a variable's number"),
        ("2 0 1 ", "2 1 1 ", "line 5: a table names a variable twice"),
        ("2 3", "2 0", "line 3: 0 cannot be a number of states"),
        ("2 3", "2 2.5", "line 3: 2.5 cannot be"),
        ("BAYES", "BAYS", "line 1: expected BAYES or MARKOV"),
    ],
)
def test_errors_give_the_line(old, new, message, write):
    with pytest.raises(FileError, match=message):
        read_network(write(UAI.replace(old, new), "n.uai"))


def test_rows_that_are_not_distributions_can_be_read_as_factors(write):
    path = write(UAI.replace("0.5 0.5 0", "0.1 0.1 0"), "n.uai")
    assert_allclose(read_network(path, format="markov").query(0), [0.625, 0.375])


def test_products_of_factors_against_brute_force(write):
    random = np.random.default_rng(0)
    for _ in range(40):
        cards, factors = random.choice([1, 2, 2, 3], 6), []
        joint = np.ones(cards)
        for _ in range(random.integers(9)):
            scope = random.permutation(6)[: random.integers(4)]
            table = np.array(random.random(cards[scope]) * (random.random(cards[scope]) < 0.9))
            joint *= table[tuple(np.indices(cards)[scope])]
            factors.append((scope, np.array(table * 10.0 ** random.integers(-200, 200))))
        path = write(markov_text(cards, factors), "n.uai")
        if not joint.any():
            with pytest.raises(FileError, match="zero for every setting"):
                read_network(path)
            continue
        net, (kept, evidence) = read_network(path), read_factors(path)
        assert_allclose(net.query(net.variables), joint.ravel() / joint.sum(), atol=1e-14)
        assert_allclose(kept.query(net.variables, evidence), joint.ravel() / joint.sum())


def test_products_that_no_table_can_hold_keep_their_factors(write):
    pairs = itertools.combinations(range(40), 2)
    path = write(markov_text([2] * 40, [(pair, np.eye(2) + 1) for pair in pairs]), "n.uai")
    with pytest.raises(TooLarge, match="read_factors"):
        read_network(path)
    net, evidence = read_factors(path)
    others = {str(v): int(v < 20) for v in range(1, 40)}
    assert_allclose(net.query(0, evidence | others), [2 / 3, 1 / 3])

    steep = write(markov_text([2], [([0], np.array([1, 1e-200]))] * 2), "steep.uai")
    with pytest.raises(TooLarge, match=r"too small .* read_factors"):
        read_network(steep)


def test_agrums_comments_give_the_order_of_a_factor(write):
    path = write("MARKOV\n3\n2 3 2\n1\n3 1 0 2\n\n12 # {0, 1, 2}\n" + "1 2 3 4 5 6 " * 2, "n.uai")
    with pytest.warns(PriorlyWarning, match="aGrUM wrote it"):
        assert_allclose(read_network(path).query("0"), [9 / 21, 12 / 21])
    with pytest.warns(PriorlyWarning, match="aGrUM wrote it"):
        net, on = read_factors(path)
    assert_allclose(net.query("1", on), [3 / 21, 7 / 21, 11 / 21])
    assert_allclose(read_network(path, reversed_parents=True).query("2"), [0.5, 0.5])
    assert_allclose(read_network(path, reversed_parents=False).query("2"), [9 / 21, 12 / 21])


def test_agrums_order_is_known_whatever_the_names(write):
    text = "BAYES\n3\n2 2 2\n3\n1 0   #  a\n1 1   # \n3 0 1 2   # c\n"
    with pytest.warns(PriorlyWarning, match="aGrUM wrote it"):
        net = read_network(write(text + "2 .5 .5 2 .5 .5 8 1 0 .8 .2 .3 .7 0 1", "n.uai"))
    assert net.query("2", {"0": "1", "1": "0"})["0"] == pytest.approx(0.8)


def test_promedus_gives_its_published_posteriors():
    path = corpus_file("formats/uai/uai2014_Promedus_24.uai")
    published = np.array(corpus_file(f"{path}.MAR").read_text().split()[2:], float)
    net = read_network(path)
    posteriors = net.marginals(read_evidence(f"{path}.evid", net))
    assert_allclose(posteriors, published.reshape(-1, 3)[:, 1:].ravel(), rtol=1e-5, atol=1e-9)


def test_a_pedigree_with_its_evidence_folded_in():
    path = corpus_file("formats/uai/merlin_pedigree1.uai")
    with pytest.warns(PriorlyWarning, match="read as the product of its tables"):
        net = read_network(path)
    kept, factors = read_factors(path)
    findings = read_evidence(f"{path}.evid", net)
    expected = kept.marginals(factors | findings)
    assert_allclose(net.marginals(findings), expected[net.variables], atol=1e-12)


@pytest.mark.parametrize(
    ("text", "findings"),
    [("1 1 0", {"B": 0}), ("1\r\n2 0 1 1 0\r\n", {"A": 1, "B": 0}), ("0", {}), ("1 0", {})],
)
def test_evidence_files(text, findings, write):
    assert read_evidence(write(text, "n.evid"), net_n()) == findings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 0", "2 cannot be a variable's number"),
        ("1 1 2", "2 cannot be a state of the variable 1"),
        ("2 1 0 1 1", "given twice"),
        ("2 1 0", "the file ends"),
        ("2 1 0 1", "expected one case"),
        ("1 1 0 0 1", "more numbers"),
    ],
)
def test_bad_evidence_files(text, message, write):
    with pytest.raises(FileError, match=rf"n\.evid, line 1: .*{message}"):
        read_evidence(write(text, "n.evid"), net_n())
