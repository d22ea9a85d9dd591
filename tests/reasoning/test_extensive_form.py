from itertools import product

import networkx as nx
import numpy as np
import pytest
from corpus import corpus_file
from numpy.testing import assert_allclose

from priorly.datasets import InputError, TooLarge
from priorly.reasoning.games import (
    ExtensiveGame,
    NormalGame,
    always_cooperate,
    always_defect,
    backward_induction,
    centipede,
    coin_toss,
    grim,
    nash_equilibria,
    pavlov,
    play_repeated,
    read_game,
    solve_zero_sum,
    subgame_perfect_equilibria,
    tit_for_tat,
    tournament,
    ultimatum,
)


def random_tree(random, hidden):
    """A node is its path. With `hidden`, some siblings are one information set."""
    graph, waiting = nx.DiGraph(), [((), {"player": 0})]
    while waiting:
        path, marks = waiting.pop()
        if len(path) == 3 or (marks is None and random.random() < 0.2):
            graph.add_node(path, payoffs=random.integers(0, 4, 2))
            continue
        if marks is None:
            marks = {"player": [0, 1, 0, 1, None][random.integers(5)]}
        graph.add_node(path, **marks)
        shared = None
        if hidden and marks["player"] is not None and "information_set" not in marks:
            shared = {"player": 1 - marks["player"], "information_set": ("after", path)}
            shared = shared if random.random() < 0.5 else None
        for move, chance in enumerate((0.25, 0.75)):
            graph.add_edge(path, (*path, move), action=move)
            if marks["player"] is None:
                graph.edges[path, (*path, move)]["probability"] = chance
            waiting.append(((*path, move), shared))
    return graph


def value(graph, node, strategy):
    marks = graph.nodes[node]
    if "payoffs" in marks:
        return marks["payoffs"]
    if marks["player"] is None:
        return sum(e["probability"] * value(graph, to, strategy) for to, e in graph[node].items())
    return value(graph, (*node, strategy[marks.get("information_set", node)]), strategy)


@pytest.mark.parametrize("hidden", [False, True])
def test_subgame_perfection_equals_its_definition(hidden):
    random = np.random.default_rng(hidden)
    for _ in range(25):
        graph = random_tree(random, hidden)
        game = ExtensiveGame(graph, [0, 1])
        sets = [game.information_sets(player) for player in (0, 1)]
        plans = [
            [dict(zip(s, x, strict=True)) for x in product((0, 1), repeat=len(s))] for s in sets
        ]
        roots = [n for n, m in graph.nodes.items() if not {"payoffs", "information_set"} & set(m)]
        values = np.array(
            [[[value(graph, n, a | b) for n in roots] for b in plans[1]] for a in plans[0]]
        )
        is_perfect = (values[..., 0] == values[..., 0].max(axis=0)).all(axis=2) & (
            values[..., 1] == values[..., 1].max(axis=1, keepdims=True)
        ).all(axis=2)
        expected = [plans[0][a] | plans[1][b] for a, b in np.argwhere(is_perfect)]
        found = subgame_perfect_equilibria(game)
        assert len(found) == len(expected)
        assert all(play.strategy in expected for play in found)
        if not hidden:
            found.append(backward_induction(game))
            assert found[-1].strategy in expected
            assert found[-1].ties or len(expected) == 1
        for play in found:
            assert_allclose(play.payoffs, value(graph, (), play.strategy))
        for reduced in (False, True):
            normal = game.to_normal_form(reduced)
            for (a, b), payoffs in zip(
                product(*map(normal.strategies, (0, 1))), normal.to_frame().to_numpy(), strict=True
            ):
                strategy = dict(zip(sets[0] + sets[1], a + b, strict=True))
                assert_allclose(payoffs, value(graph, (), strategy))
            assert set(map(tuple, normal.to_frame().to_numpy())) == set(
                map(tuple, values[:, :, roots.index(())].reshape(-1, 2))
            )


def test_centipede_and_ultimatum():
    play = backward_induction(centipede(100))
    assert (play.actions, set(play.strategy.values()), play.ties) == (["take"], {"take"}, ())
    assert centipede(100).to_normal_form().payoffs.shape == (2, 51, 51)
    with pytest.raises(TooLarge, match="backward_induction"):
        centipede(100).to_normal_form(reduced=False)
    plays = subgame_perfect_equilibria(ultimatum(10))
    assert [play.actions for play in plays] == [[0, "accept"], [1, "accept"]]
    # Threats to reject make every offer a Nash equilibrium.
    assert {offer for (offer,), _ in ultimatum(4).to_normal_form().pure_equilibria()} == set(
        range(5)
    )


def test_a_tree_deeper_than_the_recursion_limit():
    graph = nx.path_graph(3000, nx.DiGraph)
    nx.set_node_attributes(graph, "solo", "player")
    nx.set_node_attributes(graph, {node: {"solo": 1} for node in graph}, "payoffs")
    game = ExtensiveGame(graph)
    assert backward_induction(game).payoffs["solo"] == 3000
    assert subgame_perfect_equilibria(game)[0].payoffs["solo"] == 3000


def test_published_trees():
    poker = read_game(corpus_file("puzzles/gambit/reiley2008_fig1.efg"))
    assert solve_zero_sum(poker.to_normal_form()).value == pytest.approx(1 / 3)
    ((professor, student),) = nash_equilibria(poker.to_normal_form())
    assert_allclose([professor[("Bet", "Bet")], student[("Call",)]], [1 / 3, 2 / 3])
    assert subgame_perfect_equilibria(poker) == []
    with pytest.raises(InputError, match="needs perfect information"):
        backward_induction(poker)
    horse = read_game(corpus_file("puzzles/gambit/selten1975_fig1.efg"))
    found = [play.payoffs.tolist() for play in subgame_perfect_equilibria(horse)]
    assert found == [[1, 1, 1], [3, 2, 2]]
    doors = read_game(corpus_file("puzzles/gambit/montyhal.efg")).to_normal_form()
    never_shows_the_prize = np.isclose(doors.payoffs[1], 1).all(axis=0)
    assert doors.payoffs[0][:, never_shows_the_prize].min(axis=1).max() == pytest.approx(200 / 3)


