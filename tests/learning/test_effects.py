"""Effects, held to known truths, to brute force and to the published NHEFS answer."""

import pickle
import warnings
from contextlib import suppress
from itertools import chain, combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from corpus import corpus_file
from scipy.special import expit

from priorly.datasets import InputError, PriorlyWarning, example_path
from priorly.learning import equivalence_class, fit_network, learn_structure
from priorly.reasoning import (
    CPT,
    BayesNet,
    LinearGaussian,
    NotIdentified,
    Var,
    read_network,
    write_network,
)
from priorly.reasoning.bayes.causal.identification import identify
from priorly.reasoning.bayes.causal.orientations import orientations

ASIA = read_network(example_path("asia"))
CONFOUNDED = [("z", "t"), ("z", "y"), ("c", "t"), ("c", "y"), ("t", "y")]


def confounded(rows, seed=0, shape=lambda z: z):
    """The effect of t on y is 2 + z, and so 2 on average."""
    random = np.random.default_rng(seed)
    z, c = random.normal(size=rows), random.integers(3, size=rows)
    t = 1 * (random.random(rows) < expit(shape(z) + 0.5 * c - 0.7))
    y = t * (2 + z) + 3 * shape(z) + c + random.normal(size=rows)
    return pd.DataFrame({"z": z, "c": np.array(list("abc"))[c], "t": t, "y": y})


def random_graph(random, size=6):
    graph = nx.DiGraph([x for x in combinations(range(size), 2) if random.random() < 0.45])
    graph.add_nodes_from(range(size))
    return graph


def random_network(graph, random):
    def table(v):
        return random.dirichlet([1, 1], [2] * graph.in_degree(v))

    return BayesNet([CPT(v, [0, 1], table(v), list(graph.pred[v])) for v in sorted(graph)])


def subsets(names):
    return chain.from_iterable(combinations(names, size) for size in range(len(names) + 1))


def by_formula(net, t, y, found):
    """P(y=1 | do(t=1)), from the observed joint alone."""
    held, carried = list(found.adjustment_set), list(found.mediators)
    joint = net.query([*held, t, *carried, y]).to_numpy().reshape(2 ** len(held), 2, -1, 2)
    outcome, mediated = joint[..., 1] / joint.sum(axis=3), joint.sum(axis=3)
    if not carried:
        return joint.sum(axis=(1, 2, 3)) @ outcome[:, 1, 0]
    given_treated = mediated[:, 1] / mediated[:, 1].sum(axis=1, keepdims=True)
    return np.einsum("wm,wt,wtm->", given_treated, mediated.sum(axis=2), outcome)


def test_identification_agrees_with_brute_force_and_gives_the_interventions_answer():
    from priorly.reports.checks.pgmpy_peer import inference, models

    random, seen = np.random.default_rng(0), set()
    for _ in range(150):
        graph = random_graph(random)
        t, y = sorted(random.choice(range(1, 6), 2, replace=False).tolist())
        hidden = {0, *(v for v in graph if v not in (t, y) and random.random() < 0.2)}
        if not nx.has_path(graph, t, y):
            assert identify(graph, t, {y}, unobserved=hidden).method == "no path"
            continue
        cut = nx.restricted_view(graph, [], list(graph.out_edges(t)))
        earlier = set(graph) - nx.descendants(graph, t) - hidden - {t}
        has_back_door = any(nx.is_d_separator(cut, t, y, set(x)) for x in subsets(earlier))
        found = None
        with suppress(NotIdentified):
            found = identify(graph, t, {y}, unobserved=hidden)
        if found is None:
            assert not has_back_door
            named = models.DiscreteBayesianNetwork(nx.relabel_nodes(graph, str).edges)
            named = models.DiscreteBayesianNetwork(nx.relabel_nodes(graph, str).edges)
            peer = inference.CausalInference(named)
            between = set(peer.model) - set(map(str, {t, y, *hidden}))
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                assert not any(
                    peer.is_valid_frontdoor_adjustment_set(str(t), str(y), [m]) for m in between
                )
            seen.add("refused")
            continue
        seen.add(found.method)
        assert (found.method == "back-door") == has_back_door
        assert hidden.isdisjoint({*found.adjustment_set, *found.mediators, *found.covariates})
        net = random_network(graph, random)
        truth = net.do({t: 1}).query(y)[1]
        assert by_formula(net, t, y, found) == pytest.approx(truth)
        wider = type(found)(found.method, found.adjustment_set + found.covariates, found.mediators)
        assert by_formula(net, t, y, wider) == pytest.approx(truth)
    assert seen == {"back-door", "front-door", "refused"}


