"""Raw numbers under a fitted network: bins that remember, and numbers between whole states."""

import json
import pickle
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from priorly.datasets import InputError, PriorlyWarning, UnknownLabel, read_table
from priorly.datasets.intervals import Intervals
from priorly.learning import (
    BayesNetClassifier,
    fit_network,
    learn_structure,
    load_model,
    save_model,
    update_network,
)
from priorly.reasoning import CPT, BayesNet, JointTable, Var, read_network, write_network
from priorly.reports import crosscheck, network_report
from priorly.reports.cli.main import main

EDGES = [("age", "ill"), ("ill", "kg"), ("dose", "ill")]
between = pytest.mark.filterwarnings("ignore:.*was fitted to")


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    age = random.geometric(0.05, 2000).clip(max=90)
    dose = random.choice([0, 10, 20, 40], 2000, p=[0.2, 0.2, 0.55, 0.05])
    ill = random.random(2000) < 0.05 + age / 200 + dose / 100
    return pd.DataFrame(
        {"age": age, "dose": dose, "ill": ill, "kg": random.normal(60 + 30 * ill, 5)}
    )


@pytest.fixture(scope="module")
def net(rows):
    return fit_network(rows, EDGES, 0)


def bin_sizes(values, bins):
    return fit_network(pd.DataFrame({"x": values}), [], 0, bins=bins).counts("x").iloc[0].tolist()


def test_quantiles_are_shared_out_on_both_sides_of_a_common_value():
    spread = np.arange(60) + 0.5
    assert bin_sizes(np.r_[spread, [100] * 500], 4) == [20, 20, 20, 500]
    assert bin_sizes(np.r_[spread, [0] * 500], 4) == [500, 20, 20, 20]
    assert bin_sizes(np.r_[spread, [40] * 500], 4) == [20, 20, 500, 20]
    assert bin_sizes(np.r_[spread, [45] * 500, [0] * 300], 6) == [300, 15, 15, 15, 500, 15]
    assert bin_sizes(np.r_[spread, [70] * 100, [80] * 100], 5) == [20, 20, 20, 100, 100]


@pytest.mark.parametrize("seed", range(30))
def test_ties_never_cost_a_bin(seed):
    random = np.random.default_rng(seed)
    counts, bins = np.ceil(random.pareto(0.7, 12)).clip(max=900).astype(int), seed % 7 + 2
    assert len(bin_sizes(np.repeat(np.arange(12) + 0.5, counts), bins)) == bins


def brute_force(net, rows, event, given=lambda age, ill: True):
    """Each bin's probability is spread over the ages that it held."""
    joint = net.query(["age", "ill"])
    totals = np.zeros(2)
    for (interval, ill), probability in joint.items():
        ages = rows["age"][[age in interval for age in rows["age"]]]
        for age, share in ages.value_counts(normalize=True).items():
            totals += probability * share * given(age, ill) * np.array([event(age, ill), 1])
    return totals[0] / totals[1]


AGE, ILL = Var("age"), Var("ill") == True  # noqa: E712
STATEMENTS = [
    ({"age": 12}, lambda age, ill: age == 12),
    ({"age": [3, 12, 13]}, lambda age, ill: age in (3, 12, 13)),
    (AGE.isin([12, 13]), lambda age, ill: age in (12, 13)),
    (AGE.isin(range(5, 30)), lambda age, ill: 5 <= age < 30),
    (AGE != 12, lambda age, ill: age != 12),
    ((AGE != 13) & (AGE == 12), lambda age, ill: age == 12),
    ((AGE == 12) | (AGE == 13) | ILL, lambda age, ill: age in (12, 13) or ill),
    (~AGE.isin(range(11)) & ILL, lambda age, ill: age > 10 and ill),
    (ILL, lambda age, ill: ill),
]


