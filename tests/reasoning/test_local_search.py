import math
from itertools import combinations, pairwise, permutations
from random import Random

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der, rosen_hess

from priorly.datasets import InputError
from priorly.reasoning.search import (
    LocalProblem,
    Queens,
    Roulette,
    TravellingSalesman,
    beam_search,
    exponential_schedule,
    genetic_algorithm,
    gradient_descent,
    hill_climbing,
    linear_schedule,
    logarithmic_schedule,
    newton,
    random_restarts,
    simulated_annealing,
    tabu_search,
    uniform_crossover,
)

STRONG = [random_restarts, tabu_search, simulated_annealing, genetic_algorithm]


def cities(count, seed, directed=False):
    random = np.random.default_rng(seed)
    graph = nx.complete_graph(
        [f"city {n}" for n in range(count)], nx.DiGraph if directed else nx.Graph
    )
    for edge in graph.edges.values():
        edge["weight"] = random.random()
    return graph


@pytest.mark.parametrize(
    "problem", [Queens(7), TravellingSalesman(cities(8, 0)), TravellingSalesman(cities(8, 1, True))]
)
def test_changes_equal_costs_worked_out_afresh(problem):
    for seed in range(10):
        state = problem.random_state(Random(seed))
        cost, moves = problem.cost(state), problem.moves(state)
        afresh = list(map(problem.cost, neighbours := list(problem.neighbours(state))))
        assert len({state, *neighbours}) == len(moves) + 1
        assert_allclose(problem.costs_after(state, cost, moves), afresh)
        assert_allclose([problem.cost_after(state, cost, move) for move in moves], afresh)


def attacks(rows):
    return sum(abs(a - b) in (0, j - i) for (i, a), (j, b) in combinations(enumerate(rows), 2))


def test_steepest_ascent_is_stuck_as_often_as_the_textbook_says():
    runs = [hill_climbing(Queens(), seed=seed) for seed in range(1500)]
    assert all(run.cost == attacks(run.state) for run in runs)
    assert np.mean([run.status == "stuck" for run in runs]) == pytest.approx(0.86, abs=0.03)
    level = [hill_climbing(Queens(), sideways=100, seed=seed).solved for seed in range(300)]
    assert np.mean(level) == pytest.approx(0.94, abs=0.04)


@pytest.mark.parametrize("method", ["steepest", "first_choice"])
def test_a_climb_ends_where_no_neighbour_is_better(method):
    problem = TravellingSalesman(cities(15, 0))
    run = hill_climbing(problem, method=method)
    assert run.status == "stuck"
    assert (run.history["cost"].diff()[1:] < 0).all()
    assert min(map(problem.cost, problem.neighbours(run.state))) >= run.cost - 1e-9


@pytest.mark.parametrize("search", STRONG)
def test_queens_and_small_tours_are_solved(search):
    run = search(Queens())
    assert (run.status, attacks(run.state)) == ("solved", 0)
    for directed in (False, True):
        graph = cities(7, 3, directed)
        best = min(
            nx.path_weight(graph, [*tour, tour[0]], "weight") for tour in permutations(graph)
        )
        assert search(TravellingSalesman(graph)).cost == pytest.approx(best)


@pytest.mark.parametrize("search", [*STRONG, beam_search, hill_climbing])
def test_the_best_state_its_history_and_the_limits(search):
    problem = TravellingSalesman(cities(40, 0))
    run, again, other = (search(problem, max_steps=9, seed=seed) for seed in (1, 1, 2))
    assert (run.status, run.steps, len(run.history)) == ("stopped", 9, 10)
    assert run.cost == problem.cost(run.state) == pytest.approx(run.history["cost"].min())
    assert run.state == again.state != other.state
    assert search(problem, time_limit=0).status == "stopped"
    for size in (1, 2):
        assert search(Queens(size), max_steps=20).cost == size - 1
        assert len(search(TravellingSalesman(cities(size, 0)), max_steps=20).state) == size


class Bits(LocalProblem):
    goal_cost = 0

    def random_state(self, random):
        return "".join(random.choices("01", k=20))

    def cost(self, state):
        return state.count("0")

    def neighbours(self, state):
        return (state[:i] + "10"[int(bit)] + state[i + 1 :] for i, bit in enumerate(state))


@pytest.mark.parametrize("search", [*STRONG, beam_search, hill_climbing])
def test_a_users_problem(search):
    assert search(Bits()).state == "1" * 20

    class Broken(Bits):
        def cost(self, state):
            return math.nan if state.count("0") < 4 else super().cost(state)

    with pytest.raises(InputError, match="is NaN"):
        search(Broken())


