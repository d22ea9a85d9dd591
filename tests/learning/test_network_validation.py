"""`cross_validate_network` gives what a plain loop gives, and leaks nothing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import accuracy_score, log_loss
from sklearn.model_selection import KFold

from priorly.datasets import InputError, PriorlyWarning, example_path
from priorly.learning import averaged_network, cross_validate_network, fit_network, learn_structure
from priorly.reasoning import BayesNet, LinearGaussian, Logistic, read_network, write_network

ASIA = read_network(example_path("asia"))
MIXED = BayesNet(
    [
        LinearGaussian("age", 50, 10),
        LinearGaussian("pressure", 80, 5, {"age": 1}),
        Logistic("ill", ["no", "yes"], -10, {"age": 0.2}),
    ]
)
EDGES = list(MIXED.graph.edges)


def score(result, variable, metric):
    scores = result.scores
    return scores[(scores["variable"] == variable) & (scores["metric"] == metric)].iloc[0]


def folds(frame, count):
    splitter = KFold(count, shuffle=True, random_state=1)
    return list(splitter.split(frame))


@pytest.mark.parametrize("weighted", [False, True])
def test_it_is_a_plain_loop_with_the_networks_prior_and_blanks(weighted):
    random = np.random.default_rng(0)
    rows = ASIA.sample(300, seed=0)
    rows = rows.mask(random.random(rows.shape) < 0.05)
    weights = random.uniform(1, 9, 300) if weighted else None
    net, cv = fit_network(rows, ASIA, pseudocount=2), folds(rows, 3)
    result = cross_validate_network(rows, net, target="dysp", cv=cv, survey_weight=weights)
    for column, graph in (("value", ASIA), ("baseline", [])):
        logs, yes = np.empty((2, 300))
        for train, test in cv:
            part = None if weights is None else weights[train]
            fitted = fit_network(rows.iloc[train], graph, 2, survey_weight=part)
            logs[test] = fitted.log_likelihood(rows.iloc[test])
            yes[test] = fitted.predict_proba(rows.iloc[test], "dysp")["yes"]
        known = rows["dysp"].notna().to_numpy()
        actual, given = (rows["dysp"] == "yes")[known], {"sample_weight": None}
        given["sample_weight"] = weights[known] if weighted else None
        assert_allclose(result.log_likelihood[column], np.average(logs, weights=weights))
        expected = log_loss(actual, yes[known], **given)
        assert_allclose(score(result, "dysp", "log_loss")[column], expected)
        expected = accuracy_score(actual, yes[known] > 0.5, **given)
        assert_allclose(score(result, "dysp", "accuracy")[column], expected)
    assert result.calibration_curve("dysp")["rows"].sum() == pytest.approx(
        score(result, "dysp", "accuracy")["rows"], abs=5
    )


@pytest.mark.parametrize("continuous", [True, False])
def test_numbers_are_scored_in_their_own_units_with_the_same_bins(continuous):
    rows = MIXED.sample(300, seed=0)
    net, cv = fit_network(rows, EDGES, continuous=continuous), folds(rows, 3)
    result = cross_validate_network(rows, net, cv=cv)
    errors, logs = np.empty((2, 300))
    for train, test in cv:
        fitted, held = fit_network(rows.iloc[train], net), rows.iloc[test]
        logs[test] = fitted.log_likelihood(held)
        if continuous:
            means = fitted.predict(held, "pressure")
        else:
            bins = pd.cut(rows["pressure"].iloc[train], pd.IntervalIndex(net.states("pressure")))
            in_bins = rows["pressure"].iloc[train].groupby(bins, observed=False).mean()
            means = fitted.predict_proba(held, "pressure").to_numpy() @ in_bins.to_numpy()
        errors[test] = means - held["pressure"]
    assert_allclose(result.log_likelihood["value"], logs.mean())
    rmse = score(result, "pressure", "rmse")
    assert_allclose(rmse["value"], np.sqrt((errors**2).mean()))
    assert_allclose(score(result, "pressure", "mae")["value"], abs(errors).mean())
    assert_allclose(rmse["gain"], rmse["baseline"] - rmse["value"])
    assert rmse["low"] < rmse["value"] < rmse["high"] < rmse["baseline"]
    assert result.summary["metric"].tolist() == ["rmse", "rmse", "accuracy"]


def test_a_learned_graph_is_learned_again_and_so_finds_nothing_in_noise(tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).integers(2, size=(60, 25))).add_prefix("x")
    graph = learn_structure(noise, "chow_liu")
    net, options = fit_network(noise, graph), {"target": [], "cv": 5}
    honest = cross_validate_network(noise, net, **options)
    anew = cross_validate_network(noise, method="chow_liu", **options)
    assert_allclose(honest.log_likelihood, anew.log_likelihood)
    with pytest.warns(PriorlyWarning, match="too good"):
        flattered = cross_validate_network(noise, graph, relearn=False, **options)
    assert honest.log_likelihood["gain"] < 0 < flattered.log_likelihood["gain"]
    assert flattered.compare(honest)["low"].item() > 0
    write_network(net, tmp_path / "net.json")
    graph.remove_edge(*next(iter(graph.edges)))
    for unknown in (graph, loaded := read_network(tmp_path / "net.json")):
        with pytest.warns(PriorlyWarning, match="too good"):
            assert "too good" in repr(cross_validate_network(noise, unknown, **options))
    told = cross_validate_network(noise, loaded, method="chow_liu", **options)
    assert_allclose(told.log_likelihood, honest.log_likelihood)


def test_constraints_and_averaging_hold_in_each_fold():
    rows = ASIA.sample(300, seed=0)[["smoke", "bronc", "dysp"]]
    graph = averaged_network(rows, 3, forbidden=[(a, b) for a in rows for b in rows if a != b])
    result = cross_validate_network(rows, graph, cv=2)
    assert "graph and tables learned" in result.method
    assert not result.scores["gain"].any()


def test_cuts_for_a_target_do_not_see_the_held_out_rows():
    rows = MIXED.sample(200, seed=1)[["age", "ill"]]
    cv, options = folds(rows, 4), {"binning": "mdl", "target": "ill"}
    result = cross_validate_network(rows, [("age", "ill")], cv=cv, **options)
    yes = np.empty(200)
    for train, test in cv:
        fitted = fit_network(rows.iloc[train], [("age", "ill")], **options)
        yes[test] = fitted.predict_proba(rows.iloc[test], "ill")["yes"]
    assert_allclose(score(result, "ill", "log_loss")["value"], log_loss(rows["ill"] == "yes", yes))


def test_a_table_of_counts_is_split_as_its_cases_are(monkeypatch):
    counts = ASIA.sample(1000, seed=0).value_counts().reset_index()
    cases = counts.loc[counts.index.repeat(counts["count"])].drop(columns="count")
    options = {"target": "dysp", "cv": 4}
    listed = cross_validate_network(cases, ASIA, **options).scores.iloc[:, 2:]
    counted = cross_validate_network(counts, ASIA, sample_weight="count", **options)
    assert_allclose(
        counted.scores[["value", "baseline", "rows"]], listed[["value", "baseline", "rows"]]
    )
    assert_allclose(counted.scores.iloc[:, 2:], listed, atol=0.005)
    monkeypatch.setattr("priorly.learning.validation.splits._MOST_CASES_TO_LIST", 10)
    drawn = cross_validate_network(counts, ASIA, sample_weight="count", **options)
    assert_allclose(drawn.scores[["value", "rows"]], listed[["value", "rows"]], atol=0.03)


def test_a_group_is_never_split_and_counts_as_one_case():
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.integers(5, size=(40, 2)), columns=["a", "b"]).astype(str)
    rows = people.loc[people.index.repeat(10)].rename_axis("id").reset_index()
    options = {"target": "b", "cv": 5, "pseudocount": 1}
    apart = score(
        cross_validate_network(rows, [("a", "b")], groups="id", **options), "b", "log_loss"
    )
    mixed = score(
        cross_validate_network(rows[["a", "b"]], [("a", "b")], **options), "b", "log_loss"
    )
    assert apart["gain"] < 0 < mixed["gain_low"]
    assert apart["high"] - apart["low"] > 2 * (mixed["high"] - mixed["low"])


def test_a_state_that_a_fold_lacks_and_a_hidden_variable():
    rows = pd.DataFrame({"a": [*"xy" * 15, "z"], "b": [*"uv" * 15, "u"]})
    assert np.isfinite(cross_validate_network(rows, [("a", "b")], cv=3).log_likelihood).all()
    with pytest.warns(PriorlyWarning, match="ruled out 1 held-out row"):
        plain = cross_validate_network(rows, [("a", "b")], cv=3, pseudocount=0)
    assert plain.log_likelihood["value"] == -np.inf
    assert score(plain, "b", "accuracy")["rows"] == 31
    assert "ruled out" in plain._repr_html_()
    mixture = fit_network(rows, [("kind", "a"), ("kind", "b")], hidden={"kind": 2})
    result = cross_validate_network(rows.set_index("a"), mixture, cv=3)
    assert sorted(result.summary.index) == ["a", "b"]
    assert result.log_likelihood["gain"] > 0.3


def test_results_are_compared_only_where_they_are_alike():
    rows, options = MIXED.sample(300, seed=0), {"target": "pressure"}
    lines = cross_validate_network(rows, EDGES, continuous=True, **options)
    bins = cross_validate_network(rows, EDGES, bins=2, **options)
    comparison = lines.compare(bins)
    assert comparison["metric"].tolist() == ["rmse", "mae"]
    assert (comparison["low"] > 0).all()
    assert_allclose(comparison["gain"], comparison["other"] - comparison["value"])
    for other, more in (
        (rows, {"random_state": 1}),
        (rows[::-1], {}),
        (rows.assign(age=rows["age"] ** 2), {}),
    ):
        with pytest.raises(InputError, match="different rows or folds"):
            lines.compare(cross_validate_network(other, EDGES, **options, **more))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "agee"}, "age"),
        ({"max_parent": 2}, "has an argument 'max_parent'"),
        ({"graph": EDGES, "max_parents": 2}, "would steer a search"),
        ({"relearn": False}, "give the graph"),
        ({"sample_weight": np.full(20, 0.05)}, "holds shares"),
        ({"sample_weight": np.full(20, 1e9), "cv": "loo"}, "must be a number of folds"),
        ({"cv": 30}, "30 folds"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        cross_validate_network(MIXED.sample(20, seed=0), **arguments)
