"""Networks with regression nodes, against closed forms and numerical integration."""

import math
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hybrid_oracle import MixedCase, conditional, gaussian_case
from scipy.special import expit
from scipy.stats import multivariate_normal, norm, truncnorm

from priorly.datasets import (
    EstimatedAnswer,
    InputError,
    PriorlyWarning,
    UnknownLabel,
    example_path,
)
from priorly.reasoning import (
    CPT,
    BayesNet,
    Estimated,
    ImpossibleEvidence,
    LinearGaussian,
    Logistic,
    NoisyOr,
    TooLarge,
    Var,
    limits,
    read_network,
)

may_estimate = pytest.mark.filterwarnings("ignore::priorly.datasets.EstimatedAnswer")


@pytest.fixture
def people():
    return BayesNet(
        [
            CPT("sex", ["f", "m"], [0.5, 0.5]),
            LinearGaussian("height", {"f": 163, "m": 177}, {"f": 6, "m": 7}, by=["sex"]),
            LinearGaussian("weight", -80, 9, {"height": 0.9, "sex": {"f": 0, "m": 4}}),
            Logistic("ill", ["no", "yes"], -6, {"weight": 0.06}),
        ]
    )


def blanked(rows, share, seed):
    return rows.mask(np.random.default_rng(seed).random(rows.shape) < share)


def random_evidence(case, seed, without):
    row = case.net.sample(1, seed=seed).iloc[0].drop(without)
    chosen = row[np.random.default_rng(seed).random(len(row)) < 0.5]
    return {name: value if name in "xy" else int(value) for name, value in chosen.items()}


def assert_near(answer, truth, exactly=1e-6):
    error = exactly + 5 * getattr(answer, "stderr", 0)
    assert abs(answer - truth) <= error
    assert error < 0.05


@pytest.mark.parametrize("seed", range(6))
def test_gaussian_answers_are_the_closed_form(seed):
    net, mean, covariance = gaussian_case(seed)
    rows = blanked(net.sample(20, seed=seed), 0.4, seed)
    predicted, logs, filled = net.predict(rows, "x3"), net.log_likelihood(rows), net.impute(rows)
    for i, row in rows.iterrows():
        seen = row.dropna()
        evidence = seen.drop("x3", errors="ignore").to_dict()
        centre, sd = conditional(mean, covariance, "x3", evidence)
        assert [predicted[i], net.mean("x3", evidence)] == pytest.approx([centre] * 2, abs=1e-9)
        joint = multivariate_normal(mean[seen.index], covariance.loc[seen.index, seen.index])
        assert logs[i] == pytest.approx(joint.logpdf(seen))
        for name in row.index[row.isna()][:2]:
            wanted = conditional(mean, covariance, name, seen.to_dict())[0]
            assert filled.loc[i, name] == pytest.approx(wanted)
    assert net.sd("x3", evidence) == pytest.approx(sd)
    for q in (1e-9, 0.3, 0.999):
        assert net.quantile("x3", q, evidence) == pytest.approx(norm.ppf(q, centre, sd))
    above = net.probability(Var("x3") > centre + 9 * sd, evidence)
    assert above == pytest.approx(norm.sf(9), rel=1e-6)


@may_estimate
@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_mixed_answers_match_numerical_integration(seed, logistic):
    case = MixedCase(seed, logistic)
    net, evidence = case.net, random_evidence(case, seed, ["b", "x"])
    mean, density = case.expectation(lambda x: x["x"], evidence)
    answers = [
        (net.mean("x", evidence), mean),
        (
            net.sd("x", evidence),
            case.expectation(lambda x: (x["x"] - mean) ** 2, evidence)[0] ** 0.5,
        ),
        (net.probability({"b": 1}, evidence), case.expectation(lambda x: x["b"] == 1, evidence)[0]),
    ]
    for answer, truth in answers:
        assert logistic or type(answer) is float
        assert_near(answer, truth)
    below = case.expectation(lambda x: x["x"] < 0.5, evidence)[0]
    assert_near(net.probability(Var("x") < 0.5, evidence), below, 1e-3)
    assert_near(net.quantile("x", below, evidence), 0.5, 5e-3)
    row = pd.DataFrame([dict.fromkeys(net.variables) | evidence])
    for frame, truth in [
        (net.predict(row, "x"), mean),
        (net.predict_proba(row, "b")[1], answers[2][1]),
        (net.log_likelihood(row), math.log(density)),
    ]:
        assert frame.item() == pytest.approx(truth, abs=6 * frame.attrs.get("stderr", 0) + 1e-6)