def test_the_directions_tried_are_those_of_the_equivalent_graphs():
    random = np.random.default_rng(1)
    for _ in range(25):
        graph = random_graph(random, 5)
        both = set(equivalence_class(graph).edges)
        free = [arc for arc in graph.edges if arc[::-1] in both]
        members = []
        for turns in product([1, -1], repeat=len(free[:7])):
            turned = (arc[::turn] for arc, turn in zip(free, turns, strict=False))
            other = nx.DiGraph([*(set(graph.edges) - set(free[:7])), *turned])
            if nx.is_directed_acyclic_graph(other) and set(equivalence_class(other).edges) == both:
                members.append(other)
        nx.set_edge_attributes(graph, dict.fromkeys(free, True), "undecided")
        if len(free) <= 7 and (arcs := [arc for arc in free if 2 in arc]):
            ours = [x for _, x in orientations(graph, 2, arcs)]
            assert {frozenset(x.pred[2]) for x in ours} == {frozenset(x.pred[2]) for x in members}
            assert all(set(equivalence_class(x).edges) == both for x in ours)


def test_a_network_that_was_written_by_hand_gives_the_exact_difference_and_no_interval():
    effect = ASIA.effect("bronc", {"dysp": "yes"}, ("no", "yes"), given={"asia": "yes"})
    no, yes = (ASIA.do({"bronc": x}).query("dysp", {"asia": "yes"})["yes"] for x in ("no", "yes"))
    assert (effect.estimate, effect.ratio) == pytest.approx((yes - no, yes / no))
    assert effect.adjustment_set == ("smoke",)
    assert np.isnan([effect.low, effect.high]).all()
    assert ASIA.effect("bronc", "dysp", unobserved="smoke").adjustment_set in {
        ("lung",),
        ("either",),
    }
    assert ASIA.effect("xray", "lung").estimate == 0
    with pytest.raises(NotIdentified, match="bronc <- smoke -> lung -> either -> dysp"):
        ASIA.effect("bronc", "dysp", unobserved=["smoke", "lung", "either"])
    with pytest.raises(InputError, match="'smoke' affects 'lung'"):
        ASIA.effect("smoke", "dysp", given={"lung": "yes"})


def test_nhefs_gives_the_published_effect_by_default_and_after_saving(tmp_path):
    causes = "sex age race education smokeintensity smokeyrs exercise active wt71".split()  # noqa: SIM905
    rows = pd.read_csv(corpus_file("tables/nhefs.csv.gz"))[[*causes, "qsmk", "wt82_71"]]
    graph = [*product(causes, ["qsmk", "wt82_71"]), ("qsmk", "wt82_71")]
    effect = (net := fit_network(rows, graph)).effect("qsmk", "wt82_71")
    assert (effect.estimate, effect.low, effect.high) == pytest.approx((3.38, 2.52, 4.25), abs=0.2)
    assert effect.adjustment_set == tuple(causes)
    assert "Only 1,566 could be compared" in repr(effect)
    loaded = pickle.loads(pickle.dumps(net))
    assert loaded.effect("qsmk", "wt82_71", data=rows).low == effect.low
    with pytest.raises(InputError, match=r"bins of 'age'.*give them as data"):
        loaded.effect("qsmk", "wt82_71")
    write_network(fit_network(rows.dropna(), graph, continuous=True), tmp_path / "net.json")
    effect = read_network(tmp_path / "net.json").effect("qsmk", "wt82_71")
    assert (effect.estimate, effect.low, effect.high) == pytest.approx((3.38, 2.52, 4.25), abs=0.03)


@pytest.mark.parametrize("shape", [lambda z: z, lambda z: (z**2 - 1) / 2, lambda z: 1.0 * (z > 0)])
def test_intervals_cover_the_truth_under_lines_curves_and_steps(shape):
    net = fit_network(confounded(400), CONFOUNDED)
    effects = [net.effect("t", "y", data=confounded(400, seed, shape)) for seed in range(60)]
    values, lows, highs = np.transpose([(x.estimate, x.low, x.high) for x in effects])
    assert np.mean((lows < 2) & (highs > 2)) >= 0.88
    assert np.mean(highs - lows) < 1.3 * 3.92 * values.std()