def test_annealing_at_one_temperature_visits_states_by_boltzmanns_law():
    class Ring(LocalProblem):
        def cost(self, state):
            return state

        def neighbours(self, state):
            return (state + 1) % 3, (state - 1) % 3

    visits = simulated_annealing(Ring(), 0, schedule=lambda _: 1).history["cost"]
    weights = np.exp(-np.arange(3))
    assert_allclose(
        visits.value_counts(normalize=True).sort_index(), weights / weights.sum(), atol=0.01
    )
    assert simulated_annealing(Ring(), 0, schedule=linear_schedule(1, 50)).steps == 50
    assert (exponential_schedule(8, 0.5)(2), logarithmic_schedule(8)(2)) == (2, 4)


def test_operators_plug_in():
    wheel = Roulette(lambda attacks: 28 - attacks)
    drawn = np.bincount(wheel([4, 5, 8, 17], 50_000, Random(0))) / 50_000
    assert_allclose(drawn, [0.31, 0.29, 0.26, 0.14], atol=0.01)
    assert genetic_algorithm(Bits(), selection=wheel, crossover=uniform_crossover).solved
    assert genetic_algorithm(Bits(), mutation=lambda state, random: "1" * 20).steps == 1


def test_a_tour_of_some_stops_follows_the_roads():
    roads = nx.grid_2d_graph(5, 5)
    problem = TravellingSalesman(roads, [(0, 0), (4, 4), (0, 4), (4, 0), (0, 2)])
    route = problem.route(random_restarts(problem).state)
    assert (len(route), route[0], route[-1]) == (17, (0, 0), (0, 0))
    assert all(roads.has_edge(*step) for step in pairwise(route))
    with pytest.raises(InputError, match="No path leads from 1 to 0"):
        TravellingSalesman(nx.DiGraph([(0, 1)]))


@pytest.mark.parametrize(
    ("search", "given"),
    [
        (gradient_descent, {}),
        (gradient_descent, {"gradient": rosen_der}),
        (newton, {}),
        (newton, {"gradient": rosen_der, "hessian": rosen_hess}),
    ],
)
def test_rosenbrocks_valley(search, given):
    run = search(rosen, [-1.2, 1], **given)
    assert run.status == "converged"
    assert_allclose(run.state, [1, 1], atol=1e-4)
    assert (run.history["cost"].diff()[1:] <= 0).all()


def test_labels_peaks_edges_and_bad_rates():
    for start in ({"a": 0, "b": 0}, pd.Series({"a": 0, "b": 0})):
        run = newton(lambda x: (x["a"] - 2) ** 2 + 9 * (x["b"] + 1) ** 2, start)
        assert dict(run.state) == pytest.approx({"a": 2, "b": -1})
    assert abs(newton(math.cos, 0.1).cost + 1) < 1e-9
    assert newton(lambda x: x - math.log(x), 9).state == pytest.approx(1, abs=1e-5)
    fixed = gradient_descent(lambda x: x * x, 1, rate=0.25, max_steps=2)
    assert (fixed.status, fixed.state) == ("stopped", pytest.approx(0.25))
    wild = gradient_descent(lambda x: x * x, 1, rate=5)
    assert (wild.status, wild.state) == ("stuck", 1)
    assert gradient_descent(lambda x: x, 0).status != "converged"


@pytest.mark.parametrize("search", [gradient_descent, newton])
@pytest.mark.parametrize("unit", [1e-12, 1, 1e6])
def test_the_costs_unit_does_not_move_the_minimum(search, unit):
    for start in ([0, 0], [3, -1]):
        run = search(lambda x: unit * ((x[0] - 3) ** 2 + 5 * (x[1] + 1) ** 2), start)
        assert (run.status, run.state) == ("converged", pytest.approx([3, -1], abs=1e-4))


def test_starts_as_users_give_them_and_mistakes():
    assert tabu_search(Queens(), np.zeros(8, int)).solved
    tour = TravellingSalesman(nx.cycle_graph(5))
    assert tabu_search(tour, [0, 2, 4, 1, 3], max_steps=9).cost == 5
    for mistake, message in (
        (lambda: hill_climbing(tour, [0, 1, 1, 2, 3]), "each stop once"),
        (lambda: hill_climbing(Queens(), [0.5] * 8), "whole number"),
        (lambda: hill_climbing(Queens(200_000)), "of memory"),
        (lambda: simulated_annealing(tour, schedule=0.9), "function of the step"),
        (lambda: genetic_algorithm(tour, selection=lambda *_: [0]), "as many parents"),
        (lambda: newton(lambda x: x**2, [1, 2]), "one real number"),
    ):
        with pytest.raises(InputError, match=message):
            mistake()


@pytest.mark.parametrize("kind", [tuple, list, np.array])
@pytest.mark.parametrize("items", [[0, 1, 2, 3, 4, 5], [0, 0, 1, 1, 2, 5]])
def test_breeding_keeps_orderings_whole(kind, items):
    class Lineup(LocalProblem):
        def random_state(self, random):
            return kind(random.sample(items, 6))

        def cost(self, state):
            return sum(abs(a - b) for a, b in pairwise(state))

    best = genetic_algorithm(Lineup(), mutation_rate=0, max_steps=20)
    assert (sorted(best.state), best.cost, type(best.state)) == (items, 5, type(kind(items)))


