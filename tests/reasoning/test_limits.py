import gc

import numba
import numpy as np
import pandas as pd
import pytest
from corpus import corpus_file
from memory import peak_memory
from numpy.testing import assert_allclose
from oracle import grid_cpts, net_n, star

from priorly.reasoning import BayesNet, TooLarge, limits, read_network


@pytest.mark.parametrize("side", [36, 70])
def test_a_hopeless_query_is_refused_before_allocating(side):
    net, corner = BayesNet(grid_cpts(side)), f"{side - 1},{side - 1}"
    net.query("0,0")

    def ask():
        with pytest.raises(TooLarge, match=r"needs .*\d.*`estimate`"):
            net.query(corner)
        with pytest.raises(TooLarge):
            net.predict_proba(pd.DataFrame({"0,0": ["s0", None] * 500}), corner)

    assert peak_memory(ask) < 50e6


def test_an_answer_too_large_to_hold_is_refused():
    with pytest.raises(TooLarge, match="of memory"), limits(seconds=1e9):
        star(45).query([f"c{i}" for i in range(45)])


def test_limits_are_checked():
    for bad in ({"memory": "lots"}, {"seconds": 0}, {"threads": -1}):
        with pytest.raises(ValueError, match=next(iter(bad))), limits(**bad):
            pass


def test_working_memory_stays_flat():
    net, extra = net_n(), []
    net.predict_proba(pd.DataFrame({"B": [0]}), "A")
    for rows in (1_000_000, 5_000_000):
        frame = pd.DataFrame({"B": pd.Categorical.from_codes(np.arange(rows) % 3 - 1, [0, 1])})
        peak = peak_memory(lambda frame=frame: net.predict_proba(frame, "A"))
        extra.append(peak - rows * (4 + 2 * 8))
    assert extra[1] < extra[0] + 8e6


@pytest.mark.parametrize("name", ["link", "barley", "munin1"])
def test_all_marginals_of_the_widest_networks_keep_to_a_budget(name):
    net = read_network(corpus_file(f"networks/{name}.bif.gz"))
    net.marginals(net.sample(1, seed=0).iloc[0])
    answers = []
    with limits(memory="40MB"):
        assert peak_memory(lambda: answers.append(net.marginals())) < 60e6
    for variable in net.variables[::10]:
        assert_allclose(answers[0][variable], net.query(variable), atol=1e-12)


def test_conditioning_that_would_take_too_long_is_refused():
    with (
        pytest.raises(TooLarge, match=r"about .* the limit is 5 seconds"),
        limits(memory="60kB", seconds=5),
    ):
        BayesNet(grid_cpts(16)).marginals()


def test_the_collector_runs_again_after_compiling_fails():
    def unsound():
        return object()

    unsound.__module__ = "priorly.unsound"
    with pytest.raises(numba.TypingError):
        numba.njit(unsound)()
    assert gc.isenabled()