def test_conditions_choose_the_cases_by_their_raw_numbers():
    net = fit_network(confounded(8000), CONFOUNDED)
    assert net.effect("t", "y", given=Var("z") > 1).estimate == pytest.approx(3.525, abs=0.2)
    assert net.effect("t", "y", given={"z": -0.5, "c": "b"}).estimate == pytest.approx(1.5, abs=0.2)
    with pytest.warns(PriorlyWarning, match="do not overlap"):
        net.effect("t", "y", given={"z": 9})
    backwards = net.effect("t", Var("y") > 1, (1, 0))
    assert backwards.high < 0
    assert backwards.ratio_low < backwards.ratio < backwards.ratio_high < 1


def test_a_dose_is_compared_at_the_very_numbers_given():
    random = np.random.default_rng(0)
    age = random.normal(size=6000)
    dose = 10 + 3 * age + 4 * random.normal(size=6000)
    rows = pd.DataFrame({"age": age, "dose": dose})
    rows["death"] = 1 * (random.random(6000) < expit(age - 0.2 * dose + 1))
    net = fit_network(rows, [("age", "dose"), ("age", "death"), ("dose", "death")])
    effect = net.effect("dose", {"death": 1}, values=(9, 11))
    assert effect.low < np.mean(expit(age - 1.2) - expit(age - 0.8)) < effect.high < 0
    with pytest.raises(InputError, match="give two numbers in values"):
        net.effect("dose", "death")
    with pytest.warns(PriorlyWarning, match="do not overlap"):
        assert net.effect("dose", "death", (10, 60)).overlap == 0


def test_categories_take_their_effect_from_the_tables_unless_the_rows_contradict_them():
    net = fit_network(ASIA.sample(3000, seed=0), ASIA, pseudocount=0)
    effect = net.effect("bronc", {"dysp": "yes"}, ("no", "yes"))
    assert list(effect.means) == pytest.approx(
        [net.do({"bronc": x}).query("dysp")["yes"] for x in ("no", "yes")]
    )
    assert effect.low < 0.668 < effect.high < effect.low + 0.08
    random = np.random.default_rng(0)
    a, t, noise = random.random((3, 4000)) < np.array([[0.5], [0.5], [0.05]])
    rows = pd.DataFrame({"a": a, "b": a ^ noise, "t": t})
    rows["y"] = random.random(4000) < 0.1 + 0.6 * (t & ~noise)
    # The graph takes a and b to be independent, which would halve the effect.
    effect = fit_network(rows, [(x, "y") for x in "abt"]).effect("t", "y")
    assert effect.low < 0.57 < effect.high
    assert "do not bear out" in repr(effect)


@pytest.mark.filterwarnings("ignore:Treated and untreated")
def test_counts_survey_weights_and_groups_each_give_their_own_error():
    rows = confounded(500)
    plain = fit_network(rows, CONFOUNDED).effect("t", "y")
    copies = rows.loc[rows.index.repeat(4)]
    repeated = fit_network(copies, CONFOUNDED).effect("t", "y")
    counted, surveyed, grouped = (
        fit_network(frame, CONFOUNDED, **design).effect("t", "y")
        for frame, design in [
            (rows, {"sample_weight": np.full(500, 4)}),
            (rows, {"survey_weight": np.full(500, 4)}),
            (copies, {"groups": copies.index.to_numpy()}),
        ]
    )
    assert (counted.low, counted.high) == pytest.approx((repeated.low, repeated.high))
    assert (surveyed.low, surveyed.high) == pytest.approx((plain.low, plain.high))
    assert grouped.high - grouped.low == pytest.approx(plain.high - plain.low, rel=0.1)
    weights = np.where(rows["z"] > 0, 9, 1)
    net = fit_network(rows, CONFOUNDED, survey_weight=weights)
    assert net.effect("t", "y").estimate == pytest.approx(
        2 + np.average(rows["z"], weights=weights), abs=0.25
    )
    with pytest.raises(InputError, match="survey_weight"):
        net.effect("t", "y", data=rows)


def test_a_lack_of_overlap_is_told_but_a_rare_treatment_is_none():
    rows = confounded(3000)
    with pytest.warns(PriorlyWarning, match="do not overlap"):
        effect = fit_network(rows.assign(t=rows["t"] * (rows["c"] != "a")), CONFOUNDED).effect(
            "t", "y"
        )
    assert effect.overlap == pytest.approx(2 / 3, abs=0.05)
    assert "do not overlap" in repr(effect)
    rare = rows.assign(t=1 * (np.random.default_rng(1).random(3000) < 0.02))
    assert fit_network(rare, CONFOUNDED).effect("t", "y").overlap > 0.99
    with pytest.raises(InputError, match="too few rows with t=1 where c='a'"):
        fit_network(rows.assign(t=rows["t"] * (rows["c"] != "a")), CONFOUNDED).effect(
            "t", "y", given={"c": "a"}
        )