@may_estimate
@pytest.mark.parametrize("seed", range(6))
def test_ranges_as_evidence(seed):
    case = MixedCase(seed, logistic=False)
    for given, holds, is_exact in [
        ((Var("x") > -1) & (Var("x") <= 1), lambda x: abs(x["x"]) < 1, True),
        ((Var("x") > 0.5) | (Var("a") == 1), lambda x: (x["x"] > 0.5) | (x["a"] == 1), True),
        ((Var("x") > 0) & ~(Var("y") > 0.3), lambda x: (x["x"] > 0) & (x["y"] < 0.3), False),
    ]:
        answer = case.net.mean("y", given)
        assert not (is_exact and isinstance(answer, Estimated))
        assert_near(answer, case.expectation(lambda x: x["y"], {}, holds)[0], 2e-3)
        truth = case.expectation(lambda x: x["b"] == 2, {}, holds)[0]
        assert_near(case.net.probability({"b": 2}, given), truth, 1e-3)


@pytest.mark.parametrize(("low", "high"), [(0, np.inf), (-np.inf, -40), (2, 2.001), (300, np.inf)])
def test_a_truncated_normal_keeps_its_digits(low, high):
    net, given = BayesNet([LinearGaussian("x")]), {"x": pd.Interval(low, high)}
    assert net.mean("x", given) == pytest.approx(truncnorm.mean(low, high), rel=1e-8)
    assert net.quantile("x", 0.9, given) == pytest.approx(truncnorm.ppf(0.9, low, high), rel=1e-8)


@pytest.mark.quick
def test_each_kernel_on_a_small_case(people):
    rows = pd.DataFrame({"height": [170, None], "weight": [70.0, 60.0], "sex": [None, "f"]})
    female = norm.pdf(170, 163, 6) * norm.pdf(70, 73, 9)
    male = norm.pdf(170, 177, 7) * norm.pdf(70, 77, 9)
    assert people.predict_proba(rows, "sex")["f"][0] == pytest.approx(female / (female + male))
    assert people.query("sex", rows.iloc[0])["f"] == pytest.approx(female / (female + male))
    tall = (norm.sf(180, 163, 6) + norm.sf(180, 177, 7)) / 2
    assert people.probability(Var("height") > 180) == pytest.approx(tall)
    assert people.sample(50, seed=0)["height"].between(130, 210).all()
    with pytest.warns(EstimatedAnswer):
        risk = people.predict_proba(rows.drop(columns="weight")[1:], "ill")["yes"].item()
    truth = norm(66.7, math.hypot(9, 5.4)).expect(lambda w: expit(0.06 * w - 6))
    assert risk == pytest.approx(truth, abs=0.003)


def test_an_estimate_is_never_passed_off_as_exact(people):
    assert people.query("ill", {"weight": 100}).name == "probability"
    with pytest.warns(EstimatedAnswer, match="Monte Carlo error"):
        posterior = people.query("ill")
    assert posterior.name == "estimate"
    assert 0 < posterior.attrs["stderr"][1] < 1e-3
    with pytest.warns(EstimatedAnswer):
        assert people.marginals().attrs["stderr"][:2] == [0, 0]
    with pytest.warns(EstimatedAnswer, match="NOT RELIABLE"):
        people.quantile("weight", 0.99999, {"ill": "yes"})
    with pytest.warns(EstimatedAnswer):
        assert people.impute(pd.DataFrame({"ill": [None]})).attrs["estimated_rows"] == 1
    with pytest.warns(EstimatedAnswer):
        mean = people.mean("weight", {"ill": "yes"})
    assert "estimated" in repr(mean)
    assert pickle.loads(pickle.dumps(mean)).stderr == mean.stderr > 0
    with pytest.warns(EstimatedAnswer, match="1 row of 2"):
        scored = people.predict(pd.DataFrame({"weight": [70, None]}), "ill")
    assert scored.attrs["estimated_rows"] == 1
    for ask in (people.explain, people.most_informative):
        with pytest.raises(TooLarge, match="no exact answer"):
            ask("ill")
    estimate = people.estimate("ill", tolerance=1e-4, seed=1)
    assert estimate.reliable
    assert estimate.probabilities["yes"] == pytest.approx(posterior["yes"], abs=1e-3)


def test_a_logistic_node_that_is_cut_off_leaves_the_answer_exact(people):
    posterior = people.query("sex", {"height": 170, "ill": "yes", "weight": 70})
    assert posterior.name == "probability"
    apart = BayesNet([*map(people.cpt, people.variables), LinearGaussian("z", 3)])
    assert type(apart.mean("z", {"ill": "yes"})) is float


