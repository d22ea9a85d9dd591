"""Decision models under threads, a fork, Ctrl-C and too much input."""

import numpy as np
import pytest
from scipy import sparse
from stress import assert_refused_quickly, assert_shareable, assert_stops_on_ctrl_c

from priorly.datasets import InputError
from priorly.reasoning import CPT, decisions, limits
from priorly.reasoning.decisions import MDP, Choice, Decision, InfluenceDiagram, Utility

pytestmark = pytest.mark.filterwarnings("ignore::priorly.datasets.NotConverged")


def scattered(size):
    random = np.random.default_rng(0)
    starts = np.arange(size + 1) * 5
    matrices = [
        sparse.csr_array(
            (np.full(5 * size, 0.2), random.integers(size, size=5 * size), starts), (size, size)
        )
        for _ in range(4)
    ]
    return matrices, random.random((size, 4))


def ring(size):
    """Values creep round it."""
    step = sparse.eye_array(size, k=1) + sparse.eye_array(size, k=1 - size)
    return MDP([step], np.arange(size) < 9, 1 - 1e-9, start=0)


def hidden(size):
    random = np.random.default_rng(0)
    transitions, emissions = (random.dirichlet([0.1] * n, (3, size)) for n in (size, 4))
    return decisions.POMDP(transitions, emissions, random.random((size, 3)), 0.99)


def guessing(signs):
    """So many signs of one hidden state are seen."""
    names = [f"sign {n}" for n in range(signs)]
    return InfluenceDiagram(
        [
            CPT("state", [0, 1], [0.4, 0.6]),
            *(CPT(name, [0, 1], [[0.7, 0.3], [0.2, 0.8]], ["state"]) for name in names),
            Decision("guess", [0, 1], names),
            Utility("prize", np.eye(2), ["guess", "state"]),
        ]
    )


def test_sweeps_on_threads_solve_bellmans_equation_and_change_nothing():
    matrices, rewards = scattered(40_000)
    mdp, found = MDP(matrices, rewards, 0.9), []
    for threads in (1, 3):
        with limits(threads=threads):
            found.append(decisions.value_iteration(mdp).values.to_numpy())
    assert (found[0] == found[1]).all()
    worths = rewards.T + 0.9 * np.array([matrix @ found[0] for matrix in matrices])
    assert abs(worths.max(axis=0) - found[0]).max() < 2e-6


def test_models_are_shared():
    mdp, doors, diagram = MDP(*scattered(200), 0.9), decisions.tiger(0.5), guessing(3)
    solvers = (
        decisions.value_iteration,
        decisions.modified_policy_iteration,
        decisions.policy_iteration,
    )
    assert_shareable(
        lambda case: (
            solvers[case](mdp).values.to_numpy(),
            decisions.finite_horizon(mdp, 1 + case).policy.to_numpy(),
            mdp.simulate("uniform", 200, start=case, seed=case).mean,
            decisions.point_based_value_iteration(doors, tol=0.1).value,
            decisions.joint_policy_search(doors, 1 + case).value,
            diagram.solve({f"sign {case}": 0}).expected_utility,
        ),
        range(3),
    )


@pytest.mark.parametrize(
    ("work", "small", "large"),
    [
        (lambda n: decisions.value_iteration(ring(n), max_iter=n**2), 10, 5000),
        (lambda n: decisions.modified_policy_iteration(ring(5000), sweeps=n, max_iter=2), 1, 10**9),
        (lambda n: ring(10).simulate("uniform", 2, max_steps=n), 1, 10**11),
        (
            lambda n: decisions.finite_horizon(
                MDP(np.full((9, 300, 300), 1 / 300), np.ones(300), 1), n
            ),
            1,
            20_000,
        ),
        (lambda n: decisions.point_based_value_iteration(hidden(40), max_iter=n), 1, 10**7),
        (lambda n: decisions.joint_policy_search(decisions.two_agent_tiger(), n), 1, 7),
    ],
    ids=["values", "policy sweeps", "simulation", "horizon", "beliefs", "team"],
)
def test_ctrl_c(work, small, large):
    work(small)
    assert_stops_on_ctrl_c(lambda: work(large))


def test_limits_refuse_quickly(write):
    tree, wide, diagram = 0, ring(100_000), guessing(30)
    for level in range(30):
        tree = Choice(level, {"left": tree, "right": tree})
    vast = write("discount: 0.9\nstates: 900000\nactions: 9\nobservations: 2\n", "vast.pomdp")
    for work, match in (
        (lambda: decisions.roll_back(tree), "1,000,000 nodes"),
        (diagram.solve, "20,000,000 entries"),
        (lambda: decisions.finite_horizon(wide, 10**6), "memory"),
        (lambda: wide.chain("uniform"), "memory"),
        (lambda: wide.simulate("uniform", 10**11), "memory"),
        (lambda: decisions.read_pomdp(vast), "memory"),
        (lambda: decisions.joint_policy_search(decisions.two_agent_tiger(), 30), "too large"),
    ):
        assert_refused_quickly(work, match)


@pytest.mark.parametrize("column", [-1, 2, 2**31 - 1])
def test_a_damaged_sparse_matrix_reaches_no_kernel(column):
    matrix = sparse.eye_array(2, format="csr")
    matrix.indices[1] = column
    with pytest.raises(InputError, match="malformed"):
        MDP([matrix], [0, 1], 0.9)