TREE = 'EFG 2 R "" { "A" "B" }\np "" 1 1 "" { "l" "r" } 1 "fee" { -1 0 }\n'


def test_sets_and_outcomes_may_be_only_named(write):
    text = TREE + 'p "" 2 1 { "x" "y" } 0 t "" 2 { 5 1 } t "" 0\np "" 2 1 0 t "" 1 t "" 2'
    assert read_game(write(text)).to_normal_form().payoffs[0].tolist() == [[4, -1], [-2, 4]]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ('t "" 0', "line 3: expected a node"),
        ('t "" 0\nt "" 7', "line 4: 7 is used before"),
        ('t "" 0\nt "" 1 { 3 3 }', "line 4: this set or outcome had other contents"),
        ('t "" 0 c "" 1 { "a" .5 "b" .4 } 0 t "" 0 t "" 0', "sum to 1"),
        ('p "" 1 2 { "a" } 0 t "" 0 p "" 1 2 0 t "" 0', "perfect recall"),
    ],
)
def test_bad_trees(rest, message, write):
    with pytest.raises(InputError, match=message):
        read_game(write(TREE + rest))


def test_payoffs_in_a_list_need_the_order_of_the_players():
    with pytest.raises(InputError, match="Give players"):
        ExtensiveGame(centipede(2).graph)
    with pytest.raises(InputError, match="one path"):
        ExtensiveGame(nx.DiGraph([(0, 1), (0, 2), (1, 2)]))


def test_repeated_play():
    assert play_repeated(tit_for_tat, always_defect)["payoff"].sum().tolist() == [199, 204]

    def slip(own, other):
        return len(own) != 1

    def moves(strategy):
        return "".join(move[0] for move in play_repeated(strategy, slip, 5)["move", "row"])

    assert list(map(moves, (tit_for_tat, grim, pavlov))) == ["ccdcc", "ccddd", "ccddd"]
    with pytest.raises(InputError, match="gave 'D' in round 1"):
        play_repeated(grim, lambda own, other: "D")


def test_tournaments():
    table = tournament([always_defect, tit_for_tat, grim], 10)
    assert table.index[-1] == "always_defect"
    assert_allclose(table.loc["tit_for_tat"], [0.9, 3, 3, 2.3])
    # Defecting against grim stops paying at a discount of (T - R) / (T - P).
    even = tournament([always_defect, grim], discount=0.5)["grim"]
    assert even["always_defect"] == pytest.approx(even["grim"])
    noisy = tournament([always_cooperate, coin_toss], 500, noise=0.1, repeats=20)
    expected = [
        [
            np.dot([a * b, a * (1 - b), (1 - a) * b, (1 - a) * (1 - b)], [3, 0, 5, 1])
            for b in (0.9, 0.5)
        ]
        for a in (0.5, 0.9)
    ]
    assert (abs(noisy["mean"] - np.mean(expected, axis=1)) < 4 * noisy["standard error"]).all()
    assert noisy.equals(tournament([always_cooperate, coin_toss], 500, noise=0.1, repeats=20))


def bet_or_not(chances, prizes):
    graph = nx.DiGraph([("start", "stay"), ("start", "bet")])
    nx.set_node_attributes(graph, {"start": {"player": "me"}, "stay": {"payoffs": [0]}})
    for end, (chance, prize) in enumerate(zip(chances, prizes, strict=True)):
        graph.add_edge("bet", end, probability=chance)
        graph.add_node(end, payoffs=[prize])
    return graph


@pytest.mark.parametrize("bet", [([0.1, 0.6, 0.3], [3, 0, -1]), ([1 / 3] * 3, [1, -3, 2])])
def test_a_fair_bet_ties_with_none(bet):
    game = ExtensiveGame(bet_or_not(*bet), ["me"])
    assert backward_induction(game).ties == ("start",)
    assert len(subgame_perfect_equilibria(game)) == 2
    assert len(game.to_normal_form().pure_equilibria()) == 2


def test_marks_on_a_tree_are_never_ignored():
    graph = bet_or_not([0.5, 0.5], [3, -1])
    graph.add_node("bet", player=np.nan)
    game = ExtensiveGame(graph, ["me"])
    assert backward_induction(game).payoffs["me"] == 1
    with pytest.raises(InputError, match="to_normal_form"):
        nash_equilibria(game)
    graph.add_node("bet", player="me", information_set="start")
    with pytest.raises(InputError, match="both a player and probabilities"):
        ExtensiveGame(graph, ["me"])
    nx.set_edge_attributes(graph, None, "probability")
    with pytest.raises(InputError, match="names both an information set and a node"):
        ExtensiveGame(graph, ["me"])
    graph.add_edge("start", "bet", payoffs=[-9])
    with pytest.raises(InputError, match="edge to 'bet' has payoffs"):
        ExtensiveGame(graph, ["me"])


def test_a_repeated_game_is_not_misread():
    table = np.array([[1, 5], [0, 3]])
    with pytest.raises(InputError, match="Put cooperation first"):
        tournament(game=NormalGame(table, table.T))
    with pytest.raises(InputError, match="Give a NormalGame"):
        play_repeated(grim, grim, game=table[::-1, ::-1])
