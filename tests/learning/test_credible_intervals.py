import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from priorly.datasets import InputError, PriorlyWarning, example_path
from priorly.learning import (
    BayesNetClassifier,
    check_network,
    cross_validate_network,
    fit_network,
    load_model,
    save_model,
    update_network,
)
from priorly.reasoning import (
    CPT,
    BayesNet,
    ImpossibleEvidence,
    LinearGaussian,
    Logistic,
    Var,
    read_network,
    write_network,
)
from priorly.reasoning.bayes.uncertainty.joint_answers import Question, joint_answers
from priorly.reasoning.formats import files

ASIA = read_network(example_path("asia"))
MIXED = BayesNet(
    [
        CPT("sex", ["f", "m"], [0.5, 0.5]),
        LinearGaussian("age", 50, 10),
        Logistic("treated", [0, 1], -4, {"age": 0.08}),
        LinearGaussian("gain", [1, 2], [1, 3], {"age": [0.1, 0.3], "treated": [0, 2]}, ["sex"]),
    ]
)
ENDS = ["low", "high"]
estimates = pytest.mark.filterwarnings("ignore::priorly.datasets.EstimatedAnswer")


def diamond(seed, rows, pseudocount=None, blanks=0.0):
    random = np.random.default_rng(seed)
    shapes = {"a": "", "b": "a", "c": "a", "d": "bc"}
    true = BayesNet(
        CPT(x, range(3), random.dirichlet([3] * 3, (3,) * len(y)), list(y))
        for x, y in shapes.items()
    )
    frame = true.sample(rows, seed=random)
    return fit_network(frame.mask(random.random(frame.shape) < blanks), true, pseudocount)


def drawn_tables(net, draws=20_000):
    random = np.random.default_rng(0)
    for name in net.variables:
        cases = (net.counts(name) + net.pseudocounts(name)).to_numpy()
        gammas = random.gamma(
            cases.reshape(np.shape(net.cpt(name).table))[..., None].repeat(draws, -1)
        )
        yield gammas / gammas.sum(axis=-2, keepdims=True)


def ends_of(draws):
    return np.quantile(draws, [0.025, 0.975], axis=-1).T


@pytest.mark.quick
def test_one_entry_has_its_beta_posterior():
    rows = pd.DataFrame({"death": [0, 1] * 72, "ward": ["a"] * 20 + ["b"] * 124})
    plain = fit_network(rows[["death"]], []).credible_interval("death")
    assert plain.loc[1].round(2).tolist() == [0.5, 0.42, 0.58]
    assert not plain.attrs["rests_on_prior"]
    net = fit_network(rows, [("death", "ward")], 1)
    expected = stats.beta(11, 63).interval(0.8)
    assert net.credible_interval("ward", {"death": 1}, 0.8).loc[
        "a", ENDS
    ].tolist() == pytest.approx(expected)
    found = fit_network(rows, [("ward", "death")]).predict_interval(rows[:1], "death")
    assert found["low"].iloc[0, 0] < 0.4 < 0.6 < found["high"].iloc[0, 0]


def test_what_no_row_had_is_not_known_to_be_impossible():
    rows = pd.DataFrame({"ward": list("aaaaaaaaaab"), "death": [0] * 10 + [1]})
    net = fit_network(rows, [("ward", "death")], 0)
    found = net.credible_interval("death", {"ward": "a"}).loc[1]
    assert found["probability"] == found["low"] == 0
    assert found["high"] == pytest.approx(stats.beta(0.5, 10.5).ppf(0.975), abs=0.02)
    assert net.predict_interval(rows[:1], "death")["high"].iloc[0, 1] == pytest.approx(
        found["high"]
    )
    assert net.credible_interval("death", {"death": 1}).to_numpy().tolist() == [[0] * 3, [1] * 3]
    with pytest.raises(ImpossibleEvidence):
        net.credible_interval("death", {"ward": "a", "death": 1})


