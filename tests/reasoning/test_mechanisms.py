from collections import Counter
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from priorly.datasets import InputError, TooLarge, read_table
from priorly.reasoning.games import (
    borda,
    condorcet,
    find_bidding_lie,
    find_lie,
    find_voting_lie,
    instant_runoff,
    majority_graph,
    median_vote,
    plurality,
    vcg,
    vcg_auction,
    vickrey,
)

CAPITAL = pd.DataFrame(
    [
        [*order, voters]
        for order, voters in {"MNCK": 42, "NCKM": 26, "CKNM": 15, "KCNM": 17}.items()
    ],
    columns=["1st", "2nd", "3rd", "4th", "voters"],
)


def test_the_rules_disagree_on_tennessees_capital():
    rules = plurality, borda, instant_runoff, condorcet
    assert [rule(CAPITAL, count="voters").winner for rule in rules] == list("MNKN")
    assert borda(CAPITAL, count="voters").table["points"].tolist() == [173, 107, 126, 194]
    assert median_vote(CAPITAL, count="voters", candidates="MNCK").winner == "N"
    assert majority_graph(CAPITAL, count="voters")["N"]["M"] == {"margin": 16}
    assert "voters" in CAPITAL


def runoff_winners(orders, standing):
    """Under every way of breaking ties."""
    votes = Counter(next((c for c in order if c in standing), None) for order in orders)
    last = [c for c in standing if votes[c] == min(votes[c] for c in standing)]
    if len(standing) == 1:
        return standing
    return set().union(*(runoff_winners(orders, standing - {c}) for c in last))


def test_rules_equal_a_count_by_hand_in_both_layouts():
    random, names = np.random.default_rng(0), list("abcd")
    for _ in range(60):
        orders = [random.permutation(names)[: random.integers(1, 5)].tolist() for _ in range(9)]
        ranks = [{c: order.index(c) + 1 if c in order else 9 for c in names} for order in orders]
        above = {(a, b): sum(r[a] < r[b] for r in ranks) for a in names for b in names}
        points = [
            sum((r[a] < r[b]) + (r[a] == r[b]) / 2 for r in ranks for b in names if b != a)
            for a in names
        ]
        for table in (orders, pd.DataFrame(ranks).replace(9, np.nan)):
            firsts = [sum(order[0] == c for order in orders) for c in names]
            assert plurality(table, candidates=names).table["votes"].tolist() == firsts
            assert borda(table, candidates=names).table["points"].tolist() == points
            assert condorcet(table, candidates=names).winners == [
                a for a in names if all(above[a, b] > above[b, a] for b in names if b != a)
            ]
            runoff, possible = (
                instant_runoff(table, candidates=names),
                runoff_winners(orders, set(names)),
            )
            assert set(runoff.winners) <= possible
            assert runoff.notes or set(runoff.winners) == possible


def test_ties_cycles_and_empty_ballots_are_told():
    cycle = condorcet(list(map(list, ["abcd", "bcad", "cabd"])))
    assert (cycle.winners, cycle.notes) == ([], ("The top cycle, or Smith set, is 'a', 'b', 'c'.",))
    tie = plurality(pd.Series(["a", "b", None]))
    assert (tie.winners, tie.winner) == (["a", "b"], None)
    assert "not counted: 1" in repr(tie)
    assert plurality(pd.DataFrame({"a": [1, 2], "b": [1, 1]})).table["votes"].tolist() == [0.5, 1.5]
    points = np.random.default_rng(0).normal(size=100_001)
    assert median_vote(points).winner == np.median(points)
    assert median_vote(pd.Series([1, 9, 2, 4])).winners == [2, 4]
    assert "more than one peak" in median_vote([list("acb")], candidates="abc").notes[0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CAPITAL.set_axis(list("abcde"), axis=1), "'e' holds numbers"),
        (CAPITAL.assign(voters=list("wxyz")).set_axis(list("abcde"), axis=1), "name the voters"),
        (CAPITAL.drop(columns="voters").assign(ward="North"), "'ward' seems to hold no votes"),
        (pd.DataFrame({"a": [1, 2], "b": [2, 1], "Voters": [1, 2]}), "'Voters' seems to hold no"),
        (pd.Series(list("aab")).value_counts(), "'count' seems to hold no votes"),
        (pd.DataFrame({"first": [2, 2], "second": [1, 1]}), "Give layout"),
        (pd.DataFrame({"a": ["1", "x"], "b": ["2", "1"]}), "'x' is not a rank"),
        (pd.DataFrame({"a": ["x", None], "b": [None, "x"]}), "candidates with marks"),
        (["a>b>c", "b>a>c"], "whole ranking"),
        ([{"a", "b"}], "list in order"),
        (pd.DataFrame({"a": [1, 2], "b": [2, 1], "n": [40, 2]}), "row 0: 40 is not a rank"),
        ([["a", "b"], ["b", "b"]], "row 1: 'b' is not a new choice"),
        ([["Ann", "Bo"], ["ann", "Bo"]], "may be one candidate"),
        ([[1, 2], [2, 1]], "Give layout"),
        ([], "No ballot"),
    ],
)
def test_doubtful_ballots_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        borda(table)