@pytest.mark.parametrize(("given", "assumed"), STATEMENTS)
def test_events_on_raw_numbers_match_brute_force(net, rows, given, assumed):
    for event, holds in STATEMENTS:
        assert net.probability(event, given) == pytest.approx(
            brute_force(net, rows, holds, assumed)
        )
    exact = brute_force(net, rows, lambda age, ill: ill, assumed)
    assert net.query("ill", given)[True] == pytest.approx(exact)
    assert net.estimate("ill", given, seed=0).probabilities[True] == pytest.approx(exact, abs=0.01)
    assert net.most_probable(given, "ill").probability == pytest.approx(max(exact, 1 - exact))
    best = net.most_probable(given, ["age", "ill"])
    assert best.probability == pytest.approx(net.query(["age", "ill"], given).max())
    working = net.explain("ill", given)
    assert [len(working.factor(x)) for x in working.steps.index] == list(working.steps["entries"])


def test_what_a_bin_cannot_tell_is_refused(net):
    bare = BayesNet([CPT("x", pd.interval_range(0, 20, 2), [0.5, 0.5])])
    for asked in (
        lambda: net.probability({"kg": 61.5}),
        lambda: net.query("ill", Var("kg") != 61.5),
        lambda: net.query("ill", {"kg": [40, 95]}),
        lambda: net.probability({"kg": 95}, {"kg": [95, 96]}),
        lambda: net.probability(Var("kg") == Var("age")),
        lambda: net.sensitivity("age", 12),
        lambda: bare.probability({"x": 3}),
    ):
        with pytest.raises(InputError, match="bin"):
            asked()
    assert net.query("ill", {"kg": [95, 96]}).equals(net.query("ill", {"kg": 97.5}))
    assert net.probability({"kg": 95}, {"kg": 95}) == 1
    assert net.do({"kg": 95}).probability({"kg": 95}) == 1
    assert net.probability({"kg": net.states("kg")[0]}) == pytest.approx(net.query("kg").iloc[0])
    assert bare.probability({"x": "(0, 10]"}) == pytest.approx(0.5)


def test_a_common_value_and_whole_bins_need_no_more():
    paid = np.r_[np.zeros(300), np.arange(1, 701)]
    net = fit_network(pd.DataFrame({"paid": paid}), [], 0, bins={"paid": [100, 600]})
    assert net.probability(Var("paid") != 0) == pytest.approx(0.7)
    assert net.probability({"paid": range(101, 601)}) == pytest.approx(0.5)
    with pytest.raises(InputError, match="part of the bin"):
        net.probability({"paid": range(102, 601)})


DAYS = pd.date_range("2024-01-01", periods=41)


@pytest.mark.parametrize(
    "values",
    [
        pd.Series(np.arange(41) + 0.25),
        pd.Series(np.arange(41) + 0.25, dtype="float32"),
        pd.Series(np.arange(41), dtype="Int64"),
        pd.Series(np.arange(41), dtype="int64[pyarrow]"),
        pd.Series(np.arange(41) + 0.25, dtype=object),
        pd.Series(DAYS),
        pd.Series(DAYS.tz_localize("Asia/Tokyo")),
        pd.Series(DAYS - DAYS[0]),
    ],
    ids=lambda values: str(values.dtype),
)
def test_impute_keeps_a_columns_kind(values):
    frame = pd.DataFrame({"x": values, "late": np.arange(41) >= 20}).set_axis([7] * 41)
    net = fit_network(frame, [("late", "x")], 0, bins={"x": [values[19]]})
    gappy = frame.assign(x=frame["x"].mask(np.arange(41) == 40))
    filled = net.impute(gappy)["x"]
    assert filled.tolist() == [*values[:40], values[30]]
    assert filled.dtype == (float if values.dtype == object else gappy["x"].dtype)
    for blank in (None, np.nan):
        assert net.impute(frame.assign(x=blank))["x"].iloc[-1] == values[30]


def test_impute_on_text_intervals_and_empty_bins(net, rows, tmp_path):
    top = rows["kg"][rows["kg"] > net.states("kg")[-1].left].mean()
    assert net.impute(pd.DataFrame({"kg": ["91.5", None], "ill": True}))["kg"].tolist() == [
        91.5,
        pytest.approx(top),
    ]
    (tmp_path / "t.csv").write_text("kg,dose,ill\n91.5,10,True\n,,True\n")
    filled = net.impute(read_table(tmp_path / "t.csv", states=net.all_states))
    assert filled.iloc[1, :2].tolist() == [pytest.approx(top), 20]
    drawn = net.sample(5, seed=0)
    drawn.loc[0, "kg"] = np.nan
    assert net.impute(drawn)["kg"][0] in net.states("kg")
    frame = pd.DataFrame({"x": [1.5, 2.5, 31.5]})
    for state, value in enumerate([-5, 2, 20, 31.5, 40]):
        counts = {"x": 99 * np.eye(5)[state]}
        own = fit_network(frame, [], counts, bins={"x": [-5, 10, 30, 40]})
        assert own.impute(pd.DataFrame({"x": [np.nan]}))["x"][0] == pytest.approx(value)