@pytest.mark.parametrize("seed", range(3))
def test_every_kind_of_question_against_draws_from_the_posterior(seed):
    net = diamond(seed, 1500, 1)
    a, b, c, d = drawn_tables(net)
    joint = np.einsum("an,abn,acn,bcdn->abcdn", a, b, c, d)

    def check(found, draws, total=None):
        expected = ends_of(draws / (draws.sum(axis=0) if total is None else total))
        widths = np.diff(expected.reshape(-1, 2))
        assert (abs(found[ENDS].to_numpy() - expected) <= 0.06 * widths + 1e-9).all()

    interval = net.credible_interval
    check(interval("a", {"d": 1}), joint[:, :, :, 1].sum((1, 2)))
    check(interval(["d", "a"], {"b": 0}), joint[:, 0].sum(1).swapaxes(0, 1).reshape(9, -1))
    check(interval("b", Var("d") != 0), joint[:, :, :, 1:].sum((0, 2, 3)))
    check(interval("a", likelihood={"d": [1, 2, 5]}), np.einsum("abcdn,d->an", joint, [1, 2, 5]))
    same = np.einsum("abbdn->dn", joint)
    check(interval(Var("b") == Var("c"), {"d": 2}), same[2], joint[:, :, :, 2].sum((0, 1, 2)))
    check(interval({"a": 0, "d": [0, 1]}), joint[0, :, :, :2].sum((0, 1, 2)), 1)
    check(net.mean_interval("d"), np.arange(3) @ joint.sum((0, 1, 2)), 1)
    check(net.do({"b": 2}).credible_interval("d"), np.einsum("an,acn,cdn->dn", a, c, d[2]))
    given = joint.sum((1, 2)) / joint.sum((0, 1, 2))
    fixed = {"d": [0.2, 0.3, 0.5]}
    check(interval("a", fixed_marginals=fixed), np.einsum("adn,d->an", given, fixed["d"]))
    assert np.ptp(interval("d", fixed_marginals=fixed).to_numpy(), axis=1).max() < 1e-9

    both = joint_answers(net, [Question({"d": 0}, None, {"b": x}) for x in (0, 1)])
    under = np.einsum("an,acn,bcn->bn", a, c, d[:2, :, 0])
    assert both.covariance == pytest.approx(np.cov(under), abs=0.04 * under.var(axis=1).max())
    plain = [diamond(seed, 1500, 0).do({"b": x}).query("d")[0] for x in (0, 1)]
    asked = [Question({"d": 0}, None, {"b": x}) for x in (0, 1)]
    smoothed = joint_answers(diamond(seed, 1500, None), asked)
    assert smoothed.pulls == pytest.approx(plain - smoothed.values, abs=2e-4)
    assert not both.pulls.any()  # A prior that was given is meant.
    assert both.interval([-1, 1]) == pytest.approx(ends_of(under[1] - under[0]), abs=0.005)


def test_a_product_of_loose_entries_is_at_least_as_wide_as_its_draws():
    random = np.random.default_rng(0)
    signs = [CPT(i, [0, 1], [[0.7, 0.3], [0.45, 0.55]], ["ill"]) for i in range(25)]
    true = BayesNet([CPT("ill", [0, 1], [0.8, 0.2]), *signs])
    net, case = (
        fit_network(true.sample(60, seed=random), true, 1),
        {i: int(i < 6) for i in range(25)},
    )
    prior, *tables = drawn_tables(net)
    odds = prior * np.prod([table[:, case[i]] for i, table in enumerate(tables)], axis=0)
    low, high = ends_of(odds[1] / odds.sum(axis=0))
    rows = net.predict_interval(pd.DataFrame([case]), "ill").xs(1, axis=1, level=1).iloc[0]
    for found in net.credible_interval("ill", case).loc[1], rows:
        assert low / 10 < found["low"] < 1.6 * low
        assert 0.9 * high < found["high"] < 4 * high
    assert high > 8 * found["probability"]