def test_vickrey():
    bids = {"a": 5, "b": 9, "c": None, "d": 7}
    assert (vickrey(bids).outcome, vickrey(bids).payments.tolist()) == (["b"], [0, 7, 0, 0])
    assert vickrey(bids, units=2).payments.tolist() == [0, 5, 0, 5]
    assert (vickrey(bids, reserve=8).revenue, vickrey(bids, reserve=10).outcome) == (8, [])
    assert vickrey([3, 3]).outcome == [0]
    with pytest.raises(InputError, match="'a' is 'lots'"):
        vickrey({"a": "lots"})


def test_bundles_pay_what_trying_every_allocation_gives():
    random = np.random.default_rng(0)
    for scale in (1e-9, 1, 1e9) * 4:
        rows = [
            (
                who,
                random.permutation(list("wxyz"))[: random.integers(1, 4)].tolist(),
                scale * random.random(),
            )
            for who in "aabbcc"
        ]
        outcomes = []
        for picks in product(*([None, 2 * n, 2 * n + 1] for n in range(3))):
            sold = [item for pick in picks if pick is not None for item in rows[pick][1]]
            if len(sold) == len(set(sold)):
                outcomes.append([0 if pick is None else rows[pick][2] for pick in picks])
        values = np.array(outcomes)
        best = values[values.sum(axis=1).argmax()]
        payments = [
            values[values[:, n] == 0].sum(axis=1).max() - best.sum() + best[n] for n in range(3)
        ]
        for found in (
            vcg_auction(pd.DataFrame(rows, columns=["bidder", "items", "value"])),
            vcg(values.T),
        ):
            assert_allclose(found.table / scale, np.c_[best, payments] / scale, atol=1e-9)
    with pytest.raises(InputError, match="Split that column"):
        vcg_auction(pd.DataFrame({"bidder": ["a"], "items": ["x, y"], "value": [1]}))


@pytest.mark.parametrize("rule", [plurality, borda, instant_runoff])
def test_a_lie_that_is_found_does_pay(rule):
    found = find_voting_lie(rule, "abc", 5 if rule is instant_runoff else 3)
    ballots, truth = list(found.truths), found.truths[found.agent]
    before = rule(ballots, candidates="abc").winners[0]
    ballots[found.agent] = found.lie
    assert truth.index(rule(ballots, candidates="abc").winners[0]) < truth.index(before)
    assert not found.strategy_proof


def test_rules_that_are_known_to_be_strategy_proof():
    assert find_voting_lie(plurality, "ab", 3).strategy_proof
    assert find_voting_lie(median_vote, "abc", 3, single_peaked=True).profiles == 4**3
    assert find_voting_lie(lambda ballots, candidates: ballots.iloc[0, 0], "abc", 2).strategy_proof
    assert not find_voting_lie(median_vote, "abc", 3).strategy_proof
    assert find_bidding_lie(partial(vickrey, units=2, reserve=1), range(4), 3).strategy_proof
    first_price = find_bidding_lie(lambda b: ([b.idxmax()], {b.idxmax(): b.max()}), range(4), 2)
    assert first_price.lie < first_price.truths[first_price.agent]

    def utility(agent, values, result):
        return values[result.outcome] - result.payments[agent]

    assert find_lie(vcg, [(0, 3), (2, 0), (1, 1), (-1, 0)], 3, utility).strategy_proof
    with pytest.raises(TooLarge):
        find_voting_lie(borda, range(30), 2)
    with pytest.raises(InputError, match="has no winner"):
        find_voting_lie(condorcet, "abc", 3)


