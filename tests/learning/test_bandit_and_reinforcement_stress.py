"""Policies and learners beside oracles, and under threads, a fork, Ctrl-C and too much input."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from stress import assert_refused_quickly, assert_shareable, assert_stops_on_ctrl_c

from priorly.learning.bandits import (
    UCB1,
    BernoulliArms,
    BernoulliThompson,
    Duelling,
    EpsilonGreedy,
    GaussianThompson,
    simulate,
)
from priorly.learning.reinforcement import inverse_reinforcement_learning, q_learning, sarsa
from priorly.reasoning.decisions import MDP, GridWorld

ROOM = GridWorld(["...+", "S..-"], discount=0.9)


def informed(wins, trials, **settings):
    totals = pd.DataFrame({"arm": range(len(wins)), "reward": wins, "trials": trials})
    return BernoulliThompson(range(len(wins)), **settings).learn(totals, trials="trials")


@pytest.mark.parametrize("seed", range(4))
def test_chances_of_being_best_among_wide_and_narrow_posteriors(seed):
    random = np.random.default_rng(seed)
    trials = (10 ** random.uniform(0.5, 5, 12)).astype(int)
    wins = random.binomial(trials, 0.3)
    levels, posteriors = (np.arange(2000)[:, None] + 0.5) / 2000, (1 + wins, 1 + trials - wins)
    below = stats.beta.cdf(stats.beta.ppf(levels, *posteriors)[..., None], *posteriors)
    expected = (below.prod(axis=2) / levels).mean(axis=0)
    assert np.allclose(informed(wins, trials).probability_best(), expected, atol=5e-4)


def test_chances_of_being_best_at_the_extremes():
    assert np.allclose(BernoulliThompson(range(100_000)).probability_best(), 1e-5, atol=0)
    # Near a rate of 1, each shortfall is a gamma variable, and their ratio a beta one.
    sure = informed([10**5, 3 * 10**5], [10**5, 3 * 10**5], prior=(1, 0.1)).probability_best()
    assert sure[0] == pytest.approx(stats.beta.cdf(0.25, 0.1, 0.1), abs=5e-4)
    log = pd.DataFrame({"arm": [0, 1], "reward": [1e12, 1e12 + 1]})
    offset = GaussianThompson([0, 1], sd=1).learn(log).probability_best()
    assert offset[1] == pytest.approx(stats.norm.cdf(0.5**0.5), abs=5e-4)


def test_a_greedy_policy_follows_each_piece_of_news():
    random, policy = np.random.default_rng(0), EpsilonGreedy(range(3), epsilon=0)
    for step in range(300):
        policy = policy if step % 15 else EpsilonGreedy(range(3), epsilon=0)
        table = policy.table
        tried = table["rewards"] + table["pending"]
        scores = table["mean"].fillna(-np.inf).where(tried > 0, np.inf)
        assert policy.select() == min(range(3), key=lambda arm: (-scores[arm], tried[arm]))
        arm, news = random.integers(3, size=2)
        if news == 0:
            policy.update(arm, random.integers(3))
        elif news == 1:
            policy.cancel(arm, int(table["pending"][arm]))


def test_policies_and_processes_are_shared():
    policy, arms = informed([3, 5], [20, 20]), BernoulliArms([0.2, 0.3])
    assert_shareable(
        lambda case: (
            simulate(policy, arms, 500, 40, seed=case).regret.to_numpy(),
            policy.probability_best().to_numpy(),
            q_learning(ROOM, 50, seed=case).q.to_numpy(),
        ),
        range(3),
    )


@pytest.mark.parametrize("live", [False, True])
def test_ctrl_c_leaves_a_policy_as_it_was(live):
    policy, arms = BernoulliThompson(range(10_000)), BernoulliArms([0.5] * 10_000)

    def work(steps):
        return policy.select(steps) if live else simulate(policy, arms, steps, 2)

    work(1)
    before = policy.table
    assert_stops_on_ctrl_c(lambda: work(500_000))
    assert policy.table.equals(before)


@pytest.mark.parametrize("learn", [q_learning, sarsa])
def test_ctrl_c_stops_learning(learn):
    learn(ROOM, 1)
    assert_stops_on_ctrl_c(lambda: learn(MDP([[[1]]], [[1]], 0.5), 1, max_steps=10**11))


def test_limits_refuse_quickly():
    policy, arms = UCB1(range(2)), BernoulliArms([0.2, 0.3])
    hall = GridWorld(["." * 2000], discount=0.9)
    for work, match in (
        (lambda: UCB1(range(10**12)), "100,000 arms"),
        (lambda: Duelling(range(1001)), "1,000 arms"),
        (lambda: policy.select(10**11), "memory"),
        (lambda: simulate(policy, arms, 10**13), "would take"),
        (lambda: informed([1], [10**12]), "memory"),
        (lambda: q_learning(ROOM, 10**12), "memory"),
        (lambda: inverse_reinforcement_learning(hall, lambda _: "up"), "5,000"),
    ):
        assert_refused_quickly(work, match)


@pytest.mark.parametrize("count", [1e9, 1e11, 1e14, 1e15, 1e16])
def test_chances_of_being_best_under_a_vast_prior(count):
    """A few rewards tell nothing beside it."""
    chances = informed([2, 0, 0], [2, 0, 2], prior=(count, count)).probability_best()
    assert np.allclose(chances, 1 / 3, atol=5e-4)