def test_a_mean_in_bins_allows_for_the_spread_within_them():
    pay = pd.DataFrame({"pay": np.random.default_rng(0).exponential(size=800)})
    net = fit_network(pay, [])
    expected = stats.norm.interval(0.95, pay["pay"].mean(), pay["pay"].sem())
    assert net.mean_interval("pay")[ENDS].iloc[0].tolist() == pytest.approx(expected, abs=0.008)
    found = net.credible_interval(Var("pay") > 2.5).iloc[0]
    expected = stats.beta(800 * found["probability"], 800 * (1 - found["probability"])).interval(
        0.95
    )
    assert found[ENDS].tolist() == pytest.approx(expected, abs=0.001)


@pytest.mark.filterwarnings("ignore:.*extrapolation")
def test_a_line_has_the_t_interval_of_least_squares():
    random = np.random.default_rng(0)
    x = random.normal(size=12)
    rows = pd.DataFrame({"x": x, "y": 2 * x + random.normal(size=12)})
    net, line = fit_network(rows, [("x", "y")], continuous=True), stats.linregress(x, rows["y"])
    error = line.stderr * np.sqrt(x.var() + (3 - x.mean()) ** 2)
    expected = stats.t.interval(0.95, 10, line.intercept + 3 * line.slope, error)
    assert net.credible_interval("y", {"x": 3})[ENDS].iloc[0].tolist() == pytest.approx(
        expected, abs=0.01
    )
    found = net.predict_interval(pd.DataFrame({"x": [3.0]}), "y")
    assert found[ENDS].iloc[0].tolist() == pytest.approx(expected, abs=1e-4)
    both = joint_answers(net, [Question("y", None, {"x": value}) for value in (0, 1)])
    assert both.interval([-1, 1]) == pytest.approx(
        stats.t.interval(0.95, 10, line.slope, line.stderr), abs=0.01
    )


@pytest.mark.parametrize("z", [1, 3, 6])
def test_a_tail_allows_for_the_error_of_the_sd(z):
    x = np.random.default_rng(0).normal(size=20_000)
    net = fit_network(pd.DataFrame({"x": (x - x.mean()) / x.std(ddof=1)}), [], continuous=True)
    reach = 1.96 * np.sqrt((1 + z**2 / 2) / len(x))
    found = net.credible_interval(Var("x") > z)[ENDS].iloc[0]
    assert stats.norm.isf(found) - z == pytest.approx([reach, -reach], rel=0.15)


def test_a_logistic_node_against_its_likelihood_on_a_grid():
    rows = MIXED.sample(400, seed=0)[["age", "treated"]]
    net, x = (
        fit_network(rows, [("age", "treated")], continuous=["age"]),
        rows["age"].to_numpy() - 65,
    )
    at_65, slopes = np.linspace(0, 2.5, 120), np.linspace(0, 0.16, 50)
    scores = (at_65[:, None, None] + slopes[:, None] * x) * (2 * rows["treated"].to_numpy(int) - 1)
    weights = np.exp(np.log(expit(scores)).sum(axis=2)).sum(axis=1)
    expected = expit(
        np.interp([0.025, 0.975], (weights.cumsum() - weights / 2) / weights.sum(), at_65)
    )
    found = net.credible_interval("treated", {"age": 65}).loc[1, ENDS]
    assert found.tolist() == pytest.approx(expected, abs=0.008)


@estimates
@pytest.mark.parametrize("target", ["d", "a", "sex", "treated", "gain"])
def test_rows_have_the_intervals_of_their_queries(target):
    is_mixed = target in MIXED.variables
    net = fit_network(MIXED.sample(300, seed=0), MIXED) if is_mixed else diamond(0, 60)
    rows = net.sample(4 if is_mixed else 30, seed=1).drop(columns=target)
    rows = rows.mask(np.random.default_rng(2).random(rows.shape) < 0.3)
    found = net.predict_interval(rows, target, 0.9)
    for row, case in rows.iterrows():
        expected = net.credible_interval(target, case.dropna(), 0.9)
        for end in ENDS:
            slack = (0.1 if is_mixed else 1e-9) * (expected["high"] - expected["low"]).max()
            assert np.ravel(found.loc[row, end]) == pytest.approx(
                expected[end].to_numpy(), abs=slack
            )
    assert net.predict_interval(rows[:0], target).shape == (0, found.shape[1])


