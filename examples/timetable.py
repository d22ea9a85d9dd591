"""An exam timetable from a table of who sits what, and why a shorter week cannot work.

Usage: timetable.py [FILE], with the columns student and exam. By default they are simulated.
"""

import sys

import numpy as np
import pandas as pd

from priorly.datasets import read_table
from priorly.reasoning.csp import CSP, minimal_conflict, solve

AFTER_LUNCH = {"Art": "the studio", "French": "the examiner", "History": "the hall"}
MOST_DAYS = 30


def simulated_entries() -> pd.DataFrame:
    streams = [
        ["Maths", "Physics", "Chemistry", "Computing"],
        ["Biology", "Chemistry", "Geography", "Maths"],
        ["English", "History", "French", "Art"],
        ["Economics", "Geography", "History", "Maths"],
    ]
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {"student": student, "exam": str(exam)}
        for student in range(40)
        for exam in random.choice(streams[student % len(streams)], 3, replace=False)
    )


entries = read_table(sys.argv[1]) if sys.argv[1:] else simulated_entries()
entries = entries[["student", "exam"]].astype(str).drop_duplicates()
pairs = entries.merge(entries, on="student").query("exam_x < exam_y")
shared = pairs.value_counts(["exam_x", "exam_y"])


def exam_period(days: int) -> CSP:
    """Nobody has two exams at once, and each student with two in a day costs 1."""
    slots = [(day, time) for day in range(1, days + 1) for time in ("am", "pm")]
    problem = CSP(dict.fromkeys(entries["exam"], slots))
    for (a, b), students in shared.items():
        problem.compare(a, "!=", b, name=f"{a} and {b} share students")
        name = f"{students} sit {a} and {b} on one day"
        problem.require([a, b], lambda x, y: x[0] != y[0], name=name, penalty=students)
    for exam, need in AFTER_LUNCH.items():
        if exam in problem.variables:
            problem.allow(exam, slots[1::2], name=f"{exam} has {need} only after lunch")
    return problem


for days in range(1, MOST_DAYS + 1):
    result = solve(exam_period(days), time_limit=10)
    if result.solved or result.cost is not None:  # A run that was stopped keeps its best.
        break
else:
    sys.exit(f"No timetable was found within {MOST_DAYS} days.")

slots = pd.DataFrame.from_dict(result.assignment, orient="index", columns=["day", "time"])
print(slots.reset_index().pivot_table("index", "day", "time", ", ".join, fill_value=""), end="\n\n")
print(f"Two exams in a day: {result.cost} times. Proved to be the fewest: {result.optimal}.")
for constraint in result.broken:
    print(" ", constraint.name)
if days > 1:
    print("\nWith a day less:", minimal_conflict(exam_period(days - 1), time_limit=10))