def test_rows_are_weighted_for_blanks_that_follow_the_outcome_or_a_mediator():
    rows, random = confounded(4000), np.random.default_rng(1)
    net, chances = fit_network(rows, CONFOUNDED), random.random(4000)
    at_random = rows.assign(z=rows["z"].mask(rows.index % 4 == 0))
    assert "The other 1,000 are taken" in repr(net.effect("t", "y", data=at_random))
    by_outcome = rows.assign(z=rows["z"].mask(chances < expit(rows["y"] / 3 - 2)))
    assert net.effect("t", "y", data=by_outcome).estimate == pytest.approx(2, abs=0.15)
    t = random.integers(2, size=4000)
    m = 2 * t + random.normal(size=4000)
    y = np.where(chances < expit(m - 2), np.nan, m + random.normal(size=4000) / 2)
    net = fit_network(pd.DataFrame({"t": t, "m": m, "y": y}), [("t", "m"), ("m", "y")])
    assert net.effect("t", "y").estimate == pytest.approx(2, abs=0.12)


def test_jumps_in_a_dose_and_codes_that_look_like_numbers_are_not_smoothed_over():
    random = np.random.default_rng(0)
    clinic = random.integers(40, size=3000)
    habit = random.normal(size=40)[clinic]
    packs = (random.random(3000) < expit(habit)) * random.integers(1, 40, size=3000)
    y = 3 * (packs > 0) + 2 * habit + random.normal(size=3000)
    rows = pd.DataFrame({"z": clinic, "c": "a", "t": packs, "y": y})
    effect = fit_network(rows, CONFOUNDED).effect("t", "y", (0, 5))
    assert effect.low < 3 < effect.high < effect.low + 0.8


@pytest.mark.parametrize("graph", [[("t", "y")], [("t", "y"), ("z", "y"), ("z", "t")]])
def test_no_event_in_an_arm_gives_about_newcombes_interval(graph):
    rows = pd.DataFrame({"t": [0] * 500 + [1] * 500, "y": [1] * 10 + [0] * 990})
    rows["z"] = np.random.default_rng(0).normal(size=1000)
    effect = fit_network(rows, graph).effect("t", "y")
    assert (effect.low, effect.high) == pytest.approx((-0.036, -0.008), abs=0.004)
    assert 0.15 < effect.ratio_high < 1


def test_a_small_trial_gives_its_own_difference_unshrunken():
    rows = pd.DataFrame({"t": [0] * 30 + [1] * 30, "y": [1] * 6 + [0] * 24 + [1] * 14 + [0] * 16})
    effect = fit_network(rows, [("t", "y")]).effect("t", "y")
    assert (effect.estimate, effect.ratio) == pytest.approx((8 / 30, 14 / 6))
    assert (effect.low, effect.high) == pytest.approx((0.03, 0.47), abs=0.05)
    with pytest.raises(InputError, match="too few groups"):
        fit_network(rows, [("t", "y")], groups=rows["t"].to_numpy()).effect("t", "y")


def test_a_treatment_that_no_row_had_could_do_anything():
    rows = pd.DataFrame({"t": pd.Categorical(["a"] * 200, ["a", "b"]), "y": [0, 1] * 100})
    with pytest.warns(PriorlyWarning, match="do not overlap"):
        effect = fit_network(rows, [("t", "y")]).effect("t", "y")
    assert (effect.low, effect.high) == pytest.approx((-0.5, 0.5), abs=0.02)


def test_a_learned_graph_adjusts_for_earlier_tiers_and_never_for_later_ones():
    random = np.random.default_rng(0)
    t, (age, m, noise) = random.integers(2, size=300), random.normal(size=(3, 300))
    rows = pd.DataFrame({"age": age, "t": t, "m": m, "y": t + age + m + noise})
    graph = learn_structure(rows, tiers=[["age"], ["t"], ["m"], ["y"]])
    assert set(graph.edges) == {("age", "y"), ("t", "y"), ("m", "y")}
    assert "guard it: 'age'." in repr(fit_network(rows, graph).effect("t", "y"))


def test_the_frame_may_change_after_fitting():
    net = fit_network(rows := confounded(300), CONFOUNDED)
    before = net.effect("t", "y").estimate
    rows.loc[:, "y"] = 0.0
    assert net.effect("t", "y").estimate == before