def test_many_rows_have_the_intervals_of_a_few():
    net = fit_network(MIXED.sample(80, seed=0), MIXED)
    rows = net.sample(1500, seed=1)
    few, many = net.predict_interval(rows[:200], "treated"), net.predict_interval(rows, "treated")
    assert many[:200].to_numpy() == pytest.approx(few.to_numpy(), abs=5e-4)


def coverage(true, questions, fits):
    """With the median width, as a multiple of the real spread."""
    truths = np.hstack(
        [true.mean(*x) if x[0] in true.continuous else true.query(*x) for x in questions]
    )
    found = np.array([np.vstack([net.credible_interval(*x) for x in questions]) for net in fits])
    answers, lows, highs = np.moveaxis(found[:, (abs(truths - 0.5) < 0.49) | (truths > 1)], 2, 0)
    truths = truths[(abs(truths - 0.5) < 0.49) | (truths > 1)]
    spreads = 3.92 * np.sqrt(np.square(answers - truths).mean(axis=0))
    return ((lows <= truths) & (truths <= highs)).mean(), np.median(
        (highs - lows).mean(axis=0) / spreads
    )


@estimates
@pytest.mark.parametrize(("true", "blanks"), [(ASIA, 0), (ASIA, 0.2), (MIXED, 0)])
def test_coverage(true, blanks):
    random = np.random.default_rng(0)
    questions = [("gain", {"age": 60}), ("treated", {"age": 40}), ("sex", {"gain": 10, "age": 45})]
    if true is ASIA:
        findings = None, {"dysp": "yes"}, {"xray": "yes", "smoke": "no"}
        questions = [(x, y) for x in ("lung", "bronc", "either") for y in findings]
    samples = (true.sample(500, seed=random) for _ in range(50))
    fits = (fit_network(x.mask(random.random(x.shape) < blanks), true, tol=1e-4) for x in samples)
    covered, width = coverage(true, questions, fits)
    assert 0.91 < covered < 0.985
    assert 0.8 < width < 1.3


def test_empty_rows_rest_on_the_prior_and_share_its_error():
    random = np.random.default_rng(0)
    scores = sum(random.normal(0, 0.5, 4).reshape(-1, *[1] * axis) for axis in range(5))
    roots = [CPT(x, range(4), [0.25] * 4) for x in "abcde"]
    true = BayesNet(
        [*roots, CPT("ill", [0, 1], expit(np.stack([scores, -scores], -1)), list("abcde"))]
    )
    fits = [fit_network(true.sample(150, seed=random), true) for _ in range(30)]
    covered, width = coverage(true, [("ill", {x: y}) for x in "abcde" for y in range(4)], fits)
    assert 0.91 < covered < 0.985
    assert 0.8 < width < 1.3
    found = fits[0].credible_interval("ill", dict.fromkeys("abcde", 0))
    assert found.attrs["rests_on_prior"]
    assert "mostly on the simpler model" in repr(found.round(2))
    assert "mostly on the simpler model" in found._repr_html_()
    assert "prior" not in repr(fits[0].credible_interval("a"))


@pytest.mark.parametrize("continuous", [False, True])
def test_cells_that_em_filled_in_are_not_counted_as_rows(continuous):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.normal(size=1000), "y": random.random(1000) < 0.4})
    rows["z"] = 0.1 * rows["x"] + rows["y"] + random.normal(size=1000)
    for blank, target, evidence in ("y", "y", None), ("x", "z", {"x": 2.5, "y": True}):
        masked = rows.assign(
            **{blank: rows[blank].astype(object if blank == "y" else float).where(rows.index < 100)}
        )
        graph = [("x", "z"), ("y", "z")] if blank == "x" else [("x", "z")]
        nets = (
            fit_network(x, graph, 1 if not continuous else None, continuous=continuous)
            for x in (masked, rows[:100])
        )
        ask = "mean_interval" if target == "z" else "credible_interval"
        widths = [np.ptp(getattr(net, ask)(target, evidence).to_numpy()[0]) for net in nets]
        assert 0.7 < widths[0] / widths[1] < 1.15