def answers(net):
    gaps = pd.DataFrame({"age": np.nan, "kg": np.nan, "dose": [0, 30], "ill": [False, True]})
    return [
        *net.impute(gaps)[["age", "kg", "dose"]].to_numpy().ravel(),
        net.probability(AGE.isin(range(5, 30))),
        net.query("ill", {"dose": 25})[True],
    ]


@between
@pytest.mark.parametrize("suffix", ["json", "bif", "xml", "net", "xdsl", "uai"])
@pytest.mark.filterwarnings("ignore:.*not the counts")
def test_files_keep_the_summaries(net, suffix, tmp_path):
    write_network(pickle.loads(pickle.dumps(net.do({}))), tmp_path / f"n.{suffix}")
    assert_allclose(answers(read_network(tmp_path / f"n.{suffix}")), answers(net))


@between
def test_other_routes_to_the_same_network(net, rows):
    import dask.dataframe as dd

    bins = {name: [x.right for x in net.states(name)] for name in ("age", "kg")}
    graph = learn_structure(rows, required=EDGES, max_parents=2)
    graph.remove_edges_from(set(graph.edges) - set(EDGES))
    first = fit_network(rows[:700], EDGES, 0, bins=bins)
    for other in (
        pickle.loads(pickle.dumps(net)),
        net.reorder(["kg", "ill", "dose", "age"]),
        fit_network(rows, graph, 0),
        fit_network(rows, first, 0),
        update_network(first, rows[700:]),
        update_network(first, dd.from_pandas(rows[700:], 3)),
        fit_network(dd.from_pandas(rows, 3), EDGES, 0),
    ):
        assert_allclose(answers(other), answers(net))
    halves = update_network(first.do({}), rows[700:], prior_rows=700)
    assert_allclose(answers(halves), answers(net), rtol=0.02)
    weights = np.arange(2000) % 3
    assert_allclose(
        answers(fit_network(rows, EDGES, 0, sample_weight=weights)),
        answers(fit_network(rows.loc[rows.index.repeat(weights)], EDGES, 0)),
    )
    table = JointTable.from_network(net)
    assert table.probability({"age": 12}) == pytest.approx(net.probability({"age": 12}))


def test_a_dask_column_too_long_to_count_keeps_exact_means():
    import dask.dataframe as dd

    x = np.random.default_rng(0).pareto(1.1, 150_000)
    frame = pd.DataFrame({"x": np.where(np.arange(len(x)) % 10, x, 1.0)})
    spread, held = (fit_network(own, [], 0) for own in (dd.from_pandas(frame, 4), frame))
    assert spread.states("x") == held.states("x")
    assert spread.probability({"x": 1}) == pytest.approx(0.1)
    assert_allclose(spread.cpt("x")._summary.means, held.cpt("x")._summary.means)