def test_a_hidden_cause_is_passed_by_the_front_door_or_else_named():
    random = np.random.default_rng(0)
    u = random.normal(size=3000)
    t = 1 * (u + random.normal(size=3000) > 0)
    m = t + random.normal(size=3000)
    rows = pd.DataFrame({"t": t, "m": m, "y": 3 * m + 3 * u + random.normal(size=3000)})
    graph = [("u", "t"), ("u", "y"), ("t", "m"), ("m", "y")]
    effect = fit_network(rows, graph, hidden={"u": 2}, n_restarts=0).effect("t", "y")
    assert (effect.method, effect.mediators) == ("front-door", ("m",))
    assert 2.5 < effect.low < 3 < effect.high < 3.5
    with pytest.warns(PriorlyWarning, match="do not overlap"):
        fit_network(rows.assign(m=t), graph, hidden={"u": 2}, n_restarts=0).effect("t", "y")
    net = fit_network(rows, [*graph, ("t", "y")], hidden={"u": 2}, n_restarts=0)
    for ask in (lambda: net.effect("t", "y"), lambda: net.do({"t": 1})):
        with pytest.raises(NotIdentified, match="t <- u -> y"):
            ask()


@pytest.mark.parametrize("suffix", ["json", "bif", "xdsl"])
@pytest.mark.filterwarnings("ignore:.*not the counts")
def test_undecided_arcs_give_a_range_and_stop_do_also_after_saving(tmp_path, suffix):
    random = np.random.default_rng(0)
    a = random.random(3000) < 0.5
    rows = pd.DataFrame({"a": a, "b": random.random(3000) < 0.2 + 0.5 * a})
    write_network(fitted := fit_network(rows), path := tmp_path / f"net.{suffix}")
    for net in (fitted, read_network(path)):
        effect = net.effect("a", "b")
        assert list(effect.alternatives["estimate"]) == pytest.approx([0, 0.5], abs=0.04)
        assert np.isnan(effect.estimate)
        assert set(*effect.undecided) == {"a", "b"}
        with pytest.raises(NotIdentified, match=r"a - b|b - a"):
            net.do({"a": True})
    assert fitted.effect("a", "b").low == 0 < 0.5 < fitted.effect("a", "b").high
    settled = fit_network(rows, learn_structure(rows, tiers=[["a"], ["b"]]))
    assert settled.effect("a", "b").estimate == pytest.approx(0.5, abs=0.04)
    assert settled.do({"a": True}).query("b")[True] == pytest.approx(0.7, abs=0.03)


def test_what_may_be_a_mediator_is_not_adjusted_for():
    random = np.random.default_rng(0)
    t, m, w, y = random.normal(size=(4, 4000)).cumsum(axis=0)
    graph = nx.DiGraph([("t", "m"), ("w", "y")], learned=True)
    graph.add_edge("w", "m", undecided=True, doubtful=True)
    net = fit_network(pd.DataFrame({"t": t, "m": m, "w": w, "y": y}), graph)
    effect = net.effect("t", "y", (0, 1))
    assert effect.found
    assert effect.estimate == pytest.approx(1, abs=0.15)


def test_a_learned_graph_without_a_path_bounds_the_effect_and_does_not_deny_it():
    random = np.random.default_rng(3)
    rows = pd.DataFrame({"t": random.integers(2, size=400), "y": random.normal(size=400)})
    effect = fit_network(rows).effect("t", "y")
    means = rows.groupby("t")["y"].mean()
    assert not effect.found
    assert repr(effect).startswith("No effect found")
    assert effect.estimate == pytest.approx(means[1] - means[0], abs=1e-4)
    assert effect.high - effect.low == pytest.approx(3.92 * 0.1, rel=0.1)


def test_an_intervention_may_be_a_distribution_or_a_policy():
    always, never = (ASIA.do({"bronc": x}).query("dysp")["yes"] for x in ("yes", "no"))
    mixed = ASIA.do({"bronc": {"yes": 0.25, "no": 0.75}})
    assert mixed.query("dysp")["yes"] == pytest.approx(0.25 * always + 0.75 * never)
    policy = CPT("smoke", ["yes", "no"], [[0, 1], [1, 0]], ["asia"])
    assert ASIA.do({"smoke": policy}).query("lung")["yes"] == pytest.approx(
        0.01 * 0.01 + 0.99 * 0.1
    )
    line = BayesNet([LinearGaussian("x", 0, 1), LinearGaussian("y", 1, 3, {"x": 2})])
    spread = line.do({"x": LinearGaussian("x", 5, 2)})
    assert (spread.mean("y"), spread.sd("y")) == pytest.approx((11, 5))
    for bad in ({"yes": 0.5}, {}, CPT("smoke", ["a", "b"], [1, 0])):
        with pytest.raises(InputError, match="smoke"):
            ASIA.do({"smoke": bad})
