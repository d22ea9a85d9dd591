import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure
from pages import AWKWARD, texts_in

from priorly.datasets import InputError
from priorly.reasoning import csp, search
from priorly.reports import draw
from priorly.reports.figures.style import ACCENT, BROKEN

ROADS = nx.Graph()
ROADS.add_weighted_edges_from([("s", "a", 2), ("a", "t", 3), ("s", "t", 9), ("s", "b", 1)])
TRIP = search.GraphProblem(ROADS, "s", "t", {"s": 4, "a": 3, "b": 3})


def found(problem, method=search.astar, **options):
    return method(problem, trace=True, **options)


def groups(drawing, kind):
    every = ElementTree.fromstring(drawing.svg).iterfind(f".//{{*}}g[@class='{kind}']")
    return {group.find("{*}title").text: group for group in every}


def words(group):
    return [text.text.strip() for text in group.iterfind(".//{*}text")]


def graph_of(drawing):
    """Each edge's look, by the first words of the nodes at its ends."""
    names = {key: words(node)[0] for key, node in groups(drawing, "node").items()}
    return {
        tuple(map(names.get, key.split("->"))): {
            "color": edge.find("{*}path").get("stroke"),
            "arrow": any(x.get("fill") != "white" for x in edge.iterfind("{*}polygon")),
            "label": words(edge),
        }
        for key, edge in groups(drawing, "edge").items()
    }


def axes_of(drawing):
    axes = Figure().subplots()
    drawing._render.args[0](axes)
    return axes


def line_of(axes):
    (line,) = (line for line in axes.lines if line.get_color() == ACCENT)
    return line.get_xydata()


def test_a_search_tree():
    result = found(TRIP)
    drawing = draw(result)
    assert {"0 + 4 = 4", "2 + 3 = 5", "9 + 0 = 9", "5 + 0 = 5", "step 3"} <= texts_in(drawing.svg)
    blue = {pair for pair, look in graph_of(drawing).items() if look["color"] == ACCENT}
    assert blue == set(pairwise(result.path))
    assert draw(result.tree).svg == draw(TRIP, result, tree=True).svg == drawing.svg


def test_a_large_tree_keeps_its_path_and_counts_the_rest():
    problem = search.GraphProblem(nx.balanced_tree(12, 3), 0, 1884)
    result = found(problem, search.breadth_first)
    nodes = groups(draw(result, max_nodes=20), "node")
    texts = [text for node in nodes.values() for text in words(node)]
    assert set(map(str, result.path)) <= set(texts)
    below = sum(int(x.split()[0].replace(",", "")) for x in texts if x.endswith("more below"))
    assert (len(nodes), below) == (20, len(result.tree) - 20)


def test_a_path_on_its_graph():
    edges = graph_of(draw(TRIP, found(TRIP)))
    assert {pair for pair, look in edges.items() if look["arrow"]} == {
        ("s", "a"),
        ("a", "t"),
    }
    assert len(edges) == 4
    assert "9" in edges["s", "t"]["label"]
    assert "1 step, cost 9." in texts_in(draw(TRIP, ["s", "t"]).svg)
    uneven = search.GraphProblem(nx.DiGraph([(1, 2, {"weight": 5}), (2, 1, {"weight": 7})]), 1, 2)
    assert {"5", "7"} <= texts_in(draw(uneven).svg)


def test_a_path_on_a_large_graph():
    wide = search.GraphProblem(nx.balanced_tree(3, 6), 400, 1000)
    result = found(wide)
    texts = texts_in(draw(wide, result).svg)
    assert {*map(str, result.path), "40 of 1,093 nodes, the nearest to the path."} <= texts
    long = search.GraphProblem(nx.path_graph([f"n{i}" for i in range(500)]), "n0", "n499")
    texts = texts_in(draw(long, found(long)).svg)
    assert {"n0", "n19", "460 states", "n480", "n499"} <= texts
    assert "n20" not in texts
    placed = search.GraphProblem(nx.grid_2d_graph(9, 20), (0, 0), (8, 5))
    result = found(placed)
    np.testing.assert_array_equal(line_of(axes_of(draw(placed, result))), result.path)


