"""The pairs of calls in docs/from-pgmpy.md give the same answers."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from priorly.datasets import example_path
from priorly.learning import fit_network
from priorly.reasoning import from_pgmpy, read_network, to_pgmpy

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

NET = read_network(example_path("asia"))
SEEN, QUIET = {"xray": "yes", "bronc": "no"}, {"show_progress": False}


def test_questions():
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import CausalInference, VariableElimination

    model = to_pgmpy(NET)
    ve, noisy = VariableElimination(model), [0.9, 0.2]
    virtual = TabularCPD("smoke", 2, [[0.9], [0.2]], state_names={"smoke": NET.states("smoke")})
    assert_allclose(
        VariableElimination(model).query(["lung"], SEEN, [virtual], **QUIET).values,
        NET.query("lung", SEEN, likelihood={"smoke": noisy}),
    )
    each = ve.query(["lung", "tub"], SEEN, joint=False, **QUIET)
    assert_allclose(each["tub"].values, NET.marginals(SEEN)["tub"])
    best = NET.most_probable(SEEN, ["lung", "tub"])
    assert ve.map_query(["lung", "tub"], SEEN, **QUIET) == best.assignment
    assert model.get_state_probability(SEEN) == pytest.approx(NET.probability(SEEN))
    assert_allclose(
        CausalInference(model).query(["dysp"], do={"lung": "yes"}, **QUIET).values,
        NET.do({"lung": "yes"}).query("dysp"),
    )
    for given in ([], ["dysp"]):
        assert model.is_dconnected("tub", "smoke", given) != NET.d_separated("tub", "smoke", given)
    assert set(model.get_markov_blanket("lung")) == set(NET.markov_blanket("lung"))


def test_frames():
    model, frame = to_pgmpy(NET), pd.DataFrame({"xray": ["yes", "no"]})
    assert_allclose(
        model.predict_probability(frame)["lung_yes"], NET.predict_proba(frame, "lung")["yes"]
    )
    filled = NET.impute(frame.reindex(columns=NET.variables))
    assert model.predict(frame, n_jobs=1).to_dict("records") == filled.to_dict("records")


def test_fitting():
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator

    rows = NET.sample(2000, seed=0)
    for estimator, options in (
        (None, {"pseudocount": 0}),
        (DiscreteBayesianEstimator(), {"equivalent_sample_size": 5}),
    ):
        theirs = from_pgmpy(to_pgmpy(NET).fit(rows, estimator))
        ours = fit_network(rows, NET.graph, **options)
        assert_allclose(ours.log_likelihood(rows), theirs.log_likelihood(rows))