def test_a_file_holds_no_row_and_a_damaged_summary_is_named(net, rows, tmp_path):
    write_network(net, path := tmp_path / "n.json")
    assert not any(repr(kg) in path.read_text() for kg in rows["kg"].tolist())
    for field, damage in [("means", [1]), ("step", "x"), ("counts", None), ("values", [2, 1])]:
        document = json.loads(path.read_text())
        document["nodes"][0]["summary"][field] = damage
        (tmp_path / "bad.json").write_text(json.dumps(document))
        with pytest.raises(InputError, match="malformed"):
            read_network(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("dose", "shares"),
    [(25, {20: 0.75, 40: 0.25}), (2.5, {0: 0.75, 10: 0.25}), (60, {40: 1}), (-10, {0: 1})],
)
def test_a_number_between_states_interpolates(net, dose, shares):
    expected = sum(share * net.query("ill", {"dose": x})[True] for x, share in shares.items())
    frame = pd.DataFrame({"dose": [10, dose, None]})
    for answer in (
        lambda: net.query("ill", {"dose": dose})[True],
        lambda: net.query("ill", Var("dose") == str(dose))[True],
        lambda: net.do({"dose": dose}).query("ill")[True],
        lambda: net.predict_proba(frame, "ill")[True][1],
        lambda: net.predict_proba(frame.astype("string"), "ill", on_unknown="missing")[True][1],
    ):
        with pytest.warns(PriorlyWarning, match=f"never to {dose}") as caught:
            assert answer() == pytest.approx(expected)
        assert len(caught) == 1
    with warnings.catch_warnings(action="ignore"):
        assert_allclose(
            net.predict_proba(frame, "ill")[True][[0, 2]],
            [net.query("ill", {"dose": 10})[True], net.query("ill")[True]],
        )
        assert net.impute(frame)["dose"].tolist() == [10, dose, 20]
        logs = np.log(net.query("dose")[list(shares)])
        assert logs.min() - 1e-9 <= net.log_likelihood(frame)[1] <= logs.max() + 1e-9
        assert crosscheck(net, frame, "ill").ok


def test_other_numbers_still_raise(net, rows):
    for dose in (-999, 61, -11, "high", True):
        for asked in (
            lambda dose: net.query("ill", {"dose": dose}),
            lambda dose: net.do({"dose": dose}),
            lambda dose: net.predict(pd.DataFrame({"dose": [30, dose]}), "ill"),
        ):
            with pytest.raises(UnknownLabel):
                asked(dose)
    with pytest.raises(UnknownLabel, match="no probability of its own"):
        net.probability({"dose": 30})
    for unordered in (
        fit_network(rows, EDGES, categorical=["dose"]),
        fit_network(rows, learn_structure(rows, categorical=["dose"])),
        fit_network(rows.astype({"dose": "category"}), EDGES),
        fit_network(rows[rows["dose"] > 10], EDGES),
    ):
        with pytest.raises(UnknownLabel):
            unordered.query("ill", {"dose": 30})
    for values, number in [([0, 1000, 2000], -999), ([0, 1, 2], 1.5), ([0, 1, 2], 4)]:
        with pytest.raises(UnknownLabel):
            fit_network(pd.DataFrame({"x": values}), []).query("x", {"x": number})


@between
def test_a_set_of_whole_numbers_and_a_new_state(net, rows):
    assert net.probability({"dose": range(15)}) == pytest.approx((rows["dose"] < 15).mean())
    later = update_network(net, rows[:50].assign(dose=30.0))
    assert later.states("dose") == [0, 10, 20, 40, 30]
    assert later.query("dose", {"dose": 35}).tolist() == pytest.approx([0, 0, 0, 0.5, 0.5])
    with pytest.warns(PriorlyWarning, match="never to 25") as caught:
        assert "dose=25" in network_report(net, {"dose": 25}, "ill").data["finding"]
    assert sum("never to" in str(x.message) for x in caught) == 1


@pytest.mark.filterwarnings("default")
def test_the_command_line_scores_between_states(net, tmp_path, capsys):
    write_network(net, path := str(tmp_path / "n.json"))
    (tmp_path / "t.csv").write_text("dose\n25\n")
    exact = net.query(["dose", "ill"]).unstack().pipe(lambda x: x[True] / x.sum(axis=1)) @ np.array(
        [0, 0, 0.75, 0.25]
    )
    for line in (
        ["score", path, str(tmp_path / "t.csv"), "-t", "ill", "--json"],
        ["query", path, "-t", "ill", "-e", "dose=25", "--json"],
    ):
        main(line)
        out, err = capsys.readouterr()
        assert str(exact)[:10] in out
        assert err.count("never to 25") == 1