def test_a_path_on_a_grid(tmp_path):
    problem = search.GridProblem(["..#..", "..#..", "....."], (0, 0), (0, 4))
    result = found(problem)
    axes = axes_of(draw(problem, result))
    np.testing.assert_array_equal(line_of(axes)[:, ::-1], result.path)
    is_dark = axes.images[0].get_array()[..., 0] < 0.5
    np.testing.assert_array_equal(is_dark, problem.grid.walls)
    draw(problem.grid).save(tmp_path / "map.png")
    walled = search.GridProblem([".#."], (0, 0), (0, 2))
    assert "no solution" in draw(walled, found(walled)).svg


def test_a_puzzles_boards():
    puzzle = search.SlidingPuzzle([[1, 2, 0], [3, 4, 5]])
    texts = words(groups(draw(puzzle, found(puzzle)), "node")["0"])
    assert "".join(x for x in texts if x.isdigit()) == "12345" * 3
    assert {"start", "1: left", "2: left"} <= set(texts)
    assert "(1, 2" not in draw(puzzle, found(puzzle), tree=True).svg


def test_a_long_history_keeps_its_spikes():
    costs = np.linspace(50, 10, 100_001)
    costs[77_777] = 90
    run = search.hill_climbing(search.Queens(4))
    drawing = draw(type(run)(**vars(run) | {"_costs": costs}))
    assert axes_of(drawing).dataLim.ymax == 90
    assert len(drawing.svg) < 200_000
    np.testing.assert_array_equal(line_of(axes_of(draw(run)))[:, 1], run.history["best"])


@pytest.mark.parametrize("has_places", [True, False])
def test_a_tour_is_as_long_as_its_cost(has_places):
    places = np.random.default_rng(0).random((12, 2))
    graph = nx.from_numpy_array(np.linalg.norm(places[:, None] - places, axis=2))
    nx.set_node_attributes(graph, dict(enumerate(places)) if has_places else {}, "pos")
    problem = search.TravellingSalesman(graph)
    result = search.hill_climbing(problem)
    line = line_of(axes_of(draw(problem, result)))
    assert np.linalg.norm(np.diff(line, axis=0), axis=1).sum() == pytest.approx(result.cost)


def test_queens_under_attack_are_marked():
    safe, attacked = axes_of(draw(search.Queens(4), (1, 3, 0, 0))).lines
    assert (safe.get_xdata().tolist(), attacked.get_xdata().tolist()) == ([0, 1], [2, 3])


def test_plans_and_trials():
    plan = search.and_or_search(search.VacuumWorld(kind="erratic"))
    assert {*plan.policy.values(), "goal"} <= texts_in(draw(plan).svg)
    walks = search.lrta_star(TRIP)
    assert axes_of(draw(walks)).lines[0].get_ydata().tolist() == walks.trials
    assert "LRTA*" in draw(TRIP, walks).svg


def test_a_constraint_graph():
    problem = csp.CSP({"x": range(10**15), "y": [1, 2], "z": range(9), "free": ["red"]})
    problem.linear(["x", "y", "z"], "==", 7)
    problem.compare("y", "!=", "z")
    problem.compare("x", "<", "y", penalty=1)
    problem.forbid("z", [3])
    svg = draw(problem).svg
    assert {"x + y + z == 7", "x < y", "z not in [3]", "{1, 2}", "0 to 8"} <= texts_in(svg)
    assert (svg.count('class="edge"'), BROKEN in svg) == (6, False)
    drawing = draw(problem, {"y": 2, "z": 2, "free": "red"})
    red = [pair for pair, look in graph_of(drawing).items() if look["color"] == BROKEN]
    assert red == [("y", "z")]
    assert {"= 2", "Broken, in red: 1 constraint."} <= texts_in(drawing.svg)
    assert "#ffb2b2" in drawing.svg