def test_ballots_as_people_keep_them(write):
    ranks = pd.DataFrame({"a": [2, 3, 1], "b": [1, 1, 3], "c": [3, 2, 2]})
    for table in (
        *(ranks.astype(kind) for kind in (int, str, object, "category")),
        ranks.to_dict("records"),
        read_table(write("a,b,c\n2nd,1st,3rd\n3rd,1st,2nd\n1st,,Second choice\n", "b.csv")),
        pd.DataFrame({"Choice 2": list("acc"), "Choice 1": list("bba")}),
    ):
        assert borda(table).table["points"].to_dict() == {"a": 3, "b": 4, "c": 2}
    numbered = pd.DataFrame({"first": [2, 2], "second": [1, 1]})
    assert borda(numbered, candidates=[1, 2]).winner == 2
    assert plurality(pd.Series([7, 7, 1], name="vote")).winner == 7
    assert median_vote([1, 9, 5]).winner == 5
    assert median_vote(pd.DataFrame({"at": [10, 50, 90], "n": [1, 1, 5]}), count="n").winner == 90
    line = ["low", "middle", "high"]
    assert median_vote(pd.Series(line, dtype=pd.CategoricalDtype(line, True))).winner == "middle"


def test_bids_as_people_keep_them():
    table = pd.DataFrame({"who": ["a", "b"], "bid": [0.3, 0.1 + 0.2]})
    assert vickrey(table.set_index("who"), reserve=0.1 + 0.2).outcome == ["a"]
    with pytest.raises(InputError, match="one column"):
        vickrey(table)
    chosen = vcg({"Ann": {"park": 5, "pool": 1}, "Bo": {"pool": 3, "park": 0}})
    assert (chosen.outcome, chosen.payments.to_dict()) == ("park", {"Ann": 3, "Bo": 0})
    tied = vcg([[0.3, 0.1], [0, 0.2], [-0.3, -0.3]])
    assert (tied.outcome, tied.payments[2]) == (0, 0)
    bids = pd.DataFrame({"bidder": list("abcd"), "items": list("xyyy"), "value": [1e13, 2, 3, 2.5]})
    assert vcg_auction(bids).payments.tolist() == [0, 0, 2.5, 0]
    for bundle in ("x y", "x and y", "x/y", "xy", ["x", " y"], ["x", "x"]):
        with pytest.raises(InputError, match=r"seems to be the items|one item|twice"):
            vcg_auction(bids.assign(items=["x", "y", "y", bundle]))


def test_an_auction_of_ones_own_must_say_who_pays():
    for result in (([1], 2.0), ([1], [2.0]), ([False, True], {1: 2.0}), ([1], {"Bo": 2.0}), 1):
        with pytest.raises(InputError, match="payments by bidder"):
            find_bidding_lie(lambda _, result=result: result, range(3), 2)
    tiny = find_bidding_lie(lambda b: (b.idxmax(), {b.idxmax(): b.max()}), [0, 1e-13, 2e-13], 2)
    assert not tiny.strategy_proof


@pytest.mark.parametrize(
    "ballots",
    [
        pd.DataFrame({"region": list("NNSS"), "top": list("abca"), "next": list("bcac")}),
        pd.DataFrame({"region": list("NNSS"), "vote": list("abca")}),
        pd.DataFrame(
            {"a": [1, 2, 3, 1], "b": [2, 1, 1, 3], "c": [3, 3, 2, 2], "region": [1, 1, 2, 2]}
        ),
    ],
)
def test_a_voters_region_is_not_a_vote(ballots):
    with pytest.raises(InputError, match="'region' seems to hold no votes"):
        borda(ballots)
    assert borda(ballots.drop(columns="region")).table.index.sort_values().tolist() == list("abc")