@may_estimate
def test_error_bars_cover_the_truth():
    """Many hidden categories, so that they are sampled too."""
    coins = [CPT(f"c{i}", [0, 1], [0.7, 0.3]) for i in range(14)]
    total = LinearGaussian("total", 0, 1, {coin.name: 1 for coin in coins})
    net = BayesNet([*coins, total, Logistic("high", [0, 1], -6, {"total": 1})])
    x = np.linspace(-8, 22, 3001)
    heads = [math.comb(14, k) * 0.3**k * 0.7 ** (14 - k) * norm.pdf(x, k) for k in range(15)]
    density = sum(heads) * expit(x - 6)
    answers = [net.mean("total", {"high": 1}, samples=2000, seed=seed) for seed in range(100)]
    errors = [(answer - x @ density / density.sum()) / answer.stderr for answer in answers]
    assert 0.8 < np.sqrt(np.mean(np.square(errors))) < 1.35


@may_estimate
def test_sampled_answers_depend_on_neither_threads_nor_other_rows(people):
    rows = blanked(people.sample(400, seed=0), 0.4, 0)
    with limits(threads=1):
        alone, mean = people.predict(rows, "weight"), people.mean("height", {"ill": "no"})
    assert people.predict(rows[::-1], "weight")[::-1].equals(alone)
    assert people.mean("height", {"ill": "no"}) == mean


def test_many_hidden_categories_are_still_exact():
    """A hidden Markov chain with normal emissions, against the forward algorithm."""
    move, nodes = np.array([[0.9, 0.1], [0.2, 0.8]]), [CPT("s0", [0, 1], [0.5, 0.5])]
    nodes += [CPT(f"s{t}", [0, 1], move, [f"s{t - 1}"]) for t in range(1, 30)]
    nodes += [LinearGaussian(f"y{t}", [0, 2], 1, by=[f"s{t}"]) for t in range(30)]
    net = BayesNet(nodes)
    rows = net.sample(2, seed=0).filter(like="y")
    forward = np.array([0.5, 0.5])
    for t, y in enumerate(rows.iloc[0]):
        forward = (forward @ move if t else forward) * norm.pdf(y, [0, 2])
    posterior = forward / forward.sum()
    assert net.query("s29", rows.iloc[0]).to_numpy() == pytest.approx(posterior)
    assert net.predict_proba(rows, "s29").iloc[0].to_numpy() == pytest.approx(posterior)
    assert net.log_likelihood(rows)[0] == pytest.approx(math.log(forward.sum()))
    holed = blanked(net.sample(6, seed=1).filter(regex="y|s1.$"), 0.1, 0)
    holed = pd.concat([holed, holed.assign(y4=holed["y4"] + 1)], ignore_index=True)
    filled = net.impute(holed.assign(y3=np.nan))["y3"]
    for i, row in holed.drop(columns="y3").iterrows():
        assert filled[i] == pytest.approx(net.mean("y3", row))
    estimate = net.estimate("s29", rows.iloc[0], method="gibbs", samples=20_000, seed=0)
    assert estimate.probabilities.to_numpy() == pytest.approx(posterior, abs=0.03)


def test_the_questions_of_a_discrete_network_hold():
    """An observed number is a likelihood on its categorical parent."""
    asia = read_network(example_path("asia"))
    test = LinearGaussian("marker", {"yes": 5, "no": 1}, 2, by=["lung"])
    cough = NoisyOr("cough", {"bronc": {"yes": 0.6}, "lung": {"yes": 0.5}}, leak=0.1)
    plain = BayesNet([*map(asia.cpt, asia.variables), cough])
    net, seen = (
        BayesNet([*map(plain.cpt, plain.variables), test]),
        {"cough": plain.states("cough")[1]},
    )
    ours, weight = seen | {"marker": 4.2}, {"likelihood": {"lung": norm.pdf(4.2, [5, 1], 2)}}
    pd.testing.assert_series_equal(net.marginals(ours), plain.marginals(seen, **weight))
    best, wanted = net.most_probable(ours), plain.most_probable(seen, **weight)
    assert (best.assignment, best.probability) == (
        wanted.assignment,
        pytest.approx(wanted.probability),
    )
    for ask in ("most_informative", "influence"):
        answers = getattr(net, ask)("smoke", ours), getattr(plain, ask)("smoke", seen, **weight)
        assert answers[0].to_numpy() == pytest.approx(answers[1].to_numpy())
    pd.testing.assert_frame_equal(
        net.sensitivity("smoke", "yes", ours), plain.sensitivity("smoke", "yes", seen, **weight)
    )
    pd.testing.assert_series_equal(net.explain("smoke", ours).posterior, net.query("smoke", ours))
    assert net.d_separated("marker", "smoke", "lung")
    assert not net.d_separated("marker", "smoke")