def test_hidden_variables_and_networks_without_counts():
    rows = ASIA.sample(300, seed=0)[["smoke", "bronc", "dysp"]]
    net = fit_network(rows, [("kind", x) for x in rows], hidden={"kind": 2}, n_restarts=0, tol=1e-4)
    assert "no row shows 'kind'" in repr(net.credible_interval("dysp", {"smoke": "yes"}))
    for question in ("kind",), ("dysp", {"kind": 0}), ((Var("kind") == 0) | (Var("dysp") == "no"),):
        with pytest.raises(InputError, match="No row shows 'kind'"):
            net.credible_interval(*question)
    with pytest.raises(InputError, match="No row shows 'kind'"):
        net.do({"kind": 0}).credible_interval("dysp")
    with pytest.raises(InputError, match="no counts"):
        ASIA.credible_interval("lung")
    with pytest.raises(InputError, match="level"):
        net.credible_interval("dysp", level=95)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pseudocount": 0},
        {"equivalent_sample_size": 5},
        {"pseudocount": {"lung": {"yes": 1, "no": 9}, "dysp": None}},
        {"survey_weight": np.arange(1, 301.0)},
        {"groups": np.arange(300) // 3},
    ],
)
@pytest.mark.parametrize("blanks", [0, 0.1])
def test_a_file_or_a_pickle_loses_nothing(options, blanks, tmp_path):
    rows = ASIA.sample(300, seed=0)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < blanks)
    net = fit_network(rows, ASIA, tol=1e-4, **options)
    write_network(net, tmp_path / "n.json")
    more = ASIA.sample(50, seed=1)
    for other in read_network(tmp_path / "n.json"), pickle.loads(pickle.dumps(net)):
        assert (repr(other), other.trace) == (repr(net), net.trace)
        for a, b in (net, other), (update_network(net, more), update_network(other, more)):
            assert a.counts("dysp").equals(b.counts("dysp"))
            assert a.pseudocounts("lung").equals(b.pseudocounts("lung"))
            assert a.credible_interval("lung", {"xray": "yes"}).equals(
                b.credible_interval("lung", {"xray": "yes"})
            )


def test_files_keep_regressions_interventions_and_a_classifiers_counts(tmp_path):
    net = fit_network(MIXED.sample(200, seed=0), MIXED).do({"treated": 1})
    write_network(net, tmp_path / "n.json")
    assert read_network(tmp_path / "n.json").mean_interval("gain").equals(net.mean_interval("gain"))
    with pytest.raises(InputError, match="set by `do`"):
        net.counts("treated")
    rows = ASIA.sample(200, seed=0)
    model = BayesNetClassifier().fit(rows.drop(columns="lung"), rows["lung"])
    save_model(model, tmp_path / "model.priorly")
    loaded = load_model(tmp_path / "model.priorly").network_
    assert loaded.credible_interval("lung").equals(model.network_.credible_interval("lung"))


def test_sparse_counts_add_little_and_never_make_a_file_too_large(tmp_path, monkeypatch):
    rows = pd.DataFrame(np.random.default_rng(0).integers(4, size=(300, 7)))
    net = fit_network(rows, [(v, 6) for v in range(6)])
    write_network(net, full := tmp_path / "full.json")
    write_network(BayesNet(map(net.cpt, net.variables)), bare := tmp_path / "bare.json")
    assert full.stat().st_size < 1.03 * bare.stat().st_size
    assert read_network(full).pseudocounts(6).equals(net.pseudocounts(6))
    monkeypatch.setattr(files, "MOST_BYTES", full.stat().st_size - 1)
    with pytest.warns(PriorlyWarning, match="not the counts"):
        write_network(net, full)
    assert read_network(full).table(6).equals(net.table(6))