def test_what_the_solvers_return():
    graph = nx.Graph([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])
    three, two = (csp.graph_coloring(graph, count) for count in (3, 2))
    solution = csp.solve(three)
    drawn = dict(map(words, groups(draw(three, solution), "node").values()))
    assert drawn == {name: f"= {value}" for name, value in solution.assignment.items()}
    assert "There is no solution" in draw(two, csp.solve(two)).svg
    edges = graph_of(draw(two, csp.minimal_conflict(two)))
    assert [pair for pair, look in edges.items() if look["color"] != BROKEN] == [("c", "d")]
    three.allow("d", [0])
    assert "{1, 2}" in texts_in(draw(three, csp.arc_consistency(three)).svg)


def test_rounding_in_real_values_breaks_nothing():
    problem = csp.CSP({"x": csp.Real(0, 5), "y": csp.Real()})
    problem.linear({"x": 3, "y": 1}, "==", 1)
    problem.linear({"x": 1, "y": -1}, "==", 0.1)
    svg = draw(problem, csp.solve(problem)).svg
    assert ("= 0.275" in texts_in(svg), BROKEN in svg) == (True, False)


def test_a_large_constraint_graph_is_drawn_around_its_trouble():
    chain = csp.graph_coloring(nx.path_graph(5000), 2)
    values = {i: (i + (i > 3000)) % 2 for i in range(5000)}
    edges = graph_of(draw(chain, values, max_nodes=6))
    assert (len(edges), edges["3000", "3001"]["color"]) == (5, BROKEN)
    assert ("17", "18") in graph_of(draw(chain, target="17", max_nodes=3))
    assert len(graph_of(draw(csp.graph_coloring(nx.complete_graph(60), 60)))) <= 80
    assert "with 4,997 not drawn" in texts_in(draw(csp.n_queens(5000), max_nodes=3).svg)


def test_labels_stay_text_and_nothing_is_printed(capfd):
    graph = nx.path_graph(AWKWARD)
    problem = search.GraphProblem(graph, AWKWARD[0], AWKWARD[-1])
    result, named = found(problem), csp.CSP(dict.fromkeys("abc", AWKWARD[:2]))
    for name in AWKWARD:
        named.all_different(list("abc"), name=name)
    capfd.readouterr()
    for drawing in (
        draw(result),
        draw(problem, result),
        draw(problem, result.path, max_nodes=7),
        draw(search.and_or_search(problem)),
        draw(search.TravellingSalesman(graph), AWKWARD),
        draw(csp.graph_coloring(graph, AWKWARD), dict.fromkeys(AWKWARD, AWKWARD[0])),
        draw(named),
    ):
        assert set(AWKWARD) <= texts_in(drawing.svg)
        assert "<script" not in drawing.svg
    assert capfd.readouterr() == ("", "")


def test_what_cannot_be_drawn():
    other, colouring = search.GraphProblem(ROADS, "b", "t"), csp.graph_coloring(ROADS, 3)
    for arguments, cause in (
        ([other, found(TRIP)], "begins at 's'"),
        ([TRIP, ["s", "b", "t"]], "no move from 'b' to 't'"),
        ([TRIP, 5], "list of states"),
        ([search.Queens()], r"draw\(problem, result\)"),
        ([csp.solve(colouring)], r"draw\(csp, result\)"),
        ([colouring, {"s": 7}], "7 is not among the values of 's'"),
        ([colouring, {"q": 1}], "'q' is not a variable"),
    ):
        with pytest.raises(InputError, match=cause):
            draw(*arguments)


def test_importing_draw_loads_no_solver():
    program = (
        "import sys; from priorly.reports import draw;"
        "print([x for x in sys.modules if x.endswith(('reasoning.search', 'reasoning.csp'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
