import json
from pathlib import Path

import pytest

from priorly.reports.cli.main import main

DOMAIN = """(define (domain paint) (:predicates (wet) (painted) (sold))
  (:action dry :effect (not (wet)))
  (:action paint :precondition (not (wet)) :effect (painted)))"""
PLAN = "(dry)\n(paint)\n; cost = 2 (unit cost)\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("d.pddl").write_text(DOMAIN)

    def run_plan(*options, goal="(painted)"):
        problem = f"(define (problem p) (:domain paint) (:init (wet))\n(:goal {goal}))"
        Path("p.pddl").write_text(problem)
        return main(["plan", "d.pddl", "p.pddl", *options]), *capsys.readouterr()

    return run_plan


def test_the_plan_alone_goes_to_standard_output(run):
    code, out, err = run("--optimal")
    assert (code, out) == (0, PLAN)
    assert "No plan is cheaper" in err


def test_a_written_plan_validates(run):
    code, out, _ = run("-o", "plan.txt", "--json", "--search", "greedy", "--heuristic", "hadd")
    result = json.loads(out)
    assert (code, result["actions"], result["cost"]) == (0, ["(dry)", "(paint)"], 2)
    assert (result["status"], result["optimal"]) == ("solved", False)
    assert Path("plan.txt").read_text() == PLAN
    assert run("--validate", "plan.txt")[:2] == (0, "The plan is valid: 2 steps, cost 2.\n")
    Path("plan.txt").write_text("(paint)")
    code, out, _ = run("--validate", "plan.txt", "--json")
    assert (code, json.loads(out)["step"], json.loads(out)["unmet"]) == (1, 1, ["(not (wet))"])


def test_a_valid_plan_is_not_passed_off_as_cheapest(run):
    Path("plan.txt").write_text("(dry) (dry) (paint)")
    code, _, err = run("--validate", "plan.txt", "--optimal")
    assert code == 2
    assert "does not check that a plan is cheapest" in err


def test_no_plan_and_a_limit_differ_and_keep_an_old_file(run):
    Path("plan.txt").write_text("old")
    code, out, err = run("-o", "plan.txt", goal="(sold)")
    assert (code, out) == (1, "")
    assert "no actions can achieve (sold)" in err
    code, out, _ = run("-o", "plan.txt", "--max-nodes", "1", "--json")
    assert (code, json.loads(out)["limit"], json.loads(out)["actions"]) == (3, "max_nodes", None)
    assert Path("plan.txt").read_text() == "old"


@pytest.mark.parametrize(
    ("options", "goal", "words"),
    [
        ([], "(paintd)", "p.pddl, line 2"),
        (["-o", "d.pddl"], "(painted)", "would be lost"),
        (["--optimal", "--heuristic", "ff"], "(painted)", "can miss the cheapest"),
        (["--max-actions", "1"], "(painted)", "the limit is 1"),
        (["--validate", "absent.txt"], "(painted)", "absent.txt"),
    ],
)
def test_bad_input_gets_one_line(run, options, goal, words):
    code, out, err = run(*options, goal=goal)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert words in err
    assert Path("d.pddl").read_text() == DOMAIN
