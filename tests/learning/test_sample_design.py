"""Counts, survey weights and groups in learning a network."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from priorly.datasets import InputError
from priorly.datasets.sample_design import SampleDesign
from priorly.learning import (
    edge_confidence,
    fit_network,
    learn_structure,
    structure_score,
    update_network,
)
from priorly.reasoning import read_network, write_network

ARC = [("x", "y")]


def survey(rows=600):
    random = np.random.default_rng(0)
    x = random.integers(2, size=rows)
    frame = pd.DataFrame({"x": x, "y": random.random(rows) < 0.3 + 0.4 * x})
    return frame.assign(z=random.integers(3, size=rows), w=random.integers(1000, 9000, rows))


def panel(seed, people=100, years=12):
    """Six traits of a person, which are independent, and a pair that varies from year to year."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(2, size=(people, 6)), columns=list("abcdef"))
    frame = frame.loc[frame.index.repeat(years)].reset_index(names="person")
    frame["x"] = random.integers(2, size=len(frame))
    return frame.assign(y=random.random(len(frame)) < 0.4 + 0.2 * frame["x"])


SURVEY = survey()
KISH = SURVEY["w"].sum() ** 2 / (SURVEY["w"] ** 2).sum()


def width(net, target, evidence=None):
    interval = net.credible_interval(target, evidence)
    return (interval["high"] - interval["low"]).iloc[0]


def test_survey_weights_count_as_kishs_size(tmp_path):
    graph = learn_structure(SURVEY, survey_weight="w")
    assert (list(graph), len(graph.edges)) == (list("xyz"), 1)
    assert graph.graph["effective_rows"] == pytest.approx(KISH)
    assert len(learn_structure(SURVEY, sample_weight="w").edges) == 3
    net = fit_network(SURVEY, ARC, 0, survey_weight="w")
    assert net.query("x")[1] == pytest.approx(np.average(SURVEY["x"], weights=SURVEY["w"]))
    assert net.counts("y").to_numpy().sum() == pytest.approx(KISH)
    write_network(net, tmp_path / "net.json")
    assert "600 rows, worth 4" in repr(read_network(tmp_path / "net.json"))
    twice = update_network(net, SURVEY, survey_weight="w")
    assert twice.effective_rows == pytest.approx(2 * KISH)
    assert "1,200 rows" in repr(twice)


def test_the_bootstrap_draws_respondents():
    edges = edge_confidence(SURVEY, 20, survey_weight="w")
    assert edges["strength"][0] == 1
    assert (edges["strength"][1:] < 0.5).all()
    pd.testing.assert_frame_equal(
        edges, edge_confidence(SURVEY.assign(w=SURVEY["w"] / 1e9), 20, survey_weight="w")
    )


def test_the_bootstrap_draws_whole_groups():
    design = SampleDesign.read(frame := panel(0), groups="person")[1]
    times = pd.Series(design.resample(None, np.random.default_rng(0))).groupby(frame["person"])
    assert (times.nunique() == 1).all()
    assert (times.first().sum(), times.first().min()) == (100, 0)


@pytest.mark.parametrize("role", ["sample_weight", "survey_weight", "groups"])
def test_a_name_an_array_and_a_series_are_alike(role):
    frame = SURVEY.assign(w=SURVEY["w"] // 100)
    rows, column = frame.drop(columns="w"), frame["w"]
    given = [(frame, "w"), (frame, column), (rows, column.tolist()), (rows, column[::-1])]
    given.append((frame.set_index("w"), "w"))
    scores = [structure_score(x, ARC, **{role: y}) for x, y in given]
    assert_allclose(scores, scores[0])
    assert fit_network(frame, **{role: column}).variables == list("xyz")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": "w", "survey_weight": "w"}, "not both"),
        ({"survey_weight": "weight"}, "'weight' is not a column"),
        ({"survey_weight": -SURVEY["w"]}, "negative, but is -.* in row 0"),
        ({"survey_weight": SURVEY["w"].mask(SURVEY.index == 7)}, "row 7"),
        ({"survey_weight": ["heavy"] * 600}, "'heavy'"),
        ({"survey_weight": np.zeros(600)}, "zero in every row"),
        ({"survey_weight": np.ones(5)}, "600 rows but 5"),
        ({"survey_weight": SURVEY["w"][1:]}, "lacks or repeats"),
        ({"groups": "x"}, "cannot be a variable too"),
        ({"groups": SURVEY[["z", "w"]]}, "one column"),
        ({"groups": ["a"] * 600}, "one group"),
        ({"groups": [None, *range(599)]}, "blank in row 0"),
    ],
)
def test_bad_designs(options, message):
    with pytest.raises(InputError, match=message):
        fit_network(SURVEY, ARC, **options)


@pytest.mark.parametrize("continuous", [None, ["y"]])
def test_copies_within_a_group_add_nothing(continuous):
    frame = panel(0, 60, 4).astype(int)
    nets = [
        fit_network(frame.loc[frame.index.repeat(times)], groups="person", continuous=continuous)
        for times in (1, 10)
    ]
    assert dict(nets[0].graph.edges.items()) == dict(nets[1].graph.edges.items())
    assert nets[0].effective_rows == pytest.approx(nets[1].effective_rows)
    assert width(nets[0], "a") == pytest.approx(width(nets[1], "a"), rel=0.01)


def test_random_groups_change_nothing():
    rows, groups = SURVEY[list("xyz")], np.random.default_rng(1).integers(40, size=600)
    plain, grouped = fit_network(rows), fit_network(rows, groups=groups)
    assert list(plain.graph.edges) == list(grouped.graph.edges)
    assert width(plain, "y") == pytest.approx(width(grouped, "y"))


def test_a_persons_traits_are_one_case_each():
    frames = [panel(seed) for seed in range(5)]
    grouped = [learn_structure(frame, groups="person") for frame in frames]
    plain = [learn_structure(frame.drop(columns="person")) for frame in frames]
    assert all(graph.to_undirected().has_edge("x", "y") for graph in grouped)
    assert sum(len(x.edges) - 1 for x in grouped) <= 4 < 25 < sum(len(x.edges) - 1 for x in plain)
    edges = edge_confidence(frames[0], 10, groups="person")
    assert (edges["strength"] > 0.8).sum() <= 2
    net = fit_network(frames[0], ARC, groups="person")
    people = fit_network(frames[0].drop_duplicates("person")[["a"]], [])
    assert width(net, "a") == pytest.approx(width(people, "a"), rel=0.1)
    years = fit_network(frames[0][["x", "y"]], ARC)
    assert width(net, "y", {"x": 1}) == pytest.approx(width(years, "y", {"x": 1}), rel=0.25)
    assert "100 groups (as few as 100 for some variables)" in repr(net)


def test_on_dask():
    spread = pytest.importorskip("dask.dataframe").from_pandas(SURVEY, 2)
    for weights in ("w", spread["w"]):
        net = fit_network(spread, ARC, survey_weight=weights)
        assert repr(net) == repr(fit_network(SURVEY, ARC, survey_weight="w"))
    graph = learn_structure(spread, survey_weight="w", groups="z")
    assert graph.graph["effective_rows"] == pytest.approx(KISH)
    with pytest.raises(InputError, match="in memory"):
        fit_network(spread, ARC, groups="z")