def test_far_readings_that_conflict_do_not_underflow():
    first, second = CPT("a", [0, 1], [0.5, 0.5]), CPT("b", [0, 1], np.eye(2), ["a"])
    sensors = [LinearGaussian(x, [0, 100], 1, by=[cause]) for x, cause in ("xa", "yb")]
    net, seen = BayesNet([first, second, *sensors]), {"x": 0, "y": 100.01}
    assert net.query("a", seen)[1] == pytest.approx(expit(1))
    assert net.predict_proba(pd.DataFrame([seen]), "a")[1][0] == pytest.approx(expit(1))


def test_interventions_and_values_that_are_certain(people):
    fixed = people.do({"height": 180})
    assert (fixed.mean("height"), fixed.sd("height"), fixed.quantile("height", 0.1)) == (
        180,
        0,
        180,
    )
    assert fixed.mean("weight") == pytest.approx(84)
    assert fixed.query("sex", {"height": 180})["f"] == 0.5
    assert [fixed.probability(x) for x in (Var("height") > 180, Var("height") >= 180)] == [0, 1]
    assert set(people.sample(5, do={"height": 180})["height"]) == {180}
    with pytest.raises(ImpossibleEvidence, match="height=170"):
        fixed.query("sex", {"height": 170})
    rows = pd.DataFrame({"height": [180, 170]})
    with pytest.raises(ImpossibleEvidence, match="height=170"):
        fixed.predict(rows, "sex")
    assert fixed.predict(rows, "weight", on_impossible="nan").isna().tolist() == [False, True]
    heavy, nobody = people.do({"weight": 100}), pd.DataFrame({"sex": ["f"]})
    risks = [heavy.query("ill")["yes"], heavy.predict_proba(nobody, "ill")["yes"][0]]
    assert risks == pytest.approx([0.5, 0.5])
    assert heavy.predict(nobody, "weight")[0] == 100
    claim = LinearGaussian("paid", [0, 1], [0, 0.01], by=["claim"])
    insured = BayesNet([CPT("claim", ["no", "yes"], [0.01, 0.99]), claim])
    assert [insured.query("claim", {"paid": x})["no"] for x in (0, 1)] == [1, 0]


@may_estimate
def test_quantiles_of_values_that_are_certain():
    line = [LinearGaussian("a", -0.57, 1.95), LinearGaussian("b", -0.55, 0.61, {"a": 0.24})]
    net = BayesNet([*line, LinearGaussian("c", -3.3, 0, {"a": -1.56, "b": -0.29})])
    for b in np.linspace(-1, 1, 20):
        assert net.quantile("a", 0.83, {"b": b, "c": -1.5}) == pytest.approx(
            (1.8 + 0.29 * b) / -1.56
        )
    steps = [Logistic("k", [0, 1], 0, {"a": 1}), LinearGaussian("fee", [1, 5], 0, by=["k"])]
    assert [BayesNet([*line, *steps]).quantile("fee", q) for q in (0.5, 0.7)] == [1, 5]


def test_samples_have_the_joint_distribution():
    net, mean, covariance = gaussian_case(1, count=5)
    rows = net.sample(100_000, seed=0)
    scale = np.sqrt(np.diag(covariance))
    assert (abs(rows.mean() - mean) / scale).max() < 0.015
    assert (abs(rows.cov() - covariance) / np.outer(scale, scale)).max(axis=None) < 0.02
    assert pd.concat(net.sample_chunks(1000, 300, seed=0)).equals(rows[:1000])
    weighted = net.weighted_sample(100_000, {"x4": mean["x4"] + 1}, seed=0)
    wanted = conditional(mean, covariance, "x0", {"x4": mean["x4"] + 1})
    average = np.average(weighted["x0"], weights=np.exp(weighted["log_weight"]))
    assert average == pytest.approx(wanted[0], abs=0.03 * wanted[1])


@may_estimate
@pytest.mark.parametrize("seed", range(4))
def test_a_discretised_network_is_near_its_original(seed):
    case = MixedCase(seed)
    tables = case.net.discretise(24)
    assert not tables.continuous
    assert set(tables.graph.edges) == set(case.net.graph.edges)
    for name, function in {"b": lambda x: x["b"], "x": lambda x: x["x"]}.items():
        truth = case.expectation(function, {"c": 1})[0]
        assert tables.mean(name, {"c": 1}) == pytest.approx(truth, abs=0.03)


