from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from pages import AWKWARD, texts_in

from priorly.datasets import InputError
from priorly.reasoning import CPT, decisions, games, planning
from priorly.reports import draw
from priorly.reports.figures.style import ACCENT


def nodes_of(drawing):
    """Each node's words, and whether it is blue."""
    found = []
    for node in ElementTree.fromstring(drawing.svg).iterfind(".//{*}g[@class='node']"):
        words = tuple(text.text.strip() for text in node.iterfind(".//{*}text"))
        found.append((words, any(part.get("stroke") == ACCENT for part in node)))
    return found


def test_pruned_leaves_and_the_best_line():
    result = games.alpha_beta(games.GraphGame([[6, 7], [1, 9]]), ordering=False, trace=True)
    nodes = nodes_of(draw(result))
    assert [words for words, _ in nodes if "pruned" in words] == [("(1, 1)", "pruned")]
    assert [words[:2] for words, is_blue in nodes if is_blue] == [
        ("()", "6"),
        ("(0,)", "6"),
        ("(0, 0)", "6"),
    ]
    assert (("(1,)", "≤ 1", "MIN"), False) in nodes
    with pytest.raises(InputError, match="trace=True"):
        draw(games.alpha_beta(games.TicTacToe()))


@pytest.mark.parametrize("search", [games.alpha_beta, games.monte_carlo_tree_search])
def test_a_large_tree_says_what_it_leaves_out(search):
    result = search(games.TicTacToe(), trace=True)
    nodes = nodes_of(draw(result, max_nodes=15))
    below = [
        int(x.split()[0].replace(",", "")) for words, _ in nodes for x in words if "below" in x
    ]
    assert (len(nodes), len(nodes) + sum(below)) == (15, len(result.tree))


def test_solved_trees_mark_what_is_followed():
    play = games.subgame_perfect_equilibria(games.ultimatum(2))[1]
    blue = [words for words, is_blue in nodes_of(draw(play)) if is_blue]
    assert blue == [("proposer",), ("1", "responder"), ("accept", "1, 1")]
    bet = decisions.Choice("bet", {"yes": decisions.Lottery({9: 0.5, 0: 0.5}), "no": 4})
    for utility, option in ((None, "yes"), (np.sqrt, "no")):
        assert [words[0] for words, is_blue in nodes_of(draw(bet, utility)) if is_blue][1] == option


def test_a_plan_shows_its_links_and_threats():
    actions = [
        planning.Action("paint", "dry", "painted"),
        planning.Action("wash", (), ["clean", "not dry"]),
    ]
    plan = planning.plan(planning.Task(actions, "dry", ["painted", "clean"]))
    svg = draw(plan).svg
    assert {"(paint)", "(wash)", "(dry)", "(painted)"} <= texts_in(svg)
    assert svg.count("stroke-dasharray") == 1


def test_labels_stay_text():
    first, second, *others = AWKWARD
    tree = nx.DiGraph((first, name) for name in others)
    nx.set_node_attributes(tree, {name: {"value": 1, "payoffs": [1]} for name in others})
    searched = games.minimax(games.GraphGame(tree), trace=True)
    tree.nodes[first]["player"] = first
    diagram = decisions.InfluenceDiagram(
        [
            CPT(second, others, [0.2] * 5),
            decisions.Decision("act", others, second),
            decisions.Utility(first, np.eye(5), [second, "act"]),
        ]
    )
    choice = decisions.Choice(first, dict.fromkeys(others, 1))
    for subject in (searched, games.ExtensiveGame(tree, [first]), diagram.solve(), choice):
        assert {first, *others} <= texts_in(draw(subject).svg)


def test_numbers_are_not_mistaken_for_others():
    assert "1 (0.9999)" in texts_in(draw(decisions.Lottery({1: 0.9999, 2: 0.0001})).svg)
    tree = nx.DiGraph([("start", "end")])
    nx.set_node_attributes(tree, {"start": {"player": 0}, "end": {"payoffs": [1000, 200]}})
    game = games.ExtensiveGame(tree, [0, 1])
    assert {"player 0", "1,000; 200"} <= texts_in(draw(game).svg)
    with pytest.raises(InputError, match="one solution"):
        draw(game, games.subgame_perfect_equilibria(game))