@pytest.mark.parametrize(
    ("node", "field", "value"),
    [
        (0, "counts", [1, 2, 3]),
        (0, "counts", [-1, 2]),
        (0, "counts", [float("nan"), 2]),
        (0, "counts", {"usual": 0, "gaps": [3], "values": [1]}),
        (0, "counts", {"usual": 0, "gaps": [1, 0], "values": [1, 1]}),
        (0, "strengths", "strong"),
        (0, "design_effect", 0),
        (1, "root", [[1.0]]),
        (1, "freedom", -1),
        (2, "prior_shares", []),
    ],
)
def test_a_damaged_fit_is_refused(node, field, value, tmp_path):
    write_network(fit_network(MIXED.sample(50, seed=0), MIXED), path := tmp_path / "n.json")
    document = json.loads(path.read_text())
    document["nodes"][node]["fit"][field] = value
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"fit of '{MIXED.variables[node]}'"):
        read_network(path)


def test_evidence_may_move_a_value_within_its_bin():
    random = np.random.default_rng(0)
    s = random.integers(2, size=8000)
    rows = pd.DataFrame({"s": s, "y": s + random.normal(size=8000), "other": s[::-1]})
    net, tails = fit_network(rows, [("s", "y")]), stats.norm.sf([2, 1])
    for found, truth in [
        (net.mean_interval("y", {"s": 1}), 1),
        (net.do({"s": 0}).mean_interval("y"), 0),
        (net.credible_interval(Var("y") > 2, {"s": 0}), tails[0]),
        (net.credible_interval("s", Var("y") > 2), tails[0] / tails.sum()),
    ]:
        _, low, high = found.iloc[0]
        assert low < truth < high < low + 0.25
    assert np.allclose(net.mean_interval("y", {"other": 1}), net.mean_interval("y"))


def test_each_row_of_a_table_is_worth_its_own_kish_size(tmp_path):
    rows = pd.DataFrame({"s": [0] * 1800 + [1] * 200, "y": [0, 0, 0, 1] * 500})
    weights, graph = 1 + 4 * rows["s"], [("s", "y")]
    write_network(fit_network(rows, graph, 0, survey_weight=weights), tmp_path / "net.json")
    net, plain = read_network(tmp_path / "net.json"), fit_network(rows, graph, 0)
    updated = update_network(net, rows, survey_weight=weights), update_network(plain, rows)
    for pair in (net, plain), updated:
        for s in (0, 1):
            assert np.allclose(*(x.credible_interval("y", {"s": s}) for x in pair), atol=1e-4)


def test_shares_give_no_intervals(tmp_path):
    rows = pd.DataFrame({"t": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [0.4, 0.1, 0.2, 0.3]})
    write_network(net := fit_network(rows, [("t", "y")], sample_weight="n"), tmp_path / "net.json")
    for each in net, read_network(tmp_path / "net.json"):
        with pytest.raises(InputError, match="fitted to shares"):
            each.credible_interval("y")
        effect = each.effect("t", {"y": 1})
        assert effect.estimate == pytest.approx(0.4, abs=1e-3)
        assert np.isnan([effect.low, effect.high]).all()
    counted = fit_network(rows[["t", "y"]], [], sample_weight=rows["n"] * 1e6)
    assert "from 1,000,000 rows" in repr(counted.credible_interval("y"))


def test_validation_asks_for_the_weights_and_groups_of_the_fit():
    rows = pd.DataFrame({"a": [0, 1] * 20, "w": [1, 2] * 20, "id": np.arange(40) // 2})
    net = fit_network(rows, [], survey_weight="w", groups="id")
    with pytest.warns(PriorlyWarning, match="Give survey_weight"):
        check_network(net, rows, groups="id")
    with pytest.raises(InputError, match="Give groups"):
        cross_validate_network(rows, net, survey_weight="w")


def test_what_was_not_used_is_named():
    rows = pd.DataFrame({"a": list("xy") * 40, "b": list("xy") * 40, "c": list("ppqq") * 20})
    with pytest.warns(PriorlyWarning, match="its bins were not used"):
        fit_network(rows, [], bins={"a": [1, 2]})
    net = fit_network(rows)
    assert "no open path from c='p', so" in repr(net.credible_interval("a", {"b": "x", "c": "p"}))
    assert "no open path" not in repr(net.credible_interval("a", {"b": "x"}))
    assert "only one state" in repr(fit_network(rows.assign(d=0), []).credible_interval("d"))
