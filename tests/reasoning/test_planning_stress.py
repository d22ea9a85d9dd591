"""Planning from threads and forks, under Ctrl-C, on wide tasks, and past its limits."""

from functools import partial

import pytest
from stress import assert_refused_quickly, assert_shareable, assert_stops_on_ctrl_c

from priorly.reasoning.planning import (
    Action,
    Task,
    ground,
    partial_order_plan,
    plan,
    read_pddl,
    regression,
    validate,
)

MOVES = [
    Action(
        "load ?x ?v ?p", ["at ?x ?p", "at ?v ?p", "box ?x", "van ?v"], ["in ?x ?v", "not at ?x ?p"]
    ),
    Action("drop ?x ?v ?p", ["in ?x ?v", "at ?v ?p"], ["at ?x ?p", "not in ?x ?v"]),
    Action("go ?v ?a ?b", ["at ?v ?a", "van ?v", "place ?b"], ["at ?v ?b", "not at ?v ?a"]),
]


def deliveries(boxes, places):
    facts = ["van van", "at van p0", *(f"place p{k}" for k in range(places))]
    facts += [fact for k in range(boxes) for fact in (f"box b{k}", f"at b{k} p{k % places}")]
    return Task(MOVES, facts, [f"at b{k} p{(k + 1) % places}" for k in range(boxes)])


def test_tasks_are_shared():
    task = deliveries(2, 3)
    tasks, planners = (task, ground(task)), (plan, regression, partial_order_plan)

    def ask(case):
        found = planners[case % 3](tasks[case % 2], max_nodes=20_000)
        return found.actions, validate(task, found).cost

    assert_shareable(ask)


@pytest.mark.parametrize("planner", [partial(plan, heuristic="hmax"), regression])
def test_ctrl_c(planner):
    task = ground(deliveries(40, 9))
    plan(task, max_nodes=1)
    assert_stops_on_ctrl_c(lambda: planner(task, optimal=True, time_limit=30), after=0.2)


def test_things_at_one_place_are_not_paired_with_each_other():
    assert len(ground(deliveries(300, 2), max_actions=1300).actions) == 4 * 300 + 2


def test_a_variable_that_a_fact_repeats_keeps_its_type():
    circle = Action("circle ?x - town", "road ?x ?x", ["done", "not road ?x ?x"])
    objects = {"town": ["york", "bath", "hull"], "farm": ["acre"]}
    task = Task([circle], ["road york acre", "road acre acre"], "done", objects)
    assert plan(task).status == "unsolvable"


def test_looking_ahead_solves_a_wide_task_in_few_expansions(monkeypatch):
    monkeypatch.setattr("priorly.reasoning.planning.progression._long_enough", lambda task: 5)
    found = plan(task := ground(deliveries(600, 6)), max_nodes=100)
    assert "lookahead" in found.method
    assert validate(task, found).cost == found.cost < 2 * 1200


@pytest.mark.parametrize(
    ("work", "words"),
    [
        (lambda: read_pddl("(define (" + " " * (33 << 20) + ")"), "32 MB"),
        (lambda: read_pddl("(define (" + "(" * 10**6), "limit of 100"),
        (
            lambda: ground(
                Task([Action("do ?a ?b ?c ?d", [], "done ?a")], [], "done 1", range(200))
            ),
            "max_actions",
        ),
    ],
)
def test_limits_refuse_quickly(work, words):
    assert_refused_quickly(work, words)
