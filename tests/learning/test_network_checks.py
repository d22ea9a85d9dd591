"""`check_network` is quiet on a true network, and finds what was made wrong."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from priorly.datasets import InputError, UnknownLabel, example_path
from priorly.learning import check_network, fit_network
from priorly.learning.validation.independences import _claims
from priorly.learning.validation.marginals import share_gap
from priorly.learning.validation.robust_tests import _shuffled
from priorly.reasoning import CPT, BayesNet, LinearGaussian, read_network

ASIA = read_network(example_path("asia"))


def worst_pair(check):
    worst = check.independences.iloc[0]
    assert worst["flagged"]
    return {worst["first"], worst["second"]}


def with_node(net, node):
    return BayesNet([node if name == node.name else net.cpt(name) for name in net.variables])


def test_true_networks_seldom_raise_an_alarm_and_a_missing_arc_does():
    arcs, alarms = set(ASIA.graph.edges) - {("lung", "either")}, 0
    for seed in range(20):
        rows = ASIA.sample(100 * 2 ** (seed % 5), seed=seed)
        alarms += not check_network(ASIA, rows).passed
    assert alarms <= 2
    check = check_network(fit_network(rows, arcs), rows)
    assert worst_pair(check) == {"lung", "either"}
    assert "independent" in check.sentences[1]


def test_a_wrong_marginal_and_impossible_rows_are_named():
    rows = ASIA.sample(2000, seed=0).set_axis(range(100, 2100))
    rows.loc[[105, 900], ["lung", "either"]] = "yes", "no"
    check = check_network(with_node(ASIA, CPT("asia", ["yes", "no"], [0.1, 0.9])), rows)
    flagged = check.marginals[check.marginals["flagged"]].set_index(["variable", "state"])
    assert sorted(flagged.index) == [("asia", "no"), ("asia", "yes")]
    figures = flagged.loc[("asia", "yes"), ["network", "rows"]].astype(float)
    assert_allclose(figures, [0.1, (rows["asia"] == "yes").mean()])
    assert check.impossible.index.tolist() == [105, 900]
    assert "either='no'" in check.impossible["conflict"][105]
    assert "2 rows ruled out, 1 marginal off" in check._repr_html_()


def test_rows_of_tables_without_cases_have_the_networks_probability():
    rows = ASIA.sample(500, seed=0).query("not (bronc == 'yes' and either == 'yes')")
    found = check_network(ASIA, rows).unsupported.iloc[0]
    assert (found["variable"], found["given"]) == ("dysp", "bronc=yes, either=yes")
    assert_allclose(found["probability"], ASIA.probability({"bronc": "yes", "either": "yes"}))


def test_bins_raise_no_alarm_but_a_curve_and_a_skew_do():
    steps = np.random.default_rng(0).normal(size=(10_000, 3))
    chain = pd.DataFrame(steps.cumsum(axis=1), columns=list("abc"))
    arcs = [("a", "b"), ("b", "c")]
    binned = fit_network(chain, arcs)
    assert check_network(binned, chain).passed
    assert check_network(fit_network(chain, arcs, continuous=True), chain).passed
    curved = chain.assign(c=chain["a"] ** 2 + steps[:, 2])
    assert worst_pair(check_network(fit_network(curved, arcs[:1]), curved)) == {"a", "c"}
    skewed = np.exp(chain[["a"]])
    assert "normal curve" in repr(check_network(fit_network(skewed, [], continuous=True), skewed))
    moved = check_network(BayesNet([LinearGaussian("a", 0.2, 1)]), chain[["a"]])
    mean = moved.marginals.set_index("state").loc["mean"]
    assert mean["flagged"]
    assert_allclose(mean["effect"], 0.2, atol=0.03)


def test_a_trifle_in_a_huge_table_is_significant_and_not_flagged():
    net = BayesNet([CPT(name, [0, 1], [0.5, 0.5]) for name in "ab"])
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "n": [255, 250, 245, 250]})
    check = check_network(net, table, sample_weight=table["n"] * 100_000)
    assert check.passed
    assert check.independences["p_value"].item() < 1e-10
    assert_allclose(check.independences["effect"], 0.01, atol=1e-4)
    assert not check_network(net, table, sample_weight=table["n"] * 100_000, least_effect=0).passed


def test_groups_weights_and_blanks_at_random_explain_their_own_alarms():
    random, rows = np.random.default_rng(0), ASIA.sample(6000, seed=1)
    people = np.arange(300).repeat(20)
    assert not check_network(ASIA, rows.iloc[people]).passed
    assert check_network(ASIA, rows.iloc[people], groups=people).passed
    lacking = fit_network(rows, set(ASIA.graph.edges) - {("bronc", "dysp")})
    assert worst_pair(check_network(lacking, rows.iloc[people], groups=people)) == {"bronc", "dysp"}
    chances = np.where(rows["dysp"] == "yes", 0.8, 0.1)
    asked = random.random(6000) < chances
    assert not check_network(ASIA, rows[asked]).passed
    assert check_network(ASIA, rows[asked], survey_weight=1 / chances[asked]).passed
    gappy = rows.assign(bronc=rows["bronc"].where(asked))
    assert not check_network(ASIA, gappy).marginals["flagged"].any()
    assert check_network(ASIA, gappy[["bronc"]]).marginals["flagged"].any()


def test_each_claim_is_a_d_separation_also_where_columns_are_missing():
    random, count = np.random.default_rng(0), 0
    for _ in range(30):
        graph = nx.DiGraph(np.triu(random.random((8, 8)) < 0.3, 1))
        parents = {v: list(graph.pred[v]) for v in graph}
        net = BayesNet(
            CPT(v, [0, 1], np.full([2] * (len(x) + 1), 0.5), x) for v, x in parents.items()
        )
        seen = np.flatnonzero(random.random(8) < 0.75).tolist()
        for *given, x, y in _claims(net._model, seen):
            assert set(given) <= set(seen)
            assert nx.is_d_separator(graph, x, y, set(given))
            count += 1
    assert count > 200


def test_the_parts_agree_with_scipy():
    p_value = share_gap(np.array(0.02), np.array(0.06), 100)[1]
    assert_allclose(p_value, 2 * stats.binom.sf(5, 100, 0.02))
    table = np.array([[3, 0, 1], [1, 2, 5], [0, 1, 0]])
    drawn = _shuffled(table[None], 4000, np.random.default_rng(0))[:, 0]
    assert (drawn.sum(axis=1) == table.sum(axis=0)).all()
    assert (drawn.sum(axis=2) == table.sum(axis=1)).all()
    exact = stats.random_table(table.sum(axis=1), table.sum(axis=0))
    assert_allclose(drawn.mean(axis=0), exact.mean(), atol=0.05)


def test_bad_input_is_refused():
    rows = pd.DataFrame({"smoke": ["yes", "maybe"]})
    with pytest.raises(UnknownLabel, match="maybe"):
        check_network(ASIA, rows)
    assert "for want of a column" in repr(check_network(ASIA, rows, on_unknown="missing"))
    with pytest.raises(InputError, match="fit_network first"):
        check_network(ASIA.graph, rows)
    with pytest.raises(InputError, match="blank"):
        check_network(ASIA, rows.assign(smoke=None))