class Dial(LocalProblem):
    base = 0

    def random_state(self, random):
        return [9]

    def cost(self, state):
        return self.base + abs(state[0] - 4)

    def moves(self, state):
        yield from (1, -1)

    def apply(self, state, move):
        return [state[0] + move]


@pytest.mark.parametrize("base", [0, 10**18])
def test_moves_may_be_yielded_and_whole_costs_vast(base):
    dial = type("Raised", (Dial,), {"base": base})()
    assert hill_climbing(dial).state == hill_climbing(dial, method="first_choice").state == [4]
    assert simulated_annealing(dial, max_steps=200).state == [4]


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"apply": LocalProblem.apply}, "write apply"),
        ({"apply": lambda _, state, move: state.insert(0, move) or state}, "in place"),
        ({"cost_after": lambda _, state, cost, move: move}, "whole cost"),
    ],
)
def test_slips_in_moves_are_refused(methods, message):
    with pytest.raises(InputError, match=message):
        hill_climbing(type("Slip", (Dial,), methods)())


def test_a_route_from_a_result_and_operators_that_are_none():
    rounds = TravellingSalesman(nx.path_graph(3))
    assert rounds.route(hill_climbing(rounds)) == [0, 1, 2, 1, 0]
    for options in ({"selection": "roulette"}, {"selection": Roulette}, {"mutation_rate": "1"}):
        with pytest.raises(InputError, match="must be"):
            genetic_algorithm(rounds, **options)


@pytest.mark.parametrize("descend", [gradient_descent, newton])
def test_a_hillside_is_not_taken_for_a_flat_point(descend):
    def far(x):
        return 5 + (x / 1e7 - 1) ** 2

    assert descend(far, 0).cost < 5.00001
    assert descend(far, 0, gradient=lambda x: 2e-7 * (x / 1e7 - 1)).cost < 5.00001
    assert descend(far, 0, max_steps=0).status == "stopped"
    assert descend(lambda x: np.float32(x - 30) ** 2 + 100, 0).state == pytest.approx(30, abs=0.1)
    assert descend(math.cos, 0).cost == pytest.approx(-1)
    for root in (math.sqrt, lambda x: x**0.5):
        assert descend(root, 5).status == "stuck"


def test_derivatives_are_matched_by_name():
    def bowl(at):
        return at["a"] ** 2 + 100 * at["b"] ** 2

    bends = pd.DataFrame([[200, 0], [0, 2]], ["b", "a"], ["b", "a"])
    assert newton(bowl, {"a": 1, "b": 1}, hessian=lambda _: bends).steps == 1
    with pytest.raises(InputError, match="nothing for 'b'"):
        newton(bowl, {"a": 1, "b": 1}, gradient=lambda _: {"a": 1})


@pytest.mark.parametrize("descend", [gradient_descent, newton])
@pytest.mark.parametrize(
    ("cost", "gradient", "size", "least"),
    [
        (lambda p: p[0] * p[1] + p[0] ** 4 + p[1] ** 4, None, 2, -1 / 8),
        (lambda p: (p[0] * p[1] - 3) ** 2 + p[2:] @ p[2:], None, 30, 0),
        (lambda p: (p[0] ** 2 - 1) ** 2, lambda p: 4 * p * (p**2 - 1), 1, 0),
    ],
)
def test_descent_leaves_a_saddle_or_a_peak(descend, cost, gradient, size, least):
    run = descend(cost, np.zeros(size), gradient=gradient)
    assert (run.status, run.cost) == ("converged", pytest.approx(least, abs=1e-8))


class Knapsack(LocalProblem):
    """Only its states and moves heed the capacity."""

    weights = np.arange(3, 15)

    def fits(self, state):
        return self.weights @ state <= 30

    def random_state(self, random):
        while not self.fits(state := tuple(int(random.random() < 0.2) for _ in self.weights)):
            pass
        return state

    def cost(self, state):
        return -int((self.weights + 2) @ state)

    def neighbours(self, state):
        flips = ((*state[:i], 1 - x, *state[i + 1 :]) for i, x in enumerate(state))
        return list(filter(self.fits, flips))


class Budget(LocalProblem):
    def random_state(self, random):
        return tuple(np.bincount(random.choices(range(3), k=12), minlength=3).tolist())

    def cost(self, state):
        return -sum(map(math.sqrt, state))

    def neighbours(self, state):
        steps = np.eye(3, dtype=int)
        return [tuple(state + a - b) for a in steps for b in steps if state @ b and not a @ b]


@pytest.mark.parametrize("seed", range(3))
def test_a_default_crossover_breaks_no_rule_of_the_moves(seed):
    packed = genetic_algorithm(Knapsack(), max_steps=30, seed=seed)
    assert Knapsack().fits(packed.state)
    assert packed.cost <= -38  # The best is -40.
    assert "without crossover" in packed.method
    assert genetic_algorithm(Budget(), max_steps=10, seed=seed).state == (4, 4, 4)