def test_the_classifier_keeps_its_graphs_bins_when_saved(rows, tmp_path):
    X, y = rows.drop(columns="ill"), rows["ill"]
    graph = learn_structure(rows, bins={"kg": [70, 80]})
    nx.set_node_attributes(graph, {"kg": "weight"}, "title")
    save_model(model := BayesNetClassifier(graph).fit(X, y), tmp_path / "m.priorly")
    loaded = load_model(tmp_path / "m.priorly")
    assert dict(loaded.structure.nodes.items()) == dict(graph.nodes.items())
    assert loaded.network_.probability({"age": 12}) == model.network_.probability({"age": 12})
    for own in (model, loaded.fit(X, y), BayesNetClassifier(fit_network(rows, graph)).fit(X, y)):
        assert own.network_.states("kg") == graph.nodes["kg"]["states"]
        assert [x.right for x in own.network_.states("dose")] == [5, 15, 30, np.inf]
    assert len(BayesNetClassifier(graph, bins={"kg": [75]}).fit(X, y).network_.states("kg")) == 2
    graph.nodes["kg"].update(states=pd.interval_range(0, 200, 4), style=object())
    model = BayesNetClassifier(graph).fit(X, y)
    with pytest.warns(PriorlyWarning, match="500"):
        model.predict(X[:1].assign(kg=500))
    with pytest.warns(PriorlyWarning, match="'style'"):
        save_model(model, tmp_path / "m.priorly")
    with pytest.raises(InputError, match="none of its bins"):
        model.fit(X.assign(kg=X["kg"] * 3), y)


def weighed():
    return pd.DataFrame({"kg": np.arange(40, 140), "size": ["small"] * 50 + ["large"] * 50})


@pytest.mark.parametrize("code", [-99, -999, "-999", 999, 9999.0])
def test_a_code_for_a_blank_does_not_fall_into_an_outer_bin(code, tmp_path):
    fitted = fit_network(weighed(), [("kg", "size")], 0)
    write_network(fitted, tmp_path / "net.json")
    rows = pd.DataFrame({"kg": [code], "size": ["small"]})
    for net in (fitted, read_network(tmp_path / "net.json")):
        with pytest.raises(UnknownLabel, match="code for a blank"):
            net.query("size", {"kg": code})
        with pytest.raises(UnknownLabel, match="code for a blank"):
            net.do({"kg": code})
        with pytest.raises(UnknownLabel, match="code for a blank"):
            net.predict(rows, "size")
        assert_allclose(net.predict_proba(rows, "size", on_unknown="missing"), 0.5)
    with pytest.raises(InputError, match="code for a blank"):
        update_network(fitted, rows)
    model = BayesNetClassifier().fit(weighed()[["kg"]], weighed()["size"])
    with pytest.warns(PriorlyWarning, match="blank"):
        assert_allclose(model.predict_proba(rows[["kg"]].astype(float)), 0.5)


def test_nines_that_may_be_real_have_their_bin():
    net = fit_network(weighed(), [("kg", "size")], 0)
    for kg in (99, 1000, range(90, 2000)):
        assert net.query("size", {"kg": kg})["large"] == 1
    later = update_network(net, pd.DataFrame({"kg": [700], "size": ["large"]}))
    assert later.query("size", {"kg": 999})["large"] == 1


def test_a_named_blank_is_blank_in_evidence(tmp_path):
    rows = pd.concat([weighed(), pd.DataFrame({"kg": [-1], "size": ["n.a."]})])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    table = read_table(tmp_path / "rows.csv", blanks=["-1", "n.a."])
    net = fit_network(table, [("kg", "size")])
    for target, evidence in (("size", {"kg": -1.0}), ("kg", {"size": "n.a."})):
        with pytest.warns(PriorlyWarning, match="not observed"):
            assert_allclose(net.query(target, evidence), net.query(target))
    with pytest.raises(UnknownLabel, match="stands for a blank"):
        net.do({"kg": -1})
    with pytest.raises(UnknownLabel, match="stands for a blank"):
        net.probability({"kg": -1})


@pytest.mark.parametrize("count", [1, 5, 40])
@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize("width", [1, 2])
def test_numbers_find_the_intervals_that_pandas_finds(count, closed, width):
    starts = 2.0 * np.random.default_rng(0).permutation(count)
    bins = pd.IntervalIndex.from_arrays(starts, starts + width, closed)
    numbers = np.arange(-1, 2 * count + 1, 0.5)
    expected = bins.get_indexer(numbers)
    assert (Intervals(bins).locate_numbers(numbers) == np.where(expected < 0, -2, expected)).all()