def test_labelled_coefficients_are_matched_by_label():
    a, b = (CPT(name, [0, 1], [0.5, 0.5]) for name in "ab")
    means = pd.DataFrame({1: {1: 4, 0: 2}, 0: {1: 3, 0: 1}}).rename_axis(index="a", columns="b")
    for given in (means, means.T, means.T.stack()):
        net = BayesNet([a, b, LinearGaussian("y", given, by=["a", "b"])])
        assert net.cpt("y").intercept.tolist() == [[1, 2], [3, 4]]
    net = BayesNet([a, Logistic("k", [0, 1], 0, {"a": means})])
    assert net.cpt("k").coefficients["a"].tolist() == [[1, 2], [3, 4]]


def test_a_network_survives_pickling_and_rebuilding(people):
    for copy in (pickle.loads(pickle.dumps(people)), BayesNet(map(people.cpt, people.variables))):
        assert copy.mean("weight", {"height": 180}) == people.mean("weight", {"height": 180})
    assert people.continuous == ["height", "weight"]
    assert people.parameter_count == 1 + 4 + 4 + 2
    assert people.table("weight").iloc[0].tolist() == [-80, 0.9, 0, 4, 9]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (CPT("t", [0, 1], [[0.5, 0.5]], ["x"]), "make this a Logistic"),
        (LinearGaussian("t", by=["x"]), "Give it a slope"),
        (LinearGaussian("t", sd=-1), "must not be negative"),
        (LinearGaussian("t", np.nan), "must be finite"),
        (LinearGaussian("t", {"f": 1}, by=["sex"]), "sex='m' is missing"),
        (LinearGaussian("t", [1, 2, 3], by=["sex"]), "shape"),
        (LinearGaussian("t", coefficients={"sex": 2}), "a value for each of"),
        (LinearGaussian("t", coefficients={"nobody": 2}), "has no table"),
        (Logistic("t", "abc", 1), "1 number for"),
        (Logistic("t", [0, 1], 0, {"sex": {"f": 1}}), "sex='m' is missing"),
    ],
)
def test_a_bad_node_is_named(node, message):
    with pytest.raises(InputError, match=message):
        BayesNet([LinearGaussian("x"), CPT("sex", ["f", "m"], [0.5, 0.5]), node])


def test_bad_questions_say_what_to_ask(people):
    for ask, message in [
        (lambda: people.query("height"), "mean, sd or quantile"),
        (lambda: people.states("height"), "continuous"),
        (lambda: people.mean("sex"), "not a quantity"),
        (lambda: people.quantile("height", 90), "below 1"),
        (lambda: people.probability({"height": 170}), "no probability"),
        (lambda: people.query("sex", {"height": "tall"}), "finite number"),
        (lambda: people.query("sex", {"height": np.inf}), "finite number"),
        (lambda: people.query("sex", Var("height") > "tall"), "must compare numbers"),
        (lambda: people.query("sex", likelihood={"height": [1]}), "continuous"),
        (lambda: people.query("sex", (Var("height") > 9) & (Var("height") < 8)), "zero"),
        (lambda: people.reorder(people.variables), "discretise"),
        (lambda: people.estimate("ill", method="gibbs"), "Use 'auto'"),
    ]:
        with pytest.raises(InputError, match=message):
            ask()
    rows = pd.DataFrame({"height": ["170", "tall"]})
    with pytest.raises(UnknownLabel, match="row 1"):
        people.predict(rows, "sex")
    assert people.predict(rows, "weight", on_unknown="missing")[1] == pytest.approx(75)


def test_hand_written_bins_and_numeric_states():
    bins = [pd.Interval(0, 10), pd.Interval(10, 40)]
    net = BayesNet([CPT("age", bins, [0.5, 0.5]), CPT("dose", [0, 5, 20], [0.2, 0.5, 0.3])])
    assert (net.mean("dose"), net.quantile("dose", 0.7), net.quantile("dose", 0.71)) == (8.5, 5, 20)
    assert net.probability(Var("dose") >= 5) == pytest.approx(0.8)
    assert [net.probability(x) for x in (Var("age") > 10, Var("age") < 10)] == pytest.approx(
        [0.5] * 2
    )
    with pytest.raises(InputError, match="only part of the bin"):
        net.probability(Var("age") > 20)
    with pytest.warns(PriorlyWarning, match="spread evenly"):
        assert net.mean("age") == pytest.approx(15)
    with warnings.catch_warnings(action="ignore"):
        assert net.quantile("age", 0.75) == pytest.approx(25)
