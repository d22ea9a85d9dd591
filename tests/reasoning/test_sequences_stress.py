"""Chains and hidden Markov models under threads, a fork, Ctrl-C and a memory cap."""

import math

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from stress import assert_refused_quickly, assert_shareable, assert_stops_on_ctrl_c

from priorly.reasoning.sequences import HMM, Gaussian, MarkovChain


def random_model(states, is_normal=False):
    random = np.random.default_rng(0)
    start, *transition = random.dirichlet(np.ones(states), states + 1)
    symbols = random.dirichlet(np.ones(3), states)
    return HMM(start, transition, Gaussian(np.arange(states), 1) if is_normal else symbols)


def use_everything(model, case):
    seen = model.simulate(300 + case, seed=case)["observation"]
    answers = [
        model.smooth(seen),
        model.viterbi(seen).states,
        model.baum_welch(seen, max_iter=2, tol=None).transition,
        model.chain.stationary(),
    ]
    return [answer.to_numpy() for answer in answers]


@pytest.fixture(scope="module", autouse=True)
def _compiled():
    use_everything(random_model(2), 0)


@pytest.mark.parametrize("is_normal", [False, True])
def test_a_model_can_be_shared(is_normal):
    model = random_model(3, is_normal)
    assert_shareable(lambda case: use_everything(model, case))


@pytest.mark.parametrize("method", ["log_likelihood", "smooth", "viterbi", "baum_welch"])
def test_ctrl_c_within_a_run_of_gaps(method):
    model, gaps = random_model(1500), np.full(12_000, np.nan)
    assert_stops_on_ctrl_c(lambda: getattr(model, method)(gaps))


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: random_model(500).smooth(np.zeros(10**7, int)), "Cut the sequence up"),
        (lambda: random_model(500).viterbi(np.zeros(10**7, int)), "Cut the sequence up"),
        (lambda: random_model(2).simulate(10**11), "Draw fewer"),
        (lambda: random_model(2).predict([0], 10**11), "steps ahead"),
        (lambda: MarkovChain.fit(np.arange(100_000)), "Bin the values"),
        (lambda: MarkovChain({v: {v: 1} for v in range(100_000)}), "Use fewer states"),
        (lambda: HMM.fit([0, 1], 10**9), "Use fewer"),
    ],
)
def test_limits_refuse_quickly(work, message):
    assert_refused_quickly(work, message)


@pytest.mark.parametrize("size", [19, 33, 70, 150])
def test_chains_of_several_blocks_against_linear_algebra(size):
    matrix = np.random.default_rng(size).dirichlet(np.full(size, 0.1), size)
    assert_allclose(MarkovChain(matrix).stationary(), np.linalg.matrix_power(matrix, 512)[0])
    matrix[:3] = np.eye(3, size)
    visits, found = (
        np.linalg.inv(np.eye(size - 3) - matrix[3:, 3:]),
        MarkovChain(matrix).absorption(),
    )
    assert_allclose(found.probabilities, visits @ matrix[3:, :3])
    assert_allclose(found.steps, visits.sum(axis=1))


def test_a_run_takes_the_state_that_each_uniform_number_falls_on():
    random = np.random.default_rng(0)
    matrix = random.dirichlet(np.full(700, 0.05), 700)
    run = MarkovChain(matrix).simulate(5000, 0, seed=1).to_numpy()
    uniforms = np.random.default_rng(1).random(5000)
    assert (run[1:] == (matrix.cumsum(axis=1)[run[:-1]] <= uniforms[1:, None]).sum(axis=1)).all()


def test_classes_as_in_networkx():
    random = np.random.default_rng(0)
    for size in random.integers(1, 40, 60):
        layers = random.integers(period := random.integers(1, 5), size=size)
        moves = (random.random((size, size)) < 5 / size) & (
            (layers[:, None] + 1) % period == layers
        )
        moves |= np.diag(~moves.any(axis=1))
        chain = MarkovChain(moves / moves.sum(axis=1, keepdims=True))
        graph, found = chain.graph, chain.classes()
        closed = list(nx.attracting_components(graph))
        for label, members in enumerate(sorted(nx.strongly_connected_components(graph), key=min)):
            inside = moves[np.ix_(*[sorted(members)] * 2)].astype(float)
            returns = [k for k in range(1, size + 1) if np.linalg.matrix_power(inside, k).trace()]
            expected = [label, members in closed, math.gcd(*returns)]
            assert found.loc[sorted(members)].values.tolist() == [expected] * len(members)


@pytest.mark.parametrize("k", [10, 1000, 10**6, 10**15])
@pytest.mark.parametrize("rate", [0.4, 1e-3, 1e-9, 1e-18])
def test_many_steps_whether_or_not_the_chain_has_mixed(rate, k):
    forgotten = -math.expm1(k * math.log1p(-rate * (1 + 1e-30)))
    chain = MarkovChain([[1, rate * 1e-30], [rate, 1 - rate]])
    assert_allclose(chain.k_step(k).iloc[0, 1], forgotten * 1e-30, rtol=1e-6)
    assert_allclose(chain.distribution(k, 1)[0], forgotten, rtol=1e-6)
